/* Keeps to the fences on a dma-buf.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-implicit-sync.h"

#include <poll.h>

static int
get_dma_buf (const GschedResourceUse *use)
{
  gsched_assert (gsched_use_is_of_dma_buf (use));

  return use->resource->shared->memory.fd;
}

gboolean
gsched_use_is_busy (const GschedResourceUse *use)
{
  return gsched_use_is_of_dma_buf (use) && !gsched_dma_buf_is_idle (get_dma_buf (use), use->access);
}

gboolean
gsched_use_get_fence (const GschedResourceUse *use, GschedImplicitFence *fence, GError **error)
{
  int sync_file = gsched_dma_buf_export_sync_file (get_dma_buf (use), use->access);

  if (sync_file >= 0)
    {
      *fence = (GschedImplicitFence){ .fd = sync_file, .events = POLLIN, .is_sync_file = TRUE };
      return TRUE;
    }

  /* Before Linux 6.0 the fences cannot be taken out, but the dma-buf itself can be polled. */
  *fence = (GschedImplicitFence){
    .fd = gsched_duplicate_fd (get_dma_buf (use), error),
    .events = gsched_dma_buf_idle_events (use->access),
  };
  return fence->fd >= 0;
}

void
gsched_use_add_fence (const GschedResourceUse *use, int sync_file)
{
  if (gsched_use_is_of_dma_buf (use))
    gsched_dma_buf_import_sync_file (get_dma_buf (use), use->access, sync_file);
}

static gboolean
goes_through_mapping (const GschedResourceUse *use, guint device)
{
  const GschedSharedMemory *shared;

  if (!gsched_use_is_of_dma_buf (use))
    return FALSE;

  shared = use->resource->shared;
  return shared->memory.mapped != NULL &&
         (device == GSCHED_HOST || shared->paths[device] == GSCHED_IMPORT_PATH_HOST_POINTER);
}

gboolean
gsched_use_begin_access (const GschedResourceUse *use, guint device, GError **error)
{
  if (!goes_through_mapping (use, device))
    return TRUE;
  return gsched_dma_buf_begin_access (get_dma_buf (use), use->access, error);
}

gboolean
gsched_use_end_access (const GschedResourceUse *use, guint device, GError **error)
{
  if (!goes_through_mapping (use, device))
    return TRUE;
  return gsched_dma_buf_end_access (get_dma_buf (use), use->access, error);
}
