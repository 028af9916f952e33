/* Exponentials and logarithms of the float type T, within a few ulps. The built-in ones are for f32 only, lose
 * precision with the size of the argument, and leave the special cases open.
 *
 * Each reduces its argument by a power of two, and sums a Taylor series.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#undef LN2_HIGH
#undef LN2_LOW

/* The first has so few bits that its product with an exponent is exact. */
#if BITS == 32
#define LN2_HIGH 0.693145751953125
#define LN2_LOW 1.42860682e-06
#else
#define LN2_HIGH 0.69314718056011770386lf
#define LN2_LOW -1.7239444525614834793e-13lf
#endif

/* Past this, an exponential is 0 or infinite. */
#define MAX_LOGARITHM T (MAX_EXPONENT)
#define INVERSE(n) T (1.0lf / n)

/* Finds n, and returns the m for which exp (high + low) = 2ⁿ (1 + m). */
T
reduce_exponential (T high, T low, out int n)
{
  T bounded = clamp (high, -MAX_LOGARITHM, MAX_LOGARITHM);
  T whole = op_round (bounded * T (1.4426950408889634lf));
  precise T r = fma (-whole, LN2_HIGH, bounded) + fma (-whole, LN2_LOW, low);
  T sum = INVERSE (5040);

#if BITS == 64
  sum = fma (fma (INVERSE (6227020800.0lf), r, INVERSE (479001600)), r, INVERSE (39916800));
  sum = fma (fma (fma (fma (sum, r, INVERSE (3628800)), r, INVERSE (362880)), r, INVERSE (40320)), r, INVERSE (5040));
#endif
  sum = fma (fma (fma (sum, r, INVERSE (720)), r, INVERSE (120)), r, INVERSE (24));
  sum = fma (fma (sum, r, INVERSE (6)), r, INVERSE (2));
  n = int (whole);
  return fma (sum, r * r, r);
}

T
exp_of_sum (T high, T low)
{
  int n;
  T m = reduce_exponential (high, low, n);

  return scale (1 + m, n);
}

T
op_exp (T a)
{
  T power = exp_of_sum (a, T (0));

  return isnan (a) ? a : power;
}

/* Of a number between -50 and 50. */
T
bounded_expm1 (T a)
{
  int n;
  T m = reduce_exponential (a, T (0), n);
  precise T power = fma (m, POWER_OF_TWO (n), POWER_OF_TWO (n) - 1);

  return power;
}

T
op_expm1 (T a)
{
  if (isnan (a) || a == 0)
    return a;
  return a > 50 ? op_exp (a) : bounded_expm1 (max (a, T (-50)));
}

T
op_tanh (T a)
{
  T m = bounded_expm1 (2 * min (abs (a), T (20)));
#if BITS == 32
  T magnitude = abs (a) > 9 ? 1 : min (m / (m + 2), 1);
#else
  T magnitude = op_div (m, m + 2);
#endif

  return isnan (a) ? a : with_sign (magnitude, has_sign (a));
}

/* The logarithm of a finite number above 0 is @high + @low. With a = 2ⁿ m and s = (m - 1) / (m + 1), it is
 * n ln 2 + 2 s + 2 s³ / 3 + … */
void
find_logarithm (T a, out T high, out T low)
{
  int n = get_exponent (a);
  precise T f = scale (a, -n) - 1;
  precise T divisor, s, s_low, z, rest, rounded, lost;
  T sum = 2 * INVERSE (11);

  if (f > T (0.41421356))
    {
      f = (f - 1) * T (0.5);
      n++;
    }
  divisor = 2 + f;
  s = f / divisor;
#if BITS == 64
  s += find_residual (f, s, divisor) / divisor;
#endif
  s_low = (find_residual (f, s, divisor) - s * (f - (divisor - 2))) / divisor;

  z = s * s;
#if BITS == 64
  sum = fma (fma (fma (2 * INVERSE (23), z, 2 * INVERSE (21)), z, 2 * INVERSE (19)), z, 2 * INVERSE (17));
  sum = fma (fma (fma (sum, z, 2 * INVERSE (15)), z, 2 * INVERSE (13)), z, 2 * INVERSE (11));
#endif
  sum = fma (fma (fma (fma (sum, z, 2 * INVERSE (9)), z, 2 * INVERSE (7)), z, 2 * INVERSE (5)), z, 2 * INVERSE (3));
  rest = fma (s * z, sum, fma (2 * s_low, 1 + z, n * LN2_LOW));

  rounded = n * LN2_HIGH + 2 * s;
  lost = n * LN2_HIGH - rounded + 2 * s + rest;
  s = rounded + lost;
  s_low = rounded - s + lost;
  high = s;
  low = s_low;
}

T
op_log (T a)
{
  T high, low;

  find_logarithm (a, high, low);
  if (a > 0)
    return isinf (a) ? a : high;
  return a == 0 ? T (-INFINITY) : T (NOT_A_NUMBER);
}

T
op_log1p (T a)
{
  precise T sum = 1 + a;
  precise T correction = op_div (a - (sum - 1), sum);
  T logarithm = op_log (sum);

  if (sum == 1)
    return a;
  return sum > 0 && !isinf (sum) ? logarithm + correction : logarithm;
}

/* For an exponent below 64. It is exact wherever the power can be. */
T
raise_by_squaring (T base, int exponent)
{
  precise T power = T (1);

  UNROLL
  for (int bit = 0; bit < 6; bit++)
    {
      if ((exponent >> bit & 1) != 0)
        power *= base;
      base *= base;
    }
  return power;
}

/* Of a base that is not negative, and no NaN. */
T
raise_magnitude (T base, T exponent)
{
  T high, low;
  precise T product, lost;

  if (base == 1)
    return base;
  if (base == 0 || isinf (base) || abs (exponent) > POWER_OF_TWO (BITS))
    return (base < 1) == (exponent < 0) ? T (INFINITY) : T (0);
  if (exponent == T (0.5))
    return op_sqrt (base);

  /* The product's rounding error would grow with the power. */
  find_logarithm (base, high, low);
  product = exponent * high;
  lost = exponent * low - find_residual (product, exponent, high);
  return exp_of_sum (product, abs (product) < MAX_LOGARITHM ? lost : T (0));
}

T
op_pow (T a, T b)
{
  bool is_whole = b == floor (b);
  bool is_odd = is_whole && b * T (0.5) != floor (b * T (0.5));

  /* Squaring doubles a rounding error each time, and whole numbers have none until they are large. */
  if (b == 2)
    return a * a;
  if (is_whole && b >= 0 && (b <= 4 || (b < 64 && a == floor (a))))
    return raise_by_squaring (a, int (b));
  if (a == 1)
    return a;
  if (isnan (a) || isnan (b) || (a < 0 && !isinf (a) && !is_whole))
    return T (NOT_A_NUMBER);
  return with_sign (raise_magnitude (abs (a), b), is_odd && has_sign (a));
}
