/* A GPU as the kernel knows it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_DRM_DEVICE (gsched_drm_device_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedDrmDevice, gsched_drm_device, GSCHED, DRM_DEVICE, GObject)

GSCHED_AVAILABLE_IN_ALL
GPtrArray *gsched_drm_device_list (GError **error);

GSCHED_AVAILABLE_IN_ALL
const char *gsched_drm_device_get_render_node (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_drm_device_get_bus_address (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
guint gsched_drm_device_get_vendor_id (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
guint gsched_drm_device_get_device_id (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_drm_device_get_kernel_driver (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedSyncobjSupport gsched_drm_device_get_syncobj_support (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedPowerState gsched_drm_device_get_power_state (GschedDrmDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_drm_device_get_problem (GschedDrmDevice *self);

G_END_DECLS
