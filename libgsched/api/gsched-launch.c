/* A launch: a kernel with a size, parameters and constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-launch-private.h"

#include "api/gsched-kernel-private.h"

/**
 * GschedLaunch:
 *
 * A kernel with a size, parameters and specialization constants, for [method@Gsched.Scheduler.launch].
 *
 * Launching copies the values, so keep one and change what differs. That is also the fast way, since it
 * remembers the kernel's pipelines and costs. A launch is for one thread at a time.
 */
struct _GschedLaunch
{
  GObject parent_instance;
  GschedKernelDef *kernel; /* NULL if g_object_new() made the launch */
  guint8 *params;
  guint8 *constants;
  gboolean *has_value; /* by parameter */
  guint32 n_missing;   /* the parameters that have no value */
  guint64 size[3];
  gboolean has_size;
  GschedPreparedKernel *prepared; /* for the last engine that it went to, while the constants stay */
};

G_DEFINE_FINAL_TYPE (GschedLaunch, gsched_launch, G_TYPE_OBJECT)

static void
gsched_launch_finalize (GObject *object)
{
  GschedLaunch *self = GSCHED_LAUNCH (object);

  g_clear_pointer (&self->kernel, gsched_kernel_def_unref);
  g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  g_free (self->params);
  g_free (self->constants);
  g_free (self->has_value);
  G_OBJECT_CLASS (gsched_launch_parent_class)->finalize (object);
}

static void
gsched_launch_class_init (GschedLaunchClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_launch_finalize;
}

static void
gsched_launch_init (GschedLaunch *self)
{
}

static GschedLaunch *
launch_new (GschedKernelDef *def)
{
  GschedLaunch *self = g_object_new (GSCHED_TYPE_LAUNCH, NULL);

  self->kernel = gsched_kernel_def_ref (def);
  self->params = g_malloc0 (def->params->bytes + 1);
  if (def->shader != NULL)
    self->constants = g_memdup2 (def->shader->default_constants, def->constants->bytes);
  self->n_missing = def->params->fields.len;
  self->has_value = g_new0 (gboolean, self->n_missing + 1);
  return self;
}

/**
 * gsched_launch_new:
 * @kernel: what to run
 * @error: return location for an error
 *
 * Makes a launch with no size, no parameters and the shader's default constants.
 *
 * Returns: (transfer full): the launch
 */
GschedLaunch *
gsched_launch_new (GschedKernel *kernel, GError **error)
{
  GschedKernelDef *def = gsched_kernel_get_def (kernel, error);

  if (def == NULL)
    return NULL;
  return launch_new (def);
}

const GschedKernelDef *
gsched_launch_get_kernel (GschedLaunch *self, GError **error)
{
  if (!GSCHED_IS_LAUNCH (self) || self->kernel == NULL)
    return gsched_fail_null (error, INVALID, "A launch that gsched has made is needed");
  return self->kernel;
}

/**
 * gsched_launch_set_size:
 * @self: a launch
 * @size: (array length=n_axes) (nullable): the invocations in x, y and z
 * @n_axes: up to three; with 0, all arguments must have the same number of elements, and that is the size
 * @error: return location for an error
 *
 * Sets how many invocations run. A GPU rounds them up to whole workgroups.
 *
 * Returns: whether the size is possible
 */
gboolean
gsched_launch_set_size (GschedLaunch *self, const gint64 *size, gsize n_axes, GError **error)
{
  guint64 counts[3] = { 1, 1, 1 };

  if (gsched_launch_get_kernel (self, error) == NULL)
    return FALSE;
  if (n_axes > 3)
    return gsched_fail (error, INVALID, "A size has up to three numbers, and %zu were given", n_axes);
  for (gsize axis = 0; axis < n_axes; axis++)
    if (!gsched_number_to_count (gsched_number_from_int (size[axis]), &counts[axis], error))
      return FALSE;
  if (!gsched_check_size (counts, error))
    return FALSE;

  memcpy (self->size, counts, sizeof counts);
  self->has_size = n_axes > 0;
  return TRUE;
}

/* Writes a value into @block, and returns its field. After a failure @block is as it was. */
static const GschedField *
store (
    const GschedLayout *layout, const char *what, const char *name, const GValue *given, guint8 *block, GError **error)
{
  g_auto (GschedValue) value = { 0 };
  const GschedField *field;

  if (!gsched_check_name (name, what, error))
    return NULL;
  field = gsched_layout_find (layout, name, what, error);
  if (field == NULL || !gsched_value_add_gvalue (&value, given, error))
    return NULL;
  if (gsched_value_has_names (&value))
    return gsched_fail_null (error, INVALID, "“%s” takes numbers here, and no names", name);

  /* A list is checked whole before any of it is stored. */
  if (value.len != 1 && !gsched_field_store (field, &value, NULL, NULL, error))
    return NULL;
  if (!gsched_field_store (field, &value, NULL, block, error))
    return NULL;
  return field;
}

/**
 * gsched_launch_set_param:
 * @self: a launch
 * @name: a parameter's name
 * @value: a number or a list, as for [method@Gsched.Operation.set_param]
 * @error: return location for an error
 *
 * Sets a parameter. Every parameter needs a value.
 *
 * Returns: whether the kernel has the parameter and the value fits it
 */
gboolean
gsched_launch_set_param (GschedLaunch *self, const char *name, const GValue *value, GError **error)
{
  const GschedField *field;
  gboolean *has_value;

  if (gsched_launch_get_kernel (self, error) == NULL)
    return FALSE;
  field = store (self->kernel->params, "parameter", name, value, self->params, error);
  if (field == NULL)
    return FALSE;
  has_value = &self->has_value[field - self->kernel->params->fields.data];
  if (!*has_value)
    self->n_missing--;
  *has_value = TRUE;
  return TRUE;
}

/**
 * gsched_launch_set_constant:
 * @self: a launch
 * @name: a specialization constant's name or id
 * @value: a number
 * @error: return location for an error
 *
 * Sets a specialization constant. Each new set of values needs a pipeline of its own.
 *
 * Returns: whether the kernel has the constant and the value fits it
 */
gboolean
gsched_launch_set_constant (GschedLaunch *self, const char *name, const GValue *value, GError **error)
{
  if (gsched_launch_get_kernel (self, error) == NULL ||
      store (self->kernel->constants, "constant", name, value, self->constants, error) == NULL)
    return FALSE;

  if (self->prepared != NULL &&
      memcmp (self->prepared->variant.constants, self->constants, self->kernel->constants->bytes) != 0)
    g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  return TRUE;
}

gboolean
gsched_launch_describe (GschedLaunch *self, GschedEngine *engine, GschedCall *call, gboolean *has_size, GError **error)
{
  for (guint32 i = 0; self->n_missing > 0 && i < self->kernel->params->fields.len; i++)
    if (!self->has_value[i] &&
        gsched_arg_settings_takes_param (NULL, self->kernel, &self->kernel->params->fields.data[i]))
      return gsched_fail (error, INVALID, "The parameter “%s” has no value", self->kernel->params->fields.data[i].name);

  if (self->prepared != NULL && self->prepared->engine != engine)
    g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  if (self->prepared == NULL)
    self->prepared = gsched_prepared_kernel_new (engine, self->kernel, self->constants, error);

  call->kernel = self->prepared;
  call->params = self->params;
  memcpy (call->size, self->size, sizeof call->size);
  *has_size = self->has_size;
  return self->prepared != NULL;
}
