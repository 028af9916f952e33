/* Gives a module's arrays of descriptors other lengths, and keeps their indices within those.
 *
 * Each such variable is declared again, with a type of its own, after all other declarations. A constant index is
 * replaced, and any other is clamped where it is used.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-arrays.h"

#include "kernel/gsched-spirv-ids.h"

#define EMIT(words, opcode, ...)                                                                                       \
  gsched_spirv_emit (words, opcode, (const guint32[]){ __VA_ARGS__ },                                                  \
                     sizeof ((const guint32[]){ __VA_ARGS__ }) / sizeof (guint32))

/* What is known about one id. */
typedef struct
{
  guint32 type;          /* of a value */
  guint32 bits;          /* of an integer type */
  guint32 storage_class; /* of a variable */
  guint32 length;        /* the new one of an array's variable, or 0 */
  guint32 index;         /* of an access chain into such an array: the id of its new index */
  guint32 last;          /* of such a chain whose index is clamped: the constant that is the array's last index */
  gboolean is_constant;
} Id;

typedef struct
{
  Id *ids;
  guint32 next_id;
  guint32 bool_type;
  guint32 uint_type;
  GschedIndices declarations; /* words to add */
} Resizer;

static void
read_ids (Resizer *resizer, GBytes *code)
{
  g_auto (GschedSpirvIds) kinds = gsched_spirv_find_ids (code);

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;

      if (instruction.opcode == SpvOpTypeBool)
        resizer->bool_type = operands[0];
      if (instruction.opcode == SpvOpVariable) /* type, result, storage class */
        resizer->ids[operands[1]].storage_class = operands[2];
      if (instruction.opcode == SpvOpTypeInt) /* result, bits, signedness */
        {
          resizer->ids[operands[0]].bits = operands[1];
          if (operands[1] == 32 && operands[2] == 0)
            resizer->uint_type = operands[0];
        }
      if (instruction.n_operands >= 2 && gsched_spirv_get_kind (&kinds, &operands[1]) == GSCHED_SPIRV_RESULT)
        {
          resizer->ids[operands[1]].type = operands[0];
          resizer->ids[operands[1]].is_constant = gsched_spirv_is_constant (instruction.opcode);
        }
    }

  if (resizer->bool_type == 0)
    {
      resizer->bool_type = resizer->next_id++;
      EMIT (&resizer->declarations, SpvOpTypeBool, resizer->bool_type);
    }
  if (resizer->uint_type == 0)
    {
      resizer->uint_type = resizer->next_id++;
      EMIT (&resizer->declarations, SpvOpTypeInt, resizer->uint_type, 32, 0);
    }
}

static guint32
declare_constant (Resizer *resizer, guint32 value)
{
  guint32 id = resizer->next_id++;

  EMIT (&resizer->declarations, SpvOpConstant, resizer->uint_type, id, value);
  return id;
}

static void
declare_array (Resizer *resizer, const GschedArrayLength *wanted)
{
  guint32 storage_class = resizer->ids[wanted->variable].storage_class;
  guint32 constant = declare_constant (resizer, wanted->length);
  guint32 array = resizer->next_id++;
  guint32 pointer = resizer->next_id++;

  gsched_assert (wanted->length > 0);

  resizer->ids[wanted->variable].length = wanted->length;
  EMIT (&resizer->declarations, SpvOpTypeArray, array, wanted->element_type, constant);
  EMIT (&resizer->declarations, SpvOpTypePointer, pointer, storage_class, array);
  EMIT (&resizer->declarations, SpvOpVariable, pointer, wanted->variable, storage_class);
}

/* An access chain has a type, a result, a base and indices. */
static gboolean
is_chain_with_index (const GschedSpirvInstruction *instruction)
{
  gboolean is_chain = instruction->opcode == SpvOpAccessChain || instruction->opcode == SpvOpInBoundsAccessChain;

  return is_chain && instruction->n_operands > 3;
}

static gboolean
indexes_array (const Resizer *resizer, const GschedSpirvInstruction *instruction)
{
  return is_chain_with_index (instruction) && resizer->ids[instruction->operands[2]].length > 0;
}

