/* Operators whose results depend on one element of each argument.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

/* Adds the result, in the shape that all arguments broadcast to. Returns its stage with the first one loaded, or NULL.
 */
static GschedStage *
begin (GschedOpCall *call, const GschedDtype *dtype)
{
  GschedOpArray shape = call->args[0];
  const GschedOpArray *result;
  GschedStage *stage;

  for (guint i = 1; i < call->n_args; i++)
    if (gsched_op_get_arg (call, i) != NULL && !gsched_op_broadcast (call, &shape, &call->args[i]))
      return NULL;
  shape.dtype = dtype != NULL ? dtype : shape.dtype;
  result = gsched_op_add_result (call, &shape);
  if (!gsched_op_is_lowering (call))
    return NULL;
  stage = gsched_op_new_stage (call, result->store, NULL, NULL);
  gsched_op_load (stage, call->args, result);
  return stage;
}

/* A u8 is computed as an integer, and wraps round. */
static gboolean
end (GschedStage *stage)
{
  if (stage != NULL && stage->result.dtype->bits == 8)
    gsched_op_compute (stage, GSCHED_CODE_LOW_BYTE, stage->value, GSCHED_NONE);
  return TRUE;
}

static void
combine (GschedOpCall *call, GschedStage *stage, GschedOpcode code, const GschedOpArray *arg)
{
  guint32 a = stage->value, b = gsched_op_load (stage, arg, call->results.data);

  if (stage->formula.data[a].is_float && !stage->formula.data[b].is_float)
    b = gsched_op_compute (stage, GSCHED_CODE_TO_FLOAT, b, GSCHED_NONE);
  gsched_op_compute (stage, code, a, b);
}

static gboolean
define_unary (GschedOpCall *call)
{
  GschedStage *stage = begin (call, NULL);

  if (stage != NULL)
    gsched_op_compute (stage, call->type->variant, stage->value, GSCHED_NONE);
  return end (stage);
}

/* Each further argument has a stage of its own, which fusion joins as far as a device can bind them. */
static gboolean
define_combining (GschedOpCall *call)
{
  GschedStage *stage = begin (call, NULL);

  for (guint i = 1; stage != NULL && i < call->n_args; i++)
    {
      if (i > 1)
        {
          GschedOpArray *result = call->results.data;
          GschedStore *so_far = result->store;

          end (stage);
          result->store = gsched_op_new_store (call, result->dtype, so_far->count);
          stage = gsched_op_add_move (call, so_far, gsched_walk_flat (so_far->count), result->store);
        }
      combine (call, stage, call->type->variant, &call->args[i]);
    }
  return end (stage);
}

/* Weights of a type that kernels lack are converted once. */
static GschedStore *
convert_constant (GschedOpCall *call, const GschedStore *from, const GschedDtype *to)
{
  const guint8 *given = g_bytes_get_data (from->constant, NULL);
  guint8 *elements = g_malloc0_n (from->count + 1, gsched_dtype_size (to));

  for (gint64 i = 0; call->error == NULL && i < from->count; i++)
    gsched_number_store (gsched_number_load (from->dtype, given + i * gsched_dtype_size (from->dtype)), to,
                         elements + i * gsched_dtype_size (to), &call->error);
  return gsched_op_new_constant (call, to, from->count, elements);
}

static gboolean
needs_converting (const GschedOpArray *array)
{
  return array->is_constant && !gsched_dtype_is_computable (array->dtype) && array->dtype->bits >= 8;
}

static gboolean
define_pow (GschedOpCall *call)
{
  GschedOpArray args[] = { call->args[0], call->args[1] };
  GschedStage *stage;

  if (needs_converting (&args[1]) && gsched_dtype_is_computable (args[0].dtype))
    {
      args[1].dtype = args[0].dtype;
      args[1].store = gsched_op_is_lowering (call) ? convert_constant (call, args[1].store, args[0].dtype) : NULL;
    }
  if (args[0].dtype != gsched_dtype_find (GSCHED_NUMBER_FLOAT, 32) || !gsched_dtype_is_computable (args[1].dtype))
    return gsched_op_fail (call, "It takes f32 to the power of f32, i32 or u8, and %s and %s were given",
                           call->args[0].dtype->name, call->args[1].dtype->name);
  stage = begin (call, NULL);
  if (stage != NULL)
    combine (call, stage, GSCHED_CODE_POW, &args[1]);
  return TRUE;
}

static gboolean
define_prelu (GschedOpCall *call)
{
  return gsched_op_check_fits (call, &call->args[0], &call->args[1]) && define_combining (call);
}

static gboolean
define_relu (GschedOpCall *call)
{
  GschedStage *stage = begin (call, NULL);

  if (stage != NULL)
    gsched_op_compute_with (stage, GSCHED_CODE_MAX, stage->value, 0);
  return TRUE;
}

static gboolean
define_leaky_relu (GschedOpCall *call)
{
  float alpha = gsched_op_get_float (call, "alpha");
  GschedStage *stage = begin (call, NULL);

  if (stage != NULL)
    gsched_op_compute_with (stage, GSCHED_CODE_PRELU, stage->value, alpha);
  return TRUE;
}

