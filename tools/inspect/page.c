/* Writes the HTML page. Its script draws all but the graph, which Graphviz lays out.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

/* Graphviz takes minutes beyond this. */
#define MAX_DRAWN_LINES 8000

static void
append_resource (GString *page, const char *name)
{
  g_autofree char *path = g_strconcat ("/org/gsched/inspect/", name, NULL);
  g_autoptr (GBytes) text = g_resources_lookup_data (path, 0, NULL);

  g_string_append (page, g_bytes_get_data (text, NULL));
}

/* In JSON a "<" stands only within a string, where it could end the element. */
static void
append_data (GString *page, const char *id, const char *json)
{
  g_auto (GStrv) pieces = g_strsplit (json, "<", -1);
  g_autofree char *safe = g_strjoinv ("\\u003c", pieces);

  g_string_append_printf (page, "<script type=\"application/json\" id=\"%s\">%s</script>\n", id, safe);
}

static void
append_string (GString *page, const char *id, const char *text)
{
  g_autoptr (JsonNode) node = json_node_init_string (json_node_alloc (), text);
  g_autofree char *json = json_to_string (node, FALSE);

  append_data (page, id, json);
}

/* The picture, or why there is none. */
static char *
draw (GschedPlan *plan)
{
  g_autofree char *dot = gsched_plan_to_dot (plan);
  g_autofree char *svg = NULL;
  g_autoptr (GSubprocess) graphviz = NULL;
  guint n_lines = 0;

  for (const char *at = dot; *at != '\0'; at++)
    n_lines += *at == '\n';
  if (n_lines > MAX_DRAWN_LINES)
    return g_strdup ("The graph is too large to draw here. gsched-inspect plan --dot prints it.");
  graphviz = g_subprocess_new (G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                                   G_SUBPROCESS_FLAGS_STDERR_SILENCE,
                               NULL, "dot", "-Tsvg", NULL);
  if (graphviz == NULL)
    return g_strdup ("The graph is not drawn, since Graphviz is not installed.");
  if (g_subprocess_communicate_utf8 (graphviz, dot, interruption, &svg, NULL, NULL) && strstr (svg, "<svg") != NULL)
    return g_strdup (strstr (svg, "<svg"));
  g_subprocess_force_exit (graphviz);
  return g_strdup ("Graphviz could not draw the graph.");
}

gboolean
save_page (const Job *job, const Arguments *arguments, const char *trace, GError **error)
{
  g_autofree char *plan = gsched_plan_to_json (job->plan);
  g_autofree char *picture = draw (job->plan);
  g_autofree char *title = g_filename_display_basename (arguments->operand);
  g_autoptr (GString) page = g_string_new (NULL);

  if (picture[0] != '<' && !g_cancellable_is_cancelled (interruption))
    print_error ("gsched-inspect: %s", picture);
  append_resource (page, "page.html");
  append_string (page, "file-data", title);
  append_string (page, "graph-data", picture);
  append_data (page, "plan-data", plan);
  append_data (page, "trace-data", trace != NULL ? trace : "null");
  g_string_append (page, "<script>\n");
  append_resource (page, "page.js");
  g_string_append (page, "</script>\n");
  return save_text (arguments->html, page->str, error);
}
