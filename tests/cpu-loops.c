/* The loops of the CPU's interpreter, with each instruction set that this processor has: functions against the C
 * library's doubles, and narrow floats against the conversions of single numbers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops.h"
#include "support/harness.h"

#include <float.h>
#include <math.h>

#define N_LANES 1000
#define MAX_ULPS 2.0

static const float special_values[] = {
  0,       -0.0F,   1,        -1,      2,         -2,       3,      -3,       0.5F,     -0.5F,     FLT_MIN, -FLT_MIN,
  1e-45F,  -1e-45F, 88.7228F, 88.723F, -88.7228F, -88.723F, -87.4F, -103.97F, -103.98F, 10,        -20,     0x1p20F,
  0x1p23F, 8388609, -8388609, FLT_MAX, 0.625F,    4,        -4,     -FLT_MAX, INFINITY, -INFINITY, NAN,     -NAN,
};

static float
from_bits (guint32 bits)
{
  float value;

  memcpy (&value, &bits, sizeof value);
  return isnan (value) ? NAN : value; /* C says nothing of those that signal */
}

/* The first blocks have each pair of special values. Then they take turns: any bits, or numbers of a usual size. */
static float
invent_lane (GRand *random, guint block, guint lane, guint operand)
{
  const guint n_special = G_N_ELEMENTS (special_values);
  guint pair = block * N_LANES + lane;

  if (pair < n_special * n_special)
    return special_values[operand == 0 ? pair % n_special : pair / n_special];
  if (block % 4 == 0)
    return from_bits (g_rand_int (random));
  if (operand == 1 && block % 4 == 1)
    return (float) g_rand_int_range (random, -9, 10);
  return (float) ldexp (g_rand_double_range (random, -1, 1), g_rand_int_range (random, -4, block % 4 == 2 ? 20 : 5));
}

static gboolean
is_close (float found, double exact)
{
  float nearest = (float) exact;
  int exponent;

  if (isnan (exact) || isnan (found))
    return isnan (exact) && isnan (found);
  if (!signbit (found) != !signbit (exact))
    return FALSE;
  if (isinf (nearest) || exact == 0)
    return found == nearest;
  frexp (exact, &exponent);
  return fabs (found - exact) <= ldexp (MAX_ULPS, MAX (exponent - 24, -149));
}

/* @unary is NULL for a power. */
static void
check_function (GschedOpcode opcode, double (*unary) (double))
{
  g_autoptr (GRand) random = g_rand_new_with_seed (opcode);
  float a[N_LANES], b[N_LANES], best[N_LANES], found[N_LANES];
  double exact[N_LANES];

  for (guint block = 0; block < (g_test_thorough () ? 20000 : 100); block++)
    {
      for (guint i = 0; i < N_LANES; i++)
        {
          a[i] = invent_lane (random, block, i, 0);
          b[i] = invent_lane (random, block, i, 1);
        }

      gsched_cpu_loops_get (0)->find_opcode (opcode, GSCHED_SCALAR_F32) (best, a, b, NULL, N_LANES);
      for (guint i = 0; i < N_LANES; i++)
        exact[i] = unary != NULL ? unary (a[i]) : pow ((double) a[i], (double) b[i]);

      for (guint rank = 0; gsched_cpu_loops_get (rank) != NULL; rank++)
        {
          const GschedCpuLoops *loops = gsched_cpu_loops_get (rank);

          /* Starting one lane later gives most values another place in a vector, and some one after the last. */
          loops->find_opcode (opcode, GSCHED_SCALAR_F32) (found, a, b, NULL, 1);
          loops->find_opcode (opcode, GSCHED_SCALAR_F32) (found + 1, a + 1, b + 1, NULL, N_LANES - 1);
          for (guint i = 0; i < N_LANES; i++)
            {
              if (!is_close (found[i], exact[i]))
                g_error ("%s (%a, %a) is %a with %s, not %a", gsched_opcode_get_info (opcode)->name, a[i], b[i],
                         found[i], loops->name, exact[i]);
              if (loops->fuses && !isnan (exact[i]))
                g_assert_cmpfloat (found[i], ==, best[i]);
            }
        }
    }
}

TEST (functions_are_within_two_ulps_and_the_same_wherever_they_fuse, ONCE)
{
  check_function (GSCHED_OPCODE_EXP, exp);
  check_function (GSCHED_OPCODE_EXPM1, expm1);
  check_function (GSCHED_OPCODE_LOG, log);
  check_function (GSCHED_OPCODE_LOG1P, log1p);
  check_function (GSCHED_OPCODE_TANH, tanh);
  check_function (GSCHED_OPCODE_ERF, erf);
  check_function (GSCHED_OPCODE_SIN, sin);
  check_function (GSCHED_OPCODE_COS, cos);
  check_function (GSCHED_OPCODE_POW, NULL);
}

static void
check_link (const GschedCpuLoops *loops, GschedLinkKind kind, GschedOpcode opcode, float operand)
{
  const gint64 count = G_N_ELEMENTS (special_values);
  float operands[G_N_ELEMENTS (special_values)];
  float expected[G_N_ELEMENTS (special_values)];
  float found[G_N_ELEMENTS (special_values)];
  GschedChain chain = { .n_links = 1, .links[0] = { kind, TRUE, &operand }, .results = found };

  for (gint64 i = 0; i < count; i++)
    operands[i] = operand;
  loops->find_opcode (opcode, GSCHED_SCALAR_F32) (expected, special_values, operands, NULL, count);
  loops->run_chain (&chain, (GschedMatrix){ .data = special_values },
                    (GschedChainPart){ .n_rows = 1, .n_columns = count });
  for (gint64 i = 0; i < count; i++)
    {
      if (kind == GSCHED_LINK_LEAK && !(special_values[i] < 0))
        expected[i] = special_values[i];
      g_assert_true (isnan (expected[i]) ? isnan (found[i])
                                         : found[i] == expected[i] && !signbit (found[i]) == !signbit (expected[i]));
    }
}

