/* Recognises a chain in a result's formula, and points it at each tile.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-epilogue.h"

#include <math.h>

/* A link of a chain stands for at most five instructions. */
#define MAX_CHAIN_INSTRUCTIONS (5 * (GSCHED_MAX_LINKS + 1))

/* Planning */

typedef struct
{
  GschedEpiloguePlan *plan;
  const GschedKernelIr *kernel;
  const GschedInstruction *instructions;
  GschedAxes rows;
  GschedAxes columns;
  guint32 start; /* the instruction that the chain begins with */
  gboolean is_in_gate;
  gboolean has_failed; /* the formula is no chain from there */
} Matcher;

static gboolean
is_plain_load (const GschedInstruction *instruction)
{
  return instruction->kind == GSCHED_INSTRUCTION_LOAD && instruction->operands[1] == GSCHED_NONE;
}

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

static void
append (Matcher *self, GschedChainLink link, GschedLinkSource source)
{
  GschedChain *chain = &self->plan->chain;

  self->has_failed |= chain->n_links == GSCHED_MAX_LINKS;
  if (self->has_failed)
    return;
  self->plan->sources[chain->n_links] = source;
  chain->links[chain->n_links++] = link;
}

static void
add_plain_link (Matcher *self, GschedLinkKind kind, GschedLanesFunc function)
{
  append (self, (GschedChainLink){ .kind = kind, .function = function }, (GschedLinkSource){ 0 });
}

/* Its operand must be a literal or a plain load. */
static void
add_link (Matcher *self, GschedLinkKind kind, guint32 index)
{
  const GschedInstruction *operand = &self->instructions[index];
  GschedChainLink link = { .kind = kind, .is_broadcast = TRUE };
  GschedLinkSource source = { .argument = operand->argument };
  gboolean is_bound = kind == GSCHED_LINK_MIN || kind == GSCHED_LINK_MAX;

  if (operand->kind == GSCHED_INSTRUCTION_LITERAL)
    {
      source.literal = (float) operand->number.f;
      if (kind == GSCHED_LINK_MAX && source.literal == 0 && !signbit (source.literal))
        link.kind = GSCHED_LINK_RECTIFY;
      else if (is_bound)
        self->has_failed |= source.literal == 0 || isnan (source.literal);
    }
  else
    {
      if (is_plain_load (operand) && !is_bound)
        source.address = match_address (self, operand->operands[0], operand->argument, &link);
      self->has_failed |= source.address == NULL;
    }
  append (self, link, source);
}

/* Whether an instruction could be the operand of a link. */
static gboolean
is_leaf (const Matcher *self, guint32 index)
{
  GschedInstructionKind kind = self->instructions[index].kind;

  return index != self->start && (kind == GSCHED_INSTRUCTION_LITERAL || kind == GSCHED_INSTRUCTION_LOAD);
}

/* Whether a choice is "x < 0 ? x × slope : x". */
static gboolean
is_leak (const Matcher *self, const GschedInstruction *choice)
{
  const GschedInstruction *test = &self->instructions[choice->operands[0]];
  const GschedInstruction *scaled = &self->instructions[choice->operands[1]];
  guint32 x = choice->operands[2];
  const GschedInstruction *limit;

  if (!gsched_computes (test, GSCHED_OPCODE_LESS) || !gsched_computes (scaled, GSCHED_OPCODE_MUL))
    return FALSE;
  limit = &self->instructions[test->operands[1]];
  return test->operands[0] == x && scaled->operands[0] == x && limit->kind == GSCHED_INSTRUCTION_LITERAL &&
         limit->number.f == 0;
}

/* If an instruction is a function of one f32, this sets that operand and returns the loop; or else NULL. */
static GschedLanesFunc
match_function (const Matcher *self, guint32 index, guint32 *operand)
{
  const GschedInstruction *instruction = &self->instructions[index];
  const GschedCpuLoops *loops = self->plan->formula->loops;

  *operand = gsched_formula_match_sigmoid (&self->kernel->result, index);
  if (*operand != GSCHED_NONE)
    return loops->sigmoid;

  *operand = instruction->operands[0];
  if (instruction->kind != GSCHED_INSTRUCTION_COMPUTE || instruction->opcode == GSCHED_OPCODE_CAST ||
      instruction->operands[1] != GSCHED_NONE)
    return NULL;
  return loops->find_opcode (instruction->opcode, GSCHED_SCALAR_F32);
}

static void add_links (Matcher *self, guint32 from, guint32 to, guint depth);

/* For x × f (x). Only one value is kept at a time, so f itself can have no gate. */
static void
add_gate (Matcher *self, guint32 from, const GschedInstruction *product, guint depth)
{
  guint32 x = MIN (product->operands[0], product->operands[1]);
  guint32 gate = MAX (product->operands[0], product->operands[1]);

  self->has_failed |= self->is_in_gate;
  add_links (self, from, x, depth);
  add_plain_link (self, GSCHED_LINK_KEEP, NULL);
  self->is_in_gate = TRUE;
  add_links (self, x, gate, depth);
  self->is_in_gate = FALSE;
  add_plain_link (self, GSCHED_LINK_GATE, NULL);
}

