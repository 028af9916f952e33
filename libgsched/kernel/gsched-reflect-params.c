/* Turns a shader's push constants, and the members of its uniform blocks, into the parameters that a user sets by name.
 *
 * Each member that holds numbers is one field, with the offset of each of its scalars: a vec3[2] has six. Structures
 * are flattened, and their members are named as in GLSL: "light.colour", "lights[1].colour". A buffer reference is a
 * 64-bit number, and each such number is also an address that can be given a tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

#include "kernel/gsched-shader.h"

/* Far above any device's limit. It bounds what a damaged module can make us allocate. */
#define MAX_PUSH_BYTES 65536
/* Vulkan pushes whole words. */
#define PUSH_ALIGNMENT 4
/* Each launch carries all parameters, even those of a block that it gives a tensor. So the uniform blocks together have
 * no more than every device can bind as one, and few enough fields to search. */
#define MAX_UNIFORM_BYTES 16384
#define MAX_UNIFORM_FIELDS 2048
#define UNIFORM_ALIGNMENT 16

typedef struct
{
  const GschedSpirvTypes *types;
  GschedShader *shader;
  guint32 first_field; /* of the uniform blocks */
} Lister;

/* A member of a block or of a structure in it. One that is no array counts as an array of one element. */
typedef struct
{
  const GschedSpirvMember *declared;
  const GschedSpirvType *element; /* its type without the array */
  guint64 offset;                 /* in the parameters */
  guint64 n_elements;             /* 0 if the count is not known */
} Member;

static Member
describe_member (const GschedSpirvTypes *types, const GschedSpirvMember *declared, guint64 base)
{
  const GschedSpirvType *type = &types->by_id[declared->type];
  Member member = {
    .declared = declared,
    .element = &types->by_id[type->innermost],
    .offset = base + gsched_spirv_read_word (declared->offset),
    .n_elements = 1,
  };

  for (; type->kind == GSCHED_SPIRV_ARRAY; type = &types->by_id[type->element])
    member.n_elements = gsched_repeat_bytes (type->count, member.n_elements);
  return member;
}

/* The offset of the element @index, counted through all dimensions. */
static guint32
locate_element (const GschedSpirvTypes *types, const Member *member, guint64 index)
{
  const GschedSpirvType *type = &types->by_id[member->declared->type];
  guint64 n_within = member->n_elements;
  guint64 offset = member->offset;

  for (; type->kind == GSCHED_SPIRV_ARRAY; type = &types->by_id[type->element])
    {
      n_within /= type->count;
      offset += index / n_within % type->count * gsched_spirv_read_word (type->stride);
    }
  return offset;
}

/* Adds a field for a member that is a scalar, a vector or a matrix, or an array of those. It takes @name. */
static void
add_field (Lister *lister, const Member *member, char *name, guint32 id)
{
  const GschedSpirvType *type = member->element;
  gboolean is_matrix = type->kind == GSCHED_SPIRV_MATRIX;
  gboolean is_row_major = is_matrix && member->declared->is_row_major;
  GschedField field = { .name = name, .dtype = type->dtype, .id = id };
  guint scalar_size = gsched_dtype_size (field.dtype);
  guint n_columns = is_matrix ? type->count : 1;
  guint n_rows = type->data_bytes / scalar_size / n_columns;
  guint column_step = is_row_major ? scalar_size : member->declared->matrix_stride;
  guint row_step = is_row_major ? member->declared->matrix_stride : scalar_size;
  GschedLayout *params = &lister->shader->params;

  /* A user gives a matrix column by column, however it lies in the block. */
  for (guint64 element = 0; element < member->n_elements; element++)
    for (guint column = 0; column < n_columns; column++)
      for (guint row = 0; row < n_rows; row++)
        {
          guint32 offset = locate_element (lister->types, member, element) + column * column_step + row * row_step;
          guint32 end = gsched_align_up ((guint64) offset + scalar_size, PUSH_ALIGNMENT);

          gsched_vector_push (&field.offsets, offset);
          params->bytes = MAX (params->bytes, end);
        }
  gsched_vector_push (&params->fields, field);
}

/* A reference is read and written, unless all members of the block that it points to say otherwise. */
static GschedAccess
find_access (const GschedSpirvTypes *types, const GschedSpirvType *scalar)
{
  const GschedSpirvType *target = &types->by_id[scalar->target];
  GschedAccess access = GSCHED_ACCESS_NONE;

  for (guint32 i = 0; target->kind == GSCHED_SPIRV_STRUCT && i < target->count; i++)
    access |= GSCHED_ACCESS_READ_WRITE & ~gsched_spirv_get_member (types, target, i)->forbidden;
  return access != GSCHED_ACCESS_NONE ? access : GSCHED_ACCESS_READ_WRITE;
}

