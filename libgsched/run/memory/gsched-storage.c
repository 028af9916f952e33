/* Replicates, migrates and evicts the bytes of storages.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-storage.h"

#include "run/memory/gsched-shared-memory.h"

/* What malloc() gives, and so what a C kernel may assume of borrowed bytes. */
#define BORROWED_ALIGNMENT 16

typedef struct
{
  GschedJob job;
  GschedReplica *replica;
} Arrival;

/* Whether its pool may move it elsewhere. */
static gboolean
is_resident (const GschedReplica *replica)
{
  return replica->pool->kind == GSCHED_MEMORY_KIND_DEVICE && !replica->is_borrowed;
}

static gboolean
is_volatile (const GschedStorage *storage)
{
  return G_UNLIKELY (storage->anchor != NULL) && gsched_shared_memory_is_volatile (storage->anchor->share);
}

static void
attach (GschedStorage *storage, GschedReplica *replica)
{
  if (replica->pulse == NULL && storage->pulse != NULL)
    replica->pulse = gsched_shared_ref (storage->pulse);
  replica->storage = storage;
  replica->next = storage->replicas;
  storage->replicas = replica;
  if (is_resident (replica))
    g_queue_push_tail_link (&replica->pool->residents, &replica->resident);
}

static void
detach (GschedTransaction *batch, GschedReplica *replica)
{
  GschedReplica **link = &replica->storage->replicas;

  while (*link != replica)
    link = &(*link)->next;
  *link = replica->next;
  replica->storage = NULL;
  if (is_resident (replica))
    g_queue_unlink (&replica->pool->residents, &replica->resident);
  gsched_replica_drop (batch, replica);
}

GschedStorage *
gsched_storage_new (GschedEngine *engine, guint64 size, GschedContents contents)
{
  GschedStorage *storage = gsched_shared_new (GschedStorage);

  storage->engine = gsched_engine_ref (engine);
  storage->size = size;
  storage->contents = contents;
  storage->pulse = contents != GSCHED_CONTENTS_SCRATCH ? gsched_pending_writes_new () : NULL;
  return storage;
}

static GschedStorage *
storage_new_around (GschedReplica *replica)
{
  GschedStorage *storage = gsched_storage_new (replica->pool->unit->engine, replica->size, GSCHED_CONTENTS_UNSPECIFIED);

  attach (storage, replica);
  return storage;
}

GschedStorage *
gsched_storage_new_anchored (GschedReplica *anchor)
{
  GschedStorage *storage = storage_new_around (anchor);

  storage->anchor = gsched_replica_ref (anchor);
  return storage;
}

GschedStorage *
gsched_storage_new_from_bytes (GschedEngine *engine, GBytes *bytes, gboolean is_file)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (bytes, &size);
  GBytes *aligned = (guintptr) data % BORROWED_ALIGNMENT == 0 ? g_bytes_ref (bytes) : g_bytes_new (data, size);

  GschedBorrowedMemory loan = { .memory = (gpointer) g_bytes_get_data (aligned, NULL),
                                .is_file = is_file && aligned == bytes,
                                .release = (GDestroyNotify) g_bytes_unref,
                                .data = aligned };

  return storage_new_around (gsched_replica_new_borrowed (gsched_engine_get_pool (engine, GSCHED_HOST), size, &loan));
}

GschedStorage *
gsched_storage_ref (GschedStorage *storage)
{
  return gsched_shared_ref (storage);
}

void
gsched_storage_discard (GschedTransaction *batch, GschedStorage *storage)
{
  while (storage->replicas != NULL)
    detach (batch, storage->replicas);
}

static void
storage_clear (gpointer data)
{
  GschedStorage *storage = data;
  GschedTransaction batch;

  if (!gsched_engine_check_process (storage->engine, NULL))
    return;

  gsched_transaction_begin (&batch, storage->engine, GSCHED_PRIORITY_NORMAL);
  gsched_storage_discard (&batch, storage);
  gsched_transaction_end (&batch);
  g_clear_pointer (&storage->anchor, gsched_replica_unref);
  g_clear_pointer (&storage->pulse, gsched_pending_writes_unref);
  g_clear_error (&storage->loss);
  gsched_engine_unref (storage->engine);
}

void
gsched_storage_unref (GschedStorage *storage)
{
  gsched_shared_unref (storage, storage_clear);
}

