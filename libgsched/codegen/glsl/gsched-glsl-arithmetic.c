/* Spells types, opcodes, casts and literals in GLSL, and finds the files of functions that those need.
 *
 * An opcode is an operator where GLSL has one with the same meaning. Otherwise it is a function such as op_div(), which
 * is overloaded: integer.glsl and float.glsl are included once for each type.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"

#include <math.h>

/* By opcode. NULL stands for the function. A digit stands for that operand. */
typedef struct
{
  const char *for_floats;
  const char *for_integers;
  const char *for_bools;
} Spelling;

static const Spelling spellings[GSCHED_N_OPCODES] = {
  [GSCHED_OPCODE_NEG] = { "-0", "-0" },
  [GSCHED_OPCODE_ABS] = { "abs (0)" },
  [GSCHED_OPCODE_NOT] = { NULL, "~0", "!0" },
  [GSCHED_OPCODE_FLOOR] = { "floor (0)" },
  [GSCHED_OPCODE_CEIL] = { "ceil (0)" },
  [GSCHED_OPCODE_ROUND] = { "roundEven (0)" },
  [GSCHED_OPCODE_ADD] = { "0 + 1", "0 + 1" },
  [GSCHED_OPCODE_SUB] = { "0 - 1", "0 - 1" },
  [GSCHED_OPCODE_MUL] = { "0 * 1", "0 * 1" },
  [GSCHED_OPCODE_MIN] = { "0 < 1 || isnan (0) ? 0 : 1", "min (0, 1)" },
  [GSCHED_OPCODE_MAX] = { "0 > 1 || isnan (0) ? 0 : 1", "max (0, 1)" },
  [GSCHED_OPCODE_AND] = { NULL, "0 & 1", "0 && 1" },
  [GSCHED_OPCODE_OR] = { NULL, "0 | 1", "0 || 1" },
  [GSCHED_OPCODE_XOR] = { NULL, "0 ^ 1", "0 != 1" },
  [GSCHED_OPCODE_EQUAL] = { "0 == 1", "0 == 1", "0 == 1" },
  [GSCHED_OPCODE_LESS] = { "0 < 1", "0 < 1" },
  [GSCHED_OPCODE_LESS_EQUAL] = { "0 <= 1", "0 <= 1" },
  [GSCHED_OPCODE_WHERE] = { "0 ? 1 : 2", "0 ? 1 : 2", "0 ? 1 : 2" },
};

/* For f32, in a shader that is rough. */
static const char *const rough_spellings[GSCHED_N_OPCODES] = {
  [GSCHED_OPCODE_DIV] = "0 / 1",
  [GSCHED_OPCODE_EXP] = "exp (0)",
  [GSCHED_OPCODE_ERF] = "rough_erf (0)",
};

static gboolean
is_wide_integer (GschedScalar type)
{
  return type == GSCHED_SCALAR_I64 || type == GSCHED_SCALAR_U64;
}

/* Such an integer is a vector of its low and its high word. */
static gboolean
is_emulated (const GschedGlslPrinter *printer, GschedScalar type)
{
  return is_wide_integer (type) && !gsched_glsl_has (printer, GSCHED_FEATURE_BIT (INT64));
}

static const char *
get_type_name (const GschedGlslPrinter *printer, GschedScalar type)
{
  static const char *const names[] = { "bool", "int", "int", "uint", "int64_t", "uint64_t", "float", "double" };

  if (is_emulated (printer, type))
    return type == GSCHED_SCALAR_I64 ? "ivec2" : "uvec2";
  return names[type];
}

const char *
gsched_glsl_use_type (GschedGlslPrinter *printer, GschedScalar type)
{
  if (type == GSCHED_SCALAR_F64 && !gsched_glsl_has (printer, GSCHED_FEATURE_BIT (FLOAT64)))
    gsched_glsl_refuse (printer, "f64 needs the device feature shaderFloat64");
  printer->needs.types |= 1U << type;
  return get_type_name (printer, type);
}

/* Rough functions */

/* Whether the last bit of an operand may change its result by much. */
static gboolean
has_steps (const GschedInstruction *instruction)
{
  GschedOpcode opcode = instruction->opcode;

  if (instruction->kind != GSCHED_INSTRUCTION_COMPUTE)
    return instruction->kind == GSCHED_INSTRUCTION_TO_BITS;
  if (!gsched_scalar_is_float (instruction->type))
    return TRUE;
  return opcode == GSCHED_OPCODE_FLOOR || opcode == GSCHED_OPCODE_CEIL || opcode == GSCHED_OPCODE_ROUND ||
         opcode == GSCHED_OPCODE_REM || opcode == GSCHED_OPCODE_POW;
}

