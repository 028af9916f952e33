/* Chooses the pools for the host's accesses, so that each needs as few copies as it can.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-host-access.h"

#include "run/memory/gsched-shared-memory.h"

static GschedPool *
host_pool (const GschedTransaction *batch)
{
  return gsched_engine_get_pool (batch->engine, GSCHED_HOST);
}

static GschedResourceUse
touch_of (GschedReplica *replica, GschedExtent extent, GschedUseFlags flags)
{
  return (GschedResourceUse){ replica, extent.offset, extent.size, GSCHED_ACCESS_READ, flags };
}

/* Returns the job that stands for the whole access, or NULL after fork(). */
static GschedJob *
begin (GschedTransaction *batch, GschedEngine *engine, GschedJob *gate, GschedPriority priority, GError **error)
{
  GschedJob *join;

  if (!gsched_engine_check_process (engine, error))
    return NULL;
  gsched_transaction_begin (batch, engine, priority);
  join = gsched_transaction_add (batch, gsched_job_new_join (engine));
  if (gate != NULL)
    gsched_job_depend_on (join, gate, GSCHED_EDGE_DATA);
  return join;
}

static GschedJob *
end (GschedTransaction *batch, GschedJob *join, gboolean succeeded)
{
  GschedJob *result = succeeded ? gsched_job_ref (join) : NULL;

  gsched_transaction_end (batch);
  return result;
}

static GschedReplica *
acquire_to_read (GschedTransaction *batch, GschedStorage *storage, GschedPool *near, GError **error)
{
  return gsched_storage_acquire (batch, storage, gsched_storage_find_pool (batch, storage, near), GSCHED_INTENT_READ,
                                 error);
}

/* New bytes go where work last used the old ones, since it will likely use them there again. If that pool has no room,
 * the host has. */
static GschedReplica *
acquire_to_write (GschedTransaction *batch, GschedExtent extent, GschedPool *otherwise, GError **error)
{
  GschedStorage *storage = extent.storage;
  GschedIntent intent = extent.size == storage->size ? GSCHED_INTENT_REPLACE : GSCHED_INTENT_WRITE;
  GschedPool *pool =
      storage->last_pool != NULL && storage->last_pool->unit->failure == NULL ? storage->last_pool : otherwise;
  GschedReplica *replica;

  if (intent == GSCHED_INTENT_WRITE)
    pool = gsched_storage_find_pool (batch, storage, pool);
  replica = gsched_storage_acquire (batch, storage, pool, intent, NULL);
  return replica != NULL ? replica : gsched_storage_acquire (batch, storage, host_pool (batch), intent, error);
}

static gboolean
copy (GschedTransaction *batch, GschedExtent from, GschedExtent to, GschedJob *gate, GschedJob *join, GError **error)
{
  GschedReplica *source = acquire_to_read (
      batch, from.storage, to.storage->last_pool != NULL ? to.storage->last_pool : host_pool (batch), error);
  GschedReplica *target = source != NULL ? acquire_to_write (batch, to, source->pool, error) : NULL;

  if (target == NULL)
    return FALSE;
  if (!gsched_transfer (batch, touch_of (source, from, 0), touch_of (target, to, GSCHED_USE_ANNOUNCED), gate, join,
                        error))
    {
      gsched_storage_renounce (batch, target);
      return FALSE;
    }
  gsched_storage_commit (batch, to, target, join);
  return TRUE;
}

GschedJob *
gsched_extent_copy (GschedExtent from, GschedExtent to, GschedJob *gate, GschedPriority priority, GError **error)
{
  gboolean overlaps = from.storage == to.storage && gsched_ranges_overlap (from.offset, from.size, to.offset, to.size);
  g_autoptr (GschedStorage) spare =
      overlaps ? gsched_storage_new (to.storage->engine, to.size, GSCHED_CONTENTS_UNSPECIFIED) : NULL;
  GschedExtent between = { spare, 0, to.size };
  GschedTransaction batch;
  GschedJob *join = begin (&batch, to.storage->engine, gate, priority, error);

  if (join == NULL)
    return NULL;
  if (overlaps)
    return end (&batch, join,
                copy (&batch, from, between, gate, join, error) && copy (&batch, between, to, gate, join, error));
  return end (&batch, join, to.size == 0 || copy (&batch, from, to, gate, join, error));
}

