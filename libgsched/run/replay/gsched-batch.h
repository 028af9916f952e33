/* A batch is the part of a chunk that is one submission, and so one job in each run. It is made of whole segments.
 *
 * A loop's step is a batch with no segments, and the batches of its body follow it.
 *
 * A batching owns it. Only @measured_us changes once it is made.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-run-bindings.h"

/* A use whose offset counts from a base. A run's base addresses turn it into a GschedResourceUse. */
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
  guint32 loop;              /* in the executable's @loops, if that is what it runs; or GSCHED_NONE */
  guint32 n_inner;           /* the batches of that loop's body, with their inner ones */
  guint32 depth;             /* the number of loops around it */
  float uneven_us;           /* what the planner expects of those steps that may be skipped or cut short */
  float cost_us;             /* as estimated when it was cut */
  _Atomic float measured_us; /* in its latest run; 0 until it has run */
  GSCHED_VECTOR (GschedRelativeUse) uses;
} GschedBatch;

/* Lists the bytes that the batch's steps use, in as few uses as it can. @last_batches is scratch that the batches of
 * one batching share: by base, and all GSCHED_NONE at first. */
void gsched_batch_list_uses (GschedBatch *batch, const GschedExecutable *executable, guint32 *last_batches);

/* For a part of a loop's job. The loop's uses order it, but the fences of a dma-buf are for each submission to keep to.
 */
guint32 gsched_batch_count_dma_buf_uses (const GschedBatch *batch, const GschedRunBindings *bindings);
void gsched_batch_add_dma_buf_uses (const GschedBatch *batch, const GschedRunBindings *bindings, GschedJob *part);

static inline float
gsched_batch_get_expected_us (const GschedBatch *batch)
{
  float measured_us = batch->measured_us;

  return measured_us > 0 ? measured_us : batch->cost_us;
}
