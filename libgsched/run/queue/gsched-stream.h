/* The jobs of one stream never run at the same time. It does not order them: those that are ready go by priority.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* All zeros is a free stream. */
struct _GschedStream
{
  guint64 turn; /* on a GPU, that of its last command; for the thread that pumps */

  GschedLock lock; /* guards the rest, which is for the CPU */
  GschedJob *holder;
  GschedReadyList waiting;
};

/* Returns whether @job has the stream. If not, a later gsched_stream_leave() returns it. */
gboolean gsched_stream_enter (GschedStream *stream, GschedJob *job);
/* Returns the job that has the stream now, or NULL. */
GschedJob *gsched_stream_leave (GschedStream *stream);
/* For a job that is ending: its stream may go before the job does. */
void gsched_job_leave_stream (GschedJob *job);
/* Under the job's lock. To be called when the priority of @job, which may be waiting for its stream, has been raised.
 */
void gsched_stream_reconsider (GschedJob *job);
