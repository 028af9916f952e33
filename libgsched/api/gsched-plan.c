/* A plan: a compilation with default bindings and parameters.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"

#include "api/gsched-buffer-private.h"
#include "api/gsched-context.h"
#include "api/gsched-late-plan-private.h"
#include "tile/gsched-tile-search.h"

/**
 * GschedPlan:
 *
 * A graph that [method@Gsched.Context.compile] has turned into an unchanging schedule.
 *
 * Bind its inputs, and submit it as often as needed. Other buffers and other parameters need no new
 * plan; other dimensions do.
 *
 * ```c
 * gsched_plan_bind (plan, "x", buffer, &error);
 * run = gsched_plan_submit (plan, &error);
 * g_signal_connect (run, "completed", G_CALLBACK (show), window);
 * ```
 *
 * The runs of one plan end in order and share its temporaries, whose memory the plan holds only while
 * it runs, unless it is [property@Gsched.PlanOptions:incremental]. A plan may be used from any thread,
 * and dropped while it runs.
 */

enum
{
  PROP_CONTEXT = 1,
  PROP_MAKESPAN_US,
  PROP_PLAN_US,
  PROP_CACHED
};

G_DEFINE_FINAL_TYPE (GschedPlan, gsched_plan, G_TYPE_OBJECT)

static void
gsched_plan_finalize (GObject *object)
{
  GschedPlan *self = GSCHED_PLAN (object);

  if (self->compilation != NULL)
    for (guint32 port = 0; port < self->compilation->program->ports.len; port++)
      g_clear_object (&self->buffers[port]);
  g_free (self->buffers);
  g_free (self->dump_stem);
  g_clear_pointer (&self->incremental, gsched_incremental_free);
  g_clear_pointer (&self->late, gsched_late_plan_free);
  g_clear_pointer (&self->params, gsched_params_unref);
  if (self->tiling != NULL)
    gsched_tiling_unref (self->tiling);
  else
    g_clear_pointer (&self->compilation, gsched_compilation_free);
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_plan_parent_class)->finalize (object);
}

static void
gsched_plan_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedPlan *self = GSCHED_PLAN (object);

  switch (id)
    {
    case PROP_CONTEXT:
      g_value_set_object (value, self->context);
      break;
    case PROP_MAKESPAN_US:
      g_value_set_double (value, gsched_plan_get_makespan_us (self));
      break;
    case PROP_PLAN_US:
      g_value_set_double (value, self->compilation != NULL ? self->compilation->plan_us : 0);
      break;
    case PROP_CACHED:
      g_value_set_boolean (value, self->compilation != NULL && self->compilation->was_cached);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_plan_class_init (GschedPlanClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags readable = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_plan_finalize;
  object_class->get_property = gsched_plan_get_property;

  /**
   * GschedPlan:context:
   *
   * The context that compiled it.
   */
  g_object_class_install_property (object_class, PROP_CONTEXT,
                                   g_param_spec_object ("context", NULL, NULL, GSCHED_TYPE_CONTEXT, readable));

  /**
   * GschedPlan:makespan-us:
   *
   * The estimated length of a run, in microseconds.
   */
  g_object_class_install_property (object_class, PROP_MAKESPAN_US,
                                   g_param_spec_double ("makespan-us", NULL, NULL, 0, G_MAXDOUBLE, 0, readable));

  /**
   * GschedPlan:plan-us:
   *
   * The microseconds that planning took, without opening devices and making pipelines.
   */
  g_object_class_install_property (object_class, PROP_PLAN_US,
                                   g_param_spec_double ("plan-us", NULL, NULL, 0, G_MAXDOUBLE, 0, readable));

  /**
   * GschedPlan:cached:
   *
   * Whether the schedule came from the context's cache of recent ones.
   */
  g_object_class_install_property (object_class, PROP_CACHED,
                                   g_param_spec_boolean ("cached", NULL, NULL, FALSE, readable));
}

static void
gsched_plan_init (GschedPlan *self)
{
}

GschedPlan *
gsched_plan_new_take (GschedContext *context, GschedCompilation *compilation)
{
  GschedPlan *self = g_object_new (GSCHED_TYPE_PLAN, NULL);

  self->context = g_object_ref (context);
  self->compilation = compilation;
  self->params = gsched_params_share (compilation->params);
  self->buffers = g_new0 (GschedBuffer *, compilation->program->ports.len + 1);
  return self;
}

GschedPlan *
gsched_plan_new_take_tiling (GschedContext *context, GschedTiling *tiling)
{
  GschedPlan *self = gsched_plan_new_take (context, tiling->compilation);

  self->tiling = tiling;
  return self;
}

GschedCompilation *
gsched_plan_get_compilation (GschedPlan *self, GError **error)
{
  if (!GSCHED_IS_PLAN (self) || self->compilation == NULL)
    return gsched_fail_null (error, INVALID, "A plan that gsched has made is needed");
  if (!gsched_engine_check_process (self->compilation->engine, error))
    return NULL;
  return self->compilation;
}

/* @table gives each name's index + 1. */
static guint32
find_index (GHashTable *table, const char *name, const char *what, GError **error)
{
  gpointer found = name != NULL ? g_hash_table_lookup (table, name) : NULL;

  if (found != NULL)
    return GPOINTER_TO_UINT (found) - 1;

  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The graph has no %s “%s”"), what,
               name != NULL ? name : "");
  gsched_suggest_key (error, name, table);
  return GSCHED_NONE;
}

