/* What fusion knows of each value from its operands and from the statements, before it has decided anything.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

typedef struct
{
  guint32 n_users;

  /* It is a short chain of views, or of work on literals alone, so it may be computed wherever it is used. */
  gboolean is_free;
  guint32 depth;          /* of that chain */
  gboolean is_uniform;    /* it is free, and made from literals alone */
  gboolean reads_nothing; /* it is free, and takes no argument of a kernel */
  gboolean is_too_deep;   /* it ends such a chain by being stored, or its storage is forced */

  guint32 n_cheap_steps; /* the quick opcodes that make it from one read and literals; GSCHED_NONE if that is not all */
  gboolean is_epilogue;  /* it is made element by element from a product or a reduction that nothing else uses */
  gboolean is_enclosed;  /* it is a part of the ROWS or the ATTENTION that uses it */
  guint32 level;         /* the most products and reductions on a path to it, and with it */

  gboolean is_constant;
  guint64 constant_bytes; /* of the largest constant buffer that it is made from */

  /* The last position at which the buffers that it reads, directly or through views, still hold what it means. */
  guint32 expiry;
} GschedValueFacts;

/* By value. */
GschedValueFacts *gsched_value_facts_new (const GschedIr *ir);

/* Whether the view or reshape has each element of its operand exactly once. */
gboolean gsched_ir_is_rearrangement (const GschedIrValue *value);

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
  return value->kind == GSCHED_IR_PRODUCT || value->kind == GSCHED_IR_SCORES;
}

static inline gboolean
gsched_ir_only_moves (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_VIEW || value->kind == GSCHED_IR_RESHAPE;
}

/* Whether it is the cast to f16 of a value that is stored as f16 anyway. That is as free as a view. */
static inline gboolean
gsched_ir_is_rounded_at_load (const GschedIrValue *value)
{
  return value->kind == GSCHED_IR_MAP && value->operands[0]->storage.is_half && value->dtype == GSCHED_F16;
}
