/* Operators that only change a shape, and those that make constants. None has a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

static gboolean
define_identity (GschedOpCall *call)
{
  return gsched_op_add_view (call, call->args);
}

gboolean
gsched_op_get_shape (GschedOpCall *call, const char *name, GschedOpArray *shape)
{
  int rank = gsched_op_count (call, name);

  if (rank < 0 || rank > GSCHED_MAX_RANK)
    return gsched_op_fail (call, "It needs “%s”, with at most %d values", name, GSCHED_MAX_RANK);
  for (shape->rank = 0; (int) shape->rank < rank; shape->rank++)
    shape->dims[shape->rank] = gsched_op_get_dim (call, name, shape->rank);
  return TRUE;
}

static gboolean
define_reshape (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  GschedOpArray y = { x->dtype };
  GschedDim *open = NULL;

  if (!gsched_op_get_shape (call, "shape", &y))
    return FALSE;
  for (guint axis = 0; axis < y.rank; axis++)
    {
      if (gsched_dim_is (y.dims[axis], 0) && !gsched_op_get_int (call, "allowzero") && axis < x->rank)
        y.dims[axis] = x->dims[axis];
      else if (gsched_dim_is (y.dims[axis], -1) && open == NULL)
        *(open = &y.dims[axis]) = gsched_dim (1);
    }
  if (open != NULL)
    *open = gsched_dim_divide (call->algebra, gsched_dims_multiply (call->algebra, x->dims, x->rank),
                               gsched_dims_multiply (call->algebra, y.dims, y.rank));
  return gsched_op_add_view (call, &y);
}

static gboolean
define_flatten (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  gint64 given = gsched_op_get_int (call, "axis");
  guint axis = given == x->rank ? x->rank : gsched_op_check_axis (call, given, x->rank);

  return gsched_op_add_view (
      call, &(GschedOpArray){ x->dtype,
                              2,
                              { gsched_dims_multiply (call->algebra, x->dims, axis),
                                gsched_dims_multiply (call->algebra, x->dims + axis, x->rank - axis) } });
}

guint
gsched_op_get_axis_set (GschedOpCall *call, const char *name, guint rank)
{
  guint axes[GSCHED_MAX_RANK], set = 0;

  for (guint count = gsched_op_get_axes (call, name, rank, axes); count > 0; count--)
    set |= 1U << axes[count - 1];
  return set;
}

static gboolean
define_squeeze (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  gboolean takes_all = gsched_op_count (call, "axes") <= 0;
  guint set = gsched_op_get_axis_set (call, "axes", x->rank);
  GschedOpArray y = { x->dtype };

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (takes_all && x->dims[axis].atoms != NULL)
        return gsched_op_fail (call, "It needs “axes”, since a length of %s is named", gsched_op_describe (call, x));
      if (takes_all ? !gsched_dim_is (x->dims[axis], 1) : !(set & (1U << axis)))
        y.dims[y.rank++] = x->dims[axis];
      else if (gsched_dims_differ (x->dims[axis], gsched_dim (1)))
        return gsched_op_fail (call, "Axis %u of %s has not the length 1", axis, gsched_op_describe (call, x));
    }
  return gsched_op_add_view (call, &y);
}

static gboolean
define_unsqueeze (GschedOpCall *call)
{
  const GschedOpArray *x = call->args;
  int count = gsched_op_count (call, "axes");
  GschedOpArray y = { x->dtype, x->rank + count };
  guint set, next = 0;

  if (count < 0 || y.rank > GSCHED_MAX_RANK)
    return gsched_op_fail (call, "It needs “axes”, and gives at most %d dimensions", GSCHED_MAX_RANK);
  set = gsched_op_get_axis_set (call, "axes", y.rank);
  for (guint axis = 0; call->error == NULL && axis < y.rank; axis++)
    y.dims[axis] = (set & (1U << axis)) ? gsched_dim (1) : x->dims[next++];
  return call->error == NULL && gsched_op_add_view (call, &y);
}

static gboolean
define_constant (GschedOpCall *call)
{
  const GschedValue *value = gsched_named_values_find (call->attributes, "value");
  GschedOpArray y = { gsched_op_get_dtype (call, "dtype"),
                      value != NULL && value->len != 1,
                      { gsched_dim (value != NULL ? value->len : 0) } },
                *result;
  gsize size = gsched_dtype_size (y.dtype);
  g_autofree guint8 *elements = NULL;

  if (gsched_op_count (call, "shape") >= 0 && !gsched_op_get_shape (call, "shape", &y))
    return FALSE;
  if (value == NULL || !gsched_dim_is (gsched_dims_multiply (call->algebra, y.dims, y.rank), value->len))
    return gsched_op_fail (call, "It needs a “value” for each element of %s", gsched_op_describe (call, &y));
  elements = g_malloc0 (value->len * size + 1);
  for (guint i = 0; call->error == NULL && i < value->len; i++)
    if (value->data[i].expression == NULL)
      gsched_number_store (value->data[i].number, y.dtype, elements + i * size, &call->error);
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call))
    result->store = gsched_op_new_constant (call, y.dtype, value->len, g_steal_pointer (&elements));
  return TRUE;
}

static gboolean
define_constant_of_shape (GschedOpCall *call)
{
  GschedOpArray y = { gsched_op_get_dtype (call, "dtype") }, *result;

  if (!gsched_dtype_is_computable (y.dtype))
    return gsched_op_fail (call, "It makes f32, i32 or u8, and %s was asked for", y.dtype->name);
  if (!gsched_op_get_shape (call, "shape", &y))
    return FALSE;
  gsched_op_has_list (call, "value", 1);
  result = gsched_op_add_result (call, &y);
  if (gsched_op_is_lowering (call) &&
      gsched_number_store (gsched_named_values_find (call->attributes, "value")->data->number, y.dtype, &(guint32){ 0 },
                           &call->error))
    gsched_op_literal (gsched_op_new_stage (call, result->store, NULL, NULL), gsched_dtype_is_float (y.dtype),
                       gsched_op_get_float_at (call, "value", 0));
  return TRUE;
}

void
gsched_op_get_shape_range (GschedOpCall *call, guint *first, guint *past)
{
  gint64 rank = call->args[0].rank, start = gsched_op_get_int (call, "start"),
         end = gsched_op_count (call, "end") >= 0 ? gsched_op_get_int (call, "end") : rank;

  *first = CLAMP (start < 0 ? start + rank : start, 0, rank);
  *past = CLAMP (end < 0 ? end + rank : end, (gint64) *first, rank);
}

static gboolean
define_shape (GschedOpCall *call)
{
  const GschedDtype *dtype = gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64);
  GschedOpArray *result;
  guint first, past;

  gsched_op_get_shape_range (call, &first, &past);
  result = gsched_op_add_result (call, &(GschedOpArray){ dtype, 1, { gsched_dim (past - first) } });
  if (gsched_op_is_lowering (call))
    result->store = gsched_op_new_constant (call, dtype, past - first,
                                            g_memdup2 (call->args[0].shape + first, (past - first) * sizeof (gint64)));
  return TRUE;
}

#define VIEW (GSCHED_OP_ANY | GSCHED_OP_MOVES)

const GschedOpType gsched_shape_ops[] = {
  { "Constant", "", "value shape dtype=" GSCHED_OP_DTYPES, define_constant, GSCHED_OP_ANY },
  { "ConstantOfShape", "#shape", "shape value=0 dtype=" GSCHED_OP_DTYPES, define_constant_of_shape, GSCHED_OP_ANY },
  { "Dropout", "X ratio? #training_mode", "ratio seed training_mode=0|", define_identity, VIEW },
  { "Flatten", "X", "axis=1", define_flatten, VIEW },
  { "Identity", "X", "", define_identity, VIEW },
  { "Reshape", "X #shape", "shape allowzero=0|1", define_reshape, VIEW },
  { "Shape", "X", "start=0 end", define_shape, GSCHED_OP_ANY },
  { "Squeeze", "X #axes", "axes", define_squeeze, VIEW },
  { "Unsqueeze", "X #axes", "axes", define_unsqueeze, VIEW },
  { NULL },
};
