/* Scans text by the grammar of RFC 8259, with a function scan_RULE() for each rule. The header says why.
 *
 * Each consumes its part of the text or sets the error. The accept functions consume something only if it is next.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-json-guard.h"

#include "base/gsched-base.h"

#define DIGITS "0123456789"
/* An integer with fewer characters than this fits 64 signed bits. */
#define LONG_INTEGER 19

typedef struct
{
  const char *text;
  const char *at;        /* the next character */
  GString *copy;         /* the result so far */
  const char *copied_to; /* the text from here on is not in @copy yet */
  GError **error;
} Scanner;

static gboolean scan_value (Scanner *scanner, guint depth);

guint
gsched_line_at (const char *text, const char *at)
{
  guint line = 1;

  for (; text < at; text++)
    line += *text == '\n';
  return line;
}

static gboolean
fail (const Scanner *scanner, const char *problem)
{
  return gsched_fail (scanner->error, INVALID, "Line %u: %s", gsched_line_at (scanner->text, scanner->at), problem);
}

static gboolean
fail_expecting (const Scanner *scanner, const char *what)
{
  g_autofree char *found = NULL;
  g_autofree char *problem = NULL;

  if (*scanner->at == '/' || *scanner->at == '#')
    return fail (scanner, "comments have no meaning in JSON");

  if (*scanner->at == '\0')
    problem = g_strdup_printf ("it is cut short where %s should be", what);
  else
    {
      found = g_utf8_substring (scanner->at, 0, 1);
      problem = g_strdup_printf ("expected %s, and found “%s”", what, found);
    }
  return fail (scanner, problem);
}

static void
skip_blanks (Scanner *scanner)
{
  scanner->at += strspn (scanner->at, " \t\r\n");
}

/* Blanks may come before a token. */
static gboolean
accept_token (Scanner *scanner, const char *token)
{
  skip_blanks (scanner);
  if (strncmp (scanner->at, token, strlen (token)) != 0)
    return FALSE;
  scanner->at += strlen (token);
  return TRUE;
}

static gboolean
accept_one_of (Scanner *scanner, const char *characters)
{
  if (*scanner->at == '\0' || strchr (characters, *scanner->at) == NULL)
    return FALSE;
  scanner->at++;
  return TRUE;
}

/* Returns the UTF-16 code of a “\uXXXX”, or 0 if something else is next. */
static guint
accept_utf16_escape (Scanner *scanner)
{
  guint code = 0;

  if (scanner->at[0] != '\\' || scanner->at[1] != 'u')
    return 0;
  for (int i = 2; i < 6; i++)
    {
      if (!g_ascii_isxdigit (scanner->at[i]))
        return 0;
      code = code * 16 + g_ascii_xdigit_value (scanner->at[i]);
    }
  scanner->at += 6;
  return code;
}

static gboolean
is_high_surrogate (guint code)
{
  return code >= 0xd800 && code < 0xdc00;
}

static gboolean
is_low_surrogate (guint code)
{
  return code >= 0xdc00 && code < 0xe000;
}

/* From the backslash. */
static gboolean
scan_escape (Scanner *scanner)
{
  gboolean is_character;
  guint code;

  if (scanner->at[1] != 'u')
    {
      scanner->at++;
      if (!accept_one_of (scanner, "\"\\/bfnrt"))
        return fail (scanner, "a backslash in a string must be doubled");
      return TRUE;
    }

  /* A character above U+FFFF is written as two escapes, a high surrogate and then a low one. */
  code = accept_utf16_escape (scanner);
  if (is_high_surrogate (code))
    is_character = is_low_surrogate (accept_utf16_escape (scanner));
  else
    is_character = code != 0 && !is_low_surrogate (code);

  if (!is_character)
    return fail (scanner, "a string holds a NUL, or a “\\u” that is no character");
  return TRUE;
}

/* From after the opening quote. Unlike the RFC it allows a tab, which does no harm. */
static gboolean
scan_string (Scanner *scanner)
{
  while (!accept_one_of (scanner, "\""))
    {
      if ((guchar) *scanner->at < ' ' && *scanner->at != '\t')
        return fail (scanner, "a string does not end on its line");
      if (*scanner->at != '\\')
        scanner->at++;
      else if (!scan_escape (scanner))
        return FALSE;
    }
  return TRUE;
}

