/* Operators that make constants, and patterns such as ranges and diagonals.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

#include <math.h>

static void
define_constant (GschedOpCall *call)
{
  const GschedValue *value = gsched_named_values_find (call->attributes, "value");
  const GschedDtype *dtype = gsched_op_get_dtype (call, "dtype");
  gsize size = gsched_dtype_size (dtype);
  g_autoptr (GBytes) bytes = NULL;
  GschedShape shape = { 0 };
  guint8 *elements;

  if (gsched_op_has (call, "shape"))
    shape = gsched_op_get_shape (call, "shape");
  else if (value != NULL && value->len != 1)
    gsched_ir_shape_append (call->ir, &shape, gsched_dim (value->len));
  if (value == NULL || !gsched_dim_is (gsched_dims_multiply (call->ir->algebra, shape.dims, shape.rank), value->len))
    {
      gsched_op_fail (call, "It needs a “value” for each element of %s",
                      gsched_ir_describe_type (call->ir, dtype, &shape));
      return;
    }

  elements = g_malloc0_n ((gsize) value->len + 1, size);
  for (guint i = 0; i < value->len && call->ir->error == NULL; i++)
    if (value->data[i].expression == NULL)
      gsched_number_store (value->data[i].number, dtype, elements + i * size, &call->ir->error);
  bytes = g_bytes_new_take (elements, value->len * size);
  give (call, gsched_ir_constant (call->ir, dtype, &shape, bytes));
}

static void
define_constant_of_shape (GschedOpCall *call)
{
  GschedShape shape = gsched_op_get_shape (call, "shape");

  give (call, gsched_ir_broadcast (gsched_op_get_scalar (call, "value", gsched_op_get_dtype (call, "dtype")), &shape));
}

/* Whether the attribute is one whole number or an expression. */
static gboolean
is_whole (GschedOpCall *call, const char *name)
{
  const GschedTerm *term;
  gint64 number;

  if (!gsched_op_has_list (call, name, 1))
    return FALSE;
  term = gsched_named_values_find (call->attributes, name)->data;
  return term->expression != NULL || gsched_number_store (term->number, GSCHED_I64, &number, NULL);
}

static Value
make_whole_range (GschedOpCall *call, const GschedDtype *dtype)
{
  GschedAlgebra *algebra = call->ir->algebra;
  GschedDim start = gsched_op_get_dim (call, "start", 0);
  GschedDim delta = gsched_op_get_dim (call, "delta", 0);
  GschedDim span = gsched_dim_subtract (algebra, gsched_op_get_dim (call, "limit", 0), start);
  GschedDim stride = delta;
  GschedDim count;
  Value steps;

  if (gsched_dim_is (delta, 0))
    return gsched_op_fail (call, "“delta” cannot be 0");
  if (delta.atoms == NULL && delta.addend < 0)
    {
      span = gsched_dim_negate (algebra, span);
      stride = gsched_dim_negate (algebra, delta);
    }

  /* ⌈span / stride⌉ */
  count = gsched_dim_divide (algebra, gsched_dim_affine (algebra, gsched_dim_add (algebra, span, stride), 1, -1, 1),
                             stride);
  steps = gsched_ir_iota (call->ir, dtype == GSCHED_I32 ? GSCHED_I32 : GSCHED_I64,
                          gsched_dim_maximum (algebra, count, gsched_dim (0)));
  return cast (add (mul (steps, length_like (steps, delta)), length_like (steps, start)), dtype);
}

/* Two f32 are subtracted as f32, as in ONNX Runtime. The exact difference could give one more element, at the limit. */
static double
measure_span (GschedOpCall *call, const GschedDtype *dtype)
{
  double start = gsched_op_get_float_at (call, "start", 0);
  double limit = gsched_op_get_float_at (call, "limit", 0);

  if (dtype == GSCHED_F32 && start == (float) start && limit == (float) limit)
    return (float) (limit - start);
  return limit - start;
}

static Value
make_fractional_range (GschedOpCall *call, const GschedDtype *dtype)
{
  double span = measure_span (call, dtype);
  double count = ceil (span / gsched_op_get_float_at (call, "delta", 0));
  const GschedDtype *wide = gsched_dtype_widen (dtype);
  Value steps;

  if (!isfinite (count) || count > G_MAXINT32)
    return gsched_op_fail (call, "It would have %g elements", count);

  steps = cast (gsched_ir_iota (call->ir, GSCHED_I32, gsched_dim ((gint64) MAX (count, 0))), wide);
  return cast (
      add (mul (steps, gsched_op_get_scalar (call, "delta", wide)), gsched_op_get_scalar (call, "start", wide)), dtype);
}

