/* Makes kernels from GLSL, SPIR-V and C functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-kernel-def.h"

#include <gio/gio.h>

#include "base/gsched-files.h"
#include "kernel/gsched-glsl.h"
#include "kernel/gsched-signature.h"

/* The largest that Vulkan allows a device. */
#define MAX_SUBGROUP_SIZE 128

static const GschedLayout no_layout;
static const GschedKernelOptionsDef no_options;

GschedKernelOptionsDef
gsched_kernel_options_def_copy (const GschedKernelOptionsDef *options)
{
  GschedKernelOptionsDef copy = { 0 };

  if (options == NULL)
    return copy;
  copy.defines = g_strdupv (options->defines);
  copy.subgroup_size = options->subgroup_size;
  copy.entry_point = g_strdup (options->entry_point);
  for (guint i = 0; options->include_folders != NULL && i < options->include_folders->len; i++)
    gsched_kernel_options_def_add_folder (&copy, options->include_folders->pdata[i]);
  return copy;
}

void
gsched_kernel_options_def_add_folder (GschedKernelOptionsDef *options, GFile *folder)
{
  if (options->include_folders == NULL)
    options->include_folders = g_ptr_array_new_with_free_func (g_object_unref);
  g_ptr_array_add (options->include_folders, g_file_dup (folder));
}

void
gsched_kernel_options_def_clear (GschedKernelOptionsDef *options)
{
  g_clear_pointer (&options->defines, g_strfreev);
  g_clear_pointer (&options->include_folders, g_ptr_array_unref);
  g_clear_pointer (&options->entry_point, g_free);
}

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
  g_clear_pointer (&kernel->files, g_ptr_array_unref);
  g_free (kernel->source);
  g_free (kernel->why_no_shader);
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
  g_prefix_error (error, _ ("Kernel “%s”: "), name);
  return NULL;
}

static void
warn_of_guessed_entry_point (const GschedKernelDef *kernel)
{
  const GschedShader *shader = kernel->shader;
  g_autofree char *names = NULL;

  if (kernel->names_entry_point || shader->entry_points[1] == NULL || g_str_equal (shader->entry_point, "main"))
    return;
  names = g_strjoinv (", ", shader->entry_points);
  g_warning ("Kernel “%s”: The module has the entry points %s, and none was named, so “%s” runs. Name one in "
             "GschedKernelOptions, with “entry” in a graph file, or with --entry",
             kernel->name, names, shader->entry_point);
}

static gboolean
check_subgroup_size (guint32 size, GError **error)
{
  if (size > MAX_SUBGROUP_SIZE || (size & (size - 1)) != 0)
    return gsched_fail (error, INVALID, "A subgroup size is a power of two up to %d, and %u was given",
                        MAX_SUBGROUP_SIZE, size);
  return TRUE;
}

GschedKernelDef *
gsched_kernel_def_new_from_spirv (const char *name,
                                  GBytes *spirv,
                                  const GschedKernelOptionsDef *options,
                                  GError **error)
{
  const char *entry_point = options != NULL ? options->entry_point : NULL;
  guint32 subgroup_size = options != NULL ? options->subgroup_size : 0;
  GschedShader *shader;
  GschedKernelDef *kernel;

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  if (!check_subgroup_size (subgroup_size, error))
    return blame_kernel (name, error);
  shader = gsched_shader_new_for_entry_point (spirv, entry_point, error);
  if (shader == NULL)
    return blame_kernel (name, error);
  if (subgroup_size != 0)
    {
      shader->subgroup_size = subgroup_size;
      gsched_shader_update_checksum (shader);
    }

  kernel = kernel_new (name, shader);
  kernel->names_entry_point = entry_point != NULL;
  warn_of_guessed_entry_point (kernel);
  return kernel;
}

/* The folder of a shader that has none of its own. */
static GFile *
get_default_folder (const GschedKernelOptionsDef *options)
{
  if (options->include_folders != NULL)
    return g_object_ref (options->include_folders->pdata[0]);
  return g_file_new_for_path (".");
}

/* @glsl has the text and where it is from. The rest comes from @options. */
static GschedKernelDef *
compile (const char *name, GschedGlsl glsl, const GschedKernelOptionsDef *options, GError **error)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GFile) folder = NULL;
  g_autofree char *source = NULL;
  g_autoptr (GBytes) spirv = NULL;
  GschedKernelDef *kernel;

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  if (options == NULL)
    options = &no_options;
  folder = glsl.folder != NULL ? g_object_ref (glsl.folder) : get_default_folder (options);
  glsl.folder = folder;
  glsl.files = files;
  glsl.include_folders = options->include_folders;
  glsl.defines = (const char *const *) options->defines;

  spirv = gsched_glsl_compile (&glsl, &source, error);
  if (spirv == NULL)
    return blame_kernel (name, error);
  kernel = gsched_kernel_def_new_from_spirv (name, spirv, options, error);
  if (kernel == NULL)
    return NULL;

  kernel->source = g_steal_pointer (&source);
  kernel->files = g_steal_pointer (&files);
  kernel->defines = g_strdupv (options->defines);
  return kernel;
}

GschedKernelDef *
gsched_kernel_def_new_from_glsl (
    const char *name, const char *source, const GschedKernelOptionsDef *options, GFile *folder, GError **error)
{
  GschedGlsl glsl = { .name = name, .text = source, .length = strlen (source), .folder = folder };

  return compile (name, glsl, options, error);
}

GschedKernelDef *
gsched_kernel_def_load (const char *name,
                        GFile *file,
                        gboolean is_spirv,
                        const GschedKernelOptionsDef *options,
                        GCancellable *cancellable,
                        GError **error)
{
  g_autoptr (GBytes) bytes = gsched_file_load (file, GSCHED_MAX_SHADER_BYTES, cancellable, error);
  g_autoptr (GFile) folder = g_file_get_parent (file);
  g_autofree char *path = g_file_get_parse_name (file);
  GschedGlsl glsl = { .name = path, .folder = folder, .cancellable = cancellable };
  GschedKernelDef *kernel;

  if (bytes == NULL)
    return blame_kernel (name, error);
  glsl.text = g_bytes_get_data (bytes, &glsl.length);
  if (is_spirv)
    kernel = gsched_kernel_def_new_from_spirv (name, bytes, options, error);
  else
    kernel = compile (name, glsl, options, error);
  if (kernel == NULL)
    return NULL;

  if (kernel->files == NULL)
    kernel->files = g_ptr_array_new_with_free_func (g_object_unref);
  g_ptr_array_add (kernel->files, g_object_ref (file));
  return kernel;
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
  kernel->names_entry_point = base->names_entry_point;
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
  return gsched_fail (error, INVALID, "The binding “%s” takes at least %" PRIu64 " bytes, and %" PRIu64 " were given",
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

gboolean
gsched_check_size_from (const GschedDtype *dtype, guint64 n_elements, GError **error)
{
  if (dtype->bits != 32 || dtype->kind == GSCHED_NUMBER_FLOAT)
    return gsched_fail (error, INVALID, "is %s, and must be u32 or i32", dtype->name);
  if (n_elements < 1 || n_elements > 3)
    return gsched_fail (error, INVALID, "has %" PRIu64 " elements, and must have one to three", n_elements);
  return TRUE;
}
