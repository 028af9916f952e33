/* Remembers recent schedules. Planning is a pure function, so equal questions have equal answers. Thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-schedule.h"

/* All zeros is an empty cache. */
typedef struct
{
  GschedLock lock;
  GQueue entries; /* the most recently used first */
  gsize bytes;
} GschedPlanCache;

/* As gsched_schedule_new(), and verifies a new schedule under GSCHED_DEBUG_VALIDATE. */
GschedSchedule *gsched_plan_cache_solve (GschedPlanCache *cache,
                                         const GschedProblem *problem,
                                         const GschedMachineModel *model,
                                         gboolean *hit,
                                         guint32 *culprit,
                                         GError **error);
void gsched_plan_cache_clear (GschedPlanCache *cache);
