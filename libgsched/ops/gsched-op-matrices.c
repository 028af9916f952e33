/* Products of matrices, and their determinant.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"

static Value
fail_to_multiply (Value a, Value b)
{
  return gsched_ir_fail (a->ir, "%s cannot be multiplied by %s", gsched_ir_describe (a), gsched_ir_describe (b));
}

/* Widens @batches by the axes of @x before its last two. */
static void
widen_batches (GschedShape *batches, Value x)
{
  GschedShape own = { 0 };

  gsched_ir_shape_append_axes (&own, x, 0, x->rank - 2);
  gsched_ir_widen_shape (batches, gsched_ir_full (x->ir, x->dtype, &own, gsched_number_from_int (0)));
}

static Value
broadcast_batches (Value x, GschedShape batches)
{
  gsched_ir_shape_append_axes (&batches, x, x->rank - 2, x->rank);
  return gsched_ir_broadcast (x, &batches);
}

static gboolean
is_one_matrix (Value x)
{
  for (guint axis = 0; axis + 2 < x->rank; axis++)
    if (!gsched_dim_is (x->dims[axis], 1))
      return FALSE;
  return TRUE;
}

/* A vector is a row on the left and a column on the right, and its axis is not in the result. */
Value
gsched_op_multiply_matrices (Value a, Value b)
{
  GschedShape batches = { 0 };

  if (a->rank == 0 || b->rank == 0 || a->dtype != b->dtype ||
      gsched_dims_differ (dim (a, -1), dim (b, MAX (b->rank, 2) - 2)))
    return fail_to_multiply (a, b);

  /* Many matrices by one are one tall matrix, which fills the tiles better. */
  if (b->rank > 2 && b->rank <= a->rank && is_one_matrix (b))
    b = gsched_ir_reshape (b, SHAPE (dim (b, -2), dim (b, -1)));
  if (b->rank <= 2)
    return gsched_ir_product (a, b, 0, 1);
  if (a->rank == 1)
    return gsched_ir_product (a, gsched_ir_move_axis (b, -2, 0), 0, 1);

  widen_batches (&batches, a);
  widen_batches (&batches, b);
  return gsched_ir_product (broadcast_batches (a, batches), broadcast_batches (b, batches), batches.rank, 1);
}

static void
define_matmul (GschedOpCall *call)
{
  give (call, cast (gsched_op_multiply_matrices (arg (call, 0), arg (call, 1)), arg (call, 0)->dtype));
}

/* Multiplies by the attribute. */
static Value
scale (GschedOpCall *call, Value x, const char *name)
{
  if (gsched_op_get_float (call, name) == 1)
    return x;
  return mul (x, gsched_op_get_scalar (call, name, x->dtype));
}

static void
define_gemm (GschedOpCall *call)
{
  Value a = arg (call, 0);
  Value b = arg (call, 1);
  Value c = arg (call, 2);
  gint64 a_rows = gsched_op_get_int (call, "transA");
  gint64 b_rows = gsched_op_get_int (call, "transB");
  GschedShape shape;
  Value y;

  if (a->rank != 2 || b->rank != 2 || gsched_dims_differ (dim (a, 1 - a_rows), dim (b, b_rows)))
    fail_to_multiply (a, b);
  if (c != NULL && c->dtype != a->dtype)
    gsched_op_fail (call, "Its arguments are %s and %s, and must have one type", a->dtype->name, c->dtype->name);

  y = gsched_ir_product (gsched_ir_move_axis (a, a_rows, 0), gsched_ir_move_axis (b, b_rows, 0), 0, 1);
  y = scale (call, y, "alpha");
  shape = gsched_ir_get_shape (y);
  if (c != NULL)
    c = gsched_ir_broadcast (c, &shape);
  if (c != NULL && gsched_op_get_float (call, "beta") != 0)
    y = add (y, scale (call, widen (c), "beta"));
  give (call, cast (y, a->dtype));
}

const GschedOpType gsched_matrix_ops[] = {
  { "Gemm", "A B C?", "alpha=1 beta=1 transA=0|1 transB=0|1", GSCHED_KINDS_NUMBERS, define_gemm },
  { "MatMul", "A B", "", GSCHED_KINDS_NUMBERS, define_matmul },
  { NULL },
};
