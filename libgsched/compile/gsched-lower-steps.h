/* Appends the kernels of an expansion to a program. gsched-lower.c goes through the graph's other nodes, and calls this
 * before each, and at the end of each block.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-expansion.h"
#include "compile/gsched-lowerer.h"

/* Gives each buffer that the steps use a place among the program's roots. It comes first. */
gboolean gsched_lower_buffers (const GschedLowerer *lowerer, GError **error);
/* Makes the kernels of all steps. Their shaders are compiled in parallel. */
gboolean gsched_generate_kernels (const GschedLowerer *lowerer, GCancellable *cancellable, GError **error);
/* Lowers the steps up to the next statement that stands for a node of the graph or ends one's block, and passes that.
 * It does nothing for a graph without operators. */
gboolean gsched_lower_steps (const GschedLowerer *lowerer, GError **error);
