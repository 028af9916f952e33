/* Evaluates expressions by recursive descent, in one pass over the text. Each rule has a function parse_RULE():
 *
 *   choice     = comparison [ "?" choice ":" choice ]
 *   comparison = sum [ ("<" | "<=" | ">" | ">=" | "==" | "!=") sum ]
 *   sum        = product { ("+" | "-") product }
 *   product    = factor { ("*" | "/" | "%") factor }
 *   factor     = "(" choice ")" | ("+" | "-") factor | number | name | call
 *   call       = name "(" choice { "," choice } ")"
 *
 * Only the parenthesis after it makes a word a function's, so "exp" and "round" are free as names.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-expression.h"

#include <errno.h>
#include <math.h>

#include "base/gsched-number-math.h"

/* Bounds the recursion, so that no text can overflow the stack. */
#define MAX_DEPTH 64

typedef struct
{
  const char *at;           /* the text that is left */
  const GschedScope *scope; /* NULL to check the syntax only */
  guint depth;
  gboolean met_unknown_name; /* a name was met with no scope, so values mean nothing */
  gboolean is_untaken;       /* within the side of a choice that is not taken */
  GError **error;
} Parser;

static gboolean parse_choice (Parser *parser, GschedNumber *result);
static gboolean parse_factor (Parser *parser, GschedNumber *result);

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

/* Dots are allowed for names such as "blur.radius", and bytes above ASCII for letters of any script. */
static gboolean
is_name_byte (char byte)
{
  return g_ascii_isalnum (byte) || byte == '_' || byte == '.' || (guchar) byte >= 0x80;
}

/* The length of the name that @text starts with, or 0. */
static gsize
name_length (const char *text)
{
  gsize length = 0;

  if (g_ascii_isdigit (text[0]) || text[0] == '.')
    return 0;
  while (is_name_byte (text[length]))
    length++;
  return length;
}

