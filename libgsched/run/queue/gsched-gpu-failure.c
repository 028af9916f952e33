/* Ends the failed jobs of a GPU in their order.
 *
 * Those who wait for a job count on it to have waited for its own predecessors, even if it never ran. So a failed job
 * ends only once the GPU has run them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-private.h"

#include "run/job/gsched-job-failure.h"
#include "run/job/gsched-job-states.h"

static gboolean
predecessors_have_run_locked (Gpu *gpu, const GschedJob *job)
{
  gsched_assert_locked (&gpu->lock);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    {
      const Queue *queue = &gpu->queues[kind];
      /* A point past the last belongs to a submission that the driver refused. */
      guint64 awaited_point = MIN (job->after.points[kind], queue->last_point);

      if (awaited_point > queue->reached_point)
        return FALSE;
    }
  return TRUE;
}

GschedTaskList
gsched_gpu_collect_failed_locked (Gpu *gpu)
{
  GschedTaskList collected = { 0 };

  gsched_assert_locked (&gpu->lock);

  for (GschedTask *task = gpu->failed.head, *next; task != NULL; task = next)
    {
      next = task->next;
      if (!predecessors_have_run_locked (gpu, job_of (task)))
        continue;
      gsched_task_list_remove (&gpu->failed, task);
      gsched_task_list_append (&collected, task);
    }
  return collected;
}

void
gsched_gpu_end_failed (GschedTaskList *jobs)
{
  GschedTask *task;

  while ((task = gsched_task_list_pop (jobs)) != NULL)
    gsched_job_end (job_of (task), NULL);
}

void
gsched_gpu_fail_in_order (Gpu *gpu, GschedJob *job, const GError *error)
{
  gboolean can_end;

  gsched_job_set_error (job, error);
  gsched_assert (job->error != NULL);
  if (job->state == GSCHED_JOB_ISSUED)
    gsched_job_fail_early (job);

  gsched_lock (&gpu->lock);
  can_end = predecessors_have_run_locked (gpu, job);
  if (!can_end)
    gsched_task_list_append (&gpu->failed, &job->task);
  gsched_unlock (&gpu->lock);

  if (can_end)
    gsched_job_end (job, NULL);
}
