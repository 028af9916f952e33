/* Conditions in plans, and what lowering makes of the nodes inside them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "support/image-kernels.h"
#include "support/operators.h"
#include "support/pictures.h"

#define LENGTH 128

static GschedOperation *
begin_if (const char *flag)
{
  GschedOperation *condition = OK (gsched_graph_begin_if (the_graph, tensor (flag), NULL, ERROR));

  OK (gsched_operation_set_device (condition, the_device, ERROR));
  return condition;
}

static void
begin_else (void)
{
  OK (gsched_graph_begin_else (the_graph, ERROR));
}

static void
end_if (void)
{
  OK (gsched_graph_end_if (the_graph, ERROR));
}

static void
begin_repeat (const char *count, const char *index)
{
  GschedTensor *round = index != NULL ? tensor (index) : NULL;

  OK (gsched_operation_set_device (OK (gsched_graph_begin_repeat (the_graph, count, NULL, round, "loop", ERROR)),
                                   the_device, ERROR));
}

static void
end_repeat (void)
{
  OK (gsched_graph_end_repeat (the_graph, ERROR));
}

static GschedRun *
run_with_flag (GschedPlan *plan, guint32 flag)
{
  feed (plan, "flag", flag, 0);
  return run (plan);
}

static const GschedProgram *
program_of (GschedPlan *plan)
{
  return plan->compilation->program;
}

static guint32
find_node (GschedPlan *plan, const char *name)
{
  guint32 index = GPOINTER_TO_UINT (g_hash_table_lookup (plan->compilation->nodes_by_name, name));

  g_assert_cmpuint (index, >, 0);
  return index - 1;
}

/* Whether the planner may take the bytes that the node writes to be dead before it. */
static gboolean
replaces (GschedPlan *plan, const char *name)
{
  const GschedProblem *problem = &program_of (plan)->problem;
  const GschedNode *node = &problem->nodes.data[find_node (plan, name)];
  gboolean any = FALSE;

  for (guint32 i = 0; i < node->n_uses; i++)
    any |= problem->uses.data[node->first_use + i].replaces;
  return any;
}

TEST (each_run_takes_the_branch_of_its_flag, ON_EACH)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  inputs ("x", LENGTH);
  outputs ("y z", LENGTH);
  node ("fill z value=9");
  begin_if ("flag");
  node ("affine x y a=2");
  node ("copy x z");
  begin_else ();
  node ("fill y value=5");
  node ("bump z");
  end_if ();
  plan = compile ();
  feed (plan, "x", 1, 1);
  for (guint i = 0; i < 2; i++)
    {
      GschedRun *taken = run_with_flag (plan, 0x100);
      GschedRun *other;

      assert_ramp (output (taken, "y"), 2, 2);
      assert_ramp (output (taken, "z"), 1, 1);
      other = run_with_flag (plan, 0);
      assert_ramp (output (other, "y"), 5, 0);
      assert_ramp (output (other, "z"), 10, 0);
    }
}

/* The flag lies at an odd element, between elements whose bits are all set. */
TEST (a_flag_of_any_dtype_is_true_unless_it_is_zero, ON_EACH)
{
  static const char *const dtypes[] = { "bool", "u8",  "i8",  "u16",  "i16", "u32", "i32",
                                        "u64",  "i64", "f16", "bf16", "f32", "f64" };

  for (gsize i = 0; i < G_N_ELEMENTS (dtypes); i++)
    {
      const GschedDtype *dtype = gsched_dtype_lookup (dtypes[i], NULL);
      guint size = gsched_dtype_size (dtype);
      guint64 sign = (guint64) 1 << (dtype->bits - 1);
      /* For a float these are 0, the least number above it, -0.0 and a NaN. */
      const guint64 patterns[] = { 0, 1, sign, sign - 1 };
      GschedPlan *plan;

      g_set_object (&the_graph, keep (gsched_graph_new ()));
      input_of ("flags", quoted ("%s 5", dtypes[i]));
      view ("flag", "flags", 3, 1);
      outputs ("y", 1);
      begin_if ("flag");
      node ("fill y value=1");
      begin_else ();
      node ("fill y value=0");
      end_if ();
      plan = compile ();
      for (gsize j = 0; j < G_N_ELEMENTS (patterns); j++)
        {
          gboolean is_zero = patterns[j] == 0 || (patterns[j] == sign && dtype->kind == GSCHED_NUMBER_FLOAT);
          guint8 bytes[5 * sizeof (guint64)];

          memset (bytes, 0xff, sizeof bytes);
          memcpy (bytes + (gsize) 3 * size, &patterns[j], size);
          feed_bytes (plan, "flags", bytes);
          assert_ramp (output (run (plan), "y"), !is_zero, 0);
        }
    }
}

