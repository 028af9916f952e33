/* The job that runs unrolled rounds of a loop in one submission, and then copies the loop's state for the host. It may
 * lack either part.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* All that it points to must last until the job has ended. */
typedef struct
{
  GschedExecution *execution;
  const GschedBatch *batch; /* the loop's own */
  guint32 n_rounds;         /* on the CPU, those of one recording */
  guint slot;               /* for the state, if the loop has slots */
  float *elapsed_us;        /* receives how long it held its queue, if it succeeds */
} GschedRoundsRequest;

/* It is a part of @loop_job. The caller has a reference and the hold. */
GschedJob *gsched_rounds_job_new (GschedJob *loop_job, const GschedRoundsRequest *request, float cost_us);
