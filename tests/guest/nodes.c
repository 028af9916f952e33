/* Finding and describing the guest's render nodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <glib/gstdio.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "kernel.h"
#include "support/shim.h"

#define VIRTIO_ADDRESS "0000:00:05.0"
#define NOBODY 65534

static GschedDrmDevice *
find (const char *path)
{
  GPtrArray *devices = keep_full (OK (gsched_drm_device_list (ERROR)), (GDestroyNotify) g_ptr_array_unref);
  guint index = g_str_equal (path, VIRTIO_NODE) ? 0 : 1;

  g_assert_cmpuint (devices->len, ==, 2);
  g_assert_cmpstr (gsched_drm_device_get_render_node (devices->pdata[index]), ==, path);
  return devices->pdata[index];
}

static const char *
list_skipped (void)
{
  g_auto (GStrv) skipped = gsched_context_list_skipped (the_context ());

  return keep_full (g_strjoinv ("\n", skipped), g_free);
}

TEST (both_render_nodes_are_described_without_vulkan, ONCE)
{
  GschedDrmDevice *virtio = find (VIRTIO_NODE), *vgem = find (VGEM_NODE);

  g_assert_cmpstr (gsched_drm_device_get_kernel_driver (virtio), ==, "virtio_gpu");
  g_assert_cmpstr (gsched_drm_device_get_bus_address (virtio), ==, VIRTIO_ADDRESS);
  g_assert_cmphex (gsched_drm_device_get_vendor_id (virtio), ==, 0x1af4);
  g_assert_cmphex (gsched_drm_device_get_device_id (virtio), ==, 0x1050);
  g_assert_cmpint (gsched_drm_device_get_syncobj_support (virtio), ==, GSCHED_SYNCOBJ_SUPPORT_TIMELINE);
  g_assert_cmpint (gsched_drm_device_get_power_state (virtio), ==, GSCHED_POWER_STATE_ACTIVE);
  g_assert_null (gsched_drm_device_get_problem (virtio));

  g_assert_cmpstr (gsched_drm_device_get_kernel_driver (vgem), ==, "vgem");
  g_assert_cmpstr (gsched_drm_device_get_bus_address (vgem), ==, "vgem");
  g_assert_cmphex (gsched_drm_device_get_vendor_id (vgem), ==, 0);
  g_assert_cmpint (gsched_drm_device_get_syncobj_support (vgem), ==, GSCHED_SYNCOBJ_SUPPORT_NONE);
  g_assert_cmpint (gsched_drm_device_get_power_state (vgem), ==, GSCHED_POWER_STATE_UNKNOWN);
  g_assert_cmpint (shim.n_instances, ==, 0);
}

/* virtio-gpu never sleeps, so a file is mounted over its state. */
TEST (a_sleeping_gpu_is_not_opened, ONCE)
{
  static const char status[] = "/sys/bus/pci/devices/" VIRTIO_ADDRESS "/power/runtime_status";
  int opens = keep_fd (inotify_init1 (IN_NONBLOCK | IN_CLOEXEC));
  struct inotify_event event;
  GschedDrmDevice *virtio;

  g_assert_no_errno (inotify_add_watch (opens, VIRTIO_NODE, IN_OPEN));
  g_assert_no_errno (mount (g_file_peek_path (write_file ("status", "suspended\n", -1)), status, NULL, MS_BIND, NULL));
  virtio = find (VIRTIO_NODE);
  g_assert_cmpint (gsched_drm_device_get_power_state (virtio), ==, GSCHED_POWER_STATE_SUSPENDED);
  g_assert_cmpint (gsched_drm_device_get_syncobj_support (virtio), ==, GSCHED_SYNCOBJ_SUPPORT_UNKNOWN);
  g_assert_cmpstr (gsched_drm_device_get_kernel_driver (virtio), ==, "virtio-pci");
  g_assert_cmphex (gsched_drm_device_get_device_id (virtio), ==, 0x1050);
  g_assert_cmpint (read (opens, &event, sizeof event), <, 0);

  g_assert_no_errno (umount (status));
  g_assert_cmpint (gsched_drm_device_get_power_state (virtio), ==, GSCHED_POWER_STATE_ACTIVE);
  find (VIRTIO_NODE);
  g_assert_cmpint (read (opens, &event, sizeof event), >, 0);
}

