/* Decides where the barriers go, by sorting the steps of each chunk into layers.
 *
 * The steps of a layer are independent, and a GPU gets one pipeline barrier between a layer and the next. If C reads
 * what A and B write, the layers are {A, B} and {C}, with one barrier. The CPU needs no barriers, but its layers
 * bound lifetimes in the same way.
 *
 * Each step goes as early as it can (ASAP scheduling), which gives the fewest layers. Then small steps sink
 * towards their users, which shortens the lifetimes of their results.
 *
 * Reads:    the schedule's chunks, steps and places; waits, sequence, strategy
 * Produces: each step's layer, which is later than that of any step of its chunk that it waits for; sequence, sorted
 *           by layer within each chunk
 * Cost:     O(n log n) in the steps, plus their waits
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

/* A layer is full once its steps need this many new bytes: writing them takes longer than a barrier, even at 3 TB/s. */
#define FULL_LAYER_BYTES (8 * GSCHED_MIB)
/* Sinking keeps a step's inputs live for longer, so it sinks only if they are no larger than this, or than its results.
 */
#define SMALL_BYTES (64 * GSCHED_KIB)

typedef struct
{
  guint64 new_bytes; /* bytes of the arena that the step is the first to use */
  guint64 old_bytes; /* the other bytes of the arena that it uses */
  guint32 latest;    /* the last layer that its users allow, or GSCHED_NONE */
} StepInfo;

typedef struct
{
  GschedPlanner *planner;
  GschedStep *steps;
  StepInfo *infos;      /* by step */
  guint8 *is_allocated; /* by place */
  guint64 *new_bytes;   /* by layer */
  guint32 *next_open;   /* by layer: itself, or a later layer on the way to one that is not full */
} BarrierPass;

/* Fills in the step's StepInfo. It is called for the steps in the order that they run. */
static void
count_bytes (BarrierPass *pass, guint32 index)
{
  const GschedSchedule *schedule = pass->planner->schedule;
  StepInfo *info = &pass->infos[index];

  *info = (StepInfo){ .latest = GSCHED_NONE };
  GSCHED_EACH_OPERAND (operand, schedule, &pass->steps[index])
    {
      const GschedPlace *place = &schedule->places.data[operand->place];

      if (place->arena == GSCHED_NONE)
        continue;
      if (pass->is_allocated[operand->place])
        info->old_bytes += place->size;
      else
        info->new_bytes += place->size;
      pass->is_allocated[operand->place] = TRUE;
    }
}

/* The first layer after all that the step waits for in its chunk. */
static guint32
earliest_layer (const BarrierPass *pass, guint32 index)
{
  const GschedLists *waits = &pass->planner->waits;
  guint32 layer = 0;

  GSCHED_EACH_IN (edge, waits, index)
    {
      const GschedStep *earlier = &pass->steps[waits->list.data[edge]];

      if (earlier->chunk == pass->steps[index].chunk)
        layer = MAX (layer, earlier->layer + 1);
    }
  return layer;
}

/* The steps keep their order, and one that needs new bytes waits until all before it have let go of theirs. */
static void
assign_layers_in_sequence (BarrierPass *pass, const guint32 *sequence, guint32 count)
{
  for (guint32 i = 0; i < count; i++)
    {
      guint32 layer = earliest_layer (pass, sequence[i]);

      if (i > 0)
        {
          guint32 previous = pass->steps[sequence[i - 1]].layer;
          gboolean allocates = pass->infos[sequence[i]].new_bytes > 0;

          layer = MAX (layer, allocates ? previous + 1 : previous);
        }
      pass->steps[sequence[i]].layer = layer;
    }
}

/* The first layer from @layer on that is not full: the "find" of union-find, with path halving. */
static guint32
find_open (guint32 *next_open, guint32 layer)
{
  while (next_open[layer] != layer)
    {
      next_open[layer] = next_open[next_open[layer]];
      layer = next_open[layer];
    }
  return layer;
}

/* Puts each step in its earliest layer. One that needs new bytes passes over full layers, which bounds the memory
 * that a wide graph holds at once. */
