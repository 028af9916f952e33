/* Validates a SPIR-V module, and checks it against the limits of a device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <spirv-tools/libspirv.h>

#include "kernel/gsched-spirv.h"

/* An aligned copy in the host's byte order. */
static GBytes *
normalize (GBytes *spirv, GError **error)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (spirv, &size);
  g_autofree guint32 *words = g_memdup2 (data, size);

  if (size < GSCHED_SPIRV_HEADER_WORDS * sizeof *words ||
      (words[0] != SpvMagicNumber && GUINT32_SWAP_LE_BE (words[0]) != SpvMagicNumber))
    return gsched_fail_null (error, SHADER, "This is not SPIR-V: it does not start with SPIR-V's header");
  if (size % sizeof *words != 0)
    return gsched_fail_null (error, SHADER, "The SPIR-V is cut short: its %zu bytes are not whole words", size);

  if (words[0] != SpvMagicNumber)
    for (gsize i = 0; i < size / sizeof *words; i++)
      words[i] = GUINT32_SWAP_LE_BE (words[i]);
  return g_bytes_new_take (g_steal_pointer (&words), size);
}

static gboolean
validate (GBytes *code, guint64 features, GError **error)
{
  spv_const_binary_t binary = { g_bytes_get_data (code, NULL), g_bytes_get_size (code) / 4 };
  spv_context context =
      spvContextCreate (features & GSCHED_FEATURE_BIT (VULKAN_1_3) ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2);
  spv_validator_options options = spvValidatorOptionsCreate ();
  spv_diagnostic diagnostic = NULL;
  gboolean valid;

  spvValidatorOptionsSetUniformBufferStandardLayout (options, TRUE);
  spvValidatorOptionsSetScalarBlockLayout (options, (features & GSCHED_FEATURE_BIT (SCALAR_LAYOUT)) != 0);
  spvValidatorOptionsSetAllowLocalSizeId (options, (features & GSCHED_FEATURE_BIT (VULKAN_1_3)) != 0);
  valid = spvValidateWithOptions (context, options, &binary, &diagnostic) == SPV_SUCCESS;
  if (!valid)
    {
      g_autofree char *message = g_utf8_make_valid (diagnostic != NULL ? diagnostic->error : "no reason given", -1);

      g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_SHADER, "The SPIR-V is not valid for Vulkan: %s",
                   g_strchomp (message));
    }

  spvDiagnosticDestroy (diagnostic);
  spvValidatorOptionsDestroy (options);
  spvContextDestroy (context);
  return valid;
}

/* Some needs show only in that a module is not valid without them. */
static gboolean
validate_with_least_features (GschedShader *shader, GError **error)
{
  static const guint64 attempts[] = { 0, GSCHED_FEATURE_BIT (SCALAR_LAYOUT), GSCHED_FEATURE_BIT (VULKAN_1_3),
                                      GSCHED_FEATURE_BIT (SCALAR_LAYOUT) | GSCHED_FEATURE_BIT (VULKAN_1_3) };

  for (gsize i = 0; i < G_N_ELEMENTS (attempts); i++)
    {
      shader->features = attempts[i];
      if (validate (shader->code, shader->features, i + 1 == G_N_ELEMENTS (attempts) ? error : NULL))
        return TRUE;
    }
  return FALSE;
}

GschedShader *
gsched_shader_new (GBytes *spirv, GError **error)
{
  g_autoptr (GschedShader) shader = gsched_shared_new (GschedShader);

  shader->code = normalize (spirv, error);
  if (shader->code == NULL || !validate_with_least_features (shader, error) || !gsched_spirv_reflect (shader, error) ||
      !gsched_spirv_find_features (shader->code, &shader->features, error))
    return NULL;

  shader->checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, shader->code);
  return g_steal_pointer (&shader);
}

GschedShader *
gsched_shader_ref (GschedShader *shader)
{
  return gsched_shared_ref (shader);
}

