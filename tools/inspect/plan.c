/* The plan command, which prints a plan's report for people: a summary, and on request its steps and reasons.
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
print_devices (JsonObject *report)
{
  JsonArray *nodes = json_object_get_array_member (report, "nodes");
  g_autoptr (JsonObject) counts = json_object_new ();
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (GList) ids = NULL;

  EACH_OBJECT (node, nodes)
    {
      const char *id = json_object_get_string_member (node, "device");

      json_object_set_int_member (counts, id, json_object_get_int_member_with_default (counts, id, 0) + 1);
    }
  ids = json_object_get_members (counts);
  for (const GList *id = ids; id != NULL; id = id->next)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT " on %s", id != ids ? ", " : "",
                            json_object_get_int_member (counts, id->data), (char *) id->data);
  if (count (report, "dropped") > 0)
    g_string_append_printf (text, "%s%u dropped as unused", ids != NULL ? ", " : "", count (report, "dropped"));
  print_line ("Nodes           %s", text->len > 0 ? text->str : "none");
}

static void
print_peak (JsonObject *peaks, const char *pool, JsonNode *bytes, gpointer report)
{
  gint64 budget =
      json_object_get_int_member_with_default (json_object_get_object_member (report, "budget_bytes"), pool, 0);

  print_line (
      "Peak memory     %s on %s%s%s; %s without reuse", format_bytes (json_node_get_int (bytes)), pool,
      budget > 0 ? ", of " : "", budget > 0 ? format_bytes (budget) : "",
      format_bytes (json_object_get_int_member (json_object_get_object_member (report, "unshared_bytes"), pool)));
}

/* The number of items in a list, and the sum of their bytes. */
static void
print_total (JsonObject *report, const char *label, const char *key)
{
  JsonArray *items = json_object_get_array_member (report, key);
  guint64 bytes = 0;

  EACH_OBJECT (item, items)
    bytes += json_object_get_int_member (item, "bytes");
  print_line ("%-15s %u%s%s", label, count (report, key), bytes > 0 ? ", of " : "",
              bytes > 0 ? format_bytes (bytes) : "");
}

/* Prints nothing for a plan without images. */
static void
print_images (JsonObject *report)
{
  JsonArray *arenas = json_object_get_array_member (report, "arenas");
  guint64 bytes = 0;

  EACH_OBJECT (arena, arenas)
    {
      if (json_object_get_boolean_member (arena, "holds_images"))
        bytes += json_object_get_int_member (arena, "bytes");
    }
  if (bytes == 0 && count (report, "bound_images") == 0)
    return;
  print_total (report, "Conversions", "conversions");
  print_line ("Images          %s in arenas, and %u bound", format_bytes (bytes), count (report, "bound_images"));
}

/* A loop's own chunk is none, and those of its body count once. */
static guint
count_submissions (JsonObject *report)
{
  JsonArray *chunks = json_object_get_array_member (report, "chunks");
  guint n_submissions = 0;

  EACH_OBJECT (chunk, chunks)
    n_submissions += !json_object_has_member (chunk, "inner_chunks");
  return n_submissions;
}

static void
append_number (GString *text, const char *before, JsonNode *number)
{
  if (json_node_get_value_type (number) == G_TYPE_STRING)
    g_string_append_printf (text, "%s%s", before, json_node_get_string (number));
  else if (json_node_get_value_type (number) == G_TYPE_INT64)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, before, json_node_get_int (number));
  else
    g_string_append_printf (text, "%s%.9g", before, json_node_get_double (number));
}

/* The report has a list's numbers one by one, as "tint[0]". */
static void
append_value (GString *text, JsonObject *numbers, const char *name)
{
  if (json_object_has_member (numbers, name))
    append_number (text, " = ", json_object_get_member (numbers, name));
  for (guint i = 0;; i++)
    {
      g_autofree char *component = g_strdup_printf ("%s[%u]", name, i);

      if (!json_object_has_member (numbers, component))
        return;
      append_number (text, i == 0 ? " = " : ", ", json_object_get_member (numbers, component));
    }
}

