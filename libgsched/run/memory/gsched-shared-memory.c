/* Imports shared memory into GPUs, and keeps to the fences on a dma-buf.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-shared-memory.h"

#include <poll.h>

typedef struct
{
  GschedJob *job;
  gboolean heeds_errors; /* it reads what the fences' work wrote */
} Deferral;

static GschedBlock *
import (const GschedSharedMemory *share, GschedDeviceState *unit, GschedImportPath path, GError **error)
{
  const GschedForeignMemory *memory = &share->memory;
  GschedImport request = { memory->fd, path == GSCHED_IMPORT_PATH_HOST_POINTER ? memory->mapped : NULL, memory->size,
                           memory->mapped == NULL && unit->adapter->shares_memory };
  guint64 alignment = MAX (unit->adapter->limits.alignment, unit->adapter->limits.uniform_alignment);

  if (memory->offset % alignment != 0)
    return gsched_fail_null (error, UNSUPPORTED, "The offset is not a multiple of %" G_GUINT64_FORMAT, alignment);
  if (memory->size > unit->adapter->limits.max_allocation)
    return gsched_fail_null (error, UNSUPPORTED, "It is larger than maxMemoryAllocationSize");
  return unit->backend->klass->import (unit->backend, &request, error);
}

static gboolean
try_path (GschedSharedMemory *share, GschedDeviceState *unit, GschedImportPath path)
{
  g_autoptr (GError) error = NULL;

  share->views[unit->index] = import (share, unit, path, &error);
  if (error != NULL)
    g_debug ("%s does not import a buffer's %s: %s", unit->id,
             path == GSCHED_IMPORT_PATH_DMA_BUF ? "dma-buf" : "address", error->message);
  return error == NULL;
}

static GschedImportPath
choose_path (GschedSharedMemory *share, GschedDeviceState *unit)
{
  /* The host expects to reach all that is in the pool of a GPU which shares its memory. */
  if (share->memory.mapped == NULL && gsched_pool_is_mapped (&unit->own))
    return GSCHED_IMPORT_PATH_COPY;
  if (unit->adapter == NULL)
    return GSCHED_IMPORT_PATH_MAPPING;
  if (share->memory.is_dma_buf && try_path (share, unit, GSCHED_IMPORT_PATH_DMA_BUF))
    return GSCHED_IMPORT_PATH_DMA_BUF;
  /* A copy of wrapped memory stays good, and a GPU reads its own memory far faster than the host's.
   * Drivers pin pages for writing, and NVIDIA's refuses its next allocations after it has failed to. */
  if (share->memory.mapped != NULL && share->memory.is_writable &&
      (gsched_shared_memory_is_volatile (share) || unit->adapter->shares_memory) &&
      try_path (share, unit, GSCHED_IMPORT_PATH_HOST_POINTER))
    return GSCHED_IMPORT_PATH_HOST_POINTER;
  return GSCHED_IMPORT_PATH_COPY;
}

GschedImportPath
gsched_shared_memory_reach (GschedReplica *replica, GschedDeviceState *unit)
{
  GschedSharedMemory *share = replica->share;

  if (share->paths[unit->index] != GSCHED_IMPORT_PATH_NONE)
    return share->paths[unit->index];

  GSCHED_LOCKED (&share->lock);
  if (share->paths[unit->index] == GSCHED_IMPORT_PATH_NONE)
    share->paths[unit->index] = choose_path (share, unit);
  return share->paths[unit->index];
}

gboolean
gsched_replica_is_viewed (GschedReplica *replica, const GschedPool *pool)
{
  return replica != NULL && replica->share != NULL && pool->kind == GSCHED_MEMORY_KIND_DEVICE &&
         gsched_shared_memory_reach (replica, pool->unit) != GSCHED_IMPORT_PATH_COPY;
}

/* Returns the unit whose view is the only way to the memory. */
static GschedDeviceState *
find_importer (GschedEngine *engine, GschedSharedMemory *share, const GschedDeviceState *owner, GError **error)
{
  g_autoptr (GString) reasons = g_string_new (NULL);

  gsched_engine_list_gpus (engine);
  for (guint index = 1; index < engine->n_units; index++)
    {
      GschedDeviceState *unit = engine->units[index];
      g_autoptr (GError) cause = NULL;

      if (owner != NULL && unit != owner)
        continue;
      if (gsched_device_state_open (unit, &cause))
        share->views[index] = import (share, unit, GSCHED_IMPORT_PATH_DMA_BUF, &cause);
      if (cause == NULL)
        {
          share->paths[index] = GSCHED_IMPORT_PATH_DMA_BUF;
          return unit;
        }
      g_string_append_printf (reasons, ". %s: %s", unit->id, cause->message);
    }
  return gsched_fail_null (error, UNSUPPORTED, "The dma-buf cannot be mapped, and no GPU imports it%s", reasons->str);
}

