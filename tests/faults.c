/* Plans and eager work under each fault of a sweep (support/sweep.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/image-kernels.h"
#include "support/sweep.h"

#define LENGTH 1024
#define BYTES (LENGTH * sizeof (guint32))
/* Even the smallest loop needs several built-in kernels, which each round builds again. */
#define LOOP_STRIDE 2

/* What a buffer must hold, if it can be read. */
typedef struct
{
  GschedBuffer *buffer;
  guint32 first;
  guint32 step;
  gboolean is_spoiled;
} Ramp;

typedef enum
{
  MAY_BE_LOST,
  LIVES_ON_A_GPU,
  LIVES_ON_THE_HOST
} Safety;

/* Reading may meet the fault itself. That harms nothing, so a second try works unless the device has gone. */
static void
check (Ramp ramp, Safety safety)
{
  g_autoptr (GBytes) bytes = NULL;

  for (int tries = 0; bytes == NULL && tries < 2; tries++)
    {
      bytes = gsched_buffer_read (ramp.buffer, NULL, ERROR);
      went_well ();
    }
  if (bytes != NULL ? ramp.is_spoiled : safety == LIVES_ON_THE_HOST || (safety == LIVES_ON_A_GPU && keeps_devices ()))
    g_error ("After a fault in %s, the ramp %u + %u i %s", shim.fault.victim, ramp.first, ramp.step,
             bytes != NULL ? "passes for good" : "is lost");
  for (guint32 i = 0; bytes != NULL && i < LENGTH; i++)
    g_assert_cmpuint (((const guint32 *) g_bytes_get_data (bytes, NULL))[i], ==, ramp.first + i * ramp.step);
}

/* All ways to wait agree. */
static gboolean
await_in_every_way (gpointer event)
{
  GschedEvent *dependent = KEEP (gsched_event_new_all (the_context (), (GschedEvent **) &event, 1, ERROR));
  GAsyncResult *result = NULL;
  gboolean succeeded;

  gsched_event_wait_async (event, NULL, store_result, &result);
  gsched_event_wait (event, NULL, ERROR);
  succeeded = went_well ();
  g_assert_cmpint (gsched_event_wait (dependent, NULL, NULL), ==, succeeded);
  ITERATE_UNTIL (result != NULL);
  g_assert_cmpint (gsched_event_wait_finish (event, result, NULL), ==, succeeded);
  return succeeded;
}

/* Two runs are in flight, and a third follows them. The graph computes y = @a * x + @b. */
static void
run_compiled (GschedPlan *plan, guint32 a, guint32 b)
{
  GschedRun *runs[2] = { NULL };
  Ramp x[2], y[2];

  for (guint32 i = 0; plan != NULL && i < G_N_ELEMENTS (runs); i++)
    {
      g_autoptr (GschedRunOptions) options = gsched_run_options_new ();

      x[i] = (Ramp){ feed (plan, "x", i, 1), i, 1 };
      y[i] = (Ramp){ ramp (LENGTH, 7, 0), 7, 0 };
      OK (gsched_run_options_bind (options, "y", y[i].buffer, ERROR));
      gsched_run_options_set_profiled (options, i == 1);
      runs[i] = keep_if_made (gsched_plan_submit_full (plan, options, shim.fault.cancellable, ERROR));
    }
  for (guint32 i = 0; plan != NULL && i < G_N_ELEMENTS (runs); i++)
    {
      gboolean succeeded = runs[i] != NULL && await_in_every_way (runs[i]);
      /* A run that is cancelled before it starts leaves its output as it was. */
      gboolean is_untouched =
          runs[i] == NULL || (!succeeded && shim.fault.result == CANCELLATION && gsched_run_withdraw (runs[i]));

      if (!is_untouched)
        y[i] = (Ramp){ y[i].buffer, a * i + b, a };
      check (x[i], LIVES_ON_THE_HOST);
      check (y[i], runs[i] == NULL ? LIVES_ON_THE_HOST : succeeded || is_untouched ? LIVES_ON_A_GPU : MAY_BE_LOST);
    }
  if (plan != NULL && shim.fault.victim != NULL && keeps_devices ())
    assert_ramp (output (submit (plan), "y"), a + b, a);
}

static void
run_graph (guint32 a, guint32 b)
{
  run_compiled (keep_if_made (try_compile (ERROR)), a, b);
}

/* Three tiles, so that a slot is used again. */
static void
run_tiles (void)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("n"), ERROR));
  node ("affine x y a=6 b=3");
  OK (gsched_plan_options_set_dim (options, "n", LENGTH, ERROR));
  OK (gsched_plan_options_set_tile (options, "n", 400, ERROR));
  run_compiled (keep_if_made (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR)), 6, 3);
}

