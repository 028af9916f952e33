/* A kernel with values for its specialization constants: what plans and eager launches both ask about it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"

gboolean
gsched_variant_init (GschedVariant *variant, const GschedKernelDef *code, const guint8 *constants, GError **error)
{
  *variant = (GschedVariant){ code, constants, .key = code->key };
  for (gsize i = 0; i < code->constants->bytes; i++)
    variant->key = gsched_hash_mix (variant->key, constants[i]);
  return code->shader == NULL || gsched_shader_measure (code->shader, constants, &variant->footprint, error);
}

gboolean
gsched_variant_check (const GschedVariant *variant, const GschedLimits *limits, GError **error)
{
  const GschedKernelDef *code = variant->code;

  if (limits == NULL)
    return code->func != NULL || gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no C function", code->name);
  if (code->shader == NULL)
    return gsched_fail (error, UNSUPPORTED, "Kernel “%s” has no shader", code->name);
  return gsched_shader_check (code->shader, &variant->footprint, limits, error);
}

guint64
gsched_variant_hash (const GschedVariant *variant, guint64 key, const guint64 size[3])
{
  key = gsched_hash_mix (key, variant->key);
  for (guint axis = 0; axis < 3; axis++)
    key = gsched_hash_mix (key, size[axis]);
  return key;
}

gboolean
gsched_binding_check_length (const GschedBinding *binding, guint64 bytes, GError **error)
{
  return bytes >= binding->min_bytes || binding->access == GSCHED_ACCESS_NONE ||
         gsched_fail (error, INVALID,
                      "The binding “%s” takes at least %" G_GUINT64_FORMAT " bytes, and %" G_GUINT64_FORMAT
                      " were given",
                      binding->name, binding->min_bytes, bytes);
}

gboolean
gsched_check_size (const guint64 size[3], GError **error)
{
  guint64 total;

  return (g_uint64_checked_mul (&total, size[0], size[1]) && g_uint64_checked_mul (&total, total, size[2])) ||
         gsched_fail (error, UNSUPPORTED, "Its size is more than 2⁶⁴ invocations");
}

gboolean
gsched_kernel_def_check_count (const GschedKernelDef *code, gsize n_args, GError **error)
{
  g_autoptr (GString) names = NULL;

  if (n_args == code->bindings->len)
    return TRUE;
  names = g_string_new (NULL);
  GSCHED_EACH (binding, code->bindings)
    g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", binding->name);
  return gsched_fail (error, INVALID, "Kernel “%s” takes %u arguments (%s), and %zu were given", code->name,
                      code->bindings->len, names->str, n_args);
}
