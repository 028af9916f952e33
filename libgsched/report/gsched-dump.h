/* GSCHED_DUMP: writes a program's graphs, plans and traces into a folder. A failure to write is only a message.
 *
 * The files of one graph share a stem, such as FOLDER/app-1234-1, to which each adds a suffix such as ".plan.json".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "run/replay/gsched-execution.h"

/* Returns the stem of this graph's files, or NULL if the variable is not set. */
char *gsched_dump_graph (GschedGraphDef *graph);
void gsched_dump_plan (const GschedCompilation *compilation, const char *stem);
/* Changes @request so that the run is profiled and its trace written, unless the plan has had enough traces, which
 * @n_traces counts. The caller frees the path in the request. */
void gsched_dump_run (const char *stem, atomic_uint *n_traces, GschedRunRequest *request);
