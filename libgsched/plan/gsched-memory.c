/* Gives each place a lifetime, in ticks, and an offset in an arena. Every layer of every chunk is one tick, in turn.
 *
 * Reuse across queues makes them wait for each other. So while memory allows, what one queue uses alone is packed
 * apart, and a place that queues share takes only bytes that are expected to be free when its first chunk starts.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-packing.h"
#include "plan/gsched-passes.h"

#define SHARED_QUEUE (GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS)

typedef struct
{
  guint32 first;
  guint32 past;
  guint32 early; /* a first tick that keeps other queues from waiting */
  guint32 queue; /* the only one that uses it, or SHARED_QUEUE */
} Life;

typedef enum
{
  REUSE_NONE,
  REUSE_UNHURRIED,
  REUSE_AT_ONCE
} Reuse;

/* For each chunk, the first tick of the earliest chunk that may still run beside it. */
static guint32 *
find_early_ticks (const GschedPlanner *planner, const guint32 *first_ticks)
{
  const GschedSchedule *schedule = planner->schedule;
  guint32 *early = gsched_indices_new (schedule->chunks.len, 0);
  guint32 running = 0;

  for (guint32 chunk = 0; chunk < schedule->chunks.len; chunk++)
    {
      gboolean computes = gsched_queue_kind (schedule->chunks.data[chunk].queue) == GSCHED_QUEUE_COMPUTE;

      /* In sequence, a copy starts beside the last work before it, and so brings data ahead of its use. */
      if (planner->thrift.lean && computes)
        running = chunk;
      while (!planner->thrift.lean && running < chunk && planner->chunk_ends[running] <= planner->chunk_starts[chunk])
        running++;
      early[chunk] = first_ticks[running];
    }
  return early;
}

static Life *
find_lives (GschedPlanner *planner)
{
  const GschedSchedule *schedule = planner->schedule;
  g_autofree guint32 *first_ticks = gsched_indices_new (schedule->chunks.len, 0);
  g_autofree guint32 *early_ticks = NULL;
  Life *lives = g_new0 (Life, schedule->places.len + 1);

  for (guint32 index = 0; index < schedule->chunks.len; index++)
    {
      const GschedChunk *chunk = &schedule->chunks.data[index];

      first_ticks[index + 1] = first_ticks[index] +
                               schedule->steps.data[planner->sequence[chunk->first_step + chunk->n_steps - 1]].layer +
                               1;
    }
  early_ticks = find_early_ticks (planner, first_ticks);

  planner->births = gsched_indices_new (schedule->places.len, 0);
  for (guint32 i = 0; i < schedule->steps.len; i++)
    {
      const GschedStep *step = &schedule->steps.data[planner->sequence[i]];
      guint32 tick = first_ticks[step->chunk] + step->layer;

      GSCHED_EACH_OPERAND (operand, schedule, step)
        {
          Life *life = &lives[operand->place];

          if (life->past == 0)
            {
              *life =
                  (Life){ .first = tick,
                          .early =
                              step->kind == GSCHED_STEP_NODE && planner->thrift.lean ? tick : early_ticks[step->chunk],
                          .queue = step->queue };
              planner->births[operand->place] = tick;
            }
          life->past = tick + 1;
          if (life->queue != step->queue)
            life->queue = SHARED_QUEUE;
        }
    }
  return lives;
}

