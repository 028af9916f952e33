/* Failure and cancellation reach those who depend on the work, and nobody else.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <sys/wait.h>
#include <unistd.h>

#include "support/shim.h"
#include "support/words.h"

static gboolean
fail_in_kernel (GschedInvocation *invocation, gpointer data, GError **error)
{
  g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "out of luck");
  return FALSE;
}

static GschedPlan *
plan_of (const char *text)
{
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("x", 128);
  outputs ("y", 128);
  if (text != NULL)
    node ("%s", text);
  else
    launch (KEEP (gsched_kernel_new_from_func ("fail", "read x, write y", 0, fail_in_kernel, NULL, NULL, ERROR)),
            "x y @cpu #doomed");
  return compile ();
}

static GschedRun *
apply (GschedPlan *plan, GschedBuffer *x, GschedBuffer *y)
{
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  return submit (plan);
}

TEST (a_failed_node_fails_its_readers_and_no_others, ON_EACH)
{
  GschedPlan *failing = plan_of (NULL), *doubling = plan_of ("affine x y a=2");
  GschedBuffer *x = ramp (128, 0, 1);
  GschedRun *bad = apply (failing, x, NULL), *reader = apply (doubling, output (bad, "y"), NULL);
  GschedRun *other = apply (doubling, x, NULL), *overwriter = apply (doubling, ramp (128, 1, 0), x);

  FAILS (gsched_event_wait (GSCHED_EVENT (bad), NULL, ERROR), FAILED, "doomed");
  FAILS (gsched_event_wait (GSCHED_EVENT (reader), NULL, ERROR), FAILED, "out of luck");
  FAILS (gsched_buffer_read (output (bad, "y"), NULL, ERROR), FAILED, "out of luck");
  FAILS (gsched_buffer_read (output (reader, "y"), NULL, ERROR), FAILED, "out of luck");
  assert_ramp (output (other, "y"), 0, 2);
  finish (overwriter);
  assert_ramp (x, 2, 0);
}

TEST (a_mark_covers_its_range_until_that_is_replaced, ON_EACH)
{
  GschedBuffer *whole = ramp (256, 0, 1), *low = KEEP (gsched_buffer_slice (whole, 0, SHAPE (128), ERROR)),
               *high = KEEP (gsched_buffer_slice (whole, 128, SHAPE (128), ERROR));
  GschedPlan *failing = plan_of (NULL);

  apply (failing, ramp (128, 0, 0), low);
  KEEP (gsched_buffer_prefetch (whole, device (the_device), ERROR));
  assert_ramp (high, 128, 1);
  FAILS (gsched_buffer_read (whole, NULL, ERROR), FAILED, "out of luck");
  KEEP (gsched_buffer_fill (low, GSCHED_INT (3), ERROR));
  assert_ramp (low, 3, 0);

  apply (failing, ramp (128, 0, 0), high);
  KEEP (gsched_buffer_copy_from (high, low, ERROR));
  assert_ramp (whole, 3, 0);

  apply (failing, ramp (128, 0, 0), high);
  KEEP (gsched_buffer_write (high, bytes_of (contents (low), sizeof (guint32[128])), ERROR));
  assert_ramp (whole, 3, 0);
}

static gboolean
fail_silently (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  return FALSE;
}

TEST (a_callback_that_fails_without_an_error_gets_one, ON_EACH)
{
  temporaries ("t", 64);
  outputs ("y", 64);
  callback ("", "t", fail_silently, NULL);
  node ("affine t y");
  FAILS (gsched_buffer_read (output (submit (compile ()), "y"), NULL, ERROR), FAILED, "callback#1");
}

TEST (a_failed_gate_fails_the_run, ON_EACH)
{
  GschedPlan *plan = plan_of ("affine x y");
  GschedEvent *gate;
  GschedRun *gated;

  feed (plan, "x", 0, 1);
  gated = submit_gated (plan, &gate);
  OK (gsched_event_fail (gate, &(GError){ GSCHED_ERROR, GSCHED_ERROR_FAILED, (char *) "no frame" }, ERROR));
  FAILS (gsched_event_wait (GSCHED_EVENT (gated), NULL, ERROR), FAILED, "no frame");
  FAILS (gsched_buffer_read (output (gated, "y"), NULL, ERROR), FAILED, "no frame");
  assert_ramp (output (submit (plan), "y"), 0, 1);
}

TEST (a_failed_submit_fails_its_run_alone, ON_GPUS)
{
  GschedPlan *plan = plan_of ("affine x y a=2");
  GschedRun *bad;

  feed (plan, "x", 0, 1);
  run (plan);
  shim.fault = (ShimFault){ VK_ERROR_OUT_OF_DEVICE_MEMORY, 1, "vkQueueSubmit" };
  bad = submit (plan);
  FAILS (gsched_event_wait (GSCHED_EVENT (bad), NULL, ERROR), NO_MEMORY, "vkQueueSubmit");
  FAILS (gsched_buffer_read (output (bad, "y"), NULL, ERROR), NO_MEMORY, "vkQueueSubmit");
  assert_ramp (output (submit (plan), "y"), 0, 2);
}

/* Returns whether the run got as far as that submit. */
static gboolean
lose_device_at (int number)
{
  GschedOperation *operations[3];
  g_autoptr (GBytes) result = NULL;
  GschedBuffer *x;
  GschedPlan *plan;
  int n_lost = 0;

  shim_reset ();
  shim.fault = (ShimFault){ VK_ERROR_DEVICE_LOST, number, "vkQueueSubmit" };
  inputs ("x", 64);
  temporaries ("a b", 64);
  outputs ("y", 64);
  operations[0] = node ("affine x a a=2");
  operations[1] = node ("affine a b b=1 @cpu");
  operations[2] = node ("sum a b y");
  plan = compile ();
  x = feed (plan, "x", 0, 1);
  g_signal_connect_swapped (device ("gpu0"), "lost", G_CALLBACK (count_call), &n_lost);
  result = gsched_buffer_read (output (submit (plan), "y"), NULL, ERROR);
  if (result != NULL)
    return FALSE;

  FAILS (result, DEVICE_LOST, "lost");
  ITERATE_UNTIL (n_lost == 1);
  g_assert_error (gsched_device_get_error (device ("gpu0")), GSCHED_ERROR, GSCHED_ERROR_DEVICE_LOST);
  g_assert_null (gsched_device_get_error (device ("cpu")));
  FAILS (gsched_plan_submit (plan, ERROR), DEVICE_LOST, "gpu0");
  for (guint i = 0; i < G_N_ELEMENTS (operations); i++)
    OK (gsched_operation_set_device (operations[i], NULL, ERROR));
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  assert_ramp (output (submit (plan), "y"), 1, 4);
  drop_everything ();
  g_assert_cmpint (n_lost, ==, 1);
  return TRUE;
}

