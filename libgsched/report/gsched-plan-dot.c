/* Draws a plan in Graphviz's language: a cluster for each device, and within it one for each chunk. A
 * loop's body and a condition's branch are clusters too, which hold the same for their own steps.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-plan-dot.h"

#include "report/gsched-outline.h"
#include "report/gsched-steps.h"

/* Of a label, so that long names and large fused nodes do not widen the whole picture. */
#define MAX_LINE_LENGTH 40
#define MAX_LINES 5

/* A level is the inside of a block. Level 0 is what lies in no block, and the others follow the outline. */
typedef struct
{
  GString *dot;
  const GschedCompilation *compilation;
  const GschedOutline *outline;
  GschedLists steps;  /* by level, without the loops, which their clusters stand for */
  GschedLists blocks; /* by level */
} Drawing;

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

static guint32
get_level (guint32 block)
{
  return block == GSCHED_NONE ? 0 : block + 1;
}

static void
sort_into_levels (Drawing *drawing)
{
  const GschedSchedule *schedule = drawing->compilation->schedule;
  const GschedOutline *outline = drawing->outline;
  GschedIndices pairs = { 0 };

  for (guint32 step = 0; step < schedule->steps.len; step++)
    if (schedule->steps.data[step].kind != GSCHED_STEP_LOOP)
      gsched_pairs_add (&pairs, get_level (outline->step_blocks[step]), step);
  gsched_lists_from_pairs (&drawing->steps, outline->blocks.len + 1, &pairs);

  pairs.len = 0;
  for (guint32 block = 0; block < outline->blocks.len; block++)
    gsched_pairs_add (&pairs, get_level (outline->blocks.data[block].parent), block);
  gsched_lists_from_pairs (&drawing->blocks, outline->blocks.len + 1, &pairs);
  gsched_vector_clear (&pairs);
}

/* Graphviz merges clusters of one name, and a device or a chunk may appear on several levels. */
static void
append_cluster_name (GString *dot, const char *kind, guint32 index, guint32 level)
{
  g_string_append_printf (dot, "subgraph cluster_%s%u", kind, index);
  if (level > 0)
    g_string_append_printf (dot, "_in%u", level - 1);
  g_string_append (dot, " {\n");
}

static void
open_device (const Drawing *drawing, guint32 level, guint device)
{
  static const char *const colours[] = { "#fdf0d5", "#dcebfb", "#dff3e3", "#efe2f7", "#fbe1df" };
  GString *dot = drawing->dot;

  append_cluster_name (g_string_append (dot, "  "), "device", device, level);
  g_string_append_printf (dot, "    style=filled; color=\"%s\"; label=\"", colours[device % G_N_ELEMENTS (colours)]);
  append_text (dot, drawing->compilation->model->ids[device]);
  g_string_append (dot, "\";\n");
}

static void
append_device (const Drawing *drawing, guint32 level, guint device)
{
  GString *dot = drawing->dot;
  guint32 open_chunk = GSCHED_NONE;

  GSCHED_EACH_IN (at, &drawing->steps, level)
    {
      guint32 index = drawing->steps.list.data[at];
      const GschedStep *step = &drawing->compilation->schedule->steps.data[index];

      if (gsched_queue_device (step->queue) != device)
        continue;
      if (open_chunk == GSCHED_NONE)
        open_device (drawing, level, device);
      else if (step->chunk != open_chunk)
        g_string_append (dot, "    }\n");

      if (step->chunk != open_chunk)
        {
          append_cluster_name (g_string_append (dot, "    "), "chunk", step->chunk, level);
          g_string_append_printf (dot, "      style=dashed; color=\"#888888\"; label=\"chunk %u, %s\";\n", step->chunk,
                                  gsched_queue_kind_name (gsched_queue_kind (step->queue)));
        }
      open_chunk = step->chunk;
      append_step (dot, drawing->compilation, index);
    }
  if (open_chunk != GSCHED_NONE)
    g_string_append (dot, "    }\n  }\n");
}

static void append_level (const Drawing *drawing, guint32 level);

static void
append_block (const Drawing *drawing, guint32 index)
{
  const GschedOutlineBlock *block = &drawing->outline->blocks.data[index];
  g_autofree char *heading = gsched_outline_block_dup_heading (block);
  GString *dot = drawing->dot;

  g_string_append_printf (dot, "  subgraph cluster_block%u {\n    style=\"rounded,bold\"; color=\"%s\"; label=\"",
                          index, block->is_loop ? "#1c71d8" : "#c64600");
  append_text (dot, heading);
  g_string_append (dot, "\";\n");
  append_level (drawing, get_level (index));

  /* This comes last, since a cluster inherits what was set before it. */
  if (block->is_loop)
    g_string_append_printf (dot, "    id=\"step%u\";\n", drawing->outline->node_steps[block->node]);
  g_string_append (dot, "  }\n");
}

static void
append_level (const Drawing *drawing, guint32 level)
{
  for (guint device = 0; device < drawing->compilation->model->n_devices; device++)
    append_device (drawing, level, device);
  GSCHED_EACH_IN (at, &drawing->blocks, level)
    append_block (drawing, drawing->blocks.list.data[at]);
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

  if (step->kind == GSCHED_STEP_POISON || step->kind == GSCHED_STEP_LOOP)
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

/* Whether the step is a test that gives its readers nothing but their predicate. */
static gboolean
only_decides (const GschedCompilation *compilation, guint32 index)
{
  const GschedStep *step = &compilation->schedule->steps.data[index];

  if (step->kind != GSCHED_STEP_NODE || compilation->program->actions.data[step->node].kind != GSCHED_COMMAND_TEST)
    return FALSE;
  return compilation->schedule->operands.data[step->first_operand + GSCHED_TEST_INDEX].size == 0;
}

/* Every step of a block follows its test, but an edge to those that start the block says enough. */
static void
append_source_edges (const Drawing *drawing, const GschedLists *sources, guint32 step)
{
  const guint32 *blocks = drawing->outline->step_blocks;
  gboolean starts_block = TRUE;

  GSCHED_EACH_IN (at, sources, step)
    if (blocks[sources->list.data[at]] == blocks[step] && !only_decides (drawing->compilation, sources->list.data[at]))
      starts_block = FALSE;

  GSCHED_EACH_IN (at, sources, step)
    {
      guint32 source = sources->list.data[at];

      if (!only_decides (drawing->compilation, source))
        g_string_append_printf (drawing->dot, "  s%u -> s%u;\n", source, step);
      else if (starts_block)
        g_string_append_printf (drawing->dot, "  s%u -> s%u [style=dashed];\n", source, step);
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
  g_auto (GschedLists) sources = gsched_steps_find_sources (compilation->schedule);
  g_auto (GschedOutline) outline = gsched_outline_make (compilation);
  Drawing drawing = { .dot = dot, .compilation = compilation, .outline = &outline };

  sort_into_levels (&drawing);
  append_level (&drawing, 0);
  append_ports (dot, compilation);

  for (guint32 step = 0; step < compilation->schedule->steps.len; step++)
    append_port_edges (dot, compilation, step);
  for (guint32 step = 0; step < compilation->schedule->steps.len; step++)
    append_source_edges (&drawing, &sources, step);

  gsched_lists_clear (&drawing.steps);
  gsched_lists_clear (&drawing.blocks);
  return g_string_free (g_string_append (dot, "}\n"), FALSE);
}
