/* Constant folding: runs on the CPU, while compiling, the kernels that read only constants.
 *
 * A buffer is folded if it is not external, and all kernels that write it come together, before anything reads it. Its
 * size follows the rule in gsched-fusion.h. The bytes and the work of all folding are bounded by the size of the IR's
 * own constants, so a small file cannot take much of either. What is past a bound stays among the steps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-fused.h"
#include "graph/gsched-constant-cache.h"

typedef GSCHED_VECTOR (GschedCachedConstant *) GschedCachedConstants;

typedef struct
{
  GschedConstantCache *cache;  /* may be NULL */
  GschedCachedConstants *held; /* gets a hold on each of the cache's constants that the steps then read */
  GCancellable *cancellable;
} GschedFoldingRequest;

/* Removes those kernels from @steps, and sets the @constant of each of their buffers that the rest reads. What is in
 * the cache changes only how long that takes. */
gboolean
gsched_fold_constants (GschedIr *ir, GschedFusedSteps *steps, const GschedFoldingRequest *request, GError **error);

/* The elements of a value, or NULL if it is not constant or past the bounds. All lengths of its IR are numbers. This
 * adds buffers to the IR, and may be called for several of its values. */
GBytes *gsched_fold_value (GschedIrValue *value);
