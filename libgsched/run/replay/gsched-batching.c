/* Cuts chunks into slices and segments, and lists the bytes that each slice reaches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batching.h"

#include "run/queue/gsched-gpu-queue.h"

/* The cuts aim at the first, and are made again beyond the other two, so that noise leaves them alone. */
#define SLICE_US 100000
#define LONG_SLICE_US 250000
#define SHORT_PAIR_US 40000
/* On an H100 this many barriers take 0.6 ms, beside which a further command buffer costs little. */
#define LAYERS_IN_A_SEGMENT 256

typedef struct
{
  const GschedExecutable *executable;
  GschedBatching *slicing;
  float *costs;           /* by step */
  guint8 *heads;          /* by step: whether a segment starts there, whatever the slices are */
  guint32 *last_segments; /* by base: the last to use it */
  gboolean is_first;      /* nothing has been recorded or measured yet */
} Slicer;

/* Where the history has what a step with this data took as part of a slice, or 0 if its cost is known. That is too
 * rough to plan with, and spares the next plan its small slices. */
static guint64
find_rough_key (const GschedExecutable *executable, const GschedStep *step, const guint8 *data)
{
  const GschedAction *action = &executable->program->actions.data[step->node];
  guint64 key = ~action->cost_key;

  if (step->kind != GSCHED_STEP_NODE || executable->pipelines[step->node] == NULL ||
      !executable->program->problem.nodes.data[step->node].guessed)
    return 0;
  for (guint32 i = 0, word; i + sizeof word <= action->n_data; i += sizeof word)
    {
      memcpy (&word, data + action->first_data + i, sizeof word);
      key = gsched_hash_mix (key, word);
    }
  return key | 1;
}

void
gsched_batch_note_time (GschedBatch *slice, const GschedRunBindings *frame, float elapsed_us)
{
  const GschedExecutable *executable = frame->executable;
  const GschedStep *steps = &executable->schedule->steps.data[slice->first_step];
  guint64 last_key = 0;

  if (atomic_exchange (&slice->measured_us, elapsed_us) > 0)
    return;
  for (guint32 i = 0; i < slice->n_steps; i++)
    {
      guint64 key = find_rough_key (executable, &steps[i], frame->data);

      if (key != 0 && key != last_key)
        gsched_cost_history_add (
            &gsched_engine_get_device (executable->engine, gsched_queue_device (steps[i].queue))->history, key,
            elapsed_us / (float) slice->n_steps);
      last_key = key;
    }
}

static float *
estimate_steps (const GschedExecutable *executable, const guint8 *data, GschedBatching *previous)
{
  const GschedSchedule *schedule = executable->schedule;
  float *costs = g_new0 (float, schedule->steps.len + 1);

  for (guint32 index = 0; index < schedule->steps.len; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];
      guint64 key = find_rough_key (executable, step, data);

      if (key == 0 || !gsched_cost_history_lookup (
                          &gsched_engine_get_device (executable->engine, gsched_queue_device (step->queue))->history,
                          key, &costs[index]))
        costs[index] = key != 0 ? MAX (step->cost_us, GSCHED_UNKNOWN_COST_US) : step->cost_us;
    }
  for (guint32 index = 0; previous != NULL && index < previous->slices.len; index++)
    {
      GschedBatch *slice = &previous->slices.data[index];
      float total_us = slice->measured_us > 0 ? slice->measured_us : slice->cost_us;

      for (guint32 step = slice->first_step; step < slice->first_step + slice->n_steps; step++)
        costs[step] = total_us / (float) slice->n_steps;
    }
  return costs;
}

static gboolean
replaces (const GschedExecutable *executable, const GschedStep *step, guint32 operand)
{
  const GschedProblem *problem = &executable->program->problem;

  if (step->kind != GSCHED_STEP_NODE)
    return FALSE;
  return problem->uses.data[problem->nodes.data[step->node].first_use + operand].replaces;
}