/* The value of a word that looks like a name and is a number, or NULL. */
static const GschedNumber *
find_literal (const char *name)
{
  static const struct
  {
    const char *name;
    GschedNumber number;
  } literals[] = {
    { "true", { .kind = GSCHED_NUMBER_SIGNED, .i = 1 } },
    { "false", { .kind = GSCHED_NUMBER_SIGNED, .i = 0 } },
    { "inf", { .kind = GSCHED_NUMBER_FLOAT, .f = INFINITY } },
    { "nan", { .kind = GSCHED_NUMBER_FLOAT, .f = NAN } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (literals); i++)
    if (g_str_equal (name, literals[i].name))
      return &literals[i].number;
  return NULL;
}

/* Skips blanks, and returns the next character without consuming it. */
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

/* Whether arithmetic that fails makes the expression fail. "n > 0 ? 1 / n : 0" has a value for any n. */
static gboolean
needs_value (const Parser *parser)
{
  return !parser->met_unknown_name && !parser->is_untaken;
}

static gboolean
apply (Parser *parser, char symbol, GschedNumber *a, GschedNumber b)
{
  if (needs_value (parser))
    return gsched_number_apply (symbol, a, b, parser->error);
  (void) gsched_number_apply (symbol, a, b, NULL);
  return TRUE;
}

/* Reads the text both as a float and as an integer. It is an integer if that covers as much of it, and fits. */
static gboolean
parse_number (Parser *parser, GschedNumber *result)
{
  guint base = g_ascii_strncasecmp (parser->at, "0x", 2) == 0 ? 16 : 10;
  char *integer_end, *float_end;
  gboolean is_integer;
  guint64 whole;
  double real;

  errno = 0;
  whole = g_ascii_strtoull (parser->at, &integer_end, base);
  is_integer = errno == 0 && integer_end != parser->at;

  /* Most shapes and offsets are one integer, and reading a float takes longer than all the rest. */
  if (is_integer && *integer_end == '\0')
    {
      *result = gsched_number_from_uint (whole);
      parser->at = integer_end;
      return TRUE;
    }

  real = g_ascii_strtod (parser->at, &float_end);
  if (float_end == parser->at)
    return gsched_fail (parser->error, INVALID, "A number or a name is missing");
  if (is_integer && integer_end == float_end)
    *result = gsched_number_from_uint (whole);
  else
    *result = gsched_number_from_double (real);
  parser->at = float_end;
  return TRUE;
}

/* The character @opener, and then a choice. */
static gboolean
parse_after (Parser *parser, char opener, GschedNumber *result)
{
  if (!expect (parser, opener))
    return FALSE;
  return parse_choice (parser, result);
}

static gboolean
parse_call (Parser *parser, const char *name, GschedNumber *result)
{
  const GschedNumberFunction *function = gsched_number_function_find (name, parser->error);
  GschedNumber args[GSCHED_MAX_FUNCTION_ARGS];

  if (function == NULL)
    return FALSE;
  for (guint i = 0; i < function->n_args; i++)
    if (!parse_after (parser, i == 0 ? '(' : ',', &args[i]))
      return FALSE;
  if (!expect (parser, ')'))
    return FALSE;

  *result = gsched_number_from_int (0);
  if (needs_value (parser))
    return function->call (args, result, parser->error);
  (void) function->call (args, result, NULL);
  return TRUE;
}

static gboolean
look_up (const GschedScope *scope, const char *name, GschedNumber *result, GError **error)
{
  gpointer key, number;

  if (scope->numbers == NULL || !g_hash_table_lookup_extended (scope->numbers, name, &key, &number))
    return gsched_fail_near_key (error, name, scope->numbers,
                                 "“%s” is neither a dimension with a value nor a parameter of the graph", name);
  if (scope->used != NULL)
    g_hash_table_add (scope->used, key);
  *result = *(GschedNumber *) number;
  return TRUE;
}

/* A name, or what starts as one does: a call, or a word such as "true". */
static gboolean
parse_name (Parser *parser, GschedNumber *result)
{
  g_autofree char *name = g_strndup (parser->at, name_length (parser->at));
  const GschedNumber *literal = find_literal (name);

  parser->at += strlen (name);
  if (peek (parser) == '(')
    return parse_call (parser, name, result);
  if (literal != NULL)
    {
      *result = *literal;
      return TRUE;
    }
  if (parser->scope != NULL)
    return look_up (parser->scope, name, result, parser->error);

  parser->met_unknown_name = TRUE;
  *result = gsched_number_from_int (0);
  return TRUE;
}

static gboolean
negate (Parser *parser, GschedNumber *number)
{
  /* 2⁶³ is the one UNSIGNED number whose negative fits, and the two have the same bits. */
  if (number->kind == GSCHED_NUMBER_UNSIGNED && number->i == G_MININT64)
    {
      number->kind = GSCHED_NUMBER_SIGNED;
      return TRUE;
    }
  return apply (parser, '*', number, gsched_number_from_int (-1));
}

static gboolean
parse_parenthesized (Parser *parser, GschedNumber *result)
{
  if (!parse_after (parser, '(', result))
    return FALSE;
  return expect (parser, ')');
}

static gboolean
parse_signed (Parser *parser, GschedNumber *result)
{
  char sign = *parser->at++;

  if (!parse_factor (parser, result))
    return FALSE;
  if (sign == '-')
    return negate (parser, result);
  return TRUE;
}

/* The caller lowers the depth again. */
static gboolean
descend (Parser *parser)
{
  if (parser->depth == MAX_DEPTH)
    return gsched_fail (parser->error, INVALID, "It is nested more than %d deep", MAX_DEPTH);
  parser->depth++;
  return TRUE;
}

static gboolean
parse_factor (Parser *parser, GschedNumber *result)
{
  char first = peek (parser);
  gboolean parsed;

  if (!descend (parser))
    return FALSE;
  if (first == '(')
    parsed = parse_parenthesized (parser, result);
  else if (first == '-' || first == '+')
    parsed = parse_signed (parser, result);
  else if (name_length (parser->at) > 0)
    parsed = parse_name (parser, result);
  else
    parsed = parse_number (parser, result);
  parser->depth--;
  return parsed;
}

/* Operands with one of @symbols between each two, applied from left to right. */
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

      if (!parse_operand (parser, &operand))
        return FALSE;
      if (!apply (parser, symbol, result, operand))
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

/* Consumes the sign of a comparison, and returns the orders for which that holds. Returns 0 if none comes next. */
static GschedOrder
accept_comparison (Parser *parser)
{
  static const struct
  {
    const char *sign;
    GschedOrder orders;
  } comparisons[] = {
    { "<=", GSCHED_ORDER_LESS | GSCHED_ORDER_EQUAL },
    { ">=", GSCHED_ORDER_GREATER | GSCHED_ORDER_EQUAL },
    { "==", GSCHED_ORDER_EQUAL },
    { "!=", GSCHED_ORDER_LESS | GSCHED_ORDER_GREATER | GSCHED_ORDER_UNORDERED },
    { "<", GSCHED_ORDER_LESS },
    { ">", GSCHED_ORDER_GREATER },
  };

  if (peek (parser) == '\0')
    return 0;
  for (gsize i = 0; i < G_N_ELEMENTS (comparisons); i++)
    if (g_str_has_prefix (parser->at, comparisons[i].sign))
      {
        parser->at += strlen (comparisons[i].sign);
        return comparisons[i].orders;
      }
  return 0;
}

static gboolean
parse_comparison (Parser *parser, GschedNumber *result)
{
  GschedOrder orders;
  GschedNumber other;

  if (!parse_sum (parser, result))
    return FALSE;
  orders = accept_comparison (parser);
  if (orders == 0)
    return TRUE;
  if (!parse_sum (parser, &other))
    return FALSE;

  /* C and Python disagree on what "a < b < c" means. */
  if (accept_comparison (parser) != 0)
    return gsched_fail (parser->error, INVALID, "Comparisons cannot be chained; write “(a < b) * (b < c)”");
  *result = gsched_number_from_int ((gsched_number_compare (*result, other) & orders) != 0);
  return TRUE;
}

/* One side of a choice, after its "?" or ":". Its names are looked up even if it is not taken. */
static gboolean
parse_side (Parser *parser, char opener, gboolean is_taken, GschedNumber *result)
{
  gboolean was_untaken = parser->is_untaken;
  gboolean parsed;

  if (!descend (parser))
    return FALSE;
  parser->is_untaken = was_untaken || !is_taken;
  parsed = parse_after (parser, opener, result);
  parser->is_untaken = was_untaken;
  parser->depth--;
  return parsed;
}

static gboolean
parse_choice (Parser *parser, GschedNumber *result)
{
  GschedNumber sides[2];
  gboolean holds;

  if (!parse_comparison (parser, result))
    return FALSE;
  if (peek (parser) != '?')
    return TRUE;

  holds = gsched_number_to_double (*result) != 0;
  if (!parse_side (parser, '?', holds, &sides[0]) || !parse_side (parser, ':', !holds, &sides[1]))
    return FALSE;
  gsched_numbers_unify (sides, G_N_ELEMENTS (sides));
  *result = holds ? sides[0] : sides[1];
  return TRUE;
}

gboolean
gsched_expression_evaluate (const char *text, const GschedScope *scope, GschedNumber *result, GError **error)
{
  Parser parser = { .at = text, .scope = scope, .error = error };

  if (!g_utf8_validate (text, -1, NULL))
    return gsched_fail (error, INVALID, "An expression must be UTF-8");
  if (!parse_choice (&parser, result))
    {
      /* The error about a lone name already quotes all of the text. */
      if (gsched_expression_is_name (text))
        return FALSE;
      return gsched_fail_in (error, "In “%s”: ", text);
    }
  if (peek (&parser) != '\0')
    return gsched_fail (error, INVALID, "In “%s”: “%s” is not expected", text, parser.at);
  return TRUE;
}

gboolean
gsched_expression_is_name (const char *text)
{
  return text[0] != '\0' && text[name_length (text)] == '\0' && find_literal (text) == NULL;
}

/* The length of the name, the number or the single other character that @text starts with. A number is taken whole, so
 * that the "e3" of "1e3" is no name. */
static gsize
token_length (const char *text)
{
  char *end;

  if (!g_ascii_isdigit (*text))
    return MAX (name_length (text), 1);
  g_ascii_strtod (text, &end);
  return end - text;
}

char *
gsched_expression_rewrite (const char *text, const char *(*func) (const char *name, gpointer data), gpointer data)
{
  GString *result = g_string_new (NULL);

  while (*text != '\0')
    {
      g_autofree char *token = g_strndup (text, token_length (text));
      const char *rest = text + strlen (token);
      gboolean is_function = rest[strspn (rest, " \t\n\v\f\r")] == '(';
      gboolean stands_alone = result->len == 0 && *rest == '\0';
      const char *replacement = NULL;

      if (gsched_expression_is_name (token) && !is_function)
        replacement = func (token, data);

      if (replacement == NULL)
        g_string_append (result, token);
      else if (stands_alone || strpbrk (replacement, "+-*/%<>=?") == NULL)
        g_string_append (result, replacement);
      else
        g_string_append_printf (result, "(%s)", replacement);
      text = rest;
    }
  return g_string_free (result, FALSE);
}

gboolean
gsched_expression_has_names (const char *text)
{
  Parser parser = { .at = text };
  GschedNumber ignored;

  parse_choice (&parser, &ignored);
  return parser.met_unknown_name;
}
