/* Binds a kernel's arguments, so that an access past the end of one reaches no neighbour.
 *
 * Descriptors are pushed into the command buffer where the pipeline allows. Otherwise they are in sets from pools that
 * the recording owns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* A pool has room for this many kernels of a usual number of arguments. */
#define SETS_IN_A_POOL 64
#define DESCRIPTORS_IN_A_POOL (4 * SETS_IN_A_POOL)
/* Binding up to this many allocates nothing. */
#define BINDINGS_ON_THE_STACK 16

/* Plain robustBufferAccess keeps accesses only within the VkBuffer, so the argument gets one of its own. */
static gboolean
give_own_buffer (GschedVkRecording *recording, const GschedRegion *region, VkDescriptorBufferInfo *info, GError **error)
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
describe_argument (GschedVkRecording *recording,
                   const GschedRegion *region,
                   VkDescriptorBufferInfo *info,
                   GError **error)
{
  const GschedVkDevice *device = (GschedVkDevice *) recording->recording.backend;
  const VkPhysicalDeviceRobustness2FeaturesEXT *robustness = &device->adapter->features.robustness;
  /* One byte holds no word, so the length of an array in it is 0. */
  GschedRegion placeholder = { .block = &device->byte_table->block, .offset = GSCHED_VK_BYTE_TABLE_SIZE, .size = 1 };

  /* Vulkan has no empty range, so an empty argument is a null descriptor or else the placeholder. */
  if (region->size == 0 && robustness->nullDescriptor)
    {
      *info = (VkDescriptorBufferInfo){ .buffer = VK_NULL_HANDLE, .range = VK_WHOLE_SIZE };
      return TRUE;
    }
  if (region->size == 0)
    region = &placeholder;

  gsched_assert (region->block->backend == &device->backend);
  gsched_assert (region->offset + region->size <= region->block->size);
  *info = (VkDescriptorBufferInfo){
    .buffer = ((const GschedVkBlock *) region->block)->buffer,
    .offset = region->offset,
    .range = region->size,
  };
  if (robustness->robustBufferAccess2)
    return TRUE;
  return give_own_buffer (recording, region, info, error);
}

static gboolean
add_pool (GschedVkRecording *recording, const GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  guint32 n_descriptors = MAX (DESCRIPTORS_IN_A_POOL, pipeline->bindings.len);
  VkDescriptorPoolSize sizes[] = {
    { .type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, .descriptorCount = n_descriptors },
  };
  VkDescriptorPoolCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
    .maxSets = MAX (SETS_IN_A_POOL, pipeline->sets.len),
    .poolSizeCount = G_N_ELEMENTS (sizes),
    .pPoolSizes = sizes,
  };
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
  const GschedBindings *bindings = &pipeline->bindings;
  g_autofree VkDescriptorSet *sets = g_new (VkDescriptorSet, pipeline->sets.len);
  VkDescriptorSetAllocateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
    .descriptorSetCount = pipeline->sets.len,
    .pSetLayouts = pipeline->sets.data,
  };

  if (recording->sets_left < pipeline->sets.len || recording->descriptors_left < bindings->len)
    {
      if (!add_pool (recording, pipeline, error))
        return FALSE;
    }
  recording->sets_left -= pipeline->sets.len;
  recording->descriptors_left -= bindings->len;
  info.descriptorPool = *gsched_vector_last (&recording->descriptor_pools);
  if (!GSCHED_VK_CALL (device, error, AllocateDescriptorSets, device->handle, &info, sets))
    return FALSE;

  for (guint32 i = 0; i < bindings->len; i++)
    writes[i].dstSet = sets[bindings->data[i].set];
  device->UpdateDescriptorSets (device->handle, bindings->len, writes, 0, NULL);
  device->CmdBindDescriptorSets (recording->command_buffer.handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                 pipeline->sets.len, sets, 0, NULL);
  return TRUE;
}

gboolean
gsched_vk_bind_arguments (GschedVkRecording *recording,
                          const GschedPipeline *pipeline,
                          const GschedRegion *regions,
                          GError **error)
{
  const GschedBindings *bindings = &pipeline->bindings;
  VkDescriptorBufferInfo few_infos[BINDINGS_ON_THE_STACK];
  VkWriteDescriptorSet few_writes[BINDINGS_ON_THE_STACK];
  g_autofree VkDescriptorBufferInfo *many_infos = NULL;
  g_autofree VkWriteDescriptorSet *many_writes = NULL;
  VkDescriptorBufferInfo *infos = few_infos;
  VkWriteDescriptorSet *writes = few_writes;

  if (bindings->len == 0)
    return TRUE;
  if (bindings->len > BINDINGS_ON_THE_STACK)
    {
      many_infos = g_new (VkDescriptorBufferInfo, bindings->len);
      many_writes = g_new (VkWriteDescriptorSet, bindings->len);
      infos = many_infos;
      writes = many_writes;
    }

  for (guint32 i = 0; i < bindings->len; i++)
    {
      const GschedBinding *binding = &bindings->data[i];

      if (!describe_argument (recording, &regions[i], &infos[i], error))
        return FALSE;
      writes[i] = (VkWriteDescriptorSet){
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstBinding = binding->binding,
        .dstArrayElement = binding->element,
        .descriptorCount = 1,
        .descriptorType = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                                         : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        .pBufferInfo = &infos[i],
      };
    }
  if (!pipeline->pushes_descriptors)
    return bind_sets (recording, pipeline, writes, error);

  pipeline->device->CmdPushDescriptorSetKHR (recording->command_buffer.handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             pipeline->layout, 0, bindings->len, writes);
  return TRUE;
}
