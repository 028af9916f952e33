/* Writes text for people and for programs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <stdio.h>

/* Names come from users' files, and a terminal would obey the escape sequences in them. */
G_GNUC_PRINTF (2, 0) static void write_line (FILE *stream, const char *format, va_list args)
{
  g_autofree char *raw = g_strdup_vprintf (format, args), *text = g_utf8_make_valid (raw, -1);
  g_autoptr (GString) safe = g_string_new (NULL);

  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at))
    {
      gunichar character = g_utf8_get_char (at);

      if (g_unichar_iscntrl (character) && character != '\n')
        g_string_append_printf (safe, "\\x%02x", character);
      else
        g_string_append_unichar (safe, character);
    }
  (void) fprintf (stream, "%s\n", safe->str);
}

void
print_line (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  write_line (stdout, format, args);
  va_end (args);
}

void
print_error (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  write_line (stderr, format, args);
  va_end (args);
}

void
print_json (const char *json)
{
  (void) fprintf (stdout, "%s%s", json, g_str_has_suffix (json, "\n") ? "" : "\n");
}

char *
format_time (double microseconds)
{
  if (microseconds >= 999500)
    return g_strdup_printf ("%.2f s", microseconds / 1e6);
  return microseconds >= 999.5 ? g_strdup_printf ("%.3g ms", microseconds / 1e3)
                               : g_strdup_printf ("%.3g µs", microseconds);
}

char *
format_bytes (guint64 bytes)
{
  static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
  double amount = (double) bytes / 1024;
  gsize unit = 0;

  if (bytes < 1024)
    return g_strdup_printf ("%u B", (guint) bytes);
  for (; amount >= 1024 && unit + 1 < G_N_ELEMENTS (units); unit++)
    amount /= 1024;
  return g_strdup_printf ("%.1f %s", amount, units[unit]);
}
