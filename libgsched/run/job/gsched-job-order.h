/* The edges between jobs: which job waits for which. They are given outright, or follow from the bytes that jobs use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Makes @job, which is still held, wait for @earlier. */
void gsched_job_depend_on (GschedJob *job, GschedJob *earlier, GschedEdgeKind kind);
/* Adds a use to @job, which is still held, and makes it wait for each earlier use that conflicts. Under the order lock.
 */
void gsched_job_add_use (GschedJob *job, GschedResourceUse use);
/* Makes a part keep to the fences of a dma-buf that its whole uses. This orders it after no job, and needs no lock. */
void gsched_job_add_fenced_use (GschedJob *part, GschedResourceUse use);
/* Leaves it to the GPU to hold @job back until @earlier, which is issued to it at @position, has run. */
void gsched_job_wait_on_gpu (GschedJob *job, const GschedJob *earlier, const GschedGpuPosition *position);

/* Drops the references that a resource's hazards hold. */
void gsched_resource_forget_jobs (GschedResource *resource);

/* Whether @earlier has not ended, and its failure would be @job's. */
gboolean gsched_job_feeds (GschedJob *earlier, const GschedJob *job);
/* Whether @target is @job, or waits for it through any number of edges. */
gboolean gsched_job_leads_to (GschedJob *job, const GschedJob *target);
