/* Groups the steps of each queue into chunks, which decides where one queue waits for another.
 *
 * Steps are taken in the order of their estimated starts, and each joins the open chunk of its queue. A chunk is
 * closed when another queue waits for it, or when needs_cut() says so. So an open chunk has no dependents, and more
 * waits for it cannot make a cycle.
 *
 * Reads:    the schedule's steps with their times, waits, strategy
 * Produces: the schedule's chunks, each after those that it waits for; each step's chunk; sequence, grouped by
 *           chunk; chunk_starts, chunk_ends
 * Cost:     O(n log n) in the steps, plus their waits
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "plan/gsched-planner.h"

#define N_QUEUES (GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS)

/* The estimated times of a chunk's steps so far. */
typedef struct
{
  double start_us;
  double end_us;
  double busy_us;   /* the sum of the costs */
  double needed_us; /* when another queue first needs one of its steps */
} ChunkTimes;

typedef struct
{
  GschedPlanner *planner;
  GschedSchedule *schedule;
  GSCHED_VECTOR (ChunkTimes) times; /* beside the chunks */
  GschedIndices closed;             /* each after those that it waits for */
  guint32 last[N_QUEUES];           /* by queue: its latest chunk, or GSCHED_NONE */
  gboolean open[N_QUEUES];          /* by queue: that chunk still takes steps */
} ChunkPass;

static void
close_chunk (ChunkPass *pass, guint queue)
{
  if (pass->open[queue])
    gsched_vector_push (&pass->closed, pass->last[queue]);
  pass->open[queue] = FALSE;
}

static void
open_chunk (ChunkPass *pass, const GschedStep *step)
{
  GschedChunk chunk = { .queue = step->queue };

  gsched_assert (!pass->open[step->queue]);

  if (pass->last[step->queue] != GSCHED_NONE)
    gsched_vector_push (&chunk.after, pass->last[step->queue]);
  pass->last[step->queue] = pass->schedule->chunks.len;
  pass->open[step->queue] = TRUE;
  gsched_vector_push (&pass->schedule->chunks, chunk);
  gsched_vector_push (&pass->times, (ChunkTimes){ .start_us = step->start_us, .needed_us = INFINITY });
}

/* Whether a step should start a new chunk, instead of joining the open one. A cut costs a submission, so it must
 * save more waiting than that. */
static gboolean
needs_cut (const ChunkPass *pass, guint32 index)
{
  const GschedPlanner *planner = pass->planner;
  const GschedStep *steps = pass->schedule->steps.data;
  const GschedStep *step = &steps[index];
  const ChunkTimes *times = &pass->times.data[pass->last[step->queue]];
  double slack_us = planner->model->devices[gsched_queue_device (step->queue)].submit_us;

  /* The chunk would come too near a GPU's watchdog. The CPU has none. */
  if (gsched_machine_model_is_layered (planner->model, step->queue) &&
      times->busy_us + step->cost_us > GSCHED_MAX_CHUNK_US)
    return TRUE;

  /* The step would hold up another queue, which can wait only for the whole chunk. */
  if (step->start_us + step->cost_us > MAX (times->needed_us, times->end_us) + slack_us)
    return TRUE;

  /* The step's wait for another queue would hold up the chunk's earlier steps, since a chunk waits at its start. */
  GSCHED_EACH_IN (edge, &planner->waits, index)
    {
      const GschedStep *earlier = &steps[planner->waits.list.data[edge]];

      if (earlier->queue != step->queue && earlier->start_us + earlier->cost_us > times->start_us + slack_us)
        return TRUE;
    }
  return FALSE;
}

