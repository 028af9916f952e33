/* A variant is a kernel with values for its specialization constants. Those may decide the size of a workgroup and of
 * its shared memory, so it is a variant, not a kernel, that fits a device or has a cost.
 *
 * It is immutable. Whoever holds it keeps the kernel and the constants alive.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-kernel-def.h"

typedef struct
{
  const GschedKernelDef *kernel;
  const guint8 *constants;
  GschedFootprint footprint;
  guint64 key;
} GschedVariant;

gboolean
gsched_variant_init (GschedVariant *variant, const GschedKernelDef *kernel, const guint8 *constants, GError **error);
/* Whether a GPU with these limits can run it, or for NULL the CPU. */
gboolean gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error);
