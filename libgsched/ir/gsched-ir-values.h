/* Adds values to a tensor IR. ops/gsched-notation.h gives operators shorter names for these.
 *
 * Each function checks its operands, notes a failure in the IR, and then gives the placeholder. Lengths with names are
 * taken on trust, since they are checked again once they are numbers. An axis may be negative, and then counts from the
 * end.
 *
 * A function may give an earlier value, or a simpler one of the same meaning.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* Leaves and maps: gsched-ir-maps.c */

/* A float is rounded to @dtype, and an integer must fit it. */
GschedIrValue *gsched_ir_literal (GschedIr *ir, const GschedDtype *dtype, GschedNumber number);
/* The same for a number that differs between graphs that are otherwise alike, which then share their kernels. */
GschedIrValue *gsched_ir_parameter (GschedIr *ir, const GschedDtype *dtype, GschedNumber number);
/* A length as a number of rank 0. */
GschedIrValue *gsched_ir_length (GschedIr *ir, const GschedDtype *dtype, GschedDim length);
GschedIrValue *gsched_ir_full (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape, GschedNumber number);
/* 0, 1, … up to @length. @dtype is i32 or i64. */
GschedIrValue *gsched_ir_iota (GschedIr *ir, const GschedDtype *dtype, GschedDim length);
/* The literal of which @value is only copies, or NULL. */
const GschedIrValue *gsched_ir_find_literal (const GschedIrValue *value);

/* Fails unless the dtype is of one of those kinds. Returns whether nothing has failed. */
gboolean gsched_ir_check_kinds (const GschedIrValue *x, GschedKinds kinds);

/* The operands are broadcast to one shape. They have one dtype, but for the bool that is the first of a WHERE. Those
 * that the opcode does not take are NULL. */
GschedIrValue *gsched_ir_map (GschedOpcode opcode, GschedIrValue *a, GschedIrValue *b, GschedIrValue *c);
GschedIrValue *gsched_ir_cast (GschedIrValue *x, const GschedDtype *dtype);
/* The same bits as another dtype of the same size. */
GschedIrValue *gsched_ir_bitcast (GschedIrValue *x, const GschedDtype *dtype);

/* Moving elements: gsched-ir-views.c */

GschedIrValue *gsched_ir_reshape (GschedIrValue *x, const GschedShape *shape);
/* Joins the axes from @first up to @past into one. If there are none, that inserts an axis of length 1. */
GschedIrValue *gsched_ir_merge_axes (GschedIrValue *x, guint first, guint past);
/* Puts @parts in the place of one axis. */
GschedIrValue *gsched_ir_split_axis (GschedIrValue *x, gint64 axis, const GschedShape *parts);

/* The view that gives @x as it is, to be changed and passed to gsched_ir_view(). */
GschedView gsched_ir_get_plain_view (const GschedIrValue *x);
GschedIrValue *gsched_ir_view (GschedIrValue *x, const GschedView *view);
/* A view of all of @x that is stored, in a layout of its own. */
GschedIrValue *gsched_ir_add_stored_copy (GschedIrValue *x);
/* Axis i of the result is axis @order[i] of @x. There is one for each. */
GschedIrValue *gsched_ir_permute (GschedIrValue *x, const guint *order);
/* The other axes keep their order. */
GschedIrValue *gsched_ir_move_axis (GschedIrValue *x, gint64 from, gint64 to);
/* @count elements from @start on, which all exist. @step may be negative. */
GschedIrValue *gsched_ir_slice (GschedIrValue *x, gint64 axis, GschedDim start, GschedDim count, gint64 step);
/* A negative amount takes elements away. */
GschedIrValue *gsched_ir_pad (GschedIrValue *x, gint64 axis, GschedDim before, GschedDim after, GschedNumber fill);

/* Widens @shape so that @x broadcasts to it, as in NumPy. */
void gsched_ir_widen_shape (GschedShape *shape, const GschedIrValue *x);
GschedIrValue *gsched_ir_broadcast (GschedIrValue *x, const GschedShape *shape);
/* Makes a list lie along one axis of @rank, with length 1 on the others, from which it can be broadcast. */
GschedIrValue *gsched_ir_lay_along (GschedIrValue *list, gint64 axis, guint rank);

GschedIrValue *gsched_ir_concat (GschedIrValue *const *parts, guint32 n_parts, gint64 axis);

/* Reading and combining many elements: gsched-ir-combining.c */

/* @indices has integers for each axis of @source, and the result has the shape that they broadcast to. A negative index
 * lies outside. */
GschedIrValue *gsched_ir_gather (GschedIrValue *source, GschedIrValue *const *indices);
/* @indices are as for a gather, and are broadcast with @updates. An update outside the base is dropped. With
 * GSCHED_OPCODE_REPLACE, any of the updates for one element may be the one that stays. */
GschedIrValue *
gsched_ir_scatter (GschedOpcode opcode, GschedIrValue *base, GschedIrValue *const *indices, GschedIrValue *updates);

/* Narrow numbers are combined as gsched_dtype_widen() says, and rounded once. These two take no bool. @axes are bits,
 * and the result keeps them with length 1 if it @keeps_axes. */
GschedIrValue *gsched_ir_reduce (GschedOpcode opcode, GschedIrValue *x, guint32 axes, gboolean keeps_axes);
GschedIrValue *gsched_ir_scan (GschedOpcode opcode, GschedIrValue *x, gint64 axis);
/* The axes are as GSCHED_IR_PRODUCT says. The result has the operands' dtype widened. */
GschedIrValue *gsched_ir_product (GschedIrValue *a, GschedIrValue *b, guint n_batch, guint n_inner);
/* Gives the i32 indices along @axis. */
GschedIrValue *gsched_ir_sort (GschedIrValue *x, gint64 axis, gboolean is_descending);
/* The same, and sets @sorted to the elements in that order. For long rows that is quicker than to gather them. */
GschedIrValue *gsched_ir_sort_elements (GschedIrValue *x, gint64 axis, gboolean is_descending, GschedIrValue **sorted);
