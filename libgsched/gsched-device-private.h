/* What other classes need of a device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-device.h"
#include "run/gsched-engine.h"

struct _GschedDevice
{
  GObject parent_instance;
  GWeakRef context;
  GschedUnit *unit; /* NULL if g_object_new() made the device */
  char *name;
  GschedDrmDevice *drm_device;
  GschedMemoryPool *pool;
  GschedMemoryPool *staging_pool;
};

GschedDevice *gsched_device_new (GschedContext *context, GschedUnit *unit);
/* Opens the device, which must be one of @engine's. */
GschedUnit *gsched_device_open_unit (GschedDevice *self, GschedEngine *engine, GError **error);
