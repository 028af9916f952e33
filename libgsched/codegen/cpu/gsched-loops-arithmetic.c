/* The opcodes, as ir/gsched-opcode.h defines them, for each type.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-private.h"

#include <tgmath.h>

/* By squaring, in arithmetic that wraps round. */
static guint64
raise_unsigned (guint64 base, guint64 exponent)
{
  guint64 power = 1;

  for (; exponent > 0; exponent /= 2)
    {
      if (exponent % 2 == 1)
        power *= base;
      base *= base;
    }
  return power;
}

static guint64
raise_signed (gint64 base, gint64 exponent)
{
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  return raise_unsigned (base, exponent);
}

/* Dividing by 0 gives 0, and the one quotient that overflows wraps round. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types */
/* clang-format off */
#define DEFINE_DIVIDE(T, U) \
  ALWAYS_INLINE T divide_##T (T a, T b) \
  { \
    if (b == 0) \
      return 0; \
    if (b == -1) \
      return (T) -(U) a; \
    return a / b; \
  }

DEFINE_DIVIDE (gint32, guint32)
DEFINE_DIVIDE (gint64, guint64)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each list is X (opcode, operands, the result's type, expression, scalar, T), where U is T without a sign. */
#define ANY_OPCODES(X, S, T) \
  X (EQUAL, 2, guint8, a == b, S, T)

#define NUMBER_OPCODES(X, S, T) \
  ANY_OPCODES (X, S, T) \
  X (LESS, 2, guint8, a < b, S, T) \
  X (LESS_EQUAL, 2, guint8, a <= b, S, T)

#define BIT_OPCODES(X, S, T) \
  X (AND, 2, T, a & b, S, T) \
  X (OR, 2, T, a | b, S, T) \
  X (XOR, 2, T, a ^ b, S, T)

#define INTEGER_OPCODES(X, S, T, U) \
  NUMBER_OPCODES (X, S, T) \
  BIT_OPCODES (X, S, T) \
  X (NEG, 1, T, -(U) a, S, T) \
  X (NOT, 1, T, ~a, S, T) \
  X (ADD, 2, T, (U) a + (U) b, S, T) \
  X (SUB, 2, T, (U) a - (U) b, S, T) \
  X (MUL, 2, T, (U) a * (U) b, S, T) \
  X (MIN, 2, T, MIN (a, b), S, T) \
  X (MAX, 2, T, MAX (a, b), S, T) \
  X (SHL, 2, T, (U) b < 8 * sizeof (T) ? (U) a << b : 0, S, T)

#define SIGNED_OPCODES(X, S, T, U) \
  INTEGER_OPCODES (X, S, T, U) \
  X (ABS, 1, T, a < 0 ? -(U) a : (U) a, S, T) \
  X (DIV, 2, T, divide_##T (a, b), S, T) \
  X (REM, 2, T, b == 0 || b == -1 ? 0 : a % b, S, T) \
  X (POW, 2, T, raise_signed (a, b), S, T) \
  X (SHR, 2, T, a >> MIN ((U) b, 8 * sizeof (T) - 1), S, T)

#define UNSIGNED_OPCODES(X, S, T) \
  INTEGER_OPCODES (X, S, T, T) \
  X (ABS, 1, T, a, S, T) \
  X (DIV, 2, T, b == 0 ? 0 : a / b, S, T) \
  X (REM, 2, T, b == 0 ? 0 : a % b, S, T) \
  X (POW, 2, T, raise_unsigned (a, b), S, T) \
  X (SHR, 2, T, b < 8 * sizeof (T) ? a >> b : 0, S, T)

#define FLOAT_OPCODES(X, S, T) \
  NUMBER_OPCODES (X, S, T) \
  X (NEG, 1, T, -a, S, T) \
  X (ABS, 1, T, copysign (a, (T) 1), S, T) \
  X (FLOOR, 1, T, floor (a), S, T) \
  X (CEIL, 1, T, ceil (a), S, T) \
  X (ROUND, 1, T, rint (a), S, T) \
  X (SQRT, 1, T, sqrt (a), S, T) \
  X (ADD, 2, T, a + b, S, T) \
  X (SUB, 2, T, a - b, S, T) \
  X (MUL, 2, T, a * b, S, T) \
  X (DIV, 2, T, a / b, S, T) \
  X (REM, 2, T, fmod (a, b), S, T) \
  X (ATAN2, 2, T, atan2 (a, b), S, T) \
  X (MIN, 2, T, FLOAT_MIN (a, b), S, T) \
  X (MAX, 2, T, FLOAT_MAX (a, b), S, T)

/* gsched-loops-functions.c has these for f32. */
#define LIBRARY_OPCODES(X, S, T) \
  X (EXP, 1, T, exp (a), S, T) \
  X (EXPM1, 1, T, expm1 (a), S, T) \
  X (LOG, 1, T, log (a), S, T) \
  X (LOG1P, 1, T, log1p (a), S, T) \
  X (SIN, 1, T, sin (a), S, T) \
  X (COS, 1, T, cos (a), S, T) \
  X (TANH, 1, T, tanh (a), S, T) \
  X (ERF, 1, T, erf (a), S, T) \
  X (POW, 2, T, pow (a, b), S, T)

#define FOR_EACH_FUNCTION(X) \
  ANY_OPCODES (X, BOOL, guint8) \
  BIT_OPCODES (X, BOOL, guint8) \
  X (NOT, 1, guint8, a ^ 1, BOOL, guint8) \
  SIGNED_OPCODES (X, I32, gint32, guint32) \
  SIGNED_OPCODES (X, I64, gint64, guint64) \
  UNSIGNED_OPCODES (X, U32, guint32) \
  UNSIGNED_OPCODES (X, U64, guint64) \
  FLOAT_OPCODES (X, F32, float) \
  FLOAT_OPCODES (X, F64, double) \
  LIBRARY_OPCODES (X, F64, double)

#define DEFINE(opcode, n_operands, Result, expression, S, T) \
  DEFINE_LANES (run_##opcode##_##S, Result, T, T, n_operands, expression)
#define LIST(opcode, n_operands, Result, expression, S, T) \
  [GSCHED_SCALAR_##S][GSCHED_OPCODE_##opcode] = run_##opcode##_##S,

FOR_EACH_FUNCTION (DEFINE)

/* A choice only moves bits, so it needs no more than their number. */
DEFINE_LANES (choose_8, guint8, guint8, guint8, 3, a ? b : c)
DEFINE_LANES (choose_32, guint32, guint8, guint32, 3, a ? b : c)
DEFINE_LANES (choose_64, guint64, guint8, guint64, 3, a ? b : c)
/* clang-format on */

GschedLanesFunc
ISA_SYMBOL (find_opcode) (GschedOpcode opcode, GschedScalar type)
{
  static const GschedLanesFunc functions[][GSCHED_N_OPCODES] = { FOR_EACH_FUNCTION (LIST) };
  static const GschedLanesFunc choices[] = { [1] = choose_8, [4] = choose_32, [8] = choose_64 };

  if (opcode == GSCHED_OPCODE_WHERE)
    return choices[gsched_lane_size (type)];
  if (type == GSCHED_SCALAR_INDEX)
    type = GSCHED_SCALAR_I64;
  if (type == GSCHED_SCALAR_F32 && functions[type][opcode] == NULL)
    return ISA_SYMBOL (find_f32_function) (opcode);

  gsched_assert (functions[type][opcode] != NULL);
  return functions[type][opcode];
}