GschedStorage *
gsched_storage_share_constant (GschedEngine *engine, GBytes *bytes, gboolean is_file)
{
  GschedStorage *storage;
  GSCHED_LOCKED (&engine->order_lock);

  storage = g_hash_table_lookup (engine->constants, bytes);
  if (storage == NULL)
    {
      storage = gsched_storage_new_from_bytes (engine, bytes, is_file);
      g_hash_table_insert (engine->constants, g_bytes_ref (bytes), storage);
    }
  storage->n_plans++;
  return storage;
}

void
gsched_storage_unshare_constant (GschedStorage *storage, GBytes *bytes)
{
  GschedEngine *engine = storage->engine;
  gboolean is_last;

  if (!gsched_engine_check_process (engine, NULL))
    return;

  gsched_lock (&engine->order_lock);
  is_last = --storage->n_plans == 0;
  if (is_last)
    g_hash_table_remove (engine->constants, bytes);
  gsched_unlock (&engine->order_lock);
  if (!is_last)
    return;

  gsched_storage_unref (storage);
  g_bytes_unref (bytes);
}

static const GError *
find_defect (GschedReplica *replica)
{
  return replica->breakage != NULL ? replica->breakage : replica->pool->unit->failure;
}

/* The last replica is no good, so the storage goes back to the one that it was copied from. The writes in between fail.
 */
static void
fall_back (GschedTransaction *batch, GschedStorage *storage, GschedReplica *replica)
{
  const GError *error = find_defect (replica);
  guint64 start = storage->size, end = 0;

  for (; replica != NULL && find_defect (replica) != NULL; replica = replica->origin)
    {
      start = MIN (start, replica->written_start);
      end = MAX (end, replica->written_end);
      if (replica->origin == NULL && storage->loss == NULL &&
          (replica->breakage == NULL || start < end || replica->was_copied))
        storage->loss = g_error_copy (error);
    }
  if (replica == NULL)
    return;

  gsched_replica_reclaim (gsched_replica_ref (replica));
  attach (storage, replica);
  if (start < end)
    gsched_replica_spoil (&(GschedResourceUse){ replica, start, end - start }, error);
}

/* Drops the replicas that are broken, on a lost device, or perhaps out of date. */
static void
mend (GschedTransaction *batch, GschedStorage *storage)
{
  gboolean are_stale = is_volatile (storage) && storage->refreshed_batch != batch->number;

  if (are_stale)
    storage->refreshed_batch = batch->number;
  for (GschedReplica *replica = storage->replicas, *next; replica != NULL; replica = next)
    {
      next = replica->next;
      if (G_LIKELY (find_defect (replica) == NULL && (!are_stale || replica == storage->anchor)))
        continue;
      detach (batch, replica);
      if (storage->replicas == NULL && storage->contents != GSCHED_CONTENTS_SCRATCH)
        fall_back (batch, storage, replica);
    }
}

static GschedReplica *
find_replica (const GschedStorage *storage, const GschedPool *pool)
{
  GschedReplica *replica = storage->replicas;

  while (replica != NULL && replica->pool != pool)
    replica = replica->next;
  return replica;
}

static GschedReplica *
find_nearest (GschedTransaction *batch, const GschedStorage *storage, const GschedPool *pool)
{
  const GschedMachineModel *model = gsched_engine_peek_model (batch->engine);
  GschedReplica *best = storage->replicas;

  for (GschedReplica *replica = best; replica != NULL; replica = replica->next)
    if (gsched_machine_model_count_legs (model, replica->pool->index, pool->index) <=
        gsched_machine_model_count_legs (model, best->pool->index, pool->index))
      best = replica;
  return best;
}

GschedPool *
gsched_storage_find_pool (GschedTransaction *batch, GschedStorage *storage, GschedPool *wanted)
{
  mend (batch, storage);
  return storage->replicas != NULL ? find_nearest (batch, storage, wanted)->pool : wanted;
}

guint32
gsched_storage_get_residence (GschedStorage *storage)
{
  guint32 devices = 0;
  GSCHED_LOCKED (&storage->engine->order_lock);

  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    for (guint unit = 0; unit < storage->engine->n_units; unit++)
      if (gsched_replica_is_at_hand (replica, storage->engine->units[unit]))
        devices |= GSCHED_BIT (unit);
  return devices;
}

void
gsched_storage_reserve (GschedTransaction *batch, GschedStorage *storage, const GschedPool *pool)
{
  GschedReplica *replica = find_replica (storage, pool);

  if (replica != NULL)
    replica->last_batch = batch->number;
}

