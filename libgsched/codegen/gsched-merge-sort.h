/* Sorts rows that are too long for one workgroup, as tensor IR: short blocks are sorted, and then merged in pairs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* As gsched_ir_sort() along the rows of a matrix, but no sort that it adds is longer than @block_length. That is a
 * power of two, and less than the length of a row, which is at most GSCHED_MAX_MERGED_LENGTH. */
GschedIrValue *gsched_merge_sort (GschedIrValue *rows, gboolean is_descending, gint64 block_length);

/* Sums of two indices must fit an i32. */
#define GSCHED_MAX_MERGED_LENGTH (1 << 30)