guint32
gsched_plan_find_port (GschedPlan *self, const char *name, GError **error)
{
  if (gsched_plan_get_compilation (self, error) == NULL)
    return GSCHED_NONE;
  return find_index (self->compilation->ports_by_name, name, "input or output", error);
}

guint32
gsched_plan_find_node (GschedPlan *self, const char *name, GError **error)
{
  guint32 node;

  if (gsched_plan_get_compilation (self, error) == NULL)
    return GSCHED_NONE;
  if (name != NULL && g_hash_table_contains (self->compilation->eliminated_names, name))
    {
      g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND,
                   _ ("Node “%s” does no work: its result is a view, a constant, or unused"), name);
      return GSCHED_NONE;
    }

  node = find_index (self->compilation->nodes_by_name, name, "node", error);
  if (node != GSCHED_NONE && self->compilation->schedule->reasons[node] == GSCHED_REASON_DROPPED)
    {
      g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND,
                   _ ("Node “%s” was dropped, since nothing uses its result"), name);
      return GSCHED_NONE;
    }
  return node;
}

/* Of an input or an output. */
static const GschedArrayType *
find_type (GschedPlan *self, const char *name, GError **error)
{
  const GschedArrayType *late = gsched_plan_find_late_output (self, name);
  guint32 port;

  if (late != NULL)
    return late;
  port = gsched_plan_find_port (self, name, error);
  return port != GSCHED_NONE ? gsched_plan_get_port_type (self, port) : NULL;
}

static gboolean
check_buffer (GschedPlan *self, guint32 port, GschedBuffer *buffer, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };

  /* Getting its extent checks that it is a buffer of this context, and has not been released. */
  if (!gsched_buffer_get_extent (buffer, self->context, &extent, error))
    return FALSE;
  return gsched_array_type_check (&buffer->type, gsched_plan_get_port_type (self, port), error);
}

gboolean
gsched_plan_bind_into (GschedPlan *self, GschedBuffer **buffers, const char *name, GschedBuffer *buffer, GError **error)
{
  GschedBuffer *earlier;
  guint32 port;

  if (gsched_plan_find_late_output (self, name) != NULL)
    return gsched_fail (error, INVALID, "“%s” waits for a length that the data decides, so it takes no buffer", name);
  port = gsched_plan_find_port (self, name, error);
  if (port == GSCHED_NONE)
    return FALSE;
  if (buffer != NULL && !check_buffer (self, port, buffer, error))
    return gsched_blame_tensor (error, name);

  gsched_lock (&self->lock);
  earlier = buffers[port];
  buffers[port] = buffer != NULL ? g_object_ref (buffer) : NULL;
  gsched_unlock (&self->lock);
  g_clear_object (&earlier);
  return TRUE;
}

