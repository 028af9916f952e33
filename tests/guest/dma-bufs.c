/* Importing and exporting dma-bufs, and the fences on them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "base/gsched-arithmetic.h"
#include "kernel.h"
#include "support/shim.h"

static GschedImportPath
best_path (void)
{
  return driver_is_new () ? GSCHED_IMPORT_PATH_DMA_BUF : GSCHED_IMPORT_PATH_HOST_POINTER;
}

/* It has run once, so nothing is left to compile while a fence is pending. */
static GschedPlan *
compile_doubling (GschedBuffer *x, GschedBuffer *y)
{
  GschedPlan *plan;

  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x y a=2");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  run (plan);
  return plan;
}

static void
check_implicit_sync (GschedImportPath gpu_path)
{
  int in = keep_fd (new_dma_buf ()), out = keep_fd (new_dma_buf ());
  GschedBuffer *x = import (in), *y = import (out);
  GschedPlan *plan = compile_doubling (x, y);
  guint32 producer = add_fence (in, GSCHED_ACCESS_WRITE), consumer;
  GschedRun *work = submit (plan);
  int n_completed = 0;

  g_signal_connect_swapped (work, "completed", G_CALLBACK (count_call), &n_completed);
  assert_stays_pending (work);
  store_ramp (in, 0, LENGTH, 5, 1);
  signal_fence (producer);
  ITERATE_UNTIL (n_completed == 1);
  assert_stored (out, 0, LENGTH, 10, 2);

  /* A reader of the input holds nothing back, and a reader of the output does. */
  producer = add_fence (in, GSCHED_ACCESS_READ);
  consumer = add_fence (out, GSCHED_ACCESS_READ);
  store_ramp (in, 0, LENGTH, 7, 1);
  work = submit (plan);
  assert_stays_pending (work);
  assert_stored (out, 0, LENGTH, 10, 2);
  signal_fence (consumer);
  finish (work);
  signal_fence (producer);
  assert_stored (out, 0, LENGTH, 14, 2);

  if (!g_str_equal (the_device, "cpu"))
    g_assert_cmpint (import_path (x, the_device), ==, gpu_path);
}

TEST (work_waits_for_the_fences_on_its_dma_bufs, ON_EACH)
{
  Kernel *calls = kernel ();

  check_implicit_sync (best_path ());
  g_assert_cmpint (calls->n_begun, ==, calls->n_ended);
  if (driver_is_new () && !g_str_equal (the_device, "cpu"))
    g_assert_cmpint (calls->n_begun, ==, 0);
  else
    g_assert_cmpint (calls->n_begun, >=, 6);
}

TEST (a_driver_that_imports_nothing_gets_copies, ON_STAGED)
{
  shim.hidden_extension = "VK_EXT_external_memory_";
  check_implicit_sync (GSCHED_IMPORT_PATH_COPY);
}

TEST (an_old_kernel_has_the_dma_buf_polled, ON_CPU)
{
  kernel ()->lacks_dma_buf_sync_files = TRUE;
  check_implicit_sync (best_path ());
}

TEST (a_dma_buf_that_cannot_be_mapped_lives_on_a_gpu, ON_GPUS)
{
  int fd = keep_fd (new_dma_buf ());
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x;

  store_ramp (fd, 0, LENGTH, 1, 1);
  kernel ()->cannot_map_dma_bufs = TRUE;
  if (!driver_is_new ())
    {
      FAILS (gsched_buffer_new_from_dma_buf (the_context (), "u32", SHAPE (LENGTH), fd, 0, ERROR), UNSUPPORTED,
             "cannot be mapped, and no GPU imports it");
      return;
    }
  x = import (fd);
  kernel ()->cannot_map_dma_bufs = FALSE;
  for (guint i = 0; i < 4; i++)
    enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on (i % 2 == 0 ? "gpu0" : "cpu"));
  drain (scheduler);
  assert_stored (fd, 0, LENGTH, 5, 1);
  store_ramp (fd, 0, LENGTH, 9, 2);
  assert_ramp (x, 9, 2);
  g_assert_cmpint (import_path (x, "gpu0"), ==, GSCHED_IMPORT_PATH_DMA_BUF);
}

/* Only the new driver imports what the host cannot map. */
static GschedBuffer *
import_private (int fd)
{
  GschedBuffer *buffer;

  kernel ()->cannot_map_dma_bufs = driver_is_new ();
  buffer = import (fd);
  kernel ()->cannot_map_dma_bufs = FALSE;
  return buffer;
}

