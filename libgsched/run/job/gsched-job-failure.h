/* How one job's failure reaches those that depend on it. There are two ways.
 *
 * Through bytes: a failed job marks the ranges that it would have written, and a job that reads a marked range fails
 * with the same error. So failure follows exactly the reads of what was not written, and a job that only overwrites
 * those bytes, or waited for the failed job to stop reading, goes on.
 *
 * Through edges: a GSCHED_EDGE_DATA edge passes the error on. That is how waiting for an event works, and how the
 * batches of one run fail together.
 *
 * Most failed jobs never started: they only inherited an error. The ranges that they mark are intact, and
 * gsched_buffer_recover() makes those readable again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Before a job runs: fails if it was cancelled, or if it reads what an earlier job failed to write. From then on its
 * group cannot be withdrawn. */
gboolean gsched_job_check_inputs (GschedJob *job, GError **error);
/* To be called before a job is given to a backend, and again with FALSE if that refuses it. */
void gsched_job_set_may_have_run (GschedJob *job, gboolean may_have_run);
/* For a job that has an error: marks the ranges that it would have written. */
void gsched_job_mark_writes_failed (GschedJob *job);
/* For a job that has ended: passes its error, if it has one, along one of its edges. */
void gsched_job_fail_successor (const GschedJob *job, const GschedEdge *edge);
/* For an issued job that has an error and cannot end yet. Its successors on the GPU are no longer held back, so they
 * learn of it now. */
void gsched_job_fail_early (GschedJob *job);