TEST (chains_treat_zeros_and_nan_as_the_interpreter_does, ONCE)
{
  static const GschedOpcode opcodes[] = { GSCHED_OPCODE_ADD, GSCHED_OPCODE_SUB, GSCHED_OPCODE_DIV, GSCHED_OPCODE_MUL,
                                          GSCHED_OPCODE_MIN, GSCHED_OPCODE_MAX, GSCHED_OPCODE_MUL, GSCHED_OPCODE_MAX };

  for (guint rank = 0; gsched_cpu_loops_get (rank) != NULL; rank++)
    for (GschedLinkKind kind = 0; kind < G_N_ELEMENTS (opcodes); kind++)
      for (guint i = 0; !isnan (special_values[i]); i++)
        {
          gboolean is_bound = kind == GSCHED_LINK_MIN || kind == GSCHED_LINK_MAX;

          if (kind == GSCHED_LINK_RECTIFY)
            check_link (gsched_cpu_loops_get (rank), kind, opcodes[kind], 0);
          else if (!is_bound || special_values[i] != 0)
            check_link (gsched_cpu_loops_get (rank), kind, opcodes[kind], special_values[i]);
        }
}

TEST (a_sigmoid_has_the_bits_of_its_steps, ONCE)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  float x[N_LANES], negated[N_LANES], powers[N_LANES], found[N_LANES];

  for (guint block = 0; block < (g_test_thorough () ? 20000 : 100); block++)
    {
      guint count = N_LANES - block % 64;

      for (guint i = 0; i < count; i++)
        {
          x[i] = invent_lane (random, block, i, 0);
          negated[i] = -x[i];
        }

      for (guint rank = 0; gsched_cpu_loops_get (rank) != NULL; rank++)
        {
          const GschedCpuLoops *loops = gsched_cpu_loops_get (rank);

          loops->find_opcode (GSCHED_OPCODE_EXP, GSCHED_SCALAR_F32) (powers, negated, NULL, NULL, count);
          loops->sigmoid (found, x, NULL, NULL, count);
          for (guint i = 0; i < count; i++)
            g_assert_true (isnan (x[i]) ? isnan (found[i]) : found[i] == 1 / (powers[i] + 1));
        }
    }
}

#define N_PATTERNS 65536

static void
check_rounding (const GschedFormatLoops *format, const GschedDtype *dtype, const float *lanes)
{
  g_autofree guint16 *stored = g_new (guint16, N_PATTERNS);

  format->store (stored, lanes, &(GschedLaneRect){ .n_rows = 1, .n_columns = N_PATTERNS, .stride = 1 });
  for (guint i = 0; i < N_PATTERNS; i++)
    {
      guint16 expected;

      g_assert_true (gsched_number_store (gsched_number_from_double (lanes[i]), dtype, &expected, NULL));
      if (isnan (lanes[i]))
        g_assert_true (isnan (gsched_number_load (dtype, &stored[i]).f));
      else
        g_assert_cmphex (stored[i], ==, expected);
    }
}

static void
check_narrow_float (const GschedFormatLoops *format, const GschedDtype *dtype)
{
  g_autofree guint16 *patterns = g_new (guint16, N_PATTERNS);
  g_autofree float *values = g_new (float, N_PATTERNS);
  g_autofree float *ties = g_new (float, N_PATTERNS);

  for (guint i = 0; i < N_PATTERNS; i++)
    patterns[i] = i;
  format->load (values, patterns, &(GschedLaneRect){ .n_rows = 1, .n_columns = N_PATTERNS, .stride = 1 });
  for (guint i = 0; i < N_PATTERNS; i++)
    {
      double expected = gsched_number_load (dtype, &patterns[i]).f;

      g_assert_true (values[i] == expected || (isnan (values[i]) && isnan (expected)));
    }
  check_rounding (format, dtype, values);

  /* Halfway to the next number, and the floats on either side of that. */
  for (int side = -1; side <= 1; side++)
    {
      for (guint i = 0; i < N_PATTERNS; i++)
        {
          float next = values[(i + 1) % N_PATTERNS];
          float gap = isinf (next) ? values[i] - values[i - 1] : next - values[i];

          ties[i] = values[i] + gap / 2;
          if (side != 0)
            ties[i] = nextafterf (ties[i], (float) side * INFINITY);
        }
      check_rounding (format, dtype, ties);
    }
}

TEST (narrow_floats_convert_exactly_and_round_to_even, ONCE)
{
  const GschedDtype *dtypes[] = { gsched_dtype_lookup ("f16", NULL), gsched_dtype_lookup ("bf16", NULL) };

  for (guint rank = 0; gsched_cpu_loops_get (rank) != NULL; rank++)
    for (guint i = 0; i < G_N_ELEMENTS (dtypes); i++)
      check_narrow_float (gsched_cpu_loops_get (rank)->find_format (dtypes[i]), dtypes[i]);
}