GschedJob *
gsched_extent_fill (
    GschedExtent extent, const guint8 pattern[8], GschedJob *gate, GschedPriority priority, GError **error)
{
  GschedTransaction batch;
  GschedJob *join = begin (&batch, extent.storage->engine, gate, priority, error), *fill;
  GschedReplica *target;

  if (join == NULL || extent.size == 0)
    return join != NULL ? end (&batch, join, TRUE) : NULL;

  target = acquire_to_write (&batch, extent, host_pool (&batch), error);
  if (target == NULL)
    return end (&batch, join, FALSE);

  fill = gsched_fill (&batch, touch_of (target, extent, GSCHED_USE_ANNOUNCED), pattern);
  if (gate != NULL)
    gsched_job_depend_on (fill, gate, GSCHED_EDGE_DATA);
  gsched_job_depend_on (join, fill, GSCHED_EDGE_DATA);
  gsched_storage_commit (&batch, extent, target, join);
  return end (&batch, join, TRUE);
}

static GschedJob *
add_toucher (GschedTransaction *batch, GschedResourceUse touch)
{
  static const GschedJobClass toucher_class = { 0 };
  GschedJob *job =
      gsched_transaction_add (batch, gsched_job_new (batch->engine, &toucher_class, sizeof (GschedJob), 1));

  gsched_job_add_use (job, touch);
  return job;
}

GschedJob *
gsched_extent_prefetch (GschedExtent extent, GschedDeviceState *unit, GError **error)
{
  GschedTransaction batch;
  GschedJob *join = begin (&batch, unit->engine, NULL, GSCHED_PRIORITY_NORMAL, error);
  GschedReplica *replica;

  if (join == NULL || extent.size == 0)
    return join != NULL ? end (&batch, join, TRUE) : NULL;

  replica = gsched_storage_acquire (&batch, extent.storage, &unit->own, GSCHED_INTENT_READ, error);
  if (replica == NULL)
    return end (&batch, join, FALSE);

  extent.storage->last_pool = &unit->own;
  gsched_job_depend_on (join, add_toucher (&batch, touch_of (replica, extent, 0)), GSCHED_EDGE_DATA);
  return end (&batch, join, TRUE);
}

GschedJob *
gsched_extent_watch (GschedExtent extent, GError **error)
{
  GschedStorage *storage = extent.storage;
  GschedTransaction batch;
  GschedJob *join = begin (&batch, storage->engine, NULL, GSCHED_PRIORITY_NORMAL, error);

  if (join == NULL)
    return NULL;

  gsched_storage_find_pool (&batch, storage, host_pool (&batch));
  gsched_job_set_error (join, storage->loss);
  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    gsched_job_depend_on (join, add_toucher (&batch, touch_of (replica, extent, 0)), GSCHED_EDGE_DATA);
  return end (&batch, join, TRUE);
}

/* A GPU copies straight into staging memory, which the caller then keeps. */
static GschedReplica *
acquire_near_host (
    GschedTransaction *batch, GschedStorage *storage, GschedPool *source, GschedIntent intent, GError **error)
{
  GschedReplica *replica = gsched_pool_is_mapped (source)
                               ? NULL
                               : gsched_storage_acquire (batch, storage, &source->unit->staging, intent, NULL);

  return replica != NULL ? replica : gsched_storage_acquire (batch, storage, host_pool (batch), intent, error);
}

static gboolean
take_snapshot (GschedTransaction *batch,
               GschedExtent extent,
               GschedStorage *snapshot,
               GschedJob *gate,
               GschedJob *join,
               GError **error)
{
  GschedReplica *source = acquire_to_read (batch, extent.storage, host_pool (batch), error);
  GschedReplica *target =
      source != NULL ? acquire_near_host (batch, snapshot, source->pool, GSCHED_INTENT_WRITE, error) : NULL;

  return target != NULL && gsched_transfer (batch, touch_of (source, extent, 0),
                                            (GschedResourceUse){ target, 0, extent.size }, gate, join, error);
}

GschedJob *
gsched_extent_read (
    GschedExtent extent, GschedJob *gate, GschedPriority priority, GschedStorage **snapshot, GError **error)
{
  g_autoptr (GschedStorage) storage =
      gsched_storage_new (extent.storage->engine, extent.size, GSCHED_CONTENTS_UNSPECIFIED);
  GschedTransaction batch;
  GschedJob *join = begin (&batch, storage->engine, gate, priority, error);

  if (join != NULL)
    join = end (&batch, join, extent.size == 0 || take_snapshot (&batch, extent, storage, gate, join, error));
  if (join != NULL)
    *snapshot = g_steal_pointer (&storage);
  return join;
}

