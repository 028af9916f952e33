/* Runs jobs on the CPU's backend, each as a submission of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

void gsched_errand_start (GschedJob *job);
/* The job that a routine is running for. */
GschedJob *gsched_submission_get_job (GschedSubmission *submission);
