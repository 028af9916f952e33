/* Tells what reflection found in a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-kernel-private.h"

/* A kernel that g_object_new() made has nothing. */
static const GschedKernelDef *
peek_def (GschedKernel *self)
{
  static const GschedBindings no_bindings;
  static const GschedLayout no_layout;
  const GschedKernelDef *def = gsched_kernel_get_def (self, NULL);
  static const GschedKernelDef nothing = {
    .name = (char *) "", .bindings = &no_bindings, .params = &no_layout, .constants = &no_layout
  };

  g_return_val_if_fail (GSCHED_IS_KERNEL (self), &nothing);

  return def != NULL ? def : &nothing;
}

/**
 * gsched_kernel_get_name:
 * @self: a kernel
 *
 * Gets [property@Gsched.Kernel:name].
 *
 * Returns: the name
 */
const char *
gsched_kernel_get_name (GschedKernel *self)
{
  return peek_def (self)->name;
}

/**
 * gsched_kernel_get_n_args:
 * @self: a kernel
 *
 * Counts the arguments.
 *
 * Returns: their number
 */
guint
gsched_kernel_get_n_args (GschedKernel *self)
{
  return peek_def (self)->bindings->len;
}

/**
 * gsched_kernel_get_arg_name:
 * @self: a kernel
 * @index: which argument
 *
 * Gets an argument's name.
 *
 * Returns: (nullable): the name, or %NULL past the last argument
 */
const char *
gsched_kernel_get_arg_name (GschedKernel *self, guint index)
{
  return index < gsched_kernel_get_n_args (self) ? peek_def (self)->bindings->data[index].name : NULL;
}

/**
 * gsched_kernel_get_arg_access:
 * @self: a kernel
 * @index: which argument
 *
 * Tells what the kernel does to an argument.
 *
 * Returns: the access; none past the last argument
 */
GschedAccess
gsched_kernel_get_arg_access (GschedKernel *self, guint index)
{
  return index < gsched_kernel_get_n_args (self) ? peek_def (self)->bindings->data[index].access : GSCHED_ACCESS_NONE;
}

/**
 * gsched_kernel_get_arg_binding:
 * @self: a kernel
 * @index: which argument
 * @set: (out): its descriptor set
 * @binding: (out): its binding
 *
 * Tells where the shader declares an argument.
 *
 * Returns: whether the kernel has a shader, and that argument
 */
gboolean
gsched_kernel_get_arg_binding (GschedKernel *self, guint index, guint *set, guint *binding)
{
  const GschedBinding *found = index < gsched_kernel_get_n_args (self) && peek_def (self)->shader != NULL
                                   ? &peek_def (self)->bindings->data[index]
                                   : NULL;

  g_return_val_if_fail (set != NULL && binding != NULL, FALSE);

  *set = found != NULL ? found->set : 0;
  *binding = found != NULL ? found->binding : 0;
  return found != NULL;
}

/**
 * gsched_kernel_get_arg_kind:
 * @self: a kernel
 * @index: which argument
 *
 * Tells what an argument is bound as.
 *
 * Returns: its kind
 */
GschedArgKind
gsched_kernel_get_arg_kind (GschedKernel *self, guint index)
{
  static const GschedArgKind kinds[] = {
    [GSCHED_BINDING_STORAGE_BUFFER] = GSCHED_ARG_KIND_STORAGE,
    [GSCHED_BINDING_UNIFORM_BUFFER] = GSCHED_ARG_KIND_UNIFORM,
    [GSCHED_BINDING_STORAGE_IMAGE] = GSCHED_ARG_KIND_IMAGE,
    [GSCHED_BINDING_TEXTURE] = GSCHED_ARG_KIND_TEXTURE,
    [GSCHED_BINDING_COMBINED_SAMPLER] = GSCHED_ARG_KIND_COMBINED_SAMPLER,
  };

  if (index >= gsched_kernel_get_n_args (self))
    return GSCHED_ARG_KIND_NONE;
  return kinds[peek_def (self)->bindings->data[index].kind];
}

/* A reference to the shader with its constants at their defaults, or NULL if there is none or it lacks that argument.
 */
static GschedShader *
get_shader_with_arg (GschedKernel *self, guint index)
{
  GschedShader *shader = peek_def (self)->shader;
  GschedShader *specialized;

  if (shader == NULL || index >= shader->bindings.len)
    return NULL;
  specialized = gsched_shader_specialize (shader, shader->default_constants, NULL);
  return specialized != NULL ? specialized : gsched_shader_ref (shader);
}