/* Packs the places of one group, and adds the arenas that hold them. Returns their bytes. */
static guint64
pack_group (GschedPlanner *planner, const Life *lives, const guint32 *group, guint32 count, Reuse reuse, guint64 room)
{
  GschedSchedule *schedule = planner->schedule;
  guint pool = schedule->places.data[group[0]].pool;
  guint64 alignment = gsched_machine_model_alignment (planner->model, pool), total = 0;
  g_autofree GschedItem *items = g_new (GschedItem, count);
  GschedPacking packing = { items, count,
                            gsched_machine_model_max_allocation (planner->model, pool) / alignment * alignment, room,
                            planner->problem->effort };
  guint32 first_arena = schedule->arenas.len;

  for (guint32 i = 0; i < count; i++)
    {
      const Life *life = &lives[group[i]];

      items[i] =
          (GschedItem){ life->first, life->past, gsched_align_up (schedule->places.data[group[i]].size, alignment), 0 };
      if (reuse == REUSE_NONE)
        items[i].first = 0;
      else if (reuse == REUSE_UNHURRIED && life->queue == SHARED_QUEUE)
        items[i].first = life->early;
    }
  gsched_packing_solve (&packing);

  for (guint32 i = 0; i < count; i++)
    {
      GschedPlace *place = &schedule->places.data[group[i]];
      GschedArena *arena;

      place->arena = first_arena + items[i].offset / packing.max_allocation;
      place->offset = items[i].offset % packing.max_allocation;
      while (schedule->arenas.len <= place->arena)
        gsched_vector_push (&schedule->arenas, (GschedArena){ pool, 0 });
      arena = &schedule->arenas.data[place->arena];
      arena->bytes = MAX (arena->bytes, place->offset + items[i].size);
    }
  for (guint32 arena = first_arena; arena < schedule->arenas.len; arena++)
    total += schedule->arenas.data[arena].bytes;
  return total;
}

static guint64
pack_pool (GschedPlanner *planner, const Life *lives, const guint32 *places, guint32 count, Reuse reuse, guint64 room)
{
  guint64 total = 0;

  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      while (past < count && (planner->thrift.lean || lives[places[past]].queue == lives[places[first]].queue))
        past++;
      total += pack_group (planner, lives, places + first, past - first, reuse, room - MIN (room, total));
    }
  return total;
}

/* Packs with the least reuse that fits the pool's budget. */
static void
fit_pool (GschedPlanner *planner, const Life *lives, const guint32 *places, guint32 count, guint pool)
{
  GschedSchedule *schedule = planner->schedule;
  guint64 budget = gsched_machine_model_budget (planner->model, pool);
  guint64 room = budget - MIN (budget, schedule->peak_bytes[pool]), bytes;
  guint32 first_arena = schedule->arenas.len;
  Reuse reuse = (planner->problem->debug & GSCHED_DEBUG_SERIAL) ? REUSE_NONE : REUSE_UNHURRIED;

  while ((bytes = pack_pool (planner, lives, places, count, reuse, room)) > room && planner->thrift.lean &&
         reuse != REUSE_AT_ONCE)
    {
      schedule->arenas.len = first_arena;
      reuse++;
    }
  schedule->peak_bytes[pool] += bytes;
}

guint64
gsched_plan_memory (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  g_autofree Life *lives = find_lives (planner);
  g_autofree double *keys = g_new (double, schedule->places.len + 1);
  g_autofree guint32 *places = gsched_indices_new (schedule->places.len, 0);
  guint32 count = 0;
  guint64 overflowing = 0;

  for (guint32 index = 0; index < schedule->places.len; index++)
    {
      const GschedPlace *place = &schedule->places.data[index];

      keys[index] = place->pool * (SHARED_QUEUE + 1) + lives[index].queue;
      if (place->arena != GSCHED_NONE)
        places[count++] = index;
      else
        schedule->peak_bytes[place->pool] +=
            gsched_align_up (place->size, gsched_machine_model_alignment (planner->model, place->pool));
    }
  gsched_sort_indices (places, count, keys);

  for (guint32 first = 0, past = 0; first < count; first = past)
    {
      guint pool = schedule->places.data[places[first]].pool;

      while (past < count && schedule->places.data[places[past]].pool == pool)
        past++;
      fit_pool (planner, lives, places + first, past - first, pool);
    }
  for (guint pool = 0; pool < 2 * planner->model->n_devices - 1; pool++)
    if (schedule->peak_bytes[pool] > gsched_machine_model_budget (planner->model, pool))
      overflowing |= GSCHED_BIT (pool);
  return overflowing;
}
