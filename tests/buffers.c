/* Buffers, and how the host reaches their bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-device-private.h"
#include "support/eager.h"
#include "support/shim.h"

static GschedPlan *
plan_bump (guint length)
{
  inputs ("x", length);
  node ("bump x");
  return compile ();
}

static GschedBuffer *
resident_ramp (guint length, guint32 first, guint32 step)
{
  GschedBuffer *buffer = ramp (length, first, step);

  KEEP (gsched_buffer_prefetch (buffer, device (the_device), ERROR));
  return buffer;
}

TEST (a_new_buffer_holds_zeros, ON_EACH)
{
  GschedBuffer *x = KEEP (gsched_buffer_new (the_context (), "uint32", SHAPE (100), ERROR));
  GschedPlan *plan = plan_bump (100);

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  submit (plan);
  assert_ramp (x, 1, 0);
  assert_ramp (KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (3, 5), ERROR)), 0, 0);
}

TEST (bytes_that_were_read_or_given_never_change, ON_EACH)
{
  GBytes *given = bytes_of ((guint32[]){ 4, 4 }, 8);
  GschedBuffer *x = KEEP (gsched_buffer_new_from_bytes (the_context (), "u32", SHAPE (2), given, ERROR));
  GschedPlan *plan = plan_bump (2);
  const guint32 *earlier;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  submit (plan);
  earlier = contents (x);
  run (plan);
  assert_ramp (x, 6, 0);
  g_assert_cmpuint (earlier[1], ==, 5);
  g_assert_cmpuint (((const guint32 *) g_bytes_get_data (given, NULL))[1], ==, 4);
}

TEST (an_asynchronous_read_sees_only_earlier_writes, ON_EACH)
{
  GschedBuffer *x = resident_ramp (4, 0, 0);
  g_autoptr (GBytes) bytes = NULL;
  GAsyncResult *done = NULL;

  KEEP (gsched_buffer_fill (x, GSCHED_INT (1), ERROR));
  gsched_buffer_read_async (x, NULL, store_result, &done);
  KEEP (gsched_buffer_fill (x, GSCHED_INT (2), ERROR));
  ITERATE_UNTIL (done != NULL);
  bytes = OK (gsched_buffer_read_finish (x, done, ERROR));
  g_assert_cmpuint (((const guint32 *) g_bytes_get_data (bytes, NULL))[3], ==, 1);
  assert_ramp (x, 2, 0);
}

TEST (a_large_transfer_is_expected_to_take_what_the_last_one_took, ON_STAGED)
{
  const guint32 length = 1 << 20;
  GschedBuffer *x = ramp (length, 0, 1);
  GschedDeviceState *gpu = device ("gpu0")->state;
  double day_us = G_TIME_SPAN_DAY;

  finish (KEEP (gsched_buffer_prefetch (x, device ("gpu0"), ERROR)));
  gpu->speed.download_bytes_per_us = length / day_us;
  for (guint32 round = 1; round <= 2; round++)
    {
      finish (KEEP (gsched_buffer_copy_from (x, ramp (length, round, 1), ERROR)));
      assert_ramp (x, round, 1);
      g_assert_cmpint (gpu->runner->due_us > gsched_now_us () + day_us, ==, round == 1);
    }
}

TEST (a_transfer_that_waited_for_a_kernel_is_no_measure_of_the_next, ON_STAGED)
{
  const guint32 length = 1 << 20;
  GschedBuffer *x = ramp (length, 0, 1);
  GschedPlan *plan = plan_bump (length);
  GschedDeviceState *gpu = device ("gpu0")->state;
  double day_us = G_TIME_SPAN_DAY;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  run (plan);
  gpu->speed.download_bytes_per_us = length / day_us;
  shim.awaited_submit = shim.n_submits + 2;
  submit (plan);
  assert_ramp (x, 2, 1);
  run (plan);
  assert_ramp (x, 3, 1);
  g_assert_cmpfloat (gpu->runner->due_us, >, gsched_now_us () + day_us);
}

TEST (slices_share_their_bytes, ON_EACH)
{
  GschedBuffer *whole = resident_ramp (192, 0, 1), *middle = KEEP (gsched_buffer_slice (whole, 64, SHAPE (64), ERROR));
  GschedPlan *plan = plan_bump (64);
  const guint32 *values;

  OK (gsched_plan_bind (plan, "x", middle, ERROR));
  submit (plan);
  values = contents (whole);
  for (guint i = 0; i < 192; i++)
    g_assert_cmpuint (values[i], ==, i + (i / 64 == 1));

  g_assert_cmpuint (
      ((const guint8 *) contents (KEEP (gsched_buffer_reinterpret (middle, "u8", SHAPE (64, 4), ERROR))))[4], ==, 66);
  FAILS (gsched_buffer_slice (whole, 190, SHAPE (3), ERROR), INVALID, "do not lie within");
  FAILS (gsched_buffer_slice (whole, -1, SHAPE (1), ERROR), INVALID, "-1");
}

TEST (a_copy_between_overlapping_slices_moves_the_old_bytes, ON_EACH)
{
  GschedBuffer *whole = resident_ramp (1001, 0, 1), *high = KEEP (gsched_buffer_slice (whole, 1, SHAPE (1000), ERROR));

  KEEP (gsched_buffer_copy_from (high, KEEP (gsched_buffer_slice (whole, 0, SHAPE (1000), ERROR)), ERROR));
  assert_ramp (high, 0, 1);
  FAILS (gsched_buffer_copy_from (high, whole, ERROR), INVALID, "4004");
}

TEST (a_mapping_holds_later_work_back, ON_EACH)
{
  GschedBuffer *x = resident_ramp (64, 0, 1);
  GschedMapping *mapping = KEEP (gsched_buffer_map (x, GSCHED_ACCESS_READ_WRITE, NULL, ERROR));
  guint32 *values = gsched_mapping_get_memory (mapping, NULL);
  GschedPlan *plan = plan_bump (64);
  GschedRun *held;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  held = submit (plan);
  FAILS_WITH (gsched_event_wait_timeout (GSCHED_EVENT (held), 5000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
  for (guint i = 0; i < 64; i++)
    values[i] *= 2;
  gsched_mapping_unmap (mapping);
  assert_ramp (x, 1, 2);
  FAILS (gsched_mapping_read (mapping, ERROR), RELEASED, "");
}

TEST (wrapped_memory_is_updated_and_released_after_its_last_use, ON_EACH)
{
  guint32 *memory = keep_full (g_new0 (guint32, 64), g_free);
  GschedPlan *plan = plan_bump (64);
  int n_released = 0;
  GschedBuffer *x = KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (64), memory, 256,
                                                     (GDestroyNotify) count_call, &n_released, ERROR));
  GschedEvent *gate;
  GschedRun *gated;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  gated = submit_gated (plan, &gate);
  gsched_buffer_release (x);
  iterate_pending ();
  g_assert_cmpint (n_released, ==, 0);
  FAILS (gsched_plan_submit (plan, ERROR), RELEASED, "“x”");

  open_gate (gate);
  finish (gated);
  g_assert_cmpuint (memory[63], ==, 1);
  drop (gated);
  drop (plan);
  ITERATE_UNTIL (n_released == 1);
}

TEST (ready_comes_when_the_pending_writes_are_done, ON_EACH)
{
  GschedPlan *plan = plan_bump (64);
  GschedBuffer *x = feed (plan, "x", 0, 0);
  GschedEvent *gate, *ready;
  int n_ready = 0;

  submit (plan);
  submit_gated (plan, &gate);
  g_signal_connect_swapped (x, "ready", G_CALLBACK (count_call), &n_ready);
  ready = KEEP (gsched_buffer_when_ready (x, ERROR));
  FAILS_WITH (gsched_event_wait_timeout (ready, 20000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
  g_assert_cmpint (n_ready, ==, 0);

  open_gate (gate);
  ITERATE_UNTIL (n_ready == 1);
  finish (ready);
  assert_ramp (x, 2, 0);
  g_signal_handlers_disconnect_by_data (x, &n_ready);
}

/* A buffer listens in another way than the slices that are made of it, until it is released. */
TEST (ready_comes_after_each_write_to_a_buffer_and_to_its_slice, ON_CPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *whole = ramp (64, 0, 0);
  GschedBuffer *slice = KEEP (gsched_buffer_slice (whole, 0, SHAPE (64), ERROR));
  int n_whole = 0, n_slice = 0;

  /* Nobody is connected yet. */
  enqueue (scheduler, bump, &slice, 1, on ("cpu"));
  drain (scheduler);
  iterate_pending ();

  g_signal_connect_swapped (whole, "ready", G_CALLBACK (count_call), &n_whole);
  g_signal_connect_swapped (slice, "ready", G_CALLBACK (count_call), &n_slice);
  for (int round = 1; round <= 5; round++)
    {
      if (round == 3)
        gsched_buffer_release (whole);
      enqueue (scheduler, bump, &slice, 1, on ("cpu"));
      drain (scheduler);
      iterate_pending ();
      g_assert_cmpint (n_slice, ==, round);
      g_assert_cmpint (n_whole, ==, MIN (round, 2));
    }
  g_signal_handlers_disconnect_by_data (slice, &n_slice);
}