static gboolean
bears_roughness (const GschedFormula *formula)
{
  g_autofree guint8 *is_rough = g_new0 (guint8, formula->instructions.len);

  for (guint32 index = 0; index < formula->instructions.len; index++)
    {
      const GschedInstruction *instruction = &formula->instructions.data[index];

      for (guint i = 0; i < GSCHED_MAX_OPCODE_OPERANDS && instruction->operands[i] != GSCHED_NONE; i++)
        is_rough[index] |= is_rough[instruction->operands[i]];
      if (is_rough[index] && has_steps (instruction))
        return FALSE;

      is_rough[index] |= instruction->kind == GSCHED_INSTRUCTION_COMBINED;
      is_rough[index] |= instruction->kind == GSCHED_INSTRUCTION_COMPUTE && instruction->type == GSCHED_SCALAR_F32 &&
                         rough_spellings[instruction->opcode] != NULL;
    }
  return TRUE;
}

gboolean
gsched_glsl_may_be_rough (const GschedKernelIr *ir, const GschedTarget *target)
{
  if (!target->may_use_half || gsched_vector_last (&ir->arguments)->dtype != GSCHED_F16)
    return FALSE;

  for (guint i = 0; i < ir->n_operands; i++)
    if (!bears_roughness (&ir->operands[i]))
      return FALSE;
  return bears_roughness (&ir->result);
}

/* Opcodes */

/* NULL if it is a function. */
static const char *
find_spelling (const GschedGlslPrinter *printer, GschedOpcode opcode, GschedScalar type)
{
  gboolean works_on_words = (gsched_opcode_get_info (opcode)->kinds & GSCHED_KINDS_BOOL) != 0;

  if (type == GSCHED_SCALAR_BOOL)
    return spellings[opcode].for_bools;
  if (type == GSCHED_SCALAR_F64 && opcode == GSCHED_OPCODE_ROUND)
    return NULL;
  if (type == GSCHED_SCALAR_F32 && printer->is_rough && rough_spellings[opcode] != NULL)
    return rough_spellings[opcode];
  if (gsched_scalar_is_float (type))
    return spellings[opcode].for_floats;
  if (is_emulated (printer, type) && !works_on_words)
    return NULL;
  return spellings[opcode].for_integers;
}

static void
use_function (GschedGlslPrinter *printer, GschedOpcode opcode, GschedScalar type)
{
  const char *name = gsched_opcode_get_info (opcode)->name;
  gboolean divides = opcode == GSCHED_OPCODE_DIV || opcode == GSCHED_OPCODE_REM;
  gboolean is_only_for_f32 = opcode == GSCHED_OPCODE_SIN || opcode == GSCHED_OPCODE_COS ||
                             opcode == GSCHED_OPCODE_ERF || opcode == GSCHED_OPCODE_ATAN2;

  if (type == GSCHED_SCALAR_F64 && is_only_for_f32)
    gsched_glsl_refuse (printer, "No shader gives %s of f64 in full precision", name);
  if (is_emulated (printer, type) && (divides || opcode == GSCHED_OPCODE_POW))
    gsched_glsl_refuse (printer, "%s of %s needs the device feature shaderInt64", name, gsched_scalar_get_name (type));

  printer->needs.opcodes |= 1U << type;
  printer->needs.trigonometry |= is_only_for_f32;
  if (gsched_scalar_is_float (type) && !divides && opcode != GSCHED_OPCODE_SQRT && opcode != GSCHED_OPCODE_ROUND)
    printer->needs.exponentials |= 1U << type;
}

void
gsched_glsl_print_opcode (GschedGlslPrinter *printer,
                          GschedOpcode opcode,
                          GschedScalar type,
                          const char *const *operands)
{
  const GschedOpcodeInfo *info = gsched_opcode_get_info (opcode);
  const char *spelling = find_spelling (printer, opcode, type);

  printer->needs.rough_erf |= printer->is_rough && opcode == GSCHED_OPCODE_ERF;
  if (spelling == NULL)
    {
      gsched_assert (type > GSCHED_SCALAR_INDEX);
      use_function (printer, opcode, type);
      gsched_glsl_print (printer, "op_%s ", info->name);
      spelling = info->n_operands == 1 ? "(0)" : "(0, 1)";
    }

  for (const char *at = spelling; *at != '\0'; at++)
    {
      if (g_ascii_isdigit (*at))
        g_string_append (printer->text, operands[*at - '0']);
      else
        g_string_append_c (printer->text, *at);
    }
}

/* Casts */

/* Each integer goes through its two words, so that it makes no difference whether it is emulated. */
static void
print_integer_cast (GschedGlslPrinter *printer, GschedScalar from, GschedScalar to, const char *operand)
{
  if (to == GSCHED_SCALAR_INDEX && from != GSCHED_SCALAR_I32)
    gsched_glsl_print (printer, "index_from_words (to_words (%s), %s)", operand,
                       from == GSCHED_SCALAR_I64 ? "true" : "false");
  else if (is_wide_integer (to))
    gsched_glsl_print (printer, "%s_from_words (to_words (%s))", gsched_scalar_get_name (to), operand);
  else
    gsched_glsl_print (printer, "%s (%s)", get_type_name (printer, to), operand);
}

