/* Adds the values that only move elements: reshapes, views and concats.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-index-range.h"
#include "ir/gsched-ir-values.h"

static gboolean
has_shape (const GschedIrValue *x, const GschedShape *shape)
{
  if (x->rank != shape->rank)
    return FALSE;
  for (guint axis = 0; axis < x->rank; axis++)
    if (!gsched_dims_equal (x->dims[axis], shape->dims[axis]))
      return FALSE;
  return TRUE;
}

GschedIrValue *
gsched_ir_reshape (GschedIrValue *x, const GschedShape *shape)
{
  GschedIr *ir = x->ir;

  if (gsched_dims_differ (gsched_ir_count_elements (x), gsched_dims_multiply (ir->algebra, shape->dims, shape->rank)))
    return gsched_ir_fail (ir, "%s has not as many elements as %s", gsched_ir_describe_type (ir, x->dtype, shape),
                           gsched_ir_describe (x));

  if (x->kind == GSCHED_IR_RESHAPE && !has_shape (x, shape))
    x = x->operands[0];
  if (has_shape (x, shape))
    return x;
  return gsched_ir_add_value (ir, GSCHED_IR_RESHAPE, x->dtype, shape, &x, 1);
}

static GschedIrValue *
replace_axes (GschedIrValue *x, guint first, guint past, const GschedShape *parts)
{
  GschedShape shape = { 0 };

  gsched_ir_shape_append_axes (&shape, x, 0, first);
  for (guint i = 0; i < parts->rank; i++)
    gsched_ir_shape_append (x->ir, &shape, parts->dims[i]);
  gsched_ir_shape_append_axes (&shape, x, past, x->rank);
  return gsched_ir_reshape (x, &shape);
}

GschedIrValue *
gsched_ir_merge_axes (GschedIrValue *x, guint first, guint past)
{
  GschedShape merged = { 0 };

  if (first > past || past > x->rank)
    return gsched_ir_fail (x->ir, "%s has too few axes", gsched_ir_describe (x));

  gsched_ir_shape_append_axes (&merged, x, first, past);
  merged.dims[0] = gsched_dims_multiply (x->ir->algebra, merged.dims, merged.rank);
  merged.rank = 1;
  return replace_axes (x, first, past, &merged);
}

GschedIrValue *
gsched_ir_split_axis (GschedIrValue *x, gint64 axis, const GschedShape *parts)
{
  guint index = gsched_ir_check_axis (x->ir, axis, x->rank);

  return replace_axes (x, index, index + 1, parts);
}

GschedView
gsched_ir_get_plain_view (const GschedIrValue *x)
{
  GschedView view = { .shape = gsched_ir_get_shape (x) };

  for (guint axis = 0; axis < GSCHED_MAX_RANK; axis++)
    {
      view.axes[axis] = (GschedViewAxis){ .source_axis = axis, .step = 1 };
      view.starts[axis] = gsched_dim (0);
    }
  return view;
}

static gboolean
is_plain (const GschedIrValue *x, const GschedView *view)
{
  if (!has_shape (x, &view->shape))
    return FALSE;
  for (guint axis = 0; axis < x->rank; axis++)
    if (view->axes[axis].source_axis != axis || view->axes[axis].step != 1 || !gsched_dim_is (view->starts[axis], 0))
      return FALSE;
  return TRUE;
}

typedef enum
{
  REACH_INSIDE,
  REACH_OUTSIDE,
  REACH_UNKNOWN, /* it depends on named dimensions */
  REACH_OVERFLOWS,
} Reach;

/* Where the indices lie that a view with elements has along one axis of its source. */
static Reach
find_reach (const GschedIrValue *x, const GschedView *view, guint source_axis)
{
  GschedIndexRange range = gsched_index_range_at (view->starts[source_axis].addend);

  if (view->starts[source_axis].atoms != NULL || x->dims[source_axis].atoms != NULL)
    return REACH_UNKNOWN;

  for (guint axis = 0; axis < view->shape.rank; axis++)
    {
      if (view->axes[axis].source_axis != source_axis)
        continue;
      if (view->shape.dims[axis].atoms != NULL)
        return REACH_UNKNOWN;
      if (!gsched_index_range_add_axis (&range, view->shape.dims[axis].addend, view->axes[axis].step))
        return REACH_OVERFLOWS;
    }

  if (range.lowest < -GSCHED_IR_MAX_ELEMENTS || range.highest > GSCHED_IR_MAX_ELEMENTS)
    return REACH_OVERFLOWS;
  if (!gsched_index_range_is_within (range, x->dims[source_axis].addend))
    return REACH_OUTSIDE;
  return REACH_INSIDE;
}

