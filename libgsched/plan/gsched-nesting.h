/* What only the whole of a problem with loops can tell about its parts: which nodes are dead, which temporaries last
 * no longer than a round, and what an "after" across a loop's boundary means.
 *
 * A level is a loop's body without the bodies inside it, or the problem's own nodes. It is named by the node of its
 * loop, and the outermost by GSCHED_NONE. gsched-loops.c owns the nesting, which never changes once it is made.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-schedule.h"

typedef struct
{
  guint32 n_loops;   /* that are live */
  guint32 *parents;  /* by node: the level that it is in */
  guint8 *is_live;   /* by node */
  guint8 *is_kept;   /* by node: its level must not drop it, for a side effect or for an "after" of another level */
  GschedLists after; /* by node: the earlier nodes of its own level that it follows */

  guint32 *homes;         /* by root: the level whose memory holds it. It has no value when a round of that starts */
  guint32 *likely_device; /* by root: where work other than copies has it, or GSCHED_NONE */
} GschedNesting;

void gsched_nesting_init (GschedNesting *nesting, const GschedProblem *problem, const GschedMachineModel *model);
void gsched_nesting_clear (GschedNesting *nesting);

/* The node after @node and its body. */
static inline guint32
gsched_problem_skip_node (const GschedProblem *problem, guint32 node)
{
  return node + 1 + problem->nodes.data[node].n_inner;
}
