/* Collects what a kernel is made with, beside its shader.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"

/**
 * GschedKernelOptions:
 *
 * Macros, include folders, an entry point and a subgroup size, for making a [class@Gsched.Kernel] of a shader.
 *
 * A constructor copies what it needs, so the options can be changed and used again. Macros and include folders have no
 * effect on SPIR-V.
 *
 * Since: 0.2
 */
struct _GschedKernelOptions
{
  GObject parent_instance;
  GschedKernelOptionsDef def;
};

G_DEFINE_FINAL_TYPE (GschedKernelOptions, gsched_kernel_options, G_TYPE_OBJECT)

static void
gsched_kernel_options_finalize (GObject *object)
{
  gsched_kernel_options_def_clear (&GSCHED_KERNEL_OPTIONS (object)->def);
  G_OBJECT_CLASS (gsched_kernel_options_parent_class)->finalize (object);
}

static void
gsched_kernel_options_class_init (GschedKernelOptionsClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_kernel_options_finalize;
}

static void
gsched_kernel_options_init (GschedKernelOptions *self)
{
}

const GschedKernelOptionsDef *
gsched_kernel_options_get_def (GschedKernelOptions *self)
{
  return self != NULL ? &self->def : NULL;
}

/**
 * gsched_kernel_options_new:
 *
 * Makes options with nothing set.
 *
 * Returns: (transfer full): the options
 *
 * Since: 0.2
 */
GschedKernelOptions *
gsched_kernel_options_new (void)
{
  return g_object_new (GSCHED_TYPE_KERNEL_OPTIONS, NULL);
}

/**
 * gsched_kernel_options_set_defines:
 * @self: options
 * @defines: (nullable) (array zero-terminated=1): macros, each `NAME` or `NAME=VALUE`
 *
 * Sets the macros that GLSL is compiled with.
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_defines (GschedKernelOptions *self, const char *const *defines)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  g_strfreev (self->def.defines);
  self->def.defines = g_strdupv ((char **) defines);
}

/**
 * gsched_kernel_options_add_include_folder:
 * @self: options
 * @folder: a folder, which may be in a resource
 *
 * Adds a folder in which `#include` looks, after those that were added before.
 *
 * `#include "name"` looks beside the file that has that line first, and `#include <name>` does not.
 *
 * Since: 0.2
 */
void
gsched_kernel_options_add_include_folder (GschedKernelOptions *self, GFile *folder)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self) && G_IS_FILE (folder));

  gsched_kernel_options_def_add_folder (&self->def, folder);
}

/**
 * gsched_kernel_options_set_entry_point:
 * @self: options
 * @name: (nullable): a compute entry point of the module
 *
 * Sets which entry point the kernel runs. Its arguments, parameters, constants and workgroup size are that one's.
 *
 * With %NULL it is `main`, or else the first, with a warning if there are several. GLSL has only `main`.
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_entry_point (GschedKernelOptions *self, const char *name)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  g_free (self->def.entry_point);
  self->def.entry_point = g_strdup (name);
}

/**
 * gsched_kernel_options_set_subgroup_size:
 * @self: options
 * @size: a power of two up to 128, or 0 to leave it to the device
 *
 * Sets the number of invocations in a subgroup, for a shader that was written for one size.
 *
 * The kernel then runs only on devices that can have that size. A constructor fails for a size that none can have.
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_subgroup_size (GschedKernelOptions *self, guint size)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  self->def.subgroup_size = size;
}
