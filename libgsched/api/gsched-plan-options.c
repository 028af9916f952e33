/* Collects what a graph is compiled for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-machine.h"
#include "api/gsched-options-private.h"
#include "gsched-enum-types.h"

/**
 * GschedPlanOptions:
 *
 * The dimensions, inputs and parameters that [method@Gsched.Context.compile] makes a plan for.
 *
 * Compiling copies what it needs, so the options can be changed and used again.
 */

enum
{
  PROP_EFFORT = 1,
  PROP_INCREMENTAL,
  PROP_INCREMENTAL_BUDGET,
  PROP_KEEP_IR,
  PROP_MACHINE,
  PROP_PRECISION,
  PROP_TILE_OVERLAP,
  PROP_TILE_STEP,
  N_PROPERTIES
};

static GParamSpec *properties[N_PROPERTIES];

G_DEFINE_FINAL_TYPE (GschedPlanOptions, gsched_plan_options, G_TYPE_OBJECT)

static void
append_named_buffer (GschedNamedBuffers *buffers, const char *name, GschedBuffer *buffer)
{
  gsched_vector_push (buffers, (GschedNamedBuffer){ .name = g_strdup (name), .buffer = g_object_ref (buffer) });
  gsched_name_index_add_last (&buffers->index, GSCHED_ELEMENTS (buffers));
}

gboolean
gsched_named_buffers_set (GschedNamedBuffers *buffers, const char *name, GschedBuffer *buffer, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };
  guint32 position;

  if (!gsched_check_name (name, "tensor", error) || !gsched_buffer_get_extent (buffer, NULL, &extent, error))
    return FALSE;

  position = gsched_name_index_find (&buffers->index, GSCHED_ELEMENTS (buffers), name);
  if (position == GSCHED_NONE)
    append_named_buffer (buffers, name, buffer);
  else
    g_set_object (&buffers->data[position].buffer, buffer);
  return TRUE;
}

GschedBuffer *
gsched_named_buffers_find (const GschedNamedBuffers *buffers, const char *name)
{
  guint32 position = gsched_name_index_find (&buffers->index, GSCHED_ELEMENTS (buffers), name);

  return position != GSCHED_NONE ? buffers->data[position].buffer : NULL;
}

void
gsched_named_buffers_clear (GschedNamedBuffers *buffers)
{
  gsched_name_index_clear (&buffers->index);
  GSCHED_EACH (item, buffers)
    {
      g_free (item->name);
      g_object_unref (item->buffer);
    }
  gsched_vector_clear (buffers);
}

static void
gsched_plan_options_finalize (GObject *object)
{
  GschedPlanOptions *self = GSCHED_PLAN_OPTIONS (object);

  g_hash_table_unref (self->dimensions);
  gsched_named_buffers_clear (&self->inputs);
  gsched_named_values_clear (&self->params);
  g_clear_object (&self->machine);
  GSCHED_EACH (dim, &self->tiles.dims)
    g_free (dim->name);
  gsched_vector_clear (&self->tiles.dims);
  G_OBJECT_CLASS (gsched_plan_options_parent_class)->finalize (object);
}

