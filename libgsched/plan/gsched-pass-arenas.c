/* Gives each place that is not a slot an offset in an arena, so that places with disjoint lifetimes share bytes.
 *
 * Lifetimes are counted in ticks: every layer of every chunk is one tick, in turn. gsched-packing.h finds the
 * offsets.
 *
 * Images have arenas of their own, since a driver may keep them in other memory than buffers.
 *
 * Reuse across queues makes them wait for each other. So while memory allows, what one queue uses alone is packed
 * apart, and a place that queues share takes only bytes that are expected to be free when its first chunk starts.
 *
 * Reads:    the schedule's places, steps and chunks; sequence, chunk_starts, chunk_ends, strategy
 * Produces: the schedule's arenas and peak_bytes; each place's arena and offset; first_ticks
 * Cost:     O(n log n) in the places, plus the packing's bounded search
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-packing.h"
#include "plan/gsched-planner.h"

/* Stands for the queue of a place that several queues use. */
#define SHARED_QUEUE (GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS)

/* A place is live from the tick @first up to @past. */
typedef struct
{
  guint32 first;
  guint32 past;
  guint32 early; /* a first tick that keeps other queues from waiting */
  guint32 queue; /* the only one that uses it, or SHARED_QUEUE */
} Lifetime;

/* How soon a place may take the bytes of another, from the most memory to the least. */
typedef enum
{
  REUSE_NONE,          /* never: for debugging */
  REUSE_WITHOUT_WAITS, /* where no queue is expected to wait for it */
  REUSE_AT_ONCE
} Reuse;

/* For each chunk, the first tick of the earliest chunk that may still run beside it. */
static guint32 *
find_early_ticks (const GschedPlanner *planner, const guint32 *chunk_ticks)
{
  const GschedSchedule *schedule = planner->schedule;
  guint32 *early = gsched_indices_new (schedule->chunks.len, 0);
  guint32 running = 0;

  for (guint32 chunk = 0; chunk < schedule->chunks.len; chunk++)
    {
      gboolean computes = gsched_queue_kind (schedule->chunks.data[chunk].queue) == GSCHED_QUEUE_COMPUTE;

      if (!planner->strategy.sequential)
        {
          while (running < chunk && planner->chunk_ends[running] <= planner->chunk_starts[chunk])
            running++;
        }
      else if (computes)
        {
          /* In sequence, a copy starts beside the last work before it, and so brings data ahead of its use. */
          running = chunk;
        }
      early[chunk] = chunk_ticks[running];
    }
  return early;
}

static Lifetime *
find_lifetimes (GschedPlanner *planner)
{
  const GschedSchedule *schedule = planner->schedule;
  g_autofree guint32 *chunk_ticks = gsched_indices_new (schedule->chunks.len, 0);
  g_autofree guint32 *early_ticks = NULL;
  Lifetime *lifetimes = g_new0 (Lifetime, schedule->places.len + 1);

  /* Each chunk's first tick follows the last layer of the chunk before it. */
  for (guint32 index = 0; index < schedule->chunks.len; index++)
    {
      const GschedChunk *chunk = &schedule->chunks.data[index];

      const GschedStep *last = &schedule->steps.data[planner->sequence[chunk->first_step + chunk->n_steps - 1]];

      chunk_ticks[index + 1] = chunk_ticks[index] + last->layer + 1;
    }
  early_ticks = find_early_ticks (planner, chunk_ticks);

  /* The sequence ascends by tick, so a place's first use starts its lifetime and its last one ends it. */
  planner->first_ticks = gsched_indices_new (schedule->places.len, 0);
  for (guint32 i = 0; i < schedule->steps.len; i++)
    {
      const GschedStep *step = &schedule->steps.data[planner->sequence[i]];
      guint32 tick = chunk_ticks[step->chunk] + step->layer;
      gboolean starts_in_turn = step->kind == GSCHED_STEP_NODE && planner->strategy.sequential;
      guint32 early = starts_in_turn ? tick : early_ticks[step->chunk];

      GSCHED_EACH_OPERAND (operand, schedule, step)
        {
          Lifetime *lifetime = &lifetimes[operand->place];

          if (lifetime->past == 0)
            {
              *lifetime = (Lifetime){ .first = tick, .early = early, .queue = step->queue };
              planner->first_ticks[operand->place] = tick;
            }
          gsched_assert (tick + 1 >= lifetime->past);
          lifetime->past = tick + 1;
          if (lifetime->queue != step->queue)
            lifetime->queue = SHARED_QUEUE;
        }
    }
  return lifetimes;
}

