/* Computes an opcode in the way that its dtype allows: a float with names is a fraction of two lengths.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-symbols.h"

#include <math.h>

#include "compile/gsched-dim-opcodes.h"

/* With these, f32 has no need to round a fraction of a length. */
#define MAX_EXACT_DIVISOR 256
#define MAX_EXACT_NUMERATOR 32
/* Up to here f32 and f64 have every integer. */
#define MAX_WHOLE_F32 0x1p24
#define MAX_WHOLE_F64 0x1p53

/* Floats */

/* Only those opcodes that give the same in f64, rounded, as in a narrower type. */
static gboolean
map_reals (GschedOpcode opcode, double a, double b, GschedSymbol *result)
{
  if (opcode == GSCHED_OPCODE_ADD)
    *result = gsched_symbol_from_real (a + b);
  else if (opcode == GSCHED_OPCODE_SUB)
    *result = gsched_symbol_from_real (a - b);
  else if (opcode == GSCHED_OPCODE_MUL)
    *result = gsched_symbol_from_real (a * b);
  else if (opcode == GSCHED_OPCODE_DIV)
    *result = gsched_symbol_from_real (a / b);
  else if (opcode == GSCHED_OPCODE_NEG)
    *result = gsched_symbol_from_real (-a);
  else if (opcode == GSCHED_OPCODE_ABS)
    *result = gsched_symbol_from_real (fabs (a));
  else if (opcode == GSCHED_OPCODE_SQRT)
    *result = gsched_symbol_from_real (sqrt (a));
  else if (opcode == GSCHED_OPCODE_FLOOR)
    *result = gsched_symbol_from_real (floor (a));
  else if (opcode == GSCHED_OPCODE_CEIL)
    *result = gsched_symbol_from_real (ceil (a));
  else if (opcode == GSCHED_OPCODE_MIN)
    *result = gsched_symbol_from_real (a < b || isnan (a) ? a : b);
  else if (opcode == GSCHED_OPCODE_MAX)
    *result = gsched_symbol_from_real (a > b || isnan (a) ? a : b);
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
  if (whole != floor (whole) || fabs (whole) > (divisor == 1 ? MAX_WHOLE_F32 : MAX_EXACT_NUMERATOR))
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
      above = gsched_dim_negate (algebra, above);
      below = gsched_dim_negate (algebra, below);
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
    whole = gsched_dim_negate (algebra, gsched_dim_divide (algebra, gsched_dim_negate (algebra, x->dim), x->divisor));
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
  if (!gsched_dims_map_integers (algebra, opcode, a.dim, b.dim, &above))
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

  if (to == GSCHED_BOOL && has_names)
    *result = gsched_symbol_from_dim (gsched_dims_test_unequal (algebra, x->dim, gsched_dim (0)));
  else if (to == GSCHED_BOOL)
    *result = gsched_symbol_from_dim (gsched_dim (x->real != 0));
  else if (has_names)
    *result = gsched_symbol_from_dim (gsched_dim_divide_towards_zero (algebra, x->dim, x->divisor));
  else if (fabs (x->real) < 0x1p62)
    *result = gsched_symbol_from_dim (gsched_dim ((gint64) x->real));
  else
    return FALSE;
  return TRUE;
}

static gboolean
cast_integer (GschedAlgebra *algebra, GschedDim x, const GschedDtype *to, GschedSymbol *result)
{
  if (to == GSCHED_BOOL)
    x = gsched_dims_test_unequal (algebra, x, gsched_dim (0));
  *result = gsched_symbol_from_dim (x);
  if (!gsched_dtype_is_float (to) || x.atoms != NULL)
    return TRUE;

  /* A larger one would be rounded twice. */
  *result = gsched_symbol_from_real ((double) x.addend);
  return fabs (result->real) < MAX_WHOLE_F64;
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
  GschedSymbol y = gsched_symbol_from_real (0);
  gboolean is_mapped;

  if (opcode == GSCHED_OPCODE_WHERE)
    is_mapped = choose (algebra, from, operands, &y);
  else if (opcode == GSCHED_OPCODE_CAST && gsched_dtype_is_float (from))
    is_mapped = cast_float (algebra, a, to, &y);
  else if (opcode == GSCHED_OPCODE_CAST)
    is_mapped = cast_integer (algebra, a->dim, to, &y);
  else if (from == GSCHED_BOOL)
    is_mapped = gsched_dims_map_bools (algebra, opcode, a->dim, b->dim, &y.dim);
  else if (!gsched_dtype_is_float (from))
    is_mapped = gsched_dims_map_integers (algebra, opcode, a->dim, b->dim, &y.dim);
  else if (gsched_symbol_has_names (a) || gsched_symbol_has_names (b))
    is_mapped = map_fractions (algebra, opcode, a, b, &y);
  else
    is_mapped = map_reals (opcode, a->real, b->real, &y);

  *result = y;
  return is_mapped && fit (algebra, to, result);
}
