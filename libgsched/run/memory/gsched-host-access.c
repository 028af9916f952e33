/* Chooses the pools for the host's accesses, so that each needs as few copies as it can.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-host-access.h"

#include "run/memory/gsched-acquire.h"
#include "run/memory/gsched-transfer.h"

/* One access while it is being added. */
typedef struct
{
  GschedTransaction transaction;
  GschedPool *host_pool;
  GschedJob *gate;       /* may be NULL */
  GschedJob *join;       /* stands for the whole access */
  GschedJobGroup *group; /* of its copies, but not of those that move a storage; may be NULL */
} Access;

static gboolean
begin (Access *access, GschedMemoryManager *memory, GschedJob *gate, GschedPriority priority, GError **error)
{
  if (!gsched_job_system_check_process (memory->system, error))
    return FALSE;

  gsched_transaction_begin (&access->transaction, memory->system, priority);
  access->host_pool = &memory->pools[GSCHED_HOST];
  access->gate = gate;
  access->group = NULL;
  access->join = gsched_transaction_add_join (&access->transaction);
  if (gate != NULL)
    gsched_job_depend_on (access->join, gate, GSCHED_EDGE_DATA);
  return TRUE;
}

static GschedJob *
end (Access *access, gboolean is_added)
{
  GschedJob *job = NULL;

  if (is_added)
    job = gsched_job_ref (access->join);
  gsched_transaction_end (&access->transaction);
  return job;
}

static GschedResourceUse
use_to_read (GschedReplica *replica, GschedExtent extent)
{
  return gsched_replica_use (replica, extent.offset, extent.size, GSCHED_ACCESS_READ, 0);
}

static GschedResourceUse
use_to_write (GschedReplica *replica, GschedExtent extent)
{
  GschedUseFlags flags = GSCHED_USE_ANNOUNCED;

  /* A replica that no storage owns yet was acquired to be replaced. */
  if (replica->storage == NULL)
    flags |= GSCHED_USE_FRESH;
  return gsched_replica_use (replica, extent.offset, extent.size, GSCHED_ACCESS_WRITE, flags);
}

/* The pool where work last used the storage, or @fallback if there is none or its device is lost. */
static GschedPool *
get_last_pool (const GschedStorage *storage, GschedPool *fallback)
{
  if (storage->last_pool == NULL || storage->last_pool->device->failure != NULL)
    return fallback;
  return storage->last_pool;
}

static GschedReplica *
acquire_to_read (Access *access, GschedStorage *storage, GschedPool *near, GError **error)
{
  GschedPool *pool = gsched_storage_find_pool (&access->transaction, storage, near);

  return gsched_storage_acquire (&access->transaction, storage, pool, GSCHED_INTENT_READ, error);
}

static GschedReplica *
acquire_to_write (Access *access, GschedExtent extent, GschedPool *pool, GError **error)
{
  GschedStorage *storage = extent.storage;
  GschedIntent intent = extent.size == storage->size ? GSCHED_INTENT_REPLACE : GSCHED_INTENT_WRITE;
  GschedReplica *replica;

  /* New bytes go where work last used the old ones, since it will likely use them there again. */
  pool = get_last_pool (storage, pool);
  /* A part goes to where the rest is. */
  if (intent == GSCHED_INTENT_WRITE)
    pool = gsched_storage_find_pool (&access->transaction, storage, pool);

  replica = gsched_storage_acquire (&access->transaction, storage, pool, intent, NULL);
  if (replica != NULL)
    return replica;
  return gsched_storage_acquire (&access->transaction, storage, access->host_pool, intent, error);
}

/* The bytes from the first row of one side of a box to its last. */
static GschedExtent
narrow_to_box (GschedExtent extent, const GschedBox *box, GschedBoxSide side)
{
  gsched_assert (box->offsets[side] + gsched_box_get_span (box, side) <= extent.size);

  extent.offset += box->offsets[side];
  extent.size = gsched_box_get_span (box, side);
  return extent;
}

