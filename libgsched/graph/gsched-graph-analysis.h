/* Questions about a whole graph, which change nothing in it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* The named dimensions: the names in its expressions that are not its parameters. To be freed. */
char **gsched_graph_def_list_dims (const GschedGraphDef *graph);

/* What the first node that uses each tensor does to it or its views, by the tensor's index. @firsts, if not
 * NULL, receives the index of that node. */
GschedAccess *gsched_graph_def_find_first_accesses (const GschedGraphDef *graph, guint32 *firsts);

/* Checks that each temporary and output is written before it is read. @needs_zeros, if not NULL, receives by tensor
 * whether it must start as zeros. */
gboolean gsched_graph_def_check_writes (const GschedGraphDef *graph, guint8 *needs_zeros, GError **error);