static void
shader_clear (gpointer data)
{
  GschedShader *shader = data;

  GSCHED_EACH (binding, &shader->bindings)
    g_free (binding->name);
  gsched_vector_clear (&shader->bindings);
  gsched_layout_clear (&shader->params);
  gsched_layout_clear (&shader->constants);
  g_clear_pointer (&shader->code, g_bytes_unref);
  g_free (shader->default_constants);
  g_free (shader->entry_point);
  g_free (shader->checksum);
}

void
gsched_shader_unref (GschedShader *shader)
{
  gsched_shared_unref (shader, shader_clear);
}

static gboolean
check_limit (guint64 needed, const char *what, guint64 limit, const char *limit_name, GError **error)
{
  if (needed > limit)
    return gsched_fail (error, UNSUPPORTED, "%" G_GUINT64_FORMAT " %s are needed, and %s is %" G_GUINT64_FORMAT, needed,
                        what, limit_name, limit);
  return TRUE;
}

gboolean
gsched_shader_check (const GschedShader *shader,
                     const GschedFootprint *footprint,
                     const GschedLimits *limits,
                     GError **error)
{
  guint64 missing = shader->features & ~limits->features;
  guint64 uniforms = 0, sets = 0, invocations = 1;

  if (missing != 0)
    return gsched_fail (error, UNSUPPORTED, "The shader needs the feature %s",
                        gsched_feature_name (__builtin_ctzll (missing)));

  GSCHED_EACH (binding, &shader->bindings)
    {
      uniforms += binding->uniform;
      sets = (guint64) binding->set + 1;
    }
  for (guint axis = 0; axis < 3; axis++)
    {
      if (!check_limit (footprint->workgroup[axis], "invocations along a side of a workgroup",
                        limits->max_workgroup_size[axis], "maxComputeWorkGroupSize", error))
        return FALSE;
      invocations *= footprint->workgroup[axis];
    }
  return check_limit (invocations, "invocations in a workgroup", limits->max_invocations,
                      "maxComputeWorkGroupInvocations", error) &&
         check_limit (footprint->shared_bytes, "bytes of shared memory", limits->max_shared_bytes,
                      "maxComputeSharedMemorySize", error) &&
         check_limit (shader->params.bytes, "bytes of push constants", limits->max_push_bytes, "maxPushConstantsSize",
                      error) &&
         check_limit (sets, "descriptor sets", limits->max_sets, "maxBoundDescriptorSets", error) &&
         check_limit (uniforms, "uniform buffers", limits->max_uniform_buffers, "maxPerStageDescriptorUniformBuffers",
                      error) &&
         check_limit (shader->bindings.len - uniforms, "storage buffers", limits->max_storage_buffers,
                      "maxPerStageDescriptorStorageBuffers", error);
}

gboolean
gsched_footprint_check_size (const GschedFootprint *footprint,
                             const guint64 size[3],
                             const GschedLimits *limits,
                             GError **error)
{
  static const char *const what[] = { "workgroups in x", "workgroups in y", "workgroups in z" };

  for (guint axis = 0; axis < 3; axis++)
    if (!check_limit (gsched_divide_up (size[axis], footprint->workgroup[axis]), what[axis],
                      limits->max_workgroups[axis], "maxComputeWorkGroupCount", error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_binding_check_range (
    const GschedBinding *binding, guint64 offset, guint64 size, const GschedLimits *limits, GError **error)
{
  guint64 alignment = binding->uniform ? limits->uniform_alignment : limits->alignment;

  if (size > 0 && offset % alignment != 0)
    return gsched_fail (
        error, UNSUPPORTED, "It starts at byte %" G_GUINT64_FORMAT ", and %s is %" G_GUINT64_FORMAT, offset,
        binding->uniform ? "minUniformBufferOffsetAlignment" : "minStorageBufferOffsetAlignment", alignment);
  if (binding->uniform)
    return check_limit (size, "bytes in one binding", limits->max_uniform_range, "maxUniformBufferRange", error);
  return check_limit (size, "bytes in one binding", limits->max_storage_range, "maxStorageBufferRange", error);
}
