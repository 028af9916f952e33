/* The functions that only f32 has: sine, cosine, arc tangent and the error function, within a few ulps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#define HALF_PI 1.57079632679

/* Below this, a number of quarter turns has 12 bits. */
#define MAX_SMALL_ANGLE 6000.0

/* Cody and Waite's reduction, by π/2 in parts of 12 bits. */
float
reduce_small_angle (float a, out int quarters)
{
  float n = roundEven (a * (1 / HALF_PI));
  precise float rest = fma (n, 4.4535845518112183e-06, fma (n, -1.57080078125, a));

  rest = fma (n, -6.22337197e-14, fma (n, 8.7061380327213556e-10, rest));
  quarters = int (n);
  return rest;
}

/* 32 bits of 2/π, from the one that is worth 2^(31 - @first) on. */
uint
get_inverse_bits (int first)
{
  const uint words[] = {
    0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu
  };

  return words[first >> 5] << (first & 31) | words[(first >> 5) + 1] >> 1 >> (31 - (first & 31));
}

/* Payne and Hanek's reduction. It multiplies by those bits of 2/π that give less than a whole turn. */
float
reduce_large_angle (float a, out int quarters)
{
  uint mantissa = floatBitsToUint (a) & 0x7fffffu | 0x800000u;
  int first = int (floatBitsToUint (a) >> 23) - 120;
  uint high, low, from_below, dropped, carry;
  precise float fraction;

  umulExtended (mantissa, get_inverse_bits (first + 64), from_below, dropped);
  umulExtended (mantissa, get_inverse_bits (first + 32), high, low);
  low = uaddCarry (low, from_below, carry);
  high += mantissa * get_inverse_bits (first) + carry;

  /* The two words are a fraction of a turn. What the nearest quarter leaves is signed. */
  quarters = int ((high + 0x20000000u) >> 30);
  high -= uint (quarters) << 30;
  fraction = float (int (high)) + float (low >> 16) * (1.0 / 65536) + float (low & 0xffffu) * (1.0 / 4294967296.0);
  return fraction * (HALF_PI / 1073741824.0);
}

/* The sine of @a, which is not negative, plus some quarter turns. */
float
turned_sine (float a, int more_quarters)
{
  int quarters;
  float r = reduce_small_angle (a, quarters);
  float z, sine, cosine, found;

  if (a > MAX_SMALL_ANGLE)
    r = reduce_large_angle (a, quarters);
  quarters += more_quarters;

  z = r * r;
  sine = fma (fma (fma (fma (1.0 / 362880, z, -1.0 / 5040), z, 1.0 / 120), z, -1.0 / 6), z * r, r);
  cosine = fma (fma (fma (fma (fma (-1.0 / 3628800, z, 1.0 / 40320), z, -1.0 / 720), z, 1.0 / 24), z, -0.5), z, 1);
  found = (quarters & 1) == 0 ? sine : cosine;
  if (isnan (a) || isinf (a))
    return NOT_A_NUMBER;
  return (quarters & 2) == 0 ? found : -found;
}

float
op_sin (float a)
{
  return turned_sine (abs (a), has_sign (a) ? 2 : 0);
}

float
op_cos (float a)
{
  return turned_sine (abs (a), 1);
}

/* The polynomial is a least-squares fit of (atan (t) / t - 1) / t² at Chebyshev's nodes, for t up to 1. */
float
op_atan2 (float y, float x)
{
  float smaller = min (abs (x), abs (y));
  float larger = max (abs (x), abs (y));
  float t = smaller == larger ? float (larger != 0) : op_div (smaller, larger);
  float z = t * t;
  float sum = fma (fma (fma (fma (-0.00244703022, z, 0.01375028), z, -0.036270167), z, 0.0628436024), z, -0.0867317051);
  float angle;

  sum = fma (fma (fma (fma (sum, z, 0.110379942), z, -0.142791109), z, 0.19999766), z, -0.33333332);
  angle = fma (sum, z * t, t);
  if (abs (y) > abs (x))
    angle = HALF_PI - angle;
  if (has_sign (x))
    angle = 2 * HALF_PI - angle;
  return isnan (x) || isnan (y) ? NOT_A_NUMBER : with_sign (angle, has_sign (y));
}

/* Such fits of erf (a) / a - 1 below 1, and of log (1 - erf (a)) from there to 4. */
float
op_erf (float a)
{
  float z = a * a;
  float t = min (abs (a), 4) - 1;
  float near = fma (fma (fma (7.88249707e-05, z, -0.000801885498), z, 0.00518931194), z, -0.0268543288);
  float far = fma (fma (fma (-1.33093906e-05, t, 0.000224406304), t, -0.0018109326), t, 0.00973539981);

  near = fma (fma (fma (near, z, 0.112835975), z, -0.376126269), z, 0.128379166);
  far = fma (fma (fma (fma (far, t, -0.0413141003), t, -0.843202937), t, -2.63895366), t, -1.84960584);
  if (abs (a) >= 1)
    return with_sign (1 - exp (far), has_sign (a));
  return fma (near, a, a);
}
