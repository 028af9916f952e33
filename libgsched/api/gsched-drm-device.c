/* The public class of a DRM device, around a render node.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-drm-device-private.h"

/**
 * GschedDrmDevice:
 *
 * A GPU as the kernel knows it, whether or not Vulkan has a driver for it.
 *
 * Listing these needs no context, does not load Vulkan, and leaves a sleeping GPU asleep. So an
 * application can offer a choice of GPUs, and then give the chosen render node to
 * [ctor@Gsched.Context.new_for_devices].
 */
struct _GschedDrmDevice
{
  GObject parent_instance;
  GschedDrmNode *node; /* NULL if g_object_new() made the device */
};

G_DEFINE_FINAL_TYPE (GschedDrmDevice, gsched_drm_device, G_TYPE_OBJECT)

static void
gsched_drm_device_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_DRM_DEVICE (object)->node, gsched_drm_node_unref);
  G_OBJECT_CLASS (gsched_drm_device_parent_class)->finalize (object);
}

static void
gsched_drm_device_class_init (GschedDrmDeviceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_drm_device_finalize;
}

static void
gsched_drm_device_init (GschedDrmDevice *self)
{
}

GschedDrmDevice *
gsched_drm_device_new (GschedDrmNode *node)
{
  GschedDrmDevice *self = g_object_new (GSCHED_TYPE_DRM_DEVICE, NULL);

  self->node = gsched_refcounted_ref (node);
  return self;
}

static const GschedDrmNode *
get_node (GschedDrmDevice *self)
{
  static const GschedDrmNode none = { 0 };

  g_return_val_if_fail (GSCHED_IS_DRM_DEVICE (self), &none);
  return self->node != NULL ? self->node : &none;
}

/**
 * gsched_drm_device_list:
 * @error: return location for an error
 *
 * Lists the devices that have a render node. Where there is none, it fails with
 * %GSCHED_ERROR_UNSUPPORTED.
 *
 * Returns: (transfer container) (element-type GschedDrmDevice): the devices, by render node
 */
GPtrArray *
gsched_drm_device_list (GError **error)
{
  g_autoptr (GPtrArray) nodes = gsched_drm_list_nodes (error);
  GPtrArray *devices;

  if (nodes == NULL)
    return NULL;

  devices = g_ptr_array_new_with_free_func (g_object_unref);
  for (guint i = 0; i < nodes->len; i++)
    g_ptr_array_add (devices, gsched_drm_device_new (nodes->pdata[i]));
  return devices;
}

/**
 * gsched_drm_device_get_render_node:
 * @self: a DRM device
 *
 * Gets the path of the render node, such as `/dev/dri/renderD128`.
 *
 * Returns: the path
 */
const char *
gsched_drm_device_get_render_node (GschedDrmDevice *self)
{
  return get_node (self)->path != NULL ? self->node->path : "";
}

/**
 * gsched_drm_device_get_bus_address:
 * @self: a DRM device
 *
 * Gets the PCI address, such as `0000:01:00.0`, or else the device's name on its bus.
 *
 * Returns: (nullable): the address
 */
const char *
gsched_drm_device_get_bus_address (GschedDrmDevice *self)
{
  return get_node (self)->bus_address;
}

/**
 * gsched_drm_device_get_vendor_id:
 * @self: a DRM device
 *
 * Gets the PCI id of the vendor.
 *
 * Returns: the id, or 0 on another bus
 */
guint
gsched_drm_device_get_vendor_id (GschedDrmDevice *self)
{
  return get_node (self)->vendor_id;
}

/**
 * gsched_drm_device_get_device_id:
 * @self: a DRM device
 *
 * Gets the PCI id of the model.
 *
 * Returns: the id, or 0 on another bus
 */
guint
gsched_drm_device_get_device_id (GschedDrmDevice *self)
{
  return get_node (self)->device_id;
}

/**
 * gsched_drm_device_get_kernel_driver:
 * @self: a DRM device
 *
 * Gets the name of the kernel's driver, such as `amdgpu`.
 *
 * Returns: (nullable): the name
 */
const char *
gsched_drm_device_get_kernel_driver (GschedDrmDevice *self)
{
  return get_node (self)->driver;
}

/**
 * gsched_drm_device_get_syncobj_support:
 * @self: a DRM device
 *
 * Gets which syncobjs the kernel's driver has.
 *
 * Returns: the kind
 */
GschedSyncobjSupport
gsched_drm_device_get_syncobj_support (GschedDrmDevice *self)
{
  return get_node (self)->syncobjs;
}

/**
 * gsched_drm_device_get_power_state:
 * @self: a DRM device
 *
 * Reads whether the device is asleep now, without waking it.
 *
 * Returns: the state
 */
GschedPowerState
gsched_drm_device_get_power_state (GschedDrmDevice *self)
{
  return gsched_drm_node_read_power (get_node (self));
}

/**
 * gsched_drm_device_get_problem:
 * @self: a DRM device
 *
 * Gets why the render node cannot be opened, and the usual cure. One that can be opened but has no
 * Vulkan driver is in [method@Gsched.Context.list_skipped].
 *
 * Returns: (nullable): the text, or %NULL if it can be opened
 */
const char *
gsched_drm_device_get_problem (GschedDrmDevice *self)
{
  return get_node (self)->problem;
}
