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

/* Who uses a root. */
typedef struct
{
  guint64 fixed_pools; /* those that loops name */
  guint32 devices;     /* of the other nodes */
  guint8 writer;       /* the device of the last write, and the pool of that use */
  guint8 writer_pool;
} Users;

static void
choose_pools (const GschedPlanner *planner, GschedRootPools *pools, guint32 root, const Users *users)
{
  guint32 gpus = users->devices;
  guint64 wanted;

  for (guint64 rest = users->fixed_pools; rest != 0; rest &= rest - 1)
    gpus |= GSCHED_BIT (gsched_pool_device (GSCHED_LOWEST_BIT (rest)));
  gpus &= ~GSCHED_BIT (GSCHED_HOST);

  /* The host's nodes work in memory that a GPU reaches too, where there is such. */
  pools->on_host = gpus != 0 ? nearest_host_visible_pool (planner, GSCHED_LOWEST_BIT (gpus), root) : GSCHED_HOST;
  pools->backing = gsched_pool_is_own (pools->on_host) ? GSCHED_HOST : pools->on_host;
  pools->used = users->fixed_pools;
  for (guint32 rest = users->devices; rest != 0; rest &= rest - 1)
    pools->used |= GSCHED_BIT (gsched_root_pool_for (pools, GSCHED_LOWEST_BIT (rest)));
  if (planner->problem->roots.data[root].role == GSCHED_ROLE_TEMPORARY)
    return;

  /* A root that is only read has a slot at each user, and a written one only at its last writer. A slot is always
   * whole. */
  wanted = pools->used;
  if (pools->written)
    wanted = GSCHED_BIT (gsched_fixed_pool_or (users->writer_pool, gsched_root_pool_for (pools, users->writer)));
  for (; wanted != 0; wanted &= wanted - 1)
    {
      guint pool = GSCHED_LOWEST_BIT (wanted);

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
        guint pool = gsched_fixed_pool_or (use->pool, gsched_own_pool (planner->devices[*node]));

        if (use->image == 0)
          continue;
        pools->has_images = TRUE;
        if (problem->has_linear_ports && problem->roots.data[use->root].role != GSCHED_ROLE_CONSTANT)
          continue;
        if (pools->slots == GSCHED_BIT (pool) && pools->used == pools->slots)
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
  g_autofree Users *all_users = g_new0 (Users, problem->roots.len + 1);

  GSCHED_EACH (node, &planner->order)
    GSCHED_EACH_USE (use, problem, *node)
      {
        Users *users = &all_users[use->root];

        if (use->size == 0)
          continue;
        if (use->pool != 0)
          users->fixed_pools |= GSCHED_BIT (use->pool - 1);
        else
          users->devices |= GSCHED_BIT (planner->devices[*node]);
        if (!(use->access & GSCHED_ACCESS_WRITE))
          continue;
        root_pools[use->root].written = TRUE;
        users->writer = planner->devices[*node];
        users->writer_pool = use->pool;
      }
  for (guint32 root = 0; root < problem->roots.len; root++)
    choose_pools (planner, &root_pools[root], root, &all_users[root]);
  if (problem->images.len > 0)
    choose_image_slots (planner, root_pools);
  return root_pools;
}
