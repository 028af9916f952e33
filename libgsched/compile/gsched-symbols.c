/* Computes the opcodes on integers as lengths, and on floats with names as fractions of lengths.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-symbols.h"

#include <math.h>

/* A fraction is written "(a) * 1.0 / (b)", which an expression divides as floats. */
#define FRACTION_BAR ") * 1.0 / ("

/* With these, f32 has no need to round a fraction of a length. */
#define MAX_EXACT_DIVISOR 256
#define MAX_EXACT_NUMERATOR 32

static GschedSymbol
from_real (double real)
{
  return (GschedSymbol){ .dim = gsched_dim (0), .divisor = gsched_dim (1), .real = real };
}

/* Terms */

static gboolean
parse_fraction (GschedAlgebra *algebra, const char *text, GschedSymbol *symbol)
{
  const char *bar = strstr (text, FRACTION_BAR);
  g_autofree char *above = NULL;
  g_autofree char *below = NULL;

  if (bar == NULL)
    return FALSE;

  /* Each half must be in parentheses of its own, and not just begin or end with one. */
  above = g_strndup (text + 1, MAX (bar - text - 1, 0));
  if (text[0] != '(' || !g_str_has_suffix (text, ")") || !gsched_dim_parse (algebra, above, &symbol->dim))
    return FALSE;
  below = g_strdup (bar + strlen (FRACTION_BAR));
  below[strlen (below) - 1] = '\0';
  return gsched_dim_parse (algebra, below, &symbol->divisor) && gsched_symbol_has_names (symbol) &&
         gsched_dim_is_length (symbol->divisor);
}

gboolean
gsched_symbol_from_term (GschedAlgebra *algebra, const GschedTerm *term, const GschedDtype *dtype, GschedSymbol *symbol)
{
  *symbol = from_real (0);
  if (term->expression == NULL && gsched_dtype_is_float (dtype))
    {
      symbol->real = gsched_number_to_double (term->number);
      return TRUE;
    }
  if (term->expression == NULL)
    {
      symbol->dim = gsched_dim (term->number.i);
      return term->number.kind == GSCHED_NUMBER_SIGNED;
    }

  if (gsched_dtype_is_float (dtype) && dtype->bits < 32)
    return FALSE;
  if (gsched_dim_parse (algebra, term->expression, &symbol->dim))
    return symbol->dim.atoms != NULL || !gsched_dtype_is_float (dtype);
  return gsched_dtype_is_float (dtype) && parse_fraction (algebra, term->expression, symbol);
}

void
gsched_symbol_append_to (GschedAlgebra *algebra,
                         const GschedSymbol *symbol,
                         const GschedDtype *dtype,
                         GschedValue *value)
{
  g_auto (GschedValue) halves = { 0 };
  g_auto (GStrv) texts = NULL;

  if (gsched_dtype_is_float (dtype) && !gsched_symbol_has_names (symbol))
    {
      gsched_value_add_number (value, gsched_number_from_double (symbol->real));
      return;
    }
  if (gsched_dim_is (symbol->divisor, 1))
    {
      gsched_dim_append_to (algebra, symbol->dim, value);
      return;
    }

  gsched_dim_append_to (algebra, symbol->dim, &halves);
  gsched_dim_append_to (algebra, symbol->divisor, &halves);
  texts = gsched_value_to_texts (&halves);
  gsched_vector_push (value,
                      (GschedTerm){ .expression = g_strconcat ("(", texts[0], FRACTION_BAR, texts[1], ")", NULL) });
}

/* Integers and bools */

static GschedDim
negate (GschedAlgebra *algebra, GschedDim a)
{
  return gsched_dim_affine (algebra, a, -1, 0, 1);
}

static GschedDim
invert (GschedAlgebra *algebra, GschedDim flag)
{
  return gsched_dim_affine (algebra, flag, -1, 1, 1);
}

/* 1 if a < b, and else 0. */
static GschedDim
is_less (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  GschedDim excess;

  if (a.atoms == NULL && b.atoms == NULL)
    return gsched_dim (a.addend < b.addend);
  excess = gsched_dim_maximum (algebra, gsched_dim_subtract (algebra, b, a), gsched_dim (0));
  return gsched_dim_minimum (algebra, excess, gsched_dim (1));
}

static GschedDim
is_unequal (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  return gsched_dim_maximum (algebra, is_less (algebra, a, b), is_less (algebra, b, a));
}

