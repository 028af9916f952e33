/* An expansion is a graph's operators as kernels: the graph in tensor IR, and the steps that fusion makes of that. Its
 * other nodes are among the steps as statements. gsched-lower-steps.h appends the kernels to the program.
 *
 * It lives on the stack of the thread that compiles.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-folding.h"
#include "codegen/gsched-generated-kernel.h"
#include "compile/gsched-compilation.h"
#include "compile/gsched-resolved-tensors.h"

/* All zeros is an empty one. */
typedef struct
{
  GschedAlgebra *algebra;
  GschedIr *ir;
  GschedFusedSteps steps;
  GschedLocation *locations; /* by root tensor: where it lies in the IR. The buffer is NULL if it needs no memory */
  GschedCachedConstants folded;
  GschedTarget target;
  gboolean prefers_cpu; /* only a node that asks for a GPU needs a shader */
  guint64 alignment;    /* the most that a GPU asks of a binding */

  /* While it is lowered. */
  GschedResolvedTensor *buffers; /* by buffer of the IR: where it lies in the program. The type has only its bytes */
  GschedResolvedTensor *tensors; /* by tensor: the same, since one may lie in another's root. It borrows the shapes */
  double *n_launches; /* by node of the graph: the steps whose origin it is, once for each round of its loops */
  guint32 *n_lowered; /* and how many of those steps have become nodes */
  GschedGeneratedKernel **generated; /* by step: NULL unless it is a launch. The program holds them */
  guint32 next_step;
} GschedExpansion;

gboolean gsched_graph_has_operators (const GschedGraphDef *graph);

/* It borrows all of its members. */
typedef struct
{
  GschedEngine *engine;
  GschedMachineModel *described; /* NULL for the engine's own machine */
  GschedDebugFlags debug;
  GschedPrecision precision;
  const GschedGraphDef *graph;
  const GschedResolvedTensor *resolved; /* by tensor */
  const guint8 *needs_zeros;            /* by tensor */
  const GschedScope *scope;             /* for the operators' attributes */
  GschedCutTrial *trial;                /* may be NULL */
  GCancellable *cancellable;
} GschedExpansionRequest;

/* The expansion is to be cleared, also after a failure. */
gboolean gsched_expansion_init (GschedExpansion *expansion, const GschedExpansionRequest *request, GError **error);
/* Whether a kernel of that operator may run on a GPU. */
gboolean gsched_expansion_wants_shader (const GschedExpansion *expansion, const GschedIrOrigin *origin);
void gsched_expansion_clear (GschedExpansion *expansion);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedExpansion, gsched_expansion_clear)
