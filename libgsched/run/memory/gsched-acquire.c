/* Brings a storage's bytes to a pool, and keeps its replicas coherent: many may be read, and a write leaves one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-acquire.h"

#include "run/memory/gsched-conversion.h"
#include "run/memory/gsched-eviction.h"
#include "run/memory/gsched-import.h"
#include "run/memory/gsched-transfer.h"

GschedPool *
gsched_storage_find_pool (GschedTransaction *transaction, GschedStorage *storage, GschedPool *wanted)
{
  const GschedReplica *nearest;

  gsched_storage_drop_bad_replicas (transaction, storage);
  if (storage->replicas == NULL)
    return wanted;

  nearest = gsched_storage_find_nearest (storage, wanted);
  return gsched_replica_is_image (nearest) ? gsched_image_choose_linear_pool (nearest) : nearest->pool;
}

void
gsched_storage_reserve (GschedTransaction *transaction,
                        GschedStorage *storage,
                        const GschedPool *pool,
                        const GschedImageType *image)
{
  GschedReplica *replica = gsched_storage_find_replica (storage, pool, image);

  if (replica != NULL)
    replica->last_transaction = transaction->number;
}

static GschedReplica *
new_replica_with_room (GschedTransaction *transaction,
                       GschedStorage *storage,
                       GschedPool *pool,
                       const GschedReplicaRequest *request,
                       GError **error)
{
  guint64 bytes = gsched_pool_round_up (pool, request->memory_bytes);
  guint64 budget = pool->budget;
  GschedReplica *replica;

  /* Nothing is evicted for what could never fit. */
  if (bytes <= budget && pool->committed + bytes > budget)
    gsched_pool_evict (transaction, pool, pool->committed + bytes - budget);
  replica = gsched_storage_new_replica (transaction, storage, pool, request, NULL);
  if (replica != NULL)
    return replica;

  /* The driver may have less than the budget says. */
  if (pool->committed + bytes <= budget)
    gsched_pool_evict (transaction, pool, bytes);
  return gsched_storage_new_replica (transaction, storage, pool, request, error);
}

static gboolean
check_shared_replica (const GschedStorage *storage, GschedIntent intent, GError **error)
{
  if (!gsched_propagate_copy (error, gsched_resource_get_defect (&storage->shared_replica->resource)))
    return FALSE;
  return intent == GSCHED_INTENT_READ || gsched_storage_check_writable (storage, error);
}

static gboolean
serves (const GschedReplica *replica, GschedIntent intent)
{
  return intent == GSCHED_INTENT_READ || !replica->is_borrowed || replica->borrowed.is_writable;
}

static void
mark_used (GschedTransaction *transaction, GschedReplica *replica)
{
  GQueue *evictable = &replica->pool->evictable;

  replica->last_transaction = transaction->number;
  if (!gsched_replica_is_evictable (replica) || evictable->tail == &replica->evictable_link)
    return;
  g_queue_unlink (evictable, &replica->evictable_link);
  g_queue_push_tail_link (evictable, &replica->evictable_link);
}

GschedReplica *
gsched_storage_acquire (
    GschedTransaction *transaction, GschedStorage *storage, GschedPool *pool, GschedIntent intent, GError **error)
{
  GschedReplica *replica;

  gsched_assert (storage->size > 0 && pool->device->backend != NULL);

  gsched_storage_drop_bad_replicas (transaction, storage);

  /* A GPU uses shared memory where it lies, if it can. */
  if (G_UNLIKELY (storage->shared_replica != NULL))
    {
      if (!check_shared_replica (storage, intent, error))
        return NULL;
      if (gsched_replica_import_into_pool (storage->shared_replica, pool))
        return storage->shared_replica;
    }

  replica = gsched_storage_find_replica (storage, pool, NULL);
  if (replica == NULL || !serves (replica, intent))
    {
      GschedReplicaRequest request = gsched_storage_get_request (storage);

      replica = new_replica_with_room (transaction, storage, pool, &request, error);
      /* A replacement has no contents yet, so it joins the storage only when it is committed. */
      if (replica == NULL || intent == GSCHED_INTENT_REPLACE)
        return replica;
      if (!gsched_storage_replicate (transaction, storage, replica, error))
        return NULL;
    }

  mark_used (transaction, replica);
  return replica;
}