static void
run_plan (void)
{
  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x a a=2");
  node ("affine a b b=1 @cpu");
  node ("affine b y a=3");
  node ("bump y");
  run_graph (6, 4);
}

static void
run_on_twins (void)
{
  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x a a=2");
  node ("affine a b b=1 @gpu1");
  node ("affine b y a=3");
  run_graph (6, 3);
}

/* Its flag falls after two rounds. With no @other device it is streamed, and otherwise it runs a round at a time. It
 * has only one kernel, since each fault of a sweep builds the pipelines again. */
static void
run_loop (const char *other)
{
  inputs ("x", LENGTH);
  temporaries ("left", 1);
  outputs ("y", LENGTH);
  node ("affine x y a=6");
  node ("fill left value=2");
  OK (gsched_graph_begin_repeat (the_graph, "1000", tensor ("left"), NULL, NULL, ERROR));
  node ("affine left left b=%u", G_MAXUINT32);
  node ("affine y y b=1 @%s", other != NULL ? other : the_device);
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  run_graph (6, 2);
}

static void
run_streamed_loop (void)
{
  run_loop (NULL);
}

static void
run_mixed_loop (void)
{
  run_loop ("cpu");
}

/* The input and the output are images, and a buffer's kernel comes between two images of the arena. */
static void
run_images (void)
{
  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  for (const char *const *name = STRINGS ("x", "a", "b", "y"); *name != NULL; name++)
    view_rows (*name, LENGTH);
  launch (test_kernel ("image-affine"), "X A a=2 b=0");
  node ("affine a b b=1");
  launch (test_kernel ("image-affine"), "B Y a=3 b=0");
  run_graph (6, 3);
}

static void
run_spilling (void)
{
  inputs ("x", LENGTH);
  temporaries ("a b c d e", LENGTH);
  outputs ("y", LENGTH);
  node ("sum x x a");
  node ("sum a a b");
  node ("sum b b c");
  node ("sum c b d");
  node ("sum d a e");
  node ("sum e x y");
  run_graph (15, 0);
}

/* Follows what one operation did. It is refused, or fails and spoils its target, or succeeds. */
static void
account (GschedScheduler *scheduler, guint64 ticket, const Ramp *source, Ramp *target, guint32 a, guint32 b)
{
  if (ticket == 0)
    return;
  *target = (Ramp){ target->buffer, source->first * a + b, source->step * a,
                    !await_in_every_way (KEEP (gsched_scheduler_export_event (scheduler, ticket, ERROR))) };
  /* A loss can also fail work that had ended, and whose result has been copied away. */
  g_assert_false (source->is_spoiled && !target->is_spoiled && keeps_devices ());
}

/* Each operation reads what the last one wrote. Under a limit, the older buffers have to move to the host. */
static void
run_kernel_eagerly (const char *kernel)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  guint64 tickets[5];
  Ramp ramps[G_N_ELEMENTS (tickets)];

  for (guint32 i = 0; i < G_N_ELEMENTS (ramps); i++)
    ramps[i] = (Ramp){ rows (ramp (LENGTH, i, 1)), i, 1 };
  for (guint32 i = 1; i < G_N_ELEMENTS (ramps); i++)
    {
      GschedWorkOptions *options = on (i == 3 ? "cpu" : "gpu0");

      tickets[i] = gsched_scheduler_launch (scheduler, new_launch (kernel, 2, i),
                                            BUFFERS (ramps[i - 1].buffer, ramps[i].buffer), options, ERROR);
      went_well ();
    }
  for (guint32 i = 1; i < G_N_ELEMENTS (ramps); i++)
    account (scheduler, tickets[i], &ramps[i - 1], &ramps[i], 2, i);
  for (guint32 i = 0; i < G_N_ELEMENTS (ramps); i++)
    check (ramps[i], i == 0 ? LIVES_ON_THE_HOST : ramps[i].is_spoiled ? MAY_BE_LOST : LIVES_ON_A_GPU);
  gsched_scheduler_wait_all (scheduler, NULL, ERROR);
  went_well ();
}

static void
run_eagerly (void)
{
  run_kernel_eagerly ("affine");
}

static void
run_images_eagerly (void)
{
  run_kernel_eagerly ("image-affine");
}

/* Incremental runs */

/* Each changes one parameter of the run before, or none. */
static const guint32 settings[][3] = {
  { 1, 10, 100 }, { 1, 10, 200 }, { 1, 20, 200 }, { 1, 20, 200 }, { 2, 20, 200 }, { 2, 20, 300 },
};

