/* Gives replicas their memory, at once or when earlier work frees some, and takes it back after their last use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-replica.h"

#include "run/memory/gsched-shared-memory.h"

guint64
gsched_pool_round_up (const GschedPool *pool, guint64 size)
{
  return gsched_align_up (size, pool->unit->backend->alignment);
}

static GschedReplica *
replica_new (GschedPool *pool, guint64 size)
{
  GschedReplica *replica = gsched_shared_new (GschedReplica);

  gsched_engine_ref (pool->unit->engine);
  replica->pool = pool;
  replica->size = size;
  replica->coherence_bytes = pool->kind == GSCHED_MEMORY_KIND_STAGING ? pool->unit->adapter->coherence_bytes : 1;
  replica->resident.data = replica->waiting.data = replica;
  replica->written_start = size;
  return replica;
}

static gboolean
allocate (GschedReplica *replica, GError **error)
{
  replica->allocation = gsched_allocator_allocate (replica->pool->allocator, replica->size, error);
  if (replica->allocation == NULL)
    return gsched_fail_in (error, "%s: ", replica->pool->unit->id);
  replica->block = replica->allocation->block;
  replica->offset = replica->allocation->offset;
  return TRUE;
}

/* Only replicas that were dropped before it was made count: the users of later ones may be waiting for it. */
static gboolean
can_hope_locked (const GschedPool *pool, const GschedReplica *replica)
{
  return pool->retiring.head != NULL &&
         ((const GschedReplica *) pool->retiring.head->data)->retired_number <= replica->waiting_number;
}

/* Serves the waiting replicas in turn, so that a later one cannot take the room that was promised to an earlier. */
static void
serve_waiting (GschedPool *pool)
{
  for (;;)
    {
      g_autoptr (GschedJob) job = NULL;
      g_autoptr (GError) error = NULL;
      GschedReplica *replica;

      gsched_lock (&pool->lock);
      replica = g_queue_peek_head (&pool->waiting);
      if (replica != NULL && (allocate (replica, &error) || !can_hope_locked (pool, replica)))
        {
          g_queue_pop_head_link (&pool->waiting);
          job = g_steal_pointer (&replica->allocation_job);
        }
      gsched_unlock (&pool->lock);
      if (job == NULL)
        return;
      gsched_job_release (job, error);
    }
}

typedef struct
{
  GschedJob job;
  GschedPool *pool;
} Nudge;

static void
serve_after_batch (GschedJob *job, const GError *error)
{
  serve_waiting (((Nudge *) job)->pool);
}

/* The job that stands as the replica's first writer until it has memory. */
static void
wait_for_memory (GschedTransaction *batch, GschedReplica *replica)
{
  static const GschedJobClass allocation_class = { 0 }, nudge_class = { .ended = serve_after_batch };
  GschedPool *pool = replica->pool;
  GschedJob *job =
      gsched_transaction_add (batch, gsched_job_new (batch->engine, &allocation_class, sizeof (GschedJob), 1));
  Nudge *nudge = gsched_transaction_add (batch, gsched_job_new (batch->engine, &nudge_class, sizeof (Nudge), 0));

  /* The memory may have been freed since the attempt. */
  nudge->pool = pool;
  gsched_job_hold (job);
  gsched_job_add_use (job,
                      (GschedResourceUse){ replica, 0, replica->size, GSCHED_ACCESS_WRITE, GSCHED_USE_ESTABLISHES });

  gsched_lock (&pool->lock);
  replica->allocation_job = gsched_job_ref (job);
  g_queue_push_tail_link (&pool->waiting, &replica->waiting);
  gsched_unlock (&pool->lock);
}

GschedReplica *
gsched_replica_new (GschedTransaction *batch, GschedPool *pool, guint64 size, GError **error)
{
  guint64 bytes = gsched_pool_round_up (pool, size), budget = pool->budget;
  gboolean is_allocated, may_wait;
  GschedReplica *replica;

  if (pool->committed + bytes > budget)
    return gsched_fail_null (error, NO_MEMORY,
                             "%s: %" G_GUINT64_FORMAT " bytes are needed, and %" G_GUINT64_FORMAT
                             " of %" G_GUINT64_FORMAT " can be freed",
                             pool->unit->id, bytes, budget - MIN (budget, pool->committed), budget);

  replica = replica_new (pool, size);
  gsched_lock (&pool->lock);
  replica->waiting_number = pool->n_retired;
  may_wait = pool->waiting.length > 0 ||
             (pool->retiring.length > 0 &&
              (pool->unit->adapter == NULL || bytes <= pool->unit->adapter->limits.max_allocation));
  is_allocated = pool->waiting.length == 0 && allocate (replica, may_wait ? NULL : error);
  gsched_unlock (&pool->lock);
  if (!is_allocated && !may_wait)
    {
      gsched_vector_push (&batch->dropped, replica);
      return NULL;
    }
  if (!is_allocated)
    wait_for_memory (batch, replica);
  pool->committed += bytes;
  return replica;
}

