/* Checks a shader, a dispatch or a binding against the limits of a device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-fold.h"
#include "kernel/gsched-spirv.h"

/* gl_GlobalInvocationID has 32 bits for each axis. */
#define MAX_INVOCATIONS ((guint64) 1 << 32)

static gboolean
check_limit (guint64 needed, const char *what, guint64 limit, const char *limit_name, GError **error)
{
  if (needed > limit)
    return gsched_fail (error, UNSUPPORTED, "%" PRIu64 " %s are needed, and %s is %" PRIu64, needed, what, limit_name,
                        limit);
  return TRUE;
}

static gboolean
check_footprint (const GschedFootprint *footprint, const GschedLimits *limits, GError **error)
{
  guint64 invocations = 1;

  for (guint axis = 0; axis < 3; axis++)
    {
      if (!check_limit (footprint->workgroup[axis], "invocations along a side of a workgroup",
                        limits->max_workgroup_size[axis], "maxComputeWorkGroupSize", error))
        return FALSE;
      invocations *= footprint->workgroup[axis];
    }
  if (!check_limit (invocations, "invocations in a workgroup", limits->max_invocations,
                    "maxComputeWorkGroupInvocations", error))
    return FALSE;
  return check_limit (footprint->shared_bytes, "bytes of shared memory", limits->max_shared_bytes,
                      "maxComputeSharedMemorySize", error);
}

