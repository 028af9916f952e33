/* Decides which values of a tensor IR are stored in memory. Each of those, and each store statement, becomes a kernel.
 * Every other value is computed where it is used, inside the kernel of its consumer:
 *
 * - A view or a reshape is only arithmetic on indices, so it is nearly never stored.
 * - Elementwise work joins the loads of its consumer, unless that would compute an element more than once.
 * - A product, a reduction or a scan takes the elementwise work after it as its epilogue. A kernel has at most one.
 * - Work on constants alone is kept apart, so that it can be done once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-location.h"
#include "codegen/gsched-target.h"
#include "codegen/gsched-value-facts.h"

/* Work on constants whose result is this small is always done while compiling. The tables of a cubic Resize to 16,384
 * elements are. */
#define GSCHED_SMALL_CONSTANT_BYTES (512 * GSCHED_KIB)
/* A larger result may be this many times the constants that it is made from, as when i8 weights become f32. */
#define GSCHED_MAX_CONSTANT_GROWTH 4

static inline guint64
gsched_get_max_folded_bytes (guint64 source_bytes)
{
  return MAX (GSCHED_SMALL_CONSTANT_BYTES, GSCHED_MAX_CONSTANT_GROWTH * source_bytes);
}

/* Returns, by value, where it is stored; the buffer is NULL for one that is not. That is a buffer which this adds to
 * the IR, or else the target of a store statement, which then has nothing left to do. All lengths are numbers. */
GschedLocation *gsched_fusion_decide (GschedIr *ir, const GschedValueFacts *facts, const GschedTarget *target);
