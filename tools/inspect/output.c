/* Writes text for people and for programs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <stdio.h>
#include <unistd.h>

#include "base/gsched-files.h"

/* Names come from users' files, and a terminal would obey the escape sequences in them. */
static char *
make_safe (const char *raw, const char *allowed, gboolean as_json)
{
  g_autofree char *text = g_utf8_make_valid (raw, -1);
  GString *safe = g_string_new (NULL);

  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at))
    {
      gunichar character = g_utf8_get_char (at);

      if (g_unichar_iscntrl (character) && strchr (allowed, *at) == NULL)
        g_string_append_printf (safe, as_json ? "\\u%04x" : "\\x%02x", character);
      else
        g_string_append_unichar (safe, character);
    }
  return g_string_free (safe, FALSE);
}

static gboolean
has_colour (FILE *stream)
{
  const char *refusal = g_getenv ("NO_COLOR");

  return isatty (fileno (stream)) && (refusal == NULL || refusal[0] == '\0') &&
         g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;
}

G_GNUC_PRINTF (3, 0)
static void
write_line (FILE *stream, const char *style, const char *format, va_list args)
{
  g_autofree char *raw = g_strdup_vprintf (format, args);
  g_autofree char *text = make_safe (raw, stream == stderr ? "\n" : "", FALSE);

  if (style != NULL && has_colour (stream))
    (void) fprintf (stream, "\033[%sm%s\033[0m\n", style, text);
  else
    (void) fprintf (stream, "%s\n", text);
}

#define DEFINE_PRINTER(name, stream, style)                                                                            \
  void name (const char *format, ...)                                                                                  \
  {                                                                                                                    \
    va_list args;                                                                                                      \
                                                                                                                       \
    va_start (args, format);                                                                                           \
    write_line (stream, style, format, args);                                                                          \
    va_end (args);                                                                                                     \
  }

DEFINE_PRINTER (print_line, stdout, NULL)
DEFINE_PRINTER (print_heading, stdout, "1;34")
DEFINE_PRINTER (print_error, stderr, "31")

void
print_text (const char *text)
{
  (void) fputs (text, stdout);
}

void
print_json (JsonObject *object)
{
  g_autoptr (JsonNode) root = json_node_init_object (json_node_alloc (), object);
  g_autofree char *json = json_to_string (root, TRUE);
  g_autofree char *safe = make_safe (json, "\n", TRUE);

  (void) puts (safe);
}

/* One long name must not push a whole column off the screen. */
#define MAX_COLUMN_WIDTH 60

void
print_table (const char *sides, const GPtrArray *cells)
{
  gsize n_columns = strlen (sides);
  g_autofree glong *widths = g_new0 (glong, n_columns);
  g_autoptr (GString) line = g_string_new (NULL);

  for (guint i = 0; i < cells->len; i++)
    widths[i % n_columns] = MAX (widths[i % n_columns], MIN (g_utf8_strlen (cells->pdata[i], -1), MAX_COLUMN_WIDTH));
  for (guint i = 0; i < cells->len; i++)
    {
      gsize column = i % n_columns;
      int gap = (int) MAX (widths[column] - g_utf8_strlen (cells->pdata[i], -1), 0);

      g_string_append_printf (line, "%*s%s%*s", sides[column] == 'r' ? gap : 0, "", (char *) cells->pdata[i],
                              2 + (sides[column] == 'r' ? 0 : gap), "");
      if (column + 1 < n_columns)
        continue;

      g_strchomp (line->str);
      if (i < n_columns)
        print_heading ("%s", line->str);
      else
        print_line ("%s", line->str);
      g_string_truncate (line, 0);
    }
}

void
add_cells (GPtrArray *cells, ...)
{
  va_list args;

  va_start (args, cells);
  for (const char *text; (text = va_arg (args, const char *)) != NULL;)
    g_ptr_array_add (cells, make_safe (text, "", FALSE));
  va_end (args);
}

static const char *
keep_briefly (char *text)
{
  static char *recent[8];
  static guint next;

  next = (next + 1) % G_N_ELEMENTS (recent);
  g_free (recent[next]);
  recent[next] = text;
  return text;
}

const char *
format_time (double microseconds)
{
  /* From these bounds on, three digits would round to 1e+03. */
  if (microseconds >= 999500)
    return keep_briefly (g_strdup_printf ("%.2f s", microseconds / 1e6));
  if (microseconds >= 999.5)
    return keep_briefly (g_strdup_printf ("%.3g ms", microseconds / 1e3));
  return keep_briefly (g_strdup_printf ("%.3g µs", microseconds));
}

const char *
format_bytes (guint64 bytes)
{
  static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
  double amount = (double) bytes / 1024;
  gsize unit = 0;

  if (bytes < 1024)
    return keep_briefly (g_strdup_printf ("%u B", (guint) bytes));
  for (; amount >= 1024 && unit + 1 < G_N_ELEMENTS (units); unit++)
    amount /= 1024;
  return keep_briefly (g_strdup_printf ("%.1f %s", amount, units[unit]));
}

const char *
format_list (JsonArray *list)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < json_array_get_length (list); i++)
    {
      JsonNode *item = json_array_get_element (list, i);

      g_string_append (text, i > 0 ? ", " : "");
      if (json_node_get_value_type (item) == G_TYPE_STRING)
        g_string_append (text, json_node_get_string (item));
      else
        g_string_append_printf (text, "%" G_GINT64_FORMAT, json_node_get_int (item));
    }
  return keep_briefly (g_string_free (text, FALSE));
}

JsonObject *
parse_object (const char *json, GError **error)
{
  g_autoptr (JsonNode) root = json_from_string (json, error);

  return root != NULL ? json_node_dup_object (root) : NULL;
}

JsonArray *
list_strings (char **strings)
{
  JsonArray *list = json_array_new ();

  for (; *strings != NULL; strings++)
    json_array_add_string_element (list, *strings);
  return list;
}

gboolean
check_folder (const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path != NULL ? path : "");

  if (g_file_test (folder, G_FILE_TEST_IS_DIR))
    return TRUE;
  g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, "%s: There is no folder %s", path, folder);
  return FALSE;
}

gboolean
save_text (const char *path, const char *text, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  return gsched_file_replace (file, text, strlen (text), interruption, error);
}
