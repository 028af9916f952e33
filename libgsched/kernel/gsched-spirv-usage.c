/* Finds the signs of gsched-spirv-usage.h.
 *
 * It follows a loaded value for one instruction only. Whatever goes further counts as computed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-usage.h"

#include "kernel/gsched-spirv-ids.h"

/* What is known about one id. */
typedef struct
{
  guint32 n_mentions; /* in the functions, its definition included */
  guint32 variable;   /* that a pointer leads into, or 0 */
  guint32 source;     /* the variable that a value was loaded from, or 0 */
  gboolean is_constant;
  gboolean is_zero;
  gboolean is_one;
  gboolean is_from_bool;
  gboolean is_float;     /* for the result of any instruction in a function */
  gboolean is_explained; /* a loaded value whose only use is a comparison with zero, or a store to a buffer */
} Value;

static gboolean
works_on_bits (SpvOp opcode)
{
  switch ((guint) opcode)
    {
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic:
    case SpvOpShiftLeftLogical:
    case SpvOpBitwiseOr:
    case SpvOpBitwiseXor:
    case SpvOpBitwiseAnd:
    case SpvOpNot:
    case SpvOpBitFieldInsert:
    case SpvOpBitFieldSExtract:
    case SpvOpBitFieldUExtract:
    case SpvOpBitReverse:
    case SpvOpBitCount:
      return TRUE;
    default:
      return FALSE;
    }
}

static void
count_mentions (GBytes *code, const GschedSpirvTypes *types, Value *values)
{
  g_auto (GschedSpirvIds) ids = gsched_spirv_find_ids (code);
  gboolean is_in_functions = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;

      is_in_functions |= instruction.opcode == SpvOpFunction;
      if (!is_in_functions || instruction.opcode == SpvOpLine)
        continue;
      for (guint32 i = 0; i < instruction.n_operands; i++)
        if (gsched_spirv_get_kind (&ids, &operands[i]) != GSCHED_SPIRV_LITERAL)
          values[operands[i]].n_mentions++;

      /* A result that comes second follows its type. */
      if (instruction.n_operands >= 2 && gsched_spirv_get_kind (&ids, &operands[1]) == GSCHED_SPIRV_RESULT)
        {
          const GschedDtype *dtype = types->by_id[operands[0]].dtype;

          values[operands[1]].is_float |= dtype != NULL && dtype->kind == GSCHED_NUMBER_FLOAT;
        }
    }
}

/* Whether @value was loaded from a buffer, and has a single use. */
static gboolean
is_used_once (const Value *value)
{
  return value->source != 0 && value->n_mentions == 2;
}

static void
read_store (const Value *pointer, Value *stored, guint8 *usages)
{
  if (pointer->variable == 0)
    return;
  if (stored->is_from_bool)
    usages[pointer->variable] |= GSCHED_USAGE_BOOLEAN;
  else if (is_used_once (stored))
    stored->is_explained = TRUE;
  else if (!stored->is_constant)
    usages[pointer->variable] |= GSCHED_USAGE_COMPUTED;
}

/* The comment beside an opcode lists its operands. */
static void
read_instruction (const GschedSpirvInstruction *instruction, Value *values, guint8 *usages)
{
  const guint32 *operands = instruction->operands;

  switch ((guint) instruction->opcode)
    {
    case SpvOpConstant: /* type, result, value */
      values[operands[1]].is_constant = TRUE;
      values[operands[1]].is_zero = operands[2] == 0;
      values[operands[1]].is_one = operands[2] == 1;
      break;
    case SpvOpConstantComposite: /* type, result, parts; the first part stands for all */
      if (instruction->n_operands > 2)
        values[operands[1]] = values[operands[2]];
      break;
    case SpvOpVariable: /* type, result, storage class */
      if (operands[2] == SpvStorageClassStorageBuffer || operands[2] == SpvStorageClassUniform)
        values[operands[1]].variable = operands[1];
      break;
    case SpvOpAccessChain: /* type, result, base */
    case SpvOpInBoundsAccessChain:
      values[operands[1]].variable = values[operands[2]].variable;
      break;
    case SpvOpLoad: /* type, result, pointer */
      values[operands[1]].source = values[operands[2]].variable;
      break;
    case SpvOpINotEqual: /* type, result, left, right */
      if (is_used_once (&values[operands[2]]) && values[operands[3]].is_zero)
        {
          values[operands[2]].is_explained = TRUE;
          usages[values[operands[2]].source] |= GSCHED_USAGE_BOOLEAN;
        }
      break;
    case SpvOpSelect: /* type, result, condition, if true, if false */
      values[operands[1]].is_from_bool = values[operands[3]].is_one && values[operands[4]].is_zero;
      break;
    case SpvOpStore: /* pointer, value */
      read_store (&values[operands[0]], &values[operands[1]], usages);
      break;
    default:
      /* An atomic operation has a type, a result and a pointer. */
      if (instruction->opcode >= SpvOpAtomicExchange && instruction->opcode <= SpvOpAtomicXor)
        usages[values[operands[2]].variable] |= GSCHED_USAGE_COMPUTED;
    }
}

guint8 *
gsched_spirv_find_usages (GBytes *code, const GschedSpirvTypes *types)
{
  guint32 bound = gsched_spirv_get_id_bound (code);
  g_autofree Value *values = g_new0 (Value, bound);
  guint8 *usages = g_new0 (guint8, bound);
  GschedUsage of_module = 0;

  count_mentions (code, types, values);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;

      read_instruction (&instruction, values, usages);
      if (works_on_bits (instruction.opcode))
        of_module |= GSCHED_USAGE_BITS;
      if (instruction.opcode == SpvOpBitcast && values[operands[1]].is_float != values[operands[2]].is_float)
        of_module |= GSCHED_USAGE_FLOAT_BITS;
    }

  for (guint32 id = 1; id < bound; id++)
    {
      usages[id] |= of_module;
      if (values[id].n_mentions > 0)
        usages[id] |= GSCHED_USAGE_NAMED;
      if (values[id].source != 0 && !values[id].is_explained)
        usages[values[id].source] |= GSCHED_USAGE_COMPUTED;
    }
  return usages;
}
