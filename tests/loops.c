/* Running loops: their values, how their rounds reach a device, and how they end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-pace.h"
#include "support/image-kernels.h"
#include "support/sharing.h"
#include "support/shim.h"

#define LENGTH 64
#define FOREVER "4000000000"

static void
begin_loop (const char *count, const char *flag)
{
  OK (gsched_graph_begin_repeat (the_graph, count, flag != NULL ? tensor (flag) : NULL, NULL, NULL, ERROR));
}

static void
end_loop (void)
{
  OK (gsched_graph_end_repeat (the_graph, ERROR));
}

/* Starts a loop that runs as many rounds as the input "left" says, and at most the parameter "rounds". */
static void
begin_countdown (void)
{
  inputs ("left", 1);
  temporaries ("less", 1);
  OK (gsched_graph_add_param (the_graph, "rounds", GSCHED_INT (1000000), ERROR));
  begin_loop ("rounds", "left");
  node ("affine left less b=%u", G_MAXUINT32);
  node ("copy less left");
}

/* Each round adds 1 to "x" on the_device, and 1 more on @other if that is not NULL. */
static GschedPlan *
plan_countdown (const char *other)
{
  inputs ("x", LENGTH);
  begin_countdown ();
  node ("bump x");
  if (other != NULL)
    node ("bump x @%s", other);
  end_loop ();
  return compile ();
}

static void
check_countdown (GschedPlan *plan, guint32 n_left, guint32 bound, guint32 step)
{
  GschedBuffer *x = feed (plan, "x", 0, 1);
  GschedBuffer *left = feed (plan, "left", n_left, 0);
  guint32 n_rounds = MIN (n_left, bound);

  OK (gsched_plan_set_param (plan, "rounds", GSCHED_INT (bound), ERROR));
  g_assert_cmpfloat (gsched_run_get_fraction (run (plan)), ==, 1);
  assert_ramp (x, step * n_rounds, 1);
  assert_ramp (left, n_left - n_rounds, 0);
}

/* Each run stops before, at or after the round at which the one before did. */
static void
check_countdowns (GschedPlan *plan, guint32 step)
{
  static const guint32 cases[][2] = { { 3, 1000000 }, { 3, 1000000 }, { 0, 1000000 }, { 21, 1000000 }, { 1, 9 },
                                      { 9, 0 },       { 9, 1 },       { 99, 7 },      { 5, 5 } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    check_countdown (plan, cases[i][0], cases[i][1], step);
}

TEST (a_count_follows_a_parameter, ON_EACH)
{
  static const guint32 counts[] = { 0, 1, 7, 2, 341, 0, 64 };
  GschedPlan *plan;

  inputs ("x y", LENGTH);
  temporaries ("t", LENGTH);
  OK (gsched_graph_add_param (the_graph, "rounds", GSCHED_INT (1), ERROR));
  begin_loop ("rounds", NULL);
  node ("affine x t b=2");
  node ("affine t x b=1");
  node ("bump y");
  end_loop ();
  plan = compile ();

  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    {
      GschedBuffer *x = feed (plan, "x", 0, 1);
      GschedBuffer *y = feed (plan, "y", 5, 2);

      OK (gsched_plan_set_param (plan, "rounds", GSCHED_INT (counts[i]), ERROR));
      run (plan);
      assert_ramp (x, 3 * counts[i], 1);
      assert_ramp (y, 5 + counts[i], 2);
    }
}

TEST (a_flag_or_the_count_ends_it, ON_EACH) { check_countdowns (plan_countdown (NULL), 1); }

TEST (a_body_spans_a_gpu_and_the_cpu, ON_GPUS) { check_countdowns (plan_countdown ("cpu"), 2); }

TEST (a_body_spans_two_gpus, ON_TWINS) { check_countdowns (plan_countdown ("gpu1"), 2); }

TEST (the_state_is_read_from_memory_that_is_not_coherent, ON_STAGED)
{
  shim.types[0] = (ShimMemoryType){ VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 1 << 30 };
  shim.types[1] = (ShimMemoryType){ VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 1 << 30 };
  check_countdowns (plan_countdown (NULL), 1);
}

TEST (loops_nest, ON_EACH)
{
  GschedPlan *plan;
  GschedBuffer *x;

  inputs ("x", LENGTH);
  temporaries ("inner fewer", 1);
  begin_countdown ();
  node ("copy left inner");
  begin_loop (FOREVER, "inner");
  node ("affine inner fewer b=%u", G_MAXUINT32);
  node ("copy fewer inner");
  node ("bump x");
  end_loop ();
  end_loop ();
  plan = compile ();

  x = feed (plan, "x", 0, 1);
  feed (plan, "left", 6, 0);
  run (plan);
  assert_ramp (x, 5 + 4 + 3 + 2 + 1, 1);
}

TEST (rounds_of_empty_loops_take_no_time, ON_CPU)
{
  GschedPlan *plan;
  GschedBuffer *x;

  inputs ("x", LENGTH);
  OK (gsched_graph_add_param (the_graph, "none", GSCHED_INT (0), ERROR));
  begin_loop (FOREVER, NULL);
  begin_loop ("none", NULL);
  node ("bump x");
  end_loop ();
  end_loop ();
  plan = compile ();

  x = feed (plan, "x", 0, 1);
  run (plan);
  assert_ramp (x, 0, 1);
}

TEST (a_body_holds_images, ON_GPU)
{
  GschedPlan *plan;

  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  view_rows ("x", LENGTH);
  view_rows ("t", LENGTH);
  begin_countdown ();
  launch (test_kernel ("image-affine"), "X T a=1 b=1");
  launch (test_kernel ("image-affine"), "T X a=1 b=2");
  end_loop ();
  plan = compile ();

  check_countdown (plan, 11, 100, 3);
  check_countdown (plan, 0, 100, 3);
}

TEST (each_tile_runs_the_loop, ON_EACH)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedPlan *plan;

  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("n"), ERROR));
  temporaries ("left less", 1);
  node ("copy x y");
  node ("fill left value=5");
  begin_loop (FOREVER, "left");
  node ("affine left less b=%u", G_MAXUINT32);
  node ("copy less left");
  node ("bump y");
  end_loop ();
  OK (gsched_plan_options_set_dim (options, "n", 1024, ERROR));
  OK (gsched_plan_options_set_tile (options, "n", 400, ERROR));
  plan = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));

  feed (plan, "x", 0, 1);
  assert_ramp (output (run (plan), "y"), 5, 1);
}

