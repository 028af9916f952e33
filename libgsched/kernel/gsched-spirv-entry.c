/* Cuts one entry point out of a module: marks each id that it needs, directly or through others, and copies the
 * instructions that define or describe those.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-entry.h"

#include "base/gsched-base.h"
#include "kernel/gsched-spirv-ids.h"

#define SPIRV_VERSION_1_4 0x00010400

typedef struct
{
  GBytes *code;
  GschedSpirvIds ids;
  GschedSpirvInstruction entry_point;  /* the chosen OpEntryPoint: execution model, function, name, variables */
  GschedSpirvInstruction *definitions; /* by id */
  guint8 *is_needed;                   /* by id */
  GSCHED_VECTOR (guint32) pending;     /* needed ids whose definitions are still to be looked at */
  guint32 workgroup_size;              /* the constant that stays the built-in WorkgroupSize, or 0 */
} Extractor;

static gboolean
is_compute_entry_point (const GschedSpirvInstruction *instruction)
{
  return instruction->opcode == SpvOpEntryPoint && instruction->operands[0] == SpvExecutionModelGLCompute;
}

char **
gsched_spirv_list_entry_points (GBytes *code)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (is_compute_entry_point (&instruction))
      g_strv_builder_add (names, gsched_spirv_get_string (&instruction, 2));
  return g_strv_builder_end (names);
}

/* The id that @instruction defines, or 0. It is the first operand, or the second after a type. */
static guint32
get_result (const Extractor *extractor, const GschedSpirvInstruction *instruction)
{
  for (guint32 i = 0; i < MIN (instruction->n_operands, 2); i++)
    if (gsched_spirv_get_kind (&extractor->ids, &instruction->operands[i]) == GSCHED_SPIRV_RESULT)
      return instruction->operands[i];
  return 0;
}

static void
need (Extractor *extractor, guint32 id)
{
  if (id == 0 || extractor->is_needed[id])
    return;
  extractor->is_needed[id] = TRUE;
  gsched_vector_push (&extractor->pending, id);
}

static void
need_operands_from (Extractor *extractor, const GschedSpirvInstruction *instruction, guint32 first)
{
  for (guint32 i = first; i < instruction->n_operands; i++)
    if (gsched_spirv_get_kind (&extractor->ids, &instruction->operands[i]) != GSCHED_SPIRV_LITERAL)
      need (extractor, instruction->operands[i]);
}

/* Goes on until all that the needed ids refer to is needed too. A function refers to all in its body. */
static void
need_dependencies (Extractor *extractor)
{
  while (extractor->pending.len > 0)
    {
      GschedSpirvInstruction instruction = extractor->definitions[extractor->pending.data[--extractor->pending.len]];

      need_operands_from (extractor, &instruction, 0);
      if (instruction.opcode == SpvOpFunction)
        while (gsched_spirv_next (&instruction) && instruction.opcode != SpvOpFunctionEnd)
          need_operands_from (extractor, &instruction, 0);
    }
}

static gboolean
is_own_mode (const Extractor *extractor, const GschedSpirvInstruction *instruction)
{
  gboolean is_mode = instruction->opcode == SpvOpExecutionMode || instruction->opcode == SpvOpExecutionModeId;

  return is_mode && instruction->operands[0] == extractor->entry_point.operands[1];
}

static gboolean
decorates_workgroup_size (const GschedSpirvInstruction *instruction)
{
  return instruction->opcode == SpvOpDecorate && instruction->operands[1] == SpvDecorationBuiltIn &&
         instruction->operands[2] == SpvBuiltInWorkgroupSize;
}

/* Whether the vector @id has three constants whose values, or defaults, are @sides. */
static gboolean
has_sides (const Extractor *extractor, guint32 id, const guint32 sides[3])
{
  const GschedSpirvInstruction *vector = &extractor->definitions[id]; /* type, result, parts */

  if (vector->opcode != SpvOpConstantComposite && vector->opcode != SpvOpSpecConstantComposite)
    return FALSE;
  if (vector->n_operands != 2 + 3)
    return FALSE;
  for (guint axis = 0; axis < 3; axis++)
    {
      const GschedSpirvInstruction *side = &extractor->definitions[vector->operands[2 + axis]];
      gboolean is_number = side->opcode == SpvOpConstant || side->opcode == SpvOpSpecConstant;

      if (!is_number || side->operands[2] != sides[axis])
        return FALSE;
    }
  return TRUE;
}

/* A constant that is decorated as WorkgroupSize overrides the LocalSize of every entry point. A module that was linked
 * from several has one from each, though. Then the entry point's own is the one that repeats its LocalSize. */
static guint32
choose_workgroup_size (const Extractor *extractor)
{
  const guint32 *local_size = NULL;
  guint n_found = 0;
  guint32 last = 0;
  guint32 own = 0;

  GSCHED_EACH_INSTRUCTION (instruction, extractor->code)
    {
      if (is_own_mode (extractor, &instruction) && instruction.operands[1] == SpvExecutionModeLocalSize)
        local_size = &instruction.operands[2];
      if (!decorates_workgroup_size (&instruction))
        continue;

      n_found++;
      last = instruction.operands[0];
      /* Of two with the same sides, the one that the entry point's code uses is better. */
      if (local_size != NULL && has_sides (extractor, last, local_size) && !extractor->is_needed[own])
        own = last;
    }
  return n_found > 1 && local_size != NULL ? own : last;
}