/* The padded axes of the view without those on which it stays inside, since each costs a test for every element. */
static guint32
find_padded_axes (const GschedIrValue *x, const GschedView *view)
{
  guint32 padded_axes = view->padded_axes;

  for (guint axis = 0; axis < view->shape.rank; axis++)
    if (view->shape.dims[axis].atoms == NULL && view->shape.dims[axis].addend <= 0)
      return 0;

  for (guint axis = 0; axis < x->rank; axis++)
    {
      Reach reach = find_reach (x, view, axis);

      if (reach == REACH_INSIDE)
        padded_axes &= ~(1U << axis);
      else if (reach == REACH_OVERFLOWS || (reach == REACH_OUTSIDE && !(padded_axes & 1U << axis)))
        gsched_ir_fail (x->ir, "It reaches past the end of %s", gsched_ir_describe (x));
    }
  return padded_axes;
}

static GschedIrValue *
add_view (GschedIrValue *x, const GschedView *view)
{
  GschedIr *ir = x->ir;
  guint32 padded_axes = find_padded_axes (x, view);
  GschedIrValue *value;
  guint64 fill = 0;

  if (ir->error == NULL && padded_axes != 0)
    gsched_number_store (view->fill, x->dtype, &fill, &ir->error);

  value = gsched_ir_add_value (ir, GSCHED_IR_VIEW, x->dtype, &view->shape, &x, 1);
  value->view = (GschedIrView){
    .axes = gsched_ir_keep (ir, view->axes, view->shape.rank * sizeof (GschedViewAxis)),
    .starts = gsched_ir_keep (ir, view->starts, x->rank * sizeof (GschedDim)),
    .padded_axes = padded_axes,
    .fill = gsched_number_load (x->dtype, &fill),
  };
  return value;
}

GschedIrValue *
gsched_ir_view (GschedIrValue *x, const GschedView *view)
{
  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;
  if (is_plain (x, view))
    return x;
  return add_view (x, view);
}

GschedIrValue *
gsched_ir_add_stored_copy (GschedIrValue *x)
{
  GschedView view = gsched_ir_get_plain_view (x);
  GschedIrValue *copy = add_view (x, &view);

  copy->name = x->name;
  copy->storage.is_half = x->storage.is_half;
  copy->storage.is_forced = TRUE;
  return copy;
}

GschedIrValue *
gsched_ir_permute (GschedIrValue *x, const guint *order)
{
  GschedView view = gsched_ir_get_plain_view (x);

  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;

  for (guint axis = 0; axis < x->rank; axis++)
    {
      gsched_assert (order[axis] < x->rank);
      view.shape.dims[axis] = x->dims[order[axis]];
      view.axes[axis].source_axis = order[axis];
    }
  return gsched_ir_view (x, &view);
}

GschedIrValue *
gsched_ir_move_axis (GschedIrValue *x, gint64 from, gint64 to)
{
  guint moved = gsched_ir_check_axis (x->ir, from, x->rank);
  guint place = gsched_ir_check_axis (x->ir, to, x->rank);
  guint order[GSCHED_MAX_RANK] = { 0 };
  guint next = 0;

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (axis == place)
        {
          order[axis] = moved;
          continue;
        }
      if (next == moved)
        next++;
      order[axis] = next++;
    }
  return gsched_ir_permute (x, order);
}

GschedIrValue *
gsched_ir_slice (GschedIrValue *x, gint64 axis, GschedDim start, GschedDim count, gint64 step)
{
  guint index = gsched_ir_check_axis (x->ir, axis, x->rank);
  GschedView view = gsched_ir_get_plain_view (x);

  view.shape.dims[index] = count;
  view.starts[index] = start;
  view.axes[index].step = step;
  return gsched_ir_view (x, &view);
}

GschedIrValue *
gsched_ir_pad (GschedIrValue *x, gint64 axis, GschedDim before, GschedDim after, GschedNumber fill)
{
  GschedAlgebra *algebra = x->ir->algebra;
  guint index = gsched_ir_check_axis (x->ir, axis, x->rank);
  GschedView view = gsched_ir_get_plain_view (x);

  view.shape.dims[index] =
      gsched_dim_add (algebra, gsched_ir_get_dim (x, axis), gsched_dim_add (algebra, before, after));
  view.starts[index] = gsched_dim_subtract (algebra, gsched_dim (0), before);
  view.padded_axes = 1U << index;
  view.fill = fill;
  return gsched_ir_view (x, &view);
}

