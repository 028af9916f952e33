/* Cuts the long work of a tensor IR into parts, before fusion. A sum of a million terms becomes 512 sums, and then a
 * sum of those. That gives a GPU enough workgroups, keeps rounding errors small, and bounds the loops of an invocation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "ir/gsched-ir.h"

/* Afterwards no product, reduction or scan that a GPU may run has more inner indices than this. */
#define GSCHED_MAX_GPU_DEPTH 16384
/* The same for a sort, whose row a workgroup keeps in shared memory. */
#define GSCHED_MAX_GPU_SORT 1024

/* All lengths of the IR are numbers, and it has not failed. Its values stay, but may get new indices. */
void gsched_split_long_work (GschedIr *ir, const GschedTarget *target);
