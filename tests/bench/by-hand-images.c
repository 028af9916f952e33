/* Hand-written Vulkan for images of rgba16f texels, which stay in the general layout.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"
#include "by-hand-private.h"

#define GROUP_SIDE 16

static const VkImageSubresourceRange whole_image = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 };

static void
run_once (HandWork *work)
{
  by_hand_check (vkEndCommandBuffer (work->commands));
  by_hand_run_blocking (work);
}

static void
enter_general_layout (ByHand *self, VkImage image)
{
  VkImageMemoryBarrier barrier = { VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                   .image = image,
                                   .subresourceRange = whole_image };
  HandWork work = by_hand_begin (self, HAND_COMPUTE, NULL);

  vkCmdPipelineBarrier (work.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                        NULL, 0, NULL, 1, &barrier);
  run_once (&work);
}

HandImage
by_hand_new_image (ByHand *self, guint32 width, guint32 height)
{
  HandImage made = { .extent = { width, height, 1 } };
  VkImageCreateInfo info = { VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                             .imageType = VK_IMAGE_TYPE_2D,
                             .format = VK_FORMAT_R16G16B16A16_SFLOAT,
                             .extent = made.extent,
                             .mipLevels = 1,
                             .arrayLayers = 1,
                             .samples = VK_SAMPLE_COUNT_1_BIT,
                             .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                      VK_IMAGE_USAGE_TRANSFER_DST_BIT };
  VkImageViewCreateInfo view = { VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                 .format = info.format, .subresourceRange = whole_image };
  VkMemoryRequirements needs;

  by_hand_check (vkCreateImage (self->device, &info, NULL, &made.image));
  vkGetImageMemoryRequirements (self->device, made.image, &needs);
  made.memory = by_hand_allocate_memory (self, &needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  by_hand_check (vkBindImageMemory (self->device, made.image, made.memory, 0));
  view.image = made.image;
  by_hand_check (vkCreateImageView (self->device, &view, NULL, &made.view));
  enter_general_layout (self, made.image);
  return made;
}

void
by_hand_free_image (ByHand *self, const HandImage *image)
{
  vkDestroyImageView (self->device, image->view, NULL);
  vkDestroyImage (self->device, image->image, NULL);
  vkFreeMemory (self->device, image->memory, NULL);
}

static VkBufferImageCopy
all_texels (const HandImage *image)
{
  return (VkBufferImageCopy){ .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
                              .imageExtent = image->extent };
}

void
by_hand_write_image (ByHand *self, const HandImage *image, const HandBuffer *from)
{
  HandWork work = by_hand_begin (self, HAND_COMPUTE, NULL);
  VkBufferImageCopy texels = all_texels (image);

  vkCmdCopyBufferToImage (work.commands, from->buffer, image->image, VK_IMAGE_LAYOUT_GENERAL, 1, &texels);
  run_once (&work);
}

void
by_hand_read_image (ByHand *self, const HandImage *image, const HandBuffer *to)
{
  HandWork work = by_hand_begin (self, HAND_COMPUTE, NULL);
  VkBufferImageCopy texels = all_texels (image);

  vkCmdCopyImageToBuffer (work.commands, image->image, VK_IMAGE_LAYOUT_GENERAL, to->buffer, 1, &texels);
  run_once (&work);
}

HandWork
by_hand_shift (ByHand *self, const HandImage *source, const HandImage scratch[2], const HandImage *target, guint count)
{
  static const VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                           VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT };
  Pipeline pipeline = by_hand_make_pipeline (self, shift_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 2);
  HandWork work = by_hand_begin (self, HAND_COMPUTE, &pipeline);

  for (guint i = 0; i < count; i++)
    {
      const HandImage *next = i == count - 1 ? target : &scratch[i % 2];
      VkDescriptorImageInfo images[] = { { VK_NULL_HANDLE, source->view, VK_IMAGE_LAYOUT_GENERAL },
                                         { VK_NULL_HANDLE, next->view, VK_IMAGE_LAYOUT_GENERAL } };
      VkWriteDescriptorSet write = { VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = G_N_ELEMENTS (images),
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .pImageInfo = images };

      if (i > 0)
        vkCmdPipelineBarrier (work.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              0, 1, &barrier, 0, NULL, 0, NULL);
      self->push (work.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout, 0, 1, &write);
      vkCmdDispatch (work.commands, (next->extent.width + GROUP_SIDE - 1) / GROUP_SIDE,
                     (next->extent.height + GROUP_SIDE - 1) / GROUP_SIDE, 1);
      source = next;
    }
  by_hand_check (vkEndCommandBuffer (work.commands));
  return work;
}
