/* Cuts the long work of a tensor IR into parts, before fusion. A sum of a million terms becomes 512 sums, and then a
 * sum of those. That gives a GPU enough workgroups, keeps rounding errors small, and bounds the loops of an invocation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "ir/gsched-ir.h"

/* Afterwards no product, reduction or part of a scan that a GPU may run has more inner indices than this. */
#define GSCHED_MAX_GPU_DEPTH 16384
/* An invocation scans this many neighbours at once. They pass through shared memory, where an odd number has no bank
 * conflicts, and where 8 bytes of each fit into 16 KiB. */
#define GSCHED_SCAN_ITEMS 7

/* All lengths of the IR are numbers, and it has not failed. Its values stay, but may get new indices. */
void gsched_split_long_work (GschedIr *ir, const GschedTarget *target);
