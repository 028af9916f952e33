/* Events, and on which thread and when their signals come.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <poll.h>

#include "support/shim.h"
#include "support/words.h"

static const GError mishap = { 0, GSCHED_ERROR_FAILED, (char *) "mishap" };

static void
fail_gate (GschedEvent *gate)
{
  OK (gsched_event_fail (gate, &(GError){ GSCHED_ERROR, mishap.code, mishap.message }, ERROR));
}

static GschedEvent *
manual (void)
{
  return keep (gsched_event_new_manual (the_context ()));
}

static GschedPlan *
plan_fill (void)
{
  outputs ("y", 64);
  node ("fill y value=1");
  return compile ();
}

TEST (an_event_ends_once_and_can_be_waited_for_again, ONCE)
{
  GschedEvent *event = manual ();

  g_assert_cmpint (gsched_event_get_state (event), ==, GSCHED_EVENT_STATE_PENDING);
  FAILS_WITH (gsched_event_wait_timeout (event, 1000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
  fail_gate (event);
  for (int i = 0; i < 2; i++)
    FAILS (gsched_event_wait (event, NULL, ERROR), FAILED, "mishap");
  g_assert_cmpstr (gsched_event_get_error (event)->message, ==, "mishap");
  FAILS (gsched_event_complete (event, ERROR), INVALID, "only once");
}

TEST (all_of_waits_for_each_and_takes_a_failure, ONCE)
{
  GschedEvent *parts[] = { manual (), manual () }, *all = KEEP (gsched_event_new_all (the_context (), parts, 2, ERROR));

  open_gate (parts[0]);
  g_assert_cmpint (gsched_event_get_state (all), ==, GSCHED_EVENT_STATE_PENDING);
  fail_gate (parts[1]);
  FAILS (gsched_event_wait (all, NULL, ERROR), FAILED, "mishap");
  finish (KEEP (gsched_event_new_all (the_context (), NULL, 0, ERROR)));
  FAILS (gsched_event_new_all (the_context (), (GschedEvent *[]){ NULL }, 1, ERROR), INVALID, "event");
}

TEST (a_dropped_manual_event_fails_its_waiters, ONCE)
{
  GschedEvent *part = manual (), *all = KEEP (gsched_event_new_all (the_context (), &part, 1, ERROR));

  drop (part);
  FAILS (gsched_event_wait (all, NULL, ERROR), RELEASED, "dropped");
}

TEST (the_fd_becomes_readable_without_a_main_loop, ON_EACH)
{
  GschedEvent *gate;
  GschedRun *gated = submit_gated (plan_fill (), &gate);
  struct pollfd fd = { OK (gsched_event_get_fd (GSCHED_EVENT (gated), ERROR)), POLLIN };

  g_assert_cmpint (poll (&fd, 1, 0), ==, 0);
  open_gate (gate);
  g_assert_cmpint (poll (&fd, 1, -1), ==, 1);
  assert_ramp (output (gated, "y"), 1, 0);
}

TEST (waits_can_be_asynchronous_and_cancelled, ONCE)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GAsyncResult *cancelled = NULL, *ended = NULL;
  GschedEvent *event = manual ();

  gsched_event_wait_async (event, cancellable, store_result, &cancelled);
  gsched_event_wait_async (event, NULL, store_result, &ended);
  g_cancellable_cancel (cancellable);
  ITERATE_UNTIL (cancelled != NULL);
  IS_CANCELLED (gsched_event_wait_finish (event, cancelled, ERROR));
  IS_CANCELLED (gsched_event_wait (event, cancellable, ERROR));

  open_gate (event);
  g_assert_null (ended);
  ITERATE_UNTIL (ended != NULL);
  OK (gsched_event_wait_finish (event, ended, ERROR));
}

static void
note_thread (GThread **thread)
{
  *thread = g_thread_self ();
}

TEST (a_signal_comes_later_and_on_the_context_thread, ON_EACH)
{
  GschedRun *started = submit (plan_fill ());
  GThread *thread = NULL;

  while (gsched_event_get_state (GSCHED_EVENT (started)) == GSCHED_EVENT_STATE_PENDING)
    g_usleep (100);
  g_signal_connect_swapped (started, "completed", G_CALLBACK (note_thread), &thread);
  drop (started);
  ITERATE_UNTIL (thread != NULL);
  g_assert_true (thread == g_thread_self ());
}

TEST (short_work_is_polled_for_while_the_main_loop_sleeps, ON_STAGED)
{
  GschedBuffer *buffers[2];

  shim.is_hardware = TRUE;
  for (guint32 i = 0; i < 2; i++)
    finish (KEEP (gsched_buffer_prefetch (buffers[i] = ramp (64, 7 * i, 1), device ("gpu0"), ERROR)));
  shim.n_polls = 0;
  for (int round = 1; round <= 100; round++)
    {
      GschedEvent *copied = KEEP (gsched_buffer_copy_from (buffers[1 - round % 2], buffers[round % 2], ERROR));
      int n_calls = 0;

      g_signal_connect_swapped (copied, "completed", G_CALLBACK (count_call), &n_calls);
      ITERATE_UNTIL (n_calls == 1);
    }
  g_assert_cmpint (shim.n_polls, >, 0);
  assert_ramp (buffers[0], 7, 1);
}

TEST (a_context_keeps_to_the_main_context_that_made_it, ON_CPU)
{
  g_autoptr (GMainContext) own = g_main_context_new ();
  GschedRun *started;
  int n_completed = 0;

  g_main_context_push_thread_default (own);
  the_context ();
  g_main_context_pop_thread_default (own);

  started = submit (plan_fill ());
  g_signal_connect_swapped (started, "completed", G_CALLBACK (count_call), &n_completed);
  while (gsched_event_get_state (GSCHED_EVENT (started)) == GSCHED_EVENT_STATE_PENDING)
    g_usleep (100);
  iterate_pending ();
  g_assert_cmpint (n_completed, ==, 0);
  while (n_completed == 0)
    g_main_context_iteration (own, TRUE);

  g_main_context_push_thread_default (own);
  drop_everything ();
  while (g_main_context_iteration (own, FALSE))
    continue;
  g_main_context_pop_thread_default (own);
}

static gboolean
must_not_run (gpointer data)
{
  g_assert_not_reached ();
}

static gboolean
write_seven (GschedMapping **args, gsize n_args, gpointer thread, GError **error)
{
  note_thread (thread);
  g_assert_cmpstr (gsched_mapping_get_dtype (args[0]), ==, "u32");
  keep (g_object_ref (args[0]));
  return gsched_mapping_write (args[0], 0, bytes_of (&(guint32){ 7 }, 4), error);
}

TEST (a_wait_runs_callbacks_and_nothing_else_of_the_loop, ON_EACH)
{
  guint idle = g_idle_add_full (G_PRIORITY_HIGH, must_not_run, NULL, NULL);
  GThread *thread = NULL;

  temporaries ("t", 1);
  outputs ("y", 1);
  callback ("", "t", write_seven, &thread);
  node ("affine t y a=2");
  assert_ramp (output (run (compile ()), "y"), 14, 0);
  g_assert_true (thread == g_thread_self ());
  g_source_remove (idle);
}

typedef struct
{
  GschedRun *own;
  GschedPlan *other;
} Waiter;

static gboolean
wait_inside (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  const Waiter *waiter = data;

  assert_ramp (output (run (waiter->other), "y"), 1, 0);
  FAILS (gsched_event_wait (GSCHED_EVENT (waiter->own), NULL, ERROR), DEADLOCK, "callback");
  FAILS (gsched_buffer_read (output (waiter->own, "z"), NULL, ERROR), DEADLOCK, "callback");
  *(guint32 *) gsched_mapping_get_memory (args[0], NULL) = 3;
  return TRUE;
}

TEST (a_callback_may_wait_for_anything_but_itself, ON_EACH)
{
  Waiter waiter = { .other = plan_fill () };

  outputs ("z", 1);
  callback ("", "z", wait_inside, &waiter);
  waiter.own = submit (compile ());
  assert_ramp (output (waiter.own, "z"), 3, 0);
}

TEST (work_that_nobody_listens_to_queues_nothing, ON_EACH)
{
  GschedPlan *plan = plan_fill ();
  GschedEvent *gate;
  GschedRun *gated;
  guint64 before;

  run (plan);
  gated = submit_gated (plan, &gate);
  drop (gated);
  before = statistic (the_device, "n-submissions");
  open_gate (gate);
  drop (gate);
  iterate_pending ();
  while (statistic (the_device, "n-submissions") == before)
    g_usleep (100);
  g_usleep (20000);
  g_assert_false (g_main_context_pending (NULL));
}

static gboolean
do_nothing (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  return TRUE;
}

static gpointer
submit_and_drop (gpointer plan)
{
  drop (submit (plan));
  drop (plan);
  return NULL;
}

TEST (destroy_notifies_run_on_the_context_thread, ON_CPU)
{
  GThread *thread = NULL;
  GschedPlan *plan;
  pthread_t other;

  OK (gsched_graph_add_callback (the_graph, NULL, 0, NULL, 0, NULL, do_nothing, &thread, (GDestroyNotify) note_thread,
                                 ERROR));
  plan = compile ();
  g_set_object (&the_graph, keep (gsched_graph_new ()));
  g_assert_null (thread);

  pthread_create (&other, NULL, submit_and_drop, plan);
  pthread_join (other, NULL);
  ITERATE_UNTIL (thread != NULL);
  g_assert_true (thread == g_thread_self ());
}

static gboolean
note_callback_thread (GschedMapping **args, gsize n_args, gpointer thread, GError **error)
{
  note_thread (thread);
  return TRUE;
}

/* A thread that makes a context, and lives until it has met the test twice. ThreadSanitizer can see a POSIX barrier. */
typedef struct
{
  pthread_barrier_t meeting;
  GschedContext *context;
} Maker;

