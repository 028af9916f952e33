/* What the code generator knows of the devices that its kernels are for. It is plain data.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-limits.h"

/* Drivers that push descriptors take at least 32 at once. */
#define GSCHED_MAX_KERNEL_ARGUMENTS 28

typedef struct
{
  gboolean has_gpu;          /* a real one, which wants many workgroups */
  gboolean has_software_gpu; /* lavapipe, which ends an invocation's loops after 65,535 iterations in all */
  GschedLimits limits;       /* what all of those GPUs have */
  guint n_workers;           /* of the CPU */
  guint max_arguments;       /* of one kernel */
  gboolean fuses;            /* different operators may share a kernel */
} GschedTarget;