static gboolean
was_replaced (const GschedBatch *slice, const GschedIndices *replacing, const GschedRelativeUse *reach)
{
  GSCHED_EACH (index, replacing)
    {
      const GschedRelativeUse *earlier = &slice->reaches.data[*index];

      if (earlier->base == reach->base && earlier->offset <= reach->offset &&
          reach->offset + reach->size <= earlier->offset + earlier->size)
        return TRUE;
    }
  return FALSE;
}

/* Within a run, failure travels along the waits of the chunks. Marks matter only on what came from outside: inputs. */
static void
add_reach (const Slicer *slicer, GschedBatch *slice, GschedIndices *replacing, const GschedStep *step, guint32 index)
{
  const GschedExecutable *executable = slicer->executable;
  const GschedOperand *operand = &executable->schedule->operands.data[step->first_operand + index];
  const GschedPlace *place = &executable->schedule->places.data[operand->place];
  GschedRelativeUse reach = { executable->place_bases[operand->place], operand->access, 0, operand->offset,
                              operand->size };
  gboolean writes = (operand->access & GSCHED_ACCESS_WRITE) != 0;

  if (place->arena != GSCHED_NONE)
    reach = (GschedRelativeUse){ reach.base, GSCHED_ACCESS_READ, GSCHED_USE_UNCHECKED, 0, 1 };
  else if (executable->program->problem.roots.data[place->root].role == GSCHED_ROLE_OUTPUT)
    reach.flags = GSCHED_USE_UNCHECKED | (writes ? GSCHED_USE_REPLACES : 0);
  else if (replaces (executable, step, index))
    {
      reach.flags = GSCHED_USE_REPLACES;
      gsched_vector_push (replacing, slice->reaches.len);
    }
  else if (was_replaced (slice, replacing, &reach))
    reach.flags = GSCHED_USE_UNCHECKED;
  else if (step->kind == GSCHED_STEP_TRANSFER && writes)
    reach.flags = GSCHED_USE_REPLACES;
  gsched_vector_push (&slice->reaches, reach);
}

static int
compare_kinds (const GschedRelativeUse *a, const GschedRelativeUse *b)
{
  if (a->base != b->base)
    return GSCHED_COMPARE (a->base, b->base);
  return a->access != b->access ? GSCHED_COMPARE (a->access, b->access) : GSCHED_COMPARE (a->flags, b->flags);
}

static int
compare_reaches (const void *first, const void *second)
{
  const GschedRelativeUse *a = first, *b = second;

  return compare_kinds (a, b) != 0 ? compare_kinds (a, b) : GSCHED_COMPARE (a->offset, b->offset);
}

static void
merge_reaches (GschedBatch *slice)
{
  guint32 kept = 0;

  if (slice->reaches.len == 0)
    return;
  qsort (slice->reaches.data, slice->reaches.len, sizeof (GschedRelativeUse), compare_reaches);
  GSCHED_EACH (reach, &slice->reaches)
    {
      GschedRelativeUse *last = kept > 0 ? &slice->reaches.data[kept - 1] : NULL;

      if (last != NULL && compare_kinds (last, reach) == 0 && reach->offset <= last->offset + last->size)
        last->size = MAX (last->size, reach->offset + reach->size - last->offset);
      else
        slice->reaches.data[kept++] = *reach;
    }
  slice->reaches.data = g_renew (GschedRelativeUse, slice->reaches.data, kept);
  slice->reaches.len = slice->reaches.capacity = kept;
}