/* As in "gain = 1; at least 0; at most 4; “Gain”", and the description below. */
static void
print_param (JsonObject *params, const char *name, JsonNode *node, gpointer numbers)
{
  JsonObject *info = json_node_get_object (node);
  g_autoptr (GString) text = g_string_new (name);

  append_value (text, numbers, name);
  if (json_object_has_member (info, "min"))
    append_number (text, "; at least ", json_object_get_member (info, "min"));
  if (json_object_has_member (info, "max"))
    append_number (text, "; at most ", json_object_get_member (info, "max"));
  if (json_object_has_member (info, "label"))
    g_string_append_printf (text, "; “%s”", json_object_get_string_member (info, "label"));
  print_line ("Parameter       %s", text->str);
  if (json_object_has_member (info, "description"))
    print_line ("                %s", json_object_get_string_member (info, "description"));
}

static void
print_summary (JsonObject *report)
{
  if (json_object_has_member (report, "params"))
    json_object_foreach_member (json_object_get_object_member (report, "params"), print_param,
                                json_object_get_object_member (report, "numbers"));
  print_devices (report);
  print_outline (report);
  print_line ("Submissions     %u", count_submissions (report));
  print_line ("Barriers        %" G_GINT64_FORMAT, json_object_get_int_member (report, "barriers"));
  print_total (report, "Copies", "copies");
  print_images (report);
  json_object_foreach_member (json_object_get_object_member (report, "peak_bytes"), print_peak, report);
  print_line ("Estimated time  %s", format_time (json_object_get_double_member (report, "makespan_us")));
}

/* For each step, a GSList of the items whose @key is that step. */
static GSList **
sort_by_step (JsonObject *report, const char *const *lists, const char *key)
{
  GSList **items = g_new0 (GSList *, count (report, "steps") + 1);

  for (; *lists != NULL && json_object_has_member (report, *lists); lists++)
    {
      JsonArray *list = json_object_get_array_member (report, *lists);

      EACH_OBJECT (item, list)
        {
          gint64 step = json_object_get_int_member (item, key);

          items[step] = g_slist_prepend (items[step], item);
        }
    }
  return items;
}

/* Frees the list. */
static void
print_placements (int indent, const char *verb, GSList *placements)
{
  g_autoptr (GSList) ordered = g_slist_reverse (placements);

  for (const GSList *link = ordered; link != NULL; link = link->next)
    {
      JsonObject *placement = link->data;
      const char *image = json_object_get_string_member_with_default (placement, "image", "");

      print_line ("%*s%-9s %s: %s%s%s in arena %" G_GINT64_FORMAT " on %s, at %" G_GINT64_FORMAT, indent, "", verb,
                  json_object_get_string_member (placement, "tensor"), image, image[0] != '\0' ? ", " : "",
                  format_bytes (json_object_get_int_member (placement, "bytes")),
                  json_object_get_int_member (placement, "arena"), json_object_get_string_member (placement, "device"),
                  json_object_get_int_member (placement, "offset"));
    }
}

/* @item is the step's in "copies", "conversions" or "blocks", or NULL. */
static void
print_step (int indent, JsonObject *step, JsonObject *item)
{
  const char *time =
      format_time (json_object_get_double_member (step, "end_us") - json_object_get_double_member (step, "start_us"));
  const char *action = json_object_get_string_member (step, "action");

  if (g_str_equal (action, "convert"))
    print_line ("%*sconvert   %s: %s %s %s, %s", indent, "", json_object_get_string_member (item, "tensor"),
                format_bytes (json_object_get_int_member (item, "bytes")),
                g_str_equal (json_object_get_string_member (item, "to"), "image") ? "to" : "from",
                json_object_get_string_member (item, "image"), time);
  else if (g_str_equal (action, "move"))
    print_line ("%*scopy      %s: %s from %s to %s, %s", indent, "", json_object_get_string_member (item, "tensor"),
                format_bytes (json_object_get_int_member (item, "bytes")), json_object_get_string_member (item, "from"),
                json_object_get_string_member (item, "to"), time);
  else if (g_str_equal (action, "repeat"))
    print_line ("%*s%s: %s, %s", indent, "", json_object_get_string_member (item, "heading"),
                json_object_get_string_member (step, "name"), time);
  else
    print_line ("%*s%-9s %s: (%s) → (%s), %s", indent, "", action, json_object_get_string_member (step, "name"),
                format_list (json_object_get_array_member (step, "reads")),
                format_list (json_object_get_array_member (step, "writes")), time);
}

