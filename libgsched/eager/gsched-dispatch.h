/* Queues one eager kernel or callback. In one transaction, dispatching
 *
 *   1. ranks the devices                                        gsched-device-choice.h
 *   2. brings the arguments to the first that has room          run/memory/gsched-acquire.h
 *   3. makes the job, and gives it a stream and a ticket        gsched-call-job.h, gsched-stream-choice.h
 *
 * Afterwards the caller runs a short kernel itself, if the settings allow that.
 *
 * Dispatching takes about a microsecond, most of it spent waiting for cache lines that other threads wrote. So think
 * twice before adding a lock, an allocation or a read of shared memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-call.h"
#include "eager/gsched-tracker.h"

/* Returns the ticket, or 0. Strided arguments get bounce buffers, and so do slices for which a kernel is refused. */
guint64 gsched_dispatch (GschedTracker *tracker, GschedCall *call, const GschedWorkSettings *settings, GError **error);