static void
add_segment (Slicer *slicer, GschedBatch *slice, GschedIndices *replacing, guint32 first_step, guint32 n_steps)
{
  const GschedSchedule *schedule = slicer->executable->schedule;
  GschedSegment segment = { .first_step = first_step, .n_steps = n_steps };

  for (const GschedStep *step = &schedule->steps.data[first_step]; step < &schedule->steps.data[first_step] + n_steps;
       step++)
    for (guint32 i = 0; i < step->n_operands; i++)
      {
        guint32 place = schedule->operands.data[step->first_operand + i].place, base;

        if (place == GSCHED_NONE)
          continue;
        base = slicer->executable->place_bases[place];
        if (slicer->last_segments[base] != slicer->slicing->segments.len)
          gsched_vector_push (&segment.bases, base);
        else if (schedule->places.data[place].arena != GSCHED_NONE)
          continue;
        slicer->last_segments[base] = slicer->slicing->segments.len;
        add_reach (slicer, slice, replacing, step, i);
      }
  gsched_vector_push (&slicer->slicing->segments, segment);
}

/* Where the segment that starts at @first ends. Steps that vary are kept apart from any longer run of steady ones. */
static guint32
find_cut (const guint8 *varies, guint32 first, guint32 limit)
{
  guint32 n_steady = 0;

  for (guint32 step = first; step < limit; step++)
    {
      if (varies[step] && n_steady > GSCHED_FEW_STEPS)
        return step;
      n_steady = varies[step] ? 0 : n_steady + 1;
      if (n_steady > GSCHED_FEW_STEPS && step + 1 - n_steady > first)
        return step + 1 - n_steady;
    }
  return limit;
}

static void
add_slice (Slicer *slicer, GschedBatch slice)
{
  guint32 past = slice.first_step + slice.n_steps;
  GschedIndices replacing = { 0 };

  slice.first_segment = slicer->slicing->segments.len;
  for (guint32 first = slice.first_step, limit = first, cut; first < past; first = cut)
    {
      while (limit == first || (limit < past && !slicer->heads[limit]))
        limit++;
      cut = find_cut (slicer->slicing->varies, first, limit);
      add_segment (slicer, &slice, &replacing, first, cut - first);
    }
  slice.n_segments = slicer->slicing->segments.len - slice.first_segment;
  merge_reaches (&slice);
  gsched_vector_clear (&replacing);

  slicer->slicing->last_slices[slice.chunk] = slicer->slicing->slices.len;
  gsched_vector_push (&slicer->slicing->slices, slice);
}

static void
mark_heads (Slicer *slicer, const GschedChunk *chunk, guint32 max_commands_per_recording)
{
  const GschedStep *steps = slicer->executable->schedule->steps.data;

  for (guint32 head = chunk->first_step, step = head + 1, n_layers = 0; step < chunk->first_step + chunk->n_steps;
       step++)
    {
      n_layers += steps[step].layer != steps[step - 1].layer;
      if (step - head < max_commands_per_recording && n_layers < LAYERS_IN_A_SEGMENT)
        continue;
      slicer->heads[head = step] = TRUE;
      n_layers = 0;
    }
}

static gboolean
ends_before (const Slicer *slicer, const GschedBatch *slice, guint32 step, guint32 past)
{
  float ahead_us = slicer->costs[step];

  if (slice->cost_us + ahead_us > SLICE_US)
    return TRUE;
  if (!slicer->heads[step])
    return FALSE;
  /* In a first run, the GPU starts on one segment while the next is recorded. */
  if (slicer->is_first)
    return TRUE;

  /* A cut here keeps the recordings, where one before the next head would not. */
  while (++step < past && !slicer->heads[step])
    ahead_us += slicer->costs[step];
  return ahead_us <= SLICE_US && slice->cost_us + ahead_us > SLICE_US;
}

/* The CPU can stop between any two commands, so its chunks stay whole. */
static void
cut_chunk (Slicer *slicer, guint32 index)
{
  const GschedChunk *chunk = &slicer->executable->schedule->chunks.data[index];
  const GschedDeviceState *unit =
      gsched_engine_get_device (slicer->executable->engine, gsched_queue_device (chunk->queue));
  GschedBatch slice = { .chunk = index, .first_step = chunk->first_step };

  if (unit->adapter != NULL)
    mark_heads (slicer, chunk, unit->backend->max_commands_per_recording);
  for (guint32 step = chunk->first_step, past = step + chunk->n_steps; step < past; step++)
    {
      if (unit->adapter != NULL && slice.n_steps > 0 && ends_before (slicer, &slice, step, past))
        {
          add_slice (slicer, slice);
          slice = (GschedBatch){ .chunk = index, .first_step = step };
        }
      slice.n_steps++;
      slice.cost_us += slicer->costs[step];
    }
  add_slice (slicer, slice);
}

