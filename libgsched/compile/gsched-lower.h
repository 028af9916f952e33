/* Lowering turns each node of a graph into a node of a program: the byte ranges that it uses, for the planner, and the
 * command that it runs. It also inserts the nodes that the graph implies, such as a fill for a tensor that starts as
 * zeros.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "compile/gsched-resolved-tensors.h"

/* Adds the nodes of @graph to the program, which has its roots. Their data goes to @data.
 * Specialization constants are evaluated in @shape_scope, and the rest in @data_scope. */
gboolean gsched_compilation_lower (GschedCompilation *compilation,
                                   GschedGraphDef *graph,
                                   const GschedResolvedTensor *resolved,
                                   const GschedScope *shape_scope,
                                   const GschedScope *data_scope,
                                   GByteArray *data,
                                   GCancellable *cancellable,
                                   GError **error);