/* The host reaches all the other memory of an APU, so a plan's nodes on the CPU would take this where it lies. */
static void
check_private_dma_bufs (const char *last_gpu)
{
  int in = keep_fd (new_dma_buf ()), out = keep_fd (new_dma_buf ());
  GschedBuffer *x = import_private (in), *y = import_private (out);
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedMapping *mapping;
  GschedPlan *plan;

  g_assert_true (shares_memory ("gpu0"));
  g_assert_cmpint (import_path (x, "gpu0"), ==, GSCHED_IMPORT_PATH_COPY);
  inputs ("x", LENGTH);
  temporaries ("a b", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x a a=2 @gpu0");
  node ("affine x b b=1 @cpu");
  node ("sum a b y @cpu");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  OK (gsched_plan_bind (plan, "y", y, ERROR));
  for (guint32 first = 0; first < 3; first++)
    {
      store_ramp (in, 0, LENGTH, first, 1);
      run (plan);
      assert_stored (out, 0, LENGTH, 3 * first + 1, 3);
    }

  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on ("cpu"));
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on ("gpu0"));
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on (last_gpu));
  drain (scheduler);
  assert_stored (in, 0, LENGTH, 5, 1);
  assert_ramp (x, 5, 1);
  finish (KEEP (gsched_buffer_copy_from (y, x, ERROR)));
  assert_stored (out, 0, LENGTH, 5, 1);

  mapping = KEEP (gsched_buffer_map (x, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE, NULL, ERROR));
  ((guint32 *) gsched_mapping_get_memory (mapping, NULL))[0]--;
  gsched_mapping_unmap (mapping);
  finish (KEEP (gsched_buffer_when_ready (x, ERROR)));
  assert_stored (in, 0, 2, 4, 2);
}

TEST (an_apu_works_on_copies_of_its_private_dma_bufs, ONCE)
{
  shim_share_as_amd (512 * GSCHED_MIB);
  shim.dma_buf_types = 1 << 0;
  check_private_dma_bufs ("gpu0");
}

TEST (a_private_dma_buf_reaches_a_second_gpu, ONCE)
{
  shim_share_as_amd (512 * GSCHED_MIB);
  shim.dma_buf_types = 1 << 0;
  shim.is_listed_twice = TRUE;
  check_private_dma_bufs ("gpu1");
}

TEST (a_dma_buf_may_be_larger_than_the_cached_heap_of_an_apu, ONCE)
{
  const guint length = 5 * GSCHED_MIB / 4;
  GschedBuffer *x, *last;

  shim_share_as_amd (4 * GSCHED_MIB);
  shim.dma_buf_types = 1 << 2 | 1 << 3;
  x = KEEP (gsched_buffer_new_exportable (the_context (), "u32", SHAPE (length), device ("gpu0"), ERROR));
  last = KEEP (gsched_buffer_slice (x, length - LENGTH, SHAPE (LENGTH), ERROR));
  if (driver_is_new ())
    g_assert_cmpint (import_path (x, "gpu0"), ==, GSCHED_IMPORT_PATH_DMA_BUF);
  OK (gsched_scheduler_fill (new_scheduler (0, 0), last, GSCHED_INT (7), on ("gpu0"), ERROR));
  assert_ramp (last, 7, 0);
}

TEST (a_dma_buf_is_imported_at_an_offset_within_a_cache_line, ON_GPU)
{
  int fd = keep_fd (new_dma_buf ());
  GschedScheduler *scheduler;
  GschedBuffer *x;

  shim.is_hardware = TRUE;
  scheduler = new_scheduler (0, 0);
  store_ramp (fd, 16, 100, 1, 1);
  kernel ()->cannot_map_dma_bufs = driver_is_new ();
  x = KEEP (gsched_buffer_new_from_dma_buf (the_context (), "u32", SHAPE (100), fd, 16, ERROR));
  kernel ()->cannot_map_dma_bufs = FALSE;
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), NULL);
  drain (scheduler);
  assert_stored (fd, 16, 100, 2, 1);
  g_assert_cmpint (import_path (x, "gpu0"), ==, best_path ());
}

