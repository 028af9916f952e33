/* Times the candidates of one generated kernel on a GPU. They run on scratch memory that holds zeros.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"
#include "codegen/gsched-target.h"
#include "run/gsched-engine.h"

/* It borrows its members. */
typedef struct
{
  GschedEngine *engine;
  GschedDeviceState *device; /* an open GPU */
  const GschedTarget *target;
  GschedKernelIr *ir;
  guint64 key;
  guint n_candidates;
  GCancellable *cancellable;
} GschedTimingRequest;

/* Sets the microseconds of each candidate, which are infinite for one that the driver refuses. It fails rather than
 * evict a buffer or wait for memory. */
gboolean gsched_time_candidates (const GschedTimingRequest *request, double *times_us, GError **error);
