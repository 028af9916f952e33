/* What each eager operation does, its ticket, and where it runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/eager.h"
#include "support/shim.h"

#define MIB ((guint64) 1 << 20)
#define WORDS_IN_MIB (1 << 18)

static gboolean
fail (GschedMapping **args, gsize n_args, gpointer message, GError **error)
{
  g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, message);
  return FALSE;
}

static guint64
used_on (const char *id)
{
  return gsched_memory_pool_get_used (gsched_device_get_pool (device (id)));
}

TEST (bytes_go_up_through_kernels_and_copies_and_down, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (1000, 0, 0), *y = ramp (1000, 0, 0), *z = ramp (1000, 0, 0);
  g_autoptr (GBytes) bytes = NULL;
  guint64 ticket;

  OK (gsched_scheduler_upload (scheduler, bytes_of (contents (ramp (1000, 0, 1)), 4000), x, on (the_device), ERROR));
  OK (gsched_scheduler_fill (scheduler, z, GSCHED_INT (5), on (the_device), ERROR));
  enqueue (scheduler, new_launch ("sum", 0, 0), BUFFERS (x, z, y), NULL);
  OK (gsched_scheduler_copy (scheduler, y, x, NULL, ERROR));
  ticket = OK (gsched_scheduler_download (scheduler, x, NULL, ERROR));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);

  bytes = OK (gsched_scheduler_take_bytes (scheduler, ticket, NULL, ERROR));
  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), contents (ramp (1000, 5, 1)), 4000);
  FAILS (gsched_scheduler_take_bytes (scheduler, ticket, NULL, ERROR), NOT_FOUND, "were taken");
  assert_ramp (x, 6, 1);
}

TEST (each_launch_has_its_own_size_parameters_and_constants, ON_GPU)
{
  GschedKernel *kernel = glsl (
      GLSL_HEAD "layout (binding = 0) buffer Y { uint y[]; }; layout (constant_id = 0) const uint C = 0u;\n"
                "layout (push_constant) uniform P { uint p; }; void main () { y[gl_GlobalInvocationID.x] += C + p; }");
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = ramp (192, 0, 0);
  const guint32 *values;

  FAILS (gsched_scheduler_launch (scheduler, launch, &y, 1, NULL, ERROR), INVALID, "“p” has no value");
  for (gint64 i = 1; i <= 3; i++)
    {
      OK (gsched_launch_set_size (launch, SHAPE (64 * i), ERROR));
      OK (gsched_launch_set_param (launch, "p", GSCHED_INT (i), ERROR));
      OK (gsched_launch_set_constant (launch, "C", GSCHED_INT (100 * i), ERROR));
      enqueue (scheduler, launch, &y, 1, NULL);
    }
  values = contents (y);
  g_assert_cmpuint (values[0], ==, 606);
  g_assert_cmpuint (values[64], ==, 505);
  g_assert_cmpuint (values[191], ==, 303);
}

TEST (wrong_calls_get_no_ticket, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *launch = new_launch ("affine", 1, 0);
  GschedBuffer *x = ramp (64, 0, 1);

  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x), NULL, ERROR), INVALID,
         "Launch of “affine”: Kernel “affine” takes 2 arguments");
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x, NULL), NULL, ERROR), INVALID, "The argument “y”");
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x, ramp (63, 0, 0)), NULL, ERROR), INVALID,
         "needs a size");
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x, x), on ("gpu9"), ERROR), NOT_FOUND, "gpu9");
  FAILS (gsched_scheduler_fill (scheduler, x, GSCHED_INT (1), on ("gpu9"), ERROR), NOT_FOUND, "gpu9");
  FAILS (gsched_scheduler_upload (scheduler, bytes_of ("abc", 3), x, NULL, ERROR), INVALID, "256 bytes, and 3");
  FAILS (gsched_launch_set_param (launch, "a", GSCHED_TEXT ("n"), ERROR), INVALID, "no names");
  FAILS (gsched_launch_set_size (launch, SHAPE (-1), ERROR), INVALID, "-1");
  OK (gsched_launch_set_size (launch, SHAPE (1, 1 << 30, 1 << 30), ERROR));
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x, x), on ("gpu"), ERROR), UNSUPPORTED,
         "maxComputeWorkGroupCount");
  FAILS (gsched_scheduler_mark (keep (g_object_new (GSCHED_TYPE_SCHEDULER, NULL)), ERROR), INVALID, "with a context");
  g_assert_cmpuint (statistics (scheduler)->scheduled, ==, 0);
  assert_ramp (x, 0, 1);
}

static gboolean
double_in_place (GschedMapping **args, gsize n_args, gpointer thread, GError **error)
{
  const guint32 *from = gsched_mapping_get_memory (args[0], NULL);
  guint32 *to = gsched_mapping_get_memory (args[1], NULL);

  g_assert_true (g_thread_self () == thread);
  for (guint64 i = 0; i < gsched_mapping_get_size (args[1]) / sizeof *to; i++)
    to[i] = 2 * from[i];
  return TRUE;
}

TEST (a_callback_runs_between_kernels_on_the_context_thread, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (64, 0, 1);

  enqueue (scheduler, bump, &x, 1, NULL);
  OK (gsched_scheduler_call (scheduler, &x, 1, &x, 1, NULL, double_in_place, g_thread_self (), NULL, ERROR));
  enqueue (scheduler, bump, &x, 1, NULL);
  assert_ramp (x, 3, 2);
}

TEST (old_tickets_keep_their_outcome, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (64, 0, 0), *y = ramp (64, 0, 0);
  guint64 good = enqueue (scheduler, bump, &x, 1, NULL),
          bad = OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, fail, (char *) "long ago", NULL, ERROR)),
          last = 0;

  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), FAILED, "long ago");
  for (int i = 0; i < 300; i++)
    last = enqueue (scheduler, bump, &x, 1, NULL);
  drain (scheduler);

  OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &x, 1, after (good)), NULL, ERROR));
  FAILS (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &y, 1, after (bad)), NULL, ERROR), FAILED,
         "long ago");
  FAILS (gsched_scheduler_wait (
             scheduler, OK (gsched_scheduler_fill (scheduler, y, GSCHED_INT (0), after (bad), ERROR)), NULL, ERROR),
         FAILED, "long ago");
  FAILS (gsched_buffer_read (y, NULL, ERROR), FAILED, "long ago");
  FAILS (gsched_scheduler_wait (scheduler, 0, NULL, ERROR), NOT_FOUND, "never gave");
  FAILS (gsched_scheduler_launch (scheduler, bump, &x, 1, after (last + 100), ERROR), NOT_FOUND, "never gave");
  FAILS (gsched_scheduler_export_event (new_scheduler (0, 0), good, ERROR), NOT_FOUND, "never gave");
  assert_ramp (x, 302, 0);
  g_assert_cmpuint (statistics (scheduler)->failed, ==, 3);
}

TEST (a_cancelled_wait_for_all_loses_no_failure, ON_CPU)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedEvent *gate;

  OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, after (add_gate (scheduler, &gate)), fail, (char *) "later",
                             NULL, ERROR));
  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_scheduler_wait_all (scheduler, cancellable, ERROR));
  open_gate (gate);
  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), FAILED, "later");
  drain (scheduler);
}

TEST (another_contexts_ticket_is_unknown, ONCE)
{
  GschedScheduler *ours = new_scheduler (0, 0),
                  *theirs = keep (gsched_scheduler_new (KEEP (gsched_context_new (ERROR))));

  OK (gsched_scheduler_mark (ours, ERROR));
  FAILS (gsched_scheduler_wait (ours, OK (gsched_scheduler_mark (theirs, ERROR)), NULL, ERROR), NOT_FOUND,
         "never gave");
}

/* Each round moves the buffer between two devices, copies a slice of it within it, or works on a misaligned slice. */
TEST (temporary_memory_fills_the_scheduler, ON_STAGED)
{
  GschedLaunch *bump = new_launch ("bump", 0, 0);

  OK (gsched_launch_set_size (bump, SHAPE (1), ERROR));
  for (int kind = 0; kind < 3; kind++)
    {
      GschedBuffer *whole = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (8 * MIB + 1), ERROR));
      GschedBuffer *low = KEEP (gsched_buffer_slice (whole, 0, SHAPE (8 * MIB), ERROR)),
                   *high = KEEP (gsched_buffer_slice (whole, 1, SHAPE (8 * MIB), ERROR));
      GschedScheduler *scheduler = new_scheduler (0, 0);
      guint64 ticket = 1;
      GschedEvent *gate;
      GschedWorkOptions *options = after (add_gate (scheduler, &gate));

      gsched_scheduler_set_blocks (scheduler, FALSE);
      for (int round = 0; round < 12 && ticket != 0; round++)
        {
          gsched_work_options_set_device (options, kind == 0 && round % 2 ? "cpu" : "gpu0");
          ticket = kind == 1 ? gsched_scheduler_copy (scheduler, low, high, options, ERROR)
                             : gsched_scheduler_launch (scheduler, bump, kind == 0 ? &whole : &high, 1, options, ERROR);
        }
      FAILS_WITH (ticket, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "full");
      open_gate (gate);
      drain (scheduler);
      g_assert_cmpint (gsched_event_get_state (KEEP (gsched_buffer_when_ready (whole, ERROR))), ==,
                       GSCHED_EVENT_STATE_SUCCEEDED);
      gsched_buffer_release (low);
      gsched_buffer_release (high);
      gsched_buffer_release (whole);
    }
}

