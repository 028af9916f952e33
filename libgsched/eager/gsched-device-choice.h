/* Where the CPU or a GPU is chosen for an eager kernel. The choice has two steps:
 *
 *   1. Find the devices that can run the call, among those that the user has named.
 *   2. Rank them by when the call would end there, by the cost model (plan/gsched-cost-model.h).
 *
 * gsched-dispatch.c then takes the first that has memory for the arguments. A plan's devices are chosen ahead of time
 * instead, in plan/gsched-pass-placement.c.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-call.h"
#include "eager/gsched-stream-choice.h"

/* A device that may run a call, and what is expected of the call there. */
typedef struct
{
  GschedDeviceState *device;
  double end_us;
  float cost_us;
  gboolean is_guess; /* the cost was never measured */
  gboolean is_worth_measuring;
} GschedCandidate;

typedef struct
{
  GschedCandidate candidates[GSCHED_MAX_DEVICES]; /* the best first */
  guint count;
  guint64 cost_key; /* the call's, in each device's history */
} GschedRanking;

/* The set of devices that can run the call, or none and an error. @name is an id, "gpu", or NULL for any device. It may
 * list the GPUs, so the order lock is not held. */
guint32 gsched_call_find_devices (const GschedCall *call, GschedEngine *engine, const char *name, GError **error);
/* Ranks the set @devices, which is not empty. Fails if the arguments are too large for all of them. */
gboolean gsched_call_rank_devices_locked (const GschedCall *call,
                                          GschedEngine *engine,
                                          const GschedStreamSet *streams,
                                          guint32 devices,
                                          double now_us,
                                          GschedRanking *ranking,
                                          GError **error);
