/* Elementwise functions that NumPy has and ONNX lacks, with NumPy's results at zeros, infinities and NaN.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

#include <float.h>
#include <math.h>

/* A float's bits, as an integer that is negative where its sign is set. */
static Value
bits_of (Value x)
{
  if (!gsched_ir_check_kinds (x, GSCHED_KINDS_FLOATS))
    return x->ir->placeholder;
  return gsched_ir_bitcast (x, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 8 * gsched_dtype_size (x->dtype)));
}

static Value
has_sign (Value x)
{
  return less (bits_of (x), 0);
}

static Value
copy_sign (Value x, Value sign)
{
  return where (MAP (XOR, has_sign (x), has_sign (sign)), neg (x), x);
}

static void
define_sign_bit (GschedOpCall *call)
{
  give (call, has_sign (arg (call, 0)));
}

static void
define_copy_sign (GschedOpCall *call)
{
  gsched_op_check_dtype (arg (call, 1), arg (call, 0));
  give (call, copy_sign (arg (call, 0), arg (call, 1)));
}

static void
define_trunc (GschedOpCall *call)
{
  Value x = arg (call, 0);

  give (call, where (less (x, 0), ceil_of (x), floor_of (x)));
}

/* Neighbouring floats of one sign have neighbouring bits, which grow with the magnitude. */
static void
define_next_after (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value goal = arg (call, 1);
  Value bits = bits_of (x);
  Value grows = equal (less (x, goal), greater (x, 0));
  Value stepped = where (grows, add (bits, 1), sub (bits, 1));
  Value from_zero = either (bits_of (copy_sign (like (x, 0), goal)), 1);
  Value next = gsched_ir_bitcast (where (equal (x, 0), from_zero, stepped), x->dtype);

  next = where (equal (x, goal), goal, next);
  give (call, where (either (is_nan (x), is_nan (goal)), add (x, goal), next));
}

/* The squares are taken of the ratio, so that they neither overflow nor vanish. */
static void
define_hypot (GschedOpCall *call)
{
  Value a = abs_of (widen (arg (call, 0)));
  Value b = abs_of (widen (arg (call, 1)));
  Value larger = maximum (a, b);
  Value length = mul (larger, sqrt_of (add (square (divide (minimum (a, b), larger)), 1)));

  gsched_op_check_dtype (arg (call, 1), arg (call, 0));
  length = where (equal (larger, 0), larger, length);
  length = where (either (equal (a, INFINITY), equal (b, INFINITY)), like (a, INFINITY), length);
  give (call, cast (length, arg (call, 0)->dtype));
}

static void
define_log_add_exp (GschedOpCall *call)
{
  Value a = widen (arg (call, 0));
  Value b = widen (arg (call, 1));
  /* The difference of equal infinities would be NaN. */
  Value distance = where (equal (a, b), like (a, 0), abs_of (sub (a, b)));

  gsched_op_check_dtype (arg (call, 1), arg (call, 0));
  give (call, cast (add (maximum (a, b), log1p_of (exp_of (neg (distance)))), arg (call, 0)->dtype));
}

/* Logarithms */

/* Takes the power of two out of a normal number first, so that it adds no error. What is left is from √½ up to √2. */
static Value
log_to_base (Value x, double base)
{
  gboolean is_double = x->dtype == GSCHED_F64;
  int fraction_bits = (is_double ? DBL_MANT_DIG : FLT_MANT_DIG) - 1;
  double least_normal = is_double ? DBL_MIN : FLT_MIN;
  Value bits = bits_of (x);
  Value exponent = MAP (SHR, sub (bits, bits_of (like (x, M_SQRT1_2))), fraction_bits);
  Value rest = gsched_ir_bitcast (sub (bits, MAP (SHL, exponent, fraction_bits)), x->dtype);
  Value of_exponent = mul (cast (cast (exponent, GSCHED_I32), x->dtype), M_LN2 / log (base));
  Value is_normal = both (greater_equal (x, least_normal), less (x, INFINITY));

  return add (where (is_normal, of_exponent, like (x, 0)), mul (log_of (where (is_normal, rest, x)), 1 / log (base)));
}

static void
define_log2 (GschedOpCall *call)
{
  give (call, cast (log_to_base (widen (arg (call, 0)), 2), arg (call, 0)->dtype));
}

/* A result within one rounding of an integer becomes that, so that powers of ten give their exponents. */
static void
define_log10 (GschedOpCall *call)
{
  Value y = log_to_base (widen (arg (call, 0)), 10);
  Value whole = round_of (y);
  Value margin = mul (abs_of (whole), y->dtype == GSCHED_F64 ? DBL_EPSILON : FLT_EPSILON);

  give (call, cast (where (less_equal (abs_of (sub (y, whole)), margin), whole, y), arg (call, 0)->dtype));
}

/* Division that rounds down. One that rounds towards zero has rounded up if its remainder has not the divisor's sign.
 */

static Value
floor_divide_floats (Value a, Value b)
{
  Value remainder = rem (a, b);
  Value plain = divide (a, b);
  /* This is an integer but for the error of the division, where the floor of a ÷ b could be one too high. */
  Value quotient = round_of (divide (sub (a, remainder), b));

  quotient = where (have_opposite_signs (remainder, b), sub (quotient, 1), quotient);
  quotient = where (equal (quotient, 0), copy_sign (like (a, 0), plain), quotient);
  return where (equal (b, 0), plain, quotient);
}

static void
define_floor_div (GschedOpCall *call)
{
  Value a = widen (arg (call, 0));
  Value b = widen (arg (call, 1));
  Value quotient;

  gsched_op_check_dtype (arg (call, 1), arg (call, 0));
  if (gsched_dtype_is_float (a->dtype))
    quotient = floor_divide_floats (a, b);
  else
    quotient = sub (divide (a, b), cast (have_opposite_signs (rem (a, b), b), a->dtype));
  give (call, cast (quotient, arg (call, 0)->dtype));
}

const GschedOpType gsched_array_function_ops[] = {
  { "gsched.Atan2", "Y X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_ATAN2 },
  { "gsched.CopySign", "X sign", "", GSCHED_KINDS_FLOATS, define_copy_sign },
  { "gsched.Expm1", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_EXPM1 },
  { "gsched.FloorDiv", "A B", "", GSCHED_KINDS_NUMBERS, define_floor_div },
  { "gsched.Hypot", "A B", "", GSCHED_KINDS_FLOATS, define_hypot },
  { "gsched.Log10", "X", "", GSCHED_KINDS_FLOATS, define_log10 },
  { "gsched.Log1p", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_LOG1P },
  { "gsched.Log2", "X", "", GSCHED_KINDS_FLOATS, define_log2 },
  { "gsched.LogAddExp", "A B", "", GSCHED_KINDS_FLOATS, define_log_add_exp },
  { "gsched.NextAfter", "X goal", "", GSCHED_KINDS_FLOATS, define_next_after },
  { "gsched.SignBit", "X", "", GSCHED_KINDS_FLOATS, define_sign_bit },
  { "gsched.Trunc", "X", "", GSCHED_KINDS_FLOATS, define_trunc },
  { NULL },
};
