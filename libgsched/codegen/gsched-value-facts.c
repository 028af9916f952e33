/* Finds the facts of all values in one pass from the operands to their users.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-value-facts.h"

/* A free value is computed again for each use, by a recursion. This bounds both. */
#define MAX_FREE_DEPTH 24

/* By buffer: the statements that write it, ascending. */
static GschedIndices *
list_writers (const GschedIr *ir)
{
  GschedIndices *writers = g_new0 (GschedIndices, ir->buffers.len + 1);

  for (guint32 position = 0; position < ir->statements.len; position++)
    {
      const GschedIrStatement *statement = &ir->statements.data[position];

      for (guint32 i = 0; i < statement->n_uses; i++)
        if (statement->uses[i].access & GSCHED_ACCESS_WRITE)
          gsched_vector_push (&writers[statement->uses[i].buffer->index], position);
    }
  return writers;
}

static guint32
find_read_expiry (const GschedIr *ir, const GschedIrValue *read, const GschedIndices *writers)
{
  guint32 next_write = GSCHED_BISECT (i, 0, writers->len, writers->data[i] < read->position);
  guint32 expiry;

  if (next_write == writers->len)
    return GSCHED_NONE;

  /* In a later loop, that write also comes before all that the second round does. */
  expiry = writers->data[next_write];
  for (guint32 block = ir->statements.data[expiry].block; block != GSCHED_NONE && block >= read->position;
       block = ir->statements.data[block].block)
    if (ir->statements.data[block].kind == GSCHED_IR_LOOP)
      expiry = block;
  return expiry;
}

static void
describe_read (const GschedIr *ir, const GschedIrValue *read, const GschedIndices *writers, GschedValueFacts *facts)
{
  const GschedIrBuffer *buffer = read->read.buffer;

  facts->is_free = TRUE;
  facts->n_cheap_steps = 0;
  facts->expiry = find_read_expiry (ir, read, &writers[buffer->index]);
  facts->is_constant = buffer->constant != NULL;
  if (facts->is_constant)
    facts->constant_bytes = g_bytes_get_size (buffer->constant);
}

static void
describe_move (const GschedIrValue *value, const GschedValueFacts *source, GschedValueFacts *facts)
{
  gboolean is_padded = value->kind == GSCHED_IR_VIEW && value->view.padded_axes != 0;
  gboolean is_slice = gsched_ir_get_n_elements (value) < gsched_ir_get_n_elements (value->operands[0]);

  facts->is_free = TRUE;
  facts->depth = source->depth + 1;
  facts->is_uniform = source->is_uniform && !is_padded;
  facts->reads_nothing = source->reads_nothing;
  facts->n_cheap_steps = source->n_cheap_steps;

  /* What is cut into several slices is stored, as are the queries, keys and values that one product gives. */
  if (is_slice && source->n_users > 1 && source->n_cheap_steps == GSCHED_NONE)
    facts->n_cheap_steps = 0;
  facts->is_epilogue = source->is_epilogue && source->n_users == 1 && gsched_ir_is_rearrangement (value);
}

static void
describe_map (const GschedIrValue *value, const GschedValueFacts *all, GschedValueFacts *facts)
{
  gboolean is_slow = (gsched_opcode_get_info (value->opcode)->flags & GSCHED_OPCODE_IS_SLOW) != 0;
  const GschedValueFacts *varying = NULL;
  guint n_varying = 0;
  guint32 n_values = 1; /* itself and the free values below it */

  for (guint32 i = 0; i < value->n_operands; i++)
    {
      const GschedValueFacts *operand = &all[value->operands[i]->index];

      facts->is_epilogue |= operand->is_epilogue && operand->n_users == 1;
      facts->is_enclosed |= operand->is_enclosed;
      n_values += operand->depth;
      if (operand->is_uniform)
        continue;
      varying = operand;
      n_varying++;
    }

  if (n_varying == 0)
    {
      facts->is_free = facts->is_uniform = facts->reads_nothing = TRUE;
      facts->depth = n_values;
    }
  if (n_varying == 1 && !is_slow && varying->n_cheap_steps != GSCHED_NONE)
    facts->n_cheap_steps = varying->n_cheap_steps + 1;
}

/* What any value with operands takes over from them. */
static void
inherit (const GschedIrValue *value, const GschedValueFacts *all, GschedValueFacts *facts)
{
  guint32 own_level = gsched_ir_combines (value) ? 1 : 0;

  facts->is_constant = TRUE;
  for (guint32 i = 0; i < value->n_operands; i++)
    {
      const GschedValueFacts *operand = &all[value->operands[i]->index];

      facts->level = MAX (facts->level, operand->level + own_level);
      facts->is_constant &= operand->is_constant;
      facts->constant_bytes = MAX (facts->constant_bytes, operand->constant_bytes);
      if (operand->is_free)
        facts->expiry = MIN (facts->expiry, operand->expiry);
    }
}

static void
describe (const GschedIr *ir, const GschedIrValue *value, const GschedIndices *writers, GschedValueFacts *all)
{
  GschedValueFacts *facts = &all[value->index];

  facts->n_cheap_steps = GSCHED_NONE;
  facts->expiry = GSCHED_NONE;
  inherit (value, all, facts);

  if (value->kind == GSCHED_IR_READ)
    describe_read (ir, value, writers, facts);
  else if (value->kind == GSCHED_IR_LITERAL)
    facts->is_free = facts->is_uniform = facts->reads_nothing = TRUE;
  else if (value->kind == GSCHED_IR_IOTA)
    facts->is_free = facts->reads_nothing = TRUE;
  else if (gsched_ir_only_moves (value) || gsched_ir_is_rounded_at_load (value))
    describe_move (value, &all[value->operands[0]->index], facts);
  else if (value->kind == GSCHED_IR_MAP)
    describe_map (value, all, facts);
  else if (value->kind == GSCHED_IR_TOTAL || value->kind == GSCHED_IR_SCORES)
    facts->is_enclosed = TRUE;
  else
    facts->is_epilogue = gsched_ir_takes_epilogue (value);

  if (facts->depth > MAX_FREE_DEPTH || value->storage.is_forced)
    {
      facts->ends_chain = TRUE;
      facts->is_free = facts->is_uniform = facts->reads_nothing = FALSE;
      facts->depth = 0;
    }
}

GschedValueFacts *
gsched_value_facts_new (const GschedIr *ir)
{
  GschedValueFacts *facts = g_new0 (GschedValueFacts, ir->values.len + 1);
  g_autofree GschedIndices *writers = list_writers (ir);

  GSCHED_EACH (value, &ir->values)
    for (guint32 i = 0; i < (*value)->n_operands; i++)
      facts[(*value)->operands[i]->index].n_users++;
  GSCHED_EACH (value, &ir->values)
    describe (ir, *value, writers, facts);

  for (guint32 buffer = 0; buffer < ir->buffers.len; buffer++)
    gsched_vector_clear (&writers[buffer]);
  return facts;
}
