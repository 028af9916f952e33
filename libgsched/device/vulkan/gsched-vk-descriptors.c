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
/* A shader may load a whole vec4 where a uniform block ends with less. */
#define UNIFORM_GRAIN 16
/* Of the types in a pool, so many are for buffers. */
#define N_BUFFER_TYPES 2

/* What one descriptor refers to. */
typedef union
{
  VkDescriptorBufferInfo buffer;
  VkDescriptorImageInfo image;
} Target;

/* So an array of targets is an array of either. */
G_STATIC_ASSERT (sizeof (VkDescriptorBufferInfo) == sizeof (VkDescriptorImageInfo));

GschedRegion
gsched_vk_widen_to_words (const GschedVkDevice *device, const GschedRegion *region)
{
  guint64 slack = region->offset % device->adapter->adapter.limits.alignment;
  GschedRegion wide = *region;

  wide.offset -= slack;
  wide.size = gsched_align_up (slack + region->size, GSCHED_VK_WORD_BYTES);
  return wide;
}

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
describe_buffer (GschedVkRecording *recording, const GschedRegion *region, VkDescriptorBufferInfo *info, GError **error)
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

/* A uniform block whose members are parameters. */
static gboolean
describe_params (GschedVkRecorder *recorder,
                 const GschedBinding *binding,
                 const guint8 *params,
                 VkDescriptorBufferInfo *info)
{
  GschedRegion region = { .size = gsched_align_up (MAX (binding->param_bytes, binding->min_bytes), UNIFORM_GRAIN) };

  if (region.size > 0)
    {
      if (!gsched_vk_store_data (recorder, params + binding->param_offset, binding->param_bytes, &region))
        return FALSE;
    }
  return describe_buffer (recorder->recording, &region, info, recorder->error);
}

/* @region is NULL, or is no image, where the binding reads as zero. */
static gboolean
describe_image (GschedVkRecorder *recorder,
                const GschedBinding *binding,
                const GschedRegion *region,
                VkDescriptorImageInfo *info)
{
  GschedVkDevice *device = recorder->device;
  gboolean is_zero = region == NULL || region->image == NULL;
  GschedSamplerState state = binding->sampler;
  GschedVkImage *image = NULL;

  *info = (VkDescriptorImageInfo){ .imageLayout = VK_IMAGE_LAYOUT_GENERAL };
  if (!is_zero || !device->adapter->features.robustness.nullDescriptor)
    {
      image = is_zero ? gsched_vk_use_zero_image (recorder, binding) : gsched_vk_use_image (recorder, region);
      if (image == NULL)
        return FALSE;
      if (!gsched_vk_image_get_view (device, image, binding, &info->imageView, recorder->error))
        return FALSE;
    }
  if (binding->kind != GSCHED_BINDING_COMBINED_SAMPLER)
    return TRUE;

  /* gsched_binding_check_image() allows a format without a linear filter only to code that never filters. */
  if (image != NULL && !gsched_vk_format_allows (device->adapter, image->type.format, GSCHED_FORMAT_USE_FILTERED))
    state.filter = GSCHED_SAMPLER_FILTER_NEAREST;
  return gsched_vk_get_sampler (device, state, binding->image.texel != GSCHED_TEXEL_FLOAT, &info->sampler,
                                recorder->error);
}

/* Whether the pipeline has separate textures, and all are of integers. Then so is the border of a bare sampler. */
static gboolean
samples_only_integers (const GschedPipeline *pipeline)
{
  gboolean has_textures = FALSE;

  GSCHED_EACH (descriptor, &pipeline->descriptors)
    {
      if (descriptor->binding->kind != GSCHED_BINDING_TEXTURE)
        continue;
      if (descriptor->binding->image.texel == GSCHED_TEXEL_FLOAT)
        return FALSE;
      has_textures = TRUE;
    }
  return has_textures;
}

static gboolean
describe (GschedVkRecorder *recorder,
          const GschedPipeline *pipeline,
          const GschedVkDescriptor *descriptor,
          const GschedRegion *regions,
          const guint8 *params,
          Target *target)
{
  const GschedBinding *binding = descriptor->binding;
  const GschedRegion *region = descriptor->region != GSCHED_NONE ? &regions[descriptor->region] : NULL;

  if (gsched_binding_is_image (binding))
    return describe_image (recorder, binding, region, &target->image);
  if (region != NULL && pipeline->shader->binds_words)
    {
      GschedRegion words = gsched_vk_widen_to_words (recorder->device, region);

      recorder->recording->binds_more |= words.size > region->size;
      return describe_buffer (recorder->recording, &words, &target->buffer, recorder->error);
    }
  if (region != NULL)
    return describe_buffer (recorder->recording, region, &target->buffer, recorder->error);
  if (binding->kind != GSCHED_BINDING_SAMPLER)
    return describe_params (recorder, binding, params, &target->buffer);

  target->image = (VkDescriptorImageInfo){ 0 };
  return gsched_vk_get_sampler (recorder->device, binding->sampler, samples_only_integers (pipeline),
                                &target->image.sampler, recorder->error);
}

