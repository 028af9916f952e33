/* The dtypes of 8 and 16 bits, which formulas hold in 32.
 *
 * Floats are converted by their bits. The built-in conversions may round either way and drop subnormals, and a driver
 * may remove a pair of them. A shader that can bear that has halves.glsl before this file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* An element of an array of words. */
#define READ_PART(words, address, bits)                                                                                \
  bitfieldExtract (words[uint (address) / (32 / bits)], (address & (32 / bits - 1)) * bits, bits)

#define bool_to_bits uint
#define bool_from_bits bool

#define u8_narrow(a) (uint (a) & 0xffu)
#define u8_to_bits u8_narrow
#define u8_from_bits u8_narrow
#define u16_narrow(a) (uint (a) & 0xffffu)
#define u16_to_bits u16_narrow
#define u16_from_bits u16_narrow

#define i8_narrow(a) bitfieldExtract (int (a), 0, 8)
#define i8_to_bits u8_narrow
#define i8_from_bits i8_narrow
#define i16_narrow(a) bitfieldExtract (int (a), 0, 16)
#define i16_to_bits u16_narrow
#define i16_from_bits i16_narrow

/* Drops the low bits, rounding to even. */
uint
shift_rounding (uint bits, int n_dropped)
{
  return (bits + (1u << (n_dropped - 1)) - 1 + (bits >> n_dropped & 1)) >> n_dropped;
}

/* These are bits of an f32. */
#define SIGN 0x80000000u
#define INFINITE 0x7f800000u
#define F16_OVERFLOW 0x477ff000u /* 65520 */
#define F16_NORMAL 0x38800000u   /* 2⁻¹⁴ */
#define F16_BIAS 0x38000000u     /* the difference between the exponents */

/* The inverse of the step between subnormal numbers. */
#define F16_STEPS 16777216.0

#ifndef f16_narrow

uint
f16_to_bits (float a)
{
  uint magnitude = floatBitsToUint (a) & ~SIGN;
  uint bits = shift_rounding (min (magnitude, F16_OVERFLOW) - F16_BIAS, 13);

  if (magnitude < F16_NORMAL)
    bits = uint (roundEven (abs (a) * F16_STEPS));
  if (magnitude > INFINITE)
    bits = 0x7e00;
  return (floatBitsToUint (a) & SIGN) >> 16 | bits;
}

#define f16_pair_to_bits(a, b) (f16_to_bits (a) | f16_to_bits (b) << 16)

float
f16_from_bits (uint bits)
{
  uint magnitude = bits & 0x7fff;
  uint wide = (magnitude << 13) + F16_BIAS;

  if (magnitude >= 0x7c00)
    wide |= INFINITE;
  if (magnitude < 0x400)
    wide = floatBitsToUint (float (magnitude) * (1 / F16_STEPS));
  return uintBitsToFloat (bits << 16 & SIGN | wide);
}

float
f16_narrow (float a)
{
  uint magnitude = floatBitsToUint (a) & ~SIGN;
  uint rounded = shift_rounding (magnitude, 13) << 13;

  if (magnitude < F16_NORMAL)
    rounded = floatBitsToUint (roundEven (abs (a) * F16_STEPS) * (1 / F16_STEPS));
  if (magnitude >= F16_OVERFLOW)
    rounded = max (magnitude, INFINITE);
  return uintBitsToFloat (floatBitsToUint (a) & SIGN | rounded);
}

#endif

uint
bf16_to_bits (float a)
{
  uint bits = floatBitsToUint (a);

  return (bits & ~SIGN) > INFINITE ? bits >> 16 | 0x40 : shift_rounding (bits, 16);
}

#define bf16_from_bits(bits) uintBitsToFloat ((bits) << 16)
#define bf16_narrow(a) bf16_from_bits (bf16_to_bits (a))