static void
define_range (GschedOpCall *call)
{
  gboolean are_whole = is_whole (call, "start") && is_whole (call, "limit") && is_whole (call, "delta");
  const GschedDtype *dtype = gsched_op_get_dtype_or (call, "dtype", are_whole ? GSCHED_I64 : GSCHED_F32);

  if (are_whole)
    give (call, make_whole_range (call, dtype));
  else
    give (call, make_fractional_range (call, dtype));
}

/* Column minus row, for the last two axes of @x: 0 on the main diagonal, and positive above it. */
static Value
number_diagonals (Value x)
{
  return sub (indices_along (x->ir, dim (x, -1), 1, 2), indices_along (x->ir, dim (x, -2), 0, 2));
}

/* As an i32, which reaches past all diagonals. */
static Value
narrow_diagonal (Value k)
{
  return cast (clamp (cast (k, GSCHED_I64), -G_MAXINT32, G_MAXINT32), GSCHED_I32);
}

static void
define_eye_like (GschedOpCall *call)
{
  Value x = arg (call, 0);
  const GschedDtype *dtype = gsched_op_get_dtype_or (call, "dtype", x->dtype);

  gsched_op_check_rank (x, 2, 2);
  give (call,
        cast (equal (number_diagonals (x), narrow_diagonal (gsched_op_get_scalar (call, "k", GSCHED_I64))), dtype));
}

static void
define_trilu (GschedOpCall *call)
{
  Value x = arg (call, 0);
  Value diagonals;
  Value k;

  gsched_op_check_rank (x, 2, GSCHED_MAX_RANK);
  diagonals = number_diagonals (x);
  if (arg (call, 1) != NULL)
    k = narrow_diagonal (gsched_ir_reshape (arg (call, 1), &(GschedShape){ .rank = 0 }));
  else
    k = like (diagonals, 0);

  if (gsched_op_get_int (call, "upper") != 0)
    give (call, where (greater_equal (diagonals, k), x, like (x, 0)));
  else
    give (call, where (less_equal (diagonals, k), x, like (x, 0)));
}

/* A float loses its fraction. */
static GschedDim
read_depth (GschedOpCall *call)
{
  double depth = gsched_op_get_float (call, "depth");

  if (depth > 0 && depth < G_MAXINT32)
    return gsched_dim ((gint64) depth);
  return gsched_op_get_dim (call, "depth", 0);
}

static void
define_one_hot (GschedOpCall *call)
{
  Value indices = arg (call, 0);
  Value values = gsched_ir_reshape (arg (call, 2), SHAPE (gsched_dim (2)));
  Value off = slice_at (values, 0, 0);
  Value on = slice_at (values, 0, 1);
  guint axis = gsched_op_get_axis (call, "axis", indices->rank + 1);
  GschedDim depth = read_depth (call);
  Value classes;

  if (gsched_dtype_is_float (indices->dtype))
    indices = cast (indices, GSCHED_I64);
  indices = gsched_wrap_indices (insert_axis (indices, axis), depth);
  classes = cast (indices_along (call->ir, depth, axis, indices->rank), indices->dtype);
  give (call, where (equal (indices, classes), on, off));
}

const GschedOpType gsched_pattern_ops[] = {
  { "Constant", "", "value shape dtype=" GSCHED_OP_DTYPES, GSCHED_KINDS_ALL, define_constant },
  { "ConstantOfShape", "#shape", "shape value=0 dtype=" GSCHED_OP_DTYPES, GSCHED_KINDS_ALL, define_constant_of_shape },
  { "EyeLike", "X", "k=0 dtype=|" GSCHED_OP_DTYPES, GSCHED_KINDS_ALL, define_eye_like },
  { "OneHot", "indices #depth values", "depth axis=-1", GSCHED_KINDS_NUMBERS, define_one_hot },
  { "Range", "#start #limit #delta", "start=0 limit delta=1 dtype=|" GSCHED_OP_DTYPES, GSCHED_KINDS_NUMBERS,
    define_range },
  { "Trilu", "X k?", "upper=1|0", GSCHED_KINDS_ALL, define_trilu },
  { NULL },
};