/* By a divisor that is not negative. */
static GschedDim
divide_towards_zero (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  GschedDim above = gsched_dim_maximum (algebra, a, gsched_dim (0));
  GschedDim below = gsched_dim_maximum (algebra, negate (algebra, a), gsched_dim (0));

  if (!gsched_dim_is (above, 0))
    above = gsched_dim_divide (algebra, above, b);
  if (!gsched_dim_is (below, 0))
    below = gsched_dim_divide (algebra, below, b);
  return gsched_dim_subtract (algebra, above, below);
}

static gboolean
divide_wholes (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  if (gsched_dim_is (b, 0))
    return FALSE;
  if (gsched_dim_is_at_most (algebra, gsched_dim (0), b))
    *result = divide_towards_zero (algebra, a, b);
  else if (gsched_dim_is_at_most (algebra, b, gsched_dim (0)))
    *result = divide_towards_zero (algebra, negate (algebra, a), negate (algebra, b));
  else
    return FALSE;

  if (opcode == GSCHED_OPCODE_REM)
    *result = gsched_dim_subtract (algebra, a, gsched_dim_multiply (algebra, *result, b));
  return TRUE;
}

static gboolean
map_wholes (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  switch (opcode)
    {
    case GSCHED_OPCODE_NEG:
      *result = negate (algebra, a);
      return TRUE;
    case GSCHED_OPCODE_ABS:
      *result = gsched_dim_maximum (algebra, a, negate (algebra, a));
      return TRUE;
    case GSCHED_OPCODE_ADD:
      *result = gsched_dim_add (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_SUB:
      *result = gsched_dim_subtract (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_MUL:
      *result = gsched_dim_multiply (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_DIV:
    case GSCHED_OPCODE_REM:
      return divide_wholes (algebra, opcode, a, b, result);
    case GSCHED_OPCODE_MIN:
      *result = gsched_dim_minimum (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_MAX:
      *result = gsched_dim_maximum (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_EQUAL:
      *result = invert (algebra, is_unequal (algebra, a, b));
      return TRUE;
    case GSCHED_OPCODE_LESS:
      *result = is_less (algebra, a, b);
      return TRUE;
    case GSCHED_OPCODE_LESS_EQUAL:
      *result = invert (algebra, is_less (algebra, b, a));
      return TRUE;
    default:
      return FALSE;
    }
}

static gboolean
map_bools (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result)
{
  if (opcode == GSCHED_OPCODE_NOT)
    *result = invert (algebra, a);
  else if (opcode == GSCHED_OPCODE_AND)
    *result = gsched_dim_minimum (algebra, a, b);
  else if (opcode == GSCHED_OPCODE_OR)
    *result = gsched_dim_maximum (algebra, a, b);
  else if (opcode == GSCHED_OPCODE_XOR)
    *result = is_unequal (algebra, a, b);
  else
    return map_wholes (algebra, opcode, a, b, result);
  return TRUE;
}

/* Floats */

/* Only those opcodes that give the same in f64, rounded, as in a narrower type. */
static gboolean
map_reals (GschedOpcode opcode, double a, double b, GschedSymbol *result)
{
  if (opcode == GSCHED_OPCODE_ADD)
    *result = from_real (a + b);
  else if (opcode == GSCHED_OPCODE_SUB)
    *result = from_real (a - b);
  else if (opcode == GSCHED_OPCODE_MUL)
    *result = from_real (a * b);
  else if (opcode == GSCHED_OPCODE_DIV)
    *result = from_real (a / b);
  else if (opcode == GSCHED_OPCODE_NEG)
    *result = from_real (-a);
  else if (opcode == GSCHED_OPCODE_ABS)
    *result = from_real (fabs (a));
  else if (opcode == GSCHED_OPCODE_SQRT)
    *result = from_real (sqrt (a));
  else if (opcode == GSCHED_OPCODE_FLOOR)
    *result = from_real (floor (a));
  else if (opcode == GSCHED_OPCODE_CEIL)
    *result = from_real (ceil (a));
  else if (opcode == GSCHED_OPCODE_MIN)
    *result = from_real (a < b || isnan (a) ? a : b);
  else if (opcode == GSCHED_OPCODE_MAX)
    *result = from_real (a > b || isnan (a) ? a : b);
  else if (opcode == GSCHED_OPCODE_EQUAL)
    *result = gsched_symbol_from_dim (gsched_dim (a == b));
  else if (opcode == GSCHED_OPCODE_LESS)
    *result = gsched_symbol_from_dim (gsched_dim (a < b));
  else if (opcode == GSCHED_OPCODE_LESS_EQUAL)
    *result = gsched_symbol_from_dim (gsched_dim (a <= b));
  else
    return FALSE;
  return TRUE;
}

/* Gives a float as a fraction, unless f32 may have rounded it. */
static gboolean
as_exact_fraction (const GschedSymbol *symbol, GschedSymbol *fraction)
{
  gint64 divisor = symbol->divisor.addend;
  double whole = symbol->real;

  if (gsched_symbol_has_names (symbol))
    {
      *fraction = *symbol;
      return symbol->divisor.atoms == NULL && divisor > 0 && MAX_EXACT_DIVISOR % divisor == 0;
    }

  for (divisor = 1; whole != floor (whole) && divisor < MAX_EXACT_DIVISOR; divisor *= 2)
    whole *= 2;
  if (whole != floor (whole) || fabs (whole) > (divisor == 1 ? 0x1p24 : MAX_EXACT_NUMERATOR))
    return FALSE;
  *fraction = (GschedSymbol){ .dim = gsched_dim ((gint64) whole), .divisor = gsched_dim (divisor) };
  return TRUE;
}

/* In its lowest terms, with a divisor that is not negative. */
static gboolean
make_fraction (GschedAlgebra *algebra, GschedDim above, GschedDim below, GschedSymbol *result)
{
  gboolean is_ratio_known = above.atoms != NULL && above.atoms == below.atoms && above.addend == 0 &&
                            below.addend == 0 && above.divisor == 1 && below.divisor == 1;

  if (gsched_dims_equal (above, below) && above.atoms != NULL)
    return map_reals (GSCHED_OPCODE_DIV, 1, 1, result);
  if (is_ratio_known)
    return map_reals (GSCHED_OPCODE_DIV, (double) above.factor, (double) below.factor, result);
  if (above.atoms == NULL && below.atoms == NULL)
    return map_reals (GSCHED_OPCODE_DIV, (double) above.addend, (double) below.addend, result);

  if (below.atoms == NULL && below.addend < 0)
    {
      above = negate (algebra, above);
      below = negate (algebra, below);
    }
  if (gsched_dim_is (below, 0) || !gsched_dim_is_length (below))
    return FALSE;

  *result = (GschedSymbol){ .dim = above, .divisor = below };
  if (below.atoms == NULL && gsched_dim_is (gsched_dim_modulo (algebra, above, below), 0))
    *result = gsched_symbol_from_dim (gsched_dim_divide (algebra, above, below));
  return TRUE;
}

/* Rounding a quotient of whole numbers to f32 never carries it past a whole number, so it need not be exact. */
static gboolean
round_fraction (GschedAlgebra *algebra, GschedOpcode opcode, const GschedSymbol *x, GschedSymbol *result)
{
  GschedDim whole;

  if (opcode == GSCHED_OPCODE_FLOOR)
    whole = gsched_dim_divide (algebra, x->dim, x->divisor);
  else
    whole = negate (algebra, gsched_dim_divide (algebra, negate (algebra, x->dim), x->divisor));
  return make_fraction (algebra, whole, gsched_dim (1), result);
}

static gboolean
map_fractions (GschedAlgebra *algebra,
               GschedOpcode opcode,
               const GschedSymbol *first,
               const GschedSymbol *last,
               GschedSymbol *result)
{
  GschedSymbol a;
  GschedSymbol b;
  GschedDim common;
  GschedDim above;

  if (opcode == GSCHED_OPCODE_FLOOR || opcode == GSCHED_OPCODE_CEIL)
    return round_fraction (algebra, opcode, first, result);
  if (!as_exact_fraction (first, &a) || !as_exact_fraction (last, &b))
    return FALSE;
  if (opcode == GSCHED_OPCODE_MUL)
    return make_fraction (algebra, gsched_dim_multiply (algebra, a.dim, b.dim),
                          gsched_dim_multiply (algebra, a.divisor, b.divisor), result);

  /* Both divisors are powers of two. */
  common = gsched_dim_maximum (algebra, a.divisor, b.divisor);
  a.dim = gsched_dim_affine (algebra, a.dim, common.addend / a.divisor.addend, 0, 1);
  b.dim = gsched_dim_affine (algebra, b.dim, common.addend / b.divisor.addend, 0, 1);
  if (opcode == GSCHED_OPCODE_DIV)
    return make_fraction (algebra, a.dim, b.dim, result);
  if (!map_wholes (algebra, opcode, a.dim, b.dim, &above))
    return FALSE;

  *result = gsched_symbol_from_dim (above);
  if (gsched_opcode_get_info (opcode)->flags & GSCHED_OPCODE_COMPARES)
    return TRUE;
  return make_fraction (algebra, above, common, result);
}

/* All types */

static gboolean
cast_float (GschedAlgebra *algebra, const GschedSymbol *x, const GschedDtype *to, GschedSymbol *result)
{
  gboolean has_names = gsched_symbol_has_names (x);

  *result = *x;
  if (gsched_dtype_is_float (to))
    return !has_names || as_exact_fraction (x, result);

  if (to == GSCHED_BOOL)
    *result =
        gsched_symbol_from_dim (has_names ? is_unequal (algebra, x->dim, gsched_dim (0)) : gsched_dim (x->real != 0));
  else if (has_names)
    *result = gsched_symbol_from_dim (divide_towards_zero (algebra, x->dim, x->divisor));
  else if (fabs (x->real) < 0x1p62)
    *result = gsched_symbol_from_dim (gsched_dim ((gint64) x->real));
  else
    return FALSE;
  return TRUE;
}

static gboolean
cast_whole (GschedAlgebra *algebra, GschedDim x, const GschedDtype *to, GschedSymbol *result)
{
  if (to == GSCHED_BOOL)
    x = is_unequal (algebra, x, gsched_dim (0));
  *result = gsched_symbol_from_dim (x);
  if (!gsched_dtype_is_float (to) || x.atoms != NULL)
    return TRUE;

  /* A larger one would be rounded twice. */
  *result = from_real ((double) x.addend);
  return fabs (result->real) < 0x1p53;
}

static gboolean
choose (GschedAlgebra *algebra, const GschedDtype *dtype, const GschedSymbol *operands, GschedSymbol *result)
{
  GschedDim condition = operands[0].dim;
  GschedDim difference;

  if (condition.atoms == NULL)
    {
      *result = operands[condition.addend != 0 ? 1 : 2];
      return TRUE;
    }
  if (gsched_dtype_is_float (dtype))
    return FALSE;

  difference = gsched_dim_subtract (algebra, operands[1].dim, operands[2].dim);
  *result = gsched_symbol_from_dim (
      gsched_dim_add (algebra, operands[2].dim, gsched_dim_multiply (algebra, condition, difference)));
  return TRUE;
}

/* Rounds a float. An integer that would wrap round is refused. */
static gboolean
fit (GschedAlgebra *algebra, const GschedDtype *dtype, GschedSymbol *symbol)
{
  guint64 stored;

  if (gsched_symbol_has_names (symbol))
    {
      if (dtype->kind == GSCHED_NUMBER_UNSIGNED && !gsched_dim_is_at_most (algebra, gsched_dim (0), symbol->dim))
        return FALSE;
      return dtype == GSCHED_BOOL || dtype->bits >= 32;
    }
  if (!gsched_dtype_is_float (dtype))
    return gsched_number_store (gsched_number_from_int (symbol->dim.addend), dtype, &stored, NULL);

  gsched_number_store (gsched_number_from_double (symbol->real), dtype, &stored, NULL);
  symbol->real = gsched_number_to_double (gsched_number_load (dtype, &stored));
  return TRUE;
}

gboolean
gsched_symbols_map (GschedAlgebra *algebra,
                    GschedOpcode opcode,
                    const GschedDtype *from,
                    const GschedDtype *to,
                    const GschedSymbol *operands,
                    GschedSymbol *result)
{
  const GschedSymbol *a = &operands[0];
  const GschedSymbol *b = &operands[gsched_opcode_get_info (opcode)->n_operands - 1];
  GschedSymbol y = from_real (0);
  gboolean is_mapped;

  if (opcode == GSCHED_OPCODE_WHERE)
    is_mapped = choose (algebra, from, operands, &y);
  else if (opcode == GSCHED_OPCODE_CAST && gsched_dtype_is_float (from))
    is_mapped = cast_float (algebra, a, to, &y);
  else if (opcode == GSCHED_OPCODE_CAST)
    is_mapped = cast_whole (algebra, a->dim, to, &y);
  else if (from == GSCHED_BOOL)
    is_mapped = map_bools (algebra, opcode, a->dim, b->dim, &y.dim);
  else if (!gsched_dtype_is_float (from))
    is_mapped = map_wholes (algebra, opcode, a->dim, b->dim, &y.dim);
  else if (gsched_symbol_has_names (a) || gsched_symbol_has_names (b))
    is_mapped = map_fractions (algebra, opcode, a, b, &y);
  else
    is_mapped = map_reals (opcode, a->real, b->real, &y);

  *result = y;
  return is_mapped && fit (algebra, to, result);
}
