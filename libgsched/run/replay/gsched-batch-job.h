/* The job that runs one batch in one execution: once, or in one round of a loop.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

typedef struct
{
  GschedExecution *execution; /* whose memory has been acquired */
  GschedBatch *batch;
  GschedJob *whole;  /* the job of the loop around it, or NULL */
  gboolean is_timed; /* its steps' times go into the execution's timings */
} GschedBatchRequest;

/* For a batch that is no loop. The caller has a reference and the hold, and adds the edges within the run. */
GschedJob *gsched_batch_job_new (const GschedBatchRequest *request);
/* As gsched_job_new(), for any kind of job that stands for the batch. */
gpointer gsched_batch_request_new_job (const GschedBatchRequest *request, const GschedJobClass *klass, gsize size);
/* Gives the job of a batch that is in no loop its uses, so it follows earlier work on its buffers. */
void gsched_batch_job_add_uses (GschedJob *job, const GschedBatchRequest *request, const GschedPortBinding *ports);
/* Adds the edges that lead to the job of @batch from those of earlier batches, and returns whether there are any. @jobs
 * has the jobs of the batches from @first on, which starts the schedule or a body. */
gboolean gsched_batch_jobs_link (const GschedExecution *execution,
                                 GschedJob *const *jobs,
                                 const GschedBatch *first,
                                 const GschedBatch *batch);
