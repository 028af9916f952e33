/* The devices command. What a machine file has no key for goes in its notes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

static void
note_drm (JsonObject *note, GschedDrmDevice *drm)
{
  static const char *const syncobjs[] = { "unknown", "none", "binary", "timeline" };
  g_autofree char *ids =
      g_strdup_printf ("%04x:%04x", gsched_drm_device_get_vendor_id (drm), gsched_drm_device_get_device_id (drm));
  const char *driver = gsched_drm_device_get_kernel_driver (drm);

  json_object_set_string_member (note, "render_node", gsched_drm_device_get_render_node (drm));
  json_object_set_string_member (note, "kernel_driver", driver != NULL ? driver : "unknown");
  json_object_set_string_member (note, "pci_ids", ids);
  json_object_set_string_member (note, "syncobjs", syncobjs[gsched_drm_device_get_syncobj_support (drm)]);
}

static JsonObject *
make_note (GschedDevice *device)
{
  static const char *const abilities[] = { "imports dma-bufs", "exports dma-bufs", "imports host pointers",
                                           "exports sync_files" };
  JsonObject *note = json_object_new ();
  JsonArray *interop = json_array_new ();
  gboolean is_calibrated;
  guint n_queues;

  g_object_get (device, "calibrated", &is_calibrated, "n-queues", &n_queues, NULL);
  json_object_set_boolean_member (note, "measured", is_calibrated);
  for (guint bit = 0; bit < G_N_ELEMENTS (abilities); bit++)
    if (gsched_device_get_interop (device) & (1U << bit))
      json_array_add_string_element (interop, abilities[bit]);
  json_object_set_array_member (note, "interop", interop);
  if (gsched_device_get_kind (device) == GSCHED_DEVICE_KIND_CPU)
    return note;

  json_object_set_string_member (note, "driver", gsched_device_get_driver (device));
  json_object_set_int_member (note, "queues", n_queues);
  json_object_set_int_member (note, "subgroup_size", gsched_device_get_subgroup_size (device));
  if (gsched_device_get_pci_address (device) != NULL)
    json_object_set_string_member (note, "pci_address", gsched_device_get_pci_address (device));
  if (gsched_device_get_drm_device (device) != NULL)
    note_drm (note, gsched_device_get_drm_device (device));
  return note;
}

static void
print_identity (JsonObject *note)
{
  static const char *const queues[] = { "one for kernels and transfers", "one for kernels, and one for transfers",
                                        "one each for kernels, uploads and downloads" };
  JsonArray *interop = json_object_get_array_member (note, "interop");

  print_line ("  Driver     %s", json_object_get_string_member (note, "driver"));
  if (json_object_has_member (note, "pci_address"))
    print_line ("  PCI        %s", json_object_get_string_member (note, "pci_address"));
  if (json_object_has_member (note, "render_node"))
    print_line ("  DRM        %s (%s, %s), syncobjs: %s", json_object_get_string_member (note, "render_node"),
                json_object_get_string_member (note, "kernel_driver"), json_object_get_string_member (note, "pci_ids"),
                json_object_get_string_member (note, "syncobjs"));
  else
    print_line ("  DRM        no render node");
  print_line ("  Queues     %s", queues[CLAMP (json_object_get_int_member (note, "queues"), 1, 3) - 1]);
  print_line ("  Subgroups  %d invocations", (int) json_object_get_int_member (note, "subgroup_size"));
  print_line ("  Interop    %s", json_array_get_length (interop) > 0 ? format_list (interop) : "only by copies");
}

static void
print_links (JsonObject *machine, const char *id)
{
  JsonArray *links = json_object_get_array_member (machine, "links");

  EACH_OBJECT (link, links)
    {
      const char *from = json_object_get_string_member (link, "from");
      const char *to = json_object_get_string_member (link, "to");
      double rate = json_object_get_double_member_with_default (link, "bytes_per_us", 0);

      if (rate > 0 && g_str_equal (from, "cpu") && g_str_equal (to, id))
        print_line ("  Upload     %.1f GB/s", rate / 1000);
      if (rate > 0 && g_str_equal (from, id) && g_str_equal (to, "cpu"))
        print_line ("  Download   %.1f GB/s", rate / 1000);
    }
}

static void
print_device (GschedDevice *device, JsonObject *machine, JsonObject *note)
{
  gboolean is_gpu = gsched_device_get_kind (device) == GSCHED_DEVICE_KIND_GPU;
  GschedMemoryPool *staging = gsched_device_get_staging_pool (device);
  gboolean is_software, shares_memory;
  double launch_us, bytes_per_us;

  g_object_get (device, "software", &is_software, "shares-memory", &shares_memory, "launch-us", &launch_us,
                "bytes-per-us", &bytes_per_us, NULL);
  print_heading ("%s: %s%s", gsched_device_get_id (device), gsched_device_get_name (device),
                 is_software ? " (software)" : "");
  if (is_gpu)
    print_identity (note);
  print_line ("  Memory     a budget of %s%s",
              format_bytes (gsched_memory_pool_get_budget (gsched_device_get_pool (device))),
              is_gpu && shares_memory ? ", shared with the host" : "");
  if (staging != NULL)
    print_line ("  Staging    host memory that transfers pass through");
  print_line ("  Speed      %s a launch, %.1f GB/s (%s)", format_time (launch_us), bytes_per_us / 1000,
              json_object_get_boolean_member (note, "measured") ? "measured" : "assumed");
  if (is_gpu)
    print_links (machine, gsched_device_get_id (device));
}

/* A device that cannot be opened is among those passed over afterwards. */
static JsonObject *
describe (GschedContext *context, gboolean measures_again, GError **error)
{
  g_autoptr (JsonObject) devices = json_object_new ();
  g_autoptr (GschedMachine) machine = NULL;
  g_auto (GStrv) skipped = NULL;
  g_autofree char *json = NULL;
  JsonObject *report, *notes;

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);
      gboolean is_calibrated;

      if (g_cancellable_set_error_if_cancelled (interruption, error))
        return NULL;
      g_object_get (device, "calibrated", &is_calibrated, NULL);
      if (measures_again || !is_calibrated)
        gsched_device_calibrate (device, interruption, NULL);
      json_object_set_object_member (devices, gsched_device_get_id (device), make_note (device));
    }

  machine = gsched_context_describe_machine (context);
  json = gsched_machine_to_json (machine);
  report = parse_object (json, error);
  if (report == NULL)
    return NULL;

  skipped = gsched_context_list_skipped (context);
  notes = json_object_new ();
  json_object_set_object_member (notes, "devices", g_steal_pointer (&devices));
  json_object_set_array_member (notes, "passed_over", list_strings (skipped));
  json_object_set_object_member (report, "notes", notes);
  return report;
}

static void
print_devices (GschedContext *context, JsonObject *report)
{
  JsonObject *notes = json_object_get_object_member (report, "notes");
  JsonObject *device_notes = json_object_get_object_member (notes, "devices");
  JsonArray *skipped = json_object_get_array_member (notes, "passed_over");

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (context)); i++)
    {
      g_autoptr (GschedDevice) device = g_list_model_get_item (G_LIST_MODEL (context), i);

      print_device (device, report, json_object_get_object_member (device_notes, gsched_device_get_id (device)));
    }

  if (json_array_get_length (skipped) > 0)
    print_heading ("Passed over");
  for (guint i = 0; i < json_array_get_length (skipped); i++)
    print_line ("  %s", json_array_get_string_element (skipped, i));
}

gboolean
command_devices (const Arguments *arguments, GError **error)
{
  g_autoptr (GschedContext) context = open_context (arguments, error);
  g_autoptr (JsonObject) report = NULL;

  if (context == NULL)
    return FALSE;
  report = describe (context, arguments->measures, error);
  if (report == NULL)
    return FALSE;

  if (arguments->json)
    print_json (report);
  else
    print_devices (context, report);
  return TRUE;
}
