/* Cuts chunks into batches and segments, and decides when to cut them again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batching.h"

#include "run/replay/gsched-learned-costs.h"

/* The cuts aim at the first, which is about how long cancelling takes. They are made again only if a batch is longer
 * than the second, or two neighbours together are shorter than the third, so that noise leaves them alone. */
#define TARGET_BATCH_US 100000
#define LONG_BATCH_US 250000
#define SHORT_PAIR_US 40000
/* Within a loop all three are this share, so that a long loop is cancelled as soon as one with a short body. */
#define SHARE_IN_LOOP 0.2f
/* Nested counts could pass the range of a double. */
#define MAX_STEPS 1e100

typedef struct
{
  const GschedExecutable *executable;
  GschedBatching *batching;
  float *costs_us;        /* by step */
  guint8 *is_boundary;    /* by step: whether a segment starts there, whatever the batches are */
  guint32 *last_segments; /* for gsched_segment_init() */
  guint32 *last_batches;  /* for gsched_batch_list_uses() */
  gboolean is_first;      /* nothing has been recorded or measured yet */
} Builder;

static float
scale_limit (const GschedBatch *batch, float limit_us)
{
  return batch->depth > 0 ? limit_us * SHARE_IN_LOOP : limit_us;
}

static float *
estimate_steps (const GschedExecutable *executable, const guint8 *data, const GschedBatching *previous)
{
  const GschedSchedule *schedule = executable->schedule;
  float *costs_us = g_new0 (float, schedule->steps.len + 1);

  if (previous == NULL)
    {
      for (guint32 step = 0; step < schedule->steps.len; step++)
        costs_us[step] = gsched_estimate_step_us (executable, &schedule->steps.data[step], data);
      return costs_us;
    }

  /* Only whole batches are timed, so each step gets an equal share. */
  GSCHED_EACH (batch, &previous->batches)
    {
      float share_us = gsched_batch_get_expected_us (batch) / (float) batch->n_steps;

      for (guint32 step = batch->first_step; step < batch->first_step + batch->n_steps; step++)
        costs_us[step] = share_us;
    }
  return costs_us;
}

static void
add_segment (Builder *builder, guint32 first_step, guint32 past_step)
{
  GschedSegment segment;

  gsched_segment_init (&segment, builder->executable, first_step, past_step - first_step, builder->last_segments);
  gsched_vector_push (&builder->batching->segments, segment);
}

/* The first boundary after @step, or else @past. */
static guint32
find_next_boundary (const Builder *builder, guint32 step, guint32 past)
{
  step++;
  while (step < past && !builder->is_boundary[step])
    step++;
  return step;
}

static void
add_batch (Builder *builder, GschedBatch batch)
{
  GschedBatching *batching = builder->batching;
  guint32 past = batch.first_step + batch.n_steps;
  guint32 first = batch.first_step;

  batch.first_segment = batching->segments.len;
  while (first < past && batch.loop == GSCHED_NONE)
    {
      guint32 boundary = find_next_boundary (builder, first, past);

      while (first < boundary)
        {
          guint32 end = gsched_segment_find_end (batching->varies, first, boundary);

          add_segment (builder, first, end);
          first = end;
        }
    }
  batch.n_segments = batching->segments.len - batch.first_segment;
  batch.uneven_us = gsched_sum_uneven_costs (builder->executable, batch.first_step, batch.n_steps);
  gsched_batch_list_uses (&batch, builder->executable, builder->last_batches);

  batching->last_batches[batch.chunk] = batching->batches.len;
  gsched_vector_push (&batching->batches, batch);
}

