/* Builds graphs of standard operators from short texts, and compares their results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"
#include "support/harness.h"

/* An input of the test's graph with seeded values, from a text such as "2x3" or "u8:4". Those of "+2x3" are positive,
 * and those of "~2x3" are f16 as small as the f32 ones. */
GschedTensor *random_input (GschedPlanOptions *options, const char *text);
/* One with the values of a text such as "f16 2x1 5,7". If it @is_named, its lengths are named dimensions. */
GschedTensor *input_from_text (GschedPlanOptions *options, const char *text, gboolean is_named);
/* As in "Add 2x3 3", or "Relu $" for @previous. The words with "=" are attributes, and "i32#1,2" is a constant list. */
GschedTensor *apply_text (GschedPlanOptions *options, GschedTensor *previous, const char *text);
/* The same for several, with "; " between. Each takes the result of the one before as "$". */
GschedTensor *apply_chain (GschedPlanOptions *options, GschedTensor *previous, const char *chain);
/* Makes the test's graph of such a chain. Its output is "y", and the options keep the IR. */
GschedPlanOptions *graph_from_text (const char *text);
GschedTensor *apply (const char *op, GschedTensor *a, GschedTensor *b);

/* The context's picture of its GPU, which a test may change. */
GschedDeviceModel *get_described_gpu (void);
/* A real GPU gets work cut into more parts and lanes than lavapipe does. */
void plan_as_for_hardware (void);
/* Returns whether the GPU has cooperative matrices, and otherwise skips the test. An old validation layer hides them,
 * so this may drop that and the context. Where tests/with-new-lavapipe runs the tests, there must be some. */
gboolean find_matrices (void);

void pin_all (const char *device);
/* Compiles the test's graph with all its operations on @device. The plan is kept. */
GschedPlan *compile_pinned (const char *device, GschedPlanOptions *options);
/* Those that lowering has left. */
guint count_nodes (GschedPlan *plan);
GschedRun *run_to_end (GschedPlan *plan);
/* Whether the shader of its last node has that text. The plan must have kept its IR. */
gboolean last_shader_has (GschedPlan *plan, const char *text);
/* Of any dtype that operators take. */
GArray *read_doubles (GschedBuffer *buffer);
GArray *read_output (GschedRun *run, const char *name);
/* To within a share of the largest value. */
void assert_close (const GArray *got, const GArray *expected, double share, const char *what);
void assert_holds (GschedBuffer *buffer, const char *numbers);
