/* Prepares a formula for the interpreter: finds each instruction's loop, and gives it an array for its lanes. An array
 * serves again once its last reader has run, so even a long formula stays in the cache.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-formula.h"

/* Each takes a slot of its own, which is filled once for all blocks. */
#define MAX_STEADY_LITERALS 16

static GschedLanesFunc
find_compute (const GschedCpuFormula *self, const GschedInstruction *instruction)
{
  const GschedInstruction *last;

  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_NARROW:
      return self->loops->find_format (instruction->dtype)->narrow;
    case GSCHED_INSTRUCTION_TO_BITS:
      return self->loops->find_format (instruction->dtype)->to_bits;
    case GSCHED_INSTRUCTION_FROM_BITS:
      return self->loops->find_format (instruction->dtype)->from_bits;
    case GSCHED_INSTRUCTION_TOTAL:
      return self->loops->find_opcode (instruction->opcode, instruction->type);
    case GSCHED_INSTRUCTION_COMPUTE:
      break;
    default:
      return NULL;
    }

  last = &self->formula->instructions
              .data[instruction->operands[gsched_opcode_get_info (instruction->opcode)->n_operands - 1]];
  if (instruction->opcode == GSCHED_OPCODE_CAST)
    return self->loops->find_cast (last->type, instruction->type);
  return self->loops->find_opcode (instruction->opcode, last->type);
}

/* Most addresses are an affine plus something from data, which is often the same for a whole row. */
static void
make_gather (const GschedCpuFormula *self, GschedCpuStep *step)
{
  const GschedInstruction *address = &self->formula->instructions.data[step->operands[0]];

  step->gathered = self->loops->find_format (self->kernel->arguments.data[step->instruction->argument].dtype);
  if (!gsched_computes (address, GSCHED_OPCODE_ADD))
    return;
  step->offsets = gsched_formula_find_affine (self->kernel, self->formula, address->operands[1]);
  if (step->offsets != NULL)
    step->operands[0] = address->operands[0];
}

static gboolean
is_one (const GschedInstruction *instruction)
{
  return instruction->kind == GSCHED_INSTRUCTION_LITERAL && instruction->number.f == 1;
}

guint32
gsched_formula_match_sigmoid (const GschedFormula *formula, guint32 index)
{
  const GschedInstruction *all = formula->instructions.data;
  const GschedInstruction *found = &all[index];

  if (found->type != GSCHED_SCALAR_F32 || !gsched_computes (found, GSCHED_OPCODE_DIV) ||
      !is_one (&all[found->operands[0]]))
    return GSCHED_NONE;
  found = &all[found->operands[1]];
  if (!gsched_computes (found, GSCHED_OPCODE_ADD) || !is_one (&all[found->operands[1]]))
    return GSCHED_NONE;
  found = &all[found->operands[0]];
  if (!gsched_computes (found, GSCHED_OPCODE_EXP))
    return GSCHED_NONE;
  found = &all[found->operands[0]];
  return gsched_computes (found, GSCHED_OPCODE_NEG) ? found->operands[0] : GSCHED_NONE;
}

static GschedCpuStep
make_step (const GschedCpuFormula *self, guint32 index)
{
  const GschedInstruction *instruction = &self->formula->instructions.data[index];
  GschedCpuStep step = { .index = index, .instruction = instruction };
  GschedCpuWindow window;
  gboolean is_window = gsched_cpu_window_init (&window, self->loops, self->kernel, self->formula, index);
  guint32 logit = gsched_formula_match_sigmoid (self->formula, index);

  if (logit != GSCHED_NONE)
    return (GschedCpuStep){
      .index = index,
      .instruction = instruction,
      .operands = { logit, index, index },
      .compute = self->loops->sigmoid,
    };

  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
    step.operands[i] = is_window || instruction->operands[i] == GSCHED_NONE ? index : instruction->operands[i];

  if (is_window)
    step.window = g_memdup2 (&window, sizeof window);
  else if (instruction->kind == GSCHED_INSTRUCTION_LOAD)
    make_gather (self, &step);
  else
    step.compute = find_compute (self, instruction);
  return step;
}

/* Sets, by instruction, the step and the last instruction that reads its lanes. The template reads after them all. */
static void
find_needed_steps (const GschedCpuFormula *self, GschedCpuStep *steps, guint32 *last_readers)
{
  const GschedFormula *formula = self->formula;
  guint32 count = formula->instructions.len;

  last_readers[formula->value] = count;
  if (formula->mask != GSCHED_NONE)
    last_readers[formula->mask] = count;
  if (self->kernel->template == GSCHED_TEMPLATE_SCATTER)
    last_readers[formula->address] = count;

  for (guint32 index = count; index-- > 0;)
    {
      if (last_readers[index] == GSCHED_NONE)
        continue;
      steps[index] = make_step (self, index);
      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        if (last_readers[steps[index].operands[i]] == GSCHED_NONE)
          last_readers[steps[index].operands[i]] = index;
    }
}

