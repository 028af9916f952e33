/* The cost model: how long work should take where it was never measured. Plans and eager work both use these formulas,
 * so they agree on which device is faster. Measured times come first, and are in run/queue/gsched-cost-history.h.
 *
 * Work is taken to be bound by memory: it costs a fixed overhead, and its bytes at some rate. All of these are pure
 * functions, and give microseconds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"

/* The figures of one device that can be measured. Each means what it does in the machine model. */
typedef struct
{
  double launch_us;
  double barrier_us;
  double submit_us;
  double bytes_per_us;
  double upload_bytes_per_us;
  double download_bytes_per_us;
} GschedSpeed;

static inline GschedSpeed
gsched_machine_model_get_speed (const GschedMachineModel *model, guint device)
{
  return (GschedSpeed){
    .launch_us = model->devices[device].launch_us,
    .barrier_us = model->devices[device].barrier_us,
    .submit_us = model->devices[device].submit_us,
    .bytes_per_us = model->devices[device].bytes_per_us,
    .upload_bytes_per_us = model->links[GSCHED_HOST][device].bytes_per_us,
    .download_bytes_per_us = model->links[device][GSCHED_HOST].bytes_per_us,
  };
}

/* A rate of 0 is no limit. */
static inline double
gsched_bytes_us (guint64 bytes, double bytes_per_us)
{
  return bytes_per_us > 0 ? (double) bytes / bytes_per_us : 0;
}

/* The bytes that pass to and from memory for one argument: twice its size if it is both read and written. */
static inline guint64
gsched_cost_traffic (guint64 size, GschedAccess access)
{
  return size * (guint64) __builtin_popcount (access);
}

/* A kernel, a fill or a copy within one device, with that much traffic in all. */
static inline double
gsched_cost_command_us (const GschedSpeed *speed, guint64 traffic)
{
  return speed->launch_us + gsched_bytes_us (traffic, speed->bytes_per_us);
}

/* How long a copy holds one of a device's queues. */
double gsched_cost_copy_us (const GschedSpeed *speed, GschedQueueKind queue, guint64 bytes);

/* A conversion between an image and its linear @bytes, in either direction. */
double gsched_cost_conversion_us (const GschedMachineModel *model, guint device, guint64 bytes);

/* How long @bytes take from the device @from to the device @to, with the link's latency. */
static inline double
gsched_cost_link_us (const GschedMachineModel *model, guint from, guint to, guint64 bytes)
{
  const GschedLink *link = &model->links[from][to];

  if (from == to || bytes == 0)
    return 0;
  return link->latency_us + gsched_bytes_us (bytes, link->bytes_per_us);
}

/* The same for one copy of a route, which ends in the pool @to. */
double gsched_cost_hop_us (const GschedMachineModel *model, GschedHop hop, guint to, guint64 bytes);
/* The same for the whole route from a pool to a device that cannot use the bytes where they are. */
double gsched_cost_transfer_us (const GschedMachineModel *model, guint from_pool, guint device, guint64 bytes);

/* Moving other buffers out of a device's own pool, which has @free_bytes, so that @missing_bytes more fit. */
double
gsched_cost_eviction_us (const GschedMachineModel *model, guint device, guint64 missing_bytes, guint64 free_bytes);
