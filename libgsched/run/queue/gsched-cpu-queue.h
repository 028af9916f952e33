/* The runner for the CPU. It gives each ready job to the CPU's backend as a submission of its own, since workers can
 * stop and reorder work at any time. The CPU's device owns it, and it has no state that needs a lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Freed with g_free(), once no job is left. */
GschedRunner *gsched_cpu_queue_new (GschedBackend *backend);

/* Runs an eager kernel's job on the calling thread, which is a user's and has taken it with gsched_job_take(). If
 * another kernel holds its stream, it is left to the workers. */
void gsched_cpu_queue_run_inline (GschedJob *job);

/* The job that a routine is running for. */
GschedJob *gsched_submission_get_job (GschedSubmission *submission);
