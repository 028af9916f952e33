/* Building, nesting, reading and saving graphs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/words.h"

static guint
count_nodes (GschedGraph *graph)
{
  return ((GPtrArray *) keep_full (gsched_graph_list_operations (graph), (GDestroyNotify) g_ptr_array_unref))->len;
}

static GschedGraph *
parse (const char *members, GError **error)
{
  return gsched_graph_new_from_json (quoted ("{'gsched': 1, %s}", members), NULL, error);
}

static char *
read_text (GFile *file)
{
  char *text;

  OK (g_file_get_contents (g_file_peek_path (file), &text, NULL, ERROR));
  return keep_full (text, g_free);
}

TEST (a_refused_call_changes_nothing, ONCE)
{
  GschedGraph *other = keep (gsched_graph_new ());
  GschedTensor *foreign = OK (gsched_graph_add_input (other, "f", "u32", NULL, ERROR));
  GschedOperation *first;

  outputs ("y", 4);
  OK (gsched_graph_add_constant (the_graph, "w", "u32", SHAPE (1), bytes_of ("abcd", 4), ERROR));
  first = node ("fill y #first");

  FAILS (gsched_graph_add_input (the_graph, "y", "u32", NULL, ERROR), INVALID, "already has a tensor “y”");
  FAILS (gsched_graph_add_input (the_graph, "x", "u31", NULL, ERROR), INVALID, "Tensor “x”");
  FAILS (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n +"), ERROR), INVALID, "Tensor “x”");
  FAILS (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n", "-2"), ERROR), INVALID, "-2");
  FAILS (gsched_graph_add_input (the_graph, "\xff", "u32", NULL, ERROR), INVALID, "UTF-8");
  FAILS (gsched_graph_add_fill (the_graph, tensor ("y"), GSCHED_INT (0), "first", ERROR), INVALID,
         "already has a node");
  FAILS (gsched_graph_add_fill (the_graph, tensor ("y"), GSCHED_DOUBLE (0.5), "next", ERROR), INVALID, "Node “next”");
  FAILS (gsched_graph_add_fill (the_graph, tensor ("w"), GSCHED_INT (0), "next", ERROR), INVALID, "constant");
  FAILS (gsched_graph_add_copy (the_graph, foreign, tensor ("y"), "next", ERROR), INVALID, "another graph");
  FAILS (gsched_graph_add_copy (the_graph, NULL, tensor ("y"), "next", ERROR), INVALID, "A tensor is needed");
  FAILS (gsched_graph_add_kernel (the_graph, test_kernel ("sum"), (GschedTensor *[]){ tensor ("y") }, 1, "next", ERROR),
         INVALID, "takes 3 arguments");
  FAILS (gsched_operation_add_after (first, first, ERROR), INVALID, "earlier");
  FAILS (gsched_operation_set_cost (first, NULL, -1, ERROR), INVALID, "-1");

  g_assert_cmpuint (count_nodes (the_graph), ==, 1);
  node ("bump y #next");
  assert_ramp (output (submit (compile ()), "y"), 1, 0);
}

TEST (compiling_names_what_is_wrong, ONCE)
{
  static const char *const cases[][2] = {
    { "'tensors': {'y': {'dtype': 'u8', 'shape': [1], 'role': 'output'}}", "Tensor “y”: No node writes it" },
    { "'tensors': {'t': {'dtype': 'u8', 'shape': [1]}}, 'nodes': [{'name': 'early', 'reads': ['t']}, {'fill': 't', "
      "'value': 0}]",
      "Node “early”: It reads “t” before" },
    { "'tensors': {'a': {'dtype': 'u8', 'shape': [1], 'zero': true}, 'b': {'dtype': 'u8', 'shape': [2]}}, 'nodes': "
      "[{'copy': ['a', 'b']}]",
      "the 1 bytes of “a” to the 2" },
    { "'tensors': {'v': {'view': 'a', 'offset': 3, 'shape': [2]}, 'a': {'dtype': 'u8', 'shape': [4], 'zero': true}}",
      "Tensor “v”: 2 elements from element 3" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    FAILS (gsched_context_compile (the_context (), KEEP (parse (cases[i][0], ERROR)), NULL, NULL, ERROR), INVALID,
           cases[i][1]);

  inputs ("x", 4);
  outputs ("y", 5);
  launch (test_kernel ("affine"), "x y a=1 #odd");
  FAILS (try_compile (ERROR), INVALID, "Node “odd”: It needs a size");
  OK (gsched_operation_set_size (gsched_graph_get_operation (the_graph, "odd", NULL), STRINGS ("4"), ERROR));
  FAILS (try_compile (ERROR), INVALID, "“b” has no value");
}

TEST (wrong_files_name_the_place_and_the_cause, ONCE)
{
  static const char *const cases[][2] = {
    { "'node': []", "“node” is unknown" },
    { "'tensors': []", "“tensors”: An object is needed, and a list" },
    { "'tensors': {'a': {'shape': []}}", "Tensor “a”: The key “dtype” is missing" },
    { "'tensors': {'a': {'dtype': 'u8', 'shape': [1.5]}}", "Tensor “a”" },
    { "'tensors': {'a': {'dtype': 'u8', 'shape': [], 'role': 'in'}}", "must be one of temporary, input" },
    { "'tensors': {'a': {'view': 'b', 'shape': []}, 'b': {'view': 'a', 'shape': []}}", "view of itself" },
    { "'tensors': {'a': {},\n'a': {}}", "Line 2: the key “a” is given twice" },
    { "'tensors': {'a\\u0000b': {}}", "NUL" },
    { "'kernels': {'k': {}}", "exactly one of" },
    { "'nodes': [{'reads': []}, {}]", "Node 2: It needs one of" },
    { "'nodes': [{'name': 'n', 'reads': [], 'cost_us': -1}]", "Node “n”: “cost_us”" },
    { "'nodes': [\n{'reads': [],}]", "Line 2" },
    { "'nodes': [ // none\n]", "no meaning in JSON" },
    { "'params': {'p': 15.}", "expected a digit, and found “}”" },
    { "'params': {'p': 1 'q': 2}", "expected “,” or “}”" },
    { "'params': {'p\\ud800': 1}", "no character" },
    { "'params': {'p\\u0000': 1}", "holds a NUL" },
    { "'params': {'C:\\p': 1}", "must be doubled" },
    { "'nodes': []} {", "expected the end" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    FAILS (parse (cases[i][0], ERROR), INVALID, cases[i][1]);
  FAILS (parse ("'nodes': [{'reads': [], 'after': ['later']}, {'name': 'later', 'reads': []}]", ERROR), NOT_FOUND,
         "no earlier node");
  FAILS (gsched_graph_new_from_json ("", NULL, ERROR), INVALID, "empty");
  FAILS (gsched_graph_new_from_json (quoted ("{'gsched': 2}"), NULL, ERROR), UNSUPPORTED, "version 2");
  FAILS (gsched_machine_new_from_json (
             quoted ("{'gsched-machine': 1, 'devices': [{'id': 'a', 'kind': 'gpu', 'alignment': 0}]}"), ERROR),
         INVALID, "Device 1");
  FAILS (gsched_machine_new_from_json (
             quoted ("{'gsched-machine': 1, 'devices': [], 'links': [{'from': 'a', 'to': 'b'}]}"), ERROR),
         NOT_FOUND, "Link 1");
}

TEST (the_largest_integers_are_read_exactly, ON_EACH)
{
  GschedGraph *graph = KEEP (parse (quoted ("'tensors': {'y': {'dtype': 'u64', 'shape': [3], 'role': 'output'}}, "
                                            "'nodes': [{'fill': 'y', 'value': 18446744073709551614, 'device': '%s'}]",
                                            the_device),
                                    ERROR));

  g_set_object (&the_graph, graph);
  g_assert_cmpuint (((const guint64 *) contents (output (submit (compile ()), "y")))[2], ==, G_MAXUINT64 - 1);
}

static gboolean
do_nothing (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  return TRUE;
}

TEST (a_saved_graph_loads_whole, ON_GPU)
{
  GFile *file = scratch_file ("saved/graph.json"), *again = scratch_file ("again/graph.json");
  const char *odd = "\"<b>\\\033[1m\né";
  GAsyncResult *done = NULL;
  GschedOperation *first, *last;
  GschedPlan *plan;

  write_file ("lib.glsl", "#define TEN 10u\n", -1);
  OK (gsched_graph_add_param (the_graph, "gain", GSCHED_INT (2), ERROR));
  OK (gsched_graph_add_constant (the_graph, "w", "u32", SHAPE (128), bytes_of (contents (ramp (128, 0, 1)), 512),
                                 ERROR));
  view ("high", "w", 64, 64);
  temporaries (odd, 64);
  outputs ("y", 64);
  OK (gsched_tensor_start_as_zeros (tensor (odd), ERROR));
  first = launch (KEEP (gsched_kernel_new_from_spirv ("same", test_kernel_spirv ("affine"), ERROR)),
                  quoted ("high y a=gain b=0"));
  node ("sum %s y y", odd);
  last = launch (
      KEEP (gsched_kernel_new_from_glsl_full ("same",
                                              GLSL_HEAD "#include \"lib.glsl\"\nlayout (constant_id = 4) const uint C "
                                                        "= 0u; layout (binding = 0) buffer Y { uint y[]; };\n"
                                                        "void main () { y[gl_GlobalInvocationID.x] += TEN + D + C; }",
                                              STRINGS ("D=7u", "FLAG", "D=100u", "FLAG"), scratch_file ("."), ERROR)),
      "y");
  OK (gsched_operation_set_constant (last, "C", GSCHED_TEXT ("gain * 500"), ERROR));
  OK (gsched_operation_set_cost (last, "gpu0", 2.5, ERROR));
  OK (gsched_operation_add_after (last, first, ERROR));
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  OK (g_file_delete (scratch_file ("lib.glsl"), NULL, ERROR));

  gsched_graph_new_from_file_async (file, NULL, store_result, &done);
  ITERATE_UNTIL (done != NULL);
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file_finish (done, ERROR)));
  OK (gsched_graph_save (the_graph, again, NULL, ERROR));
  g_assert_cmpstr (read_text (again), ==, read_text (file));
  g_assert_null (strchr (read_text (file), '\033'));
  plan = compile ();
  assert_ramp (output (submit (plan), "y"), 1238, 2);

  callback ("y", "", do_nothing, NULL);
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
  FAILS (gsched_plan_submit (compile (), ERROR), INVALID, "opaque");
}

TEST (a_graph_can_be_added_into_another_twice, ON_EACH)
{
  GschedGraph *part = keep (g_object_ref (the_graph));
  GschedPlan *plan;
  GschedRun *done;

  OK (gsched_graph_add_param (part, "gain", GSCHED_INT (2), ERROR));
  OK (gsched_graph_add_input (part, "in", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_temporary (part, "t", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_output (part, "out", "u32", STRINGS ("n"), ERROR));
  outputs ("seen", 1);
  node ("affine in t a=gain b=n #scale");
  node ("sum t out out");
  node ("count in seen");

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("x", 10);
  temporaries ("middle", 10);
  outputs ("y", 10);
  node ("fill y value=999");
  FAILS (gsched_graph_add_graph (the_graph, "one", part, STRINGS ("t"), (GschedTensor *[]){ tensor ("x") }, 1, ERROR),
         INVALID, "Part “one”: “t” is neither");
  OK (gsched_graph_add_graph (the_graph, "one", part, STRINGS ("in", "out"),
                              (GschedTensor *[]){ tensor ("x"), tensor ("middle") }, 2, ERROR));
  OK (gsched_graph_add_graph (the_graph, "two", part, STRINGS ("in", "out"),
                              (GschedTensor *[]){ tensor ("middle"), tensor ("y") }, 2, ERROR));
  FAILS (gsched_graph_add_graph (the_graph, "two", part, NULL, NULL, 0, ERROR), INVALID, "already has");
  FAILS (gsched_graph_add_graph (the_graph, "in_place", part, STRINGS ("in", "out"),
                                 (GschedTensor *[]){ tensor ("y"), tensor ("y") }, 2, ERROR),
         INVALID, "“out” starts as zeros, so “y” cannot be both");
  g_assert_cmpuint (count_nodes (the_graph), ==, 9);

  plan = compile ();
  feed (plan, "x", 0, 1);
  OK (gsched_plan_set_param (plan, "two.gain", GSCHED_INT (3), ERROR));
  OK (gsched_plan_set_param (plan, "two.scale.b", GSCHED_INT (1), ERROR));
  done = submit (plan);
  assert_ramp (output (done, "y"), 31, 6);
  assert_ramp (output (done, "one.seen"), 10, 0);
}

TEST (a_port_must_have_its_tensors_shape, ONCE)
{
  GschedGraph *part = keep (g_object_ref (the_graph));
  GFile *file = scratch_file ("whole.json");
  const char *reshaped = quoted ("{'gsched': 1, 'nodes': [], 'tensors': {'x': {'dtype': 'u8', 'shape': [4]},"
                                 "'v': {'view': 'x', 'shape': [2, 2], 'whole': true}}}");

  inputs ("in", 4);
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("x", 5);
  OK (gsched_graph_add_graph (the_graph, "part", part, STRINGS ("in"), (GschedTensor *[]){ tensor ("x") }, 1, ERROR));
  FAILS (try_compile (ERROR), INVALID, "Tensor “part.in”: u32 [4] is needed, and u32 [5]");

  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
  FAILS (try_compile (ERROR), INVALID, "Tensor “part.in”: u32 [4] is needed, and u32 [5]");
  FAILS (gsched_graph_new_from_json (reshaped, NULL, ERROR), INVALID, "as many dimensions as “x”");
}

TEST (tensors_and_operations_may_outlive_their_graph, ONCE)
{
  GschedOperation *operation;
  GschedTensor *part;

  outputs ("y", 4);
  view ("part", "y", 0, 2);
  part = keep (g_object_ref (tensor ("part")));
  operation = keep (g_object_ref (node ("bump part")));
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  g_assert_cmpstr (gsched_tensor_get_name (part), ==, "part");
  g_assert_null (gsched_tensor_get_base (part));
  FAILS (gsched_operation_set_param (operation, "a", GSCHED_INT (1), ERROR), INVALID, "still exists");
}

TEST (a_loaded_graph_has_one_object_for_each_tensor_and_node, ONCE)
{
  GschedGraph *graph = OK (parse ("'tensors': {'y': {'dtype': 'u32', 'shape': [4], 'role': 'output'},"
                                  " 'part': {'view': 'y', 'shape': [2]}},"
                                  " 'nodes': [{'name': 'clear', 'fill': 'part', 'value': 0}]",
                                  ERROR));
  GschedOperation *clear = OK (gsched_graph_get_operation (graph, "clear", ERROR));
  g_autoptr (GPtrArray) results = gsched_operation_list_results (clear);
  GschedTensor *base = gsched_tensor_get_base (results->pdata[0]);
  g_autoptr (GPtrArray) tensors = gsched_graph_list_tensors (graph);
  g_autoptr (GPtrArray) operations = gsched_graph_list_operations (graph);

  g_assert_true (tensors->pdata[0] == base && tensors->pdata[1] == results->pdata[0]);
  g_assert_true (operations->pdata[0] == clear);
  g_assert_true (gsched_tensor_get_graph (base) == graph);

  /* The graph holds them for as long as it has them, and no longer. */
  g_object_add_weak_pointer (G_OBJECT (clear), (gpointer *) &clear);
  g_object_add_weak_pointer (G_OBJECT (base), (gpointer *) &base);
  OK (gsched_graph_retract (graph, clear, ERROR));
  g_assert_null (clear);
  g_assert_nonnull (base);
  g_object_unref (graph);
  g_assert_null (base);
}

