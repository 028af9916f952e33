/* Replaces the standard operators of a graph by fused kernels, so that nothing later knows of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolved-tensors.h"
#include "run/gsched-engine.h"

gboolean gsched_graph_has_operators (const GschedGraphDef *graph);

/* A new graph with the same meaning, inputs, outputs and parameters. @described is NULL for the engine's own machine.
 */
GschedGraphDef *gsched_graph_expand (GschedGraphDef *graph,
                                     const GschedResolvedTensors *resolved,
                                     const GschedScope *shape_scope,
                                     GschedEngine *engine,
                                     const GschedMachineModel *described,
                                     GError **error);
