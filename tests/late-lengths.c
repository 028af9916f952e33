/* Lengths that the data decides, such as that of NonZero's result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"
#include "support/words.h"

#define INPUT "'x': {'dtype': 'f32', 'shape': ['n'], 'role': 'input'}"
#define OUTPUT(name, dtype, shape) "'" name "': {'dtype': '" dtype "', 'shape': " shape ", 'role': 'output'}"
#define OP(op, args, result) "{'op': '" op "', 'args': [" args "], 'results': ['" result "']}"
#define FIND OP ("NonZero", "'x'", "where")
#define WHERE OUTPUT ("where", "i64", "[1, 'k']")

static void
load (const char *tensors, const char *nodes)
{
  const char *text =
      quoted ("{'gsched': 1, 'params': {'gain': 1.0}, 'tensors': {" INPUT ", %s}, 'nodes': [%s]}", tensors, nodes);

  g_set_object (&the_graph, KEEP (gsched_graph_new_from_json (text, NULL, ERROR)));
  pin_all (the_device);
}

static GschedPlan *
try_compile_for_five (GError **error)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  gsched_plan_options_set_dim (options, "n", 5, NULL);
  return gsched_context_compile (the_context (), the_graph, options, NULL, error);
}

/* Binds five numbers from @first on, which are @step apart. */
static GschedRun *
submit_with (GschedPlan *plan, float first, float step)
{
  float elements[5];

  for (gsize i = 0; i < G_N_ELEMENTS (elements); i++)
    elements[i] = first + step * (float) i;
  OK (gsched_plan_bind (plan, "x",
                        KEEP (gsched_buffer_new_from_bytes (the_context (), "f32", SHAPE (5),
                                                            bytes_of (elements, sizeof elements), ERROR)),
                        ERROR));
  return submit (plan);
}

static GschedBuffer *
wait_for_output (GschedRun *run, const char *name)
{
  finish (run);
  return output (run, name);
}

TEST (each_run_has_its_own_length, ON_EACH)
{
  GschedPlan *plan;
  GschedRun *runs[4];
  gsize rank;

  load (WHERE, FIND);
  plan = KEEP (try_compile_for_five (ERROR));
  g_assert_cmpint (OK (gsched_plan_get_shape (plan, "where", &rank, ERROR))[1], ==, -1);

  runs[0] = submit_with (plan, -2, 1);
  runs[1] = submit_with (plan, 0, 0);
  runs[2] = submit_with (plan, 1, 1);
  runs[3] = submit_with (plan, 0, 1);
  assert_holds (wait_for_output (runs[0], "where"), "0,1,3,4");
  g_assert_cmpint (gsched_buffer_get_shape (wait_for_output (runs[1], "where"), &rank)[1], ==, 0);
  assert_holds (wait_for_output (runs[2], "where"), "0,1,2,3,4");
  assert_holds (wait_for_output (runs[3], "where"), "1,2,3,4");
}

/* clang-format off */

TEST (the_rest_sees_the_inputs_and_parameters_of_its_run, ON_EACH)
{
  GValue three = G_VALUE_INIT;
  GschedPlan *plan;
  GschedRun *first, *second;

  load ("'g': {'dtype': 'f32', 'shape': []}, 'where': {'dtype': 'i64', 'shape': [1, 'k']},"
        OUTPUT ("picked", "f32", "[1, 'k']") "," OUTPUT ("total", "f32", "[1, 1]") "," OUTPUT ("early", "f32", "['n']"),
        FIND "," OP ("Gather", "'x', 'where'", "found") ", {'fill': 'g', 'value': 'gain'},"
        OP ("Mul", "'found', 'g'", "picked") "," OP ("ReduceSum", "'picked'", "total") "," OP ("Neg", "'x'", "early"));
  plan = KEEP (try_compile_for_five (ERROR));
  first = submit_with (plan, -1, 1);
  g_value_set_int (g_value_init (&three, G_TYPE_INT), 3);
  OK (gsched_plan_set_param (plan, "gain", &three, ERROR));
  second = submit_with (plan, 0, 2);

  assert_holds (output (second, "early"), "0,-2,-4,-6,-8");
  assert_holds (wait_for_output (first, "picked"), "-1,1,2,3");
  assert_holds (wait_for_output (first, "total"), "5");
  assert_holds (wait_for_output (second, "picked"), "6,12,18,24");
}

