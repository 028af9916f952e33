/* Lets the jobs of a stream onto the CPU one at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-stream.h"

/* The holder may still wait for a worker, and must not keep a more urgent job waiting with it. Returns whether that
 * raised its priority. */
static gboolean
lend_priority_locked (const GschedStream *stream, const GschedJob *job)
{
  gsched_assert_locked (&stream->lock);

  if (stream->holder == NULL)
    return FALSE;
  return gsched_job_raise_priority (stream->holder, job->priority);
}

gboolean
gsched_stream_enter (GschedStream *stream, GschedJob *job)
{
  GSCHED_LOCKED (&stream->lock);

  gsched_assert (job->stream == stream && stream->holder != job);

  if (stream->holder == NULL)
    {
      stream->holder = job;
      return TRUE;
    }

  gsched_ready_list_push (&stream->waiting, &job->task, &job->priority);
  /* Still under the lock: once that is dropped the job may end, and its runner with it. */
  if (lend_priority_locked (stream, job))
    job->runner->klass->reprioritize (job->runner);
  return FALSE;
}

GschedJob *
gsched_stream_leave (GschedStream *stream)
{
  GSCHED_LOCKED (&stream->lock);
  GschedTask *next = gsched_ready_list_pop (&stream->waiting);

  gsched_assert (stream->holder != NULL);

  stream->holder = next != NULL ? GSCHED_CONTAINER_OF (next, GschedJob, task) : NULL;
  return stream->holder;
}

void
gsched_stream_reprioritize (GschedJob *job)
{
  gsched_assert_locked (&job->lock);

  GSCHED_LOCKED (&job->stream->lock);

  gsched_ready_list_reprioritize (&job->stream->waiting);
  lend_priority_locked (job->stream, job);
}

void
gsched_job_forget_stream (GschedJob *job)
{
  GSCHED_LOCKED (&job->lock);

  job->stream = NULL;
}
