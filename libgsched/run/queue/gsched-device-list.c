/* Finds the GPUs, in Vulkan and in DRM, and chooses those that the context may use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-device-list.h"

static void
append (GschedDeviceList *devices, GschedDeviceState *device)
{
  gsched_assert (device->index == devices->count && device->index < GSCHED_MAX_DEVICES);

  if (devices->added != NULL)
    devices->added (device, devices->added_data);
  devices->items[device->index] = device;
  devices->count++;
}

static gboolean
allows (const GschedDeviceList *devices, const char *id)
{
  return devices->options.allowed == NULL || g_strv_contains (devices->options.allowed, id);
}

GschedDeviceList *
gsched_device_list_new (GschedJobSystem *system, const GschedDeviceOptions *options)
{
  GschedDeviceList *devices = gsched_refcounted_new (GschedDeviceList);

  devices->system = gsched_job_system_ref (system);
  devices->options = *options;
  devices->options.allowed = (const char *const *) g_strdupv ((char **) options->allowed);
  devices->refusals = g_ptr_array_new_with_free_func (g_free);
  append (devices, gsched_device_state_new_cpu (system, options->n_workers, allows (devices, "cpu")));
  return devices;
}

GschedDeviceList *
gsched_device_list_ref (GschedDeviceList *devices)
{
  return gsched_refcounted_ref (devices);
}

static void
list_clear (gpointer data)
{
  GschedDeviceList *devices = data;

  for (guint index = 0; index < devices->count; index++)
    gsched_device_state_free (devices->items[index]);
  g_clear_pointer (&devices->vulkan, gsched_vulkan_free);
  g_clear_error (&devices->vulkan_error);
  g_ptr_array_unref (devices->refusals);
  g_strfreev ((char **) devices->options.allowed);
  gsched_job_system_unref (devices->system);
}

void
gsched_device_list_unref (GschedDeviceList *devices)
{
  gsched_refcounted_unref (devices, list_clear);
}

void
gsched_device_list_watch (GschedDeviceList *devices, GschedDeviceAddedFunc added, gpointer data)
{
  gsched_assert (devices->added == NULL && devices->count == 1);

  devices->added = added;
  devices->added_data = data;
  added (devices->items[GSCHED_HOST], data);
}

/* Whether the user's @name means the device with that @id and @address, which may be NULL. */
static gboolean
is_named (const char *name, const char *id, const GschedGpuAddress *address)
{
  GschedGpuAddress wanted;

  if (g_str_equal (name, id))
    return TRUE;
  if (address == NULL || !gsched_address_parse (&wanted, name))
    return FALSE;
  return gsched_address_matches (&wanted, address);
}

static gboolean
is_asked_for (const GschedDeviceList *devices, const char *id, const GschedGpuAddress *address)
{
  for (const char *const *name = devices->options.allowed; name != NULL && *name != NULL; name++)
    if (is_named (*name, id, address))
      return TRUE;
  return FALSE;
}

static gboolean
allows_some_gpu (const GschedDeviceList *devices)
{
  if (devices->options.allowed == NULL)
    return TRUE;
  for (const char *const *name = devices->options.allowed; *name != NULL; name++)
    if (!g_str_equal (*name, "cpu"))
      return TRUE;
  return FALSE;
}

static void
refuse (GschedDeviceList *devices, const char *name, const char *reason)
{
  g_ptr_array_add (devices->refusals, g_strdup_printf ("%s: %s", name, reason));
}

static GschedDrmNode *
find_node (const GPtrArray *nodes, const GschedAdapter *adapter)
{
  for (guint i = 0; nodes != NULL && i < nodes->len; i++)
    {
      GschedDrmNode *node = nodes->pdata[i];

      if (gsched_address_matches (&node->address, &adapter->address))
        return node;
    }
  return NULL;
}

/* The usable ones, best first. */
static GPtrArray *
rank_adapters (GschedDeviceList *devices)
{
  GPtrArray *ranked = g_ptr_array_new ();
  const GschedAdapter *adapter;
  int n_integrated = 0;

  /* Vulkan's list is best first already. To save power, integrated GPUs move to the front. */
  for (guint index = 0; (adapter = gsched_vulkan_get_adapter (devices->vulkan, index)) != NULL; index++)
    {
      if (adapter->refusal != NULL)
        refuse (devices, adapter->name, adapter->refusal);
      else if (devices->options.low_power && adapter->type == GSCHED_ADAPTER_INTEGRATED)
        g_ptr_array_insert (ranked, n_integrated++, (gpointer) adapter);
      else
        g_ptr_array_add (ranked, (gpointer) adapter);
    }

  if (gsched_vulkan_get_adapter (devices->vulkan, 0) == NULL)
    g_ptr_array_add (devices->refusals, g_strdup ("Vulkan lists no device"));
  return ranked;
}

