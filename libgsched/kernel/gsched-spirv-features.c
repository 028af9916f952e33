/* Maps a module's capabilities to device features, after the Vulkan specification's appendix "Vulkan Environment for
 * SPIR-V".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-features.h"

#include "base/gsched-limits.h"
#include "kernel/gsched-spirv.h"

#define NEEDS(capability, feature)                                                                                     \
  {                                                                                                                    \
    SpvCapability##capability, GSCHED_FEATURE_BIT (feature)                                                            \
  }

/* The capabilities that a shader may declare. The first few need no optional feature. */
static const struct
{
  SpvCapability capability;
  guint64 features;
} capabilities[] = {
  { SpvCapabilityMatrix, 0 },
  { SpvCapabilityShader, 0 },
  { SpvCapabilityDeviceGroup, 0 },
  { SpvCapabilityStorageBufferArrayDynamicIndexing, 0 },
  { SpvCapabilityUniformBufferArrayDynamicIndexing, 0 },
  { SpvCapabilitySampled1D, 0 },
  { SpvCapabilityImage1D, 0 },
  { SpvCapabilityImageQuery, 0 },
  { SpvCapabilityDerivativeControl, 0 },
  { SpvCapabilityShaderNonUniform, 0 },
  { SpvCapabilityShaderClockKHR, 0 }, /* each reading tells which clock it needs */
  { SpvCapabilityImageCubeArray, 0 }, /* these two count only for a variable that is used */
  { SpvCapabilitySampledCubeArray, 0 },
  NEEDS (StorageImageReadWithoutFormat, IMAGE_READ_WITHOUT_FORMAT),
  NEEDS (StorageImageWriteWithoutFormat, IMAGE_WRITE_WITHOUT_FORMAT),
  NEEDS (StorageImageExtendedFormats, IMAGE_EXTENDED_FORMATS),
  NEEDS (ImageGatherExtended, IMAGE_GATHER_EXTENDED),
  NEEDS (Int64ImageEXT, IMAGE_ATOMIC_INT64),
  NEEDS (SampledImageArrayDynamicIndexing, TEXTURE_DYNAMIC_INDEXING),
  NEEDS (StorageImageArrayDynamicIndexing, IMAGE_DYNAMIC_INDEXING),
  NEEDS (SampledImageArrayNonUniformIndexing, TEXTURE_NON_UNIFORM_INDEXING),
  NEEDS (StorageImageArrayNonUniformIndexing, IMAGE_NON_UNIFORM_INDEXING),
  NEEDS (PhysicalStorageBufferAddresses, BUFFER_ADDRESS),
  NEEDS (Int8, INT8),
  NEEDS (Int16, INT16),
  NEEDS (Int64, INT64),
  NEEDS (Float16, FLOAT16),
  NEEDS (Float64, FLOAT64),
  NEEDS (StorageBuffer8BitAccess, STORAGE8),
  NEEDS (UniformAndStorageBuffer8BitAccess, UNIFORM8),
  NEEDS (StoragePushConstant8, PUSH8),
  NEEDS (StorageBuffer16BitAccess, STORAGE16),
  NEEDS (UniformAndStorageBuffer16BitAccess, UNIFORM16),
  NEEDS (StoragePushConstant16, PUSH16),
  NEEDS (Int64Atomics, ATOMIC_INT64),
  NEEDS (AtomicFloat16AddEXT, ATOMIC_FLOAT16_ADD),
  NEEDS (AtomicFloat32AddEXT, ATOMIC_FLOAT32_ADD),
  NEEDS (AtomicFloat64AddEXT, ATOMIC_FLOAT64_ADD),
  NEEDS (AtomicFloat16MinMaxEXT, ATOMIC_FLOAT16_MIN_MAX),
  NEEDS (AtomicFloat32MinMaxEXT, ATOMIC_FLOAT32_MIN_MAX),
  NEEDS (AtomicFloat64MinMaxEXT, ATOMIC_FLOAT64_MIN_MAX),
  NEEDS (GroupNonUniform, SUBGROUP_BASIC),
  NEEDS (GroupNonUniformVote, SUBGROUP_VOTE),
  NEEDS (GroupNonUniformArithmetic, SUBGROUP_ARITHMETIC),
  NEEDS (GroupNonUniformBallot, SUBGROUP_BALLOT),
  NEEDS (GroupNonUniformShuffle, SUBGROUP_SHUFFLE),
  NEEDS (GroupNonUniformShuffleRelative, SUBGROUP_SHUFFLE_RELATIVE),
  NEEDS (GroupNonUniformClustered, SUBGROUP_CLUSTERED),
  NEEDS (GroupNonUniformQuad, SUBGROUP_QUAD),
  NEEDS (VariablePointersStorageBuffer, VARIABLE_POINTERS_STORAGE),
  NEEDS (VariablePointers, VARIABLE_POINTERS),
  NEEDS (VulkanMemoryModel, MEMORY_MODEL),
  NEEDS (VulkanMemoryModelDeviceScope, MEMORY_MODEL_DEVICE_SCOPE),
  NEEDS (UniformBufferArrayNonUniformIndexing, UNIFORM_NON_UNIFORM_INDEXING),
  NEEDS (StorageBufferArrayNonUniformIndexing, NON_UNIFORM_INDEXING),
  NEEDS (SubgroupBallotKHR, ARB_BALLOT),
  NEEDS (SubgroupVoteKHR, ARB_VOTE),
  NEEDS (GroupNonUniformPartitionedNV, SUBGROUP_PARTITIONED),
  NEEDS (ComputeDerivativeGroupQuadsNV, DERIVATIVE_QUADS),
  NEEDS (ComputeDerivativeGroupLinearNV, DERIVATIVE_LINEAR),
  NEEDS (CooperativeMatrixNV, COOPERATIVE_MATRIX),
  NEEDS (MinLod, MIN_LOD),
  NEEDS (RoundingModeRTE, FLOAT_CONTROLS),
  NEEDS (SignedZeroInfNanPreserve, FLOAT_CONTROLS),
  NEEDS (DotProduct, VULKAN_1_3),
  NEEDS (DotProductInputAll, VULKAN_1_3),
  NEEDS (DotProductInput4x8Bit, VULKAN_1_3),
  NEEDS (DotProductInput4x8BitPacked, VULKAN_1_3),
};

