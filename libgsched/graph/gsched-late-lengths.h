/* A late length is one that the data decides, such as that of NonZero's result. It is a named dimension that only a run
 * can give a number. So a graph that has one is cut in two:
 *
 *   head   all that needs no late length. It writes such a result at its largest, and beside it the length
 *   rest   the other nodes. It is compiled once the head has run, and may have late lengths of its own
 *
 * These functions have no state.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"
#include "graph/gsched-late-node.h"

/* A value that passes from the head to the rest. The strings are the graphs'. */
typedef struct
{
  const char *output; /* of the head; or its input, if an earlier cut handed that over */
  const char *input;  /* of the rest; or for a length, its dimension */
  gboolean is_length;
} GschedCrossing;

/* Both graphs have all the parameters, and the head has all the inputs. All zeros is an empty one. */
typedef struct
{
  GschedGraphDef *head;
  GschedGraphDef *rest;
  GSCHED_VECTOR (GschedCrossing) crossings; /* the lengths first */

  /* The outputs of the whole that the head does not finish, as tensors of the rest. There each is an input if the head
   * has begun it. */
  GSCHED_VECTOR (const GschedTensorDef *) late_outputs;
} GschedCut;

gboolean gsched_graph_def_has_late_lengths (const GschedGraphDef *graph);

/* @graph has passed gsched_graph_def_check_writes(). @cut is to be cleared, also after a failure. */
gboolean gsched_cut_init (GschedCut *cut, const GschedGraphDef *graph, GError **error);
void gsched_cut_clear (GschedCut *cut);
