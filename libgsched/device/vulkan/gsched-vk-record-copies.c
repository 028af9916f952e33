/* Records copies, boxes and fills of linear bytes.
 *
 * On the compute queue they are kernels. A kernel copies over three times faster than vkCmdCopyBuffer, and needs no
 * barriers of its own. What is not aligned for a kernel is a transfer command.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-box.h"

/* A part of a copy or a fill starts at a multiple of this, which suits any alignment. */
#define PART_GRAIN 4096
/* The elements that one invocation copies, as ROWS in copy.comp. */
#define COPY_ROWS 4
/* The elements of the built-in kernels: a uint and a uvec4. */
#define WORD_BYTES 4
#define VECTOR_BYTES 16
/* The rows of a box that one vkCmdCopyBuffer gets; their ranges are on the stack. */
#define RANGES_IN_A_TRANSFER 512

/* The alignment of the offsets that a built-in kernel can start at. */
static guint64
get_builtin_alignment (const GschedVkRecorder *recorder)
{
  return MAX (recorder->device->adapter->adapter.limits.alignment, WORD_BYTES);
}

/* Runs a built-in kernel over @size bytes of the command's regions, from byte @skip on. */
static gboolean
record_builtin (GschedVkRecorder *recorder,
                GschedVkBuiltin builtin,
                guint invocation_bytes,
                const GschedCommand *command,
                guint64 skip,
                guint64 size,
                const guint8 *params)
{
  GschedPipeline *pipeline = gsched_vk_get_builtin (recorder->device, builtin, recorder->error);
  const GschedLimits *limits = &recorder->device->adapter->adapter.limits;
  guint64 max_dispatch_bytes, max_part_bytes;

  if (pipeline == NULL)
    return FALSE;

  /* What is too large for one descriptor or one dispatch is done in parts. */
  max_dispatch_bytes = limits->max_workgroups[0] * pipeline->footprint.workgroup[0] * invocation_bytes;
  max_part_bytes = MIN (limits->max_storage_range, max_dispatch_bytes);
  max_part_bytes = MAX (max_part_bytes / PART_GRAIN, 1) * PART_GRAIN;

  for (guint64 done = 0; done < size; done += max_part_bytes)
    {
      guint64 bytes = MIN (size - done, max_part_bytes);
      guint64 invocations[3] = { gsched_divide_up (bytes, invocation_bytes), 1, 1 };
      GschedRegion parts[2] = { 0 };

      gsched_assert (command->n_regions <= G_N_ELEMENTS (parts));
      for (guint32 i = 0; i < command->n_regions; i++)
        {
          parts[i] = command->regions[i];
          parts[i].offset += skip + done;
          parts[i].size = bytes;
        }
      if (!gsched_vk_record_dispatch (recorder, pipeline, parts, params, invocations))
        return FALSE;
    }
  return TRUE;
}

void
gsched_vk_record_transfer (const GschedVkRecorder *recorder,
                           const GschedBlock *from,
                           const GschedBlock *to,
                           guint32 count,
                           const VkBufferCopy *ranges)
{
  gsched_vk_begin_transfer (recorder);
  recorder->device->CmdCopyBuffer (recorder->commands, ((const GschedVkBlock *) from)->buffer,
                                   ((const GschedVkBlock *) to)->buffer, count, ranges);
  gsched_vk_end_transfer (recorder);
}

gboolean
gsched_vk_record_copy (GschedVkRecorder *recorder, const GschedCommand *command)
{
  const GschedRegion *from = &command->regions[0];
  const GschedRegion *to = &command->regions[1];
  guint64 offsets = from->offset | to->offset;
  gboolean suits_kernel = offsets % get_builtin_alignment (recorder) == 0 && to->size % WORD_BYTES == 0;
  gboolean by_vectors = (offsets | to->size) % VECTOR_BYTES == 0;
  GschedVkBuiltin kernel = by_vectors ? GSCHED_VK_COPY_VECTORS : GSCHED_VK_COPY_WORDS;
  GschedVkBuiltin other_kernel = by_vectors ? GSCHED_VK_COPY_WORDS : GSCHED_VK_COPY_VECTORS;
  guint element_bytes = by_vectors ? VECTOR_BYTES : WORD_BYTES;

  if (recorder->recording->queue != GSCHED_QUEUE_COMPUTE || !suits_kernel)
    {
      VkBufferCopy range = { .srcOffset = from->offset, .dstOffset = to->offset, .size = to->size };

      gsched_vk_record_transfer (recorder, from->block, to->block, 1, &range);
      return TRUE;
    }

  /* Once both kernels exist no copy compiles, so a thread that must not block can record one: see @has_copy_kernels. */
  if (gsched_vk_get_builtin (recorder->device, other_kernel, recorder->error) == NULL)
    return FALSE;
  return record_builtin (recorder, kernel, COPY_ROWS * element_bytes, command, 0, to->size, NULL);
}

