/* Makes a shader of the bytes that a user gave: validates them, and has them reflected.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-shader.h"

#include "kernel/gsched-reflector.h"
#include "kernel/gsched-spirv-atomics.h"
#include "kernel/gsched-spirv-entry.h"
#include "kernel/gsched-spirv-features.h"
#include "kernel/gsched-spirv-strip.h"
#include "kernel/gsched-spirv-tools.h"
#include "kernel/gsched-spirv.h"

/* Returns an aligned copy in the host's byte order. The magic number shows which order a module is in. */
static GBytes *
copy_in_host_order (GBytes *spirv, GError **error)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (spirv, &size);
  g_autofree guint32 *words = g_memdup2 (data, size);
  gboolean has_header = size >= GSCHED_SPIRV_HEADER_WORDS * sizeof *words;
  guint32 magic = has_header ? words[GSCHED_SPIRV_MAGIC] : 0;
  gboolean is_swapped = GUINT32_SWAP_LE_BE (magic) == SpvMagicNumber;

  if (magic != SpvMagicNumber && !is_swapped)
    return gsched_fail_null (error, SHADER, "This is not SPIR-V: it does not start with SPIR-V's header");
  if (size % sizeof *words != 0)
    return gsched_fail_null (error, SHADER, "The SPIR-V is cut short: its %zu bytes are not whole words", size);

  if (is_swapped)
    for (gsize i = 0; i < size / sizeof *words; i++)
      words[i] = GUINT32_SWAP_LE_BE (words[i]);
  return g_bytes_new_take (g_steal_pointer (&words), size);
}

/* Whether @code is valid on a device that has @features. */
static gboolean
validate (GBytes *code, guint64 features, GError **error)
{
  gboolean has_vulkan_1_3 = (features & GSCHED_FEATURE_BIT (VULKAN_1_3)) != 0;
  gboolean has_scalar_layout = (features & GSCHED_FEATURE_BIT (SCALAR_LAYOUT)) != 0;
  spv_const_binary_t binary = { .code = g_bytes_get_data (code, NULL), .wordCount = gsched_spirv_count_words (code) };
  spv_context context = spvContextCreate (has_vulkan_1_3 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2);
  spv_validator_options options = spvValidatorOptionsCreate ();
  spv_diagnostic diagnostic = NULL;
  gboolean valid;

  spvValidatorOptionsSetUniformBufferStandardLayout (options, TRUE);
  spvValidatorOptionsSetScalarBlockLayout (options, has_scalar_layout);
  spvValidatorOptionsSetAllowLocalSizeId (options, has_vulkan_1_3);
  valid = spvValidateWithOptions (context, options, &binary, &diagnostic) == SPV_SUCCESS;
  if (!valid)
    {
      g_autofree char *message = g_utf8_make_valid (diagnostic != NULL ? diagnostic->error : "no reason given", -1);

      g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_SHADER, _ ("The SPIR-V is not valid for Vulkan: %s"),
                   g_strchomp (message));
    }

  spvDiagnosticDestroy (diagnostic);
  spvValidatorOptionsDestroy (options);
  spvContextDestroy (context);
  return valid;
}

/* A module does not declare that it needs the scalar layout or Vulkan 1.3: it is only invalid without them. So this
 * tries the fewest first, and sets @features to those with which it is valid. An error is from the most lenient
 * attempt. */
static gboolean
validate_with_fewest_features (GBytes *code, guint64 *features, GError **error)
{
  static const guint64 attempts[] = {
    0,
    GSCHED_FEATURE_BIT (SCALAR_LAYOUT),
    GSCHED_FEATURE_BIT (VULKAN_1_3),
    GSCHED_FEATURE_BIT (SCALAR_LAYOUT) | GSCHED_FEATURE_BIT (VULKAN_1_3),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (attempts); i++)
    {
      gboolean is_last = i + 1 == G_N_ELEMENTS (attempts);

      *features = attempts[i];
      if (validate (code, *features, is_last ? error : NULL))
        return TRUE;
    }
  return FALSE;
}

static const char *
choose_entry_point (char **names, const char *wanted, GError **error)
{
  const char *preferred = wanted != NULL ? wanted : "main";
  g_autofree char *list = NULL;
  g_autofree char *message = NULL;
  g_autofree char *valid_message = NULL;

  if (names[0] == NULL)
    return gsched_fail_null (error, SHADER, "The module has no compute entry point");
  if (g_strv_contains ((const char *const *) names, preferred))
    return preferred;
  if (wanted == NULL)
    return names[0];

  list = g_strjoinv (", ", names);
  message = g_strdup_printf ("The module has no compute entry point “%s”; it has %s", wanted, list);
  valid_message = g_utf8_make_valid (message, -1);
  return gsched_fail_null (error, NOT_FOUND, "%s", valid_message);
}

/* Compilers declare extensions that they do not use, or whose instructions every GPU now has. One that the code does
 * need stays, for gsched_spirv_find_features() to refuse. */
static void
drop_needless_extensions (GschedShader *shader)
{
  g_autoptr (GBytes) without = gsched_spirv_drop_unknown_extensions (shader->code);

  if (without == NULL || !validate (without, shader->features, NULL))
    return;
  g_bytes_unref (shader->code);
  shader->code = g_steal_pointer (&without);
}