TEST (a_dma_buf_that_can_be_neither_mapped_nor_bound_is_copied, ON_GPUS | ON_TWINS)
{
  int fd = keep_fd (new_dma_buf ());
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x;

  store_ramp (fd, 0, LENGTH, 0, 1);
  kernel ()->cannot_map_dma_bufs = driver_is_new ();
  x = KEEP (gsched_buffer_new_from_dma_buf (the_context (), "u32", SHAPE (100), fd, 4, ERROR));
  kernel ()->cannot_map_dma_bufs = FALSE;
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on ("gpu0"));
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on ("cpu"));
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), on (the_flags & GSCHED_DEBUG_TWIN ? "gpu1" : "gpu0"));
  drain (scheduler);
  assert_ramp (x, 4, 1);
  assert_stored (fd, 0, 2, 0, 4);
  assert_stored (fd, 4, 100, 4, 1);
  assert_stored (fd, 404, LENGTH - 101, 101, 1);
  g_assert_cmpint (import_path (x, "gpu0"), ==, GSCHED_IMPORT_PATH_COPY);
}

TEST (the_host_waits_for_fences_and_brackets_its_access, ONCE)
{
  int fd = keep_fd (new_dma_buf ());
  GschedBuffer *x = import (fd);
  guint32 fence = add_fence (fd, GSCHED_ACCESS_WRITE);
  GAsyncResult *read = NULL, *mapped = NULL;
  Kernel *calls = kernel ();
  GschedMapping *mapping;

  gsched_buffer_read_async (x, NULL, store_result, &read);
  gsched_buffer_map_async (x, GSCHED_ACCESS_READ, NULL, store_result, &mapped);
  assert_stays_pending (KEEP (gsched_buffer_when_ready (x, ERROR)));
  g_assert_true (read == NULL && mapped == NULL && calls->n_begun == 0);
  store_ramp (fd, 0, LENGTH, 3, 1);
  signal_fence (fence);
  ITERATE_UNTIL (read != NULL && mapped != NULL);

  g_assert_cmpuint (
      ((const guint32 *) g_bytes_get_data (
          keep_full (OK (gsched_buffer_read_finish (x, read, ERROR)), (GDestroyNotify) g_bytes_unref), NULL))[4],
      ==, 7);
  mapping = KEEP (gsched_buffer_map_finish (x, mapped, ERROR));
  g_assert_cmpuint (((const guint32 *) gsched_mapping_get_memory (mapping, NULL))[5], ==, 8);
  g_assert_true (calls->n_begun == 2 && calls->n_ended == 1);
  gsched_mapping_unmap (mapping);
  g_assert_cmpint (calls->n_ended, ==, 2);
}

/* The fence cannot be signalled in time if the main loop waits for it. */
TEST (a_fence_that_comes_after_a_mapping_does_not_hold_the_main_loop, ONCE)
{
  int fd = keep_fd (new_dma_buf ());
  GschedBuffer *x = import (fd);
  GAsyncResult *mapped = NULL;
  guint32 fence;

  gsched_buffer_map_async (x, GSCHED_ACCESS_READ, NULL, store_result, &mapped);
  fence = add_fence (fd, GSCHED_ACCESS_WRITE);
  ITERATE_UNTIL (mapped != NULL);
  gsched_mapping_unmap (KEEP (gsched_buffer_map_finish (x, mapped, ERROR)));
  signal_fence (fence);
}

TEST (an_exportable_buffer_stays_with_its_gpu, ON_TWINS)
{
  GschedBuffer *x;

  kernel ()->cannot_map_dma_bufs = driver_is_new ();
  x = KEEP (gsched_buffer_new_exportable (the_context (), "u32", SHAPE (LENGTH), device ("gpu1"), ERROR));
  g_assert_cmpint (shim.n_devices, ==, 1);
  g_assert_cmpint (import_path (x, "gpu1"), ==, best_path ());
  g_assert_cmpint (import_path (x, "gpu0"), ==, best_path ());
  OK (gsched_scheduler_fill (new_scheduler (0, 0), x, GSCHED_INT (7), on ("gpu0"), ERROR));
  assert_ramp (x, 7, 0);
}

TEST (a_failed_fence_fails_the_work_that_reads_its_frame, ON_CPU)
{
  int fd = keep_fd (new_dma_buf ());
  GschedBuffer *y = ramp (LENGTH, 0, 0);
  GschedPlan *plan = compile_doubling (import (fd), y);
  guint32 fence = add_fence (fd, GSCHED_ACCESS_WRITE);
  GschedRun *work = submit (plan);

  kernel ()->fence_error = EIO;
  signal_fence (fence);
  FAILS (gsched_event_wait (GSCHED_EVENT (work), NULL, ERROR), FAILED, "A fence ended with an error");
  FAILS (gsched_buffer_read (y, NULL, ERROR), FAILED, "A fence ended with an error");
  run (plan);
}

