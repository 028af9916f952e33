/* Puts one kernel or callback on a device and a stream.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-prepared-kernel.h"
#include "eager/gsched-tracker.h"
#include "run/memory/gsched-storage.h"

typedef struct
{
  GschedExtent extent;
  GschedAccess access;
  GschedReplica *replica; /* for dispatching itself */
} GschedInput;

typedef struct
{
  GschedPreparedKernel *form; /* NULL for a callback */
  GschedRoutine *callback;    /* taken over if the call gets a ticket */
  GschedInput *args;
  guint32 n_args;
  guint64 size[3];
  const guint8 *params;
} GschedCall;

/* Returns the ticket, or 0. */
guint64
gsched_dispatch (GschedTracker *ledger, const GschedCall *call, const GschedWorkSettings *wishes, GError **error);

typedef struct
{
  GschedDeviceState *unit;
  double end_us;
  float cost_us;
  gboolean is_guess;
  gboolean is_worth_measuring;
} GschedOption;

/* The devices that may run a call, best first. */
typedef struct
{
  GschedOption options[GSCHED_MAX_DEVICES];
  guint count;
  guint64 key; /* of the call in the history of costs */
} GschedRanking;

/* The units that can run the call, or none and an error. It may list the GPUs. */
guint32 gsched_call_find_devices (GschedEngine *engine, const GschedCall *call, const char *device, GError **error);
/* Under the order lock. Fails if the arguments fit none of @units. */
gboolean gsched_call_rank (GschedTracker *ledger,
                           const GschedCall *call,
                           guint32 units,
                           double now_us,
                           GschedRanking *ranking,
                           GError **error);
/* Under the order lock, once the job has its predecessors. */
void gsched_tracker_assign_stream (GschedTracker *ledger, GschedJob *job, double now_us, const GschedOption *option);
