/* A copy that passes through staging memory goes in pieces round a small ring, so that its legs overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-transfer.h"

#include "run/gsched-share.h"

/* A piece takes 170 µs at 48 GB/s, against 15 µs to submit it. */
#define PIECE_BYTES (8 * GSCHED_MIB)
#define RING_PIECES 4
/* Down from one GPU, across the host, and up to another. */
#define MAX_LEGS 3

typedef struct
{
  GschedJob job;
  guint8 pattern[8];
} Fill;

static void
describe_copy (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_COPY;
}

static void
describe_fill (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_FILL;
  command->data = ((Fill *) job)->pattern;
  command->n_data = sizeof ((Fill *) job)->pattern;
}

GschedJob *
gsched_fill (GschedBatch *batch, GschedTouch to, const guint8 pattern[8])
{
  static const GschedJobClass fill_class = { .describe = describe_fill };
  GschedPool *pool = to.replica->pool;
  Fill *fill = gsched_batch_add (batch, gsched_job_new (batch->engine, &fill_class, sizeof (Fill), 1));

  fill->job.unit = pool->kind == GSCHED_MEMORY_KIND_DEVICE ? pool->unit : batch->engine->units[GSCHED_HOST];
  fill->job.cost_us =
      (float) (fill->job.unit->speed.launch_us + gsched_bytes_us (to.size, fill->job.unit->speed.bytes_per_us));
  memcpy (fill->pattern, pattern, sizeof fill->pattern);
  to.access = GSCHED_ACCESS_WRITE;
  to.flags |= GSCHED_TOUCH_REPLACES;
  gsched_job_touch (&fill->job, to);
  return &fill->job;
}

/* A GPU that has a view of one end copies within its own pool. */
static guint
find_pool (GschedReplica *replica, const GschedReplica *other)
{
  return gsched_replica_is_viewed (replica, other->pool) ? other->pool->index : replica->pool->index;
}

/* The legs from the last to the first. */
static guint
find_legs (const GschedModel *model, guint from, guint to, GschedLeg *legs)
{
  guint count = 0;

  if (from == to)
    legs[count++] = (GschedLeg){ from, gsched_queue (gsched_pool_is_own (to) ? gsched_pool_device (to) : GSCHED_HOST,
                                                     GSCHED_QUEUE_COMPUTE) };
  for (; to != from; to = legs[count++].source)
    legs[count] = gsched_model_last_leg (model, from, to);
  return count;
}

static GschedJob *
add_leg (GschedBatch *batch, GschedLeg leg, GschedTouch from, GschedTouch to, GschedJob *earlier)
{
  static const GschedJobClass copy_class = { .describe = describe_copy, .is_copy = TRUE };
  GschedJob *job = gsched_batch_add (batch, gsched_job_new (batch->engine, &copy_class, sizeof (GschedJob), 2));

  job->unit = batch->engine->units[gsched_queue_device (leg.queue)];
  job->queue = gsched_queue_kind (leg.queue);
  job->cost_us =
      (float) (job->unit->speed.launch_us + gsched_bytes_us (to.size, job->queue == GSCHED_QUEUE_COMPUTE
                                                                          ? job->unit->speed.bytes_per_us / 2
                                                                          : job->unit->speed.upload_bytes_per_us));
  from.access = GSCHED_ACCESS_READ;
  to.access = GSCHED_ACCESS_WRITE;
  to.flags |= GSCHED_TOUCH_REPLACES;
  if (earlier != NULL)
    gsched_job_follow (job, earlier, GSCHED_EDGE_DATA);
  gsched_job_touch (job, from);
  gsched_job_touch (job, to);
  return job;
}

gboolean
gsched_transfer (GschedBatch *batch, GschedTouch from, GschedTouch to, GschedJob *gate, GschedJob *join, GError **error)
{
  GschedLeg legs[MAX_LEGS] = { 0 };
  guint n_legs = find_legs (gsched_engine_peek_model (batch->engine), find_pool (from.replica, to.replica),
                            find_pool (to.replica, from.replica), legs);
  guint64 piece = n_legs > 1 ? PIECE_BYTES : to.size, ring = MIN (to.size, RING_PIECES * PIECE_BYTES);
  GschedReplica *rings[MAX_LEGS] = { 0 };
  gboolean has_rings = TRUE;

  for (guint leg = 0; has_rings && leg + 1 < n_legs; leg++)
    has_rings = (rings[leg] = gsched_replica_new (batch, gsched_engine_get_pool (batch->engine, legs[leg].source), ring,
                                                  error)) != NULL;

  for (guint64 done = 0; has_rings && done < to.size; done += piece)
    {
      GschedTouch source = { from.replica, from.offset + done, MIN (piece, to.size - done), .flags = from.flags };
      GschedJob *job = gate;

      for (guint leg = n_legs; leg-- > 0;)
        {
          GschedTouch target = { to.replica, to.offset + done, source.size, .flags = to.flags };

          if (leg > 0)
            target =
                (GschedTouch){ rings[leg - 1], done % ring, source.size, .flags = to.flags & GSCHED_TOUCH_CARRIES };
          job = add_leg (batch, legs[leg], source, target, job);
          source = (GschedTouch){ target.replica, target.offset, target.size, .flags = from.flags };
        }
      gsched_job_follow (join, job, GSCHED_EDGE_DATA);
    }

  for (guint leg = 0; leg < MAX_LEGS; leg++)
    if (rings[leg] != NULL)
      gsched_replica_drop (batch, rings[leg]);
  return has_rings;
}