/* A software driver's own fences are signalled by the time that it gives them out, so the shim gives a pending one. */
TEST (work_attaches_its_own_fence_where_the_driver_makes_one, ON_GPU)
{
  int in = keep_fd (new_dma_buf ()), out = keep_fd (new_dma_buf ());
  GschedPlan *plan = compile_doubling (import (in), import (out));
  guint32 fence;

  shim.sync_file = keep_fd (new_pending_sync_file (&fence));
  run (plan);
  g_assert_cmpint (is_signalled (keep_fd (get_sync_file (out, GSCHED_ACCESS_READ)), 0), ==, !driver_is_new ());
  g_assert_cmpint (is_signalled (keep_fd (get_sync_file (in, GSCHED_ACCESS_WRITE)), 0), ==, !driver_is_new ());
  g_assert_true (is_signalled (keep_fd (get_sync_file (in, GSCHED_ACCESS_READ)), 0));
  signal_fence (fence);
  g_assert_true (is_signalled (keep_fd (get_sync_file (out, GSCHED_ACCESS_WRITE)), 0));
}

/* The other process knows nothing of gsched. It waits for the sync_file, and prints the last element. */
static void
check_other_process_sees (int dma_buf, guint64 offset, int sync_file, const char *expected)
{
  g_autofree char *script =
      g_strdup_printf ("import mmap, select; select.select([4], [], []); "
                       "print(memoryview(mmap.mmap(3, %zu, prot=mmap.PROT_READ)).cast('I')[-1], end='')",
                       (gsize) offset + BYTES);
  GSubprocessLauncher *launcher = keep (g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE));
  g_autofree char *text = NULL;

  g_subprocess_launcher_take_fd (launcher, dma_buf, 3);
  g_subprocess_launcher_take_fd (launcher, sync_file, 4);
  OK (g_subprocess_communicate_utf8 (
      KEEP (g_subprocess_launcher_spawnv (launcher, STRINGS ("/usr/bin/python3", "-IS", "-c", script), ERROR)), NULL,
      NULL, &text, NULL, ERROR));
  g_assert_cmpstr (text, ==, expected);
}

static void
check_export (GschedDevice *owner, const char *exporter)
{
  GschedBuffer *whole = KEEP (gsched_buffer_new_exportable (the_context (), "u32", SHAPE (64 + LENGTH), owner, ERROR));
  GschedBuffer *y = KEEP (gsched_buffer_slice (whole, 64, SHAPE (LENGTH), ERROR));
  GschedPlan *plan = compile_doubling (ramp (LENGTH, 0, 0), y);
  guint64 offset;
  int fd = OK (gsched_buffer_export_dma_buf (y, &offset, ERROR));
  g_autofree char *path = g_strdup_printf ("/proc/self/fdinfo/%d", fd), *info = NULL;

  OK (g_file_get_contents (path, &info, NULL, ERROR));
  g_assert_nonnull (strstr (info, exporter));
  g_assert_true (fcntl (fd, F_GETFD) & FD_CLOEXEC);
  g_assert_cmpuint (offset, ==, 256);
  feed (plan, "x", 1, 1);
  check_other_process_sees (fd, offset, OK (gsched_event_export_sync_file (GSCHED_EVENT (submit (plan)), NULL, ERROR)),
                            "4096");
  g_assert_cmpint (import_path (y, "gpu0"), ==, best_path ());
}

TEST (another_process_sees_the_result_in_a_udmabuf, ON_GPU) { check_export (NULL, "udmabuf"); }

TEST (another_process_sees_the_result_in_a_dma_heap, ON_CPU)
{
  kernel ()->lacks_udmabuf = TRUE;
  check_export (NULL, "system");
}

/* The new lavapipe makes a udmabuf of its own, which gsched is kept from doing. */
TEST (another_process_sees_the_result_in_the_gpus_own_memory, ON_GPU)
{
  kernel ()->lacks_udmabuf = TRUE;
  check_export (device ("gpu0"), driver_is_new () ? "udmabuf" : "system");
}

