/* Products of matrices, and their determinant.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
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
  gsched_ir_widen_shape (batches, gsched_ir_full (x->ir, x->dtype, &own, ZERO));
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
  /* The axes that count the rows, once each matrix is transposed as asked. */
  gint64 a_rows = gsched_op_get_int (call, "transA");
  gint64 b_rows = gsched_op_get_int (call, "transB");
  GschedShape shape;
  Value y;

  if (a->rank != 2 || b->rank != 2 || gsched_dims_differ (dim (a, 1 - a_rows), dim (b, b_rows)))
    fail_to_multiply (a, b);
  if (c != NULL)
    gsched_op_check_dtype (c, a);

  y = gsched_ir_product (gsched_ir_move_axis (a, a_rows, 0), gsched_ir_move_axis (b, b_rows, 0), 0, 1);
  y = scale (call, y, "alpha");
  shape = gsched_ir_get_shape (y);
  if (c != NULL)
    c = gsched_ir_broadcast (c, &shape);
  if (c != NULL && gsched_op_get_float (call, "beta") != 0)
    y = add (y, scale (call, widen (c), "beta"));
  give (call, cast (y, a->dtype));
}

/* One round of Gaussian elimination with partial pivoting, on a stack of matrices. It clears the pivot's row too, so no
 * later round picks that again. */
static void
eliminate (const GschedIrVariable *matrices, const GschedIrVariable *determinants, Value round)
{
  Value a = gsched_ir_get (matrices);
  Value k = gsched_ir_lay_along (cast (round, GSCHED_I32), 0, 3);
  Value i = indices_along (a->ir, dim (a, 1), 1, 3);
  Value best = gsched_locate_extreme (GSCHED_OPCODE_MAX, abs_of (gsched_take_along (a, k, 2)), 1, FALSE);
  Value swapped = gsched_take_along (a, where (equal (i, k), best, where (equal (i, best), k, i)), 1);
  Value row = gsched_take_along (swapped, k, 1);
  Value pivot = gsched_take_along (row, k, 2);
  Value factors = divide (gsched_take_along (swapped, k, 2), where (equal (pivot, 0), like (pivot, 1), pivot));

  gsched_ir_assign (determinants, mul (gsched_ir_get (determinants), where (equal (best, k), pivot, neg (pivot))));
  gsched_ir_assign (matrices, sub (swapped, mul (factors, row)));
}

static void
define_det (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedShape batches = { 0 };
  GschedIrVariable matrices, determinants;
  Value stack, ones;

  if (x->rank < 2 || gsched_dims_differ (dim (x, -2), dim (x, -1)))
    {
      gsched_op_fail (call, "It takes square matrices, and %s was given", gsched_ir_describe (x));
      return;
    }

  stack = widen (gsched_ir_merge_axes (x, 0, x->rank - 2));
  ones = gsched_ir_broadcast (like (stack, 1), SHAPE (dim (stack, 0), gsched_dim (1), gsched_dim (1)));
  matrices = gsched_ir_add_variable (stack);
  determinants = gsched_ir_add_variable (ones);
  eliminate (&matrices, &determinants, gsched_ir_begin_loop (call->ir, dim (x, -1), NULL));
  gsched_ir_end_block (call->ir);

  gsched_ir_shape_append_axes (&batches, x, 0, x->rank - 2);
  give (call, cast (gsched_ir_reshape (gsched_ir_get (&determinants), &batches), x->dtype));
}

const GschedOpType gsched_matrix_ops[] = {
  { "Det", "X", "", GSCHED_KINDS_FLOATS, define_det },
  { "Gemm", "A B C?", "alpha=1 beta=1 transA=0|1 transB=0|1", GSCHED_KINDS_NUMBERS, define_gemm },
  { "MatMul", "A B", "", GSCHED_KINDS_NUMBERS, define_matmul },
  { NULL },
};
