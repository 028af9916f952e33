/* Lists the descriptors that a pipeline needs, and makes its layout from them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

static VkDescriptorType
get_descriptor_type (GschedBindingKind kind)
{
  static const VkDescriptorType types[] = {
    [GSCHED_BINDING_STORAGE_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    [GSCHED_BINDING_UNIFORM_BUFFER] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    [GSCHED_BINDING_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    [GSCHED_BINDING_TEXTURE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    [GSCHED_BINDING_COMBINED_SAMPLER] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    [GSCHED_BINDING_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER,
  };

  gsched_assert (kind < G_N_ELEMENTS (types));

  return types[kind];
}

static int
compare_descriptors (const void *first, const void *second)
{
  const GschedBinding *a = ((const GschedVkDescriptor *) first)->binding;
  const GschedBinding *b = ((const GschedVkDescriptor *) second)->binding;

  if (a->set != b->set)
    return a->set < b->set ? -1 : 1;
  if (a->binding != b->binding)
    return a->binding < b->binding ? -1 : 1;
  return (a->element > b->element) - (a->element < b->element);
}

static void
add_binding (GschedPipeline *pipeline, const GschedBinding *binding, guint32 region)
{
  GschedVkDescriptor descriptor = { .binding = binding, .region = region };

  if (binding->kind == GSCHED_BINDING_ADDRESS)
    {
      gsched_vector_push (&pipeline->addresses, region);
      return;
    }
  if (binding->is_unused)
    return;

  descriptor.type = get_descriptor_type (binding->kind);
  gsched_vector_push (&pipeline->descriptors, descriptor);
  pipeline->has_images |= gsched_binding_is_image (binding) || binding->kind == GSCHED_BINDING_SAMPLER;
}

static void
sort_descriptors (GschedPipeline *pipeline)
{
  if (pipeline->descriptors.len > 1)
    qsort (pipeline->descriptors.data, pipeline->descriptors.len, sizeof (GschedVkDescriptor), compare_descriptors);
}

/* The counts of a folded dispatch are one more region, after those of the command. */
static void
add_counts (GschedPipeline *pipeline)
{
  /* gsched_shader_check_size() has seen that there is room. */
  gsched_fold_choose_binding (pipeline->shader, &pipeline->device->adapter->adapter.limits, &pipeline->counts);
  add_binding (pipeline, &pipeline->counts, pipeline->shader->bindings.len);
  sort_descriptors (pipeline);
}

static void
list_descriptors (GschedPipeline *pipeline)
{
  const GschedShader *shader = pipeline->shader;

  for (guint32 i = 0; i < shader->bindings.len; i++)
    add_binding (pipeline, &shader->bindings.data[i], i);
  GSCHED_EACH (binding, &shader->fixed_bindings)
    add_binding (pipeline, binding, GSCHED_NONE);
  sort_descriptors (pipeline);
  if (pipeline->is_folded)
    add_counts (pipeline);
}

/* GschedLimits has the limit of each kind. This is the one on their sum. */
static gboolean
check_total (const GschedPipeline *pipeline, GError **error)
{
  guint32 most = pipeline->device->adapter->properties.limits.maxPerStageResources;
  guint32 count = 0;

  GSCHED_EACH (descriptor, &pipeline->descriptors)
    count += descriptor->type != VK_DESCRIPTOR_TYPE_SAMPLER;
  if (count > most)
    return gsched_fail (error, UNSUPPORTED, "The shader has %u buffers and images, and maxPerStageResources is %u",
                        count, most);
  return TRUE;
}

/* Adds the layout of the next descriptor set. */
static gboolean
add_set_layout (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  g_autofree VkDescriptorSetLayoutBinding *bindings =
      g_new0 (VkDescriptorSetLayoutBinding, pipeline->descriptors.len + 1);
  VkDescriptorSetLayoutCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
    .pBindings = bindings,
    .flags = pipeline->pushes_descriptors ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
  };
  VkDescriptorSetLayout layout;

  /* Each element of an array is listed, in order. Vulkan wants one binding with their count. */
  GSCHED_EACH (descriptor, &pipeline->descriptors)
    {
      const GschedBinding *binding = descriptor->binding;

      if (binding->set != pipeline->sets.len)
        continue;
      if (info.bindingCount == 0 || bindings[info.bindingCount - 1].binding != binding->binding)
        info.bindingCount++;
      bindings[info.bindingCount - 1] = (VkDescriptorSetLayoutBinding){
        .binding = binding->binding,
        .descriptorType = descriptor->type,
        .descriptorCount = binding->element + 1,
        .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
      };
    }
  if (!GSCHED_VK_CALL (device, error, CreateDescriptorSetLayout, device->handle, &info, NULL, &layout))
    return FALSE;
  gsched_vector_push (&pipeline->sets, layout);
  return TRUE;
}

gboolean
gsched_vk_pipeline_make_layout (GschedPipeline *pipeline, GError **error)
{
  GschedVkDevice *device = pipeline->device;
  VkPushConstantRange push = { .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = pipeline->shader->push_bytes };
  VkPipelineLayoutCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
    .pushConstantRangeCount = push.size > 0,
    .pPushConstantRanges = &push,
  };
  VkPipelineLayout layout;

  list_descriptors (pipeline);
  if (!check_total (pipeline, error))
    return FALSE;

  if (pipeline->descriptors.len > 0)
    info.setLayoutCount = gsched_vector_last (&pipeline->descriptors)->binding->set + 1;
  pipeline->pushes_descriptors =
      info.setLayoutCount == 1 && pipeline->descriptors.len <= device->adapter->max_push_descriptors;
  while (pipeline->sets.len < info.setLayoutCount)
    if (!add_set_layout (pipeline, error))
      return FALSE;

  info.pSetLayouts = pipeline->sets.data;
  if (!GSCHED_VK_CALL (device, error, CreatePipelineLayout, device->handle, &info, NULL, &layout))
    return FALSE;
  pipeline->layout = layout;
  return TRUE;
}
