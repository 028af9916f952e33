/* Walks the grammar of RFC 8259.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-json-guard.h"

#include "base/gsched-base.h"

#define DIGITS "0123456789"
/* An integer with fewer digits fits 64 signed bits. */
#define LONG_INTEGER 19

typedef struct
{
  const char *text;
  const char *at;
  const char *copied; /* up to here */
  GString *copy;
  GError **error;
} Walk;

guint
gsched_line_at (const char *text, const char *at)
{
  guint line = 1;

  for (; text < at; text++)
    line += *text == '\n';
  return line;
}

static gboolean
refuse (const Walk *walk, const char *problem)
{
  return gsched_fail (walk->error, INVALID, "Line %u: %s", gsched_line_at (walk->text, walk->at), problem);
}

static gboolean
expected (const Walk *walk, const char *what)
{
  g_autofree char *found = *walk->at != '\0' ? g_utf8_substring (walk->at, 0, 1) : NULL;
  g_autofree char *problem = found != NULL ? g_strdup_printf ("expected %s, and found “%s”", what, found)
                                           : g_strdup_printf ("it is cut short where %s should be", what);

  return refuse (walk, *walk->at == '/' || *walk->at == '#' ? "comments have no meaning in JSON" : problem);
}

static gboolean
take (Walk *walk, const char *token)
{
  walk->at += strspn (walk->at, " \t\r\n");
  if (strncmp (walk->at, token, strlen (token)) != 0)
    return FALSE;
  walk->at += strlen (token);
  return TRUE;
}

static gboolean
take_one_of (Walk *walk, const char *characters)
{
  gboolean is_there = *walk->at != '\0' && strchr (characters, *walk->at) != NULL;

  walk->at += is_there;
  return is_there;
}

static gboolean
take_digits (Walk *walk)
{
  gsize count = strspn (walk->at, DIGITS);

  walk->at += count;
  return count > 0 || expected (walk, "a digit");
}

/* Takes “\uXXXX”. Anything else gives 0, at which JSON-GLib would cut the string. */
static guint
take_code_unit (Walk *walk)
{
  guint unit = 0;

  if (!take_one_of (walk, "\\") || !take_one_of (walk, "u"))
    return 0;
  for (int i = 0; i < 4; i++)
    {
      if (!g_ascii_isxdigit (*walk->at))
        return 0;
      unit = unit * 16 + g_ascii_xdigit_value (*walk->at++);
    }
  return unit;
}

static gboolean
take_escape (Walk *walk)
{
  guint unit;

  if (walk->at[1] != 'u')
    return take_one_of (walk, "\\") &&
           (take_one_of (walk, "\"\\/bfnrt") || refuse (walk, "a backslash in a string must be doubled"));
  unit = take_code_unit (walk);
  if (unit >> 10 == 0xd800 >> 10 ? take_code_unit (walk) >> 10 == 0xdc00 >> 10
                                 : unit != 0 && unit >> 10 != 0xdc00 >> 10)
    return TRUE;
  return refuse (walk, "a string holds a NUL, or a “\\u” that is no character");
}

/* From after the opening quote. */
static gboolean
take_string (Walk *walk)
{
  while (!take_one_of (walk, "\""))
    {
      if ((guchar) *walk->at < ' ' && *walk->at != '\t')
        return refuse (walk, "a string does not end on its line");
      if (*walk->at != '\\')
        walk->at++;
      else if (!take_escape (walk))
        return FALSE;
    }
  return TRUE;
}

static void
quote_if_too_long (Walk *walk, const char *start)
{
  g_autofree char *number = walk->at - start >= LONG_INTEGER ? g_strndup (start, walk->at - start) : NULL;

  if (number == NULL || strpbrk (number, ".eE") != NULL ||
      g_ascii_string_to_signed (number, 10, G_MININT64, G_MAXINT64, NULL, NULL))
    return;
  g_string_append_len (walk->copy, walk->copied, start - walk->copied);
  g_string_append_printf (walk->copy, "\"%s\"", number);
  walk->copied = walk->at;
}

static gboolean
take_number (Walk *walk)
{
  const char *start = walk->at;

  take_one_of (walk, "-");
  if ((!take_one_of (walk, "0") && !take_digits (walk)) || (take_one_of (walk, ".") && !take_digits (walk)))
    return FALSE;
  if (take_one_of (walk, "eE"))
    {
      take_one_of (walk, "+-");
      return take_digits (walk);
    }
  quote_if_too_long (walk, start);
  return TRUE;
}

static gboolean
take_key (Walk *walk)
{
  return (take (walk, "\"") || expected (walk, "a key in double quotes")) && take_string (walk) &&
         (take (walk, ":") || expected (walk, "“:”"));
}

static gboolean
take_value (Walk *walk, guint depth)
{
  const char *closer = take (walk, "{") ? "}" : take (walk, "[") ? "]" : NULL;

  if (closer == NULL && take (walk, "\""))
    return take_string (walk);
  if (closer == NULL && (*walk->at == '-' || g_ascii_isdigit (*walk->at)))
    return take_number (walk);
  if (closer == NULL)
    return take (walk, "true") || take (walk, "false") || take (walk, "null") || expected (walk, "a value");

  if (depth == GSCHED_JSON_MAX_DEPTH)
    return refuse (walk, "it is nested more than " G_STRINGIFY (GSCHED_JSON_MAX_DEPTH) " levels deep");
  if (take (walk, closer))
    return TRUE;
  do
    if ((*closer == '}' && !take_key (walk)) || !take_value (walk, depth + 1))
      return FALSE;
  while (take (walk, ","));
  return take (walk, closer) || expected (walk, *closer == '}' ? "“,” or “}”" : "“,” or “]”");
}

GString *
gsched_json_guard (const char *text, GError **error)
{
  g_autoptr (GString) copy = g_string_new (NULL);
  Walk walk = { text, text, text, copy, error };

  if (take (&walk, "") && *walk.at == '\0')
    return gsched_fail_null (error, INVALID, "It is empty");
  if (!take_value (&walk, 0) || (take (&walk, "") && *walk.at != '\0' && !expected (&walk, "the end")))
    return NULL;
  return g_string_append (g_steal_pointer (&copy), walk.copied);
}
