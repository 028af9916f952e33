/* An expansion is a graph's operators as kernels: the graph in tensor IR, and the steps that fusion makes of that. Its
 * other nodes are among the steps as statements. gsched-lower-steps.h appends the kernels to the program.
 *
 * It lives on the stack of the thread that compiles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-fused.h"
#include "compile/gsched-compilation.h"
#include "compile/gsched-resolved-tensors.h"

/* All zeros is an empty one. */
typedef struct
{
  GschedAlgebra *algebra;
  GschedIr *ir;
  GschedFusedSteps steps;
  GschedTarget target;
  gboolean prefers_cpu; /* only a node that asks for a GPU needs a shader */

  /* While it is lowered. */
  GschedResolvedTensor *buffers; /* by buffer of the IR: where it lies in the program. The type has only its bytes */
  guint32 *n_kernels;            /* by node of the graph: the steps whose origin it is */
  guint32 *n_lowered;            /* and how many of those have become nodes */
  guint32 next_step;
} GschedExpansion;

gboolean gsched_graph_has_operators (const GschedGraphDef *graph);
/* Whether a pin or a cost names a device other than the CPU. */
gboolean gsched_node_def_asks_for_gpu (const GschedNodeDef *node);

/* @needs_zeros is by tensor. The expansion is to be cleared, also after a failure. */
gboolean gsched_expansion_init (GschedExpansion *expansion,
                                GschedCompilation *compilation,
                                const GschedGraphDef *graph,
                                const GschedResolvedTensor *resolved,
                                const guint8 *needs_zeros,
                                const GschedScope *shape_scope,
                                GError **error);
void gsched_expansion_clear (GschedExpansion *expansion);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedExpansion, gsched_expansion_clear)