/* Moves a replica out of a GPU's pool, to where the GPU gets it back soonest. */
static gboolean
evict (GschedTransaction *batch, GschedReplica *replica)
{
  GschedStorage *storage = replica->storage;
  GschedPool *pool = replica->pool;

  mend (batch, storage);
  if (replica->storage == NULL)
    return TRUE;
  if (storage->contents != GSCHED_CONTENTS_SCRATCH && storage->replicas->next == NULL &&
      (gsched_pool_is_mapped (pool) ||
       gsched_storage_acquire (batch, storage, &pool->unit->staging, GSCHED_INTENT_READ, NULL) == NULL) &&
      gsched_storage_acquire (batch, storage, gsched_engine_get_pool (batch->engine, GSCHED_HOST), GSCHED_INTENT_READ,
                              NULL) == NULL)
    return FALSE;
  if (replica->storage != NULL)
    detach (batch, replica);
  return TRUE;
}

/* Frees @bytes of a pool if it can: first what needs no copy, then the least recently used. Returns whether it freed
 * any. */
static gboolean
make_room (GschedTransaction *batch, GschedPool *pool, guint64 bytes)
{
  guint64 before = pool->committed;

  for (guint may_copy = 0; may_copy < 2; may_copy++)
    for (GList *link = pool->residents.head, *next; link != NULL && pool->committed + bytes > before; link = next)
      {
        GschedReplica *replica = link->data;

        next = link->next;
        if (replica->last_batch != batch->number && replica->n_leases == 0 &&
            (may_copy || replica->storage->contents == GSCHED_CONTENTS_SCRATCH ||
             replica->storage->replicas->next != NULL))
          evict (batch, replica);
      }
  return pool->committed < before;
}

static GschedReplica *
add_replica (GschedTransaction *batch, GschedPool *pool, guint64 size, GError **error)
{
  guint64 bytes = gsched_pool_round_up (pool, size), budget = pool->budget;
  GschedReplica *replica;

  if (bytes <= budget && pool->committed + bytes > budget)
    make_room (batch, pool, pool->committed + bytes - budget);
  replica = gsched_replica_new (batch, pool, size, NULL);
  /* The driver may have less than the budget says. */
  if (replica == NULL && pool->committed + bytes <= budget)
    make_room (batch, pool, bytes);
  return replica != NULL ? replica : gsched_replica_new (batch, pool, size, error);
}

static void
arrive (GschedJob *job, const GError *error)
{
  GschedReplica *replica = ((Arrival *) job)->replica;
  GschedReplica *origin = replica->origin;

  /* After a failure the origin stays, for the storage to fall back on. */
  if (error == NULL)
    {
      gsched_lock (&job->engine->order_lock);
      replica->origin = NULL;
      gsched_unlock (&job->engine->order_lock);
      gsched_replica_unref (origin);
    }
  else
    gsched_replica_detain (origin);
  gsched_replica_unref (replica);
}

static gboolean
migrate (GschedTransaction *batch, GschedReplica *from, GschedReplica *to, GError **error)
{
  static const GschedJobClass arrival_class = { .ended = arrive };
  Arrival *arrival =
      gsched_transaction_add (batch, gsched_job_new (batch->engine, &arrival_class, sizeof (Arrival), 0));

  arrival->replica = gsched_replica_ref (to);
  to->origin = gsched_replica_ref (from);
  to->was_copied = TRUE;
  if (batch->intake == NULL && gsched_shared_memory_is_volatile (from->share))
    batch->intake = gsched_transaction_add (batch, gsched_job_new_join (batch->engine));
  return gsched_transfer (batch, (GschedResourceUse){ from, 0, from->size, .flags = GSCHED_USE_UNCHECKED },
                          (GschedResourceUse){ to, 0, to->size, .flags = GSCHED_USE_CARRIES | GSCHED_USE_ESTABLISHES },
                          gsched_shared_memory_is_volatile (from->share) ? batch->intake : NULL, &arrival->job, error);
}

static gboolean
establish (GschedTransaction *batch, GschedStorage *storage, GschedReplica *replica, GError **error)
{
  static const guint8 zeros[8] = { 0 };
  GschedResourceUse whole = { replica, 0, storage->size, .flags = GSCHED_USE_ESTABLISHES };

  if (storage->replicas != NULL && storage->contents != GSCHED_CONTENTS_SCRATCH)
    return migrate (batch, find_nearest (batch, storage, replica->pool), replica, error);
  if (storage->loss != NULL)
    {
      gsched_replica_spoil (&(GschedResourceUse){ replica, 0, storage->size }, storage->loss);
      replica->was_copied = TRUE;
      g_clear_error (&storage->loss);
    }
  else if (storage->contents == GSCHED_CONTENTS_ZEROS)
    gsched_fill (batch, whole, zeros);
  return TRUE;
}