/* Sets each step's axes to those that its value depends on. */
static void
find_axes (const GschedCpuFormula *self, GschedCpuStep *steps)
{
  for (guint32 index = 0; index < self->formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = &self->formula->instructions.data[index];
      const GschedAffine *affine = gsched_formula_find_affine (self->kernel, self->formula, index);

      for (guint axis = 0; affine != NULL && axis < self->kernel->n_axes; axis++)
        if (affine->strides[axis] != 0)
          steps[index].axes |= (guint64) 1 << axis;
      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        if (instruction->operands[i] != GSCHED_NONE)
          steps[index].axes |= steps[instruction->operands[i]].axes;
      if (instruction->kind == GSCHED_INSTRUCTION_COMBINED)
        steps[index].axes = G_MAXUINT64;
      if (instruction->kind == GSCHED_INSTRUCTION_TOTAL)
        steps[index].axes = gsched_axes_to_bits (gsched_axes_of_role (self->kernel, GSCHED_AXIS_OUTER));
    }
}

/* A step that reads no lanes repeats its values as quickly as a copy would, so it does that for its last reader. */
static void
widen_leaves (const GschedCpuFormula *self, GschedCpuStep *steps, const guint32 *last_readers)
{
  guint32 count = self->formula->instructions.len;

  for (guint32 index = 0; index < count; index++)
    {
      guint32 reader = last_readers[index];

      if (reader == GSCHED_NONE || steps[index].operands[0] != index)
        continue;
      if (reader == count)
        steps[index].axes = G_MAXUINT64;
      else if (steps[reader].gathered == NULL)
        steps[index].axes |= steps[reader].axes;
    }
}

/* A literal that it takes has no last reader any more, so its slot never serves another. */
static void
add_steady_literals (GschedCpuFormula *self, GschedCpuStep *steps, guint32 *last_readers)
{
  for (guint32 index = 0; index < self->formula->instructions.len && self->n_steady < MAX_STEADY_LITERALS; index++)
    {
      if (last_readers[index] == GSCHED_NONE ||
          self->formula->instructions.data[index].kind != GSCHED_INSTRUCTION_LITERAL)
        continue;
      steps[index].slot = self->n_slots++;
      gsched_vector_push (&self->steps, steps[index]);
      last_readers[index] = GSCHED_NONE;
      self->n_steady++;
    }
}

static void
add_other_steps (GschedCpuFormula *self, GschedCpuStep *steps, guint32 *last_readers)
{
  GschedIndices free_slots = { 0 };

  for (guint32 index = 0; index < self->formula->instructions.len; index++)
    {
      GschedCpuStep *step = &steps[index];

      if (last_readers[index] == GSCHED_NONE)
        continue;
      if (free_slots.len > 0)
        step->slot = free_slots.data[--free_slots.len];
      else
        step->slot = self->n_slots++;
      gsched_vector_push (&self->steps, *step);

      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        if (last_readers[step->operands[i]] == index)
          {
            gsched_vector_push (&free_slots, steps[step->operands[i]].slot);
            last_readers[step->operands[i]] = GSCHED_NONE;
          }
    }
  gsched_vector_clear (&free_slots);
}

void
gsched_cpu_formula_init (GschedCpuFormula *self,
                         const GschedCpuLoops *loops,
                         const GschedKernelIr *kernel,
                         const GschedFormula *formula)
{
  g_autofree GschedCpuStep *steps = g_new0 (GschedCpuStep, formula->instructions.len);
  g_autofree guint32 *last_readers = gsched_indices_new (formula->instructions.len, GSCHED_NONE);
  const GschedDtype *stored = gsched_vector_last (&kernel->arguments)->dtype;

  *self = (GschedCpuFormula){
    .loops = loops,
    .kernel = kernel,
    .formula = formula,
    .type = formula->instructions.data[formula->value].type,
    .stored = loops->find_format (stored),
    .stored_size = (gint64) gsched_dtype_size (stored),
  };
  find_needed_steps (self, steps, last_readers);
  find_axes (self, steps);
  widen_leaves (self, steps, last_readers);
  add_steady_literals (self, steps, last_readers);
  add_other_steps (self, steps, last_readers);
  self->window = steps[formula->value].window;
}

void
gsched_cpu_formula_clear (GschedCpuFormula *self)
{
  GSCHED_EACH (step, &self->steps)
    g_free (step->window);
  gsched_vector_clear (&self->steps);
}

guint
gsched_cpu_formula_count_jumps (const GschedCpuFormula *self, GschedAxes axes)
{
  guint count = 0;

  if (axes.first == axes.past)
    return 0;
  GSCHED_EACH (step, &self->steps)
    if (step->window != NULL)
      count += (guint64) step->window->affines[0]->strides[axes.past - 1] > 1;
  return count;
}
