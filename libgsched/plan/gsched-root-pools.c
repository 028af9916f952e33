/* Keeps each root where its users reach it with the fewest copies. Linear in the number of uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-root-pools.h"

/* The pool that the host reaches and that is fewest copies from @device. */
static guint
nearest_host_visible_pool (const GschedPlanner *planner, guint device, guint32 root)
{
  GschedSharing sharing = planner->model->devices[device].sharing;
  guint pool = sharing == GSCHED_SHARING_STAGED ? gsched_staging_pool (device) : gsched_own_pool (device);

  return sharing == GSCHED_SHARING_LINKED || gsched_pool_splits (planner, pool, root) ? GSCHED_HOST : pool;
}

/* @devices is the set of those that use the root, and @writer is the one that writes it last. */
static void
choose_pools (const GschedPlanner *planner, GschedRootPools *pools, guint32 root, guint32 devices, guint writer)
{
  guint32 others = devices & ~GSCHED_BIT (GSCHED_HOST);

  /* The host's nodes work in memory that a GPU reaches too, where there is such. */
  pools->on_host = others != 0 ? nearest_host_visible_pool (planner, GSCHED_LOWEST_BIT (others), root) : GSCHED_HOST;
  pools->backing = gsched_pool_is_own (pools->on_host) ? GSCHED_HOST : pools->on_host;
  for (guint32 rest = devices; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);
      guint pool = gsched_root_pool_for (pools, device);

      pools->used |= GSCHED_BIT (pool);
      if (planner->problem->roots.data[root].role == GSCHED_ROLE_TEMPORARY)
        continue;

      /* A root that is only read has a slot at each user, and a written one only at its last writer. A slot is always
       * whole. */
      if (!pools->written || device == writer)
        pools->slots |= GSCHED_BIT (gsched_pool_splits (planner, pool, root) ? pools->backing : pool);
    }
}

/* A slot is an image if one device uses the root only as that one image, and holds it whole. */
static void
choose_image_slots (const GschedPlanner *planner, GschedRootPools *root_pools)
{
  const GschedProblem *problem = planner->problem;

  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_USE (use, problem, *node)
      {
        GschedRootPools *pools = &root_pools[use->root];

        if (use->image == 0)
          continue;
        pools->has_images = TRUE;
        if (problem->has_linear_ports && problem->roots.data[use->root].role != GSCHED_ROLE_CONSTANT)
          continue;
        if (pools->slots == GSCHED_BIT (gsched_own_pool (planner->devices[*node])) && pools->used == pools->slots)
          pools->slot_image = use->image;
      }

  /* Any other use of the root needs linear bytes. */
  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_USE (use, problem, *node)
      {
        gboolean is_whole = use->size == problem->roots.data[use->root].bytes;

        if (use->size > 0 && (!is_whole || use->image != root_pools[use->root].slot_image))
          root_pools[use->root].slot_image = 0;
      }
}

GschedRootPools *
gsched_root_pools_new (const GschedPlanner *planner)
{
  const GschedProblem *problem = planner->problem;
  GschedRootPools *root_pools = g_new0 (GschedRootPools, problem->roots.len + 1);
  g_autofree guint32 *devices = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint8 *writers = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_USE (use, problem, *node)
      {
        if (use->size > 0)
          devices[use->root] |= GSCHED_BIT (planner->devices[*node]);
        if (use->size == 0 || !(use->access & GSCHED_ACCESS_WRITE))
          continue;
        root_pools[use->root].written = TRUE;
        writers[use->root] = planner->devices[*node];
      }
  for (guint32 root = 0; root < problem->roots.len; root++)
    choose_pools (planner, &root_pools[root], root, devices[root], writers[root]);
  if (problem->images.len > 0)
    choose_image_slots (planner, root_pools);
  return root_pools;
}
