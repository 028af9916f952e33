/* What one run is given.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_RUN_OPTIONS (gsched_run_options_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedRunOptions, gsched_run_options, GSCHED, RUN_OPTIONS, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedRunOptions *gsched_run_options_new (void);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_options_bind (GschedRunOptions *self, const char *name, GschedBuffer *buffer, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_options_set_param (GschedRunOptions *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_run_options_add_after (GschedRunOptions *self, GschedEvent *event);
GSCHED_AVAILABLE_IN_ALL
void gsched_run_options_set_priority (GschedRunOptions *self, GschedPriority priority);
GSCHED_AVAILABLE_IN_ALL
void gsched_run_options_set_profiled (GschedRunOptions *self, gboolean profiled);

G_END_DECLS