static void
gsched_plan_options_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedPlanOptions *self = GSCHED_PLAN_OPTIONS (object);

  if (id == PROP_EFFORT)
    g_value_set_enum (value, self->effort);
  else if (id == PROP_INCREMENTAL)
    g_value_set_boolean (value, self->is_incremental);
  else if (id == PROP_INCREMENTAL_BUDGET)
    g_value_set_int64 (value, self->incremental_budget);
  else if (id == PROP_KEEP_IR)
    g_value_set_boolean (value, self->keeps_ir);
  else if (id == PROP_MACHINE)
    g_value_set_object (value, self->machine);
  else if (id == PROP_PRECISION)
    g_value_set_enum (value, self->precision);
  else if (id == PROP_TILE_OVERLAP)
    g_value_set_uint (value, self->tiles.overlap);
  else if (id == PROP_TILE_STEP)
    g_value_set_uint (value, self->tiles.step);
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_plan_options_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedPlanOptions *self = GSCHED_PLAN_OPTIONS (object);

  if (id == PROP_EFFORT)
    gsched_plan_options_set_effort (self, g_value_get_enum (value));
  else if (id == PROP_INCREMENTAL)
    gsched_plan_options_set_incremental (self, g_value_get_boolean (value));
  else if (id == PROP_INCREMENTAL_BUDGET)
    gsched_plan_options_set_incremental_budget (self, g_value_get_int64 (value));
  else if (id == PROP_KEEP_IR)
    gsched_plan_options_set_keep_ir (self, g_value_get_boolean (value));
  else if (id == PROP_MACHINE)
    gsched_plan_options_set_machine (self, g_value_get_object (value));
  else if (id == PROP_PRECISION)
    gsched_plan_options_set_precision (self, g_value_get_enum (value));
  else if (id == PROP_TILE_OVERLAP)
    gsched_plan_options_set_tile_overlap (self, g_value_get_uint (value));
  else if (id == PROP_TILE_STEP)
    gsched_plan_options_set_tile_step (self, g_value_get_uint (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_plan_options_class_init (GschedPlanOptionsClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_plan_options_finalize;
  object_class->get_property = gsched_plan_options_get_property;
  object_class->set_property = gsched_plan_options_set_property;

  /**
   * GschedPlanOptions:effort:
   *
   * How long the planner searches. See [method@Gsched.PlanOptions.set_effort].
   *
   * Since: 0.2
   */
  properties[PROP_EFFORT] = g_param_spec_enum ("effort", NULL, NULL, GSCHED_TYPE_EFFORT, GSCHED_EFFORT_DEFAULT, flags);

  /**
   * GschedPlanOptions:incremental:
   *
   * Whether the plan keeps values from run to run, and executes only the operations that a changed parameter
   * or input reaches. The outputs are those of a full run. Such a plan cannot have tiles.
   *
   * ```c
   * gsched_plan_options_set_incremental (options, TRUE);
   * plan = gsched_context_compile (context, graph, options, NULL, &error);
   * ```
   *
   * Since: 0.2
   */
  properties[PROP_INCREMENTAL] = g_param_spec_boolean ("incremental", NULL, NULL, FALSE, flags);

  /**
   * GschedPlanOptions:incremental-budget:
   *
   * The most bytes that an incremental plan keeps between runs. The default, -1, stands for a quarter of the
   * smallest budget among the memory pools of the devices that the plan uses.
   *
   * Since: 0.2
   */
  properties[PROP_INCREMENTAL_BUDGET] =
      g_param_spec_int64 ("incremental-budget", NULL, NULL, -1, G_MAXINT64, -1, flags);

  /**
   * GschedPlanOptions:keep-ir:
   *
   * Whether the plan keeps the IR of its operators, which [method@Gsched.Plan.to_ir] and
   * [method@Gsched.Plan.to_glsl] need.
   *
   * Since: 0.2
   */
  properties[PROP_KEEP_IR] = g_param_spec_boolean ("keep-ir", NULL, NULL, FALSE, flags);

  /**
   * GschedPlanOptions:machine:
   *
   * The machine to plan for, or %NULL for the context's own devices. See [method@Gsched.PlanOptions.set_machine].
   *
   * Since: 0.2
   */
  properties[PROP_MACHINE] = g_param_spec_object ("machine", NULL, NULL, GSCHED_TYPE_MACHINE, flags);

  /**
   * GschedPlanOptions:precision:
   *
   * Whether `f32` operators on a GPU may store and multiply in `f16`, which is faster and takes about half the memory.
   * Sums, normalisations, the graph's inputs and outputs, and all that other kernels use stay `f32`. It suits neural
   * networks whose inputs and activations stay far below 65,504.
   *
   * ```c
   * gsched_plan_options_set_precision (options, GSCHED_PRECISION_HALF);
   * plan = gsched_context_compile (context, graph, options, NULL, &error);
   * ```
   *
   * Since: 0.2
   */
  properties[PROP_PRECISION] =
      g_param_spec_enum ("precision", NULL, NULL, GSCHED_TYPE_PRECISION, GSCHED_PRECISION_EXACT, flags);

  /**
   * GschedPlanOptions:tile-overlap:
   *
   * How many more elements each tile gets on each side, where the picture has them. Their results are dropped.
   *
   * No seam shows if it is at least as far as the graph reads around an element: for a chain of blurs, the sum
   * of their radii.
   *
   * Since: 0.2
   */
  properties[PROP_TILE_OVERLAP] = g_param_spec_uint ("tile-overlap", NULL, NULL, 0, G_MAXUINT, 0, flags);

  /**
   * GschedPlanOptions:tile-step:
   *
   * The number that the origins and the lengths of tiles are multiples of, for a graph with strides or with lengths
   * such as `h / 2`. If the picture's length is no multiple of it, a tile's length has the same remainder.
   *
   * Since: 0.2
   */
  properties[PROP_TILE_STEP] = g_param_spec_uint ("tile-step", NULL, NULL, 1, G_MAXUINT, 1, flags);
  g_object_class_install_properties (object_class, N_PROPERTIES, properties);
}

static void
gsched_plan_options_init (GschedPlanOptions *self)
{
  self->dimensions = gsched_numbers_new ();
  self->incremental_budget = -1;
  self->tiles.step = 1;
}

/**
 * gsched_plan_options_new:
 *
 * Makes options with nothing set.
 *
 * Returns: (transfer full): the options
 */
GschedPlanOptions *
gsched_plan_options_new (void)
{
  return g_object_new (GSCHED_TYPE_PLAN_OPTIONS, NULL);
}

static gboolean
check_dim_name (const char *name, GError **error)
{
  if (!gsched_check_name (name, "dimension", error))
    return FALSE;
  if (!gsched_expression_is_name (name))
    return gsched_fail (error, INVALID, "“%s” cannot be the name of a dimension", name);
  return TRUE;
}

/**
 * gsched_plan_options_set_dim:
 * @self: options
 * @name: a name that the graph's expressions use
 * @value: its value
 * @error: return location for an error
 *
 * Gives a named dimension its value.
 *
 * Returns: whether the name is a word and the value is not negative
 */
gboolean
gsched_plan_options_set_dim (GschedPlanOptions *self, const char *name, gint64 value, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_PLAN_OPTIONS (self), FALSE);

  if (!check_dim_name (name, error))
    return FALSE;
  if (value < 0)
    return gsched_fail (error, INVALID, "The dimension “%s” cannot be %" PRId64, name, value);

  gsched_numbers_set (self->dimensions, name, gsched_number_from_int (value));
  return TRUE;
}

/**
 * gsched_plan_options_set_input:
 * @self: options
 * @name: an input of the graph
 * @buffer: a buffer for it
 * @error: return location for an error
 *
 * Binds an input before compiling. Its named dimensions take their values from the buffer, and the
 * planner counts on the devices that the buffer is on now.
 *
 * Returns: whether the buffer can be used
 */
gboolean
gsched_plan_options_set_input (GschedPlanOptions *self, const char *name, GschedBuffer *buffer, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_PLAN_OPTIONS (self), FALSE);

  return gsched_named_buffers_set (&self->inputs, name, buffer, error);
}