TEST (a_lost_device_fails_its_waiters_and_leaves_the_rest, ON_GPUS)
{
  int number = 1;

  while (lose_device_at (number))
    number++;
  g_assert_cmpint (number, >, 2);
}

TEST (a_loss_that_only_a_wait_reports_fails_polled_work, ON_STAGED)
{
  for (int round = 0; round < 10; round++)
    {
      GschedPlan *plan;
      GschedRun *last;

      shim_reset ();
      shim.is_hardware = TRUE;
      shim.fault = (ShimFault){ VK_ERROR_DEVICE_LOST, 0, "vkWaitSemaphores" };
      inputs ("x", 64);
      node ("bump x");
      plan = compile ();
      feed (plan, "x", 0, 1);
      run (plan);
      shim.fault.countdown = 1;
      last = gsched_plan_submit (plan, ERROR);
      FAILS (last != NULL && gsched_event_wait (GSCHED_EVENT (keep (last)), NULL, ERROR), DEVICE_LOST, "lost");
      drop_everything ();
    }
}

static void
note_progress (GschedRun *run, double fraction, GArray *fractions)
{
  g_array_append_val (fractions, fraction);
}

static void
add_slow_chain (int count, double cost_us)
{
  outputs ("y", 64);
  temporaries ("t", 64);
  node ("fill y value=6");
  for (int i = 0; i < count; i++)
    {
      GschedOperation *link = node ("slow %s a=1000", i % 2 ? "t y" : "y t");

      if (cost_us > 0)
        OK (gsched_operation_set_cost (link, NULL, cost_us, ERROR));
    }
}

TEST (long_work_is_cut_into_short_submissions, ON_GPU)
{
  g_autoptr (GArray) fractions = g_array_new (FALSE, FALSE, sizeof (double));
  GschedRun *started;

  add_slow_chain (1000, 10000);
  started = submit (compile ());
  g_signal_connect (started, "progress", G_CALLBACK (note_progress), fractions);
  finish (started);

  g_assert_cmpuint (statistic ("gpu0", "n-submissions"), >=, 80);
  g_assert_cmpuint (fractions->len, >, 1);
  for (guint i = 1; i < fractions->len; i++)
    g_assert_cmpfloat (g_array_index (fractions, double, i), >, g_array_index (fractions, double, i - 1));
  g_assert_cmpfloat (g_array_index (fractions, double, fractions->len - 1), ==, 1);
}

TEST (kernels_of_unknown_cost_start_in_small_submissions, ON_GPU)
{
  GschedPlan *plan;
  guint64 first;

  add_slow_chain (400, 0);
  plan = compile ();
  run (plan);
  first = statistic ("gpu0", "n-submissions");
  g_assert_cmpuint (first, >=, 100);
  assert_ramp (output (submit (plan), "y"), 6, 0);
}

