/* Prints a kernel as GLSL. A template is a C function that calls these, and a file in shaders/ that has main().
 *
 * A shader has no size in it. Each number that may differ between launches is a parameter, so the text is the same
 * for all of them, and one pipeline serves.
 *
 * A Place is a struct with the value of each of the kernel's affines. The axes of each role add their share to it, so a
 * template decodes each index only where it changes:
 *
 *   Place row = join (outer_place (batch), row_place (m));
 *
 *   for (int k = 0; k < N_INNER; k++)
 *     sum += operand0 (join (row, inner_place (k))) * …;
 *
 * Drivers drop the members that a formula does not use. Every shader also has shaders/common.glsl, with GROUP, MEMBER,
 * UNROLL and quotient().
 *
 * A printer is on its caller's stack, and has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"
#include "codegen/gsched-target.h"

/* The functions that a shader needs beyond common.glsl. The first three are sets of GschedScalar. */
typedef struct
{
  guint types;
  guint opcodes;
  guint exponentials;
  gboolean trigonometry;
  gboolean rough_erf;
  gboolean narrow_formats;
  gboolean matrices; /* shaders/matrix.glsl, in the target's shape */
} GschedGlslNeeds;

typedef struct
{
  const GschedKernelIr *ir;
  const GschedTarget *target;
  GString *text;     /* what follows the declarations */
  guint workgroup;   /* WORKGROUP in the shader: the target's, unless a template chooses a smaller one */
  gboolean is_rough; /* see gsched_glsl_may_be_rough() */
  GschedIndices params;
  GschedGlslNeeds needs;
  guint candidate;    /* the way to run the kernel that is asked for */
  guint n_candidates; /* 1, unless the template has called gsched_glsl_choose() */
  char *refusal;      /* why the target cannot run it, or NULL */
} GschedGlslPrinter;

/* A template prints all that follows the declarations, and returns the number of workgroups. There are just as many,
 * whatever the device's limit, and GROUP numbers them. */
typedef guint64 (*GschedGlslTemplate) (GschedGlslPrinter *printer);

