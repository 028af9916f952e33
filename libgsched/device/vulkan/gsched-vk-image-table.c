/* Keeps a device's VkImages by block, offset and type, and decides when one may be destroyed.
 *
 * A second VkImage over the same bytes would not have the values of the first. So an image stays while a recording
 * names it, and while it is live: from each submission that uses it until release_images(). Otherwise it is idle, and
 * is kept for a while in case its bytes are used for the same type again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* An idle image takes none of the device's memory, and about a kilobyte of the driver's. */
#define MAX_IDLE_IMAGES 256

/* Orders by place first, so that the images within a range of a block are neighbours. */
static int
compare_images (gconstpointer first, gconstpointer second)
{
  const GschedVkImage *a = first;
  const GschedVkImage *b = second;

  if (a->block_id != b->block_id)
    return a->block_id < b->block_id ? -1 : 1;
  if (a->offset != b->offset)
    return a->offset < b->offset ? -1 : 1;
  return memcmp (&a->type, &b->type, sizeof a->type);
}

static void
destroy_image (GschedVkDevice *device, GschedVkImage *image)
{
  gsched_vk_note_thread ();
  GSCHED_EACH (view, &image->views)
    device->DestroyImageView (device->handle, view->handle, NULL);
  device->DestroyImage (device->handle, image->handle, NULL);
  gsched_vector_clear (&image->views);
  g_free (image);
}

/* Destroying calls the driver, so it is done without the lock. */
static void
destroy_all (GschedVkDevice *device, GschedVkImageList *unwanted)
{
  GSCHED_EACH (image, unwanted)
    destroy_image (device, *image);
  gsched_vector_clear (unwanted);
}

static void
end_idling_locked (GschedVkImages *images, GschedVkImage *image)
{
  gsched_assert_locked (&images->lock);

  if (image->idle_link.data != NULL)
    g_queue_unlink (&images->idle, &image->idle_link);
  image->idle_link.data = NULL;
}

/* Lists the image as idle, if it has just become so. */
static void
note_if_idle_locked (GschedVkImages *images, GschedVkImage *image)
{
  gsched_assert_locked (&images->lock);

  if (image->n_recordings > 0 || image->is_live || image->idle_link.data != NULL)
    return;
  image->idle_link.data = image;
  g_queue_push_tail_link (&images->idle, &image->idle_link);
}

static void
trim_idle_locked (GschedVkImages *images, GschedVkImageList *unwanted)
{
  gsched_assert_locked (&images->lock);

  while (images->idle.length > MAX_IDLE_IMAGES)
    {
      GschedVkImage *oldest = g_queue_peek_head (&images->idle);

      end_idling_locked (images, oldest);
      g_tree_remove (images->table, oldest);
      gsched_vector_push (unwanted, oldest);
    }
}

/* The first node of the table that is not before that byte of the block, or NULL. */
static GTreeNode *
find_first_locked (GschedVkImages *images, const GschedBlock *block, guint64 offset)
{
  GschedVkImage start = { .block_id = block->id, .offset = offset };

  gsched_assert_locked (&images->lock);

  return g_tree_lower_bound (images->table, &start);
}

/* The image of @node, if it starts in @block before the byte @end. */
static GschedVkImage *
get_if_before (GTreeNode *node, const GschedBlock *block, guint64 end)
{
  GschedVkImage *image = node != NULL ? g_tree_node_value (node) : NULL;

  if (image == NULL || image->block_id != block->id || image->offset >= end)
    return NULL;
  return image;
}

static void
add_to_recording_locked (GschedVkImages *images, GschedVkImage *image, GschedVkRecording *recording)
{
  gsched_assert_locked (&images->lock);

  if (image->latest_recording == recording->number)
    return;
  image->latest_recording = recording->number;
  image->n_recordings++;
  end_idling_locked (images, image);
  gsched_vector_push (&recording->images, image);
}

static GschedVkImage *
image_new (GschedVkDevice *device, const GschedVkImage *key, const GschedVkBlock *block, GError **error)
{
  GschedVkImage *image;
  VkMemoryRequirements needs;
  VkImage handle;

  if (!gsched_vk_create_image (device, &key->type, &handle, error))
    return NULL;
  image = g_memdup2 (key, sizeof *key);
  image->handle = handle;

  device->GetImageMemoryRequirements (device->handle, handle, &needs);
  gsched_assert (key->offset % needs.alignment == 0 && key->offset + needs.size <= block->block.size);
  if (GSCHED_VK_CALL (device, error, BindImageMemory, device->handle, handle, block->memory, key->offset))
    return image;

  destroy_image (device, image);
  return NULL;
}