/* Whether @batch should end before @step. Its chunk ends before @past. */
static gboolean
should_cut (const Builder *builder, const GschedBatch *batch, guint32 step, guint32 past)
{
  guint queue = builder->executable->schedule->steps.data[step].queue;
  float target_us = scale_limit (batch, TARGET_BATCH_US);
  float segment_us = 0;
  guint32 boundary;

  if (gsched_executable_get_device (builder->executable, queue)->backend->max_commands_per_recording == 1)
    return TRUE;
  if (batch->cost_us + builder->costs_us[step] > target_us)
    return TRUE;
  if (!builder->is_boundary[step])
    return FALSE;

  /* A first run submits each segment as soon as it is recorded, so the GPU works while the next one is. */
  if (builder->is_first)
    return TRUE;

  /* If the next segment would have to be cut in two, a cut here is better: it keeps that segment's recordings. */
  boundary = find_next_boundary (builder, step, past);
  for (guint32 later = step; later < boundary; later++)
    segment_us += builder->costs_us[later];
  return segment_us <= target_us && batch->cost_us + segment_us > target_us;
}

static void
cut_chunk (Builder *builder, guint32 index)
{
  const GschedChunk *chunk = &builder->executable->schedule->chunks.data[index];
  guint32 past = chunk->first_step + chunk->n_steps;
  GschedBatch batch = { .chunk = index, .first_step = chunk->first_step, .loop = GSCHED_NONE, .depth = chunk->depth };
  /* The CPU can stop between any two commands, so its chunks stay whole. */
  gboolean is_gpu = gsched_queue_device (chunk->queue) != GSCHED_HOST;

  if (builder->executable->schedule->steps.data[chunk->first_step].kind == GSCHED_STEP_LOOP)
    batch.loop = builder->batching->n_loops++;
  if (is_gpu)
    gsched_segment_mark_boundaries (builder->executable, chunk, builder->is_boundary);

  for (guint32 step = chunk->first_step; step < past; step++)
    {
      if (is_gpu && batch.n_steps > 0 && should_cut (builder, &batch, step, past))
        {
          add_batch (builder, batch);
          batch = (GschedBatch){ .chunk = index, .first_step = step, .loop = GSCHED_NONE, .depth = chunk->depth };
        }
      batch.n_steps++;
      batch.cost_us += builder->costs_us[step];
    }
  add_batch (builder, batch);
}

static void
add_loops (GschedBatching *batching, const GschedExecutable *executable)
{
  gsched_assert (batching->n_loops == executable->loops.len);

  batching->loops = g_new0 (GschedLoopCache, batching->n_loops);
  for (guint32 index = 0; index < batching->n_loops; index++)
    {
      const GschedLoop *loop = &executable->loops.data[index];
      guint32 own = batching->last_batches[loop->chunk];
      guint32 last = batching->last_batches[loop->chunk + executable->schedule->chunks.data[loop->chunk].n_inner];

      batching->batches.data[own].n_inner = last - own;
      gsched_loop_cache_init (&batching->loops[index], executable, loop);
    }
}

/* Moves the caches of the segments that both batchings have. Runs that still use @previous record again. */
static void
move_recordings (GschedBatching *batching, GschedBatching *previous)
{
  GschedSegment *old = previous->segments.data;
  GschedSegment *past = old + previous->segments.len;
  GSCHED_LOCKED (&previous->lock);

  GSCHED_EACH (segment, &batching->segments)
    {
      while (old < past && old->first_step < segment->first_step)
        old++;
      if (old == past || old->first_step != segment->first_step || old->n_steps != segment->n_steps)
        continue;
      gsched_segment_move_cache (segment, old);
    }
  for (guint32 index = 0; index < batching->n_loops; index++)
    gsched_loop_cache_move (&batching->loops[index], &previous->loops[index]);
}