/* For an opcode of x and a leaf. */
static void
add_arithmetic (Matcher *self, guint32 from, const GschedInstruction *instruction, guint depth)
{
  static const GschedOpcode opcodes[] = {
    [GSCHED_LINK_ADD] = GSCHED_OPCODE_ADD, [GSCHED_LINK_SUB] = GSCHED_OPCODE_SUB, [GSCHED_LINK_DIV] = GSCHED_OPCODE_DIV,
    [GSCHED_LINK_MUL] = GSCHED_OPCODE_MUL, [GSCHED_LINK_MIN] = GSCHED_OPCODE_MIN, [GSCHED_LINK_MAX] = GSCHED_OPCODE_MAX,
  };

  for (GschedLinkKind kind = 0; kind < G_N_ELEMENTS (opcodes); kind++)
    if (gsched_computes (instruction, opcodes[kind]))
      {
        gboolean commutes = kind == GSCHED_LINK_ADD || kind == GSCHED_LINK_MUL;
        guint x = commutes && is_leaf (self, instruction->operands[0]);

        add_links (self, from, instruction->operands[x], depth);
        add_link (self, kind, instruction->operands[1 - x]);
        return;
      }
  self->has_failed = TRUE;
}

/* Appends the links that lead from one instruction to a later one. @depth bounds the recursion. */
static void
add_links (Matcher *self, guint32 from, guint32 to, guint depth)
{
  const GschedInstruction *last = &self->instructions[to];
  const guint32 *operands = last->operands;
  GschedLanesFunc function;
  guint32 argument;

  self->has_failed |= last->type != GSCHED_SCALAR_F32 || depth > GSCHED_MAX_LINKS;
  if (self->has_failed || to == from)
    return;

  function = match_function (self, to, &argument);
  if (function != NULL)
    {
      add_links (self, from, argument, depth + 1);
      add_plain_link (self, GSCHED_LINK_CALL, function);
    }
  else if (gsched_computes (last, GSCHED_OPCODE_WHERE) && is_leak (self, last))
    {
      add_links (self, from, operands[2], depth + 1);
      add_link (self, GSCHED_LINK_LEAK, self->instructions[operands[1]].operands[1]);
    }
  else if (gsched_computes (last, GSCHED_OPCODE_MUL) && !is_leaf (self, operands[0]) && !is_leaf (self, operands[1]))
    {
      add_gate (self, from, last, depth + 1);
    }
  else
    {
      add_arithmetic (self, from, last, depth + 1);
    }
}

/* Whether a chain can begin with an instruction: the sums, or in a map a matrix that lies in memory. */
static gboolean
match_start (const Matcher *self)
{
  const GschedInstruction *start = &self->instructions[self->start];
  GschedChainLink link;

  if (self->kernel->template != GSCHED_TEMPLATE_MAP)
    return start->kind == GSCHED_INSTRUCTION_COMBINED;
  if (!is_plain_load (start))
    return FALSE;

  self->plan->input.argument = start->argument;
  self->plan->input.address = match_address (self, start->operands[0], start->argument, &link);
  if (self->plan->input.address == NULL)
    return FALSE;
  self->plan->input_pitch = link.pitch;
  return !link.is_broadcast;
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
  guint32 n_starts = MIN (kernel->result.instructions.len, MAX_CHAIN_INSTRUCTIONS);
  GschedChainLink stored;

  *self = (GschedEpiloguePlan){ .formula = formula };
  self->target = match_address (&matcher, kernel->result.address, kernel->arguments.len - 1, &stored);
  if (self->target == NULL)
    return;
  self->chain.pitch = stored.pitch;
  for (; matcher.start < n_starts && !self->is_chain; matcher.start++)
    {
      self->chain.n_links = 0;
      matcher.has_failed = !match_start (&matcher);
      add_links (&matcher, matcher.start, kernel->result.value, 0);
      self->is_chain = !matcher.has_failed;
    }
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
    self->plan->formula->loops->run_chain (
        &self->chain, sums, (GschedChainPart){ .row = skip, .n_rows = n_rows, .n_columns = strip.columns.count });
  else
    gsched_interpreter_store (&self->interpreter, &strip, sums);
}

GschedMatrix
gsched_epilogue_find_input (const GschedEpilogue *self)
{
  const GschedEpiloguePlan *plan = self->plan;

  gsched_assert (plan->is_chain && plan->input.address != NULL);

  return (GschedMatrix){ .data = find_element (self, plan->input.argument, plan->input.address),
                         .pitch = plan->input_pitch };
}
