/* What other classes need of a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-kernel.h"
#include "kernel/gsched-kernel-def.h"

/* @self may be NULL, or any object. */
GschedKernelDef *gsched_kernel_get_def (GschedKernel *self, GError **error);
