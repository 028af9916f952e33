/* A capability does not tell where its atomics are, and the plain ones of floats have none. So this looks at the type
 * of each atomic instruction's pointer, in one pass over the module.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-atomics.h"

/* What is known of an id that is a scalar type, a pointer type or a pointer. */
typedef struct
{
  guint32 bits; /* of the scalar, or of the one that it points to */
  gboolean is_float;
  gboolean is_pointer_type;
  SpvStorageClass storage;
} Id;

static const struct
{
  SpvCapability capability;
  guint64 atomic;
} capabilities[] = {
  { SpvCapabilityInt64Atomics, GSCHED_BUFFER_ATOMIC (INT64) },
  { SpvCapabilityAtomicFloat16AddEXT, GSCHED_BUFFER_ATOMIC (FLOAT16_ADD) },
  { SpvCapabilityAtomicFloat32AddEXT, GSCHED_BUFFER_ATOMIC (FLOAT32_ADD) },
  { SpvCapabilityAtomicFloat64AddEXT, GSCHED_BUFFER_ATOMIC (FLOAT64_ADD) },
  { SpvCapabilityAtomicFloat16MinMaxEXT, GSCHED_BUFFER_ATOMIC (FLOAT16_MIN_MAX) },
  { SpvCapabilityAtomicFloat32MinMaxEXT, GSCHED_BUFFER_ATOMIC (FLOAT32_MIN_MAX) },
  { SpvCapabilityAtomicFloat64MinMaxEXT, GSCHED_BUFFER_ATOMIC (FLOAT64_MIN_MAX) },
};

guint64
gsched_spirv_capability_get_atomic (SpvCapability capability)
{
  for (gsize i = 0; i < G_N_ELEMENTS (capabilities); i++)
    if (capabilities[i].capability == capability)
      return capabilities[i].atomic;
  return 0;
}

static void
note_ids (Id *ids, guint32 id_bound, const GschedSpirvInstruction *instruction)
{
  const guint32 *operands = instruction->operands;
  gboolean may_have_result = instruction->n_operands >= 2 && MAX (operands[0], operands[1]) < id_bound;

  if (instruction->opcode == SpvOpTypeInt || instruction->opcode == SpvOpTypeFloat)
    {
      /* Its operands are the result and the bits. */
      ids[operands[0]] = (Id){ .bits = operands[1], .is_float = instruction->opcode == SpvOpTypeFloat };
    }
  else if (instruction->opcode == SpvOpTypePointer)
    {
      /* Its operands are the result, the storage class and the pointee. */
      ids[operands[0]] = ids[operands[2]];
      ids[operands[0]].is_pointer_type = TRUE;
      ids[operands[0]].storage = operands[1];
    }
  else if (may_have_result && ids[operands[0]].is_pointer_type)
    {
      /* Once a type is declared, only an instruction with a result of that type starts with it. */
      ids[operands[1]] = ids[operands[0]];
      ids[operands[1]].is_pointer_type = FALSE;
    }
}

/* The id of the pointer that an atomic instruction goes through, or 0 for any other instruction. */
static guint32
get_atomic_pointer (const GschedSpirvInstruction *instruction)
{
  SpvOp opcode = instruction->opcode;
  gboolean is_core = opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor;

  if (opcode == SpvOpAtomicStore)
    return instruction->operands[0];
  if (is_core || opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT)
    return instruction->operands[2];
  return 0;
}

/* What @opcode would need if @pointer were into a buffer. */
static guint64
classify (SpvOp opcode, const Id *pointer)
{
  static const struct
  {
    guint32 bits;
    GschedAtomic plain, add, min_max;
  } floats[] = {
    { 16, GSCHED_ATOMIC_FLOAT16, GSCHED_ATOMIC_FLOAT16_ADD, GSCHED_ATOMIC_FLOAT16_MIN_MAX },
    { 32, GSCHED_ATOMIC_FLOAT32, GSCHED_ATOMIC_FLOAT32_ADD, GSCHED_ATOMIC_FLOAT32_MIN_MAX },
    { 64, GSCHED_ATOMIC_FLOAT64, GSCHED_ATOMIC_FLOAT64_ADD, GSCHED_ATOMIC_FLOAT64_MIN_MAX },
  };

  if (!pointer->is_float)
    return pointer->bits == 64 ? GSCHED_BUFFER_ATOMIC (INT64) : 0;

  for (gsize i = 0; i < G_N_ELEMENTS (floats); i++)
    {
      if (floats[i].bits != pointer->bits)
        continue;
      if (opcode == SpvOpAtomicFAddEXT)
        return (guint64) 1 << floats[i].add;
      if (opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT)
        return (guint64) 1 << floats[i].min_max;
      return (guint64) 1 << floats[i].plain;
    }
  return 0;
}

guint64
gsched_spirv_find_atomics (GBytes *code)
{
  guint32 id_bound = gsched_spirv_get_id_bound (code);
  g_autofree Id *ids = g_new0 (Id, id_bound);
  guint64 declared = 0, in_buffers = 0, in_shared = 0, in_images = 0;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const Id *pointer = &ids[get_atomic_pointer (&instruction)];

      if (instruction.opcode == SpvOpCapability)
        declared |= gsched_spirv_capability_get_atomic (instruction.operands[0]);
      else if (pointer == &ids[0])
        note_ids (ids, id_bound, &instruction);
      else if (pointer->storage == SpvStorageClassWorkgroup)
        in_shared |= classify (instruction.opcode, pointer);
      else if (pointer->storage == SpvStorageClassImage)
        in_images |= classify (instruction.opcode, pointer);
      else
        in_buffers |= classify (instruction.opcode, pointer);
    }

  /* Even a capability that nothing uses needs one of its features. */
  in_buffers |= declared & ~(in_shared | in_images);
  return in_buffers | in_shared << GSCHED_N_ATOMICS;
}
