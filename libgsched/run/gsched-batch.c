/* Begins and ends batches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-batch.h"

#include "run/gsched-replica.h"

void
gsched_batch_begin (GschedBatch *batch, GschedEngine *engine, GschedPriority priority)
{
  gsched_lock (&engine->order_lock);
  *batch = (GschedBatch){ .engine = engine, .priority = priority, .number = ++engine->n_batches };
}

gpointer
gsched_batch_add (GschedBatch *batch, gpointer job)
{
  atomic_store_explicit (&((GschedJob *) job)->priority, batch->priority, memory_order_relaxed);
  ((GschedJob *) job)->control = batch->control;
  if (batch->n_jobs < GSCHED_BATCH_INLINE_JOBS)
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

void
gsched_batch_end (GschedBatch *batch)
{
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
