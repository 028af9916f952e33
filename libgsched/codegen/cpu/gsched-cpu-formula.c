/* Prepares a formula for the interpreter: finds each instruction's loop, and gives it an array for its lanes. An array
 * serves again once its last reader has run, so even a long formula stays in the cache.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-interpreter.h"

#define MAX_STEADY_LITERALS 16

static GschedLanesFunc
find_compute (const GschedFormula *formula, const GschedInstruction *instruction)
{
  guint last;

  if (instruction->dtype != NULL)
    return gsched_lanes_find_reformat (instruction->kind, instruction->dtype);
  if (instruction->kind != GSCHED_INSTRUCTION_COMPUTE)
    return NULL;

  last = instruction->operands[gsched_opcode_get_info (instruction->opcode)->n_operands - 1];
  if (instruction->opcode == GSCHED_OPCODE_CAST)
    return gsched_lanes_find_cast (formula->instructions.data[last].type, instruction->type);
  return gsched_lanes_find_opcode (instruction->opcode, formula->instructions.data[last].type);
}

/* Whether an instruction reads the lanes of its operand. Loads and masks work out an affine one by themselves. */
static gboolean
reads_lanes (const GschedFormula *formula, const GschedInstruction *user, guint32 operand)
{
  gboolean takes_affine = user->kind == GSCHED_INSTRUCTION_LOAD || user->kind == GSCHED_INSTRUCTION_INSIDE;

  if (operand == GSCHED_NONE)
    return FALSE;
  return !takes_affine || formula->instructions.data[operand].kind != GSCHED_INSTRUCTION_AFFINE;
}

/* By instruction: the last that reads its lanes, or GSCHED_NONE. The template counts as one after them all. */
static guint32 *
find_last_readers (const GschedKernelIr *kernel, const GschedFormula *formula)
{
  guint32 count = formula->instructions.len;
  guint32 *last_readers = gsched_indices_new (count, GSCHED_NONE);

  for (guint32 index = 0; index < count; index++)
    for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
      {
        const GschedInstruction *instruction = &formula->instructions.data[index];

        if (reads_lanes (formula, instruction, instruction->operands[i]))
          last_readers[instruction->operands[i]] = index;
      }

  last_readers[formula->value] = count;
  if (formula->mask != GSCHED_NONE)
    last_readers[formula->mask] = count;
  if (kernel->template == GSCHED_TEMPLATE_SCATTER)
    last_readers[formula->address] = count;
  return last_readers;
}

void
gsched_cpu_formula_init (GschedCpuFormula *self, const GschedKernelIr *kernel, const GschedFormula *formula)
{
  g_autofree guint32 *last_readers = find_last_readers (kernel, formula);
  GschedIndices free_slots = { 0 };
  guint n_steady = 0;

  *self = (GschedCpuFormula){ .kernel = kernel, .formula = formula };
  self->steps = g_new0 (GschedCpuStep, formula->instructions.len);

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = &formula->instructions.data[index];
      GschedCpuStep *step = &self->steps[index];

      step->compute = find_compute (formula, instruction);
      if (instruction->kind == GSCHED_INSTRUCTION_LOAD)
        step->load = gsched_lanes_find_load (kernel->arguments.data[instruction->argument].dtype);
      step->is_steady = instruction->kind == GSCHED_INSTRUCTION_LITERAL && n_steady < MAX_STEADY_LITERALS;
      n_steady += step->is_steady;

      if (last_readers[index] == GSCHED_NONE)
        step->slot = GSCHED_NONE;
      else if (free_slots.len > 0 && !step->is_steady)
        step->slot = free_slots.data[--free_slots.len];
      else
        step->slot = self->n_slots++;

      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        {
          guint32 operand = instruction->operands[i];

          if (operand == GSCHED_NONE || last_readers[operand] != index || self->steps[operand].is_steady)
            continue;
          gsched_vector_push (&free_slots, self->steps[operand].slot);
          last_readers[operand] = GSCHED_NONE;
        }
    }
  gsched_vector_clear (&free_slots);
}

void
gsched_cpu_formula_clear (GschedCpuFormula *self)
{
  g_clear_pointer (&self->steps, g_free);
}