static guint32
add_hard_sigmoid (GschedStage *stage, float alpha, float beta)
{
  gsched_op_compute_with (stage, GSCHED_CODE_MUL, stage->value, alpha);
  gsched_op_compute_with (stage, GSCHED_CODE_ADD, stage->value, beta);
  gsched_op_compute_with (stage, GSCHED_CODE_MAX, stage->value, 0);
  return gsched_op_compute_with (stage, GSCHED_CODE_MIN, stage->value, 1);
}

static gboolean
define_hard_sigmoid (GschedOpCall *call)
{
  float alpha = gsched_op_get_float (call, "alpha"), beta = gsched_op_get_float (call, "beta");
  GschedStage *stage = begin (call, NULL);

  if (stage != NULL)
    add_hard_sigmoid (stage, alpha, beta);
  return TRUE;
}

static gboolean
define_hard_swish (GschedOpCall *call)
{
  GschedStage *stage = begin (call, NULL);
  guint32 x = stage != NULL ? stage->value : 0;

  if (stage != NULL)
    gsched_op_compute (stage, GSCHED_CODE_MUL, x, add_hard_sigmoid (stage, 1.0F / 6, 0.5F));
  return TRUE;
}

static gboolean
define_clip (GschedOpCall *call)
{
  static const struct
  {
    const char *name;
    GschedOpcode code;
  } bounds[] = { { "min", GSCHED_CODE_MAX }, { "max", GSCHED_CODE_MIN } };
  GschedStage *stage = begin (call, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (bounds); i++)
    {
      if (stage != NULL && gsched_op_get_arg (call, i + 1) != NULL)
        combine (call, stage, bounds[i].code, &call->args[i + 1]);
      if (gsched_op_has_list (call, bounds[i].name, 1) && stage != NULL)
        gsched_op_compute_with (stage, bounds[i].code, stage->value,
                                gsched_op_get_element (call, bounds[i].name, call->args->dtype));
    }
  return end (stage);
}

static gboolean
define_cast (GschedOpCall *call)
{
  const GschedDtype *from = call->args[0].dtype, *to = gsched_op_get_dtype (call, "to");
  GschedStage *stage;

  if (from == to)
    return gsched_op_add_view (call, call->args);
  if (needs_converting (call->args) && gsched_dtype_is_computable (to))
    {
      GschedOpArray y = *call->args, *result;

      y.dtype = to;
      result = gsched_op_add_result (call, &y);
      result->store = gsched_op_is_lowering (call) ? convert_constant (call, call->args->store, to) : NULL;
      return TRUE;
    }
  if (!gsched_dtype_is_computable (from) || !gsched_dtype_is_computable (to))
    return gsched_op_fail (call, "It converts between f32, i32 and u8, and not from %s to %s", from->name, to->name);
  stage = begin (call, to);
  if (stage == NULL || gsched_dtype_is_float (from) == gsched_dtype_is_float (to))
    return end (stage);

  gsched_op_compute (stage, gsched_dtype_is_float (to) ? GSCHED_CODE_TO_FLOAT : GSCHED_CODE_TO_INT, stage->value,
                     GSCHED_NONE);
  if (to->bits == 8)
    gsched_op_compute_with (stage, GSCHED_CODE_MIN, gsched_op_compute_with (stage, GSCHED_CODE_MAX, stage->value, 0),
                            G_MAXUINT8);
  return TRUE;
}

const GschedOpType gsched_elementwise_ops[] = {
  { "Abs", "X", "", define_unary, GSCHED_OP_NUMBERS, GSCHED_CODE_ABS },
  { "Add", "A B", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_ADD },
  { "Cast", "X", "to=" GSCHED_OP_DTYPES " saturate=1|0", define_cast, GSCHED_OP_ANY },
  { "Clip", "X min? max?", "min max", define_clip, GSCHED_OP_NUMBERS },
  { "Div", "A B", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_DIV },
  { "Erf", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_ERF },
  { "Exp", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_EXP },
  { "HardSigmoid", "X", "alpha=0.2 beta=0.5", define_hard_sigmoid, GSCHED_OP_FLOATS },
  { "HardSwish", "X", "", define_hard_swish, GSCHED_OP_FLOATS },
  { "LeakyRelu", "X", "alpha=0.01", define_leaky_relu, GSCHED_OP_FLOATS },
  { "Log", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_LOG },
  { "Max", "X...", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_MAX },
  { "Min", "X...", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_MIN },
  { "Mul", "A B", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_MUL },
  { "Neg", "X", "", define_unary, GSCHED_OP_NUMBERS, GSCHED_CODE_NEG },
  { "PRelu", "X slope", "", define_prelu, GSCHED_OP_NUMBERS, GSCHED_CODE_PRELU },
  { "Pow", "X Y", "", define_pow, GSCHED_OP_ANY },
  { "Relu", "X", "", define_relu, GSCHED_OP_NUMBERS },
  { "Sigmoid", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_SIGMOID },
  { "Sqrt", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_SQRT },
  { "Sub", "A B", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_SUB },
  { "Sum", "X...", "", define_combining, GSCHED_OP_NUMBERS, GSCHED_CODE_ADD },
  { "Tanh", "X", "", define_unary, GSCHED_OP_FLOATS, GSCHED_CODE_TANH },
  { NULL },
};
