/* The CPU, or a Vulkan GPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_DEVICE (gsched_device_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedDevice, gsched_device, GSCHED, DEVICE, GObject)

GSCHED_AVAILABLE_IN_ALL
const char *gsched_device_get_id (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_device_get_name (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_device_get_driver (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedDeviceKind gsched_device_get_kind (GschedDevice *self);
GSCHED_AVAILABLE_IN_0_2
guint gsched_device_get_subgroup_size (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
const GError *gsched_device_get_error (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_device_get_pci_address (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedDrmDevice *gsched_device_get_drm_device (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedInterop gsched_device_get_interop (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedMemoryPool *gsched_device_get_pool (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
GschedMemoryPool *gsched_device_get_staging_pool (GschedDevice *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_device_has_feature (GschedDevice *self, const char *feature);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_device_get_limit (GschedDevice *self, const char *name, guint64 *limit, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_device_open (GschedDevice *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_device_open_async (GschedDevice *self,
                               GCancellable *cancellable,
                               GAsyncReadyCallback callback,
                               gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_device_open_finish (GschedDevice *self, GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_device_calibrate (GschedDevice *self, GCancellable *cancellable, GError **error);

G_END_DECLS
