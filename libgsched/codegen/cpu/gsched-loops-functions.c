/* The functions of <math.h> for f32, written without branches so that the compiler vectorises them. Each is within two
 * units of the last place, and treats zeros, infinities and NaN as C does. They fuse only where they call
 * multiply_add(), so a value has the same bits in any lane, and on every processor that can fuse.
 *
 * A table of coefficients starts with the constant. Those called fits have the least maximum error over their range.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-vectors.h"

#include <float.h>
#include <math.h>

/* Adding one of these rounds a small number to an integer, which is then the low bits of the sum. */
#define FLOAT_ROUNDER 0x1.8p23F
#define DOUBLE_ROUNDER 0x1.8p52

/* The first part has so few bits that its multiples are exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW ((float) (M_LN2 - LN2_HIGH))
#define HALF_PI_HIGH 0x1.921fb544p0
#define HALF_PI_LOW 0x1.0b4611a626331p-34
#define MAX_REDUCED_ANGLE 0x1p20F

ALWAYS_INLINE double
multiply_add_doubles (double a, double b, double c)
{
  return FUSES ? fma (a, b, c) : a * b + c;
}

/* clang-format off */
#define POLYNOMIAL(x, coefficients) \
  ({ \
    __typeof__ (x) sum_ = (coefficients)[G_N_ELEMENTS (coefficients) - 1]; \
    UNROLLED for (int i_ = G_N_ELEMENTS (coefficients) - 2; i_ >= 0; i_--) \
      sum_ = _Generic (sum_, float: multiply_add, double: multiply_add_doubles) (sum_, x, (coefficients)[i_]); \
    sum_; \
  })
/* clang-format on */

ALWAYS_INLINE double
double_from_bits (guint64 bits)
{
  double value;

  memcpy (&value, &bits, sizeof value);
  return value;
}

ALWAYS_INLINE guint64
double_to_bits (double value)
{
  guint64 bits;

  memcpy (&bits, &value, sizeof bits);
  return bits;
}

/* Exponentials */

ALWAYS_INLINE float
power_of_two (gint32 exponent)
{
  return float_from_bits ((guint32) (exponent + 127) << 23);
}

/* A fit of (exp (r) - 1 - r) / r², for |r| up to ln 2 / 2. */
static const float exp_fit[] = { 5.e-01F, 1.6666543e-01F, 4.166628e-02F, 8.366602e-03F, 1.3946479e-03F };

/* Finds exp (x) as 2^exponent × (1 + the result). */
ALWAYS_INLINE float
split_exp (float x, gint32 *exponent)
{
  float rounded = multiply_add (x, (float) M_LOG2E, FLOAT_ROUNDER);
  float n = rounded - FLOAT_ROUNDER;
  float r = multiply_add (n, -LN2_LOW, multiply_add (n, -LN2_HIGH, x));

  *exponent = (gint32) (float_to_bits (rounded) - float_to_bits (FLOAT_ROUNDER));
  return multiply_add (r * r, POLYNOMIAL (r, exp_fit), r);
}

/* For results that are normal numbers. */
ALWAYS_INLINE float
moderate_exp (float x)
{
  gint32 exponent;
  float rest = split_exp (x, &exponent);

  return (1 + rest) * power_of_two (exponent);
}

ALWAYS_INLINE float
find_exp (float x)
{
  /* An underflow is slow, and the masked scores of attention would have many, so they are not computed. */
  guint32 kept = x < -104 ? 0 : G_MAXUINT32;
  gint32 exponent;
  float rest = split_exp (float_from_bits (float_to_bits (x > 89 ? 89 : x) & kept), &exponent);
  /* Two factors reach the subnormal numbers and infinity. */
  float result = (1 + rest) * power_of_two (exponent >> 1) * power_of_two (exponent - (exponent >> 1));

  return float_from_bits (float_to_bits (result) & kept);
}

ALWAYS_INLINE float
find_expm1 (float x)
{
  gint32 exponent;
  float rest = split_exp (CLAMP (x, -20, 89), &exponent);
  float half_scale = power_of_two (exponent - 1);
  float result = 2 * (half_scale * rest + (half_scale - 0.5F));

  return fabsf (x) < 0x1p-25F ? x : result;
}

ALWAYS_INLINE float
find_tanh (float x)
{
  /* A fit of (tanh (x) - x) / x³ in x², up to x = 0.625. */
  static const float fit[] = { -3.3333284e-01F, 1.3331491e-01F, -5.3743497e-02F, 2.0650579e-02F, -5.717037e-03F };
  float a = fabsf (x) > 10 ? 10 : fabsf (x);
  float near = a + a * (a * a * POLYNOMIAL (a * a, fit));
  float far = 1 - 2 / (moderate_exp (2 * a) + 1);

  return copysignf (a < 0.625F ? near : far, x);
}