TEST (one_length_may_follow_another_and_survives_saving, ON_CPU | ON_GPU)
{
  GFile *file = scratch_file ("graph.json");

  load (OUTPUT ("again", "i64", "[2, 'j']"), FIND "," OP ("NonZero", "'where'", "again"));
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "again"), "0,0,0,1,2,3");
}

TEST (a_nested_result_survives_saving, ON_CPU)
{
  GFile *file = scratch_file ("graph.json");
  GschedGraph *part;

  load (WHERE, FIND);
  part = keep (g_object_ref (the_graph));
  load (OUTPUT ("outer", "i64", "[1, 'j']"), "");
  OK (gsched_graph_add_graph (the_graph, "part", part, STRINGS ("x", "where"),
                              (GschedTensor *[]){ tensor ("x"), tensor ("outer") }, 2, ERROR));
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  g_set_object (&the_graph, KEEP (gsched_graph_new_from_file (file, NULL, ERROR)));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "outer"), "0,1,3,4");

  load (OUTPUT ("turned", "i64", "['k', 1]") ", 'where': {'view': 'turned', 'shape': [1, 'k']}", FIND);
  FAILS (try_compile_for_five (ERROR), INVALID, "cannot be a view");
  load (WHERE ", 'later': {'view': 'where', 'offset': 1, 'shape': [1, 'k']}", OP ("NonZero", "'x'", "later"));
  FAILS (try_compile_for_five (ERROR), INVALID, "cannot be a view");
}

#define ONE_BRANCH(name) "{'fill': 'flag', 'value': 0}, {'if': 'flag', 'nodes': [{'fill': '" name "', 'value': 7}]}"
#define BRANCH_TENSORS                                                                                                 \
  "'flag': {'dtype': 'u32', 'shape': []}, 't': {'dtype': 'f32', 'shape': []}," OUTPUT ("y", "f32", "[]") "," WHERE

TEST (the_rest_may_write_what_only_one_branch_has, ON_CPU)
{
  load (BRANCH_TENSORS, ONE_BRANCH ("t") "," FIND ", {'fill': 't', 'value': 'k'}," OP ("Neg", "'t'", "y"));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "y"), "-4");

  load (BRANCH_TENSORS, ONE_BRANCH ("y") "," FIND ", {'fill': 't', 'value': 'k'}," OP ("Neg", "'t'", "y"));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "y"), "-4");

  load (BRANCH_TENSORS, ONE_BRANCH ("t") "," FIND ", {'fill': 'y', 'value': 'k'}," OP ("Add", "'t', 'y'", "y"));
  FAILS (try_compile_for_five (ERROR), INVALID, "It reads “t”, which only one branch");
}

TEST (a_constant_of_the_rest_gives_the_head_a_dimension, ON_CPU)
{
  GFile *file = scratch_file ("table.npy");

  OK (gsched_buffer_save_npy (ramp (6, 10, 1), file, NULL, ERROR));
  load (quoted (WHERE "," OUTPUT ("picked", "u32", "[1, 'k']") "," OUTPUT ("size", "u32", "[]")
                ", 'table': {'role': 'constant', 'file': '%s', 'shape': ['m']}", g_file_peek_path (file)),
        "{'fill': 'size', 'value': 'm'}," FIND "," OP ("Gather", "'table', 'where'", "picked"));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "size"), "6");
}

