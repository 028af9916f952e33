/* What runs teach about the cost of steps. It is kept in each device's cost history, which is thread-safe.
 *
 * A profiled run times each step, and later plans are made with those times. Any other run times only whole batches.
 * A step's share of that is too rough to plan with, but it spares a later plan from starting with small batches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batch.h"
#include "run/replay/gsched-run-bindings.h"

/* Sets the batch's measured time. Its first measurement also gives its steps their rough costs. */
void gsched_learn_batch_time (GschedBatch *batch, const GschedRunBindings *bindings, float elapsed_us);
/* @timings are those of a profiled run, by step. */
void gsched_learn_step_times (const GschedExecutable *executable, const GschedTiming *timings);

/* What to expect of a step when cutting batches. @data is that of all nodes. A GPU kernel that has never run with that
 * data, and whose cost is a guess, counts as slow: such kernels start in batches of four. */
float gsched_estimate_step_us (const GschedExecutable *executable, const GschedStep *step, const guint8 *data);
/* What the planner expects of those steps in a range that have a predicate or a size from a tensor; 0 if none has. */
float gsched_sum_uneven_costs (const GschedExecutable *executable, guint32 first_step, guint32 n_steps);
