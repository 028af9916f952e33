/* Chooses the sizes to which a loop's body is unrolled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-loop-cache.h"

/* Recording this many takes about half a millisecond, and beside running them a further command buffer costs little. */
#define MAX_UNROLLED_COMMANDS 512

static gboolean
can_unroll (const GschedExecutable *executable, const GschedLoop *loop)
{
  guint32 max_commands;

  if (!gsched_loop_streams_on_gpu (loop))
    return loop->stream_queue != GSCHED_NONE;

  max_commands = gsched_executable_get_device (executable, loop->stream_queue)->backend->max_commands_per_recording;
  return max_commands >= MAX_UNROLLED_COMMANDS && loop->n_steps <= max_commands;
}

static void
init_unrolled (GschedLoopCache *cache, const GschedExecutable *executable, const GschedLoop *loop)
{
  guint32 n_rounds = 1;

  do
    {
      GschedSegment *segment = &cache->unrolled[cache->n_unrolled++];
      g_autofree guint32 *last_segments = gsched_indices_new (executable->bases.len, GSCHED_NONE);

      gsched_segment_init (segment, executable, loop->step + 1, loop->n_steps, last_segments);
      segment->loop = loop;
      segment->n_rounds = n_rounds;
      n_rounds *= GSCHED_UNROLL_FACTOR;
    }
  while (cache->n_unrolled < GSCHED_UNROLL_SIZES && (guint64) n_rounds * loop->n_steps <= MAX_UNROLLED_COMMANDS);
}

void
gsched_loop_cache_init (GschedLoopCache *cache, const GschedExecutable *executable, const GschedLoop *loop)
{
  if (can_unroll (executable, loop))
    init_unrolled (cache, executable, loop);
  if (loop->readback_pool == NULL)
    return;

  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    {
      GschedSegment *segment = &cache->readbacks[slot];

      *segment = (GschedSegment){ .queue = gsched_loop_get_readback_queue (loop), .loop = loop, .slot = slot };
      gsched_vector_push (&segment->bases, executable->place_bases[loop->state->place]);
      gsched_vector_push (&segment->bases, loop->readback_base);
    }
}

void
gsched_loop_cache_clear (GschedLoopCache *cache)
{
  for (guint index = 0; index < cache->n_unrolled; index++)
    gsched_segment_clear (&cache->unrolled[index]);
  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    gsched_segment_clear (&cache->readbacks[slot]);
}

void
gsched_loop_cache_move (GschedLoopCache *cache, GschedLoopCache *previous)
{
  for (guint index = 0; index < cache->n_unrolled; index++)
    gsched_segment_move_cache (&cache->unrolled[index], &previous->unrolled[index]);
  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    gsched_segment_move_cache (&cache->readbacks[slot], &previous->readbacks[slot]);
  cache->round_us = previous->round_us;
  cache->n_expected = previous->n_expected;
}

GschedSegment *
gsched_loop_cache_find_unrolled (GschedLoopCache *cache, guint32 n_rounds)
{
  guint index = cache->n_unrolled - 1;

  gsched_assert (cache->n_unrolled > 0 && n_rounds > 0);

  while (cache->unrolled[index].n_rounds > n_rounds)
    index--;
  return &cache->unrolled[index];
}
