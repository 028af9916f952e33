/* GSCHED_DUMP: writes a program's graphs, plans and traces into a folder. A failure to write is only a message.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-plan-private.h"
#include "run/replay/gsched-execution.h"

/* Returns the start of the paths of this graph's files, or NULL if the variable is not set. */
char *gsched_dump_graph (GschedGraphDef *graph);
void gsched_dump_plan (const GschedCompilation *compilation, const char *stem);
/* Has one of a plan's first runs profiled, and its trace written when it ends. The result must last until it has
 * started. */
char *gsched_dump_run (GschedPlan *plan, GschedRunRequest *start);
