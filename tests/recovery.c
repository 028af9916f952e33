/* A buffer whose work failed before it started can be made readable again, and one that work has damaged cannot.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/eager.h"
#include "support/shim.h"

#define LENGTH 256

static GschedEvent *
failed_event (void)
{
  GschedEvent *event = keep (gsched_event_new_manual (the_context ()));
  g_autoptr (GError) cause = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_FAILED, "no frame");

  OK (gsched_event_fail (event, cause, ERROR));
  return event;
}

static GschedWorkOptions *
after_a_failure (GschedScheduler *scheduler)
{
  GschedWorkOptions *options = after (OK (gsched_scheduler_import_event (scheduler, failed_event (), ERROR)));

  gsched_work_options_set_device (options, the_device);
  return options;
}

static gboolean
recover (GschedBuffer *buffer, GError **error)
{
  return gsched_event_wait (KEEP (gsched_buffer_recover (buffer, ERROR)), NULL, error);
}

static gboolean
scribble_and_fail (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  *(guint32 *) gsched_mapping_get_memory (args[0], NULL) = 99;
  g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, "halfway");
  return FALSE;
}

TEST (kernels_that_never_started_leave_their_buffers_as_they_were, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedBuffer *y = ramp (LENGTH, 7, 0);

  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), after_a_failure (scheduler));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), on ("cpu"));
  enqueue (scheduler, new_launch ("affine", 2, 0), BUFFERS (x, y), NULL);
  FAILS (gsched_buffer_read (x, NULL, ERROR), FAILED, "no frame");

  /* Later work need not be told to wait for the recovery. */
  KEEP (gsched_buffer_recover (x, ERROR));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  assert_ramp (x, 2, 1);

  FAILS (gsched_buffer_read (y, NULL, ERROR), FAILED, "no frame");
  OK (recover (y, ERROR));
  assert_ramp (y, 7, 0);
}

TEST (a_run_that_never_started_leaves_its_state_but_has_no_output, ON_EACH)
{
  GschedRunOptions *options = keep (gsched_run_options_new ());
  GschedBuffer *state;
  GschedPlan *plan;
  GschedRun *failed;

  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  node ("bump x");
  node ("bump x @cpu");
  node ("affine x y");
  plan = compile ();
  state = feed (plan, "x", 0, 1);
  run (plan);

  gsched_run_options_add_after (options, failed_event ());
  failed = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  FAILS (gsched_buffer_read (state, NULL, ERROR), FAILED, "no frame");
  FAILS (recover (output (failed, "y"), ERROR), FAILED, "no frame");
  OK (recover (state, ERROR));
  assert_ramp (output (submit (plan), "y"), 4, 1);
}

TEST (a_run_that_got_halfway_cannot_be_recovered, ON_EACH)
{
  GschedBuffer *state;
  GschedPlan *plan;

  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  node ("bump x");
  callback ("x", "t", scribble_and_fail, NULL);
  node ("count t x");
  plan = compile ();
  state = feed (plan, "x", 0, 1);

  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), FAILED, "halfway");
  FAILS (recover (state, ERROR), FAILED, "halfway");
  FAILS (gsched_buffer_read (state, NULL, ERROR), FAILED, "halfway");
}

TEST (damage_stays_under_later_failures_and_spares_other_slices, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *whole = ramp (LENGTH, 0, 1);
  GschedBuffer *low = KEEP (gsched_buffer_slice (whole, 0, SHAPE (LENGTH / 2), ERROR));
  GschedBuffer *high = KEEP (gsched_buffer_slice (whole, LENGTH / 2, SHAPE (LENGTH / 2), ERROR));

  OK (gsched_scheduler_call (scheduler, NULL, 0, &low, 1, NULL, scribble_and_fail, NULL, NULL, ERROR));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (whole), NULL);

  FAILS (recover (whole, ERROR), FAILED, "halfway");
  FAILS (recover (low, ERROR), FAILED, "halfway");
  OK (recover (high, ERROR));
  assert_ramp (high, LENGTH / 2, 1);
  FAILS (gsched_buffer_read (low, NULL, ERROR), FAILED, "halfway");
}

TEST (a_submission_that_the_driver_refused_never_started, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  guint64 ticket;

  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  drain (scheduler);
  shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_HOST_MEMORY, .countdown = 1, .only = "vkQueueSubmit" };
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);

  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), NO_MEMORY, "");
  OK (recover (x, ERROR));
  assert_ramp (x, 1, 1);
}

TEST (a_buffer_whose_upload_failed_is_recovered_where_it_was, ON_STAGED)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  guint64 ticket;

  OK (gsched_device_open (device ("gpu0"), NULL, ERROR));
  shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_HOST_MEMORY, .countdown = 1, .only = "vkQueueSubmit" };
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);

  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), NO_MEMORY, "");
  OK (recover (x, ERROR));
  assert_ramp (x, 0, 1);
}

TEST (wrapped_memory_is_recovered_on_every_device, ON_EACH)
{
  guint32 *memory = keep_full (g_new0 (guint32, LENGTH), g_free);
  GschedBuffer *x = KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (LENGTH), memory,
                                                     sizeof (guint32[LENGTH]), NULL, NULL, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  guint64 ticket;

  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), after_a_failure (scheduler));
  OK (recover (x, ERROR));
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
  g_assert_cmpuint (memory[LENGTH - 1], ==, 1);
}

/* Fills that fail or succeed on random slices, against one flag for each element. */
TEST (many_failed_slices_are_told_apart, ON_CPU)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedWorkOptions *failing = after_a_failure (scheduler);
  GschedBuffer *whole = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (LENGTH), ERROR));
  gboolean has_failed[LENGTH] = { 0 };
  guint32 values[LENGTH] = { 0 };

  for (guint32 step = 1; step <= 400; step++)
    {
      guint first = g_rand_int_range (random, 0, LENGTH - 5);
      guint count = g_rand_int_range (random, 1, 6);
      gboolean fails = g_rand_boolean (random);
      g_autoptr (GschedBuffer) part = OK (gsched_buffer_slice (whole, first, SHAPE (count), ERROR));

      OK (gsched_scheduler_fill (scheduler, part, GSCHED_INT (step), fails ? failing : NULL, ERROR));
      for (guint i = first; i < first + count; i++)
        {
          has_failed[i] = fails;
          values[i] = fails ? values[i] : step;
        }
    }

  for (guint i = 0; i < LENGTH; i++)
    {
      g_autoptr (GschedBuffer) element = OK (gsched_buffer_slice (whole, i, SHAPE (1), ERROR));
      g_autoptr (GBytes) bytes = gsched_buffer_read (element, NULL, NULL);

      g_assert_cmpint (bytes == NULL, ==, has_failed[i]);
    }
  OK (recover (whole, ERROR));
  g_assert_cmpmem (contents (whole), sizeof values, values, sizeof values);
}
