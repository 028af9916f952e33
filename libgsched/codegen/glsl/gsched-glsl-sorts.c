/* Prints the sort of short rows, and the two steps of the radix sort of long ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"
#include "codegen/gsched-radix-sort.h"

/* The invocations share out the digits evenly. */
G_STATIC_ASSERT (GSCHED_N_DIGITS % GSCHED_USUAL_WORKGROUP == 0);

guint64
gsched_glsl_print_sort (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gint64 length = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  guint row_bits = 1;

  if (length > GSCHED_MAX_WHOLE_SORT)
    {
      gsched_glsl_refuse (printer, "A shader sorts rows of at most %d elements", GSCHED_MAX_WHOLE_SORT);
      return 0;
    }
  while (1 << row_bits < length)
    row_bits++;

  gsched_glsl_define (printer, "SLOTS", GSCHED_MAX_WHOLE_SORT);
  gsched_glsl_print (printer, "#define SORTS_%s\n", gsched_scalar_get_name (ir->combined));
  gsched_glsl_define_param (printer, "ROW_BITS", row_bits);
  gsched_glsl_define_param (printer, "FLIP", ir->is_descending ? -1 : 0);
  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "sort");
  return gsched_divide_up (gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER), GSCHED_MAX_WHOLE_SORT >> row_bits);
}

/* A workgroup takes one part of a row, whose elements lie along @role. Returns the number of workgroups. */
static guint64
print_radix_step (GschedGlslPrinter *printer, GschedAxisRole role, const char *template)
{
  const GschedKernelIr *ir = printer->ir;
  gint64 n_parts = (gint64) gsched_divide_up (gsched_kernel_ir_count (ir, role), ir->part_length);

  if (ir->part_length != GSCHED_GPU_SORT_PART)
    gsched_glsl_refuse (printer, "Its rows are cut into parts for the CPU");

  /* A software GPU has no latency to hide, and compiles slowly. */
  gsched_glsl_print (printer, "#define MAY_UNROLL %s\n", printer->target->has_gpu ? "UNROLL" : "DONT_UNROLL");
  gsched_glsl_define (printer, "ITEMS", GSCHED_GPU_SORT_PART / printer->workgroup);
  gsched_glsl_define (printer, "N_DIGITS", GSCHED_N_DIGITS);
  gsched_glsl_define (printer, "PART_LENGTH", GSCHED_GPU_SORT_PART);
  gsched_glsl_define_divisor (printer, "PARTS", n_parts);
  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_FEATURE, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, template);
  return gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER) * n_parts;
}

guint64
gsched_glsl_print_histogram (GschedGlslPrinter *printer)
{
  return print_radix_step (printer, GSCHED_AXIS_FEATURE, "histogram");
}

guint64
gsched_glsl_print_distribute (GschedGlslPrinter *printer)
{
  const char *type = gsched_scalar_get_name (printer->ir->combined);

  if (printer->ir->operand_dtype->bits == 64)
    {
      gsched_glsl_use_type (printer, GSCHED_SCALAR_U64);
      gsched_glsl_define (printer, "ELEMENT_WORDS", 2);
      gsched_glsl_print (printer, "#define FROM_WORDS(words) %s_from_words (words)\n", type);
    }
  else
    {
      gsched_glsl_define (printer, "ELEMENT_WORDS", 1);
      gsched_glsl_print (printer, "#define FROM_WORDS(words) %s_from_bits (words.x)\n", type);
    }
  gsched_glsl_print (printer, "#define TO_WORDS(element) to_words (%s_to_bits (element))\n", type);
  return print_radix_step (printer, GSCHED_AXIS_INNER, "distribute");
}
