/* A segment is a range of steps that is recorded as one command buffer, with its parameters and descriptors baked in.
 *
 * Each further command buffer slows every replay, so segments start long: up to the backend's limit of commands, or 256
 * layers. Steps whose parameters or buffers keep changing then move to a short one, which is cheap to record again.
 *
 * A loop has two more kinds (gsched-loop-cache.h): its body several times over, and the copy of its state.
 *
 * A batching owns it, and the batching's lock guards its cache. gsched-recording-cache.c fills that.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-executable.h"

/* Enough for a program that takes a few buffers in turns to record nothing in its steady state. */
#define GSCHED_CACHED_RECORDINGS 4
/* Recording this many commands takes about as long as one more command buffer adds to a replay. */
#define GSCHED_FEW_STEPS 8

/* A base's address as a recording holds it. It outlives the memory, so it is only compared. */
typedef struct
{
  guint64 block_id; /* borrowed memory has no id, so its host address serves */
  guint64 offset;
  guintptr block; /* a recording for the CPU points to the GschedBlock itself */
} GschedRecordedAddress;

/* A recording, and all that was baked into it. */
typedef struct
{
  GschedRecording *recording;       /* NULL in an empty entry */
  GschedRecordedAddress *addresses; /* of the segment's bases */
  guint8 *data;                     /* of its steps, one after another */
  guint64 data_serial;              /* of run bindings that are known to have the same data */
} GschedCachedRecording;

typedef struct
{
  guint32 first_step;
  guint32 n_steps;
  guint32 queue;
  GschedIndices bases;                                   /* those that its steps use */
  GschedCachedRecording cache[GSCHED_CACHED_RECORDINGS]; /* the most recently used first */

  const GschedLoop *loop; /* NULL unless it is one of a loop's own */
  guint32 n_rounds;       /* how often it holds its steps then. With 0 it has none, and copies the state to @slot */
  guint slot;
} GschedSegment;

void gsched_cached_recording_clear (GschedCachedRecording *cached);
/* @last_segments is scratch that segments with different first steps may share: by base, and all GSCHED_NONE at first.
 */
void gsched_segment_init (GschedSegment *segment,
                          const GschedExecutable *executable,
                          guint32 first_step,
                          guint32 n_steps,
                          guint32 *last_segments);
void gsched_segment_clear (GschedSegment *segment);
/* Gives a new segment the recordings of an earlier one that is just like it. */
void gsched_segment_move_cache (GschedSegment *segment, GschedSegment *previous);

/* Sets @is_boundary, by step, wherever a segment must start within a GPU's chunk so that none is too long. */
void gsched_segment_mark_boundaries (const GschedExecutable *executable, const GschedChunk *chunk, guint8 *is_boundary);
/* The step after the segment that starts at @first; at most @limit. It keeps the steps that vary, by @varies, apart
 * from any stretch of more than a few steady ones. */
guint32 gsched_segment_find_end (const guint8 *varies, guint32 first, guint32 limit);
