/* The table of measured against estimated times.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "inspect.h"

static double
get_measured (JsonObject *row)
{
  return json_object_get_double_member (row, "measured_us");
}

static int
compare_rows (gconstpointer a, gconstpointer b)
{
  double first = get_measured (*(JsonObject *const *) a);
  double second = get_measured (*(JsonObject *const *) b);

  return GSCHED_COMPARE (second, first);
}

/* Such a step has the time of its first round, and its share is within its loop's. */
static gboolean
is_in_loop (JsonObject *row)
{
  return json_object_has_member (row, "depth");
}

static char *
describe_step (JsonObject *row)
{
  GString *text = g_string_new (json_object_get_string_member (row, "name"));

  if (json_object_has_member (row, "rounds"))
    g_string_append_printf (text, ", rounds: %" G_GINT64_FORMAT, json_object_get_int_member (row, "rounds"));
  if (is_in_loop (row))
    g_string_append (text, ", in the first round");
  return g_string_free (text, FALSE);
}

JsonArray *
read_profile (const char *trace, GError **error)
{
  g_autoptr (JsonObject) parsed = parse_object (trace, error);
  g_autoptr (GPtrArray) rows = g_ptr_array_new ();
  JsonArray *events, *profile;

  if (parsed == NULL)
    return NULL;
  events = json_object_get_array_member (parsed, "traceEvents");
  EACH_OBJECT (event, events)
    {
      JsonObject *row = json_object_get_object_member (event, "args");

      if (!json_object_has_member (event, "dur"))
        continue;
      json_object_set_string_member (row, "name", json_object_get_string_member (event, "name"));
      json_object_set_double_member (row, "measured_us", json_object_get_double_member (event, "dur"));
      g_ptr_array_add (rows, row);
    }
  g_ptr_array_sort (rows, compare_rows);
  profile = json_array_new ();
  for (guint i = 0; i < rows->len; i++)
    json_array_add_object_element (profile, json_object_ref (rows->pdata[i]));
  return profile;
}

void
print_profile (JsonArray *profile)
{
  g_autoptr (GPtrArray) cells = g_ptr_array_new_with_free_func (g_free);
  double total_us = 0;

  EACH_OBJECT (row, profile)
    total_us += is_in_loop (row) ? 0 : get_measured (row);
  add_cells (cells, "Measured", "Share", "Estimated", "Device", "Step", NULL);
  EACH_OBJECT (row, profile)
    {
      g_autofree char *share = g_strdup_printf ("%.1f%%", 100 * get_measured (row) / MAX (total_us, 1e-9));
      g_autofree char *step = describe_step (row);

      add_cells (cells, format_time (get_measured (row)), is_in_loop (row) ? "" : share,
                 format_time (json_object_get_double_member (row, "estimated_us")),
                 json_object_get_string_member (row, "device"), step, NULL);
    }
  print_text ("\n");
  print_table ("rrrll", cells);
}
