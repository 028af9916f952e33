/* Building, checking, nesting and saving graphs that have loops, conditions and sizes from tensors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "base/gsched-control.h"
#include "graph/gsched-graph-analysis.h"
#include "support/words.h"

#define KERNELS                                                                                                        \
  "'kernels': {'k': {'source': '#version 450\\nlayout (local_size_x = 1) in;\\n"                                       \
  "layout (binding = 0) buffer B { uint b[]; };\\nvoid main () { b[gl_GlobalInvocationID.x]++; }'}}"
#define TENSORS                                                                                                        \
  "'tensors': {'f': {'dtype': 'u32', 'shape': [1], 'role': 'input'}, 'x': {'dtype': 'u32', 'shape': [4], 'role': "     \
  "'input'}, 'real': {'dtype': 'f32', 'shape': [1], 'role': 'input'}, 't': {'dtype': 'u32', 'shape': [4], 'role': "    \
  "'%s'}}"

static GschedGraph *
load (const char *role, const char *nodes, GError **error)
{
  return gsched_graph_new_from_json (quoted ("{'gsched': 1, " KERNELS ", " TENSORS ", 'nodes': [%s]}", role, nodes),
                                     NULL, error);
}

static guint
count_operations (void)
{
  return the_graph->def->nodes.len;
}

static GschedOperation *
begin_repeat (const char *count, const char *name)
{
  return OK (gsched_graph_begin_repeat (the_graph, count, NULL, NULL, name, ERROR));
}

static char *
save_to_text (GschedGraph *graph)
{
  GFile *file = scratch_file ("graph.json");
  char *text = NULL;

  OK (gsched_graph_save (graph, file, NULL, ERROR));
  OK (g_file_load_contents (file, NULL, &text, NULL, NULL, ERROR));
  return keep_full (text, g_free);
}

TEST (bad_files_name_the_node, ONCE)
{
  static const char *const cases[][2] = {
    { "'repeat': 2, 'while': 'x', 'nodes': []", "Its flag “x” has 4 elements" },
    { "'if': 'x', 'nodes': []", "Its flag “x” has 4 elements" },
    { "'repeat': 2.5, 'nodes': []", "Its count: " },
    { "'repeat': -1, 'nodes': []", "Its count: " },
    { "'repeat': 4294967296, 'nodes': []", "Its count is 4294967296" },
    { "'repeat': true, 'nodes': []", "“repeat”: Its count must be" },
    { "'repeat': [2], 'nodes': []", "“repeat”: Its count must be" },
    { "'repeat': null, 'nodes': []", "“repeat”: Its count must be" },
    { "'repeat': 2, 'index': 'real', 'nodes': []", "Its index “real” is f32" },
    { "'repeat': 2, 'index': 'x', 'nodes': []", "Its index “x” has 4 elements" },
    { "'while': 'f', 'nodes': []", "A loop needs “repeat”" },
    { "'else': [], 'nodes': []", "It has “else”, so it needs “if”" },
    { "'nodes': []", "It has “nodes”" },
    { "'repeat': 2, 'nodes': 3", "“nodes”" },
    { "'if': 'f', 'nodes': [], 'else': [{'fill': 't', 'value': 0}, {}]", "Node 2 of its “else”: " },
    { "'kernel': 'k', 'args': ['x'], 'size_from': 'real'", "Its size comes from “real”, which is f32" },
    { "'kernel': 'k', 'args': ['x'], 'size_from': 'x'", "Its size comes from “x”, which has 4 elements" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *nested = g_strdup_printf ("{'repeat': 1, 'nodes': [{'name': 'bad', %s}]}", cases[i][0]);
      g_autofree char *message = g_strconcat ("Node “bad”: ", cases[i][1], NULL);

      FAILS (load ("temporary", nested, ERROR), INVALID, message);
    }
  FAILS (load ("temporary", "{'name': 'c', 'if': 'g', 'nodes': []}", ERROR), NOT_FOUND, "Node “c”: “if”: ");
  FAILS (load ("temporary", "{'name': 'l', 'repeat': 2, 'nodes': [{'fill': 't', 'value': 0, 'after': ['l']}]}", ERROR),
         INVALID, "cannot come after “l”");
}

static GschedGraph *
load_nested (guint depth, GError **error)
{
  g_autoptr (GString) nodes = g_string_new (NULL);

  for (guint level = 1; level <= depth; level++)
    g_string_append_printf (nodes, "{'name': 'level%u', 'repeat': 1, 'nodes': [", level);
  g_string_append (nodes, "{'kernel': 'k', 'args': ['t'], 'size': [4]}");
  for (guint level = 1; level <= depth; level++)
    g_string_append (nodes, "]}");
  return load ("output", nodes->str, error);
}

TEST (nesting_has_a_limit, ON_CPU)
{
  const char *text = save_to_text (keep (OK (load_nested (GSCHED_MAX_NESTING, ERROR))));

  KEEP (gsched_graph_new_from_json (text, NULL, ERROR));
  FAILS (load_nested (GSCHED_MAX_NESTING + 1, ERROR), UNSUPPORTED,
         "Node “level33”: Loops and conditions nest at most 32");

  outputs ("y", 4);
  for (guint level = 0; level < GSCHED_MAX_NESTING; level++)
    begin_repeat (level % 16 == 0 ? "3" : "1", NULL);
  FAILS (gsched_graph_begin_repeat (the_graph, "1", NULL, NULL, "deep", ERROR), UNSUPPORTED, "Node “deep”");
  node ("bump y");
  for (guint level = 0; level < GSCHED_MAX_NESTING; level++)
    OK (gsched_graph_end_repeat (the_graph, ERROR));
  assert_ramp (output (run (compile ()), "y"), 9, 0);
}

#define WRITE "{'fill': 't', 'value': 1}"
#define READ "{'name': 'r', 'copy': ['t', 'x']}"
#define UPDATE "{'name': 'r', 'kernel': 'k', 'args': ['t']}"
#define IF(then, otherwise) "{'if': 'f', 'nodes': [" then "], 'else': [" otherwise "]}"
#define REPEAT(count, body) "{'repeat': " count ", 'nodes': [" body "]}"
#define WHILE(body) "{'repeat': 3, 'while': 'f', 'nodes': [" body "]}"

TEST (a_tensor_is_written_on_every_path_or_starts_as_zeros, ONCE)
{
  static const struct
  {
    const char *role;
    const char *nodes;
    gboolean needs_zeros;
    const char *message;
  } cases[] = {
    { "temporary", IF (WRITE, WRITE) "," READ },
    { "temporary", IF (WRITE "," READ, "") },
    { "temporary", WRITE "," IF (WRITE, "") "," READ },
    { "temporary", IF (WRITE, "") "," WRITE "," READ },
    { "output", IF (IF (WRITE, WRITE), REPEAT ("1", WRITE)) },
    { "temporary", REPEAT ("2", WRITE) "," READ },
    { "temporary", WHILE (WRITE "," READ) },
    { "temporary", WHILE (WRITE) "," READ, TRUE },
    { "temporary", REPEAT ("0", WRITE) "," READ, TRUE },
    { "output", REPEAT ("'n'", WRITE), TRUE },
    { "output", IF (UPDATE, ""), TRUE },
    { "output", IF (WRITE, UPDATE), TRUE },
    { "temporary", IF (WRITE, "") "," READ,
      .message = "Node “r”: It reads “t”, which only one branch of “if#1” writes" },
    { "temporary", IF ("", WRITE) "," UPDATE, .message = "only one branch of “if#1”" },
    { "temporary", IF (WRITE, READ), .message = "only one branch of “if#1”" },
    { "temporary", IF (WRITE, IF (WRITE, "")) "," READ, .message = "only one branch of “if#3”" },
    { "temporary", IF (WRITE, "") "," WHILE (WRITE) "," READ, .message = "only one branch of “if#1”" },
    { "temporary", REPEAT ("2", READ "," WRITE), .message = "Node “r”: It reads “t” before any node" },
    { "output", WHILE (READ "," WRITE), .message = "Node “r”: It reads “t” before any node" },
    { "output", IF (WRITE, ""), .message = "Node “if#1”: Only one of its branches writes the output “t”" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GschedGraph) graph = OK (load (cases[i].role, cases[i].nodes, ERROR));
      guint8 needs_zeros[4] = { 0 };

      g_test_message ("%s", cases[i].nodes);
      if (cases[i].message != NULL)
        {
          FAILS (gsched_graph_def_check_writes (graph->def, NULL, ERROR), INVALID, cases[i].message);
          continue;
        }
      OK (gsched_graph_def_check_writes (graph->def, needs_zeros, ERROR));
      g_assert_cmpint (needs_zeros[3], ==, cases[i].needs_zeros);
    }
}

TEST (begins_and_ends_must_match, ON_CPU)
{
  GschedGraph *whole = keep (gsched_graph_new ());
  GAsyncResult *result = NULL;
  GschedOperation *loop;

  inputs ("f", 1);
  FAILS (gsched_graph_end_repeat (the_graph, ERROR), INVALID, "No loop is open");
  FAILS (gsched_graph_begin_else (the_graph, ERROR), INVALID, "No condition is open");
  FAILS (gsched_graph_retract_block (the_graph, ERROR), INVALID, "is open");
  FAILS (gsched_graph_begin_repeat (the_graph, NULL, tensor ("f"), NULL, "l", ERROR), INVALID,
         "Node “l”: A loop needs");
  FAILS (gsched_graph_begin_repeat (the_graph, "2 +", NULL, NULL, "l", ERROR), INVALID, "Node “l”: Its count");
  FAILS (gsched_graph_begin_if (the_graph, NULL, "c", ERROR), INVALID, "Node “c”: A tensor is needed");
  FAILS (gsched_graph_begin_if (whole, tensor ("f"), "c", ERROR), INVALID, "another graph");
  g_assert_cmpuint (count_operations (), ==, 0);

  loop = begin_repeat ("2", "l");
  FAILS (gsched_operation_set_cost (loop, NULL, 1, ERROR), INVALID, "Node “l”");
  FAILS (gsched_operation_set_size_from (loop, tensor ("f"), ERROR), INVALID, "Node “l”: Only a kernel");
  FAILS (gsched_graph_end_if (the_graph, ERROR), INVALID, "Node “l”");
  g_assert_true (gsched_operation_get_parent (OK (gsched_graph_begin_if (the_graph, tensor ("f"), "c", ERROR))) ==
                 loop);
  OK (gsched_graph_begin_else (the_graph, ERROR));
  FAILS (gsched_graph_begin_else (the_graph, ERROR), INVALID, "Node “c”");
  FAILS (gsched_graph_end_repeat (the_graph, ERROR), INVALID, "Node “c”");
  OK (gsched_graph_end_if (the_graph, ERROR));

  FAILS (try_compile (ERROR), INVALID, "Node “l”: This loop has begun and not ended");
  FAILS (gsched_graph_save (the_graph, scratch_file ("open.json"), NULL, ERROR), INVALID, "Node “l”");
  FAILS (gsched_graph_add_graph (whole, "part", the_graph, NULL, NULL, 0, ERROR), INVALID, "Node “l”");
  gsched_context_compile_async (the_context (), the_graph, NULL, NULL, store_result, &result);
  ITERATE_UNTIL (result != NULL);
  FAILS (gsched_context_compile_finish (the_context (), result, ERROR), INVALID, "Node “l”");
}

TEST (a_flag_with_a_named_length_is_checked_when_compiled, ON_CPU)
{
  GschedTensor *flag = OK (gsched_graph_add_input (the_graph, "f", "u8", STRINGS ("n"), ERROR));
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  OK (gsched_graph_begin_if (the_graph, flag, "c", ERROR));
  OK (gsched_graph_end_if (the_graph, ERROR));
  OK (gsched_plan_options_set_dim (options, "n", 2, ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), INVALID,
         "Node “c”: Its flag “f” has 2 elements");
}

TEST (taking_back_restores_the_graph, ONCE)
{
  GschedOperation *condition;
  const char *before;

  inputs ("x", 4);
  inputs ("f", 1);
  condition = OK (gsched_graph_begin_if (the_graph, tensor ("f"), "c", ERROR));
  node ("bump x");
  OK (gsched_graph_end_if (the_graph, ERROR));
  before = save_to_text (the_graph);
  FAILS (gsched_graph_retract_tensor (the_graph, tensor ("f"), ERROR), INVALID, "“f” is used by “c”");

  OK (gsched_graph_retract (the_graph, begin_repeat ("2", NULL), ERROR));
  OK (gsched_graph_resume_if (the_graph, condition, ERROR));
  temporaries ("t", 4);
  begin_repeat ("2", NULL);
  node ("copy x t");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  OK (gsched_graph_retract_block (the_graph, ERROR));
  g_assert_cmpstr (save_to_text (the_graph), ==, before);

  OK (gsched_graph_resume_if (the_graph, condition, ERROR));
  g_assert_true (gsched_operation_get_parent (node ("bump x")) == condition);
  OK (gsched_graph_end_if (the_graph, ERROR));
  FAILS (gsched_graph_resume_if (the_graph, condition, ERROR), INVALID, "Node “c”: It has an “else” already");
  g_assert_null (gsched_operation_get_parent (node ("bump x")));
  FAILS (gsched_graph_resume_if (the_graph, condition, ERROR), INVALID, "must directly follow");
}

TEST (a_saved_file_shows_the_nesting, ONCE)
{
  const char *nodes = "{'name': 'l', 'repeat': 'n + 1', 'while': 'real', 'index': 'f', 'device': 'gpu', 'nodes': ["
                      "{'name': 'c', 'if': 'f', 'nodes': [], 'else': ["
                      "{'name': 'a', 'kernel': 'k', 'args': ['t'], 'size': [4], 'size_from': 'f'}]}]},"
                      "{'name': 'e', 'repeat': 0, 'after': ['a'], 'nodes': []}";
  const char *text = save_to_text (keep (OK (load ("output", nodes, ERROR))));
  g_autoptr (JsonNode) saved = OK (json_from_string (text, ERROR));
  g_autoptr (JsonNode) given = OK (json_from_string (quoted ("[%s]", nodes), ERROR));

  g_assert_true (json_node_equal (json_object_get_member (json_node_get_object (saved), "nodes"), given));
  g_assert_nonnull (strstr (text, quoted ("\n        {'name': 'c'")));
  g_assert_cmpstr (save_to_text (KEEP (gsched_graph_new_from_json (text, NULL, ERROR))), ==, text);
}

TEST (a_part_in_a_loop_starts_afresh_in_each_round, ON_CPU)
{
  GschedGraph *part = keep (g_object_ref (the_graph));

  /* out = in + 3, by way of a temporary that counts from zero. */
  inputs ("in", 4);
  outputs ("out", 4);
  temporaries ("t", 4);
  begin_repeat ("3", "l");
  node ("bump t");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  node ("sum in t out");

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y", 4);
  temporaries ("next", 4);
  node ("fill y value=1");
  begin_repeat ("4", "outer");
  OK (gsched_graph_add_graph (the_graph, "p", part, STRINGS ("in", "out"),
                              (GschedTensor *[]){ tensor ("y"), tensor ("next") }, 2, ERROR));
  g_assert_cmpstr (gsched_operation_get_name (gsched_operation_get_parent (node ("copy next y"))), ==, "outer");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  assert_ramp (output (run (compile ()), "y"), 13, 0);
}