ALWAYS_INLINE float
find_erf (float x)
{
  /* Fits of erf (x) / x - 1 in x² up to x = 1, and of ln (1 - erf (x)) in x - 1 from there to 4. */
  static const float near_fit[] = { 1.2837917e-01F, -3.7612626e-01F, 1.12836e-01F, -2.6854444e-02F,
                                    5.189535e-03F,  -8.020841e-04F,  7.889119e-05F };
  static const float far_fit[] = { -1.8496056e+00F, -2.6389656e+00F, -8.4313536e-01F, -4.142458e-02F,
                                   9.749402e-03F,   -1.7136623e-03F, 1.5424172e-04F };
  float a = fabsf (x) > 4 ? 4 : fabsf (x);
  float near = a + a * POLYNOMIAL (a * a, near_fit);
  float far = 1 - moderate_exp (POLYNOMIAL (a - 1, far_fit));

  return copysignf (a < 1 ? near : far, x);
}

/* Each step of an exponential waits for the one before. Taking this many vectors through the steps together makes a
 * sigmoid 1.4 times as quick on Zen 3. */
#define N_INTERLEAVED 4

/* The steps are those of split_exp(). */
/* clang-format off */
ALWAYS_INLINE void
find_sigmoids (float *to, const float *from, const int n_vectors, gint64 n_lanes)
{
  Floats r[N_INTERLEAVED], rounded[N_INTERLEAVED], sum[N_INTERLEAVED];

#define EACH UNROLLED for (int i = 0; i < n_vectors; i++)
  /* An exponential below these limits is lost in adding 1, and one above them is infinite. */
  EACH r[i] = lower_floats (-load_floats (from + i * N_FLOATS, n_lanes), repeat_float (89));
  EACH r[i] = raise_floats (r[i], repeat_float (-30));

  EACH rounded[i] = multiply_add_floats (r[i], repeat_float ((float) M_LOG2E), repeat_float (FLOAT_ROUNDER));
  EACH r[i] = multiply_add_floats (rounded[i] - FLOAT_ROUNDER, repeat_float (-LN2_HIGH), r[i]);
  EACH r[i] = multiply_add_floats (rounded[i] - FLOAT_ROUNDER, repeat_float (-LN2_LOW), r[i]);
  EACH sum[i] = repeat_float (exp_fit[G_N_ELEMENTS (exp_fit) - 1]);
  UNROLLED for (int power = G_N_ELEMENTS (exp_fit) - 2; power >= 0; power--)
    EACH sum[i] = multiply_add_floats (sum[i], r[i], repeat_float (exp_fit[power]));
  EACH sum[i] = 1 + multiply_add_floats (r[i] * r[i], sum[i], r[i]);

  /* Half of the power of two, since a float cannot hold the highest. These products are exact. */
  EACH sum[i] *= (Floats) (((Words) rounded[i] + 126) << 23);
  EACH sum[i] = multiply_add_floats (sum[i], repeat_float (2), repeat_float (1));
  EACH store_floats (to + i * N_FLOATS, 1 / sum[i], n_lanes);
#undef EACH
}
/* clang-format on */

void
ISA_SYMBOL (sigmoid) (gpointer result, gconstpointer a, gconstpointer b, gconstpointer c, gint64 count)
{
  gint64 done = 0;

  for (; done + N_INTERLEAVED * N_FLOATS <= count; done += N_INTERLEAVED * N_FLOATS)
    find_sigmoids ((float *) result + done, (const float *) a + done, N_INTERLEAVED, N_FLOATS);
  for (; done < count; done += N_FLOATS)
    find_sigmoids ((float *) result + done, (const float *) a + done, 1, MIN (count - done, N_FLOATS));
}

/* Logarithms */

/* Finds a positive, normal x as 2^exponent × the result, which lies from √½ to √2. */
ALWAYS_INLINE float
split_log (float x, gint32 *exponent)
{
  *exponent = (gint32) (float_to_bits (x) - float_to_bits ((float) M_SQRT1_2)) >> 23;
  return float_from_bits (float_to_bits (x) - ((guint32) *exponent << 23));
}