/* Packs the places of one group, and adds the arenas that hold them. Returns their bytes. */
static guint64
pack_group (
    GschedPlanner *planner, const Lifetime *lifetimes, const guint32 *group, guint32 count, Reuse reuse, guint64 room)
{
  GschedSchedule *schedule = planner->schedule;
  guint pool = schedule->places.data[group[0]].pool;
  gboolean holds_images = schedule->places.data[group[0]].image != 0;
  guint64 alignment =
      holds_images ? planner->image_alignments[gsched_pool_device (pool)] : gsched_planner_alignment (planner, pool);
  guint64 total = 0;
  g_autofree GschedPackingItem *items = g_new (GschedPackingItem, count);
  GschedPacking packing = {
    .items = items,
    .count = count,
    .max_allocation = gsched_machine_model_max_allocation (planner->model, pool) / alignment * alignment,
    .room = room,
    .effort = planner->problem->effort,
    .expects_equal_sizes = holds_images,
  };
  guint32 first_arena = schedule->arenas.len;

  for (guint32 i = 0; i < count; i++)
    {
      const Lifetime *lifetime = &lifetimes[group[i]];

      items[i] = (GschedPackingItem){
        .first = lifetime->first,
        .past = lifetime->past,
        .size = gsched_planner_place_bytes (planner, &schedule->places.data[group[i]]),
      };
      /* A lifetime that starts sooner finds fewer bytes to reuse. */
      if (reuse == REUSE_NONE)
        items[i].first = 0;
      else if (reuse == REUSE_WITHOUT_WAITS && lifetime->queue == SHARED_QUEUE)
        items[i].first = lifetime->early;
    }
  gsched_packing_solve (&packing);

  /* The offsets are in one long range, which is cut into arenas at each multiple of the largest allocation. */
  for (guint32 i = 0; i < count; i++)
    {
      GschedPlace *place = &schedule->places.data[group[i]];
      GschedArena *arena;

      place->arena = first_arena + items[i].offset / packing.max_allocation;
      place->offset = items[i].offset % packing.max_allocation;
      while (schedule->arenas.len <= place->arena)
        gsched_vector_push (&schedule->arenas, (GschedArena){ .pool = pool, .holds_images = holds_images });
      arena = &schedule->arenas.data[place->arena];
      arena->bytes = MAX (arena->bytes, place->offset + items[i].size);
      gsched_assert (place->offset % alignment == 0);
      gsched_assert (arena->bytes <= packing.max_allocation);
    }
  for (guint32 arena = first_arena; arena < schedule->arenas.len; arena++)
    total += schedule->arenas.data[arena].bytes;
  return total;
}

/* Whether two places of a pool may share an arena. Each queue's are apart, unless memory is short. */
static gboolean
are_in_one_group (const GschedPlanner *planner, const Lifetime *lifetimes, guint32 a, guint32 b)
{
  const GschedPlace *places = planner->schedule->places.data;

  if ((places[a].image != 0) != (places[b].image != 0))
    return FALSE;
  return planner->strategy.sequential || lifetimes[a].queue == lifetimes[b].queue;
}

/* Packs a pool's places, which are sorted by group. Returns their bytes. */
static guint64
pack_pool (
    GschedPlanner *planner, const Lifetime *lifetimes, const guint32 *places, guint32 count, Reuse reuse, guint64 room)
{
  guint64 total = 0;

  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      while (past < count && are_in_one_group (planner, lifetimes, places[first], places[past]))
        past++;
      total += pack_group (planner, lifetimes, places + first, past - first, reuse, room - MIN (room, total));
    }
  return total;
}

/* Packs with the least reuse that fits the pool's budget. */
static void
fit_pool (GschedPlanner *planner, const Lifetime *lifetimes, const guint32 *places, guint32 count, guint pool)
{
  GschedSchedule *schedule = planner->schedule;
  guint64 budget = gsched_planner_budget (planner, pool);
  guint64 room = budget - MIN (budget, schedule->peak_bytes[pool]);
  guint64 bytes;
  guint32 first_arena = schedule->arenas.len;
  Reuse reuse = (planner->problem->debug & GSCHED_DEBUG_SERIAL) ? REUSE_NONE : REUSE_WITHOUT_WAITS;

  for (;;)
    {
      gboolean can_reuse_more = planner->strategy.sequential && reuse != REUSE_AT_ONCE;

      bytes = pack_pool (planner, lifetimes, places, count, reuse, room);
      if (bytes <= room || !can_reuse_more)
        break;
      schedule->arenas.len = first_arena;
      reuse++;
    }
  schedule->peak_bytes[pool] += bytes;
}

guint64
gsched_pass_arenas (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  g_autofree Lifetime *lifetimes = find_lifetimes (planner);
  g_autofree double *keys = g_new (double, schedule->places.len + 1);
  g_autofree guint32 *places = gsched_indices_new (schedule->places.len, 0);
  guint32 count = 0;
  guint64 overflowing = 0;

  gsched_assert (schedule->arenas.len == 0);

  /* Slots count against their pool as they are. The other places are sorted by pool, then with the images last,
   * and then by queue. */
  for (guint32 index = 0; index < schedule->places.len; index++)
    {
      const GschedPlace *place = &schedule->places.data[index];

      keys[index] = (2 * place->pool + (place->image != 0)) * (SHARED_QUEUE + 1) + lifetimes[index].queue;
      if (place->arena != GSCHED_NONE)
        places[count++] = index;
      else
        schedule->peak_bytes[place->pool] += gsched_planner_place_bytes (planner, place);
    }
  gsched_sort_indices (places, count, keys);

  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      guint pool = schedule->places.data[places[first]].pool;

      while (past < count && schedule->places.data[places[past]].pool == pool)
        past++;
      fit_pool (planner, lifetimes, places + first, past - first, pool);
    }

  for (guint pool = 0; pool < 2 * planner->model->n_devices - 1; pool++)
    if (schedule->peak_bytes[pool] > gsched_planner_budget (planner, pool))
      overflowing |= GSCHED_BIT (pool);
  return overflowing;
}
