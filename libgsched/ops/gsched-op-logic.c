/* Operators that compare elements, choose between them, or work on their bits.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-notation.h"

#include <math.h>

static void
define_swapped (GschedOpCall *call)
{
  gsched_op_check_dtype (arg (call, 1), arg (call, 0));
  give (call, map_swapped (call->type->variant, arg (call, 0), arg (call, 1)));
}

static void
define_bit_shift (GschedOpCall *call)
{
  static const GschedOpcode directions[] = { GSCHED_OPCODE_SHL, GSCHED_OPCODE_SHR };

  give (call, map_two (directions[gsched_op_get_int (call, "direction")], arg (call, 0), arg (call, 1)));
}

static void
define_is_nan (GschedOpCall *call)
{
  give (call, is_nan (arg (call, 0)));
}

static void
define_is_inf (GschedOpCall *call)
{
  Value x = arg (call, 0);

  /* Nothing equals NaN. */
  double low = gsched_op_get_int (call, "detect_negative") != 0 ? -INFINITY : NAN;
  double high = gsched_op_get_int (call, "detect_positive") != 0 ? INFINITY : NAN;

  give (call, either (equal (x, low), equal (x, high)));
}

const GschedOpType gsched_logic_ops[] = {
  { "And", "A B", "", GSCHED_KINDS_BOOL, gsched_op_define_map, GSCHED_OPCODE_AND },
  { "BitShift", "X Y", "direction=|LEFT|RIGHT", GSCHED_KINDS_INTEGERS, define_bit_shift },
  { "BitwiseAnd", "A B", "", GSCHED_KINDS_BITS, gsched_op_define_map, GSCHED_OPCODE_AND },
  { "BitwiseNot", "X", "", GSCHED_KINDS_BITS, gsched_op_define_map, GSCHED_OPCODE_NOT },
  { "BitwiseOr", "A B", "", GSCHED_KINDS_BITS, gsched_op_define_map, GSCHED_OPCODE_OR },
  { "BitwiseXor", "A B", "", GSCHED_KINDS_BITS, gsched_op_define_map, GSCHED_OPCODE_XOR },
  { "Equal", "A B", "", GSCHED_KINDS_ALL, gsched_op_define_map, GSCHED_OPCODE_EQUAL },
  { "Greater", "A B", "", GSCHED_KINDS_NUMBERS, define_swapped, GSCHED_OPCODE_LESS },
  { "GreaterOrEqual", "A B", "", GSCHED_KINDS_NUMBERS, define_swapped, GSCHED_OPCODE_LESS_EQUAL },
  { "IsInf", "X", "detect_negative=1|0 detect_positive=1|0", GSCHED_KINDS_FLOATS, define_is_inf },
  { "IsNaN", "X", "", GSCHED_KINDS_FLOATS, define_is_nan },
  { "Less", "A B", "", GSCHED_KINDS_NUMBERS, gsched_op_define_map, GSCHED_OPCODE_LESS },
  { "LessOrEqual", "A B", "", GSCHED_KINDS_NUMBERS, gsched_op_define_map, GSCHED_OPCODE_LESS_EQUAL },
  { "Not", "X", "", GSCHED_KINDS_BOOL, gsched_op_define_map, GSCHED_OPCODE_NOT },
  { "Or", "A B", "", GSCHED_KINDS_BOOL, gsched_op_define_map, GSCHED_OPCODE_OR },
  { "Where", "condition X Y", "", GSCHED_KINDS_BOOL, gsched_op_define_map, GSCHED_OPCODE_WHERE },
  { "Xor", "A B", "", GSCHED_KINDS_BOOL, gsched_op_define_map, GSCHED_OPCODE_XOR },
  { NULL },
};