/* ln (x) + a small @correction, by the series of ln (1 + f) = 2 atanh (f / (2 + f)). */
ALWAYS_INLINE float
find_corrected_log (float x, float correction)
{
  static const float series[] = { 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9 };
  gint32 exponent;
  float f = split_log (x < FLT_MIN ? x * 0x1p23F : x, &exponent) - 1;
  float n = (float) exponent - (x < FLT_MIN ? 23.0F : 0);
  float s = f / (2 + f);
  float shortfall = s * (f - s * s * POLYNOMIAL (s * s, series));
  float result = n * LN2_HIGH + (f - (shortfall - (n * LN2_LOW + correction)));

  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

ALWAYS_INLINE float
find_log1p (float x)
{
  float sum = 1 + x;
  float result = find_corrected_log (sum, (x - (sum - 1)) / sum);

  return fabsf (x) < 0x1p-25F ? x : result;
}

/* Powers, in doubles, since the exponent magnifies the error of the logarithm */

ALWAYS_INLINE gboolean
is_usual_power (float base, float exponent)
{
  gboolean is_normal = (fabsf (base) >= FLT_MIN) & (fabsf (base) <= FLT_MAX);

  return (is_normal | ((base == 0) & (exponent > 0))) & (fabsf (exponent) < 0x1p22F);
}

ALWAYS_INLINE float
find_usual_power (float base, float exponent)
{
  static const double log_series[] = { 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13 };
  static const double exp_series[] = { 1,         1,         1.0 / 2,    1.0 / 6,     1.0 / 24,
                                       1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880 };
  gint32 base_exponent;
  double m = split_log (fabsf (base), &base_exponent);
  double s = (m - 1) / (m + 1);
  double binary_log = exponent * (base_exponent + M_LOG2E * s * POLYNOMIAL (s * s, log_series));
  double limited = CLAMP (binary_log, -200, 200);
  double rounded = limited + DOUBLE_ROUNDER;
  double r = M_LN2 * (limited - (rounded - DOUBLE_ROUNDER));
  float size = (float) (POLYNOMIAL (r, exp_series) * double_from_bits ((double_to_bits (rounded) + 1023) << 52));

  /* A negative base needs a whole exponent, and keeps its sign if that is odd. */
  float whole = exponent + FLOAT_ROUNDER;
  gboolean is_whole = whole - FLOAT_ROUNDER == exponent;
  gboolean is_undefined = (base < 0) & !is_whole;
  guint32 sign = is_whole ? float_to_bits (whole) << 31 & float_to_bits (base) : 0;
  guint32 magnitude = base == 0 ? 0 : float_to_bits (size);

  return is_undefined ? NAN : float_from_bits (magnitude | sign);
}

/* Sines, in doubles, since subtracting a multiple of π/2 cancels most bits */

ALWAYS_INLINE float
find_shifted_sine (float x, guint64 n_quarters)
{
  static const double sine_series[] = { 1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880 };
  static const double cosine_series[] = { 1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800 };
  double rounded = x * M_2_PI + DOUBLE_ROUNDER;
  double n = rounded - DOUBLE_ROUNDER;
  double r = x - n * HALF_PI_HIGH - n * HALF_PI_LOW;
  guint32 quarter = (guint32) (double_to_bits (rounded) + n_quarters);
  float sine = (float) (r * POLYNOMIAL (r * r, sine_series));
  float cosine = (float) POLYNOMIAL (r * r, cosine_series);

  return float_from_bits (float_to_bits (quarter % 2 == 0 ? sine : cosine) ^ quarter / 2 << 31);
}

/* clang-format off */
DEFINE_LANES (run_exp, float, float, float, 1, find_exp (a))
DEFINE_LANES (run_expm1, float, float, float, 1, find_expm1 (a))
DEFINE_LANES (run_tanh, float, float, float, 1, find_tanh (a))
DEFINE_LANES (run_erf, float, float, float, 1, find_erf (a))
DEFINE_LANES (run_log, float, float, float, 1, find_corrected_log (a, 0))
DEFINE_LANES (run_log1p, float, float, float, 1, find_log1p (a))

/* The C library takes the lanes that are not usual, and a block that has one is not vectorised. */
#define DEFINE_GUARDED_LANES(name, n_operands, is_usual, usual, other) \
  DEFINE_LANES (name##_check, guint32, float, float, n_operands, !(is_usual)) \
  DEFINE_LANES (name##_usual, float, float, float, n_operands, usual) \
  DEFINE_LANES (name##_mixed, float, float, float, n_operands, (is_usual) ? (usual) : (other)) \
  static void name (gpointer result, gconstpointer a, gconstpointer b, gconstpointer c, gint64 count) \
  { \
    guint32 is_unusual[GSCHED_MAX_ROW_LENGTH]; \
    guint32 has_unusual = 0; \
    gsched_assert (count <= GSCHED_MAX_ROW_LENGTH); \
    name##_check (is_unusual, a, b, c, count); \
    for (gint64 i = 0; i < count; i++) \
      has_unusual |= is_unusual[i]; \
    (has_unusual ? name##_mixed : name##_usual) (result, a, b, c, count); \
  }

DEFINE_GUARDED_LANES (run_sin, 1, fabsf (a) < MAX_REDUCED_ANGLE, find_shifted_sine (a, 0), sinf (a))
DEFINE_GUARDED_LANES (run_cos, 1, fabsf (a) < MAX_REDUCED_ANGLE, find_shifted_sine (a, 1), cosf (a))
DEFINE_GUARDED_LANES (run_pow, 2, is_usual_power (a, b), find_usual_power (a, b), powf (a, b))
/* clang-format on */

GschedLanesFunc
ISA_SYMBOL (find_f32_function) (GschedOpcode opcode)
{
  static const GschedLanesFunc functions[GSCHED_N_OPCODES] = {
    [GSCHED_OPCODE_EXP] = run_exp, [GSCHED_OPCODE_EXPM1] = run_expm1, [GSCHED_OPCODE_TANH] = run_tanh,
    [GSCHED_OPCODE_ERF] = run_erf, [GSCHED_OPCODE_LOG] = run_log,     [GSCHED_OPCODE_LOG1P] = run_log1p,
    [GSCHED_OPCODE_SIN] = run_sin, [GSCHED_OPCODE_COS] = run_cos,     [GSCHED_OPCODE_POW] = run_pow,
  };

  gsched_assert (functions[opcode] != NULL);
  return functions[opcode];
}
