/* A prepared kernel is a variant (kernel/gsched-variant.h), and all that one engine has worked out about it: its
 * pipelines, the devices that can run it, and what it last cost. So a second launch looks nothing up.
 *
 * A GschedLaunch or an operator's plan holds a reference to it, and so does each job that runs it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-variant.h"
#include "run/gsched-engine.h"

/* A copy of one cost in a device's history, which spares a launch that history's lock. */
typedef struct
{
  guint64 key; /* 0 if it has none */
  float cost_us;
  guint32 n_launches; /* since it was copied */
} GschedCachedCost;

typedef struct
{
  GSCHED_PADDING; /* after the count of references */

  /* These never change. */
  GschedEngine *engine;
  GschedVariant variant; /* it owns the kernel and the constants */
  gboolean has_images;   /* among its bindings */

  _Atomic (GschedPipeline *) pipelines[GSCHED_MAX_DEVICES]; /* each is set by the thread that submits to its GPU */

  /* For the thread that launches. */
  guint32 capable_devices; /* the set of those that are known to be able to run it */
  GschedCachedCost costs[GSCHED_MAX_DEVICES];
} GschedPreparedKernel;

/* @settings may be NULL, and is not kept. */
GschedPreparedKernel *gsched_prepared_kernel_new (GschedEngine *engine,
                                                  GschedKernelDef *kernel,
                                                  const guint8 *constants,
                                                  const GschedArgSettings *settings,
                                                  GError **error);
void gsched_prepared_kernel_unref (GschedPreparedKernel *prepared);
/* For an open GPU. The first call may compile for a long time. */
GschedPipeline *
gsched_prepared_kernel_get_pipeline (GschedPreparedKernel *prepared, GschedDeviceState *device, GError **error);
