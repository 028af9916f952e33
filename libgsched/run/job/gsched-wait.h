/* Blocking waits for a job.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Blocks until the job has ended, and gives its error. On the context's thread, or in the place of one that has ended,
 * it runs the main queue meanwhile, unless @quietly. A negative @timeout_us is none. */
gboolean
gsched_job_wait (GschedJob *job, gint64 timeout_us, gboolean quietly, GCancellable *cancellable, GError **error);

/* Fails on the context's thread if the job waits for a callback that is running there. */
gboolean gsched_job_check_no_deadlock (GschedJob *job, GError **error);
