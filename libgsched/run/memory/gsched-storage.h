/* A storage is the bytes behind a buffer and its slices, a graph's constant, or a plan's arena. They follow the work
 * between pools, so a storage is a list of replicas, at most one for each pool and layout.
 *
 * Like a pool, it looks ahead: its replicas are those that will be up to date once all submitted work has run. So
 * nothing here waits. Work gets its replicas through gsched-acquire.h, and gsched-eviction.h moves them out of the way.
 *
 * It is reference-counted. The order lock guards all that changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-strided-use.h"
#include "run/memory/gsched-replica.h"

typedef enum
{
  GSCHED_CONTENTS_ZEROS,       /* until it is written */
  GSCHED_CONTENTS_UNSPECIFIED, /* until it is written */
  GSCHED_CONTENTS_SCRATCH,     /* they matter only to the work of one transaction, so they are never copied */
} GschedContents;

struct _GschedStorage
{
  /* These never change. */
  GschedMemoryManager *memory;
  guint64 size;
  GschedContents contents;
  GschedPendingWrites *pending_writes; /* NULL for scratch */
  GschedReplica *shared_replica;       /* memory of others, to which all writes are copied back; or NULL */

  /* Under the order lock. */
  GschedReplica *replicas;
  GschedPool *last_pool; /* where work last used it */
  GError *loss;          /* why its bytes are gone; a new replica starts with this failure */
  guint64 committed_transaction;
  guint64 version;               /* grows by one for each transaction that writes, recovers or discards any of it */
  guint64 refreshed_transaction; /* copies of memory that others change serve only the transaction that made them */
  double written_us;             /* when the last eager kernel that writes it is expected to end */
  guint n_plans;                 /* that use it as a constant */
  guint64 id;                    /* 0 until it is asked for */
  guint n_cache_refs;            /* see gsched-storage-cache.h */
  GList *cached_link;

  /* This never changes either, and is last since eager kernels do not read it. */
  guint64 image_alignment; /* 0 unless it is an arena of images */
};

/* A range of a storage, or rows of it that have gaps between them. Such a strided extent is only for the functions
 * below, those of gsched-host-access.h, gsched-host-lock.h and gsched-bounce.h, and others that say so. */
typedef struct
{
  GschedStorage *storage;
  guint64 offset;
  guint64 size;       /* without the gaps */
  guint64 row_bytes;  /* these two are 0 unless it is strided, which takes two rows or more */
  guint64 row_stride; /* above @row_bytes */
} GschedExtent;

/* It takes no memory until work uses it. */
GschedStorage *gsched_storage_new (GschedMemoryManager *memory, guint64 size, GschedContents contents);
/* Scratch memory in which a plan places images. Its replica is no image itself. */
GschedStorage *gsched_storage_new_image_arena (GschedMemoryManager *memory, guint64 size, guint64 alignment);
/* Takes over a replica of shared memory. */
GschedStorage *gsched_storage_new_shared (GschedReplica *replica);
/* Reads @bytes where they lie, and copies them before the first write. */
GschedStorage *gsched_storage_new_from_bytes (GschedMemoryManager *memory, GBytes *bytes, gboolean is_file);
GschedStorage *gsched_storage_ref (GschedStorage *storage);
/* Not under the order lock, if it may be the last. */
void gsched_storage_unref (GschedStorage *storage);

/* The storage of a graph's constant, which all plans share while any of them uses it. */
GschedStorage *gsched_storage_share_constant (GschedMemoryManager *memory, GBytes *bytes, gboolean is_file);
void gsched_storage_unshare_constant (GschedStorage *storage, GBytes *bytes);

/* The set of devices that can use it with no copy. Takes the order lock itself. */
guint32 gsched_storage_get_residence (GschedStorage *storage);

/* A number that is not 0, and that no other storage of the context ever has. */
guint64 gsched_storage_get_id_locked (GschedStorage *storage);
/* Whether no failure is known to have harmed any of its bytes. */
gboolean gsched_storage_is_sound_locked (const GschedStorage *storage);

static inline GschedExtent
gsched_storage_get_extent (GschedStorage *storage)
{
  return (GschedExtent){ .storage = storage, .size = storage->size };
}

/* Whether it is memory that others may change at any time. */
static inline gboolean
gsched_storage_is_volatile (const GschedStorage *storage)
{
  return storage->shared_replica != NULL && gsched_shared_memory_is_volatile (storage->shared_replica->resource.shared);
}

