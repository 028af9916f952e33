/* Operators on integers that stand for (integer − zero point) × scale. They round as ONNX Runtime does: in single
 * precision, with halves to even, and then saturate.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-layers.h"
#include "ops/gsched-notation.h"

/* Scales and zero points */

/* Makes one for the whole tensor, or a list with one for each index of @axis, ready to be broadcast. */
static Value
align (Value parameter, gint64 axis, guint rank)
{
  if (gsched_dim_is (gsched_ir_count_elements (parameter), 1))
    return gsched_ir_reshape (parameter, &(GschedShape){ .rank = 0 });
  if (parameter->rank == 1)
    return gsched_ir_lay_along (parameter, axis, rank);
  return parameter;
}

/* The same, spread over the shape of @x, which it must not widen. */
static Value
spread (Value parameter, Value x, gint64 axis)
{
  GschedShape shape = gsched_ir_get_shape (x);

  return gsched_ir_broadcast (align (parameter, axis, x->rank), &shape);
}

/* The scale or the zero point of each element of the first argument; NULL for one that is left out. */
static Value
read_parameter (GschedOpCall *call, guint place)
{
  GschedAlgebra *algebra = call->ir->algebra;
  Value x = arg (call, 0);
  Value parameter = arg (call, place);
  gint64 block_size = gsched_op_get_int (call, "block_size");
  GschedShape shape = gsched_ir_get_shape (x);
  guint axis;

  if (parameter == NULL)
    return NULL;
  if (block_size < 0)
    return gsched_op_fail (call, "“block_size” must not be negative");
  if (block_size == 0 && !gsched_op_check_rank (parameter, 0, 1))
    return call->ir->placeholder;
  if (block_size == 0 || gsched_dim_is (gsched_ir_count_elements (parameter), 1))
    return spread (parameter, x, gsched_op_get_int (call, "axis"));

  /* Each is repeated for its block, of which the last may be short. */
  axis = gsched_op_get_axis (call, "axis", x->rank);
  shape.dims[axis] = gsched_dim_affine (algebra, dim (x, axis), 1, block_size - 1, block_size);
  gsched_op_check_arg (call, place, parameter->dtype, &shape);
  parameter = insert_axis (parameter, axis + 1);
  shape = gsched_ir_get_shape (parameter);
  shape.dims[MIN (axis + 1, GSCHED_MAX_RANK - 1)] =
      gsched_dim_minimum (algebra, gsched_dim (block_size), dim (x, axis));
  parameter = gsched_ir_merge_axes (gsched_ir_broadcast (parameter, &shape), axis, axis + 2);
  return slice_first (parameter, axis, dim (x, axis));
}

/* @x has been divided by its scale. */
static Value
quantise (Value x, Value zero_point, const GschedDtype *dtype)
{
  x = round_of (x);
  if (zero_point != NULL)
    x = add (x, cast (zero_point, x->dtype));
  if (!gsched_dtype_is_among (dtype, GSCHED_KINDS_INTEGERS))
    return gsched_ir_fail (x->ir, "It gives integers, and %s was asked for", dtype->name);
  return cast (x, dtype);
}

/* To and from floats */

static void
define_quantize (GschedOpCall *call)
{
  Value zero_point = read_parameter (call, 2);
  const GschedDtype *dtype =
      gsched_op_get_dtype_or (call, "output_dtype", zero_point != NULL ? zero_point->dtype : GSCHED_U8);
  const GschedDtype *precision =
      gsched_op_get_dtype_or (call, "precision", arg (call, 0)->dtype == GSCHED_F64 ? GSCHED_F64 : GSCHED_F32);
  Value quotient = divide (cast (arg (call, 0), precision), cast (read_parameter (call, 1), precision));

  if (zero_point != NULL && zero_point->dtype != dtype)
    gsched_op_fail (call, "Its zero point is %s, and “output_dtype” is %s", zero_point->dtype->name, dtype->name);
  give (call, quantise (widen (quotient), zero_point, dtype));
}

static void
define_dequantize (GschedOpCall *call)
{
  Value scale = widen (read_parameter (call, 1));
  Value zero_point = read_parameter (call, 2);
  Value y = cast (arg (call, 0), scale->dtype);

  gsched_ir_check_kinds (scale, GSCHED_KINDS_FLOATS);
  if (zero_point != NULL)
    {
      gsched_op_check_dtype (zero_point, arg (call, 0));
      y = sub (y, cast (zero_point, y->dtype));
    }
  give (call, cast (mul (y, scale), gsched_op_get_dtype_or (call, "output_dtype", arg (call, 1)->dtype)));
}

static void
define_dynamic_quantize (GschedOpCall *call)
{
  Value x = widen (arg (call, 0));
  Value low = minimum (gsched_ir_reduce (GSCHED_OPCODE_MIN, x, axes_between (0, x->rank), FALSE), 0);
  Value high = maximum (gsched_ir_reduce (GSCHED_OPCODE_MAX, x, axes_between (0, x->rank), FALSE), 0);
  Value scale = where (equal (low, high), like (x, 1), divide (sub (high, low), G_MAXUINT8));
  Value zero_point = quantise (neg (divide (low, scale)), NULL, GSCHED_U8);

  give (call, quantise (divide (x, scale), zero_point, GSCHED_U8));
  give (call, cast (scale, arg (call, 0)->dtype));
  give (call, zero_point);
}

