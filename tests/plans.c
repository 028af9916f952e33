/* Binding, parameters and replay.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "run/replay/gsched-replayer.h"
#include "support/words.h"

static GschedPlan *
plan_affine (void)
{
  inputs ("x", 64);
  outputs ("y", 64);
  node ("affine x y #scale");
  return compile ();
}

TEST (an_empty_graph_runs, ONCE)
{
  GschedPlan *plan = compile ();

  g_assert_cmpfloat (gsched_run_get_fraction (run (plan)), ==, 1);
  g_assert_cmpuint (count_in_report (plan, "chunks"), ==, 0);
}

TEST (a_run_takes_a_snapshot, ON_EACH)
{
  GschedPlan *plan = plan_affine ();
  GschedRun *first, *second;
  GschedEvent *gate;

  feed (plan, "x", 0, 1);
  first = submit_gated (plan, &gate);
  feed (plan, "x", 10, 0);
  OK (gsched_plan_set_param (plan, "a", GSCHED_DOUBLE (3), ERROR));
  second = submit (plan);
  FAILS_WITH (gsched_event_wait_timeout (GSCHED_EVENT (second), 5000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT,
              "");

  open_gate (gate);
  assert_ramp (output (second, "y"), 30, 0);
  assert_ramp (output (first, "y"), 0, 1);
}

TEST (options_hold_for_one_run, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedBuffer *y = ramp (64, 0, 0);
  GschedPlan *plan = plan_affine ();

  feed (plan, "x", 0, 1);
  OK (gsched_run_options_bind (options, "x", ramp (64, 5, 0), ERROR));
  OK (gsched_run_options_bind (options, "y", y, ERROR));
  OK (gsched_run_options_set_param (options, "scale.b", GSCHED_INT (2), ERROR));
  g_assert_true (output (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)), "y") == y);
  assert_ramp (output (submit (plan), "y"), 0, 1);
  assert_ramp (y, 7, 0);
}

TEST (ping_pong_records_and_allocates_nothing_once_warm, ON_EACH)
{
  GschedBuffer *buffers[] = { ramp (64, 0, 1), ramp (64, 0, 0) };
  guint64 n_recordings = 0, n_allocations = 0;
  GschedPlan *plan;

  inputs ("x", 64);
  temporaries ("t", 64);
  outputs ("y", 64);
  node ("affine x t b=1");
  node ("affine t y b=1");
  plan = compile ();
  for (guint i = 0; i < 40; i++)
    {
      if (i == 10)
        {
          n_recordings = statistic (the_device, "n-recordings");
          n_allocations = statistic (the_device, "n-allocations");
        }
      OK (gsched_plan_bind (plan, "x", buffers[i % 2], ERROR));
      OK (gsched_plan_bind (plan, "y", buffers[1 - i % 2], ERROR));
      drop (run (plan));
    }
  g_assert_cmpuint (statistic (the_device, "n-recordings"), ==, n_recordings);
  g_assert_cmpuint (statistic (the_device, "n-allocations"), ==, n_allocations);
  assert_ramp (buffers[0], 80, 1);
}

TEST (frames_with_fresh_buffers_reach_a_steady_state, ON_GPUS)
{
  GschedPlan *plan = plan_affine ();
  guint64 n_recordings = 0, n_allocations = 0;

  for (guint32 i = 0; i < 40; i++)
    {
      GschedRun *frame;

      if (i == 10)
        {
          n_recordings = statistic (the_device, "n-recordings");
          n_allocations = statistic (the_device, "n-allocations");
        }
      drop (feed (plan, "x", i, 1));
      frame = run (plan);
      assert_ramp (output (frame, "y"), i, 1);
      drop (frame);
    }
  /* Each staged upload and download is a recording of one copy. And a buffer may be freed a moment after its work
   * ends, so that the next one lies elsewhere. */
  if (!shares_memory ("gpu0"))
    n_recordings += (guint64) 2 * 30;
  g_assert_cmpuint (statistic (the_device, "n-recordings"), <=, n_recordings + 4);
  g_assert_cmpuint (statistic (the_device, "n-allocations"), ==, n_allocations);
}

/* Runs the plan, which then believes that each of its kernels took @kernel_us. */
static void
run_at_pace (GschedPlan *plan, float kernel_us)
{
  run (plan);
  GSCHED_EACH (batch, &plan->compilation->replayer->batching->batches)
    batch->measured_us = kernel_us * (float) batch->n_steps;
}

