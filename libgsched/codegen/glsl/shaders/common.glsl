/* What every generated shader starts with. An extension that it does not use asks nothing of the device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require

#if HAS_FLOAT_CONTROLS
/* SignedZeroInfNanPreserve, for 32 bits. */
spirv_execution_mode (capabilities = [4466], 4461, 32);
#endif

layout (local_size_x = WORKGROUP) in;

#define GROUP int (gl_WorkGroupID.x)
#define MEMBER int (gl_LocalInvocationID.x)
/* clang-format off */
#define UNROLL [[unroll]]
#define DONT_UNROLL [[dont_unroll]]
/* clang-format on */

#define INFINITY uintBitsToFloat (0x7f800000u)
#define NOT_A_NUMBER uintBitsToFloat (0x7fc00000u)

/* Indices */

struct Divisor
{
  int value;
  uint multiplier;
};

/* @index is not negative. */
int
quotient (int index, Divisor divisor)
{
  uint high, low;

  umulExtended (uint (index), divisor.multiplier, high, low);
  return int ((high + uint (index)) >> (findMSB (uint (divisor.value - 1)) + 1));
}

/* Divides @index, and returns the remainder. */
int
split (inout int index, Divisor divisor)
{
  int whole = index;

  index = quotient (whole, divisor);
  return whole - index * divisor.value;
}

int
split (inout int index, uint divisor)
{
  uint whole = uint (index);

  index = int (whole / divisor);
  return int (whole % divisor);
}

/* Casts */

/* The low and the high word of an integer that is extended to 64 bits. */
uvec2
to_words (int a)
{
  return uvec2 (a, a >> 31);
}

uvec2
to_words (uint a)
{
  return uvec2 (a, 0);
}

uvec2
to_words (bool a)
{
  return uvec2 (a, 0);
}

int
index_from_words (uvec2 words, bool is_signed)
{
  int index = int (words.x);

  return to_words (index) == words && (is_signed || index >= 0) ? index : -1;
}

/* @past is the power of two just above @highest. The conversion itself is defined only within the range. */
#define SATURATE(T, a, lowest, highest, low, past) (isnan (a) ? T (0) : a >= past ? highest : a <= low ? lowest : T (a))
#define SATURATE_i32(F, a) SATURATE (int, a, int (0x80000000u), 0x7fffffff, F (-2147483648.0), F (2147483648.0))
#define SATURATE_u32(F, a) SATURATE (uint, a, 0u, 0xffffffffu, F (0), F (4294967296.0))

#define i32_to_bits uint
#define i32_from_bits int
#define u32_to_bits uint
#define u32_from_bits uint
#define f32_to_bits floatBitsToUint
#define f32_from_bits uintBitsToFloat
