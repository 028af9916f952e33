/* Chooses the order in which the elements of temporaries lie in memory, for a whole network at once.
 *
 * A convolution runs best with channels last: what it sums over is then consecutive in its input and in its weights.
 * That order spreads to the pools and the elementwise work around it, so no kernel is there only to convert. It applies
 * to the buffers that fusion adds, and so never to a tensor that anything but operators can see.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "ir/gsched-ir.h"

/* Before splitting: puts the channel last among the inner axes of each convolution that gains by it, and has its
 * weights folded in that order. Returns whether there was one. All lengths of the IR are numbers. */
gboolean gsched_arrange_convolutions (GschedIr *ir, const GschedTarget *target);

/* After splitting: gives the values around those convolutions their minor axes. */
void gsched_spread_layouts (GschedIr *ir);
