/* How work gets the bytes of a storage where it needs them. Within one transaction it takes three steps:
 *
 *   1. Acquire each replica. That may add copies and evict others. It may fail, and then nothing is lost.
 *   2. Add the jobs that use those replicas. That cannot fail.
 *   3. Commit each write, which drops the storage's other replicas, since they are about to be out of date.
 *
 * In all of these the storage is not empty, and the pool's device is open.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-storage.h"

typedef enum
{
  GSCHED_INTENT_READ,
  GSCHED_INTENT_WRITE,
  GSCHED_INTENT_REPLACE, /* every byte of the storage, so the old ones need not be copied */
} GschedIntent;

static inline GschedIntent
gsched_intent_for_access (GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) ? GSCHED_INTENT_WRITE : GSCHED_INTENT_READ;
}

/* The pool in which the storage's linear bytes are the fewest copies from @wanted, or can be had by a conversion;
 * @wanted if it has no replica. */
GschedPool *gsched_storage_find_pool (GschedTransaction *transaction, GschedStorage *storage, GschedPool *wanted);

/* Spares the storage's replica in @pool from eviction by this transaction, which is yet to acquire it. @image is
 * NULL for the linear one. */
void gsched_storage_reserve (GschedTransaction *transaction,
                             GschedStorage *storage,
                             const GschedPool *pool,
                             const GschedImageType *image);

/* The replica is linear, and lasts as long as the transaction. With GSCHED_INTENT_REPLACE it must be committed or
 * abandoned. */
GschedReplica *gsched_storage_acquire (
    GschedTransaction *transaction, GschedStorage *storage, GschedPool *pool, GschedIntent intent, GError **error);
/* The same in a pool that the host reaches: the one to which bytes get soonest from @source. */
GschedReplica *gsched_storage_acquire_near_host (
    GschedTransaction *transaction, GschedStorage *storage, GschedPool *source, GschedIntent intent, GError **error);
/* The same for the host's use of the storage's own bytes, with as few copies as it can. */
GschedReplica *gsched_storage_acquire_for_host (GschedTransaction *transaction,
                                                GschedStorage *storage,
                                                GschedAccess access,
                                                GError **error);
/* The shared memory of a storage that has some, as the target of a transfer. */
GschedReplica *gsched_storage_acquire_shared (GschedTransaction *transaction, GschedStorage *storage, GError **error);

/* As gsched_storage_acquire(), for all of the storage as an image, in the own pool of a GPU that can make it. */
GschedReplica *gsched_storage_acquire_image (GschedTransaction *transaction,
                                             GschedStorage *storage,
                                             GschedPool *pool,
                                             const GschedImageType *image,
                                             GschedAccess access,
                                             GError **error);

/* For a replica that was acquired to be replaced, and will not be. */
void gsched_storage_abandon (GschedTransaction *transaction, GschedReplica *replica);
/* Declares that the transaction's jobs write @extent in @replica. Only a mapping's may be strided. @join, still held,
 * also waits for any copy back. */
void
gsched_storage_commit (GschedTransaction *transaction, GschedExtent extent, GschedReplica *replica, GschedJob *join);
/* In the place of all three steps, for a write that can be neither made nor refused: @extent, which may be strided,
 * fails with @error in every replica. @join, still held, waits for that. */
void
gsched_storage_fail_write (GschedTransaction *transaction, GschedExtent extent, const GError *error, GschedJob *join);
