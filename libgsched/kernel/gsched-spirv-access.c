/* Traces each load and store back to the buffer variable that its pointer came from, in time linear in the code.
 *
 * A pointer is followed through access chains and copies. A few instructions are known to only read through it, to only
 * write, or to do neither. After any other use, such as an atomic update, a call or a select, its buffer counts as both
 * read and written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-access.h"

#include "base/gsched-enums.h"
#include "kernel/gsched-spirv-ids.h"

/* Whether the result points into the same variable as the instruction's base. Its operands are: type, result, base. */
static gboolean
derives_pointer (SpvOp opcode)
{
  switch ((guint) opcode)
    {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpCopyObject:
      return TRUE;
    default:
      return FALSE;
    }
}

/* Returns an array that has, for the id of each pointer into a buffer, the buffer's variable, and 0 for other ids. */
static guint32 *
find_variables (GBytes *code)
{
  guint32 *variables = g_new0 (guint32, gsched_spirv_get_id_bound (code));

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;

      if (derives_pointer (instruction.opcode))
        variables[operands[1]] = variables[operands[2]];
      if (instruction.opcode != SpvOpVariable) /* type, result, storage class */
        continue;
      if (operands[2] == SpvStorageClassStorageBuffer || operands[2] == SpvStorageClassUniform)
        variables[operands[1]] = operands[1];
    }
  return variables;
}

/* What an instruction does to the memory that its operand @index points to, if that is a pointer. The comment beside an
 * opcode lists its operands. */
static GschedAccess
get_access (SpvOp opcode, guint32 index)
{
  switch ((guint) opcode)
    {
    case SpvOpEntryPoint:
    case SpvOpName:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
    case SpvOpGroupDecorate:
    case SpvOpArrayLength:
    case SpvOpPtrEqual:
    case SpvOpPtrNotEqual:
    case SpvOpPtrDiff:
      return GSCHED_ACCESS_NONE;
    case SpvOpLoad:
    case SpvOpAtomicLoad:
      return GSCHED_ACCESS_READ;
    case SpvOpStore: /* pointer, value; a pointer that is stored as a value is not followed further */
    case SpvOpAtomicStore:
      return index == 0 ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ_WRITE;
    case SpvOpCopyMemory: /* target, source */
    case SpvOpCopyMemorySized:
      return index == 0 ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ;
    default:
      return derives_pointer (opcode) ? GSCHED_ACCESS_NONE : GSCHED_ACCESS_READ_WRITE;
    }
}

guint8 *
gsched_spirv_find_accesses (GBytes *code)
{
  g_auto (GschedSpirvIds) ids = gsched_spirv_find_ids (code);
  /* All pointers are found first, since a phi may name one that is defined after it. */
  g_autofree guint32 *variables = find_variables (code);
  /* No variable has the id 0, so accesses[0] gathers the operands that are no pointer into a buffer. */
  guint8 *accesses = g_new0 (guint8, gsched_spirv_get_id_bound (code));

  GSCHED_EACH_INSTRUCTION (instruction, code)
    for (guint32 i = 0; i < instruction.n_operands; i++)
      if (gsched_spirv_get_kind (&ids, &instruction.operands[i]) == GSCHED_SPIRV_USED_ID)
        accesses[variables[instruction.operands[i]]] |= get_access (instruction.opcode, i);
  return accesses;
}
