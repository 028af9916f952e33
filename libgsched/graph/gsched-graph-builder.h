/* Adds tensors and nodes to a graph.
 *
 * These functions copy the values that they are given, make up a name where that is NULL, and return what the graph
 * owns. One that fails leaves the graph as it was.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-node-args.h"

GschedTensorDef *gsched_graph_def_add_tensor (GschedGraphDef *graph,
                                              const char *name,
                                              const GschedDtype *dtype,
                                              const GschedValue *shape,
                                              GschedRole role,
                                              GError **error);
GschedTensorDef *gsched_graph_def_add_view (GschedGraphDef *graph,
                                            const char *name,
                                            GschedTensorDef *base,
                                            const GschedValue *offset,
                                            const GschedValue *shape,
                                            GError **error);
/* With a NULL @shape it has that of @array. */
GschedTensorDef *gsched_graph_def_add_constant (
    GschedGraphDef *graph, const char *name, const GschedArray *array, const GschedValue *shape, GError **error);

/* Names a tensor that could not be added in the error that is already set, if @name is fit for that. Gives NULL. */
GschedTensorDef *gsched_refuse_tensor (const char *name, GError **error);

/* Takes back @node, which was added last, and names it in the error that is already set. Gives NULL. */
GschedNodeDef *gsched_refuse_node (GschedNodeDef *node, GError **error);

/* Checks the arguments, and adds a node that has nothing else yet. A made-up name starts with @stem. */
GschedNodeDef *gsched_graph_def_add_node (GschedGraphDef *graph,
                                          const char *name,
                                          const char *stem,
                                          GschedNodeKind kind,
                                          const GschedArgument *args,
                                          gsize n_args,
                                          GError **error);

/* @args has an item for each of the kernel's arguments, which is NULL for one that is left out. */
GschedNodeDef *gsched_graph_def_add_kernel (GschedGraphDef *graph,
                                            GschedKernelDef *kernel,
                                            GschedTensorDef *const *args,
                                            gsize n_args,
                                            const char *name,
                                            GError **error);
/* It reorders @given. */
GschedNodeDef *gsched_graph_def_add_kernel_by_ids (GschedGraphDef *graph,
                                                   GschedKernelDef *kernel,
                                                   GschedGivenArg *given,
                                                   gsize n_given,
                                                   const char *name,
                                                   GError **error);
/* @names has an item for each of @args. */
GschedNodeDef *gsched_graph_def_add_kernel_named (GschedGraphDef *graph,
                                                  GschedKernelDef *kernel,
                                                  const char *const *names,
                                                  GschedTensorDef *const *args,
                                                  gsize n_args,
                                                  const char *name,
                                                  GError **error);
GschedNodeDef *gsched_graph_def_add_copy (
    GschedGraphDef *graph, GschedTensorDef *source, GschedTensorDef *target, const char *name, GError **error);
GschedNodeDef *gsched_graph_def_add_fill (
    GschedGraphDef *graph, const char *name, GschedTensorDef *target, const GschedValue *value, GError **error);
/* With a NULL @callback it adds an opaque node: work that can be planned and not run. */
GschedNodeDef *gsched_graph_def_add_callback (GschedGraphDef *graph,
                                              const char *name,
                                              GschedCallbackDef *callback,
                                              GschedTensorDef *const *reads,
                                              gsize n_reads,
                                              GschedTensorDef *const *writes,
                                              gsize n_writes,
                                              GError **error);

/* The first of @n_nodes nodes that uses a tensor from the index @first on, or NULL. */
const GschedNodeDef *gsched_graph_def_find_user (const GschedGraphDef *graph, guint32 n_nodes, guint32 first);
/* Removes @node, which may be NULL, if it is the last one. */
gboolean gsched_graph_def_retract (GschedGraphDef *graph, const GschedNodeDef *node, GError **error);
/* Removes @tensor, which may be NULL, if it is the last one and no node uses it. */
gboolean gsched_graph_def_retract_tensor (GschedGraphDef *graph, const GschedTensorDef *tensor, GError **error);
