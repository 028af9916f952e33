/* A replica is one copy of a buffer's bytes, in one pool and one layout: linear, or an image (base/gsched-image.h).
 *
 * A storage or a transaction owns it, and later drops it. The jobs that use it hold references for longer, so its
 * memory is freed after its last use. A new replica may have to wait for such memory, and its users then wait too:
 *
 *   new ──► (waiting for memory) ──► owned ──drop──► freeing ──last job ends──► gone
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-transaction.h"
#include "run/memory/gsched-memory-manager.h"

typedef struct _GschedReplica GschedReplica;
typedef struct _GschedStorage GschedStorage;

/* Memory that someone else owns, such as a GBytes or a mapped file. */
typedef struct
{
  gpointer memory;
  gboolean is_writable;
  gboolean is_file;
  gboolean releases_on_main; /* @release is the user's, so it runs on the context's thread */
  GDestroyNotify release;
  gpointer data;
} GschedBorrowedMemory;

/* What a new replica is to be. */
typedef struct
{
  guint64 size;                 /* of its linear bytes */
  const GschedImageType *image; /* NULL unless it is one image */
  guint64 memory_bytes;
  guint64 image_alignment; /* 0 unless its memory is for images */
} GschedReplicaRequest;

/* As in a resource, what each eager kernel uses comes first. */
struct _GschedReplica
{
  GschedResource resource;

  /* These never change. */
  GschedPool *pool;
  guint64 size;         /* of its linear bytes */
  gboolean is_borrowed; /* and so outside the pool's budget */
  /* A GPU's dma-buf of which work gets a copy. Either kernels cannot bind its offset, or the host cannot map it, though
   * it expects to map all of the pool, as on an AMD APU. Only a GPU copies from and to it. */
  gboolean is_copy_only;

  /* Under the order lock. */
  gboolean was_copied;      /* it stands for earlier contents, not for a new storage's */
  GschedStorage *storage;   /* NULL while no storage owns it */
  GschedReplica *next;      /* of its storage */
  guint64 last_transaction; /* that used it, and from which it must not be evicted */
  guint64 written_start;    /* a range around all the writes to it that were submitted */
  guint64 written_end;
  GschedReplica *origin; /* what it is copied from, until that has succeeded */
  GList evictable_link;

  /* Under the pool's lock. */
  GschedAllocation *allocation;
  GList freeing_link;  /* its data is NULL unless the replica is in the list */
  guint64 drop_number; /* its place among those that the pool has dropped */
  GList waiting_link;
  guint64 promised_budget;   /* the pool's, when it was made */
  guint64 n_dropped_before;  /* when it was made */
  GschedJob *allocation_job; /* its first writer, which is held while it waits */

  atomic_uint n_host_locks; /* the host may keep it mapped for any time, so evicting it would free nothing */
  atomic_uint n_pins;       /* see gsched_replica_pin() */

  GschedBorrowedMemory borrowed;
  GschedBlock borrowed_block;

  /* These never change either. */
  GschedImageType image_type; /* what the resource of an image points to */
  guint64 image_alignment;
};

/* The pool's device is open. Fails if the budget has no room even once the dropped replicas are freed, unless
 * the transaction's work is accepted already. */
GschedReplica *gsched_replica_new_full (GschedTransaction *transaction,
                                        GschedPool *pool,
                                        const GschedReplicaRequest *request,
                                        GError **error);
/* The same for linear bytes. */
GschedReplica *gsched_replica_new (GschedTransaction *transaction, GschedPool *pool, guint64 size, GError **error);
GschedReplica *gsched_replica_new_borrowed (GschedPool *pool, guint64 size, const GschedBorrowedMemory *borrowed);
/* Gives up the owner's reference, which is the one that it was made with. */
void gsched_replica_drop (GschedTransaction *transaction, GschedReplica *replica);
/* Undoes a drop: the caller becomes the owner, with a new reference. */
void gsched_replica_undrop (GschedTransaction *transaction, GschedReplica *replica);
/* Tells the pool that a dropped replica will not be freed soon after all. */
void gsched_replica_postpone_freeing (GschedReplica *replica);

/* A reference that may be kept for any time, by a user who has a pointer into its memory. The buffer can still be
 * evicted. Once the replica is dropped, its memory is the user's and counts against no budget, so no work waits for it.
 * Only memory that the host maps can be pinned, which is the host's own RAM. */
GschedReplica *gsched_replica_pin (GschedReplica *replica);
void gsched_replica_unpin (GschedReplica *replica);

static inline GschedReplica *
gsched_replica_ref (GschedReplica *replica)
{
  return (GschedReplica *) gsched_resource_ref (&replica->resource);
}

/* Not under the order lock, if it may be the last. */
static inline void
gsched_replica_unref (GschedReplica *replica)
{
  gsched_resource_unref (&replica->resource);
}

/* NULL for a use that has no resource. */
static inline GschedReplica *
gsched_use_get_replica (const GschedResourceUse *use)
{
  return (GschedReplica *) use->resource;
}

/* @replica may be NULL where @size is 0. */
static inline GschedResourceUse
gsched_replica_use (GschedReplica *replica, guint64 offset, guint64 size, GschedAccess access, GschedUseFlags flags)
{
  gsched_assert (size == 0 || offset + size <= replica->size);

  return (GschedResourceUse){
    .resource = (GschedResource *) replica,
    .offset = offset,
    .size = size,
    .access = access,
    .flags = flags,
  };
}

static inline gboolean
gsched_replica_is_image (const GschedReplica *replica)
{
  return replica->resource.image != NULL;
}

/* Whether it is an image of that type, or for NULL linear. */
static inline gboolean
gsched_replica_has_layout (const GschedReplica *replica, const GschedImageType *image)
{
  if (image == NULL || !gsched_replica_is_image (replica))
    return image == replica->resource.image;
  return gsched_image_type_equal (image, replica->resource.image);
}

/* Whether its pool may move it elsewhere to make room. */
static inline gboolean
gsched_replica_is_evictable (const GschedReplica *replica)
{
  return replica->pool->kind == GSCHED_MEMORY_KIND_DEVICE && !replica->is_borrowed;
}

/* Whether a device is known to use the replica with no copy from another pool. */
static inline gboolean
gsched_replica_is_reachable (const GschedReplica *replica, const GschedDeviceState *device)
{
  const GschedSharedMemory *shared = replica->resource.shared;

  if (device->index == GSCHED_HOST)
    return gsched_pool_is_mapped (replica->pool) && !gsched_replica_is_image (replica) && !replica->is_copy_only;
  if (replica->pool->index == gsched_own_pool (device->index))
    return TRUE;
  return shared != NULL && shared->views[device->index] != NULL;
}
