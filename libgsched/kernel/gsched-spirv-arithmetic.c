/* Computes one operation on constants, as the SPIR-V specification defines it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-arithmetic.h"

static gboolean
compare (SpvOp opcode, guint64 a, guint64 b, guint bits, guint64 *result)
{
  gint64 signed_a = gsched_spirv_to_signed (a, bits);
  gint64 signed_b = gsched_spirv_to_signed (b, bits);

  switch ((guint) opcode)
    {
    case SpvOpIEqual:
    case SpvOpLogicalEqual:
      *result = a == b;
      return TRUE;
    case SpvOpINotEqual:
    case SpvOpLogicalNotEqual:
      *result = a != b;
      return TRUE;
    case SpvOpULessThan:
      *result = a < b;
      return TRUE;
    case SpvOpULessThanEqual:
      *result = a <= b;
      return TRUE;
    case SpvOpUGreaterThan:
      *result = a > b;
      return TRUE;
    case SpvOpUGreaterThanEqual:
      *result = a >= b;
      return TRUE;
    case SpvOpSLessThan:
      *result = signed_a < signed_b;
      return TRUE;
    case SpvOpSLessThanEqual:
      *result = signed_a <= signed_b;
      return TRUE;
    case SpvOpSGreaterThan:
      *result = signed_a > signed_b;
      return TRUE;
    case SpvOpSGreaterThanEqual:
      *result = signed_a >= signed_b;
      return TRUE;
    default:
      return FALSE;
    }
}

/* Signed division works on magnitudes, so that the lowest number divided by -1 wraps instead of trapping. */
static guint64
divide (SpvOp opcode, guint64 a, guint64 b, guint bits)
{
  gboolean is_signed = opcode != SpvOpUDiv && opcode != SpvOpUMod;
  gboolean is_a_negative = is_signed && gsched_spirv_to_signed (a, bits) < 0;
  gboolean is_b_negative = is_signed && gsched_spirv_to_signed (b, bits) < 0;
  guint64 dividend = is_a_negative ? gsched_spirv_truncate (-a, bits) : a;
  guint64 divisor = is_b_negative ? gsched_spirv_truncate (-b, bits) : b;
  guint64 remainder;

  if (divisor == 0)
    return 0;
  if (opcode == SpvOpUDiv || opcode == SpvOpSDiv)
    return is_a_negative != is_b_negative ? -(dividend / divisor) : dividend / divisor;

  /* OpSRem has the sign of @a, and OpSMod that of @b. */
  remainder = is_a_negative ? -(dividend % divisor) : dividend % divisor;
  if (opcode == SpvOpSMod && remainder != 0 && is_a_negative != is_b_negative)
    return remainder + b;
  return remainder;
}

gboolean
gsched_spirv_compute (SpvOp opcode, const guint64 arguments[3], guint bits, guint64 *result)
{
  guint64 a = arguments[0];
  guint64 b = arguments[1];
  /* A shift by the width or more is undefined, and GPUs use its low bits. */
  guint shift = b % CLAMP (bits, 1, 64);

  switch ((guint) opcode)
    {
    case SpvOpUConvert:
      *result = a;
      return TRUE;
    case SpvOpSConvert:
      *result = gsched_spirv_to_signed (a, bits);
      return TRUE;
    case SpvOpSNegate:
      *result = -a;
      return TRUE;
    case SpvOpNot:
    case SpvOpLogicalNot:
      *result = ~a;
      return TRUE;
    case SpvOpIAdd:
      *result = a + b;
      return TRUE;
    case SpvOpISub:
      *result = a - b;
      return TRUE;
    case SpvOpIMul:
      *result = a * b;
      return TRUE;
    case SpvOpUDiv:
    case SpvOpSDiv:
    case SpvOpUMod:
    case SpvOpSRem:
    case SpvOpSMod:
      *result = divide (opcode, a, b, bits);
      return TRUE;
    case SpvOpShiftLeftLogical:
      *result = a << shift;
      return TRUE;
    case SpvOpShiftRightLogical:
      *result = a >> shift;
      return TRUE;
    case SpvOpShiftRightArithmetic:
      *result = gsched_spirv_to_signed (a, bits) >> shift;
      return TRUE;
    case SpvOpBitwiseAnd:
    case SpvOpLogicalAnd:
      *result = a & b;
      return TRUE;
    case SpvOpBitwiseOr:
    case SpvOpLogicalOr:
      *result = a | b;
      return TRUE;
    case SpvOpBitwiseXor:
      *result = a ^ b;
      return TRUE;
    case SpvOpSelect:
      *result = a != 0 ? b : arguments[2];
      return TRUE;
    default:
      return compare (opcode, a, b, bits, result);
    }
}
