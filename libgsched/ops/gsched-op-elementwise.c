/* Operators of arithmetic, whose results depend on one element of each argument.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-activations.h"
#include "ops/gsched-notation.h"

/* From left to right, for any number of arguments. */
static void
define_combining (GschedOpCall *call)
{
  Value y = arg (call, 0);

  for (guint i = 1; i < call->n_args; i++)
    y = map_two (call->type->variant, y, arg (call, i));
  give (call, y);
}

static void
define_mean (GschedOpCall *call)
{
  Value sum = widen (arg (call, 0));

  for (guint i = 1; i < call->n_args; i++)
    {
      gsched_op_check_dtype (arg (call, i), arg (call, 0));
      sum = add (sum, widen (arg (call, i)));
    }
  give (call, cast (divide (sum, call->n_args), arg (call, 0)->dtype));
}

static void
define_rounding (GschedOpCall *call)
{
  Value x = arg (call, 0);

  if (gsched_dtype_is_float (x->dtype))
    x = map_one (call->type->variant, x);
  give (call, x);
}

static void
define_sign (GschedOpCall *call)
{
  Value x = arg (call, 0);

  if (gsched_dtype_is_float (x->dtype))
    give (call, where (greater (x, 0), like (x, 1), where (less (x, 0), like (x, -1), x)));
  else if (x->dtype->kind == GSCHED_NUMBER_SIGNED)
    give (call, clamp (x, -1, 1));
  else
    give (call, minimum (x, 1));
}

/* The result has the sign of the divisor, or with "fmod" that of the dividend. */
static void
define_mod (GschedOpCall *call)
{
  Value divisor = arg (call, 1);
  Value y = rem (arg (call, 0), divisor);

  if (!gsched_op_get_int (call, "fmod") && y->dtype->kind != GSCHED_NUMBER_UNSIGNED)
    {
      Value has_other_sign = have_opposite_signs (y, divisor);

      y = where (has_other_sign, add (y, divisor), y);
    }
  give (call, y);
}

/* The type in which a power is computed. The result then gets that of the base. */
static const GschedDtype *
find_power_dtype (const GschedDtype *base, const GschedDtype *exponent)
{
  if (base == exponent)
    return base;
  if (gsched_dtype_is_float (base))
    return gsched_dtype_widen (base);
  if (gsched_dtype_is_float (exponent))
    return GSCHED_F64;
  return GSCHED_I64;
}

static void
define_pow (GschedOpCall *call)
{
  Value base = arg (call, 0);
  Value exponent = arg (call, 1);
  const GschedDtype *dtype = find_power_dtype (base->dtype, exponent->dtype);

  gsched_ir_check_kinds (exponent, GSCHED_KINDS_NUMBERS);
  give (call, cast (power (cast (base, dtype), cast (exponent, dtype)), base->dtype));
}

static void
define_relu (GschedOpCall *call)
{
  give (call, maximum (arg (call, 0), 0));
}

static void
define_prelu (GschedOpCall *call)
{
  Value x = arg (call, 0);
  GschedShape shape = gsched_ir_get_shape (x);

  give (call, gsched_activate (GSCHED_ACTIVATION_LEAKY_RELU, x, gsched_ir_broadcast (arg (call, 1), &shape), NULL));
}

/* A bound is an argument, or as before opset 11 an attribute. */
static Value
apply_bound (GschedOpCall *call, Value x, GschedOpcode opcode, Value bound, const char *name)
{
  if (bound != NULL)
    x = map_two (opcode, x, bound);
  if (gsched_op_has_list (call, name, 1))
    x = map_two (opcode, x, gsched_op_get_scalar (call, name, x->dtype));
  return x;
}

static void
define_clip (GschedOpCall *call)
{
  Value raised = apply_bound (call, arg (call, 0), GSCHED_OPCODE_MAX, arg (call, 1), "min");

  give (call, apply_bound (call, raised, GSCHED_OPCODE_MIN, arg (call, 2), "max"));
}

static void
define_shrink (GschedOpCall *call)
{
  const GschedDtype *dtype = arg (call, 0)->dtype;
  Value x = gsched_dtype_is_float (dtype) ? widen (arg (call, 0)) : cast (arg (call, 0), GSCHED_F64);
  Value bias = gsched_op_get_scalar (call, "bias", x->dtype);
  Value lambda = gsched_op_get_scalar (call, "lambd", x->dtype);
  Value y = where (less (x, neg (lambda)), add (x, bias), where (greater (x, lambda), sub (x, bias), like (x, 0)));

  give (call, cast (y, dtype));
}

static void
define_cast (GschedOpCall *call)
{
  give (call, cast (arg (call, 0), gsched_op_get_dtype (call, "to")));
}

static void
define_cast_like (GschedOpCall *call)
{
  give (call, cast (arg (call, 0), arg (call, 1)->dtype));
}

static void
define_bit_cast (GschedOpCall *call)
{
  give (call, gsched_ir_bitcast (arg (call, 0), gsched_op_get_dtype (call, "to")));
}

/* These matter only to the 8-bit floats, which gsched lacks. */
#define CAST_ATTRIBUTES "saturate=1|0 round_mode=up|down|nearest"

const GschedOpType gsched_elementwise_ops[] = {
  { "Abs", "X", "", GSCHED_KINDS_NUMBERS, gsched_op_define_map, GSCHED_OPCODE_ABS },
  { "Add", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_ADD },
  { "BitCast", "X", "to=|" GSCHED_OP_DTYPES, GSCHED_KINDS_ALL, define_bit_cast },
  { "Cast", "X", "to=" GSCHED_OP_DTYPES " " CAST_ATTRIBUTES, GSCHED_KINDS_ALL, define_cast },
  { "CastLike", "X target_type", CAST_ATTRIBUTES, GSCHED_KINDS_ALL, define_cast_like },
  { "Ceil", "X", "", GSCHED_KINDS_NUMBERS, define_rounding, GSCHED_OPCODE_CEIL },
  { "Clip", "X min? max?", "min max", GSCHED_KINDS_NUMBERS, define_clip },
  { "Div", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_DIV },
  { "Floor", "X", "", GSCHED_KINDS_NUMBERS, define_rounding, GSCHED_OPCODE_FLOOR },
  { "Max", "X...", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_MAX },
  { "Mean", "X...", "", GSCHED_KINDS_FLOATS, define_mean },
  { "Min", "X...", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_MIN },
  { "Mod", "A B", "fmod=0|1", GSCHED_KINDS_NUMBERS, define_mod },
  { "Mul", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_MUL },
  { "Neg", "X", "", GSCHED_KINDS_NUMBERS, gsched_op_define_map, GSCHED_OPCODE_NEG },
  { "PRelu", "X slope", "", GSCHED_KINDS_NUMBERS, define_prelu },
  { "Pow", "X Y", "", GSCHED_KINDS_NUMBERS, define_pow },
  { "Relu", "X", "", GSCHED_KINDS_NUMBERS, define_relu },
  { "Round", "X", "", GSCHED_KINDS_NUMBERS, define_rounding, GSCHED_OPCODE_ROUND },
  { "Shrink", "X", "bias=0 lambd=0.5", GSCHED_KINDS_NUMBERS, define_shrink },
  { "Sign", "X", "", GSCHED_KINDS_NUMBERS, define_sign },
  { "Sub", "A B", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_SUB },
  { "Sum", "X...", "", GSCHED_KINDS_NUMBERS, define_combining, GSCHED_OPCODE_ADD },
  { NULL },
};
