/* Reads an expression as a length, by the grammar of base/gsched-expression.c. So a graph that was loaded from a file
 * simplifies its lengths as the one did that was saved. It knows + - * / %, min() and max(). An expression with
 * anything else is one atom.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-dim-private.h"

/* The syntax of a term has been checked, so a failure means only that it is no arithmetic on whole numbers. */
typedef struct
{
  GschedAlgebra *algebra;
  const char *at;
  gboolean has_failed;
} Parser;

static GschedDim parse_sum (Parser *parser);

static gboolean
accept (Parser *parser, char wanted)
{
  while (g_ascii_isspace (*parser->at))
    parser->at++;
  if (parser->has_failed || *parser->at != wanted)
    return FALSE;
  parser->at++;
  return TRUE;
}

/* A sum, and then the character @closer. */
static GschedDim
parse_sum_before (Parser *parser, char closer)
{
  GschedDim sum = parse_sum (parser);

  if (!accept (parser, closer))
    parser->has_failed = TRUE;
  return sum;
}

static gboolean
is_dimension (const GschedAlgebra *algebra, const char *word)
{
  if (algebra->params != NULL && gsched_named_values_find (algebra->params, word) != NULL)
    return FALSE;
  return gsched_expression_is_name (word);
}

/* A dimension, a number or a call. */
static GschedDim
parse_word (Parser *parser)
{
  g_autofree char *word = g_strndup (parser->at, strcspn (parser->at, "+-*/%(), \t\n\v\f\r"));
  gint64 number = 1;

  parser->at += strlen (word);

  /* After any other word, a parenthesis is left over, and the parse fails. */
  if ((g_str_equal (word, "min") || g_str_equal (word, "max")) && accept (parser, '('))
    {
      GschedDim a = parse_sum_before (parser, ',');
      GschedDim b = parse_sum_before (parser, ')');

      if (g_str_equal (word, "min"))
        return gsched_dim_minimum (parser->algebra, a, b);
      return gsched_dim_maximum (parser->algebra, a, b);
    }

  if (is_dimension (parser->algebra, word))
    return gsched_dim_enclose (parser->algebra, word);
  if (!g_ascii_string_to_signed (word, 10, 0, G_MAXINT64, &number, NULL))
    parser->has_failed = TRUE;
  return gsched_dim (number);
}

static GschedDim
parse_factor (Parser *parser)
{
  if (accept (parser, '('))
    return parse_sum_before (parser, ')');
  if (accept (parser, '-'))
    return gsched_dim_negate (parser->algebra, parse_factor (parser));
  if (accept (parser, '+'))
    return parse_factor (parser);
  return parse_word (parser);
}

static GschedDim
parse_product (Parser *parser)
{
  GschedDim product = parse_factor (parser);

  for (;;)
    {
      if (accept (parser, '*'))
        product = gsched_dim_multiply (parser->algebra, product, parse_factor (parser));
      else if (accept (parser, '/'))
        product = gsched_dim_divide (parser->algebra, product, parse_factor (parser));
      else if (accept (parser, '%'))
        product = gsched_dim_modulo (parser->algebra, product, parse_factor (parser));
      else
        return product;
    }
}

static GschedDim
parse_sum (Parser *parser)
{
  GschedDim sum = parse_product (parser);

  for (;;)
    {
      if (accept (parser, '+'))
        sum = gsched_dim_add (parser->algebra, sum, parse_product (parser));
      else if (accept (parser, '-'))
        sum = gsched_dim_subtract (parser->algebra, sum, parse_product (parser));
      else
        return sum;
    }
}

gboolean
gsched_dim_parse (GschedAlgebra *algebra, const char *expression, GschedDim *dim)
{
  const GschedDim *known = g_hash_table_lookup (algebra->parsed, expression);
  Parser parser = { .algebra = algebra, .at = expression };
  const char *earlier_fault;
  gboolean is_parsed;

  if (known != NULL)
    {
      *dim = *known;
      return TRUE;
    }

  earlier_fault = g_steal_pointer (&algebra->fault);
  *dim = parse_sum_before (&parser, '\0');
  is_parsed = !parser.has_failed && algebra->fault == NULL;
  algebra->fault = earlier_fault;
  if (is_parsed)
    g_hash_table_insert (algebra->parsed, g_strdup (expression), g_memdup2 (dim, sizeof *dim));
  return is_parsed;
}

GschedDim
gsched_dim_from_term (GschedAlgebra *algebra, const GschedTerm *term)
{
  GschedDim dim;
  gint64 number;

  if (term->expression != NULL)
    return gsched_dim_parse (algebra, term->expression, &dim) ? dim : gsched_dim_enclose (algebra, term->expression);
  if (!gsched_number_store (term->number, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64), &number, NULL))
    return gsched_algebra_fail (algebra, "or an index is not a whole number");
  return gsched_dim (number);
}
