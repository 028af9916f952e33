/* Finds an engine's GPUs, in Vulkan and in DRM, and chooses those that it may use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-engine.h"

static gboolean
is_named (const char *name, const char *id, const GschedAddress *address)
{
  GschedAddress wanted;

  return g_str_equal (name, id) ||
         (address != NULL && gsched_address_parse (&wanted, name) && gsched_address_matches (&wanted, address));
}

static gboolean
is_asked_for (const GschedEngine *engine, const char *id, const GschedAddress *address)
{
  for (gsize i = 0; engine->options.devices != NULL && engine->options.devices[i] != NULL; i++)
    if (is_named (engine->options.devices[i], id, address))
      return TRUE;
  return FALSE;
}

static gboolean
allows_gpus (const GschedEngine *engine)
{
  for (gsize i = 0; engine->options.devices != NULL && engine->options.devices[i] != NULL; i++)
    if (!g_str_equal (engine->options.devices[i], "cpu"))
      return TRUE;
  return engine->options.devices == NULL;
}

static void
refuse (GschedEngine *engine, const char *name, const char *reason)
{
  g_ptr_array_add (engine->refusals, g_strdup_printf ("%s: %s", name, reason));
}

static GschedDrmNode *
find_node (const GPtrArray *nodes, const GschedAdapter *adapter)
{
  for (guint i = 0; nodes != NULL && i < nodes->len; i++)
    if (gsched_address_matches (&((GschedDrmNode *) nodes->pdata[i])->address, &adapter->address))
      return nodes->pdata[i];
  return NULL;
}

static void
offer (GschedEngine *engine, const char *id, const GschedAdapter *adapter, GschedDrmNode *node, gboolean is_spared)
{
  GschedAddress address = node != NULL ? node->address : adapter->address;
  gboolean takes_any = engine->options.devices == NULL || g_strv_contains (engine->options.devices, "gpu");

  if (is_asked_for (engine, id, &address) || (takes_any && !is_spared))
    gsched_device_state_new (engine, id, adapter, node);
  else if (takes_any)
    refuse (engine, adapter->name, "Low power is preferred, and there is an integrated GPU");
}

/* The usable ones, best first. To save power, integrated GPUs are the best. */
static GPtrArray *
rank_adapters (GschedEngine *engine)
{
  GPtrArray *ranked = g_ptr_array_new ();
  const GschedAdapter *adapter;
  int n_frugal = 0;

  for (guint index = 0; (adapter = gsched_vulkan_get_adapter (engine->vulkan, index)) != NULL; index++)
    {
      if (adapter->refusal != NULL)
        refuse (engine, adapter->name, adapter->refusal);
      else
        g_ptr_array_insert (ranked,
                            engine->options.low_power && adapter->type == GSCHED_ADAPTER_INTEGRATED ? n_frugal++ : -1,
                            (gpointer) adapter);
    }
  if (gsched_vulkan_get_adapter (engine->vulkan, 0) == NULL)
    g_ptr_array_add (engine->refusals, g_strdup ("Vulkan lists no device"));
  return ranked;
}

static void
add_gpus (GschedEngine *engine, const GPtrArray *nodes)
{
  g_autoptr (GPtrArray) ranked = rank_adapters (engine);
  guint copies = (engine->options.debug & GSCHED_DEBUG_TWIN) ? 2 : 1;

  for (guint number = 0; number < ranked->len * copies && engine->n_units < GSCHED_MAX_DEVICES; number++)
    {
      const GschedAdapter *best = ranked->pdata[0], *adapter = ranked->pdata[number / copies];
      g_autofree char *id = g_strdup_printf ("gpu%u", number);

      offer (engine, id, adapter, find_node (nodes, adapter),
             best->type == GSCHED_ADAPTER_INTEGRATED && adapter->type == GSCHED_ADAPTER_DISCRETE);
    }
}

