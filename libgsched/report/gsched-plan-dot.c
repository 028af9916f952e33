/* Draws a plan in Graphviz's language: a cluster for each device, and within it one for each chunk.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-plan-dot.h"

#include "report/gsched-steps.h"

/* Of a label, so that long names and large fused nodes do not widen the whole picture. */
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
      else if (character == '"' || character == '\\')
        g_string_append_printf (dot, "\\%c", (char) character);
      else
        g_string_append_unichar (dot, character);
    }
}

/* A fused node has a line for each operator in it. */
static void
append_parts (GString *dot, const GschedProgram *program, const GschedAction *action)
{
  for (guint32 i = 0; i < MIN (action->n_parts, MAX_LINES); i++)
    {
      gboolean stands_for_rest = i + 1 == MAX_LINES && action->n_parts > MAX_LINES;

      if (i > 0)
        g_string_append (dot, "\\n");
      append_text (dot, stands_for_rest ? "…" : program->parts.data[action->first_part + i]);
    }
}

static void
append_step (GString *dot, const GschedCompilation *compilation, guint32 index)
{
  const GschedProgram *program = compilation->program;
  const GschedStep *step = &compilation->schedule->steps.data[index];
  const GschedAction *action = &program->actions.data[step->node];
  g_autofree char *name = gsched_step_dup_name (program, compilation->schedule, step, NULL);
  g_autofree char *conversion = gsched_step_describe_conversion (program, compilation->schedule, step);
  gboolean is_graph_node = gsched_step_is_graph_node (program, step);

  g_string_append_printf (dot, "      s%u [id=\"step%u\", label=\"", index, index);
  if (is_graph_node && action->n_parts > 1)
    append_parts (dot, program, action);
  else
    append_text (dot, name);
  if (conversion != NULL)
    g_string_append_printf (dot, "\\n%s", conversion);
  g_string_append (dot, is_graph_node ? "\"];\n" : "\", style=\"rounded,filled,dashed\"];\n");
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
  if (is_open)
    g_string_append (dot, "  }\n");
}

/* Constants are left out, since a network has more of them than nodes. */
static void
append_ports (GString *dot, const GschedCompilation *compilation)
{
  GSCHED_EACH (port, &compilation->program->ports)
    {
      g_autofree char *type = gsched_array_type_to_string (&port->type);

      if (port->constant != NULL)
        continue;
      g_string_append_printf (dot, "  t%u [shape=ellipse, style=solid, label=\"", port->root);
      append_text (dot, port->name);
      g_string_append_printf (dot, "\\n%s\"];\n", type);
    }
}

/* The edges between one step and the inputs and outputs that it uses. */
static void
append_port_edges (GString *dot, const GschedCompilation *compilation, guint32 index)
{
  const GschedSchedule *schedule = compilation->schedule;
  const GschedStep *step = &schedule->steps.data[index];

  if (step->kind == GSCHED_STEP_POISON)
    return;

  for (guint32 i = 0; i < step->n_operands; i++)
    {
      const GschedOperand *operand = &schedule->operands.data[step->first_operand + i];
      gboolean writes = (operand->access & GSCHED_ACCESS_WRITE) != 0;
      guint32 root;
      GschedRole role;

      if (operand->place == GSCHED_NONE || schedule->places.data[operand->place].arena != GSCHED_NONE)
        continue;

      root = schedule->places.data[operand->place].root;
      role = compilation->program->problem.roots.data[root].role;
      if (role == GSCHED_ROLE_INPUT)
        g_string_append_printf (dot, "  t%u -> s%u%s;\n", root, index, writes ? " [dir=both]" : "");
      else if (role == GSCHED_ROLE_OUTPUT && writes)
        g_string_append_printf (dot, "  s%u -> t%u;\n", index, root);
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
    append_port_edges (dot, compilation, step);
  for (guint32 step = 0; step < compilation->schedule->steps.len; step++)
    GSCHED_EACH_IN (at, &sources, step)
      g_string_append_printf (dot, "  s%u -> s%u;\n", sources.list.data[at], step);

  g_free (sources.first);
  gsched_vector_clear (&sources.list);
  return g_string_free (g_string_append (dot, "}\n"), FALSE);
}