/* Returns the indent of its steps. */
static int
print_chunk (JsonObject *report, gint64 index)
{
  JsonObject *chunk = json_array_get_object_element (json_object_get_array_member (report, "chunks"), index);
  int indent = 2 * BLOCK_INDENT * (int) json_object_get_int_member_with_default (chunk, "depth", 0);
  const char *after = count (chunk, "after") > 0 ? ", after " : "";
  const char *earlier = format_list (json_object_get_array_member (chunk, "after"));

  print_text ("\n");
  if (json_object_has_member (chunk, "inner_chunks"))
    print_heading ("%*sLoop %" G_GINT64_FORMAT "%s%s", indent, "", index, after, earlier);
  else
    print_heading ("%*sSubmission %" G_GINT64_FORMAT " to %s (%s)%s%s", indent, "", index,
                   json_object_get_string_member (chunk, "device"), json_object_get_string_member (chunk, "queue"),
                   after, earlier);
  return indent + BLOCK_INDENT;
}

static void
print_steps (JsonObject *report)
{
  static const char *const placements[] = { "placements", "stand_ins", NULL };
  static const char *const details[] = { "copies", "conversions", "blocks", NULL };
  g_autofree GSList **allocated = sort_by_step (report, placements, "first_step");
  g_autofree GSList **freed = sort_by_step (report, placements, "last_step");
  g_autofree GSList **items = sort_by_step (report, details, "step");
  JsonArray *steps = json_object_get_array_member (report, "steps");
  JsonObject *previous = NULL; /* since the last heading or barrier */
  gint64 chunk = -1;
  int margin = 0;

  EACH_OBJECT (step, steps)
    {
      int indent;

      if (json_object_get_int_member (step, "chunk") != chunk)
        {
          margin = print_chunk (report, ++chunk);
          previous = NULL;
        }

      /* A barrier stands whatever the conditions say. */
      if (json_object_get_boolean_member (step, "barrier"))
        {
          print_line ("%*sbarrier", margin, "");
          previous = NULL;
        }
      indent = enter_branches (report, step, previous, margin);
      print_placements (indent, "allocate", allocated[step_index]);
      print_step (indent, step, items[step_index] != NULL ? items[step_index]->data : NULL);
      print_placements (indent, "free", freed[step_index]);
      g_slist_free (items[step_index]);
      previous = step;
    }
}

static void
print_choice (JsonObject *choices, const char *device, JsonNode *choice, gpointer data)
{
  print_line ("  %s: %s", device,
              json_node_get_value_type (choice) == G_TYPE_STRING ? json_node_get_string (choice)
                                                                 : format_time (json_node_get_double (choice)));
}

static void
print_reasons (JsonArray *nodes)
{
  print_text ("\n");
  EACH_OBJECT (node, nodes)
    {
      print_heading ("%s is on %s, since %s", json_object_get_string_member (node, "name"),
                     json_object_get_string_member (node, "device"), json_object_get_string_member (node, "reason"));
      json_object_foreach_member (json_object_get_object_member (node, "choices"), print_choice, NULL);
    }
}

static gboolean
print_code (GschedPlan *plan, const Arguments *arguments, GError **error)
{
  g_autofree char *text = NULL;
  g_auto (GStrv) lines = NULL;

  if (arguments->shows_ir)
    text = gsched_plan_to_ir (plan, error);
  else
    text = gsched_plan_to_glsl (plan, arguments->shader_node, error);
  if (text == NULL)
    return FALSE;

  if (text[0] == '\0')
    print_line ("The graph has no operators.");

  /* Line by line, so that no control character in a name reaches the terminal. */
  lines = g_strsplit (g_strchomp (text), "\n", -1);
  for (char **line = lines; *line != NULL; line++)
    print_line ("%s", *line);
  return TRUE;
}

gboolean
command_plan (const Arguments *arguments, GError **error)
{
  g_autoptr (JsonObject) report = NULL;
  g_autofree char *text = NULL;
  g_auto (Job) job = { 0 };

  if (!job_load (&job, arguments, error) || !job_compile (&job, arguments, error))
    return FALSE;
  if (arguments->html != NULL && !save_page (&job, arguments, NULL, error))
    return FALSE;
  if (arguments->shows_ir || arguments->shader_node != NULL)
    return print_code (job.plan, arguments, error);

  text = arguments->shows_dot ? gsched_plan_to_dot (job.plan) : gsched_plan_to_json (job.plan);
  if (arguments->shows_dot || arguments->json)
    {
      print_text (text);
      return TRUE;
    }
  report = parse_object (text, error);
  if (report == NULL)
    return FALSE;
  print_tiles (job.plan, arguments);
  print_summary (report);
  if (arguments->shows_steps)
    print_steps (report);
  if (arguments->shows_reasons)
    print_reasons (json_object_get_array_member (report, "nodes"));
  return TRUE;
}
