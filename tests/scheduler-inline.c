/* Kernels that run in the call that launches them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/eager.h"

#define SIDE 24

/* A kernel that adds one to its argument, notes its thread, and then does what a test wants. */
typedef struct _Probe Probe;
struct _Probe
{
  GschedScheduler *scheduler;
  GschedLaunch *launch;
  GschedBuffer *x;
  GThread *caller;
  atomic_int n_inline;
  atomic_int n_on_workers;
  gboolean (*action) (Probe *probe, GschedInvocation *invocation, GError **error); /* only when it runs inline */
  GschedEvent *event;
};

static GschedScheduler *
new_inline_scheduler (guint max_inline_us, guint n_streams)
{
  return keep (g_object_new (GSCHED_TYPE_SCHEDULER, "context", the_context (), "max-inline-us", max_inline_us,
                             "n-streams", n_streams, NULL));
}

static gboolean
run_probe (GschedInvocation *invocation, gpointer data, GError **error)
{
  Probe *probe = data;

  ++*(guint32 *) gsched_invocation_get_arg (invocation, 0, NULL);
  if (g_thread_self () != probe->caller)
    {
      probe->n_on_workers++;
      return TRUE;
    }
  probe->n_inline++;
  return probe->action == NULL || probe->action (probe, invocation, error);
}

static guint64
launch_probe (Probe *probe, GschedWorkOptions *options)
{
  return enqueue (probe->scheduler, probe->launch, &probe->x, 1, options);
}

/* The kernel has run once, on a worker, since nobody knew its time. */
static Probe *
new_probe (GschedScheduler *scheduler)
{
  Probe *probe = g_new0 (Probe, 1);
  GschedKernel *kernel =
      KEEP (gsched_kernel_new_from_func ("probe", "readwrite x", 0, run_probe, probe, g_free, ERROR));

  probe->scheduler = scheduler;
  probe->launch = KEEP (gsched_launch_new (kernel, ERROR));
  probe->x = ramp (1, 0, 0);
  probe->caller = g_thread_self ();
  launch_probe (probe, NULL);
  drain (scheduler);
  g_assert_cmpint (probe->n_on_workers, ==, 1);
  return probe;
}

TEST (a_known_and_ready_kernel_ends_within_its_call, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 0));

  for (int i = 1; i <= 100; i++)
    {
      launch_probe (probe, NULL);
      g_assert_cmpint (probe->n_inline, ==, i);
      g_assert_cmpuint (statistics (probe->scheduler)->completed, ==, i + 1);
    }
  assert_ramp (probe->x, 101, 0);
}

TEST (by_default_no_kernel_runs_in_the_caller, ON_CPU)
{
  Probe *probe = new_probe (new_scheduler (0, 0));

  launch_probe (probe, NULL);
  assert_ramp (probe->x, 2, 0);
  g_assert_cmpint (probe->n_inline, ==, 0);
}

static gboolean
sleep_on_a_worker (GschedInvocation *invocation, gpointer caller, GError **error)
{
  g_assert_true (g_thread_self () != caller);
  g_usleep (1000);
  return TRUE;
}

TEST (a_long_kernel_stays_on_the_workers, ON_CPU)
{
  GschedScheduler *scheduler = new_inline_scheduler (500, 0);
  GschedKernel *kernel =
      KEEP (gsched_kernel_new_from_func ("long", "readwrite x", 0, sleep_on_a_worker, g_thread_self (), NULL, ERROR));
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));

  for (int i = 0; i < 3; i++)
    {
      enqueue (scheduler, launch, BUFFERS (ramp (1, 0, 0)), NULL);
      drain (scheduler);
    }
}

TEST (a_kernel_that_must_wait_holds_nobody_up, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 0));
  GschedEvent *gate;

  launch_probe (probe, after (add_gate (probe->scheduler, &gate)));
  launch_probe (probe, NULL);
  g_assert_cmpint (probe->n_inline + probe->n_on_workers, ==, 1);
  open_gate (gate);
  assert_ramp (probe->x, 3, 0);
  g_assert_cmpint (probe->n_on_workers, ==, 3);
}

static gboolean
mix (GschedInvocation *invocation, gpointer data, GError **error)
{
  guint32 *cell = gsched_invocation_get_arg (invocation, 0, NULL);
  const guint32 *first = gsched_invocation_get_arg (invocation, 1, NULL);
  const guint32 *second = gsched_invocation_get_arg (invocation, 2, NULL);

  *cell = 3 * *cell + 5 * *first + *second + 1;
  return TRUE;
}

