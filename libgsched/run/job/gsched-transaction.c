/* Begins and ends transactions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-transaction.h"

void
gsched_transaction_begin (GschedTransaction *transaction, GschedJobSystem *system, GschedPriority priority)
{
  gsched_lock (&system->order_lock);
  system->n_transactions++;
  *transaction = (GschedTransaction){ .system = system, .priority = priority, .number = system->n_transactions };
}

GschedJob *
gsched_transaction_add (GschedTransaction *transaction, GschedJob *job)
{
  gsched_assert_locked (&transaction->system->order_lock);

  atomic_store_explicit (&job->priority, transaction->priority, memory_order_relaxed);
  job->group = transaction->group;
  if (transaction->n_jobs < GSCHED_TRANSACTION_INLINE_JOBS)
    transaction->first_jobs[transaction->n_jobs++] = job;
  else
    gsched_vector_push (&transaction->more_jobs, job);
  return job;
}

gpointer
gsched_transaction_add_job (GschedTransaction *transaction, const GschedJobClass *klass, gsize size, guint32 max_uses)
{
  return gsched_transaction_add (transaction, gsched_job_new (transaction->system, klass, size, max_uses));
}

GschedJob *
gsched_transaction_add_join (GschedTransaction *transaction)
{
  return gsched_transaction_add (transaction, gsched_job_new_join (transaction->system));
}

static guint
count_jobs (const GschedTransaction *transaction)
{
  return transaction->n_jobs + transaction->more_jobs.len;
}

static GschedJob *
get_job (const GschedTransaction *transaction, guint index)
{
  if (index < transaction->n_jobs)
    return transaction->first_jobs[index];
  return transaction->more_jobs.data[index - transaction->n_jobs];
}

/* Makes the gate wait for each job of an earlier transaction that this one's work waits for. */
static void
link_copy_gate (const GschedTransaction *transaction)
{
  g_autoptr (GHashTable) own = g_hash_table_new (NULL, NULL);

  for (guint index = 0; index < count_jobs (transaction); index++)
    g_hash_table_add (own, get_job (transaction, index));

  for (guint index = 0; index < count_jobs (transaction); index++)
    {
      const GschedJob *job = get_job (transaction, index);

      if (job->n_uses == 0)
        continue;
      for (guint32 i = 0; i < gsched_job_count_predecessors (job); i++)
        {
          GschedJob *earlier = gsched_job_get_predecessor (job, i);

          if (!g_hash_table_contains (own, earlier))
            gsched_job_depend_on (transaction->copy_gate, earlier, GSCHED_EDGE_ORDER);
        }
    }
}

void
gsched_transaction_end (GschedTransaction *transaction)
{
  gsched_assert_locked (&transaction->system->order_lock);

  if (G_UNLIKELY (transaction->copy_gate != NULL))
    link_copy_gate (transaction);
  gsched_unlock (&transaction->system->order_lock);

  /* Memory is freed first, since the new jobs may be waiting for it. */
  GSCHED_EACH (resource, &transaction->dropped)
    gsched_resource_unref (*resource);

  for (guint index = 0; index < count_jobs (transaction); index++)
    {
      GschedJob *job = get_job (transaction, index);

      gsched_job_release (job, NULL);
      gsched_job_unref (job);
    }

  gsched_vector_clear (&transaction->dropped);
  gsched_vector_clear (&transaction->more_jobs);
}
