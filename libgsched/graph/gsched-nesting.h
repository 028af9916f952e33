/* Copies a graph, or one of its nodes, into another graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* Adds all of @part, with "@name." before its names. Each of @ports names an input or an output of @part, which becomes
 * a view of the tensor of @graph at that index of @tensors. The parameters in @shared_params, which may be NULL, stand
 * for those of @graph. After a failure @graph is as it was. */
gboolean gsched_graph_def_nest (GschedGraphDef *graph,
                                const char *name,
                                const GschedGraphDef *part,
                                const char *const *ports,
                                GschedTensorDef *const *tensors,
                                gsize n_tensors,
                                const char *const *shared_params,
                                GError **error);
GschedGraphDef *gsched_graph_def_copy (const GschedGraphDef *graph);

/* A copy of @graph in which dimensions and parameters have replaced the tensors that yield to them
 * (gsched-node-args.h), or NULL if there are none. @numbers, which may be NULL, has the names of further dimensions as
 * its keys. */
GschedGraphDef *gsched_graph_def_prefer_numbers (const GschedGraphDef *graph, GHashTable *numbers);