static gboolean
check_anchor (GschedReplica *anchor, GschedIntent intent, GError **error)
{
  return gsched_propagate_copy (error, find_defect (anchor)) &&
         (intent == GSCHED_INTENT_READ || anchor->loan.is_writable ||
          gsched_fail (error, INVALID, "The buffer cannot be written: its file descriptor is read-only"));
}

GschedReplica *
gsched_storage_acquire (
    GschedTransaction *batch, GschedStorage *storage, GschedPool *pool, GschedIntent intent, GError **error)
{
  GschedReplica *present, *replica;

  mend (batch, storage);
  if (G_UNLIKELY (storage->anchor != NULL) && !check_anchor (storage->anchor, intent, error))
    return NULL;
  if (G_UNLIKELY (storage->anchor != NULL) && gsched_replica_is_viewed (storage->anchor, pool))
    return storage->anchor;

  replica = present = find_replica (storage, pool);
  if (present == NULL || (intent != GSCHED_INTENT_READ && present->is_borrowed && !present->loan.is_writable))
    {
      replica = add_replica (batch, pool, storage->size, error);
      if (replica == NULL)
        return NULL;
      if (storage->pulse != NULL)
        replica->pulse = gsched_shared_ref (storage->pulse);
      if (intent == GSCHED_INTENT_REPLACE)
        return replica;
      if (!establish (batch, storage, replica, error))
        {
          gsched_replica_drop (batch, replica);
          return NULL;
        }
      if (present != NULL)
        detach (batch, present);
      attach (storage, replica);
    }
  else if (is_resident (replica) && pool->residents.tail != &replica->resident)
    {
      g_queue_unlink (&pool->residents, &replica->resident);
      g_queue_push_tail_link (&pool->residents, &replica->resident);
    }
  replica->last_batch = batch->number;
  return replica;
}

void
gsched_storage_renounce (GschedTransaction *batch, GschedReplica *replica)
{
  if (replica->storage == NULL)
    gsched_replica_drop (batch, replica);
}

/* If the copy cannot even be planned, the bytes that it should have brought are marked. */
static void
copy_back (GschedTransaction *batch, GschedExtent extent, GschedReplica *from, GschedReplica *to, GschedJob *join)
{
  static const GschedJobClass failure_class = { 0 };
  GschedResourceUse target = { to, extent.offset, extent.size, GSCHED_ACCESS_WRITE,
                               GSCHED_USE_CARRIES | GSCHED_USE_ANNOUNCED };
  /* Others cannot see marks, so the bytes of failed work must not reach them. */
  gboolean is_checked = to->share != NULL && (gsched_shared_memory_is_volatile (to->share) || !from->was_copied);
  g_autoptr (GError) error = NULL;
  GschedJob *failure;

  if (gsched_transfer (
          batch,
          (GschedResourceUse){ from, extent.offset, extent.size, .flags = is_checked ? 0 : GSCHED_USE_UNCHECKED },
          target, NULL, join, &error))
    return;

  failure = gsched_transaction_add (batch, gsched_job_new (batch->engine, &failure_class, sizeof (GschedJob), 1));
  gsched_job_set_error (failure, error);
  gsched_job_add_use (failure, target);
  gsched_job_depend_on (join, failure, GSCHED_EDGE_DATA);
}

void
gsched_storage_commit (GschedTransaction *batch, GschedExtent extent, GschedReplica *replica, GschedJob *join)
{
  GschedStorage *storage = extent.storage;

  /* Two slices of one storage were written in different pools, and the first commit chose the replica that stays. */
  if (storage->committed_batch == batch->number && replica->storage == NULL)
    {
      for (GschedReplica *kept = storage->replicas; kept != NULL; kept = kept->next)
        copy_back (batch, extent, replica, kept, join);
      return;
    }
  storage->committed_batch = batch->number;
  if (replica->storage == NULL)
    attach (storage, replica);
  g_clear_error (&storage->loss);
  replica->written_start = MIN (replica->written_start, extent.offset);
  replica->written_end = MAX (replica->written_end, extent.offset + extent.size);

  for (GschedReplica *other = storage->replicas, *next; other != NULL; other = next)
    {
      next = other->next;
      if (other != replica && other == storage->anchor)
        copy_back (batch, extent, replica, other, join);
      else if (other != replica)
        detach (batch, other);
    }
}
