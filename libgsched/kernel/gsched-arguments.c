/* Names the places of a launch's tensors, and keeps its settings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-arguments.h"

static guint32
count_args (const GschedKernelDef *kernel)
{
  return kernel->bindings->len + (kernel->shader != NULL ? kernel->shader->addresses.len : 0);
}

const GschedBinding *
gsched_kernel_def_get_arg (const GschedKernelDef *kernel, GschedArgId id)
{
  gsched_assert (id.index < count_args (kernel));

  if (id.index < kernel->bindings->len)
    return &kernel->bindings->data[id.index];
  return &kernel->shader->addresses.data[id.index - kernel->bindings->len];
}

static const GschedBinding *
get_arg (const GschedKernelDef *kernel, guint32 index)
{
  return gsched_kernel_def_get_arg (kernel, (GschedArgId){ .index = index });
}

/* Several variables may share the binding of an image, and each one's name stands for it. */
static guint32
find_alias (const GschedShader *shader, const char *name)
{
  GSCHED_EACH (variable, &shader->images.variables)
    {
      if (!g_str_equal (variable->name, name))
        continue;
      GSCHED_EACH (binding, &shader->bindings)
        if (binding->set == variable->set && binding->binding == variable->binding)
          return binding->index;
    }
  return GSCHED_NONE;
}

/* The first argument with that index or name, or GSCHED_NONE. */
static guint32
find_index (const GschedKernelDef *kernel, const char *name)
{
  guint32 n_args = count_args (kernel);
  guint64 number;

  if (g_ascii_string_to_unsigned (name, 10, 0, G_MAXUINT32, &number, NULL) && number < n_args)
    return number;
  for (guint32 index = 0; index < n_args; index++)
    if (g_str_equal (get_arg (kernel, index)->name, name))
      return index;
  return kernel->shader != NULL ? find_alias (kernel->shader, name) : GSCHED_NONE;
}

/* Splits "x[2]" into the "x" that it returns, and @element. Returns NULL for a name that does not end in an index. */
static char *
split_element (const char *name, guint32 *element)
{
  const char *bracket = strrchr (name, '[');
  g_autofree char *digits = NULL;
  guint64 number;

  if (bracket == NULL || !g_str_has_suffix (bracket, "]"))
    return NULL;
  digits = g_strndup (bracket + 1, strlen (bracket) - 2);
  if (!g_ascii_string_to_unsigned (digits, 10, 0, G_MAXUINT32, &number, NULL))
    return NULL;
  *element = number;
  return g_strndup (name, bracket - name);
}

static gboolean
fail_no_such_arg (const GschedKernelDef *kernel, const char *name, GError **error)
{
  guint32 n_args = count_args (kernel);
  g_autofree const char **names = g_new0 (const char *, n_args + 1);
  g_autofree char *valid_name = g_utf8_make_valid (name, -1);

  for (guint32 index = 0; index < n_args; index++)
    names[index] = get_arg (kernel, index)->name;
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("Kernel “%s” has no argument “%s”"), kernel->name,
               valid_name);
  gsched_suggest (error, valid_name, names);
  return FALSE;
}

/* Moves @id from the start of an array to its @element. */
static gboolean
find_element (const GschedKernelDef *kernel, guint32 element, GschedArgId *id, GError **error)
{
  const GschedBinding *first = get_arg (kernel, id->index);
  guint32 length = 1;

  /* A list is one argument, and any other array has one for each element. */
  if (first->is_list)
    {
      length = first->length > 0 ? first->length : GSCHED_MAX_BINDINGS;
      id->element = element;
    }
  else
    {
      while (id->index + length < count_args (kernel) && get_arg (kernel, id->index + length)->element == length)
        length++;
      id->index += element;
    }

  if (element >= length)
    return gsched_fail (error, INVALID, "The argument “%s” of kernel “%s” takes at most %u tensor%s", first->name,
                        kernel->name, length, length > 1 ? "s" : "");
  return TRUE;
}

