/* Gives replicas their memory, at once or when earlier work frees some, and takes it back after their last use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-replica.h"

/* A job that looks at a pool's waiting replicas when its transaction has ended. */
typedef struct
{
  GschedJob job;
  GschedPool *pool;
} RetryJob;

static void replica_clear (gpointer data);

static GschedReplica *
replica_new (GschedPool *pool, guint64 size)
{
  GschedReplica *replica = gsched_refcounted_new (GschedReplica);
  gboolean may_be_flushed = pool->device->adapter != NULL && gsched_pool_is_mapped (pool);

  gsched_memory_manager_ref (pool->memory);
  replica->resource.clear = replica_clear;
  replica->resource.device_failure = &pool->device->failure;
  replica->resource.coherence_bytes = may_be_flushed ? pool->device->adapter->coherence_bytes : 1;
  replica->resource.memory_bytes = size;
  replica->pool = pool;
  replica->size = size;
  replica->evictable_link.data = replica;
  replica->waiting_link.data = replica;
  replica->written_start = size;
  return replica;
}

static gboolean
allocate_locked (GschedReplica *replica, guint64 budget, GError **error)
{
  gsched_assert_locked (&replica->pool->lock);
  gsched_assert (replica->allocation == NULL);

  replica->allocation = gsched_pool_allocate_locked (replica->pool, replica->resource.memory_bytes,
                                                     replica->image_alignment, budget, error);
  if (replica->allocation == NULL)
    return FALSE;

  replica->resource.block = replica->allocation->block;
  replica->resource.offset = replica->allocation->offset;
  return TRUE;
}

/* Whether memory is still to come back for a waiting replica. Only replicas that were dropped before it was made count:
 * the users of later ones may be waiting for it. */
static gboolean
expects_memory_locked (GschedPool *pool, const GschedReplica *replica)
{
  const GschedReplica *oldest = g_queue_peek_head (&pool->freeing);

  gsched_assert_locked (&pool->lock);

  return oldest != NULL && oldest->drop_number <= replica->n_dropped_before;
}

/* Returns the allocation job of the first waiting replica, if that has got its memory or never will. */
static GschedJob *
serve_first (GschedPool *pool, GError **error)
{
  GSCHED_LOCKED (&pool->lock);
  GschedReplica *replica = g_queue_peek_head (&pool->waiting);

  if (replica == NULL)
    return NULL;

  /* With nothing left to wait for, the promise is kept whatever is in use. That passes the budget only if a dropped
   * replica had to stay after a failed copy. */
  if (!expects_memory_locked (pool, replica))
    allocate_locked (replica, GSCHED_UNLIMITED, error);
  else if (!allocate_locked (replica, replica->promised_budget, NULL))
    return NULL;

  g_queue_pop_head_link (&pool->waiting);
  return g_steal_pointer (&replica->allocation_job);
}

/* Memory is given in the order asked for, so a later replica cannot take the room that was promised to an earlier. */
static void
serve_waiting (GschedPool *pool)
{
  for (;;)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GschedJob) job = serve_first (pool, &error);

      if (job == NULL)
        return;
      gsched_job_release (job, error);
    }
}

static void
retry_ended (GschedJob *job, const GError *error)
{
  serve_waiting (((RetryJob *) job)->pool);
}

/* The first of a group's jobs to begin starts the group, and a run that has only asked for memory must stay fresh. */
static gpointer
add_job_without_group (GschedTransaction *transaction, const GschedJobClass *klass, gsize size, guint32 max_uses)
{
  GschedJob *job = gsched_transaction_add_job (transaction, klass, size, max_uses);

  job->group = NULL;
  return job;
}

static void
add_retry (GschedTransaction *transaction, GschedPool *pool)
{
  static const GschedJobClass retry_class = { .ended = retry_ended };
  RetryJob *retry = add_job_without_group (transaction, &retry_class, sizeof (RetryJob), 0);

  retry->pool = pool;
}

/* Makes a held job the replica's first writer, so that all its users wait until it has memory. */
static void
wait_for_memory (GschedTransaction *transaction, GschedReplica *replica)
{
  static const GschedJobClass allocation_class = { 0 };
  GschedPool *pool = replica->pool;
  GschedJob *job = add_job_without_group (transaction, &allocation_class, sizeof (GschedJob), 1);

  /* The memory may come back before the replica is in the list, and nothing else would look again. */
  add_retry (transaction, pool);

  gsched_job_hold (job);
  gsched_job_add_use (job, gsched_replica_use (replica, 0, replica->size, GSCHED_ACCESS_WRITE, GSCHED_USE_ESTABLISHES));

  GSCHED_LOCKED (&pool->lock);

  replica->allocation_job = gsched_job_ref (job);
  g_queue_push_tail_link (&pool->waiting, &replica->waiting_link);
}

