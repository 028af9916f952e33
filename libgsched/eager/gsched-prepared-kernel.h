/* A kernel with values for its specialization constants, made ready for one engine. Shared with the jobs that run it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-variant.h"
#include "run/gsched-engine.h"

/* What the last launch of a size cost on a unit. */
typedef struct
{
  guint64 key;
  float cost_us;
  guint32 n_uses; /* since it was read from the engine's history */
} GschedEstimate;

typedef struct
{
  GSCHED_PADDING; /* after the count of references */
  GschedEngine *engine;
  GschedVariant variant;                                    /* it owns the kernel and the constants */
  _Atomic (GschedPipeline *) pipelines[GSCHED_MAX_DEVICES]; /* each for the thread that pumps its unit */

  /* For the thread that launches. */
  guint32 checked; /* the units that are known to be able to run it */
  GschedEstimate estimates[GSCHED_MAX_DEVICES];
} GschedPreparedKernel;

GschedPreparedKernel *
gsched_prepared_kernel_new (GschedEngine *engine, GschedKernelDef *kernel, const guint8 *constants, GError **error);
void gsched_prepared_kernel_unref (GschedPreparedKernel *form);
/* May compile for a long time. */
GschedPipeline *
gsched_prepared_kernel_get_pipeline (GschedPreparedKernel *form, GschedDeviceState *unit, GError **error);
