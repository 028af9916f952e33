/* Prints formulas for a run of neighbouring elements at once.
 *
 * A load is wide if the run's elements lie side by side, start at a multiple of their size, and share a mask. It then
 * goes through a second declaration of its buffer, as vectors of words. All other instructions are printed as for one
 * element, in a loop, and drivers compute once what is the same in each round.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"

#define WORD_BITS 32
#define MAX_VECTOR_WORDS 4
#define HALVES_IN_A_VECTOR 8

/* Which loads are wide */

static guint
get_axis (const GschedKernelIr *ir, GschedGlslRun run)
{
  return ir->first_axes[run.role + 1] - 1;
}

/* Whether a step along the axis before @axis goes as far as all of @axis does, in each affine of @formula. */
static gboolean
continues_before (const GschedKernelIr *ir, const GschedFormula *formula, guint axis)
{
  GSCHED_EACH (instruction, &formula->instructions)
    {
      const gint64 *strides;

      if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
        continue;
      strides = ir->affines.data[instruction->affine].strides;
      if ((guint64) strides[axis - 1] != (guint64) strides[axis] * (guint64) ir->lengths[axis])
        return FALSE;
    }
  return TRUE;
}

/* The axes from this one to the role's last are as one to @formula. So it is with a convolution's weights. */
static guint
find_first_axis (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run)
{
  guint axis = get_axis (ir, run);

  while (axis > ir->first_axes[run.role] && continues_before (ir, formula, axis))
    axis--;
  return axis;
}

gboolean
gsched_glsl_run_fits (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run)
{
  gint64 length = 1;

  if (ir->first_axes[run.role] == ir->first_axes[run.role + 1])
    return FALSE;
  for (guint axis = find_first_axis (ir, formula, run); axis <= get_axis (ir, run); axis++)
    length *= ir->lengths[axis];
  return length % run.length == 0;
}

/* Whether the INDEX of that instruction counts up along each run, from a multiple of its length. */
static gboolean
counts_along (const GschedKernelIr *ir, const GschedFormula *formula, guint32 index, GschedGlslRun run)
{
  const GschedInstruction *instruction = &formula->instructions.data[index];
  guint first = find_first_axis (ir, formula, run);
  guint last = get_axis (ir, run);
  const GschedAffine *affine;

  if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
    return FALSE;

  affine = &ir->affines.data[instruction->affine];
  for (guint axis = 0; axis < ir->n_axes; axis++)
    if ((axis < first || axis > last) && affine->strides[axis] % run.length != 0)
      return FALSE;
  return affine->strides[last] == 1 && affine->offset % run.length == 0;
}

static gboolean
fills_vectors (const GschedKernelIr *ir, guint32 argument, GschedGlslRun run)
{
  guint bits = ir->arguments.data[argument].dtype->bits;

  return bits <= WORD_BITS && bits * run.length >= 2 * WORD_BITS;
}

/* Returns for each instruction whether its value may differ within a run. */
static guint8 *
find_varying (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run)
{
  guint8 *varies = g_new0 (guint8, formula->instructions.len);

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = &formula->instructions.data[index];

      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS; i++)
        if (instruction->operands[i] != GSCHED_NONE)
          varies[index] |= varies[instruction->operands[i]];

      if (instruction->kind == GSCHED_INSTRUCTION_COMBINED)
        varies[index] = TRUE;
      if (instruction->kind == GSCHED_INSTRUCTION_AFFINE)
        varies[index] = ir->affines.data[instruction->affine].strides[get_axis (ir, run)] != 0;

      /* Such a bound lies between two runs. */
      if (instruction->kind == GSCHED_INSTRUCTION_INSIDE && instruction->number.i % run.length == 0 &&
          counts_along (ir, formula, instruction->operands[0], run))
        varies[index] = FALSE;
    }
  return varies;
}

