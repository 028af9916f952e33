/* Keeps each root where its users reach it with the fewest copies. Linear in the number of uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-homes.h"

/* The pool that the host reaches and that is fewest copies from @device. */
static guint
nearest_to (const GschedPlanner *planner, guint device, guint32 root)
{
  GschedSharing sharing = planner->model->devices[device].sharing;
  guint pool = sharing == GSCHED_SHARING_STAGED ? gsched_staging_pool (device) : gsched_own_pool (device);

  return sharing == GSCHED_SHARING_LINKED || gsched_pool_splits (planner, pool, root) ? GSCHED_HOST : pool;
}

/* @writer is the device that writes the root last. */
static void
settle (const GschedPlanner *planner, GschedHome *home, guint32 root, guint32 devices, guint writer)
{
  guint32 others = devices & ~GSCHED_BIT (GSCHED_HOST);

  home->on_host = others != 0 ? nearest_to (planner, GSCHED_LOWEST_BIT (others), root) : GSCHED_HOST;
  home->backing = gsched_pool_is_own (home->on_host) ? GSCHED_HOST : home->on_host;
  for (guint32 rest = devices; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest), pool = gsched_home_pool (home, device);

      home->used |= GSCHED_BIT (pool);
      if (planner->problem->roots.data[root].role != GSCHED_ROLE_TEMPORARY && (!home->written || device == writer))
        home->slots |= GSCHED_BIT (gsched_pool_splits (planner, pool, root) ? home->backing : pool);
    }
}

GschedHome *
gsched_homes_new (const GschedPlanner *planner)
{
  const GschedProblem *problem = planner->problem;
  GschedHome *homes = g_new0 (GschedHome, problem->roots.len + 1);
  g_autofree guint32 *devices = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint8 *writers = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_USE (use, problem, *node)
      {
        if (use->size > 0)
          devices[use->root] |= GSCHED_BIT (planner->devices[*node]);
        if (use->size == 0 || !(use->access & GSCHED_ACCESS_WRITE))
          continue;
        homes[use->root].written = TRUE;
        writers[use->root] = planner->devices[*node];
      }
  for (guint32 root = 0; root < problem->roots.len; root++)
    settle (planner, &homes[root], root, devices[root], writers[root]);
  return homes;
}
