/* Declares a kernel's buffers, and prints the functions that read and write their elements.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"

/* How a shader sees the elements of a buffer. */
typedef enum
{
  VIEW_VALUES, /* as the type that formulas compute in */
  VIEW_BITS,   /* as unsigned integers of their size */
  VIEW_WORDS,  /* several in each uint */
} View;

static View
choose_view (const GschedGlslPrinter *printer, const GschedDtype *dtype)
{
  if (dtype->bits >= 32)
    return VIEW_VALUES;
  if (gsched_glsl_has (printer, dtype->bits == 8 ? GSCHED_FEATURE_BIT (STORAGE8) : GSCHED_FEATURE_BIT (STORAGE16)))
    return VIEW_BITS;
  return VIEW_WORDS;
}

static void
declare (GschedGlslPrinter *printer, guint32 index, View view, const char *access)
{
  const GschedKernelIr *ir = printer->ir;
  const GschedDtype *dtype = ir->arguments.data[index].dtype;
  const char *value_type = gsched_glsl_use_type (printer, gsched_scalar_for_dtype (dtype));

  printer->needs.narrow_formats |= dtype->bits < 32;
  gsched_glsl_print (printer, "\nlayout (binding = %u) %s%sbuffer Argument%u { ", index,
                     ir->is_in_place ? "" : "restrict ", access, index);
  if (view == VIEW_VALUES)
    g_string_append (printer->text, value_type);
  else if (view == VIEW_BITS && dtype->bits != 32)
    gsched_glsl_print (printer, "uint%u_t", dtype->bits);
  else
    g_string_append (printer->text, "uint");

  if (index + 1 < ir->arguments.len)
    gsched_glsl_print (printer, " argument%u[]; };\n", index);
  else
    g_string_append (printer->text, " result[]; };\n");
}

static void
print_load (GschedGlslPrinter *printer, guint32 index)
{
  const GschedDtype *dtype = printer->ir->arguments.data[index].dtype;
  View view = choose_view (printer, dtype);

  declare (printer, index, view, "readonly ");
  gsched_glsl_print (printer, "%s load%u (int address) { return ",
                     gsched_glsl_use_type (printer, gsched_scalar_for_dtype (dtype)), index);
  if (view == VIEW_VALUES)
    gsched_glsl_print (printer, "argument%u[address]; }\n", index);
  else if (view == VIEW_BITS)
    gsched_glsl_print (printer, "%s_from_bits (uint (argument%u[address])); }\n", dtype->name, index);
  else
    gsched_glsl_print (printer, "%s_from_bits (READ_PART (argument%u, address, %u)); }\n", dtype->name, index,
                       dtype->bits);
}

/* The atomic function that does what a scatter asks, or NULL. */
static const char *
find_atomic (const GschedGlslPrinter *printer, const GschedDtype *dtype)
{
  static const char *const names[GSCHED_N_OPCODES + 1] = {
    [GSCHED_OPCODE_ADD] = "atomicAdd",
    [GSCHED_OPCODE_MIN] = "atomicMin",
    [GSCHED_OPCODE_MAX] = "atomicMax",
  };
  GschedOpcode opcode = printer->ir->opcode;
  gboolean adds_f32 = dtype == GSCHED_F32 && opcode == GSCHED_OPCODE_ADD;

  if (dtype->bits >= 32 && !gsched_dtype_is_float (dtype))
    return names[opcode];
  if (adds_f32 && (printer->target->limits.atomics & GSCHED_BUFFER_ATOMIC (FLOAT32_ADD)) != 0)
    return names[opcode];
  return NULL;
}

static void
print_combining_put (GschedGlslPrinter *printer, guint32 index)
{
  const GschedDtype *dtype = printer->ir->arguments.data[index].dtype;
  const char *atomic = find_atomic (printer, dtype);
  gboolean has_wide_atomics = gsched_glsl_has (printer, GSCHED_FEATURE_BIT (INT64)) &&
                              (printer->target->limits.atomics & GSCHED_BUFFER_ATOMIC (INT64)) != 0;

  if (dtype->bits == 64 && !has_wide_atomics)
    gsched_glsl_refuse (printer, "Combining scattered %s needs the device feature shaderBufferInt64Atomics",
                        dtype->name);

  if (atomic != NULL)
    {
      declare (printer, index, VIEW_VALUES, "");
      gsched_glsl_print (printer, "void put (int address, VALUE value) { %s (result[address], value); }\n", atomic);
      return;
    }

  declare (printer, index, dtype->bits < 32 ? VIEW_WORDS : VIEW_BITS, "");
  gsched_glsl_define (printer, "ELEMENT_BITS", dtype->bits);
  gsched_glsl_print (printer, "#define TO_BITS %s_to_bits\n#define FROM_BITS %s_from_bits\n", dtype->name, dtype->name);
  gsched_glsl_include (printer->text, "exchange");
}

static void
print_plain_put (GschedGlslPrinter *printer, guint32 index)
{
  const GschedDtype *dtype = printer->ir->arguments.data[index].dtype;
  View view = choose_view (printer, dtype);

  declare (printer, index, view, "writeonly ");
  g_string_append (printer->text, "void put (int address, VALUE value) { ");
  if (view == VIEW_VALUES)
    g_string_append (printer->text, "result[address] = value; }\n");
  else
    gsched_glsl_print (printer, "result[address] = uint%u_t (%s_to_bits (value)); }\n", dtype->bits, dtype->name);
}

/* Other invocations write the rest of the word. */
static void
print_partial_put (GschedGlslPrinter *printer, guint32 index)
{
  const GschedDtype *dtype = printer->ir->arguments.data[index].dtype;

  declare (printer, index, VIEW_WORDS, "");
  gsched_glsl_define (printer, "ELEMENT_BITS", dtype->bits);
  gsched_glsl_print (printer, "#define TO_BITS %s_to_bits\n", dtype->name);
  gsched_glsl_include (printer->text, "exchange");
}

void
gsched_glsl_print_arguments (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  guint32 last = ir->arguments.len - 1;

  for (guint32 index = 0; index < last; index++)
    print_load (printer, index);

  if (ir->template == GSCHED_TEMPLATE_SCATTER && ir->opcode != GSCHED_OPCODE_REPLACE)
    print_combining_put (printer, last);
  else if (choose_view (printer, ir->arguments.data[last].dtype) == VIEW_WORDS)
    print_partial_put (printer, last);
  else
    print_plain_put (printer, last);
}
