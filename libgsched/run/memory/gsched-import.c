/* Chooses the way by which each device reaches shared memory: as a dma-buf, by its address, or through a copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-import.h"

/* What the offset of memory must be a multiple of, for the GPU's kernels to use it in place. */
static guint64
get_binding_alignment (const GschedDeviceState *gpu)
{
  const GschedLimits *limits = &gpu->adapter->limits;

  return MAX (MAX (limits->alignment, limits->uniform_alignment), GSCHED_TEXEL_ALIGNMENT);
}

static GschedBlock *
make_view (const GschedForeignMemory *foreign, GschedDeviceState *gpu, GschedImportPath path, GError **error)
{
  GschedImport request = {
    .fd = foreign->fd,
    .pointer = path == GSCHED_IMPORT_PATH_HOST_POINTER ? foreign->mapped : NULL,
    .size = foreign->size,
    /* The host expects to reach all that is in the pool of a GPU which shares its memory. */
    .tries_to_map = foreign->mapped == NULL && gpu->adapter->shares_memory,
  };

  if (foreign->size > gpu->adapter->limits.max_allocation)
    return gsched_fail_null (error, UNSUPPORTED, "It is larger than maxMemoryAllocationSize");
  return gpu->backend->klass->import (gpu->backend, &request, error);
}

static gboolean
try_path (GschedSharedMemory *shared, GschedDeviceState *gpu, GschedImportPath path)
{
  g_autoptr (GError) error = NULL;

  if (shared->memory.offset % get_binding_alignment (gpu) == 0)
    shared->views[gpu->index] = make_view (&shared->memory, gpu, path, &error);
  else
    (void) gsched_fail (&error, UNSUPPORTED, "The offset is not a multiple of %" PRIu64, get_binding_alignment (gpu));
  if (error != NULL)
    g_debug ("%s does not import a buffer's %s: %s", gpu->id,
             path == GSCHED_IMPORT_PATH_DMA_BUF ? "dma-buf" : "address", error->message);
  return error == NULL;
}

static gboolean
should_import_address (const GschedSharedMemory *shared, const GschedDeviceState *gpu)
{
  /* Drivers pin pages for writing, and NVIDIA's refuses its next allocations after it has failed to. */
  if (shared->memory.mapped == NULL || !shared->memory.is_writable)
    return FALSE;
  /* A copy of wrapped memory mostly stays good, and a discrete GPU reads its own memory far faster than the host's. */
  return shared->memory.fd >= 0 || gpu->adapter->shares_memory;
}

static GschedImportPath
choose_path_locked (GschedSharedMemory *shared, GschedDeviceState *device)
{
  gboolean has_mapped_pool = device->adapter == NULL || device->adapter->shares_memory;

  gsched_assert_locked (&shared->lock);

  /* The host expects to reach all that is in such a pool. */
  if (has_mapped_pool && shared->memory.mapped == NULL)
    return GSCHED_IMPORT_PATH_COPY;
  if (device->adapter == NULL)
    return GSCHED_IMPORT_PATH_MAPPING;

  if (shared->memory.is_dma_buf && try_path (shared, device, GSCHED_IMPORT_PATH_DMA_BUF))
    return GSCHED_IMPORT_PATH_DMA_BUF;
  if (should_import_address (shared, device) && try_path (shared, device, GSCHED_IMPORT_PATH_HOST_POINTER))
    return GSCHED_IMPORT_PATH_HOST_POINTER;
  return GSCHED_IMPORT_PATH_COPY;
}

GschedImportPath
gsched_replica_import (GschedReplica *replica, GschedDeviceState *device)
{
  GschedSharedMemory *shared = replica->resource.shared;

  gsched_assert (shared != NULL && device->backend != NULL);

  if (shared->paths[device->index] == GSCHED_IMPORT_PATH_NONE)
    {
      GSCHED_LOCKED (&shared->lock);

      if (shared->paths[device->index] == GSCHED_IMPORT_PATH_NONE)
        shared->paths[device->index] = choose_path_locked (shared, device);
    }
  return shared->paths[device->index];
}

