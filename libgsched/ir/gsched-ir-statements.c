/* Adds buffers, statements and loops.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ir/gsched-ir-statements.h"

#include "ir/gsched-ir-values.h"

GschedIrBuffer *
gsched_ir_add_buffer (GschedIr *ir, const GschedDtype *dtype, GschedDim count)
{
  GschedIrBuffer *buffer = gsched_ir_allocate (ir, sizeof (GschedIrBuffer));

  *buffer = (GschedIrBuffer){ .index = ir->buffers.len, .dtype = dtype, .count = count };
  gsched_vector_push (&ir->buffers, buffer);
  return buffer;
}

GschedIrValue *
gsched_ir_read (GschedIr *ir, GschedIrBuffer *buffer, gint64 first, const GschedShape *shape)
{
  gboolean is_single = gsched_dim_is (gsched_dims_multiply (ir->algebra, shape->dims, shape->rank), 1);
  GschedIrValue *value;

  /* A parameter takes no binding, and lets the builder see the number. */
  if (buffer->constant != NULL && is_single && buffer->dtype->bits >= 8)
    {
      const guint8 *elements = g_bytes_get_data (buffer->constant, NULL);
      GschedNumber number = gsched_number_load (buffer->dtype, elements + first * gsched_dtype_size (buffer->dtype));

      return gsched_ir_reshape (gsched_ir_parameter (ir, buffer->dtype, number), shape);
    }

  value = gsched_ir_add_value (ir, GSCHED_IR_READ, buffer->dtype, shape, NULL, 0);
  value->read.buffer = buffer;
  value->read.first = first;
  return value;
}

GschedIrValue *
gsched_ir_constant (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape, GBytes *bytes)
{
  GschedIrBuffer *buffer =
      gsched_ir_add_buffer (ir, dtype, gsched_dims_multiply (ir->algebra, shape->dims, shape->rank));

  buffer->constant = g_bytes_ref (bytes);
  return gsched_ir_read (ir, buffer, 0, shape);
}

static GschedIrStatement *
append (GschedIr *ir, GschedIrStatementKind kind, const GschedIrUse *uses, guint32 n_uses)
{
  GschedIrStatement statement = {
    .kind = kind,
    .block = ir->block,
    .origin = ir->origin,
    .uses = gsched_ir_keep (ir, uses, n_uses * sizeof (GschedIrUse)),
    .n_uses = n_uses,
  };

  if (kind == GSCHED_IR_LOOP || kind == GSCHED_IR_BRANCH)
    ir->block = ir->statements.len;
  gsched_vector_push (&ir->statements, statement);
  ir->position = ir->statements.len;
  return gsched_vector_last (&ir->statements);
}

void
gsched_ir_store (GschedIrBuffer *buffer, gint64 first, GschedIrValue *value)
{
  GschedIrUse target = { .buffer = buffer, .access = GSCHED_ACCESS_WRITE };
  GschedIrStatement *statement;

  if (gsched_ir_has_failed (value->ir))
    return;

  gsched_assert (value->dtype == buffer->dtype && buffer->constant == NULL);

  statement = append (value->ir, GSCHED_IR_STORE, &target, 1);
  statement->value = value;
  statement->first = first;
}

void
gsched_ir_add_statement (
    GschedIr *ir, GschedIrStatementKind kind, gconstpointer node, const GschedIrUse *uses, guint32 n_uses)
{
  gsched_assert (kind != GSCHED_IR_STORE && kind != GSCHED_IR_END);

  append (ir, kind, uses, n_uses)->node = node;
}

void
gsched_ir_end_block (GschedIr *ir)
{
  gsched_assert (ir->block != GSCHED_NONE);

  append (ir, GSCHED_IR_END, NULL, 0);
  ir->block = ir->statements.data[ir->block].block;
}

GschedIrVariable
gsched_ir_add_variable (GschedIrValue *initial)
{
  GschedIrVariable variable = {
    .ir = initial->ir,
    .buffer = gsched_ir_add_buffer (initial->ir, initial->dtype, gsched_ir_count_elements (initial)),
    .shape = gsched_ir_get_shape (initial),
  };

  gsched_ir_store (variable.buffer, 0, initial);
  return variable;
}

GschedIrValue *
gsched_ir_get (const GschedIrVariable *variable)
{
  return gsched_ir_read (variable->ir, variable->buffer, 0, &variable->shape);
}

void
gsched_ir_assign (const GschedIrVariable *variable, GschedIrValue *value)
{
  gsched_ir_store (variable->buffer, 0, gsched_ir_broadcast (value, &variable->shape));
}

GschedIrValue *
gsched_ir_begin_loop (GschedIr *ir, GschedDim n_rounds, const GschedIrVariable *flag)
{
  GschedIrBuffer *counter = gsched_ir_add_buffer (ir, GSCHED_U32, gsched_dim (1));
  GschedIrUse uses[2] = { { .buffer = counter, .access = GSCHED_ACCESS_WRITE } };
  guint32 n_uses = 1;

  if (flag != NULL)
    uses[n_uses++] = (GschedIrUse){ .buffer = flag->buffer, .access = GSCHED_ACCESS_READ };
  append (ir, GSCHED_IR_LOOP, uses, n_uses)->n_rounds = n_rounds;
  return gsched_ir_read (ir, counter, 0, &(GschedShape){ .rank = 0 });
}
