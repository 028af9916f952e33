/* What submitting needs of a run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-plan-private.h"
#include "api/gsched-run.h"
#include "run/replay/gsched-execution.h"

/* Fills in the notice of @start. The run keeps those of @buffers, by port, that are outputs. */
GschedRun *gsched_run_start (GschedPlan *plan, GschedRunRequest *start, GschedBuffer *const *buffers, GError **error);
