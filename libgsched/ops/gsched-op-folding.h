/* Arithmetic on shapes: operators whose small arguments are known, perhaps as expressions, while a graph is built.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ops/gsched-op.h"

/* No tensor with more elements is folded while a graph is built. For a type that kernels lack there is no other way. */
static inline gint64
gsched_op_count_foldable (const GschedDtype *dtype)
{
  return gsched_dtype_is_computable (dtype) ? 64 : 8192;
}

/* Operators that models use on shapes, and that have no kernels. It ends with one that has no name. */
extern const GschedOpType gsched_folded_ops[];

/* Takes the place of gsched_op_call(), and adds the elements of all results to @elements. @known has the elements of
 * each argument, or NULL. If it gives FALSE, nothing has changed, and the call is still to be made. */
gboolean gsched_op_fold (GschedOpCall *call, const GschedValue *const *known, GschedValue *elements);