/* Returns for each instruction whether it is a wide load. */
static guint8 *
find_wide_loads (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run)
{
  g_autofree guint8 *varies = find_varying (ir, formula, run);
  guint8 *is_wide = g_new0 (guint8, formula->instructions.len);

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      const GschedInstruction *load = &formula->instructions.data[index];

      if (load->kind != GSCHED_INSTRUCTION_LOAD || (load->operands[1] != GSCHED_NONE && varies[load->operands[1]]))
        continue;
      is_wide[index] = fills_vectors (ir, load->argument, run) && counts_along (ir, formula, load->operands[0], run);
    }
  return is_wide;
}

gboolean
gsched_glsl_run_loads_wide (const GschedKernelIr *ir, const GschedFormula *formula, GschedGlslRun run)
{
  g_autofree guint8 *varies = NULL;
  g_autofree guint8 *is_wide = NULL;
  gboolean has_wide_load = FALSE;

  if (!gsched_glsl_run_fits (ir, formula, run))
    return FALSE;

  varies = find_varying (ir, formula, run);
  is_wide = find_wide_loads (ir, formula, run);
  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      if (formula->instructions.data[index].kind == GSCHED_INSTRUCTION_LOAD && varies[index] && !is_wide[index])
        return FALSE;
      has_wide_load |= is_wide[index];
    }
  return has_wide_load;
}

gboolean
gsched_glsl_run_stores_wide (const GschedKernelIr *ir, GschedGlslRun run)
{
  return ir->template != GSCHED_TEMPLATE_SCATTER && gsched_glsl_run_fits (ir, &ir->result, run) &&
         fills_vectors (ir, ir->arguments.len - 1, run) && counts_along (ir, &ir->result, ir->result.address, run);
}

/* Vectors of words */

/* How a run of an argument lies in vectors. */
typedef struct
{
  const GschedDtype *dtype;
  guint n_vectors;
  guint n_words; /* in each */
} Packing;

static Packing
find_packing (const GschedKernelIr *ir, guint32 argument, GschedGlslRun run)
{
  const GschedDtype *dtype = ir->arguments.data[argument].dtype;
  guint n_words = dtype->bits * run.length / WORD_BITS;

  return (Packing){
    .dtype = dtype,
    .n_vectors = MAX (n_words / MAX_VECTOR_WORDS, 1),
    .n_words = MIN (n_words, MAX_VECTOR_WORDS),
  };
}

/* Declares the argument once more, as the array @function_@instruction. */
static void
declare_vectors (
    GschedGlslPrinter *printer, const char *function, guint32 instruction, guint32 argument, GschedGlslRun run)
{
  const GschedKernelIr *ir = printer->ir;

  gsched_glsl_print (printer, "\nlayout (binding = %u) %s%s buffer Of_%s_%u { uvec%u %s_%u[]; };\n", argument,
                     ir->is_in_place ? "" : "restrict ", argument + 1 < ir->arguments.len ? "readonly" : "writeonly",
                     function, instruction, find_packing (ir, argument, run).n_words, function, instruction);
}

/* Prints the word of the vectors wordsN that holds an element, and returns its first bit there. */
static guint
print_word_of (GschedGlslPrinter *printer, guint32 instruction, const Packing *packing, guint element)
{
  guint word = element * packing->dtype->bits / WORD_BITS;

  gsched_glsl_print (printer, "words%u[%u][%u]", instruction, word / packing->n_words, word % packing->n_words);
  return element * packing->dtype->bits % WORD_BITS;
}

/* Sets the vectors wordsN, for the run that starts at "first". */
static void
print_wide_load (
    GschedGlslPrinter *printer, const char *function, const GschedFormula *formula, guint32 index, GschedGlslRun run)
{
  const GschedInstruction *load = &formula->instructions.data[index];
  Packing packing = find_packing (printer->ir, load->argument, run);

  gsched_glsl_print (printer, "  uvec%u words%u[%u];\n  {\n  Place place = first;\n", packing.n_words, index,
                     packing.n_vectors);
  gsched_glsl_print_instructions (printer, formula, load->operands[0], load->operands[1], NULL);
  for (guint vector = 0; vector < packing.n_vectors; vector++)
    {
      g_autofree char *words = g_strdup_printf ("words%u[%u]", index, vector);
      g_autofree char *at =
          g_strdup_printf ("uint (v%u) / %uu + %uu", load->operands[0], run.length / packing.n_vectors, vector);
      guint32 mask = load->operands[1];

      if (mask == GSCHED_NONE)
        gsched_glsl_print (printer, "  %s = %s_%u[%s];\n", words, function, index, at);
      else if (run.is_used_at_once)
        gsched_glsl_print (printer, "  %s = %s_%u[mix (0u, %s, v%u)] & mix (0u, ~0u, v%u);\n", words, function, index,
                           at, mask, mask);
      else
        gsched_glsl_print (printer, "  %s = uvec%u (0);\n  if (v%u)\n    %s = %s_%u[%s];\n", words, packing.n_words,
                           mask, words, function, index, at);
    }
  g_string_append (printer->text, "  }\n");
}

