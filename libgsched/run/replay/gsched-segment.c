/* Decides where segments start and end, and frees them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-segment.h"

/* On an H100 this many barriers take 0.6 ms, beside which a further command buffer costs little. */
#define MAX_LAYERS 256

void
gsched_cached_recording_clear (GschedCachedRecording *cached)
{
  g_clear_pointer (&cached->recording, gsched_recording_unref);
  g_free (cached->addresses);
  g_free (cached->data);
}

void
gsched_segment_init (GschedSegment *segment,
                     const GschedExecutable *executable,
                     guint32 first_step,
                     guint32 n_steps,
                     guint32 *last_segments)
{
  const GschedSchedule *schedule = executable->schedule;
  const GschedStep *steps = &schedule->steps.data[first_step];

  *segment = (GschedSegment){ .first_step = first_step, .n_steps = n_steps, .queue = steps->queue };
  for (const GschedStep *step = steps; step < steps + n_steps; step++)
    for (guint32 i = 0; i < step->n_operands; i++)
      {
        guint32 place = schedule->operands.data[step->first_operand + i].place;
        guint32 base;

        if (place == GSCHED_NONE)
          continue;
        base = executable->place_bases[place];
        if (last_segments[base] != first_step)
          gsched_vector_push (&segment->bases, base);
        last_segments[base] = first_step;
      }
}

void
gsched_segment_move_cache (GschedSegment *segment, GschedSegment *previous)
{
  memcpy (segment->cache, previous->cache, sizeof previous->cache);
  memset (previous->cache, 0, sizeof previous->cache);
}

void
gsched_segment_clear (GschedSegment *segment)
{
  for (guint index = 0; index < GSCHED_CACHED_RECORDINGS; index++)
    gsched_cached_recording_clear (&segment->cache[index]);
  gsched_vector_clear (&segment->bases);
}

void
gsched_segment_mark_boundaries (const GschedExecutable *executable, const GschedChunk *chunk, guint8 *is_boundary)
{
  const GschedStep *steps = executable->schedule->steps.data;
  guint32 max_steps = gsched_executable_get_device (executable, chunk->queue)->backend->max_commands_per_recording;
  guint32 first = chunk->first_step;
  guint32 n_layers = 0;

  for (guint32 step = first + 1; step < chunk->first_step + chunk->n_steps; step++)
    {
      if (steps[step].layer != steps[step - 1].layer)
        n_layers++;
      if (step - first < max_steps && n_layers < MAX_LAYERS)
        continue;

      is_boundary[step] = TRUE;
      first = step;
      n_layers = 0;
    }
}

guint32
gsched_segment_find_end (const guint8 *varies, guint32 first, guint32 limit)
{
  guint32 first_steady = first; /* of the stretch of steady steps that leads up to @step */

  gsched_assert (first < limit);

  for (guint32 step = first; step < limit; step++)
    {
      if (varies[step])
        {
          /* A long steady stretch ends before a step that varies. */
          if (step - first_steady > GSCHED_FEW_STEPS)
            return step;
          first_steady = step + 1;
        }
      else if (first_steady > first && step + 1 - first_steady > GSCHED_FEW_STEPS)
        {
          /* Steps that vary end before a long steady stretch. */
          return first_steady;
        }
    }
  return limit;
}