TEST (two_runs_are_in_flight, ON_EACH)
{
  GschedPlan *plan = plan_countdown (NULL);
  GschedBuffer *x = feed (plan, "x", 0, 1);
  GschedEvent *gate;

  feed (plan, "left", 30, 0);
  submit_gated (plan, &gate);
  feed (plan, "left", 12, 0);
  submit (plan);
  open_gate (gate);
  assert_ramp (x, 42, 1);
}

TEST (an_urgent_run_waits_for_a_loop_of_low_priority, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedPlan *plan = plan_countdown (NULL);
  GschedBuffer *x = feed (plan, "x", 0, 1);

  feed (plan, "left", 60, 0);
  gsched_run_options_set_priority (options, GSCHED_PRIORITY_LOW);
  KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  feed (plan, "left", 3, 0);
  gsched_run_options_set_priority (options, GSCHED_PRIORITY_HIGH);
  finish (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)));
  assert_ramp (x, 63, 1);
}

TEST (a_loop_updates_shared_memory, ON_EACH)
{
  int fd = keep_fd (new_memfd (LENGTH * sizeof (guint32)));
  GschedBuffer *x = KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), fd, 0, ERROR));
  GschedPlan *plan = plan_countdown (NULL);
  GschedEvent *gate;
  GschedRun *gated;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  feed (plan, "left", 13, 0);
  gated = submit_gated (plan, &gate);
  store_ramp (fd, 0, LENGTH, 100, 2);
  open_gate (gate);
  finish (gated);
  assert_stored (fd, 0, LENGTH, 113, 2);
}