static char *
describe_image (const GschedShader *shader, const GschedBinding *binding)
{
  g_autofree guint32 *values = gsched_shader_evaluate_constants (shader, shader->default_constants);
  g_autoptr (GPtrArray) types = g_ptr_array_new_null_terminated (1, g_free, TRUE);

  GSCHED_EACH (variable, &shader->images.variables)
    {
      g_autofree char *type = NULL;

      if (variable->set != binding->set || variable->binding != binding->binding)
        continue;
      type = gsched_image_variable_to_string (variable, values);
      if (!g_ptr_array_find_with_equal_func (types, type, g_str_equal, NULL))
        g_ptr_array_add (types, g_steal_pointer (&type));
    }
  return g_strjoinv (" or ", (char **) types->pdata);
}

/**
 * gsched_kernel_describe_arg:
 * @self: a kernel
 * @index: which argument
 *
 * Tells the type that the shader declares for an argument, with its constants at their defaults.
 *
 * The text is for people, and uses GLSL's names: `vec3[]`, or `{ uint count at 0; vec3[] position at 16 }` with each
 * member's offset in bytes. A `bool` shows as the `uint` that it is stored as. An image has its format, if it
 * names one: `rgba8 image2D`, or `usampler3D[4]`. Where several variables share the binding, their types are joined by
 * ` or `.
 *
 * Returns: (transfer full) (nullable): the type, or %NULL if there is no shader or no such argument
 *
 * Since: 0.2
 */
char *
gsched_kernel_describe_arg (GschedKernel *self, guint index)
{
  g_autoptr (GschedShader) shader = get_shader_with_arg (self, index);
  const GschedBinding *binding;
  GString *text;

  if (shader == NULL)
    return NULL;

  binding = &shader->bindings.data[index];
  if (gsched_binding_is_image (binding))
    return describe_image (shader, binding);

  text = g_string_new (NULL);
  for (guint32 i = 0; i < binding->n_blocks; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? " or " : "", shader->blocks.data[binding->first_block + i].text);
  if (binding->is_list)
    g_string_prepend (text, "a list of ");
  return g_string_free (text, FALSE);
}

/**
 * gsched_kernel_get_arg_stride:
 * @self: a kernel
 * @index: which argument
 *
 * Gets the stride of the array that an argument's block ends with, such as 16 for `vec3[]`. Constants are at their
 * defaults. Where several blocks share the binding, it is that of the first.
 *
 * Returns: the bytes from one element to the next, or 0 if there is no such array, argument or shader
 *
 * Since: 0.2
 */
guint64
gsched_kernel_get_arg_stride (GschedKernel *self, guint index)
{
  g_autoptr (GschedShader) shader = get_shader_with_arg (self, index);

  if (shader == NULL || shader->bindings.data[index].n_blocks == 0)
    return 0;
  return shader->blocks.data[shader->bindings.data[index].first_block].outer.stride;
}

/* The names of the fields that start in the @n_bytes from @offset on. */
static char **
list_names (const GschedLayout *layout, guint32 offset, guint32 n_bytes)
{
  char **names = g_new0 (char *, layout->fields.len + 1);
  guint32 count = 0;

  GSCHED_EACH (field, &layout->fields)
    if (field->offsets.data[0] >= offset && field->offsets.data[0] - offset < n_bytes)
      names[count++] = g_strdup (field->name);
  return names;
}

/**
 * gsched_kernel_list_params:
 * @self: a kernel
 *
 * Lists the parameters. Members of structures are named as in GLSL, such as `lights[1].colour`.
 *
 * The members of uniform blocks are not among them: see [method@Gsched.Kernel.list_arg_params].
 *
 * Returns: (transfer full): their names
 */
char **
gsched_kernel_list_params (GschedKernel *self)
{
  const GschedKernelDef *def = peek_def (self);

  return list_names (def->params, 0, def->shader != NULL ? def->shader->push_bytes : def->params->bytes);
}

/**
 * gsched_kernel_list_arg_params:
 * @self: a kernel
 * @index: which argument
 *
 * Lists the members of a uniform block, which are parameters where the block is given no tensor.
 *
 * One whose name a push constant or another block's member has too is written `block.member`.
 *
 * Returns: (transfer full): their names. There are none for another kind of argument, or for a block that needs a
 *   tensor since it is too large or has no fixed size
 *
 * Since: 0.2
 */
char **
gsched_kernel_list_arg_params (GschedKernel *self, guint index)
{
  const GschedKernelDef *def = peek_def (self);

  if (index >= def->bindings->len)
    return g_new0 (char *, 1);
  return list_names (def->params, def->bindings->data[index].param_offset, def->bindings->data[index].param_bytes);
}

