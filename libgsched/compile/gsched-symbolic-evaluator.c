/* Computes one element at a time, from those of the operands that it needs. Nothing is kept between two, since the
 * values of one operator are few.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-symbolic-evaluator.h"

#include "compile/gsched-symbols.h"
#include "ir/gsched-ir-queries.h"

/* These bound its time and its stack. */
#define MAX_STEPS 32768
#define MAX_DEPTH 64
#define OPERANDS_IN_A_STEP 8

typedef struct
{
  GschedAlgebra *algebra;
  const GschedKnownBuffer *buffers;
  guint n_steps;
  guint depth;
} Evaluator;

/* @position counts the elements of @value in their order. */
static gboolean evaluate (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result);

static void
find_indices (const GschedIrValue *value, gint64 position, gint64 *indices)
{
  for (guint axis = value->rank; axis-- > 0;)
    {
      indices[axis] = position % gsched_ir_get_length (value, axis);
      position /= gsched_ir_get_length (value, axis);
    }
}

/* -1 if the indices lie outside. */
static gint64
find_position (const GschedIrValue *value, const gint64 *indices)
{
  gint64 position = 0;

  for (guint axis = 0; axis < value->rank; axis++)
    {
      if (indices[axis] < 0 || indices[axis] >= gsched_ir_get_length (value, axis))
        return -1;
      position = position * gsched_ir_get_length (value, axis) + indices[axis];
    }
  return position;
}

static gboolean
take_number (const Evaluator *self, GschedNumber number, const GschedDtype *dtype, GschedSymbol *result)
{
  return gsched_symbol_from_term (self->algebra, &(GschedTerm){ .number = number }, dtype, result);
}

static gboolean
evaluate_read (const Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  const GschedKnownBuffer *known = &self->buffers[value->read.buffer->index];
  const guint8 *bytes;

  position += value->read.first;
  if (known->terms != NULL)
    return gsched_symbol_from_term (self->algebra, &known->terms->data[position], value->dtype, result);
  if (known->bytes == NULL)
    return FALSE;

  bytes = g_bytes_get_data (known->bytes, NULL);
  return take_number (self, gsched_number_load (value->dtype, bytes + position * gsched_dtype_size (value->dtype)),
                      value->dtype, result);
}

static gboolean
evaluate_map (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  GschedSymbol operands[GSCHED_MAX_OPCODE_OPERANDS];

  for (guint i = 0; i < value->n_operands; i++)
    if (!evaluate (self, value->operands[i], position, &operands[i]))
      return FALSE;
  return gsched_symbols_map (self->algebra, value->opcode, value->operands[value->n_operands - 1]->dtype, value->dtype,
                             operands, result);
}

static gboolean
evaluate_view (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  const GschedIrValue *source = value->operands[0];
  gint64 indices[GSCHED_MAX_RANK] = { 0 };
  gint64 in_source[GSCHED_MAX_RANK] = { 0 };

  for (guint axis = 0; axis < source->rank; axis++)
    {
      if (value->view.starts[axis].atoms != NULL)
        return FALSE;
      in_source[axis] = value->view.starts[axis].addend;
    }

  find_indices (value, position, indices);
  for (guint axis = 0; axis < value->rank; axis++)
    if (value->view.axes[axis].source_axis != GSCHED_NONE)
      in_source[value->view.axes[axis].source_axis] += indices[axis] * value->view.axes[axis].step;

  position = find_position (source, in_source);
  if (position < 0)
    return take_number (self, value->view.fill, value->dtype, result);
  return evaluate (self, source, position, result);
}

static gboolean
evaluate_concat (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  GschedIrValue *const *part = value->operands;
  gint64 indices[GSCHED_MAX_RANK] = { 0 };

  find_indices (value, position, indices);
  for (; indices[value->axis] >= gsched_ir_get_length (*part, value->axis); part++)
    indices[value->axis] -= gsched_ir_get_length (*part, value->axis);
  return evaluate (self, *part, find_position (*part, indices), result);
}

/* The position in @source that @operands, one for each of its axes, point at; or -1. An index outside is left to the
 * operator, which may take it for an error. */
static gint64
follow_indices (Evaluator *self, const GschedIrValue *source, GschedIrValue *const *operands, gint64 position)
{
  gint64 indices[GSCHED_MAX_RANK] = { 0 };

  for (guint axis = 0; axis < source->rank; axis++)
    {
      GschedSymbol index;

      if (!evaluate (self, operands[axis], position, &index) || index.dim.atoms != NULL)
        return -1;
      indices[axis] = index.dim.addend;
    }
  return find_position (source, indices);
}