guint64 gsched_glsl_print_map (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_reduce (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_product (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_scan (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_sort (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_histogram (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_distribute (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_rows (GschedGlslPrinter *printer);
guint64 gsched_glsl_print_attention (GschedGlslPrinter *printer);

/* A product that is a depthwise convolution with its channels last has a template of its own. */
gboolean gsched_glsl_is_depthwise (const GschedKernelIr *ir);
guint64 gsched_glsl_print_depthwise (GschedGlslPrinter *printer);

/* Whether the formula's addresses are at least as close together along the fastest axis of @role as along that of
 * @other. */
gboolean gsched_glsl_runs_along (const GschedKernelIr *ir,
                                 const GschedFormula *formula,
                                 GschedAxisRole role,
                                 GschedAxisRole other);

/* gsched-glsl-printer.c */

void gsched_glsl_print (GschedGlslPrinter *printer, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Appends shaders/@name.glsl to @text. */
void gsched_glsl_include (GString *text, const char *name);
/* Leaves the kernel without a shader. Printing goes on, and the first reason counts. */
void gsched_glsl_refuse (GschedGlslPrinter *printer, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* A template that has several ways to run a kernel calls one of these, once. Tuning times all of the ways.
 *
 * The first returns an index below @n_candidates, where 0 is the way expected to be fastest. The second returns @usual,
 * or another power of two near it that lies between @least and @most. */
guint gsched_glsl_choose (GschedGlslPrinter *printer, guint n_candidates);
guint gsched_glsl_choose_near (GschedGlslPrinter *printer, guint usual, gint64 least, gint64 most);

/* Each defines a macro: a number in the text, an int that is a parameter, or a Divisor that is one. */
void gsched_glsl_define (GschedGlslPrinter *printer, const char *name, gint64 value);
void gsched_glsl_define_param (GschedGlslPrinter *printer, const char *name, gint64 value);
void gsched_glsl_define_divisor (GschedGlslPrinter *printer, const char *name, gint64 value);

/* Each prints an expression of new parameters: a uint, an int, or a Divisor. */
void gsched_glsl_print_word (GschedGlslPrinter *printer, guint32 word);
void gsched_glsl_print_param (GschedGlslPrinter *printer, gint64 value);
void gsched_glsl_print_divisor (GschedGlslPrinter *printer, gint64 value);

/* Prints the number of a role's indices, and the function that gives the share of one of those:
 *
 *   N_OUTER, N_ROW, N_COLUMN, N_INNER or N_FEATURE
 *   Place outer_place (int index), row_place (…), column_place (…), inner_place (…) or feature_place (…)
 *
 * The affines' offsets are in the outer role's share. With @has_fixed_lengths the lengths are in the text, so that a
 * short loop can be unrolled. */
void gsched_glsl_print_role (GschedGlslPrinter *printer, GschedAxisRole role, gboolean has_fixed_lengths);

static inline gboolean
gsched_glsl_has (const GschedGlslPrinter *printer, guint64 features)
{
  return (printer->target->limits.features & features) == features;
}

/* gsched-glsl-formula.c */

/* Prints the kernel's formulas, with the types that they use:
 *
 *   OPERAND operand0 (Place place), and operand1 (…)     as many as the kernel has. Logits also take "combined"
 *   VALUE compute (Place place, COMBINED combined)       a map's and a scatter's have only the place; rows have none
 *   void store (Place place, VALUE value)
 *
 * For a product, a reduction and a scan it adds IDENTITY and `COMBINED combine (COMBINED a, COMBINED b)`, and for a
 * product `COMBINED multiply_add (OPERAND a, OPERAND b, COMBINED sum)`. Those also work on 64-bit integers that are
 * emulated, which operators do not. A place must be that of indices within the axes, since few loads are checked. */
void gsched_glsl_print_formulas (GschedGlslPrinter *printer);
/* Prints a variable vN for each instruction that @first and @second need; the second may be GSCHED_NONE. Where the
 * array @is_fetched, which may be NULL, says so, the value is fetchedN[i]. */
void gsched_glsl_print_instructions (
    GschedGlslPrinter *printer, const GschedFormula *formula, guint32 first, guint32 second, const guint8 *is_fetched);
/* The instruction whose value compute() returns. */
guint32 gsched_glsl_find_stored_value (const GschedKernelIr *ir);
/* Prints what an instruction other than a total gives, from the variables that are its @operands. */
void gsched_glsl_print_expression (GschedGlslPrinter *printer,
                                   const GschedFormula *formula,
                                   const GschedInstruction *instruction,
                                   const char *const *operands);
/* Roughly how many machine instructions it takes. */
guint gsched_glsl_estimate_length (const GschedFormula *formula);

/* gsched-glsl-runs.c */

/* Neighbours among the indices of a role, the first of which has an index that is a multiple of their number. */
typedef struct
{
  GschedAxisRole role;
  guint length;
  gboolean is_used_at_once; /* so a masked load takes no branch, which would keep the next from starting */
} GschedGlslRun;

/* A run fits a formula whose affines go in even steps within it, which the functions below that print need. That is
 * so if the length of the role's last axis is a multiple of the run's. */
gboolean gsched_glsl_run_fits (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run);

/* Whether it fits, and each load of @formula is either the same for a whole run or one wide load, and some is wide. */
gboolean gsched_glsl_run_loads_wide (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run);
/* Whether it fits, and its results are one wide store. */
gboolean gsched_glsl_run_stores_wide (const GschedKernelIr *ir, GschedGlslRun run);

/* These come after gsched_glsl_print_formulas(), and use wide loads and stores where they can. They print
 *
 *   void operand0_run (Place first, out OPERAND values[length])
 *   uvec4 operand0_halves (Place first)          the bits of 8 f16; only with matrices
 *   void compute_run (Place first, COMBINED totals[length], out VALUE values[length])      a map's has no totals
 *   void store_run (Place first, VALUE values[length])
 */
void gsched_glsl_print_operand_run (GschedGlslPrinter *printer, guint operand, GschedGlslRun run);
void gsched_glsl_print_operand_halves (GschedGlslPrinter *printer, guint operand, GschedAxisRole role);
void gsched_glsl_print_result_run (GschedGlslPrinter *printer, GschedGlslRun run);

/* gsched-glsl-arithmetic.c */

/* Whether quotients, exponentials and Erf may be a few bits of f32 off, which takes a third of the instructions. That
 * is so in half precision, for a result that is rounded to f16 and has no step that would magnify such an error. */
gboolean gsched_glsl_may_be_rough (const GschedKernelIr *ir, const GschedTarget *target);
/* Notes that the shader uses the type, and returns its name there. */
const char *gsched_glsl_use_type (GschedGlslPrinter *printer, GschedScalar type);
/* These print expressions. @type is that of the operands, which are expressions that need no brackets. */
void gsched_glsl_print_opcode (GschedGlslPrinter *printer,
                               GschedOpcode opcode,
                               GschedScalar type,
                               const char *const *operands);
void gsched_glsl_print_cast (GschedGlslPrinter *printer, GschedScalar from, GschedScalar to, const char *operand);
void gsched_glsl_print_literal (GschedGlslPrinter *printer, GschedScalar type, GschedNumber number, gboolean varies);
/* Appends the functions that the printer has come to need. */
void gsched_glsl_include_library (const GschedGlslPrinter *printer, GString *text);

/* gsched-glsl-arguments.c */

/* Prints the bindings, `load0 (int address)` and so on for those that are read, and `put (int address, VALUE value)`
 * for the last. In a scatter, that combines. */
void gsched_glsl_print_arguments (GschedGlslPrinter *printer);