GBytes *
gsched_snapshot_get_bytes (GschedStorage *snapshot, GError **error)
{
  GschedRegion region =
      gsched_use_region (&(GschedResourceUse){ snapshot->replicas, 0, snapshot->size, GSCHED_ACCESS_READ });

  if (!gsched_region_sync (&region, GSCHED_ACCESS_READ, error))
    return NULL;
  return g_bytes_new_with_free_func (gsched_region_pointer (&region), snapshot->size,
                                     (GDestroyNotify) gsched_storage_unref, gsched_storage_ref (snapshot));
}

GschedReplica *
gsched_storage_acquire_for_host (GschedTransaction *batch, GschedStorage *storage, GschedAccess access, GError **error)
{
  GschedIntent intent = (access & GSCHED_ACCESS_WRITE) ? GSCHED_INTENT_WRITE : GSCHED_INTENT_READ;
  GschedPool *pool = gsched_storage_find_pool (batch, storage, host_pool (batch));

  if (gsched_pool_is_mapped (pool))
    return gsched_storage_acquire (batch, storage, pool, intent, error);
  return acquire_near_host (batch, storage, pool, intent, error);
}

typedef struct
{
  GschedJob job;
  GschedJob *exit;
} Entry;

/* The access to a dma-buf begins here, right after its fences were seen to have signalled, and ends with the exit. */
static void
entry_ended (GschedJob *job, const GError *error)
{
  g_autoptr (GschedJob) exit = ((Entry *) job)->exit;
  g_autoptr (GError) cause = NULL;

  if (error == NULL && job->meets_fences)
    exit->n_bracketed = gsched_use_begin_access (exit->touches, NULL, &cause);
  gsched_job_set_error (job, cause);
}

static void
add_lease_jobs (GschedTransaction *batch, GschedHostLock *lease, gboolean writes)
{
  static const GschedJobClass entry_class = { .ended = entry_ended };
  Entry *entry = gsched_transaction_add (batch, gsched_job_new (batch->engine, &entry_class, sizeof (Entry), 1));
  GschedResourceUse touch = lease->touch;

  /* Mapping only to write is an upload: the caller is trusted to replace every byte. */
  touch.flags = touch.access == GSCHED_ACCESS_WRITE ? GSCHED_USE_REPLACES : 0;
  gsched_job_add_use (&entry->job, touch);
  lease->entry = gsched_job_ref (&entry->job);

  touch.flags = GSCHED_USE_UNCHECKED | (writes ? GSCHED_USE_ANNOUNCED : 0);
  lease->exit = gsched_job_ref (add_toucher (batch, touch));
  lease->exit->meets_fences = FALSE;
  entry->exit = gsched_job_ref (lease->exit);
  gsched_job_depend_on (lease->exit, lease->entry, GSCHED_EDGE_ORDER);
  gsched_job_hold (lease->exit);
}

gboolean
gsched_host_lock_begin (GschedExtent extent, GschedAccess access, GschedHostLock *lease, GError **error)
{
  GschedTransaction batch;
  GschedJob *join = begin (&batch, extent.storage->engine, NULL, GSCHED_PRIORITY_NORMAL, error);
  GschedResourceUse touch = { NULL, extent.offset, extent.size, access, 0 };
  gboolean writes = (access & GSCHED_ACCESS_WRITE) && extent.size > 0;

  if (join == NULL)
    return FALSE;
  if (extent.size > 0 &&
      (touch.replica = gsched_storage_acquire_for_host (&batch, extent.storage, access, error)) == NULL)
    return end (&batch, join, FALSE) != NULL;

  lease->touch = touch;
  if (touch.replica != NULL)
    touch.replica->n_leases++;
  add_lease_jobs (&batch, lease, writes);
  if (writes)
    gsched_storage_commit (&batch, extent, touch.replica, join);
  gsched_transaction_end (&batch);
  return TRUE;
}

gboolean
gsched_host_lock_enter (GschedHostLock *lease, GschedRegion *region, GError **error)
{
  *region = gsched_use_region (&lease->touch);
  return gsched_region_sync (region, GSCHED_ACCESS_READ, error);
}

void
gsched_host_lock_end (GschedHostLock *lease, const GschedRegion *entered)
{
  g_autoptr (GError) error = NULL;

  if (!gsched_engine_check_process (lease->exit->engine, NULL))
    return;

  if (entered != NULL)
    gsched_region_sync (entered, GSCHED_ACCESS_WRITE, &error);
  if (lease->touch.replica != NULL)
    lease->touch.replica->n_leases--;
  gsched_job_release (lease->exit, error);
  g_clear_pointer (&lease->exit, gsched_job_unref);
  g_clear_pointer (&lease->entry, gsched_job_unref);
}
