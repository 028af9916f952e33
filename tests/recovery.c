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

TEST (a_mapping_that_nobody_got_clears_no_failure, ON_EACH)
{
  g_autoptr (GError) cause = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_FAILED, "no frame");
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedMapping *mapping;
  GschedEvent *gate;

  OK (gsched_scheduler_fill (scheduler, x, GSCHED_INT (5), after (add_gate (scheduler, &gate)), ERROR));
  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_buffer_map (x, GSCHED_ACCESS_WRITE, cancellable, ERROR));
  OK (gsched_event_fail (gate, cause, ERROR));
  FAILS (gsched_buffer_read (x, NULL, ERROR), FAILED, "no frame");

  mapping = KEEP (gsched_buffer_map (x, GSCHED_ACCESS_WRITE, NULL, ERROR));
  memset (gsched_mapping_get_memory (mapping, NULL), 0, sizeof (guint32[LENGTH]));
  gsched_mapping_unmap (mapping);
  assert_ramp (x, 0, 0);
}

static void
lose (const char *gpu)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  guint64 ticket;

  shim.fault = (ShimFault){ .result = VK_ERROR_DEVICE_LOST, .countdown = 1, .only = "vkQueueSubmit" };
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (ramp (LENGTH, 0, 1)), on (gpu));
  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), DEVICE_LOST, "");
}

/* The buffer goes back to the host's copy while a fill and a reader of that are still waiting. */
TEST (a_write_on_a_lost_device_fails_in_its_turn, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedBuffer *y = ramp (LENGTH, 0, 0);
  GschedEvent *gate, *ready;
  GschedWorkOptions *gated = after (add_gate (scheduler, &gate));

  gsched_work_options_set_device (gated, "cpu");
  OK (gsched_scheduler_fill (scheduler, x, GSCHED_INT (5), gated, ERROR));
  enqueue (scheduler, new_launch ("affine", 2, 0), BUFFERS (x, y), on ("cpu"));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  lose ("gpu0");
  ready = KEEP (gsched_buffer_when_ready (x, ERROR));
  open_gate (gate);

  FAILS (gsched_buffer_read (x, NULL, ERROR), DEVICE_LOST, "");
  assert_ramp (y, 10, 0);
  FAILS (gsched_event_wait (ready, NULL, ERROR), DEVICE_LOST, "");
  OK (recover (x, ERROR));
  assert_ramp (x, 5, 0);
}

/* The buffer goes back from gpu1 to gpu0, and only then does its upload to that one fail. */
TEST (a_write_stays_failed_when_a_buffer_goes_back_twice, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *whole = ramp (2 * LENGTH, 0, 1);
  GschedBuffer *low = KEEP (gsched_buffer_slice (whole, 0, SHAPE (LENGTH), ERROR));
  GschedBuffer *high = KEEP (gsched_buffer_slice (whole, LENGTH, SHAPE (LENGTH), ERROR));
  GschedEvent *gate, *ready;
  GschedWorkOptions *gated = after (add_gate (scheduler, &gate));

  gsched_work_options_set_device (gated, "cpu");
  OK (gsched_scheduler_fill (scheduler, whole, GSCHED_INT (5), gated, ERROR));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (low), on ("gpu0"));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (high), on ("gpu1"));
  lose ("gpu1");
  ready = KEEP (gsched_buffer_when_ready (whole, ERROR));

  shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_HOST_MEMORY, .countdown = 1, .only = "vkQueueSubmit" };
  open_gate (gate);
  FAILS (gsched_event_wait (ready, NULL, ERROR), NO_MEMORY, "");
  FAILS (gsched_buffer_read (high, NULL, ERROR), NO_MEMORY, "");
}

TEST (a_new_buffer_is_copied_to_one_that_was_on_a_lost_device, ON_GPUS)
{
  GschedBuffer *zeros = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (LENGTH), ERROR));
  GschedBuffer *x = ramp (LENGTH, 0, 1);

  finish (KEEP (gsched_buffer_prefetch (x, device ("gpu0"), ERROR)));
  lose ("gpu0");
  finish (KEEP (gsched_buffer_copy_from (x, zeros, ERROR)));
  assert_ramp (x, 0, 0);
}

/* Both devices copy the buffer, and one copy stays. If that is the GPU's, its failed upload leaves only the bytes that
 * the buffer was made from, which never had either write. */
TEST (slices_that_two_devices_write_fail_with_the_copy_that_stays, ON_STAGED)
{
  for (guint on_gpu = 0; on_gpu < 2; on_gpu++)
    {
      GschedBuffer *whole = ramp (2 * LENGTH, 0, 1);
      GschedBuffer *halves[2];
      g_autoptr (GBytes) bytes = NULL;
      GschedPlan *plan;

      g_set_object (&the_graph, keep (gsched_graph_new ()));
      inputs ("x0 x1", LENGTH);
      node ("bump x%u", on_gpu);
      node ("bump x%u @cpu", 1 - on_gpu);
      plan = compile ();
      for (guint i = 0; i < 2; i++)
        {
          halves[i] = KEEP (gsched_buffer_slice (whole, (gint64) i * LENGTH, SHAPE (LENGTH), ERROR));
          OK (gsched_plan_bind (plan, i == 0 ? "x0" : "x1", halves[i], ERROR));
        }

      shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_HOST_MEMORY, .countdown = 1, .only = "vkQueueSubmit" };
      FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), NO_MEMORY, "");
      FAILS (gsched_buffer_read (halves[on_gpu], NULL, ERROR), NO_MEMORY, "");
      bytes = gsched_buffer_read (halves[1 - on_gpu], NULL, NULL);
      if (bytes != NULL)
        assert_ramp (halves[1 - on_gpu], (1 - on_gpu) * LENGTH + 1, 1);
    }
}

/* The kernel runs on a packed copy on the host, and the way back to the GPU needs staging memory. */
TEST (rows_fail_if_the_driver_refuses_their_copy_back, ON_STAGED)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *whole = ramp (LENGTH, 0, 1);
  GschedBuffer *rows = KEEP (gsched_buffer_view_rows (whole, "u32", SHAPE (4, 8), 0, 64, ERROR));
  GschedBuffer *gap = KEEP (gsched_buffer_slice (whole, 8, SHAPE (8), ERROR));
  guint64 ticket;

  finish (KEEP (gsched_buffer_prefetch (whole, device ("gpu0"), ERROR)));
  gsched_memory_pool_trim (gsched_device_get_staging_pool (device ("gpu0")));
  shim.largest_granted = 1;
  ticket = enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (rows), on ("cpu"));
  FAILS (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR), NO_MEMORY, "");
  shim.largest_granted = 0;

  FAILS (gsched_buffer_read (rows, NULL, ERROR), NO_MEMORY, "");
  assert_ramp (gap, 8, 1);
  finish (KEEP (gsched_buffer_fill (rows, GSCHED_INT (5), ERROR)));
  assert_ramp (rows, 5, 0);
}