GschedBatching *
gsched_batching_new (const GschedExecutable *executable, const guint8 *data, GschedBatching *previous)
{
  const GschedSchedule *schedule = executable->schedule;
  GschedBatching *batching = gsched_refcounted_new (GschedBatching);
  g_autofree float *costs_us = estimate_steps (executable, data, previous);
  g_autofree guint8 *is_boundary = g_malloc0 (schedule->steps.len + 1);
  g_autofree guint32 *last_segments = gsched_indices_new (executable->bases.len, GSCHED_NONE);
  g_autofree guint32 *last_batches = gsched_indices_new (executable->bases.len, GSCHED_NONE);
  Builder builder = {
    .executable = executable,
    .batching = batching,
    .costs_us = costs_us,
    .is_boundary = is_boundary,
    .last_segments = last_segments,
    .last_batches = last_batches,
    .is_first = previous == NULL,
  };

  batching->last_batches = gsched_indices_new (schedule->chunks.len, 0);
  batching->varies = g_malloc0 (schedule->steps.len + 1);
  if (previous != NULL)
    {
      GSCHED_LOCKED (&previous->lock);
      memcpy (batching->varies, previous->varies, schedule->steps.len);
    }

  for (guint32 chunk = 0; chunk < schedule->chunks.len; chunk++)
    cut_chunk (&builder, chunk);
  add_loops (batching, executable);
  if (previous != NULL && previous->segments.len > 0)
    move_recordings (batching, previous);
  return batching;
}

double
gsched_batching_count_steps (const GschedBatching *batching,
                             const GschedRunBindings *bindings,
                             const GschedBatch *batch)
{
  const GschedBatch *inner = batching->batches.data;
  const GschedBatch *past = inner + batching->batches.len;
  double n_steps = 0;

  if (batch != NULL)
    {
      inner = batch + 1;
      past = gsched_batching_skip (batching, batch);
    }

  for (; inner < past; inner = gsched_batching_skip (batching, inner))
    if (inner->loop == GSCHED_NONE)
      n_steps += inner->n_steps;
    else
      n_steps += (double) gsched_loop_get_count (&bindings->executable->loops.data[inner->loop], bindings->data) *
                 gsched_batching_count_steps (batching, bindings, inner);
  return MIN (n_steps, MAX_STEPS);
}

void
gsched_batching_check_segment_locked (GschedBatching *batching, const GschedSegment *segment)
{
  guint32 past = segment->first_step + segment->n_steps;

  gsched_assert_locked (&batching->lock);

  if (gsched_segment_find_end (batching->varies, segment->first_step, past) < past)
    batching->has_mixed_segment = TRUE;
}

gboolean
gsched_batching_is_stale (GschedBatching *batching)
{
  gboolean has_short_pair = FALSE;

  if (batching->has_mixed_segment)
    return TRUE;

  for (guint32 index = 0; index < batching->batches.len; index++)
    {
      const GschedBatch *batch = &batching->batches.data[index];
      float measured_us = batch->measured_us;
      gboolean is_measured;

      if (batch->n_steps > 1 && measured_us > scale_limit (batch, LONG_BATCH_US))
        return TRUE;
      if (index == 0 || batch[-1].chunk != batch->chunk)
        continue;

      /* Joining batches waits until a run has measured them all. Those of a body may never run. */
      is_measured = measured_us > 0 && batch[-1].measured_us > 0;
      if (!is_measured && batch->depth == 0)
        return FALSE;
      if (is_measured && measured_us + batch[-1].measured_us < scale_limit (batch, SHORT_PAIR_US))
        has_short_pair = TRUE;
    }
  return has_short_pair;
}

GschedBatching *
gsched_batching_ref (GschedBatching *batching)
{
  return gsched_refcounted_ref (batching);
}

static void
batching_clear (gpointer data)
{
  GschedBatching *batching = data;

  GSCHED_EACH (batch, &batching->batches)
    gsched_vector_clear (&batch->uses);
  GSCHED_EACH (segment, &batching->segments)
    gsched_segment_clear (segment);
  gsched_vector_clear (&batching->batches);
  gsched_vector_clear (&batching->segments);
  for (guint32 index = 0; index < batching->n_loops; index++)
    gsched_loop_cache_clear (&batching->loops[index]);
  g_free (batching->loops);
  g_free (batching->last_batches);
  g_free (batching->varies);
}

void
gsched_batching_unref (GschedBatching *batching)
{
  gsched_refcounted_unref (batching, batching_clear);
}