TEST (a_branch_may_change_its_own_flag, ON_EACH)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  outputs ("y", LENGTH);
  node ("fill y value=1");
  begin_if ("flag");
  node ("fill flag value=0");
  node ("affine y y b=10");
  begin_else ();
  node ("fill flag value=1");
  node ("affine y y b=100");
  end_if ();
  plan = compile ();
  assert_ramp (output (run_with_flag (plan, 1), "y"), 11, 0);
  assert_ramp (output (run (plan), "y"), 101, 0);
}

TEST (a_skipped_condition_runs_neither_branch, ON_EACH)
{
  static const guint32 expected[] = { 1000, 10, 1100, 1 };
  GschedPlan *plan;

  inputs ("flag inner", 1);
  outputs ("y", LENGTH);
  begin_if ("flag");
  begin_if ("inner");
  node ("affine y y b=1");
  begin_else ();
  node ("affine y y b=10");
  end_if ();
  begin_else ();
  begin_if ("inner");
  node ("affine y y b=100");
  end_if ();
  node ("affine y y b=1000");
  end_if ();
  node ("fill inner value=0");
  plan = compile ();
  for (guint i = 0; i < 4; i++)
    {
      GschedBuffer *y;

      feed (plan, "inner", i / 2, 0);
      y = output (run_with_flag (plan, i % 2), "y");
      assert_ramp (y, expected[i], 0);
    }
}

static gboolean
write_sevens (GschedMapping **args, gsize n_args, gpointer n_calls, GError **error)
{
  gsize size;
  guint32 *values = gsched_mapping_get_memory (args[0], &size);

  g_assert_cmpuint (n_args, ==, 1);
  for (gsize i = 0; i < size / sizeof *values; i++)
    values[i] = 7;
  count_call (n_calls);
  return TRUE;
}

TEST (a_skipped_callback_needs_no_main_loop, ON_EACH)
{
  int n_calls = 0;
  GschedPlan *plan;
  GschedRun *skipped;

  inputs ("flag", 1);
  outputs ("y", LENGTH);
  node ("fill y value=1");
  begin_if ("flag");
  callback ("", "y", write_sevens, &n_calls);
  end_if ();
  node ("bump y");
  plan = compile ();

  feed (plan, "flag", 0, 0);
  skipped = submit (plan);
  while (gsched_event_get_state (GSCHED_EVENT (skipped)) == GSCHED_EVENT_STATE_PENDING)
    g_usleep (100);
  assert_ramp (output (skipped, "y"), 2, 0);
  g_assert_cmpint (n_calls, ==, 0);

  assert_ramp (output (run_with_flag (plan, 1), "y"), 8, 0);
  g_assert_cmpint (n_calls, ==, 1);
}

TEST (branches_hold_images_with_their_fills_and_copies, ON_GPUS)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  outputs ("y", LENGTH);
  view_rows ("x", LENGTH);
  view_rows ("t", LENGTH);
  view_rows ("y", LENGTH);
  launch (test_kernel ("image-affine"), "X T a=2 b=0");
  launch (test_kernel ("image-affine"), "X Y a=3 b=0");
  begin_if ("flag");
  node ("copy T Y");
  launch (test_kernel ("image-bump"), "T a=0 b=0");
  begin_else ();
  node ("fill T value=4");
  end_if ();
  launch (test_kernel ("image-bump"), "Y a=0 b=0");
  node ("sum t y y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (run_with_flag (plan, 1), "y"), 2, 4);
  assert_ramp (output (run_with_flag (plan, 0), "y"), 5, 3);
}

TEST (branches_hold_operators, ON_EACH)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  input_of ("x", "f32 4");
  output_of ("y", "f32 4");
  begin_if ("flag");
  OK (gsched_graph_add_copy (the_graph, apply ("Relu", apply ("Neg", tensor ("x"), NULL), NULL), tensor ("y"), NULL,
                             ERROR));
  begin_else ();
  OK (gsched_graph_add_copy (the_graph, apply ("Mul", tensor ("x"), tensor ("x")), tensor ("y"), NULL, ERROR));
  end_if ();
  plan = compile ();
  feed_floats (plan, "x", -2, 1);
  assert_floats (output (run_with_flag (plan, 1), "y"), 0, 2, 1, 0, 0);
  assert_floats (output (run_with_flag (plan, 0), "y"), 0, 4, 1, 0, 1);
}

