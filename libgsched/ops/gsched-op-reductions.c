/* Reductions and running sums along axes, and Softmax with its kin.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"

/* Reductions */

static guint32
get_reduced_axes (GschedOpCall *call)
{
  guint rank = arg (call, 0)->rank;

  if (gsched_op_count (call, "axes") > 0)
    return gsched_op_get_axis_set (call, "axes", rank);
  if (gsched_op_get_int (call, "noop_with_empty_axes"))
    return 0;
  return axes_between (0, rank);
}

/* Gives @y, which has the @axes with length 1, without them unless "keepdims" says so. */
static void
give_reduced (GschedOpCall *call, Value y, guint32 axes)
{
  GschedShape shape = { 0 };

  if (gsched_op_get_int (call, "keepdims"))
    axes = 0;
  for (guint axis = 0; axis < y->rank; axis++)
    if (!(axes & 1U << axis))
      gsched_ir_shape_append (call->ir, &shape, y->dims[axis]);
  give (call, gsched_ir_reshape (y, &shape));
}

/* Integers become f64, for roots and logarithms. */
static Value
to_float (Value x)
{
  if (gsched_dtype_is_float (x->dtype))
    return widen (x);
  return cast (x, GSCHED_F64);
}

/* The lowest and the highest of bools are those of 0 and 1. */
static Value
find_extreme (GschedOpcode opcode, Value x, guint32 axes)
{
  if (x->dtype == GSCHED_BOOL)
    x = cast (x, GSCHED_U8);
  return gsched_ir_reduce (opcode, x, axes, TRUE);
}

/* The peak is taken out, so that no power overflows. An infinite one would make NaN of its own term. */
static Value
log_sum_exp (Value x, guint32 axes)
{
  Value peak = max_over (to_float (x), axes);

  peak = where (less (abs_of (peak), INFINITY), peak, like (peak, 0));
  return add (log_of (sum_over (exp_of (sub (to_float (x), peak)), axes)), peak);
}

#define DEFINE_REDUCTION(name, formula)                                                                                \
  static void name (GschedOpCall *call)                                                                                \
  {                                                                                                                    \
    Value x = arg (call, 0);                                                                                           \
    guint32 axes = get_reduced_axes (call);                                                                            \
                                                                                                                       \
    give_reduced (call, cast (formula, x->dtype), axes);                                                               \
  }

DEFINE_REDUCTION (define_l1, sum_over (abs_of (x), axes))
DEFINE_REDUCTION (define_l2, sqrt_of (sum_over (square (to_float (x)), axes)))
DEFINE_REDUCTION (define_log_sum, log_of (sum_over (to_float (x), axes)))
DEFINE_REDUCTION (define_log_sum_exp, log_sum_exp (x, axes))
DEFINE_REDUCTION (define_max, find_extreme (GSCHED_OPCODE_MAX, x, axes))
DEFINE_REDUCTION (define_mean, mean_over (widen (x), axes))
DEFINE_REDUCTION (define_min, find_extreme (GSCHED_OPCODE_MIN, x, axes))
DEFINE_REDUCTION (define_prod, gsched_ir_reduce (GSCHED_OPCODE_MUL, x, axes, TRUE))
DEFINE_REDUCTION (define_sum, sum_over (x, axes))
DEFINE_REDUCTION (define_sum_square, sum_over (square (widen (x)), axes))

Value
gsched_locate_extreme (GschedOpcode opcode, Value x, guint axis, gboolean takes_last)
{
  Value indices = indices_along (x->ir, dim (x, axis), axis, x->rank);
  Value is_extreme = equal (x, gsched_ir_reduce (opcode, x, 1U << axis, TRUE));

  if (gsched_dtype_is_float (x->dtype))
    is_extreme = either (is_extreme, is_nan (x));
  if (takes_last)
    return max_over (where (is_extreme, indices, like (indices, 0)), 1U << axis);
  return min_over (where (is_extreme, indices, like (indices, G_MAXINT32)), 1U << axis);
}

static void
define_arg_extreme (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  Value found =
      gsched_locate_extreme (call->type->variant, x, axis, gsched_op_get_int (call, "select_last_index") != 0);

  if (gsched_dim_is (dim (x, axis), 0))
    gsched_op_fail (call, "%s has no element along axis %u", gsched_ir_describe (x), axis);
  give_reduced (call, cast (found, GSCHED_I64), 1U << axis);
}

/* Running sums and products */

static Value
reverse (Value x, guint axis)
{
  return gsched_ir_slice (x, axis, gsched_dim_add (x->ir->algebra, dim (x, axis), gsched_dim (-1)), dim (x, axis), -1);
}

