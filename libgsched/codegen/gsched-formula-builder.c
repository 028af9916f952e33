/* Appends instructions to a formula, and turns the dtypes of the tensor IR into the few types of the kernel IR.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-formula-builder.h"

static guint
hash_instruction (gconstpointer data)
{
  const GschedInstruction *instruction = data;
  guint64 hash = gsched_hash_mix (instruction->number.u, instruction->kind + 16 * instruction->opcode);

  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
    hash = gsched_hash_mix (hash, instruction->operands[i]);
  return gsched_hash_mix (hash, instruction->affine + instruction->argument);
}

static gboolean
instructions_equal (gconstpointer first, gconstpointer second)
{
  const GschedInstruction *a = first;
  const GschedInstruction *b = second;

  if (a->kind != b->kind || a->type != b->type || a->opcode != b->opcode || a->dtype != b->dtype)
    return FALSE;
  if (a->affine != b->affine || a->argument != b->argument || a->number.u != b->number.u)
    return FALSE;
  return memcmp (a->operands, b->operands, sizeof a->operands) == 0;
}

void
gsched_formula_builder_begin (GschedFormulaBuilder *builder, GschedFormula *formula)
{
  gsched_assert (formula->instructions.len == 0);

  gsched_formula_builder_clear (builder);
  builder->known = g_hash_table_new_full (hash_instruction, instructions_equal, g_free, NULL);
  builder->formula = formula;
  formula->value = formula->address = formula->mask = GSCHED_NONE;
}

void
gsched_formula_builder_clear (GschedFormulaBuilder *builder)
{
  g_clear_pointer (&builder->known, g_hash_table_unref);
}

static guint32
append (GschedFormulaBuilder *builder, const GschedInstruction *instruction)
{
  guint32 index = builder->formula->instructions.len;
  gpointer earlier;

  /* Two parameters stay two even if they are equal, or the shader would differ for such a chance. */
  if (!instruction->varies)
    {
      if (g_hash_table_lookup_extended (builder->known, instruction, NULL, &earlier))
        return GPOINTER_TO_UINT (earlier);
      g_hash_table_insert (builder->known, g_memdup2 (instruction, sizeof *instruction), GUINT_TO_POINTER (index));
    }
  gsched_vector_push (&builder->formula->instructions, *instruction);
  return index;
}

static GschedScalar
get_type (const GschedFormulaBuilder *builder, guint32 value)
{
  return builder->formula->instructions.data[value].type;
}

guint32
gsched_formula_add (GschedFormulaBuilder *builder, GschedInstruction instruction, guint32 a, guint32 b)
{
  instruction.operands[0] = a;
  instruction.operands[1] = b;
  instruction.operands[2] = GSCHED_NONE;
  return append (builder, &instruction);
}

guint32
gsched_formula_compute (GschedFormulaBuilder *builder, GschedOpcode opcode, guint32 a, guint32 b, guint32 c)
{
  const GschedOpcodeInfo *info = gsched_opcode_get_info (opcode);
  GschedInstruction instruction = { .kind = GSCHED_INSTRUCTION_COMPUTE, .opcode = opcode, .operands = { a, b, c } };

  instruction.type = get_type (builder, instruction.operands[info->n_operands - 1]);
  if (info->flags & GSCHED_OPCODE_COMPARES)
    instruction.type = GSCHED_SCALAR_BOOL;
  return append (builder, &instruction);
}

guint32
gsched_formula_literal (GschedFormulaBuilder *builder, GschedScalar type, GschedNumber number, gboolean varies)
{
  GschedInstruction literal = { .kind = GSCHED_INSTRUCTION_LITERAL, .type = type, .number = number, .varies = varies };

  if (gsched_scalar_is_float (type))
    literal.number = gsched_number_from_double (gsched_number_to_double (number));
  return gsched_formula_add (builder, literal, GSCHED_NONE, GSCHED_NONE);
}

guint32
gsched_formula_cast (GschedFormulaBuilder *builder, guint32 value, GschedScalar type)
{
  GschedInstruction cast = { .kind = GSCHED_INSTRUCTION_COMPUTE, .type = type, .opcode = GSCHED_OPCODE_CAST };

  if (get_type (builder, value) == type)
    return value;
  return gsched_formula_add (builder, cast, value, GSCHED_NONE);
}

/* Whether the instruction loads an element of that dtype, or rounds to it. */
static gboolean
is_already (const GschedFormulaBuilder *builder, guint32 value, const GschedDtype *dtype)
{
  const GschedInstruction *instruction = &builder->formula->instructions.data[value];

  if (instruction->kind == GSCHED_INSTRUCTION_LOAD)
    return builder->kernel->arguments.data[instruction->argument].dtype == dtype;
  return instruction->kind == GSCHED_INSTRUCTION_NARROW && instruction->dtype == dtype;
}

guint32
gsched_formula_narrow (GschedFormulaBuilder *builder, guint32 value, const GschedDtype *dtype)
{
  GschedInstruction narrow = { .kind = GSCHED_INSTRUCTION_NARROW, .type = get_type (builder, value), .dtype = dtype };

  if (gsched_dtype_widen (dtype) == dtype || is_already (builder, value, dtype))
    return value;
  return gsched_formula_add (builder, narrow, value, GSCHED_NONE);
}

/* Limits a wide integer by MIN to the highest number of @dtype, or by MAX to the lowest. */
static guint32
limit (GschedFormulaBuilder *builder, guint32 value, GschedOpcode opcode, const GschedDtype *dtype)
{
  GschedNumber bound = gsched_opcode_get_identity (opcode, dtype);

  return gsched_formula_compute (
      builder, opcode, value, gsched_formula_literal (builder, get_type (builder, value), bound, FALSE), GSCHED_NONE);
}

guint32
gsched_formula_convert (GschedFormulaBuilder *builder, guint32 value, const GschedDtype *from, const GschedDtype *to)
{
  gboolean saturates = gsched_dtype_is_float (from) && !gsched_dtype_is_float (to);
  guint32 wide = gsched_formula_cast (builder, value, gsched_scalar_for_dtype (to));

  if (gsched_dtype_widen (to) == to || from == GSCHED_BOOL)
    return wide;
  if (saturates)
    return limit (builder, limit (builder, wide, GSCHED_OPCODE_MAX, to), GSCHED_OPCODE_MIN, to);
  return gsched_formula_narrow (builder, wide, to);
}

guint32
gsched_formula_join_masks (GschedFormulaBuilder *builder, guint32 a, guint32 b)
{
  if (a == GSCHED_NONE || a == b)
    return b;
  if (b == GSCHED_NONE)
    return a;
  return gsched_formula_compute (builder, GSCHED_OPCODE_AND, a, b, GSCHED_NONE);
}