/* A replica in which a part of the storage can be written without moving the rest. */
static GschedReplica *
acquire_in_place (Access *access, GschedStorage *storage, GError **error)
{
  GschedPool *pool;

  /* A write to a copy of shared memory would be copied back with the bytes between its rows, which are the owner's. */
  if (storage->shared_replica != NULL)
    return gsched_storage_acquire_shared (&access->transaction, storage, error);

  pool = gsched_storage_find_pool (&access->transaction, storage, get_last_pool (storage, access->host_pool));
  return gsched_storage_acquire (&access->transaction, storage, pool, GSCHED_INTENT_WRITE, error);
}

/* Copies @box between two ranges, or with NULL all of their bytes. */
static gboolean
add_copy (Access *access, GschedExtent from, GschedExtent to, const GschedBox *box, GError **error)
{
  GschedTransaction *transaction = &access->transaction;
  GschedPool *destination = get_last_pool (to.storage, access->host_pool);
  GschedReplica *source, *target;
  gboolean is_added;

  gsched_assert (!gsched_extent_is_strided (from) && !gsched_extent_is_strided (to));

  if (to.size == 0)
    return TRUE;

  source = acquire_to_read (access, from.storage, destination, error);
  if (source == NULL)
    return FALSE;
  if (box == NULL || gsched_box_count_bytes (box) == to.storage->size)
    target = acquire_to_write (access, to, source->pool, error);
  else
    target = acquire_in_place (access, to.storage, error);
  if (target == NULL)
    return FALSE;

  transaction->group = access->group;
  if (box == NULL)
    is_added = gsched_add_transfer (transaction, use_to_read (source, from), use_to_write (target, to), access->gate,
                                    access->join, error);
  else
    is_added = gsched_add_box_transfer (transaction, use_to_read (source, from), use_to_write (target, to), box,
                                        access->gate, access->join, error);

  if (is_added)
    gsched_storage_commit (transaction, box != NULL ? narrow_to_box (to, box, GSCHED_BOX_TO) : to, target,
                           access->join);
  else
    gsched_storage_abandon (transaction, target);
  transaction->group = NULL;
  return is_added;
}

/* Copies all of one extent to another, of which at most one is strided. */
static gboolean
add_extent_copy (Access *access, GschedExtent from, GschedExtent to, GError **error)
{
  GschedBox box;

  gsched_assert (from.size == to.size);

  if (gsched_extent_is_strided (from))
    box = gsched_extent_get_box (from, GSCHED_BOX_FROM);
  else if (gsched_extent_is_strided (to))
    box = gsched_extent_get_box (to, GSCHED_BOX_TO);
  else
    return add_copy (access, from, to, NULL, error);
  return add_copy (access, gsched_extent_get_span (from), gsched_extent_get_span (to), &box, error);
}

void
gsched_extent_copy_back (
    GschedExtent from, GschedExtent to, GschedPriority priority, GschedJobGroup *group, GschedJob *join)
{
  g_autoptr (GError) error = NULL;
  Access access;

  gsched_assert (!gsched_extent_is_strided (from) && from.storage != to.storage);

  if (begin (&access, to.storage->memory, NULL, priority, &error))
    {
      access.transaction.is_accepted = TRUE;
      access.group = group;
      if (!add_extent_copy (&access, from, to, &error))
        {
          access.transaction.group = group;
          gsched_storage_fail_write (&access.transaction, to, error, access.join);
        }
      gsched_job_depend_on (join, access.join, GSCHED_EDGE_DATA);
      end (&access, FALSE);
    }
  gsched_job_set_error (join, error);
}

/* Turns a box within the packed bytes of two extents into one within their spans, if it can. */
static gboolean
spread_box (GschedBox *box, GschedExtent from, GschedExtent to)
{
  if (gsched_extent_is_strided (from) && !gsched_box_spread (box, GSCHED_BOX_FROM, from.row_bytes, from.row_stride))
    return FALSE;
  return !gsched_extent_is_strided (to) || gsched_box_spread (box, GSCHED_BOX_TO, to.row_bytes, to.row_stride);
}