GschedReplica *
gsched_storage_acquire_shared (GschedTransaction *transaction, GschedStorage *storage, GError **error)
{
  gsched_assert (storage->shared_replica != NULL);

  gsched_storage_drop_bad_replicas (transaction, storage);
  if (!check_shared_replica (storage, GSCHED_INTENT_WRITE, error))
    return NULL;
  return storage->shared_replica;
}

GschedReplica *
gsched_storage_acquire_near_host (
    GschedTransaction *transaction, GschedStorage *storage, GschedPool *source, GschedIntent intent, GError **error)
{
  GschedMemoryManager *memory = storage->memory;

  /* A discrete GPU copies straight into its staging memory, which the host can then use as it is. */
  if (!gsched_pool_is_mapped (source))
    {
      GschedPool *staging = gsched_memory_manager_get_staging_pool (memory, source->device);
      GschedReplica *replica = gsched_storage_acquire (transaction, storage, staging, intent, NULL);

      if (replica != NULL)
        return replica;
    }
  return gsched_storage_acquire (transaction, storage, &memory->pools[GSCHED_HOST], intent, error);
}

GschedReplica *
gsched_storage_acquire_for_host (GschedTransaction *transaction,
                                 GschedStorage *storage,
                                 GschedAccess access,
                                 GError **error)
{
  GschedPool *pool = gsched_storage_find_pool (transaction, storage, &storage->memory->pools[GSCHED_HOST]);

  if (gsched_pool_is_mapped (pool))
    return gsched_storage_acquire (transaction, storage, pool, gsched_intent_for_access (access), error);
  return gsched_storage_acquire_near_host (transaction, storage, pool, gsched_intent_for_access (access), error);
}

static GschedReplica *
add_image (GschedTransaction *transaction,
           GschedStorage *storage,
           GschedPool *pool,
           const GschedImageType *image,
           GError **error)
{
  GschedBackend *backend = pool->device->backend;
  GschedReplicaRequest request = { .size = storage->size, .image = image };
  GschedImageMemory memory;
  GschedReplica *replica;

  if (!backend->klass->measure_image (backend, image, &memory, error))
    return NULL;
  request.memory_bytes = memory.bytes;
  request.image_alignment = memory.alignment;

  /* Where the pool cannot hold both layouts, this evicts the linear bytes, which are then converted from the host. */
  replica = new_replica_with_room (transaction, storage, pool, &request, error);
  if (replica == NULL || !gsched_storage_replicate (transaction, storage, replica, error))
    return NULL;
  return replica;
}

GschedReplica *
gsched_storage_acquire_image (GschedTransaction *transaction,
                              GschedStorage *storage,
                              GschedPool *pool,
                              const GschedImageType *image,
                              GschedAccess access,
                              GError **error)
{
  const GschedReplica *shared = storage->shared_replica;
  GschedReplica *replica;

  gsched_assert (storage->size > 0 && pool->kind == GSCHED_MEMORY_KIND_DEVICE && pool->device->backend != NULL);

  gsched_storage_drop_bad_replicas (transaction, storage);
  if (shared != NULL && !check_shared_replica (storage, gsched_intent_for_access (access), error))
    return NULL;

  replica = gsched_storage_find_replica (storage, pool, image);
  if (replica == NULL)
    replica = add_image (transaction, storage, pool, image, error);
  if (replica != NULL)
    mark_used (transaction, replica);
  return replica;
}

void
gsched_storage_abandon (GschedTransaction *transaction, GschedReplica *replica)
{
  if (replica->storage == NULL)
    gsched_replica_drop (transaction, replica);
}

