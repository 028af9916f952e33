/* A device as one context has it: the CPU or a GPU, its backend and its runner once it is open, and what is known of
 * its speed. A GschedDevice is its public face.
 *
 * The device list owns it. Opening a GPU takes up to half a second, so that waits for its first use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/drm/gsched-drm.h"
#include "run/job/gsched-job.h"
#include "run/queue/gsched-cost-history.h"
#include "run/queue/gsched-speed.h"

typedef struct
{
  /* These never change. */
  GschedJobSystem *system;
  guint index; /* as in the machine model */
  char id[8];
  const GschedAdapter *adapter; /* NULL for the CPU */
  GschedDrmNode *node;          /* may be NULL */
  gboolean is_allowed;          /* to run kernels; only the CPU is ever listed without that */
  guint n_workers;              /* of the CPU, as it was asked for: 0 is one for each core */

  GschedLock open_lock;              /* is held while the next two are set, once */
  GschedRunner *runner;              /* is set first */
  _Atomic (GschedBackend *) backend; /* NULL until it is open */

  _Atomic (GError *) failure;           /* why it could not be opened, or was lost; set once */
  _Atomic (GschedNotice *) lost_notice; /* is posted then; may be NULL */

  /* Under the order lock. */
  GschedSpeed speed;
  gboolean is_calibrated;

  GschedCostHistory history;
} GschedDeviceState;

/* The CPU, which is open from the start. */
GschedDeviceState *gsched_device_state_new_cpu (GschedJobSystem *system, guint n_workers, gboolean is_allowed);
GschedDeviceState *gsched_device_state_new_gpu (
    GschedJobSystem *system, guint index, const char *id, const GschedAdapter *adapter, GschedDrmNode *node);
/* Once its backend has stopped and its memory is freed. */
void gsched_device_state_free (GschedDeviceState *device);

/* Opens it, unless it is open. Fails if it cannot be opened or was lost. Not under the order lock. */
gboolean gsched_device_state_open (GschedDeviceState *device, GError **error);

static inline gboolean
gsched_device_state_is_software (const GschedDeviceState *device)
{
  return device->adapter != NULL && device->adapter->type == GSCHED_ADAPTER_SOFTWARE;
}

/* NULL for the CPU. */
static inline const GschedGpuAddress *
gsched_device_state_get_address (const GschedDeviceState *device)
{
  if (device->node != NULL)
    return &device->node->address;
  return device->adapter != NULL ? &device->adapter->address : NULL;
}
