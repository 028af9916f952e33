/* Adds, finds and evicts the places of the transfers pass.
 *
 * A spilling pool is a cache. When it is full, it evicts the place whose next use is furthest (Belady, 1966), and
 * first copies out the values that only it has.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-transfers.h"

/* A spilling pool takes a root whole if this many of it would fit, which spares copies between overlapping views. */
#define SMALL_ROOTS_IN_A_POOL 8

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
gsched_transfers_init_eviction (GschedTransfers *pass)
{
  for (guint64 rest = pass->planner->strategy.spilling; rest != 0; rest &= rest - 1)
    pass->eviction_order[GSCHED_LOWEST_BIT (rest)] = g_tree_new_with_data (compare_next_uses, pass);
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

guint32
gsched_transfers_add_linear (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  return gsched_transfers_add_place (pass, range_to_allocate (pass, range, pool), pool, 0);
}

guint32
gsched_transfers_find_overlapping (const GschedTransfers *pass, GschedByteRange range, guint pool)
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

guint32
gsched_transfers_find_or_evict_overlaps (GschedTransfers *pass, GschedByteRange range, guint pool)
{
  guint32 place;

  while ((place = gsched_transfers_find_overlapping (pass, range, pool)) != GSCHED_NONE)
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
  guint32 place = gsched_transfers_find_or_evict_overlaps (pass, range, pool);

  if (place != GSCHED_NONE)
    return place;
  return gsched_transfers_add_linear (pass, range, pool);
}

void
gsched_transfers_make_room (GschedTransfers *pass, guint32 node, guint pool)
{
  guint64 alignment = gsched_planner_alignment (pass->planner, pool);
  gboolean keeps_places = pass->planner->strategy.fill_share > 0;
  guint64 needed = 0;

  /* A place that holds only part of a range is in the way. */
  GSCHED_EACH (range, &pass->ranges)
    if (gsched_fixed_pool_or (range->pool, pool) == pool)
      gsched_transfers_find_or_evict_overlaps (pass, *range, pool);

  /* Pin the places that the node can use as they are, and count the bytes of those that it lacks. */
  GSCHED_EACH (range, &pass->ranges)
    {
      guint32 place = keeps_places ? gsched_transfers_find_overlapping (pass, *range, pool) : GSCHED_NONE;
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