/**
 * gsched_plan_bind:
 * @self: a plan
 * @name: an input or an output
 * @buffer: (nullable): a buffer of the tensor's type and shape, or %NULL to unbind it
 * @error: return location for an error
 *
 * Binds a buffer for the runs that are submitted from now on. It is copied in if it is in another pool.
 *
 * Every input needs a buffer. An output without one gets a new buffer in each run. Two buffers may
 * overlap only if the plan writes neither.
 *
 * Returns: whether the buffer fits
 */
gboolean
gsched_plan_bind (GschedPlan *self, const char *name, GschedBuffer *buffer, GError **error)
{
  if (gsched_plan_get_compilation (self, error) == NULL)
    return FALSE;
  return gsched_plan_bind_into (self, self->buffers, name, buffer, error);
}

/**
 * gsched_plan_set_param:
 * @self: a plan
 * @name: a parameter of the graph; or `node.parameter`; or else a parameter of every kernel that has it
 * @value: as for [method@Gsched.Operation.set_param]
 * @error: return location for an error
 *
 * Sets a parameter for the runs that are submitted from now on. A node's parameter that is set by its
 * own name no longer follows the graph's parameters.
 *
 * Returns: whether there is such a parameter and the value fits it
 */
gboolean
gsched_plan_set_param (GschedPlan *self, const char *name, const GValue *value, GError **error)
{
  g_auto (GschedValue) given = { 0 };
  gboolean is_changed;

  if (gsched_plan_get_compilation (self, error) == NULL || !gsched_check_name (name, "parameter", error))
    return FALSE;
  if (!gsched_late_plan_check_param (self->late, name, error))
    return FALSE;
  if (!gsched_value_add_gvalue (&given, value, error))
    return gsched_fail_in (error, "Parameter “%s”: ", name);

  gsched_lock (&self->lock);
  is_changed = gsched_params_change (self->compilation, &self->params, name, &given, error);
  gsched_unlock (&self->lock);
  return is_changed;
}

/**
 * gsched_plan_get_context:
 * @self: a plan
 *
 * Gets the context that the plan belongs to.
 *
 * Returns: (transfer none): the context
 */
GschedContext *
gsched_plan_get_context (GschedPlan *self)
{
  g_return_val_if_fail (GSCHED_IS_PLAN (self), NULL);

  return self->context;
}

/**
 * gsched_plan_get_role:
 * @self: a plan
 * @name: an input or an output
 * @role: (out): which of the two it is
 * @error: return location for an error
 *
 * Gets the role of a tensor that a buffer can be bound to.
 *
 * Returns: whether there is such a tensor
 */
gboolean
gsched_plan_get_role (GschedPlan *self, const char *name, GschedRole *role, GError **error)
{
  guint32 port;

  g_return_val_if_fail (role != NULL, FALSE);

  if (gsched_plan_find_late_output (self, name) != NULL)
    {
      *role = GSCHED_ROLE_OUTPUT;
      return TRUE;
    }
  port = gsched_plan_find_port (self, name, error);
  if (port == GSCHED_NONE)
    return FALSE;
  *role = gsched_program_get_port_role (self->compilation->program, port);
  return TRUE;
}

/**
 * gsched_plan_writes:
 * @self: a plan
 * @name: an input or an output
 *
 * Tells whether a run changes the tensor. An input that it changes carries state from run to run.
 *
 * Returns: whether a node writes it; %FALSE if there is no such tensor
 */
gboolean
gsched_plan_writes (GschedPlan *self, const char *name)
{
  guint32 port = gsched_plan_find_port (self, name, NULL);

  if (gsched_plan_find_late_output (self, name) != NULL)
    return TRUE;
  return port != GSCHED_NONE && self->compilation->program->ports.data[port].is_written;
}

/**
 * gsched_plan_get_dtype:
 * @self: a plan
 * @name: an input or an output
 * @error: return location for an error
 *
 * Gets the type of the elements that a buffer for that tensor must have.
 *
 * Returns: the dtype
 */
const char *
gsched_plan_get_dtype (GschedPlan *self, const char *name, GError **error)
{
  const GschedArrayType *type = find_type (self, name, error);

  return type != NULL ? type->dtype->name : NULL;
}

/**
 * gsched_plan_get_shape:
 * @self: a plan
 * @name: an input or an output
 * @rank: (out): the number of dimensions
 * @error: return location for an error
 *
 * Gets the shape that a buffer for the tensor must have.
 *
 * Returns: (array length=rank) (transfer none) (nullable): the dimensions
 */
