/* What running needs to know of one loop of a schedule: what its body is like, and how the host sees its state.
 *
 * An executable owns it, and it never changes. gsched-loop-job.h runs it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"
#include "run/replay/gsched-program.h"

/* A burst is the rounds that are issued together. On a GPU one runs while the next waits. */
#define GSCHED_BURSTS_IN_FLIGHT 2

typedef struct
{
  guint32 chunk; /* that of its own step */
  guint32 step;
  guint32 n_steps; /* of its body, which follow @step */
  guint32 first_data;

  /* The one queue of a body whose rounds can follow each other without the host, or else GSCHED_NONE. */
  guint32 stream_queue;
  gboolean is_uneven; /* a round may take far longer than the one before, since the body has conditions or counts */
  float planned_us;   /* of a round in which nothing is skipped */

  /* The rest is for a loop that may stop. */
  gboolean may_stop;
  const GschedOperand *state;

  /* Each burst ends by copying the state to a slot of its own in staging memory, unless the host can read it in place.
   */
  GschedPool *readback_pool; /* NULL if there is no such copy */
  guint32 readback_base;
  guint64 readback_offset; /* of the first slot */
  guint64 slot_bytes;
} GschedLoop;

/* For the loop whose step is in @chunk. The caller sets @readback_base and @readback_offset. */
GschedLoop gsched_loop_describe (GschedEngine *engine,
                                 const GschedProgram *program,
                                 const GschedSchedule *schedule,
                                 guint32 chunk);

/* The most rounds that it runs. @data is that of all nodes. */
static inline guint64
gsched_loop_get_count (const GschedLoop *loop, const guint8 *data)
{
  guint64 count;

  memcpy (&count, data + loop->first_data, sizeof count);
  return count;
}

static inline gboolean
gsched_loop_streams_on_gpu (const GschedLoop *loop)
{
  return loop->stream_queue != GSCHED_NONE && gsched_queue_device (loop->stream_queue) != GSCHED_HOST;
}

/* The queue that copies its state. */
static inline guint
gsched_loop_get_readback_queue (const GschedLoop *loop)
{
  return gsched_queue (loop->readback_pool->device->index, GSCHED_QUEUE_COMPUTE);
}
