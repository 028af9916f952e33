/* Runs a formula on the CPU, for a block of consecutive indices at a time: each instruction is one loop over the block.
 *
 * A block falls into runs, along which only the fastest axis moves. There an affine address has one stride, so a load
 * is a plain copy, and needs no array of addresses.
 *
 * A GschedCpuFormula never changes. An interpreter is for one thread, and lives on its stack.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-lanes.h"

/* What the interpreter knows of an instruction beforehand. */
typedef struct
{
  GschedLanesFunc compute; /* of one that works on lanes alone */
  GschedLoadFunc load;
  guint32 slot;       /* the array for its lanes. GSCHED_NONE for an affine that only loads, stores and masks use */
  gboolean is_steady; /* a literal with a slot of its own, which is filled only once */
} GschedCpuStep;

typedef struct
{
  const GschedKernelIr *kernel;
  const GschedFormula *formula;
  GschedCpuStep *steps; /* by instruction */
  guint32 n_slots;
} GschedCpuFormula;

void gsched_cpu_formula_init (GschedCpuFormula *self, const GschedKernelIr *kernel, const GschedFormula *formula);
void gsched_cpu_formula_clear (GschedCpuFormula *self);

/* The axes from @first up to @past, whose indices count as the digits of one number. */
typedef struct
{
  guint first;
  guint past;
} GschedAxes;

/* The axes with the roles from @first to @last. */
static inline GschedAxes
gsched_axes_of_roles (const GschedKernelIr *kernel, GschedAxisRole first, GschedAxisRole last)
{
  return (GschedAxes){ .first = kernel->first_axes[first], .past = kernel->first_axes[last + 1] };
}

typedef struct
{
  const GschedCpuFormula *formula;
  gpointer const *arguments;
  guint max_lanes;
  guint8 *slots;
  gconstpointer *lanes; /* by instruction */

  gint64 indices[GSCHED_MAX_KERNEL_AXES]; /* of the block's first lane */
  GschedAxes moving;
  guint n_lanes;
} GschedInterpreter;

/* No block will have more than @max_lanes, or than GSCHED_MAX_LANES. */
void gsched_interpreter_init (GschedInterpreter *self,
                              const GschedCpuFormula *formula,
                              gpointer const *arguments,
                              gint64 max_lanes);
void gsched_interpreter_clear (GschedInterpreter *self);

/* Sets the indices of some axes, which the following blocks keep unless they move along them. */
void gsched_interpreter_seek (GschedInterpreter *self, GschedAxes axes, gint64 position);
/* Returns the lanes of the formula's value, for @count positions along @axes from @first on. They last until the next
 * call. @combined has the lanes for that instruction, if the formula has it. */
gconstpointer
gsched_interpreter_run (GschedInterpreter *self, GschedAxes axes, gint64 first, guint count, gconstpointer combined);
/* The same for a result's formula, whose value it stores. It takes any @count. */
void
gsched_interpreter_store (GschedInterpreter *self, GschedAxes axes, gint64 first, gint64 count, gconstpointer combined);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedInterpreter, gsched_interpreter_clear)
