/* A copy between two pools has up to three hops: down from one GPU, across the host, and up to another. With several
 * hops it goes in pieces through a small ring buffer between each two, so that the hops overlap.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-transfer.h"

#include "run/job/gsched-strided-use.h"
#include "run/memory/gsched-import.h"

#define MAX_HOPS 3

/* A piece takes 170 µs at 48 GB/s, against 15 µs to submit it. */
#define PIECE_BYTES (8 * GSCHED_MIB)
#define RING_PIECES 4

/* A GPU's copy engine starts anew for each row, so a box of many short rows goes to a kernel on the compute queue. */
#define LONG_ROW_BYTES (32 * GSCHED_KIB)
#define FEW_ROWS 16

/* Up to this size a download takes less time than the 10 to 19 µs of passing a result to another queue. */
#define SMALL_DOWNLOAD_BYTES (64 * GSCHED_KIB)

/* A shorter copy takes mostly the time of its submission, so it is not measured. */
#define MEASURED_BYTES (4 * GSCHED_MIB)

typedef struct
{
  GschedJob job;
  guint8 pattern[8];
} FillJob;

typedef struct
{
  GschedJob job;
  GschedDeviceState *device;
} CopyJob;

/* The way of one transfer. */
typedef struct
{
  GschedMemoryManager *memory;
  guint n_hops;
  GschedHop hops[MAX_HOPS];       /* from the last to the first */
  GschedReplica *rings[MAX_HOPS]; /* what each hop but the first reads */
} Route;

static void
describe_fill (GschedJob *job, GschedCommand *command)
{
  FillJob *self = (FillJob *) job;

  command->kind = GSCHED_COMMAND_FILL;
  command->data = self->pattern;
  command->n_data = sizeof self->pattern;
}

GschedJob *
gsched_add_fill (GschedTransaction *transaction, GschedResourceUse to, const guint8 pattern[8])
{
  static const GschedJobClass fill_class = { .describe = describe_fill };
  const GschedPool *pool = gsched_use_get_replica (&to)->pool;
  FillJob *self = gsched_transaction_add_job (transaction, &fill_class, sizeof (FillJob), 1);
  const GschedDeviceState *device = pool->device;

  gsched_assert (to.access == GSCHED_ACCESS_WRITE);

  /* Staging memory is the host's to fill. */
  if (pool->kind == GSCHED_MEMORY_KIND_STAGING)
    device = pool->memory->devices->items[GSCHED_HOST];

  self->job.runner = device->runner;
  self->job.cost_us = (float) gsched_cost_command_us (&device->speed, gsched_cost_traffic (to.size, to.access));
  memcpy (self->pattern, pattern, sizeof self->pattern);
  to.flags |= GSCHED_USE_REPLACES;
  gsched_job_add_use (&self->job, to);
  return &self->job;
}

static void
describe_copy (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_COPY;
}

static void
copy_measured (GschedJob *job, double elapsed_us)
{
  gsched_cost_history_add_copy (&((CopyJob *) job)->device->history, job->queue, job->uses[0].size, elapsed_us);
}

/* Adds one hop of one piece, which waits for @earlier unless that is NULL. */
static GschedJob *
add_copy (GschedTransaction *transaction, guint queue, GschedResourceUse from, GschedResourceUse to, GschedJob *earlier)
{
  static const GschedJobClass plain_class = { .describe = describe_copy, .is_copy = TRUE };
  static const GschedJobClass measured_class = { .describe = describe_copy,
                                                 .measured = copy_measured,
                                                 .is_copy = TRUE };
  GschedDeviceState *device = gsched_use_get_replica (&to)->pool->memory->devices->items[gsched_queue_device (queue)];
  /* A wait wakes in time for a GPU's copy only if it knows when that is due, and a guess can be four times too long. */
  gboolean is_measured = device->adapter != NULL && to.size >= MEASURED_BYTES;
  CopyJob *self =
      gsched_transaction_add_job (transaction, is_measured ? &measured_class : &plain_class, sizeof (CopyJob), 2);
  GschedJob *job = &self->job;

  gsched_assert (device->runner != NULL);

  self->device = device;
  job->runner = device->runner;
  job->queue = gsched_queue_kind (queue);
  if (is_measured)
    job->cost_us = gsched_cost_history_estimate_copy (&device->history, &device->speed, job->queue, to.size);
  else
    job->cost_us = (float) gsched_cost_copy_us (&device->speed, job->queue, to.size);

  if (earlier != NULL)
    gsched_job_depend_on (job, earlier, GSCHED_EDGE_DATA);
  to.flags |= GSCHED_USE_REPLACES;
  gsched_job_add_use (job, from);
  gsched_job_add_use (job, to);
  return job;
}

