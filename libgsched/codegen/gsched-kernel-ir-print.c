/* Writes a kernel as text, for people to read. The sums of the rows of a matrix are:
 *
 *   reduce by add in f32 over outer i0 < 4, inner i1 < 8
 *   a0: f32 [32]
 *   a1: f32 [4]
 *   operand
 *     %0: index = 8 i0 + i1
 *     %1: f32 = a0[%0]
 *     give %1
 *   result
 *     %0: f32 = combined
 *     %1: index = i0
 *     a1[%1] = %0
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-kernel-ir.h"

static void
print_affine (const GschedKernelIr *kernel, const GschedAffine *affine, GString *text)
{
  gsize start = text->len;

  if (affine->offset != 0)
    g_string_append_printf (text, "%" G_GINT64_FORMAT, affine->offset);
  for (guint axis = 0; axis < kernel->n_axes; axis++)
    {
      if (affine->strides[axis] == 0)
        continue;
      if (text->len > start)
        g_string_append (text, " + ");
      if (affine->strides[axis] != 1)
        g_string_append_printf (text, "%" G_GINT64_FORMAT " ", affine->strides[axis]);
      g_string_append_printf (text, "i%u", axis);
    }
  if (text->len == start)
    g_string_append_c (text, '0');
}

static void
print_call (const char *name, const GschedInstruction *instruction, GString *text)
{
  g_string_append (text, name);
  if (instruction->dtype != NULL)
    g_string_append_printf (text, " %s", instruction->dtype->name);
  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS && instruction->operands[i] != GSCHED_NONE; i++)
    g_string_append_printf (text, "%s%%%u", i == 0 ? " " : ", ", instruction->operands[i]);
}

static void
print_instruction (const GschedKernelIr *kernel, const GschedInstruction *instruction, GString *text)
{
  static const char *const names[] = {
    [GSCHED_INSTRUCTION_NARROW] = "narrow to",
    [GSCHED_INSTRUCTION_TO_BITS] = "bits of",
    [GSCHED_INSTRUCTION_FROM_BITS] = "bits as",
    [GSCHED_INSTRUCTION_COMBINED] = "combined",
  };
  g_autofree char *number = gsched_number_to_string (instruction->number);

  switch (instruction->kind)
    {
    case GSCHED_INSTRUCTION_COMPUTE:
      print_call (gsched_opcode_get_info (instruction->opcode)->name, instruction, text);
      break;
    case GSCHED_INSTRUCTION_TOTAL:
      g_string_append (text, "total by ");
      print_call (gsched_opcode_get_info (instruction->opcode)->name, instruction, text);
      break;
    case GSCHED_INSTRUCTION_LITERAL:
      g_string_append_printf (text, "%s%s", instruction->varies ? "parameter " : "", number);
      break;
    case GSCHED_INSTRUCTION_AFFINE:
      print_affine (kernel, &kernel->affines.data[instruction->affine], text);
      break;
    case GSCHED_INSTRUCTION_QUOTIENT:
      g_string_append_printf (text, "%%%u / %s", instruction->operands[0], number);
      break;
    case GSCHED_INSTRUCTION_INSIDE:
      g_string_append_printf (text, "0 <= %%%u < %s", instruction->operands[0], number);
      break;
    case GSCHED_INSTRUCTION_LOAD:
      g_string_append_printf (text, "a%u[%%%u]", instruction->argument, instruction->operands[0]);
      if (instruction->operands[1] != GSCHED_NONE)
        g_string_append_printf (text, " if %%%u", instruction->operands[1]);
      break;
    default:
      print_call (names[instruction->kind], instruction, text);
      break;
    }
}

static void
print_formula (const GschedKernelIr *kernel, const char *heading, const GschedFormula *formula, GString *text)
{
  g_string_append_printf (text, "%s\n", heading);
  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = &formula->instructions.data[index];

      g_string_append_printf (text, "  %%%u: %s = ", index, gsched_scalar_get_name (instruction->type));
      print_instruction (kernel, instruction, text);
      g_string_append_c (text, '\n');
    }

  if (formula->address == GSCHED_NONE)
    g_string_append_printf (text, "  give %%%u", formula->value);
  else
    g_string_append_printf (text, "  a%u[%%%u] = %%%u", kernel->arguments.len - 1, formula->address, formula->value);
  if (formula->mask != GSCHED_NONE)
    g_string_append_printf (text, " if %%%u", formula->mask);
  g_string_append_c (text, '\n');
}

static void
print_head (const GschedKernelIr *kernel, GString *text)
{
  static const char *const templates[] = {
    [GSCHED_TEMPLATE_MAP] = "map",
    [GSCHED_TEMPLATE_SCATTER] = "scatter",
    [GSCHED_TEMPLATE_REDUCE] = "reduce",
    [GSCHED_TEMPLATE_PRODUCT] = "product",
    [GSCHED_TEMPLATE_SCAN] = "scan",
    [GSCHED_TEMPLATE_SORT] = "sort",
    [GSCHED_TEMPLATE_ROWS] = "rows",
    [GSCHED_TEMPLATE_ATTENTION] = "attention",
    [GSCHED_TEMPLATE_HISTOGRAM] = "histogram",
    [GSCHED_TEMPLATE_DISTRIBUTE] = "distribute",
  };
  static const char *const roles[GSCHED_N_AXIS_ROLES] = { "outer", "row", "column", "inner", "feature" };
  gboolean is_map = kernel->template == GSCHED_TEMPLATE_MAP || kernel->template == GSCHED_TEMPLATE_ROWS;

  g_string_append (text, templates[kernel->template]);
  if (kernel->template == GSCHED_TEMPLATE_SORT)
    g_string_append (text, kernel->is_descending ? " descending" : " ascending");
  else if (kernel->template == GSCHED_TEMPLATE_ATTENTION)
    g_string_append (text, kernel->zeroes_nan ? " with 0 for NaN" : "");
  else if (!is_map && kernel->template != GSCHED_TEMPLATE_PRODUCT && kernel->opcode != GSCHED_OPCODE_REPLACE)
    g_string_append_printf (text, " by %s", gsched_opcode_get_info (kernel->opcode)->name);
  if (!is_map)
    g_string_append_printf (text, " in %s", gsched_scalar_get_name (kernel->combined));
  if (kernel->part_length != 0)
    g_string_append_printf (text, " in parts of %" G_GINT64_FORMAT, kernel->part_length);

  for (guint role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    for (guint axis = kernel->first_axes[role]; axis < kernel->first_axes[role + 1]; axis++)
      g_string_append_printf (text, "%s %s i%u < %" G_GINT64_FORMAT, axis == 0 ? " over" : ",", roles[role], axis,
                              kernel->lengths[axis]);
  g_string_append_c (text, '\n');
}

static const char *
name_operand (const GschedKernelIr *kernel, guint number)
{
  static const char *const of_attention[GSCHED_MAX_TEMPLATE_OPERANDS] = { "logits", "values", "queries", "keys" };
  static const char *const of_distribution[GSCHED_MAX_TEMPLATE_OPERANDS] = { "elements", "digits", "ends" };

  if (kernel->template == GSCHED_TEMPLATE_ATTENTION)
    return of_attention[number];
  if (kernel->template == GSCHED_TEMPLATE_DISTRIBUTE)
    return of_distribution[number];
  if (kernel->template == GSCHED_TEMPLATE_SCAN && number == 1)
    return "carries";
  return "operand";
}

void
gsched_kernel_ir_print (const GschedKernelIr *kernel, GString *text)
{
  print_head (kernel, text);
  for (guint32 i = 0; i < kernel->arguments.len; i++)
    g_string_append_printf (text, "a%u: %s [%" G_GINT64_FORMAT "]\n", i, kernel->arguments.data[i].dtype->name,
                            kernel->arguments.data[i].count);

  for (guint i = 0; i < kernel->n_operands; i++)
    print_formula (kernel, name_operand (kernel, i), &kernel->operands[i], text);
  print_formula (kernel, "result", &kernel->result, text);
}