static GschedIrValue *
fail_to_broadcast (const GschedIrValue *x, const GschedShape *shape)
{
  return gsched_ir_fail (x->ir, "%s does not broadcast with %s", gsched_ir_describe (x),
                         gsched_ir_describe_type (x->ir, x->dtype, shape));
}

/* The length along the axis that is @back from the end, which is 1 for an axis that is missing. */
static GschedDim
get_from_end (const GschedDim *dims, guint rank, guint back)
{
  if (back > rank)
    return gsched_dim (1);
  return dims[rank - back];
}

void
gsched_ir_widen_shape (GschedShape *shape, const GschedIrValue *x)
{
  GschedShape wide = { .rank = MAX (shape->rank, x->rank) };

  for (guint back = 1; back <= wide.rank; back++)
    {
      GschedDim a = get_from_end (shape->dims, shape->rank, back);
      GschedDim b = get_from_end (x->dims, x->rank, back);

      if (gsched_dims_differ (a, b) && !gsched_dim_is (a, 1) && !gsched_dim_is (b, 1))
        {
          fail_to_broadcast (x, shape);
          return;
        }
      wide.dims[wide.rank - back] = gsched_dim_broadcast (x->ir->algebra, a, b);
    }
  *shape = wide;
}

GschedIrValue *
gsched_ir_broadcast (GschedIrValue *x, const GschedShape *shape)
{
  GschedView view;
  guint n_new;

  if (has_shape (x, shape))
    return x;
  if (x->rank > shape->rank)
    return fail_to_broadcast (x, shape);

  view = gsched_ir_get_plain_view (x);
  view.shape = *shape;
  n_new = shape->rank - x->rank;
  for (guint axis = 0; axis < shape->rank; axis++)
    {
      view.axes[axis].source_axis = GSCHED_NONE;
      if (axis < n_new || gsched_dim_is (x->dims[axis - n_new], 1))
        continue;
      if (gsched_dims_differ (x->dims[axis - n_new], shape->dims[axis]))
        return fail_to_broadcast (x, shape);
      view.axes[axis].source_axis = axis - n_new;
    }
  return gsched_ir_view (x, &view);
}

GschedIrValue *
gsched_ir_lay_along (GschedIrValue *list, gint64 axis, guint rank)
{
  guint index = gsched_ir_check_axis (list->ir, axis, rank);
  GschedShape shape = { 0 };

  for (guint i = 0; i < rank; i++)
    gsched_ir_shape_append (list->ir, &shape, i == index ? gsched_ir_count_elements (list) : gsched_dim (1));
  return gsched_ir_reshape (list, &shape);
}

/* Makes @shape that of itself joined with @part. */
static gboolean
join_shape (GschedShape *shape, guint axis, const GschedIrValue *part)
{
  if (part->rank != shape->rank)
    return FALSE;

  for (guint other = 0; other < part->rank; other++)
    {
      if (other == axis)
        shape->dims[axis] = gsched_dim_add (part->ir->algebra, shape->dims[axis], part->dims[axis]);
      else if (gsched_dims_differ (shape->dims[other], part->dims[other]))
        return FALSE;
      else if (part->dims[other].atoms == NULL)
        shape->dims[other] = part->dims[other];
    }
  return TRUE;
}

GschedIrValue *
gsched_ir_concat (GschedIrValue *const *parts, guint32 n_parts, gint64 axis)
{
  GschedIr *ir = parts[0]->ir;
  guint index = gsched_ir_check_axis (ir, axis, parts[0]->rank);
  GschedShape shape = gsched_ir_get_shape (parts[0]);
  GschedIrValue *value;

  if (gsched_ir_has_failed (ir))
    return ir->placeholder;
  if (n_parts == 1)
    return parts[0];

  for (guint32 i = 1; i < n_parts; i++)
    if (parts[i]->dtype != parts[0]->dtype || !join_shape (&shape, index, parts[i]))
      return gsched_ir_fail (ir, "%s cannot be joined to %s along axis %u", gsched_ir_describe (parts[i]),
                             gsched_ir_describe (parts[0]), index);

  value = gsched_ir_add_value (ir, GSCHED_IR_CONCAT, parts[0]->dtype, &shape, parts, n_parts);
  value->axis = index;
  return value;
}
