/* A stream limits how many eager kernels run at once: the jobs of one stream never overlap. It does not order them;
 * those that are ready go by priority.
 *
 * On the CPU a job holds its stream while it runs. On a GPU, a barrier stands between two commands of one stream.
 * A scheduler owns its streams, and eager/ assigns jobs to them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* All zeros is a free stream. */
struct _GschedStream
{
  guint64 last_serial; /* on a GPU, that of its last command; for the thread that is submitting */

  GschedLock lock; /* guards the rest, which is for the CPU */
  GschedJob *holder;
  GschedReadyList waiting;
};

/* Returns whether @job has the stream. If not, a later gsched_stream_leave() returns it. */
gboolean gsched_stream_enter (GschedStream *stream, GschedJob *job);
/* Returns the job that has the stream next, or NULL. */
GschedJob *gsched_stream_leave (GschedStream *stream);
/* Under the job's lock: the priority of @job, which may be waiting for its stream, has been raised. */
void gsched_stream_reprioritize (GschedJob *job);
/* For a job that is ending, since its stream may be freed before the job is. */
void gsched_job_forget_stream (GschedJob *job);
