/* A batching is one way to cut a schedule's chunks into batches, and those into segments:
 *
 *   chunk      |-------------------------------|   what the planner gave one queue, by its estimates
 *   batches    |-------------------|-----------|   one submission each, by measured times
 *   segments   |---------|--|------|-----------|   one command buffer each
 *
 * Work that a GPU has been given cannot be recalled, so the length of a batch bounds how long cancelling takes, and how
 * long urgent work waits.
 *
 * The cuts never change. When runs show that others would be better, the replayer makes a new batching. It holds a
 * reference to the latest, and each execution to its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batch.h"
#include "run/replay/gsched-loop-cache.h"

typedef struct
{
  GSCHED_VECTOR (GschedBatch) batches; /* both in the order of their steps */
  GSCHED_VECTOR (GschedSegment) segments;
  guint32 *last_batches;  /* by chunk */
  GschedLoopCache *loops; /* beside the executable's */
  guint32 n_loops;

  GschedLock lock;               /* guards the next, and the segments' caches */
  guint8 *varies;                /* by step: whether its data or its addresses differ between runs */
  atomic_bool has_mixed_segment; /* in which many steady steps are recorded again for a few that vary */
} GschedBatching;

/* @data is that of all nodes. If there is a @previous batching, this cuts by the times and changes that it has seen,
 * and takes over its recordings where it can. */
GschedBatching *gsched_batching_new (const GschedExecutable *executable, const guint8 *data, GschedBatching *previous);
GschedBatching *gsched_batching_ref (GschedBatching *batching);
void gsched_batching_unref (GschedBatching *batching);

/* The batch after @batch, and after its body if it is a loop. */
static inline GschedBatch *
gsched_batching_skip (const GschedBatching *batching, const GschedBatch *batch)
{
  return &batching->batches.data[batch - batching->batches.data + 1 + batch->n_inner];
}

/* The steps in one round of the loop that is @batch, or for NULL in a run, if each loop runs all of its count. */
double gsched_batching_count_steps (const GschedBatching *batching,
                                    const GschedRunBindings *bindings,
                                    const GschedBatch *batch);

/* To be called once @varies has changed within the segment. */
void gsched_batching_check_segment_locked (GschedBatching *batching, const GschedSegment *segment);
/* Whether the measured times or the changes call for other cuts. */
gboolean gsched_batching_is_stale (GschedBatching *batching);