TEST (an_output_is_updated_after_two_lengths, ON_CPU | ON_GPU)
{
  load (OUTPUT ("y", "f32", "['n']") ", 'where': {'dtype': 'i64', 'shape': [1, 'k']}",
        OP ("Neg", "'x'", "y") "," FIND "," OP ("Gather", "'x', 'where'", "found") ","
        OP ("Relu", "'found'", "raised") "," OP ("NonZero", "'raised'", "again") ","
        "{'op': 'Cast', 'args': ['again'], 'results': ['places'], 'attributes': {'to': 'f32'}},"
        OP ("ReduceSum", "'places'", "sum") ","
        "{'op': 'Squeeze', 'args': ['sum'], 'results': ['total']}," OP ("Add", "'y', 'total'", "y"));
  assert_holds (wait_for_output (submit_with (KEEP (try_compile_for_five (ERROR)), -2, 1), "y"), "7,6,5,4,3");
}

TEST (a_run_lists_what_it_executed_after_the_cut, ON_CPU)
{
  g_auto (GStrv) names = NULL;
  GschedRun *ended;

  load (OUTPUT ("negated", "i64", "[1, 'k']") ", 'where': {'dtype': 'i64', 'shape': [1, 'k']}",
        "{'name': 'find', 'op': 'NonZero', 'args': ['x'], 'results': ['where']},"
        "{'name': 'negate', 'op': 'Neg', 'args': ['where'], 'results': ['negated']}");
  ended = submit_with (KEEP (try_compile_for_five (ERROR)), 0, 1);
  assert_holds (wait_for_output (ended, "negated"), "-1,-2,-3,-4");
  names = gsched_run_list_executed (ended);
  g_assert_cmpstrv (names, STRINGS ("find", "negate"));
}

TEST (a_late_output_takes_no_buffer_and_waits_for_the_end, ON_CPU)
{
  GschedEvent *gate;
  GschedPlan *plan;
  GschedRun *gated;

  load (WHERE, FIND);
  plan = KEEP (try_compile_for_five (ERROR));
  FAILS (gsched_plan_bind (plan, "where", ramp (5, 0, 1), ERROR), INVALID, "takes no buffer");
  finish (submit_with (plan, 1, 1));

  gated = submit_gated (plan, &gate);
  FAILS (gsched_run_get_output (gated, "where", ERROR), INVALID, "only once the run has ended");
  gsched_run_cancel (gated);
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (gated), NULL, ERROR));
  IS_CANCELLED (gsched_run_get_output (gated, "where", ERROR));
  open_gate (gate);
  assert_holds (wait_for_output (submit_with (plan, 0, 1), "where"), "1,2,3,4");
}

TEST (what_cannot_be_cut_is_refused, ON_CPU)
{
  load (WHERE, "{'repeat': 2, 'name': 'twice', 'nodes': [" FIND "]}");
  FAILS (try_compile_for_five (ERROR), UNSUPPORTED, "cannot be inside “twice”");

  load (OUTPUT ("where", "i64", "[1, 'n']"), FIND);
  FAILS (try_compile_for_five (ERROR), INVALID, "Tensor “x”: It is given");

  load (WHERE, FIND "," OP ("Gather", "'x', 'where'", "found") "," OP ("Neg", "'x'", "x"));
  FAILS (try_compile_for_five (ERROR), UNSUPPORTED, "An input cannot be updated");
}

/* clang-format on */

