/* Passes a job's failure on to its dependents.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-failure.h"

#include "run/job/gsched-strided-use.h"

/* Starts the job's group, so that it can no longer be withdrawn. Returns FALSE if it has been. */
static gboolean
start_group (GschedJob *job)
{
  int state = GSCHED_GROUP_FRESH;

  if (job->group == NULL)
    return TRUE;
  if (atomic_compare_exchange_strong (&job->group->state, &state, GSCHED_GROUP_STARTED))
    return TRUE;
  return state == GSCHED_GROUP_STARTED;
}

static gboolean
check_use (const GschedJob *job, const GschedResourceUse *use, GError **error)
{
  if (G_UNLIKELY (use->flags & GSCHED_USE_STRIDED))
    return gsched_strided_use_check (job, use, error);
  return gsched_use_check (use, error);
}

gboolean
gsched_job_check_inputs (GschedJob *job, GError **error)
{
  gboolean is_withdrawn = !start_group (job);
  gboolean has_work = job->runner != NULL || job->klass->start != NULL;

  /* A job that only waits has nothing to cancel. */
  if (is_withdrawn || (has_work && gsched_job_is_cancelled (job)))
    {
      g_propagate_error (error, gsched_cancelled_error_new ());
      return FALSE;
    }

  for (guint32 i = 0; i < job->n_uses; i++)
    if (job->uses[i].resource != NULL && !check_use (job, &job->uses[i], error))
      return FALSE;
  return TRUE;
}

static gboolean
updates_callers_buffers (const GschedJob *job)
{
  for (const GschedResourceUse *use = job->uses; use < job->uses + job->n_uses; use++)
    if ((use->flags & GSCHED_USE_ANNOUNCED) && !(use->flags & GSCHED_USE_OWN))
      return TRUE;
  return FALSE;
}

void
gsched_job_set_may_have_run (GschedJob *job, gboolean may_have_run)
{
  gsched_assert (job->may_have_run != may_have_run);

  job->may_have_run = may_have_run;
  if (job->group == NULL || !updates_callers_buffers (job))
    return;
  if (may_have_run)
    job->group->n_updaters++;
  else
    job->group->n_updaters--;
}

/* Whether the bytes that a failed job should have written are still the buffer's earlier ones. */
static gboolean
leaves_intact (const GschedJob *job, const GschedResourceUse *use)
{
  if (job->may_have_run || (use->flags & (GSCHED_USE_OWN | GSCHED_USE_FRESH)))
    return FALSE;
  /* Beginning cleared the earlier failed ranges, so what they said is no longer known. */
  if (job->has_begun && (use->flags & GSCHED_USE_REPLACES))
    return FALSE;
  /* A run counts as one piece of work: earlier batches may have got halfway. */
  if (job->group != NULL && job->group->n_updaters > 0)
    return FALSE;
  /* A copy that keeps two replicas alike may be skipped only if the write that it was to bring never happened. */
  if (use->flags & GSCHED_USE_CARRIES)
    return gsched_use_has_only_intact_failures (&job->uses[0]);
  return TRUE;
}

void
gsched_job_mark_writes_failed (GschedJob *job)
{
  gboolean is_withdrawn;

  gsched_assert (job->error != NULL);

  if (job->has_marked)
    return;
  job->has_marked = TRUE;

  is_withdrawn = !start_group (job);
  for (const GschedResourceUse *use = job->uses; use < job->uses + job->n_uses; use++)
    {
      if (use->resource == NULL || !(use->access & GSCHED_ACCESS_WRITE) || (use->flags & GSCHED_USE_RECOVERS))
        continue;
      /* Withdrawn work leaves the caller's buffers as they were. */
      if (is_withdrawn && !(use->flags & GSCHED_USE_OWN))
        continue;
      if (use->flags & GSCHED_USE_STRIDED)
        gsched_strided_use_mark_failed (job, use, leaves_intact (job, use));
      else
        gsched_use_mark_failed (use, job->error, leaves_intact (job, use));
    }
}

void
gsched_job_fail_successor (const GschedJob *job, const GschedEdge *edge)
{
  if (edge->kind == GSCHED_EDGE_DATA)
    gsched_job_set_error (edge->job, job->error);
}

void
gsched_job_fail_early (GschedJob *job)
{
  GSCHED_VECTOR (GschedEdge) edges = { 0 };

  gsched_assert (job->state == GSCHED_JOB_ISSUED);

  gsched_job_mark_writes_failed (job);

  gsched_lock (&job->lock);
  for (guint32 i = 0; i < gsched_job_count_successors (job); i++)
    if (gsched_job_get_successor (job, i)->waits_on_gpu)
      gsched_vector_push (&edges, *gsched_job_get_successor (job, i));
  gsched_unlock (&job->lock);

  GSCHED_EACH (edge, &edges)
    gsched_job_fail_successor (job, edge);
  gsched_vector_clear (&edges);
}
