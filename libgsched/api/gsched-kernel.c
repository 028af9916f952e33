/* Makes kernels.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"

#include "base/gsched-files.h"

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
  GschedKernelDef *code; /* NULL if g_object_new() made the kernel */
};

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

static const GschedLayout no_layout;

G_DEFINE_FINAL_TYPE (GschedKernel, gsched_kernel, G_TYPE_OBJECT)

GschedKernelDef *
gsched_kernel_def_ref (GschedKernelDef *code)
{
  return gsched_shared_ref (code);
}

static void
code_clear (gpointer data)
{
  GschedKernelDef *code = data;

  if (code->destroy != NULL)
    code->destroy (code->user_data);
  GSCHED_EACH (binding, &code->declared_bindings)
    g_free (binding->name);
  gsched_vector_clear (&code->declared_bindings);
  gsched_layout_clear (&code->declared_params);
  g_clear_pointer (&code->shader, gsched_shader_unref);
  g_strfreev (code->defines);
  g_free (code->source);
  g_free (code->name);
}

void
gsched_kernel_def_unref (GschedKernelDef *code)
{
  gsched_shared_unref (code, code_clear);
}

static void
gsched_kernel_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_KERNEL (object)->code, gsched_kernel_def_unref);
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
gsched_kernel_get_code (GschedKernel *self, GError **error)
{
  return GSCHED_IS_KERNEL (self) && self->code != NULL
             ? self->code
             : gsched_fail_null (error, INVALID, "A kernel that gsched has made is needed");
}

/* Takes over the reference to @shader, which may be NULL. */
static GschedKernel *
kernel_new (const char *name, GschedShader *shader)
{
  GschedKernel *self = g_object_new (GSCHED_TYPE_KERNEL, NULL);
  GschedKernelDef *code = self->code = gsched_shared_new (GschedKernelDef);

  code->name = g_strdup (name);
  code->shader = shader;
  code->bindings = shader != NULL ? &shader->bindings : &code->declared_bindings;
  code->params = shader != NULL ? &shader->params : &code->declared_params;
  code->constants = shader != NULL ? &shader->constants : &no_layout;
  for (const char *digit = shader != NULL ? shader->checksum : name; *digit != '\0'; digit++)
    code->key = gsched_hash_mix (code->key, (guchar) *digit);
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
  GschedShader *shader;

  g_return_val_if_fail (spirv != NULL, NULL);

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  shader = gsched_shader_new (spirv, error);
  if (shader == NULL)
    g_prefix_error (error, "Kernel “%s”: ", name);
  return shader != NULL ? kernel_new (name, shader) : NULL;
}

static GschedKernel *
compile (const char *name, const GschedGlsl *glsl, GError **error)
{
  g_autofree char *source = NULL;
  g_autoptr (GBytes) spirv = NULL;
  GschedKernel *self;

  if (!gsched_check_name (name, "kernel", error))
    return NULL;
  spirv = gsched_glsl_compile (glsl, &source, error);
  if (spirv == NULL)
    g_prefix_error (error, "Kernel “%s”: ", name);
  self = spirv != NULL ? gsched_kernel_new_from_spirv (name, spirv, error) : NULL;
  if (self == NULL)
    return NULL;

  self->code->source = g_steal_pointer (&source);
  self->code->defines = g_strdupv ((char **) glsl->defines);
  return self;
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

  return compile (
      name, &(GschedGlsl){ name, source, strlen (source), folder != NULL ? g_file_peek_path (folder) : NULL, defines },
      error);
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
  *request = (Request){ g_strdup (name), g_strdup (source), g_strdupv ((char **) defines),
                        folder != NULL ? g_file_dup (folder) : NULL };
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

GschedKernel *
gsched_kernel_load (const char *name,
                    GFile *file,
                    gboolean is_spirv,
                    const char *const *defines,
                    GCancellable *cancellable,
                    GError **error)
{
  g_autoptr (GBytes) bytes = gsched_file_load (file, GSCHED_MAX_SHADER_BYTES, cancellable, error);
  g_autoptr (GFile) folder = g_file_get_parent (file);
  g_autofree char *path = g_file_get_parse_name (file);

  if (bytes == NULL)
    g_prefix_error (error, "Kernel “%s”: ", name);
  if (bytes == NULL || is_spirv)
    return bytes != NULL ? gsched_kernel_new_from_spirv (name, bytes, error) : NULL;
  return compile (name,
                  &(GschedGlsl){ path, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes),
                                 folder != NULL ? g_file_peek_path (folder) : NULL, defines },
                  error);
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

  uri = g_file_get_uri (file);
  return gsched_check_name (name, "kernel", error)
             ? gsched_kernel_load (name, file, g_str_has_suffix (uri, ".spv"), defines, cancellable, error)
             : NULL;
}

static gboolean
run_func (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedKernelDef *code = (const GschedKernelDef *) routine;

  return code->func (invocation, code->user_data, error);
}

static void
set_func (GschedKernelDef *code, guint64 grain, GschedKernelFunc func, gpointer user_data, GDestroyNotify destroy)
{
  code->routine = (GschedRoutine){ run_func, FALSE, grain };
  code->func = func;
  code->user_data = user_data;
  code->destroy = destroy;
  code->has_closure = destroy != NULL;
  code->key = gsched_hash_mix (gsched_hash_mix (code->key, (guintptr) func), (guintptr) user_data);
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
  g_autoptr (GschedKernel) self = NULL;

  g_return_val_if_fail (name != NULL && signature != NULL && func != NULL, NULL);

  self = kernel_new (name, NULL);
  set_func (self->code, grain, func, user_data, destroy);
  return gsched_check_name (name, "kernel", error) && gsched_kernel_def_declare (self->code, signature, error)
             ? g_steal_pointer (&self)
             : NULL;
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
  GschedKernel *both;

  g_return_val_if_fail (GSCHED_IS_KERNEL (self) && func != NULL, NULL);

  if (self->code == NULL || self->code->shader == NULL)
    {
      if (destroy != NULL)
        destroy (user_data);
      return gsched_fail_null (error, INVALID, "The kernel has no shader");
    }
  both = kernel_new (self->code->name, gsched_shader_ref (self->code->shader));
  both->code->source = g_strdup (self->code->source);
  both->code->defines = g_strdupv (self->code->defines);
  set_func (both->code, grain, func, user_data, destroy);
  return both;
}
