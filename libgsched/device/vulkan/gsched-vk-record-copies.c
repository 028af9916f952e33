/* Records copies, boxes and fills of linear bytes.
 *
 * On the compute queue they are kernels. A kernel copies over three times faster than vkCmdCopyBuffer, and needs no
 * barriers of its own. What is not aligned for a kernel is a transfer command. But only a dispatch can be made empty,
 * so with a predicate even that is a kernel: a slower one, which writes single bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-box.h"

/* A part of a copy or a fill starts at a multiple of this, which suits any alignment. */
#define PART_GRAIN 4096
/* The elements that one invocation copies, as ROWS in copy.comp. */
#define COPY_ROWS 4
/* A uvec4. */
#define VECTOR_BYTES 16
/* The rows of a box that one vkCmdCopyBuffer gets; their ranges are on the stack. */
#define RANGES_IN_A_TRANSFER 512
#define PATTERN_BYTES 8
/* The offsets in fill-bytes.comp have 32 bits. */
#define MAX_FILL_BYTES ((guint64) 1 << 30)

/* As Params in fill-bytes.comp. */
typedef struct
{
  guint8 pattern[PATTERN_BYTES];
  guint32 first_byte;
  guint32 past_byte;
} FillParams;

/* Whether the command must be only dispatches. Such a one is on the compute queue. */
static gboolean
needs_kernels (const GschedCommand *command)
{
  return command->predicate != NULL;
}

/* The alignment of the offsets that a built-in kernel can start at. */
static guint64
get_builtin_alignment (const GschedVkRecorder *recorder)
{
  return recorder->device->adapter->adapter.limits.alignment;
}

/* The most bytes that one descriptor and one dispatch of a built-in kernel cover. */
static guint64
get_max_part_bytes (const GschedPipeline *pipeline, guint invocation_bytes)
{
  const GschedLimits *limits = &pipeline->device->adapter->adapter.limits;
  guint64 max_dispatch_bytes = limits->max_workgroups[0] * pipeline->footprint.workgroup[0] * invocation_bytes;

  return MAX (MIN (limits->max_storage_range, max_dispatch_bytes) / PART_GRAIN, 1) * PART_GRAIN;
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
  guint64 max_part_bytes;

  if (pipeline == NULL)
    return FALSE;

  max_part_bytes = get_max_part_bytes (pipeline, invocation_bytes);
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

/* Copies the first @size bytes, which are whole words at aligned offsets. */
static gboolean
record_aligned_copy (GschedVkRecorder *recorder, const GschedCommand *command, guint64 size)
{
  gboolean by_vectors = (command->regions[0].offset | command->regions[1].offset | size) % VECTOR_BYTES == 0;
  GschedVkBuiltin kernel = by_vectors ? GSCHED_VK_COPY_VECTORS : GSCHED_VK_COPY_WORDS;
  GschedVkBuiltin other_kernel = by_vectors ? GSCHED_VK_COPY_WORDS : GSCHED_VK_COPY_VECTORS;
  guint element_bytes = by_vectors ? VECTOR_BYTES : GSCHED_VK_WORD_BYTES;

  /* Once both kernels exist no copy compiles, so a thread that must not block can record one: see @has_copy_kernels. */
  if (gsched_vk_get_builtin (recorder->device, other_kernel, recorder->error) == NULL)
    return FALSE;
  return record_builtin (recorder, kernel, COPY_ROWS * element_bytes, command, 0, size, NULL);
}

/* Copies the bytes from @first on as a box of one row, which needs no alignment. */
static gboolean
record_row (GschedVkRecorder *recorder, const GschedCommand *command, guint64 first)
{
  GschedBox box = { .offsets = { first, first }, .row_bytes = command->regions[1].size - first };
  GschedCommand row = *command;

  row.data = (const guint8 *) &box;
  row.n_data = sizeof box;
  return gsched_vk_record_box (recorder, &row);
}

gboolean
gsched_vk_record_copy (GschedVkRecorder *recorder, const GschedCommand *command)
{
  const GschedRegion *from = &command->regions[0];
  const GschedRegion *to = &command->regions[1];
  gboolean is_aligned = (from->offset | to->offset) % get_builtin_alignment (recorder) == 0;
  guint64 body = is_aligned ? to->size / GSCHED_VK_WORD_BYTES * GSCHED_VK_WORD_BYTES : 0;

  if (!needs_kernels (command) && (recorder->recording->queue != GSCHED_QUEUE_COMPUTE || body < to->size))
    {
      VkBufferCopy range = { .srcOffset = from->offset, .dstOffset = to->offset, .size = to->size };

      gsched_vk_record_transfer (recorder, from->block, to->block, 1, &range);
      return TRUE;
    }

  if (body > 0)
    {
      if (!record_aligned_copy (recorder, command, body))
        return FALSE;
    }
  if (body == to->size)
    return TRUE;
  return record_row (recorder, command, body);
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

  if (!needs_kernels (command) &&
      (recorder->recording->queue != GSCHED_QUEUE_COMPUTE || !gsched_vk_box_suits_kernel (recorder->device, command)))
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

      gsched_vk_record_neighbour_barrier (recorder, part.binds_more);
      if (!gsched_vk_record_dispatch (recorder, pipeline, part.regions, (const guint8 *) &part.params, invocations))
        return FALSE;
      gsched_vk_record_neighbour_barrier (recorder, part.binds_more);
      done += part.bytes;
    }
  return TRUE;
}

