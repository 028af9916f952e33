/* Adds the values whose elements each come from many others, or from a place that the data decides.
 *
 * None of them is left with an empty operand to read, so the kernels need no case for that.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-values.h"

/* Puts the indices for @source, broadcast, in @operands. It widens @shape to theirs. */
static void
broadcast_indices (const GschedIrValue *source,
                   GschedIrValue *const *indices,
                   GschedShape *shape,
                   GschedIrValue **operands)
{
  for (guint axis = 0; axis < source->rank; axis++)
    {
      if (!gsched_dtype_is_among (indices[axis]->dtype, GSCHED_KINDS_INTEGERS))
        gsched_ir_fail (source->ir, "Its indices are %s, and must be integers", indices[axis]->dtype->name);
      gsched_ir_widen_shape (shape, indices[axis]);
    }
  for (guint axis = 0; axis < source->rank; axis++)
    operands[axis] = gsched_ir_broadcast (indices[axis], shape);
}

GschedIrValue *
gsched_ir_gather (GschedIrValue *source, GschedIrValue *const *indices)
{
  GschedIrValue *operands[1 + GSCHED_MAX_RANK] = { source };
  GschedShape shape = { 0 };

  if (gsched_ir_has_failed (source->ir))
    return source->ir->placeholder;

  broadcast_indices (source, indices, &shape, &operands[1]);
  if (gsched_ir_is_empty (source))
    return gsched_ir_full (source->ir, source->dtype, &shape, gsched_number_from_int (0));
  return gsched_ir_add_value (source->ir, GSCHED_IR_GATHER, source->dtype, &shape, operands, 1 + source->rank);
}

GschedIrValue *
gsched_ir_scatter (GschedOpcode opcode, GschedIrValue *base, GschedIrValue *const *indices, GschedIrValue *updates)
{
  GschedIrValue *operands[2 + GSCHED_MAX_RANK] = { base };
  GschedShape update_shape = gsched_ir_get_shape (updates);
  GschedShape shape = gsched_ir_get_shape (base);
  GschedIrValue *value;

  if (updates->dtype != base->dtype)
    gsched_ir_fail (base->ir, "Its updates are %s, and its data is %s", updates->dtype->name, base->dtype->name);
  if (opcode != GSCHED_OPCODE_REPLACE)
    gsched_ir_check_kinds (base, GSCHED_KINDS_NUMBERS);
  if (gsched_ir_has_failed (base->ir))
    return base->ir->placeholder;

  broadcast_indices (base, indices, &update_shape, &operands[2]);
  operands[1] = gsched_ir_broadcast (updates, &update_shape);
  if (gsched_ir_is_empty (base) || gsched_ir_is_empty (operands[1]))
    return base;

  value = gsched_ir_add_value (base->ir, GSCHED_IR_SCATTER, base->dtype, &shape, operands, 2 + base->rank);
  value->opcode = opcode;
  return value;
}

/* The other axes keep their order, and so do these. */
static GschedIrValue *
move_to_end (GschedIrValue *x, guint32 axes)
{
  guint order[GSCHED_MAX_RANK] = { 0 };
  guint count = 0;

  for (guint axis = 0; axis < x->rank; axis++)
    if (!(axes & 1U << axis))
      order[count++] = axis;
  for (guint axis = 0; axis < x->rank; axis++)
    if (axes & 1U << axis)
      order[count++] = axis;
  return gsched_ir_permute (x, order);
}

GschedIrValue *
gsched_ir_reduce (GschedOpcode opcode, GschedIrValue *x, guint32 axes, gboolean keeps_axes)
{
  GschedShape reduced = { 0 };
  GschedShape kept = gsched_ir_get_shape (x);
  GschedIrValue *value;

  if (!gsched_ir_check_kinds (x, GSCHED_KINDS_NUMBERS))
    return x->ir->placeholder;

  for (guint axis = 0; axis < x->rank; axis++)
    {
      if (axes & 1U << axis)
        kept.dims[axis] = gsched_dim (1);
      else
        gsched_ir_shape_append (x->ir, &reduced, x->dims[axis]);
    }

  if (reduced.rank == x->rank)
    return x;
  if (gsched_ir_is_empty (x))
    {
      value = gsched_ir_full (x->ir, x->dtype, &reduced, gsched_opcode_get_identity (opcode, x->dtype));
    }
  else
    {
      GschedIrValue *operand = move_to_end (x, axes);

      value = gsched_ir_add_value (x->ir, GSCHED_IR_REDUCE, x->dtype, &reduced, &operand, 1);
      value->opcode = opcode;
    }
  return keeps_axes ? gsched_ir_reshape (value, &kept) : value;
}