/* Adds an address for each component of the last field, which is that of @member. They borrow its name. */
static void
add_addresses (Lister *lister, const Member *member)
{
  const GschedField *field = gsched_vector_last (&lister->shader->params.fields);

  if (field->dtype != gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 64))
    return;
  for (guint32 i = 0; i < field->offsets.len; i++)
    gsched_vector_push (&lister->shader->addresses, (GschedBinding){
                                                        .name = field->name,
                                                        .kind = GSCHED_BINDING_ADDRESS,
                                                        .element = i,
                                                        .is_array = field->offsets.len > 1,
                                                        .access = find_access (lister->types, member->element),
                                                        .param_offset = field->offsets.data[i],
                                                        .param_bytes = sizeof (guint64),
                                                    });
}

static void add_struct (Lister *lister, const GschedSpirvType *type, const char *prefix, guint64 base);

/* @name is its full one, and @id that of its field. */
static void
add_member (Lister *lister, const Member *member, const char *name, guint32 id)
{
  gboolean is_array = lister->types->by_id[member->declared->type].kind == GSCHED_SPIRV_ARRAY;

  if (member->element->kind != GSCHED_SPIRV_STRUCT)
    {
      add_field (lister, member, g_strdup (name), id);
      add_addresses (lister, member);
      return;
    }

  for (guint element = 0; member->element->data_bytes > 0 && element < member->n_elements; element++)
    {
      g_autofree char *prefix = is_array ? g_strdup_printf ("%s[%u].", name, element) : g_strconcat (name, ".", NULL);

      add_struct (lister, member->element, prefix, locate_element (lister->types, member, element));
    }
}

/* Adds the fields in a structure that starts at byte @base. @prefix starts their names. */
static void
add_struct (Lister *lister, const GschedSpirvType *type, const char *prefix, guint64 base)
{
  /* The push constants can also be set by their index, which serves where a module has no names. */
  gboolean is_numbered = prefix[0] == '\0';

  for (guint32 index = 0; index < type->count; index++)
    {
      Member member = describe_member (lister->types, gsched_spirv_get_member (lister->types, type, index), base);
      g_autofree char *name = gsched_reflect_name_or_number (member.declared->name, index);
      g_autofree char *full_name = g_strconcat (prefix, name, NULL);

      add_member (lister, &member, full_name, is_numbered ? index : GSCHED_NONE);
    }
}

/* The variables that the chosen entry point's code uses. */
static gboolean
find_used_resources (const GschedReflector *reflector, spvc_resources *resources, GError **error)
{
  spvc_set used;
  spvc_result result = spvc_compiler_get_active_interface_variables (reflector->compiler, &used);

  if (result == SPVC_SUCCESS)
    result = spvc_compiler_create_shader_resources_for_active_variables (reflector->compiler, resources, used);
  return gsched_reflector_check (reflector, result, error);
}

static gboolean
check_push_constants (const GschedSpirvTypes *types, const GschedSpirvType *block, GError **error)
{
  for (guint32 index = 0; index < block->count; index++)
    {
      const GschedSpirvMember *member = gsched_spirv_get_member (types, block, index);
      const GschedSpirvType *type = &types->by_id[member->type];
      guint64 end = gsched_spirv_read_word (member->offset) + gsched_spirv_member_get_extent (types, member);
      g_autofree char *name = gsched_reflect_name_or_number (member->name, index);

      if (type->is_open || block->has_opaque || MAX (end, type->data_bytes) > MAX_PUSH_BYTES)
        return gsched_fail (error, UNSUPPORTED,
                            "The push constant “%s” must be numbers, of a fixed count, within %d bytes", name,
                            MAX_PUSH_BYTES);
    }
  return TRUE;
}

static gboolean
add_push_constants (Lister *lister, const GschedReflector *reflector, GError **error)
{
  const spvc_reflected_resource *blocks;
  gsize n_blocks = gsched_reflect_list_resources (reflector->resources, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &blocks);
  const GschedSpirvType *block;

  /* A module with several entry points may have a block for each. An entry point uses at most one. */
  if (n_blocks > 1)
    {
      spvc_resources used = NULL;

      if (!find_used_resources (reflector, &used, error))
        return FALSE;
      n_blocks = gsched_reflect_list_resources (used, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &blocks);
    }
  if (n_blocks == 0)
    return TRUE;

  block = &lister->types->by_id[blocks[0].base_type_id];
  if (!check_push_constants (lister->types, block, error))
    return FALSE;
  add_struct (lister, block, "", 0);
  if (block->is_specialized)
    lister->shader->specialized_push_type = blocks[0].base_type_id;
  return TRUE;
}