/* Fills any bytes with a kernel. All parts but the first start at an aligned offset. */
static gboolean
record_byte_fill (GschedVkRecorder *recorder, const GschedCommand *command)
{
  GschedPipeline *pipeline = gsched_vk_get_builtin (recorder->device, GSCHED_VK_FILL_BYTES, recorder->error);
  const GschedRegion *whole = command->regions;
  guint64 max_part_bytes;

  if (pipeline == NULL)
    return FALSE;

  max_part_bytes = MIN (get_max_part_bytes (pipeline, GSCHED_VK_WORD_BYTES), MAX_FILL_BYTES);
  for (guint64 done = 0; done < whole->size;)
    {
      GschedRegion part = { .block = whole->block, .offset = whole->offset + done, .access = whole->access };
      FillParams params = { .first_byte = part.offset % get_builtin_alignment (recorder) };
      guint64 invocations[3] = { 0, 1, 1 };
      GschedRegion bound;

      part.size = MIN (whole->size - done, max_part_bytes - params.first_byte);
      bound = gsched_vk_widen_to_words (recorder->device, &part);
      invocations[0] = bound.size / GSCHED_VK_WORD_BYTES - params.first_byte / GSCHED_VK_WORD_BYTES;
      params.past_byte = params.first_byte + part.size;
      for (guint i = 0; i < PATTERN_BYTES; i++)
        params.pattern[(params.first_byte + i) % PATTERN_BYTES] = command->data[(done + i) % PATTERN_BYTES];

      gsched_vk_record_neighbour_barrier (recorder, bound.size > part.size);
      if (!gsched_vk_record_dispatch (recorder, pipeline, &bound, (const guint8 *) &params, invocations))
        return FALSE;
      gsched_vk_record_neighbour_barrier (recorder, bound.size > part.size);
      done += part.size;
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
  guint64 body = (region->size - head) / GSCHED_VK_WORD_BYTES * GSCHED_VK_WORD_BYTES;
  guint64 n_loose = region->size - body;
  guint8 pattern[PATTERN_BYTES];

  gsched_assert (needs_kernels (command) || recorder->recording->queue == GSCHED_QUEUE_COMPUTE);
  gsched_assert (command->n_data >= sizeof pattern);

  if (n_loose > 0 && needs_kernels (command))
    return record_byte_fill (recorder, command);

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
  return record_builtin (recorder, GSCHED_VK_FILL, GSCHED_VK_WORD_BYTES, command, head, body, pattern);
}
