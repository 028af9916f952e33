/* The tensors of a graph with their numbers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

typedef struct
{
  GschedArrayType type;
  guint64 offset; /* in the root */
  guint32 root;   /* counted among the tensors that are not views */
} GschedResolvedTensor;

/* By the tensor's index. */
typedef GSCHED_VECTOR (GschedResolvedTensor) GschedResolvedTensors;

/* @sites is to be cleared, also after a failure. */
gboolean gsched_resolve_tensors (GschedResolvedTensors *sites,
                                 const GschedGraphDef *graph,
                                 const GschedScope *scope,
                                 GError **error);
void gsched_resolved_tensors_clear (GschedResolvedTensors *sites);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedResolvedTensors, gsched_resolved_tensors_clear)
