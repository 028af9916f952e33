/* Records one dispatch of a pipeline, folded if it has more workgroups than the device allows, and indirect if its
 * command has a predicate or a size from a tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-indirect.h"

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

/* Binds all that a dispatch needs. */
static gboolean
bind_pipeline (GschedVkRecorder *recorder,
               const GschedPipeline *pipeline,
               const GschedRegion *regions,
               const guint8 *params)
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

/* Binds the pipeline for more workgroups than the device allows in an axis: see kernel/gsched-fold.h. @writer is that
 * of an indirect dispatch, or NULL. */
static gboolean
bind_folded (GschedVkRecorder *recorder,
             GschedPipeline *pipeline,
             const GschedRegion *regions,
             const guint8 *params,
             const guint64 counts[3],
             const GschedVkWriter *writer)
{
  const GschedPipeline *folded = gsched_vk_get_folded (pipeline, recorder->error);
  guint32 n_args = pipeline->shader->bindings.len;
  g_autofree GschedRegion *with_counts = g_new (GschedRegion, n_args + 1);

  if (folded == NULL)
    return FALSE;

  for (guint32 i = 0; i < n_args; i++)
    with_counts[i] = regions[i];
  if (writer != NULL && writer->kind == GSCHED_VK_WRITER_SIZE)
    with_counts[n_args] = (GschedRegion){
      .block = recorder->indirect->scratch,
      .offset = writer->offset,
      .size = GSCHED_FOLD_COUNTS_BYTES,
      .access = GSCHED_ACCESS_READ,
    };
  else
    with_counts[n_args] = record_counts (recorder, counts);
  return bind_pipeline (recorder, folded, with_counts, params);
}

gboolean
gsched_vk_record_dispatch (GschedVkRecorder *recorder,
                           GschedPipeline *pipeline,
                           const GschedRegion *regions,
                           const guint8 *params,
                           const guint64 size[3])
{
  GschedVkDevice *device = recorder->device;
  const GschedLimits *limits = &device->adapter->adapter.limits;
  const GschedVkWriter *writer = NULL;
  guint64 counts[3];
  gboolean is_folded = gsched_fold_is_needed (&pipeline->footprint, size, limits, counts);
  guint32 grid[3] = { counts[0], counts[1], counts[2] };
  guint64 offset = 0;
  gboolean is_bound;

  if (size[0] == 0 || size[1] == 0 || size[2] == 0)
    return TRUE;
  /* gsched_shader_check_size() has seen that there is a grid. */
  if (G_UNLIKELY (is_folded))
    gsched_fold_choose_grid (counts, limits, grid);
  if (recorder->listed_grids != NULL)
    {
      if (recorder->is_indirect)
        gsched_vector_push (recorder->listed_grids, (VkDispatchIndirectCommand){ grid[0], grid[1], grid[2] });
      return TRUE;
    }

  if (recorder->is_indirect)
    writer = gsched_vk_indirect_take_slot (recorder->indirect, &offset);
  if (G_UNLIKELY (is_folded))
    is_bound = bind_folded (recorder, pipeline, regions, params, counts, writer);
  else
    is_bound = bind_pipeline (recorder, pipeline, regions, params);
  if (!is_bound)
    return FALSE;

  if (writer != NULL)
    device->CmdDispatchIndirect (recorder->commands, ((GschedVkBlock *) recorder->indirect->scratch)->buffer, offset);
  else
    device->CmdDispatch (recorder->commands, grid[0], grid[1], grid[2]);
  return TRUE;
}
