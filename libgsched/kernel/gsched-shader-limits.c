/* Checks a shader, a dispatch or a binding against the limits of a device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-fold.h"

/* gl_GlobalInvocationID has 32 bits for each axis. */
#define MAX_INVOCATIONS ((guint64) 1 << 32)

static gboolean
check_limit (guint64 needed, const char *what, guint64 limit, const char *limit_name, GError **error)
{
  if (needed > limit)
    return gsched_fail (error, UNSUPPORTED, "%" G_GUINT64_FORMAT " %s are needed, and %s is %" G_GUINT64_FORMAT, needed,
                        what, limit_name, limit);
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
check_descriptors (const GschedBindings *bindings, const GschedLimits *limits, GError **error)
{
  guint64 n_uniform = 0;
  guint64 n_sets = 0;

  /* Sets are numbered from 0, and one that is left out counts too. */
  GSCHED_EACH (binding, bindings)
    {
      n_sets = MAX (n_sets, (guint64) binding->set + 1);
      if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
        n_uniform++;
    }

  if (!check_limit (n_sets, "descriptor sets", limits->max_sets, "maxBoundDescriptorSets", error))
    return FALSE;
  if (!check_limit (n_uniform, "uniform buffers", limits->max_uniform_buffers, "maxPerStageDescriptorUniformBuffers",
                    error))
    return FALSE;
  return check_limit (bindings->len - n_uniform, "storage buffers", limits->max_storage_buffers,
                      "maxPerStageDescriptorStorageBuffers", error);
}

gboolean
gsched_shader_check_limits (const GschedShader *shader,
                            const GschedFootprint *footprint,
                            const GschedLimits *limits,
                            GError **error)
{
  guint64 missing = shader->features & ~limits->features;

  if (missing != 0)
    {
      GschedFeature first_missing = __builtin_ctzll (missing);

      return gsched_fail (error, UNSUPPORTED, "The shader needs the feature %s", gsched_feature_name (first_missing));
    }
  if (!check_footprint (footprint, limits, error))
    return FALSE;
  if (!check_limit (shader->params.bytes, "bytes of push constants", limits->max_push_bytes, "maxPushConstantsSize",
                    error))
    return FALSE;
  return check_descriptors (&shader->bindings, limits, error);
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
  else if (!gsched_fold_choose_binding (&shader->bindings, limits, &binding))
    obstacle = "that takes one more buffer, and the shader has as many as the device allows";
  else
    return TRUE;

  return gsched_fail (error, UNSUPPORTED,
                      "%" G_GUINT64_FORMAT " × %" G_GUINT64_FORMAT " × %" G_GUINT64_FORMAT
                      " workgroups are needed, and maxComputeWorkGroupCount is %" G_GUINT64_FORMAT
                      " × %" G_GUINT64_FORMAT " × %" G_GUINT64_FORMAT ". They cannot be folded into that: %s",
                      counts[0], counts[1], counts[2], max[0], max[1], max[2], obstacle);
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
    if (size[axis] > MAX_INVOCATIONS || counts[axis] * footprint->workgroup[axis] > MAX_INVOCATIONS)
      return gsched_fail (error, UNSUPPORTED,
                          "Its size in %c is %" G_GUINT64_FORMAT ", which in whole workgroups is more than the 2³² "
                          "invocations that a shader can number in an axis, whatever maxComputeWorkGroupCount is",
                          "xyz"[axis], size[axis]);
  if (!needs_folding)
    return TRUE;
  return check_folding (shader, counts, limits, error);
}

gboolean
gsched_binding_check_range (
    const GschedBinding *binding, guint64 offset, guint64 size, const GschedLimits *limits, GError **error)
{
  guint64 alignment = binding->kind == GSCHED_BINDING_UNIFORM_BUFFER ? limits->uniform_alignment : limits->alignment;

  if (size > 0 && offset % alignment != 0)
    return gsched_fail (error, UNSUPPORTED, "It starts at byte %" G_GUINT64_FORMAT ", and %s is %" G_GUINT64_FORMAT,
                        offset,
                        binding->kind == GSCHED_BINDING_UNIFORM_BUFFER ? "minUniformBufferOffsetAlignment"
                                                                       : "minStorageBufferOffsetAlignment",
                        alignment);
  if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
    return check_limit (size, "bytes in one binding", limits->max_uniform_range, "maxUniformBufferRange", error);
  return check_limit (size, "bytes in one binding", limits->max_storage_range, "maxStorageBufferRange", error);
}