static gboolean
add_pool (GschedVkRecording *recording, const GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  guint32 n_descriptors = MAX (DESCRIPTORS_IN_A_POOL, pipeline->descriptors.len);
  VkDescriptorPoolSize sizes[] = {
    { .type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, .descriptorCount = n_descriptors },
    { .type = VK_DESCRIPTOR_TYPE_SAMPLER, .descriptorCount = n_descriptors },
  };
  VkDescriptorPoolCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
    .maxSets = MAX (SETS_IN_A_POOL, pipeline->sets.len),
    .poolSizeCount = pipeline->has_images ? G_N_ELEMENTS (sizes) : N_BUFFER_TYPES,
    .pPoolSizes = sizes,
  };
  VkDescriptorPool pool;

  if (!GSCHED_VK_CALL (device, error, CreateDescriptorPool, device->handle, &info, NULL, &pool))
    return FALSE;
  gsched_vector_push (&recording->descriptor_pools, pool);
  recording->sets_left = info.maxSets;
  recording->descriptors_left = n_descriptors;
  recording->pool_has_images = pipeline->has_images;
  return TRUE;
}

static gboolean
bind_sets (GschedVkRecording *recording,
           const GschedPipeline *pipeline,
           VkWriteDescriptorSet *writes,
           guint32 n_writes,
           GError **error)
{
  GschedVkDevice *device = pipeline->device;
  guint32 count = pipeline->descriptors.len;
  gboolean has_room = recording->sets_left >= pipeline->sets.len && recording->descriptors_left >= count;
  g_autofree VkDescriptorSet *sets = g_new (VkDescriptorSet, pipeline->sets.len);
  VkDescriptorSetAllocateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
    .descriptorSetCount = pipeline->sets.len,
    .pSetLayouts = pipeline->sets.data,
  };

  if (!has_room || (pipeline->has_images && !recording->pool_has_images))
    {
      if (!add_pool (recording, pipeline, error))
        return FALSE;
    }
  recording->sets_left -= pipeline->sets.len;
  recording->descriptors_left -= count;
  info.descriptorPool = *gsched_vector_last (&recording->descriptor_pools);
  if (!GSCHED_VK_CALL (device, error, AllocateDescriptorSets, device->handle, &info, sets))
    return FALSE;

  for (guint32 i = 0, first = 0; i < n_writes; first += writes[i++].descriptorCount)
    writes[i].dstSet = sets[pipeline->descriptors.data[first].binding->set];
  device->UpdateDescriptorSets (device->handle, n_writes, writes, 0, NULL);
  device->CmdBindDescriptorSets (recording->command_buffer.handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                 pipeline->sets.len, sets, 0, NULL);
  return TRUE;
}

gboolean
gsched_vk_bind_arguments (GschedVkRecorder *recorder,
                          const GschedPipeline *pipeline,
                          const GschedRegion *regions,
                          const guint8 *params)
{
  GschedVkRecording *recording = recorder->recording;
  guint32 count = pipeline->descriptors.len;
  Target few_targets[BINDINGS_ON_THE_STACK];
  VkWriteDescriptorSet few_writes[BINDINGS_ON_THE_STACK];
  g_autofree Target *many_targets = NULL;
  g_autofree VkWriteDescriptorSet *many_writes = NULL;
  Target *targets = few_targets;
  VkWriteDescriptorSet *writes = few_writes;
  guint32 n_writes = 0;

  if (count == 0)
    return TRUE;
  if (count > BINDINGS_ON_THE_STACK)
    {
      many_targets = g_new (Target, count);
      many_writes = g_new (VkWriteDescriptorSet, count);
      targets = many_targets;
      writes = many_writes;
    }

  for (guint32 i = 0; i < count; i++)
    {
      const GschedVkDescriptor *descriptor = &pipeline->descriptors.data[i];

      if (!describe (recorder, pipeline, descriptor, regions, params, &targets[i]))
        return FALSE;

      /* An array is one write, since lavapipe pushes every write to the start of its binding. */
      if (descriptor->binding->element > 0)
        {
          gsched_assert (n_writes > 0 && writes[n_writes - 1].descriptorCount == descriptor->binding->element);
          writes[n_writes - 1].descriptorCount++;
          continue;
        }

      /* Vulkan reads only the pointer that goes with the type. */
      writes[n_writes++] = (VkWriteDescriptorSet){
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstBinding = descriptor->binding->binding,
        .descriptorCount = 1,
        .descriptorType = descriptor->type,
        .pImageInfo = &targets[i].image,
        .pBufferInfo = &targets[i].buffer,
      };
    }
  if (!pipeline->pushes_descriptors)
    return bind_sets (recording, pipeline, writes, n_writes, recorder->error);

  pipeline->device->CmdPushDescriptorSetKHR (recording->command_buffer.handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             pipeline->layout, 0, n_writes, writes);
  return TRUE;
}