/**
 * gsched_plan_options_set_param:
 * @self: options
 * @name: as for [method@Gsched.Plan.set_param]
 * @value: the value
 * @error: return location for an error
 *
 * Sets a parameter before compiling. This is the only way to set one that a shape or a specialization
 * constant depends on.
 *
 * Returns: whether the value is well formed
 */
gboolean
gsched_plan_options_set_param (GschedPlanOptions *self, const char *name, const GValue *value, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_PLAN_OPTIONS (self), FALSE);

  return gsched_named_values_set_gvalue (&self->params, name, value, error);
}

/**
 * gsched_plan_options_set_effort:
 * @self: options
 * @effort: the effort
 *
 * Sets how long the planner searches.
 *
 * With %GSCHED_EFFORT_MAX, compiling first spends up to a minute timing several ways to run each of the operators'
 * kernels on the GPU. The fastest are kept in the user's cache folder, and serve later plans of any effort. A plan for
 * a described machine does neither.
 */
void
gsched_plan_options_set_effort (GschedPlanOptions *self, GschedEffort effort)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self) && (guint) effort <= GSCHED_EFFORT_MAX);

  self->effort = effort;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_EFFORT]);
}

/**
 * gsched_plan_options_set_machine:
 * @self: options
 * @machine: (nullable): a description, or %NULL for the context's own devices
 *
 * Plans for a described machine, without touching a driver. Such a plan can be inspected, and not run.
 */
void
gsched_plan_options_set_machine (GschedPlanOptions *self, GschedMachine *machine)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self) && (machine == NULL || GSCHED_IS_MACHINE (machine)));

  g_set_object (&self->machine, machine);
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_MACHINE]);
}

