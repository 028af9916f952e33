/* Names the length that the data decides, for an operator that is being added to a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"
#include "ops/gsched-op-call.h"

/* Gives the results of @call that have such a length a named dimension for it, and sets @value to what the node keeps
 * of that (graph/gsched-late-lengths.h). @results are the names that they are to have, and may be NULL. A tensor that
 * exists already brings the name. For any other operator it does nothing. */
gboolean gsched_op_name_late_length (
    GschedOpCall *call, const GschedGraphDef *graph, const char *const *results, GschedValue *value, GError **error);
