/* Operators that apply a function of one float to each element. On f16 and bf16 they compute in f32, and round once.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-activations.h"
#include "ops/gsched-notation.h"

/* From here on, 1 is lost beside x² even in f64. */
#define LARGE 0x1p28
/* And here e⁻ˣ is lost beside eˣ. */
#define LARGE_EXPONENT 20

/* The odd function that is @y for |x|. It keeps a NaN and the sign of zero. */
static Value
make_odd (Value x, Value y)
{
  return where (greater (x, 0), y, where (less (x, 0), neg (y), x));
}

/* √(1 − x²), with no cancellation near ±1. */
static Value
other_leg (Value x)
{
  return sqrt_of (mul (sub_from (1, x), add (x, 1)));
}

/* eˣ / 2, also where eˣ itself would overflow. */
static Value
half_exp (Value x)
{
  Value root = exp_of (mul (x, 0.5));

  return mul (mul (root, 0.5), root);
}

static Value
sinh_of (Value x)
{
  Value a = abs_of (x);
  Value t = expm1_of (a);

  return make_odd (x, where (less (a, LARGE_EXPONENT), mul (add (t, divide (t, add (t, 1))), 0.5), half_exp (a)));
}

static Value
cosh_of (Value x)
{
  Value half = half_exp (abs_of (x));

  return add (half, divide_into (0.25, half));
}

static Value
asinh_of (Value x)
{
  Value a = abs_of (x);
  Value a2 = square (a);
  Value near = log1p_of (add (a, divide (a2, add (sqrt_of (add (a2, 1)), 1))));

  return make_odd (x, where (less (a, LARGE), near, add (log_of (a), G_LN2)));
}

static Value
acosh_of (Value x)
{
  Value t = sub (x, 1);
  Value near = log1p_of (add (t, mul (sqrt_of (t), sqrt_of (add (x, 1)))));

  return where (less (x, LARGE), near, add (log_of (x), G_LN2));
}

static Value
atanh_of (Value x)
{
  Value a = abs_of (x);

  return make_odd (x, mul (log1p_of (divide (mul (a, 2), sub_from (1, a))), 0.5));
}

static Value
gelu (Value x, gboolean uses_tanh)
{
  const double root_of_two_over_pi = 0.7978845608028654;
  Value curve;

  if (uses_tanh)
    curve = tanh_of (mul (add (x, mul (mul (square (x), x), 0.044715)), root_of_two_over_pi));
  else
    curve = erf_of (mul (x, G_SQRT2 / 2));
  return mul (x, mul (add (curve, 1), 0.5));
}

static Value
celu (Value x, Value alpha)
{
  return add (maximum (x, 0), minimum (mul (expm1_of (divide (x, alpha)), alpha), 0));
}

static void
define_activation (GschedOpCall *call)
{
  guint n_parameters = gsched_activation_count_parameters (call->type->variant);
  Value x = widen (arg (call, 0));
  Value alpha = n_parameters >= 1 ? gsched_op_get_scalar (call, "alpha", x->dtype) : NULL;
  Value beta = n_parameters >= 2 ? gsched_op_get_scalar (call, "beta", x->dtype) : NULL;

  give (call, cast (gsched_activate (call->type->variant, x, alpha, beta), arg (call, 0)->dtype));
}

/* Makes define_NAME() from a formula in x. */
#define FUNCTION(name, formula)                                                                                        \
  static void define_##name (GschedOpCall *call)                                                                       \
  {                                                                                                                    \
    Value x = widen (arg (call, 0));                                                                                   \
                                                                                                                       \
    give (call, cast (formula, arg (call, 0)->dtype));                                                                 \
  }
#define ATTRIBUTE(name) gsched_op_get_scalar (call, name, x->dtype)

FUNCTION (acos, map_two (GSCHED_OPCODE_ATAN2, other_leg (x), x))
FUNCTION (acosh, acosh_of (x))
FUNCTION (asin, map_two (GSCHED_OPCODE_ATAN2, x, other_leg (x)))
FUNCTION (asinh, asinh_of (x))
FUNCTION (atan, map_two (GSCHED_OPCODE_ATAN2, x, like (x, 1)))
FUNCTION (atanh, atanh_of (x))
FUNCTION (celu, celu (x, ATTRIBUTE ("alpha")))
FUNCTION (cosh, cosh_of (x))
FUNCTION (gelu, gelu (x, gsched_op_get_int (call, "approximate") != 0))
FUNCTION (mish, mul (x, tanh_of (gsched_activate (GSCHED_ACTIVATION_SOFTPLUS, x, NULL, NULL))))
FUNCTION (reciprocal, divide_into (1, x))
FUNCTION (selu, mul (gsched_activate (GSCHED_ACTIVATION_ELU, x, ATTRIBUTE ("alpha"), NULL), ATTRIBUTE ("gamma")))
FUNCTION (sinh, sinh_of (x))
FUNCTION (swish, mul (x, sigmoid (mul (x, ATTRIBUTE ("alpha")))))
FUNCTION (tan, divide (sin_of (x), cos_of (x)))

const GschedOpType gsched_function_ops[] = {
  { "Acos", "X", "", GSCHED_KINDS_FLOATS, define_acos },
  { "Acosh", "X", "", GSCHED_KINDS_FLOATS, define_acosh },
  { "Asin", "X", "", GSCHED_KINDS_FLOATS, define_asin },
  { "Asinh", "X", "", GSCHED_KINDS_FLOATS, define_asinh },
  { "Atan", "X", "", GSCHED_KINDS_FLOATS, define_atan },
  { "Atanh", "X", "", GSCHED_KINDS_FLOATS, define_atanh },
  { "Celu", "X", "alpha=1", GSCHED_KINDS_FLOATS, define_celu },
  { "Cos", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_COS },
  { "Cosh", "X", "", GSCHED_KINDS_FLOATS, define_cosh },
  { "Elu", "X", "alpha=1", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_ELU },
  { "Erf", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_ERF },
  { "Exp", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_EXP },
  { "Gelu", "X", "approximate=none|tanh", GSCHED_KINDS_FLOATS, define_gelu },
  { "HardSigmoid", "X", "alpha=0.2 beta=0.5", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_HARD_SIGMOID },
  { "HardSwish", "X", "", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_HARD_SWISH },
  { "LeakyRelu", "X", "alpha=0.01", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_LEAKY_RELU },
  { "Log", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_LOG },
  { "Mish", "X", "", GSCHED_KINDS_FLOATS, define_mish },
  { "Reciprocal", "X", "", GSCHED_KINDS_FLOATS, define_reciprocal },
  { "Selu", "X", "alpha=1.6732631921768188 gamma=1.0507010221481323", GSCHED_KINDS_FLOATS, define_selu },
  { "Sigmoid", "X", "", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_SIGMOID },
  { "Sin", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_SIN },
  { "Sinh", "X", "", GSCHED_KINDS_FLOATS, define_sinh },
  { "Softplus", "X", "", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_SOFTPLUS },
  { "Softsign", "X", "", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_SOFTSIGN },
  { "Sqrt", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_SQRT },
  { "Swish", "X", "alpha=1", GSCHED_KINDS_FLOATS, define_swish },
  { "Tan", "X", "", GSCHED_KINDS_FLOATS, define_tan },
  { "Tanh", "X", "", GSCHED_KINDS_FLOATS, gsched_op_define_map, GSCHED_OPCODE_TANH },
  { "ThresholdedRelu", "X", "alpha=1", GSCHED_KINDS_FLOATS, define_activation, GSCHED_ACTIVATION_THRESHOLDED_RELU },
  { NULL },
};