GschedReplica *
gsched_replica_new_borrowed (GschedPool *pool, guint64 size, const GschedBorrowedMemory *loan)
{
  GschedReplica *replica = replica_new (pool, size);
  GschedEngine *engine = pool->unit->engine;

  replica->is_borrowed = TRUE;
  replica->loan = *loan;
  replica->borrowed = (GschedBlock){ .size = size, .mapped = loan->memory };
  replica->block = &replica->borrowed;
  if (loan->is_file)
    {
      guint64 total = atomic_fetch_add (&engine->file_bytes, size) + size, peak = engine->peak_file_bytes;

      while (peak < total && !atomic_compare_exchange_weak (&engine->peak_file_bytes, &peak, total))
        {
        }
    }
  return replica;
}

void
gsched_replica_drop (GschedTransaction *batch, GschedReplica *replica)
{
  GschedPool *pool = replica->pool;

  gsched_vector_push (&batch->dropped, replica);
  if (replica->is_borrowed)
    return;

  pool->committed -= gsched_pool_round_up (pool, replica->size);
  GSCHED_LOCKED (&pool->lock);
  if (replica->n_pins > 0)
    return;
  replica->retired_number = ++pool->n_retired;
  replica->retiring.data = replica;
  g_queue_push_tail_link (&pool->retiring, &replica->retiring);
}

/* Returns whether any replica waits for memory. */
static gboolean
stop_retiring (GschedReplica *replica)
{
  GschedPool *pool = replica->pool;
  GSCHED_LOCKED (&pool->lock);

  if (g_steal_pointer (&replica->retiring.data) != NULL)
    g_queue_unlink (&pool->retiring, &replica->retiring);
  return pool->waiting.length > 0;
}

void
gsched_replica_reclaim (GschedReplica *replica)
{
  stop_retiring (replica);
  if (!replica->is_borrowed)
    replica->pool->committed += gsched_pool_round_up (replica->pool, replica->size);
}

void
gsched_replica_detain (GschedReplica *replica)
{
  if (stop_retiring (replica))
    serve_waiting (replica->pool);
}

GschedReplica *
gsched_replica_pin (GschedReplica *replica)
{
  replica->n_pins++;
  gsched_replica_detain (replica);
  return gsched_replica_ref (replica);
}

void
gsched_replica_unpin (GschedReplica *replica)
{
  replica->n_pins--;
  gsched_replica_unref (replica);
}

GschedReplica *
gsched_replica_ref (GschedReplica *replica)
{
  return gsched_shared_ref (replica);
}

static void
replica_clear (gpointer data)
{
  GschedReplica *replica = data;
  GschedEngine *engine = replica->pool->unit->engine;
  const GschedBorrowedMemory *loan = &replica->loan;

  if (replica->allocation != NULL)
    gsched_allocator_release (replica->pool->allocator, replica->allocation);
  gsched_replica_detain (replica);

  g_clear_pointer (&replica->share, gsched_shared_memory_free);
  if (loan->is_file)
    engine->file_bytes -= replica->size;
  if (loan->release != NULL && loan->releases_on_main)
    gsched_main_queue_defer (engine->main_queue, loan->release, loan->data);
  else if (loan->release != NULL)
    loan->release (loan->data);

  if (replica->origin != NULL)
    gsched_replica_unref (replica->origin);
  if (replica->breakage != NULL)
    g_error_free (replica->breakage);
  g_clear_pointer (&replica->pulse, gsched_pending_writes_unref);
  gsched_replica_clear_marks (replica);
  gsched_job_hazards_clear (&replica->hazards);
  gsched_engine_unref (engine);
}

void
gsched_replica_unref (GschedReplica *replica)
{
  gsched_shared_unref (replica, replica_clear);
}

GschedPendingWrites *
gsched_pending_writes_new (void)
{
  return gsched_shared_new (GschedPendingWrites);
}

static void
pulse_clear (gpointer pulse)
{
  gsched_vector_clear (&((GschedPendingWrites *) pulse)->notices);
}

void
gsched_pending_writes_unref (GschedPendingWrites *pulse)
{
  gsched_shared_unref (pulse, pulse_clear);
}

void
gsched_pending_writes_listen (GschedPendingWrites *pulse, GschedNotice *notice, gboolean listens)
{
  GSCHED_LOCKED (&pulse->lock);

  if (listens)
    {
      gsched_vector_push (&pulse->notices, notice);
      return;
    }
  for (guint32 i = pulse->notices.len; i-- > 0;)
    if (pulse->notices.data[i] == notice)
      {
        pulse->notices.data[i] = pulse->notices.data[--pulse->notices.len];
        return;
      }
}

void
gsched_pending_writes_end_write (GschedPendingWrites *pulse)
{
  if (atomic_fetch_sub (&pulse->n_pending, 1) != 1)
    return;

  gsched_lock (&pulse->lock);
  GSCHED_EACH (notice, &pulse->notices)
    gsched_notice_post (*notice);
  gsched_unlock (&pulse->lock);
}
