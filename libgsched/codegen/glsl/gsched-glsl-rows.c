/* Prints a map with totals, such as a normalisation or a softmax, for shaders/rows.glsl.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "codegen/glsl/gsched-glsl-printer.h"

/* An invocation has this many of a row's elements, or its share of the longest row. */
#define FEW_ITEMS 4
/* Where a row's elements lie apart, this many rows side by side still read whole sectors of f32. */
#define MIN_NEIGHBOURS 8
/* Each lane repeats the work on its row's totals, so once the cores are full, fewer lanes are quicker. */
#define INVOCATIONS_OF_A_CORE 1024

typedef struct
{
  GschedGlslPrinter *printer;
  const GschedFormula *formula;
  guint8 *is_array; /* by instruction: it differs along a row, so there is one for each item */
  guint8 *stages;   /* by instruction: the most totals on a path to it */
  guint n_stages;
  guint n_totals;
  guint32 totals[GSCHED_MAX_TOTALS]; /* their instructions */
} Rows;

static const GschedInstruction *
get_instruction (const Rows *rows, guint32 index)
{
  return &rows->formula->instructions.data[index];
}

static void
describe_instruction (Rows *rows, guint32 index)
{
  const GschedKernelIr *ir = rows->printer->ir;
  const GschedInstruction *instruction = get_instruction (rows, index);

  for (guint axis = ir->first_axes[GSCHED_AXIS_INNER]; axis < ir->n_axes; axis++)
    if (instruction->kind == GSCHED_INSTRUCTION_AFFINE && ir->affines.data[instruction->affine].strides[axis] != 0)
      rows->is_array[index] = TRUE;
  for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS && instruction->operands[i] != GSCHED_NONE; i++)
    {
      rows->is_array[index] |= rows->is_array[instruction->operands[i]];
      rows->stages[index] = MAX (rows->stages[index], rows->stages[instruction->operands[i]]);
    }

  if (instruction->kind == GSCHED_INSTRUCTION_TOTAL)
    {
      rows->is_array[index] = FALSE;
      rows->stages[index]++;
      gsched_assert (rows->n_totals < GSCHED_MAX_TOTALS);
      rows->totals[rows->n_totals++] = index;
    }
  rows->n_stages = MAX (rows->n_stages, rows->stages[index] + 1U);
}

static char *
name_variable (const Rows *rows, guint32 index)
{
  if (index == GSCHED_NONE)
    return NULL;
  return g_strdup_printf (rows->is_array[index] ? "v%u[item]" : "v%u", index);
}

/* Those of a stage that are arrays, or those that are not. */
static void
print_assignments (const Rows *rows, guint stage, gboolean are_arrays)
{
  for (guint32 index = 0; index < rows->formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = get_instruction (rows, index);
      g_autofree char *variable = NULL;
      char *operands[GSCHED_MAX_OPCODE_OPERANDS];

      if (rows->stages[index] != stage || rows->is_array[index] != are_arrays ||
          instruction->kind == GSCHED_INSTRUCTION_TOTAL)
        continue;

      variable = name_variable (rows, index);
      for (guint i = 0; i < G_N_ELEMENTS (operands); i++)
        operands[i] = name_variable (rows, instruction->operands[i]);
      gsched_glsl_print (rows->printer, "%s%s = ", are_arrays ? "      " : "  ", variable);
      gsched_glsl_print_expression (rows->printer, rows->formula, instruction, (const char *const *) operands);
      g_string_append (rows->printer->text, ";\n");
      for (guint i = 0; i < G_N_ELEMENTS (operands); i++)
        g_free (operands[i]);
    }
}

/* The totals of one stage share their barriers. */
static void
print_totals (const Rows *rows, guint stage)
{
  GschedGlslPrinter *printer = rows->printer;
  g_autoptr (GString) joining = g_string_new (NULL);
  g_autoptr (GString) taking = g_string_new (NULL);

  for (guint number = 0; number < rows->n_totals; number++)
    {
      guint32 index = rows->totals[number];
      const GschedInstruction *total = get_instruction (rows, index);
      GschedNumber identity = gsched_opcode_get_identity (total->opcode, GSCHED_F32);

      if (rows->stages[index] != stage)
        continue;
      gsched_glsl_print (printer, "  give_share (%u, ", number);
      gsched_glsl_print_literal (printer, GSCHED_SCALAR_F32,
                                 gsched_number_from_double (gsched_number_to_double (identity)), FALSE);
      gsched_glsl_print (printer, rows->is_array[total->operands[0]] ? ", v%u);\n" : ", repeat (v%u));\n",
                         total->operands[0]);
      g_string_append_printf (joining, "  join_shares (%u);\n", number);
      g_string_append_printf (taking, "  v%u = take_total (%u);\n", index, number);
    }
  gsched_glsl_print (printer, "  barrier ();\n%s  barrier ();\n%s", joining->str, taking->str);
}

