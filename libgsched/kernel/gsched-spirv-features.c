/* Maps a module's capabilities to device features, after the Vulkan specification's appendix "Vulkan Environment for
 * SPIR-V".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv.h"

#define NEEDS(capability, feature)                                                                                     \
  {                                                                                                                    \
    SpvCapability##capability, GSCHED_FEATURE_BIT (feature)                                                            \
  }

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
  NEEDS (ShaderNonUniform, NON_UNIFORM_INDEXING),
  NEEDS (StorageBufferArrayNonUniformIndexing, NON_UNIFORM_INDEXING),
  NEEDS (RoundingModeRTE, FLOAT_CONTROLS),
  NEEDS (SignedZeroInfNanPreserve, FLOAT_CONTROLS),
  NEEDS (DotProduct, VULKAN_1_3),
  NEEDS (DotProductInputAll, VULKAN_1_3),
  NEEDS (DotProductInput4x8Bit, VULKAN_1_3),
  NEEDS (DotProductInput4x8BitPacked, VULKAN_1_3),
};

/* A capability is only a number, but the module names the extension that it comes from. */
static gboolean
refuse (GBytes *code, guint32 capability, GError **error)
{
  g_autoptr (GString) extensions = g_string_new (NULL);
  g_autofree char *text = NULL;

  for (GschedSpirvWalk walk = gsched_spirv_walk (code); gsched_spirv_next (&walk);)
    if (walk.opcode == SpvOpExtension)
      g_string_append_printf (extensions, "%s%s", extensions->len > 0 ? ", " : "; its extensions are ",
                              (const char *) walk.operands);
  text = g_utf8_make_valid (extensions->str, -1);
  return gsched_fail (error, UNSUPPORTED, "The shader needs SPIR-V capability %u, which gsched does not enable%s",
                      capability, text);
}

static gboolean
add_capability (GBytes *code, guint32 capability, guint64 *features, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (capabilities); i++)
    if (capabilities[i].capability == capability)
      {
        *features |= capabilities[i].features;
        return TRUE;
      }

  if (capability == SpvCapabilityPhysicalStorageBufferAddresses)
    return gsched_fail (
        error, UNSUPPORTED,
        "The shader uses buffer references, whose accesses cannot be ordered; bind each buffer instead");
  return refuse (code, capability, error);
}

gboolean
gsched_spirv_find_features (GBytes *code, guint64 *features, GError **error)
{
  for (GschedSpirvWalk walk = gsched_spirv_walk (code); gsched_spirv_next (&walk);)
    {
      if (walk.opcode == SpvOpCapability && !add_capability (code, walk.operands[0], features, error))
        return FALSE;
      /* An initializer for shared memory needs shaderZeroInitializeWorkgroupMemory. */
      if (walk.opcode == SpvOpVariable && walk.operands[2] == SpvStorageClassWorkgroup && walk.n_operands > 3)
        *features |= GSCHED_FEATURE_BIT (VULKAN_1_3);
    }
  return TRUE;
}
