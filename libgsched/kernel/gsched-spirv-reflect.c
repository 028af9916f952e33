/* Reads a module's bindings, push constants and specialization constants with SPIRV-Cross.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <spirv_cross_c.h>

#include "kernel/gsched-spirv.h"

/* Far above any device's limit; they bound what a damaged module can make us allocate. */
#define MAX_PUSH_BYTES 65536
#define MAX_BINDINGS 65536
#define CONSTANT_STRIDE 8

typedef struct
{
  GschedShader *shader;
  spvc_context context;
  spvc_compiler compiler;
  spvc_resources resources;
  GError **error;
} Reflector;

static gboolean
check (Reflector *reflector, spvc_result result)
{
  if (result != SPVC_SUCCESS)
    return gsched_fail (reflector->error, SHADER, "The SPIR-V cannot be reflected: %s",
                        spvc_context_get_last_error_string (reflector->context));
  return TRUE;
}

static gsize
list_resources (Reflector *reflector, spvc_resource_type type, const spvc_reflected_resource **list)
{
  size_t count = 0;

  spvc_resources_get_resource_list_for_type (reflector->resources, type, list, &count);
  return count;
}

static char *
name_or_number (const char *name, guint number)
{
  return name != NULL && name[0] != '\0' ? g_utf8_make_valid (name, -1) : g_strdup_printf ("%u", number);
}

static const GschedDtype *
scalar_dtype (spvc_type type)
{
  guint bits = spvc_type_get_bit_width (type);

  switch ((guint) spvc_type_get_basetype (type))
    {
    case SPVC_BASETYPE_BOOLEAN:
      return gsched_dtype_find (GSCHED_NUMBER_BOOL, 8);
    case SPVC_BASETYPE_INT8:
    case SPVC_BASETYPE_INT16:
    case SPVC_BASETYPE_INT32:
    case SPVC_BASETYPE_INT64:
      return gsched_dtype_find (GSCHED_NUMBER_SIGNED, bits);
    case SPVC_BASETYPE_FP16:
    case SPVC_BASETYPE_FP32:
    case SPVC_BASETYPE_FP64:
      return gsched_dtype_find (GSCHED_NUMBER_FLOAT, bits);
    default:
      return gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, bits);
    }
}

/* The elements in all dimensions of an array; 1 for any other type, and 0 if a dimension is not a literal. */
static guint64
count_elements (spvc_type type)
{
  guint64 count = 1;

  for (guint i = 0; i < spvc_type_get_num_array_dimensions (type); i++)
    count = spvc_type_array_dimension_is_literal (type, i)
                ? MIN (count * spvc_type_get_array_dimension (type, i), G_MAXUINT32)
                : 0;
  return count;
}

static gboolean
choose_entry_point (Reflector *reflector)
{
  GschedShader *shader = reflector->shader;
  const spvc_entry_point *entries;
  size_t count;

  if (!check (reflector, spvc_compiler_get_entry_points (reflector->compiler, &entries, &count)))
    return FALSE;
  for (gsize i = 0; i < count; i++)
    if (entries[i].execution_model == SpvExecutionModelGLCompute &&
        (shader->entry_point == NULL || g_str_equal (entries[i].name, "main")))
      {
        g_free (shader->entry_point);
        shader->entry_point = g_strdup (entries[i].name);
      }
  if (shader->entry_point == NULL)
    return gsched_fail (reflector->error, SHADER, "The module has no compute entry point");
  return check (reflector,
                spvc_compiler_set_entry_point (reflector->compiler, shader->entry_point, SpvExecutionModelGLCompute));
}

