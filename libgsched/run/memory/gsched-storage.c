/* Keeps a storage's list of replicas, and fills new ones from it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-storage.h"

#include "run/memory/gsched-conversion.h"
#include "run/memory/gsched-transfer.h"

/* What malloc() gives, and so what a C kernel may assume of borrowed bytes. */
#define BORROWED_ALIGNMENT 16

/* A job that ends when a new replica has been copied. */
typedef struct
{
  GschedJob job;
  GschedReplica *replica;
} CopiedJob;

void
gsched_storage_attach (GschedStorage *storage, GschedReplica *replica)
{
  gsched_assert (replica->storage == NULL && replica->size == storage->size);
  gsched_assert (replica->resource.pending_writes == storage->pending_writes);

  replica->storage = storage;
  replica->next = storage->replicas;
  storage->replicas = replica;
  if (gsched_replica_is_evictable (replica))
    g_queue_push_tail_link (&replica->pool->evictable, &replica->evictable_link);
}

void
gsched_storage_detach (GschedTransaction *transaction, GschedReplica *replica)
{
  GschedReplica **link = &replica->storage->replicas;

  while (*link != replica)
    link = &(*link)->next;
  *link = replica->next;
  replica->storage = NULL;

  if (gsched_replica_is_evictable (replica))
    g_queue_unlink (&replica->pool->evictable, &replica->evictable_link);
  gsched_replica_drop (transaction, replica);
}

void
gsched_storage_discard (GschedTransaction *transaction, GschedStorage *storage)
{
  while (storage->replicas != NULL)
    gsched_storage_detach (transaction, storage->replicas);
}

GschedStorage *
gsched_storage_new (GschedMemoryManager *memory, guint64 size, GschedContents contents)
{
  GschedStorage *storage = gsched_refcounted_new (GschedStorage);

  storage->memory = gsched_memory_manager_ref (memory);
  storage->size = size;
  storage->contents = contents;
  if (contents != GSCHED_CONTENTS_SCRATCH)
    storage->pending_writes = gsched_pending_writes_new ();
  return storage;
}

GschedStorage *
gsched_storage_new_image_arena (GschedMemoryManager *memory, guint64 size, guint64 alignment)
{
  GschedStorage *storage = gsched_storage_new (memory, size, GSCHED_CONTENTS_SCRATCH);

  gsched_assert (alignment > 0);

  storage->image_alignment = alignment;
  return storage;
}

/* A borrowed replica is in no pool's list, so this needs no lock. */
static GschedStorage *
storage_new_around (GschedReplica *replica)
{
  GschedStorage *storage = gsched_storage_new (replica->pool->memory, replica->size, GSCHED_CONTENTS_UNSPECIFIED);

  gsched_assert (replica->is_borrowed);

  replica->resource.pending_writes = gsched_refcounted_ref (storage->pending_writes);
  gsched_storage_attach (storage, replica);
  return storage;
}

GschedStorage *
gsched_storage_new_shared (GschedReplica *replica)
{
  GschedStorage *storage = storage_new_around (replica);

  storage->shared_replica = gsched_replica_ref (replica);
  return storage;
}

GschedStorage *
gsched_storage_new_from_bytes (GschedMemoryManager *memory, GBytes *bytes, gboolean is_file)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (bytes, &size);
  gboolean is_aligned = (guintptr) data % BORROWED_ALIGNMENT == 0;
  GBytes *aligned = is_aligned ? g_bytes_ref (bytes) : g_bytes_new (data, size);
  GschedBorrowedMemory borrowed = {
    .memory = (gpointer) g_bytes_get_data (aligned, NULL),
    .is_file = is_file && is_aligned,
    .release = (GDestroyNotify) g_bytes_unref,
    .data = aligned,
  };

  return storage_new_around (gsched_replica_new_borrowed (&memory->pools[GSCHED_HOST], size, &borrowed));
}

GschedStorage *
gsched_storage_ref (GschedStorage *storage)
{
  return gsched_refcounted_ref (storage);
}

static void
storage_clear (gpointer data)
{
  GschedStorage *storage = data;
  GschedTransaction transaction;

  if (!gsched_job_system_check_process (storage->memory->system, NULL))
    return;

  gsched_transaction_begin (&transaction, storage->memory->system, GSCHED_PRIORITY_NORMAL);
  gsched_storage_discard (&transaction, storage);
  gsched_transaction_end (&transaction);

  g_clear_pointer (&storage->shared_replica, gsched_replica_unref);
  g_clear_pointer (&storage->pending_writes, gsched_pending_writes_unref);
  g_clear_error (&storage->loss);
  gsched_memory_manager_unref (storage->memory);
}

void
gsched_storage_unref (GschedStorage *storage)
{
  gsched_refcounted_unref (storage, storage_clear);
}

