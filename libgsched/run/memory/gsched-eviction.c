/* Chooses what to evict: first what only caches hold, then replicas that need no copy, then the least recently used.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-eviction.h"

static gboolean
needs_copy (const GschedReplica *replica)
{
  const GschedStorage *storage = replica->storage;

  return storage->contents != GSCHED_CONTENTS_SCRATCH && storage->replicas->next == NULL;
}

static gboolean
copy_to_pool (GschedTransaction *transaction, GschedStorage *storage, GschedPool *pool)
{
  GschedReplicaRequest request = gsched_storage_get_request (storage);
  GschedReplica *copy = gsched_storage_new_replica (transaction, storage, pool, &request, NULL);

  if (copy == NULL)
    return FALSE;
  return gsched_storage_replicate (transaction, storage, copy, NULL);
}

/* Staging memory is tried first, since the GPU gets bytes back soonest from there, and can convert an image into it. */
static gboolean
copy_to_host (GschedTransaction *transaction, const GschedReplica *replica)
{
  GschedMemoryManager *memory = replica->pool->memory;
  GschedPool *staging = gsched_memory_manager_get_staging_pool (memory, replica->pool->device);
  gboolean needs_staging = !gsched_pool_is_mapped (replica->pool) || gsched_replica_is_image (replica);

  if (needs_staging && copy_to_pool (transaction, replica->storage, staging))
    return TRUE;
  return copy_to_pool (transaction, replica->storage, &memory->pools[GSCHED_HOST]);
}

/* If the host has no room for its bytes, the replica stays. */
static void
evict (GschedTransaction *transaction, GschedReplica *replica)
{
  /* Another replica counts only if it is good, and this one may turn out to be bad itself. */
  gsched_storage_drop_bad_replicas (transaction, replica->storage);
  if (replica->storage == NULL)
    return;

  /* Making room for the copy must not discard its source. */
  replica->last_transaction = transaction->number;
  if (needs_copy (replica) && !copy_to_host (transaction, replica))
    return;
  gsched_storage_detach (transaction, replica);
}

static void
evict_down_to (GschedTransaction *transaction, GschedPool *pool, guint64 goal, gboolean may_copy)
{
  for (GList *link = pool->evictable.head, *next; link != NULL && pool->committed > goal; link = next)
    {
      GschedReplica *replica = link->data;
      gboolean is_in_use = replica->last_transaction == transaction->number || replica->n_host_locks > 0;

      next = link->next;
      if (!is_in_use && (may_copy || !needs_copy (replica)))
        evict (transaction, replica);

      /* The next may have gone with it, as a bad replica of the same storage. */
      if (next != NULL && ((GschedReplica *) next->data)->storage == NULL)
        next = pool->evictable.head;
    }
}

void
gsched_pool_evict (GschedTransaction *transaction, GschedPool *pool, guint64 bytes)
{
  guint64 goal = pool->committed - MIN (pool->committed, bytes);

  gsched_assert_locked (&transaction->system->order_lock);

  if (pool->memory->reclaim != NULL)
    pool->memory->reclaim (transaction, pool, goal);
  evict_down_to (transaction, pool, goal, FALSE);
  evict_down_to (transaction, pool, goal, TRUE);
}