TEST (a_parameter_of_every_kernel_does_not_miss_the_rest, ON_CPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedRunOptions *run_options = keep (gsched_run_options_new ());
  GschedOperation *negate;
  GschedPlan *plan;
  GschedRun *both;

  load (WHERE, FIND ", {'name': 'negate', 'op': 'Neg', 'args': ['where'], 'results': ['negated']}");
  negate = OK (gsched_graph_get_operation (the_graph, "negate", ERROR));
  inputs ("u", 8);
  outputs ("early late", 8);
  node ("affine u early #first");
  OK (gsched_operation_add_after (node ("affine u late"), negate, ERROR));
  plan = KEEP (try_compile_for_five (ERROR));
  feed (plan, "u", 0, 1);

  FAILS (gsched_plan_set_param (plan, "a", GSCHED_INT (3), ERROR), UNSUPPORTED, "parameter of the graph");
  OK (gsched_plan_set_param (plan, "first.a", GSCHED_INT (2), ERROR));
  both = submit_with (plan, 0, 1);
  assert_ramp (wait_for_output (both, "early"), 0, 2);
  assert_ramp (wait_for_output (both, "late"), 0, 1);

  OK (gsched_run_options_set_param (run_options, "a", GSCHED_INT (3), ERROR));
  FAILS (gsched_plan_submit_full (plan, run_options, NULL, ERROR), UNSUPPORTED, "parameter of the graph");
  OK (gsched_plan_options_set_dim (options, "n", 5, ERROR));
  OK (gsched_plan_options_set_param (options, "a", GSCHED_INT (3), ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), UNSUPPORTED,
         "parameter of the graph");
}

/* The head has it at its largest, with elements past the length that mean nothing. */
TEST (a_temporary_that_crosses_the_cut_is_no_output, ON_CPU)
{
  GschedBuffer *room = KEEP (gsched_buffer_new (the_context (), "i64", SHAPE (1, 5), ERROR));
  GschedPlan *plan;
  GschedRun *ended;

  load (OUTPUT ("negated", "i64", "[1, 'k']") ", 'where': {'dtype': 'i64', 'shape': [1, 'k']}",
        FIND "," OP ("Neg", "'where'", "negated"));
  plan = KEEP (try_compile_for_five (ERROR));
  ended = submit_with (plan, 0, 1);
  assert_holds (wait_for_output (ended, "negated"), "-1,-2,-3,-4");
  FAILS (gsched_run_get_output (ended, "where", ERROR), NOT_FOUND, "where");
  FAILS (gsched_plan_bind (plan, "where", room, ERROR), NOT_FOUND, "where");
}

static void
wait_for_cancelled_run (GschedRun *cancelled)
{
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (cancelled), NULL, ERROR));
}

TEST (a_handler_of_the_cancellable_may_wait_for_the_run, ON_CPU)
{
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedRunOptions *options = keep (gsched_run_options_new ());
  GschedPlan *plan;
  GschedRun *gated;

  load (WHERE, FIND);
  plan = KEEP (try_compile_for_five (ERROR));
  finish (submit_with (plan, 0, 1));
  gsched_run_options_add_after (options, keep (gsched_event_new_manual (the_context ())));
  gated = KEEP (gsched_plan_submit_full (plan, options, cancellable, ERROR));
  g_signal_connect_swapped (cancellable, "cancelled", G_CALLBACK (wait_for_cancelled_run), gated);
  g_cancellable_cancel (cancellable);
  g_assert_cmpint (gsched_event_get_state (GSCHED_EVENT (gated)), ==, GSCHED_EVENT_STATE_FAILED);
}

static gpointer
run_and_drop (gpointer plan)
{
  for (int round = 0; round < 20; round++)
    {
      g_autoptr (GschedRun) each = OK (gsched_plan_submit (plan, ERROR));

      finish (each);
    }
  return NULL;
}

TEST (late_outputs_are_freed_while_the_contexts_thread_is_busy, ON_CPU)
{
  GschedMemoryPool *pool = gsched_device_get_pool (device ("cpu"));
  GschedPlan *plan;
  guint64 before, with_one;

  load (WHERE, FIND);
  plan = KEEP (try_compile_for_five (ERROR));
  finish (submit_with (plan, 1, 1));
  before = gsched_memory_pool_get_used (pool);
  finish (submit (plan));
  with_one = gsched_memory_pool_get_used (pool);
  g_assert_cmpuint (with_one, >, before);

  g_thread_join (g_thread_new ("runs", run_and_drop, plan));
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), <=, with_one + 2 * (with_one - before));
}
