/* Evaluates expressions by recursive descent, in one pass over the text.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-expression.h"

#include <errno.h>
#include <math.h>

#define MAX_DEPTH 64

typedef struct
{
  const char *at;
  const GschedScope *scope;
  guint depth;
  gboolean unknown; /* a name was met with no scope, so values mean nothing */
  GError **error;
} Parser;

static gboolean parse_sum (Parser *parser, GschedNumber *result);

GHashTable *
gsched_numbers_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
}

void
gsched_numbers_set (GHashTable *numbers, const char *name, GschedNumber number)
{
  g_hash_table_insert (numbers, g_strdup (name), g_memdup2 (&number, sizeof number));
}

void
gsched_numbers_merge (GHashTable *numbers, GHashTable *from)
{
  GHashTableIter iter;
  gpointer name, number;

  g_hash_table_iter_init (&iter, from);
  while (g_hash_table_iter_next (&iter, &name, &number))
    gsched_numbers_set (numbers, name, *(GschedNumber *) number);
}

static gsize
name_length (const char *text)
{
  gsize length = 0;

  if (g_ascii_isdigit (text[0]) || text[0] == '.')
    return 0;
  while (g_ascii_isalnum (text[length]) || text[length] == '_' || text[length] == '.' || (guchar) text[length] >= 0x80)
    length++;
  return length;
}

/* Words that look like names and are not. */
static const GschedNumber *
find_literal (const char *name)
{
  static const struct
  {
    const char *name;
    GschedNumber number;
  } literals[] = {
    { "true", { GSCHED_NUMBER_SIGNED, { .i = 1 } } },
    { "false", { GSCHED_NUMBER_SIGNED, { .i = 0 } } },
    { "inf", { GSCHED_NUMBER_FLOAT, { .f = INFINITY } } },
    { "nan", { GSCHED_NUMBER_FLOAT, { .f = NAN } } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (literals); i++)
    if (g_str_equal (name, literals[i].name))
      return &literals[i].number;
  return NULL;
}

static char
peek (Parser *parser)
{
  while (g_ascii_isspace (*parser->at))
    parser->at++;
  return *parser->at;
}

static gboolean
expect (Parser *parser, char wanted)
{
  if (peek (parser) != wanted)
    return gsched_fail (parser->error, INVALID, "A “%c” is missing", wanted);
  parser->at++;
  return TRUE;
}

static gboolean
apply_to_integers (char symbol, gint64 *a, gint64 b)
{
  gint64 remainder;
  gboolean adjust;

  if (symbol == '+')
    return !__builtin_add_overflow (*a, b, a);
  if (symbol == '-')
    return !__builtin_sub_overflow (*a, b, a);
  if (symbol == '*')
    return !__builtin_mul_overflow (*a, b, a);
  if (b == 0 || (b == -1 && *a == G_MININT64))
    return FALSE;

  remainder = *a % b;
  adjust = remainder != 0 && (remainder < 0) != (b < 0);
  *a = symbol == '/' ? *a / b - adjust : remainder + (adjust ? b : 0);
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
      return a - b * floor (a / b);
    }
}

static gboolean
apply (Parser *parser, char symbol, GschedNumber *a, GschedNumber b)
{
  if (parser->unknown)
    return TRUE;
  if (a->kind == GSCHED_NUMBER_FLOAT || b.kind == GSCHED_NUMBER_FLOAT)
    {
      *a = gsched_number_from_double (
          apply_to_floats (symbol, gsched_number_to_double (*a), gsched_number_to_double (b)));
      return TRUE;
    }
  if (a->kind == GSCHED_NUMBER_UNSIGNED || b.kind == GSCHED_NUMBER_UNSIGNED || !apply_to_integers (symbol, &a->i, b.i))
    return gsched_fail (parser->error, INVALID, "%s",
                        b.i == 0 && strchr ("/%", symbol) ? "Division by zero" : "The result overflows");
  return TRUE;
}

static gboolean
parse_number (Parser *parser, GschedNumber *result)
{
  char *integer_end, *float_end;
  double real = g_ascii_strtod (parser->at, &float_end);
  guint64 whole;

  errno = 0;
  whole = g_ascii_strtoull (parser->at, &integer_end, g_ascii_strncasecmp (parser->at, "0x", 2) == 0 ? 16 : 10);
  if (float_end == parser->at)
    return gsched_fail (parser->error, INVALID, "A number or a name is missing");

  *result = integer_end == float_end && errno == 0 ? gsched_number_from_uint (whole) : gsched_number_from_double (real);
  parser->at = float_end;
  return TRUE;
}

static gboolean
parse_call (Parser *parser, const char *name, GschedNumber *result)
{
  gboolean wants_lower = g_str_equal (name, "min");
  GschedNumber other;

  if (!wants_lower && !g_str_equal (name, "max"))
    return gsched_fail (parser->error, INVALID, "“%s” is not a function; there are min and max", name);
  if (!expect (parser, '(') || !parse_sum (parser, result) || !expect (parser, ',') || !parse_sum (parser, &other) ||
      !expect (parser, ')'))
    return FALSE;

  if ((gsched_number_to_double (other) < gsched_number_to_double (*result)) == wants_lower)
    *result = other;
  return TRUE;
}