gboolean
gsched_spirv_capability_is_pruned (SpvCapability capability)
{
  switch ((guint) capability)
    {
    case SpvCapabilityRuntimeDescriptorArray:
    case SpvCapabilitySampledBuffer:
    case SpvCapabilityImageBuffer:
    case SpvCapabilitySampledRect:
    case SpvCapabilityImageRect:
    case SpvCapabilityInputAttachment:
    case SpvCapabilityImageMSArray:
    case SpvCapabilityStorageImageMultisample:
    case SpvCapabilityUniformTexelBufferArrayDynamicIndexing:
    case SpvCapabilityStorageTexelBufferArrayDynamicIndexing:
    case SpvCapabilityRayQueryKHR:
    case SpvCapabilityRayTracingKHR:
    case SpvCapabilityRayTraversalPrimitiveCullingKHR:
      return TRUE;
    default:
      return FALSE;
    }
}

gboolean
gsched_spirv_needs_pruning (GBytes *code)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpCapability && gsched_spirv_capability_is_pruned (instruction.operands[0]))
      return TRUE;
  return FALSE;
}

/* What a shader does that declares @capability, for the refused ones that no extension's name explains; else NULL. */
static const char *
explain_capability (guint32 capability)
{
  switch (capability)
    {
    case SpvCapabilitySparseResidency:
      return "sparse images";
    case SpvCapabilityDenormPreserve:
    case SpvCapabilityDenormFlushToZero:
      return "a mode for denormal floats";
    case SpvCapabilityRoundingModeRTZ:
      return "rounding toward zero";
    default:
      return NULL;
    }
}