static void
assign_earliest_layers (BarrierPass *pass, const guint32 *sequence, guint32 count)
{
  for (guint32 layer = 0; layer <= count; layer++)
    {
      pass->new_bytes[layer] = 0;
      pass->next_open[layer] = layer;
    }
  for (guint32 i = 0; i < count; i++)
    {
      guint64 new_bytes = pass->infos[sequence[i]].new_bytes;
      guint32 layer = earliest_layer (pass, sequence[i]);

      if (new_bytes > 0)
        layer = find_open (pass->next_open, layer);
      pass->steps[sequence[i]].layer = layer;
      pass->new_bytes[layer] += new_bytes;
      if (new_bytes > 0 && pass->new_bytes[layer] >= FULL_LAYER_BYTES)
        pass->next_open[layer] = layer + 1;
    }
}

/* Moves each small step to the layer just before its first user. It goes backwards, so that the users have moved
 * already. */
static void
sink_small_steps (BarrierPass *pass, const guint32 *sequence, guint32 count)
{
  const GschedLists *waits = &pass->planner->waits;

  for (guint32 i = count; i-- > 0;)
    {
      GschedStep *step = &pass->steps[sequence[i]];
      const StepInfo *info = &pass->infos[sequence[i]];

      gboolean has_user = info->latest != GSCHED_NONE;
      gboolean is_small = info->old_bytes <= MAX (info->new_bytes, SMALL_BYTES);

      if (has_user && is_small && pass->new_bytes[info->latest] < FULL_LAYER_BYTES)
        {
          gsched_assert (info->latest >= step->layer);
          pass->new_bytes[step->layer] -= info->new_bytes;
          pass->new_bytes[info->latest] += info->new_bytes;
          step->layer = info->latest;
        }
      GSCHED_EACH_IN (edge, waits, sequence[i])
        {
          guint32 earlier = waits->list.data[edge];

          if (pass->steps[earlier].chunk == step->chunk)
            pass->infos[earlier].latest = MIN (pass->infos[earlier].latest, step->layer - 1);
        }
    }
}

/* Sorts by layer, and closes up the layers that sinking emptied. */
static void
sort_by_layer (GschedStep *steps, guint32 *sequence, guint32 count, double *keys)
{
  guint32 layer = 0;

  for (guint32 i = 0; i < count; i++)
    keys[sequence[i]] = steps[sequence[i]].layer;
  gsched_sort_indices (sequence, count, keys);
  for (guint32 i = 0; i < count; i++)
    {
      if (i > 0 && keys[sequence[i]] != keys[sequence[i - 1]])
        layer++;
      steps[sequence[i]].layer = layer;
    }
}

void
gsched_pass_barriers (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 n_steps = schedule->steps.len;
  g_autofree StepInfo *infos = g_new0 (StepInfo, n_steps + 1);
  g_autofree guint8 *is_allocated = g_malloc0 (schedule->places.len + 1);
  g_autofree guint64 *new_bytes = g_new0 (guint64, n_steps + 1);
  g_autofree guint32 *next_open = gsched_indices_new (n_steps, 0);
  g_autofree double *keys = g_new (double, n_steps + 1);
  BarrierPass pass = {
    .planner = planner,
    .steps = schedule->steps.data,
    .infos = infos,
    .is_allocated = is_allocated,
    .new_bytes = new_bytes,
    .next_open = next_open,
  };

  GSCHED_EACH (chunk, &schedule->chunks)
    {
      guint32 *sequence = &planner->sequence[chunk->first_step];

      for (guint32 i = 0; i < chunk->n_steps; i++)
        count_bytes (&pass, sequence[i]);
      if (planner->strategy.sequential)
        assign_layers_in_sequence (&pass, sequence, chunk->n_steps);
      else
        {
          assign_earliest_layers (&pass, sequence, chunk->n_steps);
          sink_small_steps (&pass, sequence, chunk->n_steps);
          sort_by_layer (pass.steps, sequence, chunk->n_steps, keys);
        }

      for (guint32 i = 0; i < chunk->n_steps; i++)
        gsched_assert (pass.steps[sequence[i]].layer >= earliest_layer (&pass, sequence[i]));
    }
}
