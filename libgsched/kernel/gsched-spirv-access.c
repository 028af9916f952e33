/* Finds which buffers a module loads from and stores to, in one pass over its code.
 *
 * Pointers are followed through access chains and copies. One that goes anywhere else, such as into
 * a function or a select, makes its buffer read-write.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv.h"

typedef struct
{
  guint32 id_bound;
  guint32 *roots; /* for each pointer into a buffer, the buffer's variable; else 0 */
  guint8 *accesses;
} Tracer;

static void
touch (Tracer *tracer, guint32 pointer, GschedAccess access)
{
  if (pointer < tracer->id_bound)
    tracer->accesses[tracer->roots[pointer]] |= access;
}

static void
escape (Tracer *tracer, const GschedSpirvWalk *walk, guint32 first)
{
  for (guint32 i = first; i < walk->n_operands; i++)
    touch (tracer, walk->operands[i], GSCHED_ACCESS_READ_WRITE);
}

static gboolean
is_read_modify_write (SpvOp opcode)
{
  return (opcode >= SpvOpAtomicExchange && opcode <= SpvOpAtomicXor) || opcode == SpvOpAtomicFAddEXT ||
         opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT;
}

static void
trace (Tracer *tracer, const GschedSpirvWalk *walk)
{
  const guint32 *operands = walk->operands;

  switch ((guint) walk->opcode)
    {
    case SpvOpVariable:
      if (operands[2] == SpvStorageClassStorageBuffer || operands[2] == SpvStorageClassUniform)
        tracer->roots[operands[1]] = operands[1];
      escape (tracer, walk, 3);
      break;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
    case SpvOpCopyObject:
      tracer->roots[operands[1]] = tracer->roots[operands[2]];
      break;
    case SpvOpLoad:
    case SpvOpAtomicLoad:
      touch (tracer, operands[2], GSCHED_ACCESS_READ);
      break;
    case SpvOpStore:
      touch (tracer, operands[0], GSCHED_ACCESS_WRITE);
      touch (tracer, operands[1], GSCHED_ACCESS_READ_WRITE);
      break;
    case SpvOpAtomicStore:
      touch (tracer, operands[0], GSCHED_ACCESS_WRITE);
      break;
    case SpvOpCopyMemory:
    case SpvOpCopyMemorySized:
      touch (tracer, operands[0], GSCHED_ACCESS_WRITE);
      touch (tracer, operands[1], GSCHED_ACCESS_READ);
      break;
    case SpvOpReturnValue:
      escape (tracer, walk, 0);
      break;
    case SpvOpFunctionCall:
    case SpvOpSelect:
    case SpvOpCompositeConstruct:
    case SpvOpBitcast:
      escape (tracer, walk, 2);
      break;
    case SpvOpCompositeInsert:
      touch (tracer, operands[2], GSCHED_ACCESS_READ_WRITE);
      break;
    case SpvOpExtInst: /* modf() and frexp() store through a pointer */
      escape (tracer, walk, 4);
      break;
    default:
      if (is_read_modify_write (walk->opcode))
        touch (tracer, operands[2], GSCHED_ACCESS_READ_WRITE);
    }
}

guint8 *
gsched_spirv_find_accesses (GBytes *code)
{
  GschedSpirvWalk walk = gsched_spirv_walk (code);
  g_autofree guint32 *roots = g_new0 (guint32, walk.id_bound);
  Tracer tracer = { walk.id_bound, roots, g_new0 (guint8, walk.id_bound) };

  while (gsched_spirv_next (&walk))
    trace (&tracer, &walk);

  /* A phi may name a pointer that is defined after it. */
  for (walk = gsched_spirv_walk (code); gsched_spirv_next (&walk);)
    if (walk.opcode == SpvOpPhi)
      escape (&tracer, &walk, 2);
  return tracer.accesses;
}
