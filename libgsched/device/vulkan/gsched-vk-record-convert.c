/* Records the kernels that convert images of four channels.
 *
 * A transfer command would need a copy engine, and so wait for the uploads and downloads that it should overlap. It
 * also could not serve a tensor of three channels. GPUs have no such formats, so its image has an alpha, kept at 1.
 *
 * The kernels, from convert.comp, read and write whole words. If a tensor ends within a word, its last texels pass
 * through spare bytes of the device, so that the bytes after it are never touched.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A texel of three channels has at most this many words, and each is an invocation. */
#define MAX_TEXEL_INVOCATIONS 3
/* This many texels are whole words, whatever their size. */
#define TEXEL_GROUP 4

/* As Params in convert.comp. */
typedef struct
{
  guint32 origin[3];
  guint32 n_texels;
  guint32 width;
  guint32 height;
  guint32 first_word;
  guint32 channels;
  guint32 alpha;
  guint32 is_alpha_only;
} Params;

/* One kernel, run over one image. */
typedef struct
{
  GschedVkRecorder *recorder;
  GschedPipeline *pipeline;
  const GschedRegion *image;
  gboolean writes_image;
  guint32 channels;
  guint64 texel_bytes; /* in the tensor */
  guint64 n_texels;
} Pass;

static gboolean
pass_init (Pass *pass, GschedVkRecorder *recorder, const GschedRegion *image, gboolean writes_image)
{
  const GschedImageType *type = image->image;
  guint channels = type->lacks_alpha ? 3 : 4;
  guint channel_bytes = gsched_format_get_texel_bytes (type->format) / 4;
  GschedVkBuiltin first = writes_image ? GSCHED_VK_CONVERT_STORE : GSCHED_VK_CONVERT_LOAD;
  GschedVkBuiltin builtin = first + 3 * (type->dimensions - 1) + __builtin_ctz (channel_bytes);

  gsched_assert (gsched_vk_is_converted_by_kernel (type));

  *pass = (Pass){
    .recorder = recorder,
    .pipeline = gsched_vk_get_builtin (recorder->device, builtin, recorder->error),
    .image = image,
    .writes_image = writes_image,
    .channels = channels,
    .texel_bytes = (guint64) channels * channel_bytes,
    .n_texels = (guint64) type->width * type->height * type->depth * type->layers,
  };
  return pass->pipeline != NULL;
}

/* Runs the kernel for @count texels from @first on. Their bytes start at @offset of @block. With no block, it only sets
 * their alpha. */
static gboolean
record_part (const Pass *pass, guint64 first, guint64 count, GschedBlock *block, guint64 offset)
{
  const GschedImageType *type = pass->image->image;
  guint64 skipped = offset % pass->recorder->device->adapter->adapter.limits.alignment;
  guint64 n_words = gsched_divide_up (count * pass->texel_bytes, GSCHED_VK_WORD_BYTES);
  gboolean is_by_word = !pass->writes_image && type->lacks_alpha;
  guint64 invocations[3] = { is_by_word ? n_words : count, 1, 1 };
  guint64 row = first / type->width;
  GschedRegion regions[2] = { *pass->image };
  Params params = {
    .origin = { first % type->width, row % type->height, row / type->height },
    .n_texels = count,
    .width = type->width,
    .height = type->height,
    .first_word = skipped / GSCHED_VK_WORD_BYTES,
    .channels = pass->channels,
    .alpha = gsched_vk_get_opaque_alpha (type->format),
    .is_alpha_only = block == NULL,
  };

  if (block != NULL)
    regions[1] =
        (GschedRegion){ .block = block, .offset = offset - skipped, .size = skipped + n_words * GSCHED_VK_WORD_BYTES };
  return gsched_vk_record_dispatch (pass->recorder, pass->pipeline, regions, (const guint8 *) &params, invocations);
}

