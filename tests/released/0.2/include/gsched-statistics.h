/* What a scheduler has done and is doing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_STATISTICS (gsched_statistics_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedStatistics, gsched_statistics, GSCHED, STATISTICS, GObject)

GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_scheduled (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_pending (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_executing (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_completed (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_failed (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_busy_streams (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_statistics_get_submissions (GschedStatistics *self);
GSCHED_AVAILABLE_IN_ALL
double gsched_statistics_get_mean_scheduling_us (GschedStatistics *self);

G_END_DECLS
