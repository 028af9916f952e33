/* Sorts the steps of each chunk into layers of independent work: O(n log n).
 *
 * Each step goes as early as it can, which gives the fewest layers. Then small steps sink towards their users, which
 * shortens the lives of their results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-passes.h"

/* A layer takes no more steps once they make this many bytes: writing them takes longer than a barrier, even at 3 TB/s.
 */
#define FULL_LAYER_BYTES (8 * GSCHED_MIB)
/* A step sinks only if that prolongs no more bytes than this, or than it makes. */
#define SMALL_BYTES (64 * GSCHED_KIB)

typedef struct
{
  guint64 made;   /* bytes of the arena that the step is the first to use */
  guint64 kept;   /* the other bytes of the arena that it uses */
  guint32 latest; /* the last layer that its users allow, or GSCHED_NONE */
} Weight;

typedef struct
{
  GschedPlanner *planner;
  GschedStep *steps;
  Weight *weights;    /* by step */
  guint8 *born;       /* by place */
  guint64 *made;      /* by layer */
  guint32 *next_open; /* by layer: itself, or a later layer on the way to one that is not full */
} Layerer;

static void
weigh (Layerer *layerer, guint32 index)
{
  const GschedSchedule *schedule = layerer->planner->schedule;
  Weight *weight = &layerer->weights[index];

  *weight = (Weight){ .latest = GSCHED_NONE };
  GSCHED_EACH_OPERAND (operand, schedule, &layerer->steps[index])
    {
      const GschedPlace *place = &schedule->places.data[operand->place];

      if (place->arena != GSCHED_NONE)
        *(layerer->born[operand->place] ? &weight->kept : &weight->made) += place->size;
      layerer->born[operand->place] = TRUE;
    }
}

static guint32
earliest_layer (const Layerer *layerer, guint32 index)
{
  const GschedLists *waits = &layerer->planner->waits;
  guint32 layer = 0;

  GSCHED_EACH_IN (edge, waits, index)
    {
      const GschedStep *earlier = &layerer->steps[waits->list.data[edge]];

      if (earlier->chunk == layerer->steps[index].chunk)
        layer = MAX (layer, earlier->layer + 1);
    }
  return layer;
}

/* The steps keep their order, and one that needs new bytes waits until all before it have let go of theirs. */
static void
layer_in_sequence (Layerer *layerer, const guint32 *sequence, guint32 count)
{
  for (guint32 i = 0; i < count; i++)
    {
      guint32 floor = i > 0 ? layerer->steps[sequence[i - 1]].layer + (layerer->weights[sequence[i]].made > 0) : 0;
      guint32 earliest = earliest_layer (layerer, sequence[i]);

      layerer->steps[sequence[i]].layer = MAX (floor, earliest);
    }
}

static guint32
find_open (guint32 *next_open, guint32 layer)
{
  while (next_open[layer] != layer)
    layer = next_open[layer] = next_open[next_open[layer]];
  return layer;
}

static void
layer_early (Layerer *layerer, const guint32 *sequence, guint32 count)
{
  for (guint32 layer = 0; layer <= count; layer++)
    {
      layerer->made[layer] = 0;
      layerer->next_open[layer] = layer;
    }
  for (guint32 i = 0; i < count; i++)
    {
      guint64 made = layerer->weights[sequence[i]].made;
      guint32 layer = earliest_layer (layerer, sequence[i]);

      if (made > 0)
        layer = find_open (layerer->next_open, layer);
      layerer->steps[sequence[i]].layer = layer;
      layerer->made[layer] += made;
      if (made > 0 && layerer->made[layer] >= FULL_LAYER_BYTES)
        layerer->next_open[layer] = layer + 1;
    }
}

static void
sink (Layerer *layerer, const guint32 *sequence, guint32 count)
{
  const GschedLists *waits = &layerer->planner->waits;

  for (guint32 i = count; i-- > 0;)
    {
      GschedStep *step = &layerer->steps[sequence[i]];
      const Weight *weight = &layerer->weights[sequence[i]];

      if (weight->latest != GSCHED_NONE && weight->kept <= MAX (weight->made, SMALL_BYTES) &&
          layerer->made[weight->latest] < FULL_LAYER_BYTES)
        {
          layerer->made[step->layer] -= weight->made;
          layerer->made[weight->latest] += weight->made;
          step->layer = weight->latest;
        }
      GSCHED_EACH_IN (edge, waits, sequence[i])
        {
          guint32 earlier = waits->list.data[edge];

          if (layerer->steps[earlier].chunk == step->chunk)
            layerer->weights[earlier].latest = MIN (layerer->weights[earlier].latest, step->layer - 1);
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
      layer += i > 0 && keys[sequence[i]] != keys[sequence[i - 1]];
      steps[sequence[i]].layer = layer;
    }
}

void
gsched_plan_layers (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 n_steps = schedule->steps.len;
  g_autofree Weight *weights = g_new0 (Weight, n_steps + 1);
  g_autofree guint8 *born = g_malloc0 (schedule->places.len + 1);
  g_autofree guint64 *made = g_new0 (guint64, n_steps + 1);
  g_autofree guint32 *next_open = gsched_indices_new (n_steps, 0);
  g_autofree double *keys = g_new (double, n_steps + 1);
  Layerer layerer = { planner, schedule->steps.data, weights, born, made, next_open };

  GSCHED_EACH (chunk, &schedule->chunks)
    {
      guint32 *sequence = &planner->sequence[chunk->first_step];

      for (guint32 i = 0; i < chunk->n_steps; i++)
        weigh (&layerer, sequence[i]);
      if (planner->thrift.lean)
        {
          layer_in_sequence (&layerer, sequence, chunk->n_steps);
          continue;
        }
      layer_early (&layerer, sequence, chunk->n_steps);
      sink (&layerer, sequence, chunk->n_steps);
      sort_by_layer (layerer.steps, sequence, chunk->n_steps, keys);
    }
}
