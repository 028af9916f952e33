/* Makes kernels from GLSL, SPIR-V and C functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-kernel-def.h"

#include "base/gsched-files.h"
#include "kernel/gsched-glsl.h"
#include "kernel/gsched-signature.h"

static const GschedLayout no_layout;

GschedKernelDef *
gsched_kernel_def_ref (GschedKernelDef *kernel)
{
  return gsched_refcounted_ref (kernel);
}

static void
kernel_clear (gpointer data)
{
  GschedKernelDef *kernel = data;

  if (kernel->destroy != NULL)
    kernel->destroy (kernel->user_data);
  GSCHED_EACH (binding, &kernel->declared_bindings)
    g_free (binding->name);
  gsched_vector_clear (&kernel->declared_bindings);
  gsched_layout_clear (&kernel->declared_params);
  g_clear_pointer (&kernel->shader, gsched_shader_unref);
  g_strfreev (kernel->defines);
  g_free (kernel->source);
  g_free (kernel->name);
}

void
gsched_kernel_def_unref (GschedKernelDef *kernel)
{
  gsched_refcounted_unref (kernel, kernel_clear);
}

/* Takes over the reference to @shader, which may be NULL. */
static GschedKernelDef *
kernel_new (const char *name, GschedShader *shader)
{
  GschedKernelDef *kernel = gsched_refcounted_new (GschedKernelDef);
  const char *identity = shader != NULL ? shader->checksum : name;

  kernel->name = g_strdup (name);
  kernel->shader = shader;
  kernel->bindings = shader != NULL ? &shader->bindings : &kernel->declared_bindings;
  kernel->params = shader != NULL ? &shader->params : &kernel->declared_params;
  kernel->constants = shader != NULL ? &shader->constants : &no_layout;
  for (const char *at = identity; *at != '\0'; at++)
    kernel->key = gsched_hash_mix (kernel->key, (guchar) *at);
  return kernel;
}

static GschedKernelDef *
blame_kernel (const char *name, GError **error)
{
  g_prefix_error (error, "Kernel “%s”: ", name);
  return NULL;
}

GschedKernelDef *
gsched_kernel_def_new_from_spirv (const char *name, GBytes *spirv, GError **error)
{
  GschedShader *shader;

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  shader = gsched_shader_new (spirv, error);
  if (shader == NULL)
    return blame_kernel (name, error);
  return kernel_new (name, shader);
}

static GschedKernelDef *
compile (const char *name, const GschedGlsl *glsl, GError **error)
{
  g_autofree char *source = NULL;
  g_autoptr (GBytes) spirv = NULL;
  GschedKernelDef *kernel;

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  spirv = gsched_glsl_compile (glsl, &source, error);
  if (spirv == NULL)
    return blame_kernel (name, error);
  kernel = gsched_kernel_def_new_from_spirv (name, spirv, error);
  if (kernel == NULL)
    return NULL;

  kernel->source = g_steal_pointer (&source);
  kernel->defines = g_strdupv ((char **) glsl->defines);
  return kernel;
}

GschedKernelDef *
gsched_kernel_def_new_from_glsl (
    const char *name, const char *source, const char *const *defines, GFile *folder, GError **error)
{
  const char *folder_path = folder != NULL ? g_file_peek_path (folder) : NULL;
  GschedGlsl glsl = {
    .name = name,
    .text = source,
    .length = strlen (source),
    .folder = folder_path,
    .defines = defines,
  };

  return compile (name, &glsl, error);
}

