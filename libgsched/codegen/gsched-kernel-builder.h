/* Builds the kernel that writes one value to memory, with all the work that fusion has joined to it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-evaluation.h"

/* Where the elements of a value go: a whole array, or a part of a concat. */
typedef struct
{
  GschedLocation location;
  gint64 strides[GSCHED_MAX_RANK]; /* by axis of the value; none is negative */
} GschedDestination;

/* All of the value, in the order that @location has. */
GschedDestination gsched_destination_new (const GschedIrValue *value, GschedLocation location);

/* A kernel, with the memory that it binds. All zeros is none. */
typedef struct
{
  GschedKernelIr *ir;
  GschedArgumentMemories memories; /* by argument */
  GschedIrValues computed;         /* the values whose work it does */
} GschedBoundKernel;

void gsched_bound_kernel_clear (GschedBoundKernel *kernel);

/* The memory that it writes. */
static inline const GschedArgumentMemory *
gsched_bound_kernel_get_result (const GschedBoundKernel *kernel)
{
  return gsched_vector_last (&kernel->memories);
}

/* @value has elements, and is no concat. For a scatter, the kernel applies the updates to a base that is there already.
 * If @is_computed is FALSE, a value that has a home is loaded from there.
 *
 * Returns NULL, or else builds nothing and returns a product or a reduction that must be stored first, since the
 * reshapes after it do not fit its axes. */
GschedIrValue *gsched_build_kernel (GschedIrValue *value,
                                    gboolean is_computed,
                                    const GschedDestination *destination,
                                    const GschedLocation *homes,
                                    GschedBoundKernel *kernel);

/* gsched-kernel-simplify.c */

/* Removes the instructions and the affines that nothing needs. Then puts the axes in @order, which lists them sorted by
 * their @roles, and joins neighbours wherever all addresses allow it. */
void gsched_kernel_ir_simplify (GschedKernelIr *kernel, const GschedAxisRole *roles, const guint *order);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedBoundKernel, gsched_bound_kernel_clear)
