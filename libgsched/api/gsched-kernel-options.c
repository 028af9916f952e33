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

enum
{
  PROP_DEFINES = 1,
  PROP_ENTRY_POINT,
  PROP_SUBGROUP_SIZE,
  N_PROPERTIES
};

static GParamSpec *properties[N_PROPERTIES];

G_DEFINE_FINAL_TYPE (GschedKernelOptions, gsched_kernel_options, G_TYPE_OBJECT)

static void
gsched_kernel_options_finalize (GObject *object)
{
  gsched_kernel_options_def_clear (&GSCHED_KERNEL_OPTIONS (object)->def);
  G_OBJECT_CLASS (gsched_kernel_options_parent_class)->finalize (object);
}

static void
gsched_kernel_options_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedKernelOptions *self = GSCHED_KERNEL_OPTIONS (object);

  if (id == PROP_DEFINES)
    g_value_set_boxed (value, self->def.defines);
  else if (id == PROP_ENTRY_POINT)
    g_value_set_string (value, self->def.entry_point);
  else if (id == PROP_SUBGROUP_SIZE)
    g_value_set_uint (value, self->def.subgroup_size);
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_kernel_options_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedKernelOptions *self = GSCHED_KERNEL_OPTIONS (object);

  if (id == PROP_DEFINES)
    gsched_kernel_options_set_defines (self, g_value_get_boxed (value));
  else if (id == PROP_ENTRY_POINT)
    gsched_kernel_options_set_entry_point (self, g_value_get_string (value));
  else if (id == PROP_SUBGROUP_SIZE)
    gsched_kernel_options_set_subgroup_size (self, g_value_get_uint (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gsched_kernel_options_class_init (GschedKernelOptionsClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_kernel_options_finalize;
  object_class->get_property = gsched_kernel_options_get_property;
  object_class->set_property = gsched_kernel_options_set_property;

  /**
   * GschedKernelOptions:defines:
   *
   * The macros that GLSL is compiled with, each `NAME` or `NAME=VALUE`.
   *
   * Since: 0.2
   */
  properties[PROP_DEFINES] = g_param_spec_boxed ("defines", NULL, NULL, G_TYPE_STRV, flags);

  /**
   * GschedKernelOptions:entry-point:
   *
   * Which entry point the kernel runs. Its arguments, parameters, constants and workgroup size are that one's.
   *
   * With %NULL it is `main`, or else the first, with a warning if there are several. GLSL has only `main`.
   *
   * Since: 0.2
   */
  properties[PROP_ENTRY_POINT] = g_param_spec_string ("entry-point", NULL, NULL, NULL, flags);

  /**
   * GschedKernelOptions:subgroup-size:
   *
   * The number of invocations in a subgroup, for a shader that was written for one size. 0 leaves it to the device.
   *
   * The kernel then runs only on devices that can have that size. A constructor fails for a size that none can have.
   *
   * Since: 0.2
   */
  properties[PROP_SUBGROUP_SIZE] = g_param_spec_uint ("subgroup-size", NULL, NULL, 0, G_MAXUINT, 0, flags);
  g_object_class_install_properties (object_class, N_PROPERTIES, properties);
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
 * Sets [property@Gsched.KernelOptions:defines].
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_defines (GschedKernelOptions *self, const char *const *defines)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  g_strfreev (self->def.defines);
  self->def.defines = g_strdupv ((char **) defines);
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_DEFINES]);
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
 * Sets [property@Gsched.KernelOptions:entry-point].
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_entry_point (GschedKernelOptions *self, const char *name)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  g_free (self->def.entry_point);
  self->def.entry_point = g_strdup (name);
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ENTRY_POINT]);
}

/**
 * gsched_kernel_options_set_subgroup_size:
 * @self: options
 * @size: a power of two up to 128, or 0 to leave it to the device
 *
 * Sets [property@Gsched.KernelOptions:subgroup-size].
 *
 * Since: 0.2
 */
void
gsched_kernel_options_set_subgroup_size (GschedKernelOptions *self, guint size)
{
  g_return_if_fail (GSCHED_IS_KERNEL_OPTIONS (self));

  self->def.subgroup_size = size;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_SUBGROUP_SIZE]);
}
