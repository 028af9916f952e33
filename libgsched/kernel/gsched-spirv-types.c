/* Reads a module's types into a table.
 *
 * Names and decorations come before the types that they describe, so this takes three passes: the types, what describes
 * them, and then their sizes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-types.h"

static GschedSpirvType
make_scalar (GschedNumberKind kind, guint bits)
{
  const GschedDtype *dtype = gsched_dtype_find (kind, bits);

  if (dtype == NULL)
    return (GschedSpirvType){ .kind = GSCHED_SPIRV_OPAQUE };
  return (GschedSpirvType){ .kind = GSCHED_SPIRV_SCALAR, .dtype = dtype };
}

/* The comment beside an opcode lists its operands. */
static void
read_declaration (GschedSpirvTypes *types, const GschedSpirvInstruction *instruction, const guint32 *values)
{
  const guint32 *operands = instruction->operands;
  GschedSpirvType type = { .kind = GSCHED_SPIRV_ARRAY };

  switch ((guint) instruction->opcode)
    {
    case SpvOpSpecConstant: /* type, result */
    case SpvOpSpecConstantOp:
      types->by_id[operands[1]].is_specialized = TRUE;
      return;
    case SpvOpTypeInt: /* result, bits, signedness */
      type = make_scalar (operands[2] != 0 ? GSCHED_NUMBER_SIGNED : GSCHED_NUMBER_UNSIGNED, operands[1]);
      break;
    case SpvOpTypeFloat: /* result, bits */
      type = make_scalar (GSCHED_NUMBER_FLOAT, operands[1]);
      break;
    case SpvOpTypeForwardPointer: /* result, storage class; a struct may hold it before it is declared */
    case SpvOpTypePointer:        /* result, storage class, target */
      if (operands[1] != SpvStorageClassPhysicalStorageBuffer)
        return;
      type = make_scalar (GSCHED_NUMBER_UNSIGNED, 64);
      type.target = instruction->opcode == SpvOpTypePointer ? operands[2] : 0;
      break;
    case SpvOpTypeVector: /* result, element type, count */
    case SpvOpTypeMatrix:
      type.kind = instruction->opcode == SpvOpTypeVector ? GSCHED_SPIRV_VECTOR : GSCHED_SPIRV_MATRIX;
      type.element = operands[1];
      type.count = operands[2];
      break;
    case SpvOpTypeArray: /* result, element type, the constant that is its length */
      type.element = operands[1];
      type.length = operands[2];
      type.count = values[type.length];
      break;
    case SpvOpTypeRuntimeArray: /* result, element type */
      type.element = operands[1];
      break;
    case SpvOpTypeStruct: /* result, member types */
      type.kind = GSCHED_SPIRV_STRUCT;
      type.first_member = types->members.len;
      type.count = instruction->n_operands - 1;
      for (guint32 i = 1; i < instruction->n_operands; i++)
        gsched_vector_push (&types->members, (GschedSpirvMember){ .type = operands[i] });
      break;
    default:
      return;
    }
  type.innermost = type.kind == GSCHED_SPIRV_ARRAY ? types->by_id[type.element].innermost : operands[0];
  types->by_id[operands[0]] = type;
  gsched_vector_push (&types->order, operands[0]);
}

static void
read_description (GschedSpirvTypes *types, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  GschedSpirvMember *member;

  if (instruction->opcode == SpvOpDecorate && operands[1] == SpvDecorationArrayStride)
    types->by_id[operands[0]].stride = &operands[2];
  if (instruction->opcode != SpvOpMemberName && instruction->opcode != SpvOpMemberDecorate)
    return;

  member = (GschedSpirvMember *) gsched_spirv_get_member (types, &types->by_id[operands[0]], operands[1]);
  if (instruction->opcode == SpvOpMemberName)
    member->name = gsched_spirv_get_string (instruction, 2);
  else if (operands[2] == SpvDecorationOffset)
    member->offset = &operands[3];
  else if (operands[2] == SpvDecorationMatrixStride)
    member->matrix_stride = operands[3];
  else if (operands[2] == SpvDecorationRowMajor)
    member->is_row_major = TRUE;
  else if (operands[2] == SpvDecorationNonWritable)
    member->forbidden |= GSCHED_ACCESS_WRITE;
  else if (operands[2] == SpvDecorationNonReadable)
    member->forbidden |= GSCHED_ACCESS_READ;
}

