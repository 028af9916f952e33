/* Sorts the kinds of value into families, and reads the shapes of views and products.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-queries.h"

gboolean
gsched_ir_combines (const GschedIrValue *value)
{
  switch (value->kind)
    {
    case GSCHED_IR_REDUCE:
    case GSCHED_IR_PRODUCT:
    case GSCHED_IR_ROWS:
    case GSCHED_IR_ATTENTION:
    case GSCHED_IR_TOTAL:
    case GSCHED_IR_SCORES:
      return TRUE;
    default:
      return gsched_ir_works_along_last_axis (value);
    }
}

gboolean
gsched_ir_is_pointwise (const GschedIrValue *value)
{
  return !gsched_ir_combines (value) && value->kind != GSCHED_IR_SCATTER;
}

gboolean
gsched_ir_works_along_last_axis (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_SCAN || value->kind == GSCHED_IR_SORT || value->kind == GSCHED_IR_HISTOGRAM ||
         value->kind == GSCHED_IR_DISTRIBUTE;
}

gboolean
gsched_ir_has_named_length (const GschedIrValue *value)
{
  for (guint axis = 0; axis < value->rank; axis++)
    if (value->dims[axis].atoms != NULL)
      return TRUE;
  return FALSE;
}

GschedIrValue *
gsched_ir_skip_reshapes (GschedIrValue *value)
{
  while (value->kind == GSCHED_IR_RESHAPE)
    value = value->operands[0];
  return value;
}

gboolean
gsched_ir_is_rearrangement (const GschedIrValue *value)
{
  const GschedIrValue *source = value->operands[0];
  guint32 seen = 0;

  if (value->kind != GSCHED_IR_VIEW)
    return TRUE;
  if (value->view.padded_axes != 0)
    return FALSE;

  for (guint axis = 0; axis < value->rank; axis++)
    {
      GschedViewAxis moved = value->view.axes[axis];

      if (gsched_ir_get_length (value, axis) == 1)
        continue;
      if (moved.source_axis == GSCHED_NONE || moved.step != 1 || (seen & 1U << moved.source_axis))
        return FALSE;
      seen |= 1U << moved.source_axis;
    }
  return gsched_ir_get_n_elements (value) == gsched_ir_get_n_elements (source);
}

guint32
gsched_ir_find_spread_axes (const GschedIrValue *value)
{
  guint32 axes = 0;
  gint64 n_rows = 1;

  if (value->kind != GSCHED_IR_VIEW || value->view.padded_axes != 0 || gsched_ir_is_empty (value))
    return 0;

  for (guint axis = value->rank; axis-- > 0;)
    {
      const GschedIrValue *source = value->operands[0];
      GschedViewAxis moved = value->view.axes[axis];

      if (gsched_ir_get_length (value, axis) == 1)
        continue;
      if (moved.source_axis == GSCHED_NONE)
        axes |= 1U << axis;
      else if (moved.step == 1 && gsched_ir_get_volume (source, moved.source_axis + 1, source->rank) == n_rows)
        n_rows *= gsched_ir_get_length (value, axis);
      else
        return 0;
    }
  return n_rows == gsched_ir_get_n_elements (value->operands[0]) ? axes : 0;
}

GschedProductLengths
gsched_ir_measure_product (const GschedIrValue *product)
{
  const GschedIrValue *a = product->operands[0];
  guint first_inner = a->rank - product->product.n_inner;

  gsched_assert (gsched_ir_is_product (product));

  return (GschedProductLengths){
    .n_matrices = gsched_ir_get_volume (a, 0, product->product.n_batch),
    .n_rows = gsched_ir_get_volume (a, product->product.n_batch, first_inner),
    .n_columns = gsched_ir_get_volume (product, first_inner, product->rank),
    .depth = gsched_ir_get_volume (a, first_inner, a->rank),
  };
}
