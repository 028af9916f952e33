/* Replaces the standard operators of a graph by fused kernels, so that nothing later knows of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolved-tensors.h"
#include "ops/gsched-op.h"
#include "run/gsched-engine.h"

/* Every GPU binds a buffer at a multiple of this. */
#define GSCHED_BINDING_ALIGNMENT 256

gboolean gsched_graph_has_operators (const GschedGraphDef *graph);

/* A new graph with the same meaning, inputs, outputs and parameters. @described is NULL for the engine's own machine.
 */
GschedGraphDef *gsched_graph_expand (GschedGraphDef *graph,
                                     const GschedResolvedTensors *sites,
                                     const GschedScope *shaping,
                                     GschedEngine *engine,
                                     const GschedMachineModel *described,
                                     GError **error);

/* What is known of a tensor of the first graph. A port shares that of the tensor that it stands for. */
typedef struct
{
  gboolean is_value; /* one operator writes it before anything else touches it, so it need not have memory of its own */
  guint32 stable_from; /* of a root: no operation at this index or later writes it */
  GschedStore *store;
  GschedTensorDef *tensor; /* in the new graph */
} GschedTrace;

/* Between the two halves. */
typedef struct
{
  GschedGraphDef *graph;
  const GschedResolvedTensor *sites;
  GschedTrace *traces;
  const guint8 *needs_zeros; /* by tensor */
  GschedRecipe *recipe;
  gboolean prefers_cpu; /* only a node that asks for a GPU needs a shader */
} GschedExpansion;

static inline GschedTensorDef *
gsched_tensor_skip_ports (GschedTensorDef *tensor)
{
  while (tensor->is_port)
    tensor = tensor->base;
  return tensor;
}

/* Whether a pin or a cost names a device other than the CPU. */
gboolean gsched_operation_asks_for_gpu (const GschedNodeDef *operation);

/* The second half: makes the new graph from the fused recipe. */
GschedGraphDef *gsched_expansion_emit (const GschedExpansion *expansion, GError **error);
