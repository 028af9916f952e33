/* Draws a plan in Graphviz's language: a cluster for each device, and within it one for each chunk.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-plan-report.h"

#include "report/gsched-steps.h"

#define MAX_LINE_LENGTH 40
#define MAX_LINES 5

/* Graphviz reads entities and backslash sequences within quotes. A long name keeps its end, which tells more. */
static void
append_text (GString *dot, const char *text)
{
  glong length = g_utf8_strlen (text, -1);

  if (length > MAX_LINE_LENGTH)
    {
      g_string_append (dot, "…");
      text = g_utf8_offset_to_pointer (text, length - MAX_LINE_LENGTH + 1);
    }
  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at))
    {
      gunichar character = g_utf8_get_char (at);

      if (g_unichar_iscntrl (character) || character == 0xfffe || character == 0xffff)
        g_string_append_printf (dot, "\\\\x%02x", character);
      else if (character == '&')
        g_string_append (dot, "&amp;");
      else
        g_string_append_unichar (character == '"' || character == '\\' ? g_string_append_c (dot, '\\') : dot,
                                 character);
    }
}

static void
append_step (GString *dot, const GschedCompilation *compilation, guint32 index)
{
  const GschedProgram *program = compilation->program;
  const GschedStep *step = &compilation->schedule->steps.data[index];
  const GschedAction *action = &program->actions.data[step->node];
  g_autofree char *name = gsched_step_dup_name (program, compilation->schedule, step, NULL);
  guint32 n_lines = gsched_step_is_users (program, step) && action->n_parts > 1 ? MIN (action->n_parts, MAX_LINES) : 0;

  g_string_append_printf (dot, "      s%u [id=\"step%u\", label=\"", index, index);
  if (n_lines == 0)
    append_text (dot, name);
  for (guint32 i = 0; i < n_lines; i++)
    append_text (g_string_append (dot, i > 0 ? "\\n" : ""),
                 i + 1 == MAX_LINES && action->n_parts > MAX_LINES ? "…" : program->parts.data[action->first_part + i]);
  g_string_append (dot, gsched_step_is_users (program, step) ? "\"];\n" : "\", style=\"rounded,filled,dashed\"];\n");
}

static void
append_device (GString *dot, const GschedCompilation *compilation, guint device)
{
  static const char *const colours[] = { "#fdf0d5", "#dcebfb", "#dff3e3", "#efe2f7", "#fbe1df" };
  const GschedSchedule *schedule = compilation->schedule;
  gboolean is_open = FALSE;

  GSCHED_EACH (chunk, &schedule->chunks)
    {
      ptrdiff_t index = chunk - schedule->chunks.data;

      if (gsched_queue_device (chunk->queue) != device)
        continue;
      if (!is_open)
        {
          g_string_append_printf (dot, "  subgraph cluster_device%u {\n    style=filled; color=\"%s\"; label=\"",
                                  device, colours[device % G_N_ELEMENTS (colours)]);
          append_text (dot, compilation->model->ids[device]);
          g_string_append (dot, "\";\n");
        }
      is_open = TRUE;
      g_string_append_printf (
          dot, "    subgraph cluster_chunk%td {\n      style=dashed; color=\"#888888\"; label=\"chunk %td, %s\";\n",
          index, index, gsched_queue_kind_name (gsched_queue_kind (chunk->queue)));
      for (guint32 step = chunk->first_step; step < chunk->first_step + chunk->n_steps; step++)
        append_step (dot, compilation, step);
      g_string_append (dot, "    }\n");
    }
  g_string_append (dot, is_open ? "  }\n" : "");
}

/* Constants are left out, since a network has more of them than nodes. */
static void
append_ports (GString *dot, const GschedCompilation *compilation)
{
  const GschedProgram *program = compilation->program;
  const GschedSchedule *schedule = compilation->schedule;

  GSCHED_EACH (port, &program->ports)
    {
      g_autofree char *type = gsched_array_type_to_string (&port->type);

      if (port->constant != NULL)
        continue;
      g_string_append_printf (dot, "  t%u [shape=ellipse, style=solid, label=\"", port->root);
      append_text (dot, port->name);
      g_string_append_printf (dot, "\\n%s\"];\n", type);
    }
  GSCHED_EACH (step, &schedule->steps)
    for (guint32 i = 0; step->kind != GSCHED_STEP_POISON && i < step->n_operands; i++)
      {
        const GschedOperand *operand = &schedule->operands.data[step->first_operand + i];
        const GschedPlace *place = operand->place != GSCHED_NONE ? &schedule->places.data[operand->place] : NULL;
        GschedRole role = place != NULL && place->arena == GSCHED_NONE ? program->problem.roots.data[place->root].role
                                                                       : GSCHED_ROLE_TEMPORARY;

        if (role == GSCHED_ROLE_INPUT)
          g_string_append_printf (dot, "  t%u -> s%td%s;\n", place->root, step - schedule->steps.data,
                                  (operand->access & GSCHED_ACCESS_WRITE) ? " [dir=both]" : "");
        if (role == GSCHED_ROLE_OUTPUT && (operand->access & GSCHED_ACCESS_WRITE))
          g_string_append_printf (dot, "  s%td -> t%u;\n", step - schedule->steps.data, place->root);
      }
}

char *
gsched_plan_dot_write (const GschedCompilation *compilation)
{
  GString *dot = g_string_new (
      "strict digraph plan {\n"
      "  graph [fontname=\"sans-serif\", fontsize=10, labeljust=l, newrank=true, ranksep=0.22, nodesep=0.18];\n"
      "  node [fontname=\"sans-serif\", fontsize=10, shape=box, style=\"rounded,filled\", fillcolor=white, "
      "height=0.28];\n"
      "  edge [arrowsize=0.6, color=\"#555555\"];\n");
  GschedLists sources = gsched_steps_find_sources (compilation->schedule);

  for (guint device = 0; device < compilation->model->n_devices; device++)
    append_device (dot, compilation, device);
  append_ports (dot, compilation);
  for (guint32 step = 0; step < compilation->schedule->steps.len; step++)
    GSCHED_EACH_IN (at, &sources, step)
      g_string_append_printf (dot, "  s%u -> s%u;\n", sources.list.data[at], step);
  g_free (sources.first);
  gsched_vector_clear (&sources.list);
  return g_string_free (g_string_append (dot, "}\n"), FALSE);
}