TEST (many_rounds_take_few_submissions_and_recordings, ON_CPU | ON_GPU)
{
  const guint32 n_rounds = 2000;
  gint64 start_us;
  guint64 n_submissions, n_recordings;
  GschedPlan *plan;

  /* The validation layer would make a round so slow that each needs its own submission. */
  the_flags = 0;
  plan = plan_countdown (NULL);
  check_countdown (plan, 2, 2, 1);

  n_submissions = statistic (the_device, "n-submissions");
  n_recordings = statistic (the_device, "n-recordings");
  start_us = g_get_monotonic_time ();
  check_countdown (plan, n_rounds, G_MAXUINT32, 1);

  /* Bursts are sized by time, so a slow machine is allowed more of them. */
  n_submissions = statistic (the_device, "n-submissions") - n_submissions;
  g_assert_cmpuint (n_submissions, <, 100 + (g_get_monotonic_time () - start_us) / 500);
  g_assert_cmpuint (statistic (the_device, "n-recordings") - n_recordings, <, 16);
}

TEST (a_profile_has_the_loop_and_its_first_round, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedPlan *plan;
  GschedBuffer *x;
  GschedRun *profiled;
  double loop_us[2], node_us[2];

  inputs ("x", LENGTH);
  OK (gsched_graph_begin_repeat (the_graph, "20", NULL, NULL, "loop", ERROR));
  node ("bump x #step");
  end_loop ();
  plan = compile ();

  x = feed (plan, "x", 0, 1);
  gsched_run_options_set_profiled (options, TRUE);
  profiled = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  finish (profiled);
  assert_ramp (x, 20, 1);
  OK (gsched_run_get_node_time (profiled, "loop", &loop_us[0], &loop_us[1], ERROR));
  OK (gsched_run_get_node_time (profiled, "step", &node_us[0], &node_us[1], ERROR));
  g_assert_cmpfloat (node_us[1], >, node_us[0]);
  g_assert_cmpfloat (loop_us[1] - loop_us[0], >, node_us[1] - node_us[0]);
}

typedef struct
{
  guint32 n_calls;
  guint32 failing_call;
  GschedRun *run; /* if not NULL, each call tries to wait for it */
} Calls;

/* Requires that the first word has counted the calls. */
static gboolean
count_round (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  Calls *calls = data;
  g_autoptr (GBytes) pinned = OK (gsched_mapping_pin (args[0], ERROR));

  calls->n_calls++;
  g_assert_cmpuint (g_bytes_get_size (pinned), ==, LENGTH * sizeof (guint32));
  g_assert_cmpuint (*(const guint32 *) g_bytes_get_data (pinned, NULL), ==, calls->n_calls);
  if (calls->run != NULL)
    FAILS (gsched_event_wait (GSCHED_EVENT (calls->run), NULL, ERROR), DEADLOCK, "");
  if (calls->n_calls != calls->failing_call)
    return TRUE;
  g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "Enough");
  return FALSE;
}

static GschedPlan *
plan_calls (Calls *calls)
{
  inputs ("x", LENGTH);
  begin_countdown ();
  node ("bump x");
  callback ("x", "", count_round, calls);
  end_loop ();
  return compile ();
}

TEST (a_callback_runs_in_each_round, ON_EACH)
{
  Calls calls = { 0 };
  GschedPlan *plan = plan_calls (&calls);

  feed (plan, "x", 0, 1);
  feed (plan, "left", 9, 0);
  calls.run = submit (plan);
  finish (calls.run);
  g_assert_cmpuint (calls.n_calls, ==, 9);
}

TEST (a_failing_round_fails_the_loop, ON_EACH)
{
  Calls calls = { .failing_call = 4 };
  GschedPlan *plan = plan_calls (&calls);
  GschedBuffer *x = feed (plan, "x", 0, 1);

  feed (plan, "left", 9, 0);
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), FAILED, "Enough");
  g_assert_cmpuint (calls.n_calls, ==, 4);
  FAILS (gsched_buffer_read (x, NULL, ERROR), FAILED, "Enough");

  calls = (Calls){ 0 };
  check_countdown (plan, 3, 100, 1);
}

/* Starts a loop whose flag will not fall for hours, and returns once it has made progress. */
static GschedRun *
start_endless (GschedPlan *plan, GCancellable *cancellable, GschedBuffer **x)
{
  GschedRun *endless;
  int n_signals = 0;
  double fraction = 0;

  *x = feed (plan, "x", 0, 1);
  feed (plan, "left", G_MAXUINT32, 0);
  OK (gsched_plan_set_param (plan, "rounds", GSCHED_INT (G_MAXUINT32), ERROR));
  endless = KEEP (gsched_plan_submit_full (plan, NULL, cancellable, ERROR));

  g_signal_connect_swapped (endless, "progress", G_CALLBACK (count_call), &n_signals);
  for (int awaited = 1; awaited <= 5; awaited++)
    {
      ITERATE_UNTIL (n_signals >= awaited);
      g_assert_cmpfloat (gsched_run_get_fraction (endless), >=, fraction);
      fraction = gsched_run_get_fraction (endless);
    }
  g_signal_handlers_disconnect_by_data (endless, &n_signals);
  g_assert_cmpfloat (fraction, <, 0.5);
  return endless;
}

