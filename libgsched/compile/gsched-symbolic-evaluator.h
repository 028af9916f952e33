/* Computes a small value of the tensor IR from elements that may be expressions of named dimensions. This is how the
 * arithmetic that a model does on its shapes gives the shapes of later tensors, while its graph is built.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* What a buffer holds: one of the two, or neither if that is not known. */
typedef struct
{
  const GschedValue *terms;
  GBytes *bytes;
} GschedKnownBuffer;

/* Appends the elements of @value, whose lengths are numbers. @buffers has an entry for each of the IR's, which has no
 * statements. Returns FALSE, perhaps after appending some, if it has no exact answer or that would take long. */
gboolean
gsched_evaluate_symbolically (const GschedIrValue *value, const GschedKnownBuffer *buffers, GschedValue *elements);
