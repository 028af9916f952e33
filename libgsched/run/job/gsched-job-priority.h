/* Priority inheritance: a job lends its priority to all that it waits for, so urgent work is not stuck behind its own
 * inputs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job.h"

/* Raises the priority of a job and of all that it waits for. No other thread may be adding edges to any of those, which
 * the order lock ensures for all but the parts of a loop or of a tiled run. */
void gsched_job_inherit_priority (GschedJob *job, GschedPriority priority);
