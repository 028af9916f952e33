/* Records commands into a command buffer.
 *
 * Barriers are recorded here, in record_list(), but decided above the backend: a command comes with its @barrier set.
 * For a plan, plan/gsched-pass-barriers.c sorts the steps into layers, and run/replay/gsched-command-array.c marks the
 * first command of each. For eager work, run/queue/gsched-eager-barriers.c decides.
 *
 * On the compute queue, copies and fills are kernels. A kernel copies over three times faster than vkCmdCopyBuffer, and
 * with only kernels a barrier need cover only the compute stage, which halves its cost. The rare copy that is not
 * aligned for a kernel is a transfer command between two barriers of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-box.h"
#include "device/vulkan/gsched-vk.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
/* A part of a copy or a fill starts at a multiple of this, which suits any alignment. */
#define PART_GRAIN 4096
/* The elements that one invocation copies, as ROWS in copy.comp. */
#define COPY_ROWS 4
/* The elements of the built-in kernels: a uint and a uvec4. */
#define WORD_BYTES 4
#define VECTOR_BYTES 16
/* The rows of a box that one vkCmdCopyBuffer gets; their ranges are on the stack. */
#define RANGES_IN_A_TRANSFER 512

/* The writes of those stages, and their reads too if @with_reads. */
static VkAccessFlags
access_flags (VkPipelineStageFlags stages, gboolean with_reads)
{
  VkAccessFlags flags = 0;

  if (stages & COMPUTE)
    flags |= VK_ACCESS_SHADER_WRITE_BIT | (with_reads ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT : 0);
  if (stages & TRANSFER)
    flags |= VK_ACCESS_TRANSFER_WRITE_BIT | (with_reads ? VK_ACCESS_TRANSFER_READ_BIT : 0);
  if (stages & VK_PIPELINE_STAGE_HOST_BIT)
    flags |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
  return flags;
}

/* Makes the stages @after wait for the stages @before, and see all their writes. */
static void
record_barrier_with_images (const GschedVkRecorder *recorder,
                            VkPipelineStageFlags before,
                            VkPipelineStageFlags after,
                            const VkImageMemoryBarrier *images,
                            guint32 n_images)
{
  VkMemoryBarrier memory = {
    .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
    .srcAccessMask = access_flags (before, FALSE),
    .dstAccessMask = access_flags (after, TRUE),
  };

  recorder->device->CmdPipelineBarrier (recorder->commands, before, after, 0, 1, &memory, 0, NULL, n_images, images);
}

static void
record_barrier (const GschedVkRecorder *recorder, VkPipelineStageFlags before, VkPipelineStageFlags after)
{
  record_barrier_with_images (recorder, before, after, NULL, 0);
}

void
gsched_vk_record_kernel_barrier (const GschedVkRecorder *recorder,
                                 const VkImageMemoryBarrier *transitions,
                                 guint32 count)
{
  record_barrier_with_images (recorder, COMPUTE, COMPUTE, transitions, count);
}

void
gsched_vk_begin_transfer (const GschedVkRecorder *recorder)
{
  if (recorder->recording->queue == GSCHED_QUEUE_COMPUTE)
    record_barrier (recorder, COMPUTE | TRANSFER, TRANSFER);
}

void
gsched_vk_end_transfer (const GschedVkRecorder *recorder)
{
  if (recorder->recording->queue == GSCHED_QUEUE_COMPUTE)
    record_barrier (recorder, TRANSFER, COMPUTE | TRANSFER);
}

/* Writes the address of each argument that is one into @params. */
static gboolean
write_addresses (const GschedVkRecorder *recorder,
                 const GschedPipeline *pipeline,
                 const GschedRegion *regions,
                 guint8 *params)
{
  GSCHED_EACH (index, &pipeline->addresses)
    {
      const GschedBinding *binding = &pipeline->shader->bindings.data[*index];
      const GschedRegion *region = &regions[*index];
      gboolean is_empty = region->size == 0;
      const GschedVkBlock *block = is_empty ? recorder->device->byte_table : (const GschedVkBlock *) region->block;
      VkDeviceAddress address = block->address + (is_empty ? GSCHED_VK_BYTE_TABLE_SIZE : region->offset);

      gsched_assert (binding->param_offset + sizeof address <= pipeline->shader->params.bytes);

      if (block->address == 0)
        return gsched_fail (recorder->error, UNSUPPORTED, "The driver gives no address for the memory of “%s”",
                            binding->name);
      memcpy (params + binding->param_offset, &address, sizeof address);
    }
  return TRUE;
}