/* Makes the array fetchedN of the vectors wordsN. */
static void
print_unpacking (GschedGlslPrinter *printer, const GschedFormula *formula, guint32 index, GschedGlslRun run)
{
  const GschedInstruction *load = &formula->instructions.data[index];
  Packing packing = find_packing (printer->ir, load->argument, run);

  gsched_glsl_print (printer, "  %s fetched%u[%u];\n", gsched_glsl_use_type (printer, load->type), index, run.length);
  for (guint element = 0; element < run.length; element++)
    {
      guint shift;

      gsched_glsl_print (printer, "  fetched%u[%u] = %s_from_bits (", index, element, packing.dtype->name);
      shift = print_word_of (printer, index, &packing, element);
      if (packing.dtype->bits < WORD_BITS)
        gsched_glsl_print (printer, " >> %u & %uu", shift, (1U << packing.dtype->bits) - 1);
      g_string_append (printer->text, ");\n");
    }
}

/* Functions */

/* Opens a loop over the run, in which the element "i" has its "place". */
static void
begin_loop (GschedGlslPrinter *printer, GschedGlslRun run)
{
  const GschedKernelIr *ir = printer->ir;

  gsched_glsl_print (printer, "  UNROLL\n  for (int i = 0; i < %u; i++)\n  {\n  Place place = first;\n", run.length);
  for (guint32 affine = 0; affine < ir->affines.len; affine++)
    {
      gint64 stride = ir->affines.data[affine].strides[get_axis (ir, run)];

      if (stride == 0)
        continue;
      gsched_glsl_print (printer, "  place.a%u += i", affine);
      if (stride != 1)
        {
          g_string_append (printer->text, " * ");
          gsched_glsl_print_param (printer, stride);
        }
      g_string_append (printer->text, ";\n");
    }
}

/* Prints a function that sets "values" to the instruction @value for each element. @type is theirs. */
static void
print_function (GschedGlslPrinter *printer,
                const char *name,
                const char *type,
                const GschedFormula *formula,
                guint32 value,
                GschedGlslRun run)
{
  const GschedKernelIr *ir = printer->ir;
  g_autofree guint8 *is_wide = find_wide_loads (ir, formula, run);
  gboolean is_epilogue = formula == &ir->result && ir->n_operands > 0;

  gsched_assert (gsched_glsl_run_fits (ir, formula, run));

  for (guint32 index = 0; index < formula->instructions.len; index++)
    if (is_wide[index])
      declare_vectors (printer, name, index, formula->instructions.data[index].argument, run);

  gsched_glsl_print (printer, "\nvoid\n%s (Place first, ", name);
  if (is_epilogue)
    gsched_glsl_print (printer, "COMBINED totals[%u], ", run.length);
  gsched_glsl_print (printer, "out %s values[%u])\n{\n", type, run.length);
  for (guint32 index = 0; index < formula->instructions.len; index++)
    if (is_wide[index])
      {
        print_wide_load (printer, name, formula, index, run);
        print_unpacking (printer, formula, index, run);
      }

  begin_loop (printer, run);
  if (is_epilogue)
    g_string_append (printer->text, "  COMBINED combined = totals[i];\n");
  gsched_glsl_print_instructions (printer, formula, value, GSCHED_NONE, is_wide);
  gsched_glsl_print (printer, "  values[i] = v%u;\n  }\n}\n", value);
}

