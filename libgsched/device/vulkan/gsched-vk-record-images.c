/* Records what is done to whole images: the start of their lives, conversions and fills.
 *
 * An image's layout is always GENERAL. Transfer commands bring their own barriers, as gsched-vk-record.c explains.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A fill copies strips of rows of about this size, all from the same bytes. */
#define FILL_STRIP_BYTES (64 * GSCHED_KIB)
#define PATTERN_BYTES 8

typedef GSCHED_VECTOR (VkImageMemoryBarrier) Transitions;

VkImageMemoryBarrier
gsched_vk_image_get_transition (const GschedVkImage *image)
{
  return (VkImageMemoryBarrier){
    .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
    .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
    .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
    .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
    .image = image->handle,
    .subresourceRange = gsched_vk_image_get_range (image),
  };
}

static gboolean
add_transition (GschedVkRecorder *recorder, const GschedRegion *region, Transitions *transitions)
{
  const GschedVkImage *image = gsched_vk_use_image (recorder, region);

  if (image == NULL)
    return FALSE;

  /* A kernel may be given one image twice. */
  GSCHED_EACH (transition, transitions)
    if (transition->image == image->handle)
      return TRUE;
  gsched_vector_push (transitions, gsched_vk_image_get_transition (image));
  return TRUE;
}

gboolean
gsched_vk_record_layer_start (GschedVkRecorder *recorder, const GschedCommand *commands, guint32 count, gboolean waits)
{
  Transitions transitions = { 0 };
  gboolean has_images = TRUE;

  for (const GschedCommand *command = commands; command < commands + count; command++)
    for (const GschedRegion *region = command->regions; region < command->regions + command->n_regions; region++)
      if (G_UNLIKELY (region->image != NULL) && region->is_fresh && has_images)
        has_images = add_transition (recorder, region, &transitions);

  if (has_images && (waits || transitions.len > 0))
    gsched_vk_record_kernel_barrier (recorder, transitions.data, transitions.len);
  if (transitions.data != NULL)
    gsched_vector_clear (&transitions);
  return has_images;
}

gboolean
gsched_vk_record_conversion (GschedVkRecorder *recorder, const GschedCommand *command)
{
  GschedVkDevice *device = recorder->device;
  gboolean makes_image = command->regions[1].image != NULL;
  const GschedRegion *tiled = &command->regions[makes_image ? 1 : 0];
  const GschedRegion *linear = &command->regions[makes_image ? 0 : 1];
  const GschedImageType *type = tiled->image;
  VkBuffer buffer = ((const GschedVkBlock *) linear->block)->buffer;
  VkBufferImageCopy whole = {
    .bufferOffset = linear->offset,
    .imageSubresource = { .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = type->layers },
    .imageExtent = { type->width, type->height, type->depth },
  };
  const GschedVkImage *image;

  gsched_assert (linear->image == NULL && linear->offset % GSCHED_TEXEL_ALIGNMENT == 0);
  gsched_assert (linear->size >= gsched_image_type_get_linear_bytes (type));

  if (gsched_vk_is_converted_by_kernel (type))
    return gsched_vk_record_kernel_conversion (recorder, tiled, linear, makes_image);
  image = gsched_vk_use_image (recorder, tiled);
  if (image == NULL)
    return FALSE;

  gsched_vk_begin_transfer (recorder);
  if (makes_image)
    device->CmdCopyBufferToImage (recorder->commands, buffer, image->handle, VK_IMAGE_LAYOUT_GENERAL, 1, &whole);
  else
    device->CmdCopyImageToBuffer (recorder->commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, buffer, 1, &whole);
  gsched_vk_end_transfer (recorder);
  return TRUE;
}

void
gsched_vk_record_clear (const GschedVkRecorder *recorder, const GschedVkImage *image)
{
  VkImageSubresourceRange range = gsched_vk_image_get_range (image);
  VkClearColorValue colour = { 0 };

  if (image->type.lacks_alpha && gsched_format_get_info (image->type.format)->texel == GSCHED_TEXEL_FLOAT)
    colour.float32[3] = 1;
  else if (image->type.lacks_alpha)
    colour.uint32[3] = 1;

  gsched_vk_begin_transfer (recorder);
  recorder->device->CmdClearColorImage (recorder->commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, &colour, 1, &range);
  gsched_vk_end_transfer (recorder);
}