#define N_READERS 4
#define N_SHARED_NODES 1000

/* One of several threads that read one graph. */
typedef struct
{
  GschedGraph *graph;
  gint *n_started;
  GPtrArray *tensors;
  GPtrArray *operations;
  GschedPlan *plan;
  GschedContext *context;
} Reader;

static gpointer
read_graph (gpointer data)
{
  Reader *reader = data;

  g_atomic_int_inc (reader->n_started);
  while (g_atomic_int_get (reader->n_started) < N_READERS)
    g_thread_yield ();

  reader->tensors = gsched_graph_list_tensors (reader->graph);
  reader->operations = gsched_graph_list_operations (reader->graph);
  reader->plan = gsched_context_compile (reader->context, reader->graph, NULL, NULL, NULL);
  return NULL;
}

/* It is loaded, so none of its tensors and nodes has an object yet. */
static GschedGraph *
load_fills (guint count)
{
  g_autoptr (GString) tensors = g_string_new (NULL);
  g_autoptr (GString) nodes = g_string_new (NULL);

  for (guint i = 0; i < count; i++)
    {
      const char *comma = i > 0 ? ", " : "";

      g_string_append_printf (tensors, "%s't%u': {'dtype': 'u32', 'shape': [1], 'role': 'output'}", comma, i);
      g_string_append_printf (nodes, "%s{'name': 'n%u', 'fill': 't%u', 'value': 1}", comma, i, i);
    }
  return OK (gsched_graph_new_from_json (
      quoted ("{'gsched': 1, 'tensors': {%s}, 'nodes': [%s]}", tensors->str, nodes->str), NULL, ERROR));
}