static gboolean
is_variable_in (const GschedSpirvInstruction *instruction, SpvStorageClass storage_class)
{
  return instruction->opcode == SpvOpVariable && instruction->operands[2] == storage_class;
}

static void
need_interface (Extractor *extractor)
{
  gboolean keeps_variables = extractor->ids.words[GSCHED_SPIRV_VERSION] < SPIRV_VERSION_1_4;
  gboolean has_push_constants = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, extractor->code)
    if (is_variable_in (&instruction, SpvStorageClassPushConstant))
      has_push_constants |= extractor->is_needed[instruction.operands[1]];

  GSCHED_EACH_INSTRUCTION (instruction, extractor->code)
    {
      gboolean is_binding = is_variable_in (&instruction, SpvStorageClassStorageBuffer) ||
                            is_variable_in (&instruction, SpvStorageClassUniformConstant) ||
                            is_variable_in (&instruction, SpvStorageClassUniform);
      /* Another's block must not take the place of the entry point's own. */
      gboolean is_spare_block = !has_push_constants && is_variable_in (&instruction, SpvStorageClassPushConstant);

      if (keeps_variables && (is_binding || is_spare_block))
        need (extractor, instruction.operands[1]);
      if (instruction.opcode == SpvOpDecorate && instruction.operands[1] == SpvDecorationSpecId)
        need (extractor, instruction.operands[0]);
    }
}

static void
find_needed (Extractor *extractor, gboolean keeps_interface)
{
  GSCHED_EACH_INSTRUCTION (instruction, extractor->code)
    {
      gboolean always_stays = instruction.opcode == SpvOpString || instruction.opcode == SpvOpDecorationGroup ||
                              instruction.opcode == SpvOpGroupMemberDecorate;

      extractor->definitions[get_result (extractor, &instruction)] = instruction;
      if (always_stays || is_own_mode (extractor, &instruction))
        need_operands_from (extractor, &instruction, 0);
      if (instruction.opcode == SpvOpDecorateId)
        need_operands_from (extractor, &instruction, 1);
    }
  need_operands_from (extractor, &extractor->entry_point, 0);
  need_dependencies (extractor);

  /* These two depend on what the entry point itself uses. */
  extractor->workgroup_size = choose_workgroup_size (extractor);
  need (extractor, extractor->workgroup_size);
  if (keeps_interface)
    need_interface (extractor);
  need_dependencies (extractor);
}

/* @instruction is outside any function's body. */
static gboolean
stays (const Extractor *extractor, const GschedSpirvInstruction *instruction)
{
  guint32 result = get_result (extractor, instruction);

  if (decorates_workgroup_size (instruction))
    return instruction->operands[0] == extractor->workgroup_size;

  switch ((guint) instruction->opcode)
    {
    case SpvOpEntryPoint:
      return instruction->operands == extractor->entry_point.operands;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
      return is_own_mode (extractor, instruction);
    case SpvOpName: /* target, ... */
    case SpvOpMemberName:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
    case SpvOpTypeForwardPointer:
      return extractor->is_needed[instruction->operands[0]];
    default:
      return result == 0 || extractor->is_needed[result];
    }
}

/* Returns the number of words that it has written. */
static guint32
copy_instruction (const Extractor *extractor, const GschedSpirvInstruction *instruction, guint32 *words)
{
  guint32 n_words = 1;

  /* OpGroupDecorate has a list of targets, of which only some may stay. */
  for (guint32 i = 0; i < instruction->n_operands; i++)
    if (instruction->opcode != SpvOpGroupDecorate || extractor->is_needed[instruction->operands[i]])
      words[n_words++] = instruction->operands[i];
  words[0] = n_words << SpvWordCountShift | instruction->opcode;
  return n_words;
}

static GBytes *
copy_needed (const Extractor *extractor)
{
  guint32 *words = g_memdup2 (extractor->ids.words, g_bytes_get_size (extractor->code));
  gsize n_words = GSCHED_SPIRV_HEADER_WORDS;
  guint32 function = 0; /* that the instruction is in */

  GSCHED_EACH_INSTRUCTION (instruction, extractor->code)
    {
      if (instruction.opcode == SpvOpFunction)
        function = instruction.operands[1];
      if (function != 0 ? extractor->is_needed[function] : stays (extractor, &instruction))
        n_words += copy_instruction (extractor, &instruction, &words[n_words]);
    }
  return g_bytes_new_take (words, n_words * sizeof *words);
}

GBytes *
gsched_spirv_extract_entry_point (GBytes *code, const char *name, gboolean keeps_interface)
{
  Extractor extractor = { .code = code };
  guint n_entry_points = 0;
  GBytes *extracted;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (instruction.opcode == SpvOpEntryPoint)
        n_entry_points++;
      if (is_compute_entry_point (&instruction) && g_str_equal (gsched_spirv_get_string (&instruction, 2), name))
        extractor.entry_point = instruction;
    }
  gsched_assert (extractor.entry_point.operands != NULL);
  if (n_entry_points == 1)
    return g_bytes_ref (code);

  extractor.ids = gsched_spirv_find_ids (code);
  extractor.definitions = g_new0 (GschedSpirvInstruction, gsched_spirv_get_id_bound (code));
  extractor.is_needed = g_new0 (guint8, gsched_spirv_get_id_bound (code));
  find_needed (&extractor, keeps_interface);
  extracted = copy_needed (&extractor);

  gsched_vector_clear (&extractor.pending);
  g_free (extractor.is_needed);
  g_free (extractor.definitions);
  gsched_spirv_ids_clear (&extractor.ids);
  return extracted;
}