/* Fails for shared memory that is read-only. */
gboolean gsched_storage_check_writable (const GschedStorage *storage, GError **error);

static inline gboolean
gsched_extent_is_strided (GschedExtent extent)
{
  return extent.row_stride != 0;
}

/* The offset after its last byte. */
static inline guint64
gsched_extent_get_end (GschedExtent extent)
{
  if (G_LIKELY (!gsched_extent_is_strided (extent)))
    return extent.offset + extent.size;
  return extent.offset + (extent.size / extent.row_bytes - 1) * extent.row_stride + extent.row_bytes;
}

/* The range from its first byte to its last. */
static inline GschedExtent
gsched_extent_get_span (GschedExtent extent)
{
  return (GschedExtent){
    .storage = extent.storage,
    .offset = extent.offset,
    .size = gsched_extent_get_end (extent) - extent.offset,
  };
}

/* The copy between its span, which is on @side, and packed bytes. */
GschedBox gsched_extent_get_box (GschedExtent extent, GschedBoxSide side);
/* Whether they have a byte in common. It costs O(rows of @a) if their spans meet. */
gboolean gsched_extents_overlap (GschedExtent a, GschedExtent b);

/* For an extent that holds a reference, or has no storage. */
static inline void
gsched_extent_clear (GschedExtent *extent)
{
  g_clear_pointer (&extent->storage, gsched_storage_unref);
}

/* The rest is for a transaction. */

/* Should the replica turn out bad, these bytes fail in the one that it was copied from. */
static inline void
gsched_replica_note_write (GschedReplica *replica, GschedExtent extent)
{
  replica->written_start = MIN (replica->written_start, extent.offset);
  replica->written_end = MAX (replica->written_end, gsched_extent_get_end (extent));
}

/* Gives a job that copies nothing its only use: of the extent's bytes in @replica. */
void gsched_box_job_use_extent (
    GschedBoxJob *job, GschedReplica *replica, GschedExtent extent, GschedAccess access, GschedUseFlags flags);

/* Adds a job that fails with @error in the place of a write to the extent's bytes in @replica. So they are marked after
 * the earlier work on them, and before the later. Returns a job of the transaction. */
GschedJob *gsched_add_failed_write (GschedTransaction *transaction,
                                    GschedReplica *replica,
                                    GschedExtent extent,
                                    GschedUseFlags flags,
                                    const GError *error);
/* Its replica for work in @pool that is @image, or for NULL linear; or NULL. */
GschedReplica *
gsched_storage_find_replica (const GschedStorage *storage, const GschedPool *pool, const GschedImageType *image);
/* Its replica that is the fewest copies from @pool, and of those a linear one; or NULL. */
GschedReplica *gsched_storage_find_nearest (const GschedStorage *storage, const GschedPool *pool);

/* Makes the storage the owner of a replica that has its contents, or will have them after this transaction. */
void gsched_storage_attach (GschedStorage *storage, GschedReplica *replica);
/* Drops one of its replicas. */
void gsched_storage_detach (GschedTransaction *transaction, GschedReplica *replica);
/* Drops them all. */
void gsched_storage_discard (GschedTransaction *transaction, GschedStorage *storage);
/* Drops those that are broken, on a lost device, or perhaps out of date. It comes before any choice among them. */
void gsched_storage_drop_bad_replicas (GschedTransaction *transaction, GschedStorage *storage);

/* What a replica of it is that is not an image. */
static inline GschedReplicaRequest
gsched_storage_get_request (const GschedStorage *storage)
{
  return (GschedReplicaRequest){
    .size = storage->size,
    .memory_bytes = storage->size,
    .image_alignment = storage->image_alignment,
  };
}

/* As gsched_replica_new_full(), for one that is to be attached. It evicts nothing. */
GschedReplica *gsched_storage_new_replica (GschedTransaction *transaction,
                                           GschedStorage *storage,
                                           GschedPool *pool,
                                           const GschedReplicaRequest *request,
                                           GError **error);
/* Gives a new replica the storage's contents and attaches it, in the place of any other of its pool and layout. It
 * takes over the replica, also on failure. */
gboolean gsched_storage_replicate (GschedTransaction *transaction,
                                   GschedStorage *storage,
                                   GschedReplica *replica,
                                   GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedStorage, gsched_storage_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedExtent, gsched_extent_clear)
