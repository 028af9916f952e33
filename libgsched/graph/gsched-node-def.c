/* The life of a node, and its settings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-node-def.h"

static void
settings_clear (GschedSettings *settings)
{
  GSCHED_EACH (setting, settings)
    gsched_value_clear (&setting->value);
  gsched_vector_clear (settings);
}

static void
clear_costs (GschedNodeDef *node)
{
  GSCHED_EACH (cost, &node->costs)
    g_free (cost->device);
  gsched_vector_clear (&node->costs);
}

static void
node_clear (gpointer data)
{
  GschedNodeDef *node = data;
  const GschedCallbackClass *callback_class = node->callback != NULL ? node->callback->klass : NULL;

  gsched_assert (node->graph == NULL && node->wrapper == NULL);

  settings_clear (&node->params);
  settings_clear (&node->constants);
  gsched_arg_settings_clear (&node->arg_settings);
  clear_costs (node);
  gsched_value_clear (&node->value);
  gsched_vector_clear (&node->args);
  gsched_vector_clear (&node->after);
  gsched_vector_clear (&node->places);
  gsched_named_values_clear (&node->attributes);
  g_clear_pointer (&node->kernel, gsched_kernel_def_unref);
  g_clear_pointer (&node->callback, gsched_callback_def_unref);
  if (callback_class != NULL && node->callback_owner != NULL)
    callback_class->unref_owner (node->callback_owner);
  g_free (node->device);
  g_free (node->name);
}

void
gsched_node_def_unref (GschedNodeDef *node)
{
  gsched_refcounted_unref (node, node_clear);
}

gboolean
gsched_node_def_is_inside (const GschedNodeDef *node, const GschedNodeDef *block)
{
  for (const GschedNodeDef *around = node->parent; around != NULL; around = around->parent)
    if (around == block)
      return TRUE;
  return FALSE;
}

GschedArgument
gsched_node_def_next_use (const GschedNodeDef *node, guint32 *position)
{
  if (*position < node->args.len)
    return node->args.data[(*position)++];

  const GschedArgument controls[] = {
    { .tensor = node->flag, .access = GSCHED_ACCESS_READ },
    { .tensor = node->round, .access = GSCHED_ACCESS_WRITE },
    { .tensor = node->size_from, .access = GSCHED_ACCESS_READ },
  };

  while (*position - node->args.len < G_N_ELEMENTS (controls))
    {
      const GschedArgument *control = &controls[(*position)++ - node->args.len];

      if (control->tensor != NULL)
        return *control;
    }
  return (GschedArgument){ 0 };
}

gboolean
gsched_node_def_set_size (GschedNodeDef *node, const GschedValue *size, GError **error)
{
  if (node->kind != GSCHED_NODE_KERNEL)
    return gsched_fail (error, INVALID, "Only a kernel has a size");
  if (size->len < 1 || size->len > 3)
    return gsched_fail (error, INVALID, "A size has one to three numbers, and %u were given", size->len);
  if (!gsched_value_check_counts (size, error))
    return gsched_fail_in (error, "Its size: ");

  gsched_value_clear (&node->value);
  gsched_value_copy (&node->value, size);
  return TRUE;
}

const GschedField *
gsched_node_def_find_field (const GschedNodeDef *node, gboolean is_constant, const char *name, GError **error)
{
  const char *what = is_constant ? "constant" : "parameter";

  if (node->kind != GSCHED_NODE_KERNEL)
    return gsched_fail_null (error, INVALID, "Only a kernel has %ss", what);
  if (!gsched_check_name (name, what, error))
    return NULL;
  return gsched_layout_find (is_constant ? node->kernel->constants : node->kernel->params, name, what, error);
}

gboolean
gsched_node_def_set_sampler (GschedNodeDef *node, const char *name, GschedSamplerState state, GError **error)
{
  if (node->kind != GSCHED_NODE_KERNEL)
    return gsched_fail (error, INVALID, "Only a kernel has samplers");
  if (!gsched_check_name (name, "binding", error))
    return FALSE;
  return gsched_arg_settings_set_sampler (&node->arg_settings, node->kernel, name, state, error);
}

gboolean
gsched_node_def_set_device (GschedNodeDef *node, const char *device, GError **error)
{
  if (device != NULL && !gsched_check_name (device, "device", error))
    return FALSE;

  g_free (node->device);
  node->device = g_strdup (device);
  return TRUE;
}

gboolean
gsched_node_def_set_cost (GschedNodeDef *node, const char *device, double cost_us, GError **error)
{
  gboolean has_general_cost = node->costs.len > 0 && node->costs.data->device == NULL;

  if (device != NULL && !gsched_check_name (device, "device", error))
    return FALSE;
  if (gsched_node_def_is_block (node))
    return gsched_fail (error, INVALID, "Node “%s”: A loop or a condition has no cost but that of its nodes",
                        node->name);
  if (!(cost_us >= 0 && cost_us <= GSCHED_MAX_COST_US))
    return gsched_fail (error, INVALID, "Node “%s”: A cost lies between 0 and %g µs, and %g was given", node->name,
                        GSCHED_MAX_COST_US, cost_us);

  /* A cost for every device and costs for single devices replace each other. */
  if (device == NULL || has_general_cost)
    clear_costs (node);
  GSCHED_EACH (cost, &node->costs)
    if (g_strcmp0 (cost->device, device) == 0)
      {
        cost->cost_us = cost_us;
        return TRUE;
      }
  gsched_vector_push (&node->costs, (GschedCost){ .device = g_strdup (device), .cost_us = cost_us });
  return TRUE;
}

gboolean
gsched_node_def_add_after (GschedNodeDef *node, const GschedNodeDef *earlier, GError **error)
{
  if (earlier->graph != node->graph || earlier->index >= node->index)
    return gsched_fail (error, INVALID,
                        "Node “%s”: It can only come after an earlier node of its graph, which “%s” is not", node->name,
                        earlier->name);
  if (gsched_node_def_is_inside (node, earlier))
    return gsched_fail (error, INVALID, "Node “%s”: It cannot come after “%s”, which it is inside", node->name,
                        earlier->name);

  gsched_vector_push (&node->after, earlier->index);
  return TRUE;
}

void
gsched_node_def_copy_hints (GschedNodeDef *node, const GschedNodeDef *from)
{
  gsched_assert (node->device == NULL && node->costs.len == 0);

  node->device = g_strdup (from->device);
  GSCHED_EACH (cost, &from->costs)
    gsched_vector_push (&node->costs, (GschedCost){ .device = g_strdup (cost->device), .cost_us = cost->cost_us });
}