/* Stores the first @n_texels texels of an image whose tensor repeats @pattern. */
static gboolean
store_texels (GschedVkRecorder *recorder,
              const GschedImageType *type,
              const guint8 *pattern,
              guint64 n_texels,
              GschedRegion *texels)
{
  guint texel_bytes = gsched_format_get_texel_bytes (type->format);
  guint own_bytes = type->lacks_alpha ? texel_bytes / 4 * 3 : texel_bytes;
  guint32 alpha = gsched_vk_get_opaque_alpha (type->format);
  g_autofree guint8 *bytes = g_malloc (n_texels * texel_bytes);

  for (guint64 texel = 0; texel < n_texels; texel++)
    {
      guint8 *to = bytes + texel * texel_bytes;

      for (guint i = 0; i < own_bytes; i++)
        to[i] = pattern[(texel * own_bytes + i) % PATTERN_BYTES];
      for (guint i = own_bytes; i < texel_bytes; i++)
        to[i] = alpha >> (8 * (i - own_bytes));
    }
  *texels = (GschedRegion){ .size = n_texels * texel_bytes };
  return gsched_vk_store_data (recorder, bytes, texels->size, texels);
}

/* Clearing takes one colour and rounds it, so it would keep neither a pattern longer than a texel nor a NaN's bits. */
static gboolean
record_pattern (GschedVkRecorder *recorder, const GschedVkImage *image, const guint8 *pattern)
{
  const GschedImageType *type = &image->type;
  guint64 texel_bytes = gsched_format_get_texel_bytes (type->format);
  guint32 strip_rows = CLAMP (FILL_STRIP_BYTES / (texel_bytes * type->width), 1, type->height);
  GSCHED_VECTOR (VkBufferImageCopy) strips = { 0 };
  GschedRegion texels;

  /* Whatever a texel's size, every eighth starts at the pattern's first byte. So a strip starts within the first eight.
   */
  if (!store_texels (recorder, type, pattern, (guint64) strip_rows * type->width + PATTERN_BYTES, &texels))
    return FALSE;
  for (guint32 plane = 0; plane < type->depth * type->layers; plane++)
    for (guint32 row = 0; row < type->height; row += strip_rows)
      {
        guint64 first_texel = ((guint64) plane * type->height + row) * type->width;
        VkBufferImageCopy strip = {
          .bufferOffset = texels.offset + first_texel % PATTERN_BYTES * texel_bytes,
          .imageSubresource = { .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
                                .baseArrayLayer = plane / type->depth,
                                .layerCount = 1 },
          .imageOffset = { 0, (gint32) row, (gint32) (plane % type->depth) },
          .imageExtent = { type->width, MIN (strip_rows, type->height - row), 1 },
        };

        gsched_vector_push (&strips, strip);
      }

  gsched_vk_begin_transfer (recorder);
  recorder->device->CmdCopyBufferToImage (recorder->commands, ((const GschedVkBlock *) texels.block)->buffer,
                                          image->handle, VK_IMAGE_LAYOUT_GENERAL, strips.len, strips.data);
  gsched_vk_end_transfer (recorder);
  gsched_vector_clear (&strips);
  return TRUE;
}

gboolean
gsched_vk_record_image_fill (GschedVkRecorder *recorder, const GschedCommand *command)
{
  static const guint8 zeros[PATTERN_BYTES];
  const GschedVkImage *image;

  gsched_assert (command->n_data >= PATTERN_BYTES);

  image = gsched_vk_use_image (recorder, command->regions);
  if (image == NULL)
    return FALSE;
  if (memcmp (command->data, zeros, sizeof zeros) != 0)
    return record_pattern (recorder, image, command->data);
  gsched_vk_record_clear (recorder, image);
  return TRUE;
}