static void
record_box_transfer (const GschedVkRecorder *recorder, const GschedCommand *command)
{
  guint64 n_rows = gsched_box_count_rows (gsched_command_get_box (command));
  VkBufferCopy ranges[RANGES_IN_A_TRANSFER];

  for (guint64 done = 0; done < n_rows; done += G_N_ELEMENTS (ranges))
    {
      guint32 count = MIN (n_rows - done, G_N_ELEMENTS (ranges));

      gsched_vk_box_get_ranges (command, done, count, ranges);
      gsched_vk_record_transfer (recorder, command->regions[0].block, command->regions[1].block, count, ranges);
    }
}

gboolean
gsched_vk_record_box (GschedVkRecorder *recorder, const GschedCommand *command)
{
  guint64 size = gsched_box_count_bytes (gsched_command_get_box (command));

  if (recorder->recording->queue != GSCHED_QUEUE_COMPUTE || !gsched_vk_box_suits_kernel (recorder->device, command))
    {
      record_box_transfer (recorder, command);
      return TRUE;
    }

  for (guint64 done = 0; done < size;)
    {
      GschedVkBoxDispatch part = gsched_vk_box_get_dispatch (recorder->device, command, done);
      GschedPipeline *pipeline = gsched_vk_get_builtin (recorder->device, part.kernel, recorder->error);
      guint64 invocations[3] = { part.params.n_elements, 1, 1 };

      if (pipeline == NULL)
        return FALSE;

      /* The validation layer takes all that is bound as accessed, so a neighbour's bytes need barriers. */
      if (part.binds_more)
        gsched_vk_record_kernel_barrier (recorder, NULL, 0);
      if (!gsched_vk_record_dispatch (recorder, pipeline, part.regions, (const guint8 *) &part.params, invocations))
        return FALSE;
      if (part.binds_more)
        gsched_vk_record_kernel_barrier (recorder, NULL, 0);
      done += part.bytes;
    }
  return TRUE;
}

/* A fill has a body of aligned words, and may have loose bytes before it (the head) and after it. */
gboolean
gsched_vk_record_fill (GschedVkRecorder *recorder, const GschedCommand *command)
{
  const GschedRegion *region = command->regions;
  guint64 aligned_offset = gsched_align_up (region->offset, get_builtin_alignment (recorder));
  guint64 head = MIN (region->size, aligned_offset - region->offset);
  guint64 body = (region->size - head) / WORD_BYTES * WORD_BYTES;
  guint64 n_loose = region->size - body;
  guint8 pattern[8];

  gsched_assert (recorder->recording->queue == GSCHED_QUEUE_COMPUTE);
  gsched_assert (command->n_data >= sizeof pattern);

  /* Each loose byte is copied from the byte table, where its value is its offset. */
  if (n_loose > 0)
    {
      g_autofree VkBufferCopy *bytes = g_new (VkBufferCopy, n_loose);

      for (guint64 i = 0; i < n_loose; i++)
        {
          guint64 at = i < head ? i : i + body;

          bytes[i] = (VkBufferCopy){
            .srcOffset = command->data[at % sizeof pattern],
            .dstOffset = region->offset + at,
            .size = 1,
          };
        }
      gsched_vk_record_transfer (recorder, &recorder->device->byte_table->block, region->block, n_loose, bytes);
    }
  if (body == 0)
    return TRUE;

  /* The kernel fills the body, with the pattern rotated to go on where the head left off. */
  for (gsize i = 0; i < sizeof pattern; i++)
    pattern[i] = command->data[(head + i) % sizeof pattern];
  return record_builtin (recorder, GSCHED_VK_FILL, WORD_BYTES, command, head, body, pattern);
}
