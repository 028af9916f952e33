/* Provides images of one zero texel, which a device without null descriptors binds where an argument reads as zero.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define CUBE_FACES 6

static GschedImageType
choose_type (const GschedImageDeclaration *declaration)
{
  /* Every device can sample and store these. With four channels, alpha is zero too. */
  static const GschedFormat formats[] = {
    [GSCHED_TEXEL_FLOAT] = GSCHED_FORMAT_RGBA8,
    [GSCHED_TEXEL_INT] = GSCHED_FORMAT_RGBA8I,
    [GSCHED_TEXEL_UINT] = GSCHED_FORMAT_RGBA8UI,
  };

  return (GschedImageType){
    .width = 1,
    .height = 1,
    .depth = 1,
    .layers = declaration->is_cube ? CUBE_FACES : 1,
    .dimensions = declaration->dimensions,
    .format = declaration->format != GSCHED_NO_FORMAT ? declaration->format : formats[declaration->texel],
  };
}

static GschedVkZeroImage *
find_or_add (GschedVkDevice *device, GschedVkZeroImage wanted, GError **error)
{
  GschedImageMemory memory;

  GSCHED_EACH (zero, &device->zero_images)
    if (gsched_image_type_equal (&zero->type, &wanted.type) && zero->is_written == wanted.is_written)
      return zero;

  if (!gsched_vk_measure_image (&device->backend, &wanted.type, &memory, error))
    return NULL;
  wanted.block = gsched_vk_allocate_for_images (&device->backend, memory.bytes, error);
  if (wanted.block == NULL)
    return NULL;
  gsched_vector_push (&device->zero_images, wanted);
  return gsched_vector_last (&device->zero_images);
}

GschedVkImage *
gsched_vk_use_zero_image (GschedVkRecorder *recorder, const GschedBinding *binding)
{
  GschedVkZeroImage wanted = {
    .type = choose_type (&binding->image),
    .is_written = (binding->access & GSCHED_ACCESS_WRITE) != 0,
  };
  GschedVkZeroImage *zero = find_or_add (recorder->device, wanted, recorder->error);
  GschedVkImage *image;

  if (zero == NULL)
    return NULL;
  image = gsched_vk_use_image (recorder, &(GschedRegion){ .block = zero->block, .image = &zero->type });
  if (image == NULL)
    return NULL;

  /* A recording cannot know which others ran before it, so each clears the image. One that shaders may write is cleared
   * for every use. */
  if (zero->is_written || zero->cleared_by != recorder->recording->number)
    {
      VkImageMemoryBarrier transition = gsched_vk_image_get_transition (image);

      gsched_vk_record_kernel_barrier (recorder, &transition, 1);
      gsched_vk_record_clear (recorder, image);
      zero->cleared_by = recorder->recording->number;
    }
  return image;
}

void
gsched_vk_zero_images_clear (GschedVkDevice *device)
{
  GSCHED_EACH (zero, &device->zero_images)
    gsched_vk_free_block (zero->block);
  gsched_vector_clear (&device->zero_images);
}
