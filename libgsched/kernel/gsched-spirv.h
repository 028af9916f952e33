/* Goes over the instructions of a SPIR-V module.
 *
 * A module is 32-bit words: a header, and then instructions. Each is an opcode with operands, most of which are ids:
 * the numbers that stand for the module's types, constants, variables and values. All declarations come before the
 * first OpFunction. The SPIR-V specification lists each opcode's operands; where there is a result, they start with its
 * type and its id.
 *
 *   GSCHED_EACH_INSTRUCTION (instruction, code)
 *     if (instruction.opcode == SpvOpCapability)
 *       g_print ("%u\n", instruction.operands[0]);
 *
 * @code must be aligned, in the host's byte order and valid, as a GschedShader's is. The validator has then checked the
 * count of each instruction's operands and the range of each id, so that code which reads them need not.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <spirv/unified1/spirv.h>

#include "base/gsched-assert.h"
#include "base/gsched-vector.h"

/* The indices of the words in a module's header. */
enum
{
  GSCHED_SPIRV_MAGIC,
  GSCHED_SPIRV_VERSION,
  GSCHED_SPIRV_GENERATOR,
  GSCHED_SPIRV_ID_BOUND,
  GSCHED_SPIRV_SCHEMA,
  GSCHED_SPIRV_HEADER_WORDS
};

/* One instruction. It points into the module's code. */
typedef struct
{
  SpvOp opcode;
  const guint32 *operands; /* the words after the one that has the opcode */
  guint32 n_operands;
  const guint32 *module_end;
} GschedSpirvInstruction;

static inline gsize
gsched_spirv_count_words (GBytes *code)
{
  return g_bytes_get_size (code) / sizeof (guint32);
}

/* Every id is above 0 and below this, so it is the length of an array that has an element for each id. */
static inline guint32
gsched_spirv_get_id_bound (GBytes *code)
{
  const guint32 *words = g_bytes_get_data (code, NULL);

  return words[GSCHED_SPIRV_ID_BOUND];
}

/* The place before the first instruction, for gsched_spirv_next(). */
static inline GschedSpirvInstruction
gsched_spirv_start (GBytes *code)
{
  const guint32 *words = g_bytes_get_data (code, NULL);

  gsched_assert (gsched_spirv_count_words (code) >= GSCHED_SPIRV_HEADER_WORDS);
  gsched_assert (words[GSCHED_SPIRV_MAGIC] == SpvMagicNumber);
  return (GschedSpirvInstruction){
    .operands = words + GSCHED_SPIRV_HEADER_WORDS,
    .module_end = words + gsched_spirv_count_words (code),
  };
}

/* Replaces @instruction by the one after it. Returns FALSE at the end of the module. */
static inline gboolean
gsched_spirv_next (GschedSpirvInstruction *instruction)
{
  const guint32 *words = instruction->operands + instruction->n_operands;
  guint32 n_words;

  if (words >= instruction->module_end)
    return FALSE;

  n_words = words[0] >> SpvWordCountShift;
  gsched_assert (n_words >= 1 && n_words <= instruction->module_end - words);
  instruction->opcode = (SpvOp) (words[0] & SpvOpCodeMask);
  instruction->operands = words + 1;
  instruction->n_operands = n_words - 1;
  return TRUE;
}

/* The text that starts at operand @index. It ends with a NUL, but need not be UTF-8. */
static inline const char *
gsched_spirv_get_string (const GschedSpirvInstruction *instruction, guint32 index)
{
  gsched_assert (index < instruction->n_operands);
  return (const char *) &instruction->operands[index];
}

/* Whether the instruction declares a constant or a specialization constant. */
static inline gboolean
gsched_spirv_is_constant (SpvOp opcode)
{
  return opcode >= SpvOpConstantTrue && opcode <= SpvOpSpecConstantOp;
}

/* These two add to the words of a module that is being written. */
static inline void
gsched_spirv_append (GschedIndices *module, const guint32 *words, gsize n_words)
{
  for (gsize i = 0; i < n_words; i++)
    gsched_vector_push (module, words[i]);
}

static inline void
gsched_spirv_emit (GschedIndices *module, SpvOp opcode, const guint32 *operands, guint32 n_operands)
{
  gsched_vector_push (module, (n_operands + 1) << SpvWordCountShift | opcode);
  gsched_spirv_append (module, operands, n_operands);
}

#define GSCHED_EACH_INSTRUCTION(instruction, code)                                                                     \
  for (GschedSpirvInstruction instruction = gsched_spirv_start (code); gsched_spirv_next (&(instruction));)
