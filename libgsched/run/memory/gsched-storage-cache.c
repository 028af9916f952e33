/* Lists the storages that caches hold, and discards those that nobody else needs, the oldest first.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-storage-cache.h"

/* A holder may take an ordinary reference just after this has looked. It checks the version when it submits work. */
static gboolean
is_only_cached (const GschedStorage *storage)
{
  return atomic_load (gsched_refcounted_count (storage)) == storage->n_cache_refs;
}

static gboolean
frees_room_in (const GschedTransaction *transaction, const GschedStorage *storage, const GschedPool *pool)
{
  gboolean is_in_pool = FALSE;

  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      if (replica->last_transaction == transaction->number)
        return FALSE;
      is_in_pool |= pool == NULL || replica->pool == pool;
    }
  return is_in_pool;
}

static void
discard_if_unused (GschedTransaction *transaction, GschedStorage *storage, const GschedPool *pool)
{
  if (!is_only_cached (storage) || !frees_room_in (transaction, storage, pool))
    return;
  gsched_storage_discard (transaction, storage);
  storage->version++;
}

static void
reclaim (GschedTransaction *transaction, GschedPool *pool, guint64 goal)
{
  gsched_assert_locked (&transaction->system->order_lock);

  for (GList *link = pool->memory->cached.head; link != NULL && pool->committed > goal; link = link->next)
    discard_if_unused (transaction, link->data, pool);
}

GschedStorage *
gsched_storage_cache_ref (GschedStorage *storage)
{
  GschedMemoryManager *memory = storage->memory;
  GSCHED_LOCKED (&memory->system->order_lock);

  gsched_assert (storage->shared_replica == NULL);

  memory->reclaim = reclaim;
  if (storage->n_cache_refs == 0)
    {
      g_queue_push_tail (&memory->cached, storage);
      storage->cached_link = memory->cached.tail;
    }
  storage->n_cache_refs++;
  return gsched_storage_ref (storage);
}

void
gsched_storage_cache_unref (GschedStorage *storage)
{
  GschedMemoryManager *memory = storage->memory;

  gsched_lock (&memory->system->order_lock);
  gsched_assert (storage->n_cache_refs > 0);
  storage->n_cache_refs--;
  if (storage->n_cache_refs == 0)
    g_queue_delete_link (&memory->cached, g_steal_pointer (&storage->cached_link));
  gsched_unlock (&memory->system->order_lock);

  gsched_storage_unref (storage);
}

void
gsched_storage_cache_trim (GschedMemoryManager *memory, GschedPool *pool)
{
  GschedTransaction transaction;

  if (!gsched_job_system_check_process (memory->system, NULL))
    return;

  gsched_transaction_begin (&transaction, memory->system, GSCHED_PRIORITY_NORMAL);
  for (GList *link = memory->cached.head; link != NULL; link = link->next)
    discard_if_unused (&transaction, link->data, pool);
  gsched_transaction_end (&transaction);
}