static gboolean
refuse_images (Reflector *reflector)
{
  static const struct
  {
    spvc_resource_type type;
    const char *what;
  } kinds[] = {
    { SPVC_RESOURCE_TYPE_STORAGE_IMAGE, "an image" },
    { SPVC_RESOURCE_TYPE_SEPARATE_IMAGE, "an image" },
    { SPVC_RESOURCE_TYPE_SAMPLED_IMAGE, "a sampler" },
    { SPVC_RESOURCE_TYPE_SEPARATE_SAMPLERS, "a sampler" },
    { SPVC_RESOURCE_TYPE_ACCELERATION_STRUCTURE, "an acceleration structure" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    {
      const spvc_reflected_resource *list;

      if (list_resources (reflector, kinds[i].type, &list) > 0)
        {
          g_autofree char *name = name_or_number (
              list->name, spvc_compiler_get_decoration (reflector->compiler, list->id, SpvDecorationBinding));

          return gsched_fail (reflector->error, UNSUPPORTED,
                              "The binding “%s” is %s; kernels take storage and uniform buffers only", name,
                              kinds[i].what);
        }
    }
  return TRUE;
}

/* What a user calls a block: its instance, else its only member, else its type. */
static char *
block_name (Reflector *reflector, const spvc_reflected_resource *resource, guint binding)
{
  const char *name = spvc_compiler_get_name (reflector->compiler, resource->id);
  spvc_type block = spvc_compiler_get_type_handle (reflector->compiler, resource->base_type_id);

  if (name[0] == '\0' && spvc_type_get_num_member_types (block) == 1)
    name = spvc_compiler_get_member_name (reflector->compiler, resource->base_type_id, 0);
  if (name[0] == '\0')
    name = spvc_compiler_get_name (reflector->compiler, resource->base_type_id);
  return name_or_number (name, binding);
}

/* The bytes before the first array whose length a specialization constant sets, or else before the unsized one. */
static guint64
find_min_bytes (Reflector *reflector, spvc_type_id block_id)
{
  spvc_type block = spvc_compiler_get_type_handle (reflector->compiler, block_id);
  size_t size = 0;

  for (guint member = 0; member < spvc_type_get_num_member_types (block); member++)
    if (count_elements (
            spvc_compiler_get_type_handle (reflector->compiler, spvc_type_get_member_type (block, member))) == 0)
      return spvc_compiler_get_member_decoration (reflector->compiler, block_id, member, SpvDecorationOffset);
  spvc_compiler_get_declared_struct_size (reflector->compiler, block, &size);
  return size;
}

static gboolean
add_buffers (Reflector *reflector, spvc_resource_type type, const guint8 *accesses)
{
  GschedBindings *bindings = &reflector->shader->bindings;
  const spvc_reflected_resource *list;
  gsize count = list_resources (reflector, type, &list);

  for (gsize i = 0; i < count; i++)
    {
      guint64 n_elements = count_elements (spvc_compiler_get_type_handle (reflector->compiler, list[i].type_id));
      GschedBinding binding = {
        .set = spvc_compiler_get_decoration (reflector->compiler, list[i].id, SpvDecorationDescriptorSet),
        .binding = spvc_compiler_get_decoration (reflector->compiler, list[i].id, SpvDecorationBinding),
        .uniform = type == SPVC_RESOURCE_TYPE_UNIFORM_BUFFER,
      };

      if (n_elements == 0 || bindings->len + n_elements > MAX_BINDINGS || binding.binding >= MAX_BINDINGS)
        return gsched_fail (reflector->error, UNSUPPORTED,
                            "Binding %u must have a fixed number of blocks; they and its number must be below %d",
                            binding.binding, MAX_BINDINGS);
      binding.min_bytes = find_min_bytes (reflector, list[i].base_type_id);
      binding.access = accesses[list[i].id] & (binding.uniform ? GSCHED_ACCESS_READ : GSCHED_ACCESS_READ_WRITE);
      for (; binding.element < n_elements; binding.element++)
        {
          binding.name = block_name (reflector, &list[i], binding.binding);
          gsched_vector_push (bindings, binding);
        }
    }
  return TRUE;
}

static int
compare_bindings (gconstpointer first, gconstpointer second, gpointer data)
{
  const GschedBinding *a = first, *b = second;

  if (a->set != b->set)
    return GSCHED_COMPARE (a->set, b->set);
  return a->binding != b->binding ? GSCHED_COMPARE (a->binding, b->binding) : GSCHED_COMPARE (a->element, b->element);
}

/* Sorts the bindings, and makes one of blocks that share a binding. */
static gboolean
merge_aliases (GschedBindings *bindings, GError **error)
{
  gboolean mixed = FALSE;
  guint32 kept = 0;

  g_qsort_with_data (bindings->data, (int) bindings->len, sizeof (GschedBinding), compare_bindings, NULL);
  GSCHED_EACH (binding, bindings)
    {
      GschedBinding *last = kept > 0 ? &bindings->data[kept - 1] : NULL;

      if (last == NULL || compare_bindings (last, binding, NULL) != 0)
        {
          bindings->data[kept++] = *binding;
          continue;
        }
      mixed |= last->uniform != binding->uniform;
      last->access |= binding->access;
      last->min_bytes = MIN (last->min_bytes, binding->min_bytes);
      g_free (binding->name);
    }
  bindings->len = kept;
  return !mixed || gsched_fail (error, SHADER, "A uniform block and a storage block share one binding");
}

/* 0 for a member that is no matrix. Asked for as a decoration, SPIRV-Cross gives only whether there is one. */
static guint
get_matrix_stride (Reflector *reflector, spvc_type_id parent, guint member)
{
  guint stride = 0;

  if (spvc_compiler_has_member_decoration (reflector->compiler, parent, member, SpvDecorationMatrixStride))
    spvc_compiler_type_struct_member_matrix_stride (
        reflector->compiler, spvc_compiler_get_type_handle (reflector->compiler, parent), member, &stride);
  return stride;
}

/* Adds the offsets of the scalars in one vector or matrix. */
static void
add_components (
    Reflector *reflector, GschedField *field, spvc_type_id parent, guint member, spvc_type type, guint32 offset)
{
  gboolean row_major = spvc_compiler_has_member_decoration (reflector->compiler, parent, member, SpvDecorationRowMajor);
  guint matrix_stride = get_matrix_stride (reflector, parent, member);
  guint scalar = gsched_dtype_size (field->dtype);
  guint columns = spvc_type_get_columns (type);

  for (guint column = 0; column < columns; column++)
    for (guint row = 0; row < spvc_type_get_vector_size (type); row++)
      {
        guint32 at = offset + (row_major && columns > 1 ? row * matrix_stride + column * scalar
                                                        : column * matrix_stride + row * scalar);

        gsched_vector_push (&field->offsets, at);
        reflector->shader->params.bytes =
            MAX (reflector->shader->params.bytes, (guint32) gsched_align_up ((guint64) at + scalar, 4));
      }
}

/* The distance between the innermost elements of a member that is an array. */
static guint64
element_stride (Reflector *reflector, spvc_type parent, guint member, spvc_type type)
{
  guint rank = spvc_type_get_num_array_dimensions (type);
  guint stride = 0;

  if (rank == 0)
    return 0;
  spvc_compiler_type_struct_member_array_stride (reflector->compiler, parent, member, &stride);
  return (guint64) stride * spvc_type_get_array_dimension (type, rank - 1) / count_elements (type);
}

static gboolean add_members (Reflector *reflector, spvc_type_id parent_id, const char *prefix, guint32 base);

/* Members of structures are named as in GLSL: "light.colour", "lights[1].colour". */
static gboolean
add_member (Reflector *reflector, spvc_type_id parent_id, guint member, const char *prefix, guint32 base)
{
  spvc_type parent = spvc_compiler_get_type_handle (reflector->compiler, parent_id);
  spvc_type type = spvc_compiler_get_type_handle (reflector->compiler, spvc_type_get_member_type (parent, member));
  g_autofree char *name =
      name_or_number (spvc_compiler_get_member_name (reflector->compiler, parent_id, member), member);
  guint64 offset = (guint64) base +
                   spvc_compiler_get_member_decoration (reflector->compiler, parent_id, member, SpvDecorationOffset);
  guint64 count = count_elements (type);
  guint64 stride = count > 0 ? element_stride (reflector, parent, member, type) : 0;
  GschedField field = { .dtype = scalar_dtype (type), .id = prefix[0] == '\0' ? member : GSCHED_NONE };
  gboolean is_struct = spvc_type_get_basetype (type) == SPVC_BASETYPE_STRUCT;

  if (count == 0 || count > MAX_PUSH_BYTES || offset + count * stride > MAX_PUSH_BYTES ||
      (!is_struct && field.dtype == NULL) || get_matrix_stride (reflector, parent_id, member) > MAX_PUSH_BYTES)
    return gsched_fail (reflector->error, UNSUPPORTED,
                        "The push constant “%s” must be numbers, of a fixed count, within %d bytes", name,
                        MAX_PUSH_BYTES);

  for (guint64 i = 0; is_struct && i < count; i++)
    {
      g_autofree char *inner =
          stride > 0 ? g_strdup_printf ("%s%s[%u].", prefix, name, (guint) i) : g_strconcat (prefix, name, ".", NULL);

      if (!add_members (reflector, spvc_type_get_base_type_id (type), inner, offset + i * stride))
        return FALSE;
    }
  if (is_struct)
    return TRUE;

  for (guint64 i = 0; i < count; i++)
    add_components (reflector, &field, parent_id, member, type, offset + i * stride);
  field.name = g_strconcat (prefix, name, NULL);
  gsched_vector_push (&reflector->shader->params.fields, field);
  return TRUE;
}

static gboolean
add_members (Reflector *reflector, spvc_type_id parent_id, const char *prefix, guint32 base)
{
  guint count = spvc_type_get_num_member_types (spvc_compiler_get_type_handle (reflector->compiler, parent_id));

  for (guint member = 0; member < count; member++)
    if (!add_member (reflector, parent_id, member, prefix, base))
      return FALSE;
  return TRUE;
}

/* A module with several entry points may have a block for each; the chosen one's is the one it uses. */
static gboolean
add_params (Reflector *reflector)
{
  const spvc_reflected_resource *list;
  spvc_set active;

  if (list_resources (reflector, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &list) > 1 &&
      (!check (reflector, spvc_compiler_get_active_interface_variables (reflector->compiler, &active)) ||
       !check (reflector, spvc_compiler_create_shader_resources_for_active_variables (reflector->compiler,
                                                                                      &reflector->resources, active))))
    return FALSE;
  return list_resources (reflector, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &list) == 0 ||
         add_members (reflector, list->base_type_id, "", 0);
}

static void
read_default (GBytes *code, guint32 id, guint8 *value)
{
  for (GschedSpirvWalk walk = gsched_spirv_walk (code); gsched_spirv_next (&walk) && walk.opcode != SpvOpFunction;)
    {
      if (walk.opcode == SpvOpSpecConstantTrue && walk.operands[1] == id)
        value[0] = 1;
      if (walk.opcode == SpvOpSpecConstant && walk.operands[1] == id)
        memcpy (value, &walk.operands[2], MIN ((walk.n_operands - 2) * sizeof (guint32), CONSTANT_STRIDE));
    }
}

/* GLSL gives the constants of local_size_x_id and its siblings no name. */
static const char *
workgroup_constant_name (Reflector *reflector, guint32 id)
{
  static const char *const names[] = { "local_size_x", "local_size_y", "local_size_z" };
  spvc_specialization_constant axes[3];

  spvc_compiler_get_work_group_size_specialization_constants (reflector->compiler, &axes[0], &axes[1], &axes[2]);
  for (guint axis = 0; axis < 3; axis++)
    if (axes[axis].id == id)
      return names[axis];
  return NULL;
}

static gboolean
add_constants (Reflector *reflector)
{
  GschedShader *shader = reflector->shader;
  const spvc_specialization_constant *list;
  size_t count;

  if (!check (reflector, spvc_compiler_get_specialization_constants (reflector->compiler, &list, &count)))
    return FALSE;

  shader->default_constants = g_malloc0 (count * CONSTANT_STRIDE + 1);
  for (gsize i = 0; i < count; i++)
    {
      spvc_type_id type = spvc_constant_get_type (spvc_compiler_get_constant_handle (reflector->compiler, list[i].id));
      const char *name = spvc_compiler_get_name (reflector->compiler, list[i].id);
      GschedField field = { .dtype = scalar_dtype (spvc_compiler_get_type_handle (reflector->compiler, type)),
                            .id = list[i].constant_id };
      guint32 offset = shader->constants.bytes;

      if (field.dtype == NULL)
        return gsched_fail (reflector->error, UNSUPPORTED, "Specialization constant %u is not a number", field.id);
      /* Constants that share an id share a value. A named one's default holds, not that of a workgroup size. */
      GSCHED_EACH (other, &shader->constants.fields)
        if (other->id == field.id)
          offset = other->offsets.data[0];
      if (offset == shader->constants.bytes || name[0] != '\0')
        read_default (shader->code, list[i].id, shader->default_constants + offset);
      if (offset == shader->constants.bytes)
        shader->constants.bytes += CONSTANT_STRIDE;

      field.name = name_or_number (name[0] != '\0' ? name : workgroup_constant_name (reflector, list[i].id), field.id);
      gsched_vector_push (&field.offsets, offset);
      gsched_vector_push (&shader->constants.fields, field);
    }
  return TRUE;
}

/* SPIRV-Cross passes over variables that the entry point does not list, and an unused block is still an argument. */
static GBytes *
pretend_spirv_1_3 (GBytes *code)
{
  gsize size = g_bytes_get_size (code);
  guint32 *words = g_memdup2 (g_bytes_get_data (code, NULL), size);
  guint n_entry_points = 0;

  for (GschedSpirvWalk walk = gsched_spirv_walk (code); gsched_spirv_next (&walk);)
    n_entry_points += walk.opcode == SpvOpEntryPoint;
  if (n_entry_points == 1)
    words[1] = MIN (words[1], 0x00010300);
  return g_bytes_new_take (words, size);
}

gboolean
gsched_spirv_reflect (GschedShader *shader, GError **error)
{
  g_autofree guint8 *accesses = gsched_spirv_find_accesses (shader->code);
  g_autoptr (GBytes) code = pretend_spirv_1_3 (shader->code);
  Reflector reflector = { .shader = shader, .error = error };
  spvc_parsed_ir parsed;
  gboolean reflected;

  if (spvc_context_create (&reflector.context) != SPVC_SUCCESS)
    return gsched_fail (error, NO_MEMORY, "No memory to reflect the shader");

  reflected =
      check (&reflector, spvc_context_parse_spirv (reflector.context, g_bytes_get_data (code, NULL),
                                                   g_bytes_get_size (code) / 4, &parsed)) &&
      check (&reflector, spvc_context_create_compiler (reflector.context, SPVC_BACKEND_NONE, parsed,
                                                       SPVC_CAPTURE_MODE_TAKE_OWNERSHIP, &reflector.compiler)) &&
      choose_entry_point (&reflector) &&
      check (&reflector, spvc_compiler_create_shader_resources (reflector.compiler, &reflector.resources)) &&
      refuse_images (&reflector) && add_buffers (&reflector, SPVC_RESOURCE_TYPE_STORAGE_BUFFER, accesses) &&
      add_buffers (&reflector, SPVC_RESOURCE_TYPE_UNIFORM_BUFFER, accesses) &&
      merge_aliases (&shader->bindings, error) && add_params (&reflector) && add_constants (&reflector);
  spvc_context_destroy (reflector.context);
  return reflected;
}