/* A GPU's id comes from its rank, so it is the same whichever others are allowed. */
static void
add_allowed_adapters (GschedDeviceList *devices, const GPtrArray *nodes)
{
  g_autoptr (GPtrArray) ranked = rank_adapters (devices);
  guint n_copies = (devices->options.debug & GSCHED_DEBUG_TWIN) ? 2 : 1;
  gboolean allows_any = allows (devices, "gpu");

  for (guint rank = 0; rank < ranked->len * n_copies && devices->count < GSCHED_MAX_DEVICES; rank++)
    {
      const GschedAdapter *best = ranked->pdata[0];
      const GschedAdapter *adapter = ranked->pdata[rank / n_copies];
      gboolean wastes_power = best->type == GSCHED_ADAPTER_INTEGRATED && adapter->type == GSCHED_ADAPTER_DISCRETE;
      GschedDrmNode *node = find_node (nodes, adapter);
      const GschedGpuAddress *address = node != NULL ? &node->address : &adapter->address;
      g_autofree char *id = g_strdup_printf ("gpu%u", rank);

      if (is_asked_for (devices, id, address) || (allows_any && !wastes_power))
        append (devices, gsched_device_state_new_gpu (devices->system, devices->count, id, adapter, node));
      else if (allows_any)
        refuse (devices, adapter->name, "Low power is preferred, and there is an integrated GPU");
    }
}

static gboolean
vulkan_knows (const GschedDeviceList *devices, const GschedDrmNode *node)
{
  const GschedAdapter *adapter;

  if (devices->vulkan == NULL)
    return FALSE;
  for (guint index = 0; (adapter = gsched_vulkan_get_adapter (devices->vulkan, index)) != NULL; index++)
    if (gsched_adapter_may_be (adapter, &node->address, node->vendor_id, node->device_id))
      return TRUE;
  return FALSE;
}

/* A GPU that the kernel has and Vulkan lacks is likely a missing driver, which the user will want to hear of. */
static void
refuse_unknown_nodes (GschedDeviceList *devices, const GPtrArray *nodes)
{
  for (guint i = 0; nodes != NULL && i < nodes->len; i++)
    {
      const GschedDrmNode *node = nodes->pdata[i];
      const char *driver = node->driver != NULL ? node->driver : "unknown driver";
      g_autofree char *name = g_strdup_printf ("%s (%s)", node->path, driver);
      g_autofree char *reason = gsched_drm_node_explain (node);

      if (!vulkan_knows (devices, node))
        refuse (devices, name, reason);
    }
}

void
gsched_device_list_add_gpus (GschedDeviceList *devices)
{
  if (devices->has_gpus_listed || !gsched_job_system_check_process (devices->system, NULL))
    return;

  GSCHED_LOCKED (&devices->lock);

  if (!devices->has_gpus_listed && allows_some_gpu (devices))
    {
      g_autoptr (GPtrArray) nodes = NULL;

      devices->vulkan = gsched_vulkan_new (devices->options.debug, &devices->vulkan_error);
      /* Vulkan has woken the GPUs that it knows, so they can now be asked about themselves. */
      nodes = gsched_drm_list_nodes (NULL);
      if (devices->vulkan != NULL)
        add_allowed_adapters (devices, nodes);
      else
        g_ptr_array_add (devices->refusals, g_strdup (devices->vulkan_error->message));
      refuse_unknown_nodes (devices, nodes);
    }
  devices->has_gpus_listed = TRUE;
}

gboolean
gsched_device_list_require_gpus (GschedDeviceList *devices, GError **error)
{
  gsched_device_list_add_gpus (devices);
  if (g_error_matches (devices->vulkan_error, GSCHED_ERROR, GSCHED_ERROR_VALIDATION))
    return gsched_propagate_copy (error, devices->vulkan_error);
  return TRUE;
}

char *
gsched_device_list_explain_gpus (GschedDeviceList *devices)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; devices->has_gpus_listed && i < devices->refusals->len; i++)
    g_string_append_printf (text, ". %s", (const char *) devices->refusals->pdata[i]);

  for (guint index = 0; index < devices->count; index++)
    {
      const GError *failure = devices->items[index]->failure;

      if (failure != NULL)
        g_string_append_printf (text, ". %s", failure->message);
    }
  return g_string_free (text, FALSE);
}

GschedDeviceState *
gsched_device_list_find (GschedDeviceList *devices, const char *name, GError **error)
{
  g_autofree char *reasons = NULL;

  if (!g_str_equal (name, "cpu"))
    gsched_device_list_add_gpus (devices);

  for (guint index = 0; index < devices->count; index++)
    {
      GschedDeviceState *device = devices->items[index];

      if (is_named (name, device->id, gsched_device_state_get_address (device)))
        return device;
    }

  reasons = gsched_device_list_explain_gpus (devices);
  return gsched_fail_null (
      error, NOT_FOUND,
      "There is no device “%s”; devices are called cpu, gpu0, gpu1 and so on, or by their render node or PCI address%s",
      name, reasons);
}

gboolean
gsched_device_list_check_allowed (GschedDeviceList *devices, GError **error)
{
  const char *const *allowed = devices->options.allowed;

  if (allowed == NULL)
    return TRUE;
  if (allowed[0] == NULL)
    return gsched_fail (error, INVALID, "The list of allowed devices is empty");

  for (const char *const *name = allowed; *name != NULL; name++)
    if (!g_str_equal (*name, "gpu") && gsched_device_list_find (devices, *name, error) == NULL)
      return FALSE;
  return TRUE;
}

void
gsched_device_list_trim_pipelines (GschedDeviceList *devices)
{
  for (guint index = 0, count = devices->count; index < count; index++)
    {
      GschedBackend *backend = devices->items[index]->backend;

      if (backend != NULL && backend->klass->trim_pipelines != NULL)
        backend->klass->trim_pipelines (backend);
    }
}
