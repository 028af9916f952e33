/* A launch: a kernel with a size, parameters and constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-launch-private.h"

#include "api/gsched-buffer-private.h"
#include "api/gsched-kernel-private.h"
#include "api/gsched-sampler-private.h"

/* What one item of a launch's arguments is given for. */
typedef struct
{
  GschedArgId id;
  guint32 position;
} NamedArg;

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
  gboolean *has_value;     /* by parameter */
  gboolean has_all_values; /* that the prepared kernel needs */
  guint64 size[3];
  gboolean has_size;
  GschedBuffer *size_from;
  GschedPreparedKernel *prepared; /* for the last engine that it went to, while the constants and the settings stay */

  gboolean has_names;
  GSCHED_VECTOR (NamedArg) names; /* ascending by id, which is the order in which a C function takes them */
  GschedArgSettings settings;     /* its ids are those of the buffers that the last launch gave */
  GschedIndices positions;        /* beside those ids: where each buffer was among the arguments */
};

G_DEFINE_FINAL_TYPE (GschedLaunch, gsched_launch, G_TYPE_OBJECT)

static void
gsched_launch_finalize (GObject *object)
{
  GschedLaunch *self = GSCHED_LAUNCH (object);

  g_clear_pointer (&self->kernel, gsched_kernel_def_unref);
  g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  g_clear_object (&self->size_from);
  g_free (self->params);
  g_free (self->constants);
  g_free (self->has_value);
  gsched_vector_clear (&self->names);
  gsched_vector_clear (&self->positions);
  gsched_arg_settings_clear (&self->settings);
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
  self->has_value = g_new0 (gboolean, def->params->fields.len + 1);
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
 * @n_axes: up to three, or 0 for no size
 * @error: return location for an error
 *
 * Sets how many invocations run. A GPU rounds them up to whole workgroups.
 *
 * Without a size, a kernel that writes an image runs once for each of its texels. Of any other kernel all arguments
 * must have the same number of elements, and that is the size.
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

/**
 * gsched_launch_set_size_from:
 * @self: a launch
 * @count: (nullable): 1 to 3 elements of `u32` or `i32`, or %NULL to run the whole size again
 * @error: return location for an error
 *
 * Takes the number of invocations in x, y and z from a buffer, which earlier work may have yet to write. The device
 * reads it when the kernel's turn comes, so the host does not wait for it. The launch keeps a reference to @count.
 *
 * The launch's size is the upper bound, and stands as it is for the axes that @count lacks. A negative number counts as
 * 0. A GPU rounds up to whole workgroups, so a shader that must stop at the count takes it as an argument too.
 *
 * ```c
 * gsched_scheduler_launch (scheduler, find, (GschedBuffer *[]) { points, hits, n_hits }, 3, NULL, &error);
 * gsched_launch_set_size (shade, (gint64[]) { max_hits }, 1, &error);
 * gsched_launch_set_size_from (shade, n_hits, &error);
 * gsched_scheduler_launch (scheduler, shade, (GschedBuffer *[]) { hits, n_hits, colors }, 3, NULL, &error);
 * ```
 *
 * Returns: whether a size can be read from @count
 *
 * Since: 0.2
 */
gboolean
gsched_launch_set_size_from (GschedLaunch *self, GschedBuffer *count, GError **error)
{
  if (gsched_launch_get_kernel (self, error) == NULL)
    return FALSE;
  if (count != NULL && (!GSCHED_IS_BUFFER (count) || count->context == NULL))
    return gsched_fail (error, INVALID, "A buffer that gsched has made is needed");
  if (count != NULL && !gsched_check_size_from (count->type.dtype, count->type.n_elements, error))
    return gsched_fail_in (error, "Its size comes from a buffer that ");

  g_set_object (&self->size_from, count);
  return TRUE;
}

GschedBuffer *
gsched_launch_get_size_from (GschedLaunch *self)
{
  return self->size_from;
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
 * Sets a parameter. Every parameter needs a value, but for those that a buffer among the arguments stands for: the
 * members of a uniform block, and an address. Such a buffer wins over any value.
 *
 * Returns: whether the kernel has the parameter and the value fits it
 */
gboolean
gsched_launch_set_param (GschedLaunch *self, const char *name, const GValue *value, GError **error)
{
  const GschedField *field;

  if (gsched_launch_get_kernel (self, error) == NULL)
    return FALSE;
  field = store (self->kernel->params, "parameter", name, value, self->params, error);
  if (field == NULL)
    return FALSE;
  self->has_value[field - self->kernel->params->fields.data] = TRUE;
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

static int
compare_ids (gconstpointer first, gconstpointer second)
{
  const GschedArgId *a = &((const NamedArg *) first)->id;
  const GschedArgId *b = &((const NamedArg *) second)->id;

  if (a->index != b->index)
    return GSCHED_COMPARE (a->index, b->index);
  return GSCHED_COMPARE (a->element, b->element);
}

/**
 * gsched_launch_set_arg_names:
 * @self: a launch
 * @names: (array zero-terminated=1) (nullable): what each buffer is given for, or %NULL for one for each binding
 * @error: return location for an error
 *
 * Names the arguments of later calls of [method@Gsched.Scheduler.launch], which then takes one buffer for each name:
 *
 * - `x` or `0` is an argument, by its name or its index.
 * - `x[2]` is an element of an array of images or of blocks. An image that is left out reads as zero.
 * - The name of a parameter that is a buffer reference or a `uint64_t` gives it the buffer's address.
 *
 * A uniform block may be left out, and then its members are parameters. So may a binding that the shader never uses.
 *
 * Returns: whether the kernel has them all, and needs no other
 *
 * Since: 0.2
 */
gboolean
gsched_launch_set_arg_names (GschedLaunch *self, const char *const *names, GError **error)
{
  g_auto (GschedArgSettings) given = { .is_named = TRUE };

  if (gsched_launch_get_kernel (self, error) == NULL)
    return FALSE;
  for (gsize i = 0; names != NULL && names[i] != NULL; i++)
    {
      GschedArgId id;

      if (!gsched_check_name (names[i], "argument", error) ||
          !gsched_kernel_def_find_arg (self->kernel, names[i], &id, error))
        return FALSE;
      gsched_vector_push (&given.ids, id);
    }
  if (names != NULL && !gsched_arg_settings_check (&given, self->kernel, error))
    return FALSE;

  self->has_names = names != NULL;
  self->names.len = 0;
  for (guint32 i = 0; i < given.ids.len; i++)
    gsched_vector_push (&self->names, (NamedArg){ .id = given.ids.data[i], .position = i });
  if (self->names.len > 1)
    qsort (self->names.data, self->names.len, sizeof (NamedArg), compare_ids);
  return TRUE;
}

static GBytes *
make_settings_key (const GschedLaunch *self)
{
  GByteArray *key = g_byte_array_new ();

  gsched_arg_settings_append_key (&self->settings, key);
  return g_byte_array_free_to_bytes (key);
}

/**
 * gsched_launch_set_sampler:
 * @self: a launch
 * @name: a binding that is a sampler, a texture or both
 * @sampler: (nullable): how it is read, or %NULL for the defaults
 * @error: return location for an error
 *
 * Sets how the shader reads a texture, as [method@Gsched.Operation.set_sampler] does. The launch copies the values of
 * @sampler. Each new set of values needs a pipeline of its own.
 *
 * Returns: whether the kernel has the binding and can read it so
 *
 * Since: 0.2
 */
gboolean
gsched_launch_set_sampler (GschedLaunch *self, const char *name, GschedSampler *sampler, GError **error)
{
  g_autoptr (GBytes) before = NULL;
  g_autoptr (GBytes) after = NULL;

  g_return_val_if_fail (sampler == NULL || GSCHED_IS_SAMPLER (sampler), FALSE);

  if (gsched_launch_get_kernel (self, error) == NULL || !gsched_check_name (name, "binding", error))
    return FALSE;

  before = make_settings_key (self);
  if (!gsched_arg_settings_set_sampler (&self->settings, self->kernel, name, gsched_sampler_get_state (sampler), error))
    return FALSE;
  after = make_settings_key (self);
  if (!g_bytes_equal (before, after))
    g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  return TRUE;
}

static void
forget_variant (GschedLaunch *self)
{
  g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  self->has_all_values = FALSE;
}

/* Lists the buffers that are given, in the settings and the positions. It allocates only for more than ever before. */
static void
list_given_args (GschedLaunch *self, GschedBuffer **args, guint32 n_args)
{
  GschedArgSettings *settings = &self->settings;
  gboolean is_same = settings->is_named;
  guint32 n_before = settings->ids.len;

  settings->is_named = TRUE;
  settings->ids.len = 0;
  self->positions.len = 0;
  for (guint32 i = 0; i < n_args; i++)
    {
      NamedArg arg = self->has_names ? self->names.data[i] : (NamedArg){ .id.index = i, .position = i };
      guint32 at = settings->ids.len;

      if (args[arg.position] == NULL)
        continue;
      if (at >= n_before || memcmp (&settings->ids.data[at], &arg.id, sizeof arg.id) != 0)
        is_same = FALSE;
      gsched_vector_push (&settings->ids, arg.id);
      gsched_vector_push (&self->positions, arg.position);
    }
  if (!is_same || settings->ids.len != n_before)
    forget_variant (self);
}

static gboolean
has_null (GschedBuffer **args, gsize n_args)
{
  for (gsize i = 0; i < n_args; i++)
    if (args[i] == NULL)
      return TRUE;
  return FALSE;
}

gboolean
gsched_launch_match_args (
    GschedLaunch *self, GschedBuffer **args, gsize n_args, const guint32 **positions, GError **error)
{
  if (self->has_names && n_args != self->names.len)
    return gsched_fail (error, INVALID, "It has %u names of arguments, and %zu buffers were given", self->names.len,
                        n_args);
  if (!self->has_names && !gsched_kernel_def_check_count (self->kernel, n_args, error))
    return FALSE;

  if (G_UNLIKELY (self->has_names || has_null (args, n_args)))
    {
      list_given_args (self, args, n_args);
      *positions = self->positions.data;
      return self->prepared != NULL || gsched_arg_settings_check (&self->settings, self->kernel, error);
    }

  if (G_UNLIKELY (self->settings.is_named))
    {
      self->settings.is_named = FALSE;
      self->settings.ids.len = 0;
      forget_variant (self);
    }
  *positions = NULL;
  return TRUE;
}

static gboolean
check_values (const GschedLaunch *self, GError **error)
{
  for (guint32 i = 0; i < self->kernel->params->fields.len; i++)
    {
      const GschedField *field = &self->kernel->params->fields.data[i];

      if (!self->has_value[i] && gsched_arg_settings_takes_param (&self->settings, self->kernel, field))
        return gsched_fail (error, INVALID, "The parameter “%s” has no value", field->name);
    }
  return TRUE;
}

gboolean
gsched_launch_describe (GschedLaunch *self, GschedEngine *engine, GschedCall *call, gboolean *has_size, GError **error)
{
  if (!self->has_all_values && !check_values (self, error))
    return FALSE;
  self->has_all_values = TRUE;

  if (self->prepared != NULL && self->prepared->engine != engine)
    g_clear_pointer (&self->prepared, gsched_prepared_kernel_unref);
  if (self->prepared == NULL)
    self->prepared = gsched_prepared_kernel_new (engine, self->kernel, self->constants, &self->settings, error);

  call->kernel = self->prepared;
  call->params = self->params;
  memcpy (call->size, self->size, sizeof call->size);
  *has_size = self->has_size;
  return self->prepared != NULL;
}