TEST (a_marker_waits_for_what_came_before_and_holds_nothing_back, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (64, 0, 0), *y = ramp (64, 0, 0);
  GAsyncResult *done = NULL;
  GschedEvent *gate;
  guint64 marker;

  enqueue (scheduler, bump, &x, 1, after (add_gate (scheduler, &gate)));
  marker = OK (gsched_scheduler_mark (scheduler, ERROR));
  gsched_scheduler_wait_async (scheduler, marker, NULL, store_result, &done);
  OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &y, 1, NULL), NULL, ERROR));
  g_assert_false (has_ended (scheduler, marker));

  open_gate (gate);
  ITERATE_UNTIL (done != NULL);
  OK (gsched_scheduler_wait_finish (scheduler, done, ERROR));
  assert_ramp (x, 1, 0);
}

TEST (a_barrier_holds_everything_back_and_passes_no_failure, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (64, 0, 0), *y = ramp (64, 0, 0);
  guint64 kernel, fill;
  GschedEvent *gate;

  add_gate (scheduler, &gate);
  OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, fail, (char *) "before", NULL, ERROR));
  OK (gsched_scheduler_barrier (scheduler, ERROR));
  kernel = enqueue (scheduler, new_launch ("bump", 0, 0), &x, 1, NULL);
  fill = OK (gsched_scheduler_fill (scheduler, y, GSCHED_INT (2), NULL, ERROR));
  g_assert_false (has_ended (scheduler, kernel));
  g_assert_false (has_ended (scheduler, fill));

  open_gate (gate);
  assert_ramp (x, 1, 0);
  assert_ramp (y, 2, 0);
  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), FAILED, "before");
  drain (scheduler);
}