static void
check_cancelling (GschedPlan *plan, guint32 step)
{
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedBuffer *x;
  GschedRun *endless = start_endless (plan, cancellable, &x);

  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (endless), NULL, ERROR));
  IS_CANCELLED (gsched_buffer_read (x, NULL, ERROR));
  check_countdown (plan, 5, 100, step);
}

TEST (a_stream_reports_progress_and_is_cancelled, ON_EACH) { check_cancelling (plan_countdown (NULL), 1); }

TEST (single_rounds_report_progress_and_are_cancelled, ON_GPU) { check_cancelling (plan_countdown ("cpu"), 2); }

TEST (other_work_passes_a_loop_and_closing_ends_it, ON_CPU | ON_GPU)
{
  GschedBuffer *x;
  GschedPlan *other;

  start_endless (plan_countdown (NULL), NULL, &x);

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x y a=2");
  other = compile ();
  feed (other, "x", 0, 1);
  assert_ramp (output (run (other), "y"), 0, 2);
  drop_everything ();
}

TEST (exit_does_not_wait_for_a_loop, ON_CPU | ON_GPU)
{
  GschedBuffer *x;

  if (g_test_subprocess ())
    {
      start_endless (plan_countdown (NULL), NULL, &x);
      exit (0);
    }
  g_test_trap_subprocess (NULL, 0, 0);
  g_test_trap_assert_passed ();
}

/* Plays a loop that stops after @n_real rounds of 15 µs, with two bursts in flight. Returns the number of bursts. */
static guint
play (GschedPace *pace, guint64 n_real)
{
  guint32 sizes[2] = { 0 }; /* the older first */
  guint64 n_ended = 0;
  guint n_bursts = 0;

  while (n_ended <= n_real && n_ended < pace->count)
    {
      for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
        if (sizes[i] == 0)
          {
            sizes[i] = gsched_pace_choose (pace, pace->n_issued > n_ended);
            pace->n_issued += sizes[i];
          }
      g_assert_cmpuint (sizes[0], >, 0);
      g_assert_cmpuint ((guint64) sizes[0] * 15, <=, GSCHED_BURST_US);

      gsched_pace_measure (pace, sizes[0], 15.0f * (float) sizes[0], FALSE);
      n_ended += sizes[0];
      n_bursts++;
      sizes[0] = sizes[1];
      sizes[1] = 0;
    }
  return n_bursts;
}

TEST (bursts_grow_and_waste_few_rounds, ONCE)
{
  const GschedPace fresh = { .count = 1000000, .may_stop = TRUE, .max_rounds = 1000, .round_us = 15 };
  GschedPace pace = fresh;

  for (guint64 n_real = 0; n_real < 100000; n_real = n_real * 3 / 2 + 1)
    {
      pace = fresh;
      g_assert_cmpuint (play (&pace, n_real), <, 60 + n_real / 500);
      g_assert_cmpuint (pace.n_issued, <=, 10 + n_real * 13 / 10);

      /* Knowing where it stops, it runs only the one empty round that finds the flag down. */
      pace = fresh;
      pace.n_expected = n_real + 1;
      play (&pace, n_real);
      g_assert_cmpuint (pace.n_issued, ==, n_real + 1);
    }

  /* What the last run measured is not trusted with many rounds. */
  pace = (GschedPace){ .count = 10001, .max_rounds = 1000, .round_us = 1 };
  g_assert_cmpuint (gsched_pace_choose (&pace, FALSE), ==, 4);

  pace = (GschedPace){ .count = 10001, .max_rounds = 1000, .round_us = 25000 };
  g_assert_cmpuint (play (&pace, G_MAXUINT64), <, 30);
  g_assert_cmpuint (pace.n_issued, ==, 10001);
}