GschedKernelDef *
gsched_kernel_def_load (const char *name,
                        GFile *file,
                        gboolean is_spirv,
                        const char *const *defines,
                        GCancellable *cancellable,
                        GError **error)
{
  g_autoptr (GBytes) bytes = gsched_file_load (file, GSCHED_MAX_SHADER_BYTES, cancellable, error);
  g_autoptr (GFile) folder = g_file_get_parent (file);
  g_autofree char *path = g_file_get_parse_name (file);
  const char *folder_path = folder != NULL ? g_file_peek_path (folder) : NULL;
  GschedGlsl glsl = { .name = path, .folder = folder_path, .defines = defines };

  if (bytes == NULL)
    return blame_kernel (name, error);
  if (is_spirv)
    return gsched_kernel_def_new_from_spirv (name, bytes, error);
  glsl.text = g_bytes_get_data (bytes, &glsl.length);
  return compile (name, &glsl, error);
}

static gboolean
run_func (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedKernelDef *kernel = (const GschedKernelDef *) routine;

  return kernel->func (invocation, kernel->user_data, error);
}

static void
set_func (GschedKernelDef *kernel, guint64 grain, GschedKernelFunc func, gpointer user_data, GDestroyNotify destroy)
{
  kernel->routine = (GschedRoutine){ .run = run_func, .grain = grain };
  kernel->func = func;
  kernel->user_data = user_data;
  kernel->destroy = destroy;
  kernel->has_closure = destroy != NULL;
  kernel->key = gsched_hash_mix (gsched_hash_mix (kernel->key, (guintptr) func), (guintptr) user_data);
}

GschedKernelDef *
gsched_kernel_def_new_from_func (const char *name,
                                 const char *signature,
                                 guint64 grain,
                                 GschedKernelFunc func,
                                 gpointer user_data,
                                 GDestroyNotify destroy,
                                 GError **error)
{
  g_autoptr (GschedKernelDef) kernel = kernel_new (name, NULL);

  /* This comes before the checks, so that a failure frees @user_data with the kernel. */
  set_func (kernel, grain, func, user_data, destroy);
  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  if (!gsched_signature_parse (signature, &kernel->declared_bindings, &kernel->declared_params, error))
    return NULL;
  return g_steal_pointer (&kernel);
}

GschedKernelDef *
gsched_kernel_def_with_func (const GschedKernelDef *base,
                             guint64 grain,
                             GschedKernelFunc func,
                             gpointer user_data,
                             GDestroyNotify destroy,
                             GError **error)
{
  GschedKernelDef *kernel;

  if (base == NULL || base->shader == NULL)
    {
      if (destroy != NULL)
        destroy (user_data);
      return gsched_fail_null (error, INVALID, "The kernel has no shader");
    }
  kernel = kernel_new (base->name, gsched_shader_ref (base->shader));
  kernel->source = g_strdup (base->source);
  kernel->defines = g_strdupv (base->defines);
  set_func (kernel, grain, func, user_data, destroy);
  return kernel;
}

gboolean
gsched_kernel_def_check_count (const GschedKernelDef *kernel, gsize n_args, GError **error)
{
  g_autoptr (GString) names = NULL;

  if (n_args == kernel->bindings->len)
    return TRUE;
  names = g_string_new (NULL);
  GSCHED_EACH (binding, kernel->bindings)
    g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", binding->name);
  return gsched_fail (error, INVALID, "Kernel “%s” takes %u arguments (%s), and %zu were given", kernel->name,
                      kernel->bindings->len, names->str, n_args);
}

gboolean
gsched_binding_check_length (const GschedBinding *binding, guint64 bytes, GError **error)
{
  if (bytes >= binding->min_bytes || binding->access == GSCHED_ACCESS_NONE)
    return TRUE;
  return gsched_fail (error, INVALID,
                      "The binding “%s” takes at least %" G_GUINT64_FORMAT " bytes, and %" G_GUINT64_FORMAT
                      " were given",
                      binding->name, binding->min_bytes, bytes);
}

gboolean
gsched_check_size (const guint64 size[3], GError **error)
{
  guint64 total;

  if (!g_uint64_checked_mul (&total, size[0], size[1]) || !g_uint64_checked_mul (&total, total, size[2]))
    return gsched_fail (error, UNSUPPORTED, "Its size is more than 2⁶⁴ invocations");
  return TRUE;
}