/* Runs that still use @previous record again. */
static void
take_recordings (GschedBatching *slicing, GschedBatching *previous)
{
  GschedSegment *old = previous->segments.data, *past = old + previous->segments.len;

  GSCHED_LOCKED (&previous->lock);
  GSCHED_EACH (segment, &slicing->segments)
    {
      while (old < past && old->first_step < segment->first_step)
        old++;
      if (old == past || old->first_step != segment->first_step || old->n_steps != segment->n_steps)
        continue;
      memcpy (segment->takes, old->takes, sizeof old->takes);
      memset (old->takes, 0, sizeof old->takes);
    }
}

GschedBatching *
gsched_batching_new (const GschedExecutable *executable, const guint8 *data, GschedBatching *previous)
{
  g_autofree float *costs = estimate_steps (executable, data, previous);
  g_autofree guint32 *last_segments = gsched_indices_new (executable->bases.len, GSCHED_NONE);
  g_autofree guint8 *heads = g_malloc0 (executable->schedule->steps.len + 1);
  Slicer slicer = { executable, gsched_shared_new (GschedBatching), costs, heads, last_segments, previous == NULL };

  slicer.slicing->last_slices = gsched_indices_new (executable->schedule->chunks.len, 0);
  slicer.slicing->varies = g_malloc0 (executable->schedule->steps.len + 1);
  if (previous != NULL)
    {
      GSCHED_LOCKED (&previous->lock);
      memcpy (slicer.slicing->varies, previous->varies, executable->schedule->steps.len);
    }
  for (guint32 chunk = 0; chunk < executable->schedule->chunks.len; chunk++)
    cut_chunk (&slicer, chunk);
  if (previous != NULL && previous->segments.len > 0)
    take_recordings (slicer.slicing, previous);
  return slicer.slicing;
}

void
gsched_batching_reconsider (GschedBatching *slicing, const GschedSegment *segment)
{
  guint32 past = segment->first_step + segment->n_steps;

  if (find_cut (slicing->varies, segment->first_step, past) < past)
    slicing->has_mixed_segment = TRUE;
}

gboolean
gsched_batching_is_stale (GschedBatching *slicing)
{
  gboolean is_stale = FALSE;

  if (slicing->has_mixed_segment)
    return TRUE;

  for (guint32 index = 0; index < slicing->slices.len; index++)
    {
      GschedBatch *slice = &slicing->slices.data[index];
      float measured_us = slice->measured_us;

      if (slice->n_steps > 1 && measured_us > LONG_SLICE_US)
        return TRUE;
      if (index == 0 || slice[-1].chunk != slice->chunk)
        continue;
      /* Joining slices waits until a run has measured them all. */
      if (measured_us == 0 || slice[-1].measured_us == 0)
        return FALSE;
      is_stale |= measured_us + slice[-1].measured_us < SHORT_PAIR_US;
    }
  return is_stale;
}

GschedBatching *
gsched_batching_ref (GschedBatching *slicing)
{
  return gsched_shared_ref (slicing);
}

static void
slicing_clear (gpointer data)
{
  GschedBatching *slicing = data;

  GSCHED_EACH (slice, &slicing->slices)
    gsched_vector_clear (&slice->reaches);
  GSCHED_EACH (segment, &slicing->segments)
    gsched_segment_clear (segment);
  gsched_vector_clear (&slicing->slices);
  gsched_vector_clear (&slicing->segments);
  g_free (slicing->last_slices);
  g_free (slicing->varies);
}

void
gsched_batching_unref (GschedBatching *slicing)
{
  gsched_shared_unref (slicing, slicing_clear);
}
