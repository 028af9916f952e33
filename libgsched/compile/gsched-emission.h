/* The second half of expanding a graph (gsched-expansion.h): makes the new graph from the operators' fused stages.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolved-tensors.h"
#include "ops/gsched-op.h"

/* Every GPU binds a buffer at a multiple of this. */
#define GSCHED_BINDING_ALIGNMENT 256

/* What is known of a tensor of the first graph. A port shares that of the tensor that it stands for. */
typedef struct
{
  gboolean is_value;    /* one operator writes it before anything else uses it, so it need not have memory of its own */
  GschedIndices writes; /* of a root: for each argument that writes it, the index of the node */
  GschedStore *store;
  GschedTensorDef *tensor; /* in the new graph */
} GschedTrace;

/* Between the two halves. */
typedef struct
{
  GschedGraphDef *graph;
  const GschedResolvedTensor *resolved;
  GschedTrace *traces;
  const guint8 *needs_zeros; /* by tensor */
  GschedRecipe *recipe;
  gboolean prefers_cpu; /* only a node that asks for a GPU needs a shader */
  gboolean checks_nans; /* so each float that an operator computes is written to its own tensor */
} GschedExpansion;

/* Whether a pin or a cost names a device other than the CPU. */
gboolean gsched_node_def_asks_for_gpu (const GschedNodeDef *node);

/* Makes the new graph from the fused recipe. */
GschedGraphDef *gsched_expansion_emit (const GschedExpansion *expansion, GError **error);
