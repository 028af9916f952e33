/* Moves jobs from waiting to ended, and passes on what each step makes ready.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-states.h"

#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-failure.h"
#include "run/job/gsched-job-order.h"
#include "run/job/gsched-strided-use.h"

/* Jobs that became ready while this thread was passing one on. A list instead of recursion: chains can be long. */
static _Thread_local struct
{
  GschedTaskList jobs;
  gboolean is_dispatching;
} ready;

static void
fence_signalled (int fd, const GError *error, gpointer job)
{
  gsched_job_release (job, error);
}

void
gsched_job_release_by_sync_file (int fd, const GError *error, gpointer job)
{
  g_autoptr (GError) cause = NULL;

  if (error == NULL)
    gsched_sync_file_check (fd, &cause);
  gsched_job_release (job, error != NULL ? error : cause);
}

/* Holds a ready job back while others use one of its dma-bufs, and returns whether it did. The job comes here again
 * each time, since others may add fences while it waits. */
static gboolean
wait_for_dma_bufs (GschedJob *job)
{
  for (const GschedResourceUse *use = job->uses; use < job->uses + job->n_uses && job->error == NULL; use++)
    {
      g_autoptr (GError) error = NULL;
      GschedImplicitFence fence;
      gboolean inherits_failure;

      if (!gsched_use_is_busy (use))
        continue;
      if (!gsched_use_get_fence (use, &fence, &error))
        {
          gsched_job_set_error (job, error);
          return FALSE;
        }

      inherits_failure = fence.is_sync_file && (use->access & GSCHED_ACCESS_READ);
      gsched_job_hold (job);
      gsched_fd_watcher_add (job->system->fd_watcher, fence.fd, fence.events, NULL,
                             inherits_failure ? gsched_job_release_by_sync_file : fence_signalled, job);
      return TRUE;
    }
  return FALSE;
}

static void
dispatch (GschedJob *job)
{
  gsched_assert (job->n_blockers == 0);

  if (G_UNLIKELY (job->needs_fences) && wait_for_dma_bufs (job))
    return;

  if (job->runner != NULL)
    {
      job->runner->klass->enqueue (job->runner, job);
      return;
    }

  /* It has nothing to run, and may have been abandoned meanwhile. */
  if (atomic_exchange (&job->is_claimed, TRUE))
    return;
  gsched_job_begin (job);
  if (job->klass->start != NULL && job->has_begun)
    job->klass->start (job);
  else
    gsched_job_end (job, NULL);
}

/* Removes one of the job's blockers. Takes over a reference. */
static void
count_down (GschedJob *job)
{
  guint before = atomic_fetch_sub (&job->n_blockers, 1);

  gsched_assert (before > 0);

  if (before == 1)
    gsched_task_list_append (&ready.jobs, &job->task);
  else
    gsched_job_unref (job);
}

static void
dispatch_ready_jobs (void)
{
  GschedTask *task;

  if (ready.is_dispatching)
    return;

  ready.is_dispatching = TRUE;
  while ((task = gsched_task_list_pop (&ready.jobs)) != NULL)
    {
      g_autoptr (GschedJob) job = GSCHED_CONTAINER_OF (task, GschedJob, task);

      dispatch (job);
    }
  ready.is_dispatching = FALSE;
}

void
gsched_job_release (GschedJob *job, const GError *error)
{
  gsched_job_set_error (job, error);
  count_down (gsched_job_ref (job));
  dispatch_ready_jobs ();
}

gboolean
gsched_job_take (GschedJob *job)
{
  guint only_the_hold = 1;

  /* Reading first leaves the cache line to the predecessors while a caller spins here. */
  return job->n_blockers == only_the_hold && atomic_compare_exchange_strong (&job->n_blockers, &only_the_hold, 0);
}

void
gsched_job_abandon (GschedJob *job, const GError *error)
{
  gsched_assert (job->runner == NULL && job->n_uses == 0);

  if (!atomic_exchange (&job->is_claimed, TRUE))
    gsched_job_end (job, error);
}

static gboolean
begin_accesses (GschedJob *job, GError **error)
{
  for (; job->n_begun_accesses < job->n_uses; job->n_begun_accesses++)
    if (!gsched_use_begin_access (&job->uses[job->n_begun_accesses], job->runner->device, error))
      return FALSE;
  return TRUE;
}

static void
end_accesses (GschedJob *job)
{
  while (G_UNLIKELY (job->n_begun_accesses > 0))
    {
      g_autoptr (GError) error = NULL;

      job->n_begun_accesses--;
      gsched_use_end_access (&job->uses[job->n_begun_accesses], gsched_job_get_device (job), &error);
      gsched_job_set_error (job, error);
    }
}

