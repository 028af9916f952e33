/* What the reports of a plan say about its steps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-program.h"

/* The step's name, to be freed. A step that gsched inserted gets one such as "move x (step 3)", which is no key of
 * @taken. That may be NULL. */
char *gsched_step_dup_name (const GschedProgram *program,
                            const GschedSchedule *schedule,
                            const GschedStep *step,
                            GHashTable *taken);
/* Whether it is a node of the program, such as a loop, and nothing that the planner inserted. */
gboolean gsched_step_is_node (const GschedStep *step);
/* Whether it is a node of the user's graph. */
gboolean gsched_step_is_graph_node (const GschedProgram *program, const GschedStep *step);
/* Whether the operand is a predicate, or the state that holds one. Reports show the nesting in their place. */
gboolean gsched_step_is_predicate (const GschedProgram *program, const GschedStep *step, guint32 operand);
/* "launch", "call", "copy", "fill", "test", "repeat", "move" between pools, or "convert" to or from an image. */
const char *gsched_step_get_action (const GschedProgram *program, const GschedStep *step);
/* For a conversion, its direction and image, as in "to rgba8 640 × 480", to be freed. For any other step, NULL. */
char *
gsched_step_describe_conversion (const GschedProgram *program, const GschedSchedule *schedule, const GschedStep *step);
/* A profiled run has no times for the body of a loop that ran no round. */
gboolean gsched_step_was_timed (const GschedSchedule *schedule, guint32 index, const GschedTiming *timings);
const char *gsched_queue_kind_name (GschedQueueKind kind);

/* For each step, the steps that wrote what it reads. A loop leaves that to its body. Both members are to be freed. */
GschedLists gsched_steps_find_sources (const GschedSchedule *schedule);
