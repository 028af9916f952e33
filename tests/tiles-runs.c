/* A run in tiles behaves as any other: its buffers, its order, its memory, its progress and its failures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/shim.h"
#include "support/stencils.h"

TEST (a_steady_state_records_no_kernels_and_allocates_nothing, ON_GPUS)
{
  GschedPlan *plan;
  int n_barriers;

  /* Recording these takes 20 barriers, far more than the copies of a tile. */
  build_chain (NO_ORIGINS, NO_ORIGINS);
  for (guint i = 0; i < 10; i++)
    {
      add_stencil ("y", "t", "h", NO_ORIGINS);
      add_stencil ("t", "y", "h", NO_ORIGINS);
    }
  plan = compile_chain (random_words (SHAPE (1, 120, 8)), "h=4", 0, 1);
  drop (run (plan));

  n_barriers = shim.n_compute_barriers;
  shim.fault.only = "vkAllocateMemory";
  shim.fault.result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  shim.fault.countdown = 1;
  run (plan);
  g_assert_cmpint (shim.fault.countdown, ==, 1);
  g_assert_cmpint (shim.n_compute_barriers - n_barriers, <, (gint64) 10 * gsched_plan_get_n_tiles (plan));
}

TEST (a_run_keeps_its_place_in_the_order, ON_EACH)
{
  GschedBuffer *x = random_words (SHAPE (2, 50, 9));
  GschedBuffer *table = ramp (TABLE_LENGTH, 5, 77);
  GschedBuffer *expected;
  GschedRun *first, *second;
  GschedEvent *gate;
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  expected = untiled (untiled (x));
  plan = compile_chain (x, "h=3", 2, 1);
  OK (gsched_plan_bind (plan, "table", table, ERROR));
  first = submit_gated (plan, &gate);
  OK (gsched_plan_bind (plan, "x", output (first, "y"), ERROR));
  second = submit (plan);

  /* None of this may reach the two runs. */
  OK (gsched_plan_set_param (plan, "gain", GSCHED_INT (9), ERROR));
  drop (plan);
  keep (OK (gsched_buffer_fill (x, GSCHED_INT (0), ERROR)));
  keep (OK (gsched_buffer_fill (table, GSCHED_INT (0), ERROR)));
  keep (OK (gsched_buffer_fill (output (first, "y"), GSCHED_INT (1), ERROR)));
  open_gate (gate);
  assert_same (output (second, "y"), expected);
  assert_ramp (output (first, "y"), 1, 0);
}

TEST (slices_and_buffers_on_a_device_are_bound, ON_EACH)
{
  GschedBuffer *x = random_words (SHAPE (1, 30, 7));
  GschedBuffer *both = ramp (500, 0, 0);
  GschedBuffer *in = KEEP (gsched_buffer_slice (both, 3, SHAPE (1, 30, 7), ERROR));
  GschedBuffer *out = KEEP (gsched_buffer_slice (both, 213, SHAPE (1, 30, 7), ERROR));
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  keep (OK (gsched_buffer_copy_from (in, x, ERROR)));
  keep (OK (gsched_buffer_prefetch (both, device (the_device), ERROR)));
  plan = compile_chain (in, "h=8 w=2", 2, 1);
  OK (gsched_plan_bind (plan, "y", out, ERROR));
  OK (gsched_plan_bind (
      plan, "table", KEEP (gsched_buffer_slice (ramp (TABLE_LENGTH + 1, 5 - 77, 77), 1, SHAPE (TABLE_LENGTH), ERROR)),
      ERROR));
  run (plan);
  assert_same (out, untiled (x));
  assert_same (in, x);
  assert_ramp (KEEP (gsched_buffer_slice (both, 423, SHAPE (77), ERROR)), 0, 0);
}

TEST (pictures_may_have_a_row_stride, ON_EACH)
{
  GschedBuffer *frame = ramp (400, 7, 0);
  GschedBuffer *x = KEEP (gsched_buffer_view_rows (ramp (400, 1, 3), "u32", SHAPE (3, 20, 5), 8, 440, ERROR));
  GschedBuffer *y = KEEP (gsched_buffer_view_rows (frame, "u32", SHAPE (3, 20, 5), 0, 480, ERROR));
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (x, "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  run (plan);
  assert_same (y, untiled (x));
  assert_ramp (KEEP (gsched_buffer_slice (frame, 100, SHAPE (20), ERROR)), 7, 0);
}

TEST (a_run_without_room_is_refused_and_keeps_nothing, ON_GPUS)
{
  GschedMemoryPool *pool = gsched_device_get_pool (device (the_device));
  GschedBuffer *x = random_words (SHAPE (1, 200, 100));
  GschedBuffer *y;
  GschedPlan *plan;
  guint64 peak;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (x, "h=50", 2, 1);
  OK (gsched_plan_get_peak_bytes (plan, the_device, &peak, ERROR));
  gsched_memory_pool_set_budget (pool, peak - 4096);
  FAILS (gsched_plan_submit (plan, ERROR), NO_MEMORY, "bytes are needed");
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), <, 4096);

  gsched_memory_pool_set_budget (pool, peak);
  y = output (run (plan), "y");
  g_assert_cmpuint (gsched_memory_pool_get_used (pool), <, 4096);
  assert_same (y, output (run (plan), "y"));

  gsched_memory_pool_set_budget (pool, 16 << 20);
  assert_same (y, untiled (x));
}

