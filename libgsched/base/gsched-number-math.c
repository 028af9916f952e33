/* Computes with the numbers of expressions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-number-math.h"

#include <math.h>

/* Operators */

/* Sets @a to @a @symbol @b. Returns FALSE for an overflow or a division by zero. */
static gboolean
apply_to_integers (char symbol, gint64 *a, gint64 b)
{
  gint64 quotient, remainder;

  if (symbol == '+')
    return !__builtin_add_overflow (*a, b, a);
  if (symbol == '-')
    return !__builtin_sub_overflow (*a, b, a);
  if (symbol == '*')
    return !__builtin_mul_overflow (*a, b, a);

  gsched_assert (symbol == '/' || symbol == '%');
  if (b == 0 || (b == -1 && *a == G_MININT64))
    return FALSE;

  /* C rounds towards zero, and expressions round down, as Python does: -7 / 2 is -4, and -7 % 2 is 1. */
  quotient = *a / b;
  remainder = *a % b;
  if (remainder != 0 && (remainder < 0) != (b < 0))
    {
      quotient--;
      remainder += b;
    }
  *a = symbol == '/' ? quotient : remainder;
  return TRUE;
}

static double
apply_to_floats (char symbol, double a, double b)
{
  switch (symbol)
    {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '/':
      return a / b;
    default:
      gsched_assert (symbol == '%');
      return a - b * floor (a / b);
    }
}

static gboolean
fail_overflow (GError **error)
{
  return gsched_fail (error, INVALID, "The result overflows");
}

gboolean
gsched_number_apply (char symbol, GschedNumber *a, GschedNumber b, GError **error)
{
  if (a->kind == GSCHED_NUMBER_FLOAT || b.kind == GSCHED_NUMBER_FLOAT)
    {
      *a = gsched_number_from_double (
          apply_to_floats (symbol, gsched_number_to_double (*a), gsched_number_to_double (b)));
      return TRUE;
    }

  /* Integer arithmetic is signed, so an operand above G_MAXINT64 counts as an overflow. */
  if (a->kind == GSCHED_NUMBER_SIGNED && b.kind == GSCHED_NUMBER_SIGNED)
    {
      if (apply_to_integers (symbol, &a->i, b.i))
        return TRUE;
    }
  if (b.i == 0 && (symbol == '/' || symbol == '%'))
    return gsched_fail (error, INVALID, "Division by zero");
  return fail_overflow (error);
}

/* Comparisons */

static GschedOrder
compare_floats (double a, double b)
{
  if (isunordered (a, b))
    return GSCHED_ORDER_UNORDERED;
  if (a == b)
    return GSCHED_ORDER_EQUAL;
  return a < b ? GSCHED_ORDER_LESS : GSCHED_ORDER_GREATER;
}

GschedOrder
gsched_number_compare (GschedNumber a, GschedNumber b)
{
  if (a.kind == GSCHED_NUMBER_FLOAT || b.kind == GSCHED_NUMBER_FLOAT)
    return compare_floats (gsched_number_to_double (a), gsched_number_to_double (b));

  /* A double cannot tell neighbours above 2⁵³ apart. An unsigned number is above every signed one, and two unsigned
   * ones have the same top bit, so their order is that of their bits as signed ones. */
  if (a.kind != b.kind)
    return b.kind == GSCHED_NUMBER_UNSIGNED ? GSCHED_ORDER_LESS : GSCHED_ORDER_GREATER;
  if (a.i == b.i)
    return GSCHED_ORDER_EQUAL;
  return a.i < b.i ? GSCHED_ORDER_LESS : GSCHED_ORDER_GREATER;
}

void
gsched_numbers_unify (GschedNumber *numbers, gsize count)
{
  gboolean has_float = FALSE;

  for (gsize i = 0; i < count; i++)
    has_float |= numbers[i].kind == GSCHED_NUMBER_FLOAT;
  for (gsize i = 0; has_float && i < count; i++)
    numbers[i] = gsched_number_from_double (gsched_number_to_double (numbers[i]));
}

/* Functions */

static gboolean
call_min (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = gsched_number_is_less (args[1], args[0]) ? args[1] : args[0];
  return TRUE;
}