static gboolean
scan_digits (Scanner *scanner)
{
  if (!g_ascii_isdigit (*scanner->at))
    return fail_expecting (scanner, "a digit");
  scanner->at += strspn (scanner->at, DIGITS);
  return TRUE;
}

/* The integer is the text from @start that has just been scanned. */
static void
quote_if_too_large (Scanner *scanner, const char *start)
{
  g_autofree char *integer = NULL;

  if (scanner->at - start < LONG_INTEGER)
    return;
  integer = g_strndup (start, scanner->at - start);
  if (g_ascii_string_to_signed (integer, 10, G_MININT64, G_MAXINT64, NULL, NULL))
    return;

  g_string_append_len (scanner->copy, scanner->copied_to, start - scanner->copied_to);
  g_string_append_printf (scanner->copy, "\"%s\"", integer);
  scanner->copied_to = scanner->at;
}

static gboolean
scan_number (Scanner *scanner)
{
  const char *start = scanner->at;
  gboolean has_fraction;

  /* A leading 0 is all of the whole part, so what follows it in 010 is refused. */
  accept_one_of (scanner, "-");
  if (*scanner->at == '0')
    scanner->at++;
  else if (!scan_digits (scanner))
    return FALSE;

  has_fraction = accept_one_of (scanner, ".");
  if (has_fraction)
    {
      if (!scan_digits (scanner))
        return FALSE;
    }
  if (accept_one_of (scanner, "eE"))
    {
      accept_one_of (scanner, "+-");
      return scan_digits (scanner);
    }

  if (!has_fraction)
    quote_if_too_large (scanner, start);
  return TRUE;
}

static gboolean
scan_member (Scanner *scanner, guint depth)
{
  if (!accept_token (scanner, "\""))
    return fail_expecting (scanner, "a key in double quotes");
  if (!scan_string (scanner))
    return FALSE;
  if (!accept_token (scanner, ":"))
    return fail_expecting (scanner, "“:”");
  return scan_value (scanner, depth);
}

/* The members of an object or the values of a list, from after the opening bracket up to and with @closer. */
static gboolean
scan_items (Scanner *scanner, gboolean (*scan_item) (Scanner *, guint), const char *closer, guint depth)
{
  if (depth == GSCHED_JSON_MAX_DEPTH)
    return fail (scanner, "it is nested more than " G_STRINGIFY (GSCHED_JSON_MAX_DEPTH) " levels deep");
  if (accept_token (scanner, closer))
    return TRUE;

  do
    {
      if (!scan_item (scanner, depth + 1))
        return FALSE;
    }
  while (accept_token (scanner, ","));

  if (!accept_token (scanner, closer))
    return fail_expecting (scanner, *closer == '}' ? "“,” or “}”" : "“,” or “]”");
  return TRUE;
}

/* @depth counts the brackets that are open around it. */
static gboolean
scan_value (Scanner *scanner, guint depth)
{
  static const char *const words[] = { "true", "false", "null" };

  if (accept_token (scanner, "{"))
    return scan_items (scanner, scan_member, "}", depth);
  if (accept_token (scanner, "["))
    return scan_items (scanner, scan_value, "]", depth);
  if (accept_token (scanner, "\""))
    return scan_string (scanner);
  if (*scanner->at == '-' || g_ascii_isdigit (*scanner->at))
    return scan_number (scanner);
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++)
    if (accept_token (scanner, words[i]))
      return TRUE;
  return fail_expecting (scanner, "a value");
}

static gboolean
scan_document (Scanner *scanner)
{
  skip_blanks (scanner);
  if (*scanner->at == '\0')
    return gsched_fail (scanner->error, INVALID, "It is empty");
  if (!scan_value (scanner, 0))
    return FALSE;

  skip_blanks (scanner);
  if (*scanner->at != '\0')
    return fail_expecting (scanner, "the end");
  return TRUE;
}

GString *
gsched_json_guard (const char *text, GError **error)
{
  g_autoptr (GString) copy = g_string_new (NULL);
  Scanner scanner = { .text = text, .at = text, .copy = copy, .copied_to = text, .error = error };

  if (!scan_document (&scanner))
    return NULL;
  g_string_append (copy, scanner.copied_to);
  return g_steal_pointer (&copy);
}
