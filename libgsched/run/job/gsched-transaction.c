/* Begins and ends batches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-transaction.h"

#include "run/memory/gsched-replica.h"

void
gsched_transaction_begin (GschedTransaction *batch, GschedEngine *engine, GschedPriority priority)
{
  gsched_lock (&engine->order_lock);
  *batch = (GschedTransaction){ .engine = engine, .priority = priority, .number = ++engine->n_batches };
}

gpointer
gsched_transaction_add (GschedTransaction *batch, gpointer job)
{
  atomic_store_explicit (&((GschedJob *) job)->priority, batch->priority, memory_order_relaxed);
  ((GschedJob *) job)->control = batch->control;
  if (batch->n_jobs < GSCHED_TRANSACTION_INLINE_JOBS)
    batch->first_jobs[batch->n_jobs++] = job;
  else
    gsched_vector_push (&batch->more_jobs, job);
  return job;
}

static void
start (GschedJob *job)
{
  gsched_job_release (job, NULL);
  gsched_job_unref (job);
}

static void
delay_intake (const GschedTransaction *batch)
{
  g_autoptr (GHashTable) own = g_hash_table_new (NULL, NULL);
  GHashTableIter iter;
  gpointer job;

  for (guint i = 0; i < batch->n_jobs; i++)
    g_hash_table_add (own, batch->first_jobs[i]);
  GSCHED_EACH (each, &batch->more_jobs)
    g_hash_table_add (own, *each);

  g_hash_table_iter_init (&iter, own);
  while (g_hash_table_iter_next (&iter, &job, NULL))
    for (guint32 i = 0; ((GschedJob *) job)->n_uses > 0 && i < gsched_job_count_predecessors (job); i++)
      if (!g_hash_table_contains (own, gsched_job_get_predecessor (job, i)))
        gsched_job_depend_on (batch->intake, gsched_job_get_predecessor (job, i), GSCHED_EDGE_ORDER);
}

void
gsched_transaction_end (GschedTransaction *batch)
{
  if (G_UNLIKELY (batch->intake != NULL))
    delay_intake (batch);
  gsched_unlock (&batch->engine->order_lock);

  GSCHED_EACH (replica, &batch->dropped)
    gsched_replica_unref (*replica);
  for (guint i = 0; i < batch->n_jobs; i++)
    start (batch->first_jobs[i]);
  GSCHED_EACH (job, &batch->more_jobs)
    start (*job);
  gsched_vector_clear (&batch->dropped);
  gsched_vector_clear (&batch->more_jobs);
}
