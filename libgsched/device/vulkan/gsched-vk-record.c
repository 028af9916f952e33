/* Records commands into a command buffer.
 *
 * On the compute queue a barrier covers compute shaders only, which halves its cost. So copies and fills are kernels
 * there, and the rare one that must be a transfer command stands between two barriers of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
/* A part of a copy or a fill starts at a multiple of this, which suits any alignment. */
#define PART_GRAIN 4096
/* By each invocation, as in the shader. */
#define COPIED_UNITS 4

typedef struct
{
  GschedVkDevice *device;
  GschedVkRecording *recording;
  VkCommandBuffer commands;
  const GschedPipeline *bound;
  GError **error;
} Recorder;

static VkAccessFlags
accesses (VkPipelineStageFlags stages, gboolean with_reads)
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

static void
barrier (const Recorder *recorder, VkPipelineStageFlags before, VkPipelineStageFlags after)
{
  VkMemoryBarrier memory = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, accesses (before, FALSE), accesses (after, TRUE) };

  recorder->device->CmdPipelineBarrier (recorder->commands, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

static gboolean
dispatch (Recorder *recorder,
          const GschedPipeline *pipeline,
          const GschedRegion *regions,
          const guint8 *params,
          const guint64 size[3])
{
  GschedVkDevice *device = recorder->device;
  const guint64 *workgroup = pipeline->footprint.workgroup;
  guint32 n_params = pipeline->shader->params.bytes;

  if (size[0] == 0 || size[1] == 0 || size[2] == 0)
    return TRUE;
  if (pipeline != recorder->bound)
    device->CmdBindPipeline (recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  recorder->bound = pipeline;
  if (!gsched_vk_bind (recorder->recording, pipeline, regions, recorder->error))
    return FALSE;

  if (n_params > 0)
    device->CmdPushConstants (recorder->commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, n_params, params);
  device->CmdDispatch (recorder->commands, gsched_divide_up (size[0], workgroup[0]),
                       gsched_divide_up (size[1], workgroup[1]), gsched_divide_up (size[2], workgroup[2]));
  return TRUE;
}

/* Runs a built-in kernel, an invocation for each @unit bytes, over @size bytes of the regions from @skip on. */
static gboolean
dispatch_builtin (Recorder *recorder,
                  guint builtin,
                  guint unit,
                  const GschedCommand *command,
                  guint64 skip,
                  guint64 size,
                  const guint8 *params)
{
  const GschedPipeline *pipeline = gsched_vk_get_builtin (recorder->device, builtin, recorder->error);

  const GschedLimits *limits = &recorder->device->adapter->adapter.limits;
  guint64 most;

  if (pipeline == NULL)
    return FALSE;
  most = MAX (MIN (limits->max_storage_range, limits->max_workgroups[0] * pipeline->footprint.workgroup[0] * unit) /
                  PART_GRAIN,
              1) *
         PART_GRAIN;
  for (guint64 done = 0; done < size; done += most)
    {
      guint64 bytes = MIN (size - done, most);
      GschedRegion parts[2] = { 0 };

      for (guint32 i = 0; i < command->n_regions; i++)
        parts[i] = (GschedRegion){ command->regions[i].block, command->regions[i].offset + skip + done, bytes,
                                   command->regions[i].access };
      if (!dispatch (recorder, pipeline, parts, params, (const guint64[]){ gsched_divide_up (bytes, unit), 1, 1 }))
        return FALSE;
    }
  return TRUE;
}

static void
transfer (
    const Recorder *recorder, const GschedBlock *from, const GschedBlock *to, guint32 count, const VkBufferCopy *ranges)
{
  gboolean beside_kernels = recorder->recording->queue == GSCHED_QUEUE_COMPUTE;

  if (beside_kernels)
    barrier (recorder, COMPUTE | TRANSFER, TRANSFER);
  recorder->device->CmdCopyBuffer (recorder->commands, ((const GschedVkBlock *) from)->buffer,
                                   ((const GschedVkBlock *) to)->buffer, count, ranges);
  if (beside_kernels)
    barrier (recorder, TRANSFER, COMPUTE | TRANSFER);
}

static gboolean
record_copy (Recorder *recorder, const GschedCommand *command)
{
  const GschedRegion *from = &command->regions[0], *to = &command->regions[1];
  guint64 alignment = MAX (recorder->device->adapter->adapter.limits.alignment, 4);

  if (recorder->recording->queue == GSCHED_QUEUE_COMPUTE && (from->offset | to->offset) % alignment == 0 &&
      to->size % 4 == 0)
    {
      gboolean vectors = (from->offset | to->offset | to->size) % 16 == 0;

      /* With the other kernel made too, later copies need no helper thread. */
      if (gsched_vk_get_builtin (recorder->device, vectors ? GSCHED_VK_COPY_WORDS : GSCHED_VK_COPY_VECTORS,
                                 recorder->error) == NULL)
        return FALSE;

      return dispatch_builtin (recorder, vectors ? GSCHED_VK_COPY_VECTORS : GSCHED_VK_COPY_WORDS,
                               COPIED_UNITS * (vectors ? 16 : 4), command, 0, to->size, NULL);
    }
  transfer (recorder, from->block, to->block, 1, &(VkBufferCopy){ from->offset, to->offset, to->size });
  return TRUE;
}

/* The kernel fills the aligned words. The bytes before and after those are copied, one by one, from the byte table. */
static gboolean
record_fill (Recorder *recorder, const GschedCommand *command)
{
  const GschedRegion *region = command->regions;
  guint64 head = MIN (region->size,
                      gsched_align_up (region->offset, MAX (recorder->device->adapter->adapter.limits.alignment, 4)) -
                          region->offset);
  guint64 body = (region->size - head) / 4 * 4, n_loose = region->size - body;
  guint8 turned[8];

  if (n_loose > 0)
    {
      g_autofree VkBufferCopy *bytes = g_new (VkBufferCopy, n_loose);

      for (guint64 i = 0; i < n_loose; i++)
        {
          guint64 at = i < head ? i : i + body;

          bytes[i] = (VkBufferCopy){ command->data[at % sizeof turned], region->offset + at, 1 };
        }
      transfer (recorder, &recorder->device->byte_table->block, region->block, n_loose, bytes);
    }
  for (gsize i = 0; i < sizeof turned; i++)
    turned[i] = command->data[(head + i) % sizeof turned];
  return body == 0 || dispatch_builtin (recorder, GSCHED_VK_FILL, 4, command, head, body, turned);
}

static gboolean
record_command (Recorder *recorder, const GschedCommand *command)
{
  const GschedVulkan *vulkan = recorder->device->adapter->vulkan;
  gboolean labelled =
      vulkan->has_labels && command->label != NULL && recorder->recording->queue == GSCHED_QUEUE_COMPUTE;
  gboolean recorded = TRUE;

  for (guint32 i = 0; i < command->n_regions; i++)
    recorder->recording->writes_mapped |= command->regions[i].size > 0 &&
                                          (command->regions[i].access & GSCHED_ACCESS_WRITE) &&
                                          (command->regions[i].block->mapped != NULL ||
                                           ((const GschedVkBlock *) command->regions[i].block)->handle_type != 0);

  if (labelled)
    vulkan->CmdBeginDebugUtilsLabelEXT (
        recorder->commands,
        &(VkDebugUtilsLabelEXT){ VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = command->label });
  if (command->kind == GSCHED_COMMAND_KERNEL)
    recorded = dispatch (recorder, command->pipeline, command->regions, command->data, command->size);
  else if (command->regions[0].size > 0)
    recorded = command->kind == GSCHED_COMMAND_COPY ? record_copy (recorder, command) : record_fill (recorder, command);
  if (labelled)
    vulkan->CmdEndDebugUtilsLabelEXT (recorder->commands);

  if (recorded && gsched_vk_check_complaints (recorder->device->adapter->vulkan, recorder->error))
    return TRUE;
  return command->label != NULL && gsched_fail_in (recorder->error, "Node “%s”: ", command->label);
}

static gboolean
start_timestamps (Recorder *recorder, guint32 count)
{
  GschedVkDevice *device = recorder->device;
  VkQueryPoolCreateInfo info = { VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = count + 1 };
  VkQueryPool pool;

  if (!GSCHED_VK_CALL (device, recorder->error, CreateQueryPool, device->handle, &info, NULL, &pool))
    return FALSE;
  recorder->recording->timestamps = pool;
  device->ResetQueryPool (device->handle, pool, 0, count + 1);
  device->CmdWriteTimestamp (recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
  return TRUE;
}

static void
pass_dma_bufs (const Recorder *recorder, const GschedCommandList *list, gboolean acquires)
{
  g_autoptr (GHashTable) passed = NULL;

  for (const GschedCommand *command = list->commands; command < list->commands + list->count; command++)
    for (guint32 i = 0; i < command->n_regions; i++)
      {
        const GschedVkBlock *block = (const GschedVkBlock *) command->regions[i].block;

        if (G_LIKELY (block == NULL || block->handle_type != VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT))
          continue;
        if (passed == NULL)
          passed = g_hash_table_new (NULL, NULL);
        if (g_hash_table_add (passed, (gpointer) block))
          gsched_vk_pass_ownership (recorder->recording, block, acquires);
      }
}

/* Timed commands run one at a time, or their times could not be told apart. */
static gboolean
record_list (Recorder *recorder, const GschedCommandList *list, gboolean timed)
{
  VkPipelineStageFlags stage = recorder->recording->queue == GSCHED_QUEUE_COMPUTE ? COMPUTE : TRANSFER;

  pass_dma_bufs (recorder, list, TRUE);
  if (timed && !start_timestamps (recorder, list->count))
    return FALSE;
  for (guint32 i = 0; i < list->count; i++)
    {
      if (list->commands[i].barrier || timed)
        barrier (recorder, stage, stage);
      if (!record_command (recorder, &list->commands[i]))
        return FALSE;
      if (timed)
        recorder->device->CmdWriteTimestamp (recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                             recorder->recording->timestamps, i + 1);
    }
  pass_dma_bufs (recorder, list, FALSE);
  return GSCHED_VK_CALL (recorder->device, recorder->error, EndCommandBuffer, recorder->commands);
}

GschedVkRecording *
gsched_vk_record_timed (
    GschedVkDevice *device, GschedQueueKind queue, const GschedCommandList *list, gboolean timed, GError **error)
{
  Recorder recorder = { .device = device, .error = error };
  GschedVkCommands commands;

  if (!gsched_vk_check_present (device, error) || !gsched_vk_commands_begin (&device->queues[queue], &commands, error))
    return NULL;

  recorder.commands = commands.handle;
  device->backend.n_recordings++;
  recorder.recording = g_new (GschedVkRecording, 1);
  *recorder.recording =
      (GschedVkRecording){ .recording = { &device->backend, 1 }, .queue = queue, .commands = commands };
  if (record_list (&recorder, list, timed && device->adapter->queues[queue].timestamp_bits > 0))
    return recorder.recording;

  /* One that is still recording cannot begin again, so it is no spare. */
  gsched_vk_commands_free (&device->queues[queue], commands);
  recorder.recording->commands.handle = NULL;
  gsched_vk_free_recording (&recorder.recording->recording);
  return NULL;
}

GschedRecording *
gsched_vk_record (GschedBackend *backend, GschedQueueKind queue, const GschedCommandList *list, GError **error)
{
  return (GschedRecording *) gsched_vk_record_timed ((GschedVkDevice *) backend, queue, list, FALSE, error);
}

gboolean
gsched_vk_record_to_host (GschedVkDevice *device, GschedQueueKind queue, GError **error)
{
  Recorder recorder = { .device = device, .error = error };
  GschedVkCommands commands;

  if (!gsched_vk_commands_begin (&device->queues[queue], &commands, error))
    return FALSE;
  device->queues[queue].to_host = recorder.commands = commands.handle;
  barrier (&recorder, queue == GSCHED_QUEUE_COMPUTE ? COMPUTE | TRANSFER : TRANSFER, VK_PIPELINE_STAGE_HOST_BIT);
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

  if (recording->commands.handle != NULL)
    gsched_vk_commands_give_back (queue, recording->commands);
  g_free (recording);
}
