/* The way into run/replay/: starts one run of a replayer.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"

/* Returns at once, from any thread. The request's ports have passed gsched_port_bindings_check_overlap(), and the
 * slices and strided extents among them may be replaced by bounce buffers. A run that cannot start changes nothing but
 * where some buffers have copies. */
GschedExecution *gsched_execution_start (GschedReplayer *replayer, const GschedRunRequest *request, GError **error);
/* For a builder: adds the job that waits for the request's events, and makes @follower wait for that. */
void gsched_execution_add_gate (GschedTransaction *transaction,
                                GschedExecution *execution,
                                const GschedRunRequest *request,
                                GschedJob *follower);