/* The index of the pool in which one end of a copy counts as lying. A GPU that has a view of it copies within its own.
 */
static guint
find_pool (GschedReplica *replica, const GschedReplica *other_end)
{
  if (gsched_replica_import_into_pool (replica, other_end->pool))
    return other_end->pool->index;
  return replica->pool->index;
}

static void
add_hop (Route *route, GschedHop hop)
{
  gsched_assert (route->n_hops < MAX_HOPS);

  route->hops[route->n_hops++] = hop;
}

/* A GPU copies within its own pool, and the host within any other. */
static GschedHop
hop_within (guint pool)
{
  guint device = gsched_pool_is_own (pool) ? gsched_pool_device (pool) : GSCHED_HOST;

  return (GschedHop){ .source = pool, .queue = gsched_queue (device, GSCHED_QUEUE_COMPUTE) };
}

/* The model has the host copy to and from a pool that it maps. At a copy-only end, the GPU then adds a hop. */
static gboolean
needs_own_hop (const GschedReplica *end, guint pool)
{
  return end->is_copy_only && end->pool->index == pool && gsched_pool_is_mapped (end->pool);
}

static void
find_hops (Route *route, GschedReplica *source, GschedReplica *target)
{
  const GschedMachineModel *model = gsched_memory_manager_get_model_locked (route->memory);
  guint from = find_pool (source, target);
  guint to = find_pool (target, source);

  if (from == to)
    {
      add_hop (route, hop_within (to));
      return;
    }

  if (needs_own_hop (target, to))
    add_hop (route, hop_within (to));
  for (guint pool = to; pool != from; pool = route->hops[route->n_hops - 1].source)
    add_hop (route, gsched_machine_model_last_hop (model, from, pool));
  if (needs_own_hop (source, from))
    add_hop (route, hop_within (from));
}

/* A small result that is still to be written follows its kernel on the compute queue. One that is there already does
 * not, since it would wait behind other work. */
static void
hasten_small_download (GschedHop *first, GschedResourceUse from)
{
  const GschedPendingWrites *writes = from.resource->pending_writes;
  gboolean is_awaited = writes != NULL && atomic_load (&writes->count) > 0;

  if (is_awaited && from.size <= SMALL_DOWNLOAD_BYTES && gsched_queue_kind (first->queue) == GSCHED_QUEUE_DOWNLOAD)
    first->queue = gsched_queue (gsched_queue_device (first->queue), GSCHED_QUEUE_COMPUTE);
}

static gboolean
add_rings (GschedTransaction *transaction, Route *route, guint64 size, GError **error)
{
  for (guint hop = 0; hop + 1 < route->n_hops; hop++)
    {
      GschedPool *pool = &route->memory->pools[route->hops[hop].source];

      route->rings[hop] = gsched_replica_new (transaction, pool, MIN (size, RING_PIECES * PIECE_BYTES), error);
      if (route->rings[hop] == NULL)
        return FALSE;
    }
  return TRUE;
}

/* The copies hold the rings for as long as they need them. */
static void
drop_rings (GschedTransaction *transaction, const Route *route)
{
  for (guint hop = 0; hop < MAX_HOPS; hop++)
    if (route->rings[hop] != NULL)
      gsched_replica_drop (transaction, route->rings[hop]);
}

