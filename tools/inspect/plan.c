/* The plan command.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

static guint
count (JsonObject *object, const char *key)
{
  return json_array_get_length (json_object_get_array_member (object, key));
}

static void
print_peak (JsonObject *peaks, const char *pool, JsonNode *bytes, gpointer data)
{
  g_autofree char *text = format_bytes (json_node_get_int (bytes));

  print_line ("Peak memory     %s on %s", text, pool);
}

static void
print_summary (JsonObject *report)
{
  g_autofree char *makespan = format_time (json_object_get_double_member (report, "makespan_us"));
  JsonArray *chunks = json_object_get_array_member (report, "chunks");
  guint n_layers = 0;

  for (guint i = 0; i < json_array_get_length (chunks); i++)
    n_layers += count (json_array_get_object_element (chunks, i), "layers");
  print_line ("Nodes           %u, and %u dropped as unused", count (report, "nodes"), count (report, "dropped"));
  print_line ("Chunks          %u, with %u layers", count (report, "chunks"), n_layers);
  print_line ("Copies          %u", count (report, "copies"));
  json_object_foreach_member (json_object_get_object_member (report, "peak_bytes"), print_peak, NULL);
  print_line ("Estimated time  %s", makespan);
}

gboolean
command_plan (const Arguments *arguments, GError **error)
{
  g_autoptr (JsonNode) report = NULL;
  g_autofree char *json = NULL;
  g_auto (Job) job = { 0 };

  if (!job_load (&job, arguments, error) || !job_compile (&job, arguments, error))
    return FALSE;

  json = gsched_plan_to_json (job.plan);
  if (arguments->json)
    {
      print_json (json);
      return TRUE;
    }
  report = json_from_string (json, error);
  if (report != NULL)
    print_summary (json_node_get_object (report));
  return report != NULL;
}