static gboolean
evaluate_gather (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  position = follow_indices (self, value->operands[0], &value->operands[1], position);
  if (position < 0)
    return FALSE;
  return evaluate (self, value->operands[0], position, result);
}

/* Combines @total with an element of @source. */
static gboolean
accumulate (Evaluator *self, GschedOpcode opcode, const GschedIrValue *source, gint64 position, GschedSymbol *total)
{
  GschedSymbol operands[2] = { *total };

  if (opcode == GSCHED_OPCODE_REPLACE)
    return evaluate (self, source, position, total);
  if (!evaluate (self, source, position, &operands[1]))
    return FALSE;

  /* The order in which floats are added is the kernels' to choose. */
  if (gsched_dtype_is_float (source->dtype) && !gsched_symbol_has_names (total) &&
      !gsched_symbol_has_names (&operands[1]))
    return FALSE;
  return gsched_symbols_map (self->algebra, opcode, source->dtype, source->dtype, operands, total);
}

static gboolean
evaluate_scatter (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  const GschedIrValue *updates = value->operands[1];

  if (!evaluate (self, value->operands[0], position, result))
    return FALSE;
  for (gint64 update = 0; update < gsched_ir_get_n_elements (updates); update++)
    {
      gint64 target = follow_indices (self, value, &value->operands[2], update);

      if (target < 0 || (target == position && !accumulate (self, value->opcode, updates, update, result)))
        return FALSE;
    }
  return TRUE;
}

/* Of a reduce or a scan. */
static gboolean
evaluate_combination (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  const GschedIrValue *source = value->operands[0];
  gint64 count = gsched_ir_get_volume (source, value->rank, source->rank);
  gint64 first = position * count;

  if (value->kind == GSCHED_IR_SCAN)
    {
      count = position % gsched_ir_get_length (value, value->rank - 1) + 1;
      first = position + 1 - count;
    }

  if (!evaluate (self, source, first, result))
    return FALSE;
  for (gint64 i = 1; i < count; i++)
    if (!accumulate (self, value->opcode, source, first + i, result))
      return FALSE;
  return TRUE;
}

static gboolean
evaluate_kind (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  switch (value->kind)
    {
    case GSCHED_IR_READ:
      return evaluate_read (self, value, position, result);
    case GSCHED_IR_LITERAL:
      return take_number (self, value->literal.number, value->dtype, result);
    case GSCHED_IR_LENGTH:
      *result = gsched_symbol_from_dim (*value->length);
      return TRUE;
    case GSCHED_IR_IOTA:
      *result = gsched_symbol_from_dim (gsched_dim (position));
      return TRUE;
    case GSCHED_IR_MAP:
      return evaluate_map (self, value, position, result);
    case GSCHED_IR_RESHAPE:
      return evaluate (self, value->operands[0], position, result);
    case GSCHED_IR_VIEW:
      return evaluate_view (self, value, position, result);
    case GSCHED_IR_CONCAT:
      return evaluate_concat (self, value, position, result);
    case GSCHED_IR_GATHER:
      return evaluate_gather (self, value, position, result);
    case GSCHED_IR_SCATTER:
      return evaluate_scatter (self, value, position, result);
    case GSCHED_IR_REDUCE:
    case GSCHED_IR_SCAN:
      return evaluate_combination (self, value, position, result);
    default:
      return FALSE;
    }
}

static gboolean
evaluate (Evaluator *self, const GschedIrValue *value, gint64 position, GschedSymbol *result)
{
  gboolean is_evaluated;

  /* A concat may have thousands of operands, and each is looked at. */
  self->n_steps += 1 + value->n_operands / OPERANDS_IN_A_STEP;
  if (self->n_steps > MAX_STEPS || self->depth == MAX_DEPTH)
    return FALSE;
  for (guint i = 0; i < value->n_operands; i++)
    if (gsched_ir_has_named_length (value->operands[i]))
      return FALSE;

  self->depth++;
  is_evaluated = evaluate_kind (self, value, position, result);
  self->depth--;
  if (!gsched_algebra_check (self->algebra, NULL))
    return FALSE;
  return is_evaluated;
}

gboolean
gsched_evaluate_symbolically (const GschedIrValue *value, const GschedKnownBuffer *buffers, GschedValue *elements)
{
  Evaluator self = { .algebra = value->ir->algebra, .buffers = buffers };
  gint64 count = gsched_ir_get_n_elements (value);

  for (gint64 position = 0; position < count; position++)
    {
      GschedSymbol element;

      if (!evaluate (&self, value, position, &element))
        return FALSE;
      gsched_symbol_append_to (self.algebra, &element, value->dtype, elements);
    }
  return TRUE;
}
