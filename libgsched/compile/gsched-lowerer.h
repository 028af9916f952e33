/* The state of one lowering (gsched-lower.h), and the steps that build a program's nodes.
 *
 * Nodes are built one at a time: a begin_ function appends one, and the add_ functions add to the last. It lives on the
 * stack of the thread that compiles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-expansion.h"

typedef struct
{
  GschedCompilation *compilation;
  GschedProgram *program;
  GschedGraphDef *graph;
  const GschedResolvedTensor *resolved;
  const GschedScope *shape_scope;
  const GschedScope *data_scope;
  GByteArray *data;
  GschedExpansion *expansion; /* NULL for a graph without operators */
  GHashTable *variants;       /* the kernels' variants so far, by their keys */
  GByteArray *key;            /* scratch space for such a key */
  guint32 *lowered_indices;   /* by node of the graph: its index in the program */
  guint32 *lowered_ends;      /* by loop, condition or operator: the index after its last node; 0 until it has ended */
  guint8 *needs_zeros;        /* by tensor: it is to be filled with zeros, and has not been yet */

  /* The block that new nodes go into. Each has a copy of the lowerer. */
  guint32 parent; /* as in an action */
  gboolean is_in_else;
  gboolean may_skip; /* so its nodes have predicates */
} GschedLowerer;

void gsched_lowerer_add_use (const GschedLowerer *lowerer, const GschedResolvedTensor *tensor, GschedAccess access);
/* For a node that the graph does not have. Reports call it by @verb and @subject, such as "zero y". */
void gsched_lowerer_begin_inserted (
    const GschedLowerer *lowerer, const char *verb, const char *subject, GschedNodeKind kind, guint32 n_data);
/* Inserts the fill of a root that starts as zeros, unless that has been done. */
void gsched_lowerer_insert_zeros (const GschedLowerer *lowerer, const GschedTensorDef *root);
/* Adds a root that the graph does not have. Reports call it by the name of the last node. */
guint32 gsched_lowerer_add_temporary (const GschedLowerer *lowerer, guint64 bytes);
/* Inserts a copy of @source to a new temporary, and returns that. */
GschedResolvedTensor gsched_lowerer_insert_copy_aside (const GschedLowerer *lowerer,
                                                       const GschedNodeDef *node,
                                                       const GschedResolvedTensor *source);
/* Pins the last node to the device of @node, if that has one. */
void gsched_lowerer_pin_like (const GschedLowerer *lowerer, const GschedNodeDef *node);
void gsched_lowerer_begin_graph_node (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 n_data);
/* Says that the last node does work of that operator, whose name then finds it too. */
void gsched_lowerer_add_part (const GschedLowerer *lowerer, const char *name);
void gsched_lowerer_begin_with_args (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 n_data);
/* Writes a value into the node's data. If a parameter of the graph may change it, the compilation keeps it too. */
gboolean gsched_lowerer_add_node_param (const GschedLowerer *lowerer,
                                        const GschedField *field,
                                        const GschedValue *value,
                                        GError **error);

static inline GschedNode *
gsched_lowerer_last_node (const GschedLowerer *lowerer)
{
  return gsched_vector_last (&lowerer->program->problem.nodes);
}

static inline GschedAction *
gsched_lowerer_last_action (const GschedLowerer *lowerer)
{
  return gsched_vector_last (&lowerer->program->actions);
}

/* Valid until the next node is begun. */
static inline guint8 *
gsched_lowerer_last_data (const GschedLowerer *lowerer)
{
  return lowerer->data->data + gsched_lowerer_last_action (lowerer)->first_data;
}

static inline GschedUse *
gsched_lowerer_last_use (const GschedLowerer *lowerer)
{
  return gsched_vector_last (&lowerer->program->problem.uses);
}

static inline GschedNodeConstraints *
gsched_lowerer_last_constraints (const GschedLowerer *lowerer)
{
  return gsched_vector_last (&lowerer->compilation->constraints);
}

static inline const GschedResolvedTensor *
gsched_lowerer_get_arg (const GschedLowerer *lowerer, const GschedNodeDef *node, guint32 arg)
{
  return &lowerer->resolved[node->args.data[arg].tensor->index];
}
