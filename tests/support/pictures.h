/* Short ways to write image shaders, and to give the_graph tensors of any type.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-schedule.h"
#include "support/words.h"

/* Each invocation is a workgroup, so @body checks no bounds. It has its place as the ivec3 p. */
GschedKernel *texel_kernel (const char *declarations, const char *body);

/* @type is as in "f32 3 5". */
void input_of (const char *name, const char *type);
void output_of (const char *name, const char *type);
void temporary_of (const char *name, const char *type);
void view_of (const char *name, const char *base, guint offset, const char *shape);

/* As in "x[0]=a y=b", on the_device. */
GschedOperation *launch_named (GschedKernel *kernel, const char *words);

/* These bind a new buffer to an input, and give its contents. */
const float *feed_floats (GschedPlan *plan, const char *name, float first, float step);
/* Compiles the graph, runs it with 0, 1, 2 and so on as "x", and returns "y". */
GschedBuffer *run_on_ramp (void);
const guint8 *feed_bytes (GschedPlan *plan, const char *name, gconstpointer bytes);
/* Bytes from a seeded generator, which last as long as the test. */
guint8 *noise (gsize size);

void check_floats (const char *place, GschedBuffer *buffer, const float *expected, gsize count, float tolerance);
#define assert_floats(buffer, tolerance, ...)                                                                          \
  check_floats (G_STRLOC, buffer, (const float[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const float[]){ __VA_ARGS__ })),     \
                tolerance)
void check_float_ramp (const char *place, GschedBuffer *buffer, float first, float step);
#define assert_float_ramp(buffer, first, step) check_float_ramp (G_STRLOC, buffer, first, step)

const GschedSchedule *schedule_of (GschedPlan *plan);
guint count_conversions (GschedPlan *plan);
