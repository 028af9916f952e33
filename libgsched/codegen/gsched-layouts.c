/* Follows minor axes through the values around convolutions: first to the operands, since a load is repeated for each
 * tap and a store is not, and then to the users.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-layouts.h"

/* Of @to, which has the elements of @from in another shape: the axes that are made of minor ones alone. */
static guint32
follow_reshape (const GschedIrValue *from, const GschedIrValue *to)
{
  guint32 found = 0;

  for (guint axis = 0; axis < to->rank; axis++)
    {
      gint64 stride = gsched_ir_get_volume (to, axis + 1, to->rank);
      gint64 span = gsched_ir_get_volume (to, axis, to->rank);
      gboolean is_minor = stride < span;

      for (guint other = 0; other < from->rank; other++)
        {
          gint64 low = MAX (stride, gsched_ir_get_volume (from, other + 1, from->rank));
          gint64 high = MIN (span, gsched_ir_get_volume (from, other, from->rank));

          if (low < high && !(from->storage.minor_axes & 1U << other))
            is_minor = FALSE;
        }
      if (is_minor)
        found |= 1U << axis;
    }
  return found;
}

/* The axes of a view or a gather along which the index on one axis of its source changes. */
static guint32
find_moving_axes (const GschedIrValue *value, guint source_axis)
{
  const GschedIrValue *view = value;
  guint32 found = 0;

  if (value->kind == GSCHED_IR_GATHER)
    view = value->operands[1 + source_axis];

  for (guint axis = 0; axis < value->rank; axis++)
    {
      gboolean moves = gsched_ir_get_length (value, axis) > 1;

      if (value->kind == GSCHED_IR_VIEW)
        moves &= view->view.axes[axis].source_axis == source_axis;
      else if (view->kind == GSCHED_IR_VIEW)
        moves &= view->view.axes[axis].source_axis != GSCHED_NONE;
      if (moves)
        found |= 1U << axis;
    }
  return found;
}

static gboolean
keeps_axes (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_MAP || value->kind == GSCHED_IR_CONCAT || value->kind == GSCHED_IR_REDUCE ||
         value->kind == GSCHED_IR_ROWS || value->kind == GSCHED_IR_TOTAL;
}

static gboolean
moves_axes (const GschedIrValue *value, guint32 operand)
{
  return operand == 0 && (value->kind == GSCHED_IR_VIEW || value->kind == GSCHED_IR_GATHER);
}

/* The axes of an operand that correspond to the minor ones of @value. */
static guint32
follow_to_operand (const GschedIrValue *value, guint32 operand)
{
  const GschedIrValue *source = value->operands[operand];
  guint32 found = 0;

  if (keeps_axes (value))
    return value->storage.minor_axes;
  if (value->kind == GSCHED_IR_RESHAPE)
    return follow_reshape (value, source);

  for (guint axis = 0; moves_axes (value, operand) && axis < source->rank; axis++)
    {
      guint32 moving = find_moving_axes (value, axis);

      if (moving != 0 && (moving & ~value->storage.minor_axes) == 0)
        found |= 1U << axis;
    }
  return found;
}

/* The reverse. */
static guint32
follow_from_operand (const GschedIrValue *value, guint32 operand)
{
  const GschedIrValue *source = value->operands[operand];
  guint32 found = 0;

  if (keeps_axes (value))
    return source->storage.minor_axes & gsched_axes_between (0, value->rank);
  if (value->kind == GSCHED_IR_RESHAPE)
    return follow_reshape (source, value);

  for (guint axis = 0; moves_axes (value, operand) && axis < source->rank; axis++)
    if (source->storage.minor_axes & 1U << axis)
      found |= find_moving_axes (value, axis);
  return found;
}

/* A scatter works in place on its base, and so has no order of its own. */
static gboolean
is_undecided (const GschedIrValue *value)
{
  return value->storage.minor_axes == 0 && value->kind != GSCHED_IR_SCATTER;
}

void
gsched_spread_layouts (GschedIr *ir)
{
  for (guint32 index = ir->values.len; index-- > 0;)
    {
      const GschedIrValue *value = ir->values.data[index];

      for (guint32 i = 0; value->storage.minor_axes != 0 && i < value->n_operands; i++)
        if (is_undecided (value->operands[i]))
          value->operands[i]->storage.minor_axes = follow_to_operand (value, i);
    }

  GSCHED_EACH (each, &ir->values)
    {
      GschedIrValue *value = *each;

      for (guint32 i = 0; is_undecided (value) && i < value->n_operands; i++)
        if (value->operands[i]->storage.minor_axes != 0)
          value->storage.minor_axes = follow_from_operand (value, i);
    }
}
