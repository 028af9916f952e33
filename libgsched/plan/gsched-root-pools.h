/* Which pools hold each root: where its nodes use it, where a run binds the caller's buffer, and where it is spilled
 * to. The transfers pass decides this first, and then plans the copies between those pools.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-planner.h"

/* Of one root. @slots and @used are sets of pools. */
typedef struct
{
  guint64 slots;      /* the pools where a run binds it; only one if the plan writes it */
  guint64 used;       /* the pools where nodes use it */
  guint8 on_host;     /* the pool where the host's nodes use it */
  guint8 backing;     /* where it rests when it is spilled */
  guint8 written;     /* a node writes it */
  guint8 has_images;  /* a node uses some of it as an image */
  guint32 slot_image; /* as in a use: the image that its one slot is, or 0 if its slots are linear */
} GschedRootPools;

/* One for each root, from the nodes' devices and the strategy. Free with g_free(). */
GschedRootPools *gsched_root_pools_new (const GschedPlanner *planner);

/* The pool where a node on @device uses the root. */
static inline guint
gsched_root_pool_for (const GschedRootPools *pools, guint device)
{
  return device == GSCHED_HOST ? pools->on_host : gsched_own_pool (device);
}

/* Whether a pool holds the root in parts, because it spills or because the whole is too large for one allocation. */
static inline gboolean
gsched_pool_splits (const GschedPlanner *planner, guint pool, guint32 root)
{
  guint64 bytes = gsched_align_up (planner->problem->roots.data[root].bytes, gsched_planner_alignment (planner, pool));

  if (planner->strategy.spilling & GSCHED_BIT (pool))
    return TRUE;
  return pool != GSCHED_HOST && bytes > gsched_machine_model_max_allocation (planner->model, pool);
}
