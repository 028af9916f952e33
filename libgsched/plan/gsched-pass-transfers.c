/* Turns the nodes into steps, with a place for each argument and the copies that fill it.
 *
 * It follows the nodes in order, as a register allocator follows instructions, and knows for each subrange of a root
 * which pools have its current value. A node that needs a value in a pool that lacks it gets a copy first. A write
 * leaves only the writer's pool valid. So a value is copied to a pool once.
 *
 * This file goes through the nodes. gsched-transfers.h tells which others keep the places and make the copies.
 *
 * Reads:    order, devices, strategy
 * Produces: the schedule's steps in an order that they could run in, its operands, and its places. A place that is
 *           not a slot has arena 0 until the arenas pass.
 * Cost:     O(n log n) in the uses, plus a visit to each subrange and live place of a root at each of its uses
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-transfers.h"

void
gsched_transfers_add_step (GschedTransfers *pass, GschedStepKind kind, guint queue, double cost_us, guint32 n_operands)
{
  gsched_vector_push (&pass->schedule->steps, (GschedStep){ .kind = kind,
                                                            .node = pass->planner->order.data[pass->position],
                                                            .queue = queue,
                                                            .cost_us = (float) cost_us,
                                                            .first_operand = pass->schedule->operands.len - n_operands,
                                                            .n_operands = n_operands });
}

void
gsched_transfers_add_operand (GschedTransfers *pass, guint32 place, GschedByteRange range, GschedAccess access)
{
  GschedOperand operand = { .offset = range.start, .size = range.end - range.start, .place = place, .access = access };

  if (place != GSCHED_NONE)
    {
      operand.is_fresh = pass->states.data[place].is_fresh;
      pass->states.data[place].is_fresh = FALSE;
    }
  gsched_vector_push (&pass->schedule->operands, operand);
}

/* The pool where a node on @device uses @range. */
static guint
argument_pool (const GschedTransfers *pass, GschedByteRange range, guint device)
{
  return gsched_fixed_pool_or (range.pool, gsched_root_pool_for (&pass->root_pools[range.root], device));
}

/* The pools where the node may need room. Only a loop has several. */
static guint64
list_pools (const GschedTransfers *pass, guint32 node, guint device)
{
  guint64 pools = 0;

  if (!gsched_planner_is_loop (pass->planner, node))
    return GSCHED_BIT (gsched_own_pool (device));
  GSCHED_EACH_USE (use, pass->planner->problem, node)
    pools |= GSCHED_BIT (use->pool - 1);
  return pools;
}

static void
prepare_linear_arguments (GschedTransfers *pass, guint32 node, guint device)
{
  /* Evict for all ranges before adding for any, lest one argument displace another. */
  GSCHED_EACH (range, &pass->ranges)
    gsched_transfers_find_or_evict_overlaps (pass, *range, argument_pool (pass, *range, device));
  GSCHED_EACH (range, &pass->ranges)
    gsched_transfers_find_or_add_place (pass, *range, argument_pool (pass, *range, device));

  GSCHED_EACH_USE (use, pass->planner->problem, node)
    if (pass->tracked[use->root] && use->image == 0 && gsched_use_needs_bytes (use))
      gsched_transfers_make_valid (pass, gsched_use_range (use), argument_pool (pass, gsched_use_range (use), device));
}

/* Gives each argument of the node a place that @device reaches, with the current value if the node needs that. */
static void
prepare_arguments (GschedTransfers *pass, guint32 node, guint device)
{
  const GschedPlanner *planner = pass->planner;
  guint32 n_places;

  gsched_problem_list_ranges (planner->problem, node, &pass->ranges);
  for (guint64 rest = planner->strategy.spilling & list_pools (pass, node, device); rest != 0; rest &= rest - 1)
    gsched_transfers_make_room (pass, node, GSCHED_LOWEST_BIT (rest));

  /* Images come first, since the linear side of a conversion may displace other places. */
  if (pass->live_images != NULL)
    gsched_transfers_prepare_images (pass, node, gsched_own_pool (device));

  /* A loop may have an argument in a staging pool, which the copy of another displaces on its way. Each place that
   * is added then lies within one argument, so this ends. */
  do
    {
      n_places = pass->schedule->places.len;
      prepare_linear_arguments (pass, node, device);
    }
  while (gsched_planner_is_loop (planner, node) && pass->schedule->places.len > n_places);
}

