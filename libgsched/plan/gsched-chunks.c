/* Groups the steps of each queue into chunks, in the order that they are expected to start: O(n log n).
 *
 * Waiting for a chunk closes it, so an open chunk has no dependents, and more waits for it cannot make a cycle.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "plan/gsched-passes.h"

typedef struct
{
  double start_us;
  double end_us;
  double busy_us;
  double wanted_us; /* when another queue first needs one of its steps */
} Span;

typedef struct
{
  GschedPlanner *planner;
  GschedSchedule *schedule;
  GSCHED_VECTOR (Span) spans; /* beside the chunks */
  GschedIndices closed;       /* each after those that it waits for */
  guint32 last[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS];
  gboolean open[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS];
} Cutter;

void
gsched_chunk_wait_for (GschedSchedule *schedule, GschedChunk *chunk, guint32 earlier)
{
  GSCHED_EACH (known, &chunk->after)
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): it loses a vector's contents as that grows */
    if (schedule->chunks.data[*known].queue == schedule->chunks.data[earlier].queue)
      {
        *known = MAX (*known, earlier);
        return;
      }
  gsched_vector_push (&chunk->after, earlier);
}

static void
close_chunk (Cutter *cutter, guint queue)
{
  if (cutter->open[queue])
    gsched_vector_push (&cutter->closed, cutter->last[queue]);
  cutter->open[queue] = FALSE;
}

static void
open_chunk (Cutter *cutter, const GschedStep *step)
{
  GschedChunk chunk = { .queue = step->queue };

  if (cutter->last[step->queue] != GSCHED_NONE)
    gsched_vector_push (&chunk.after, cutter->last[step->queue]);
  cutter->last[step->queue] = cutter->schedule->chunks.len;
  cutter->open[step->queue] = TRUE;
  gsched_vector_push (&cutter->schedule->chunks, chunk);
  gsched_vector_push (&cutter->spans, (Span){ .start_us = step->start_us, .wanted_us = INFINITY });
}

/* A cut costs a submission, so it must save more waiting than that. The CPU has no watchdog. */
static gboolean
needs_cut (const Cutter *cutter, guint32 index)
{
  const GschedPlanner *planner = cutter->planner;
  const GschedStep *steps = cutter->schedule->steps.data, *step = &steps[index];
  const Span *span = &cutter->spans.data[cutter->last[step->queue]];
  double slack_us = planner->model->devices[gsched_queue_device (step->queue)].submit_us;

  if ((gsched_machine_model_is_layered (planner->model, step->queue) &&
       span->busy_us + step->cost_us > GSCHED_MAX_CHUNK_US) ||
      step->start_us + step->cost_us > MAX (span->wanted_us, span->end_us) + slack_us)
    return TRUE;
  GSCHED_EACH_IN (edge, &planner->waits, index)
    {
      const GschedStep *earlier = &steps[planner->waits.list.data[edge]];

      if (earlier->queue != step->queue && earlier->start_us + earlier->cost_us > span->start_us + slack_us)
        return TRUE;
    }
  return FALSE;
}

static void
add_step (Cutter *cutter, guint32 index, double wanted_us)
{
  const GschedLists *waits = &cutter->planner->waits;
  GschedSchedule *schedule = cutter->schedule;
  GschedStep *step = &schedule->steps.data[index];
  Span *span;

  GSCHED_EACH_IN (edge, waits, index)
    {
      const GschedStep *earlier = &schedule->steps.data[waits->list.data[edge]];

      if (earlier->queue != step->queue && earlier->chunk == cutter->last[earlier->queue])
        close_chunk (cutter, earlier->queue);
    }
  /* In sequence, a step may have to wait for the bytes of any step before it. */
  if (cutter->planner->thrift.lean && index > 0 && step[-1].queue != step->queue)
    close_chunk (cutter, step[-1].queue);
  if (cutter->open[step->queue] && needs_cut (cutter, index))
    close_chunk (cutter, step->queue);
  if (!cutter->open[step->queue])
    open_chunk (cutter, step);

  step->chunk = cutter->last[step->queue];
  GSCHED_EACH_IN (edge, waits, index)
    if (schedule->steps.data[waits->list.data[edge]].queue != step->queue)
      gsched_chunk_wait_for (schedule, &schedule->chunks.data[step->chunk],
                             schedule->steps.data[waits->list.data[edge]].chunk);

  schedule->chunks.data[step->chunk].n_steps++;
  g_assert (cutter->spans.data != NULL);
  span = &cutter->spans.data[step->chunk];
  span->end_us = MAX (span->end_us, step->start_us + step->cost_us);
  span->busy_us += step->cost_us;
  span->wanted_us = MIN (span->wanted_us, wanted_us);
}