gboolean
gsched_kernel_def_find_arg (const GschedKernelDef *kernel, const char *name, GschedArgId *id, GError **error)
{
  g_autofree char *array_name = NULL;
  guint32 element = 0;

  *id = (GschedArgId){ .index = find_index (kernel, name) };
  if (id->index != GSCHED_NONE)
    return TRUE;

  array_name = split_element (name, &element);
  if (array_name != NULL)
    id->index = find_index (kernel, array_name);
  if (id->index == GSCHED_NONE)
    return fail_no_such_arg (kernel, name, error);
  return find_element (kernel, element, id, error);
}

static gboolean
is_same_arg (GschedArgId a, GschedArgId b)
{
  return a.index == b.index && a.element == b.element;
}

/* A name for which gsched_kernel_def_find_arg() gives @id again. */
static char *
name_arg (const GschedKernelDef *kernel, GschedArgId id)
{
  const GschedBinding *binding = gsched_kernel_def_get_arg (kernel, id);
  g_autofree char *name = NULL;
  GschedArgId found;

  if (binding->is_array)
    name = g_strdup_printf ("%s[%u]", binding->name, binding->element + id.element);
  else
    name = g_strdup (binding->name);
  if (gsched_kernel_def_find_arg (kernel, name, &found, NULL) && is_same_arg (found, id))
    return g_steal_pointer (&name);

  /* Another argument has the same name. */
  if (id.element > 0)
    return g_strdup_printf ("%u[%u]", id.index, id.element);
  return g_strdup_printf ("%u", id.index);
}

/* Whether the argument at @index, or an element of it, is given a tensor. @settings may be NULL. */
static gboolean
settings_give (const GschedArgSettings *settings, const GschedKernelDef *kernel, guint32 index)
{
  if (settings == NULL || !settings->is_named)
    return index < kernel->bindings->len;

  GSCHED_EACH (id, &settings->ids)
    if (id->index == index)
      return TRUE;
  return FALSE;
}

/* The index of the uniform block that has byte @offset of the parameters, or GSCHED_NONE for a push constant. */
static guint32
find_block (const GschedKernelDef *kernel, guint32 offset)
{
  if (kernel->shader == NULL || offset < kernel->shader->push_bytes)
    return GSCHED_NONE;

  GSCHED_EACH (binding, kernel->bindings)
    if (gsched_binding_has_param (binding, offset))
      return binding - kernel->bindings->data;
  return GSCHED_NONE;
}

static gboolean
check_given (const GschedArgSettings *settings, const GschedKernelDef *kernel, guint32 position, GError **error)
{
  GschedArgId id = settings->ids.data[position];
  const GschedBinding *binding = gsched_kernel_def_get_arg (kernel, id);
  guint32 block = GSCHED_NONE;

  for (guint32 i = 0; i < position; i++)
    if (is_same_arg (settings->ids.data[i], id))
      {
        g_autofree char *name = name_arg (kernel, id);

        return gsched_fail (error, INVALID, "The argument “%s” of kernel “%s” is given twice", name, kernel->name);
      }

  if (binding->kind == GSCHED_BINDING_ADDRESS)
    block = find_block (kernel, binding->param_offset);
  if (block != GSCHED_NONE && settings_give (settings, kernel, block))
    return gsched_fail (error, INVALID,
                        "“%s” is a member of the uniform block “%s”, so only one of the two can be given a tensor",
                        binding->name, get_arg (kernel, block)->name);
  return TRUE;
}

static gboolean
check_left_out (const GschedKernelDef *kernel, const GschedBinding *binding, GError **error)
{
  gboolean is_image_array = gsched_binding_is_image (binding) && binding->is_array;

  if (binding->is_unused || is_image_array || binding->param_bytes > 0)
    return TRUE;
  if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER && !binding->is_list)
    return gsched_fail (error, INVALID,
                        "The uniform block “%s” of kernel “%s” needs a tensor. Its members cannot be parameters, since "
                        "it is too large, has no fixed size, or is declared more than once",
                        binding->name, kernel->name);
  return gsched_fail (error, INVALID, "The argument “%s” of kernel “%s” needs a tensor", binding->name, kernel->name);
}

