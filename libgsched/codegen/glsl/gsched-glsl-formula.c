/* Prints formulas as GLSL functions, with a variable for each instruction.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"

/* Of a function such as exp(), with its special cases. */
#define SLOW_OPCODE_LENGTH 24

typedef struct
{
  char text[sizeof "v4294967295"];
} Variable;

guint
gsched_glsl_estimate_length (const GschedFormula *formula)
{
  guint length = 0;

  GSCHED_EACH (instruction, &formula->instructions)
    {
      gboolean is_slow = instruction->kind == GSCHED_INSTRUCTION_COMPUTE &&
                         (gsched_opcode_get_info (instruction->opcode)->flags & GSCHED_OPCODE_IS_SLOW) != 0;

      length += is_slow ? SLOW_OPCODE_LENGTH : 1;
    }
  return length;
}

static void
print_computation (GschedGlslPrinter *printer,
                   const GschedFormula *formula,
                   const GschedInstruction *instruction,
                   const char *const *operands)
{
  guint last = gsched_opcode_get_info (instruction->opcode)->n_operands - 1;
  GschedScalar type = formula->instructions.data[instruction->operands[last]].type;

  if (instruction->opcode == GSCHED_OPCODE_CAST)
    gsched_glsl_print_cast (printer, type, instruction->type, operands[0]);
  else
    gsched_glsl_print_opcode (printer, instruction->opcode, type, operands);
}

static void
print_reformat (GschedGlslPrinter *printer, const GschedDtype *dtype, const char *action, const char *operand)
{
  printer->needs.narrow_formats |= dtype->bits < 32;
  gsched_glsl_print (printer, "%s_%s (%s)", dtype->name, action, operand);
}

static void
print_load (GschedGlslPrinter *printer, const GschedInstruction *load, const char *const *operands)
{
  if (load->operands[1] == GSCHED_NONE)
    gsched_glsl_print (printer, "load%u (%s)", load->argument, operands[0]);
  else
    gsched_glsl_print (printer, "%s ? load%u (%s) : %s (0)", operands[1], load->argument, operands[0],
                       gsched_glsl_use_type (printer, load->type));
}

void
gsched_glsl_print_expression (GschedGlslPrinter *printer,
                              const GschedFormula *formula,
                              const GschedInstruction *instruction,
                              const char *const *operands)
{
  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMPUTE:
      print_computation (printer, formula, instruction, operands);
      break;
    case GSCHED_INSTRUCTION_LITERAL:
      gsched_glsl_print_literal (printer, instruction->type, instruction->number, instruction->varies);
      break;
    case GSCHED_INSTRUCTION_AFFINE:
      gsched_glsl_print (printer, "place.a%u", instruction->affine);
      break;
    case GSCHED_INSTRUCTION_QUOTIENT:
      gsched_glsl_print (printer, "quotient (%s, ", operands[0]);
      gsched_glsl_print_divisor (printer, instruction->number.i);
      g_string_append_c (printer->text, ')');
      break;
    case GSCHED_INSTRUCTION_INSIDE:
      gsched_glsl_print (printer, "uint (%s) < ", operands[0]);
      gsched_glsl_print_word (printer, instruction->number.i);
      break;
    case GSCHED_INSTRUCTION_LOAD:
      print_load (printer, instruction, operands);
      break;
    case GSCHED_INSTRUCTION_NARROW:
      print_reformat (printer, instruction->dtype, "narrow", operands[0]);
      break;
    case GSCHED_INSTRUCTION_TO_BITS:
      print_reformat (printer, instruction->dtype, "to_bits", operands[0]);
      break;
    case GSCHED_INSTRUCTION_FROM_BITS:
      print_reformat (printer, instruction->dtype, "from_bits", operands[0]);
      break;
    case GSCHED_INSTRUCTION_COMBINED:
      g_string_append (printer->text, "combined");
      break;
    case GSCHED_INSTRUCTION_TOTAL:
      g_assert_not_reached ();
    }
}

