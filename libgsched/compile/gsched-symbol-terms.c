/* Turns the terms of a graph's values into symbols, and back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-symbols.h"

/* A fraction is written "(a) * 1.0 / (b)", which an expression divides as floats. */
#define FRACTION_BAR ") * 1.0 / ("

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
  if (text[0] != '(' || !g_str_has_suffix (text, ")"))
    return FALSE;
  if (!gsched_dim_parse (algebra, above, &symbol->dim))
    return FALSE;
  below = g_strdup (bar + strlen (FRACTION_BAR));
  below[strlen (below) - 1] = '\0';
  if (!gsched_dim_parse (algebra, below, &symbol->divisor))
    return FALSE;
  return gsched_symbol_has_names (symbol) && gsched_dim_is_length (symbol->divisor);
}

gboolean
gsched_symbol_from_term (GschedAlgebra *algebra, const GschedTerm *term, const GschedDtype *dtype, GschedSymbol *symbol)
{
  *symbol = gsched_symbol_from_real (0);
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
  if (!gsched_dtype_is_float (dtype))
    return FALSE;
  return parse_fraction (algebra, term->expression, symbol);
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
