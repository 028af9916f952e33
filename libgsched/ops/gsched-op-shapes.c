/* Operators that only change a shape or tell it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

static void
define_identity (GschedOpCall *call)
{
  give (call, arg (call, 0));
}

/* Outside of training it drops nothing, so its mask is all true. */
static void
define_dropout (GschedOpCall *call)
{
  GschedShape shape = gsched_ir_get_shape (arg (call, 0));

  give (call, arg (call, 0));
  gsched_op_give_optional (call, gsched_ir_full (call->ir, GSCHED_BOOL, &shape, gsched_number_from_int (1)));
}

/* A length of 0 is that of the argument, and one of -1 is whatever the others leave. */
static void
define_reshape (GschedOpCall *call)
{
  GschedAlgebra *algebra = call->ir->algebra;
  Value x = arg (call, 0);
  GschedShape shape = gsched_op_get_shape (call, "shape");
  gboolean copies_zeros = gsched_op_get_int (call, "allowzero") == 0;
  GschedDim *open = NULL;

  for (guint axis = 0; axis < shape.rank; axis++)
    {
      if (gsched_dim_is (shape.dims[axis], 0) && copies_zeros && axis < x->rank)
        shape.dims[axis] = x->dims[axis];
      else if (gsched_dim_is (shape.dims[axis], -1) && open == NULL)
        open = &shape.dims[axis];
    }
  if (open != NULL)
    {
      *open = gsched_dim (1);
      *open = gsched_dim_divide (algebra, gsched_ir_count_elements (x),
                                 gsched_dims_multiply (algebra, shape.dims, shape.rank));
    }
  give (call, gsched_ir_reshape (x, &shape));
}

static void
define_flatten (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint axis = x->rank;
  GschedShape shape = { .rank = 2 };

  if (gsched_op_get_int (call, "axis") != x->rank)
    axis = gsched_op_get_axis (call, "axis", x->rank);
  shape.dims[0] = gsched_dims_multiply (call->ir->algebra, x->dims, axis);
  shape.dims[1] = gsched_dim (1);
  for (; axis < x->rank; axis++)
    shape.dims[1] = gsched_dim_multiply (call->ir->algebra, shape.dims[1], x->dims[axis]);
  give (call, gsched_ir_reshape (x, &shape));
}

/* The axes of length 1, as bits. */
static guint32
find_single_axes (GschedOpCall *call, Value x)
{
  guint32 axes = 0;

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (x->dims[axis].atoms != NULL)
        gsched_op_fail (call, "It needs “axes”, since a length of %s is named", gsched_ir_describe (x));
      if (gsched_dim_is (x->dims[axis], 1))
        axes |= 1U << axis;
    }
  return axes;
}

static void
define_squeeze (GschedOpCall *call)
{
  Value x = arg (call, 0);
  gboolean has_axes = gsched_op_count (call, "axes") > 0;
  guint32 axes = has_axes ? gsched_op_get_axis_set (call, "axes", x->rank) : find_single_axes (call, x);
  GschedShape shape = { 0 };

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (!(axes & 1U << axis))
        gsched_ir_shape_append (call->ir, &shape, x->dims[axis]);
      else if (gsched_dims_differ (x->dims[axis], gsched_dim (1)))
        gsched_op_fail (call, "Axis %u of %s has not the length 1", axis, gsched_ir_describe (x));
    }
  give (call, gsched_ir_reshape (x, &shape));
}

static void
define_unsqueeze (GschedOpCall *call)
{
  Value x = arg (call, 0);
  int count = gsched_op_count (call, "axes");
  GschedShape shape = { .rank = x->rank + count };
  guint32 axes;
  guint next = 0;

  if (count < 0 || shape.rank > GSCHED_MAX_RANK)
    {
      gsched_op_fail (call, "It needs “axes”, and gives at most %d dimensions", GSCHED_MAX_RANK);
      return;
    }

  axes = gsched_op_get_axis_set (call, "axes", shape.rank);
  for (guint axis = 0; axis < shape.rank; axis++)
    {
      if (axes & 1U << axis)
        shape.dims[axis] = gsched_dim (1);
      else
        shape.dims[axis] = dim (x, next++);
    }
  give (call, gsched_ir_reshape (x, &shape));
}

static guint
clamp_axis (gint64 axis, guint rank)
{
  if (axis < 0)
    axis += rank;
  return CLAMP (axis, 0, (gint64) rank);
}

static void
define_shape (GschedOpCall *call)
{
  Value x = arg (call, 0);
  guint first = clamp_axis (gsched_op_get_int (call, "start"), x->rank);
  guint past = x->rank;
  Value lengths[GSCHED_MAX_RANK] = { NULL };

  if (gsched_op_has (call, "end"))
    past = clamp_axis (gsched_op_get_int (call, "end"), x->rank);
  for (guint axis = first; axis < past; axis++)
    lengths[axis] = gsched_ir_lay_along (gsched_ir_length (call->ir, GSCHED_I64, x->dims[axis]), 0, 1);

  if (first < past)
    give (call, gsched_ir_concat (lengths + first, past - first, 0));
  else
    give (call, gsched_ir_iota (call->ir, GSCHED_I64, gsched_dim (0)));
}

static void
define_size (GschedOpCall *call)
{
  give (call, gsched_ir_length (call->ir, GSCHED_I64, gsched_ir_count_elements (arg (call, 0))));
}

const GschedOpType gsched_shape_ops[] = {
  { "Dropout", "X ratio? #training_mode", "ratio seed training_mode=0|", GSCHED_OP_ANY_DTYPE, define_dropout },
  { "Flatten", "X", "axis=1", GSCHED_OP_ANY_DTYPE, define_flatten },
  { "Identity", "X", "", GSCHED_OP_ANY_DTYPE, define_identity },
  { "Reshape", "X #shape", "shape allowzero=0|1", GSCHED_OP_ANY_DTYPE, define_reshape },
  { "Shape", "X", "start=0 end", GSCHED_OP_ANY_DTYPE, define_shape },
  { "Size", "X", "", GSCHED_OP_ANY_DTYPE, define_size },
  { "Squeeze", "X #axes", "axes", GSCHED_OP_ANY_DTYPE, define_squeeze },
  { "Unsqueeze", "X #axes", "axes", GSCHED_OP_ANY_DTYPE, define_unsqueeze },
  { NULL },
};