/* Runs @count kernels in @width chains twice. The first run submits each recording, and the second records nothing. */
static void
check_cuts (guint count, guint width, float kernel_us, guint64 n_pieces, guint64 n_batches)
{
  g_autoptr (GPtrArray) buffers = g_ptr_array_new ();
  guint64 n_submissions, n_recordings;
  GschedPlan *plan;

  for (guint i = 0; i < count; i++)
    {
      if (i < width)
        inputs (quoted ("x%u", i), 64);
      OK (gsched_operation_set_cost (node ("bump x%u", i % width), NULL, 1, ERROR));
    }
  plan = compile ();
  for (guint i = 0; i < width; i++)
    {
      g_ptr_array_add (buffers, feed (plan, quoted ("x%u", i), i, 1));
      finish (KEEP (gsched_buffer_prefetch (buffers->pdata[i], device ("gpu0"), ERROR)));
    }
  n_submissions = statistic ("gpu0", "n-submissions");
  n_recordings = statistic ("gpu0", "n-recordings");
  run_at_pace (plan, kernel_us);
  g_assert_cmpuint (statistic ("gpu0", "n-submissions") - n_submissions, ==, n_pieces);
  run (plan);
  g_assert_cmpuint (statistic ("gpu0", "n-submissions") - n_submissions, ==, n_pieces + n_batches);
  g_assert_cmpuint (statistic ("gpu0", "n-recordings") - n_recordings, ==, n_pieces);
  for (guint i = 0; i < width; i++)
    assert_ramp (buffers->pdata[i], i + 2 * count / width, 1);
}

TEST (a_deep_plan_starts_before_all_of_it_is_recorded, ON_GPUS) { check_cuts (1000, 1, 2, 4, 1); }

/* Five segments of 18 ms fit a slice. */
TEST (a_long_plan_is_cut_between_its_recordings, ON_GPU) { check_cuts (2000, 1, 70, 8, 2); }

TEST (a_shallow_plan_is_one_recording, ON_GPU) { check_cuts (1000, 10, 2, 1, 1); }

TEST (a_changed_parameter_records_only_its_segment, ON_GPU)
{
  GschedBuffer *x;
  GschedPlan *plan;
  guint64 first;

  inputs ("x", 64);
  for (int i = 0; i < 1100; i++)
    OK (gsched_operation_set_cost (node ("affine x x b=1 #n%d", i), NULL, 1, ERROR));
  plan = compile ();
  x = feed (plan, "x", 0, 1);
  run_at_pace (plan, 2);
  run_at_pace (plan, 2);
  run_at_pace (plan, 2);
  first = statistic ("gpu0", "n-recordings");

  OK (gsched_plan_set_param (plan, "n500.b", GSCHED_INT (11), ERROR));
  run_at_pace (plan, 2);
  g_assert_cmpuint (first, >=, 2);
  assert_ramp (x, 4410, 1);
  g_assert_cmpuint (statistic ("gpu0", "n-recordings") - first, <, first);

  /* From now on the node has a segment of its own, and the others keep theirs. */
  for (int b = 2; b < 6; b++)
    {
      first = statistic ("gpu0", "n-recordings");
      OK (gsched_plan_set_param (plan, "n500.b", GSCHED_INT (b), ERROR));
      run_at_pace (plan, 2);
      g_assert_cmpuint (statistic ("gpu0", "n-recordings") - first, ==, b == 2 ? 3 : 1);
    }
  assert_ramp (x, 4410 + 4 * 1099 + 2 + 3 + 4 + 5, 1);
}

TEST (a_node_whose_buffer_keeps_changing_is_recorded_apart, ON_GPUS)
{
  GschedBuffer *y = ramp (64, 0, 0);
  guint64 n_recordings = 0;
  GschedPlan *plan;

  inputs ("x", 64);
  outputs ("y", 64);
  OK (gsched_operation_set_cost (node ("affine x y"), NULL, 1, ERROR));
  for (int i = 0; i < 30; i++)
    OK (gsched_operation_set_cost (node ("bump y"), NULL, 1, ERROR));
  plan = compile ();
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  finish (KEEP (gsched_buffer_prefetch (y, device ("gpu0"), ERROR)));
  for (guint32 i = 0; i < 6; i++)
    {
      finish (KEEP (gsched_buffer_prefetch (feed (plan, "x", i, 1), device ("gpu0"), ERROR)));
      n_recordings = statistic ("gpu0", "n-recordings");
      run (plan);
      g_assert_cmpuint (statistic ("gpu0", "n-recordings") - n_recordings, ==, i == 5 ? 2 : 1);
      assert_ramp (y, i + 30, 1);
    }
}