GschedJob *
gsched_extent_copy (GschedExtent from, GschedExtent to, GschedJob *gate, GschedPriority priority, GError **error)
{
  g_autoptr (GschedStorage) spare = NULL;
  gboolean are_strided = gsched_extent_is_strided (from) && gsched_extent_is_strided (to);
  Access access;

  gsched_assert (from.size == to.size);

  if (are_strided && from.row_bytes == to.row_bytes)
    return gsched_extent_copy_box (from, to, &(GschedBox){ .row_bytes = to.size }, gate, priority, error);
  if (!begin (&access, to.storage->memory, gate, priority, error))
    return NULL;

  /* No device copies between ranges that overlap, or between rows of two lengths, so the bytes go through a spare
   * storage. */
  if (are_strided || gsched_extents_overlap (gsched_extent_get_span (from), gsched_extent_get_span (to)))
    {
      spare = gsched_storage_new (to.storage->memory, to.size, GSCHED_CONTENTS_UNSPECIFIED);
      if (!add_extent_copy (&access, from, gsched_storage_get_extent (spare), error))
        return end (&access, FALSE);
      from = gsched_storage_get_extent (spare);
      /* Only the spare storage has been written, so the copy can still be refused. */
      access.transaction.is_accepted = FALSE;
    }
  return end (&access, add_extent_copy (&access, from, to, error));
}

GschedJob *
gsched_extent_copy_box (
    GschedExtent from, GschedExtent to, const GschedBox *box, GschedJob *gate, GschedPriority priority, GError **error)
{
  g_autoptr (GschedStorage) spare = NULL;
  GschedBox spread = *box;
  Access access;

  if (box->row_bytes > 0 && !spread_box (&spread, from, to))
    return gsched_fail_null (error, UNSUPPORTED,
                             "The rectangle does not follow the rows of a buffer with a row stride");
  if (!begin (&access, to.storage->memory, gate, priority, error))
    return NULL;
  if (box->row_bytes == 0)
    return end (&access, TRUE);

  /* As in gsched_extent_copy(), rows that may overlap go through a spare storage. */
  from = gsched_extent_get_span (from);
  to = gsched_extent_get_span (to);
  if (gsched_extents_overlap (narrow_to_box (from, &spread, GSCHED_BOX_FROM),
                              narrow_to_box (to, &spread, GSCHED_BOX_TO)))
    {
      GschedBox packing = gsched_box_pack (&spread, GSCHED_BOX_TO);

      spare = gsched_storage_new (to.storage->memory, gsched_box_count_bytes (box), GSCHED_CONTENTS_UNSPECIFIED);
      if (!add_copy (&access, from, gsched_storage_get_extent (spare), &packing, error))
        return end (&access, FALSE);
      from = gsched_storage_get_extent (spare);
      spread = gsched_box_pack (&spread, GSCHED_BOX_FROM);
      access.transaction.is_accepted = FALSE;
    }
  return end (&access, add_copy (&access, from, to, &spread, error));
}

static gboolean
add_fill (Access *access, GschedExtent extent, const guint8 pattern[8], GError **error)
{
  GschedReplica *target;
  GschedJob *fill;

  if (extent.size == 0)
    return TRUE;

  target = acquire_to_write (access, extent, access->host_pool, error);
  if (target == NULL)
    return FALSE;

  fill = gsched_add_fill (&access->transaction, use_to_write (target, extent), pattern);
  if (access->gate != NULL)
    gsched_job_depend_on (fill, access->gate, GSCHED_EDGE_DATA);
  gsched_job_depend_on (access->join, fill, GSCHED_EDGE_DATA);
  gsched_storage_commit (&access->transaction, extent, target, access->join);
  return TRUE;
}

