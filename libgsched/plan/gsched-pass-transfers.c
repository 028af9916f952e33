/* Turns the nodes into steps, with a place for each argument and the copies that fill it.
 *
 * It follows the nodes in order, as a register allocator follows instructions, and knows for each subrange of a root
 * which pools have its current value. A node that needs a value in a pool that lacks it gets a copy first. A write
 * leaves only the writer's pool valid. So a value is copied to a pool once.
 *
 * A spilling pool is a cache. When it is full, it evicts the place whose next use is furthest (Belady, 1966), and
 * first copies out the values that only it has.
 *
 * This file keeps the linear places. Images and their conversions are in gsched-transfers-images.c.
 *
 * Reads:    order, devices, strategy
 * Produces: the schedule's steps in an order that they could run in, its operands, and its places. A place that is
 *           not a slot has arena 0 until the arenas pass.
 * Cost:     O(n log n) in the uses, plus a visit to each subrange and live place of a root at each of its uses
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-transfers.h"

/* A spilling pool takes a root whole if this many of it would fit, which spares copies between overlapping views. */
#define SMALL_ROOTS_IN_A_POOL 8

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

static int
compare_next_uses (gconstpointer first, gconstpointer second, gpointer data)
{
  const GschedTransfers *pass = data;
  guint32 a = GPOINTER_TO_UINT (first);
  guint32 b = GPOINTER_TO_UINT (second);
  guint32 next_a = pass->states.data[a].next_use;
  guint32 next_b = pass->states.data[b].next_use;

  return next_a != next_b ? GSCHED_COMPARE (next_b, next_a) : GSCHED_COMPARE (a, b);
}

void
gsched_transfers_set_next_use (GschedTransfers *pass, guint32 place, guint32 next_use)
{
  GTree *eviction_order = pass->eviction_order[pass->schedule->places.data[place].pool];

  if (eviction_order == NULL)
    return;
  g_tree_remove (eviction_order, GUINT_TO_POINTER (place));
  pass->states.data[place].next_use = next_use;
  g_tree_insert (eviction_order, GUINT_TO_POINTER (place), NULL);
}

/* How many bytes a spilling pool may hold in this attempt. */
static guint64
capacity (const GschedTransfers *pass, guint pool)
{
  return (guint64) ((double) MIN (gsched_planner_budget (pass->planner, pool), G_MAXINT64 / 2) *
                    pass->planner->strategy.fill_share);
}

/* What a new place for @range covers: the whole root, unless the pool holds that in parts. */
static GschedByteRange
range_to_allocate (const GschedTransfers *pass, GschedByteRange range, guint pool)
{
  const GschedPlanner *planner = pass->planner;
  GschedByteRange whole = { .root = range.root, .end = planner->problem->roots.data[range.root].bytes };

  if (!gsched_pool_splits (planner, pool, range.root))
    return whole;
  if (pass->eviction_order[pool] != NULL)
    {
      guint64 room = MIN (capacity (pass, pool), gsched_machine_model_max_allocation (planner->model, pool));

      if (whole.end <= room / SMALL_ROOTS_IN_A_POOL)
        return whole;
    }
  return range;
}

void
gsched_transfers_add_poison (GschedTransfers *pass, guint32 place)
{
  guint device = gsched_pool_worker (pass->schedule->places.data[place].pool);

  gsched_transfers_add_operand (pass, place, pass->states.data[place].range, GSCHED_ACCESS_WRITE);
  gsched_transfers_add_step (pass, GSCHED_STEP_POISON, gsched_queue (device, GSCHED_QUEUE_COMPUTE), 0, 1);
}

/* The head of the list of live places that @place belongs in. */
static guint32 *
find_live_list (const GschedTransfers *pass, const GschedPlace *place)
{
  return place->image != 0 ? &pass->live_images[place->root] : &pass->live[place->root];
}

