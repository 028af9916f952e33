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

#define GSCHED_RUN(object) (G_TYPE_CHECK_INSTANCE_CAST (object, GSCHED_TYPE_RUN, GschedRun))
#define GSCHED_IS_RUN(object) (G_TYPE_CHECK_INSTANCE_TYPE (object, GSCHED_TYPE_RUN))

typedef struct _GschedRunClass GschedRunClass;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedRun, g_object_unref)

GSCHED_AVAILABLE_IN_ALL
GType gsched_run_get_type (void);

GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_run_get_output (GschedRun *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
double gsched_run_get_fraction (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_run_cancel (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_withdraw (GschedRun *self);
GSCHED_AVAILABLE_IN_0_2
char **gsched_run_list_executed (GschedRun *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_run_get_node_time (GschedRun *self, const char *node, double *start_us, double *end_us, GError **error);

GSCHED_AVAILABLE_IN_ALL
char *gsched_run_to_trace (GschedRun *self, GError **error);

G_END_DECLS
