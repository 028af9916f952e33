/* An operation: the settings of one node.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"

/**
 * GschedOperation:
 *
 * A node of a [class@Gsched.Graph]: a kernel, a copy, a fill or a callback.
 *
 * The graph makes and owns its operations. A change to one does not reach plans that were compiled
 * before it.
 */

enum
{
  PROP_NAME = 1
};

G_DEFINE_FINAL_TYPE (GschedOperation, gsched_operation, G_TYPE_OBJECT)

static void
settings_clear (GschedSettings *settings)
{
  GSCHED_EACH (setting, settings)
    gsched_value_clear (&setting->value);
  gsched_vector_clear (settings);
}

static void
clear_costs (GschedOperation *self)
{
  GSCHED_EACH (cost, &self->costs)
    g_free (cost->device);
  gsched_vector_clear (&self->costs);
}

static void
gsched_operation_finalize (GObject *object)
{
  GschedOperation *self = GSCHED_OPERATION (object);

  settings_clear (&self->params);
  settings_clear (&self->constants);
  clear_costs (self);
  gsched_value_clear (&self->value);
  gsched_vector_clear (&self->args);
  gsched_vector_clear (&self->after);
  gsched_vector_clear (&self->places);
  gsched_named_values_clear (&self->attributes);
  g_strfreev (self->parts);
  g_clear_pointer (&self->code, gsched_kernel_def_unref);
  g_clear_pointer (&self->callback, gsched_callback_unref);
  g_clear_object (&self->callback_owner);
  g_free (self->device);
  g_free (self->name);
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

  return self->name != NULL ? self->name : "";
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
  GSCHED_EACH (arg, &self->args)
    if (self->graph != NULL && (arg->access & GSCHED_ACCESS_WRITE))
      g_ptr_array_add (results, arg->tensor);
  return results;
}

void
gsched_operation_copy_hints (GschedOperation *self, const GschedOperation *from, double share)
{
  self->device = g_strdup (from->device);
  GSCHED_EACH (cost, &from->costs)
    gsched_vector_push (&self->costs, (GschedCost){ g_strdup (cost->device), cost->cost_us * share });
}

static gboolean
check_in_graph (GschedOperation *self, GError **error)
{
  return (GSCHED_IS_OPERATION (self) && self->graph != NULL) ||
         gsched_fail (error, INVALID, "An operation of a graph that still exists is needed");
}

gboolean
gsched_operation_put_size (GschedOperation *self, const GschedValue *size, GError **error)
{
  if (self->kind != GSCHED_OPERATION_KERNEL)
    return gsched_fail (error, INVALID, "Only a kernel has a size");
  if (size->len < 1 || size->len > 3)
    return gsched_fail (error, INVALID, "A size has one to three numbers, and %u were given", size->len);
  if (!gsched_value_check_counts (size, error))
    return gsched_fail_in (error, "Its size: ");

  gsched_value_clear (&self->value);
  gsched_value_copy (&self->value, size);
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
 * Without a size all arguments must have the same number of elements, and that is the size.
 *
 * Returns: whether the size is well formed
 */
gboolean
gsched_operation_set_size (GschedOperation *self, const char *const *size, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  return check_in_graph (self, error) &&
         ((gsched_value_add_texts (&value, size, error) && gsched_operation_put_size (self, &value, error)) ||
          gsched_blame_node (error, self->name));
}

gboolean
gsched_operation_put_setting (
    GschedOperation *self, gboolean is_constant, const char *name, const GschedValue *value, GError **error)
{
  GschedSettings *settings = is_constant ? &self->constants : &self->params;
  const char *what = is_constant ? "constant" : "parameter";
  GschedSetting given = { 0 };

  if (self->kind != GSCHED_OPERATION_KERNEL)
    return gsched_fail (error, INVALID, "Only a kernel has %ss", what);
  if (!gsched_check_name (name, what, error))
    return FALSE;

  given.field = gsched_layout_find (is_constant ? self->code->constants : self->code->params, name, what, error);
  /* A name may stand for several numbers. */
  if (given.field == NULL ||
      (!gsched_value_has_names (value) && !gsched_field_store (given.field, value, NULL, NULL, error)))
    return FALSE;

  gsched_value_copy (&given.value, value);
  GSCHED_EACH (setting, settings)
    if (setting->field == given.field)
      {
        gsched_value_clear (&setting->value);
        *setting = given;
        return TRUE;
      }
  gsched_vector_push (settings, given);
  return TRUE;
}

static gboolean
set_setting (GschedOperation *self, gboolean is_constant, const char *name, const GValue *given, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  return check_in_graph (self, error) && ((gsched_value_add_gvalue (&value, given, error) &&
                                           gsched_operation_put_setting (self, is_constant, name, &value, error)) ||
                                          gsched_blame_node (error, self->name));
}

/**
 * gsched_operation_set_param:
 * @self: a kernel operation
 * @name: a push constant's name, or its index where the shader has no names
 * @value: a number, an expression as a string, or a list of those for a vector, a matrix or an array
 * @error: return location for an error
 *
 * Gives a parameter its value, which [method@Gsched.Plan.set_param] can change later. Every parameter
 * needs one.
 *
 * A list is a string with commas, a string array or a `GVariant` array. A matrix goes column by column.
 *
 * Returns: whether the kernel has the parameter and the value fits it
 */
gboolean
gsched_operation_set_param (GschedOperation *self, const char *name, const GValue *value, GError **error)
{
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
  if (!check_in_graph (self, error) || (device != NULL && !gsched_check_name (device, "device", error)))
    return FALSE;

  g_free (self->device);
  self->device = g_strdup (device);
  return TRUE;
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
  if (!check_in_graph (self, error) || (device != NULL && !gsched_check_name (device, "device", error)))
    return FALSE;
  if (!(cost_us >= 0 && cost_us <= GSCHED_MAX_COST_US))
    return gsched_fail (error, INVALID, "Node “%s”: A cost lies between 0 and %g µs, and %g was given", self->name,
                        GSCHED_MAX_COST_US, cost_us);

  if (device == NULL || (self->costs.len > 0 && self->costs.data->device == NULL))
    clear_costs (self);
  GSCHED_EACH (cost, &self->costs)
    if (g_strcmp0 (cost->device, device) == 0)
      {
        cost->cost_us = cost_us;
        return TRUE;
      }
  gsched_vector_push (&self->costs, (GschedCost){ g_strdup (device), cost_us });
  return TRUE;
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
  if (earlier->graph != self->graph || earlier->index >= self->index)
    return gsched_fail (error, INVALID,
                        "Node “%s”: It can only come after an earlier node of its graph, which “%s” is not", self->name,
                        earlier->name);

  gsched_vector_push (&self->after, earlier->index);
  return TRUE;
}