/* Adds a value that works along the last axis, for @x with @axis moved there. */
static GschedIrValue *
add_along_last (GschedIrKind kind, const GschedDtype *dtype, GschedIrValue *x, gint64 axis)
{
  GschedIrValue *operand = gsched_ir_move_axis (x, axis, -1);
  GschedShape shape = gsched_ir_get_shape (operand);

  gsched_ir_check_kinds (operand, GSCHED_KINDS_NUMBERS);
  return gsched_ir_add_value (x->ir, kind, dtype, &shape, &operand, 1);
}

GschedIrValue *
gsched_ir_scan (GschedOpcode opcode, GschedIrValue *x, gint64 axis)
{
  GschedIrValue *value = add_along_last (GSCHED_IR_SCAN, x->dtype, x, axis);

  value->opcode = opcode;
  return gsched_ir_move_axis (value, -1, axis);
}

/* Gives the SORT itself, which has @axis last. */
static GschedIrValue *
add_sort (GschedIrValue *x, gint64 axis, gboolean is_descending)
{
  GschedDim length = gsched_ir_get_dim (x, axis);
  GschedIrValue *value;

  if (length.atoms == NULL && length.addend > G_MAXINT32)
    return gsched_ir_fail (x->ir, "It sorts at most %d elements along an axis", G_MAXINT32);

  value = add_along_last (GSCHED_IR_SORT, GSCHED_I32, x, axis);
  value->is_descending = is_descending;
  return value;
}

GschedIrValue *
gsched_ir_sort (GschedIrValue *x, gint64 axis, gboolean is_descending)
{
  return gsched_ir_move_axis (add_sort (x, axis, is_descending), -1, axis);
}

GschedIrValue *
gsched_ir_sort_elements (GschedIrValue *x, gint64 axis, gboolean is_descending, GschedIrValue **sorted)
{
  GschedIrValue *order = add_sort (x, axis, is_descending);
  GschedIrValue *indices[GSCHED_MAX_RANK] = { NULL };
  GschedIrValue *gathered;

  *sorted = x->ir->placeholder;
  if (gsched_ir_has_failed (x->ir))
    return x->ir->placeholder;

  for (guint i = 0; i + 1 < order->rank; i++)
    indices[i] = gsched_ir_lay_along (gsched_ir_iota (x->ir, GSCHED_I64, order->dims[i]), i, order->rank);
  indices[order->rank - 1] = order;
  gathered = gsched_ir_gather (order->operands[0], indices);
  if (gathered->kind == GSCHED_IR_GATHER)
    gathered->is_sorted = TRUE;

  *sorted = gsched_ir_move_axis (gathered, -1, axis);
  return gsched_ir_move_axis (order, -1, axis);
}

static gboolean
can_multiply (const GschedIrValue *a, const GschedIrValue *b, guint n_batch, guint n_inner)
{
  if (a->dtype != b->dtype || MIN (a->rank, b->rank) < n_batch + n_inner)
    return FALSE;

  for (guint axis = 0; axis < n_batch; axis++)
    if (gsched_dims_differ (a->dims[axis], b->dims[axis]))
      return FALSE;
  for (guint i = 0; i < n_inner; i++)
    if (gsched_dims_differ (a->dims[a->rank - n_inner + i], b->dims[n_batch + i]))
      return FALSE;
  return TRUE;
}

GschedIrValue *
gsched_ir_product (GschedIrValue *a, GschedIrValue *b, guint n_batch, guint n_inner)
{
  const GschedDtype *dtype = gsched_dtype_widen (a->dtype);
  GschedIrValue *operands[] = { a, b };
  GschedShape shape = { 0 };
  GschedIrValue *value;

  if (!gsched_ir_check_kinds (a, GSCHED_KINDS_NUMBERS))
    return a->ir->placeholder;
  if (!can_multiply (a, b, n_batch, n_inner))
    return gsched_ir_fail (a->ir, "%s cannot be multiplied by %s", gsched_ir_describe (a), gsched_ir_describe (b));

  gsched_ir_shape_append_axes (&shape, a, 0, a->rank - n_inner);
  gsched_ir_shape_append_axes (&shape, b, n_batch + n_inner, b->rank);
  if (gsched_ir_is_empty (a) || gsched_ir_is_empty (b))
    return gsched_ir_full (a->ir, dtype, &shape, gsched_number_from_int (0));

  value = gsched_ir_add_value (a->ir, GSCHED_IR_PRODUCT, dtype, &shape, operands, G_N_ELEMENTS (operands));
  value->product.n_batch = n_batch;
  value->product.n_inner = n_inner;
  return value;
}