/* Returns FALSE if the replica has no memory and cannot expect any. Without memory it must wait. */
static gboolean
try_allocate (GschedReplica *replica, gboolean *must_wait, GError **error)
{
  GschedPool *pool = replica->pool;
  GSCHED_LOCKED (&pool->lock);
  gboolean can_ever_fit =
      gsched_pool_round_up (pool, replica->resource.memory_bytes) <= gsched_pool_get_max_allocation (pool);

  replica->n_dropped_before = pool->n_dropped;

  /* Nobody overtakes a waiting replica. */
  *must_wait = !g_queue_is_empty (&pool->waiting);
  if (*must_wait)
    return TRUE;

  if (!can_ever_fit || g_queue_is_empty (&pool->freeing))
    return allocate_locked (replica, GSCHED_UNLIMITED, error);

  *must_wait = !allocate_locked (replica, replica->promised_budget, NULL);
  return TRUE;
}

static void
set_layout (GschedReplica *replica, const GschedReplicaRequest *request)
{
  gsched_assert (request->image_alignment == 0 || replica->pool->kind == GSCHED_MEMORY_KIND_DEVICE);

  replica->resource.memory_bytes = request->memory_bytes;
  replica->image_alignment = request->image_alignment;
  if (request->image == NULL)
    return;

  gsched_assert (request->image_alignment > 0 && gsched_image_type_get_linear_bytes (request->image) == request->size);
  replica->image_type = *request->image;
  replica->resource.image = &replica->image_type;
}

GschedReplica *
gsched_replica_new_full (GschedTransaction *transaction,
                         GschedPool *pool,
                         const GschedReplicaRequest *request,
                         GError **error)
{
  guint64 bytes = gsched_pool_round_up (pool, request->memory_bytes);
  guint64 budget = pool->budget;
  GschedReplica *replica;
  gboolean must_wait;

  gsched_assert_locked (&transaction->system->order_lock);
  gsched_assert (request->size > 0);

  if (G_UNLIKELY (pool->committed + bytes > budget) && bytes <= budget && pool->memory->reclaim != NULL)
    pool->memory->reclaim (transaction, pool, budget - bytes);
  if (transaction->is_accepted)
    budget = MAX (budget, pool->committed + bytes);
  if (pool->committed + bytes > budget)
    return gsched_fail_null (error, NO_MEMORY,
                             "%s: %" PRIu64 " bytes are needed, and %" PRIu64 " of %" PRIu64 " can be freed",
                             pool->device->id, bytes, budget - MIN (budget, pool->committed), budget);

  replica = replica_new (pool, request->size);
  set_layout (replica, request);
  replica->promised_budget = budget;
  if (!try_allocate (replica, &must_wait, error))
    {
      gsched_vector_push (&transaction->dropped, &replica->resource);
      return NULL;
    }

  if (must_wait)
    wait_for_memory (transaction, replica);
  pool->committed += bytes;
  return replica;
}

GschedReplica *
gsched_replica_new (GschedTransaction *transaction, GschedPool *pool, guint64 size, GError **error)
{
  GschedReplicaRequest request = { .size = size, .memory_bytes = size };

  return gsched_replica_new_full (transaction, pool, &request, error);
}

static void
count_file_bytes (GschedMemoryManager *memory, guint64 size)
{
  guint64 total = atomic_fetch_add (&memory->file_bytes, size) + size;
  guint64 peak = memory->peak_file_bytes;

  while (peak < total)
    if (atomic_compare_exchange_weak (&memory->peak_file_bytes, &peak, total))
      return;
}

GschedReplica *
gsched_replica_new_borrowed (GschedPool *pool, guint64 size, const GschedBorrowedMemory *borrowed)
{
  GschedReplica *replica = replica_new (pool, size);

  replica->is_borrowed = TRUE;
  replica->borrowed = *borrowed;
  replica->borrowed_block = (GschedBlock){ .size = size, .mapped = borrowed->memory };
  replica->resource.block = &replica->borrowed_block;
  if (borrowed->is_file)
    count_file_bytes (pool->memory, size);
  return replica;
}