/**
 * gsched_kernel_get_param_access:
 * @self: a kernel
 * @name: a parameter
 *
 * Tells what the kernel counts as doing to a tensor whose address is given for a buffer reference or a `uint64_t`.
 *
 * Returns: the access; none for a parameter that cannot be given a tensor
 *
 * Since: 0.2
 */
GschedAccess
gsched_kernel_get_param_access (GschedKernel *self, const char *name)
{
  const GschedShader *shader = peek_def (self)->shader;

  g_return_val_if_fail (name != NULL, GSCHED_ACCESS_NONE);

  for (guint32 i = 0; shader != NULL && i < shader->addresses.len; i++)
    if (g_str_equal (shader->addresses.data[i].name, name))
      return shader->addresses.data[i].access;
  return GSCHED_ACCESS_NONE;
}

/**
 * gsched_kernel_list_samplers:
 * @self: a kernel
 *
 * Lists the bindings that have a sampler: the combined samplers, and then the bare ones, which are no arguments.
 *
 * Returns: (transfer full): their names
 *
 * Since: 0.2
 */
char **
gsched_kernel_list_samplers (GschedKernel *self)
{
  const GschedKernelDef *def = peek_def (self);
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  GSCHED_EACH (binding, def->bindings)
    if (binding->kind == GSCHED_BINDING_COMBINED_SAMPLER)
      g_strv_builder_add (names, binding->name);
  for (guint32 i = 0; def->shader != NULL && i < def->shader->fixed_bindings.len; i++)
    g_strv_builder_add (names, def->shader->fixed_bindings.data[i].name);
  return g_strv_builder_end (names);
}

/**
 * gsched_kernel_get_subgroup_size:
 * @self: a kernel
 *
 * Gets the size that was set with [method@Gsched.KernelOptions.set_subgroup_size].
 *
 * Returns: the invocations in a subgroup, or 0 if that is left to the device
 *
 * Since: 0.2
 */
guint
gsched_kernel_get_subgroup_size (GschedKernel *self)
{
  const GschedShader *shader = peek_def (self)->shader;

  return shader != NULL ? shader->subgroup_size : 0;
}

/**
 * gsched_kernel_list_constants:
 * @self: a kernel
 *
 * Lists the specialization constants. Those of the workgroup size are `local_size_x` and so on.
 *
 * Returns: (transfer full): their names
 */
char **
gsched_kernel_list_constants (GschedKernel *self)
{
  return list_names (peek_def (self)->constants, 0, G_MAXUINT32);
}

/**
 * gsched_kernel_describe_value:
 * @self: a kernel
 * @name: a parameter or a constant
 * @error: return location for an error
 *
 * Tells what a parameter or a constant takes.
 *
 * Returns: (transfer full): its dtype, with the number of components if there are several: `f32` or `f32[4]`
 */
char *
gsched_kernel_describe_value (GschedKernel *self, const char *name, GError **error)
{
  const GschedKernelDef *def = peek_def (self);
  const GschedField *field;
  gboolean is_member;

  g_return_val_if_fail (name != NULL, NULL);

  /* Of a constant and a uniform block's member with one name, the constant is meant. */
  field = gsched_layout_find (def->params, name, "parameter", NULL);
  is_member = field != NULL && def->shader != NULL && field->offsets.data[0] >= def->shader->push_bytes;
  if (field == NULL || (is_member && gsched_layout_find (def->constants, name, "constant", NULL) != NULL))
    field = gsched_layout_find (def->constants, name, "parameter or constant", error);
  if (field == NULL)
    return NULL;
  return field->offsets.len == 1 ? g_strdup (field->dtype->name)
                                 : g_strdup_printf ("%s[%u]", field->dtype->name, field->offsets.len);
}

/**
 * gsched_kernel_get_workgroup_size:
 * @self: a kernel
 * @axis: 0, 1 or 2 for x, y or z
 *
 * Gets the shader's workgroup size, with its constants at their defaults.
 *
 * Returns: the invocations along @axis, or 0 if there is no shader
 */
guint
gsched_kernel_get_workgroup_size (GschedKernel *self, guint axis)
{
  const GschedShader *shader = peek_def (self)->shader;
  GschedFootprint footprint;

  return shader != NULL && axis < 3 &&
                 gsched_shader_find_footprint (shader, shader->default_constants, &footprint, NULL)
             ? footprint.workgroup[axis]
             : 0;
}