/* Records a dispatch of a grid that the device allows. */
static gboolean
record_grid (GschedVkRecorder *recorder,
             const GschedPipeline *pipeline,
             const GschedRegion *regions,
             const guint8 *params,
             const guint32 grid[3])
{
  GschedVkDevice *device = recorder->device;
  guint32 n_pushed = pipeline->shader->push_bytes;
  g_autofree guint8 *with_addresses = NULL;

  gsched_assert (pipeline->device == device);
  gsched_assert (recorder->recording->queue == GSCHED_QUEUE_COMPUTE);

  if (G_UNLIKELY (pipeline->addresses.len > 0))
    {
      params = with_addresses = g_memdup2 (params, pipeline->shader->params.bytes);
      if (!write_addresses (recorder, pipeline, regions, with_addresses))
        return FALSE;
    }

  if (pipeline != recorder->bound)
    device->CmdBindPipeline (recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  recorder->bound = pipeline;
  recorder->recording->pipeline = pipeline;
  if (!gsched_vk_bind_arguments (recorder, pipeline, regions, params))
    return FALSE;

  if (n_pushed > 0)
    device->CmdPushConstants (recorder->commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, n_pushed, params);
  device->CmdDispatch (recorder->commands, grid[0], grid[1], grid[2]);
  return TRUE;
}

/* Writes the true counts of a folded dispatch, and returns where. All such dispatches of a device share these bytes, so
 * that recording allocates no memory. The barriers cost little beside so many workgroups. */
static GschedRegion
record_counts (const GschedVkRecorder *recorder, const guint64 counts[3])
{
  GschedVkBlock *table = recorder->device->byte_table;
  guint32 words[GSCHED_FOLD_COUNTS_BYTES / WORD_BYTES] = { counts[0], counts[1], counts[2] };

  record_barrier (recorder, COMPUTE | TRANSFER, TRANSFER);
  recorder->device->CmdUpdateBuffer (recorder->commands, table->buffer, GSCHED_VK_FOLD_COUNTS_OFFSET, sizeof words,
                                     words);
  record_barrier (recorder, TRANSFER, COMPUTE);
  return (GschedRegion){
    .block = &table->block,
    .offset = GSCHED_VK_FOLD_COUNTS_OFFSET,
    .size = sizeof words,
    .access = GSCHED_ACCESS_READ,
  };
}

/* Records a dispatch of more workgroups than the device allows in an axis: see kernel/gsched-fold.h. */
static gboolean
record_folded (GschedVkRecorder *recorder,
               GschedPipeline *pipeline,
               const GschedRegion *regions,
               const guint8 *params,
               const guint64 counts[3])
{
  const GschedPipeline *folded = gsched_vk_get_folded (pipeline, recorder->error);
  guint32 n_args = pipeline->shader->bindings.len;
  g_autofree GschedRegion *with_counts = g_new (GschedRegion, n_args + 1);
  guint32 grid[3] = { 0 };

  if (folded == NULL)
    return FALSE;

  /* gsched_shader_check_size() has seen that there is a grid. */
  gsched_fold_choose_grid (counts, &recorder->device->adapter->adapter.limits, grid);
  for (guint32 i = 0; i < n_args; i++)
    with_counts[i] = regions[i];
  with_counts[n_args] = record_counts (recorder, counts);
  return record_grid (recorder, folded, with_counts, params, grid);
}

gboolean
gsched_vk_record_dispatch (GschedVkRecorder *recorder,
                           GschedPipeline *pipeline,
                           const GschedRegion *regions,
                           const guint8 *params,
                           const guint64 size[3])
{
  const GschedLimits *limits = &recorder->device->adapter->adapter.limits;
  guint64 counts[3];

  if (size[0] == 0 || size[1] == 0 || size[2] == 0)
    return TRUE;
  if (G_UNLIKELY (gsched_fold_is_needed (&pipeline->footprint, size, limits, counts)))
    return record_folded (recorder, pipeline, regions, params, counts);
  return record_grid (recorder, pipeline, regions, params, (const guint32[]){ counts[0], counts[1], counts[2] });
}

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

static gboolean
record_copy (GschedVkRecorder *recorder, const GschedCommand *command)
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

static gboolean
record_box (GschedVkRecorder *recorder, const GschedCommand *command)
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
        record_barrier (recorder, COMPUTE, COMPUTE);
      if (!gsched_vk_record_dispatch (recorder, pipeline, part.regions, (const guint8 *) &part.params, invocations))
        return FALSE;
      if (part.binds_more)
        record_barrier (recorder, COMPUTE, COMPUTE);
      done += part.bytes;
    }
  return TRUE;
}

/* A fill has a body of aligned words, and may have loose bytes before it (the head) and after it. */
static gboolean
record_fill (GschedVkRecorder *recorder, const GschedCommand *command)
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