TEST (wrong_bindings_change_nothing, ON_GPU)
{
  GschedPlan *plan = plan_affine ();
  GschedBuffer *x;

  FAILS (gsched_plan_submit (plan, ERROR), INVALID, "“x” has no buffer");
  x = feed (plan, "x", 0, 1);
  FAILS (gsched_plan_bind (plan, "x", ramp (63, 0, 0), ERROR), INVALID,
         "Tensor “x”: u32 [64] is needed, and u32 [63] was given");
  FAILS (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_reinterpret (x, "f32", SHAPE (64), ERROR)), ERROR), INVALID,
         "f32 [64]");
  FAILS (gsched_plan_bind (plan, "z", x, ERROR), NOT_FOUND, "“z”");
  FAILS (gsched_plan_set_param (plan, "scale.c", GSCHED_INT (1), ERROR), NOT_FOUND, "Node “scale”");
  FAILS (gsched_plan_set_param (plan, "scale.a", GSCHED_INT (-1), ERROR), INVALID, "does not fit");

  OK (gsched_plan_bind (plan, "y", x, ERROR));
  FAILS (gsched_plan_submit (plan, ERROR), INVALID, "overlap");
  OK (gsched_plan_bind (plan, "y", NULL, ERROR));
  assert_ramp (output (submit (plan), "y"), 0, 1);
}

TEST (inputs_that_are_only_read_may_overlap, ON_EACH)
{
  GschedPlan *plan;

  inputs ("a b", 64);
  outputs ("y", 64);
  node ("sum a b y");
  plan = compile ();
  OK (gsched_plan_bind (plan, "b", feed (plan, "a", 1, 1), ERROR));
  assert_ramp (output (submit (plan), "y"), 2, 2);
}

TEST (one_parameter_of_the_graph_feeds_many_nodes, ON_EACH)
{
  GschedPlan *plan;

  OK (gsched_graph_add_param (the_graph, "gain", GSCHED_INT (2), ERROR));
  OK (gsched_graph_add_param (the_graph, "count", GSCHED_INT (64), ERROR));
  temporaries ("a b", 64);
  outputs ("y", 64);
  node ("fill a value=gain");
  node ("affine a b a=gain b=gain+1 #first");
  node ("fill y value=0");
  OK (gsched_operation_set_size (node ("affine b y a=gain #second"), STRINGS ("count"), ERROR));
  plan = compile ();
  assert_ramp (output (submit (plan), "y"), 14, 0);

  OK (gsched_plan_set_param (plan, "second.a", GSCHED_INT (1), ERROR));
  OK (gsched_plan_set_param (plan, "gain", GSCHED_INT (3), ERROR));
  FAILS (gsched_plan_set_param (plan, "gain", GSCHED_INT (-1), ERROR), INVALID, "does not fit");
  assert_ramp (output (submit (plan), "y"), 13, 0);

  OK (gsched_plan_set_param (plan, "count", GSCHED_INT (0), ERROR));
  assert_ramp (output (submit (plan), "y"), 0, 0);
  if (!g_str_equal (the_device, "cpu"))
    FAILS (gsched_plan_set_param (plan, "count", GSCHED_INT ((gint64) 1 << 50), ERROR), UNSUPPORTED,
           "maxComputeWorkGroupCount");
}

TEST (a_parameter_may_be_a_list_and_stays_a_float, ON_GPU)
{
  GschedKernel *kernel = glsl (GLSL_HEAD "layout (binding = 0) buffer Y { vec3 y; }; layout (push_constant) uniform P "
                                         "{ vec2 v; float f; }; void main () { y = vec3 (v, f); }");
  GschedPlan *plan;

  OK (gsched_graph_add_param (the_graph, "tint", GSCHED_TEXT ("1, 2"), ERROR));
  OK (gsched_graph_add_param (the_graph, "gain", GSCHED_DOUBLE (4), ERROR));
  outputs ("y", 3);
  launch (kernel, "y v=tint f=gain/2");
  plan = compile ();
  OK (gsched_plan_set_param (plan, "tint", GSCHED_TEXT ("[5, 6]"), ERROR));
  OK (gsched_plan_set_param (plan, "gain", GSCHED_INT (1), ERROR));
  FAILS (gsched_plan_set_param (plan, "tint", GSCHED_INT (1), ERROR), INVALID, "takes 2 numbers");
  g_assert_cmpmem (contents (output (submit (plan), "y")), 12, ((float[]){ 5, 6, 0.5F }), 12);
}