/* Brings what was written in @from to another replica that must stay up to date. */
static void
copy_back (GschedTransaction *transaction, GschedExtent extent, GschedReplica *from, GschedReplica *to, GschedJob *join)
{
  const GschedSharedMemory *shared = to->resource.shared;
  /* Others cannot see failed ranges, so the bytes of failed work must not reach them. */
  gboolean is_checked = shared != NULL && (gsched_shared_memory_is_volatile (shared) || !from->was_copied);
  guint64 size = gsched_extent_get_span (extent).size;
  GschedResourceUse source =
      gsched_replica_use (from, extent.offset, size, GSCHED_ACCESS_READ, is_checked ? 0 : GSCHED_USE_UNCHECKED);
  GschedResourceUse target = gsched_replica_use (to, extent.offset, size, GSCHED_ACCESS_WRITE, GSCHED_USE_ANNOUNCED);
  gboolean is_added;
  g_autoptr (GError) error = NULL;
  GschedJob *failure;

  if (gsched_extent_is_strided (extent))
    {
      /* These are the mapped rows of a dma-buf that the host reaches through a copy. The gaps are the owner's. */
      GschedBox box = gsched_extent_get_box (extent, GSCHED_BOX_FROM);

      gsched_assert (is_checked && box.n_axes == 1);

      box.axes[0].strides[GSCHED_BOX_TO] = extent.row_stride;
      is_added = gsched_add_box_transfer (transaction, source, target, &box, NULL, join, &error);
    }
  else
    {
      target.flags |= GSCHED_USE_CARRIES;
      is_added = gsched_add_converting_transfer (transaction, source, target, NULL, join, &error);
    }
  if (is_added)
    return;

  /* The driver has no memory for the copy. It is too late to refuse the work, so the bytes that the copy should have
   * brought fail in its place. */
  failure = gsched_add_failed_write (transaction, to, extent, target.flags, error);
  gsched_job_depend_on (join, failure, GSCHED_EDGE_DATA);
}

void
gsched_storage_commit (GschedTransaction *transaction, GschedExtent extent, GschedReplica *replica, GschedJob *join)
{
  GschedStorage *storage = extent.storage;

  gsched_assert_locked (&transaction->system->order_lock);
  gsched_assert (replica->storage == storage || replica->storage == NULL);

  transaction->is_accepted = TRUE;
  gsched_replica_note_write (replica, extent);

  /* Two slices of one storage were written in different pools, and the first commit chose the replica that stays. */
  if (storage->committed_transaction == transaction->number && replica->storage == NULL)
    {
      for (GschedReplica *kept = storage->replicas; kept != NULL; kept = kept->next)
        {
          copy_back (transaction, extent, replica, kept, join);

          /* A replica that was copied from this one can lose nothing by going back to it. */
          if (kept->origin != replica)
            gsched_replica_note_write (kept, extent);
        }
      return;
    }

  if (storage->committed_transaction != transaction->number)
    storage->version++;
  storage->committed_transaction = transaction->number;
  if (replica->storage == NULL)
    gsched_storage_attach (storage, replica);
  g_clear_error (&storage->loss);

  /* Shared memory is kept up to date. Every other replica goes. */
  for (GschedReplica *other = storage->replicas, *next; other != NULL; other = next)
    {
      next = other->next;
      if (other == replica)
        continue;
      if (other == storage->shared_replica)
        copy_back (transaction, extent, replica, other, join);
      else
        gsched_storage_detach (transaction, other);
    }
}

void
gsched_storage_fail_write (GschedTransaction *transaction, GschedExtent extent, const GError *error, GschedJob *join)
{
  GschedStorage *storage = extent.storage;

  gsched_assert_locked (&transaction->system->order_lock);

  storage->version++;
  if (storage->replicas == NULL && storage->loss == NULL)
    storage->loss = g_error_copy (error);

  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      GschedJob *failure =
          gsched_add_failed_write (transaction, replica, extent, GSCHED_USE_FRESH | GSCHED_USE_ANNOUNCED, error);

      gsched_job_depend_on (join, failure, GSCHED_EDGE_DATA);
    }
}
