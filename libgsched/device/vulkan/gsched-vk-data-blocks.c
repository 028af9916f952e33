/* Gives a recording memory for bytes that the host writes once and the device reads: uniform blocks, and the texels of
 * a fill.
 *
 * The device hands out its current data block from the front to the back, and each recording that got a part holds a
 * reference to it. Submitting makes the host's writes visible, so they need no barrier.
 *
 * The scratch memory, where kernels write the arguments of indirect dispatches, is counted in the same way. Each
 * recording uses it from its start, since those of the compute queue run one after another.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A thousand usual uniform blocks, so that allocating costs each well under a microsecond. */
#define DATA_BLOCK_BYTES (256 * GSCHED_KIB)
/* Enough for a few hundred tests at the largest alignment. A recording that needs more gets a larger block. */
#define MIN_SCRATCH_BYTES (64 * GSCHED_KIB)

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

/* Gives the device a new block in place of @current, which lasts while recordings hold it. */
static gboolean
replace (GschedVkDevice *device, GschedVkDataBlock **current, GschedMemoryKind kind, guint64 size, GError **error)
{
  GschedBlock *block = gsched_vk_allocate (&device->backend, kind, size, error);

  if (block == NULL)
    return FALSE;
  g_clear_pointer (current, gsched_vk_data_block_unref);
  *current = gsched_refcounted_new (GschedVkDataBlock);
  (*current)->block = block;
  return TRUE;
}

GschedBlock *
gsched_vk_use_scratch (GschedVkRecorder *recorder, guint64 size)
{
  GschedVkDevice *device = recorder->device;

  if (device->scratch == NULL || device->scratch->block->size < size)
    {
      if (!replace (device, &device->scratch, GSCHED_MEMORY_KIND_DEVICE, MAX (2 * size, MIN_SCRATCH_BYTES),
                    recorder->error))
        return NULL;
    }
  gsched_vector_push (&recorder->recording->data_blocks, gsched_refcounted_ref (device->scratch));
  return device->scratch->block;
}

/* Makes the device's current block one with room for @size bytes. */
static gboolean
make_room (GschedVkDevice *device, guint64 size, GError **error)
{
  GschedVkDataBlock *current = device->data_block;

  if (current != NULL)
    {
      /* Once no recording holds it, all of it is free. */
      if (atomic_load (gsched_refcounted_count (current)) == 1)
        current->used = 0;
      if (current->used + size <= current->block->size)
        return TRUE;
    }

  return replace (device, &device->data_block, GSCHED_MEMORY_KIND_STAGING, MAX (size, DATA_BLOCK_BYTES), error);
}

gboolean
gsched_vk_store_data (GschedVkRecorder *recorder, const guint8 *data, guint64 n_data, GschedRegion *region)
{
  GschedVkDevice *device = recorder->device;
  GschedVkRecording *recording = recorder->recording;
  guint64 room = gsched_align_up (region->size, device->backend.alignment);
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
