/* The functions of single elements, which the tensor IR and the kernel IR share.
 *
 * They mean the same on every device, also where C or GLSL leave a case open:
 *
 *   integers        wrap round. DIV rounds towards zero, REM has the dividend's sign, and by 0 both give 0
 *   floats          follow IEEE 754 and C's <math.h>, with no contraction. ROUND goes to even. MIN and MAX keep a NaN
 *   SHL, SHR        shift everything out if the count is negative or too large. SHR of a signed integer keeps the sign
 *   POW             of integers is exact until it wraps. A negative exponent gives 0, unless the base is 1 or -1
 *   NOT, AND, …     are logical for bool, and work on the bits of integers
 *   CAST            from a float to an integer rounds towards zero, saturates, and makes 0 of NaN. Between integers it
 *                   wraps round. To bool it asks for "not zero"
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"

/* Sets of GschedNumberKind. */
typedef enum
{
  GSCHED_KINDS_SIGNED = 1 << GSCHED_NUMBER_SIGNED,
  GSCHED_KINDS_UNSIGNED = 1 << GSCHED_NUMBER_UNSIGNED,
  GSCHED_KINDS_FLOATS = 1 << GSCHED_NUMBER_FLOAT,
  GSCHED_KINDS_BOOL = 1 << GSCHED_NUMBER_BOOL,
  GSCHED_KINDS_INTEGERS = GSCHED_KINDS_SIGNED | GSCHED_KINDS_UNSIGNED,
  GSCHED_KINDS_NUMBERS = GSCHED_KINDS_INTEGERS | GSCHED_KINDS_FLOATS,
  GSCHED_KINDS_BITS = GSCHED_KINDS_INTEGERS | GSCHED_KINDS_BOOL,
  GSCHED_KINDS_ALL = GSCHED_KINDS_NUMBERS | GSCHED_KINDS_BOOL,
} GschedKinds;

typedef enum
{
  GSCHED_OPCODE_IS_SLOW = 1 << 0,  /* it takes many instructions, so it is not worth doing twice */
  GSCHED_OPCODE_COMPARES = 1 << 1, /* its result is a bool */
  GSCHED_OPCODE_IS_EXACT = 1 << 2, /* its result fits its operands' type with no rounding and no wrapping */
} GschedOpcodeFlags;

/* X (constant, name, operands, the kinds of number that it takes, flags) */
/* clang-format off */
#define GSCHED_FOR_EACH_OPCODE(X) \
  X (NEG,        "neg",        1, NUMBERS,  0) \
  X (ABS,        "abs",        1, NUMBERS,  0) \
  X (NOT,        "not",        1, BITS,     0) \
  X (FLOOR,      "floor",      1, FLOATS,   GSCHED_OPCODE_IS_EXACT) \
  X (CEIL,       "ceil",       1, FLOATS,   GSCHED_OPCODE_IS_EXACT) \
  X (ROUND,      "round",      1, FLOATS,   GSCHED_OPCODE_IS_EXACT) \
  X (SQRT,       "sqrt",       1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (EXP,        "exp",        1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (EXPM1,      "expm1",      1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (LOG,        "log",        1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (LOG1P,      "log1p",      1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (SIN,        "sin",        1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (COS,        "cos",        1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (TANH,       "tanh",       1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (ERF,        "erf",        1, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (ADD,        "add",        2, NUMBERS,  0) \
  X (SUB,        "sub",        2, NUMBERS,  0) \
  X (MUL,        "mul",        2, NUMBERS,  0) \
  X (DIV,        "div",        2, NUMBERS,  GSCHED_OPCODE_IS_SLOW) \
  X (REM,        "rem",        2, NUMBERS,  GSCHED_OPCODE_IS_SLOW | GSCHED_OPCODE_IS_EXACT) \
  X (POW,        "pow",        2, NUMBERS,  GSCHED_OPCODE_IS_SLOW) \
  X (ATAN2,      "atan2",      2, FLOATS,   GSCHED_OPCODE_IS_SLOW) \
  X (MIN,        "min",        2, NUMBERS,  GSCHED_OPCODE_IS_EXACT) \
  X (MAX,        "max",        2, NUMBERS,  GSCHED_OPCODE_IS_EXACT) \
  X (AND,        "and",        2, BITS,     GSCHED_OPCODE_IS_EXACT) \
  X (OR,         "or",         2, BITS,     GSCHED_OPCODE_IS_EXACT) \
  X (XOR,        "xor",        2, BITS,     GSCHED_OPCODE_IS_EXACT) \
  X (SHL,        "shl",        2, INTEGERS, 0) \
  X (SHR,        "shr",        2, INTEGERS, GSCHED_OPCODE_IS_EXACT) \
  X (EQUAL,      "equal",      2, ALL,      GSCHED_OPCODE_COMPARES) \
  X (LESS,       "less",       2, NUMBERS,  GSCHED_OPCODE_COMPARES) \
  X (LESS_EQUAL, "less_equal", 2, NUMBERS,  GSCHED_OPCODE_COMPARES) \
  X (WHERE,      "where",      3, ALL,      GSCHED_OPCODE_IS_EXACT) \
  X (CAST,       "cast",       1, ALL,      0) \
  X (BITCAST,    "bitcast",    1, ALL,      0)
/* clang-format on */

typedef enum
{
#define GSCHED_OPCODE_CONSTANT(constant, name, n_operands, kinds, flags) GSCHED_OPCODE_##constant,
  GSCHED_FOR_EACH_OPCODE (GSCHED_OPCODE_CONSTANT)
#undef GSCHED_OPCODE_CONSTANT
      GSCHED_N_OPCODES
} GschedOpcode;

/* As the combining opcode of a scatter: an update takes the element's place. */
#define GSCHED_OPCODE_REPLACE GSCHED_N_OPCODES

#define GSCHED_MAX_OPCODE_OPERANDS 3

typedef struct
{
  const char *name;
  guint n_operands;
  GschedKinds kinds;
  GschedOpcodeFlags flags;
} GschedOpcodeInfo;

const GschedOpcodeInfo *gsched_opcode_get_info (GschedOpcode opcode);

/* The number that changes nothing when ADD, MUL, MIN or MAX combines it with another of that type. */
GschedNumber gsched_opcode_get_identity (GschedOpcode opcode, const GschedDtype *dtype);

static inline gboolean
gsched_dtype_is_among (const GschedDtype *dtype, GschedKinds kinds)
{
  return dtype->bits >= 8 && (kinds & 1 << dtype->kind) != 0;
}

static inline gboolean
gsched_dtype_is_float (const GschedDtype *dtype)
{
  return dtype->kind == GSCHED_NUMBER_FLOAT;
}

/* The type that arithmetic on @dtype is done in: f32, i32 or u32 for a narrower number, and otherwise itself. */
const GschedDtype *gsched_dtype_widen (const GschedDtype *dtype);

#define GSCHED_BOOL (gsched_dtype_find (GSCHED_NUMBER_BOOL, 8))
#define GSCHED_I32 (gsched_dtype_find (GSCHED_NUMBER_SIGNED, 32))
#define GSCHED_I64 (gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64))
#define GSCHED_U8 (gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 8))
#define GSCHED_U32 (gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 32))
#define GSCHED_F16 (gsched_dtype_find (GSCHED_NUMBER_FLOAT, 16))
#define GSCHED_F32 (gsched_dtype_find (GSCHED_NUMBER_FLOAT, 32))
#define GSCHED_F64 (gsched_dtype_find (GSCHED_NUMBER_FLOAT, 64))
