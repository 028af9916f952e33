/* Adds and splits the axes of a kernel, and gives them their roles in its template.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-axes.h"

void
gsched_kernel_axes_add (GschedKernelAxes *axes, const GschedIrValue *value, guint first, guint past, guint first_whole)
{
  for (guint axis = first; axis < past; axis++)
    {
      if (gsched_ir_get_length (value, axis) == 1)
        continue;

      gsched_assert (axes->count < GSCHED_MAX_KERNEL_AXES);
      axes->lengths[axes->count] = gsched_ir_get_length (value, axis);
      axes->wholes[axes->count] = first_whole + axis - first;
      axes->count++;
    }
}

gboolean
gsched_kernel_axes_try_split (GschedKernelAxes *axes, const GschedFormulaBuilder *builder)
{
  guint axis = builder->split_axis;
  guint n_moved;

  /* Room stays for the inner axes, which may be still to come. */
  if (axis == GSCHED_NONE || axes->count + GSCHED_MAX_RANK >= GSCHED_MAX_KERNEL_AXES)
    return FALSE;

  gsched_assert (axis < axes->count && axes->lengths[axis] % builder->split_length == 0);

  n_moved = axes->count - axis;
  memmove (&axes->lengths[axis + 1], &axes->lengths[axis], n_moved * sizeof *axes->lengths);
  memmove (&axes->wholes[axis + 1], &axes->wholes[axis], n_moved * sizeof *axes->wholes);
  axes->lengths[axis] /= builder->split_length;
  axes->lengths[axis + 1] = builder->split_length;
  axes->count++;
  return TRUE;
}

void
gsched_kernel_axes_copy_to (const GschedKernelAxes *axes, GschedKernelIr *kernel)
{
  kernel->n_axes = axes->count;
  memcpy (kernel->lengths, axes->lengths, sizeof kernel->lengths);
}

GschedIndex
gsched_kernel_axes_get_index (const GschedKernelAxes *axes, guint whole)
{
  GschedIndex index = GSCHED_INDEX_ZERO;
  gint64 stride = 1;

  for (guint axis = axes->count; axis-- > 0;)
    if (axes->wholes[axis] == whole)
      {
        index.affine.strides[axis] = stride;
        stride *= axes->lengths[axis];
      }
  return index;
}

/* Roles and order */

/* Of one of the axes of the value that a template computes. */
static GschedAxisRole
get_role (const GschedIrValue *combined, guint axis)
{
  if (gsched_ir_is_product (combined) && axis >= combined->operands[0]->rank - combined->product.n_inner)
    return GSCHED_AXIS_COLUMN;
  if (gsched_ir_is_product (combined) && axis >= combined->product.n_batch)
    return GSCHED_AXIS_ROW;
  if (combined->kind == GSCHED_IR_ROWS && (combined->rows.axes & 1U << axis))
    return GSCHED_AXIS_INNER;
  if (gsched_ir_works_along_last_axis (combined) && axis + 1 == combined->rank)
    return GSCHED_AXIS_INNER;
  return GSCHED_AXIS_OUTER;
}

static void
append_axis (GschedAxisOrder *order, guint axis, GschedAxisRole role)
{
  order->roles[axis] = role;
  order->order[order->count++] = axis;
}

/* Appends the axes of which @index is made, the slowest first. Returns whether they count from 0 up to @length. */
static gboolean
append_parts (
    const GschedKernelAxes *axes, const GschedIndex *index, gint64 length, GschedAxisRole role, GschedAxisOrder *order)
{
  if (index->rest != GSCHED_NONE || index->affine.offset != 0)
    return FALSE;

  while (length > 1)
    {
      guint axis = 0;

      while (axis < axes->count && index->affine.strides[axis] * axes->lengths[axis] != length)
        axis++;
      if (axis == axes->count)
        return FALSE;
      append_axis (order, axis, role);
      length = index->affine.strides[axis];
    }
  return TRUE;
}

/* Appends the parts of some axes of the value that the template computes. @wanted has those as bits. */
static gboolean
append_combined_axes (const GschedKernelAxes *axes,
                      const GschedEvaluation *evaluation,
                      guint32 wanted,
                      GschedAxisOrder *order)
{
  const GschedIrValue *combined = evaluation->combined;

  for (guint axis = 0; axis < combined->rank; axis++)
    {
      const GschedIndex *index = &evaluation->combined_element->indices[axis];

      if (!(wanted & 1U << axis))
        continue;
      if (!append_parts (axes, index, gsched_ir_get_length (combined, axis), get_role (combined, axis), order))
        return FALSE;
    }
  return TRUE;
}

/* The axes take the order that they have in the value that the template computes, whatever the epilogue does to it. In
 * a reduction the minor ones come last, so that it runs along memory. */
static gboolean
order_for_template (const GschedKernelAxes *axes, const GschedEvaluation *evaluation, GschedAxisOrder *order)
{
  const GschedIrValue *combined = evaluation->combined;
  gboolean has_rows = combined->kind == GSCHED_IR_ROWS;
  gboolean reduces = has_rows || combined->kind == GSCHED_IR_REDUCE;
  guint32 minor = reduces ? combined->storage.minor_axes : 0;
  guint32 inner = has_rows ? combined->rows.axes : 0;
  const guint32 groups[] = { ~inner & ~minor, ~inner & minor, inner & ~minor, inner & minor };

  for (guint i = 0; i < G_N_ELEMENTS (groups); i++)
    if (!append_combined_axes (axes, evaluation, groups[i], order))
      return FALSE;
  return TRUE;
}

/* Appends the parts of some axes of a result that no template computes. @wanted has those as bits. */
static void
append_result_axes (const GschedKernelAxes *axes, guint32 wanted, GschedAxisOrder *order)
{
  for (guint axis = 0; axis < axes->count; axis++)
    if (wanted & 1U << axes->wholes[axis])
      append_axis (order, axis, GSCHED_AXIS_OUTER);
}

gboolean
gsched_kernel_axes_order (const GschedKernelAxes *axes,
                          const GschedEvaluation *evaluation,
                          guint32 minor_axes,
                          GschedAxisOrder *order)
{
  *order = (GschedAxisOrder){ .count = 0 };
  if (evaluation->combined == NULL)
    {
      append_result_axes (axes, ~minor_axes, order);
      append_result_axes (axes, minor_axes, order);
    }
  else if (!order_for_template (axes, evaluation, order))
    {
      return FALSE;
    }

  for (guint axis = 0; axis < axes->count; axis++)
    {
      if (axes->wholes[axis] == GSCHED_WHOLE_FEATURES)
        append_axis (order, axis, GSCHED_AXIS_FEATURE);
      else if (axes->wholes[axis] >= GSCHED_WHOLE_FIRST_INNER)
        append_axis (order, axis, GSCHED_AXIS_INNER);
    }
  return order->count == axes->count;
}
