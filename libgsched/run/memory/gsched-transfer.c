/* A copy that passes through staging memory goes in pieces round a small ring, so that its legs overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-transfer.h"

#include "run/memory/gsched-shared-memory.h"

/* A piece takes 170 µs at 48 GB/s, against 15 µs to submit it. */
#define PIECE_BYTES (8 * GSCHED_MIB)
#define RING_PIECES 4
/* Down from one GPU, across the host, and up to another. */
#define MAX_LEGS 3
/* A shorter copy takes mostly the time of its submission. */
#define MEASURED_BYTES (4 * GSCHED_MIB)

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
gsched_fill (GschedTransaction *batch, GschedResourceUse to, const guint8 pattern[8])
{
  static const GschedJobClass fill_class = { .describe = describe_fill };
  GschedPool *pool = to.replica->pool;
  Fill *fill = gsched_transaction_add (batch, gsched_job_new (batch->engine, &fill_class, sizeof (Fill), 1));

  fill->job.unit = pool->kind == GSCHED_MEMORY_KIND_DEVICE ? pool->unit : batch->engine->units[GSCHED_HOST];
  fill->job.cost_us =
      (float) (fill->job.unit->speed.launch_us + gsched_bytes_us (to.size, fill->job.unit->speed.bytes_per_us));
  memcpy (fill->pattern, pattern, sizeof fill->pattern);
  to.access = GSCHED_ACCESS_WRITE;
  to.flags |= GSCHED_USE_REPLACES;
  gsched_job_add_use (&fill->job, to);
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
find_legs (const GschedMachineModel *model, guint from, guint to, GschedLeg *legs)
{
  guint count = 0;

  if (from == to)
    legs[count++] = (GschedLeg){ from, gsched_queue (gsched_pool_is_own (to) ? gsched_pool_device (to) : GSCHED_HOST,
                                                     GSCHED_QUEUE_COMPUTE) };
  for (; to != from; to = legs[count++].source)
    legs[count] = gsched_machine_model_last_leg (model, from, to);
  return count;
}

/* The history has the time for a byte of each queue's copies, for each power of two of their size. */
static guint64
find_rate_key (const GschedJob *job, guint64 size)
{
  return gsched_hash_mix (gsched_hash_mix (GSCHED_COMMAND_COPY, job->queue), g_bit_storage (size));
}

static void
copy_measured (GschedJob *job, double elapsed_us)
{
  guint64 size = job->touches[0].size;

  gsched_engine_note_cost (job->engine, find_rate_key (job, size), job->unit->index,
                           (float) (elapsed_us / (double) size));
}

static double
guess_copy_us (const GschedJob *job, guint64 size)
{
  const GschedSpeed *speed = &job->unit->speed;
  double link_bytes_per_us =
      job->queue == GSCHED_QUEUE_UPLOAD ? speed->upload_bytes_per_us : speed->download_bytes_per_us;

  return speed->launch_us +
         gsched_bytes_us (size, job->queue == GSCHED_QUEUE_COMPUTE ? speed->bytes_per_us / 2 : link_bytes_per_us);
}

/* A wait wakes in time for a GPU's copy only if it knows when that is due, and a guess can be four times too long. */
static GschedJob *
add_copy (GschedTransaction *batch, guint queue, guint64 size)
{
  static const GschedJobClass plain_class = { .describe = describe_copy, .is_copy = TRUE };
  static const GschedJobClass measured_class = { .describe = describe_copy,
                                                 .measured = copy_measured,
                                                 .is_copy = TRUE };
  GschedDeviceState *unit = batch->engine->units[gsched_queue_device (queue)];
  gboolean is_measured = unit->adapter != NULL && size >= MEASURED_BYTES;
  GschedJob *job = gsched_transaction_add (
      batch, gsched_job_new (batch->engine, is_measured ? &measured_class : &plain_class, sizeof (GschedJob), 2));
  float byte_us;

  job->unit = unit;
  job->queue = gsched_queue_kind (queue);
  if (is_measured && gsched_engine_recall_cost (batch->engine, find_rate_key (job, size), unit->index, &byte_us))
    job->cost_us = byte_us * (float) size;
  else
    job->cost_us = (float) guess_copy_us (job, size);
  return job;
}

static GschedJob *
add_leg (GschedTransaction *batch, GschedLeg leg, GschedResourceUse from, GschedResourceUse to, GschedJob *earlier)
{
  GschedJob *job = add_copy (batch, leg.queue, to.size);

  from.access = GSCHED_ACCESS_READ;
  to.access = GSCHED_ACCESS_WRITE;
  to.flags |= GSCHED_USE_REPLACES;
  if (earlier != NULL)
    gsched_job_depend_on (job, earlier, GSCHED_EDGE_DATA);
  gsched_job_add_use (job, from);
  gsched_job_add_use (job, to);
  return job;
}

gboolean
gsched_transfer (GschedTransaction *batch,
                 GschedResourceUse from,
                 GschedResourceUse to,
                 GschedJob *gate,
                 GschedJob *join,
                 GError **error)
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
      GschedResourceUse source = { from.replica, from.offset + done, MIN (piece, to.size - done), .flags = from.flags };
      GschedJob *job = gate;

      for (guint leg = n_legs; leg-- > 0;)
        {
          GschedResourceUse target = { to.replica, to.offset + done, source.size, .flags = to.flags };

          if (leg > 0)
            target =
                (GschedResourceUse){ rings[leg - 1], done % ring, source.size, .flags = to.flags & GSCHED_USE_CARRIES };
          job = add_leg (batch, legs[leg], source, target, job);
          source = (GschedResourceUse){ target.replica, target.offset, target.size, .flags = from.flags };
        }
      gsched_job_depend_on (join, job, GSCHED_EDGE_DATA);
    }

  for (guint leg = 0; leg < MAX_LEGS; leg++)
    if (rings[leg] != NULL)
      gsched_replica_drop (batch, rings[leg]);
  return has_rings;
}
