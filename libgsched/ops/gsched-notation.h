/* Short names for writing tensor IR, so that an operator reads like its specification:
 *
 *   give (call, mul (x, clamp (add (mul (x, 1.0 / 6), 0.5), 0, 1)));
 *
 * The second operand of arithmetic may be a plain number, which gets the dtype of the first. Only the files that define
 * operators include this.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir-statements.h"
#include "ir/gsched-ir-values.h"
#include "ops/gsched-op-call.h"

typedef GschedIrValue *Value;

#define arg gsched_op_get_arg
#define give gsched_op_give
#define dim gsched_ir_get_dim
#define cast gsched_ir_cast
#define axes_between gsched_axes_between

/* As the fill of a view, or the number of gsched_ir_full(). */
#define ZERO (gsched_number_from_int (0))

/* A shape of those GschedDim, which lasts to the end of the block. */
#define SHAPE(...) (&(GschedShape){ .rank = G_N_ELEMENTS (((GschedDim[]){ __VA_ARGS__ })), .dims = { __VA_ARGS__ } })

/* A number with the dtype of @x. */
static inline Value
like (Value x, double number)
{
  return gsched_ir_literal (x->ir, x->dtype, gsched_number_from_double (number));
}

/* A length as such a number. */
static inline Value
length_like (Value x, GschedDim length)
{
  return gsched_ir_length (x->ir, x->dtype, length);
}

/* In the type that its arithmetic is done in. An operator of many steps on f16 widens first, and rounds once. */
static inline Value
widen (Value x)
{
  return cast (x, gsched_dtype_widen (x->dtype));
}

static inline Value
map_one (GschedOpcode opcode, Value x)
{
  return gsched_ir_map (opcode, x, NULL, NULL);
}

static inline Value
map_two (GschedOpcode opcode, Value a, Value b)
{
  return gsched_ir_map (opcode, a, b, NULL);
}

static inline Value
map_with_number (GschedOpcode opcode, Value a, double b)
{
  return map_two (opcode, a, like (a, b));
}

static inline Value
map_swapped (GschedOpcode opcode, Value a, Value b)
{
  return map_two (opcode, b, a);
}

static inline Value
map_swapped_with_number (GschedOpcode opcode, Value a, double b)
{
  return map_two (opcode, like (a, b), a);
}

/* clang-format off */
#define MAP(opcode, a, b) _Generic ((b), Value: map_two, default: map_with_number) (GSCHED_OPCODE_##opcode, a, b)
#define MAP_SWAPPED(opcode, a, b) \
  _Generic ((b), Value: map_swapped, default: map_swapped_with_number) (GSCHED_OPCODE_##opcode, a, b)
/* clang-format on */

#define add(a, b) MAP (ADD, a, b)
#define sub(a, b) MAP (SUB, a, b)
#define mul(a, b) MAP (MUL, a, b)
#define divide(a, b) MAP (DIV, a, b)
#define rem(a, b) MAP (REM, a, b)
#define power(a, b) MAP (POW, a, b)
#define minimum(a, b) MAP (MIN, a, b)
#define maximum(a, b) MAP (MAX, a, b)
#define clamp(x, low, high) minimum (maximum (x, low), high)
#define both(a, b) MAP (AND, a, b)
#define either(a, b) MAP (OR, a, b)
#define equal(a, b) MAP (EQUAL, a, b)
#define less(a, b) MAP (LESS, a, b)
#define less_equal(a, b) MAP (LESS_EQUAL, a, b)
#define greater(a, b) MAP_SWAPPED (LESS, a, b)
#define greater_equal(a, b) MAP_SWAPPED (LESS_EQUAL, a, b)
/* b − a and b / a, for a number on the left. */
#define sub_from(b, a) MAP_SWAPPED (SUB, a, b)
#define divide_into(b, a) MAP_SWAPPED (DIV, a, b)

#define neg(x) map_one (GSCHED_OPCODE_NEG, x)
#define invert(x) map_one (GSCHED_OPCODE_NOT, x)
#define abs_of(x) map_one (GSCHED_OPCODE_ABS, x)
#define floor_of(x) map_one (GSCHED_OPCODE_FLOOR, x)
#define ceil_of(x) map_one (GSCHED_OPCODE_CEIL, x)
#define round_of(x) map_one (GSCHED_OPCODE_ROUND, x)
#define sqrt_of(x) map_one (GSCHED_OPCODE_SQRT, x)
#define exp_of(x) map_one (GSCHED_OPCODE_EXP, x)
#define expm1_of(x) map_one (GSCHED_OPCODE_EXPM1, x)
#define log_of(x) map_one (GSCHED_OPCODE_LOG, x)
#define log1p_of(x) map_one (GSCHED_OPCODE_LOG1P, x)
#define sin_of(x) map_one (GSCHED_OPCODE_SIN, x)
#define cos_of(x) map_one (GSCHED_OPCODE_COS, x)
#define tanh_of(x) map_one (GSCHED_OPCODE_TANH, x)
#define erf_of(x) map_one (GSCHED_OPCODE_ERF, x)

static inline Value
where (Value condition, Value a, Value b)
{
  return gsched_ir_map (GSCHED_OPCODE_WHERE, condition, a, b);
}

static inline Value
is_nan (Value x)
{
  return invert (equal (x, x));
}

static inline Value
square (Value x)
{
  return mul (x, x);
}

static inline Value
sigmoid (Value x)
{
  return divide_into (1, add (exp_of (neg (x)), 1));
}

/* Whether one is negative and the other positive. */
static inline Value
have_opposite_signs (Value a, Value b)
{
  return either (both (less (a, 0), greater (b, 0)), both (greater (a, 0), less (b, 0)));
}

/* Adds an axis of length 1, which gets the number @axis. */
static inline Value
insert_axis (Value x, guint axis)
{
  return gsched_ir_merge_axes (x, axis, axis);
}

/* The elements at one index of an axis, which stays with length 1. */
static inline Value
slice_at (Value x, gint64 axis, gint64 index)
{
  return gsched_ir_slice (x, axis, gsched_dim (index), gsched_dim (1), 1);
}

/* The first @count elements along an axis. */
static inline Value
slice_first (Value x, gint64 axis, GschedDim count)
{
  return gsched_ir_slice (x, axis, gsched_dim (0), count, 1);
}

/* The i32 indices along one axis of a shape of @rank, ready to be broadcast. */
static inline Value
indices_along (GschedIr *ir, GschedDim length, gint64 axis, guint rank)
{
  return gsched_ir_lay_along (gsched_ir_iota (ir, GSCHED_I32, length), axis, rank);
}

/* These keep the @axes, which are bits, with length 1. */
#define sum_over(x, axes) gsched_ir_reduce (GSCHED_OPCODE_ADD, x, axes, TRUE)
#define max_over(x, axes) gsched_ir_reduce (GSCHED_OPCODE_MAX, x, axes, TRUE)
#define min_over(x, axes) gsched_ir_reduce (GSCHED_OPCODE_MIN, x, axes, TRUE)

static inline Value
mean_over (Value x, guint32 axes)
{
  GschedDim count = gsched_dim (1);

  for (guint axis = 0; axis < x->rank; axis++)
    if (axes & 1U << axis)
      count = gsched_dim_multiply (x->ir->algebra, count, dim (x, axis));
  return divide (sum_over (x, axes), length_like (x, count));
}
