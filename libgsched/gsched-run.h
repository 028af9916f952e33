/* One submission of a plan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-event.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_RUN (gsched_run_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedRun, gsched_run, GSCHED, RUN, GschedEvent)

GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_run_get_output (GschedRun *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
double gsched_run_get_fraction (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_run_cancel (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_withdraw (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_get_node_time (GschedRun *self, const char *node, double *start_us, double *end_us, GError **error);

GSCHED_AVAILABLE_IN_ALL
char *gsched_run_to_trace (GschedRun *self, GError **error);

G_END_DECLS