/* Fills @row, a new storage of one row, near the strided extent, and copies that to each of its rows. */
static gboolean
add_strided_fill (Access *access, GschedExtent extent, GschedStorage *row, const guint8 pattern[8], GError **error)
{
  GschedBox box = gsched_extent_get_box (extent, GSCHED_BOX_TO);

  row->last_pool = gsched_storage_find_pool (&access->transaction, extent.storage, access->host_pool);
  if (!add_fill (access, gsched_storage_get_extent (row), pattern, error))
    return FALSE;

  access->transaction.is_accepted = FALSE;
  box.axes[0].strides[GSCHED_BOX_FROM] = 0;
  return add_copy (access, gsched_storage_get_extent (row), gsched_extent_get_span (extent), &box, error);
}

GschedJob *
gsched_extent_fill (
    GschedExtent extent, const guint8 pattern[8], GschedJob *gate, GschedPriority priority, GError **error)
{
  g_autoptr (GschedStorage) row = NULL;
  Access access;

  if (!begin (&access, extent.storage->memory, gate, priority, error))
    return NULL;
  if (!gsched_extent_is_strided (extent))
    return end (&access, add_fill (&access, extent, pattern, error));

  row = gsched_storage_new (extent.storage->memory, extent.row_bytes, GSCHED_CONTENTS_UNSPECIFIED);
  return end (&access, add_strided_fill (&access, extent, row, pattern, error));
}

/* Makes the access wait and fail as a read of those bytes would. */
static void
add_empty_read (Access *access, GschedReplica *replica, GschedExtent extent)
{
  static const GschedJobClass read_class = { 0 };
  GschedBoxJob *job = gsched_transaction_add_job (&access->transaction, &read_class, sizeof (GschedBoxJob), 1);

  gsched_box_job_use_extent (job, replica, extent, GSCHED_ACCESS_READ, 0);
  gsched_job_depend_on (access->join, &job->job, GSCHED_EDGE_DATA);
}

static gboolean
add_prefetch (Access *access, GschedExtent extent, GschedPool *pool, GError **error)
{
  GschedReplica *replica;

  if (extent.size == 0)
    return TRUE;

  /* An image that is there already stays one. */
  gsched_storage_drop_bad_replicas (&access->transaction, extent.storage);
  replica = gsched_storage_find_nearest (extent.storage, pool);
  if (replica != NULL && replica->pool == pool && gsched_replica_is_image (replica))
    replica = gsched_storage_acquire_image (&access->transaction, extent.storage, pool, replica->resource.image,
                                            GSCHED_ACCESS_READ, error);
  else
    replica = gsched_storage_acquire (&access->transaction, extent.storage, pool, GSCHED_INTENT_READ, error);
  if (replica == NULL)
    return FALSE;

  extent.storage->last_pool = pool;
  add_empty_read (access, replica, extent);
  return TRUE;
}

GschedJob *
gsched_extent_prefetch (GschedExtent extent, GschedDeviceState *device, GError **error)
{
  GschedMemoryManager *memory = extent.storage->memory;
  Access access;

  if (!begin (&access, memory, NULL, GSCHED_PRIORITY_NORMAL, error))
    return NULL;
  return end (&access, add_prefetch (&access, extent, gsched_memory_manager_get_own_pool (memory, device), error));
}

GschedJob *
gsched_extent_watch (GschedExtent extent, GError **error)
{
  GschedStorage *storage = extent.storage;
  Access access;

  if (!begin (&access, storage->memory, NULL, GSCHED_PRIORITY_NORMAL, error))
    return NULL;

  gsched_storage_drop_bad_replicas (&access.transaction, storage);
  gsched_job_set_error (access.join, storage->loss);
  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    add_empty_read (&access, replica, extent);
  return end (&access, TRUE);
}

GschedJob *
gsched_extent_recover (GschedExtent extent, GError **error)
{
  static const GschedJobClass recovery_class = { 0 };
  GschedStorage *storage = extent.storage;
  Access access;

  if (!begin (&access, storage->memory, NULL, GSCHED_PRIORITY_NORMAL, error))
    return NULL;

  gsched_storage_drop_bad_replicas (&access.transaction, storage);
  gsched_job_set_error (access.join, storage->loss);
  storage->version++;
  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      GschedBoxJob *job = gsched_transaction_add_job (&access.transaction, &recovery_class, sizeof (GschedBoxJob), 1);

      /* It counts as a write so that later readers wait for it, but it leaves the bytes alone. */
      gsched_box_job_use_extent (job, replica, extent, GSCHED_ACCESS_WRITE, GSCHED_USE_RECOVERS);
      job->job.needs_fences = FALSE;
      gsched_job_depend_on (access.join, &job->job, GSCHED_EDGE_DATA);
    }
  return end (&access, TRUE);
}

