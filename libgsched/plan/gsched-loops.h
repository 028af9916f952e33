/* What the parts that plan loops share: the levels of a problem, each of which is planned as a straight problem.
 *
 * gsched-loops.c plans the levels from the innermost out. gsched-loops-cut.c makes the problem of one, and
 * gsched-loops-splice.c joins their schedules. All of it lives within one gsched_schedule_new() call.
 *
 * In a body's problem, what outlasts a round is an input, so each round finds it in the slot where the last left it. In
 * the level around, the loop is one node. It has a use for each of those slots, in that slot's pool, and writes a
 * temporary for each of the body's arenas.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-nesting.h"
#include "plan/gsched-planner.h"

/* The bytes of the whole problem that a level's root stands for. */
typedef struct
{
  guint32 root;  /* GSCHED_NONE for the arena of an inner loop */
  guint64 base;  /* the offset there of its byte 0, which is aligned for every pool */
  guint64 start; /* the first byte there that the level uses */
} GschedOrigin;

/* A slot or an arena of a body, and the use through which the level around provides it. */
typedef struct
{
  GschedUse use; /* of a root of the whole problem, or of GSCHED_NONE for an arena */
  guint32 index; /* of the place, or of the arena */
} GschedPort;

typedef struct _GschedLevel GschedLevel;

struct _GschedLevel
{
  guint32 loop; /* its name, as in gsched-nesting.h */
  GschedProblem problem;
  GschedIndices nodes;                  /* beside the problem's: their indices in the whole problem */
  GSCHED_VECTOR (GschedLevel *) bodies; /* beside those: of a loop, and otherwise NULL */
  GSCHED_VECTOR (GschedOrigin) origins; /* beside the problem's roots */
  guint32 n_arena_roots;
  gboolean follows_data; /* its nodes are confined to the device where its data is likely to be */

  /* Once it is planned. */
  GschedSchedule *schedule;
  GSCHED_VECTOR (GschedPort) ports; /* its loop's uses; the slots come first */
  guint device;                     /* that has most of its data */
  double round_us;
};

/* What holds for all levels. */
typedef struct
{
  const GschedProblem *problem;
  const GschedMachineModel *model;
  const guint64 *image_alignments;
  GschedNesting nesting;
  guint64 alignment;      /* that suits every pool */
  guint32 *local_indices; /* by node: its index in its level */

  /* Only its images and their memory: those of @problem, and then one for each arena of images in a body. */
  GschedProblem image_table;

  /* The current attempt's, as in GschedSurroundings. */
  guint64 tight_pools;
  double spared_share;
} GschedLoops;

/* Makes the problem of a level whose nodes are listed and whose bodies are planned. It has no images yet. */
void gsched_level_cut (GschedLevel *level, GschedLoops *loops);
/* Lists what a planned body needs from the level around it. */
void gsched_level_list_ports (GschedLevel *level, GschedLoops *loops);
/* The schedule of the whole problem. */
GschedSchedule *gsched_level_splice (const GschedLevel *outermost, const GschedLoops *loops);