guint32
gsched_transfers_add_place (GschedTransfers *pass, GschedByteRange range, guint pool, guint32 image)
{
  const GschedPlanner *planner = pass->planner;
  const GschedRootPools *pools = &pass->root_pools[range.root];
  guint64 alignment = image != 0 ? 1 : gsched_planner_alignment (planner, pool);
  guint64 start = range.start / alignment * alignment;
  gboolean is_slot = (pools->slots & GSCHED_BIT (pool)) != 0 && image == pools->slot_image;
  gboolean starts_empty = !is_slot || planner->problem->roots.data[range.root].role == GSCHED_ROLE_OUTPUT;
  gboolean is_inner_arena = gsched_planner_is_arena_root (planner, range.root);
  guint32 index = pass->schedule->places.len;
  GschedPlace place = {
    .start = start,
    .size = range.end - start,
    .root = range.root,
    .pool = pool,
    .arena = is_slot ? GSCHED_NONE : 0,
    .image = image,
  };
  guint32 *live = find_live_list (pass, &place);
  GschedPlaceState state = {
    .range = range,
    .next = *live,
    .next_use = pass->position,
    .is_fresh = image != 0 && !is_slot && !is_inner_arena,
  };

  gsched_assert (range.start < range.end);
  gsched_vector_push (&pass->schedule->places, place);
  gsched_vector_push (&pass->states, state);
  *live = index;
  pass->resident_bytes[pool] += gsched_planner_place_bytes (planner, &place);
  gsched_transfers_set_next_use (pass, index, pass->position);

  /* A body poisons the places in its arenas itself. */
  if ((planner->problem->debug & GSCHED_DEBUG_POISON) && starts_empty && !is_inner_arena)
    gsched_transfers_add_poison (pass, index);
  return index;
}

/* A live place in @pool that overlaps @range, or GSCHED_NONE. */
static guint32
find_overlapping (const GschedTransfers *pass, GschedByteRange range, guint pool)
{
  for (guint32 place = pass->live[range.root]; place != GSCHED_NONE; place = pass->states.data[place].next)
    {
      const GschedByteRange *held = &pass->states.data[place].range;

      if (pass->schedule->places.data[place].pool == pool && held->start < range.end && range.start < held->end)
        return place;
    }
  return GSCHED_NONE;
}

/* Whether a node from the current one on reads the value, or it is final and outlives the run. */
static gboolean
is_still_needed (const GschedTransfers *pass, guint32 root, const GschedSubrange *subrange)
{
  return subrange->last_need > pass->position ||
         (pass->root_pools[root].slots != 0 && subrange->last_write <= pass->position);
}

/* Saves the values that only a linear place has, and makes its pool invalid for its bytes. */
static void
save_linear (GschedTransfers *pass, guint32 place)
{
  GschedByteRange range = pass->states.data[place].range;
  guint pool = pass->schedule->places.data[place].pool;
  GschedByteRange dirty = { .root = range.root };
  guint backing = pass->root_pools[range.root].backing;

  /* Copy out the needed values that no other pool has, joining neighbours into one copy. */
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    {
      if (subrange->valid != GSCHED_BIT (pool) || !is_still_needed (pass, range.root, subrange))
        continue;
      if (dirty.end != subrange->start)
        {
          gsched_transfers_make_valid (pass, dirty, backing);
          dirty.start = subrange->start;
        }
      dirty.end = subrange[1].start;
    }
  gsched_transfers_make_valid (pass, dirty, backing);
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    subrange->valid &= ~GSCHED_BIT (pool);
}

void
gsched_transfers_forget (GschedTransfers *pass, guint32 index)
{
  const GschedPlace *place = &pass->schedule->places.data[index];
  guint32 *link = find_live_list (pass, place);

  while (*link != index)
    link = &pass->states.data[*link].next;
  *link = pass->states.data[index].next;
  pass->resident_bytes[place->pool] -= gsched_planner_place_bytes (pass->planner, place);
  if (pass->eviction_order[place->pool] != NULL)
    g_tree_remove (pass->eviction_order[place->pool], GUINT_TO_POINTER (index));
}