static gboolean
parse_name (Parser *parser, GschedNumber *result)
{
  g_autofree char *name = g_strndup (parser->at, name_length (parser->at));
  gpointer key, number = (gpointer) find_literal (name);

  parser->at += strlen (name);
  if (peek (parser) == '(')
    return parse_call (parser, name, result);
  if (number == NULL && parser->scope == NULL)
    {
      parser->unknown = TRUE;
      *result = gsched_number_from_int (0);
      return TRUE;
    }
  if (number == NULL)
    {
      if (parser->scope->numbers == NULL || !g_hash_table_lookup_extended (parser->scope->numbers, name, &key, &number))
        return gsched_fail_near_key (parser->error, name, parser->scope->numbers,
                                     "“%s” is neither a dimension with a value nor a parameter of the graph", name);
      if (parser->scope->used != NULL)
        g_hash_table_add (parser->scope->used, key);
    }
  *result = *(GschedNumber *) number;
  return TRUE;
}

static gboolean
negate (Parser *parser, GschedNumber *number)
{
  if (number->kind == GSCHED_NUMBER_UNSIGNED && number->i == G_MININT64)
    {
      number->kind = GSCHED_NUMBER_SIGNED;
      return TRUE;
    }
  return apply (parser, '*', number, gsched_number_from_int (-1));
}

static gboolean
parse_factor (Parser *parser, GschedNumber *result)
{
  char first = peek (parser);
  gboolean parsed;

  if (++parser->depth > MAX_DEPTH)
    return gsched_fail (parser->error, INVALID, "It is nested more than %d deep", MAX_DEPTH);

  if (first == '(')
    parsed = expect (parser, '(') && parse_sum (parser, result) && expect (parser, ')');
  else if (first == '-' || first == '+')
    parsed = expect (parser, first) && parse_factor (parser, result) && (first == '+' || negate (parser, result));
  else
    parsed = name_length (parser->at) > 0 ? parse_name (parser, result) : parse_number (parser, result);

  parser->depth--;
  return parsed;
}

static gboolean
parse_series (Parser *parser,
              const char *symbols,
              gboolean (*parse_operand) (Parser *, GschedNumber *),
              GschedNumber *result)
{
  if (!parse_operand (parser, result))
    return FALSE;

  while (peek (parser) != '\0' && strchr (symbols, *parser->at) != NULL)
    {
      char symbol = *parser->at++;
      GschedNumber operand;

      if (!parse_operand (parser, &operand) || !apply (parser, symbol, result, operand))
        return FALSE;
    }
  return TRUE;
}

static gboolean
parse_product (Parser *parser, GschedNumber *result)
{
  return parse_series (parser, "*/%", parse_factor, result);
}

static gboolean
parse_sum (Parser *parser, GschedNumber *result)
{
  return parse_series (parser, "+-", parse_product, result);
}

gboolean
gsched_expression_evaluate (const char *text, const GschedScope *scope, GschedNumber *result, GError **error)
{
  Parser parser = { .at = text, .scope = scope, .error = error };

  if (!g_utf8_validate (text, -1, NULL))
    return gsched_fail (error, INVALID, "An expression must be UTF-8");
  if (!parse_sum (&parser, result))
    return gsched_expression_is_name (text) ? FALSE : gsched_fail_in (error, "In “%s”: ", text);
  if (peek (&parser) != '\0')
    return gsched_fail (error, INVALID, "In “%s”: “%s” is not expected", text, parser.at);
  return TRUE;
}

gboolean
gsched_expression_is_name (const char *text)
{
  return text[0] != '\0' && text[name_length (text)] == '\0' && find_literal (text) == NULL;
}

char *
gsched_expression_rewrite (const char *text, const char *(*func) (const char *name, gpointer data), gpointer data)
{
  GString *result = g_string_new (NULL);

  while (*text != '\0')
    {
      gsize length = name_length (text);
      g_autofree char *name = g_strndup (text, length);
      const char *replacement = NULL;
      char *end = (char *) text + length;

      if (length == 0 && g_ascii_isdigit (*text))
        g_ascii_strtod (text, &end);
      else if (length == 0)
        end++;
      else if (find_literal (name) == NULL && end[strspn (end, " \t")] != '(')
        replacement = func (name, data);

      if (replacement == NULL)
        g_string_append_len (result, text, end - text);
      else if (replacement[strcspn (replacement, "+-*/%")] == '\0' || (result->len == 0 && *end == '\0'))
        g_string_append (result, replacement);
      else
        g_string_append_printf (result, "(%s)", replacement);
      text = end;
    }
  return g_string_free (result, FALSE);
}

gboolean
gsched_expression_has_names (const char *text)
{
  Parser parser = { .at = text };
  GschedNumber ignored;

  parse_sum (&parser, &ignored);
  return parser.unknown;
}
