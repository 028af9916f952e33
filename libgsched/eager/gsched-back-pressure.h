/* Back-pressure keeps a caller from queueing work without bound. A scheduler is full when too many of its operations
 * are unfinished, or they hold too much temporary memory. It has room again at half of both, so that a caller that
 * waits is woken once for many operations.
 *
 * A tracker owns it. Operations are added under the order lock; all else is for any thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* An operation holds its temporary memory from the start, so the count of operations alone does not bound memory. */
#define GSCHED_MAX_HELD_BYTES (256 * GSCHED_MIB)

typedef struct
{
  /* The threads that end operations write this all the time, so it has a cache line of its own. */
  GSCHED_PADDING;
  _Atomic guint64 n_unfinished;
  GSCHED_PADDING;

  guint64 max_unfinished;  /* never changes */
  atomic_bool may_be_full; /* spares callers a look at @n_unfinished */
  _Atomic guint64 held_bytes;

  GschedLock lock;            /* guards changes of the next */
  _Atomic (GschedJob *) room; /* ends when there is room again; NULL if nobody waits for that */
} GschedBackPressure;

static inline gboolean
gsched_back_pressure_is_full (GschedBackPressure *pressure)
{
  if (pressure->may_be_full && pressure->n_unfinished >= pressure->max_unfinished)
    return TRUE;
  return pressure->held_bytes >= GSCHED_MAX_HELD_BYTES;
}

/* Counts a new operation, and returns how many are unfinished. Both this and the next avoid writes that change
 * nothing, since those would take the cache line from other threads. */
static inline guint64
gsched_back_pressure_add (GschedBackPressure *pressure, guint64 held_bytes)
{
  guint64 n_unfinished;
  gboolean is_full;

  if (held_bytes > 0)
    pressure->held_bytes += held_bytes;
  n_unfinished = ++pressure->n_unfinished;
  is_full = n_unfinished >= pressure->max_unfinished;
  if (pressure->may_be_full != is_full)
    pressure->may_be_full = is_full;
  return n_unfinished;
}

/* The same for an operation that has ended. gsched_back_pressure_wake() must follow. */
static inline guint64
gsched_back_pressure_remove (GschedBackPressure *pressure, guint64 held_bytes)
{
  gsched_assert (pressure->n_unfinished > 0 && pressure->held_bytes >= held_bytes);

  if (held_bytes > 0)
    pressure->held_bytes -= held_bytes;
  return --pressure->n_unfinished;
}

/* Blocks until there is room. Within a kernel or a callback it returns at once, since the room may depend on those. */
gboolean gsched_back_pressure_wait (GschedBackPressure *pressure,
                                    GschedJobSystem *system,
                                    GCancellable *cancellable,
                                    GError **error);
/* A reference to a job that ends when there is room. */
GschedJob *gsched_back_pressure_watch_room (GschedBackPressure *pressure, GschedJobSystem *system);
/* Ends that job, if there is room. */
void gsched_back_pressure_wake (GschedBackPressure *pressure);
