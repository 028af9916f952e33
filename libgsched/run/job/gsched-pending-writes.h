/* Counts the unfinished writes to one buffer's bytes, and posts notices when none is left. That becomes the "ready"
 * signal of the buffer and of its slices.
 *
 * A storage and each of its replicas hold a reference. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-main-queue.h"

/* Embedded in a buffer. */
typedef struct
{
  GschedNotice *notice;  /* without a reference */
  GList link;            /* under the lock of the writes; its data is NULL unless it is listening */
  gboolean is_permanent; /* it needs no @link, and never has to listen again */
} GschedWritesListener;

typedef struct
{
  atomic_uint count;

  GschedLock lock;         /* guards the rest */
  GschedNotice *permanent; /* of one listener, or NULL. Most buffers have no slices, and then there is no other */
  GQueue listeners;
} GschedPendingWrites;

GschedPendingWrites *gsched_pending_writes_new (void);
void gsched_pending_writes_unref (GschedPendingWrites *writes);

/* Has the listener's notice posted once, when the count next reaches 0. It listens again when that is delivered, so a
 * buffer's many slices cost nothing while their notices wait. The first listener becomes the permanent one instead. */
void gsched_pending_writes_listen (GschedPendingWrites *writes, GschedWritesListener *listener);
void gsched_pending_writes_stop_listening (GschedPendingWrites *writes, GschedWritesListener *listener);

static inline void
gsched_pending_writes_begin (GschedPendingWrites *writes)
{
  atomic_fetch_add_explicit (&writes->count, 1, memory_order_relaxed);
}

void gsched_pending_writes_end (GschedPendingWrites *writes);
