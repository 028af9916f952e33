/* Products of matrices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

static gboolean
fail_to_multiply (GschedOpCall *call)
{
  return gsched_op_fail (call, "%s cannot be multiplied by %s", gsched_op_describe (call, &call->args[0]),
                         gsched_op_describe (call, &call->args[1]));
}

static GschedWalk
walk_batches (const GschedOpArray *batches, const GschedOpArray *all, gint64 matrix)
{
  GschedWalk walk = gsched_walk_broadcast (batches->rank, batches->shape, all->rank, all->shape);

  for (gint64 axis = 0; axis < walk.rank; axis++)
    walk.strides[axis] *= matrix;
  return walk;
}

static void
add_batched_product (GschedOpCall *call,
                     const GschedOpArray *a_batches,
                     const GschedOpArray *b_batches,
                     GschedProduct product,
                     const GschedOpArray *result)
{
  GschedOpArray all = *result;

  all.rank = MAX (a_batches->rank, b_batches->rank);
  product.batches = result->store->count / (product.m * product.n);
  product.a_batches = walk_batches (a_batches, &all, product.m * product.k);
  product.b_batches = walk_batches (b_batches, &all, product.k * product.n);
  /* Many matrices by one are one tall matrix, which fills the tiles better. */
  if (call->args[1].store->count == product.k * product.n)
    {
      product.m *= product.batches;
      product.batches = 1;
      product.a_batches = product.b_batches = gsched_walk_flat (1);
    }
  gsched_op_add_product (call, (GschedHead){ .product = product }, call->args[0].store, call->args[1].store,
                         result->store);
}

/* A vector is a row on the left and a column on the right, and its axis is not in the result. */
static gboolean
define_matmul (GschedOpCall *call)
{
  const GschedOpArray *a = &call->args[0], *b = &call->args[1], *result;
  GschedOpArray a_batches = *a, b_batches = *b, y;
  gint64 m, n, k;

  if (a->rank == 0 || b->rank == 0 || gsched_dims_differ (a->dims[a->rank - 1], b->dims[MAX (b->rank, 2) - 2]))
    return fail_to_multiply (call);
  a_batches.rank = MAX (a->rank, 2) - 2;
  b_batches.rank = MAX (b->rank, 2) - 2;
  y = a_batches;
  if (!gsched_op_broadcast (call, &y, &b_batches))
    return FALSE;
  if (a->rank > 1)
    y.dims[y.rank++] = a->dims[a->rank - 2];
  if (b->rank > 1)
    y.dims[y.rank++] = b->dims[b->rank - 1];
  result = gsched_op_add_result (call, &y);
  if (!gsched_op_is_lowering (call) || result->store->count == 0)
    return TRUE;

  m = a->rank > 1 ? a->shape[a->rank - 2] : 1;
  n = b->rank > 1 ? b->shape[b->rank - 1] : 1;
  k = a->shape[a->rank - 1];
  add_batched_product (call, &a_batches, &b_batches,
                       (GschedProduct){ 1, m, n, k, .a_strides = { k, 1 }, .b_strides = { n, 1 } }, result);
  return TRUE;
}

static gboolean
define_gemm (GschedOpCall *call)
{
  const GschedOpArray *a = &call->args[0], *b = &call->args[1], *c = gsched_op_get_arg (call, 2), *result;
  gboolean turns_a = gsched_op_get_int (call, "transA") != 0, turns_b = gsched_op_get_int (call, "transB") != 0;
  float alpha = gsched_op_get_float (call, "alpha"), beta = gsched_op_get_float (call, "beta");
  GschedOpArray y = { a->dtype, 2, { a->dims[turns_a], b->dims[!turns_b] } };
  GschedProduct product = { 1,
                            a->shape[turns_a],
                            b->shape[!turns_b],
                            a->shape[!turns_a],
                            .a_batches = gsched_walk_flat (1),
                            .b_batches = gsched_walk_flat (1) };
  GschedStage *stage;
  guint32 sum;

  if (a->rank != 2 || b->rank != 2 || gsched_dims_differ (a->dims[!turns_a], b->dims[turns_b]))
    return fail_to_multiply (call);
  if (c != NULL && !gsched_op_check_fits (call, &y, c))
    return FALSE;
  result = gsched_op_add_result (call, &y);
  if (!gsched_op_is_lowering (call) || result->store->count == 0)
    return TRUE;

  product.a_strides[turns_a] = a->shape[1];
  product.b_strides[turns_b] = b->shape[1];
  product.a_strides[!turns_a] = product.b_strides[!turns_b] = 1;
  stage = gsched_op_add_product (call, (GschedHead){ .product = product }, a->store, b->store, result->store);
  sum = alpha != 1 ? gsched_op_compute_with (stage, GSCHED_CODE_MUL, stage->value, alpha) : stage->value;
  if (c != NULL && beta != 0)
    gsched_op_compute (stage, GSCHED_CODE_ADD, sum,
                       gsched_op_compute_with (stage, GSCHED_CODE_MUL, gsched_op_load (stage, c, result), beta));
  return TRUE;
}

const GschedOpType gsched_matrix_ops[] = {
  { "Gemm", "A B C?", "alpha=1 beta=1 transA=0|1 transB=0|1", define_gemm, GSCHED_OP_FLOATS },
  { "MatMul", "A B", "", define_matmul, GSCHED_OP_FLOATS },
  { NULL },
};
