/* The tensors of a graph once every name has its number: a shape of ["n", 4] has become [100, 4], and a view has
 * become a range of bytes in its root, the tensor that owns them. They last only while a graph is resolved.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

typedef struct
{
  GschedArrayType type;
  guint64 offset; /* in bytes, from the start of the root */
  guint32 root;   /* counted among the tensors that are not views */
} GschedResolvedTensor;

/* Whether they share a byte. */
static inline gboolean
gsched_resolved_tensors_overlap (const GschedResolvedTensor *a, const GschedResolvedTensor *b)
{
  return a->root == b->root && gsched_ranges_overlap (a->offset, a->type.bytes, b->offset, b->type.bytes);
}

/* By the tensor's index. */
typedef GSCHED_VECTOR (GschedResolvedTensor) GschedResolvedTensors;

/* @tensors is to be cleared, also after a failure. */
gboolean gsched_resolve_tensors (GschedResolvedTensors *tensors,
                                 const GschedGraphDef *graph,
                                 const GschedScope *scope,
                                 GError **error);
void gsched_resolved_tensors_clear (GschedResolvedTensors *tensors);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedResolvedTensors, gsched_resolved_tensors_clear)
