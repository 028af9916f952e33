/* Half precision: chooses the f32 work of a tensor IR that multiplies in f16, and the values that are stored in f16.
 *
 * - A product of matrices, a convolution or an attention rounds its operands. Its sums and its epilogue stay f32.
 * - What is stored in f16 is those operands, the maps of features between convolutions, tables of embeddings, and
 *   large weights of sums, as in a recurrent step.
 * - Nothing changes whose magnitude does not suit f16, and no value is stored in it whose last digits decide something,
 *   such as a coordinate that is rounded to an index.
 *
 * Only the buffers that fusion adds can change their type, so no tensor does that anything but operators can see.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "graph/gsched-constant-cache.h"

/* Only the search for attention comes before it. All lengths of the IR are numbers. @cache may be NULL. */
void gsched_use_half_precision (GschedIr *ir, const GschedTarget *target, GschedConstantCache *cache);