/* Whether the command writes memory that the host has mapped, or that is shared with others who may have. */
static gboolean
writes_host_visible (const GschedCommand *command)
{
  for (guint32 i = 0; i < command->n_regions; i++)
    {
      const GschedRegion *region = &command->regions[i];
      const GschedVkBlock *block = (const GschedVkBlock *) region->block;

      if (region->size == 0 || !(region->access & GSCHED_ACCESS_WRITE))
        continue;
      if (block->block.mapped != NULL || block->handle_type != 0)
        return TRUE;
    }
  return FALSE;
}

static gboolean
record_kernel (GschedVkRecorder *recorder, const GschedCommand *command)
{
  if (!gsched_vk_record_dispatch (recorder, command->pipeline, command->regions, command->data, command->size))
    return FALSE;
  if (!command->pipeline->has_images)
    return TRUE;
  return gsched_vk_record_alpha_resets (recorder, command);
}

static gboolean
record_work (GschedVkRecorder *recorder, const GschedCommand *command)
{
  if (command->kind == GSCHED_COMMAND_KERNEL)
    return record_kernel (recorder, command);
  if (command->regions[0].size == 0)
    return TRUE;
  if (gsched_command_get_box (command) != NULL)
    return record_box (recorder, command);
  if (command->kind == GSCHED_COMMAND_FILL && command->regions[0].image != NULL)
    return gsched_vk_record_image_fill (recorder, command);
  if (command->kind == GSCHED_COMMAND_FILL)
    return record_fill (recorder, command);
  if (command->regions[0].image != NULL || command->regions[1].image != NULL)
    return gsched_vk_record_conversion (recorder, command);
  return record_copy (recorder, command);
}

/* Records a command's work under its label, which also names it in an error. */
static gboolean
record_command (GschedVkRecorder *recorder, const GschedCommand *command)
{
  GschedVulkan *vulkan = recorder->device->adapter->vulkan;
  gboolean labelled =
      vulkan->has_labels && command->label != NULL && recorder->recording->queue == GSCHED_QUEUE_COMPUTE;
  gboolean recorded;

  recorder->recording->needs_host_barrier |= writes_host_visible (command);
  recorder->recording->label = command->label;

  if (labelled)
    {
      VkDebugUtilsLabelEXT label = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
        .pLabelName = command->label,
      };

      vulkan->CmdBeginDebugUtilsLabelEXT (recorder->commands, &label);
    }
  recorded = record_work (recorder, command);
  if (labelled)
    vulkan->CmdEndDebugUtilsLabelEXT (recorder->commands);

  if (recorded)
    recorded = gsched_vk_check_validation (vulkan, recorder->error);
  if (!recorded && command->label != NULL)
    g_prefix_error (recorder->error, "Node “%s”: ", command->label);
  return recorded;
}

static gboolean
start_timestamps (GschedVkRecorder *recorder, guint32 count)
{
  GschedVkDevice *device = recorder->device;
  VkQueryPoolCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
    .queryType = VK_QUERY_TYPE_TIMESTAMP,
    .queryCount = count + 1,
  };
  VkQueryPool pool;

  if (!GSCHED_VK_CALL (device, recorder->error, CreateQueryPool, device->handle, &info, NULL, &pool))
    return FALSE;
  recorder->recording->timestamps = pool;
  device->ResetQueryPool (device->handle, pool, 0, count + 1);
  device->CmdWriteTimestamp (recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
  return TRUE;
}

/* Acquires each dma-buf that the commands use from its other users, or releases it to them, once for each. */
static void
transfer_dma_buf_ownership (const GschedVkRecorder *recorder, const GschedCommandList *list, gboolean acquires)
{
  g_autoptr (GHashTable) seen = NULL;

  for (const GschedCommand *command = list->commands; command < list->commands + list->count; command++)
    for (guint32 i = 0; i < command->n_regions; i++)
      {
        const GschedVkBlock *block = (const GschedVkBlock *) command->regions[i].block;

        if (G_LIKELY (block == NULL || block->handle_type != VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT))
          continue;
        if (seen == NULL)
          seen = g_hash_table_new (NULL, NULL);
        if (g_hash_table_add (seen, (gpointer) block))
          gsched_vk_record_ownership_transfer (recorder->recording, block, acquires);
      }
}

/* Records the barrier before command @first, and returns in @past the next command that has one. */
static gboolean
start_layer (GschedVkRecorder *recorder, const GschedCommandList *list, guint32 first, gboolean timed, guint32 *past)
{
  /* Timed commands run one at a time, or their times could not be told apart. */
  gboolean waits = list->commands[first].barrier || timed;

  *past = first + 1;
  while (!timed && *past < list->count && !list->commands[*past].barrier)
    ++*past;

  if (recorder->recording->queue == GSCHED_QUEUE_COMPUTE)
    return gsched_vk_record_layer_start (recorder, &list->commands[first], *past - first, waits);
  if (waits)
    record_barrier (recorder, TRANSFER, TRANSFER);
  return TRUE;
}