guint32
gsched_spirv_member_count_vectors (const GschedSpirvTypes *types, const GschedSpirvMember *member, guint32 *length)
{
  const GschedSpirvType *matrix = &types->by_id[types->by_id[member->type].innermost];
  guint32 n_rows = types->by_id[matrix->element].count;

  gsched_assert (matrix->kind == GSCHED_SPIRV_MATRIX);
  *length = member->is_row_major ? matrix->count : n_rows;
  return member->is_row_major ? n_rows : matrix->count;
}

guint64
gsched_spirv_member_get_extent (const GschedSpirvTypes *types, const GschedSpirvMember *member)
{
  const GschedSpirvType *type = &types->by_id[member->type];
  const GschedSpirvType *innermost = &types->by_id[type->innermost];
  guint32 n_vectors;
  guint32 length;

  if (innermost->kind != GSCHED_SPIRV_MATRIX || type->is_open)
    return type->extent;

  /* The type's extent counts its last matrix as having no padding. */
  n_vectors = gsched_spirv_member_count_vectors (types, member, &length);
  return type->extent - innermost->extent + (guint64) (n_vectors - 1) * member->matrix_stride +
         innermost->data_bytes / n_vectors;
}

/* For a vector, a matrix or an array. */
static void
measure_sequence (const GschedSpirvTypes *types, GschedSpirvType *type)
{
  const GschedSpirvType *element = &types->by_id[type->element];

  type->dtype = element->dtype;
  type->scalars = element->scalars;
  type->data_bytes = gsched_repeat_bytes (type->count, element->data_bytes);
  type->is_specialized = element->is_specialized || types->by_id[type->length].is_specialized;
  type->is_open = element->is_open || type->count == 0;
  type->is_movable = element->is_specialized;
  type->has_opaque = element->has_opaque || element->kind == GSCHED_SPIRV_OPAQUE;
  type->n_fields = element->dtype != NULL ? 1 : gsched_repeat_bytes (type->count, element->n_fields);
  if (type->kind != GSCHED_SPIRV_ARRAY)
    type->extent = type->data_bytes;
  else if (type->count > 0)
    type->extent = gsched_repeat_bytes (type->count - 1, gsched_spirv_read_word (type->stride)) + element->extent;
}

static void
measure_struct (const GschedSpirvTypes *types, GschedSpirvType *type)
{
  for (guint32 i = 0; i < type->count; i++)
    {
      const GschedSpirvMember *member = gsched_spirv_get_member (types, type, i);
      const GschedSpirvType *part = &types->by_id[member->type];
      guint64 end = gsched_spirv_read_word (member->offset) + gsched_spirv_member_get_extent (types, member);

      type->scalars |= part->scalars;
      type->data_bytes = MIN (type->data_bytes + part->data_bytes, GSCHED_MAX_BYTES);
      type->extent = MIN (MAX (type->extent, end), GSCHED_MAX_BYTES);
      type->is_movable |= type->is_specialized || part->is_movable;
      type->is_specialized |= part->is_specialized;
      type->is_open |= part->is_open;
      type->has_opaque |= part->has_opaque || part->kind == GSCHED_SPIRV_OPAQUE;
      type->n_fields = MIN (type->n_fields + part->n_fields, GSCHED_MAX_BYTES);
    }
}

void
gsched_spirv_types_init (GschedSpirvTypes *types, GBytes *code, const guint32 *values)
{
  *types = (GschedSpirvTypes){ .by_id = g_new0 (GschedSpirvType, gsched_spirv_get_id_bound (code)) };

  GSCHED_EACH_INSTRUCTION (instruction, code)
    read_declaration (types, &instruction, values);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    read_description (types, &instruction);

  GSCHED_EACH (id, &types->order)
    {
      GschedSpirvType *type = &types->by_id[*id];

      if (type->kind == GSCHED_SPIRV_SCALAR)
        {
          type->data_bytes = gsched_dtype_size (type->dtype);
          type->extent = type->data_bytes;
          type->n_fields = 1;
          type->scalars = gsched_scalar_bit (type->dtype->kind, type->data_bytes);
        }
      else if (type->kind == GSCHED_SPIRV_STRUCT)
        measure_struct (types, type);
      else if (type->kind != GSCHED_SPIRV_OPAQUE)
        measure_sequence (types, type);
    }
}

void
gsched_spirv_types_clear (GschedSpirvTypes *types)
{
  g_clear_pointer (&types->by_id, g_free);
  gsched_vector_clear (&types->order);
  gsched_vector_clear (&types->members);
}