/* Adds the hops of the piece that starts @done bytes into the transfer, and returns the last. */
static GschedJob *
add_piece (GschedTransaction *transaction,
           const Route *route,
           GschedResourceUse from,
           GschedResourceUse to,
           guint64 done,
           GschedJob *gate)
{
  GschedJob *job = gate;

  for (guint hop = route->n_hops - 1; hop > 0; hop--)
    {
      GschedReplica *ring = route->rings[hop - 1];
      guint64 offset = done % ring->size;

      job = add_copy (transaction, route->hops[hop].queue, from,
                      gsched_replica_use (ring, offset, to.size, GSCHED_ACCESS_WRITE, to.flags & GSCHED_USE_CARRIES),
                      job);
      from = gsched_replica_use (ring, offset, to.size, GSCHED_ACCESS_READ, from.flags);
    }
  return add_copy (transaction, route->hops[0].queue, from, to, job);
}

static GschedResourceUse
cut_piece (GschedResourceUse whole, guint64 done, guint64 piece_bytes)
{
  whole.offset += done;
  whole.size = MIN (piece_bytes, whole.size - done);
  return whole;
}

gboolean
gsched_add_transfer (GschedTransaction *transaction,
                     GschedResourceUse from,
                     GschedResourceUse to,
                     GschedJob *gate,
                     GschedJob *join,
                     GError **error)
{
  Route route = { .memory = gsched_use_get_replica (&to)->pool->memory };
  guint64 piece_bytes;
  gboolean has_rings;

  gsched_assert (from.access == GSCHED_ACCESS_READ && to.access == GSCHED_ACCESS_WRITE && from.size == to.size);
  gsched_assert (from.resource != to.resource || !gsched_ranges_overlap (from.offset, from.size, to.offset, to.size));

  find_hops (&route, gsched_use_get_replica (&from), gsched_use_get_replica (&to));
  hasten_small_download (&route.hops[route.n_hops - 1], from);
  has_rings = add_rings (transaction, &route, to.size, error);

  piece_bytes = route.n_hops > 1 ? PIECE_BYTES : to.size;
  for (guint64 done = 0; has_rings && done < to.size; done += piece_bytes)
    {
      GschedJob *last = add_piece (transaction, &route, cut_piece (from, done, piece_bytes),
                                   cut_piece (to, done, piece_bytes), done, gate);

      gsched_job_depend_on (join, last, GSCHED_EDGE_DATA);
    }

  drop_rings (transaction, &route);
  return has_rings;
}

/* Boxes */

static void
describe_box (GschedJob *job, GschedCommand *command)
{
  command->kind = GSCHED_COMMAND_COPY;
  command->data = (const guint8 *) &((GschedBoxJob *) job)->box;
  command->n_data = sizeof (GschedBox);
}

/* Narrows a use to the rows that it holds of one side of a box. */
static GschedResourceUse
narrow_to_box (GschedResourceUse use, const GschedBox *box, GschedBoxSide side)
{
  gsched_assert (box->offsets[side] + gsched_box_get_span (box, side) <= use.size);

  use.offset += box->offsets[side];
  use.size = gsched_box_get_span (box, side);
  return use;
}