static gboolean
wait_for_last_run (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  GschedRun *last = ((GschedRun **) data)[1];

  FAILS (gsched_event_wait (GSCHED_EVENT (last), NULL, ERROR), DEADLOCK, "callback");
  FAILS (gsched_buffer_read (output (last, "y"), NULL, ERROR), DEADLOCK, "callback");
  return TRUE;
}

TEST (a_callback_cannot_wait_for_its_run_or_the_next, ON_EACH)
{
  GschedBuffer *x = random_words (SHAPE (1, 40, 4));
  GschedRun *runs[2];
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  callback ("t", "", wait_for_last_run, runs);
  plan = compile_chain (x, "h=4", 2, 1);
  runs[0] = submit (plan);
  runs[1] = submit (plan);
  finish (runs[1]);
  assert_same (output (runs[0], "y"), output (runs[1], "y"));
}

typedef struct
{
  GCancellable *cancellable;
  guint n_calls;
  double fraction;
} Watch;

static gboolean
count_tile (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  Watch *watch = data;

  if (++watch->n_calls == 5)
    g_cancellable_cancel (watch->cancellable);
  return TRUE;
}

static void
note_progress (GschedRun *run, double fraction, Watch *watch)
{
  g_assert_cmpfloat (fraction, >, watch->fraction);
  watch->fraction = fraction;
}

TEST (a_run_tells_its_progress_and_can_be_cancelled, ON_EACH)
{
  GschedBuffer *x = random_words (SHAPE (1, 124, 4));
  Watch watch = { .cancellable = keep (g_cancellable_new ()) };
  GschedPlan *plan;
  GschedRun *cancelled, *whole;

  build_chain (ORIGINS, ORIGINS);
  callback ("t", "", count_tile, &watch);
  plan = compile_chain (x, "h=4", 2, 1);
  cancelled = KEEP (gsched_plan_submit_full (plan, NULL, watch.cancellable, ERROR));
  IS_CANCELLED (gsched_event_wait (GSCHED_EVENT (cancelled), NULL, ERROR));
  IS_CANCELLED (gsched_buffer_read (output (cancelled, "y"), NULL, ERROR));
  g_assert_cmpuint (watch.n_calls, ==, 5);
  g_assert_cmpfloat (gsched_run_get_fraction (cancelled), <=, 5.0 / 30);

  whole = submit (plan);
  g_signal_connect (whole, "progress", G_CALLBACK (note_progress), &watch);
  ITERATE_UNTIL (watch.fraction > 0);
  g_assert_cmpfloat (watch.fraction, <, 1);
  finish (whole);
  g_assert_cmpfloat (watch.fraction, ==, 1);
  g_assert_cmpuint (watch.n_calls, ==, 35);
  assert_same (output (whole, "y"), untiled (x));
}

TEST (a_withdrawn_run_changes_nothing, ON_EACH)
{
  GschedBuffer *y = ramp (120, 1, 2);
  GschedEvent *gate;
  GschedPlan *plan;

  build_chain (ORIGINS, ORIGINS);
  plan = compile_chain (random_words (SHAPE (1, 30, 4)), "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", KEEP (gsched_buffer_slice (y, 0, SHAPE (1, 30, 4), ERROR)), ERROR));
  g_assert_true (gsched_run_withdraw (submit_gated (plan, &gate)));
  assert_ramp (y, 1, 2);
}

TEST (a_failing_tile_fails_the_whole, ON_EACH)
{
  GschedBuffer *x = random_words (SHAPE (1, 100, 4));
  GschedBuffer *y = random_words (SHAPE (1, 100, 4));
  GschedPlan *plan;

  build_chain (ORIGINS " @cpu", ORIGINS);
  plan = compile_chain (x, "h=4", 2, 1);
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  failing_origin = 40;
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), FAILED, "tile that starts at h = 40");
  FAILS (gsched_buffer_read (KEEP (gsched_buffer_slice (y, 0, SHAPE (4), ERROR)), NULL, ERROR), FAILED, "On purpose");

  /* A run that reads that fails too, and one that replaces it mends it. */
  failing_origin = -1;
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (compile_chain (y, "h=9", 2, 1))), NULL, ERROR), FAILED, "On purpose");
  run (plan);
  assert_same (y, untiled (x));
}

TEST (a_profile_has_the_first_tile, ON_EACH)
{
  GschedRunOptions *options = keep (gsched_run_options_new ());
  double start_us, end_us;
  GschedRun *profiled;

  build_chain (ORIGINS " #first", ORIGINS);
  gsched_run_options_set_profiled (options, TRUE);
  profiled = KEEP (
      gsched_plan_submit_full (compile_chain (random_words (SHAPE (1, 30, 4)), "h=4", 2, 1), options, NULL, ERROR));
  finish (profiled);
  OK (gsched_run_get_node_time (profiled, "first", &start_us, &end_us, ERROR));
  g_assert_true (start_us > 0 && end_us >= start_us);
}