TEST (dimensions_come_from_options_and_inputs, ON_GPU)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  GAsyncResult *done = NULL;
  GschedPlan *plan;
  gsize rank;

  OK (gsched_graph_add_param (the_graph, "extra", GSCHED_INT (0), ERROR));
  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("(n + 1) / k + extra"), ERROR));
  node ("affine x y b=n");
  FAILS (try_compile (ERROR), NOT_FOUND, "Tensor “x”: “n”");

  OK (gsched_plan_options_set_input (options, "x", ramp (9, 0, 1), ERROR));
  OK (gsched_plan_options_set_dim (options, "k", 2, ERROR));
  OK (gsched_plan_options_set_param (options, "extra", GSCHED_INT (4), ERROR));
  gsched_context_compile_async (the_context (), the_graph, options, NULL, store_result, &done);
  node ("fill y");
  ITERATE_UNTIL (done != NULL);
  plan = KEEP (gsched_context_compile_finish (the_context (), done, ERROR));
  g_assert_cmpint (OK (gsched_plan_get_shape (plan, "y", &rank, ERROR))[0], ==, 9);
  assert_ramp (output (submit (plan), "y"), 9, 1);
  FAILS (gsched_plan_set_param (plan, "extra", GSCHED_INT (5), ERROR), INVALID, "another plan");

  OK (gsched_plan_options_set_dim (options, "m", 1, ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), NOT_FOUND, "no dimension “m”");
  OK (gsched_plan_options_set_dim (options, "n", 8, ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), INVALID, "u32 [8] is needed");
}

TEST (compiling_can_be_cancelled, ON_GPU)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();

  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_context_compile (the_context (), the_graph, NULL, cancellable, ERROR));
}

TEST (a_histogram_starts_each_run_as_zeros, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", 6400);
  outputs ("h", 64);
  node ("count x h");
  plan = compile ();
  feed (plan, "x", 0, 1);
  OK (gsched_plan_bind (plan, "h", ramp (64, 9, 9), ERROR));
  run (plan);
  assert_ramp (output (submit (plan), "h"), 100, 0);
}

TEST (a_write_keeps_the_bytes_that_it_does_not_touch, ON_TWINS)
{
  GschedBuffer *y = ramp (128, 0, 1);
  GschedPlan *plan;

  inputs ("x", 64);
  inputs ("y", 128);
  node ("affine x y @gpu1");
  node ("bump y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  submit (plan);
  assert_ramp (y, 1, 1);
}

static gboolean
note_turn (GschedInvocation *invocation, gpointer turns, GError **error)
{
  *(guint32 *) gsched_invocation_get_arg (invocation, 0, NULL) = g_atomic_int_add ((int *) turns, 1);
  return TRUE;
}

static gboolean
block (GschedInvocation *invocation, gpointer state, GError **error)
{
  g_atomic_int_set ((int *) state, 1);
  while (g_atomic_int_get ((int *) state) == 1)
    g_usleep (100);
  return TRUE;
}

TEST (high_priority_goes_first_and_low_is_not_starved, ON_CPU)
{
  GschedContext *context = KEEP (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "n-workers", 1, NULL));
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  int state = 0, turns = 0;
  GschedRun *runs[41];

  inputs ("x", 1);
  launch (KEEP (gsched_kernel_new_from_func ("block", "write x", 0, block, &state, NULL, ERROR)), "x");
  OK (gsched_run_options_bind (options, "x", KEEP (gsched_buffer_new (context, "u32", SHAPE (1), ERROR)), ERROR));
  KEEP (gsched_plan_submit_full (KEEP (gsched_context_compile (context, the_graph, NULL, NULL, ERROR)), options, NULL,
                                 ERROR));
  while (g_atomic_int_get (&state) == 0)
    g_usleep (100);

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  g_set_object (&options, keep (gsched_run_options_new ()));
  outputs ("y", 1);
  launch (KEEP (gsched_kernel_new_from_func ("turn", "write y", 0, note_turn, &turns, NULL, ERROR)), "y");
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    {
      gsched_run_options_set_priority (options, i == 0 ? GSCHED_PRIORITY_LOW : GSCHED_PRIORITY_HIGH);
      runs[i] = KEEP (gsched_plan_submit_full (KEEP (gsched_context_compile (context, the_graph, NULL, NULL, ERROR)),
                                               options, NULL, ERROR));
    }
  g_atomic_int_set (&state, 2);

  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    finish (runs[i]);
  assert_ramp (output (runs[1], "y"), 0, 0);
  g_assert_cmpuint (*(const guint32 *) contents (output (runs[0], "y")), <, 30);
}