/* Records the commands with their barriers, and ends the command buffer. */
static gboolean
record_list (GschedVkRecorder *recorder, const GschedCommandList *list, gboolean timed)
{
  guint32 next_layer = 0;

  transfer_dma_buf_ownership (recorder, list, TRUE);
  if (timed)
    {
      if (!start_timestamps (recorder, list->count))
        return FALSE;
    }
  for (guint32 i = 0; i < list->count; i++)
    {
      if (i == next_layer)
        {
          if (!start_layer (recorder, list, i, timed, &next_layer))
            return FALSE;
        }
      if (!record_command (recorder, &list->commands[i]))
        return FALSE;
      if (timed)
        recorder->device->CmdWriteTimestamp (recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                             recorder->recording->timestamps, i + 1);
    }
  transfer_dma_buf_ownership (recorder, list, FALSE);
  return GSCHED_VK_CALL (recorder->device, recorder->error, EndCommandBuffer, recorder->commands);
}

GschedVkRecording *
gsched_vk_record_timed (
    GschedVkDevice *device, GschedQueueKind queue, const GschedCommandList *list, gboolean timed, GError **error)
{
  GschedVkRecorder recorder = { .device = device, .error = error };
  GschedVkCommandBuffer buffer;
  guint64 number;

  if (!gsched_vk_check_not_lost (device, error))
    return NULL;
  if (!gsched_vk_command_buffer_begin (&device->queues[queue], &buffer, error))
    return NULL;

  recorder.commands = buffer.handle;
  number = ++device->backend.n_recordings;
  recorder.recording = g_new (GschedVkRecording, 1);
  *recorder.recording = (GschedVkRecording){
    .recording = { .backend = &device->backend, .references = 1 },
    .number = number,
    .queue = queue,
    .command_buffer = buffer,
  };
  if (record_list (&recorder, list, timed && device->adapter->queues[queue].timestamp_bits > 0))
    return recorder.recording;

  /* A command buffer that was not ended cannot begin again, so it is freed and not recycled. */
  gsched_vk_command_buffer_free (&device->queues[queue], buffer);
  recorder.recording->command_buffer.handle = NULL;
  gsched_vk_free_recording (&recorder.recording->recording);
  return NULL;
}

GschedRecording *
gsched_vk_record (GschedBackend *backend, GschedQueueKind queue, const GschedCommandList *list, GError **error)
{
  return (GschedRecording *) gsched_vk_record_timed ((GschedVkDevice *) backend, queue, list, FALSE, error);
}

gboolean
gsched_vk_record_host_barrier (GschedVkDevice *device, GschedQueueKind queue, GError **error)
{
  GschedVkRecorder recorder = { .device = device, .error = error };
  GschedVkCommandBuffer buffer;

  if (!gsched_vk_command_buffer_begin (&device->queues[queue], &buffer, error))
    return FALSE;
  device->queues[queue].host_barrier = recorder.commands = buffer.handle;
  record_barrier (&recorder, queue == GSCHED_QUEUE_COMPUTE ? COMPUTE | TRANSFER : TRANSFER, VK_PIPELINE_STAGE_HOST_BIT);
  return GSCHED_VK_CALL (device, error, EndCommandBuffer, recorder.commands);
}

void
gsched_vk_free_recording (GschedRecording *base)
{
  GschedVkRecording *recording = (GschedVkRecording *) base;
  GschedVkDevice *device = (GschedVkDevice *) base->backend;
  GschedVkQueue *queue = &device->queues[recording->queue];

  gsched_vk_note_thread ();
  GSCHED_EACH (pool, &recording->descriptor_pools)
    device->DestroyDescriptorPool (device->handle, *pool, NULL);
  GSCHED_EACH (buffer, &recording->buffers)
    device->DestroyBuffer (device->handle, *buffer, NULL);
  if (recording->timestamps != VK_NULL_HANDLE)
    device->DestroyQueryPool (device->handle, recording->timestamps, NULL);
  gsched_vector_clear (&recording->descriptor_pools);
  gsched_vector_clear (&recording->buffers);
  GSCHED_EACH (block, &recording->data_blocks)
    gsched_vk_data_block_unref (*block);
  gsched_vector_clear (&recording->data_blocks);
  gsched_vk_recording_drop_images (recording);

  if (recording->command_buffer.handle != NULL)
    gsched_vk_command_buffer_recycle (queue, recording->command_buffer);
  g_free (recording);
}
