/* Expressions, and numbers in each element type.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "base/gsched-value.h"
#include "support/harness.h"

static gboolean
evaluate (const char *text, GschedNumber *number, GError **error)
{
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();

  gsched_numbers_set (numbers, "w", gsched_number_from_int (7));
  gsched_numbers_set (numbers, "blur.gain", gsched_number_from_double (1.5));
  gsched_numbers_set (numbers, "round", gsched_number_from_double (2.5));
  return gsched_expression_evaluate (text, &(GschedScope){ numbers }, number, error);
}

TEST (expressions_follow_arithmetic, ONCE)
{
  static const char *const cases[][2] = {
    { "(w + 1) / 2", "4" },
    { "1 + 2 * 3", "7" },
    { "-w / 2", "-4" },
    { "-w % 3", "2" },
    { "w / 2.0", "3.5" },
    { "blur.gain * 2", "3.0" },
    { "10 - 3 - 2", "5" },
    { "max(w, 9) + min(1, 2)", "10" },
    { "min(9007199254740993, 9007199254740992)", "9007199254740992" },
    { "max(9007199254740993, 9007199254740992)", "9007199254740993" },
    { "min(9223372036854775808, 9223372036854775807)", "9223372036854775807" },
    { "max(18446744073709551615, 18446744073709551614)", "18446744073709551615" },
    { "18446744073709551615", "18446744073709551615" },
    { "-9223372036854775808", "-9223372036854775808" },
    { "1e3", "1000.0" },
    { "true", "1" },
    { "pow(w, 2) + pow(0, 0)", "50" },
    { "pow(3, 39)", "4052555153018976267" },
    { "pow(-2, 63)", "-9223372036854775808" },
    { "pow(-1, 18446744073709551615)", "-1" },
    { "pow(2, -2)", "0.25" },
    { "pow(4, blur.gain)", "8.0" },
    { "sqrt(w + 2) + exp(0) + log(1)", "4.0" },
    { "round(log(exp(w)))", "7" },
    { "floor(-blur.gain)", "-2" },
    { "ceil(blur.gain) / 3", "0" },
    { "round(round) * 10 + round(-round)", "27" },
    { "round(9007199254740993)", "9007199254740993" },
    { "abs(-w) + abs(w)", "14" },
    { "abs(-blur.gain)", "1.5" },
    { "abs(-9223372036854775808)", "9223372036854775808" },
    { "clamp(w, 0, 5) + clamp(w, 9, 10) + clamp(w, 0, 10)", "21" },
    { "clamp(blur.gain, 0, 1) / 2", "0.5" },
    { "(w < 7) + 2 * (w <= 7) + 4 * (w > 7) + 8 * (w >= 7.0) + 16 * (w == 7) + 32 * (w != 7)", "26" },
    { "1 + 1 < 1 + 2", "1" },
    { "9007199254740993 > 9007199254740992", "1" },
    { "(nan == nan) + (nan <= 1) + (nan >= 1) + 2 * (nan != nan)", "2" },
    { "w < 5 ? 1 : w < 9 ? 2 : 3", "2" },
    { "w?w-7?1:2:3", "2" },
    { "(w > 0 ? 1 : blur.gain) / 2", "0.5" },
    { "w == 7 ? 3 : 1 / (w - 7) + floor(nan)", "3" },
    { "min(w > 1 ? 4 : 5, 9)", "4" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GschedNumber number;

      OK (evaluate (cases[i][0], &number, ERROR));
      g_assert_cmpstr (keep_full (gsched_number_to_string (number), g_free), ==, cases[i][1]);
    }
}

TEST (bad_expressions_are_errors, ONCE)
{
  static const char *const cases[] = { "",
                                       "w +",
                                       "(w",
                                       "w w",
                                       "1 / 0",
                                       "w % 0",
                                       "9223372036854775807 * 4",
                                       "max(1",
                                       "2 ** 3",
                                       "w = 7",
                                       "w ? 1",
                                       "w ? 1 :",
                                       "1 < w < 9",
                                       "sin(w)",
                                       "abs()",
                                       "abs(1, 2)",
                                       "clamp(1, 2)",
                                       "pow(2, 63)",
                                       "floor(inf)",
                                       "ceil(1e19)",
                                       "round(nan)",
                                       "w ? 1 / 0 : 1",
                                       "(w ? 1 : 2) / 0" };
  g_autoptr (GString) choices = g_string_new (NULL);
  GschedNumber number;

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    FAILS (evaluate (cases[i], &number, ERROR), INVALID, "");
  FAILS (evaluate ("w * h", &number, ERROR), NOT_FOUND, "“h”");
  FAILS (evaluate (keep_full (g_strnfill (100000, '('), g_free), &number, ERROR), INVALID, "");
  FAILS (evaluate ("w ? 1 : h", &number, ERROR), NOT_FOUND, "“h”");
  for (guint i = 0; i < 100000; i++)
    g_string_append (choices, "0?0:");
  FAILS (evaluate (choices->str, &number, ERROR), INVALID, "nested");
}

static const char *
replace_exp (const char *name, gpointer replacement)
{
  return g_str_equal (name, "exp") ? replacement : NULL;
}

TEST (a_name_is_replaced_but_no_function_is, ONCE)
{
  char *text = keep_full (gsched_expression_rewrite ("exp\n(exp) * exp", replace_exp, "a ? b : c"), g_free);

  g_assert_cmpstr (text, ==, "exp\n((a ? b : c)) * (a ? b : c)");
}

TEST (a_comma_in_a_call_does_not_end_an_item_of_a_list, ONCE)
{
  g_auto (GschedValue) value = { 0 };

  OK (gsched_value_add_list (&value, "[clamp(9, 1, 4), 1 < 2 ? pow(w, 2) : 0]", ERROR));
  g_assert_cmpuint (value.len, ==, 2);
  g_assert_cmpint (value.data[0].number.i, ==, 4);
  g_assert_cmpstr (value.data[1].expression, ==, "1 < 2 ? pow(w, 2) : 0");
}

static guint64
store (const char *dtype, double value)
{
  guint64 bits = 0;

  OK (gsched_number_store (gsched_number_from_double (value), gsched_dtype_lookup (dtype, NULL), &bits, ERROR));
  return bits;
}

TEST (floats_round_to_the_nearest_even, ONCE)
{
  g_assert_cmphex (store ("f16", 1), ==, 0x3c00);
  g_assert_cmphex (store ("f16", 1 + 0x1p-11), ==, 0x3c00);
  g_assert_cmphex (store ("f16", 1 + 3 * 0x1p-11), ==, 0x3c02);
  g_assert_cmphex (store ("f16", 65519), ==, 0x7bff);
  g_assert_cmphex (store ("f16", 65520), ==, 0x7c00);
  g_assert_cmphex (store ("f16", -0x1p-24), ==, 0x8001);
  g_assert_cmphex (store ("bfloat16", 3.140625), ==, 0x4049);
}

TEST (every_half_survives_a_round_trip, ONCE)
{
  for (guint bits = 0; bits < 2 << 16; bits++)
    {
      const char *name = bits >> 16 ? "bf16" : "f16";
      double value = gsched_number_load (gsched_dtype_lookup (name, NULL), &bits).f;

      if (!isnan (value))
        g_assert_cmphex (store (name, value), ==, bits & 0xffff);
    }
}

TEST (integers_must_fit, ONCE)
{
  static const struct
  {
    const char *dtype;
    double lowest;
    double highest;
  } ranges[] = { { "i4", -8, 7 },     { "u4", 0, 15 },          { "int8", -128, 127 },
                 { "u16", 0, 65535 }, { "u32", 0, 4294967295 }, { "bool", 0, 1 } };

  for (gsize i = 0; i < G_N_ELEMENTS (ranges); i++)
    {
      const GschedDtype *dtype = OK (gsched_dtype_lookup (ranges[i].dtype, ERROR));
      guint64 lowest = store (ranges[i].dtype, ranges[i].lowest), highest = store (ranges[i].dtype, ranges[i].highest);

      g_assert_cmpfloat (gsched_number_to_double (gsched_number_load (dtype, &lowest)), ==, ranges[i].lowest);
      g_assert_cmpfloat (gsched_number_to_double (gsched_number_load (dtype, &highest)), ==, ranges[i].highest);
      FAILS (gsched_number_store (gsched_number_from_double (ranges[i].lowest - 1), dtype, &lowest, ERROR), INVALID,
             "does not fit");
      FAILS (gsched_number_store (gsched_number_from_double (ranges[i].highest + 1), dtype, &lowest, ERROR), INVALID,
             "does not fit");
      FAILS (gsched_number_store (gsched_number_from_double (0.5), dtype, &lowest, ERROR), INVALID, "does not fit");
    }
}
