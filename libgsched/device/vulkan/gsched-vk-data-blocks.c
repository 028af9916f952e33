/* Gives a recording memory for bytes that the host writes once and the device reads: uniform blocks, and the texels of
 * a fill.
 *
 * The device hands out its current data block from the front to the back, and each recording that got a part holds a
 * reference to it. Submitting makes the host's writes visible, so they need no barrier.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A thousand usual uniform blocks, so that allocating costs each well under a microsecond. */
#define DATA_BLOCK_BYTES (256 * GSCHED_KIB)

struct _GschedVkDataBlock
{
  GschedBlock *block;
  guint64 used; /* only for the submitting thread */
};

static void
data_block_clear (gpointer self)
{
  gsched_vk_free_block (((GschedVkDataBlock *) self)->block);
}

void
gsched_vk_data_block_unref (GschedVkDataBlock *self)
{
  gsched_refcounted_unref (self, data_block_clear);
}

/* Makes the device's current block one with room for @size bytes. */
static gboolean
make_room (GschedVkDevice *device, guint64 size, GError **error)
{
  GschedVkDataBlock *current = device->data_block;
  GschedBlock *block;

  if (current != NULL)
    {
      /* Once no recording holds it, all of it is free. */
      if (atomic_load (gsched_refcounted_count (current)) == 1)
        current->used = 0;
      if (current->used + size <= current->block->size)
        return TRUE;
    }

  block = gsched_vk_allocate (&device->backend, GSCHED_MEMORY_KIND_STAGING, MAX (size, DATA_BLOCK_BYTES), error);
  if (block == NULL)
    return FALSE;
  g_clear_pointer (&device->data_block, gsched_vk_data_block_unref);
  device->data_block = gsched_refcounted_new (GschedVkDataBlock);
  device->data_block->block = block;
  return TRUE;
}

gboolean
gsched_vk_store_data (GschedVkRecorder *recorder, const guint8 *data, guint64 n_data, GschedRegion *region)
{
  GschedVkDevice *device = recorder->device;
  GschedVkRecording *recording = recorder->recording;
  guint64 room = gsched_align_up (region->size, MAX (device->backend.alignment, GSCHED_TEXEL_ALIGNMENT));
  GschedVkDataBlock *current;

  gsched_assert (n_data <= region->size && region->size > 0);

  if (!make_room (device, room, recorder->error))
    return FALSE;
  current = device->data_block;
  if (recording->data_blocks.len == 0 || *gsched_vector_last (&recording->data_blocks) != current)
    gsched_vector_push (&recording->data_blocks, gsched_refcounted_ref (current));

  region->block = current->block;
  region->offset = current->used;
  region->access = GSCHED_ACCESS_READ_WRITE;
  current->used += room;
  memset (gsched_region_pointer (region), 0, region->size);
  if (n_data > 0)
    memcpy (gsched_region_pointer (region), data, n_data);
  return gsched_region_sync (region, GSCHED_ACCESS_WRITE, recorder->error);
}
