/* Decides in which pools each root is kept.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-passes.h"

typedef struct
{
  guint64 slots;  /* the pools where a run binds it; only one if the plan writes it */
  guint64 used;   /* the pools where nodes use it */
  guint8 on_host; /* the pool where the host's nodes use it */
  guint8 backing; /* where it rests when it is spilled */
  guint8 written;
} GschedHome;

GschedHome *gsched_homes_new (const GschedPlanner *planner);

static inline guint
gsched_home_pool (const GschedHome *home, guint device)
{
  return device == GSCHED_HOST ? home->on_host : gsched_own_pool (device);
}

/* Whether a pool holds the root in parts, because it spills or because the whole is too large for one allocation. */
static inline gboolean
gsched_pool_splits (const GschedPlanner *planner, guint pool, guint32 root)
{
  guint64 bytes =
      gsched_align_up (planner->problem->roots.data[root].bytes, gsched_machine_model_alignment (planner->model, pool));

  return (planner->thrift.spilling & GSCHED_BIT (pool)) ||
         (pool != GSCHED_HOST && bytes > gsched_machine_model_max_allocation (planner->model, pool));
}
