/* Turns a shader's block of push constants into the parameters that a user sets by name.
 *
 * Each member that holds numbers is one field, with the offset of each of its scalars: a vec3[2] has six. Structures
 * are flattened, and their members are named as in GLSL: "light.colour", "lights[1].colour".
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

/* Far above any device's limit. It bounds what a damaged module can make us allocate. */
#define MAX_PUSH_BYTES 65536
/* Vulkan pushes whole words. */
#define PUSH_ALIGNMENT 4

/* A member of the block or of a structure in it. One that is no array counts as an array of one element. */
typedef struct
{
  spvc_type type;
  guint64 offset;       /* from the start of the block */
  guint64 n_elements;   /* 0 if the count is not fixed */
  guint64 array_stride; /* the bytes from one innermost element to the next; 0 if it is no array */
  guint matrix_stride;  /* the bytes from one column to the next, or one row if @is_row_major; 0 if it is no matrix */
  gboolean is_row_major;
} Member;

/* Describes member @index of a structure that starts at byte @base of the block. */
static Member
describe_member (const GschedReflector *reflector, spvc_type_id struct_id, guint index, guint64 base)
{
  spvc_compiler compiler = reflector->compiler;
  spvc_type parent = gsched_reflector_get_type (reflector, struct_id);
  spvc_type type = gsched_reflector_get_type (reflector, spvc_type_get_member_type (parent, index));
  guint rank = spvc_type_get_num_array_dimensions (type);
  Member member = {
    .type = type,
    .offset = base + spvc_compiler_get_member_decoration (compiler, struct_id, index, SpvDecorationOffset),
    .n_elements = gsched_reflect_count_elements (type),
    .is_row_major = spvc_type_get_columns (type) > 1 &&
                    spvc_compiler_has_member_decoration (compiler, struct_id, index, SpvDecorationRowMajor),
  };

  /* SPIRV-Cross gives the stride of the outermost dimension, which it numbers last. */
  if (rank > 0 && member.n_elements > 0)
    {
      guint outer_stride = 0;

      spvc_compiler_type_struct_member_array_stride (compiler, parent, index, &outer_stride);
      member.array_stride = (guint64) outer_stride * spvc_type_get_array_dimension (type, rank - 1) / member.n_elements;
    }

  /* Asked for this as a decoration, SPIRV-Cross tells only whether there is one. */
  if (spvc_compiler_has_member_decoration (compiler, struct_id, index, SpvDecorationMatrixStride))
    spvc_compiler_type_struct_member_matrix_stride (compiler, parent, index, &member.matrix_stride);
  return member;
}

static gboolean
member_fits (const Member *member)
{
  if (member->n_elements == 0 || member->n_elements > MAX_PUSH_BYTES || member->matrix_stride > MAX_PUSH_BYTES)
    return FALSE;
  return member->offset + member->n_elements * member->array_stride <= MAX_PUSH_BYTES;
}

/* Adds a field for a member that is a scalar, a vector or a matrix, or an array of those. It takes @name. */
static void
add_field (GschedLayout *params, const Member *member, char *name, guint32 id)
{
  GschedField field = { .name = name, .dtype = gsched_reflect_dtype (member->type), .id = id };
  guint scalar_size = gsched_dtype_size (field.dtype);
  guint column_step = member->is_row_major ? scalar_size : member->matrix_stride;
  guint row_step = member->is_row_major ? member->matrix_stride : scalar_size;

  /* A user gives a matrix column by column, however it lies in the block. */
  for (guint64 element = 0; element < member->n_elements; element++)
    for (guint column = 0; column < spvc_type_get_columns (member->type); column++)
      for (guint row = 0; row < spvc_type_get_vector_size (member->type); row++)
        {
          guint32 element_start = member->offset + element * member->array_stride;
          guint32 offset = element_start + column * column_step + row * row_step;
          guint32 end = gsched_align_up ((guint64) offset + scalar_size, PUSH_ALIGNMENT);

          gsched_vector_push (&field.offsets, offset);
          params->bytes = MAX (params->bytes, end);
        }
  gsched_vector_push (&params->fields, field);
}

static gboolean add_members (const GschedReflector *reflector,
                             spvc_type_id struct_id,
                             const char *prefix,
                             guint64 base,
                             GschedLayout *params,
                             GError **error);

/* Adds the fields in a member that is a structure, or an array of them. */
static gboolean
add_structures (
    const GschedReflector *reflector, const Member *member, const char *name, GschedLayout *params, GError **error)
{
  spvc_type_id struct_id = spvc_type_get_base_type_id (member->type);

  for (guint element = 0; element < member->n_elements; element++)
    {
      guint64 base = member->offset + element * member->array_stride;
      g_autofree char *prefix = NULL;

      if (member->array_stride > 0)
        prefix = g_strdup_printf ("%s[%u].", name, element);
      else
        prefix = g_strconcat (name, ".", NULL);
      if (!add_members (reflector, struct_id, prefix, base, params, error))
        return FALSE;
    }
  return TRUE;
}

/* Adds the fields in a structure that starts at byte @base. @prefix starts their names, and is "" for the block. */
static gboolean
add_members (const GschedReflector *reflector,
             spvc_type_id struct_id,
             const char *prefix,
             guint64 base,
             GschedLayout *params,
             GError **error)
{
  guint n_members = spvc_type_get_num_member_types (gsched_reflector_get_type (reflector, struct_id));
  /* The block's own members can also be set by their index, which serves where a module has no names. */
  gboolean is_block = prefix[0] == '\0';

  for (guint index = 0; index < n_members; index++)
    {
      Member member = describe_member (reflector, struct_id, index, base);
      const char *declared_name = spvc_compiler_get_member_name (reflector->compiler, struct_id, index);
      g_autofree char *name = gsched_reflect_name_or_number (declared_name, index);
      g_autofree char *full_name = g_strconcat (prefix, name, NULL);
      gboolean is_struct = spvc_type_get_basetype (member.type) == SPVC_BASETYPE_STRUCT;
      gboolean holds_numbers = is_struct || gsched_reflect_dtype (member.type) != NULL;

      if (!holds_numbers || !member_fits (&member))
        return gsched_fail (error, UNSUPPORTED,
                            "The push constant “%s” must be numbers, of a fixed count, within %d bytes", name,
                            MAX_PUSH_BYTES);

      if (!is_struct)
        add_field (params, &member, g_steal_pointer (&full_name), is_block ? index : GSCHED_NONE);
      else if (!add_structures (reflector, &member, full_name, params, error))
        return FALSE;
    }
  return TRUE;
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

gboolean
gsched_reflect_params (const GschedReflector *reflector, GschedLayout *params, GError **error)
{
  const spvc_reflected_resource *blocks;
  gsize n_blocks = gsched_reflect_list_resources (reflector->resources, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &blocks);

  gsched_assert (params->fields.len == 0);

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
  return add_members (reflector, blocks[0].base_type_id, "", 0, params, error);
}
