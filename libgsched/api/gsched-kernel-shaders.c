/* The constructors that make a kernel of a shader, and their asynchronous forms.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"
#include "base/gsched-async.h"

/* What a helper thread needs to make a kernel. It has one of @source, @spirv and @file. */
typedef struct
{
  char *name;
  char *source;
  GFile *folder; /* of @source; may be NULL */
  GBytes *spirv;
  GFile *file;
  GschedKernelOptionsDef options;
} Request;

static gboolean
is_options_or_null (GschedKernelOptions *options)
{
  return options == NULL || GSCHED_IS_KERNEL_OPTIONS (options);
}

static GschedKernelDef *
load (const char *name, GFile *file, const GschedKernelOptionsDef *options, GCancellable *cancellable, GError **error)
{
  g_autofree char *uri = g_file_get_uri (file);

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  return gsched_kernel_def_load (name, file, g_str_has_suffix (uri, ".spv"), options, cancellable, error);
}

static Request *
request_new (const char *name, GschedKernelOptions *options)
{
  Request *request = g_new0 (Request, 1);

  request->name = g_strdup (name);
  request->options = gsched_kernel_options_def_copy (gsched_kernel_options_get_def (options));
  return request;
}

static void
request_free (gpointer data)
{
  g_autofree Request *request = data;

  g_free (request->name);
  g_free (request->source);
  g_clear_object (&request->folder);
  g_clear_pointer (&request->spirv, g_bytes_unref);
  g_clear_object (&request->file);
  gsched_kernel_options_def_clear (&request->options);
}

static gpointer
make_in_thread (gpointer none, gpointer data, GCancellable *cancellable, GError **error)
{
  const Request *request = data;
  GschedKernelDef *def;

  if (request->file != NULL)
    def = load (request->name, request->file, &request->options, cancellable, error);
  else if (request->spirv != NULL)
    def = gsched_kernel_def_new_from_spirv (request->name, request->spirv, &request->options, error);
  else
    def = gsched_kernel_def_new_from_glsl (request->name, request->source, &request->options, request->folder, error);
  return gsched_kernel_wrap (def);
}

static const GschedAsyncClass making = {
  .work = make_in_thread,
  .free_data = request_free,
  .free_result = g_object_unref,
  .returns_on_cancel = TRUE,
};

/* Takes over @request. */
static void
start (
    Request *request, gpointer source_tag, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (NULL, cancellable, callback, user_data);

  g_task_set_source_tag (task, source_tag);
  gsched_async_run_in_thread (task, &making, request);
}

static GschedKernel *
finish (GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, NULL), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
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
  return gsched_kernel_new_from_spirv_with_options (name, spirv, NULL, error);
}

/**
 * gsched_kernel_new_from_glsl:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @error: return location for an error
 *
 * Compiles a kernel. A process's first can take 200 ms. The result is kept in the user's cache folder.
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
 * @folder: (nullable): the folder that `#include` is relative to; %NULL for the current one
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
  GschedKernelOptionsDef options = { .defines = (char **) defines };

  g_return_val_if_fail (source != NULL && (folder == NULL || G_IS_FILE (folder)), NULL);

  return gsched_kernel_wrap (gsched_kernel_def_new_from_glsl (name, source, &options, folder, error));
}

/**
 * gsched_kernel_new_from_glsl_async:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @defines: (nullable) (array zero-terminated=1): macros, each `NAME` or `NAME=VALUE`
 * @folder: (nullable): the folder that `#include` is relative to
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
  Request *request;

  g_return_if_fail (source != NULL && (folder == NULL || G_IS_FILE (folder)));

  request = request_new (name, NULL);
  request->source = g_strdup (source);
  request->options.defines = g_strdupv ((char **) defines);
  if (folder != NULL)
    request->folder = g_file_dup (folder);
  start (request, gsched_kernel_new_from_glsl_async, cancellable, callback, user_data);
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
  return finish (result, error);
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
  GschedKernelOptionsDef options = { .defines = (char **) defines };

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  return gsched_kernel_wrap (load (name, file, &options, cancellable, error));
}

/**
 * gsched_kernel_new_from_glsl_with_options:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @options: (nullable): how to make the kernel
 * @error: return location for an error
 *
 * Compiles a kernel. `#include` looks in the include folders of @options, or in the current folder if there are none.
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_glsl_with_options (const char *name,
                                          const char *source,
                                          GschedKernelOptions *options,
                                          GError **error)
{
  g_return_val_if_fail (source != NULL && is_options_or_null (options), NULL);

  return gsched_kernel_wrap (
      gsched_kernel_def_new_from_glsl (name, source, gsched_kernel_options_get_def (options), NULL, error));
}

/**
 * gsched_kernel_new_from_glsl_with_options_async:
 * @name: a name for messages and files
 * @source: a GLSL compute shader
 * @options: (nullable): how to make the kernel
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the kernel is made
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Kernel.new_from_glsl_with_options], without blocking.
 *
 * Since: 0.2
 */