/* Each of these needs inserted copies, on a GPU at least. */
TEST (copies_that_a_skipped_node_implies_are_skipped_too, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("flag", 1);
  inputs ("x", LENGTH + 1);
  view ("head", "x", 0, LENGTH);
  view ("tail", "x", 1, LENGTH);
  begin_if ("flag");
  node ("bump tail");
  node ("copy tail head");
  OK (gsched_graph_add_rectangle_copy (the_graph, tensor ("x"), STRINGS ("1"), tensor ("x"), STRINGS ("0"),
                                       STRINGS ("100"), NULL, ERROR));
  end_if ();
  plan = compile ();
  x = feed (plan, "x", 0, 1);
  run_with_flag (plan, 0);
  assert_ramp (x, 0, 1);
  run_with_flag (plan, 1);
  assert_ramp (KEEP (gsched_buffer_slice (x, 0, SHAPE (100), ERROR)), 3, 1);
}

TEST (a_condition_spans_devices, ON_TWINS)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  temporaries ("own", 1);
  temporaries ("t", LENGTH);
  outputs ("y", LENGTH);
  node ("affine flag own @gpu1");
  node ("fill y value=3 @gpu0");
  begin_if ("own");
  node ("fill t value=20 @cpu");
  node ("copy t y @gpu1");
  begin_else ();
  node ("bump y @cpu");
  end_if ();
  node ("affine y y a=2 @gpu0");
  plan = compile ();
  assert_ramp (output (run_with_flag (plan, 0), "y"), 8, 0);
  assert_ramp (output (run_with_flag (plan, 1), "y"), 40, 0);
}

TEST (a_pin_reaches_the_nodes_that_have_none, ON_TWINS)
{
  int n_calls = 0;
  GschedPlan *plan;

  inputs ("flag", 1);
  outputs ("y", LENGTH);
  OK (gsched_operation_set_device (begin_if ("flag"), "gpu1", ERROR));
  node ("bump y @any #free");
  node ("bump y @gpu0 #pinned");
  callback ("", "y", write_sevens, &n_calls);
  OK (gsched_operation_set_device (begin_if ("flag"), NULL, ERROR));
  node ("bump y @any #deep");
  end_if ();
  end_if ();
  plan = compile ();
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "free", ERROR)), ==, "gpu1");
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "pinned", ERROR)), ==, "gpu0");
  g_assert_cmpstr (OK (gsched_plan_get_node_device (plan, "deep", ERROR)), ==, "gpu1");
  assert_ramp (output (run_with_flag (plan, 1), "y"), 8, 0);
}

TEST (a_condition_alone_lists_no_gpu, ONCE)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  outputs ("y", LENGTH);
  node ("fill y value=1 @any");
  OK (gsched_operation_set_device (begin_if ("flag"), NULL, ERROR));
  node ("fill y value=2 @any");
  end_if ();
  plan = compile ();
  assert_ramp (output (run_with_flag (plan, 1), "y"), 2, 0);
  g_assert_cmpuint (plan->compilation->engine->devices->count, ==, 1);
}

TEST (after_a_condition_means_after_all_its_nodes, ONCE)
{
  const GschedProblem *problem;
  const GschedNode *last;
  GschedOperation *condition;
  GschedPlan *plan;

  inputs ("flag", 1);
  outputs ("a b c", LENGTH);
  condition = begin_if ("flag");
  node ("bump a #then");
  begin_else ();
  node ("bump b #else");
  end_if ();
  OK (gsched_operation_add_after (node ("bump c #last"), condition, ERROR));
  plan = compile ();
  problem = &program_of (plan)->problem;
  last = &problem->nodes.data[find_node (plan, "last")];
  g_assert_cmpuint (last->n_after, ==, 3);
  g_assert_cmpuint (problem->after.data[last->first_after + 1], ==, find_node (plan, "then"));
  g_assert_cmpuint (problem->after.data[last->first_after + 2], ==, find_node (plan, "else"));
}

TEST (a_skippable_write_replaces_only_what_nobody_can_read_afterwards, ON_EACH)
{
  GschedPlan *plan;

  temporaries ("round flag", 1);
  temporaries ("local outer carried", LENGTH);
  outputs ("y", LENGTH);
  OK (gsched_tensor_start_as_zeros (tensor ("carried"), ERROR));

  /* The flag is true in every round but round 1. */
  begin_repeat ("4", "round");
  node ("affine round flag b=4294967295");
  node ("fill outer value=1000 #always");
  begin_if ("flag");
  node ("sum carried y y");
  node ("fill carried value=1 #carried");
  node ("fill local value=10 #local");
  node ("sum local y y");
  node ("fill outer value=100 #outer");
  end_if ();
  node ("sum outer y y");
  end_repeat ();
  plan = compile ();
  g_assert_true (replaces (plan, "always"));
  g_assert_true (replaces (plan, "local"));
  g_assert_false (replaces (plan, "outer"));
  g_assert_false (replaces (plan, "carried"));
  for (guint i = 0; i < 2; i++)
    assert_ramp (output (run (plan), "y"), 1332, 0);
}