TEST (threads_that_read_one_graph_get_the_same_objects, ONCE)
{
  g_autoptr (GschedContext) context = OK (gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, ERROR));
  g_autoptr (GschedGraph) graph = load_fills (N_SHARED_NODES);
  Reader readers[N_READERS];
  GThread *threads[N_READERS];
  gint n_started = 0;

  for (guint i = 0; i < N_READERS; i++)
    {
      readers[i] = (Reader){ .graph = graph, .context = context, .n_started = &n_started };
      threads[i] = g_thread_new ("reader", read_graph, &readers[i]);
    }
  for (guint i = 0; i < N_READERS; i++)
    g_thread_join (threads[i]);

  for (guint i = 0; i < N_READERS; i++)
    {
      g_autoptr (GPtrArray) tensors = readers[i].tensors;
      g_autoptr (GPtrArray) operations = readers[i].operations;
      g_autoptr (GschedPlan) plan = readers[i].plan;

      g_assert_nonnull (plan);
      g_assert_cmpuint (tensors->len, ==, N_SHARED_NODES);
      g_assert_cmpuint (operations->len, ==, N_SHARED_NODES);
      for (guint j = 0; j < N_SHARED_NODES; j++)
        {
          GschedTensor *tensor = tensors->pdata[j];
          GschedOperation *operation = operations->pdata[j];

          g_assert_true (gsched_graph_get_tensor (graph, gsched_tensor_get_name (tensor), NULL) == tensor);
          g_assert_true (gsched_graph_get_operation (graph, gsched_operation_get_name (operation), NULL) == operation);
        }
    }
}