/* y = x + p + q + r. The kept values are an image, and a buffer on the host. */
static GschedPlan *
compile_incrementally (void)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  for (const char *const *name = STRINGS ("p", "q", "r"); *name != NULL; name++)
    OK (gsched_graph_add_param (the_graph, *name, GSCHED_INT (0), ERROR));
  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  for (const char *const *name = STRINGS ("x", "a", "b", "y"); *name != NULL; name++)
    view_rows (*name, LENGTH);
  launch (test_kernel ("image-affine"), "X A a=1 b=p");
  node ("affine a b b=q @cpu");
  launch (test_kernel ("image-affine"), "B Y a=1 b=r");
  gsched_plan_options_set_incremental (options, TRUE);
  return keep_if_made (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

/* Sets what @y must then hold. With a buffer there, the run writes that. */
static GschedRun *
submit_setting (GschedPlan *plan, guint index, GCancellable *cancellable, Ramp *y)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedRun *started;

  *y = (Ramp){ y->buffer, .step = 1 };
  for (guint i = 0; i < 3; i++)
    {
      OK (gsched_plan_set_param (plan, STRINGS ("p", "q", "r")[i], GSCHED_INT (settings[index][i]), ERROR));
      y->first += settings[index][i];
    }
  if (y->buffer != NULL)
    OK (gsched_run_options_bind (options, "y", y->buffer, ERROR));
  started = keep_if_made (gsched_plan_submit_full (plan, options, cancellable, ERROR));
  if (started != NULL)
    y->buffer = output (started, "y");
  return started;
}

/* Returns whether the run succeeded. */
static gboolean
check_setting (GschedRun *started, Ramp y)
{
  if (started == NULL || !await_in_every_way (started))
    return FALSE;
  check (y, LIVES_ON_A_GPU);
  return TRUE;
}

/* The run that meets the fault is repeated, so whatever it has left half made is asked for at once. */
static void
run_settings (GschedBuffer *bound)
{
  GschedPlan *plan = compile_incrementally ();

  if (plan == NULL)
    return;
  feed (plan, "x", 0, 1);
  for (guint index = 0; index < G_N_ELEMENTS (settings); index++)
    {
      GCancellable *cancellable = shim.fault.victim == NULL ? shim.fault.cancellable : NULL;
      Ramp y = { bound };
      GschedRun *started = submit_setting (plan, index, cancellable, &y);

      if (check_setting (started, y))
        continue;
      y.buffer = bound;
      started = submit_setting (plan, index, NULL, &y);
      g_assert_true (check_setting (started, y) || !keeps_devices ());
    }
}

static void
run_incrementally (void)
{
  run_settings (NULL);
}

static void
run_incrementally_in_place (void)
{
  run_settings (ramp (LENGTH, 7, 0));
}

/* Tests */

TEST (a_plan, ON_GPU) { sweep_both (run_plan); }

TEST (twin_devices, ON_TWINS) { sweep_both (run_on_twins); }

TEST (spilling, ON_STAGED)
{
  the_memory_limit = 3 * BYTES;
  sweep_both (run_spilling);
}

/* On a driver that makes gsched take its longer ways. */
TEST (eager_work, ON_STAGED)
{
  the_memory_limit = 2 * BYTES;
  shim.hidden_extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
  shim.types[0] = (ShimMemoryType){ VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 1 << 30 };
  shim.types[1] = (ShimMemoryType){ VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 1 << 30 };
  sweep_both (run_eagerly);
}

TEST (a_plan_of_images, ON_GPU) { sweep_both (run_images); }

TEST (eager_images, ON_STAGED)
{
  the_memory_limit = 2 * measure_rows (LENGTH);
  sweep_both (run_images_eagerly);
}

TEST (a_plan_in_tiles, ON_STAGED)
{
  sweep_both (run_tiles);
  sweep (run_tiles, CANCELLATION);
}

TEST (an_incremental_plan, ON_STAGED)
{
  sweep_long_job (run_incrementally, 1);
  sweep (run_incrementally, CANCELLATION);
}

TEST (an_incremental_plan_with_a_bound_output, ON_STAGED)
{
  sweep_long_job (run_incrementally_in_place, 3);
  sweep (run_incrementally_in_place, CANCELLATION);
}

TEST (a_plan_with_a_loop, ON_GPU) { sweep_long_job (run_streamed_loop, LOOP_STRIDE); }

TEST (a_loop_on_two_devices, ON_STAGED) { sweep_long_job (run_mixed_loop, LOOP_STRIDE); }

TEST (cancelling_a_loop_at_each_submission, ON_GPU)
{
  sweep (run_streamed_loop, CANCELLATION);
  sweep (run_mixed_loop, CANCELLATION);
}

TEST (cancelling_at_each_submission, ON_TWINS)
{
  sweep (run_plan, CANCELLATION);
  sweep (run_on_twins, CANCELLATION);
  sweep (run_images, CANCELLATION);
  the_memory_limit = 3 * BYTES;
  sweep (run_spilling, CANCELLATION);
}