static void
print_instruction (GschedGlslPrinter *printer, const GschedFormula *formula, guint32 index)
{
  const GschedInstruction *instruction = &formula->instructions.data[index];
  Variable variables[GSCHED_MAX_OPCODE_OPERANDS];
  const char *operands[GSCHED_MAX_OPCODE_OPERANDS];

  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
    {
      g_snprintf (variables[i].text, sizeof variables[i].text, "v%u", instruction->operands[i]);
      operands[i] = variables[i].text;
    }

  /* "precise" keeps a driver from regrouping and contracting. */
  gsched_glsl_print (printer, "  %s%s v%u = ", gsched_scalar_is_float (instruction->type) ? "precise " : "",
                     gsched_glsl_use_type (printer, instruction->type), index);
  gsched_glsl_print_expression (printer, formula, instruction, operands);
  g_string_append (printer->text, ";\n");
}

void
gsched_glsl_print_instructions (
    GschedGlslPrinter *printer, const GschedFormula *formula, guint32 first, guint32 second, const guint8 *is_fetched)
{
  g_autofree guint8 *is_needed = g_new0 (guint8, formula->instructions.len);

  is_needed[first] = TRUE;
  if (second != GSCHED_NONE)
    is_needed[second] = TRUE;
  for (guint32 index = formula->instructions.len; index-- > 0;)
    for (guint i = 0; is_needed[index] && i < GSCHED_MAX_OPCODE_OPERANDS; i++)
      if (formula->instructions.data[index].operands[i] != GSCHED_NONE)
        is_needed[formula->instructions.data[index].operands[i]] = TRUE;

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      if (!is_needed[index])
        continue;
      if (is_fetched != NULL && is_fetched[index])
        gsched_glsl_print (printer, "  %s v%u = fetched%u[i];\n",
                           gsched_glsl_use_type (printer, formula->instructions.data[index].type), index, index);
      else
        print_instruction (printer, formula, index);
    }
}

static void
print_body (GschedGlslPrinter *printer, const GschedFormula *formula, guint32 value)
{
  g_string_append (printer->text, "{\n");
  gsched_glsl_print_instructions (printer, formula, value, GSCHED_NONE, NULL);
  gsched_glsl_print (printer, "  return v%u;\n}\n", value);
}

/* A plain store rounds by itself. */
guint32
gsched_glsl_find_stored_value (const GschedKernelIr *ir)
{
  const GschedInstruction *value = &ir->result.instructions.data[ir->result.value];
  gboolean rounds_for_store =
      value->kind == GSCHED_INSTRUCTION_NARROW && value->dtype == gsched_vector_last (&ir->arguments)->dtype;

  if (rounds_for_store && ir->template != GSCHED_TEMPLATE_SCATTER)
    return value->operands[0];
  return ir->result.value;
}

static void
print_result (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;

  if (ir->template != GSCHED_TEMPLATE_ROWS)
    {
      gsched_glsl_print (printer, "\nVALUE\ncompute (Place place%s)\n",
                         ir->n_operands > 0 ? ", COMBINED combined" : "");
      print_body (printer, &ir->result, gsched_glsl_find_stored_value (ir));
    }

  g_string_append (printer->text, "\nvoid\nstore (Place place, VALUE value)\n{\n");
  gsched_glsl_print_instructions (printer, &ir->result, ir->result.address, ir->result.mask, NULL);
  if (ir->result.mask != GSCHED_NONE)
    gsched_glsl_print (printer, "  if (v%u)\n  ", ir->result.mask);
  gsched_glsl_print (printer, "  put (v%u, value);\n}\n", ir->result.address);
}

