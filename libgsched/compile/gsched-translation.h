/* Translates a graph with operators into tensor IR.
 *
 * An operator becomes values. Any other node becomes a statement that says which buffers it uses, so that fusion moves
 * no work across it that it would change. A tensor that one operator writes and only operators read is a value and no
 * more, so it takes memory only if fusion gives it some. Any other tensor lies in the buffer of its root. A root that
 * is only a reshape of memory that stays as it is lies in that memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-fusion.h"
#include "compile/gsched-resolved-tensors.h"

typedef struct
{
  const GschedGraphDef *graph;
  const GschedResolvedTensor *resolved; /* by tensor */
  const guint8 *needs_zeros;            /* by tensor */
  const GschedScope *scope;             /* for the operators' attributes */
  gboolean checks_results;              /* each operator stores its results, and is then a statement that reads them */
} GschedTranslationRequest;

/* In the IR, an origin's or a statement's @node is a GschedNodeDef, and a buffer's @tensor is a root GschedTensorDef. A
 * condition is two branches, of which the second may be empty. It sets, among @locations, that of each root tensor
 * that needs memory. */
gboolean
gsched_translate (GschedIr *ir, const GschedTranslationRequest *request, GschedLocation *locations, GError **error);