TEST (eager_work_and_runs_that_share_a_buffer_are_ordered, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 5000);
  node ("affine x x a=2 @gpu1");
  plan = compile ();
  x = feed (plan, "x", 0, 1);
  for (int i = 0; i < 4; i++)
    {
      enqueue (scheduler, bump, &x, 1, on (i % 2 ? "cpu" : "gpu0"));
      submit (plan);
    }
  assert_ramp (x, 30, 16);
}

TEST (a_ticket_covers_the_copy_back_to_wrapped_memory, ON_EACH)
{
  guint32 *memory = keep_full (g_new0 (guint32, 64), g_free);
  GschedBuffer *x =
      KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (64), memory, 256, NULL, NULL, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);

  OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, new_launch ("bump", 0, 0), &x, 1, NULL), NULL, ERROR));
  g_assert_cmpuint (memory[63], ==, 1);
}

TEST (work_goes_where_its_inputs_are, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (WORDS_IN_MIB, 0, 0);

  OK (gsched_scheduler_fill (scheduler, x, GSCHED_INT (1), on ("gpu1"), ERROR));
  for (int i = 0; i < 20; i++)
    enqueue (scheduler, bump, &x, 1, on ("gpu"));
  drain (scheduler);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gsched_device_get_pool (device ("gpu0"))), ==, 0);
  assert_ramp (x, 21, 0);
}

TEST (independent_work_spreads_over_equal_devices, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedWorkOptions *options;
  GschedEvent *gate;

  OK (gsched_device_open (device ("gpu0"), NULL, ERROR));
  OK (gsched_device_open (device ("gpu1"), NULL, ERROR));
  options = after (add_gate (scheduler, &gate));
  gsched_work_options_set_device (options, "gpu");
  for (int i = 0; i < 8; i++)
    enqueue (scheduler, bump,
             BUFFERS (KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (4 * WORDS_IN_MIB - 64), ERROR))), options);
  g_assert_cmpuint (used_on ("gpu0"), >=, 4 * MIB);
  g_assert_cmpuint (used_on ("gpu1"), >=, 4 * MIB);
  open_gate (gate);
  drain (scheduler);
}

TEST (a_device_that_refuses_passes_the_work_on, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (WORDS_IN_MIB, 0, 1);

  gsched_memory_pool_set_budget (gsched_device_get_pool (device ("gpu0")), MIB - 1);
  enqueue (scheduler, new_launch ("bump", 0, 0), &x, 1, on ("gpu"));
  g_assert_cmpuint (used_on ("gpu1"), ==, MIB);

  FAILS (gsched_scheduler_launch (scheduler, new_launch ("bump", 0, 0), &x, 1, on ("gpu0"), ERROR), NO_MEMORY,
         "need 1048576 bytes");
  assert_ramp (x, 1, 1);
}

