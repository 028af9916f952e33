/* Adds buffers and statements to a tensor IR, and the values that read buffers. Failures are as in gsched-ir-values.h.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"

GschedIrBuffer *gsched_ir_add_buffer (GschedIr *ir, const GschedDtype *dtype, GschedDim count);
/* What the buffer holds from element @first on, after the statements so far. */
GschedIrValue *gsched_ir_read (GschedIr *ir, GschedIrBuffer *buffer, gint64 first, const GschedShape *shape);
/* Adds a reference to @bytes. A single element becomes a parameter. */
GschedIrValue *gsched_ir_constant (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape, GBytes *bytes);

void gsched_ir_store (GschedIrBuffer *buffer, gint64 first, GschedIrValue *value);
/* Adds a NODE, a LOOP or a BRANCH for a node of the graph. It copies @uses. */
void gsched_ir_add_statement (
    GschedIr *ir, GschedIrStatementKind kind, gconstpointer node, const GschedIrUse *uses, guint32 n_uses);
/* Ends the innermost block. The values that were made in it must not be used afterwards. */
void gsched_ir_end_block (GschedIr *ir);

/* For an operator that repeats itself. What passes from round to round, or out of the loop, is kept in variables:
 *
 *   GschedIrVariable sum = gsched_ir_add_variable (zeros);
 *   GschedIrValue *round = gsched_ir_begin_loop (ir, n_rounds, NULL);
 *
 *   gsched_ir_assign (&sum, add (gsched_ir_get (&sum), …));
 *   gsched_ir_end_block (ir);
 *
 * To assign a scatter into the variable's own value writes only the updates. */
typedef struct
{
  GschedIr *ir;
  GschedIrBuffer *buffer;
  GschedShape shape;
} GschedIrVariable;

GschedIrVariable gsched_ir_add_variable (GschedIrValue *initial);
GschedIrValue *gsched_ir_get (const GschedIrVariable *variable);
void gsched_ir_assign (const GschedIrVariable *variable, GschedIrValue *value);
/* Gives the number of the round, as a u32. The loop stops before a round if @flag, which may be NULL, is zero. */
GschedIrValue *gsched_ir_begin_loop (GschedIr *ir, GschedDim n_rounds, const GschedIrVariable *flag);
