/* Division, the square root and the remainder of the float type T.
 *
 * Vulkan lets a quotient and a root be a few ulps off, so each is corrected by its residual. That is found by Dekker's
 * splitting, since fma() may round twice.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#undef FRACTION_BITS
#undef MAX_EXPONENT
#undef REFINEMENTS

#if BITS == 32

#define FRACTION_BITS 23
#define MAX_EXPONENT 127
#define REFINEMENTS 1

uint
get_high_word (float a)
{
  return floatBitsToUint (a);
}

float
with_high_word (float a, uint word)
{
  return uintBitsToFloat (word);
}

float
get_high_half (float a)
{
  return uintBitsToFloat (floatBitsToUint (a) & ~0xfffu);
}

#else

#define FRACTION_BITS 52
#define MAX_EXPONENT 1023
/* Vulkan asks no more of a double's quotient than of a float's. */
#define REFINEMENTS 2

uint
get_high_word (double a)
{
  return unpackDouble2x32 (a).y;
}

double
with_high_word (double a, uint word)
{
  return packDouble2x32 (uvec2 (unpackDouble2x32 (a).x, word));
}

double
get_high_half (double a)
{
  return packDouble2x32 (unpackDouble2x32 (a) & uvec2 (~0x7ffffffu, ~0u));
}

#endif

#define POWER_OF_TWO(n) with_high_word (T (0), uint ((n) + MAX_EXPONENT) << FRACTION_BITS % 32)

bool
has_sign (T a)
{
  return get_high_word (a) >= 0x80000000u;
}

/* @a has none of its own. */
T
with_sign (T a, bool is_negative)
{
  return with_high_word (a, get_high_word (a) | uint (is_negative) << 31);
}

/* To the nearest whole number, or to the even one of two. On some processors, lavapipe's roundEven() of a double gives
 * 1 for 1.5. */
T
op_round (T a)
{
#if BITS == 32
  return roundEven (a);
#else
  precise T below = floor (abs (a));
  precise T fraction = abs (a) - below;
  bool is_odd = floor (below * T (0.5)) != below * T (0.5);
  bool goes_up = fraction > T (0.5) || (fraction == T (0.5) && is_odd);

  return with_sign (goes_up ? below + 1 : below, has_sign (a));
#endif
}

/* a × 2ⁿ, where n may be up to twice the largest exponent. */
T
scale (T a, int n)
{
  precise T scaled = a * POWER_OF_TWO (n >> 1) * POWER_OF_TWO (n - (n >> 1));

  return scaled;
}

/* Of a finite number above 0, which may be subnormal. */
int
get_exponent (T a)
{
  int shift = a < POWER_OF_TWO (1 - MAX_EXPONENT) ? FRACTION_BITS : 0;

  return int (get_high_word (a * POWER_OF_TWO (shift)) >> FRACTION_BITS % 32) - MAX_EXPONENT - shift;
}

/* a - b × c, for a product that is close to @a. */
T
find_residual (T a, T b, T c)
{
  T b_high = get_high_half (b);
  T c_high = get_high_half (c);
  precise T b_low = b - b_high;
  precise T c_low = c - c_high;
  precise T residual = fma (-b_low, c_low, fma (-b_low, c_high, fma (-b_high, c_low, fma (-b_high, c_high, a))));

  return residual;
}

/* A residual of a tiny number would underflow, and one of a huge number overflow. So a small one is refined as if it
 * were larger by this power of two, which is even, and any other as if it were a quarter. */
#define SMALL POWER_OF_TWO (-MAX_EXPONENT / 2)
#define MAGNIFICATION ((FRACTION_BITS + 10) & ~1)
#define LEAST_NORMAL POWER_OF_TWO (1 - MAX_EXPONENT)

T
op_div (T a, T b)
{
  /* The reciprocal of a huge divisor would be subnormal. */
  T factor = abs (b) > POWER_OF_TWO (MAX_EXPONENT - 1) ? T (0.25) : T (1);
  precise T divisor = b * factor;
  precise T rough = a * factor / divisor;
  T least = min (abs (a), abs (rough));
  T forth = least < SMALL ? POWER_OF_TWO (MAGNIFICATION) : T (0.25);
  T back = least < SMALL ? POWER_OF_TWO (-MAGNIFICATION) : T (4);
  precise T dividend = a * factor * forth;
  precise T refined = rough * forth;

  UNROLL
  for (int i = 0; i < REFINEMENTS; i++)
    refined += find_residual (dividend, refined, divisor) / divisor;
  refined *= back;
  return least >= LEAST_NORMAL && abs (rough) < T (INFINITY) ? refined : rough;
}

T
op_sqrt (T a)
{
  T forth = a < SMALL ? POWER_OF_TWO (MAGNIFICATION) : T (0.25);
  T back = a < SMALL ? POWER_OF_TWO (-MAGNIFICATION / 2) : T (2);
  precise T square = a * forth;
  precise T rough = sqrt (square);
  precise T refined = rough;

  UNROLL
  for (int i = 0; i < REFINEMENTS; i++)
    refined += find_residual (square, refined, refined) / (rough + rough);

  if (a > 0)
    return (a >= LEAST_NORMAL && a < T (INFINITY) ? refined : rough) * back;
  return a == 0 ? a : T (NOT_A_NUMBER);
}

/* Long division of two numbers from 1 to 2, a few bits at a time. Each step is exact. */
T
op_rem (T a, T b)
{
  const int step = 8;
  int exponent = get_exponent (abs (b));
  int n_bits = get_exponent (abs (a)) - exponent;
  T divisor = scale (abs (b), -exponent);
  precise T rest = scale (abs (a), -exponent - n_bits);

  if (isnan (a) || isinf (a) || isnan (b) || b == 0)
    return T (NOT_A_NUMBER);
  if (abs (a) < abs (b))
    return a;

  do
    {
      rest *= POWER_OF_TWO (min (n_bits, step));
      rest = find_residual (rest, op_round (rest / divisor), divisor);
      n_bits -= step;
    }
  while (n_bits > 0);

  if (rest < 0)
    rest += divisor;
  return with_sign (scale (abs (rest), exponent), has_sign (a));
}
