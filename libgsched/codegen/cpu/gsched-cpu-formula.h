/* A formula, prepared for the interpreter. It never changes, so any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-window.h"

/* An instruction whose lanes are needed. Those that only give a window its address or its mask have no step. */
typedef struct
{
  guint32 index;
  const GschedInstruction *instruction;
  guint32 operands[GSCHED_MAX_OPCODE_OPERANDS]; /* whose lanes it reads, and then itself */
  guint32 slot;                                 /* the array for its lanes */

  guint64 axes; /* as bits: those along which it has different lanes */

  /* At most one of these. */
  GschedLanesFunc compute;
  const GschedFormatLoops *gathered;
  GschedCpuWindow *window;

  const GschedAffine *offsets; /* of a gather: what it adds to its first operand; may be NULL */
} GschedCpuStep;

typedef struct
{
  const GschedCpuLoops *loops;
  const GschedKernelIr *kernel;
  const GschedFormula *formula;
  GschedScalar type;

  /* The first are literals with slots of their own, which are filled only once. */
  GSCHED_VECTOR (GschedCpuStep) steps;
  guint32 n_steady;
  guint32 n_slots;
  const GschedCpuWindow *window; /* if the formula is no more than that */

  /* Of a result's formula. */
  const GschedFormatLoops *stored;
  gint64 stored_size;
} GschedCpuFormula;

void gsched_cpu_formula_init (GschedCpuFormula *self,
                              const GschedCpuLoops *loops,
                              const GschedKernelIr *kernel,
                              const GschedFormula *formula);
void gsched_cpu_formula_clear (GschedCpuFormula *self);

/* If an instruction is 1 / (exp (-x) + 1) of f32, this returns x; or else GSCHED_NONE. */
guint32 gsched_formula_match_sigmoid (const GschedFormula *formula, guint32 index);

/* The number of its windows whose elements are neither neighbours nor the same along the fastest of @axes. */
guint gsched_cpu_formula_count_jumps (const GschedCpuFormula *self, GschedAxes axes);

/* The affine that the instruction at @index gives, or NULL if that is of another kind. */
static inline const GschedAffine *
gsched_formula_find_affine (const GschedKernelIr *kernel, const GschedFormula *formula, guint32 index)
{
  const GschedInstruction *instruction = &formula->instructions.data[index];

  return instruction->kind == GSCHED_INSTRUCTION_AFFINE ? &kernel->affines.data[instruction->affine] : NULL;
}