static GschedNumber
find_identity (const GschedKernelIr *ir)
{
  static const struct
  {
    GschedNumberKind kind;
    guint bits;
  } dtypes[] = {
    [GSCHED_SCALAR_I32] = { GSCHED_NUMBER_SIGNED, 32 }, [GSCHED_SCALAR_U32] = { GSCHED_NUMBER_UNSIGNED, 32 },
    [GSCHED_SCALAR_I64] = { GSCHED_NUMBER_SIGNED, 64 }, [GSCHED_SCALAR_U64] = { GSCHED_NUMBER_UNSIGNED, 64 },
    [GSCHED_SCALAR_F32] = { GSCHED_NUMBER_FLOAT, 32 },  [GSCHED_SCALAR_F64] = { GSCHED_NUMBER_FLOAT, 64 },
  };
  const GschedDtype *dtype = gsched_dtype_find (dtypes[ir->combined].kind, dtypes[ir->combined].bits);
  GschedNumber identity = gsched_opcode_get_identity (ir->opcode, dtype);

  if (gsched_dtype_is_float (dtype))
    return gsched_number_from_double (gsched_number_to_double (identity));
  return identity;
}

static void
print_combining (GschedGlslPrinter *printer)
{
  static const char *const pair[] = { "a", "b" };
  static const char *const terms[] = { "product", "sum" };
  const GschedKernelIr *ir = printer->ir;
  const char *qualifier = gsched_scalar_is_float (ir->combined) ? "precise " : "";

  g_string_append (printer->text, "#define IDENTITY ");
  gsched_glsl_print_literal (printer, ir->combined, find_identity (ir), FALSE);
  gsched_glsl_print (printer, "\n\nCOMBINED\ncombine (COMBINED a, COMBINED b)\n{\n  %sCOMBINED both = ", qualifier);
  gsched_glsl_print_opcode (printer, ir->opcode, ir->combined, pair);
  g_string_append (printer->text, ";\n  return both;\n}\n");
  if (ir->template != GSCHED_TEMPLATE_PRODUCT)
    return;

  g_string_append (printer->text, "\nCOMBINED\nmultiply_add (OPERAND a, OPERAND b, COMBINED sum)\n{\n");
  if (gsched_scalar_is_float (ir->combined))
    {
      g_string_append (printer->text, "  return fma (a, b, sum);\n}\n");
      return;
    }

  g_string_append (printer->text, "  COMBINED product = ");
  gsched_glsl_print_opcode (printer, GSCHED_OPCODE_MUL, ir->combined, pair);
  g_string_append (printer->text, ";\n  return ");
  gsched_glsl_print_opcode (printer, GSCHED_OPCODE_ADD, ir->combined, terms);
  g_string_append (printer->text, ";\n}\n");
}

static void
define_type (GschedGlslPrinter *printer, const char *name, GschedScalar type)
{
  gsched_glsl_print (printer, "#define %s %s\n", name, gsched_glsl_use_type (printer, type));
}

void
gsched_glsl_print_formulas (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean is_sort = ir->template == GSCHED_TEMPLATE_SORT;
  gboolean may_combine = ir->template == GSCHED_TEMPLATE_SCATTER || (ir->n_operands > 0 && !is_sort);
  gboolean combines = may_combine && ir->opcode != GSCHED_OPCODE_REPLACE;

  define_type (printer, "VALUE", gsched_scalar_for_dtype (gsched_vector_last (&ir->arguments)->dtype));
  if (ir->n_operands > 0)
    define_type (printer, "OPERAND", ir->combined);
  if (combines || ir->n_operands > 0)
    define_type (printer, "COMBINED", is_sort ? GSCHED_SCALAR_I32 : ir->combined);
  if (combines)
    print_combining (printer);

  gsched_glsl_print_arguments (printer);
  for (guint i = 0; i < ir->n_operands; i++)
    {
      gboolean is_logits = ir->template == GSCHED_TEMPLATE_ATTENTION && i == GSCHED_OPERAND_LOGITS;
      const GschedFormula *formula = &ir->operands[i];
      const char *type = gsched_glsl_use_type (printer, formula->instructions.data[formula->value].type);

      gsched_glsl_print (printer, "\n%s\noperand%u (Place place%s)\n", type, i, is_logits ? ", COMBINED combined" : "");
      print_body (printer, formula, formula->value);
    }
  print_result (printer);
}
