/* A scheduler's streams (run/job/gsched-stream.h) on each device, and the choice of one for an eager kernel. From the
 * kernels' estimated costs it also knows when each device should be free, which the choice of a device asks.
 *
 * A tracker owns the set, and the order lock guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-stream.h"

/* A stream, and the work that it was given. Workers write the first and callers the second, so they stand apart. */
typedef struct
{
  GschedStream stream;
  GSCHED_PADDING;
  GschedJob *last; /* the job that was last assigned to it, with a reference */
  double free_us;  /* when that is expected to end */
  GSCHED_PADDING;
} GschedStreamLoad;

/* The work that one device was given. */
typedef struct
{
  GschedStreamLoad *streams; /* NULL until the device is used */
  GschedJob *last;           /* the job that was last assigned to any of them; its stream has the reference */
  guint cursor;              /* streams are taken in turn, and this one was the last */
  double free_us;            /* when all of its jobs are expected to have ended */
} GschedDeviceLoad;

typedef struct
{
  guint n_streams; /* on each device; never changes */
  guint n_workers; /* of the CPU; never changes */
  GschedDeviceLoad devices[GSCHED_MAX_DEVICES];
} GschedStreamSet;

/* @set is all zeros. With 0 streams it chooses their number. */
void gsched_stream_set_init (GschedStreamSet *set, guint n_streams, guint n_workers);
void gsched_stream_set_clear (GschedStreamSet *set);

/* Gives a stream of its device to @job, which has all its predecessors and is still held. It is expected to take
 * @cost_us, and to end at @end_us unless the stream delays it. */
void gsched_stream_set_assign (GschedStreamSet *set, GschedJob *job, double now_us, float cost_us, double end_us);

static inline gboolean
gsched_device_load_is_idle (const GschedDeviceLoad *load)
{
  return load->last == NULL || gsched_job_has_ended (load->last);
}