gboolean
gsched_replica_import_into_pool (GschedReplica *replica, const GschedPool *pool)
{
  if (replica->resource.shared == NULL || pool->kind != GSCHED_MEMORY_KIND_DEVICE)
    return FALSE;
  return gsched_replica_import (replica, pool->device) != GSCHED_IMPORT_PATH_COPY;
}

/* For a dma-buf that the host cannot map. Returns the GPU whose view is then the only way to it. */
static GschedDeviceState *
find_importer (GschedDeviceList *devices, GschedSharedMemory *shared, const GschedDeviceState *owner, GError **error)
{
  g_autoptr (GString) reasons = g_string_new (NULL);

  gsched_device_list_add_gpus (devices);
  for (guint index = 1; index < devices->count; index++)
    {
      GschedDeviceState *gpu = devices->items[index];
      g_autoptr (GError) cause = NULL;

      if (owner != NULL && gpu != owner)
        continue;
      if (gsched_device_state_open (gpu, &cause))
        shared->views[index] = make_view (&shared->memory, gpu, GSCHED_IMPORT_PATH_DMA_BUF, &cause);
      if (cause == NULL)
        return gpu;
      g_string_append_printf (reasons, ". %s: %s", gpu->id, cause->message);
    }
  return gsched_fail_null (error, UNSUPPORTED, "The dma-buf cannot be mapped, and no GPU imports it%s", reasons->str);
}

GschedReplica *
gsched_replica_new_shared (GschedMemoryManager *memory,
                           const GschedForeignMemory *foreign,
                           guint64 size,
                           const GschedBorrowedMemory *borrowed,
                           GschedDeviceState *owner,
                           GError **error)
{
  GschedSharedMemory *shared = gsched_shared_memory_new (foreign);
  GschedDeviceState *home = memory->devices->items[GSCHED_HOST];
  GschedReplica *replica;

  if (foreign->is_dma_buf && foreign->mapped == NULL)
    home = find_importer (memory->devices, shared, owner, error);
  if (home == NULL)
    {
      gsched_shared_memory_free (shared);
      return NULL;
    }

  replica = gsched_replica_new_borrowed (gsched_memory_manager_get_own_pool (memory, home), size, borrowed);
  replica->borrowed_block = (GschedBlock){ .size = foreign->size, .mapped = foreign->mapped };
  replica->resource.shared = shared;
  replica->resource.offset = foreign->offset;
  replica->resource.block = gsched_resource_get_block (&replica->resource, home->index);
  if (home->index != GSCHED_HOST)
    {
      gboolean lacks_mapping = gsched_pool_is_mapped (replica->pool) && replica->resource.block->mapped == NULL;

      replica->is_copy_only = lacks_mapping || foreign->offset % get_binding_alignment (home) != 0;
      shared->paths[home->index] = replica->is_copy_only ? GSCHED_IMPORT_PATH_COPY : GSCHED_IMPORT_PATH_DMA_BUF;
    }
  return replica;
}

static gboolean
can_export (const GschedDeviceState *device, guint64 size)
{
  if (device == NULL || device->adapter == NULL)
    return FALSE;
  return (device->adapter->interop & GSCHED_INTEROP_EXPORT_DMA_BUF) && size <= device->adapter->limits.max_allocation;
}

int
gsched_allocate_exportable (GschedDeviceState *preferred, guint64 size, GschedDeviceState **owner, GError **error)
{
  guint64 allocated = MAX (size, 1); /* there is no empty dma-buf */

  if (can_export (preferred, size))
    {
      int fd = preferred->backend->klass->export(preferred->backend, allocated, NULL);

      if (fd >= 0)
        {
          *owner = preferred;
          return fd;
        }
    }

  *owner = NULL;
  return gsched_dma_buf_allocate (allocated, error);
}