static gboolean
call_max (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = gsched_number_is_less (args[1], args[0]) ? args[0] : args[1];
  return TRUE;
}

static gboolean
call_clamp (GschedNumber *args, GschedNumber *result, GError **error)
{
  gsched_numbers_unify (args, 3);
  *result = args[0];
  if (gsched_number_is_less (*result, args[1]))
    *result = args[1];
  if (gsched_number_is_less (args[2], *result))
    *result = args[2];
  return TRUE;
}

static gboolean
call_abs (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = args[0];
  if (result->kind == GSCHED_NUMBER_FLOAT)
    result->f = fabs (result->f);
  else if (result->kind == GSCHED_NUMBER_SIGNED && result->i < 0)
    *result = gsched_number_from_uint (-result->u);
  return TRUE;
}

/* By squaring, in at most 64 steps. */
static gboolean
raise_integer (GschedNumber base, guint64 exponent, GschedNumber *result, GError **error)
{
  *result = gsched_number_from_int (1);
  for (; exponent > 0; exponent /= 2)
    {
      if (exponent % 2 == 1 && !gsched_number_apply ('*', result, base, error))
        return FALSE;
      if (exponent > 1 && !gsched_number_apply ('*', &base, base, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
call_pow (GschedNumber *args, GschedNumber *result, GError **error)
{
  double exponent = gsched_number_to_double (args[1]);

  if (args[0].kind != GSCHED_NUMBER_FLOAT && args[1].kind != GSCHED_NUMBER_FLOAT && exponent >= 0)
    return raise_integer (args[0], args[1].u, result, error);
  *result = gsched_number_from_double (pow (gsched_number_to_double (args[0]), exponent));
  return TRUE;
}

static gboolean
call_sqrt (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = gsched_number_from_double (sqrt (gsched_number_to_double (args[0])));
  return TRUE;
}

static gboolean
call_exp (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = gsched_number_from_double (exp (gsched_number_to_double (args[0])));
  return TRUE;
}

static gboolean
call_log (GschedNumber *args, GschedNumber *result, GError **error)
{
  *result = gsched_number_from_double (log (gsched_number_to_double (args[0])));
  return TRUE;
}

static gboolean
to_integer (double (*make_whole) (double), GschedNumber number, GschedNumber *result, GError **error)
{
  double whole;

  if (number.kind != GSCHED_NUMBER_FLOAT)
    {
      *result = number;
      return TRUE;
    }

  whole = make_whole (number.f);
  if (isnan (whole))
    return gsched_fail (error, INVALID, "NaN cannot be rounded to an integer");
  if (whole < -0x1p63 || whole >= 0x1p63)
    return fail_overflow (error);
  *result = gsched_number_from_int ((gint64) whole);
  return TRUE;
}

static gboolean
call_floor (GschedNumber *args, GschedNumber *result, GError **error)
{
  return to_integer (floor, args[0], result, error);
}

static gboolean
call_ceil (GschedNumber *args, GschedNumber *result, GError **error)
{
  return to_integer (ceil, args[0], result, error);
}

static gboolean
call_round (GschedNumber *args, GschedNumber *result, GError **error)
{
  return to_integer (round, args[0], result, error);
}

const GschedNumberFunction *
gsched_number_function_find (const char *name, GError **error)
{
  static const GschedNumberFunction functions[] = {
    { "min", 2, call_min },     { "max", 2, call_max },   { "clamp", 3, call_clamp }, { "abs", 1, call_abs },
    { "pow", 2, call_pow },     { "sqrt", 1, call_sqrt }, { "exp", 1, call_exp },     { "log", 1, call_log },
    { "floor", 1, call_floor }, { "ceil", 1, call_ceil }, { "round", 1, call_round },
  };
  g_autoptr (GString) names = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    if (g_str_equal (name, functions[i].name))
      return &functions[i];

  names = g_string_new (functions[0].name);
  for (gsize i = 1; i < G_N_ELEMENTS (functions); i++)
    g_string_append_printf (names, ", %s", functions[i].name);
  return gsched_fail_null (error, INVALID, "“%s” is not a function; there are %s", name, names->str);
}
