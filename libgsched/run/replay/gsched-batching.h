/* How the chunks of a schedule are cut for submission. A slice is one submission, and a segment one recording in it.
 *
 * The planner bounds a chunk by estimates. Slices bound it by what was measured, and are small where nothing was.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-executable.h"

#define GSCHED_KEPT_RECORDINGS 4
/* Recording this many commands takes about as long as one more command buffer adds to a replay. */
#define GSCHED_FEW_STEPS 8

/* A recording, and all that was baked into it. */
typedef struct
{
  GschedRecording *recording;
  guint64 *addresses;  /* of the segment's bases */
  guint8 *data;        /* of its steps, one after another */
  guint64 data_serial; /* of a block that is known to hold the same */
} GschedCachedRecording;

typedef struct
{
  guint32 first_step;
  guint32 n_steps;
  GschedIndices bases;
  GschedCachedRecording takes[GSCHED_KEPT_RECORDINGS]; /* the latest first; under the slicing's lock */
} GschedSegment;

/* A touch, relative to a base. */
typedef struct
{
  guint32 base;
  GschedAccess access;
  GschedUseFlags flags;
  guint64 offset;
  guint64 size;
} GschedRelativeUse;

typedef struct
{
  guint32 chunk;
  guint32 first_step;
  guint32 n_steps;
  guint32 first_segment;
  guint32 n_segments;
  float cost_us;
  _Atomic float measured_us; /* 0 until it has run */
  GSCHED_VECTOR (GschedRelativeUse) reaches;
} GschedBatch;

struct _GschedBatching
{
  GSCHED_VECTOR (GschedBatch) slices;
  GSCHED_VECTOR (GschedSegment) segments;
  guint32 *last_slices;          /* by chunk */
  GschedLock lock;               /* guards the next */
  guint8 *varies;                /* by step: whether its data or its addresses differ between runs */
  atomic_bool has_mixed_segment; /* in which many steady steps are recorded again for a few that vary */
};

/* The addresses and the data of one run. */
typedef struct
{
  GschedExecutable *executable;
  GschedResourceUse *bases; /* only the replica and the offset of each count */
  const guint8 *data;
  guint64 data_serial; /* equal serials mean equal data */
} GschedRunBindings;

/* Cuts by the times and changes that @previous has seen, if there is one, and takes over its recordings where it can.
 */
GschedBatching *gsched_batching_new (const GschedExecutable *executable, const guint8 *data, GschedBatching *previous);
GschedBatching *gsched_batching_ref (GschedBatching *slicing);
void gsched_batching_unref (GschedBatching *slicing);
void gsched_batch_note_time (GschedBatch *slice, const GschedRunBindings *frame, float elapsed_us);

/* Under its lock, once @varies has changed within the segment. */
void gsched_batching_reconsider (GschedBatching *slicing, const GschedSegment *segment);
/* Whether the measured times or the changes call for other cuts. */
gboolean gsched_batching_is_stale (GschedBatching *slicing);

/* A reference to the segment's recording for the frame, or NULL if it has none. Recording @is_quick if the segment is
 * short, and has its pipelines from an earlier time. */
GschedRecording *gsched_segment_find (GschedBatching *slicing,
                                      GschedSegment *segment,
                                      const GschedRunBindings *frame,
                                      gboolean *is_quick);
GschedRecording *
gsched_segment_record (GschedBatching *slicing, GschedSegment *segment, const GschedRunBindings *frame, GError **error);
void gsched_segment_clear (GschedSegment *segment);

/* Commands that own their regions. */
typedef struct
{
  GschedCommandList list;
  GschedCommand *commands;
  GschedRegion *regions;
} GschedCommandArray;

void gsched_command_array_init (GschedCommandArray *script,
                                const GschedRunBindings *frame,
                                guint32 first_step,
                                guint32 n_steps);
void gsched_command_array_clear (GschedCommandArray *script);
