/* What a graph is compiled for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_PLAN_OPTIONS (gsched_plan_options_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedPlanOptions, gsched_plan_options, GSCHED, PLAN_OPTIONS, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedPlanOptions *gsched_plan_options_new (void);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_options_set_dim (GschedPlanOptions *self, const char *name, gint64 value, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean
gsched_plan_options_set_input (GschedPlanOptions *self, const char *name, GschedBuffer *buffer, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_plan_options_set_param (GschedPlanOptions *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_plan_options_set_effort (GschedPlanOptions *self, GschedEffort effort);
GSCHED_AVAILABLE_IN_ALL
void gsched_plan_options_set_machine (GschedPlanOptions *self, GschedMachine *machine);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_plan_options_set_tile (GschedPlanOptions *self, const char *name, gint64 length, GError **error);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_tile_overlap (GschedPlanOptions *self, guint overlap);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_tile_step (GschedPlanOptions *self, guint step);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_incremental (GschedPlanOptions *self, gboolean incremental);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_incremental_budget (GschedPlanOptions *self, gint64 bytes);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_precision (GschedPlanOptions *self, GschedPrecision precision);
GSCHED_AVAILABLE_IN_0_2
void gsched_plan_options_set_keep_ir (GschedPlanOptions *self, gboolean keep);

G_END_DECLS
