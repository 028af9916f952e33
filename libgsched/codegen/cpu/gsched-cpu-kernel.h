/* A kernel, prepared for the CPU's interpreter. Its work is a number of units, which may be done in any order, and at
 * the same time on several threads.
 *
 * It never changes, so any thread may run it. It has one owner.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-loops.h"

typedef struct _GschedCpuKernel GschedCpuKernel;

/* It holds a reference to @kernel. @n_workers guides the size of its units. */
GschedCpuKernel *gsched_cpu_kernel_new (GschedKernelIr *kernel, guint n_workers);
/* With the loops of any instruction set that the processor has. */
GschedCpuKernel *
gsched_cpu_kernel_new_with_loops (GschedKernelIr *kernel, guint n_workers, const GschedCpuLoops *loops);
void gsched_cpu_kernel_free (GschedCpuKernel *self);

/* At least 1. */
guint64 gsched_cpu_kernel_count_units (const GschedCpuKernel *self);
/* @arguments has the first element of each. */
void
gsched_cpu_kernel_run (const GschedCpuKernel *self, gpointer const *arguments, guint64 first_unit, guint64 past_unit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedCpuKernel, gsched_cpu_kernel_free)