static gboolean
add_snapshot (Access *access, GschedExtent extent, GschedStorage *snapshot, GError **error)
{
  GschedReplica *source, *target;

  if (extent.size == 0)
    return TRUE;

  source = acquire_to_read (access, extent.storage, access->host_pool, error);
  if (source == NULL)
    return FALSE;
  target = gsched_storage_acquire_near_host (&access->transaction, snapshot, source->pool, GSCHED_INTENT_WRITE, error);
  if (target == NULL)
    return FALSE;

  if (gsched_extent_is_strided (extent))
    {
      GschedBox box = gsched_extent_get_box (extent, GSCHED_BOX_FROM);

      return gsched_add_box_transfer (&access->transaction, use_to_read (source, gsched_extent_get_span (extent)),
                                      gsched_replica_use (target, 0, extent.size, GSCHED_ACCESS_WRITE, 0), &box,
                                      access->gate, access->join, error);
    }
  return gsched_add_transfer (&access->transaction, use_to_read (source, extent),
                              gsched_replica_use (target, 0, extent.size, GSCHED_ACCESS_WRITE, 0), access->gate,
                              access->join, error);
}

GschedJob *
gsched_extent_read (
    GschedExtent extent, GschedJob *gate, GschedPriority priority, GschedStorage **snapshot, GError **error)
{
  GschedMemoryManager *memory = extent.storage->memory;
  g_autoptr (GschedStorage) storage = gsched_storage_new (memory, extent.size, GSCHED_CONTENTS_UNSPECIFIED);
  Access access;
  GschedJob *job;

  if (!begin (&access, memory, gate, priority, error))
    return NULL;

  job = end (&access, add_snapshot (&access, extent, storage, error));
  if (job != NULL)
    *snapshot = g_steal_pointer (&storage);
  return job;
}

GBytes *
gsched_snapshot_get_bytes (GschedStorage *snapshot, GError **error)
{
  /* Nobody else knows a snapshot, and the host's pools evict nothing, so its one replica stays without the lock. */
  GschedResourceUse whole = use_to_read (snapshot->replicas, gsched_storage_get_extent (snapshot));
  GschedRegion region = gsched_use_get_region (&whole, GSCHED_HOST);

  gsched_assert (snapshot->size == 0 || snapshot->replicas->next == NULL);

  if (!gsched_region_sync (&region, GSCHED_ACCESS_READ, error))
    return NULL;
  return g_bytes_new_with_free_func (gsched_region_pointer (&region), snapshot->size,
                                     (GDestroyNotify) gsched_storage_unref, gsched_storage_ref (snapshot));
}

static void
unpin_region (gpointer data)
{
  GschedReplica *replica = data;

  /* What a child of fork() inherits may be locked for ever. */
  if (gsched_job_system_check_process (replica->pool->memory->system, NULL))
    gsched_replica_unpin (replica);
}

static gboolean
holds_region (const GschedReplica *replica, const GschedRegion *region)
{
  return replica->resource.block == region->block &&
         gsched_ranges_overlap (replica->resource.offset, replica->size, region->offset, region->size);
}

GBytes *
gsched_region_pin (const GschedRegion *region, const GschedJob *job)
{
  job = gsched_job_get_outermost (job);
  for (guint32 i = 0; i < job->n_uses; i++)
    {
      GschedReplica *replica = gsched_use_get_replica (&job->uses[i]);

      if (replica != NULL && holds_region (replica, region))
        return g_bytes_new_with_free_func (gsched_region_pointer (region), region->size, unpin_region,
                                           gsched_replica_pin (replica));
    }

  /* An empty region is in no replica. */
  return g_bytes_new (NULL, 0);
}
