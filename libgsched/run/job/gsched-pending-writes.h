/* Counts the unfinished writes to one buffer's bytes, and posts notices when none is left. That becomes the "ready"
 * signal of the buffer and of its slices.
 *
 * A storage and each of its replicas hold a reference. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-main-queue.h"

typedef struct
{
  atomic_uint count;

  GschedLock lock;                        /* guards the rest */
  GSCHED_VECTOR (GschedNotice *) notices; /* without references */
} GschedPendingWrites;

GschedPendingWrites *gsched_pending_writes_new (void);
void gsched_pending_writes_unref (GschedPendingWrites *writes);

void gsched_pending_writes_add_notice (GschedPendingWrites *writes, GschedNotice *notice);
void gsched_pending_writes_remove_notice (GschedPendingWrites *writes, GschedNotice *notice);

static inline void
gsched_pending_writes_begin (GschedPendingWrites *writes)
{
  atomic_fetch_add_explicit (&writes->count, 1, memory_order_relaxed);
}

void gsched_pending_writes_end (GschedPendingWrites *writes);
