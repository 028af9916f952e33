/* The public class of a node, around a GschedNodeDef.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "api/gsched-sampler-private.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-node-args.h"

/**
 * GschedOperation:
 *
 * A node of a [class@Gsched.Graph]: a kernel, a copy, a fill, a callback, an operator, a loop or a condition.
 *
 * The graph makes and owns its operations. A change to one does not reach plans that were compiled
 * before it.
 */
struct _GschedOperation
{
  GObject parent_instance;
  GschedNodeDef *def; /* NULL if g_object_new() made the operation */
};

enum
{
  PROP_NAME = 1
};

G_DEFINE_FINAL_TYPE (GschedOperation, gsched_operation, G_TYPE_OBJECT)

static void
gsched_operation_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_OPERATION (object)->def, gsched_node_def_unref);
  G_OBJECT_CLASS (gsched_operation_parent_class)->finalize (object);
}

static void
gsched_operation_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_NAME)
    g_value_set_string (value, gsched_operation_get_name (GSCHED_OPERATION (object)));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_operation_class_init (GschedOperationClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = gsched_operation_finalize;
  object_class->get_property = gsched_operation_get_property;

  /**
   * GschedOperation:name:
   *
   * The name, which no other operation of the graph has.
   */
  g_object_class_install_property (
      object_class, PROP_NAME,
      g_param_spec_string ("name", NULL, NULL, NULL, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void
gsched_operation_init (GschedOperation *self)
{
}

GschedOperation *
gsched_operation_wrap (GschedNodeDef *def)
{
  GschedOperation *self;

  if (def == NULL)
    return NULL;

  gsched_assert (def->graph != NULL && def->graph->wrapper != NULL);
  self = g_atomic_pointer_get (&def->wrapper);
  if (self != NULL)
    return self;

  self = g_object_new (GSCHED_TYPE_OPERATION, NULL);
  self->def = gsched_refcounted_ref (def);
  return gsched_wrapper_publish (&def->wrapper, self);
}

GschedNodeDef *
gsched_operation_get_def (GschedOperation *self)
{
  return GSCHED_IS_OPERATION (self) ? self->def : NULL;
}

static gboolean
is_in_graph (GschedOperation *self)
{
  const GschedNodeDef *def = gsched_operation_get_def (self);

  return def != NULL && def->graph != NULL;
}

/**
 * gsched_operation_get_name:
 * @self: an operation
 *
 * Gets the name that it was given, or a made-up one such as `blur#3`.
 *
 * Returns: the name
 */
const char *
gsched_operation_get_name (GschedOperation *self)
{
  g_return_val_if_fail (GSCHED_IS_OPERATION (self), NULL);

  return self->def != NULL ? self->def->name : "";
}

/**
 * gsched_operation_get_parent:
 * @self: an operation
 *
 * Gets the innermost loop or condition around the operation.
 *
 * ```c
 * for (GschedOperation *block = operation; (block = gsched_operation_get_parent (block)) != NULL;)
 *   depth++;
 * ```
 *
 * Returns: (transfer none) (nullable): that block; %NULL outside all blocks, and once its graph is gone
 *
 * Since: 0.2
 */
GschedOperation *
gsched_operation_get_parent (GschedOperation *self)
{
  g_return_val_if_fail (GSCHED_IS_OPERATION (self), NULL);

  return is_in_graph (self) ? gsched_operation_wrap (self->def->parent) : NULL;
}

/**
 * gsched_operation_list_results:
 * @self: an operation
 *
 * Lists the tensors that the operation writes.
 *
 * Returns: (transfer container) (element-type GschedTensor): the tensors; none once its graph is gone
 */
GPtrArray *
gsched_operation_list_results (GschedOperation *self)
{
  GPtrArray *results;

  g_return_val_if_fail (GSCHED_IS_OPERATION (self), NULL);

  results = g_ptr_array_new ();
  if (!is_in_graph (self))
    return results;
  GSCHED_EACH_TENSOR_USE (use, self->def)
    if (use.access & GSCHED_ACCESS_WRITE)
      g_ptr_array_add (results, gsched_tensor_wrap (use.tensor));
  return results;
}

static gboolean
check_in_graph (GschedOperation *self, GError **error)
{
  if (!is_in_graph (self))
    return gsched_fail (error, INVALID, "An operation of a graph that still exists is needed");
  return TRUE;
}

/**
 * gsched_operation_set_size:
 * @self: a kernel operation
 * @size: (array zero-terminated=1): one to three numbers or expressions, for x, y and z
 * @error: return location for an error
 *
 * Sets how many invocations run. A GPU rounds them up to whole workgroups.
 *
 * Without a size, a kernel that writes an image runs once for each of its texels. Of any other kernel all arguments
 * must have the same number of elements, and that is the size.
 *
 * Returns: whether the size is well formed
 */
gboolean
gsched_operation_set_size (GschedOperation *self, const char *const *size, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!check_in_graph (self, error))
    return FALSE;
  if (!gsched_value_add_texts (&value, size, error) || !gsched_node_def_set_size (self->def, &value, error))
    return gsched_blame_node (error, self->def->name);
  return TRUE;
}

/**
 * gsched_operation_set_size_from:
 * @self: a kernel operation
 * @count: (nullable): a `u32` or `i32` tensor of one to three elements, for x, y and z; %NULL for a fixed size
 * @error: return location for an error
 *
 * Takes the number of invocations from a tensor, which is read on the device when the operation's turn comes.
 *
 * ```c
 * gsched_operation_set_size (shade, (const char *[]){ "n", NULL }, &error);
 * gsched_operation_set_size_from (shade, n_visible, &error);
 * ```
 *
 * The operation's size is then the upper bound, and holds for the axes that @count lacks. A negative count is 0. A GPU
 * rounds the count up to whole workgroups.
 *
 * Returns: whether the tensor can be a count
 *
 * Since: 0.2
 */
gboolean
gsched_operation_set_size_from (GschedOperation *self, GschedTensor *count, GError **error)
{
  GschedTensorDef *def = gsched_tensor_get_def (count);

  if (!check_in_graph (self, error))
    return FALSE;
  if (count != NULL && def == NULL)
    return gsched_fail (error, INVALID, "Node “%s”: A tensor of the graph is needed", self->def->name);
  if (!gsched_node_def_set_size_from (self->def, def, error))
    return gsched_blame_node (error, self->def->name);
  return TRUE;
}

static gboolean
set_setting (GschedOperation *self, gboolean is_constant, const char *name, const GValue *given, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!check_in_graph (self, error))
    return FALSE;
  if (!gsched_value_add_gvalue (&value, given, error) ||
      !gsched_node_def_set_setting (self->def, is_constant, name, &value, error))
    return gsched_blame_node (error, self->def->name);
  return TRUE;
}

/* Gives a parameter an address, if @given is a tensor or names one. @is_set tells whether it did. */
static gboolean
set_address (GschedNodeDef *node, const char *name, const GValue *given, gboolean *is_set, GError **error)
{
  GType kind = given != NULL ? G_TYPE_FUNDAMENTAL (G_VALUE_TYPE (given)) : G_TYPE_INVALID;

  *is_set = kind == G_TYPE_OBJECT && GSCHED_IS_TENSOR (g_value_get_object (given));
  if (*is_set)
    return gsched_node_def_set_address (node, name, gsched_tensor_get_def (g_value_get_object (given)), error);
  if (kind == G_TYPE_STRING && g_value_get_string (given) != NULL)
    return gsched_node_def_set_address_by_name (node, name, g_value_get_string (given), is_set, error);
  return TRUE;
}

/**
 * gsched_operation_set_param:
 * @self: a kernel operation
 * @name: the name of a push constant or of a uniform block's member, or its index where the shader has no names
 * @value: a number, an expression as a string, or a list of those for a vector, a matrix or an array
 * @error: return location for an error
 *
 * Gives a parameter its value, which [method@Gsched.Plan.set_param] can change later. Every parameter
 * needs one.
 *
 * A list is a string with commas, a string array or a `GVariant` array. A matrix goes column by column.
 *
 * A buffer reference or a `uint64_t` may be given a [class@Gsched.Tensor] or its name, and gets its address. A
 * dimension or a parameter of the graph with that name wins. The tensor counts as read and written, unless the
 * reference is `readonly` or `writeonly`. A plan cannot change it.
 *
 * Returns: whether the kernel has the parameter and the value fits it
 */
gboolean
gsched_operation_set_param (GschedOperation *self, const char *name, const GValue *value, GError **error)
{
  gboolean is_set;

  if (!check_in_graph (self, error))
    return FALSE;
  if (!set_address (self->def, name, value, &is_set, error))
    return gsched_blame_node (error, self->def->name);
  if (is_set)
    return TRUE;
  return set_setting (self, FALSE, name, value, error);
}

/**
 * gsched_operation_set_constant:
 * @self: a kernel operation
 * @name: a specialization constant's name or id
 * @value: a number, or an expression as a string
 * @error: return location for an error
 *
 * Replaces the shader's default for a specialization constant. It is fixed when the graph is compiled.
 *
 * Returns: whether the kernel has the constant and the value fits it
 */
gboolean
gsched_operation_set_constant (GschedOperation *self, const char *name, const GValue *value, GError **error)
{
  return set_setting (self, TRUE, name, value, error);
}

/**
 * gsched_operation_set_sampler:
 * @self: a kernel operation
 * @name: a binding that is a sampler, a texture or both
 * @sampler: (nullable): how it is read, or %NULL for the defaults
 * @error: return location for an error
 *
 * Sets how the shader reads a texture. The operation copies the values of @sampler.
 *
 * Where a texture and its sampler are separate bindings, [property@Gsched.Sampler:srgb] is the texture's, and the rest
 * is the sampler's.
 *
 * Returns: whether the kernel has the binding and can read it so
 *
 * Since: 0.2
 */
gboolean
gsched_operation_set_sampler (GschedOperation *self, const char *name, GschedSampler *sampler, GError **error)
{
  g_return_val_if_fail (sampler == NULL || GSCHED_IS_SAMPLER (sampler), FALSE);

  if (!check_in_graph (self, error))
    return FALSE;
  if (!gsched_node_def_set_sampler (self->def, name, gsched_sampler_get_state (sampler), error))
    return gsched_blame_node (error, self->def->name);
  return TRUE;
}

/**
 * gsched_operation_set_device:
 * @self: an operation
 * @device: (nullable): a device's id, `gpu` for any GPU, or %NULL to let the planner choose
 * @error: return location for an error
 *
 * Pins the operation to a device. Whether that exists is checked when the graph is compiled.
 *
 * Returns: whether the id is well formed
 */
gboolean
gsched_operation_set_device (GschedOperation *self, const char *device, GError **error)
{
  if (!check_in_graph (self, error))
    return FALSE;
  return gsched_node_def_set_device (self->def, device, error);
}

/**
 * gsched_operation_set_cost:
 * @self: an operation
 * @device: (nullable): a device's id, or %NULL for every device
 * @cost_us: how long the operation takes there, in microseconds
 * @error: return location for an error
 *
 * Tells the planner what it would otherwise guess or measure.
 *
 * Costs for single devices also limit the operation to those devices. They replace a cost for every
 * device, and that replaces them.
 *
 * Returns: whether the cost is possible
 */
gboolean
gsched_operation_set_cost (GschedOperation *self, const char *device, double cost_us, GError **error)
{
  if (!check_in_graph (self, error))
    return FALSE;
  return gsched_node_def_set_cost (self->def, device, cost_us, error);
}

/**
 * gsched_operation_add_after:
 * @self: an operation
 * @earlier: one that was added to the same graph before it
 * @error: return location for an error
 *
 * Orders two operations that share no bytes, such as two callbacks with side effects. Those that
 * share bytes are ordered anyway.
 *
 * Returns: whether @earlier comes earlier
 */
gboolean
gsched_operation_add_after (GschedOperation *self, GschedOperation *earlier, GError **error)
{
  if (!check_in_graph (self, error) || !check_in_graph (earlier, error))
    return FALSE;
  return gsched_node_def_add_after (self->def, earlier->def, error);
}