TEST (a_file_is_counted_and_never_written, ON_EACH)
{
  GFile *file = scratch_file ("x.npy");
  GschedPlan *plan = plan_bump (100000);
  GschedBuffer *x;

  OK (gsched_buffer_save_npy (ramp (100000, 0, 1), file, NULL, ERROR));
  x = KEEP (gsched_buffer_new_from_npy (the_context (), file, NULL, NULL, ERROR));
  g_assert_cmpuint (gsched_memory_pool_get_used (gsched_context_get_file_pool (the_context ())), ==, 400000);
  g_assert_cmpuint (gsched_memory_pool_get_used (gsched_device_get_pool (device (the_device))), ==, 0);

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  submit (plan);
  assert_ramp (x, 1, 1);
  assert_ramp (KEEP (gsched_buffer_new_from_npy (the_context (), file, NULL, NULL, ERROR)), 0, 1);
}

TEST (types_that_numpy_lacks_survive_a_file, ONCE)
{
  static const struct
  {
    const char *dtype;
    const char *bytes;
    gsize size;
  } cases[] = { { "i4", "\x8f\x07", 2 }, { "u4", "\xf1\x09", 2 }, { "bf16", "\x49\x40\x80\xbf\x01\x00", 6 } };
  GFile *file = scratch_file ("x.npy");

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      OK (gsched_buffer_save_npy (KEEP (gsched_buffer_new_from_bytes (the_context (), cases[i].dtype, SHAPE (3),
                                                                      bytes_of (cases[i].bytes, cases[i].size), ERROR)),
                                  file, NULL, ERROR));
      g_assert_cmpmem (contents (KEEP (gsched_buffer_new_from_npy (the_context (), file, cases[i].dtype, NULL, ERROR))),
                       cases[i].size, cases[i].bytes, cases[i].size);
    }
}

TEST (wrong_buffers_are_errors, ONCE)
{
  GschedContext *other = KEEP (gsched_context_new (ERROR));

  FAILS (gsched_buffer_new (the_context (), "float", SHAPE (1), ERROR), INVALID, "float");
  FAILS (gsched_buffer_new (the_context (), "f32", SHAPE (-1), ERROR), INVALID, "-1");
  FAILS (gsched_buffer_new_from_bytes (the_context (), "f32", SHAPE (2), bytes_of ("abc", 3), ERROR), INVALID,
         "takes 8 bytes, and 3");
  FAILS (gsched_buffer_fill (ramp (1, 0, 0), GSCHED_INT (-1), ERROR), INVALID, "does not fit");
  FAILS (gsched_buffer_copy_from (ramp (1, 0, 0), KEEP (gsched_buffer_new (other, "u32", SHAPE (1), ERROR)), ERROR),
         INVALID, "another context");
}
