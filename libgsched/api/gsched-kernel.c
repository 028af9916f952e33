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

GschedKernel *
gsched_kernel_wrap (GschedKernelDef *def)
{
  GschedKernel *self;

  if (def == NULL)
    return NULL;
  self = g_object_new (GSCHED_TYPE_KERNEL, NULL);
  self->def = def;
  return self;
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

  return gsched_kernel_wrap (gsched_kernel_def_new_from_func (name, signature, grain, func, user_data, destroy, error));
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

  return gsched_kernel_wrap (gsched_kernel_def_with_func (self->def, grain, func, user_data, destroy, error));
}
