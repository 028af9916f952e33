/* Chooses the optional features to enable: all that a compute shader can use, and none that only costs time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define NO_BIT GSCHED_N_FEATURES
#define AT(member) offsetof (GschedVkFeatures, member)

/* Each is enabled where the device has it. One with a GschedFeature is also reported, so that a shader which needs it
 * is refused on other devices. */
static const struct
{
  gsize offset;
  GschedFeature feature;
} wanted[] = {
  { AT (core.features.robustBufferAccess), NO_BIT },
  { AT (core.features.shaderStorageBufferArrayDynamicIndexing), NO_BIT },
  { AT (core.features.shaderUniformBufferArrayDynamicIndexing), NO_BIT },
  { AT (core.features.shaderInt16), GSCHED_FEATURE_INT16 },
  { AT (core.features.shaderInt64), GSCHED_FEATURE_INT64 },
  { AT (core.features.shaderFloat64), GSCHED_FEATURE_FLOAT64 },
  { AT (core.features.shaderStorageImageReadWithoutFormat), GSCHED_FEATURE_IMAGE_READ_WITHOUT_FORMAT },
  { AT (core.features.shaderStorageImageWriteWithoutFormat), GSCHED_FEATURE_IMAGE_WRITE_WITHOUT_FORMAT },
  { AT (core.features.shaderStorageImageExtendedFormats), GSCHED_FEATURE_IMAGE_EXTENDED_FORMATS },
  { AT (core.features.imageCubeArray), GSCHED_FEATURE_IMAGE_CUBE_ARRAY },
  { AT (core.features.shaderImageGatherExtended), GSCHED_FEATURE_IMAGE_GATHER_EXTENDED },
  { AT (core.features.shaderSampledImageArrayDynamicIndexing), GSCHED_FEATURE_TEXTURE_DYNAMIC_INDEXING },
  { AT (core.features.shaderStorageImageArrayDynamicIndexing), GSCHED_FEATURE_IMAGE_DYNAMIC_INDEXING },
  { AT (core.features.shaderResourceMinLod), GSCHED_FEATURE_MIN_LOD },
  { AT (v11.storageBuffer16BitAccess), GSCHED_FEATURE_STORAGE16 },
  { AT (v11.uniformAndStorageBuffer16BitAccess), GSCHED_FEATURE_UNIFORM16 },
  { AT (v11.storagePushConstant16), GSCHED_FEATURE_PUSH16 },
  { AT (v11.variablePointersStorageBuffer), GSCHED_FEATURE_VARIABLE_POINTERS_STORAGE },
  { AT (v11.variablePointers), GSCHED_FEATURE_VARIABLE_POINTERS },
  { AT (v12.timelineSemaphore), NO_BIT },
  { AT (v12.hostQueryReset), NO_BIT },
  { AT (v12.uniformBufferStandardLayout), NO_BIT },
  { AT (v12.shaderSubgroupExtendedTypes), NO_BIT },
  { AT (v12.subgroupBroadcastDynamicId), NO_BIT },
  { AT (v12.shaderInt8), GSCHED_FEATURE_INT8 },
  { AT (v12.shaderFloat16), GSCHED_FEATURE_FLOAT16 },
  { AT (v12.storageBuffer8BitAccess), GSCHED_FEATURE_STORAGE8 },
  { AT (v12.uniformAndStorageBuffer8BitAccess), GSCHED_FEATURE_UNIFORM8 },
  { AT (v12.storagePushConstant8), GSCHED_FEATURE_PUSH8 },
  { AT (v12.vulkanMemoryModel), GSCHED_FEATURE_MEMORY_MODEL },
  { AT (v12.vulkanMemoryModelDeviceScope), GSCHED_FEATURE_MEMORY_MODEL_DEVICE_SCOPE },
  { AT (v12.scalarBlockLayout), GSCHED_FEATURE_SCALAR_LAYOUT },
  { AT (v12.shaderStorageBufferArrayNonUniformIndexing), GSCHED_FEATURE_NON_UNIFORM_INDEXING },
  { AT (v12.shaderSampledImageArrayNonUniformIndexing), GSCHED_FEATURE_TEXTURE_NON_UNIFORM_INDEXING },
  { AT (v12.shaderStorageImageArrayNonUniformIndexing), GSCHED_FEATURE_IMAGE_NON_UNIFORM_INDEXING },
  { AT (v12.shaderUniformBufferArrayNonUniformIndexing), GSCHED_FEATURE_UNIFORM_NON_UNIFORM_INDEXING },
  { AT (v12.bufferDeviceAddress), GSCHED_FEATURE_BUFFER_ADDRESS },
  { AT (v13.maintenance4), GSCHED_FEATURE_VULKAN_1_3 },
  { AT (v13.shaderIntegerDotProduct), NO_BIT },
  { AT (v13.shaderZeroInitializeWorkgroupMemory), NO_BIT },
  { AT (v13.robustImageAccess), NO_BIT },
  { AT (v13.subgroupSizeControl), GSCHED_FEATURE_SUBGROUP_SIZE_CONTROL },
  { AT (v13.computeFullSubgroups), NO_BIT },
  { AT (size_control.computeFullSubgroups), NO_BIT },
  { AT (image_robustness.robustImageAccess), NO_BIT },
  { AT (size_control.subgroupSizeControl), GSCHED_FEATURE_SUBGROUP_SIZE_CONTROL },
  { AT (image_int64.shaderImageInt64Atomics), GSCHED_FEATURE_IMAGE_ATOMIC_INT64 },
  { AT (clock.shaderSubgroupClock), GSCHED_FEATURE_SUBGROUP_CLOCK },
  { AT (clock.shaderDeviceClock), GSCHED_FEATURE_DEVICE_CLOCK },
  { AT (derivatives.computeDerivativeGroupQuads), GSCHED_FEATURE_DERIVATIVE_QUADS },
  { AT (derivatives.computeDerivativeGroupLinear), GSCHED_FEATURE_DERIVATIVE_LINEAR },
  { AT (control_flow.shaderSubgroupUniformControlFlow), GSCHED_FEATURE_UNIFORM_CONTROL_FLOW },
  { AT (reconvergence.shaderMaximalReconvergence), GSCHED_FEATURE_MAXIMAL_RECONVERGENCE },
  { AT (matrices.cooperativeMatrix), NO_BIT },
  { AT (nv_matrices.cooperativeMatrix), GSCHED_FEATURE_COOPERATIVE_MATRIX },
  { AT (nv_matrices.cooperativeMatrixRobustBufferAccess), NO_BIT },
  { AT (robustness.robustImageAccess2), NO_BIT },
  { AT (robustness.robustBufferAccess2), NO_BIT },
  { AT (robustness.nullDescriptor), NO_BIT },
  { AT (atomic_float.shaderImageFloat32Atomics), GSCHED_FEATURE_IMAGE_ATOMIC_FLOAT32 },
  { AT (atomic_float.shaderImageFloat32AtomicAdd), GSCHED_FEATURE_IMAGE_ATOMIC_FLOAT32_ADD },
  { AT (atomic_float2.shaderImageFloat32AtomicMinMax), GSCHED_FEATURE_IMAGE_ATOMIC_FLOAT32_MIN_MAX },
};

