/* What other classes need of a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-kernel.h"
#include "kernel/gsched-kernel-def.h"

/* @self may be NULL, or any object. */
GschedKernelDef *gsched_kernel_get_def (GschedKernel *self, GError **error);
/* Takes over the reference to @def. For NULL it gives NULL. */
GschedKernel *gsched_kernel_wrap (GschedKernelDef *def);
/* Gives NULL for NULL. */
const GschedKernelOptionsDef *gsched_kernel_options_get_def (GschedKernelOptions *self);
