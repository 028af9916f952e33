/* The steps of a job's life:
 *
 *   gsched_job_release()   Its builder lets go. When no predecessor is left, it goes to its runner.
 *   gsched_job_begin()     The runner checks that it may run.
 *   gsched_job_issue()     On a GPU only: it is in a submission, and its successors there may follow at once.
 *   gsched_job_end()       It has run or failed. Its successors are counted down.
 *
 * Whichever thread makes a job ready passes it on, so nothing here needs the main loop. No lock may be held.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Drops a hold, and fails the job if there is an @error. */
void gsched_job_release (GschedJob *job, const GError *error);
/* Drops a hold only if the job waits for nothing else, and returns whether it did. The job then does not go to its
 * runner: the caller starts it. */
gboolean gsched_job_take (GschedJob *job);
/* Ends a job that has no runner and no uses at once, whatever it waits for, unless it has ended. @error may be NULL. */
void gsched_job_abandon (GschedJob *job, const GError *error);

/* The rest is for runners. */

/* On FALSE the job has its error, and must still be ended. */
gboolean gsched_job_begin (GschedJob *job);
/* @point is that of its submission on its queue's timeline, and @serial counts the GPU's jobs. */
void gsched_job_issue (GschedJob *job, guint64 point, guint64 serial);
void gsched_job_end (GschedJob *job, const GError *error);

/* A GschedWatchFunc for a job that reads what the work behind the sync_file @fd wrote, and so fails if that did. */
void gsched_job_release_by_sync_file (int fd, const GError *error, gpointer job);