static void
refuse_unmatched_nodes (GschedEngine *engine, const GPtrArray *nodes)
{
  for (guint i = 0; nodes != NULL && i < nodes->len; i++)
    {
      const GschedDrmNode *node = nodes->pdata[i];
      g_autofree char *name =
          g_strdup_printf ("%s (%s)", node->path, node->driver != NULL ? node->driver : "unknown driver");
      g_autofree char *reason = gsched_drm_node_explain (node);
      const GschedAdapter *adapter;
      gboolean is_matched = FALSE;

      for (guint index = 0;
           engine->vulkan != NULL && (adapter = gsched_vulkan_get_adapter (engine->vulkan, index)) != NULL; index++)
        is_matched |= gsched_address_matches (&node->address, &adapter->address);
      if (!is_matched)
        refuse (engine, name, reason);
    }
}

void
gsched_engine_list_gpus (GschedEngine *engine)
{
  if (atomic_load (&engine->is_listed) || !gsched_engine_check_process (engine, NULL))
    return;

  gsched_lock (&engine->listing_lock);
  if (!atomic_load (&engine->is_listed) && allows_gpus (engine))
    {
      g_autoptr (GPtrArray) nodes = NULL;

      engine->vulkan = gsched_vulkan_new (engine->options.debug, &engine->vulkan_error);
      /* Vulkan has woken the GPUs that it knows, so they can now be asked about themselves. */
      nodes = gsched_drm_list_nodes (NULL);
      if (engine->vulkan != NULL)
        add_gpus (engine, nodes);
      else
        g_ptr_array_add (engine->refusals, g_strdup (engine->vulkan_error->message));
      refuse_unmatched_nodes (engine, nodes);
    }
  atomic_store (&engine->is_listed, TRUE);
  gsched_unlock (&engine->listing_lock);
}

gboolean
gsched_engine_want_gpus (GschedEngine *engine, GError **error)
{
  gsched_engine_list_gpus (engine);
  return !g_error_matches (engine->vulkan_error, GSCHED_ERROR, GSCHED_ERROR_VALIDATION) ||
         gsched_propagate_copy (error, engine->vulkan_error);
}

char *
gsched_engine_explain_gpus (GschedEngine *engine)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; atomic_load (&engine->is_listed) && i < engine->refusals->len; i++)
    g_string_append_printf (text, ". %s", (const char *) engine->refusals->pdata[i]);
  for (guint index = 0; index < engine->n_units; index++)
    if (engine->units[index]->failure != NULL)
      g_string_append_printf (text, ". %s", engine->units[index]->failure->message);
  return g_string_free (text, FALSE);
}

GschedDeviceState *
gsched_engine_find_device (GschedEngine *engine, const char *name, GError **error)
{
  g_autofree char *reasons = NULL;

  if (!g_str_equal (name, "cpu"))
    gsched_engine_list_gpus (engine);
  for (guint index = 0; index < engine->n_units; index++)
    if (is_named (name, engine->units[index]->id, gsched_device_state_get_address (engine->units[index])))
      return engine->units[index];
  reasons = gsched_engine_explain_gpus (engine);
  return gsched_fail_null (
      error, NOT_FOUND,
      "There is no device “%s”; devices are called cpu, gpu0, gpu1 and so on, or by their render node or PCI address%s",
      name, reasons);
}

gboolean
gsched_engine_check_devices (GschedEngine *engine, GError **error)
{
  const char *const *devices = engine->options.devices;

  if (devices != NULL && devices[0] == NULL)
    return gsched_fail (error, INVALID, "The list of allowed devices is empty");
  for (gsize i = 0; devices != NULL && devices[i] != NULL; i++)
    if (!g_str_equal (devices[i], "gpu") && gsched_engine_find_device (engine, devices[i], error) == NULL)
      return FALSE;
  return TRUE;
}

int
gsched_engine_get_drm_device (GschedEngine *engine, GError **error)
{
  if (!gsched_engine_check_process (engine, error))
    return -1;

  GSCHED_LOCKED (&engine->drm_lock);
  if (engine->drm_device < 0)
    engine->drm_device = gsched_syncobj_open_device (error);
  return engine->drm_device;
}
