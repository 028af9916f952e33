/* The way into incremental/: runs a compilation so that each run redoes only what has changed. A submission
 *
 *   1. notes what the run starts from                                      gsched-provenance.h
 *   2. finds the values of earlier runs that no change reaches             gsched-record.h, gsched-dataflow.h
 *   3. chooses the values to keep                                          gsched-keep-policy.h
 *   4. selects the units that must run                                     gsched-selection.h
 *   5. starts an ordinary replayer for just those                          gsched-part-builder.h
 *
 * gsched-history.h takes the first four steps. Neither the planner nor the executor knows of it. A GschedPlan owns it.
 * It has a lock, which is held for all of a submission, and is taken before the order lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "run/replay/gsched-execution.h"

typedef struct _GschedIncremental GschedIncremental;

/* @compilation can run, and outlives the result. A negative @budget asks for the default. */
GschedIncremental *gsched_incremental_new (const GschedCompilation *compilation, gint64 budget);
void gsched_incremental_free (GschedIncremental *self);

/* As gsched_execution_start(). The execution's program is that of the part. */
GschedExecution *gsched_incremental_start (GschedIncremental *self, const GschedRunRequest *request, GError **error);
