/* Writes JSON: escapes, numbers, commas and indentation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-json-writer.h"

#include <math.h>

/* Items down to this depth get a line each, so that one node of a graph or one device of a machine is one line. */
#define SPREAD_DEPTH 2

/* Control characters are escaped even where JSON allows them, since a terminal would obey them. */
static void
append_quoted (GString *text, const char *string)
{
  g_autofree char *repaired = NULL;

  if (!g_utf8_validate (string, -1, NULL))
    {
      repaired = g_utf8_make_valid (string, -1);
      string = repaired;
    }

  g_string_append_c (text, '"');
  for (const char *at = string; *at != '\0'; at = g_utf8_next_char (at))
    {
      gunichar character = g_utf8_get_char (at);

      if (character == '"' || character == '\\')
        g_string_append_c (text, '\\');
      if (character == '\n')
        g_string_append (text, "\\n");
      else if (g_unichar_iscntrl (character))
        g_string_append_printf (text, "\\u%04x", character);
      else
        g_string_append_unichar (text, character);
    }
  g_string_append_c (text, '"');
}

static void
start_line (GschedJsonWriter *writer)
{
  g_string_append_printf (writer->text, "\n%*s", 2 * (int) writer->depth, "");
}

/* Writes what comes before a value: a comma, a new line and the key, as needed. Returns the text to append it to. */
static GString *
start_item (GschedJsonWriter *writer, const char *key)
{
  gboolean has_line = writer->wants_line || (writer->depth > 0 && writer->depth <= SPREAD_DEPTH);

  if (writer->text == NULL)
    writer->text = g_string_new (NULL);
  if (writer->has_items)
    g_string_append (writer->text, has_line ? "," : ", ");
  if (has_line)
    start_line (writer);
  writer->wants_line = FALSE;
  writer->has_items = TRUE;
  if (key == NULL)
    return writer->text;

  append_quoted (writer->text, key);
  return g_string_append (writer->text, ": ");
}

void
gsched_json_open (GschedJsonWriter *writer, const char *key, char bracket)
{
  GString *text = start_item (writer, key);

  g_string_append_c (text, bracket);
  writer->depth++;
  writer->has_items = FALSE;
}

void
gsched_json_close (GschedJsonWriter *writer, char bracket)
{
  gboolean items_have_lines = writer->has_items && writer->depth <= SPREAD_DEPTH;

  gsched_assert (writer->depth > 0);
  gsched_assert (bracket == '}' || bracket == ']');

  writer->depth--;
  if (items_have_lines)
    start_line (writer);
  g_string_append_c (writer->text, bracket);
  writer->has_items = TRUE;
}

void
gsched_json_put_string (GschedJsonWriter *writer, const char *key, const char *string)
{
  if (string != NULL)
    append_quoted (start_item (writer, key), string);
  else
    g_string_append (start_item (writer, key), "null");
}

void
gsched_json_put_boolean (GschedJsonWriter *writer, const char *key, gboolean boolean)
{
  g_string_append (start_item (writer, key), boolean ? "true" : "false");
}

void
gsched_json_put_count (GschedJsonWriter *writer, const char *key, guint64 count)
{
  g_string_append_printf (start_item (writer, key), "%" G_GUINT64_FORMAT, count);
}

void
gsched_json_put_amount (GschedJsonWriter *writer, const char *key, double amount)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append (start_item (writer, key), g_ascii_formatd (text, sizeof text, "%.12g", amount));
}

static void
put_term (GschedJsonWriter *writer, const char *key, const GschedTerm *term)
{
  g_autofree char *number = NULL;

  if (term->expression != NULL)
    {
      gsched_json_put_string (writer, key, term->expression);
      return;
    }

  /* JSON has no infinity and no NaN. As strings they are expressions, and read back as themselves. */
  number = gsched_number_to_string (term->number);
  if (isfinite (gsched_number_to_double (term->number)))
    g_string_append (start_item (writer, key), number);
  else
    gsched_json_put_string (writer, key, number);
}

void
gsched_json_put_value (GschedJsonWriter *writer, const char *key, const GschedValue *value, gboolean as_list)
{
  if (value->len == 1 && !as_list)
    {
      put_term (writer, key, value->data);
      return;
    }
  gsched_json_open (writer, key, '[');
  GSCHED_EACH (term, value)
    put_term (writer, NULL, term);
  gsched_json_close (writer, ']');
}

char *
gsched_json_finish (GschedJsonWriter *writer)
{
  gsched_assert (writer->text != NULL && writer->depth == 0);

  g_string_append_c (writer->text, '\n');
  return g_string_free (g_steal_pointer (&writer->text), FALSE);
}
