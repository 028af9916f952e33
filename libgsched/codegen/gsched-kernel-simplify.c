/* Brings a kernel into its simplest form, so that it runs fast, and so that kernels of different shapes come out alike.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-builder.h"

static void
mark (guint32 *numbers, guint32 instruction)
{
  if (instruction != GSCHED_NONE)
    numbers[instruction] = 0;
}

static void
renumber (const guint32 *numbers, guint32 *instruction)
{
  if (*instruction != GSCHED_NONE)
    *instruction = numbers[*instruction];
}

static void
remove_dead_instructions (GschedFormula *formula)
{
  /* By instruction: GSCHED_NONE for a dead one, and in the end the new index of each other. */
  g_autofree guint32 *numbers = gsched_indices_new (formula->instructions.len, GSCHED_NONE);
  guint32 n_kept = 0;

  mark (numbers, formula->value);
  mark (numbers, formula->address);
  mark (numbers, formula->mask);
  for (guint32 index = formula->instructions.len; index-- > 0;)
    for (guint i = 0; numbers[index] != GSCHED_NONE && i < GSCHED_MAX_OPCODE_OPERANDS; i++)
      mark (numbers, formula->instructions.data[index].operands[i]);

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      GschedInstruction instruction = formula->instructions.data[index];

      if (numbers[index] == GSCHED_NONE)
        continue;
      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        renumber (numbers, &instruction.operands[i]);
      numbers[index] = n_kept;
      formula->instructions.data[n_kept++] = instruction;
    }
  formula->instructions.len = n_kept;
  renumber (numbers, &formula->value);
  renumber (numbers, &formula->address);
  renumber (numbers, &formula->mask);
}

/* Gives the kernel anew the affines that the formula uses, with their axes in @order. @numbers is by old affine. */
static void
keep_affines (
    GschedKernelIr *kernel, GschedFormula *formula, const GschedAffine *old, guint32 *numbers, const guint *order)
{
  GSCHED_EACH (instruction, &formula->instructions)
    {
      if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
        continue;

      if (numbers[instruction->affine] == GSCHED_NONE)
        {
          GschedAffine affine = { .offset = old[instruction->affine].offset };

          for (guint axis = 0; axis < kernel->n_axes; axis++)
            affine.strides[axis] = old[instruction->affine].strides[order[axis]];
          numbers[instruction->affine] = kernel->affines.len;
          gsched_vector_push (&kernel->affines, affine);
        }
      instruction->affine = numbers[instruction->affine];
    }
}

/* Whether a step along @slower goes as far as all of @faster does, in every affine. */
static gboolean
can_join (const GschedKernelIr *kernel, guint slower, guint faster)
{
  GSCHED_EACH (affine, &kernel->affines)
    if ((guint64) affine->strides[slower] != (guint64) affine->strides[faster] * (guint64) kernel->lengths[faster])
      return FALSE;
  return TRUE;
}

/* @roles is by axis. */
static void
join_axes (GschedKernelIr *kernel, const GschedAxisRole *roles)
{
  guint n_kept = 0;

  for (guint axis = 0; axis < kernel->n_axes; axis++)
    {
      gint64 length = kernel->lengths[axis];

      if (axis > 0 && roles[axis - 1] == roles[axis] && can_join (kernel, n_kept - 1, axis))
        length *= kernel->lengths[--n_kept];
      kernel->lengths[n_kept] = length;
      GSCHED_EACH (affine, &kernel->affines)
        affine->strides[n_kept] = affine->strides[axis];
      n_kept++;

      for (guint role = roles[axis] + 1; role <= GSCHED_N_AXIS_ROLES; role++)
        kernel->first_axes[role] = n_kept;
    }

  for (guint axis = n_kept; axis < kernel->n_axes; axis++)
    {
      kernel->lengths[axis] = 0;
      GSCHED_EACH (affine, &kernel->affines)
        affine->strides[axis] = 0;
    }
  kernel->n_axes = n_kept;
}

void
gsched_kernel_ir_simplify (GschedKernelIr *kernel, const GschedAxisRole *roles, const guint *order)
{
  g_autofree guint32 *numbers = gsched_indices_new (kernel->affines.len, GSCHED_NONE);
  g_autofree GschedAffine *old_affines = g_steal_pointer (&kernel->affines.data);
  GschedAxisRole sorted_roles[GSCHED_MAX_KERNEL_AXES] = { 0 };
  gint64 old_lengths[GSCHED_MAX_KERNEL_AXES];

  kernel->affines.len = kernel->affines.capacity = 0;
  for (guint i = 0; i <= kernel->n_operands; i++)
    {
      GschedFormula *formula = i < kernel->n_operands ? &kernel->operands[i] : &kernel->result;

      remove_dead_instructions (formula);
      keep_affines (kernel, formula, old_affines, numbers, order);
    }

  memcpy (old_lengths, kernel->lengths, sizeof old_lengths);
  for (guint axis = 0; axis < kernel->n_axes; axis++)
    {
      kernel->lengths[axis] = old_lengths[order[axis]];
      sorted_roles[axis] = roles[order[axis]];
    }
  join_axes (kernel, sorted_roles);
}
