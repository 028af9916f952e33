/* A copy node may copy only a rectangle. It then has three attributes, each with a term for every dimension, or none:
 *
 *   from_origin, to_origin   the rectangle's first element in the source and in the target; with no terms, all zeros
 *   size                     its shape; with no terms, that of the target
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-box.h"
#include "graph/gsched-graph-def.h"

typedef enum
{
  GSCHED_RECTANGLE_FROM_ORIGIN,
  GSCHED_RECTANGLE_TO_ORIGIN,
  GSCHED_RECTANGLE_SIZE,
  GSCHED_RECTANGLE_N_VALUES
} GschedRectangleValue;

typedef struct
{
  GschedValue values[GSCHED_RECTANGLE_N_VALUES];
} GschedRectangle;

/* The name of the attribute, which is also its key in a graph file. */
const char *gsched_rectangle_get_key (GschedRectangleValue value);
void gsched_rectangle_clear (GschedRectangle *rectangle);

/* As the functions of gsched-graph-builder.h. */
GschedNodeDef *gsched_graph_def_add_rectangle_copy (GschedGraphDef *graph,
                                                    GschedTensorDef *source,
                                                    GschedTensorDef *target,
                                                    const GschedRectangle *rectangle,
                                                    const char *name,
                                                    GError **error);

static inline gboolean
gsched_node_def_copies_rectangle (const GschedNodeDef *node)
{
  return node->kind == GSCHED_NODE_COPY && node->attributes.len > 0;
}

/* Evaluates such a node's rectangle, for arguments of the types @from and @to. */
gboolean gsched_node_def_get_box (const GschedNodeDef *node,
                                  const GschedArrayType *from,
                                  const GschedArrayType *to,
                                  const GschedScope *scope,
                                  GschedBox *box,
                                  GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedRectangle, gsched_rectangle_clear)
