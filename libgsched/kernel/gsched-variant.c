/* A kernel with values for its specialization constants: what plans and eager launches both ask about it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-variant.h"

gboolean
gsched_variant_init (GschedVariant *variant, const GschedKernelDef *kernel, const guint8 *constants, GError **error)
{
  *variant = (GschedVariant){ .kernel = kernel, .constants = constants, .key = kernel->key };
  for (gsize i = 0; i < kernel->constants->bytes; i++)
    variant->key = gsched_hash_mix (variant->key, constants[i]);
  return kernel->shader == NULL || gsched_shader_find_footprint (kernel->shader, constants, &variant->footprint, error);
}

gboolean
gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error)
{
  const GschedKernelDef *kernel = variant->kernel;

  if (limits == NULL)
    return kernel->func != NULL || gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no C function", kernel->name);
  if (kernel->shader == NULL)
    return gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no shader", kernel->name);
  return gsched_shader_check_limits (kernel->shader, &variant->footprint, limits, error);
}
