/* Counts the uses of each id, and removes declarations that have none. It goes from the last to the first, since a
 * declaration uses only earlier ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-prune.h"

#include "kernel/gsched-spirv-features.h"
#include "kernel/gsched-spirv-ids.h"

typedef struct
{
  GschedSpirvIds ids;
  gint32 *n_uses;     /* by id */
  guint8 *is_removed; /* by id */
  gboolean has_cube_arrays;
} Pruner;

/* Whether the instruction only describes the id that is its first operand. */
static gboolean
is_description (SpvOp opcode)
{
  switch ((guint) opcode)
    {
    case SpvOpName:
    case SpvOpMemberName:
    case SpvOpDecorate:
    case SpvOpDecorateString:
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
      return TRUE;
    default:
      return FALSE;
    }
}

static gboolean
has_targets (SpvOp opcode)
{
  return opcode == SpvOpEntryPoint || opcode == SpvOpGroupDecorate;
}

/* The id that @instruction declares, if it is a binding or may be part of a binding's type; else 0. */
static guint32
get_removable (const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;

  switch ((guint) instruction->opcode)
    {
    case SpvOpVariable: /* type, result, storage class */
      if (operands[2] == SpvStorageClassUniformConstant || operands[2] == SpvStorageClassUniform ||
          operands[2] == SpvStorageClassStorageBuffer)
        return operands[1];
      return 0;
    case SpvOpTypePointer:
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
    case SpvOpTypeImage:
    case SpvOpTypeSampledImage:
    case SpvOpTypeAccelerationStructureKHR:
      return operands[0];
    default:
      return 0;
    }
}

static void
add_uses (Pruner *pruner, const GschedSpirvInstruction *instruction, gint32 change)
{
  for (guint32 i = 0; i < instruction->n_operands; i++)
    if (gsched_spirv_get_kind (&pruner->ids, &instruction->operands[i]) == GSCHED_SPIRV_USED_ID)
      pruner->n_uses[instruction->operands[i]] += change;
}

static void
find_removed (Pruner *pruner, GBytes *code)
{
  GSCHED_VECTOR (GschedSpirvInstruction) candidates = { 0 };

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (!is_description (instruction.opcode) && !has_targets (instruction.opcode))
        add_uses (pruner, &instruction, 1);
      if (get_removable (&instruction) != 0)
        gsched_vector_push (&candidates, instruction);
    }

  for (guint32 i = candidates.len; i-- > 0;)
    {
      const GschedSpirvInstruction *candidate = &candidates.data[i];
      guint32 id = get_removable (candidate);

      pruner->is_removed[id] = pruner->n_uses[id] == 0;
      if (pruner->is_removed[id])
        add_uses (pruner, candidate, -1);
      else if (candidate->opcode == SpvOpTypeImage) /* result, scalar, dimensionality, depth, arrayed */
        pruner->has_cube_arrays |= candidate->operands[2] == SpvDimCube && candidate->operands[4] != 0;
    }
  gsched_vector_clear (&candidates);
}

static gboolean
stays (const Pruner *pruner, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;

  if (instruction->opcode == SpvOpCapability)
    {
      if (operands[0] == SpvCapabilityImageCubeArray || operands[0] == SpvCapabilitySampledCubeArray)
        return pruner->has_cube_arrays;
      return !gsched_spirv_capability_is_pruned (operands[0]);
    }
  if (instruction->opcode == SpvOpExtension)
    return strstr (gsched_spirv_get_string (instruction, 0), "_ray_") == NULL;
  if (is_description (instruction->opcode))
    return !pruner->is_removed[operands[0]];
  return !pruner->is_removed[get_removable (instruction)];
}

/* An entry point and a group decoration list ids, of which only some may stay. */
static void
copy_instruction (const Pruner *pruner, const GschedSpirvInstruction *instruction, GschedIndices *module)
{
  guint32 start = module->len;

  gsched_vector_push (module, 0);
  for (guint32 i = 0; i < instruction->n_operands; i++)
    {
      const guint32 *operand = &instruction->operands[i];
      gboolean is_id = gsched_spirv_get_kind (&pruner->ids, operand) == GSCHED_SPIRV_USED_ID;

      if (!is_id || !pruner->is_removed[*operand])
        gsched_vector_push (module, *operand);
    }
  module->data[start] = (module->len - start) << SpvWordCountShift | instruction->opcode;
}

GBytes *
gsched_spirv_prune (GBytes *code)
{
  guint32 bound = gsched_spirv_get_id_bound (code);
  g_autofree gint32 *n_uses = g_new0 (gint32, bound);
  g_autofree guint8 *is_removed = g_new0 (guint8, bound);
  Pruner pruner = { .ids = gsched_spirv_find_ids (code), .n_uses = n_uses, .is_removed = is_removed };
  GschedIndices module = { 0 };

  find_removed (&pruner, code);
  gsched_spirv_append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (stays (&pruner, &instruction))
      copy_instruction (&pruner, &instruction, &module);

  gsched_spirv_ids_clear (&pruner.ids);
  return g_bytes_new_take (module.data, module.len * sizeof (guint32));
}