/* Runs it for the first @count texels, in parts that suit one descriptor and one dispatch. */
static gboolean
record_parts (const Pass *pass, guint64 count, GschedBlock *block, guint64 offset)
{
  const GschedLimits *limits = &pass->recorder->device->adapter->adapter.limits;
  guint64 max_bound = (limits->max_storage_range - limits->alignment) / pass->texel_bytes;
  guint64 max_dispatched = limits->max_workgroups[0] * pass->pipeline->footprint.workgroup[0] / MAX_TEXEL_INVOCATIONS;
  /* Each part starts at an aligned offset if the first does, so that no two descriptors overlap. */
  guint64 grain = limits->alignment;
  guint64 step = MAX (MIN (max_bound, max_dispatched) / grain, 1) * grain;

  for (guint64 done = 0; done < count; done += step)
    {
      /* Parts write different texels, but the validation layer takes each to write the whole image. */
      gsched_vk_record_neighbour_barrier (pass->recorder, done > 0 && pass->writes_image);
      if (!record_part (pass, done, MIN (step, count - done), block, offset + done * pass->texel_bytes))
        return FALSE;
    }
  return TRUE;
}

/* Converts the texels from @first on, whose bytes are no whole number of words. */
static gboolean
record_tail (const Pass *pass, guint64 first, const GschedRegion *linear)
{
  GschedBlock *spare = &pass->recorder->device->byte_table->block;
  guint64 offset = linear->offset + first * pass->texel_bytes;
  guint64 count = pass->n_texels - first;
  VkBufferCopy range = { .size = count * pass->texel_bytes };

  gsched_assert (range.size <= GSCHED_VK_RGB_TAIL_SIZE);

  if (pass->writes_image)
    {
      range.srcOffset = offset;
      range.dstOffset = GSCHED_VK_RGB_TAIL_OFFSET;
      gsched_vk_record_transfer (pass->recorder, linear->block, spare, 1, &range);
      return record_part (pass, first, count, spare, GSCHED_VK_RGB_TAIL_OFFSET);
    }

  /* An earlier conversion may still read the spare bytes. */
  gsched_vk_record_kernel_barrier (pass->recorder, NULL, 0);
  if (!record_part (pass, first, count, spare, GSCHED_VK_RGB_TAIL_OFFSET))
    return FALSE;
  range.srcOffset = GSCHED_VK_RGB_TAIL_OFFSET;
  range.dstOffset = offset;
  gsched_vk_record_transfer (pass->recorder, spare, linear->block, 1, &range);
  return TRUE;
}

gboolean
gsched_vk_record_kernel_conversion (GschedVkRecorder *recorder,
                                    const GschedRegion *image,
                                    const GschedRegion *linear,
                                    gboolean makes_image)
{
  Pass pass;
  guint64 n_direct;

  if (!pass_init (&pass, recorder, image, makes_image))
    return FALSE;

  n_direct = pass.n_texels;
  if (pass.n_texels * pass.texel_bytes % GSCHED_VK_WORD_BYTES != 0)
    n_direct -= pass.n_texels % TEXEL_GROUP;
  if (!record_parts (&pass, n_direct, linear->block, linear->offset))
    return FALSE;
  if (n_direct == pass.n_texels)
    return TRUE;
  return record_tail (&pass, n_direct, linear);
}

gboolean
gsched_vk_record_alpha_resets (GschedVkRecorder *recorder, const GschedCommand *command)
{
  for (guint32 i = 0; i < command->n_regions; i++)
    {
      const GschedRegion *region = &command->regions[i];
      Pass pass;

      if (region->image == NULL || !region->image->lacks_alpha || !(region->access & GSCHED_ACCESS_WRITE))
        continue;
      if (!pass_init (&pass, recorder, region, TRUE))
        return FALSE;
      gsched_vk_record_kernel_barrier (recorder, NULL, 0);
      if (!record_parts (&pass, pass.n_texels, NULL, 0))
        return FALSE;
    }
  return TRUE;
}