/* Renumbers the chunks by their starts, and groups the sequence by chunk. */
static void
sort_chunks (Cutter *cutter)
{
  GschedPlanner *planner = cutter->planner;
  GschedSchedule *schedule = cutter->schedule;
  guint32 count = schedule->chunks.len, first_step = 0;
  g_autofree double *starts = g_new (double, count + 1);
  g_autofree guint32 *numbers = gsched_indices_new (count, 0);
  g_autofree guint32 *sequence = g_steal_pointer (&planner->sequence);
  g_autofree GschedChunk *unsorted = g_memdup2 (schedule->chunks.data, count * sizeof (GschedChunk));

  GSCHED_EACH (chunk, &cutter->closed)
    {
      starts[*chunk] = cutter->spans.data[*chunk].start_us;
      GSCHED_EACH (earlier, &unsorted[*chunk].after)
        starts[*chunk] = MAX (starts[*chunk], starts[*earlier]);
    }
  gsched_sort_indices (cutter->closed.data, count, starts);

  planner->chunk_starts = g_new (double, count + 1);
  planner->chunk_ends = g_new (double, count + 1);
  for (guint32 number = 0; number < cutter->closed.len; number++)
    {
      guint32 old = cutter->closed.data[number];

      numbers[old] = number;
      schedule->chunks.data[number] = (GschedChunk){ unsorted[old].queue, first_step, 0, unsorted[old].after };
      GSCHED_EACH (earlier, &unsorted[old].after)
        *earlier = numbers[*earlier];
      first_step += unsorted[old].n_steps;
      planner->chunk_starts[number] = starts[old];
      planner->chunk_ends[number] = cutter->spans.data[old].end_us;
    }

  planner->sequence = gsched_indices_new (schedule->steps.len, 0);
  for (guint32 i = 0; i < schedule->steps.len; i++)
    {
      GschedStep *step = &schedule->steps.data[sequence[i]];
      GschedChunk *chunk = &schedule->chunks.data[numbers[step->chunk]];

      step->chunk = numbers[step->chunk];
      planner->sequence[chunk->first_step + chunk->n_steps++] = sequence[i];
    }
}

void
gsched_plan_chunks (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 count = schedule->steps.len;
  g_autofree double *starts = g_new0 (double, count + 1);
  g_autofree double *wanted = g_new (double, count + 1);
  Cutter cutter = { .planner = planner, .schedule = schedule };

  memset (cutter.last, 0xff, sizeof cutter.last);
  planner->sequence = gsched_indices_new (count, 0);
  for (guint32 index = 0; index < count; index++)
    {
      planner->sequence[index] = index;
      starts[index] = schedule->steps.data[index].start_us;
      wanted[index] = INFINITY;
      GSCHED_EACH_IN (edge, &planner->waits, index)
        {
          guint32 earlier = planner->waits.list.data[edge];

          if (schedule->steps.data[earlier].queue != schedule->steps.data[index].queue)
            wanted[earlier] = MIN (wanted[earlier], starts[index]);
        }
    }
  gsched_sort_indices (planner->sequence, count, starts);

  for (guint32 i = 0; i < count; i++)
    add_step (&cutter, planner->sequence[i], wanted[planner->sequence[i]]);
  for (guint queue = 0; queue < G_N_ELEMENTS (cutter.open); queue++)
    close_chunk (&cutter, queue);
  sort_chunks (&cutter);

  gsched_vector_clear (&cutter.spans);
  gsched_vector_clear (&cutter.closed);
}
