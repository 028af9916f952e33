/* What submitting needs of a run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-plan-private.h"
#include "api/gsched-run.h"
#include "run/replay/gsched-execution.h"

/* Starts an execution and wraps it. It fills in the notice of @request. The run keeps those of @buffers, by port, that
 * are outputs. @params are those whose data @request has. */
GschedRun *gsched_run_start (
    GschedPlan *plan, GschedRunRequest *request, GschedParams *params, GschedBuffer *const *buffers, GError **error);