GschedStorage *
gsched_storage_share_constant (GschedMemoryManager *memory, GBytes *bytes, gboolean is_file)
{
  GSCHED_LOCKED (&memory->system->order_lock);
  GschedStorage *storage = g_hash_table_lookup (memory->constants, bytes);

  if (storage == NULL)
    {
      storage = gsched_storage_new_from_bytes (memory, bytes, is_file);
      g_hash_table_insert (memory->constants, g_bytes_ref (bytes), storage);
    }
  storage->n_plans++;
  return storage;
}

void
gsched_storage_unshare_constant (GschedStorage *storage, GBytes *bytes)
{
  GschedMemoryManager *memory = storage->memory;
  gboolean is_last;

  if (!gsched_job_system_check_process (memory->system, NULL))
    return;

  gsched_lock (&memory->system->order_lock);
  gsched_assert (storage->n_plans > 0);
  storage->n_plans--;
  is_last = storage->n_plans == 0;
  if (is_last)
    g_hash_table_remove (memory->constants, bytes);
  gsched_unlock (&memory->system->order_lock);

  if (!is_last)
    return;
  gsched_storage_unref (storage);
  g_bytes_unref (bytes);
}

gboolean
gsched_storage_check_writable (const GschedStorage *storage, GError **error)
{
  if (storage->shared_replica != NULL && !storage->shared_replica->borrowed.is_writable)
    return gsched_fail (error, INVALID, "The buffer cannot be written: its %s is read-only",
                        storage->shared_replica->resource.shared->memory.fd >= 0 ? "file descriptor" : "memory");
  return TRUE;
}

guint32
gsched_storage_get_residence (GschedStorage *storage)
{
  const GschedDeviceList *devices = storage->memory->devices;
  guint32 residence = 0;
  GSCHED_LOCKED (&storage->memory->system->order_lock);

  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    for (guint device = 0; device < devices->count; device++)
      if (gsched_replica_is_reachable (replica, devices->items[device]))
        residence |= GSCHED_BIT (device);
  return residence;
}

guint64
gsched_storage_get_id_locked (GschedStorage *storage)
{
  gsched_assert_locked (&storage->memory->system->order_lock);

  if (storage->id == 0)
    storage->id = ++storage->memory->last_storage_id;
  return storage->id;
}