static gpointer
make_context (gpointer data)
{
  Maker *maker = data;

  maker->context = gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, NULL);
  pthread_barrier_wait (&maker->meeting);
  pthread_barrier_wait (&maker->meeting);
  g_usleep (20000);
  return NULL;
}

TEST (a_waiter_runs_the_callbacks_of_a_thread_that_ends, ONCE)
{
  GschedScheduler *scheduler;
  GThread *thread = NULL;
  GschedEvent *called;
  pthread_t making;
  guint64 ticket;
  Maker maker;

  pthread_barrier_init (&maker.meeting, NULL, 2);
  g_assert_cmpint (pthread_create (&making, NULL, make_context, &maker), ==, 0);
  pthread_barrier_wait (&maker.meeting);
  scheduler = keep (gsched_scheduler_new (keep (maker.context)));
  ticket = OK (gsched_scheduler_call (scheduler, NULL, 0, NULL, 0, NULL, note_callback_thread, &thread, NULL, ERROR));
  called = KEEP (gsched_scheduler_export_event (scheduler, ticket, ERROR));

  FAILS_WITH (gsched_event_wait_timeout (called, 20000, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "");
  g_assert_false (gsched_context_dispatch (maker.context));
  g_assert_null (thread);

  pthread_barrier_wait (&maker.meeting);
  OK (gsched_event_wait (called, NULL, ERROR));
  g_assert_true (thread == g_thread_self ());
  g_assert_true (gsched_context_dispatch (maker.context));
  pthread_join (making, NULL);
  pthread_barrier_destroy (&maker.meeting);
}

static void
wait_for_second (GObject *source, GAsyncResult *result, gpointer second)
{
  ITERATE_UNTIL (*(GAsyncResult **) second != NULL);
}

TEST (pending_waits_share_a_source_that_may_recurse, ONCE)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GAsyncResult *results[100] = { NULL };
  GschedEvent *event = manual ();
  guint first_id = g_idle_add (must_not_run, NULL);
  guint last_id;

  gsched_event_wait_async (event, NULL, wait_for_second, &results[99]);
  for (int i = 0; i < 100; i++)
    gsched_event_wait_async (event, i % 2 == 0 ? cancellable : NULL, store_result, &results[i]);
  last_id = g_idle_add (must_not_run, NULL);
  g_assert_cmpuint (last_id - first_id, ==, 2);
  g_source_remove (first_id);
  g_source_remove (last_id);

  g_cancellable_cancel (cancellable);
  ITERATE_UNTIL (results[98] != NULL);
  open_gate (event);
  ITERATE_UNTIL (results[99] != NULL);
  for (int i = 0; i < 100; i += 2)
    {
      IS_CANCELLED (gsched_event_wait_finish (event, results[i], ERROR));
      OK (gsched_event_wait_finish (event, results[i + 1], ERROR));
    }
}