/* The declaration whose members can be the parameters of @binding, or NULL. */
static const GschedInterfaceBlock *
find_parameter_block (const Lister *lister, const GschedBinding *binding)
{
  const GschedShader *shader = lister->shader;
  guint32 n_fields = shader->params.fields.len - lister->first_field;
  const GschedInterfaceBlock *found = NULL;
  const GschedSpirvType *type;

  for (guint32 i = 0; binding->kind == GSCHED_BINDING_UNIFORM_BUFFER && i < binding->n_blocks; i++)
    {
      const GschedInterfaceBlock *block = &shader->blocks.data[binding->first_block + i];

      if ((block->usage & GSCHED_USAGE_NAMED) == 0 && binding->n_blocks > 1)
        continue;
      if (found != NULL)
        return NULL;
      found = block;
    }
  if (found == NULL || binding->is_list)
    return NULL;

  type = &lister->types->by_id[found->type];
  if (type->is_open || type->is_specialized || type->has_opaque || type->data_bytes == 0)
    return NULL;
  if (shader->params.bytes - shader->push_bytes + MAX (type->extent, type->data_bytes) > MAX_UNIFORM_BYTES)
    return NULL;
  return n_fields + type->n_fields <= MAX_UNIFORM_FIELDS ? found : NULL;
}

/* What stands before a member's name where that alone will not do: "camera." or "lights[1].". */
static char *
make_prefix (const GschedReflector *reflector, const GschedBinding *binding, const GschedInterfaceBlock *block)
{
  const char *declared = spvc_compiler_get_name (reflector->compiler, block->variable);
  g_autofree char *name = NULL;

  if (declared[0] == '\0')
    declared = spvc_compiler_get_name (reflector->compiler, block->type);
  name = gsched_reflect_name_or_number (declared, binding->index);
  if (binding->is_array)
    return g_strdup_printf ("%s[%u].", name, binding->element);
  return g_strconcat (name, ".", NULL);
}

/* Takes the prefixes off the names that are unique without them. @prefix_lengths is by field. */
static void
shorten_names (GschedLayout *params, const GschedIndices *prefix_lengths)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) clashing = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint32 i = 0; i < params->fields.len; i++)
    {
      const char *name = params->fields.data[i].name + prefix_lengths->data[i];

      g_hash_table_add (g_hash_table_contains (seen, name) ? clashing : seen, g_strdup (name));
    }

  for (guint32 i = 0; i < params->fields.len; i++)
    {
      char *name = params->fields.data[i].name;
      const char *short_name = name + prefix_lengths->data[i];

      /* A number alone means a push constant. */
      if (!g_hash_table_contains (clashing, short_name) && !g_ascii_isdigit (short_name[0]))
        memmove (name, short_name, strlen (short_name) + 1);
    }
}

static void
add_uniform_block (Lister *lister,
                   const GschedReflector *reflector,
                   GschedBinding *binding,
                   GschedIndices *prefix_lengths)
{
  const GschedInterfaceBlock *block = find_parameter_block (lister, binding);
  GschedLayout *params = &lister->shader->params;
  g_autofree char *prefix = NULL;

  if (block == NULL)
    return;

  prefix = make_prefix (reflector, binding, block);
  binding->param_offset = gsched_align_up (params->bytes, UNIFORM_ALIGNMENT);
  binding->param_bytes = gsched_align_up (lister->types->by_id[block->type].extent, UNIFORM_ALIGNMENT);
  add_struct (lister, &lister->types->by_id[block->type], prefix, binding->param_offset);
  params->bytes = binding->param_offset + binding->param_bytes;
  while (prefix_lengths->len < params->fields.len)
    gsched_vector_push (prefix_lengths, strlen (prefix));
}

static void
add_uniform_blocks (Lister *lister, const GschedReflector *reflector)
{
  GschedShader *shader = lister->shader;
  GschedIndices prefix_lengths = { 0 };

  lister->first_field = shader->params.fields.len;
  while (prefix_lengths.len < lister->first_field)
    gsched_vector_push (&prefix_lengths, 0);

  /* The blocks that the code uses come first, since there may be no room for all. */
  GSCHED_EACH (binding, &shader->bindings)
    if (!binding->is_unused)
      add_uniform_block (lister, reflector, binding, &prefix_lengths);
  GSCHED_EACH (binding, &shader->bindings)
    if (binding->is_unused)
      add_uniform_block (lister, reflector, binding, &prefix_lengths);

  if (shader->params.fields.len > lister->first_field)
    shorten_names (&shader->params, &prefix_lengths);
  gsched_vector_clear (&prefix_lengths);
}

gboolean
gsched_reflect_params (const GschedReflector *reflector,
                       const GschedSpirvTypes *types,
                       GschedShader *shader,
                       GError **error)
{
  Lister lister = { .types = types, .shader = shader };

  gsched_assert (shader->params.fields.len == 0);

  if (!add_push_constants (&lister, reflector, error))
    return FALSE;
  shader->push_bytes = shader->params.bytes;
  add_uniform_blocks (&lister, reflector);
  return TRUE;
}