void
gsched_transfers_evict (GschedTransfers *pass, guint32 place)
{
  if (pass->schedule->places.data[place].image != 0)
    gsched_transfers_save_image (pass, place);
  else
    save_linear (pass, place);
  gsched_transfers_forget (pass, place);
}

/* The live place that holds all of @range. If there is none, no place overlaps the range afterwards. */
static guint32
find_or_evict_overlaps (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  guint32 place;

  while ((place = find_overlapping (pass, range, pool)) != GSCHED_NONE)
    {
      if (pass->states.data[place].range.start <= range.start && range.end <= pass->states.data[place].range.end)
        break;
      gsched_transfers_evict (pass, place);
    }
  return place;
}

guint32
gsched_transfers_find_or_add_place (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  guint32 place = find_or_evict_overlaps (pass, range, pool);

  return place != GSCHED_NONE ? place
                              : gsched_transfers_add_place (pass, range_to_allocate (pass, range, pool), pool, 0);
}

/* The valid pool that is fewest copies from @pool. Among equals, the one where the value was made has it soonest. */
static guint
choose_source (const GschedTransfers *pass, const GschedSubrange *subrange, guint pool)
{
  const GschedMachineModel *model = pass->planner->model;
  guint best;

  gsched_assert (subrange->valid != 0);
  best = (subrange->valid & GSCHED_BIT (subrange->source)) ? subrange->source : GSCHED_LOWEST_BIT (subrange->valid);

  for (guint64 rest = subrange->valid; rest != 0; rest &= rest - 1)
    if (gsched_machine_model_count_hops (model, GSCHED_LOWEST_BIT (rest), pool) <
        gsched_machine_model_count_hops (model, best, pool))
      best = GSCHED_LOWEST_BIT (rest);
  return best;
}

/* Copies a range whose subranges all have values in @source and none in @pool. */
static void
add_transfers (GschedTransfers *pass, GschedByteRange range, guint source, guint pool)
{
  const GschedMachineModel *model = pass->planner->model;
  GschedHop hop = gsched_machine_model_last_hop (model, source, pool);
  guint32 to = gsched_transfers_find_or_add_place (pass, range, pool);

  gsched_assert (source != pool);

  /* The route may pass through staging pools. This recursion makes all of its copies but the last. */
  gsched_transfers_make_valid (pass, range, hop.source);

  /* The source may hold the range in several places, and each needs a copy of its own. */
  for (GschedByteRange part = range; part.start < range.end; part.start = part.end)
    {
      GschedByteRange first_byte = { .root = range.root, .start = part.start, .end = part.start + 1 };
      guint32 from = find_overlapping (pass, first_byte, hop.source);

      /* Only a slot can have a value before it has a place. */
      if (from == GSCHED_NONE)
        from = gsched_transfers_add_place (pass, range_to_allocate (pass, range, hop.source), hop.source, 0);
      part.end = MIN (range.end, pass->states.data[from].range.end);
      gsched_transfers_add_operand (pass, from, part, GSCHED_ACCESS_READ);
      gsched_transfers_add_operand (pass, to, part, GSCHED_ACCESS_WRITE);
      gsched_transfers_add_step (pass, GSCHED_STEP_TRANSFER, hop.queue,
                                 gsched_cost_hop_us (model, hop, pool, part.end - part.start), 2);
    }
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    subrange->valid |= GSCHED_BIT (pool);
}

/* Whether the subrange has a value that @pool lacks. */
static gboolean
is_stale (const GschedSubrange *subrange, guint pool)
{
  return subrange->valid != 0 && !(subrange->valid & GSCHED_BIT (pool));
}