/* Adds the node's step, with the copies that go before and after it. */
static void
add_node (GschedTransfers *pass, guint32 node)
{
  const GschedPlanner *planner = pass->planner;
  const GschedProblem *problem = planner->problem;
  guint device = planner->devices[node];

  prepare_arguments (pass, node, device);
  GSCHED_EACH_USE (use, problem, node)
    {
      guint32 place = GSCHED_NONE;

      if (use->size > 0)
        {
          guint pool = argument_pool (pass, gsched_use_range (use), device);

          if (use->image != 0)
            place = gsched_transfers_find_image (pass, use, pool);
          else
            place = gsched_transfers_find_overlapping (pass, gsched_use_range (use), pool);
          gsched_assert (place != GSCHED_NONE);
          gsched_transfers_set_next_use (pass, place, pass->subranges.next_uses[use - problem->uses.data]);
        }

      gsched_transfers_add_operand (pass, place, gsched_use_range (use), use->access);
    }
  gsched_transfers_add_step (pass, GSCHED_STEP_NODE, gsched_queue (device, GSCHED_QUEUE_COMPUTE),
                             problem->costs.data[(gsize) node * planner->model->n_devices + device],
                             problem->nodes.data[node].n_uses);

  GSCHED_EACH_USE (use, problem, node)
    if (pass->tracked[use->root] && use->image == 0 && use->size > 0 && (use->access & GSCHED_ACCESS_WRITE))
      gsched_transfers_record_write (pass, use, argument_pool (pass, gsched_use_range (use), device));
  if (pass->live_images != NULL)
    gsched_transfers_record_images (pass, node, gsched_own_pool (device));
}

static void
init_subranges (GschedTransfers *pass)
{
  const GschedProblem *problem = pass->planner->problem;

  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      guint64 pools = pass->root_pools[root].used | pass->root_pools[root].slots;
      gboolean has_several_pools = (pools & (pools - 1)) != 0;
      gboolean may_convert = pass->root_pools[root].has_images && pass->root_pools[root].slot_image == 0;

      /* A root that stays whole in one pool needs no copy, and most are like that. */
      if (pools != 0)
        pass->tracked[root] =
            has_several_pools || may_convert || gsched_pool_splits (pass->planner, GSCHED_LOWEST_BIT (pools), root);
    }
  gsched_subranges_init (&pass->subranges, problem, &pass->planner->order, pass->tracked);

  /* Inputs and constants start with their values in their slots. The rest start with none. */
  for (guint32 root = 0; root < problem->roots.len; root++)
    if (pass->tracked[root] && problem->roots.data[root].role != GSCHED_ROLE_OUTPUT)
      GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, root, 0, problem->roots.data[root].bytes)
        subrange->valid = pass->root_pools[root].slots;
}

void
gsched_pass_transfers (GschedPlanner *planner)
{
  g_autofree GschedRootPools *root_pools = gsched_root_pools_new (planner);
  g_autofree guint8 *tracked = g_malloc0 (planner->problem->roots.len + 1);
  g_autofree guint32 *live = gsched_indices_new (planner->problem->roots.len, GSCHED_NONE);
  GschedTransfers pass = {
    .planner = planner, .schedule = planner->schedule, .root_pools = root_pools, .tracked = tracked, .live = live
  };

  gsched_assert (planner->schedule->steps.len == 0);
  gsched_assert (gsched_planner_order_is_topological (planner));
  if (planner->problem->images.len > 0)
    pass.live_images = gsched_indices_new (planner->problem->roots.len, GSCHED_NONE);
  init_subranges (&pass);
  gsched_transfers_init_eviction (&pass);

  for (; pass.position < planner->order.len; pass.position++)
    add_node (&pass, planner->order.data[pass.position]);
  gsched_assert (planner->schedule->steps.len >= planner->order.len);

  for (guint pool = 0; pool < GSCHED_MAX_POOLS; pool++)
    g_clear_pointer (&pass.eviction_order[pool], g_tree_unref);
  gsched_subranges_clear (&pass.subranges);
  g_free (pass.live_images);
  gsched_vector_clear (&pass.states);
  gsched_vector_clear (&pass.ranges);
}