/* A capability is only a number, so the error also lists the module's extensions, one of which it may come from. */
static gboolean
refuse_capability (GBytes *code, guint32 capability, GError **error)
{
  g_autoptr (GString) extensions = g_string_new (NULL);
  const char *purpose = explain_capability (capability);
  g_autofree char *text = NULL;

  if (purpose != NULL)
    return gsched_fail (error, UNSUPPORTED,
                        "The shader needs SPIR-V capability %u, for %s, which gsched does not enable", capability,
                        purpose);

  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpExtension)
      {
        g_string_append (extensions, extensions->len > 0 ? ", " : "; its extensions are ");
        g_string_append (extensions, gsched_spirv_get_string (&instruction, 0));
      }
  text = g_utf8_make_valid (extensions->str, -1);
  return gsched_fail (error, UNSUPPORTED, "The shader needs SPIR-V capability %u, which gsched does not enable%s",
                      capability, text);
}

/* Returns FALSE for a capability that is not in the table. */
static gboolean
add_capability (guint32 capability, guint64 *features)
{
  for (gsize i = 0; i < G_N_ELEMENTS (capabilities); i++)
    if (capabilities[i].capability == capability)
      {
        *features |= capabilities[i].features;
        return TRUE;
      }
  return gsched_spirv_capability_is_pruned (capability);
}

/* The scope of the clock that an OpReadClockKHR reads. It has a type, a result, and a constant that is the scope. */
static SpvScope
find_clock_scope (GBytes *code, const GschedSpirvInstruction *reading)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpConstant && instruction.operands[1] == reading->operands[2])
      return instruction.operands[2];
  return SpvScopeDevice;
}

/* An OpVariable has a type, a result, a storage class, and perhaps an initialiser. */
static gboolean
initializes_shared_memory (const GschedSpirvInstruction *instruction)
{
  return instruction->opcode == SpvOpVariable && instruction->operands[2] == SpvStorageClassWorkgroup &&
         instruction->n_operands > 3;
}

gboolean
gsched_spirv_find_features (GBytes *code, guint64 *features, GError **error)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (instruction.opcode == SpvOpCapability)
        {
          guint32 capability = instruction.operands[0];

          if (!add_capability (capability, features))
            return refuse_capability (code, capability, error);
        }

      if (instruction.opcode == SpvOpTypeRayQueryKHR || instruction.opcode == SpvOpConvertUToAccelerationStructureKHR)
        return gsched_fail (error, UNSUPPORTED,
                            "The shader has ray queries, and no tensor is an acceleration structure");
      if (instruction.opcode == SpvOpReadClockKHR)
        *features |= find_clock_scope (code, &instruction) == SpvScopeSubgroup ? GSCHED_FEATURE_BIT (SUBGROUP_CLOCK)
                                                                               : GSCHED_FEATURE_BIT (DEVICE_CLOCK);

      /* This needs shaderZeroInitializeWorkgroupMemory, for which there is no capability. */
      if (initializes_shared_memory (&instruction))
        *features |= GSCHED_FEATURE_BIT (VULKAN_1_3);
    }
  return TRUE;
}

guint64
gsched_image_variable_find_features (const GschedImageVariable *variable, guint32 length)
{
  gboolean is_storage = variable->kind == GSCHED_BINDING_STORAGE_IMAGE;
  GschedImageUsage usage = variable->usage;
  guint64 features = 0;

  if (usage != 0 && variable->image.is_cube && variable->image.is_layered)
    features |= GSCHED_FEATURE_BIT (IMAGE_CUBE_ARRAY);

  /* An array of one element is given a constant index. */
  if ((usage & GSCHED_IMAGE_USAGE_DYNAMIC) != 0 && length != 1)
    features |=
        is_storage ? GSCHED_FEATURE_BIT (IMAGE_DYNAMIC_INDEXING) : GSCHED_FEATURE_BIT (TEXTURE_DYNAMIC_INDEXING);

  if ((usage & GSCHED_IMAGE_USAGE_ATOMIC) != 0 && variable->image.texel == GSCHED_TEXEL_FLOAT)
    features |= GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32);
  if ((usage & GSCHED_IMAGE_USAGE_FLOAT_ADD) != 0)
    features |= GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32_ADD);
  if ((usage & GSCHED_IMAGE_USAGE_FLOAT_MIN_MAX) != 0)
    features |= GSCHED_FEATURE_BIT (IMAGE_ATOMIC_FLOAT32_MIN_MAX);
  return features;
}
