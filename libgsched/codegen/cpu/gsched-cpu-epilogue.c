/* Recognises a chain in a result's formula, and points it at each tile.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-epilogue.h"

#include <math.h>

/* Planning */

typedef struct
{
  GschedEpiloguePlan *plan;
  const GschedKernelIr *kernel;
  const GschedInstruction *instructions;
  GschedAxes rows;
  GschedAxes columns;
} Matcher;

/* The address of f32 elements that are a matrix or one for each row, or else NULL. It sets how they lie. */
static const GschedAffine *
match_address (const Matcher *self, guint32 index, guint32 argument, GschedChainLink *link)
{
  const GschedAffine *address;
  gint64 stride;

  if (self->instructions[index].kind != GSCHED_INSTRUCTION_AFFINE ||
      self->kernel->arguments.data[argument].dtype != GSCHED_F32)
    return NULL;

  address = &self->kernel->affines.data[self->instructions[index].affine];
  if (!gsched_axes_find_stride (self->kernel, self->rows, address, &link->pitch) ||
      !gsched_axes_find_stride (self->kernel, self->columns, address, &stride))
    return NULL;
  link->is_broadcast = stride == 0;
  return stride == 0 || stride == 1 ? address : NULL;
}

/* Appends a link, if its operand is a literal or a plain load. */
static gboolean
add_link (const Matcher *self, GschedLinkKind kind, guint32 index)
{
  const GschedInstruction *operand = &self->instructions[index];
  GschedChain *chain = &self->plan->chain;
  GschedChainLink link = { .kind = kind, .is_broadcast = TRUE };
  GschedLinkSource source = { .argument = operand->argument };
  gboolean is_bound = kind == GSCHED_LINK_MIN || kind == GSCHED_LINK_MAX;

  if (operand->kind == GSCHED_INSTRUCTION_LITERAL && !isnan (operand->number.f))
    source.literal = (float) operand->number.f;
  else if (operand->kind != GSCHED_INSTRUCTION_LOAD || operand->operands[1] != GSCHED_NONE || is_bound)
    return FALSE;
  else
    source.address = match_address (self, operand->operands[0], operand->argument, &link);

  if (chain->n_links == GSCHED_MAX_LINKS || (operand->kind == GSCHED_INSTRUCTION_LOAD && source.address == NULL))
    return FALSE;
  self->plan->sources[chain->n_links] = source;
  chain->links[chain->n_links++] = link;
  return TRUE;
}

static gboolean
computes (const GschedInstruction *instruction, GschedOpcode opcode)
{
  return instruction->kind == GSCHED_INSTRUCTION_COMPUTE && instruction->opcode == opcode;
}

static gboolean
is_leaf (const GschedInstruction *instruction)
{
  return instruction->kind == GSCHED_INSTRUCTION_LITERAL || instruction->kind == GSCHED_INSTRUCTION_LOAD;
}

/* Whether a choice is "x < 0 ? x × slope : x". */
static gboolean
is_leak (const Matcher *self, const GschedInstruction *choice)
{
  const GschedInstruction *test = &self->instructions[choice->operands[0]];
  const GschedInstruction *scaled = &self->instructions[choice->operands[1]];
  guint32 x = choice->operands[2];
  const GschedInstruction *limit;

  if (!computes (test, GSCHED_OPCODE_LESS) || !computes (scaled, GSCHED_OPCODE_MUL))
    return FALSE;
  limit = &self->instructions[test->operands[1]];
  return test->operands[0] == x && scaled->operands[0] == x && limit->kind == GSCHED_INSTRUCTION_LITERAL &&
         limit->number.f == 0;
}