const gint64 *
gsched_plan_get_shape (GschedPlan *self, const char *name, gsize *rank, GError **error)
{
  const GschedArrayType *type = find_type (self, name, error);

  g_return_val_if_fail (rank != NULL, NULL);

  *rank = type != NULL ? type->rank : 0;
  return type != NULL ? type->shape : NULL;
}

/**
 * gsched_plan_get_node_device:
 * @self: a plan
 * @node: an operation's name
 * @error: return location for an error
 *
 * Tells where an operation runs. One whose result nothing uses runs nowhere, which is an error. A condition runs
 * where its flag is tested, and a loop where most of its body is.
 *
 * Returns: the device's id
 */
const char *
gsched_plan_get_node_device (GschedPlan *self, const char *node, GError **error)
{
  guint32 index = gsched_plan_find_node (self, node, error);

  return index != GSCHED_NONE ? self->compilation->model->ids[self->compilation->node_devices[index]] : NULL;
}

/**
 * gsched_plan_get_peak_bytes:
 * @self: a plan
 * @device: a device's id
 * @bytes: (out): return location for the bytes, which are 0 for a device that gets no work
 * @error: return location for an error
 *
 * Tells how much of a device's pool one run needs, with its inputs and outputs.
 *
 * Returns: whether the plan was made for a machine with that device
 */
gboolean
gsched_plan_get_peak_bytes (GschedPlan *self, const char *device, guint64 *bytes, GError **error)
{
  const GschedCompilation *compilation = gsched_plan_get_compilation (self, error);

  g_return_val_if_fail (bytes != NULL, FALSE);

  *bytes = 0;
  if (compilation == NULL || !gsched_check_name (device, "device", error))
    return FALSE;
  for (guint index = 0; index < compilation->model->n_devices; index++)
    if (g_str_equal (compilation->model->ids[index], device))
      {
        *bytes = compilation->schedule->peak_bytes[gsched_own_pool (index)];
        if (gsched_plan_is_tiled (self))
          *bytes += gsched_tiling_count_spare_bytes (self->tiling, compilation, gsched_own_pool (index));
        return TRUE;
      }
  return gsched_fail (error, NOT_FOUND, "The plan knows no device “%s”", device);
}

/**
 * gsched_plan_get_makespan_us:
 * @self: a plan
 *
 * Gets the planner's estimate for one run.
 *
 * Returns: the microseconds
 */
double
gsched_plan_get_makespan_us (GschedPlan *self)
{
  if (gsched_plan_get_compilation (self, NULL) == NULL)
    return 0;
  return self->compilation->schedule->makespan_us * gsched_plan_get_n_tiles (self);
}

/**
 * gsched_plan_get_n_tiles:
 * @self: a plan
 *
 * Tells into how many tiles a run is cut. See [method@Gsched.PlanOptions.set_tile].
 *
 * Returns: the count, which is 1 for a plan without tiles
 *
 * Since: 0.2
 */
guint
gsched_plan_get_n_tiles (GschedPlan *self)
{
  g_return_val_if_fail (GSCHED_IS_PLAN (self), 1);

  return self->tiling != NULL ? self->tiling->n_tiles : 1;
}

/**
 * gsched_plan_get_tile_length_with_overlap:
 * @self: a plan
 * @name: a dimension that was given to [method@Gsched.PlanOptions.set_tile]
 * @error: return location for an error
 *
 * Gets the length of every tile along a dimension, with its overlap. It is the value of @name within the graph.
 *
 * Returns: the length, or -1 for an error
 *
 * Since: 0.2
 */
gint64
gsched_plan_get_tile_length_with_overlap (GschedPlan *self, const char *name, GError **error)
{
  if (gsched_plan_get_compilation (self, error) == NULL || !gsched_check_name (name, "dimension", error))
    return -1;

  for (guint32 dim = 0; self->tiling != NULL && dim < self->tiling->dims.len; dim++)
    if (g_str_equal (self->tiling->dims.data[dim].name, name))
      return (gint64) self->tiling->dims.data[dim].axis.length;
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The plan has no tiles along “%s”"), name);
  return -1;
}