void
gsched_glsl_print_cast (GschedGlslPrinter *printer, GschedScalar from, GschedScalar to, const char *operand)
{
  gboolean is_from_float = gsched_scalar_is_float (from);
  gboolean is_to_float = gsched_scalar_is_float (to);

  if ((is_emulated (printer, from) && is_to_float) || (is_from_float && is_emulated (printer, to)))
    gsched_glsl_refuse (printer, "A cast from %s to %s needs the device feature shaderInt64",
                        gsched_scalar_get_name (from), gsched_scalar_get_name (to));

  if (to == GSCHED_SCALAR_BOOL)
    {
      gsched_glsl_print (printer, "%s != %s (0)", operand, get_type_name (printer, from));
    }
  else if (is_to_float)
    {
      gsched_glsl_print (printer, "%s (%s)", get_type_name (printer, to), operand);
    }
  else if (is_from_float)
    {
      gsched_assert (to != GSCHED_SCALAR_INDEX);
      gsched_glsl_print (printer, "SATURATE_%s (%s, %s)", gsched_scalar_get_name (to), get_type_name (printer, from),
                         operand);
    }
  else
    {
      print_integer_cast (printer, from, to, operand);
    }
}

/* Literals */

static guint64
find_bits (GschedScalar type, GschedNumber number)
{
  float narrow = (float) number.f;
  guint32 word;

  if (type != GSCHED_SCALAR_F32)
    return number.u;
  memcpy (&word, &narrow, sizeof word);
  return word;
}

static void
print_bits (GschedGlslPrinter *printer, guint32 bits, gboolean varies)
{
  if (varies)
    gsched_glsl_print_word (printer, bits);
  else
    gsched_glsl_print (printer, "%#xu", bits);
}

void
gsched_glsl_print_literal (GschedGlslPrinter *printer, GschedScalar type, GschedNumber number, gboolean varies)
{
  guint64 bits = find_bits (type, number);
  char decimal[G_ASCII_DTOSTR_BUF_SIZE];

  if (type == GSCHED_SCALAR_F32 && !varies && isnormal ((float) number.f))
    {
      g_string_append (printer->text, g_ascii_formatd (decimal, sizeof decimal, "%.8e", (float) number.f));
    }
  else if (is_wide_integer (type) || type == GSCHED_SCALAR_F64)
    {
      gsched_glsl_print (printer, "%s_from_words (uvec2 (", gsched_scalar_get_name (type));
      print_bits (printer, (guint32) bits, varies);
      g_string_append (printer->text, ", ");
      print_bits (printer, bits >> 32, varies);
      g_string_append (printer->text, "))");
    }
  else
    {
      gsched_glsl_print (printer, "%s (",
                         type == GSCHED_SCALAR_F32 ? "uintBitsToFloat" : get_type_name (printer, type));
      print_bits (printer, (guint32) bits, varies);
      g_string_append_c (printer->text, ')');
    }
}

/* The library */

static void
include_opcodes (const GschedGlslPrinter *printer, GschedScalar type, GString *text)
{
  gboolean is_signed = type != GSCHED_SCALAR_U32 && type != GSCHED_SCALAR_U64;
  gboolean is_wide = is_wide_integer (type) || type == GSCHED_SCALAR_F64;

  g_string_append_printf (text, "\n#define T %s\n#define BITS %d\n#define IS_SIGNED %d\n",
                          get_type_name (printer, type), is_wide ? 64 : 32, is_signed);
  if (gsched_scalar_is_float (type))
    gsched_glsl_include (text, "float");
  else
    gsched_glsl_include (text, is_emulated (printer, type) ? "two-words" : "integer");

  if (printer->needs.exponentials & 1U << type)
    gsched_glsl_include (text, "exponential");
  if (printer->needs.trigonometry && type == GSCHED_SCALAR_F32)
    gsched_glsl_include (text, "trigonometry");
  g_string_append (text, "\n#undef T\n#undef BITS\n#undef IS_SIGNED\n");
}

void
gsched_glsl_include_library (const GschedGlslPrinter *printer, GString *text)
{
  guint wide_types = 1U << GSCHED_SCALAR_I64 | 1U << GSCHED_SCALAR_U64 | 1U << GSCHED_SCALAR_F64;

  if (printer->needs.types & wide_types)
    {
      g_string_append_printf (text, "\n#define HAS_INT64 %d\n", gsched_glsl_has (printer, GSCHED_FEATURE_BIT (INT64)));
      gsched_glsl_include (text, "wide");
    }
  if (printer->needs.narrow_formats)
    gsched_glsl_include (text, "narrow");
  if (printer->needs.rough_erf)
    gsched_glsl_include (text, "rough");

  for (GschedScalar type = GSCHED_SCALAR_I32; type <= GSCHED_SCALAR_F64; type++)
    if (printer->needs.opcodes & 1U << type)
      include_opcodes (printer, type, text);
}
