/* A kernel with its size and values, for a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-buffer.h"
#include "gsched-sampler.h"
#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_LAUNCH (gsched_launch_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedLaunch, gsched_launch, GSCHED, LAUNCH, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedLaunch *gsched_launch_new (GschedKernel *kernel, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_launch_set_size (GschedLaunch *self, const gint64 *size, gsize n_axes, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_launch_set_param (GschedLaunch *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_launch_set_constant (GschedLaunch *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_launch_set_size_from (GschedLaunch *self, GschedBuffer *count, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_launch_set_arg_names (GschedLaunch *self, const char *const *names, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_launch_set_sampler (GschedLaunch *self, const char *name, GschedSampler *sampler, GError **error);

G_END_DECLS