gboolean
gsched_job_begin (GschedJob *job)
{
  g_autoptr (GError) error = NULL;

  gsched_assert (job->n_blockers == 0 && job->state == GSCHED_JOB_WAITING);

  gsched_job_check_inputs (job, &error);
  if (G_UNLIKELY (job->needs_fences) && job->runner != NULL && error == NULL)
    begin_accesses (job, &error);
  gsched_job_set_error (job, error);
  if (job->error != NULL)
    return FALSE;

  job->has_begun = TRUE;

  /* This is done before the job runs, since a successor on the same GPU may be checked as soon as it is issued.
   * In a copy, the first use is the source. */
  for (guint32 i = 0; i < job->n_uses; i++)
    if (G_UNLIKELY (job->uses[i].flags & GSCHED_USE_STRIDED))
      gsched_strided_use_begin (job, &job->uses[i]);
    else if (job->uses[i].resource != NULL)
      gsched_use_begin (&job->uses[i], &job->uses[0]);
  return TRUE;
}

void
gsched_job_issue (GschedJob *job, guint64 point, guint64 serial)
{
  gsched_lock (&job->lock);
  gsched_assert (job->state == GSCHED_JOB_WAITING && gsched_job_get_device (job) != GSCHED_HOST);

  job->state = GSCHED_JOB_ISSUED;
  job->after.points[job->queue] = point;
  job->after.serial = serial;

  /* Successors on the same GPU need not wait on the host. The others wait for the job's end. */
  for (guint32 i = 0; i < gsched_job_count_successors (job); i++)
    {
      GschedEdge *edge = gsched_job_get_successor (job, i);

      if (!gsched_jobs_share_a_gpu (job, edge->job))
        continue;
      edge->waits_on_gpu = TRUE;
      gsched_job_wait_on_gpu (edge->job, job, &job->after);
      count_down (gsched_job_ref (edge->job));
    }
  gsched_unlock (&job->lock);

  dispatch_ready_jobs ();
}

static void
release_uses (GschedJob *job)
{
  end_accesses (job);
  if (job->error != NULL)
    gsched_job_mark_writes_failed (job);

  for (const GschedResourceUse *use = job->uses; use < job->uses + job->n_uses; use++)
    {
      if (use->resource == NULL)
        continue;
      if (use->flags & GSCHED_USE_ANNOUNCED)
        gsched_pending_writes_end (use->resource->pending_writes);
      gsched_resource_unref (use->resource);
    }
}

/* A blocking wait returns only once the job is settled, so that it finds the notice in the main queue. */
static void
publish_end (GschedJob *job)
{
  GschedNotice *notice;

  gsched_lock (&job->lock);
  job->state = GSCHED_JOB_ENDED;
  notice = g_steal_pointer (&job->notice);
  gsched_unlock (&job->lock);

  if (notice != NULL)
    {
      gsched_notice_post (notice);
      gsched_notice_unref (notice);
    }
  job->state = GSCHED_JOB_SETTLED;
}

/* Nobody adds an edge to a job that has ended, so this needs no lock. */
static void
release_edges (GschedJob *job)
{
  gsched_assert (gsched_job_has_ended (job));

  for (guint32 i = 0; i < gsched_job_count_successors (job); i++)
    {
      const GschedEdge *edge = gsched_job_get_successor (job, i);

      gsched_job_fail_successor (job, edge);
      if (edge->waits_on_gpu)
        gsched_job_unref (edge->job);
      else
        count_down (edge->job);
    }
  gsched_vector_clear (&job->more_successors);

  for (guint32 i = 0; i < gsched_job_count_predecessors (job); i++)
    gsched_job_unref (gsched_job_get_predecessor (job, i));
  gsched_vector_clear (&job->more_predecessors);
}

void
gsched_job_end (GschedJob *job, const GError *error)
{
  GschedJobSystem *system = job->system;
  gboolean is_last;

  gsched_assert (!gsched_job_has_ended (job));

  /* Memory is given back first, so that whoever sees the end finds it free. */
  gsched_job_set_error (job, error);
  release_uses (job);
  if (job->klass->ended != NULL)
    job->klass->ended (job, job->error);

  publish_end (job);
  release_edges (job);

  is_last = atomic_fetch_sub (&system->n_unfinished, 1) == 1;
  if (job->is_awaited || (is_last && system->is_closing))
    gsched_main_queue_wake (system->main_queue);

  gsched_job_unref (job);
  dispatch_ready_jobs ();
}
