/* A kernel with values for its specialization constants: what plans and eager launches both ask about it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-variant.h"

#include "kernel/gsched-glsl.h"

static void
reorder_bindings (GschedVariant *variant, const GschedArgSettings *settings)
{
  variant->reordered = g_new0 (GschedBindings, 1);
  GSCHED_EACH (id, &settings->ids)
    gsched_vector_push (variant->reordered, *gsched_kernel_def_get_arg (variant->kernel, *id));
  variant->bindings = variant->reordered;
}

gboolean
gsched_variant_init (GschedVariant *variant,
                     const GschedKernelDef *kernel,
                     const guint8 *constants,
                     const GschedArgSettings *settings,
                     GError **error)
{
  static const GschedArgSettings plain;

  if (settings == NULL)
    settings = &plain;
  *variant =
      (GschedVariant){ .kernel = kernel, .constants = constants, .bindings = kernel->bindings, .key = kernel->key };
  for (gsize i = 0; i < kernel->constants->bytes; i++)
    variant->key = gsched_hash_mix (variant->key, constants[i]);
  if (!gsched_arg_settings_check (settings, kernel, error))
    return FALSE;

  if (kernel->shader == NULL)
    {
      if (settings->is_named)
        reorder_bindings (variant, settings);
      return TRUE;
    }
  if (!gsched_shader_find_footprint (kernel->shader, constants, &variant->footprint, error))
    return FALSE;

  variant->shader = gsched_variant_make_shader (kernel, constants, settings, error);
  if (variant->shader == NULL)
    return FALSE;
  variant->bindings = &variant->shader->bindings;
  return TRUE;
}

void
gsched_variant_clear (GschedVariant *variant)
{
  g_clear_pointer (&variant->shader, gsched_shader_unref);
  if (variant->reordered != NULL)
    gsched_vector_clear (variant->reordered);
  g_clear_pointer (&variant->reordered, g_free);
}

/* A C function finds its arguments by their index, and knows nothing of elements and addresses. */
static gboolean
check_for_cpu (const GschedVariant *variant, GError **error)
{
  const GschedKernelDef *kernel = variant->kernel;
  gboolean is_plain = variant->bindings->len == kernel->bindings->len;

  if (kernel->func == NULL)
    return gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no C function", kernel->name);

  for (guint32 i = 0; kernel->shader != NULL && is_plain && i < variant->bindings->len; i++)
    is_plain = variant->bindings->data[i].index == i &&
               variant->bindings->data[i].element == kernel->bindings->data[i].element;
  if (!is_plain)
    return gsched_fail (error, UNSUPPORTED,
                        "The C function of kernel “%s” takes one tensor for each binding, and no other", kernel->name);
  return TRUE;
}

gboolean
gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error)
{
  const GschedKernelDef *kernel = variant->kernel;

  if (limits == NULL)
    return check_for_cpu (variant, error);
  if (kernel->why_no_shader != NULL)
    return gsched_fail (error, UNSUPPORTED, "%s", kernel->why_no_shader);
  if (kernel->is_operator && !gsched_glsl_has_compiler ())
    return gsched_fail (error, UNSUPPORTED,
                        "This build of gsched has no GLSL compiler, so operators run only on the CPU");
  if (kernel->shader == NULL)
    return gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no shader", kernel->name);
  return gsched_shader_check_limits (variant->shader, &variant->footprint, limits, error);
}