void
gsched_replica_drop (GschedTransaction *transaction, GschedReplica *replica)
{
  GschedPool *pool = replica->pool;

  gsched_assert_locked (&transaction->system->order_lock);
  gsched_assert (replica->storage == NULL);

  gsched_vector_push (&transaction->dropped, &replica->resource);
  if (replica->is_borrowed)
    return;

  gsched_assert (pool->committed >= gsched_pool_round_up (pool, replica->resource.memory_bytes));
  pool->committed -= gsched_pool_round_up (pool, replica->resource.memory_bytes);

  GSCHED_LOCKED (&pool->lock);

  gsched_assert (replica->freeing_link.data == NULL);

  /* The host decides when this memory comes back, and it may first wait for work that needs the room. */
  if (replica->allocation != NULL && (replica->n_pins > 0 || replica->n_host_locks > 0))
    {
      gsched_allocator_exempt (pool->allocator, replica->allocation);
      return;
    }

  replica->drop_number = ++pool->n_dropped;
  replica->freeing_link.data = replica;
  g_queue_push_tail_link (&pool->freeing, &replica->freeing_link);
}

/* Returns whether any replica waits for memory. */
static gboolean
leave_freeing_list (GschedReplica *replica)
{
  GschedPool *pool = replica->pool;
  GSCHED_LOCKED (&pool->lock);

  if (replica->freeing_link.data != NULL)
    g_queue_unlink (&pool->freeing, &replica->freeing_link);
  replica->freeing_link.data = NULL;
  return !g_queue_is_empty (&pool->waiting);
}

void
gsched_replica_undrop (GschedTransaction *transaction, GschedReplica *replica)
{
  gsched_assert_locked (&transaction->system->order_lock);

  gsched_replica_ref (replica);

  /* Those that wait for its memory must look again, since that no longer comes back. */
  if (leave_freeing_list (replica))
    add_retry (transaction, replica->pool);
  if (!replica->is_borrowed)
    replica->pool->committed += gsched_pool_round_up (replica->pool, replica->resource.memory_bytes);
}

void
gsched_replica_postpone_freeing (GschedReplica *replica)
{
  if (leave_freeing_list (replica))
    serve_waiting (replica->pool);
}

GschedReplica *
gsched_replica_pin (GschedReplica *replica)
{
  GschedPool *pool = replica->pool;

  /* A callback pins its argument when it runs, which may be long after later work has evicted it. */
  gsched_lock (&pool->lock);
  replica->n_pins++;
  if (replica->freeing_link.data != NULL)
    gsched_allocator_exempt (pool->allocator, replica->allocation);
  gsched_unlock (&pool->lock);

  gsched_replica_postpone_freeing (replica);
  return gsched_replica_ref (replica);
}

void
gsched_replica_unpin (GschedReplica *replica)
{
  gsched_assert (replica->n_pins > 0);

  replica->n_pins--;
  gsched_replica_unref (replica);
}

static void
return_borrowed_memory (const GschedReplica *replica)
{
  const GschedBorrowedMemory *borrowed = &replica->borrowed;
  GschedMemoryManager *memory = replica->pool->memory;

  if (borrowed->is_file)
    memory->file_bytes -= replica->size;
  if (borrowed->release == NULL)
    return;

  if (borrowed->releases_on_main)
    gsched_main_queue_defer (memory->system->main_queue, borrowed->release, borrowed->data);
  else
    borrowed->release (borrowed->data);
}

static void
replica_clear (gpointer data)
{
  GschedReplica *replica = data;
  GschedPool *pool = replica->pool;

  gsched_assert (replica->storage == NULL && replica->allocation_job == NULL);
  gsched_assert (replica->n_pins == 0 && replica->n_host_locks == 0);

  /* The memory goes back before the replica leaves the list, so that a waiting one does not give up in between. */
  if (replica->allocation != NULL)
    gsched_allocator_release (pool->allocator, replica->allocation);
  if (leave_freeing_list (replica))
    serve_waiting (pool);

  /* GPUs' views of borrowed memory go before that does. */
  gsched_resource_forget_jobs (&replica->resource);
  gsched_resource_clear (&replica->resource);
  return_borrowed_memory (replica);

  g_clear_pointer (&replica->origin, gsched_replica_unref);
  gsched_memory_manager_unref (pool->memory);
}
