/* The public class of a kernel, around a GschedKernelDef.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"

/**
 * GschedKernel:
 *
 * A compute shader for GPUs, a C function for the CPU, or both, which lets the planner choose.
 *
 * A shader's arguments are its storage and uniform buffers, ascending by set and binding. Whether each
 * is read or written comes from what the shader loads and stores. Its push constants are the kernel's
 * parameters, and its specialization constants are the kernel's constants.
 *
 * A kernel is immutable, and belongs to no context.
 */
struct _GschedKernel
{
  GObject parent_instance;
  GschedKernelDef *def; /* NULL if g_object_new() made the kernel */
};

/* What a helper thread needs to compile GLSL. */
typedef struct
{
  char *name;
  char *source;
  char **defines;
  GFile *folder;
} Request;

enum
{
  PROP_NAME = 1
};

G_DEFINE_FINAL_TYPE (GschedKernel, gsched_kernel, G_TYPE_OBJECT)

static void
gsched_kernel_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_KERNEL (object)->def, gsched_kernel_def_unref);
  G_OBJECT_CLASS (gsched_kernel_parent_class)->finalize (object);
}

static void
gsched_kernel_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_NAME)
    g_value_set_string (value, gsched_kernel_get_name (GSCHED_KERNEL (object)));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_kernel_class_init (GschedKernelClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = gsched_kernel_finalize;
  object_class->get_property = gsched_kernel_get_property;

  /**
   * GschedKernel:name:
   *
   * The name in messages and files.
   */
  g_object_class_install_property (
      object_class, PROP_NAME,
      g_param_spec_string ("name", NULL, NULL, NULL, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void
gsched_kernel_init (GschedKernel *self)
{
}

GschedKernelDef *
gsched_kernel_get_def (GschedKernel *self, GError **error)
{
  if (!GSCHED_IS_KERNEL (self) || self->def == NULL)
    return gsched_fail_null (error, INVALID, "A kernel that gsched has made is needed");
  return self->def;
}

/* Takes over the reference to @def. For NULL it gives NULL. */
static GschedKernel *
wrap (GschedKernelDef *def)
{
  GschedKernel *self;

  if (def == NULL)
    return NULL;
  self = g_object_new (GSCHED_TYPE_KERNEL, NULL);
  self->def = def;
  return self;
}

/**
 * gsched_kernel_new_from_spirv:
 * @name: a name for messages and files
 * @spirv: a SPIR-V module with a compute entry point
 * @error: return location for an error
 *
 * Makes a kernel from a module, which is validated first.
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_spirv (const char *name, GBytes *spirv, GError **error)
{
  g_return_val_if_fail (spirv != NULL, NULL);

  return wrap (gsched_kernel_def_new_from_spirv (name, spirv, error));
}

/**
 * gsched_kernel_new_from_glsl:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @error: return location for an error
 *
 * Compiles a kernel. That can take 200 ms the first time; the result is kept in the user's cache folder.
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_glsl (const char *name, const char *source, GError **error)
{
  return gsched_kernel_new_from_glsl_full (name, source, NULL, NULL, error);
}

/**
 * gsched_kernel_new_from_glsl_full:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @defines: (nullable) (array zero-terminated=1): macros, each `NAME` or `NAME=VALUE`
 * @folder: (nullable): the local folder that `#include` is relative to; %NULL for the current one
 * @error: return location for an error
 *
 * As [ctor@Gsched.Kernel.new_from_glsl], with macros and includes.
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_glsl_full (
    const char *name, const char *source, const char *const *defines, GFile *folder, GError **error)
{
  g_return_val_if_fail (source != NULL && (folder == NULL || G_IS_FILE (folder)), NULL);

  return wrap (gsched_kernel_def_new_from_glsl (name, source, defines, folder, error));
}

static void
request_free (gpointer data)
{
  g_autofree Request *request = data;

  g_free (request->name);
  g_free (request->source);
  g_strfreev (request->defines);
  g_clear_object (&request->folder);
}

static void
compile_in_thread (GTask *task, gpointer object, gpointer data, GCancellable *cancellable)
{
  const Request *request = data;
  GError *error = NULL;
  GschedKernel *self = gsched_kernel_new_from_glsl_full (
      request->name, request->source, (const char *const *) request->defines, request->folder, &error);

  if (self != NULL)
    g_task_return_pointer (task, self, g_object_unref);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_kernel_new_from_glsl_async:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @defines: (nullable) (array zero-terminated=1): macros, each `NAME` or `NAME=VALUE`
 * @folder: (nullable): the local folder that `#include` is relative to
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the kernel is compiled
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Kernel.new_from_glsl_full], without blocking.
 */
void
gsched_kernel_new_from_glsl_async (const char *name,
                                   const char *source,
                                   const char *const *defines,
                                   GFile *folder,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  Request *request;

  g_return_if_fail (source != NULL && (folder == NULL || G_IS_FILE (folder)));

  request = g_new (Request, 1);
  *request =
      (Request){ .name = g_strdup (name), .source = g_strdup (source), .defines = g_strdupv ((char **) defines) };
  if (folder != NULL)
    request->folder = g_file_dup (folder);
  task = g_task_new (NULL, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_kernel_new_from_glsl_async);
  g_task_set_task_data (task, request, request_free);
  g_task_set_return_on_cancel (task, TRUE);
  g_task_run_in_thread (task, compile_in_thread);
}

/**
 * gsched_kernel_new_from_glsl_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Gsched.Kernel.new_from_glsl_async].
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_glsl_finish (GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, NULL), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * gsched_kernel_new_from_file:
 * @name: a name for messages and files
 * @file: SPIR-V if its name ends in `.spv`, else GLSL, whose `#include` is relative to it
 * @defines: (nullable) (array zero-terminated=1): macros for GLSL, each `NAME` or `NAME=VALUE`
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Makes a kernel from a file or a resource.
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_file (
    const char *name, GFile *file, const char *const *defines, GCancellable *cancellable, GError **error)
{
  g_autofree char *uri = NULL;

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  uri = g_file_get_uri (file);
  return wrap (gsched_kernel_def_load (name, file, g_str_has_suffix (uri, ".spv"), defines, cancellable, error));
}

/**
 * gsched_kernel_new_from_func: (skip)
 * @name: a name for messages
 * @signature: the arguments and parameters, such as `"read x, write y, readwrite z, f32 a, u32 b[3]"`
 * @grain: the fewest invocations that are worth a thread of their own; 0 if one call must do them all
 * @func: the body
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, also on failure; never called on a worker
 * @error: return location for an error
 *
 * Makes a kernel that runs on the CPU.
 *
 * Returns: (transfer full): the kernel
 */
GschedKernel *
gsched_kernel_new_from_func (const char *name,
                             const char *signature,
                             guint64 grain,
                             GschedKernelFunc func,
                             gpointer user_data,
                             GDestroyNotify destroy,
                             GError **error)
{
  g_return_val_if_fail (name != NULL && signature != NULL && func != NULL, NULL);

  return wrap (gsched_kernel_def_new_from_func (name, signature, grain, func, user_data, destroy, error));
}

/**
 * gsched_kernel_with_func: (skip)
 * @self: a kernel with a shader
 * @grain: the fewest invocations that are worth a thread of their own; 0 if one call must do them all
 * @func: a body that does what the shader does
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, also on failure; never called on a worker
 * @error: return location for an error
 *
 * Makes a kernel that runs as this one's shader on a GPU, and as @func on the CPU.
 *
 * Returns: (transfer full): the new kernel
 */
GschedKernel *
gsched_kernel_with_func (GschedKernel *self,
                         guint64 grain,
                         GschedKernelFunc func,
                         gpointer user_data,
                         GDestroyNotify destroy,
                         GError **error)
{
  g_return_val_if_fail (GSCHED_IS_KERNEL (self) && func != NULL, NULL);

  return wrap (gsched_kernel_def_with_func (self->def, grain, func, user_data, destroy, error));
}
