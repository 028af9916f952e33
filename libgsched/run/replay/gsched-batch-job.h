/* The job that runs one batch in one execution.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* Adds the job with its uses, so it follows earlier work on its buffers. The execution's memory has been acquired. The
 * caller adds the edges within the run. */
GschedJob *gsched_batch_job_add (GschedTransaction *transaction,
                                 GschedExecution *execution,
                                 const GschedPortBinding *ports,
                                 GschedBatch *batch);