gboolean
gsched_arg_settings_check (const GschedArgSettings *settings, const GschedKernelDef *kernel, GError **error)
{
  if (settings == NULL || !settings->is_named)
    return TRUE;

  for (guint32 position = 0; position < settings->ids.len; position++)
    if (!check_given (settings, kernel, position, error))
      return FALSE;
  for (guint32 index = 0; index < kernel->bindings->len; index++)
    if (!settings_give (settings, kernel, index) && !check_left_out (kernel, get_arg (kernel, index), error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_arg_settings_set_sampler (GschedArgSettings *settings,
                                 const GschedKernelDef *kernel,
                                 const char *name,
                                 GschedSamplerState state,
                                 GError **error)
{
  const GschedBinding *binding;

  if (kernel->shader == NULL)
    return gsched_fail (error, INVALID, "Kernel “%s” has no shader, and so no samplers", kernel->name);
  binding = gsched_shader_find_sampler (kernel->shader, name, error);
  if (binding == NULL || !gsched_shader_check_sampler (kernel->shader, binding, state, error))
    return gsched_fail_in (error, "Kernel “%s”: ", kernel->name);

  /* Several variables may share the binding, so its own name stands for all. */
  GSCHED_EACH (setting, &settings->samplers)
    if (gsched_shader_find_sampler (kernel->shader, setting->name, NULL) == binding)
      {
        setting->state = state;
        return TRUE;
      }
  gsched_vector_push (&settings->samplers, (GschedSamplerSetting){ .name = g_strdup (name), .state = state });
  return TRUE;
}

gboolean
gsched_arg_settings_takes_param (const GschedArgSettings *settings,
                                 const GschedKernelDef *kernel,
                                 const GschedField *field)
{
  guint32 block = find_block (kernel, field->offsets.data[0]);

  if (block != GSCHED_NONE && (get_arg (kernel, block)->is_unused || settings_give (settings, kernel, block)))
    return FALSE;
  if (settings == NULL || field->dtype->bits != 64)
    return TRUE;

  GSCHED_EACH (id, &settings->ids)
    {
      const GschedBinding *binding = gsched_kernel_def_get_arg (kernel, *id);

      if (binding->kind != GSCHED_BINDING_ADDRESS)
        continue;
      GSCHED_EACH (offset, &field->offsets)
        if (*offset == binding->param_offset)
          return FALSE;
    }
  return TRUE;
}

void
gsched_arg_settings_append_key (const GschedArgSettings *settings, GByteArray *key)
{
  guint32 counts[] = { settings->is_named, settings->ids.len, settings->samplers.len };

  g_byte_array_append (key, (const guint8 *) counts, sizeof counts);
  GSCHED_EACH (id, &settings->ids)
    g_byte_array_append (key, (const guint8 *) id, sizeof *id);
  GSCHED_EACH (setting, &settings->samplers)
    {
      g_byte_array_append (key, (const guint8 *) setting->name, strlen (setting->name) + 1);
      g_byte_array_append (key, (const guint8 *) &setting->state, sizeof setting->state);
    }
}

void
gsched_arg_settings_copy (GschedArgSettings *to, const GschedArgSettings *from)
{
  *to = (GschedArgSettings){ .is_named = from->is_named };
  GSCHED_EACH (id, &from->ids)
    gsched_vector_push (&to->ids, *id);
  GSCHED_EACH (setting, &from->samplers)
    gsched_vector_push (&to->samplers,
                        (GschedSamplerSetting){ .name = g_strdup (setting->name), .state = setting->state });
}

void
gsched_arg_settings_clear (GschedArgSettings *settings)
{
  GSCHED_EACH (setting, &settings->samplers)
    g_free (setting->name);
  gsched_vector_clear (&settings->samplers);
  gsched_vector_clear (&settings->ids);
  settings->is_named = FALSE;
}
