/* Strips a module of what is only there for tools. This comes before validation, so it trusts no count and no id.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-strip.h"

#include "kernel/gsched-spirv.h"

/* OpExtInstWithForwardRefsKHR, which older headers lack. It is OpExtInst for debug information on recursive types. */
#define OP_EXT_INST_WITH_FORWARD_REFS 4433

typedef struct
{
  GHashTable *removed; /* the ids of removed instruction sets, and of their instructions' results */
  gboolean has_printf;
} Stripper;

/* Whether each instruction ends within the module, which gsched_spirv_next() takes for granted. */
static gboolean
has_whole_instructions (GBytes *code)
{
  const guint32 *words = g_bytes_get_data (code, NULL);
  gsize n_words = gsched_spirv_count_words (code);
  gsize at = GSCHED_SPIRV_HEADER_WORDS;

  while (at < n_words && words[at] >> SpvWordCountShift > 0)
    at += words[at] >> SpvWordCountShift;
  return at == n_words;
}

/* Gives 0, which is no id, for an operand that is missing. */
static guint32
get_operand (const GschedSpirvInstruction *instruction, guint32 index)
{
  return index < instruction->n_operands ? instruction->operands[index] : 0;
}

/* Gives "" for a text that is missing or has no end. */
static const char *
get_string (const GschedSpirvInstruction *instruction, guint32 index)
{
  if (index >= instruction->n_operands)
    return "";
  if (memchr (&instruction->operands[index], '\0', (instruction->n_operands - index) * sizeof (guint32)) == NULL)
    return "";
  return gsched_spirv_get_string (instruction, index);
}

static gboolean
is_removed_id (const Stripper *stripper, guint32 id)
{
  return g_hash_table_contains (stripper->removed, GUINT_TO_POINTER (id));
}

static void
find_removed_ids (Stripper *stripper, const GschedSpirvInstruction *instruction)
{
  const char *set;

  switch ((guint) instruction->opcode)
    {
    case SpvOpExtInstImport: /* result, name */
      set = get_string (instruction, 1);
      if (g_str_equal (set, "NonSemantic.DebugPrintf"))
        stripper->has_printf = TRUE;
      else if (g_str_has_prefix (set, "NonSemantic.") || g_str_equal (set, "OpenCL.DebugInfo.100"))
        g_hash_table_add (stripper->removed, GUINT_TO_POINTER (get_operand (instruction, 0)));
      break;
    case SpvOpExtInst: /* type, result, set */
    case OP_EXT_INST_WITH_FORWARD_REFS:
      if (is_removed_id (stripper, get_operand (instruction, 2)))
        g_hash_table_add (stripper->removed, GUINT_TO_POINTER (get_operand (instruction, 1)));
      break;
    default:
      break;
    }
}

static gboolean
is_removed_extension (const Stripper *stripper, const char *name)
{
  static const char *const for_tools[] = {
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
    "SPV_KHR_relaxed_extended_instruction",
    NULL,
  };

  if (g_str_equal (name, "SPV_KHR_non_semantic_info"))
    return !stripper->has_printf;
  return g_strv_contains (for_tools, name);
}

static gboolean
is_hlsl_decoration (guint32 decoration)
{
  return decoration == SpvDecorationCounterBuffer || decoration == SpvDecorationUserSemantic ||
         decoration == SpvDecorationUserTypeGOOGLE;
}

/* The comment beside an opcode lists its operands. */
static gboolean
is_removed (const Stripper *stripper, const GschedSpirvInstruction *instruction)
{
  switch ((guint) instruction->opcode)
    {
    case SpvOpExtension: /* name */
      return is_removed_extension (stripper, get_string (instruction, 0));
    case SpvOpExtInstImport: /* result */
    case SpvOpName:          /* target */
      return is_removed_id (stripper, get_operand (instruction, 0));
    case SpvOpExtInst: /* type, result */
    case OP_EXT_INST_WITH_FORWARD_REFS:
      return is_removed_id (stripper, get_operand (instruction, 1));
    case SpvOpDecorate: /* target, decoration */
    case SpvOpDecorateId:
    case SpvOpDecorateString:
      return is_removed_id (stripper, get_operand (instruction, 0)) ||
             is_hlsl_decoration (get_operand (instruction, 1));
    case SpvOpMemberDecorate: /* type, member, decoration */
    case SpvOpMemberDecorateString:
      return is_hlsl_decoration (get_operand (instruction, 2));
    default:
      return FALSE;
    }
}

GBytes *
gsched_spirv_strip (GBytes *code)
{
  g_autoptr (GHashTable) removed = g_hash_table_new (NULL, NULL);
  Stripper stripper = { .removed = removed };
  guint32 *words;
  gsize n_words = GSCHED_SPIRV_HEADER_WORDS;

  /* The validator says what is wrong with it. */
  if (!has_whole_instructions (code))
    return g_bytes_ref (code);

  GSCHED_EACH_INSTRUCTION (instruction, code)
    find_removed_ids (&stripper, &instruction);

  words = g_memdup2 (g_bytes_get_data (code, NULL), g_bytes_get_size (code));
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (is_removed (&stripper, &instruction))
        continue;
      memcpy (&words[n_words], instruction.operands - 1, (1 + instruction.n_operands) * sizeof *words);
      /* Every validator and driver knows the languages up to HLSL. */
      if (instruction.opcode == SpvOpSource && get_operand (&instruction, 0) > SpvSourceLanguageHLSL)
        words[n_words + 1] = SpvSourceLanguageUnknown;
      n_words += 1 + instruction.n_operands;
    }
  return g_bytes_new_take (words, n_words * sizeof *words);
}