TEST (a_watcher_tells_which_events_have_ended, ONCE)
{
  GschedEventWatcher *watcher = KEEP (gsched_event_watcher_new (ERROR));
  GschedEvent *events[] = { manual (), manual (), manual () };
  struct pollfd fd = { gsched_event_watcher_get_fd (watcher), POLLIN };
  g_autofree guint64 *ids = NULL;
  gsize n_ids;

  for (guint i = 0; i < 3; i++)
    OK (gsched_event_watcher_add (watcher, events[i], 10 + i, ERROR));
  g_assert_cmpint (poll (&fd, 1, 0), ==, 0);
  fail_gate (events[2]);
  open_gate (events[0]);
  g_assert_cmpint (poll (&fd, 1, 0), ==, 1);

  ids = gsched_event_watcher_take_ended (watcher, &n_ids);
  g_assert_cmpmem (ids, n_ids * sizeof *ids, ((guint64[]){ 12, 10 }), 2 * sizeof *ids);
  g_assert_cmpint (poll (&fd, 1, 0), ==, 0);
  FAILS (gsched_event_watcher_add (watcher, NULL, 0, ERROR), INVALID, "event");
}

TEST (objects_from_g_object_new_give_errors, ONCE)
{
  GschedRun *bare_run = keep (g_object_new (GSCHED_TYPE_RUN, NULL));

  FAILS (gsched_event_wait (GSCHED_EVENT (bare_run), NULL, ERROR), INVALID, "has made");
  FAILS (gsched_run_get_output (bare_run, "y", ERROR), NOT_FOUND, "“y”");
  FAILS (gsched_buffer_read (keep (g_object_new (GSCHED_TYPE_BUFFER, NULL)), NULL, ERROR), INVALID, "has made");
  FAILS (gsched_plan_submit (keep (g_object_new (GSCHED_TYPE_PLAN, NULL)), ERROR), INVALID, "has made");
  FAILS (gsched_graph_add_kernel (the_graph, keep (g_object_new (GSCHED_TYPE_KERNEL, NULL)), NULL, 0, NULL, ERROR),
         INVALID, "has made");
  FAILS (gsched_graph_add_fill (the_graph, keep (g_object_new (GSCHED_TYPE_TENSOR, NULL)), GSCHED_INT (0), NULL, ERROR),
         INVALID, "another graph");
  FAILS (gsched_operation_set_device (keep (g_object_new (GSCHED_TYPE_OPERATION, NULL)), "cpu", ERROR), INVALID,
         "still exists");
}
