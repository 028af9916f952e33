/* Bytes in one pool, with the jobs that use them and the marks that failed jobs left.
 *
 * A storage or a batch holds a replica, and then drops it. Jobs hold it longer, so its memory is freed after its last
 * use. A new replica may have to wait for that memory; whatever touches it then waits too.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-hazards.h"
#include "run/job/gsched-transaction.h"

typedef struct _GschedSharedMemory GschedSharedMemory;
typedef struct _GschedStorage GschedStorage;

/* Counts the pending writes to a storage, and tells its buffers when there are none. Shared by its replicas. */
typedef struct
{
  atomic_uint n_pending;
  GschedLock lock;
  GSCHED_VECTOR (GschedNotice *) notices;
} GschedPendingWrites;

typedef struct
{
  guint64 start;
  guint64 end;
  GError *error;
} GschedMark;

/* Memory that someone else owns. */
typedef struct
{
  gpointer memory;
  gboolean is_writable;
  gboolean is_file;
  gboolean releases_on_main;
  GDestroyNotify release;
  gpointer data;
} GschedBorrowedMemory;

struct _GschedReplica
{
  GSCHED_PADDING; /* after the count of references */
  GschedPool *pool;
  guint64 size;
  guint64 coherence_bytes;
  GschedPendingWrites *pulse; /* may be NULL */
  GschedSharedMemory *share;  /* may be NULL */
  gboolean is_borrowed;
  GschedBorrowedMemory loan; /* all zeros for memory of the pool */
  GschedBlock borrowed;
  /* Set before any job that touches it begins, unless it is broken. */
  GschedAllocation *allocation;
  GschedBlock *block;
  guint64 offset;

  /* Under the order lock. */
  GschedHazards hazards;
  GschedStorage *storage;
  GschedReplica *next; /* of its storage */
  GList resident;
  guint64 last_batch;
  guint64 written_start; /* around all that was submitted to be written since it was established */
  guint64 written_end;
  gboolean was_copied;   /* it stands for earlier contents, not for a new storage's */
  GschedReplica *origin; /* what it is copied from, until that has succeeded */

  /* Under the pool's lock. */
  GList retiring;
  guint64 retired_number;
  GList waiting;
  guint64 waiting_number;
  GschedJob *allocation_job;

  atomic_uint n_leases; /* the host may hold it for any time, so evicting it would free nothing */
  atomic_uint n_pins;   /* likewise after it is dropped, so nothing waits for its memory */
  atomic_bool has_marks;
  _Atomic (GError *) breakage; /* it never got its memory or its contents */
  GschedLock lock;             /* guards @marks */
  GSCHED_VECTOR (GschedMark) marks;
};

/* The pool's unit is open. Fails if the budget has no room even once the dropped replicas are freed. */
GschedReplica *gsched_replica_new (GschedTransaction *batch, GschedPool *pool, guint64 size, GError **error);
GschedReplica *gsched_replica_new_borrowed (GschedPool *pool, guint64 size, const GschedBorrowedMemory *loan);
/* Gives up the reference from one of those two. */
void gsched_replica_drop (GschedTransaction *batch, GschedReplica *replica);
/* Undoes a drop, and takes over a reference. */
void gsched_replica_reclaim (GschedReplica *replica);
/* Tells the pool that a dropped replica will not be freed soon after all. */
void gsched_replica_detain (GschedReplica *replica);
/* A reference that may be kept for any time. */
GschedReplica *gsched_replica_pin (GschedReplica *replica);
void gsched_replica_unpin (GschedReplica *replica);
GschedReplica *gsched_replica_ref (GschedReplica *replica);
/* Not under the order lock, if it may be the last. */
void gsched_replica_unref (GschedReplica *replica);
guint64 gsched_pool_round_up (const GschedPool *pool, guint64 size);

/* Fails if the replica is broken or lost, or if the touch reads a mark. */
gboolean gsched_replica_check (const GschedResourceUse *touch, GError **error);
/* Clears or carries marks as the touch says. @source is the job's first touch. */
void gsched_replica_refresh (const GschedResourceUse *touch, const GschedResourceUse *source);
/* Marks the bytes that a failed touch would have written. */
void gsched_replica_spoil (const GschedResourceUse *touch, const GError *error);
void gsched_replica_clear_marks (GschedReplica *replica);

GschedPendingWrites *gsched_pending_writes_new (void);
void gsched_pending_writes_unref (GschedPendingWrites *pulse);
void gsched_pending_writes_listen (GschedPendingWrites *pulse, GschedNotice *notice, gboolean listens);
void gsched_pending_writes_end_write (GschedPendingWrites *pulse);

static inline void
gsched_pending_writes_begin_write (GschedPendingWrites *pulse)
{
  atomic_fetch_add_explicit (&pulse->n_pending, 1, memory_order_relaxed);
}

static inline GschedRegion
gsched_use_region (const GschedResourceUse *touch)
{
  if (touch->size == 0)
    return (GschedRegion){ .access = touch->access };
  return (GschedRegion){ touch->replica->block, touch->replica->offset + touch->offset, touch->size, touch->access };
}
