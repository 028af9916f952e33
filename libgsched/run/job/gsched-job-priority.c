/* Passes a priority on to a job's predecessors. There are three priorities, so each job is visited at most twice.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-priority.h"

#include "run/job/gsched-stream.h"

/* Moves a job up in its stream. Returns whether it may be waiting in a list of its runner. */
static gboolean
move_up (GschedJob *job)
{
  GSCHED_LOCKED (&job->lock);
  gboolean is_enqueued = job->runner != NULL && job->n_blockers == 0 && job->state == GSCHED_JOB_WAITING;

  if (is_enqueued && job->stream != NULL)
    gsched_stream_reprioritize (job);
  return is_enqueued;
}

void
gsched_job_inherit_priority (GschedJob *job, GschedPriority priority)
{
  GschedRunner *runners[GSCHED_MAX_DEVICES] = { 0 };
  g_auto (GschedJobs) stack = { 0 };

  gsched_vector_push (&stack, gsched_job_ref (job));
  while (stack.len > 0)
    {
      g_autoptr (GschedJob) next = stack.data[--stack.len];

      /* A job that has the priority already has passed it on. */
      if (!gsched_job_raise_priority (next, priority))
        continue;
      if (move_up (next))
        runners[next->runner->device] = next->runner;
      gsched_job_list_predecessors (next, &stack);
      if (next->klass->list_parts != NULL)
        next->klass->list_parts (next, &stack);
    }

  /* Each runner sorts its lists once, however many of its jobs were raised. */
  for (guint device = 0; device < GSCHED_MAX_DEVICES; device++)
    if (runners[device] != NULL)
      runners[device]->klass->reprioritize (runners[device]);
}