#define ATOMIC_AT(structure, name)                                                                                     \
  {                                                                                                                    \
    AT (structure.shaderBuffer##name), AT (structure.shaderShared##name)                                               \
  }

static const struct
{
  gsize in_buffers;
  gsize in_shared;
} atomics[GSCHED_N_ATOMICS] = {
  [GSCHED_ATOMIC_INT64] = ATOMIC_AT (v12, Int64Atomics),
  [GSCHED_ATOMIC_FLOAT16] = ATOMIC_AT (atomic_float2, Float16Atomics),
  [GSCHED_ATOMIC_FLOAT16_ADD] = ATOMIC_AT (atomic_float2, Float16AtomicAdd),
  [GSCHED_ATOMIC_FLOAT16_MIN_MAX] = ATOMIC_AT (atomic_float2, Float16AtomicMinMax),
  [GSCHED_ATOMIC_FLOAT32] = ATOMIC_AT (atomic_float, Float32Atomics),
  [GSCHED_ATOMIC_FLOAT32_ADD] = ATOMIC_AT (atomic_float, Float32AtomicAdd),
  [GSCHED_ATOMIC_FLOAT32_MIN_MAX] = ATOMIC_AT (atomic_float2, Float32AtomicMinMax),
  [GSCHED_ATOMIC_FLOAT64] = ATOMIC_AT (atomic_float, Float64Atomics),
  [GSCHED_ATOMIC_FLOAT64_ADD] = ATOMIC_AT (atomic_float, Float64AtomicAdd),
  [GSCHED_ATOMIC_FLOAT64_MIN_MAX] = ATOMIC_AT (atomic_float2, Float64AtomicMinMax),
};

/* These have no struct of features. */
static const struct
{
  const char *name;
  GschedFeature feature;
} bare_extensions[] = {
  { VK_EXT_SHADER_SUBGROUP_BALLOT_EXTENSION_NAME, GSCHED_FEATURE_ARB_BALLOT },
  { VK_EXT_SHADER_SUBGROUP_VOTE_EXTENSION_NAME, GSCHED_FEATURE_ARB_VOTE },
  { VK_NV_SHADER_SUBGROUP_PARTITIONED_EXTENSION_NAME, GSCHED_FEATURE_SUBGROUP_PARTITIONED },
  { VK_AMD_SHADER_BALLOT_EXTENSION_NAME, GSCHED_FEATURE_AMD_BALLOT },
  { VK_AMD_GCN_SHADER_EXTENSION_NAME, GSCHED_FEATURE_AMD_GCN },
  { VK_AMD_SHADER_TRINARY_MINMAX_EXTENSION_NAME, GSCHED_FEATURE_AMD_TRINARY_MIN_MAX },
};

/* Links a struct into the chain, unless the driver would not know it. */
static void
prepend (GschedVkFeatures *features, gpointer structure, VkStructureType type, gboolean known)
{
  VkBaseOutStructure *link = structure;

  if (!known)
    return;
  link->sType = type;
  link->pNext = features->core.pNext;
  features->core.pNext = link;
}

/* Makes a chain in which every feature is off. */
static void
init_chain (GschedVkFeatures *features, const GschedVkAdapter *adapter)
{
  gboolean has_1_3 = MIN (adapter->vulkan->version, adapter->properties.apiVersion) >= VK_API_VERSION_1_3;

  *features = (GschedVkFeatures){ .core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 };
  prepend (features, &features->v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, TRUE);
  prepend (features, &features->v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, TRUE);
  prepend (features, &features->v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, has_1_3);
  prepend (features, &features->image_robustness, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_ROBUSTNESS_FEATURES_EXT,
           !has_1_3 && gsched_vk_adapter_has (adapter, VK_EXT_IMAGE_ROBUSTNESS_EXTENSION_NAME));
  prepend (features, &features->size_control, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
           !has_1_3 && gsched_vk_adapter_has (adapter, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  prepend (features, &features->image_int64, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT,
           gsched_vk_adapter_has (adapter, VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME));
  prepend (features, &features->clock, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR,
           gsched_vk_adapter_has (adapter, VK_KHR_SHADER_CLOCK_EXTENSION_NAME));
  prepend (features, &features->derivatives, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_FEATURES_NV,
           gsched_vk_adapter_has (adapter, VK_NV_COMPUTE_SHADER_DERIVATIVES_EXTENSION_NAME));
  prepend (features, &features->control_flow,
           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR,
           gsched_vk_adapter_has (adapter, VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME));
  prepend (features, &features->reconvergence,
           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
           gsched_vk_adapter_has (adapter, VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME));
  prepend (features, &features->matrices, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
           gsched_vk_adapter_has (adapter, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
  prepend (features, &features->nv_matrices, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV,
           gsched_vk_adapter_has (adapter, VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME));
  prepend (features, &features->robustness, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
           gsched_vk_adapter_has (adapter, VK_EXT_ROBUSTNESS_2_EXTENSION_NAME));
  prepend (features, &features->atomic_float, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
           gsched_vk_adapter_has (adapter, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME));
  prepend (features, &features->atomic_float2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT,
           gsched_vk_adapter_has (adapter, VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME));
}

/* Enables the feature at @offset if it is @present, and returns whether it is. */
static gboolean
enable (GschedVkAdapter *adapter, const GschedVkFeatures *present, gsize offset)
{
  VkBool32 is_present = G_STRUCT_MEMBER (VkBool32, present, offset);

  G_STRUCT_MEMBER (VkBool32, &adapter->features, offset) = is_present;
  return is_present != VK_FALSE;
}

void
gsched_vk_adapter_choose_features (GschedVkAdapter *adapter)
{
  GschedLimits *limits = &adapter->adapter.limits;
  GschedVkFeatures present;

  init_chain (&present, adapter);
  init_chain (&adapter->features, adapter);
  adapter->vulkan->GetPhysicalDeviceFeatures2 (adapter->handle, &present.core);

  for (gsize i = 0; i < G_N_ELEMENTS (wanted); i++)
    if (enable (adapter, &present, wanted[i].offset) && wanted[i].feature != NO_BIT)
      limits->features |= (guint64) 1 << wanted[i].feature;
  for (gsize i = 0; i < G_N_ELEMENTS (bare_extensions); i++)
    if (gsched_vk_adapter_has (adapter, bare_extensions[i].name))
      limits->features |= (guint64) 1 << bare_extensions[i].feature;

  for (guint atomic = 0; atomic < GSCHED_N_ATOMICS; atomic++)
    {
      if (enable (adapter, &present, atomics[atomic].in_buffers))
        limits->atomics |= (guint64) 1 << atomic;
      if (enable (adapter, &present, atomics[atomic].in_shared))
        limits->atomics |= (guint64) 1 << (GSCHED_N_ATOMICS + atomic);
    }
}
