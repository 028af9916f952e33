/* Makes and frees jobs, and sets what any thread may set on one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job.h"

gpointer
gsched_job_new (GschedJobSystem *system, const GschedJobClass *klass, gsize size, guint32 max_uses)
{
  gsize uses_offset = gsched_align_up (size, sizeof (guint64));
  GschedJob *job = g_malloc (uses_offset + max_uses * sizeof (GschedResourceUse));

  gsched_assert (size >= sizeof (GschedJob));
  gsched_assert (klass->describe == NULL || klass->prepare == NULL);

  memset (job, 0, size);
  job->klass = klass;
  job->system = system;
  job->uses = G_STRUCT_MEMBER_P (job, uses_offset);
  atomic_init (&job->priority, GSCHED_PRIORITY_LOW);
  atomic_init (&job->n_blockers, 1);
  /* One reference is the caller's, and gsched_job_end() drops the other. */
  atomic_init (&job->references, 2);
  atomic_fetch_add_explicit (&system->n_unfinished, 1, memory_order_relaxed);
  return job;
}

gpointer
gsched_job_new_part (GschedJob *whole, const GschedJobClass *klass, gsize size, guint32 max_uses)
{
  GschedJob *job = gsched_job_new (whole->system, klass, size, max_uses);

  gsched_assert (whole->has_begun && !gsched_job_has_ended (whole));

  job->whole = whole;
  job->group = whole->group;
  job->has_marked = TRUE;
  gsched_job_raise_priority (job, whole->priority);
  return job;
}

GschedJob *
gsched_job_new_join (GschedJobSystem *system)
{
  static const GschedJobClass join_class = { .only_joins = TRUE };

  return gsched_job_new (system, &join_class, sizeof (GschedJob), 0);
}

GschedJob *
gsched_job_new_latch (GschedJobSystem *system)
{
  static const GschedJobClass latch_class = { 0 };

  return gsched_job_new (system, &latch_class, sizeof (GschedJob), 0);
}

GschedJob *
gsched_job_ref (GschedJob *job)
{
  atomic_fetch_add_explicit (&job->references, 1, memory_order_relaxed);
  return job;
}

void
gsched_job_unref (GschedJob *job)
{
  if (atomic_fetch_sub (&job->references, 1) != 1)
    return;

  gsched_assert (job->state == GSCHED_JOB_SETTLED);

  if (job->error != NULL)
    g_error_free (job->error);
  g_free (job);
}

void
gsched_jobs_clear (GschedJobs *jobs)
{
  GSCHED_EACH (job, jobs)
    gsched_job_unref (*job);
  gsched_vector_clear (jobs);
}

void
gsched_job_hold (GschedJob *job)
{
  gsched_assert (job->state != GSCHED_JOB_ISSUED);

  atomic_fetch_add_explicit (&job->n_blockers, 1, memory_order_relaxed);
}

void
gsched_job_set_error (GschedJob *job, const GError *error)
{
  if (error == NULL || job->error != NULL)
    return;

  /* Under the lock, so that a job that has succeeded stays so. */
  GSCHED_LOCKED (&job->lock);

  if (!gsched_job_has_ended (job) && job->error == NULL)
    job->error = g_error_copy (error);
}

void
gsched_job_set_notice (GschedJob *job, GschedNotice *notice)
{
  gboolean has_ended;

  gsched_lock (&job->lock);
  gsched_assert (job->notice == NULL);
  has_ended = gsched_job_has_ended (job);
  if (!has_ended)
    job->notice = gsched_notice_ref (notice);
  gsched_unlock (&job->lock);

  if (has_ended)
    gsched_notice_post (notice);
}

gboolean
gsched_job_raise_priority (GschedJob *job, GschedPriority priority)
{
  GschedPriority present = job->priority;

  while (present < priority)
    if (atomic_compare_exchange_weak (&job->priority, &present, priority))
      return TRUE;
  return FALSE;
}

void
gsched_job_list_predecessors (GschedJob *job, GschedJobs *jobs)
{
  GSCHED_LOCKED (&job->lock);

  if (gsched_job_has_ended (job))
    return;
  for (guint32 i = 0; i < gsched_job_count_predecessors (job); i++)
    gsched_vector_push (jobs, gsched_job_ref (gsched_job_get_predecessor (job, i)));
}