gboolean
gsched_storage_is_sound_locked (const GschedStorage *storage)
{
  gsched_assert_locked (&storage->memory->system->order_lock);

  for (const GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    if (replica->resource.has_failed_ranges || gsched_resource_get_defect (&replica->resource) != NULL)
      return FALSE;
  return storage->loss == NULL;
}

GschedReplica *
gsched_storage_find_replica (const GschedStorage *storage, const GschedPool *pool, const GschedImageType *image)
{
  gsched_assert_locked (&storage->memory->system->order_lock);

  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    if (replica->pool == pool && gsched_replica_has_layout (replica, image) && !replica->is_copy_only)
      return replica;
  return NULL;
}

GschedReplica *
gsched_storage_find_nearest (const GschedStorage *storage, const GschedPool *pool)
{
  const GschedMachineModel *model = gsched_memory_manager_get_model_locked (storage->memory);
  GschedReplica *best = NULL;
  guint best_distance = G_MAXUINT;

  /* Of equals the oldest wins, which is the likeliest to be there already. */
  for (GschedReplica *replica = storage->replicas; replica != NULL; replica = replica->next)
    {
      guint n_hops = gsched_machine_model_count_hops (model, replica->pool->index, pool->index);
      guint distance = 2 * n_hops + gsched_replica_is_image (replica); /* a conversion counts as half a hop */

      if (distance <= best_distance)
        {
          best = replica;
          best_distance = distance;
        }
    }
  return best;
}

/* The storage's last replica, @bad, is no good. So it goes back to the replica that this was copied from, and the
 * writes since that copy count as failed. */
static void
restore_origin (GschedTransaction *transaction, GschedStorage *storage, GschedReplica *bad)
{
  const GError *error = gsched_resource_get_defect (&bad->resource);
  guint64 start = storage->size;
  guint64 end = 0;
  gboolean is_intact = TRUE;

  /* The origin may itself be a copy that never arrived. */
  for (;;)
    {
      start = MIN (start, bad->written_start);
      end = MAX (end, bad->written_end);
      if (bad->resource.was_updated)
        is_intact = FALSE;
      if (bad->origin == NULL || gsched_resource_get_defect (&bad->origin->resource) == NULL)
        break;
      bad = bad->origin;
    }

  if (bad->origin == NULL)
    {
      /* A new storage whose first replica never got memory has lost nothing. */
      gboolean had_contents = bad->resource.breakage == NULL || start < end || bad->was_copied;

      if (had_contents && storage->loss == NULL)
        storage->loss = g_error_copy (error);
      return;
    }

  gsched_replica_undrop (transaction, bad->origin);
  gsched_storage_attach (storage, bad->origin);

  /* Earlier work on the origin may still be waiting, and must neither meet the mark nor clear it. */
  if (start < end)
    {
      GschedExtent written = { .storage = storage, .offset = start, .size = end - start };

      gsched_add_failed_write (transaction, bad->origin, written, is_intact ? 0 : GSCHED_USE_FRESH, error);
    }
}

void
gsched_storage_drop_bad_replicas (GschedTransaction *transaction, GschedStorage *storage)
{
  GschedReplica *shared = storage->shared_replica;
  gboolean are_copies_stale = FALSE;

  gsched_assert_locked (&transaction->system->order_lock);

  if (G_UNLIKELY (shared != NULL) && gsched_shared_memory_is_volatile (shared->resource.shared))
    {
      are_copies_stale = storage->refreshed_transaction != transaction->number;
      storage->refreshed_transaction = transaction->number;
    }

  for (GschedReplica *replica = storage->replicas, *next; replica != NULL; replica = next)
    {
      gboolean is_stale = are_copies_stale && replica != shared;

      next = replica->next;
      if (G_LIKELY (!is_stale && gsched_resource_get_defect (&replica->resource) == NULL))
        continue;

      gsched_storage_detach (transaction, replica);
      if (storage->replicas == NULL && storage->contents != GSCHED_CONTENTS_SCRATCH)
        restore_origin (transaction, storage, replica);
    }
}

static void
copied_ended (GschedJob *job, const GError *error)
{
  GschedReplica *replica = ((CopiedJob *) job)->replica;
  GschedReplica *origin = replica->origin;

  if (error == NULL)
    {
      gsched_lock (&job->system->order_lock);
      replica->origin = NULL;
      gsched_unlock (&job->system->order_lock);
      gsched_replica_unref (origin);
    }
  else
    {
      /* The origin stays, for restore_origin(). */
      gsched_replica_postpone_freeing (origin);
    }
  gsched_replica_unref (replica);
}

/* Copies all of @from, with its failed ranges. */
static gboolean
copy_replica (GschedTransaction *transaction, GschedReplica *from, GschedReplica *to, GError **error)
{
  static const GschedJobClass copied_class = { .ended = copied_ended };
  CopiedJob *copied = gsched_transaction_add_job (transaction, &copied_class, sizeof (CopiedJob), 0);
  GschedJob *gate = NULL;

  copied->replica = gsched_replica_ref (to);
  to->origin = gsched_replica_ref (from);
  to->was_copied = TRUE;

  if (gsched_shared_memory_is_volatile (from->resource.shared))
    {
      if (transaction->copy_gate == NULL)
        transaction->copy_gate = gsched_transaction_add_join (transaction);
      gate = transaction->copy_gate;
    }

  return gsched_add_converting_transfer (
      transaction, gsched_replica_use (from, 0, from->size, GSCHED_ACCESS_READ, GSCHED_USE_UNCHECKED),
      gsched_replica_use (to, 0, to->size, GSCHED_ACCESS_WRITE, GSCHED_USE_CARRIES | GSCHED_USE_ESTABLISHES), gate,
      &copied->job, error);
}

static gboolean
initialize_replica (GschedTransaction *transaction, GschedStorage *storage, GschedReplica *replica, GError **error)
{
  static const guint8 zeros[8] = { 0 };
  GschedResourceUse whole = gsched_replica_use (replica, 0, storage->size, GSCHED_ACCESS_WRITE, 0);

  if (storage->replicas != NULL && storage->contents != GSCHED_CONTENTS_SCRATCH)
    return copy_replica (transaction, gsched_storage_find_nearest (storage, replica->pool), replica, error);

  if (gsched_replica_is_image (replica))
    gsched_add_image_start (transaction, replica, storage->contents == GSCHED_CONTENTS_ZEROS && storage->loss == NULL);

  /* The loss becomes a failed range, which a later write can replace in part. */
  if (storage->loss != NULL)
    {
      gsched_use_mark_failed (&whole, storage->loss, FALSE);
      replica->was_copied = TRUE;
      g_clear_error (&storage->loss);
    }
  else if (storage->contents == GSCHED_CONTENTS_ZEROS && !gsched_replica_is_image (replica))
    {
      whole.flags = GSCHED_USE_ESTABLISHES;
      gsched_add_fill (transaction, whole, zeros);
    }
  return TRUE;
}

gboolean
gsched_storage_replicate (GschedTransaction *transaction,
                          GschedStorage *storage,
                          GschedReplica *replica,
                          GError **error)
{
  GschedReplica *superseded = gsched_storage_find_replica (storage, replica->pool, replica->resource.image);

  if (!initialize_replica (transaction, storage, replica, error))
    {
      gsched_replica_drop (transaction, replica);
      return FALSE;
    }

  if (superseded != NULL)
    gsched_storage_detach (transaction, superseded);
  gsched_storage_attach (storage, replica);
  return TRUE;
}

GschedReplica *
gsched_storage_new_replica (GschedTransaction *transaction,
                            GschedStorage *storage,
                            GschedPool *pool,
                            const GschedReplicaRequest *request,
                            GError **error)
{
  GschedReplica *replica = gsched_replica_new_full (transaction, pool, request, error);

  if (replica != NULL && storage->pending_writes != NULL)
    replica->resource.pending_writes = gsched_refcounted_ref (storage->pending_writes);
  return replica;
}
