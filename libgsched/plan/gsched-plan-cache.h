/* Remembers recent schedules. Planning is a pure function, so an equal problem on an equal machine model has the
 * same schedule.
 *
 * The engine owns one cache. Its lock guards its other fields, and is not held while planning, so any thread may
 * call these functions. Two threads that miss at once both plan.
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

/* As gsched_schedule_new(), and sets @hit if the schedule came from the cache. A new one is verified under
 * GSCHED_DEBUG_VALIDATE. */
GschedSchedule *gsched_plan_cache_solve (GschedPlanCache *cache,
                                         const GschedProblem *problem,
                                         const GschedMachineModel *model,
                                         gboolean *hit,
                                         guint32 *culprit,
                                         GError **error);
void gsched_plan_cache_clear (GschedPlanCache *cache);
