/* What a scheduler needs of a launch.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-launch.h"
#include "eager/gsched-call.h"

/* The kernel, or NULL and an error. @self may be NULL, or any object. */
const GschedKernelDef *gsched_launch_get_kernel (GschedLaunch *self, GError **error);
/* The buffer that its size comes from, or NULL. */
GschedBuffer *gsched_launch_get_size_from (GschedLaunch *self);
/* Decides which of @args go to which binding. @positions becomes, for each of the prepared kernel's bindings, the index
 * of its buffer in @args; or NULL if that is the binding's own index. It lasts until the launch changes. */
gboolean gsched_launch_match_args (
    GschedLaunch *self, GschedBuffer **args, gsize n_args, const guint32 **positions, GError **error);
/* After that, fills in the call's prepared kernel and parameters, and its size if the launch has one. They last until
 * the launch changes. */
gboolean
gsched_launch_describe (GschedLaunch *self, GschedEngine *engine, GschedCall *call, gboolean *has_size, GError **error);
