/* Maps a module's capabilities and extensions to device features, after the Vulkan specification's appendix "Vulkan
 * Environment for SPIR-V".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-features.h"

#include "base/gsched-limits.h"
#include "kernel/gsched-spirv-atomics.h"

#define NEEDS(capability, feature)                                                                                     \
  {                                                                                                                    \
    SpvCapability##capability, GSCHED_FEATURE_BIT (feature)                                                            \
  }

/* The capabilities that a shader may declare, beside those of atomics. The first few need no optional feature. */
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

/* The extensions that a driver may be given. */
static const struct
{
  const char *name;
  guint64 features;
} extensions[] = {
  /* These can be used without any capability. */
  { "SPV_AMD_gcn_shader", GSCHED_FEATURE_BIT (AMD_GCN) },
  { "SPV_AMD_shader_ballot", GSCHED_FEATURE_BIT (AMD_BALLOT) },
  { "SPV_AMD_shader_trinary_minmax", GSCHED_FEATURE_BIT (AMD_TRINARY_MIN_MAX) },
  { "SPV_KHR_maximal_reconvergence", GSCHED_FEATURE_BIT (MAXIMAL_RECONVERGENCE) },
  { "SPV_KHR_subgroup_uniform_control_flow", GSCHED_FEATURE_BIT (UNIFORM_CONTROL_FLOW) },
  /* These are part of Vulkan 1.2, or their capabilities tell what they need. */
  { "SPV_EXT_descriptor_indexing", 0 },
  { "SPV_EXT_physical_storage_buffer", 0 },
  { "SPV_EXT_shader_atomic_float16_add", 0 },
  { "SPV_EXT_shader_atomic_float_add", 0 },
  { "SPV_EXT_shader_atomic_float_min_max", 0 },
  { "SPV_EXT_shader_image_int64", 0 },
  { "SPV_KHR_16bit_storage", 0 },
  { "SPV_KHR_8bit_storage", 0 },
  { "SPV_KHR_compute_shader_derivatives", 0 },
  { "SPV_KHR_device_group", 0 },
  { "SPV_KHR_float_controls", 0 },
  { "SPV_KHR_integer_dot_product", 0 },
  { "SPV_KHR_multiview", 0 },
  { "SPV_KHR_no_integer_wrap_decoration", 0 },
  { "SPV_KHR_non_semantic_info", 0 },
  { "SPV_KHR_physical_storage_buffer", 0 },
  { "SPV_KHR_ray_query", 0 },
  { "SPV_KHR_ray_tracing", 0 },
  { "SPV_KHR_shader_ballot", 0 },
  { "SPV_KHR_shader_clock", 0 },
  { "SPV_KHR_shader_draw_parameters", 0 },
  { "SPV_KHR_storage_buffer_storage_class", 0 },
  { "SPV_KHR_subgroup_vote", 0 },
  { "SPV_KHR_variable_pointers", 0 },
  { "SPV_KHR_vulkan_memory_model", 0 },
  { "SPV_NV_compute_shader_derivatives", 0 },
  { "SPV_NV_cooperative_matrix", 0 },
  { "SPV_NV_shader_subgroup_partitioned", 0 },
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
  g_autoptr (GString) names = g_string_new (NULL);
  const char *purpose = explain_capability (capability);
  g_autofree char *text = NULL;

  if (purpose != NULL)
    return gsched_fail (error, UNSUPPORTED,
                        "The shader needs SPIR-V capability %u, for %s, which gsched does not enable", capability,
                        purpose);

  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpExtension)
      {
        g_string_append (names, names->len > 0 ? ", " : "; its extensions are ");
        g_string_append (names, gsched_spirv_get_string (&instruction, 0));
      }
  text = g_utf8_make_valid (names->str, -1);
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
  return gsched_spirv_capability_get_atomic (capability) != 0 || gsched_spirv_capability_is_pruned (capability);
}

/* @declaration is an OpExtension or an OpExtInstImport. Returns FALSE if its name is not in the table. */
static gboolean
add_extension (const GschedSpirvInstruction *declaration, guint64 *features)
{
  const char *name = gsched_spirv_get_string (declaration, declaration->opcode == SpvOpExtension ? 0 : 1);

  for (gsize i = 0; i < G_N_ELEMENTS (extensions); i++)
    if (g_str_equal (extensions[i].name, name))
      {
        *features |= extensions[i].features;
        return TRUE;
      }
  return FALSE;
}

static gboolean
refuse_extension (const GschedSpirvInstruction *declaration, GError **error)
{
  g_autofree char *name = g_utf8_make_valid (gsched_spirv_get_string (declaration, 0), -1);

  return gsched_fail (error, UNSUPPORTED, "The shader needs the SPIR-V extension %s, which gsched does not enable",
                      name);
}

GBytes *
gsched_spirv_drop_unknown_extensions (GBytes *code)
{
  GschedIndices module = { 0 };
  guint64 features = 0;
  gboolean has_unknown = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpExtension)
      has_unknown |= !add_extension (&instruction, &features);
  if (!has_unknown)
    return NULL;

  gsched_spirv_append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode != SpvOpExtension || add_extension (&instruction, &features))
      gsched_spirv_emit (&module, instruction.opcode, instruction.operands, instruction.n_operands);
  return g_bytes_new_take (module.data, module.len * sizeof *module.data);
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

      if (instruction.opcode == SpvOpExtension)
        {
          if (!add_extension (&instruction, features))
            return refuse_extension (&instruction, error);
        }

      /* Newer versions of glslang import an extension's instructions without declaring it. */
      if (instruction.opcode == SpvOpExtInstImport)
        add_extension (&instruction, features);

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