TEST (slices_work_where_their_buffer_is_too_large_or_misaligned, ON_GPUS)
{
  GschedScheduler *scheduler;
  GschedBuffer *whole;

  the_memory_limit = MIB;
  scheduler = new_scheduler (0, 0);
  whole = ramp (4 * 100001, 0, 1);
  for (gint64 tile = 0; tile < 4; tile++)
    enqueue (scheduler, new_launch ("bump", 0, 0),
             BUFFERS (KEEP (gsched_buffer_slice (whole, tile * 100001, SHAPE (100001), ERROR))), NULL);
  assert_ramp (whole, 1, 1);
}

TEST (pressure_drops_copies_first_and_then_the_least_recently_used, ON_STAGED)
{
  GschedBuffer *written, *read, *scratch, *newcomers[2];
  GschedScheduler *scheduler;
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedMemoryPool *staging;

  the_memory_limit = 3 * MIB;
  scheduler = new_scheduler (0, 0);
  staging = gsched_device_get_staging_pool (device ("gpu0"));
  written = ramp (WORDS_IN_MIB, 0, 1);
  read = ramp (WORDS_IN_MIB, 7, 0);
  scratch = ramp (WORDS_IN_MIB, 0, 0);
  enqueue (scheduler, bump, &written, 1, NULL);
  enqueue (scheduler, new_launch ("affine", 1, 0), BUFFERS (read, scratch), NULL);

  /* The first takes the place of what the host has too, and the second moves the oldest out. */
  for (guint i = 0; i < G_N_ELEMENTS (newcomers); i++)
    {
      newcomers[i] = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (WORDS_IN_MIB), ERROR));
      enqueue (scheduler, bump, &newcomers[i], 1, NULL);
      drain (scheduler);
      g_assert_cmpuint (gsched_memory_pool_get_used (staging), ==, i * MIB);
    }
  g_assert_cmpuint (gsched_memory_pool_get_peak (gsched_device_get_pool (device ("gpu0"))), ==, 3 * MIB);
  assert_ramp (written, 1, 1);
  assert_ramp (scratch, 7, 0);
  assert_ramp (newcomers[1], 1, 0);
}

static gboolean
dawdle (GschedInvocation *invocation, gpointer calls, GError **error)
{
  g_atomic_int_inc ((int *) calls);
  g_usleep (G_USEC_PER_SEC / 5);
  return TRUE;
}

TEST (measured_times_take_the_place_of_guesses, ONCE)
{
  int calls = 0;
  GschedLaunch *launch = KEEP (
      gsched_launch_new (KEEP (gsched_kernel_with_func (test_kernel ("bump"), 0, dawdle, &calls, NULL, ERROR)), ERROR));
  GschedScheduler *scheduler;
  GschedBuffer *x;

  shim.is_hardware = TRUE;
  scheduler = new_scheduler (0, 0);
  x = ramp (4, 0, 0);
  OK (gsched_launch_set_param (launch, "a", GSCHED_INT (0), ERROR));
  OK (gsched_launch_set_param (launch, "b", GSCHED_INT (0), ERROR));
  for (int i = 0; i < 2; i++)
    {
      enqueue (scheduler, launch, &x, 1, on (NULL));
      drain (scheduler);
    }
  g_assert_cmpint (calls, ==, 1);
  assert_ramp (x, 1, 0);
}

static gboolean
wait_for_all_in_vain (GschedMapping **args, gsize n_args, gpointer scheduler, GError **error)
{
  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), DEADLOCK, "callback");
  return TRUE;
}

TEST (a_refused_wait_for_all_loses_no_failure, ON_CPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  guint64 ticket;

  OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, fail, (char *) "earlier", NULL, ERROR));
  ticket = OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, wait_for_all_in_vain, scheduler, NULL, ERROR));
  OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), FAILED, "earlier");
  drain (scheduler);
}

TEST (a_wait_for_all_takes_the_place_of_one_that_was_just_cancelled, ON_CPU)
{
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GAsyncResult *cancelled = NULL;

  OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, fail, (char *) "earlier", NULL, ERROR));
  gsched_scheduler_wait_all_async (scheduler, cancellable, store_result, &cancelled);
  g_cancellable_cancel (cancellable);
  FAILS (gsched_scheduler_wait_all (scheduler, NULL, ERROR), FAILED, "earlier");

  ITERATE_UNTIL (cancelled != NULL);
  IS_CANCELLED (gsched_scheduler_wait_all_finish (scheduler, cancelled, ERROR));
  drain (scheduler);
}
