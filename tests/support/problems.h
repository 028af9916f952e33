/* Problems and models for the planner, with no graph and no device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-random.h"
#include "plan/gsched-schedule.h"

/* GPUs without limits or overheads, and links of one byte a microsecond. */
GschedMachineModel *textbook_model (guint n_gpus);
/* Up to three GPUs of every kind of sharing, with overheads, alignments and often little memory. */
GschedMachineModel *random_model (GschedRandom *random);

guint32 add_root (GschedProblem *problem, guint64 bytes, GschedRole role);
/* It has a side effect, and may run on each device whose cost is not negative. @costs has one for each device. */
GschedNode *add_node (GschedProblem *problem, const GschedMachineModel *model, const float *costs);
/* For the node that was added last, over the whole root. */
GschedUse *add_use (GschedProblem *problem, guint32 root, GschedAccess access);
void add_after (GschedProblem *problem, guint32 earlier);
/* With views, rewrites, pins, explicit edges and unused work. */
void random_problem (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model, guint n_nodes);
/* Adds a loop, whose body is the nodes that are added until end_loop(). Returns its node. */
guint32 begin_loop (GschedProblem *problem, const GschedMachineModel *model, guint32 n_rounds);
void end_loop (GschedProblem *problem, guint32 loop);
/* As random_problem(), with nested loops, and temporaries that last only a round. */
void random_problem_with_loops (GschedProblem *problem,
                                GschedRandom *random,
                                const GschedMachineModel *model,
                                guint n_nodes);

/* Makes @use an image: one row of bytes in @format, which has one byte a texel. Each device pads it in its own way. */
void make_image (GschedProblem *problem, const GschedMachineModel *model, GschedUse *use, GschedFormat format);
/* Turns many uses of a random problem into images of two formats, views and aliases included. */
void add_random_images (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model);

/* The schedule must pass the verifier, and keep to the budget of each pool. It is not kept. */
GschedSchedule *solve (const GschedProblem *problem, const GschedMachineModel *model);
