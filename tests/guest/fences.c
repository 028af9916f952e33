/* Events from sync_files and syncobjs, and the other way.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <glib/gstdio.h>

#include "kernel.h"
#include "support/shim.h"

static GschedEvent *
from_sync_file (int fd, GCancellable *cancellable)
{
  GschedEvent *event = KEEP (gsched_event_new_from_sync_file (the_context (), fd, cancellable, ERROR));

  g_assert_no_errno (close (fd));
  return event;
}

static GschedEvent *
from_point (int syncobj, guint64 point, GCancellable *cancellable)
{
  return KEEP (gsched_event_new_from_syncobj (the_context (), syncobj, point, cancellable, ERROR));
}

/* Bumps @x after the event. */
static GschedEvent *
bump_after (GschedEvent *event, GschedBuffer *x)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedWorkOptions *options = after (OK (gsched_scheduler_import_event (scheduler, event, ERROR)));

  gsched_work_options_set_device (options, the_device);
  return KEEP (gsched_scheduler_export_event (
      scheduler, enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (x), options), ERROR));
}

TEST (work_waits_for_a_sync_file, ON_CPU)
{
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedEvent *event, *work;
  int n_completed = 0;
  guint32 fence;

  test_kernel ("bump");
  event = from_sync_file (new_pending_sync_file (&fence), NULL);
  work = bump_after (event, x);
  g_signal_connect_swapped (event, "completed", G_CALLBACK (count_call), &n_completed);
  assert_stays_pending (work);
  signal_fence (fence);
  ITERATE_UNTIL (n_completed == 1);
  assert_ramp (x, 1, 1);
}

static void
check_points (void)
{
  int timeline = keep_fd (new_syncobj ()), binary = keep_fd (new_syncobj ());
  GschedEvent *first = from_point (timeline, 1, NULL), *third = from_point (timeline, 3, NULL),
              *flag = from_point (binary, 0, NULL);
  GCancellable *cancellable = keep (g_cancellable_new ());
  GschedEvent *given_up = from_point (timeline, 9, cancellable);
  guint32 fence;

  assert_stays_pending (first);
  set_point (timeline, 2, -1);
  finish (first);
  set_point (timeline, 3, keep_fd (new_pending_sync_file (&fence)));
  assert_stays_pending (third);
  signal_fence (fence);
  finish (third);
  finish (from_point (timeline, 2, NULL));

  g_assert_cmpint (gsched_event_get_state (flag), ==, GSCHED_EVENT_STATE_PENDING);
  set_point (binary, 0, -1);
  finish (flag);

  g_cancellable_cancel (cancellable);
  IS_CANCELLED (gsched_event_wait (given_up, NULL, ERROR));
  /* The context ends although this point never comes. */
  from_point (timeline, 10, NULL);
}

TEST (an_event_ends_with_a_syncobjs_point, ONCE) { check_points (); }

TEST (an_old_kernel_has_a_thread_wait_for_the_point, ONCE)
{
  kernel ()->lacks_syncobj_eventfd = TRUE;
  check_points ();
}

TEST (a_fences_error_fails_the_event_and_its_dependents, ON_CPU)
{
  int syncobj = keep_fd (new_syncobj ()), sync_file;
  GschedEvent *work, *point;
  guint32 fence;

  test_kernel ("bump");
  sync_file = new_pending_sync_file (&fence);
  set_point (syncobj, 1, sync_file);
  point = from_point (syncobj, 1, NULL);
  work = bump_after (from_sync_file (sync_file, NULL), ramp (LENGTH, 0, 1));
  kernel ()->fence_error = ETIME;
  signal_fence (fence);
  FAILS (gsched_event_wait (work, NULL, ERROR), FAILED, g_strerror (ETIME));
  FAILS (gsched_event_wait (point, NULL, ERROR), FAILED, g_strerror (ETIME));
}

TEST (a_point_is_signalled_when_the_work_ends_well_or_not, ON_CPU)
{
  GschedEvent *gate = keep (gsched_event_new_manual (the_context ())),
              *doomed = keep (gsched_event_new_manual (the_context ()));
  int timeline = keep_fd (new_syncobj ()), binary = keep_fd (new_syncobj ());
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedEvent *signalled = KEEP (gsched_event_signal_syncobj (bump_after (gate, x), timeline, 4, ERROR));
  GschedEvent *failed = KEEP (gsched_event_signal_syncobj (doomed, timeline, 5, ERROR));

  KEEP (gsched_event_signal_syncobj (gate, binary, 0, ERROR));
  assert_stays_pending (signalled);
  g_assert_cmpuint (get_point (timeline), ==, 0);
  open_gate (gate);
  finish (signalled);
  g_assert_cmpuint (get_point (timeline), ==, 4);
  assert_ramp (x, 1, 1);
  finish (from_point (binary, 0, NULL));

  drop (doomed);
  FAILS (gsched_event_wait (failed, NULL, ERROR), RELEASED, "dropped");
  g_assert_cmpuint (get_point (timeline), ==, 5);
}