/* As add_copy(), for a box within @from and @to. */
static GschedJob *
add_box_copy (GschedTransaction *transaction,
              guint queue,
              GschedResourceUse from,
              GschedResourceUse to,
              const GschedBox *box,
              GschedJob *earlier)
{
  /* It does not count as a copy, since it may have a kernel to compile and many rows to record. */
  static const GschedJobClass box_class = { .describe = describe_box };
  GschedDeviceState *device = gsched_use_get_replica (&to)->pool->memory->devices->items[gsched_queue_device (queue)];
  gboolean has_short_rows = box->row_bytes < LONG_ROW_BYTES && gsched_box_count_rows (box) > FEW_ROWS;
  GschedBoxJob *self;

  from = narrow_to_box (from, box, GSCHED_BOX_FROM);
  to = narrow_to_box (to, box, GSCHED_BOX_TO);
  if (box->n_axes == 0)
    return add_copy (transaction, queue, from, to, earlier);

  self = gsched_transaction_add_job (transaction, &box_class, sizeof (GschedBoxJob), 2);
  self->box = *box;
  memset (self->box.offsets, 0, sizeof self->box.offsets);
  self->job.runner = device->runner;
  self->job.queue = gsched_queue_kind (queue);
  self->job.cost_us = (float) gsched_cost_copy_us (&device->speed, self->job.queue, gsched_box_count_bytes (box));
  if (device->adapter != NULL && has_short_rows)
    self->job.queue = GSCHED_QUEUE_COMPUTE;

  if (earlier != NULL)
    gsched_job_depend_on (&self->job, earlier, GSCHED_EDGE_DATA);
  if (!gsched_box_is_packed (box, GSCHED_BOX_FROM))
    from.flags |= GSCHED_USE_STRIDED;
  if (!gsched_box_is_packed (box, GSCHED_BOX_TO))
    to.flags |= GSCHED_USE_STRIDED;
  to.flags |= GSCHED_USE_REPLACES;
  gsched_job_add_use (&self->job, from);
  gsched_job_add_use (&self->job, to);
  return &self->job;
}

/* As add_piece(). The first hop packs the rows at @ring_offset, and the last one unpacks them. */
static GschedJob *
add_box_piece (GschedTransaction *transaction,
               const Route *route,
               GschedResourceUse from,
               GschedResourceUse to,
               GschedBox piece,
               guint64 ring_offset,
               GschedJob *gate)
{
  guint64 bytes = gsched_box_count_bytes (&piece);
  GschedJob *job = gate;

  for (guint hop = route->n_hops - 1; hop > 0; hop--)
    {
      GschedReplica *ring = route->rings[hop - 1];
      GschedBox packing = gsched_box_pack (&piece, GSCHED_BOX_TO);

      job = add_box_copy (transaction, route->hops[hop].queue, from,
                          gsched_replica_use (ring, ring_offset, bytes, GSCHED_ACCESS_WRITE, 0), &packing, job);
      from = gsched_replica_use (ring, ring_offset, bytes, GSCHED_ACCESS_READ, 0);
      piece = gsched_box_pack (&piece, GSCHED_BOX_FROM);
    }
  return add_box_copy (transaction, route->hops[0].queue, from, to, &piece, job);
}

gboolean
gsched_add_box_transfer (GschedTransaction *transaction,
                         GschedResourceUse from,
                         GschedResourceUse to,
                         const GschedBox *box,
                         GschedJob *gate,
                         GschedJob *join,
                         GError **error)
{
  Route route = { .memory = gsched_use_get_replica (&to)->pool->memory };
  guint64 size = gsched_box_count_bytes (box);
  guint64 ring_offset = 0;
  gboolean has_rings;

  gsched_assert (from.access == GSCHED_ACCESS_READ && to.access == GSCHED_ACCESS_WRITE && size > 0);

  find_hops (&route, gsched_use_get_replica (&from), gsched_use_get_replica (&to));
  has_rings = add_rings (transaction, &route, size, error);

  for (guint64 done = 0; has_rings && done < size;)
    {
      GschedBox piece = gsched_box_cut (box, done, route.n_hops > 1 ? PIECE_BYTES : size);
      guint64 bytes = gsched_box_count_bytes (&piece);

      /* Pieces end where rows do, so their sizes differ. */
      if (route.n_hops > 1 && ring_offset + bytes > route.rings[0]->size)
        ring_offset = 0;
      gsched_job_depend_on (join, add_box_piece (transaction, &route, from, to, piece, ring_offset, gate),
                            GSCHED_EDGE_DATA);
      ring_offset += bytes;
      done += bytes;
    }

  drop_rings (transaction, &route);
  return has_rings;
}
