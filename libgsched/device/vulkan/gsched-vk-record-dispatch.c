/* Records one dispatch of a pipeline, folded if it has more workgroups than the device allows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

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
  guint32 words[GSCHED_FOLD_COUNTS_BYTES / sizeof (guint32)] = { counts[0], counts[1], counts[2] };

  gsched_vk_begin_transfer (recorder);
  recorder->device->CmdUpdateBuffer (recorder->commands, table->buffer, GSCHED_VK_FOLD_COUNTS_OFFSET, sizeof words,
                                     words);
  gsched_vk_end_transfer (recorder);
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