GschedVkImage *
gsched_vk_use_image (GschedVkRecorder *recorder, const GschedRegion *region)
{
  GschedVkImages *images = &recorder->device->images;
  const GschedVkBlock *block = (const GschedVkBlock *) region->block;
  GschedVkImage key = { .block_id = block->block.id, .offset = region->offset, .type = *region->image };
  GschedVkImage *image;

  gsched_assert (block->block.backend == &recorder->device->backend && gsched_vk_block_holds_images (block));
  gsched_assert (recorder->recording->queue == GSCHED_QUEUE_COMPUTE);

  gsched_lock (&images->lock);
  image = g_tree_lookup (images->table, &key);
  if (image != NULL)
    add_to_recording_locked (images, image, recorder->recording);
  gsched_unlock (&images->lock);
  if (image != NULL)
    return image;

  /* Only the submitting thread adds images, so none can appear meanwhile. */
  image = image_new (recorder->device, &key, block, recorder->error);
  if (image == NULL)
    return NULL;
  gsched_lock (&images->lock);
  g_tree_insert (images->table, image, image);
  add_to_recording_locked (images, image, recorder->recording);
  gsched_unlock (&images->lock);
  return image;
}

void
gsched_vk_recording_drop_images (GschedVkRecording *recording)
{
  GschedVkDevice *device = (GschedVkDevice *) recording->recording.backend;
  GschedVkImageList unwanted = { 0 };

  if (recording->images.len == 0)
    return;

  gsched_lock (&device->images.lock);
  GSCHED_EACH (item, &recording->images)
    {
      GschedVkImage *image = *item;

      gsched_assert (image->n_recordings > 0);
      image->n_recordings--;
      if (!image->has_lost_block)
        note_if_idle_locked (&device->images, image);
      else if (image->n_recordings == 0)
        gsched_vector_push (&unwanted, image);
    }
  trim_idle_locked (&device->images, &unwanted);
  gsched_unlock (&device->images.lock);

  destroy_all (device, &unwanted);
  gsched_vector_clear (&recording->images);
}

void
gsched_vk_release_images (GschedBlock *block, guint64 offset, guint64 size)
{
  GschedVkDevice *device = (GschedVkDevice *) block->backend;
  GschedVkImages *images = &device->images;
  GschedVkImageList unwanted = { 0 };
  GschedVkImage *image;

  gsched_lock (&images->lock);
  for (GTreeNode *node = find_first_locked (images, block, offset);
       (image = get_if_before (node, block, offset + size)) != NULL; node = g_tree_node_next (node))
    {
      image->is_live = FALSE;
      note_if_idle_locked (images, image);
    }
  trim_idle_locked (images, &unwanted);
  gsched_unlock (&images->lock);

  destroy_all (device, &unwanted);
}

void
gsched_vk_forget_images (GschedBlock *block)
{
  GschedVkDevice *device = (GschedVkDevice *) block->backend;
  GschedVkImages *images = &device->images;
  GschedVkImageList unwanted = { 0 };
  GschedVkImage *image;

  /* A recording may outlast the block, though it never runs again. The last such destroys the image. */
  gsched_lock (&images->lock);
  while ((image = get_if_before (find_first_locked (images, block, 0), block, block->size)) != NULL)
    {
      end_idling_locked (images, image);
      g_tree_remove (images->table, image);
      image->has_lost_block = TRUE;
      if (image->n_recordings == 0)
        gsched_vector_push (&unwanted, image);
    }
  gsched_unlock (&images->lock);

  destroy_all (device, &unwanted);
}

void
gsched_vk_images_init (GschedVkImages *images)
{
  images->table = g_tree_new (compare_images);
}

void
gsched_vk_images_clear (GschedVkImages *images)
{
  gsched_assert (g_tree_nnodes (images->table) == 0);

  g_clear_pointer (&images->table, g_tree_unref);
  g_clear_pointer (&images->measurements, g_hash_table_unref);
}
