/* Questions about a whole graph, which change nothing in it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* The named dimensions: the names in its expressions that are not its parameters. To be freed. */
char **gsched_graph_def_list_dims (const GschedGraphDef *graph);

/* Checks that each temporary and output is written before it is read, whichever branches run. @needs_zeros, if not
 * NULL, receives by tensor whether it must start as zeros, also when the check fails. Those do:
 *
 * - one that asks for it;
 * - one that is updated by the first node that may use it, such as a histogram;
 * - one that is first written in a loop that may run no round, and is used after that loop or is an output. */
gboolean gsched_graph_def_check_writes (const GschedGraphDef *graph, guint8 *needs_zeros, GError **error);
