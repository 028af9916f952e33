/* Lists DRM devices. Opening a node wakes its GPU, so of a sleeping one only sysfs is read.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include "device/drm/gsched-drm.h"

#define MAX_DEVICES 256

static void
node_clear (gpointer data)
{
  GschedDrmNode *node = data;

  g_free (node->path);
  g_free (node->bus_address);
  g_free (node->driver);
  g_free (node->problem);
}

void
gsched_drm_node_unref (gpointer node)
{
  gsched_refcounted_unref (node, node_clear);
}

static char *
build_sysfs_path (const GschedDrmNode *node, const char *name)
{
  return g_strdup_printf ("/sys/dev/char/%u:%u/%s", major (node->address.render), minor (node->address.render), name);
}

/* The name of what a link leads to, or NULL. */
static char *
follow_link (const GschedDrmNode *node, const char *name)
{
  g_autofree char *path = build_sysfs_path (node, name);
  g_autofree char *target = g_file_read_link (path, NULL);

  return target != NULL ? g_path_get_basename (target) : NULL;
}

GschedPowerState
gsched_drm_node_read_power (const GschedDrmNode *node)
{
  g_autofree char *path = build_sysfs_path (node, "device/power/runtime_status");
  g_autofree char *status = NULL;

  if (!g_file_get_contents (path, &status, NULL, NULL))
    return GSCHED_POWER_STATE_UNKNOWN;
  if (g_str_has_prefix (status, "suspend"))
    return GSCHED_POWER_STATE_SUSPENDED;
  if (g_str_has_prefix (status, "active") || g_str_has_prefix (status, "resuming"))
    return GSCHED_POWER_STATE_ACTIVE;
  return GSCHED_POWER_STATE_UNKNOWN;
}

static void
set_open_problem (GschedDrmNode *node, int cause)
{
  node->problem = g_strdup_printf (
      "It cannot be opened: %s. %s", g_strerror (cause),
      cause == EACCES ? "Add the user to the group that owns it, usually “render”, and log in again"
                      : "A container or a sandbox must be given the device, as Flatpak's --device=dri does");
}

static gboolean
has_capability (int fd, guint64 capability)
{
  uint64_t value = 0;

  return drmGetCap (fd, capability, &value) == 0 && value != 0;
}

/* Opens the node, to ask for its driver's name and its syncobjs. */
static void
query_driver (GschedDrmNode *node)
{
  int fd = open (node->path, O_RDWR | O_CLOEXEC);
  drmVersion *version;

  if (fd < 0)
    {
      set_open_problem (node, errno);
      return;
    }
  version = drmGetVersion (fd);
  if (version != NULL && version->name != NULL)
    node->driver = g_utf8_make_valid (version->name, version->name_len);
  drmFreeVersion (version);
  if (has_capability (fd, DRM_CAP_SYNCOBJ_TIMELINE))
    node->syncobjs = GSCHED_SYNCOBJ_SUPPORT_TIMELINE;
  else if (has_capability (fd, DRM_CAP_SYNCOBJ))
    node->syncobjs = GSCHED_SYNCOBJ_SUPPORT_BINARY;
  else
    node->syncobjs = GSCHED_SYNCOBJ_SUPPORT_NONE;
  close (fd);
}

static dev_t
get_device_number (const drmDevice *device, int kind)
{
  struct stat status;

  if (!(device->available_nodes & (1 << kind)))
    return 0;
  if (stat (device->nodes[kind], &status) != 0)
    return 0;
  return status.st_rdev;
}

static GschedDrmNode *
node_new (const drmDevice *device)
{
  GschedDrmNode *node = gsched_refcounted_new (GschedDrmNode);

  node->path = g_strdup (device->nodes[DRM_NODE_RENDER]);
  node->address.render = get_device_number (device, DRM_NODE_RENDER);
  node->address.primary = get_device_number (device, DRM_NODE_PRIMARY);
  if (device->bustype == DRM_BUS_PCI)
    {
      const drmPciBusInfo *bus = device->businfo.pci;

      gsched_address_set_pci (&node->address, bus->domain, bus->bus, bus->dev, bus->func);
      node->vendor_id = device->deviceinfo.pci->vendor_id;
      node->device_id = device->deviceinfo.pci->device_id;
      node->bus_address = g_strdup (node->address.pci);
    }
  else
    node->bus_address = follow_link (node, "device");

  /* Of a sleeping GPU, find out only what needs no open(). */
  node->power = gsched_drm_node_read_power (node);
  if (node->power != GSCHED_POWER_STATE_SUSPENDED)
    query_driver (node);
  else if (faccessat (AT_FDCWD, node->path, R_OK | W_OK, AT_EACCESS) != 0)
    set_open_problem (node, errno);
  if (node->driver == NULL)
    node->driver = follow_link (node, "device/driver");
  return node;
}

static int
compare_nodes (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(GschedDrmNode *const *) a)->path, (*(GschedDrmNode *const *) b)->path);
}

GPtrArray *
gsched_drm_list_nodes (GError **error)
{
  g_autoptr (GPtrArray) nodes = g_ptr_array_new_with_free_func (gsched_drm_node_unref);
  drmDevice *devices[MAX_DEVICES];
  /* Asking for the PCI revision would wake the device. */
  int count = drmGetDevices2 (0, devices, MAX_DEVICES);

  count = CLAMP (count, 0, MAX_DEVICES);
  for (int i = 0; i < count; i++)
    if (devices[i]->available_nodes & (1 << DRM_NODE_RENDER))
      g_ptr_array_add (nodes, node_new (devices[i]));
  drmFreeDevices (devices, count);
  if (nodes->len == 0)
    return gsched_fail_null (error, UNSUPPORTED, "DRM is not supported here: there is no render node in /dev/dri");
  g_ptr_array_sort (nodes, compare_nodes);
  return g_steal_pointer (&nodes);
}

char *
gsched_drm_node_explain (const GschedDrmNode *node)
{
  static const struct
  {
    const char *driver;
    const char *cure;
  } cures[] = {
    { "nvidia", "Install NVIDIA's Vulkan driver (Debian's is in nvidia-vulkan-icd)" },
    { "nouveau", "Install Mesa 24.1 or later, or NVIDIA's driver" },
    { "radeon", "Vulkan needs the kernel driver amdgpu, which GCN cards can be switched to" },
    { "virtio", "Start the virtual machine with Venus, as QEMU's venus=on does" },
    { "vgem", "It only shares memory, and needs none" },
  };
  const char *cure = "Install one (Debian's are in mesa-vulkan-drivers)";

  if (node->problem != NULL)
    return g_strdup (node->problem);
  for (gsize i = 0; node->driver != NULL && i < G_N_ELEMENTS (cures); i++)
    if (g_str_has_prefix (node->driver, cures[i].driver))
      cure = cures[i].cure;
  return g_strconcat ("It has no Vulkan driver. ", cure, NULL);
}