TEST (a_skipped_loop_runs_no_round, ON_EACH)
{
  GschedPlan *plan;

  inputs ("flag", 1);
  outputs ("y", LENGTH);
  begin_if ("flag");
  begin_repeat ("5", NULL);
  node ("bump y");
  end_repeat ();
  end_if ();
  plan = compile ();
  assert_ramp (output (run_with_flag (plan, 1), "y"), 5, 0);
  assert_ramp (output (run_with_flag (plan, 0), "y"), 0, 0);
}

static guint64
measure_chain (guint n_links)
{
  GschedTensor *value;
  guint64 bytes;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("flag", 1);
  input_of ("x", "f32 64 64");
  OK (gsched_operation_set_device (OK (gsched_graph_begin_repeat (the_graph, "3", tensor ("flag"), NULL, NULL, ERROR)),
                                   the_device, ERROR));
  value = tensor ("x");
  for (guint i = 0; i < n_links; i++)
    value = apply ("MatMul", value, tensor ("x"));
  OK (gsched_graph_add_copy (the_graph, value, tensor ("x"), NULL, ERROR));
  end_repeat ();
  OK (gsched_plan_get_peak_bytes (compile (), the_device, &bytes, ERROR));
  return bytes;
}

TEST (the_activations_in_a_body_that_may_stop_share_memory, ON_CPU)
{
  g_assert_cmpuint (measure_chain (12), ==, measure_chain (4));
}

TEST (a_count_follows_its_parameter, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedPlan *plan;
  GschedRun *once;

  OK (gsched_graph_add_param (the_graph, "n", GSCHED_TEXT ("2"), ERROR));
  outputs ("y", LENGTH);
  begin_repeat ("n", NULL);
  node ("bump y");
  end_repeat ();
  OK (gsched_graph_begin_repeat (the_graph, "n", NULL, NULL, "empty", ERROR));
  end_repeat ();
  plan = compile ();
  OK (gsched_plan_set_param (plan, "n", GSCHED_TEXT ("7"), ERROR));
  FAILS (gsched_plan_set_param (plan, "n", GSCHED_TEXT ("-1"), ERROR), INVALID, "Node “loop”: Its count: -1");
  FAILS (gsched_plan_set_param (plan, "n", GSCHED_TEXT ("4294967296"), ERROR), INVALID, "at most 4294967295 rounds");

  OK (gsched_run_options_set_param (options, "n", GSCHED_TEXT ("1"), ERROR));
  once = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  finish (once);
  assert_ramp (output (once, "y"), 1, 0);
  assert_ramp (output (run (plan), "y"), 7, 0);
}

TEST (nan_blames_only_the_branch_that_runs, ON_EACH)
{
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_NAN;
  inputs ("flag", 1);
  input_of ("x", "f32 4");
  output_of ("y", "f32 4");
  begin_repeat ("2", NULL);
  begin_if ("flag");
  OK (gsched_graph_add_operator (the_graph, "Sqrt", (GschedTensor *[]){ tensor ("x") }, 1, NULL, STRINGS ("q"), "root",
                                 ERROR));
  node ("copy q y");
  begin_else ();
  node ("fill y value=2");
  end_if ();
  end_repeat ();
  plan = compile ();
  feed_floats (plan, "x", -1, 1);
  assert_float_ramp (output (run_with_flag (plan, 0), "y"), 2, 0);
  feed (plan, "flag", 1, 0);
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), VALIDATION,
         "Node “root”: It wrote NaN to element [0]");
}

TEST (a_skipped_kernel_teaches_no_cost, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedPlan *plan;

  inputs ("flag", 1);
  inputs ("x", LENGTH);
  inputs ("y", 2 * LENGTH);
  node ("bump y #always");
  begin_if ("flag");
  node ("bump x #skipped");
  end_if ();
  plan = compile ();
  feed (plan, "x", 0, 0);
  feed (plan, "y", 0, 0);
  feed (plan, "flag", 0, 0);
  gsched_run_options_set_profiled (options, TRUE);
  finish (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)));

  plan = compile ();
  g_assert_false (program_of (plan)->problem.nodes.data[find_node (plan, "always")].guessed);
  g_assert_true (program_of (plan)->problem.nodes.data[find_node (plan, "skipped")].guessed);
}

TEST (a_flag_must_have_one_element, ONCE)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  input_of ("flag", "u32 n");
  outputs ("y", LENGTH);
  OK (gsched_graph_begin_if (the_graph, tensor ("flag"), "choice", ERROR));
  node ("bump y");
  end_if ();
  for (guint n = 0; n <= 2; n += 2)
    {
      OK (gsched_plan_options_set_dim (options, "n", n, ERROR));
      FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), INVALID,
             quoted ("Node “choice”: Its flag “flag” has %u elements", n));
    }
}