static void
define_cumulative (GschedOpCall *call)
{
  GschedOpcode opcode = call->type->variant;
  Value x = arg (call, 0);
  guint axis = gsched_op_get_axis (call, "axis", x->rank);
  gboolean is_reversed = gsched_op_get_int (call, "reverse") != 0;

  if (is_reversed)
    x = reverse (x, axis);
  if (gsched_op_get_int (call, "exclusive"))
    x = gsched_ir_pad (x, axis, gsched_dim (1), gsched_dim (-1), gsched_opcode_get_identity (opcode, x->dtype));
  x = gsched_ir_scan (opcode, x, axis);
  give (call, is_reversed ? reverse (x, axis) : x);
}

/* Softmax */

/* The argument, with the axes that are normalised together as one @axis. */
static Value
get_rows (GschedOpCall *call, guint *axis)
{
  Value x = arg (call, 0);

  *axis = gsched_op_get_axis (call, "axis", x->rank);
  if (gsched_op_get_int (call, "flatten"))
    return gsched_ir_merge_axes (x, *axis, x->rank);
  return x;
}

static void
give_rows (GschedOpCall *call, Value rows)
{
  GschedShape shape = gsched_ir_get_shape (arg (call, 0));

  give (call, gsched_ir_reshape (cast (rows, arg (call, 0)->dtype), &shape));
}

/* Each use calls this anew, so that the differences are never stored. */
static Value
below_peak (Value x, Value peak)
{
  return sub (widen (x), peak);
}

Value
gsched_op_softmax (Value x, guint axis)
{
  Value peak = max_over (widen (x), 1U << axis);
  Value total = sum_over (exp_of (below_peak (x, peak)), 1U << axis);

  return divide (exp_of (below_peak (x, peak)), total);
}

Value
gsched_op_log_softmax (Value x, guint axis)
{
  Value peak = max_over (widen (x), 1U << axis);
  Value total = sum_over (exp_of (below_peak (x, peak)), 1U << axis);

  return sub (below_peak (x, peak), log_of (total));
}

static void
define_softmax (GschedOpCall *call)
{
  guint axis;
  Value x = get_rows (call, &axis);

  give_rows (call, gsched_op_softmax (x, axis));
}

static void
define_log_softmax (GschedOpCall *call)
{
  guint axis;
  Value x = get_rows (call, &axis);

  give_rows (call, gsched_op_log_softmax (x, axis));
}

static void
define_hardmax (GschedOpCall *call)
{
  guint axis;
  Value x = get_rows (call, &axis);
  Value indices = indices_along (call->ir, dim (x, axis), axis, x->rank);

  give_rows (call, equal (indices, gsched_locate_extreme (GSCHED_OPCODE_MAX, x, axis, FALSE)));
}

#define ARG "axis=0 keepdims=1|0 select_last_index=0|1"
#define CUMULATIVE "axis exclusive=0|1 reverse=0|1"
#define REDUCTION "axes keepdims=1|0 noop_with_empty_axes=0|1"
#define SOFTMAX "axis=-1 flatten=0|1"

const GschedOpType gsched_reduction_ops[] = {
  { "ArgMax", "X", ARG, GSCHED_KINDS_NUMBERS, define_arg_extreme, GSCHED_OPCODE_MAX },
  { "ArgMin", "X", ARG, GSCHED_KINDS_NUMBERS, define_arg_extreme, GSCHED_OPCODE_MIN },
  { "CumProd", "X #axis", CUMULATIVE, GSCHED_KINDS_NUMBERS, define_cumulative, GSCHED_OPCODE_MUL },
  { "CumSum", "X #axis", CUMULATIVE, GSCHED_KINDS_NUMBERS, define_cumulative, GSCHED_OPCODE_ADD },
  { "Hardmax", "X", SOFTMAX, GSCHED_KINDS_FLOATS, define_hardmax },
  { "LogSoftmax", "X", SOFTMAX, GSCHED_KINDS_FLOATS, define_log_softmax },
  { "ReduceL1", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_l1 },
  { "ReduceL2", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_l2 },
  { "ReduceLogSum", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_log_sum },
  { "ReduceLogSumExp", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_log_sum_exp },
  { "ReduceMax", "X #axes", REDUCTION, GSCHED_KINDS_ALL, define_max },
  { "ReduceMean", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_mean },
  { "ReduceMin", "X #axes", REDUCTION, GSCHED_KINDS_ALL, define_min },
  { "ReduceProd", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_prod },
  { "ReduceSum", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_sum },
  { "ReduceSumSquare", "X #axes", REDUCTION, GSCHED_KINDS_NUMBERS, define_sum_square },
  { "Softmax", "X", SOFTMAX, GSCHED_KINDS_FLOATS, define_softmax },
  { NULL },
};