void
gsched_transfers_make_valid (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  if (range.start == range.end)
    return;

  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    if (is_stale (subrange, pool))
      {
        /* One place for the whole range, so that no later part of it displaces an earlier one. */
        gsched_transfers_find_or_add_place (pass, range, pool);
        break;
      }
  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, range.root, range.start, range.end)
    {
      const GschedSubrange *past = subrange + 1;
      guint source;

      if (!is_stale (subrange, pool))
        continue;

      /* Stale neighbours with the same source share a copy. */
      source = choose_source (pass, subrange, pool);
      while (past->start < range.end && is_stale (past, pool) && choose_source (pass, past, pool) == source)
        past++;
      add_transfers (pass, (GschedByteRange){ .root = range.root, .start = subrange->start, .end = past->start },
                     source, pool);
    }
}

/* Evicts from a spilling pool until the node's arguments fit. */
static void
make_room (GschedTransfers *pass, guint32 node, guint pool)
{
  guint64 alignment = gsched_planner_alignment (pass->planner, pool);
  gboolean keeps_places = pass->planner->strategy.fill_share > 0;
  guint64 needed = 0;

  /* A place that holds only part of a range is in the way. */
  GSCHED_EACH (range, &pass->ranges)
    if (gsched_fixed_pool_or (range->pool, pool) == pool)
      find_or_evict_overlaps (pass, *range, pool);

  /* Pin the places that the node can use as they are, and count the bytes of those that it lacks. */
  GSCHED_EACH (range, &pass->ranges)
    {
      guint32 place = keeps_places ? find_overlapping (pass, *range, pool) : GSCHED_NONE;
      GschedByteRange whole = range_to_allocate (pass, *range, pool);

      if (gsched_fixed_pool_or (range->pool, pool) != pool)
        continue;
      if (place != GSCHED_NONE)
        gsched_transfers_set_next_use (pass, place, 0);
      else
        needed += gsched_range_bytes (&whole, alignment);
    }
  if (pass->live_images != NULL)
    needed += gsched_transfers_pin_images (pass, node, pool);

  /* Pinned places come last. If only they are left, the pool may overflow, which the arenas pass reports. */
  while (pass->resident_bytes[pool] + needed > capacity (pass, pool))
    {
      GTreeNode *victim = g_tree_node_first (pass->eviction_order[pool]);
      guint32 place;

      if (victim == NULL)
        break;
      place = GPOINTER_TO_UINT (g_tree_node_key (victim));
      if (keeps_places && pass->states.data[place].next_use == 0)
        break;
      gsched_transfers_evict (pass, place);
    }
}

void
gsched_transfers_record_write (GschedTransfers *pass, const GschedUse *use, guint pool)
{
  guint64 slots = pass->root_pools[use->root].slots;
  GschedByteRange final = { .root = use->root };

  GSCHED_EACH_SUBRANGE (subrange, &pass->subranges, use->root, use->offset, use->offset + use->size)
    {
      subrange->valid = GSCHED_BIT (pool);
      subrange->source = pool;
      if (slots == 0 || subrange->last_write != pass->position + 1)
        continue;
      if (final.end != subrange->start)
        {
          gsched_transfers_make_valid (pass, final, GSCHED_LOWEST_BIT (slots));
          final.start = subrange->start;
        }
      final.end = subrange[1].start;
    }
  if (slots != 0)
    gsched_transfers_make_valid (pass, final, GSCHED_LOWEST_BIT (slots));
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
    find_or_evict_overlaps (pass, *range, argument_pool (pass, *range, device));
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
    make_room (pass, node, GSCHED_LOWEST_BIT (rest));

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
            place = find_overlapping (pass, gsched_use_range (use), pool);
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
  for (guint64 rest = planner->strategy.spilling; rest != 0; rest &= rest - 1)
    pass.eviction_order[GSCHED_LOWEST_BIT (rest)] = g_tree_new_with_data (compare_next_uses, &pass);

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