/* Appends the links that lead from what is combined to an instruction. @depth bounds the recursion. */
static gboolean
add_links (const Matcher *self, guint32 index, guint depth)
{
  static const GschedOpcode opcodes[] = {
    [GSCHED_LINK_ADD] = GSCHED_OPCODE_ADD, [GSCHED_LINK_SUB] = GSCHED_OPCODE_SUB, [GSCHED_LINK_DIV] = GSCHED_OPCODE_DIV,
    [GSCHED_LINK_MUL] = GSCHED_OPCODE_MUL, [GSCHED_LINK_MIN] = GSCHED_OPCODE_MIN, [GSCHED_LINK_MAX] = GSCHED_OPCODE_MAX,
  };
  const GschedInstruction *instruction = &self->instructions[index];
  const guint32 *operands = instruction->operands;

  if (instruction->type != GSCHED_SCALAR_F32 || depth > GSCHED_MAX_LINKS)
    return FALSE;
  if (computes (instruction, GSCHED_OPCODE_WHERE) && is_leak (self, instruction))
    return add_links (self, operands[2], depth + 1) &&
           add_link (self, GSCHED_LINK_LEAK, self->instructions[operands[1]].operands[1]);

  for (GschedLinkKind kind = 0; kind < G_N_ELEMENTS (opcodes); kind++)
    if (computes (instruction, opcodes[kind]))
      {
        gboolean commutes = kind == GSCHED_LINK_ADD || kind == GSCHED_LINK_MUL;
        guint x = commutes && is_leaf (&self->instructions[operands[0]]);

        return add_links (self, operands[x], depth + 1) && add_link (self, kind, operands[1 - x]);
      }
  return instruction->kind == GSCHED_INSTRUCTION_COMBINED;
}

void
gsched_epilogue_plan_init (GschedEpiloguePlan *self,
                           const GschedCpuFormula *formula,
                           GschedAxes rows,
                           GschedAxes columns)
{
  const GschedKernelIr *kernel = formula->kernel;
  Matcher matcher = {
    .plan = self,
    .kernel = kernel,
    .instructions = kernel->result.instructions.data,
    .rows = rows,
    .columns = columns,
  };
  GschedChainLink stored;

  *self = (GschedEpiloguePlan){ .formula = formula };
  self->target = match_address (&matcher, kernel->result.address, kernel->arguments.len - 1, &stored);
  if (self->target == NULL)
    return;
  self->chain.pitch = stored.pitch;
  self->is_chain = add_links (&matcher, kernel->result.value, 0);
}

/* Running */

void
gsched_epilogue_init (GschedEpilogue *self, const GschedEpiloguePlan *plan, gpointer const *arguments, gint64 max_lanes)
{
  self->plan = plan;
  self->arguments = arguments;
  if (plan->is_chain)
    {
      self->chain = plan->chain;
      gsched_cursor_init (&self->interpreter.cursor, plan->formula->kernel);
    }
  else
    {
      gsched_interpreter_init (&self->interpreter, plan->formula, arguments, max_lanes);
    }
}

void
gsched_epilogue_clear (GschedEpilogue *self)
{
  if (!self->plan->is_chain)
    gsched_interpreter_clear (&self->interpreter);
}

static float *
find_element (const GschedEpilogue *self, guint32 argument, const GschedAffine *address)
{
  return (float *) self->arguments[argument] + gsched_cursor_evaluate (&self->interpreter.cursor, address);
}

void
gsched_epilogue_enter (GschedEpilogue *self, GschedAxes outer, gint64 position, const GschedLaneBlock *tile)
{
  const GschedEpiloguePlan *plan = self->plan;

  self->tile = *tile;
  gsched_cursor_seek (&self->interpreter.cursor, outer, position);
  if (!plan->is_chain)
    return;

  gsched_cursor_enter (&self->interpreter.cursor, tile);
  self->chain.results = find_element (self, plan->formula->kernel->arguments.len - 1, plan->target);
  for (guint i = 0; i < plan->chain.n_links; i++)
    {
      const GschedLinkSource *source = &plan->sources[i];

      if (source->address != NULL)
        self->chain.links[i].operand = find_element (self, source->argument, source->address);
      else
        self->chain.links[i].operand = &source->literal;
    }
}

void
gsched_epilogue_store (GschedEpilogue *self, gint64 skip, gint64 n_rows, GschedMatrix sums)
{
  GschedLaneBlock strip = { .rows = gsched_span_cut (self->tile.rows, skip, n_rows), .columns = self->tile.columns };

  if (self->plan->is_chain)
    self->plan->formula->loops->run_chain (&self->chain, sums, skip, n_rows, strip.columns.count);
  else
    gsched_interpreter_store (&self->interpreter, &strip, sums);
}