TEST (a_point_waits_for_those_before_it, ONCE)
{
  GschedEvent *first = keep (gsched_event_new_manual (the_context ())),
              *second = keep (gsched_event_new_manual (the_context ()));
  int timeline = keep_fd (new_syncobj ()), other = keep_fd (new_syncobj ());
  GschedEvent *signalled;

  KEEP (gsched_event_signal_syncobj (first, timeline, 1, ERROR));
  signalled = KEEP (gsched_event_signal_syncobj (second, timeline, 2, ERROR));
  open_gate (second);
  finish (KEEP (gsched_event_signal_syncobj (second, other, 2, ERROR)));
  g_assert_cmpuint (get_point (timeline), ==, 0);
  open_gate (first);
  finish (signalled);
  g_assert_cmpuint (get_point (timeline), ==, 2);
}

TEST (an_event_keeps_the_fence_that_a_binary_syncobj_had, ONCE)
{
  int binary = keep_fd (new_syncobj ());
  guint32 fence;
  int pending = keep_fd (new_pending_sync_file (&fence));

  for (guint i = 0; i < 10; i++)
    {
      GschedEvent *event;

      set_point (binary, 0, -1);
      event = from_point (binary, 0, NULL);
      set_point (binary, 0, pending);
      finish (event);
    }
  signal_fence (fence);
}

static gboolean
export_own_work (GschedMapping **args, gsize n_args, gpointer work, GError **error)
{
  return gsched_event_export_sync_file (*(GschedEvent **) work, NULL, error) >= 0;
}

TEST (a_callback_cannot_export_its_own_run, ON_GPU)
{
  GschedEvent *work;
  GschedPlan *plan;

  inputs ("x", LENGTH);
  callback ("", "x", export_own_work, &work);
  node ("bump x");
  plan = compile ();
  feed (plan, "x", 0, 1);
  work = GSCHED_EVENT (submit (plan));
  FAILS (gsched_event_wait (work, NULL, ERROR), DEADLOCK, "callback");
}

TEST (a_sync_file_comes_once_the_work_is_submitted, ON_EACH)
{
  int fd = keep_fd (new_dma_buf ());
  GschedEvent *gate = keep (gsched_event_new_manual (the_context ())), *work = bump_after (gate, import (fd));
  gboolean is_vulkans = driver_is_new () && !g_str_equal (the_device, "cpu");
  GAsyncResult *result = NULL;

  gsched_event_export_sync_file_async (work, NULL, store_result, &result);
  assert_stays_pending (work);
  g_assert_null (result);
  open_gate (gate);
  ITERATE_UNTIL (result != NULL);
  g_assert_true (is_signalled (keep_fd (OK (gsched_event_export_sync_file_finish (work, result, ERROR))), -1));
  assert_stored (fd, 0, LENGTH, 1, 0);
  /* One for the dma-buf, and one for the caller. */
  g_assert_cmpint (shim.n_sync_files, ==, is_vulkans ? 2 : 0);

  finish (work);
  g_assert_true (is_signalled (keep_fd (OK (gsched_event_export_sync_file (work, NULL, ERROR))), 0));
}

TEST (a_runs_sync_file_is_the_drivers, ON_GPU)
{
  GAsyncResult *result = NULL;
  GschedEvent *gate, *work;
  GschedPlan *plan;
  guint32 fence;
  int sync_file;

  inputs ("x", LENGTH);
  node ("bump x");
  plan = compile ();
  feed (plan, "x", 0, 1);
  run (plan);

  shim.sync_file = keep_fd (new_pending_sync_file (&fence));
  work = GSCHED_EVENT (submit_gated (plan, &gate));
  gsched_event_export_sync_file_async (work, NULL, store_result, &result);
  open_gate (gate);
  ITERATE_UNTIL (result != NULL);
  sync_file = keep_fd (OK (gsched_event_export_sync_file_finish (work, result, ERROR)));
  g_assert_cmpint (is_signalled (sync_file, 0), ==, !driver_is_new ());
  signal_fence (fence);
  g_assert_true (is_signalled (sync_file, 0));

  /* Work that fails before it is submitted gives its error, and no fence. */
  work = GSCHED_EVENT (submit_gated (plan, &gate));
  result = NULL;
  gsched_event_export_sync_file_async (work, NULL, store_result, &result);
  OK (gsched_event_fail (gate, &(GError){ GSCHED_ERROR, GSCHED_ERROR_FAILED, (char *) "No frame" }, ERROR));
  ITERATE_UNTIL (result != NULL);
  FAILS (gsched_event_export_sync_file_finish (work, result, ERROR) >= 0, FAILED, "No frame");
}