gboolean
gsched_spirv_is_only_indexed (GBytes *code, guint32 variable)
{
  g_auto (GschedSpirvIds) kinds = gsched_spirv_find_ids (code);
  gboolean is_in_functions = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      is_in_functions |= instruction.opcode == SpvOpFunction;
      if (!is_in_functions || is_chain_with_index (&instruction))
        continue;
      for (const guint32 *id = instruction.operands; id < instruction.operands + instruction.n_operands; id++)
        if (*id == variable && gsched_spirv_get_kind (&kinds, id) == GSCHED_SPIRV_USED_ID)
          return FALSE;
    }
  return TRUE;
}

static void
choose_index (Resizer *resizer, const guint32 *operands, const guint32 *values)
{
  Id *chain = &resizer->ids[operands[1]];
  guint32 last = resizer->ids[operands[2]].length - 1;

  if (resizer->ids[operands[3]].is_constant || last == 0)
    {
      chain->index = declare_constant (resizer, MIN (values[operands[3]], last));
      return;
    }
  chain->last = declare_constant (resizer, last);
  chain->index = resizer->next_id++;
}

static void
write_chain (Resizer *resizer, const GschedSpirvInstruction *instruction, GschedIndices *module)
{
  const guint32 *operands = instruction->operands;
  const Id *chain = &resizer->ids[operands[1]];

  if (chain->last != 0)
    {
      gboolean has_32_bits = resizer->ids[resizer->ids[operands[3]].type].bits == 32;
      guint32 index = resizer->next_id++;
      guint32 is_within = resizer->next_id++;

      EMIT (module, has_32_bits ? SpvOpBitcast : SpvOpUConvert, resizer->uint_type, index, operands[3]);
      EMIT (module, SpvOpULessThan, resizer->bool_type, is_within, index, chain->last);
      EMIT (module, SpvOpSelect, resizer->uint_type, chain->index, is_within, index, chain->last);
    }

  /* Any indices after the first lead into a block, and stay. */
  gsched_spirv_emit (module, SpvOpAccessChain, operands, instruction->n_operands);
  module->data[module->len - instruction->n_operands + 3] = chain->index;
}

static GBytes *
write_module (Resizer *resizer, GBytes *code)
{
  GschedIndices module = { 0 };

  gsched_spirv_append (&module, g_bytes_get_data (code, NULL), GSCHED_SPIRV_HEADER_WORDS);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;
      gboolean is_non_uniform = instruction.opcode == SpvOpDecorate && operands[1] == SpvDecorationNonUniform;

      if (instruction.opcode == SpvOpFunction)
        {
          gsched_spirv_append (&module, resizer->declarations.data, resizer->declarations.len);
          resizer->declarations.len = 0;
        }
      if (is_non_uniform && resizer->ids[operands[0]].last != 0)
        EMIT (&module, SpvOpDecorate, resizer->ids[operands[0]].index, SpvDecorationNonUniform);

      if (indexes_array (resizer, &instruction))
        write_chain (resizer, &instruction, &module);
      else if (instruction.opcode != SpvOpVariable || resizer->ids[operands[1]].length == 0)
        gsched_spirv_emit (&module, instruction.opcode, operands, instruction.n_operands);
    }
  module.data[GSCHED_SPIRV_ID_BOUND] = resizer->next_id;
  return g_bytes_new_take (module.data, module.len * sizeof (guint32));
}

GBytes *
gsched_spirv_resize_arrays (GBytes *code, const GschedArrayLengths *lengths, const guint32 *values)
{
  guint32 bound = gsched_spirv_get_id_bound (code);
  g_autofree Id *ids = g_new0 (Id, bound);
  Resizer resizer = { .ids = ids, .next_id = bound };
  GBytes *resized;

  read_ids (&resizer, code);
  GSCHED_EACH (wanted, lengths)
    declare_array (&resizer, wanted);
  GSCHED_EACH_INSTRUCTION (instruction, code)
    if (indexes_array (&resizer, &instruction))
      choose_index (&resizer, instruction.operands, values);

  resized = write_module (&resizer, code);
  gsched_vector_clear (&resizer.declarations);
  return resized;
}