TEST (a_node_that_cannot_be_opened_is_listed_with_the_cure, ONCE)
{
  int syncobj = keep_fd (new_syncobj ());

  shim.has_no_loader = TRUE;
  g_assert_no_errno (seteuid (NOBODY));
  g_assert_nonnull (
      strstr (gsched_drm_device_get_problem (find (VIRTIO_NODE)), "Permission denied. Add the user to the group"));
  g_assert_nonnull (strstr (list_skipped (), VIRTIO_NODE " (virtio-pci): It cannot be opened"));
  FAILS (gsched_event_new_from_syncobj (the_context (), syncobj, 1, NULL, ERROR), UNSUPPORTED,
         "no render node that can be opened");
  g_assert_no_errno (seteuid (0));
}

TEST (a_node_without_a_vulkan_driver_is_listed_with_the_cure, ONCE)
{
  g_assert_nonnull (strstr (list_skipped (), VIRTIO_NODE
                            " (virtio_gpu): It has no Vulkan driver. Start the virtual machine with Venus"));
  g_assert_nonnull (strstr (list_skipped (), VGEM_NODE " (vgem): It has no Vulkan driver"));
  g_assert_null (gsched_device_get_drm_device (device ("gpu0")));
  FAILS (gsched_context_get_device (the_context (), VIRTIO_NODE, ERROR), NOT_FOUND, "no Vulkan driver");
}

static void
check_match (void)
{
  GschedContext *context = KEEP (gsched_context_new_for_devices (STRINGS (VIRTIO_NODE), ERROR));
  GschedDevice *gpu = OK (gsched_context_get_device (context, "gpu0", ERROR));
  g_auto (GStrv) skipped = gsched_context_list_skipped (context);

  g_assert_cmpstr (gsched_drm_device_get_render_node (gsched_device_get_drm_device (gpu)), ==, VIRTIO_NODE);
  g_assert_cmpstr (gsched_device_get_pci_address (gpu), ==, VIRTIO_ADDRESS);
  for (const char *const *name = STRINGS (VIRTIO_ADDRESS, "renderD128", "/dev/dri/card0"); *name != NULL; name++)
    g_assert_true (OK (gsched_context_get_device (context, *name, ERROR)) == gpu);
  FAILS (gsched_context_get_device (context, VGEM_NODE, ERROR), NOT_FOUND, VGEM_NODE);
  g_assert_cmpuint (g_strv_length (skipped), ==, 1);
}

TEST (a_gpu_is_matched_by_its_render_node, ONCE)
{
  struct stat status;

  g_assert_no_errno (stat (VIRTIO_NODE, &status));
  shim.render_node = status.st_rdev;
  check_match ();
}

TEST (a_gpu_is_matched_by_its_pci_address, ONCE)
{
  shim.pci_address = VIRTIO_ADDRESS;
  check_match ();
}

TEST (without_the_nodes_the_calls_are_not_supported, ONCE)
{
  int syncobj = keep_fd (new_syncobj ());
  GschedEvent *done = KEEP (gsched_buffer_fill (ramp (4, 0, 1), GSCHED_INT (3), ERROR));

  g_assert_no_errno (mount ("none", "/dev/dri", "tmpfs", 0, NULL));
  g_assert_no_errno (mount ("none", "/dev/dma_heap", "tmpfs", 0, NULL));
  kernel ()->lacks_udmabuf = TRUE;
  FAILS (gsched_drm_device_list (ERROR), UNSUPPORTED, "not supported");
  FAILS (gsched_event_new_from_syncobj (the_context (), syncobj, 1, NULL, ERROR), UNSUPPORTED, "not supported");
  FAILS (gsched_event_signal_syncobj (done, syncobj, 1, ERROR), UNSUPPORTED, "not supported");
  FAILS (gsched_event_export_sync_file (done, NULL, ERROR) >= 0, UNSUPPORTED, "not supported");
  FAILS (gsched_buffer_new_exportable (the_context (), "u8", SHAPE (1), NULL, ERROR), UNSUPPORTED, "not supported");
  finish (done);
  g_assert_no_errno (umount ("/dev/dma_heap"));
  g_assert_no_errno (umount ("/dev/dri"));
}
