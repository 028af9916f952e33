/* Passes a priority on to all that a job waits for. Each job is raised at most twice, so the cost is constant for each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-queue.h"
#include "run/queue/gsched-stream.h"

gboolean
gsched_job_raise (GschedJob *job, GschedPriority priority)
{
  GschedPriority present = job->priority;

  while (present < priority)
    if (atomic_compare_exchange_weak (&job->priority, &present, priority))
      return TRUE;
  return FALSE;
}

/* Returns whether the job may be in a list of its unit. */
static gboolean
reconsider (GschedJob *job)
{
  GSCHED_LOCKED (&job->lock);

  if (job->unit == NULL || job->pending > 0 || job->state != GSCHED_JOB_WAITING)
    return FALSE;
  if (job->stream != NULL)
    gsched_stream_reconsider (job);
  return TRUE;
}

void
gsched_job_promote (GschedJob *job, GschedPriority priority)
{
  GschedEngine *engine = job->engine;
  GschedJobs stack = { 0 };
  guint32 units = 0;

  gsched_vector_push (&stack, gsched_job_ref (job));
  while (stack.len > 0)
    {
      g_autoptr (GschedJob) next = stack.data[--stack.len];

      if (!gsched_job_raise (next, priority))
        continue;
      if (reconsider (next))
        units |= GSCHED_BIT (next->unit->index);
      gsched_job_list_predecessors (next, &stack);
    }

  for (; units != 0; units &= units - 1)
    gsched_device_state_reconsider (engine->units[GSCHED_LOWEST_BIT (units)]);
  gsched_vector_clear (&stack);
}
