/* The job that runs a loop in one execution. It stands for all rounds: it has the loop's uses, and later work waits for
 * it alone. Once it may start it issues the rounds in bursts, as jobs that are its parts:
 *
 *   unrolled     many rounds of a streamed body in one submission (gsched-rounds-job.h)
 *   one round    a job for each batch of any other body, and a loop's job for each inner loop
 *
 * Whichever thread sees a burst end reads the loop's state, and issues the next. On a GPU, a streamed loop has a second
 * burst queued by then, so no round waits for the host. The job ends after its last burst, also if that has failed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batch-job.h"

/* Makes the job of any batch: a loop's job, or else one of gsched-batch-job.h. The caller has a reference and the hold.
 */
GschedJob *gsched_step_job_new (const GschedBatchRequest *request);
