/* Rewrites the few instructions in which the two dialects of cooperative matrices differ.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-matrices.h"

#include "kernel/gsched-spirv.h"

/* Older headers lack these. */
#define CAPABILITY_MATRIX 6022
#define OP_TYPE_MATRIX ((SpvOp) 4456)
#define OP_LOAD ((SpvOp) 4457)
#define OP_STORE ((SpvOp) 4458)
#define OP_MULTIPLY_ADD ((SpvOp) 4459)
#define OP_LENGTH ((SpvOp) 4460)
#define USE_LEFT 0
#define USE_RIGHT 1
#define USE_ACCUMULATOR 2

typedef struct
{
  GschedIndices module;
  guint8 *is_true;       /* by id */
  guint32 depth;         /* the id of the specialization constant */
  guint32 unsigned_type; /* 0 until it is declared */
  guint32 first_number;  /* the ids from here on are the constants 0, 1 and 2, which are uses and layouts */
} Translator;

static void
note (Translator *translator, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;

  if (instruction->opcode == SpvOpDecorate && operands[1] == SpvDecorationSpecId)
    translator->depth = operands[0];
  if (instruction->opcode == SpvOpConstantTrue)
    translator->is_true[operands[1]] = TRUE;

  /* The scope of a matrix is such an integer, so these come before its type. */
  if (instruction->opcode == SpvOpTypeInt && operands[1] == 32 && operands[2] == 0)
    {
      translator->unsigned_type = operands[0];
      for (guint32 number = 0; number <= USE_ACCUMULATOR; number++)
        gsched_spirv_emit (&translator->module, SpvOpConstant,
                           (const guint32[]){ operands[0], translator->first_number + number, number }, 3);
    }
}

static guint32
find_use (const Translator *translator, const GschedSpirvInstruction *type)
{
  guint32 rows = type->operands[3];
  guint32 columns = type->operands[4];

  if (columns == translator->depth)
    return USE_LEFT;
  return rows == translator->depth ? USE_RIGHT : USE_ACCUMULATOR;
}

/* Changes the copy of an instruction, which is the last in the module, and returns its opcode. */
static SpvOp
translate (Translator *translator, const GschedSpirvInstruction *instruction)
{
  guint32 *operands = &translator->module.data[translator->module.len - instruction->n_operands];
  guint at = instruction->opcode == SpvOpCooperativeMatrixLoadNV ? 3 : 2;

  switch ((guint) instruction->opcode)
    {
    case SpvOpCapability:
      if (operands[0] == SpvCapabilityCooperativeMatrixNV)
        operands[0] = CAPABILITY_MATRIX;
      return SpvOpCapability;

    case SpvOpTypeCooperativeMatrixNV: /* result, component type, scope, rows, columns */
      gsched_assert (translator->unsigned_type != 0);
      gsched_vector_push (&translator->module, translator->first_number + find_use (translator, instruction));
      return OP_TYPE_MATRIX;

    /* The stride and whether it is column-major become the layout and the stride. */
    case SpvOpCooperativeMatrixLoadNV:
    case SpvOpCooperativeMatrixStoreNV:
      operands[at] = translator->first_number + translator->is_true[instruction->operands[at + 1]];
      operands[at + 1] = instruction->operands[at];
      return instruction->opcode == SpvOpCooperativeMatrixLoadNV ? OP_LOAD : OP_STORE;

    case SpvOpCooperativeMatrixMulAddNV:
      return OP_MULTIPLY_ADD;
    case SpvOpCooperativeMatrixLengthNV:
      return OP_LENGTH;
    default:
      return instruction->opcode;
    }
}

static gboolean
is_old_extension (const GschedSpirvInstruction *instruction)
{
  return instruction->opcode == SpvOpExtension &&
         g_str_equal (gsched_spirv_get_string (instruction, 0), "SPV_NV_cooperative_matrix");
}

GBytes *
gsched_spirv_translate_matrices (GBytes *code)
{
  static const union
  {
    char text[28];
    guint32 words[7];
  } extension = { "SPV_KHR_cooperative_matrix" };
  guint32 n_ids = gsched_spirv_get_id_bound (code);
  g_autofree guint8 *is_true = g_new0 (guint8, n_ids);
  Translator translator = { .is_true = is_true, .first_number = n_ids };
  GschedIndices *module = &translator.module;

  gsched_spirv_append (module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  module->data[GSCHED_SPIRV_ID_BOUND] += USE_ACCUMULATOR + 1;
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      guint32 start = module->len;
      SpvOp opcode;

      if (is_old_extension (&instruction))
        {
          gsched_spirv_emit (module, SpvOpExtension, extension.words, G_N_ELEMENTS (extension.words));
          continue;
        }

      gsched_spirv_emit (module, instruction.opcode, instruction.operands, instruction.n_operands);
      opcode = translate (&translator, &instruction);
      module->data[start] = (module->len - start) << SpvWordCountShift | opcode;
      note (&translator, &instruction);
    }
  return g_bytes_new_take (module->data, module->len * sizeof (guint32));
}