static void
add_step (ChunkPass *pass, guint32 index, double needed_us)
{
  const GschedLists *waits = &pass->planner->waits;
  GschedSchedule *schedule = pass->schedule;
  GschedStep *step = &schedule->steps.data[index];
  gboolean is_loop = step->kind == GSCHED_STEP_NODE && gsched_planner_is_loop (pass->planner, step->node);
  ChunkTimes *times;

  /* Close the chunks of other queues that the step waits for. */
  GSCHED_EACH_IN (edge, waits, index)
    {
      const GschedStep *earlier = &schedule->steps.data[waits->list.data[edge]];

      if (earlier->queue != step->queue && earlier->chunk == pass->last[earlier->queue])
        close_chunk (pass, earlier->queue);
    }
  /* In sequence, a step may have to wait for the bytes of any step before it. */
  if (pass->planner->strategy.sequential && index > 0 && step[-1].queue != step->queue)
    close_chunk (pass, step[-1].queue);

  /* Join a chunk of the step's own queue, which takes over the step's waits for other queues. */
  if (pass->open[step->queue] && (is_loop || needs_cut (pass, index)))
    close_chunk (pass, step->queue);
  if (!pass->open[step->queue])
    open_chunk (pass, step);

  step->chunk = pass->last[step->queue];
  GSCHED_EACH_IN (edge, waits, index)
    {
      const GschedStep *earlier = &schedule->steps.data[waits->list.data[edge]];

      if (earlier->queue != step->queue)
        gsched_chunk_wait_for (schedule, &schedule->chunks.data[step->chunk], earlier->chunk);
    }

  schedule->chunks.data[step->chunk].n_steps++;
  g_assert (pass->times.data != NULL);
  times = &pass->times.data[step->chunk];
  times->end_us = MAX (times->end_us, step->start_us + step->cost_us);
  times->busy_us += step->cost_us;
  times->needed_us = MIN (times->needed_us, needed_us);

  /* A loop is alone in its chunk. */
  if (is_loop)
    close_chunk (pass, step->queue);
}

/* Renumbers the chunks by their starts, and groups the sequence by chunk. */
static void
sort_chunks (ChunkPass *pass)
{
  GschedPlanner *planner = pass->planner;
  GschedSchedule *schedule = pass->schedule;
  guint32 count = schedule->chunks.len;
  guint32 first_step = 0;
  g_autofree double *starts = g_new (double, count + 1);
  g_autofree guint32 *numbers = gsched_indices_new (count, 0);
  g_autofree guint32 *sequence = g_steal_pointer (&planner->sequence);
  g_autofree GschedChunk *unsorted = g_memdup2 (schedule->chunks.data, count * sizeof (GschedChunk));

  gsched_assert (pass->closed.len == count);

  /* A chunk starts no earlier than those that it waits for, and the sort is stable, so it stays after them. */
  GSCHED_EACH (chunk, &pass->closed)
    {
      starts[*chunk] = pass->times.data[*chunk].start_us;
      GSCHED_EACH (earlier, &unsorted[*chunk].after)
        starts[*chunk] = MAX (starts[*chunk], starts[*earlier]);
    }
  gsched_sort_indices (pass->closed.data, count, starts);

  /* Move the chunks to their new numbers. Their steps are counted again below. */
  planner->chunk_starts = g_new (double, count + 1);
  planner->chunk_ends = g_new (double, count + 1);
  for (guint32 number = 0; number < pass->closed.len; number++)
    {
      guint32 old = pass->closed.data[number];

      numbers[old] = number;
      schedule->chunks.data[number] =
          (GschedChunk){ .queue = unsorted[old].queue, .first_step = first_step, .after = unsorted[old].after };
      GSCHED_EACH (earlier, &unsorted[old].after)
        {
          *earlier = numbers[*earlier];
          gsched_assert (*earlier < number);
        }
      first_step += unsorted[old].n_steps;
      planner->chunk_starts[number] = starts[old];
      planner->chunk_ends[number] = pass->times.data[old].end_us;
    }

  gsched_assert (first_step == schedule->steps.len);

  /* Hand the steps out to their chunks, keeping their order within each. */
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
gsched_pass_chunks (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 count = schedule->steps.len;
  g_autofree double *starts = g_new0 (double, count + 1);
  g_autofree double *needed = g_new (double, count + 1);
  ChunkPass pass = { .planner = planner, .schedule = schedule };

  gsched_assert (schedule->chunks.len == 0);
  for (guint queue = 0; queue < N_QUEUES; queue++)
    pass.last[queue] = GSCHED_NONE;

  /* Sort the steps by their starts, and note when another queue first needs each. */
  planner->sequence = gsched_indices_new (count, 0);
  for (guint32 index = 0; index < count; index++)
    {
      planner->sequence[index] = index;
      starts[index] = schedule->steps.data[index].start_us;
      needed[index] = INFINITY;
      GSCHED_EACH_IN (edge, &planner->waits, index)
        {
          guint32 earlier = planner->waits.list.data[edge];

          if (schedule->steps.data[earlier].queue != schedule->steps.data[index].queue)
            needed[earlier] = MIN (needed[earlier], starts[index]);
        }
    }
  gsched_sort_indices (planner->sequence, count, starts);

  for (guint32 i = 0; i < count; i++)
    add_step (&pass, planner->sequence[i], needed[planner->sequence[i]]);
  for (guint queue = 0; queue < N_QUEUES; queue++)
    close_chunk (&pass, queue);
  sort_chunks (&pass);

  gsched_vector_clear (&pass.times);
  gsched_vector_clear (&pass.closed);
}