static guint64
count_submissions_of_a_new_plan (int rounds)
{
  guint64 before = statistic ("gpu0", "n-submissions");
  GschedPlan *plan;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  inputs ("x", 64);
  outputs ("y", 64);
  for (int i = 0; i < 200; i++)
    node ("slow x y a=%d", rounds);
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 0, 1);
  return statistic ("gpu0", "n-submissions") - before;
}

TEST (a_new_plan_knows_kernels_that_have_run_with_the_same_parameters, ON_GPU)
{
  g_assert_cmpuint (count_submissions_of_a_new_plan (1), >=, 50);
  g_assert_cmpuint (count_submissions_of_a_new_plan (1), <, 50);
  g_assert_cmpuint (count_submissions_of_a_new_plan (2), >=, 50);
}

static gboolean
cancel_once (GschedMapping **args, gsize n_args, gpointer cancellable, GError **error)
{
  g_cancellable_cancel (cancellable);
  return TRUE;
}

TEST (a_cancelled_run_stops_and_the_plan_runs_again, ON_EACH)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GschedPlan *plan;
  GschedRun *cut;

  add_slow_chain (20, 50000);
  callback ("y", "y", cancel_once, cancellable);
  for (int i = 0; i < 100; i++)
    OK (gsched_operation_set_cost (node ("bump y"), NULL, 50000, ERROR));
  plan = compile ();

  cut = KEEP (gsched_plan_submit_full (plan, NULL, cancellable, ERROR));
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (cut), NULL, ERROR));
  IS_CANCELLED (gsched_buffer_read (output (cut, "y"), NULL, ERROR));
  g_assert_cmpfloat (gsched_run_get_fraction (cut), <, 0.5);
  assert_ramp (output (submit (plan), "y"), 106, 0);
}

TEST (a_run_that_is_cancelled_before_it_starts_marks_nothing, ON_EACH)
{
  GschedPlan *plan = plan_of ("affine x y a=2");
  GschedBuffer *y = ramp (128, 7, 0);
  GschedRun *waiting, *done;
  GschedEvent *gate;

  feed (plan, "x", 0, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  waiting = submit_gated (plan, &gate);
  g_assert_true (gsched_run_withdraw (waiting));
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (waiting), NULL, ERROR));
  assert_ramp (y, 7, 0);

  done = run (plan);
  g_assert_false (gsched_run_withdraw (done));
  assert_ramp (y, 0, 2);
}

static gpointer
run_many (gpointer plan)
{
  for (guint32 i = 0; i < 25; i++)
    {
      GschedRun *started;

      feed (plan, "x", i, 1);
      started = submit (plan);
      assert_ramp (output (started, "y"), 3 * i, 3);
      drop (started);
    }
  return NULL;
}

TEST (eight_threads_run_eight_plans, ON_EACH)
{
  GschedPlan *plans[8];
  pthread_t threads[G_N_ELEMENTS (plans)];

  for (guint i = 0; i < G_N_ELEMENTS (plans); i++)
    plans[i] = plan_of ("affine x y a=3");
  for (guint i = 0; i < G_N_ELEMENTS (plans); i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, run_many, plans[i]), ==, 0);
  for (guint i = 0; i < G_N_ELEMENTS (plans); i++)
    pthread_join (threads[i], NULL);
}

TEST (objects_can_be_dropped_in_every_order, ON_CPU | ON_STAGED)
{
  for (guint order = 0; order < 24; order++)
    {
      GschedPlan *plan = plan_of ("slow x y a=500");
      gpointer objects[] = { the_context (), plan, feed (plan, "x", 0, 1), submit (plan) }, context = objects[0];

      g_object_add_weak_pointer (context, &context);
      for (guint left = G_N_ELEMENTS (objects), choice = order; left > 0; choice /= left--)
        {
          drop (objects[choice % left]);
          objects[choice % left] = objects[left - 1];
        }
      ITERATE_UNTIL (g_atomic_pointer_get (&context) == NULL);
    }
}

TEST (a_process_can_exit_in_mid_run, ON_EACH)
{
  if (g_test_subprocess ())
    {
      add_slow_chain (2000, 1000);
      submit (compile ());
      g_usleep (20000);
      exit (EXIT_SUCCESS);
    }
  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

TEST (a_child_of_fork_gets_an_error, ON_CPU | ON_GPU)
{
  GschedPlan *plan = plan_of ("affine x y");
  GschedBuffer *x = feed (plan, "x", 0, 1);
  int status;
  pid_t child;

  run (plan);
  child = fork ();
  if (child == 0)
    {
      FAILS (gsched_plan_submit (plan, ERROR), RELEASED, "fork");
      FAILS (gsched_buffer_read (x, NULL, ERROR), RELEASED, "fork");
      FAILS (try_compile (ERROR), RELEASED, "fork");
      _exit (EXIT_SUCCESS);
    }
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
  assert_ramp (output (submit (plan), "y"), 0, 1);
}
