/* What one run of a loop leaves for the next: the recordings that only loops have, and how the run went.
 *
 * A batching owns one for each loop, and its lock guards the segments' caches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-pace.h"
#include "run/replay/gsched-segment.h"

typedef struct
{
  /* The body with 1, 4, 16 and so on rounds, each recorded when first needed. None if it cannot be unrolled. */
  GschedSegment unrolled[GSCHED_UNROLL_SIZES];
  guint n_unrolled;
  GschedSegment readbacks[GSCHED_BURSTS_IN_FLIGHT]; /* by slot */

  _Atomic float round_us;     /* 0 until it has run */
  _Atomic guint64 n_expected; /* as in a pace */
} GschedLoopCache;

/* For a cache of all zeros. */
void gsched_loop_cache_init (GschedLoopCache *cache, const GschedExecutable *executable, const GschedLoop *loop);
void gsched_loop_cache_clear (GschedLoopCache *cache);
/* Takes over all that @previous knows of the same loop. */
void gsched_loop_cache_move (GschedLoopCache *cache, GschedLoopCache *previous);
/* The longest recording of at most @n_rounds. */
GschedSegment *gsched_loop_cache_find_unrolled (GschedLoopCache *cache, guint32 n_rounds);
