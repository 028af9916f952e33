/* Lets the jobs of a stream onto the CPU one at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-stream.h"

#include "run/queue/gsched-gpu-queue.h"

/* The holder may still wait for a worker, and must not keep a more urgent job waiting with it. */
static gboolean
hasten_holder_locked (const GschedStream *stream, const GschedJob *job)
{
  return stream->holder != NULL && gsched_job_raise (stream->holder, job->priority);
}

gboolean
gsched_stream_enter (GschedStream *stream, GschedJob *job)
{
  GschedDeviceState *unit = job->unit;
  gboolean is_free, is_hastened;

  gsched_lock (&stream->lock);
  is_free = stream->holder == NULL;
  is_hastened = hasten_holder_locked (stream, job);
  if (is_free)
    stream->holder = job;
  else
    gsched_ready_list_push (&stream->waiting, &job->task, &job->priority);
  /* Once the lock is dropped the job may end, and its engine with it. */
  if (is_hastened)
    gsched_device_state_reconsider (unit);
  gsched_unlock (&stream->lock);
  return is_free;
}

GschedJob *
gsched_stream_leave (GschedStream *stream)
{
  GSCHED_LOCKED (&stream->lock);
  GschedTask *task = gsched_ready_list_pop (&stream->waiting);

  return stream->holder = task != NULL ? GSCHED_CONTAINER (task, GschedJob, task) : NULL;
}

void
gsched_job_leave_stream (GschedJob *job)
{
  GSCHED_LOCKED (&job->lock);

  job->stream = NULL;
}

void
gsched_stream_reconsider (GschedJob *job)
{
  GSCHED_LOCKED (&job->stream->lock);

  gsched_ready_list_reconsider (&job->stream->waiting);
  hasten_holder_locked (job->stream, job);
}