TEST (closed_wrong_and_small_descriptors_are_refused, ONCE)
{
  guint32 fence;
  int fd = keep_fd (new_dma_buf ()), sync_file = keep_fd (new_pending_sync_file (&fence)),
      syncobj = keep_fd (new_syncobj ());
  GschedContext *context = the_context ();
  GschedEvent *event = KEEP (gsched_event_new_from_syncobj (context, syncobj, 1, NULL, ERROR));
  int closed = dup (fd);

  close (closed);
  FAILS (gsched_buffer_new_from_dma_buf (context, "u32", SHAPE (4), closed, 0, ERROR), INVALID, "not open");
  FAILS (gsched_buffer_new_from_dma_buf (context, "u32", SHAPE (4), sync_file, 0, ERROR), INVALID, "not a dma-buf");
  FAILS (gsched_buffer_new_from_dma_buf (context, "u32", SHAPE (LENGTH + 1), fd, 0, ERROR), INVALID, "has 8192");
  FAILS (gsched_buffer_new_from_dma_buf (context, "u32", SHAPE (LENGTH), fd, 4, ERROR), INVALID, "has 8192");
  FAILS (gsched_buffer_new_from_memfd (context, "u32", SHAPE (4), fd, 0, ERROR), INVALID, "not a memfd");
  FAILS (gsched_event_new_from_sync_file (context, closed, NULL, ERROR), INVALID, "not open");
  FAILS (gsched_event_new_from_sync_file (context, fd, NULL, ERROR), INVALID, "not a sync_file");
  FAILS (gsched_event_new_from_sync_file (context, syncobj, NULL, ERROR), INVALID, "not a sync_file");
  FAILS (gsched_event_new_from_syncobj (context, closed, 1, NULL, ERROR), INVALID, "not open");
  FAILS (gsched_event_new_from_syncobj (context, sync_file, 1, NULL, ERROR), INVALID, "not a syncobj");
  FAILS (gsched_event_signal_syncobj (event, fd, 1, ERROR), INVALID, "not a syncobj");
  signal_fence (fence);
}

static void
play_round (GschedScheduler *scheduler, GschedLaunch *doubling, int syncobj, guint32 round)
{
  int in = new_dma_buf (), out, sync_file;
  guint32 fence = add_fence (in, GSCHED_ACCESS_WRITE);
  g_autoptr (GschedBuffer) x = OK (gsched_buffer_new_from_dma_buf (the_context (), "u32", SHAPE (64), in, 0, ERROR));
  g_autoptr (GschedBuffer) y = OK (gsched_buffer_new_exportable (the_context (), "u32", SHAPE (64), NULL, ERROR));
  g_autoptr (GschedEvent) done =
      OK (gsched_scheduler_export_event (scheduler, enqueue (scheduler, doubling, BUFFERS (x, y), NULL), ERROR));
  g_autoptr (GschedEvent) signalled = OK (gsched_event_signal_syncobj (done, syncobj, round, ERROR));
  g_autoptr (GschedEvent) point = OK (gsched_event_new_from_syncobj (the_context (), syncobj, round, NULL, ERROR)),
                          file = NULL;

  store_ramp (in, 0, 64, round, 1);
  signal_fence (fence);
  sync_file = OK (gsched_event_export_sync_file (done, NULL, ERROR));
  file = OK (gsched_event_new_from_sync_file (the_context (), sync_file, NULL, ERROR));
  finish (file);
  finish (point);
  finish (signalled);
  out = OK (gsched_buffer_export_dma_buf (y, NULL, ERROR));
  assert_stored (out, 0, 64, 2 * round, 2);
  close (in);
  close (out);
  close (sync_file);
}

/* The threads that end a round close its last descriptors a moment later. */
static guint
count_settled_fds (void)
{
  g_usleep (G_USEC_PER_SEC / 4);
  return count_fds ();
}

TEST (no_descriptor_leaks_from_round_to_round, ON_GPU)
{
  int syncobj = keep_fd (new_syncobj ());
  GschedLaunch *doubling = new_launch ("affine", 2, 0);
  GschedScheduler *scheduler;
  guint n_fds = 0;

  /* The layer would make the rounds take minutes. */
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  scheduler = new_scheduler (0, 0);
  OK (gsched_launch_set_size (doubling, SHAPE (64), ERROR));
  for (guint32 round = 1; round <= (g_test_thorough () ? 1000 : 50); round++)
    {
      play_round (scheduler, doubling, syncobj, round);
      if (round == 1)
        n_fds = count_settled_fds ();
    }
  g_assert_cmpuint (count_settled_fds (), ==, n_fds);
}