/**
 * gsched_plan_options_set_tile:
 * @self: options
 * @name: a named dimension
 * @length: the length of a tile without its overlap, or 0 for as long as memory and the devices' limits allow
 * @error: return location for an error
 *
 * Makes the plan run in tiles along a dimension. Call it once for each dimension to cut.
 *
 * The plan still takes and gives whole pictures. An input or an output with a length that is @name or a
 * multiple of it, such as `3 * h`, is cut along that axis, and every tile gets the whole of the other inputs.
 * Each output must be cut, and no input may be written.
 *
 * Within the graph, @name is the length of a tile. If the graph has the parameters `h_origin` and `h_total`,
 * for the dimension `h`, they get the tile's place and the picture's length.
 *
 * Returns: whether the name is a word and the length is not negative
 *
 * Since: 0.2
 */
gboolean
gsched_plan_options_set_tile (GschedPlanOptions *self, const char *name, gint64 length, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_PLAN_OPTIONS (self), FALSE);

  if (!check_dim_name (name, error))
    return FALSE;
  if (length < 0)
    return gsched_fail (error, INVALID, "A tile cannot have a length of %" PRId64 " along “%s”", length, name);

  GSCHED_EACH (dim, &self->tiles.dims)
    if (g_str_equal (dim->name, name))
      {
        dim->length = length;
        return TRUE;
      }
  gsched_vector_push (&self->tiles.dims, (GschedTileLength){ .name = g_strdup (name), .length = length });
  return TRUE;
}

/**
 * gsched_plan_options_set_tile_overlap:
 * @self: options
 * @overlap: a number of elements; the default is 0
 *
 * Sets [property@Gsched.PlanOptions:tile-overlap].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_tile_overlap (GschedPlanOptions *self, guint overlap)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self));

  self->tiles.overlap = overlap;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_TILE_OVERLAP]);
}

/**
 * gsched_plan_options_set_tile_step:
 * @self: options
 * @step: the step; 0 counts as 1, which is the default
 *
 * Sets [property@Gsched.PlanOptions:tile-step].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_tile_step (GschedPlanOptions *self, guint step)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self));

  self->tiles.step = MAX (step, 1);
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_TILE_STEP]);
}

/**
 * gsched_plan_options_set_incremental:
 * @self: options
 * @incremental: whether a run redoes only what has changed
 *
 * Sets [property@Gsched.PlanOptions:incremental].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_incremental (GschedPlanOptions *self, gboolean incremental)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self));

  self->is_incremental = incremental != FALSE;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_INCREMENTAL]);
}

/**
 * gsched_plan_options_set_incremental_budget:
 * @self: options
 * @bytes: the most to keep, or a negative number for the default
 *
 * Sets [property@Gsched.PlanOptions:incremental-budget].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_incremental_budget (GschedPlanOptions *self, gint64 bytes)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self));

  self->incremental_budget = MAX (bytes, -1);
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_INCREMENTAL_BUDGET]);
}

/**
 * gsched_plan_options_set_precision:
 * @self: options
 * @precision: the precision
 *
 * Sets [property@Gsched.PlanOptions:precision].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_precision (GschedPlanOptions *self, GschedPrecision precision)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self) && (guint) precision <= GSCHED_PRECISION_HALF);

  self->precision = precision;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_PRECISION]);
}

/**
 * gsched_plan_options_set_keep_ir:
 * @self: options
 * @keep: whether the plan keeps the IR of its operators; by default it does not
 *
 * Sets [property@Gsched.PlanOptions:keep-ir].
 *
 * Since: 0.2
 */
void
gsched_plan_options_set_keep_ir (GschedPlanOptions *self, gboolean keep)
{
  g_return_if_fail (GSCHED_IS_PLAN_OPTIONS (self));

  self->keeps_ir = keep != FALSE;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_KEEP_IR]);
}

GschedPlanOptions *
gsched_plan_options_copy (const GschedPlanOptions *self)
{
  GschedPlanOptions *copy = gsched_plan_options_new ();

  if (self == NULL)
    return copy;
  gsched_numbers_merge (copy->dimensions, self->dimensions);
  GSCHED_EACH (input, &self->inputs)
    append_named_buffer (&copy->inputs, input->name, input->buffer);
  gsched_named_values_copy (&copy->params, &self->params);
  copy->effort = self->effort;
  copy->precision = self->precision;
  copy->keeps_ir = self->keeps_ir;
  copy->is_incremental = self->is_incremental;
  copy->incremental_budget = self->incremental_budget;
  g_set_object (&copy->machine, self->machine);
  GSCHED_EACH (dim, &self->tiles.dims)
    gsched_vector_push (&copy->tiles.dims, (GschedTileLength){ .name = g_strdup (dim->name), .length = dim->length });
  copy->tiles.overlap = self->tiles.overlap;
  copy->tiles.step = self->tiles.step;
  return copy;
}