/* Two schedulers take turns at random, so that kernels in the caller and on the workers follow each other. */
TEST (inline_kernels_keep_the_order_of_the_calls, ON_CPU)
{
  GschedScheduler *schedulers[] = { new_scheduler (0, 0), new_inline_scheduler (G_MAXUINT, 0),
                                    new_inline_scheduler (G_MAXUINT, 1) };
  GschedKernel *kernel =
      KEEP (gsched_kernel_new_from_func ("mix", "readwrite y, read a, read b", 0, mix, NULL, NULL, ERROR));
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));
  GschedWorkOptions *options = on ("cpu");
  GschedBuffer *cells[SIDE];
  guint32 expected[SIDE];

  for (guint32 i = 0; i < SIDE; i++)
    {
      expected[i] = i;
      cells[i] = ramp (1, i, 0);
    }
  for (int i = 0; i < 3000; i++)
    {
      GschedScheduler *scheduler = schedulers[g_test_rand_int_range (0, G_N_ELEMENTS (schedulers))];
      int y = g_test_rand_int_range (0, SIDE);
      int a = (y + g_test_rand_int_range (1, SIDE)) % SIDE;
      int b = (y + g_test_rand_int_range (1, SIDE)) % SIDE;

      enqueue (scheduler, launch, BUFFERS (cells[y], cells[a], cells[b]), options);
      expected[y] = 3 * expected[y] + 5 * expected[a] + expected[b] + 1;
    }
  for (guint i = 0; i < SIDE; i++)
    assert_ramp (cells[i], expected[i], 0);
}

TEST (inline_kernels_take_turns_with_a_gpu_and_may_be_split, ON_GPUS)
{
  GschedScheduler *scheduler = new_inline_scheduler (G_MAXUINT, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *buffers[] = { ramp (64, 0, 1), ramp (1 << 16, 0, 1) };

  for (guint32 i = 1; i <= 6; i++)
    for (guint j = 0; j < G_N_ELEMENTS (buffers); j++)
      {
        enqueue (scheduler, bump, &buffers[j], 1, on (i % 3 == 0 ? the_device : "cpu"));
        assert_ramp (buffers[j], i, 1);
      }
}

static gboolean
fail (Probe *probe, GschedInvocation *invocation, GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_BUSY, "No luck");
  return FALSE;
}

TEST (a_failure_belongs_to_the_ticket_and_reaches_readers, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 0));
  guint64 failed, reader;

  probe->action = fail;
  failed = launch_probe (probe, NULL);
  reader = launch_probe (probe, NULL);
  FAILS_WITH (gsched_scheduler_wait (probe->scheduler, failed, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_BUSY, "probe");
  FAILS_WITH (gsched_scheduler_wait (probe->scheduler, reader, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_BUSY, "No luck");
  FAILS_WITH (gsched_scheduler_wait_all (probe->scheduler, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_BUSY, "No luck");
  g_assert_cmpint (probe->n_inline + probe->n_on_workers, ==, 2);
}

TEST (a_kernel_after_a_cancelled_event_does_not_run, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 0));
  g_autoptr (GError) cause = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, "Cancelled");
  GschedEvent *gate;
  GschedWorkOptions *options = after (add_gate (probe->scheduler, &gate));

  OK (gsched_event_fail (gate, cause, ERROR));
  IS_CANCELLED (gsched_scheduler_wait (probe->scheduler, launch_probe (probe, options), NULL, ERROR));
  g_assert_cmpint (probe->n_inline + probe->n_on_workers, ==, 1);
}

static gboolean
launch_and_wait (Probe *probe, GschedInvocation *invocation, GError **error)
{
  guint64 ticket = launch_probe (probe, on ("cpu"));

  FAILS (gsched_scheduler_wait (probe->scheduler, ticket, NULL, ERROR), DEADLOCK, "A kernel cannot wait");

  /* This one is ready, but for the stream. */
  enqueue (probe->scheduler, probe->launch, BUFFERS (ramp (1, 0, 0)), on ("cpu"));

  /* A wait that is over at once emits no signal here either. */
  OK (gsched_event_wait (probe->event, NULL, ERROR));
  return TRUE;
}

TEST (an_inline_kernel_has_the_rules_of_a_worker, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 1));
  int n_signals = 0;

  probe->event = keep (gsched_event_new_manual (the_context ()));
  g_signal_connect_swapped (probe->event, "completed", G_CALLBACK (count_call), &n_signals);
  open_gate (probe->event);

  probe->action = launch_and_wait;
  launch_probe (probe, NULL);
  g_assert_cmpint (n_signals, ==, 0);
  drain (probe->scheduler);
  g_assert_cmpint (n_signals, ==, 1);
  g_assert_cmpint (probe->n_inline, ==, 1);
  g_assert_cmpint (probe->n_on_workers, ==, 3);
  assert_ramp (probe->x, 3, 0);
}

static gboolean
drop_scheduler (Probe *probe, GschedInvocation *invocation, GError **error)
{
  drop (probe->scheduler);
  return TRUE;
}

TEST (an_inline_kernel_may_drop_its_scheduler, ON_CPU)
{
  Probe *probe = new_probe (new_inline_scheduler (G_MAXUINT, 0));

  probe->action = drop_scheduler;
  launch_probe (probe, NULL);
  g_assert_cmpint (probe->n_inline, ==, 1);
  assert_ramp (probe->x, 2, 0);
}
