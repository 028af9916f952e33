/* A device is the public object around a GschedDeviceState. Its context makes and holds it, and the user may keep it
 * for longer, so it has a reference of its own to the engine. Its fields never change.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-device.h"
#include "run/gsched-engine.h"

struct _GschedDevice
{
  GObject parent_instance;
  GWeakRef context;
  GschedEngine *engine;
  GschedDeviceState *state; /* NULL if g_object_new() made the device */
  char *name;
  GschedDrmDevice *drm_device;
  GschedMemoryPool *pool;
  GschedMemoryPool *staging_pool;
};

GschedDevice *gsched_device_new (GschedContext *context, GschedDeviceState *state);
/* Opens the device, which must be one of @context's. */
GschedDeviceState *gsched_device_open_state (GschedDevice *self, GschedContext *context, GError **error);
