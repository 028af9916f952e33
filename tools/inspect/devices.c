/* The devices command.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

static void
print_identity (GschedDevice *device)
{
  static const char *const abilities[] = { "imports dma-bufs", "exports dma-bufs", "imports host pointers",
                                           "exports sync_files" };
  GschedDrmDevice *drm = gsched_device_get_drm_device (device);
  g_autoptr (GString) interop = g_string_new (NULL);

  print_line ("  Driver  %s", gsched_device_get_driver (device));
  if (gsched_device_get_pci_address (device) != NULL)
    print_line ("  PCI     %s", gsched_device_get_pci_address (device));
  if (drm != NULL)
    print_line ("  DRM     %s (%s)", gsched_drm_device_get_render_node (drm),
                gsched_drm_device_get_kernel_driver (drm) != NULL ? gsched_drm_device_get_kernel_driver (drm)
                                                                  : "unknown driver");
  for (guint bit = 0; bit < G_N_ELEMENTS (abilities); bit++)
    if (gsched_device_get_interop (device) & (1U << bit))
      g_string_append_printf (interop, "%s%s", interop->len > 0 ? ", " : "", abilities[bit]);
  print_line ("  Interop %s", interop->len > 0 ? interop->str : "only by copies");
}

static void
print_device (GschedDevice *device)
{
  g_autofree char *memory = format_bytes (gsched_memory_pool_get_budget (gsched_device_get_pool (device)));
  gboolean is_software, shares_memory, is_calibrated;
  double launch_us, bytes_per_us;

  g_object_get (device, "software", &is_software, "shares-memory", &shares_memory, "calibrated", &is_calibrated,
                "launch-us", &launch_us, "bytes-per-us", &bytes_per_us, NULL);
  print_line ("%s: %s%s", gsched_device_get_id (device), gsched_device_get_name (device),
              is_software ? " (software)" : "");
  if (gsched_device_get_kind (device) == GSCHED_DEVICE_KIND_GPU)
    print_identity (device);
  print_line ("  Memory  %s%s", memory,
              gsched_device_get_kind (device) == GSCHED_DEVICE_KIND_GPU && shares_memory ? ", shared with the host"
                                                                                         : "");
  print_line ("  Speed   %.2f µs a launch, %.1f GB/s (%s)", launch_us, bytes_per_us / 1000,
              is_calibrated ? "measured" : "assumed");
}

gboolean
command_devices (const Arguments *arguments, GError **error)
{
  g_autoptr (GschedContext) context = open_context (arguments, error);
  g_auto (GStrv) skipped = NULL;

  if (context == NULL)
    return FALSE;
  if (arguments->json)
    {
      g_autoptr (GschedMachine) machine = gsched_context_describe_machine (context);
      g_autofree char *json = gsched_machine_to_json (machine);

      print_json (json);
      return TRUE;
    }

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);

      print_device (device);
    }
  skipped = gsched_context_list_skipped (context);
  for (char **reason = skipped; *reason != NULL; reason++)
    print_line ("Passed over: %s", *reason);
  return TRUE;
}
