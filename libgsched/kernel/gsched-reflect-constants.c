/* Lists a shader's specialization constants with their default values.
 *
 * A module gives them no layout, so gsched makes one: a block with a slot for each constant id.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-reflector.h"

#include "kernel/gsched-spirv.h"

/* A slot holds the largest scalar. */
#define SLOT_BYTES 8

/* Writes the default of the constant that has the SPIR-V id @id into @slot. False leaves the slot as it is. */
static void
read_default (GBytes *code, guint32 id, guint8 *slot)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      /* A constant's operands are its type, its result, and the words of its value. */
      const guint32 *operands = instruction.operands;

      if (instruction.opcode == SpvOpFunction)
        break;
      if (instruction.opcode == SpvOpSpecConstantTrue && operands[1] == id)
        slot[0] = 1;
      if (instruction.opcode == SpvOpSpecConstant && operands[1] == id)
        memcpy (slot, &operands[2], MIN ((instruction.n_operands - 2) * sizeof (guint32), SLOT_BYTES));
    }
}

/* GLSL gives the constants of local_size_x_id and its siblings no name, so they get these. NULL for any other. */
static const char *
name_workgroup_constant (const GschedReflector *reflector, guint32 id)
{
  static const char *const names[] = { "local_size_x", "local_size_y", "local_size_z" };
  spvc_specialization_constant axes[3];

  spvc_compiler_get_work_group_size_specialization_constants (reflector->compiler, &axes[0], &axes[1], &axes[2]);
  for (guint axis = 0; axis < 3; axis++)
    if (axes[axis].id == id)
      return names[axis];
  return NULL;
}

/* The offset of the slot for @constant_id, or GSCHED_NONE if it has none yet. */
static guint32
find_slot (const GschedLayout *constants, guint32 constant_id)
{
  GSCHED_EACH (field, &constants->fields)
    if (field->id == constant_id)
      return field->offsets.data[0];
  return GSCHED_NONE;
}

static gboolean
add_constant (const GschedReflector *reflector,
              const spvc_specialization_constant *constant,
              GschedLayout *constants,
              guint8 *defaults,
              GError **error)
{
  spvc_type_id type = spvc_constant_get_type (spvc_compiler_get_constant_handle (reflector->compiler, constant->id));
  const char *name = spvc_compiler_get_name (reflector->compiler, constant->id);
  gboolean has_name = name[0] != '\0';
  guint32 offset = find_slot (constants, constant->constant_id);
  gboolean is_new_slot = offset == GSCHED_NONE;
  GschedField field = {
    .dtype = gsched_reflect_dtype (gsched_reflector_get_type (reflector, type)),
    .id = constant->constant_id,
  };

  if (field.dtype == NULL)
    return gsched_fail (error, UNSUPPORTED, "Specialization constant %u is not a number", field.id);

  /* Constants with one id share a slot, as when "local_size_x_id = 0" meets "layout (constant_id = 0) const uint N".
   * The default that holds is then the named one's, since that is the one that the author wrote. */
  if (is_new_slot)
    {
      offset = constants->bytes;
      constants->bytes += SLOT_BYTES;
    }
  if (is_new_slot || has_name)
    read_default (reflector->code, constant->id, defaults + offset);

  if (!has_name)
    name = name_workgroup_constant (reflector, constant->id);
  field.name = gsched_reflect_name_or_number (name, field.id);
  gsched_vector_push (&field.offsets, offset);
  gsched_vector_push (&constants->fields, field);
  return TRUE;
}

gboolean
gsched_reflect_constants (const GschedReflector *reflector, GschedLayout *constants, guint8 **defaults, GError **error)
{
  const spvc_specialization_constant *list;
  size_t count;
  spvc_result result = spvc_compiler_get_specialization_constants (reflector->compiler, &list, &count);

  gsched_assert (constants->fields.len == 0);

  if (!gsched_reflector_check (reflector, result, error))
    return FALSE;

  /* The spare byte keeps the block from being NULL where there is no constant. */
  *defaults = g_malloc0 (count * SLOT_BYTES + 1);
  for (gsize i = 0; i < count; i++)
    if (!add_constant (reflector, &list[i], constants, *defaults, error))
      return FALSE;

  gsched_assert (constants->bytes <= count * SLOT_BYTES);
  return TRUE;
}