/* Products, which are exact in i32 */

/* An argument less its zero point, which may be left out. A list of those lies along @axis. */
static Value
centre (GschedOpCall *call, guint place, guint zero_point_place, gint64 axis)
{
  Value x = arg (call, place);
  Value zero_point = arg (call, zero_point_place);

  gsched_ir_check_kinds (x, GSCHED_KINDS_INTEGERS);
  if (zero_point == NULL)
    return cast (x, GSCHED_I32);

  gsched_op_check_dtype (zero_point, x);
  return sub (cast (x, GSCHED_I32), cast (spread (zero_point, x, axis), GSCHED_I32));
}

static void
define_conv_integer (GschedOpCall *call)
{
  give (call, gsched_op_convolve (call, centre (call, 0, 2, 1), centre (call, 1, 3, 0), NULL));
}

static void
define_mat_mul_integer (GschedOpCall *call)
{
  give (call, gsched_op_multiply_matrices (centre (call, 0, 2, -2), centre (call, 1, 3, -1)));
}

/* Of QLinearConv and QLinearMatMul. */
enum
{
  ARG_A,
  ARG_A_SCALE,
  ARG_A_ZERO_POINT,
  ARG_B,
  ARG_B_SCALE,
  ARG_B_ZERO_POINT,
  ARG_Y_SCALE,
  ARG_Y_ZERO_POINT,
  ARG_BIAS
};

static Value
read_scale (GschedOpCall *call, guint place, Value sum, gint64 axis)
{
  gsched_ir_check_kinds (arg (call, place), GSCHED_KINDS_FLOATS);
  return cast (align (arg (call, place), axis, sum->rank), GSCHED_F32);
}

/* A list of the first operand's or of the result's lies along @a_axis of @sum, and one of the second's along @b_axis.
 */
static Value
requantise (GschedOpCall *call, Value sum, gint64 a_axis, gint64 b_axis)
{
  GschedShape shape = gsched_ir_get_shape (sum);
  Value zero_point = arg (call, ARG_Y_ZERO_POINT);
  Value scale = mul (read_scale (call, ARG_A_SCALE, sum, a_axis), read_scale (call, ARG_B_SCALE, sum, b_axis));

  scale = gsched_ir_broadcast (divide (scale, read_scale (call, ARG_Y_SCALE, sum, a_axis)), &shape);
  return quantise (mul (cast (sum, GSCHED_F32), scale), spread (zero_point, sum, a_axis), zero_point->dtype);
}

static void
define_q_linear_conv (GschedOpCall *call)
{
  Value sum = gsched_op_convolve (call, centre (call, ARG_A, ARG_A_ZERO_POINT, 1),
                                  centre (call, ARG_B, ARG_B_ZERO_POINT, 0), arg (call, ARG_BIAS));

  if (!gsched_dim_is (gsched_ir_count_elements (arg (call, ARG_A_SCALE)), 1))
    gsched_op_fail (call, "It takes one “x_scale”, and %s was given", gsched_ir_describe (arg (call, ARG_A_SCALE)));
  give (call, requantise (call, sum, 1, 1));
}

static void
define_q_linear_mat_mul (GschedOpCall *call)
{
  Value sum = gsched_op_multiply_matrices (centre (call, ARG_A, ARG_A_ZERO_POINT, -2),
                                           centre (call, ARG_B, ARG_B_ZERO_POINT, -1));

  give (call, requantise (call, sum, arg (call, ARG_B)->rank == 1 ? -1 : -2, -1));
}

#define LINEAR_ATTRIBUTES "axis=1 block_size=0 output_dtype=|" GSCHED_OP_DTYPES

const GschedOpType gsched_quantised_ops[] = {
  { "ConvInteger", "x w x_zero_point? w_zero_point?", GSCHED_OP_WINDOW " group=1", GSCHED_KINDS_INTEGERS,
    define_conv_integer },
  { "DequantizeLinear", "x x_scale x_zero_point?", LINEAR_ATTRIBUTES, GSCHED_KINDS_INTEGERS, define_dequantize },
  { "DynamicQuantizeLinear", "x", "", GSCHED_KINDS_FLOATS, define_dynamic_quantize },
  { "MatMulInteger", "A B a_zero_point? b_zero_point?", "", GSCHED_KINDS_INTEGERS, define_mat_mul_integer },
  { "QLinearConv", "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?", GSCHED_OP_WINDOW " group=1",
    GSCHED_KINDS_INTEGERS, define_q_linear_conv },
  { "QLinearMatMul", "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point", "", GSCHED_KINDS_INTEGERS,
    define_q_linear_mat_mul },
  { "QuantizeLinear", "x y_scale y_zero_point?", LINEAR_ATTRIBUTES " saturate=1 precision=|" GSCHED_OP_DTYPES,
    GSCHED_KINDS_NUMBERS, define_quantize },
  { NULL },
};
