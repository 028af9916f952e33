/* Loops, conditions and sizes from tensors in a graph.
 *
 * A block is a loop or a condition: a node, and the nodes that follow it and have it as an ancestor. The nodes that are
 * added while a block is open go into it:
 *
 *   gsched_graph_def_begin_condition (graph, flag, NULL, error);
 *   gsched_graph_def_add_copy (graph, a, y, NULL, error);
 *   gsched_graph_def_begin_else (graph, error);
 *   gsched_graph_def_add_copy (graph, b, y, NULL, error);
 *   gsched_graph_def_end_block (graph, GSCHED_NODE_CONDITION, error);
 *
 * A function that fails leaves the graph as it was.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-control.h"
#include "graph/gsched-graph-def.h"

/* @flag and @round may be NULL. An empty @count is an error. */
GschedNodeDef *gsched_graph_def_begin_loop (GschedGraphDef *graph,
                                            const GschedValue *count,
                                            GschedTensorDef *flag,
                                            GschedTensorDef *round,
                                            const char *name,
                                            GError **error);
GschedNodeDef *
gsched_graph_def_begin_condition (GschedGraphDef *graph, GschedTensorDef *flag, const char *name, GError **error);
gboolean gsched_graph_def_begin_else (GschedGraphDef *graph, GError **error);
/* Opens the "else" of @condition, which may be NULL, if that has just ended without one. */
gboolean gsched_graph_def_resume_condition (GschedGraphDef *graph, GschedNodeDef *condition, GError **error);
/* Fails unless the innermost open block is of that @kind. */
gboolean gsched_graph_def_end_block (GschedGraphDef *graph, GschedNodeKind kind, GError **error);
/* Removes the innermost open block, with all that was added since it began. Of a resumed one, only that. */
gboolean gsched_graph_def_retract_block (GschedGraphDef *graph, GError **error);
/* Fails if a block is open. */
gboolean gsched_graph_def_check_closed (const GschedGraphDef *graph, GError **error);

/* Copying a graph node by node: ends blocks until a new node would go into that branch of @block, which is open, or
 * into no block for NULL. */
void gsched_graph_def_return_to (GschedGraphDef *graph, const GschedNodeDef *block, gboolean is_in_else);
/* Opens @block, the last node, which has its tensors and its count. It leaves it to the caller to name the node. */
gboolean gsched_graph_def_open_block (GschedGraphDef *graph, GschedNodeDef *block, GError **error);

/* The rest leave it to the caller to name the node in an error. */

/* A NULL @count removes it. */
gboolean gsched_node_def_set_size_from (GschedNodeDef *node, GschedTensorDef *count, GError **error);

/* Checks the numbers of elements of a node's flag, index and count. @count_elements may give GSCHED_UNKNOWN_COUNT. */
#define GSCHED_UNKNOWN_COUNT G_MAXUINT64
typedef guint64 (*GschedCountElementsFunc) (const GschedTensorDef *tensor, gconstpointer data);
gboolean gsched_node_def_check_controls (const GschedNodeDef *node,
                                         GschedCountElementsFunc count_elements,
                                         gconstpointer data,
                                         GError **error);

/* Evaluates a loop's count. */
gboolean gsched_value_to_rounds (const GschedValue *count, const GschedScope *scope, guint64 *rounds, GError **error);