void
gsched_glsl_print_operand_run (GschedGlslPrinter *printer, guint operand, GschedGlslRun run)
{
  const GschedFormula *formula = &printer->ir->operands[operand];
  g_autofree char *name = g_strdup_printf ("operand%u_run", operand);

  print_function (printer, name, "OPERAND", formula, formula->value, run);
}

void
gsched_glsl_print_operand_halves (GschedGlslPrinter *printer, guint operand, GschedAxisRole role)
{
  const GschedKernelIr *ir = printer->ir;
  const GschedFormula *formula = &ir->operands[operand];
  guint32 argument = formula->instructions.data[formula->value].argument;
  GschedGlslRun run = { .role = role, .length = HALVES_IN_A_VECTOR };
  g_autofree guint8 *is_wide = find_wide_loads (ir, formula, run);
  g_autofree char *name = g_strdup_printf ("operand%u_halves", operand);

  /* Nothing then waits for the load until its bits are stored in shared memory. */
  if (is_wide[formula->value] && ir->arguments.data[argument].dtype == GSCHED_F16)
    {
      declare_vectors (printer, name, formula->value, argument, run);
      gsched_glsl_print (printer, "\nuvec4\n%s (Place first)\n{\n", name);
      print_wide_load (printer, name, formula, formula->value, run);
      gsched_glsl_print (printer, "  return words%u[0];\n}\n", formula->value);
      return;
    }

  gsched_glsl_print_operand_run (printer, operand, run);
  gsched_glsl_print (printer, "\nuvec4\n%s (Place first)\n{\n  float values[%u];\n", name, run.length);
  gsched_glsl_print (printer, "  operand%u_run (first, values);\n  return pack_halves (values);\n}\n", operand);
}

static void
print_wide_store (GschedGlslPrinter *printer, GschedGlslRun run)
{
  const GschedKernelIr *ir = printer->ir;
  guint32 address = ir->result.address;
  Packing packing = find_packing (ir, ir->arguments.len - 1, run);
  /* A GPU converts two at once. */
  gboolean is_in_pairs = packing.dtype == GSCHED_F16;

  gsched_glsl_print (printer, "  uvec%u words%u[%u];\n  Place place = first;\n", packing.n_words, address,
                     packing.n_vectors);
  for (guint element = 0; element < run.length; element += is_in_pairs ? 2 : 1)
    {
      guint shift;

      g_string_append (printer->text, "  ");
      shift = print_word_of (printer, address, &packing, element);
      if (is_in_pairs)
        gsched_glsl_print (printer, " = f16_pair_to_bits (values[%u], values[%u]);\n", element, element + 1);
      else
        gsched_glsl_print (printer, " %s %s_to_bits (values[%u]) << %u;\n",
                           shift == 0 ? "=" : "|=", packing.dtype->name, element, shift);
    }

  gsched_glsl_print_instructions (printer, &ir->result, address, GSCHED_NONE, NULL);
  for (guint vector = 0; vector < packing.n_vectors; vector++)
    gsched_glsl_print (printer, "  store_run_%u[uint (v%u) / %uu + %uu] = words%u[%u];\n", address, address,
                       run.length / packing.n_vectors, vector, address, vector);
}

void
gsched_glsl_print_result_run (GschedGlslPrinter *printer, GschedGlslRun run)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean is_wide = gsched_glsl_run_stores_wide (ir, run);

  print_function (printer, "compute_run", "VALUE", &ir->result, gsched_glsl_find_stored_value (ir), run);

  if (is_wide)
    declare_vectors (printer, "store_run", ir->result.address, ir->arguments.len - 1, run);
  gsched_glsl_print (printer, "\nvoid\nstore_run (Place first, VALUE values[%u])\n{\n", run.length);
  if (is_wide)
    {
      print_wide_store (printer, run);
    }
  else
    {
      begin_loop (printer, run);
      g_string_append (printer->text, "  store (place, values[i]);\n  }\n");
    }
  g_string_append (printer->text, "}\n");
}