void
gsched_kernel_new_from_glsl_with_options_async (const char *name,
                                                const char *source,
                                                GschedKernelOptions *options,
                                                GCancellable *cancellable,
                                                GAsyncReadyCallback callback,
                                                gpointer user_data)
{
  Request *request;

  g_return_if_fail (source != NULL && is_options_or_null (options));

  request = request_new (name, options);
  request->source = g_strdup (source);
  start (request, gsched_kernel_new_from_glsl_with_options_async, cancellable, callback, user_data);
}

/**
 * gsched_kernel_new_from_glsl_with_options_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Gsched.Kernel.new_from_glsl_with_options_async].
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_glsl_with_options_finish (GAsyncResult *result, GError **error)
{
  return finish (result, error);
}

/**
 * gsched_kernel_new_from_spirv_with_options:
 * @name: a name for messages and files
 * @spirv: a SPIR-V module with a compute entry point
 * @options: (nullable): how to make the kernel
 * @error: return location for an error
 *
 * Makes a kernel from one entry point of a module, which is validated first.
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_spirv_with_options (const char *name,
                                           GBytes *spirv,
                                           GschedKernelOptions *options,
                                           GError **error)
{
  g_return_val_if_fail (spirv != NULL && is_options_or_null (options), NULL);

  return gsched_kernel_wrap (
      gsched_kernel_def_new_from_spirv (name, spirv, gsched_kernel_options_get_def (options), error));
}

/**
 * gsched_kernel_new_from_spirv_with_options_async:
 * @name: a name for messages and files
 * @spirv: a SPIR-V module with a compute entry point
 * @options: (nullable): how to make the kernel
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the kernel is made
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Kernel.new_from_spirv_with_options], without blocking.
 *
 * Since: 0.2
 */
void
gsched_kernel_new_from_spirv_with_options_async (const char *name,
                                                 GBytes *spirv,
                                                 GschedKernelOptions *options,
                                                 GCancellable *cancellable,
                                                 GAsyncReadyCallback callback,
                                                 gpointer user_data)
{
  Request *request;

  g_return_if_fail (spirv != NULL && is_options_or_null (options));

  request = request_new (name, options);
  request->spirv = g_bytes_ref (spirv);
  start (request, gsched_kernel_new_from_spirv_with_options_async, cancellable, callback, user_data);
}

/**
 * gsched_kernel_new_from_spirv_with_options_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Gsched.Kernel.new_from_spirv_with_options_async].
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_spirv_with_options_finish (GAsyncResult *result, GError **error)
{
  return finish (result, error);
}

/**
 * gsched_kernel_new_from_file_with_options:
 * @name: a name for messages and files
 * @file: SPIR-V if its name ends in `.spv`, else GLSL, whose `#include` is relative to it
 * @options: (nullable): how to make the kernel
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Makes a kernel from a file or a resource.
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_file_with_options (
    const char *name, GFile *file, GschedKernelOptions *options, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (G_IS_FILE (file) && is_options_or_null (options), NULL);

  return gsched_kernel_wrap (load (name, file, gsched_kernel_options_get_def (options), cancellable, error));
}

/**
 * gsched_kernel_new_from_file_with_options_async:
 * @name: a name for messages and files
 * @file: SPIR-V if its name ends in `.spv`, else GLSL, whose `#include` is relative to it
 * @options: (nullable): how to make the kernel
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the kernel is made
 * @user_data: data for @callback
 *
 * As [ctor@Gsched.Kernel.new_from_file_with_options], without blocking.
 *
 * Since: 0.2
 */
void
gsched_kernel_new_from_file_with_options_async (const char *name,
                                                GFile *file,
                                                GschedKernelOptions *options,
                                                GCancellable *cancellable,
                                                GAsyncReadyCallback callback,
                                                gpointer user_data)
{
  Request *request;

  g_return_if_fail (G_IS_FILE (file) && is_options_or_null (options));

  request = request_new (name, options);
  request->file = g_file_dup (file);
  start (request, gsched_kernel_new_from_file_with_options_async, cancellable, callback, user_data);
}

/**
 * gsched_kernel_new_from_file_with_options_finish:
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [func@Gsched.Kernel.new_from_file_with_options_async].
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 0.2
 */
GschedKernel *
gsched_kernel_new_from_file_with_options_finish (GAsyncResult *result, GError **error)
{
  return finish (result, error);
}
