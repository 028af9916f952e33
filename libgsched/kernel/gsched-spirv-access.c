/* Traces each load and store back to the buffer variable that its pointer came from, in time linear in the code.
 *
 * A pointer is followed through access chains and copies. One that goes where it is not followed, such as into a
 * function or a select, has escaped, and its buffer counts as both read and written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-access.h"

#include "base/gsched-enums.h"
#include "kernel/gsched-spirv.h"

/* Both arrays have an element for each id. No variable has the id 0, so accesses[0] gathers those to other memory. */
typedef struct
{
  guint32 id_bound;
  guint32 *variables; /* for a pointer into a buffer, the buffer's variable; else 0 */
  guint8 *accesses;   /* for a buffer's variable, its GschedAccess so far */
} Tracer;

/* @pointer may be any operand: one that is no pointer into a buffer has no effect. */
static void
add_access (Tracer *tracer, guint32 pointer, GschedAccess access)
{
  if (pointer < tracer->id_bound)
    tracer->accesses[tracer->variables[pointer]] |= access;
}

static void
escape (Tracer *tracer, guint32 pointer)
{
  add_access (tracer, pointer, GSCHED_ACCESS_READ_WRITE);
}

static void
escape_operands_from (Tracer *tracer, const GschedSpirvInstruction *instruction, guint32 first)
{
  for (guint32 i = first; i < instruction->n_operands; i++)
    escape (tracer, instruction->operands[i]);
}

static gboolean
is_atomic_update (SpvOp opcode)
{
  gboolean is_in_core = opcode >= SpvOpAtomicExchange && opcode <= SpvOpAtomicXor;

  return is_in_core || opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT;
}

/* The comment beside an opcode lists its operands. */
static void
trace (Tracer *tracer, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;

  switch ((guint) instruction->opcode)
    {
    /* Where pointers come from. */
    case SpvOpVariable: /* type, result, storage class, initialiser */
      if (operands[2] == SpvStorageClassStorageBuffer || operands[2] == SpvStorageClassUniform)
        tracer->variables[operands[1]] = operands[1];
      escape_operands_from (tracer, instruction, 3);
      break;
    case SpvOpAccessChain: /* type, result, base, ... */
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpCopyObject:
      tracer->variables[operands[1]] = tracer->variables[operands[2]];
      break;

    /* Where they are used. */
    case SpvOpLoad: /* type, result, pointer */
    case SpvOpAtomicLoad:
      add_access (tracer, operands[2], GSCHED_ACCESS_READ);
      break;
    case SpvOpStore: /* pointer, value */
      add_access (tracer, operands[0], GSCHED_ACCESS_WRITE);
      escape (tracer, operands[1]);
      break;
    case SpvOpAtomicStore: /* pointer, ... */
      add_access (tracer, operands[0], GSCHED_ACCESS_WRITE);
      break;
    case SpvOpCopyMemory: /* target, source */
    case SpvOpCopyMemorySized:
      add_access (tracer, operands[0], GSCHED_ACCESS_WRITE);
      add_access (tracer, operands[1], GSCHED_ACCESS_READ);
      break;

    /* Where they escape. */
    case SpvOpReturnValue: /* value */
      escape (tracer, operands[0]);
      break;
    case SpvOpFunctionCall: /* type, result, ... */
    case SpvOpSelect:
    case SpvOpCompositeConstruct:
    case SpvOpBitcast:
      escape_operands_from (tracer, instruction, 2);
      break;
    case SpvOpCompositeInsert: /* type, result, value, ... */
      escape (tracer, operands[2]);
      break;
    case SpvOpExtInst: /* type, result, set, function, arguments; modf() and frexp() store through a pointer */
      escape_operands_from (tracer, instruction, 4);
      break;

    default:
      if (is_atomic_update (instruction->opcode)) /* type, result, pointer, ... */
        add_access (tracer, operands[2], GSCHED_ACCESS_READ_WRITE);
    }
}

guint8 *
gsched_spirv_find_accesses (GBytes *code)
{
  guint32 id_bound = gsched_spirv_get_id_bound (code);
  g_autofree guint32 *variables = g_new0 (guint32, id_bound);
  Tracer tracer = { .id_bound = id_bound, .variables = variables, .accesses = g_new0 (guint8, id_bound) };

  GSCHED_EACH_INSTRUCTION (instruction, code)
    trace (&tracer, &instruction);

  /* A phi may name a pointer that is defined after it, so phis wait until all pointers are known. */
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (instruction.opcode == SpvOpPhi)
      escape_operands_from (&tracer, &instruction, 2);
  return tracer.accesses;
}