static gboolean
check_descriptors (const GschedShader *shader, const GschedLimits *limits, GError **error)
{
  GschedDescriptorCounts counts = gsched_shader_count_descriptors (shader);
  guint64 n_combined = counts.by_kind[GSCHED_BINDING_COMBINED_SAMPLER];
  const struct
  {
    guint64 needed;
    const char *what;
    guint64 limit;
    const char *limit_name;
  } checks[] = {
    { counts.n_sets, "descriptor sets", limits->max_sets, "maxBoundDescriptorSets" },
    { counts.by_kind[GSCHED_BINDING_UNIFORM_BUFFER], "uniform buffers", limits->max_uniform_buffers,
      "maxPerStageDescriptorUniformBuffers" },
    { counts.by_kind[GSCHED_BINDING_STORAGE_BUFFER], "storage buffers", limits->max_storage_buffers,
      "maxPerStageDescriptorStorageBuffers" },
    { counts.by_kind[GSCHED_BINDING_STORAGE_IMAGE], "storage images", limits->max_storage_images,
      "maxPerStageDescriptorStorageImages" },
    { counts.by_kind[GSCHED_BINDING_TEXTURE] + n_combined, "textures", limits->max_textures,
      "maxPerStageDescriptorSampledImages" },
    { counts.by_kind[GSCHED_BINDING_SAMPLER] + n_combined, "samplers", limits->max_samplers,
      "maxPerStageDescriptorSamplers" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (checks); i++)
    if (!check_limit (checks[i].needed, checks[i].what, checks[i].limit, checks[i].limit_name, error))
      return FALSE;
  return TRUE;
}

/* A device that cannot choose has its one size as both the least and the most. */
static gboolean
check_subgroup_size (guint32 size, const GschedLimits *limits, GError **error)
{
  if (size == 0 || (size >= limits->min_subgroup_size && size <= limits->max_subgroup_size))
    return TRUE;
  return gsched_fail (error, UNSUPPORTED,
                      "The kernel asks for subgroups of %u, and minSubgroupSize is %" PRIu64
                      " and maxSubgroupSize %" PRIu64,
                      size, limits->min_subgroup_size, limits->max_subgroup_size);
}

GschedDescriptorCounts
gsched_shader_count_descriptors (const GschedShader *shader)
{
  const GschedBindings *lists[] = { &shader->bindings, &shader->fixed_bindings };
  GschedDescriptorCounts counts = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    GSCHED_EACH (binding, lists[i])
      if (gsched_binding_has_descriptor (binding))
        {
          counts.n_sets = MAX (counts.n_sets, (guint64) binding->set + 1);
          counts.by_kind[binding->kind]++;
        }
  return counts;
}

/* The name of one, or NULL. */
static const char *
find_missing_feature (const GschedShader *shader, const GschedLimits *limits)
{
  guint64 features = shader->features & ~limits->features;
  guint64 atomics = shader->atomics & ~limits->atomics;

  if (features != 0)
    return gsched_feature_name (__builtin_ctzll (features));
  if (atomics != 0)
    return gsched_atomic_name (__builtin_ctzll (atomics));
  return NULL;
}

gboolean
gsched_shader_check_limits (const GschedShader *shader,
                            const GschedFootprint *footprint,
                            const GschedLimits *limits,
                            GError **error)
{
  const char *missing = find_missing_feature (shader, limits);

  if (missing != NULL)
    return gsched_fail (error, UNSUPPORTED, "The shader needs the feature %s", missing);
  if (shader->matrix.rows != 0 && !gsched_matrix_shape_equal (&shader->matrix, &limits->matrix))
    return gsched_fail (error, UNSUPPORTED, "The shader needs the cooperative matrices of another device");
  if (!check_footprint (footprint, limits, error))
    return FALSE;
  if (!check_subgroup_size (shader->subgroup_size, limits, error))
    return FALSE;
  if (!check_limit (shader->push_bytes, "bytes of push constants", limits->max_push_bytes, "maxPushConstantsSize",
                    error))
    return FALSE;
  return check_descriptors (shader, limits, error);
}

static gboolean
check_folding (const GschedShader *shader, const guint64 counts[3], const GschedLimits *limits, GError **error)
{
  const guint64 *max = limits->max_workgroups;
  const char *obstacle;
  GschedBinding binding;
  guint32 grid[3];

  if (!gsched_fold_choose_grid (counts, limits, grid))
    obstacle = "they are more than its three axes hold together, or than 32 bits can number";
  else if (!gsched_fold_choose_binding (shader, limits, &binding))
    obstacle = "that takes one more buffer, and the shader has as many as the device allows";
  else
    return TRUE;

  return gsched_fail (error, UNSUPPORTED,
                      "%" PRIu64 " × %" PRIu64 " × %" PRIu64
                      " workgroups are needed, and maxComputeWorkGroupCount is %" PRIu64 " × %" PRIu64 " × %" PRIu64
                      ". They cannot be folded into that: %s",
                      counts[0], counts[1], counts[2], max[0], max[1], max[2], obstacle);
}

/* Whether the code declares gl_GlobalInvocationID. */
static gboolean
has_global_id (const GschedShader *shader)
{
  GSCHED_EACH_INSTRUCTION (instruction, shader->code)
    {
      /* A decoration follows its target, and for a member the index too. */
      guint32 at = instruction.opcode == SpvOpMemberDecorate ? 2 : 1;

      if (instruction.opcode != SpvOpDecorate && instruction.opcode != SpvOpMemberDecorate)
        continue;
      if (instruction.operands[at] == SpvDecorationBuiltIn &&
          instruction.operands[at + 1] == SpvBuiltInGlobalInvocationId)
        return TRUE;
    }
  return FALSE;
}

gboolean
gsched_shader_check_size (const GschedShader *shader,
                          const GschedFootprint *footprint,
                          const guint64 size[3],
                          const GschedLimits *limits,
                          GError **error)
{
  guint64 counts[3];
  gboolean needs_folding = gsched_fold_is_needed (footprint, size, limits, counts);

  /* The invocations that fill up the last workgroup count too, since their ids would wrap around to the first. */
  for (guint axis = 0; axis < 3; axis++)
    {
      gboolean ids_wrap = size[axis] > MAX_INVOCATIONS || counts[axis] * footprint->workgroup[axis] > MAX_INVOCATIONS;

      if (ids_wrap && (needs_folding || has_global_id (shader)))
        return gsched_fail (error, UNSUPPORTED,
                            "Its size in %c is %" PRIu64 ", which in whole workgroups is more than the 2³² "
                            "invocations that a shader can number in an axis, whatever maxComputeWorkGroupCount is",
                            "xyz"[axis], size[axis]);
    }
  if (!needs_folding)
    return TRUE;
  return check_folding (shader, counts, limits, error);
}

gboolean
gsched_binding_check_range (
    const GschedBinding *binding, guint64 offset, guint64 size, const GschedLimits *limits, GError **error)
{
  guint64 alignment = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER ? limits->uniform_alignment : limits->alignment;

  /* An address and an image are no range in a descriptor. */
  if (binding->kind == GSCHED_BINDING_ADDRESS && size > 0 && offset % GSCHED_TEXEL_ALIGNMENT != 0)
    return gsched_fail (error, UNSUPPORTED,
                        "It starts at byte %" PRIu64 ", and a buffer reference needs a multiple of %d", offset,
                        GSCHED_TEXEL_ALIGNMENT);
  if (!gsched_binding_has_descriptor (binding) || gsched_binding_is_image (binding))
    return TRUE;

  if (size > 0 && offset % alignment != 0)
    return gsched_fail (error, UNSUPPORTED, "It starts at byte %" PRIu64 ", and the GPU needs a multiple of %" PRIu64,
                        offset, alignment);
  if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return check_limit (size, "bytes in one binding", limits->max_uniform_range, "maxUniformBufferRange", error);
  return check_limit (size, "bytes in one binding", limits->max_storage_range, "maxStorageBufferRange", error);
}

static gboolean
check_format (const GschedBinding *binding, GschedFormat format, const GschedLimits *limits, GError **error)
{
  static const char *const verbs[GSCHED_N_FORMAT_USES] = {
    [GSCHED_FORMAT_USE_SAMPLED] = "sample textures",
    [GSCHED_FORMAT_USE_FILTERED] = "filter textures linearly",
    [GSCHED_FORMAT_USE_SRGB] = "decode sRGB from textures",
    [GSCHED_FORMAT_USE_STORAGE] = "have storage images",
    [GSCHED_FORMAT_USE_ATOMIC] = "do atomic operations on images",
  };
  gboolean is_storage = binding->kind == GSCHED_BINDING_STORAGE_IMAGE;
  gboolean is_needed[GSCHED_N_FORMAT_USES] = {
    [GSCHED_FORMAT_USE_SAMPLED] = !is_storage,
    [GSCHED_FORMAT_USE_FILTERED] = !is_storage && binding->is_filtered,
    [GSCHED_FORMAT_USE_SRGB] = binding->sampler.is_srgb,
    [GSCHED_FORMAT_USE_STORAGE] = is_storage,
    [GSCHED_FORMAT_USE_ATOMIC] = binding->has_atomics,
  };
  const char *name = gsched_format_get_info (format)->name;

  if (binding->sampler.is_srgb && format > GSCHED_FORMAT_RGBA8)
    return gsched_fail (error, UNSUPPORTED, "Only u8 texels can be decoded from sRGB, and the format is %s", name);
  for (guint use = 0; use < GSCHED_N_FORMAT_USES; use++)
    if (is_needed[use] && (limits->formats[use] & GSCHED_FORMAT_BIT (format)) == 0)
      return gsched_fail (error, UNSUPPORTED, "The device cannot %s in the format %s", verbs[use], name);
  return TRUE;
}

gboolean
gsched_image_type_check_size (const GschedImageType *type, gboolean is_cube, const GschedLimits *limits, GError **error)
{
  static const char *const names[] = { "maxImageDimension1D", "maxImageDimension2D", "maxImageDimension3D" };
  const guint64 maxima[] = { limits->max_image_1d, limits->max_image_2d, limits->max_image_3d };
  guint64 longest = MAX (MAX (type->width, type->height), type->depth);
  guint axis = type->dimensions - 1;

  if (!check_limit (longest, "texels along a side of an image", maxima[axis], names[axis], error))
    return FALSE;
  if (is_cube &&
      !check_limit (longest, "texels along a side of a cube", limits->max_image_cube, "maxImageDimensionCube", error))
    return FALSE;
  return check_limit (type->layers, "layers", limits->max_image_layers, "maxImageArrayLayers", error);
}

gboolean
gsched_binding_check_image (const GschedBinding *binding,
                            const GschedImageType *type,
                            const GschedLimits *limits,
                            GError **error)
{
  gsched_assert (gsched_binding_is_image (binding));

  if (!check_format (binding, type->format, limits, error))
    return FALSE;
  return gsched_image_type_check_size (type, binding->image.is_cube, limits, error);
}
