/* Finds the ids in a module with the parser of SPIRV-Tools, which has the grammar of each instruction.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-ids.h"

#include "kernel/gsched-spirv-tools.h"

static GschedSpirvWordKind
classify (spv_operand_type_t type)
{
  switch ((guint) type)
    {
    case SPV_OPERAND_TYPE_RESULT_ID:
      return GSCHED_SPIRV_RESULT;
    case SPV_OPERAND_TYPE_ID:
    case SPV_OPERAND_TYPE_TYPE_ID:
    case SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID:
    case SPV_OPERAND_TYPE_SCOPE_ID:
      return GSCHED_SPIRV_USED_ID;
    default:
      return GSCHED_SPIRV_LITERAL;
    }
}

/* @data points to the place for the kind of the instruction's first word, which this moves on. */
static spv_result_t
classify_operands (void *data, const spv_parsed_instruction_t *instruction)
{
  guint8 **kinds = data;

  for (guint i = 0; i < instruction->num_operands; i++)
    (*kinds)[instruction->operands[i].offset] = classify (instruction->operands[i].type);
  *kinds += instruction->num_words;
  return SPV_SUCCESS;
}

GschedSpirvIds
gsched_spirv_find_ids (GBytes *code)
{
  gsize n_words = gsched_spirv_count_words (code);
  GschedSpirvIds ids = { .words = g_bytes_get_data (code, NULL), .kinds = g_new0 (guint8, n_words) };
  guint8 *next = ids.kinds + GSCHED_SPIRV_HEADER_WORDS;
  spv_context context = spvContextCreate (SPV_ENV_VULKAN_1_3);

  spvBinaryParse (context, (void *) &next, ids.words, n_words, NULL, classify_operands, NULL);
  spvContextDestroy (context);
  gsched_assert (next == ids.kinds + n_words);
  return ids;
}
