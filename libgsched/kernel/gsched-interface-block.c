/* Works out a block's layout, and writes its type as GLSL would.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-interface-block.h"

/* A type's text is cut off past this. Structs that hold each other twice over would have no end. */
#define MAX_TEXT_LENGTH 400

/* A scalar, a vector or a matrix. */
static void
write_numbers (GString *text, const GschedSpirvTypes *types, const GschedSpirvType *type)
{
  static const struct
  {
    const char *dtype;
    const char *scalar;
    const char *prefix;
  } names[] = {
    { "f32", "float", "" },      { "f64", "double", "d" },     { "f16", "float16_t", "f16" },
    { "i32", "int", "i" },       { "u32", "uint", "u" },       { "i8", "int8_t", "i8" },
    { "u8", "uint8_t", "u8" },   { "i16", "int16_t", "i16" },  { "u16", "uint16_t", "u16" },
    { "i64", "int64_t", "i64" }, { "u64", "uint64_t", "u64" },
  };
  guint32 n_rows = types->by_id[type->element].count;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      if (!g_str_equal (names[i].dtype, type->dtype->name))
        continue;
      if (type->kind == GSCHED_SPIRV_SCALAR)
        g_string_append (text, names[i].scalar);
      else if (type->kind == GSCHED_SPIRV_VECTOR)
        g_string_append_printf (text, "%svec%u", names[i].prefix, type->count);
      else if (n_rows == type->count)
        g_string_append_printf (text, "%smat%u", names[i].prefix, type->count);
      else
        g_string_append_printf (text, "%smat%ux%u", names[i].prefix, type->count, n_rows);
    }
}

static void write_struct (GString *text, const GschedSpirvTypes *types, const GschedSpirvType *type);

static void
write_member_type (GString *text, const GschedSpirvTypes *types, const GschedSpirvMember *member)
{
  const GschedSpirvType *type = &types->by_id[member->type];
  const GschedSpirvType *innermost = &types->by_id[type->innermost];

  if (member->is_row_major && innermost->kind == GSCHED_SPIRV_MATRIX)
    g_string_append (text, "row_major ");
  if (innermost->kind == GSCHED_SPIRV_STRUCT)
    write_struct (text, types, innermost);
  else if (innermost->dtype != NULL)
    write_numbers (text, types, innermost);
  else
    g_string_append (text, "opaque");

  for (; type->kind == GSCHED_SPIRV_ARRAY; type = &types->by_id[type->element])
    if (type->count > 0)
      g_string_append_printf (text, "[%u]", type->count);
    else
      g_string_append (text, "[]");
}

/* As in "{ uint count at 0; vec3[] position at 16 }". */
static void
write_struct (GString *text, const GschedSpirvTypes *types, const GschedSpirvType *type)
{
  g_string_append (text, "{");
  for (guint32 i = 0; i < type->count; i++)
    {
      const GschedSpirvMember *member = gsched_spirv_get_member (types, type, i);

      g_string_append (text, i > 0 ? "; " : " ");
      if (text->len > MAX_TEXT_LENGTH)
        {
          g_string_append (text, "…");
          break;
        }
      write_member_type (text, types, member);
      if (member->name != NULL && member->name[0] != '\0')
        g_string_append_printf (text, " %s", member->name);
      g_string_append_printf (text, " at %u", gsched_spirv_read_word (member->offset));
    }
  g_string_append (text, " }");
}

static char *
write_block (const GschedSpirvTypes *types, const GschedSpirvType *type)
{
  g_autoptr (GString) text = g_string_new (NULL);
  gboolean is_one_member =
      type->count == 1 && gsched_spirv_read_word (gsched_spirv_get_member (types, type, 0)->offset) == 0;

  if (is_one_member)
    write_member_type (text, types, gsched_spirv_get_member (types, type, 0));
  else
    write_struct (text, types, type);
  return g_utf8_make_valid (text->str, -1);
}

/* The element of @array, which is the type of @member or a dimension of it. */
static GschedArrayElement
describe_element (const GschedSpirvTypes *types, const GschedSpirvMember *member, const GschedSpirvType *array)
{
  const GschedSpirvType *element = &types->by_id[array->element];
  GschedSpirvMember alone = *member;

  alone.type = array->element;
  return (GschedArrayElement){
    .stride = gsched_spirv_read_word (array->stride),
    .data_bytes = element->data_bytes,
    .extent = gsched_spirv_member_get_extent (types, &alone),
    .is_scalar = element->kind == GSCHED_SPIRV_SCALAR,
  };
}

/* Describes what @member repeats. It is the last in the block. */
static void
describe_array (GschedInterfaceBlock *block, const GschedSpirvTypes *types, const GschedSpirvMember *member)
{
  const GschedSpirvType *type = &types->by_id[member->type];

  if (type->kind == GSCHED_SPIRV_ARRAY)
    {
      block->is_unsized = type->count == 0;
      block->outer = describe_element (types, member, type);
    }
  for (; type->kind == GSCHED_SPIRV_ARRAY; type = &types->by_id[type->element])
    block->inner = describe_element (types, member, type);

  if (type->kind == GSCHED_SPIRV_MATRIX)
    {
      guint32 length;
      guint64 bytes = type->data_bytes / gsched_spirv_member_count_vectors (types, member, &length);

      block->inner = (GschedArrayElement){ .stride = member->matrix_stride, .data_bytes = bytes, .extent = bytes };
    }
  block->has_struct |= type->kind == GSCHED_SPIRV_STRUCT || block->inner.stride == 0;
}

void
gsched_interface_block_describe (GschedInterfaceBlock *block, const GschedSpirvTypes *types)
{
  const GschedSpirvType *whole = &types->by_id[block->type];
  const GschedSpirvType *type = whole;
  const GschedSpirvMember *last = NULL;

  *block = (GschedInterfaceBlock){
    .set = block->set,
    .binding = block->binding,
    .variable = block->variable,
    .type = block->type,
    .count = block->count,
    .length = block->length,
    .usage = block->usage,
    .text = write_block (types, whole),
    .scalars = whole->scalars,
    .bytes = whole->extent,
    .is_specialized = whole->is_specialized,
  };

  /* The array may be the last member of a struct that is itself the last member. */
  while (type->kind == GSCHED_SPIRV_STRUCT && type->count > 0)
    {
      block->has_struct |= type->count > 1;
      last = gsched_spirv_get_member (types, type, type->count - 1);
      type = &types->by_id[last->type];
      block->array_offset += gsched_spirv_read_word (last->offset);
    }
  block->header_data_bytes = whole->data_bytes - type->data_bytes;
  if (last != NULL)
    describe_array (block, types, last);

  /* A last array whose length is a constant may be an upper bound, of which a tensor fills a part. */
  block->min_bytes = whole->is_specialized && !whole->is_movable ? block->array_offset : block->bytes;
}
