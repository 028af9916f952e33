/* Replaces each sort of long rows in a tensor IR by a radix sort, for every device. It comes before splitting, which
 * cuts up the scans that it adds.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "ir/gsched-ir.h"

/* Afterwards no sort has longer rows, so a workgroup can keep one in shared memory. */
#define GSCHED_MAX_WHOLE_SORT 1024
/* The elements that a workgroup takes in a pass. With a word for each digit they fill 16 KiB of shared memory. */
#define GSCHED_GPU_SORT_PART 3840

/* All lengths of the IR are numbers, and it has not failed. Its values stay, but may get new indices. */
void gsched_sort_long_rows (GschedIr *ir, const GschedTarget *target);
