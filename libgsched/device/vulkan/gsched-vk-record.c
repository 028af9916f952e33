/* Records a list of commands, with its barriers, into a command buffer.
 *
 * Barriers are recorded here, in start_layer(), but decided above the backend: a command comes with its @barrier set.
 * For a plan, plan/gsched-pass-barriers.c sorts the steps into layers, and run/replay/gsched-command-array.c marks the
 * first command of each. For eager work, run/queue/gsched-eager-barriers.c decides.
 *
 * A barrier between kernels covers only the compute stage, which halves its cost. So the rare transfer command on the
 * compute queue comes between two barriers of its own. A barrier that also holds back the reading of indirect
 * arguments costs as much as another kernel, so only the first after a kernel that wrote some does that.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-indirect.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
#define INDIRECT VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT

/* The writes of those stages, and their reads too if @with_reads. */
static VkAccessFlags
access_flags (VkPipelineStageFlags stages, gboolean with_reads)
{
  VkAccessFlags flags = 0;

  if (stages & COMPUTE)
    flags |= VK_ACCESS_SHADER_WRITE_BIT | (with_reads ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT : 0);
  if (stages & TRANSFER)
    flags |= VK_ACCESS_TRANSFER_WRITE_BIT | (with_reads ? VK_ACCESS_TRANSFER_READ_BIT : 0);
  if (stages & INDIRECT)
    flags |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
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
gsched_vk_record_kernel_barrier (GschedVkRecorder *recorder, const VkImageMemoryBarrier *transitions, guint32 count)
{
  VkPipelineStageFlags after = recorder->has_new_arguments ? COMPUTE | INDIRECT : COMPUTE;

  if (recorder->listed_grids != NULL)
    return;
  record_barrier_with_images (recorder, COMPUTE, after, transitions, count);
  recorder->has_kernel_barrier = TRUE;
  recorder->has_new_arguments = FALSE;
}

void
gsched_vk_record_neighbour_barrier (GschedVkRecorder *recorder, gboolean binds_more)
{
  if (recorder->listed_grids != NULL)
    return;
  recorder->recording->binds_more |= binds_more;

  /* Only the validation layer needs it, which takes all that is bound as accessed. */
  if (binds_more && recorder->device->adapter->vulkan->messenger != VK_NULL_HANDLE)
    gsched_vk_record_kernel_barrier (recorder, NULL, 0);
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

  /* A size from a tensor is only the kernel's own. */
  recorder->is_indirect = command->predicate != NULL;
  return gsched_vk_record_alpha_resets (recorder, command);
}

static gboolean
record_image_work (GschedVkRecorder *recorder, const GschedCommand *command)
{
  gboolean only_starts_life = command->kind == GSCHED_COMMAND_FILL && (command->data == NULL || command->n_data == 0);

  if (only_starts_life)
    return TRUE;
  /* These may be transfer commands, which cannot be made empty. */
  if (command->predicate != NULL)
    return gsched_fail (recorder->error, UNSUPPORTED, "A copy or a fill of an image cannot have a predicate");
  if (command->kind == GSCHED_COMMAND_FILL)
    return gsched_vk_record_image_fill (recorder, command);
  return gsched_vk_record_conversion (recorder, command);
}

static gboolean
record_by_kind (GschedVkRecorder *recorder, const GschedCommand *command)
{
  if (command->kind == GSCHED_COMMAND_KERNEL)
    return record_kernel (recorder, command);
  if (command->kind == GSCHED_COMMAND_TEST)
    return gsched_vk_record_test (recorder, command);
  if (command->regions[0].size == 0)
    return TRUE;
  if (gsched_command_get_box (command) != NULL)
    return gsched_vk_record_box (recorder, command);
  if (command->regions[0].image != NULL || (command->kind == GSCHED_COMMAND_COPY && command->regions[1].image != NULL))
    return record_image_work (recorder, command);
  if (command->kind == GSCHED_COMMAND_FILL)
    return gsched_vk_record_fill (recorder, command);
  return gsched_vk_record_copy (recorder, command);
}

static gboolean
record_work (GschedVkRecorder *recorder, const GschedCommand *command)
{
  gboolean is_recorded;

  gsched_assert (command->size_from == NULL || command->kind == GSCHED_COMMAND_KERNEL);

  recorder->is_indirect = command->predicate != NULL || command->size_from != NULL;
  is_recorded = record_by_kind (recorder, command);
  recorder->is_indirect = FALSE;
  return is_recorded;
}

gboolean
gsched_vk_list_indirect_grids (GschedVkDevice *device,
                               const GschedCommand *command,
                               GschedVkGrids *grids,
                               GError **error)
{
  GschedVkRecorder recorder = { .device = device, .error = error, .listed_grids = grids };

  if (!record_work (&recorder, command))
    return gsched_vk_fail_in (command, error);
  return TRUE;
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
  if (!recorded)
    return gsched_vk_fail_in (command, recorder->error);
  return TRUE;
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

/* @region may be NULL. @seen has the blocks that are done, and is made for the first. */
static inline void
transfer_region_ownership (const GschedVkRecorder *recorder,
                           const GschedRegion *region,
                           gboolean acquires,
                           GHashTable **seen)
{
  const GschedVkBlock *block = region != NULL ? (const GschedVkBlock *) region->block : NULL;

  if (G_LIKELY (block == NULL || block->handle_type != VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT))
    return;
  if (*seen == NULL)
    *seen = g_hash_table_new (NULL, NULL);
  if (g_hash_table_add (*seen, (gpointer) block))
    gsched_vk_record_ownership_transfer (recorder->recording, block, acquires);
}

/* Acquires each dma-buf that the commands use from its other users, or releases it to them, once for each. */
static void
transfer_dma_buf_ownership (const GschedVkRecorder *recorder, const GschedCommandList *list, gboolean acquires)
{
  g_autoptr (GHashTable) seen = NULL;

  for (const GschedCommand *command = list->commands; command < list->commands + list->count; command++)
    {
      for (guint32 i = 0; i < command->n_regions; i++)
        transfer_region_ownership (recorder, &command->regions[i], acquires, &seen);
      transfer_region_ownership (recorder, command->predicate, acquires, &seen);
      transfer_region_ownership (recorder, command->size_from, acquires, &seen);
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

  if (recorder->recording->queue != GSCHED_QUEUE_COMPUTE)
    {
      if (waits)
        record_barrier (recorder, TRANSFER, TRANSFER);
      return TRUE;
    }
  if (!gsched_vk_record_layer_start (recorder, &list->commands[first], *past - first, waits))
    return FALSE;
  if (recorder->indirect == NULL)
    return TRUE;
  return gsched_vk_record_readers (recorder, &list->commands[*past]);
}

/* Records the commands with their barriers, and ends the command buffer. */
static gboolean
record_layers (GschedVkRecorder *recorder, const GschedCommandList *list, gboolean timed)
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

static gboolean
has_control_flow (const GschedCommandList *list)
{
  for (const GschedCommand *command = list->commands; command < list->commands + list->count; command++)
    if (command->kind == GSCHED_COMMAND_TEST || command->predicate != NULL || command->size_from != NULL)
      return TRUE;
  return FALSE;
}

static gboolean
record_list (GschedVkRecorder *recorder, const GschedCommandList *list, gboolean timed)
{
  g_auto (GschedVkIndirect) indirect = { 0 };
  gboolean is_recorded;

  if (G_LIKELY (!has_control_flow (list)))
    return record_layers (recorder, list, timed);

  gsched_assert (recorder->recording->queue == GSCHED_QUEUE_COMPUTE);

  if (!gsched_vk_indirect_plan (&indirect, recorder->device, list, recorder->error))
    return FALSE;
  indirect.scratch = gsched_vk_use_scratch (recorder, indirect.scratch_bytes);
  if (indirect.scratch == NULL)
    return FALSE;

  recorder->indirect = &indirect;
  is_recorded = record_layers (recorder, list, timed);
  recorder->indirect = NULL;
  gsched_assert (!is_recorded || indirect.next_slot == indirect.slots.len);
  return is_recorded;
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