/* Makes the shader's code of its module. */
static gboolean
make_code (GschedShader *shader, const char *entry_point, GError **error)
{
  g_autoptr (GBytes) stripped = gsched_spirv_strip (shader->module);

  if (!validate_with_fewest_features (stripped, &shader->features, error))
    return FALSE;
  shader->entry_points = gsched_spirv_list_entry_points (stripped);
  shader->entry_point = g_strdup (choose_entry_point (shader->entry_points, entry_point, error));
  if (shader->entry_point == NULL)
    return FALSE;

  /* A user who names no entry point gives arguments and constants for the module as a whole. */
  shader->code = gsched_spirv_extract_entry_point (stripped, shader->entry_point, entry_point == NULL);
  if (shader->code == stripped)
    return TRUE;
  /* One entry point may need fewer features than all of them. */
  return validate_with_fewest_features (shader->code, &shader->features, error);
}

static gboolean
reflect (GschedShader *shader, GError **error)
{
  g_autoptr (GschedReflector) reflector = gsched_reflector_new (shader->code, error);
  g_auto (GschedSpirvTypes) types = { 0 };
  g_autofree guint32 *values = NULL;
  guint32 index;

  if (reflector == NULL)
    return FALSE;

  /* The constants come first, since they may be the lengths of arrays. */
  if (!gsched_reflect_constants (reflector, &shader->constants, &shader->default_constants, error))
    return FALSE;
  values = gsched_shader_evaluate_constants (shader, shader->default_constants);
  gsched_spirv_types_init (&types, shader->code, values);

  if (!gsched_reflect_bindings (reflector, &types, values, shader, error))
    return FALSE;
  if (!gsched_reflect_params (reflector, &types, shader, error))
    return FALSE;

  shader->has_specialized_blocks = shader->specialized_push_type != 0;
  GSCHED_EACH (block, &shader->blocks)
    {
      gsched_interface_block_describe (block, &types);
      shader->has_specialized_blocks |= block->is_specialized;
    }
  index = shader->bindings.len;
  GSCHED_EACH (address, &shader->addresses)
    address->index = index++;
  GSCHED_EACH (sampler, &shader->fixed_bindings)
    sampler->index = index++;
  return TRUE;
}

GschedShader *
gsched_shader_new (GBytes *spirv, GError **error)
{
  return gsched_shader_new_for_entry_point (spirv, NULL, error);
}

GschedShader *
gsched_shader_new_for_entry_point (GBytes *spirv, const char *entry_point, GError **error)
{
  g_autoptr (GschedShader) shader = gsched_refcounted_new (GschedShader);

  shader->module = copy_in_host_order (spirv, error);
  if (shader->module == NULL)
    return NULL;
  if (!make_code (shader, entry_point, error))
    return NULL;
  drop_needless_extensions (shader);
  if (!reflect (shader, error))
    return NULL;
  if (!gsched_spirv_find_features (shader->code, &shader->features, error))
    return NULL;

  shader->atomics = gsched_spirv_find_atomics (shader->code);
  shader->has_warned = g_new0 (gint, shader->bindings.len + 1);
  shader->needs_pruning = gsched_spirv_needs_pruning (shader->code);
  gsched_shader_update_checksum (shader);
  return g_steal_pointer (&shader);
}

void
gsched_shader_update_checksum (GschedShader *shader)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  g_checksum_update (checksum, g_bytes_get_data (shader->code, NULL), (gssize) g_bytes_get_size (shader->code));
  if (shader->subgroup_size != 0)
    g_checksum_update (checksum, (const guchar *) &shader->subgroup_size, sizeof shader->subgroup_size);
  if (shader->matrix.rows != 0)
    g_checksum_update (checksum, (const guchar *) &shader->matrix, sizeof shader->matrix);
  g_free (shader->checksum);
  shader->checksum = g_strdup (g_checksum_get_string (checksum));
}

GschedShader *
gsched_shader_ref (GschedShader *shader)
{
  return gsched_refcounted_ref (shader);
}

static void
shader_clear (gpointer data)
{
  GschedShader *shader = data;

  GSCHED_EACH (block, &shader->blocks)
    g_free (block->text);
  gsched_vector_clear (&shader->blocks);
  g_clear_pointer (&shader->code, g_bytes_unref);
  g_free (shader->checksum);
  if (shader->base != NULL)
    {
      gsched_vector_clear (&shader->bindings);
      gsched_vector_clear (&shader->fixed_bindings);
      gsched_shader_unref (shader->base);
      return;
    }

  GSCHED_EACH (binding, &shader->bindings)
    g_free (binding->name);
  gsched_vector_clear (&shader->bindings);
  GSCHED_EACH (binding, &shader->fixed_bindings)
    g_free (binding->name);
  gsched_vector_clear (&shader->fixed_bindings);
  gsched_vector_clear (&shader->addresses);
  gsched_spirv_images_clear (&shader->images);
  gsched_layout_clear (&shader->params);
  gsched_layout_clear (&shader->constants);
  g_clear_pointer (&shader->module, g_bytes_unref);
  g_free (shader->default_constants);
  g_free (shader->entry_point);
  g_strfreev (shader->entry_points);
  g_free (shader->has_warned);
}

void
gsched_shader_unref (GschedShader *shader)
{
  gsched_refcounted_unref (shader, shader_clear);
}
