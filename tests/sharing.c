/* Memory that others use too, as far as it needs no DRM.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/mman.h>

#include "support/sharing.h"
#include "support/shim.h"

#define LENGTH 3000
#define BYTES (LENGTH * sizeof (guint32))

static GschedBuffer *
share (int fd, gsize offset)
{
  return KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), fd, offset, ERROR));
}

static GschedPlan *
compile_doubling (void)
{
  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x y a=2");
  return compile ();
}

/* The producer writes each frame while the work for it already waits. */
static void
check_frames (gsize offset, GschedImportPath gpu_path)
{
  int in = keep_fd (new_memfd (offset + BYTES)), out = keep_fd (new_memfd (offset + BYTES));
  GschedBuffer *x = share (in, offset), *y = share (out, offset);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedPlan *plan = compile_doubling ();
  GschedEvent *gate;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  for (guint32 frame = 0; frame < 4; frame++)
    {
      GschedEvent *done;

      if (frame < 2)
        done = GSCHED_EVENT (submit_gated (plan, &gate));
      else
        {
          GschedWorkOptions *options = after (add_gate (scheduler, &gate));

          gsched_work_options_set_device (options, the_device);
          done = KEEP (gsched_scheduler_export_event (
              scheduler, enqueue (scheduler, new_launch ("affine", 2, 0), BUFFERS (x, y), options), ERROR));
        }
      FAILS_WITH (gsched_event_wait_timeout (done, 20000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
      store_ramp (in, offset, LENGTH, 100 * frame, 1);
      open_gate (gate);
      finish (done);
      assert_stored (out, offset, LENGTH, 200 * frame, 2);
    }
  g_assert_cmpint (import_path (x, "cpu"), ==, GSCHED_IMPORT_PATH_MAPPING);
  g_assert_cmpint (import_path (x, "gpu0"), ==, gpu_path);
  if (gpu_path != GSCHED_IMPORT_PATH_COPY)
    g_assert_cmpuint (gsched_memory_pool_get_peak (gsched_device_get_pool (device ("gpu0"))), <, BYTES);
}

TEST (a_memfd_is_used_in_place, ON_EACH) { check_frames (0, GSCHED_IMPORT_PATH_HOST_POINTER); }

TEST (a_memfd_is_used_in_place_from_an_offset, ON_GPU) { check_frames (8192 + 256, GSCHED_IMPORT_PATH_HOST_POINTER); }

TEST (an_offset_that_a_gpu_cannot_bind_is_copied, ON_GPUS) { check_frames (4, GSCHED_IMPORT_PATH_COPY); }

TEST (a_driver_without_host_pointers_gets_fresh_copies, ON_GPUS)
{
  shim.hidden_extension = "VK_EXT_external_memory_host";
  check_frames (0, GSCHED_IMPORT_PATH_COPY);
}

TEST (arguments_without_exact_ranges_are_used_in_place, ON_GPU)
{
  shim.hidden_extension = "VK_EXT_robustness2";
  check_frames (0, GSCHED_IMPORT_PATH_HOST_POINTER);
}

TEST (all_devices_see_one_history_of_shared_memory, ON_TWINS)
{
  static const char *const ids[] = { "gpu0", "cpu", "gpu1" };
  int fd = keep_fd (new_memfd (BYTES));
  GschedBuffer *x = share (fd, 0), *kept = ramp (LENGTH, 0, 0);
  GschedScheduler *scheduler = new_scheduler (0, 0);

  store_ramp (fd, 0, LENGTH, 0, 1);
  for (guint i = 0; i < 30; i++)
    {
      enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on (ids[i % 3]));
      if (i == 19)
        OK (gsched_scheduler_copy (scheduler, x, kept, on ("gpu1"), ERROR));
    }
  drain (scheduler);
  assert_stored (fd, 0, LENGTH, 30, 1);
  assert_ramp (kept, 20, 1);
  finish (KEEP (gsched_buffer_copy_from (x, kept, ERROR)));
  assert_stored (fd, 0, LENGTH, 20, 1);
}

TEST (a_plan_shares_one_buffer_between_devices, ON_GPUS)
{
  int fd = keep_fd (new_memfd (BYTES));
  GschedPlan *plan;

  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  node ("slow x y a=2000");
  node ("bump x @cpu");
  node ("bump x");
  plan = compile ();
  store_ramp (fd, 0, LENGTH, 5, 1);
  OK (gsched_plan_bind (plan, "x", share (fd, 0), ERROR));
  assert_ramp (output (run (plan), "y"), 5, 1);
  assert_stored (fd, 0, LENGTH, 7, 1);
}

TEST (a_copy_is_not_made_before_its_work_could_start, ON_GPUS)
{
  int fd = keep_fd (new_memfd (4 + BYTES));
  GschedBuffer *x = share (fd, 4), *t = ramp (LENGTH, 0, 0), *z = ramp (LENGTH, 0, 0);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedEvent *gate, *done;

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (t), after (add_gate (scheduler, &gate)));
  done = KEEP (gsched_scheduler_export_event (
      scheduler, enqueue (scheduler, new_launch ("sum", 1, 0), BUFFERS (t, x, z), NULL), ERROR));
  FAILS_WITH (gsched_event_wait_timeout (done, 20000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
  store_ramp (fd, 4, LENGTH, 200, 1);
  open_gate (gate);
  assert_ramp (z, 201, 1);
}

TEST (failed_work_is_not_copied_back, ON_GPUS)
{
  int fd = keep_fd (new_memfd (4 + BYTES));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = share (fd, 4);
  GschedEvent *gate;
  GschedWorkOptions *options = after (add_gate (scheduler, &gate));

  store_ramp (fd, 4, LENGTH, 101, 1);
  gsched_work_options_set_device (options, the_device);
  OK (gsched_scheduler_copy (scheduler, ramp (LENGTH, 0, 1), x, options, ERROR));
  drop (gate);
  FAILS (gsched_buffer_read (x, NULL, ERROR), RELEASED, "dropped");
  assert_stored (fd, 4, LENGTH, 101, 1);
}

TEST (a_withdrawn_run_leaves_shared_memory_alone, ON_GPUS)
{
  int fd = keep_fd (new_memfd (4 + BYTES));
  GschedBuffer *x = share (fd, 4);
  GschedEvent *gate;
  GschedPlan *plan;

  inputs ("x", LENGTH);
  node ("bump x");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  g_assert_true (gsched_run_withdraw (submit_gated (plan, &gate)));
  store_ramp (fd, 4, LENGTH, 9, 1);
  assert_ramp (x, 9, 1);
  assert_ramp (x, 9, 1);
  run (plan);
  assert_stored (fd, 4, LENGTH, 10, 1);
}

TEST (wrapped_pages_are_used_in_place_where_memory_is_shared, ON_GPUS)
{
  guint32 *memory = g_aligned_alloc0 (1, BYTES, sysconf (_SC_PAGESIZE));
  GschedBuffer *x = KEEP (
      gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (LENGTH), memory, BYTES, g_aligned_free, memory, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), NULL);
  drain (scheduler);
  g_assert_cmpuint (memory[LENGTH - 1], ==, 1);
  g_assert_cmpint (import_path (x, "gpu0"), ==,
                   shares_memory ("gpu0") ? GSCHED_IMPORT_PATH_HOST_POINTER : GSCHED_IMPORT_PATH_COPY);
  g_assert_cmpint (import_path (ramp (4, 0, 1), "gpu0"), ==, GSCHED_IMPORT_PATH_NONE);
}

TEST (a_sealed_memfd_is_only_read, ON_EACH)
{
  int fd = keep_fd (new_memfd (BYTES));
  GschedPlan *plan = compile_doubling ();
  GschedBuffer *x;

  store_ramp (fd, 0, LENGTH, 1, 1);
  g_assert_no_errno (fcntl (fd, F_ADD_SEALS, F_SEAL_WRITE));
  x = share (fd, 0);
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  assert_ramp (output (run (plan), "y"), 2, 2);

  FAILS (gsched_buffer_fill (x, GSCHED_INT (0), ERROR), INVALID, "read-only");
  FAILS (gsched_buffer_map (x, GSCHED_ACCESS_WRITE, NULL, ERROR), INVALID, "read-only");
  feed (plan, "x", 0, 1);
  OK (gsched_plan_bind (plan, "y", x, ERROR));
  FAILS (gsched_plan_submit (plan, ERROR), INVALID, "read-only");
  assert_ramp (x, 1, 1);
}

TEST (bad_descriptors_are_refused, ONCE)
{
  int fd = keep_fd (new_memfd (64)), null = keep_fd (open ("/dev/null", O_RDONLY | O_CLOEXEC));
  GschedContext *context = the_context ();
  guint n_fds = count_fds ();

  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), -1, 0, ERROR), INVALID, "-1 is not open");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), null, 0, ERROR), INVALID, "not a memfd");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (17), fd, 0, ERROR), INVALID,
         "68 bytes from byte 0 are needed, and the file descriptor has 64");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), fd, G_MAXINT64 - 3, ERROR), INVALID, "are needed");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), fd, -4, ERROR), INVALID, "byte -4");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), fd, 2, ERROR), INVALID, "byte 2");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (0), fd, 0, ERROR), INVALID, "empty");
  FAILS (gsched_buffer_new_from_dma_buf (context, "u32", SHAPE (4), fd, 0, ERROR), INVALID, "not a dma-buf");
  FAILS (gsched_event_new_from_sync_file (context, fd, NULL, ERROR), INVALID, "not a sync_file");
  FAILS (gsched_buffer_export_dma_buf (ramp (4, 0, 1), NULL, ERROR) >= 0, UNSUPPORTED, "exportable");
  g_assert_cmpuint (count_fds (), ==, n_fds);
}

TEST (the_descriptor_stays_the_callers, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  int fd = new_memfd (BYTES);
  GschedBuffer *x = share (fd, 0);

  g_assert_no_errno (close (fd));
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), NULL);
  assert_ramp (x, 1, 0);
}
