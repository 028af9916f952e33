/* Binds a kernel's arguments, so that an access past the end of one reaches no neighbour.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define SETS_IN_A_POOL 64
#define BINDINGS_ON_THE_STACK 16

/* Plain robustBufferAccess keeps accesses only within the VkBuffer, so the argument gets one of its own. */
static gboolean
enclose (GschedVkRecording *recording, const GschedRegion *region, VkDescriptorBufferInfo *info, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) recording->recording.backend;
  const GschedVkBlock *block = (const GschedVkBlock *) region->block;

  info->offset = region->offset % block->buffer_alignment;
  if (!gsched_vk_create_buffer (device, info->offset + region->size, block->handle_type, &info->buffer, error))
    return FALSE;
  gsched_vector_push (&recording->buffers, info->buffer);
  return GSCHED_VK_CALL (device, error, BindBufferMemory, device->handle, info->buffer, block->memory,
                         region->offset - info->offset);
}

static gboolean
describe (GschedVkRecording *recording, const GschedRegion *region, VkDescriptorBufferInfo *info, GError **error)
{
  const GschedVkDevice *device = (GschedVkDevice *) recording->recording.backend;
  const VkPhysicalDeviceRobustness2FeaturesEXT *robustness = &device->adapter->features.robustness;
  /* One byte holds no word, so the length of an array in it is 0. */
  GschedRegion stand_in = { &device->byte_table->block, GSCHED_VK_BYTE_TABLE_SIZE, 1, GSCHED_ACCESS_NONE };

  if (region->size == 0 && robustness->nullDescriptor)
    {
      *info = (VkDescriptorBufferInfo){ VK_NULL_HANDLE, 0, VK_WHOLE_SIZE };
      return TRUE;
    }
  if (region->size == 0)
    region = &stand_in;
  *info = (VkDescriptorBufferInfo){ ((const GschedVkBlock *) region->block)->buffer, region->offset, region->size };
  return robustness->robustBufferAccess2 || enclose (recording, region, info, error);
}

static gboolean
add_pool (GschedVkRecording *recording, const GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  guint32 n_descriptors = MAX (4 * SETS_IN_A_POOL, pipeline->shader->bindings.len);
  VkDescriptorPoolSize sizes[] = { { VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, n_descriptors },
                                   { VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, n_descriptors } };
  VkDescriptorPoolCreateInfo info = { VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = MAX (SETS_IN_A_POOL, pipeline->sets.len),
                                      .poolSizeCount = G_N_ELEMENTS (sizes), .pPoolSizes = sizes };
  VkDescriptorPool pool;

  if (!GSCHED_VK_CALL (device, error, CreateDescriptorPool, device->handle, &info, NULL, &pool))
    return FALSE;
  gsched_vector_push (&recording->descriptor_pools, pool);
  recording->sets_left = info.maxSets;
  recording->descriptors_left = n_descriptors;
  return TRUE;
}

static gboolean
bind_sets (GschedVkRecording *recording, const GschedPipeline *pipeline, VkWriteDescriptorSet *writes, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  const GschedBindings *bindings = &pipeline->shader->bindings;
  g_autofree VkDescriptorSet *sets = g_new (VkDescriptorSet, pipeline->sets.len);
  VkDescriptorSetAllocateInfo info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorSetCount = pipeline->sets.len, .pSetLayouts = pipeline->sets.data };

  if ((recording->sets_left < pipeline->sets.len || recording->descriptors_left < bindings->len) &&
      !add_pool (recording, pipeline, error))
    return FALSE;
  recording->sets_left -= pipeline->sets.len;
  recording->descriptors_left -= bindings->len;
  info.descriptorPool = *gsched_vector_last (&recording->descriptor_pools);
  if (!GSCHED_VK_CALL (device, error, AllocateDescriptorSets, device->handle, &info, sets))
    return FALSE;

  for (guint32 i = 0; i < bindings->len; i++)
    writes[i].dstSet = sets[bindings->data[i].set];
  device->UpdateDescriptorSets (device->handle, bindings->len, writes, 0, NULL);
  device->CmdBindDescriptorSets (recording->commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                 pipeline->sets.len, sets, 0, NULL);
  return TRUE;
}

gboolean
gsched_vk_bind (GschedVkRecording *recording,
                const GschedPipeline *pipeline,
                const GschedRegion *regions,
                GError **error)
{
  const GschedBindings *bindings = &pipeline->shader->bindings;
  VkDescriptorBufferInfo few_infos[BINDINGS_ON_THE_STACK];
  VkWriteDescriptorSet few_writes[BINDINGS_ON_THE_STACK];
  g_autofree VkDescriptorBufferInfo *many_infos =
      bindings->len > BINDINGS_ON_THE_STACK ? g_new (VkDescriptorBufferInfo, bindings->len) : NULL;
  g_autofree VkWriteDescriptorSet *many_writes =
      bindings->len > BINDINGS_ON_THE_STACK ? g_new (VkWriteDescriptorSet, bindings->len) : NULL;
  VkDescriptorBufferInfo *infos = bindings->len > BINDINGS_ON_THE_STACK ? many_infos : few_infos;
  VkWriteDescriptorSet *writes = bindings->len > BINDINGS_ON_THE_STACK ? many_writes : few_writes;

  if (bindings->len == 0)
    return TRUE;
  for (guint32 i = 0; i < bindings->len; i++)
    {
      const GschedBinding *binding = &bindings->data[i];

      if (!describe (recording, &regions[i], &infos[i], error))
        return FALSE;
      writes[i] = (VkWriteDescriptorSet){ VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .dstBinding = binding->binding,
                                          .dstArrayElement = binding->element,
                                          .descriptorCount = 1,
                                          .descriptorType = binding->uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                                             : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                          .pBufferInfo = &infos[i] };
    }
  if (!pipeline->pushes_descriptors)
    return bind_sets (recording, pipeline, writes, error);

  pipeline->device->CmdPushDescriptorSetKHR (recording->commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             pipeline->layout, 0, bindings->len, writes);
  return TRUE;
}