GschedReplica *
gsched_replica_new_shared (GschedEngine *engine,
                           const GschedForeignMemory *memory,
                           guint64 size,
                           const GschedBorrowedMemory *loan,
                           GschedDeviceState *owner,
                           GError **error)
{
  GschedSharedMemory *share = g_new0 (GschedSharedMemory, 1);
  GschedReplica *replica;
  GschedDeviceState *home;

  share->memory = *memory;
  home = memory->is_dma_buf && memory->mapped == NULL ? find_importer (engine, share, owner, error)
                                                      : engine->units[GSCHED_HOST];
  if (home == NULL)
    {
      gsched_shared_memory_free (share);
      return NULL;
    }
  replica = gsched_replica_new_borrowed (&home->own, size, loan);
  replica->share = share;
  replica->offset = memory->offset;
  replica->borrowed = (GschedBlock){ .size = memory->size, .mapped = memory->mapped };
  replica->block = gsched_replica_get_block (replica, home);
  return replica;
}

void
gsched_shared_memory_free (GschedSharedMemory *share)
{
  for (guint index = 0; index < GSCHED_MAX_DEVICES; index++)
    if (share->views[index] != NULL)
      share->views[index]->backend->klass->free_block (share->views[index]);
  gsched_foreign_memory_close (&share->memory);
  g_free (share);
}

static int
find_dma_buf (const GschedResourceUse *touch)
{
  const GschedSharedMemory *share = touch->replica != NULL ? touch->replica->share : NULL;

  return share != NULL && share->memory.is_dma_buf ? share->memory.fd : -1;
}

static gboolean
goes_through_mapping (const GschedResourceUse *touch, const GschedDeviceState *unit)
{
  return find_dma_buf (touch) >= 0 && touch->replica->share->memory.mapped != NULL &&
         (unit == NULL || unit->adapter == NULL ||
          touch->replica->share->paths[unit->index] == GSCHED_IMPORT_PATH_HOST_POINTER);
}

gboolean
gsched_use_begin_access (const GschedResourceUse *touch, const GschedDeviceState *unit, GError **error)
{
  return !goes_through_mapping (touch, unit) ||
         gsched_dma_buf_begin_access (find_dma_buf (touch), touch->access, error);
}

gboolean
gsched_use_end_access (const GschedResourceUse *touch, const GschedDeviceState *unit, GError **error)
{
  return !goes_through_mapping (touch, unit) || gsched_dma_buf_end_access (find_dma_buf (touch), touch->access, error);
}

static void
resume (int fd, const GError *error, gpointer data)
{
  g_autofree Deferral *deferral = data;
  g_autoptr (GError) cause = NULL;

  if (error == NULL && deferral->heeds_errors)
    gsched_sync_file_check (fd, &cause);
  gsched_job_release (deferral->job, error != NULL ? error : cause);
}

/* The job comes back here each time, since others may add fences while it waits. */
gboolean
gsched_job_defer_to_fences (GschedJob *job)
{
  for (const GschedResourceUse *touch = job->touches; job->error == NULL && touch < job->touches + job->n_uses; touch++)
    {
      g_autoptr (GError) error = NULL;
      int dma_buf = find_dma_buf (touch), fences, fd;

      if (dma_buf < 0 || gsched_dma_buf_is_idle (dma_buf, touch->access))
        continue;
      fences = gsched_dma_buf_get_fences (dma_buf, touch->access);
      fd = fences >= 0 ? fences : gsched_duplicate_fd (dma_buf, &error);
      if (fd < 0)
        {
          gsched_job_set_error (job, error);
          break;
        }
      gsched_job_hold (job);
      gsched_fd_watcher_add (
          job->engine->watcher, fd, fences >= 0 ? POLLIN : gsched_dma_buf_idle_events (touch->access), NULL, resume,
          g_memdup2 (&(Deferral){ job, fences >= 0 && (touch->access & GSCHED_ACCESS_READ) }, sizeof (Deferral)));
      return TRUE;
    }
  return FALSE;
}

void
gsched_job_attach_fence (const GschedJob *job, int sync_file)
{
  for (const GschedResourceUse *touch = job->touches; touch < job->touches + job->n_uses; touch++)
    if (find_dma_buf (touch) >= 0)
      gsched_dma_buf_add_fence (find_dma_buf (touch), touch->access, sync_file);
}
