/* A graph compiled for given dimensions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_PLAN (gsched_plan_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedPlan, gsched_plan, GSCHED, PLAN, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_plan_get_context (GschedPlan *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_bind (GschedPlan *self, const char *name, GschedBuffer *buffer, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_set_param (GschedPlan *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedRun *gsched_plan_submit (GschedPlan *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedRun *
gsched_plan_submit_full (GschedPlan *self, GschedRunOptions *options, GCancellable *cancellable, GError **error);

GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_get_role (GschedPlan *self, const char *name, GschedRole *role, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_writes (GschedPlan *self, const char *name);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_plan_get_dtype (GschedPlan *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
const gint64 *gsched_plan_get_shape (GschedPlan *self, const char *name, gsize *rank, GError **error);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_plan_get_node_device (GschedPlan *self, const char *node, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_get_peak_bytes (GschedPlan *self, const char *device, guint64 *bytes, GError **error);
GSCHED_AVAILABLE_IN_ALL
double gsched_plan_get_makespan_us (GschedPlan *self);
GSCHED_AVAILABLE_IN_0_2
guint gsched_plan_get_n_tiles (GschedPlan *self);
GSCHED_AVAILABLE_IN_0_2
gint64 gsched_plan_get_tile_length_with_overlap (GschedPlan *self, const char *name, GError **error);
GSCHED_AVAILABLE_IN_ALL
char *gsched_plan_to_json (GschedPlan *self);
GSCHED_AVAILABLE_IN_ALL
char *gsched_plan_to_dot (GschedPlan *self);
GSCHED_AVAILABLE_IN_0_2
char *gsched_plan_to_ir (GschedPlan *self, GError **error);
GSCHED_AVAILABLE_IN_0_2
char *gsched_plan_to_glsl (GschedPlan *self, const char *node, GError **error);

G_END_DECLS
