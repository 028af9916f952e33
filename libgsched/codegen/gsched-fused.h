/* The way into codegen/: turns a tensor IR into a list of steps, which are kernels and the IR's own other statements.
 * The steps mean what the IR does if they run in their order.
 *
 * The list points into its IR, so it is freed first. Neither has a lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-fusion.h"
#include "codegen/gsched-kernel-builder.h"

typedef struct
{
  const GschedIrStatement *statement; /* NULL for a kernel. A store is here only if it writes an empty tensor */
  GschedBoundKernel kernel;
  const GschedIrOrigin *origin;                 /* of its last part, whose device all have. May be NULL */
  GSCHED_VECTOR (const GschedIrOrigin *) parts; /* the operators whose work a kernel does, in their order */
} GschedFusedStep;

typedef GSCHED_VECTOR (GschedFusedStep) GschedFusedSteps;

/* Appends the steps. All lengths of the IR are numbers, and it has not failed. This adds buffers to it. */
void gsched_fuse (GschedIr *ir, const GschedTarget *target, GschedFusedSteps *steps);

void gsched_fused_step_clear (GschedFusedStep *step);
void gsched_fused_steps_clear (GschedFusedSteps *steps);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedFusedSteps, gsched_fused_steps_clear)
