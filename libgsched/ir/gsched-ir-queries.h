/* Questions that passes ask about one value of a tensor IR. They change nothing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

/* Kinds of value */

static inline gboolean
gsched_ir_is_map (const GschedIrValue *value, GschedOpcode opcode)
{
  return value->kind == GSCHED_IR_MAP && value->opcode == opcode;
}

/* An attention and its scores are products too. */
static inline gboolean
gsched_ir_is_product (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_PRODUCT || value->kind == GSCHED_IR_ATTENTION || value->kind == GSCHED_IR_SCORES;
}

/* Whether each of its elements is one element of an operand, or a function of one from each. */
gboolean gsched_ir_is_pointwise (const GschedIrValue *value);
/* Whether its elements come from whole rows of an operand, as in a reduction, a product or a sort. */
gboolean gsched_ir_combines (const GschedIrValue *value);
/* Whether it combines along its own last axis, as a scan and the steps of a sort do. */
gboolean gsched_ir_works_along_last_axis (const GschedIrValue *value);

/* Whether it is a kernel's template, and takes the elementwise work after it as its epilogue. */
static inline gboolean
gsched_ir_takes_epilogue (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_PRODUCT || value->kind == GSCHED_IR_REDUCE || value->kind == GSCHED_IR_ROWS ||
         value->kind == GSCHED_IR_ATTENTION || value->kind == GSCHED_IR_SCAN || value->kind == GSCHED_IR_DISTRIBUTE;
}

/* Whether each element of that operand is multiplied by several others. The last operand of any kind of product is. */
static inline gboolean
gsched_ir_is_factor (const GschedIrValue *value, guint32 operand)
{
  if (value->kind == GSCHED_IR_ATTENTION)
    return operand == 1;
  return gsched_ir_is_product (value);
}

static inline gboolean
gsched_ir_only_moves (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_VIEW || value->kind == GSCHED_IR_RESHAPE;
}

/* Whether a buffer of its own would have f16 in the place of f32. */
static inline gboolean
gsched_ir_is_stored_rounded (const GschedIrValue *value)
{
  return value->storage.is_half && !value->storage.is_seen;
}

/* Whether it is the cast to f16 of a value that may be stored as f16 anyway. That is as free as a view. */
static inline gboolean
gsched_ir_is_rounded_at_load (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_MAP && value->operands[0]->storage.is_half && value->dtype == GSCHED_F16;
}

/* The value of which @value is only a reshape, or itself. */
GschedIrValue *gsched_ir_skip_reshapes (GschedIrValue *value);

gboolean gsched_ir_has_named_length (const GschedIrValue *value);

/* Shapes. For these all lengths are numbers. */

/* Whether the view or reshape has each element of its operand exactly once. */
gboolean gsched_ir_is_rearrangement (const GschedIrValue *value);
/* If @value is a view that only repeats each element of its source along a row, in their order, this gives the axes of
 * those rows as bits. Otherwise it gives 0. */
guint32 gsched_ir_find_spread_axes (const GschedIrValue *value);

/* A product of any rank, seen as [n_matrices, n_rows, depth] × [n_matrices, depth, n_columns]. */
typedef struct
{
  gint64 n_matrices;
  gint64 n_rows;
  gint64 n_columns;
  gint64 depth;
} GschedProductLengths;

GschedProductLengths gsched_ir_measure_product (const GschedIrValue *product);