/* Its first argument is always a constant. */
static void
print_combine (const Rows *rows)
{
  static const char *const pair[] = { "a", "b" };
  GschedGlslPrinter *printer = rows->printer;

  g_string_append (printer->text, "\nfloat\ncombine (int total, float a, float b)\n{\n  precise float both = 0;\n\n");
  for (guint number = 0; number < rows->n_totals; number++)
    {
      gsched_glsl_print (printer, "  if (total == %u)\n    both = ", number);
      gsched_glsl_print_opcode (printer, get_instruction (rows, rows->totals[number])->opcode, GSCHED_SCALAR_F32, pair);
      g_string_append (printer->text, ";\n");
    }
  g_string_append (printer->text, "  return both;\n}\n");
}

/* Each instruction comes as early as it can, so all loads are in flight before the first barrier. */
static void
print_compute_row (const Rows *rows)
{
  GschedGlslPrinter *printer = rows->printer;
  g_autofree char *value = name_variable (rows, rows->formula->value);

  g_string_append (printer->text, "\nvoid\ncompute_row (Place place, out VALUE values[ITEMS])\n{\n");
  for (guint32 index = 0; index < rows->formula->instructions.len; index++)
    {
      GschedScalar type = get_instruction (rows, index)->type;

      gsched_glsl_print (printer, "  %s%s v%u%s;\n", gsched_scalar_is_float (type) ? "precise " : "",
                         gsched_glsl_use_type (printer, type), index, rows->is_array[index] ? "[ITEMS]" : "");
    }

  for (guint stage = 0; stage < rows->n_stages; stage++)
    {
      g_string_append_c (printer->text, '\n');
      if (stage > 0)
        print_totals (rows, stage);
      print_assignments (rows, stage, FALSE);
      g_string_append (printer->text, "  UNROLL\n  for (int item = 0; item < ITEMS; item++)\n    {\n");
      g_string_append (printer->text, "      Place place = places[item];\n\n");
      print_assignments (rows, stage, TRUE);
      if (stage + 1 == rows->n_stages)
        gsched_glsl_print (printer, "      values[item] = %s;\n", value);
      g_string_append (printer->text, "    }\n");
    }
  g_string_append (printer->text, "}\n");
}

static gint64
choose_items (GschedGlslPrinter *printer, gboolean lanes_are_neighbours)
{
  gint64 length = gsched_kernel_ir_count (printer->ir, GSCHED_AXIS_INNER);
  gint64 n_elements = length * gsched_kernel_ir_count (printer->ir, GSCHED_AXIS_OUTER);
  gint64 many_items = GSCHED_MAX_ROW_LENGTH / printer->workgroup;
  gint64 max_lanes = printer->workgroup / (lanes_are_neighbours ? 1 : MIN_NEIGHBOURS);
  gboolean has_many = n_elements / FEW_ITEMS > INVOCATIONS_OF_A_CORE * gsched_target_count_cores (printer->target);

  if (length > FEW_ITEMS * max_lanes)
    return many_items;
  if (length / many_items < MIN_NEIGHBOURS)
    return FEW_ITEMS;

  if (gsched_glsl_choose (printer, 2) == 1)
    has_many = !has_many;
  return has_many ? many_items : FEW_ITEMS;
}

guint64
gsched_glsl_print_rows (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  g_autofree guint8 *is_array = g_malloc0 (ir->result.instructions.len);
  g_autofree guint8 *stages = g_malloc0 (ir->result.instructions.len);
  Rows rows = { .printer = printer, .formula = &ir->result, .is_array = is_array, .stages = stages };
  gint64 length = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  gboolean lanes_are_neighbours = gsched_glsl_runs_along (ir, &ir->result, GSCHED_AXIS_INNER, GSCHED_AXIS_OUTER);
  gint64 items = choose_items (printer, lanes_are_neighbours);
  guint lanes = 1;

  while (lanes * items < length)
    lanes *= 2;
  for (guint32 index = 0; index < ir->result.instructions.len; index++)
    describe_instruction (&rows, index);

  gsched_glsl_define (printer, "ITEMS", items);
  gsched_glsl_define (printer, "N_TOTALS", MAX (rows.n_totals, 1));
  gsched_glsl_define (printer, "REDUCES_ROWS", ir->reduces_rows);
  gsched_glsl_define_param (printer, "LANES", lanes);
  gsched_glsl_define_param (printer, "LANE_STEP", lanes_are_neighbours ? 1 : printer->workgroup / lanes);
  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "lanes");
  gsched_glsl_include (printer->text, "rows");
  print_combine (&rows);
  print_compute_row (&rows);
  return gsched_divide_up (gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER), printer->workgroup / lanes);
}
