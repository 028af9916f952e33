/* Streams, priorities, batches, back-pressure and statistics.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <malloc.h>
#include <sched.h>

#include "support/eager.h"
#include "support/shim.h"

/* A kernel for the CPU that runs until it is let go. */
typedef struct
{
  atomic_int n_running;
  atomic_bool may_end;
} Blocker;

static gboolean
block (GschedInvocation *invocation, gpointer data, GError **error)
{
  Blocker *blocker = data;

  blocker->n_running++;
  while (!blocker->may_end)
    g_usleep (100);
  return TRUE;
}

static void
occupy (GschedScheduler *scheduler, Blocker *blocker, int count)
{
  GschedLaunch *launch = KEEP (
      gsched_launch_new (KEEP (gsched_kernel_new_from_func ("block", "", 0, block, blocker, NULL, ERROR)), ERROR));

  OK (gsched_launch_set_size (launch, SHAPE (1), ERROR));
  for (int i = 0; i < count; i++)
    enqueue (scheduler, launch, NULL, 0, on ("cpu"));
  while (blocker->n_running < count)
    g_usleep (100);
}

static gboolean
take_turn (GschedInvocation *invocation, gpointer turns, GError **error)
{
  *(guint32 *) gsched_invocation_get_arg (invocation, 0, NULL) = atomic_fetch_add ((atomic_uint *) turns, 1);
  return TRUE;
}

/* It writes how many such kernels ran before it. */
static GschedLaunch *
new_turn_taker (void)
{
  return KEEP (gsched_launch_new (
      KEEP (gsched_kernel_new_from_func ("turn", "readwrite y", 0, take_turn, g_new0 (atomic_uint, 1), g_free, ERROR)),
      ERROR));
}

static GschedBuffer *
fresh (void)
{
  GschedBuffer *buffer = ramp (1, 0, 0);

  finish (KEEP (gsched_buffer_fill (buffer, GSCHED_INT (0), ERROR)));
  return buffer;
}

/* Returns when a free worker has lined up all that was launched. */
static void
let_line_up (void)
{
  GschedScheduler *other = new_scheduler (0, 0);

  enqueue (other, new_turn_taker (), BUFFERS (fresh ()), on ("cpu"));
  drain (other);
}

static guint32
turn_of (GschedBuffer *buffer)
{
  return *(const guint32 *) contents (buffer);
}

TEST (two_operations_on_one_stream_run_with_no_further_call, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (1, 0);
  GschedBuffer *x = ramp (64, 0, 0), *y = ramp (64, 0, 0);
  const GschedCounts *now;

  enqueue (scheduler, new_launch ("bump", 0, 0), &x, 1, NULL);
  enqueue (scheduler, new_launch ("bump", 0, 0), &y, 1, NULL);
  while ((now = statistics (scheduler))->completed < 2)
    g_usleep (1000);
  g_assert_cmpuint (now->failed, ==, 0);
  assert_ramp (x, 1, 0);
  assert_ramp (y, 1, 0);
}

TEST (behind_a_busy_stream_high_goes_first_and_low_is_not_starved, ON_CPU)
{
  GschedScheduler *scheduler = new_scheduler (1, 0);
  GschedLaunch *launch = new_turn_taker ();
  GschedBuffer *buffers[41];
  Blocker blocker = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    buffers[i] = fresh ();
  occupy (scheduler, &blocker, 1);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    enqueue (scheduler, launch, &buffers[i], 1, with_priority (i == 0 ? GSCHED_PRIORITY_LOW : GSCHED_PRIORITY_HIGH));
  let_line_up ();
  blocker.may_end = TRUE;
  drain (scheduler);
  g_assert_cmpuint (turn_of (buffers[1]), ==, 0);
  g_assert_cmpuint (turn_of (buffers[0]), >, 0);
  g_assert_cmpuint (turn_of (buffers[0]), <, 30);
}

static void
check_inheritance (guint n_streams, int n_blocked)
{
  GschedScheduler *scheduler = new_scheduler (n_streams, 0);
  GschedLaunch *launch = new_turn_taker ();
  GschedBuffer *buffers[12], *needed = fresh ();
  Blocker first = { 0 }, others = { 0 };

  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    buffers[i] = fresh ();
  occupy (scheduler, &first, 1);
  occupy (scheduler, &others, n_blocked - 1);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    enqueue (scheduler, launch, &buffers[i], 1, NULL);
  enqueue (scheduler, launch, &needed, 1, with_priority (GSCHED_PRIORITY_LOW));
  enqueue (scheduler, launch, &needed, 1, with_priority (GSCHED_PRIORITY_LOW));
  enqueue (scheduler, launch, &needed, 1, with_priority (GSCHED_PRIORITY_HIGH));

  if (n_blocked == 1)
    let_line_up ();
  first.may_end = TRUE;
  while (statistics (scheduler)->pending > 0)
    g_usleep (1000);
  others.may_end = TRUE;
  drain (scheduler);
  /* A successor becomes ready a moment after the stream is free, so one other may slip in after each. */
  g_assert_cmpuint (turn_of (needed), <=, 4);
}

TEST (urgent_work_raises_what_it_waits_for, ON_CPU)
{
  check_inheritance (1, 1);
  check_inheritance (0, 4);
}

TEST (a_gpu_takes_urgent_work_first, ON_GPU)
{
  GschedKernel *kernel = glsl ("#version 450\nlayout (local_size_x = 1) in; layout (binding = 0) buffer Y { uint y; }; "
                               "void main () { y = 1u; }");
  GschedLaunch *launch = KEEP (gsched_launch_new (kernel, ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *buffers[101];
  GschedWorkOptions *options;
  guint64 last = 0, urgent;
  GschedEvent *gate;

  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    finish (KEEP (gsched_buffer_prefetch (
        buffers[i] = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (i + 1), ERROR)), device ("gpu0"), ERROR)));
  OK (gsched_launch_set_size (launch, SHAPE (1), ERROR));
  options = after (add_gate (scheduler, &gate));
  for (guint i = 1; i < G_N_ELEMENTS (buffers); i++)
    last = enqueue (scheduler, launch, &buffers[i], 1, options);
  gsched_work_options_set_priority (options, GSCHED_PRIORITY_HIGH);
  urgent = enqueue (scheduler, launch, &buffers[0], 1, options);

  /* Each has a size of its own and so an unknown cost, which keeps the submissions small. Only three get through. */
  shim.held_submit = shim.n_submits + 1;
  open_gate (gate);
  shim.held_submit += 3;
  OK (gsched_scheduler_wait (scheduler, urgent, NULL, ERROR));
  g_assert_false (has_ended (scheduler, last));
  shim.held_submit = 0;
  drain (scheduler);
}

/* Returns the barriers that 200 launches take, round @n_buffers buffers. */
static int
count_barriers (guint n_streams, guint n_buffers)
{
  GschedScheduler *scheduler = new_scheduler (n_streams, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *buffers[200];
  GschedWorkOptions *options;
  guint64 submissions;
  GschedEvent *gate;
  int barriers;

  for (guint i = 0; i < n_buffers; i++)
    {
      buffers[i] = ramp (64, 0, 0);
      OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &buffers[i], 1, NULL), NULL, ERROR));
    }
  barriers = shim.n_compute_barriers;
  submissions = statistics (scheduler)->submissions;
  options = after (add_gate (scheduler, &gate));
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    enqueue (scheduler, bump, &buffers[i % n_buffers], 1, options);
  shim.held_submit = shim.n_submits + 1;
  open_gate (gate);
  shim.held_submit = 0;
  drain (scheduler);

  g_assert_cmpuint (statistics (scheduler)->submissions - submissions, <, 30);
  barriers = shim.n_compute_barriers - barriers;
  assert_ramp (buffers[0], 1 + G_N_ELEMENTS (buffers) / n_buffers, 0);
  return barriers;
}

TEST (launches_are_batched_with_barriers_only_at_hazards, ON_GPU)
{
  g_assert_cmpint (count_barriers (256, 200), ==, 0);
  g_assert_cmpint (count_barriers (256, 1), >=, 170);
  g_assert_cmpint (count_barriers (256, 10), <=, 40);
  g_assert_cmpint (count_barriers (1, 200), >=, 170);
}

TEST (statistics_are_true_while_work_runs, ON_CPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = fresh ();
  GAsyncResult *done = NULL;
  Blocker blocker = { 0 };
  const GschedCounts *now;
  int n_idle = 0;

  OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &x, 1, NULL), NULL, ERROR));
  g_signal_connect_swapped (scheduler, "idle", G_CALLBACK (count_call), &n_idle);
  occupy (scheduler, &blocker, 4);
  for (int i = 0; i < 5; i++)
    enqueue (scheduler, bump, &x, 1, NULL);
  gsched_scheduler_wait_all_async (scheduler, NULL, store_result, &done);
  iterate_pending ();

  now = statistics (scheduler);
  g_assert_cmpmem (now, 6 * sizeof (guint64), ((guint64[]){ 10, 5, 4, 1, 0, 4 }), 6 * sizeof (guint64));
  g_assert_cmpfloat (now->mean_scheduling_us, >, 0);
  g_assert_cmpint (n_idle, ==, 0);

  blocker.may_end = TRUE;
  ITERATE_UNTIL (n_idle == 1 && done != NULL);
  OK (gsched_scheduler_wait_all_finish (scheduler, done, ERROR));
  g_assert_cmpmem (statistics (scheduler), 6 * sizeof (guint64), ((guint64[]){ 10, 0, 0, 10, 0, 0 }),
                   6 * sizeof (guint64));
}

TEST (a_chain_keeps_to_one_stream, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *buffers[] = { ramp (64, 0, 0), ramp (64, 0, 0) };
  GschedWorkOptions *options;
  const GschedCounts *now;
  GschedEvent *gate;

  for (int i = 0; i < 40; i++)
    OK (gsched_scheduler_wait (scheduler, enqueue (scheduler, bump, &buffers[i % 2], 1, NULL), NULL, ERROR));
  options = after (add_gate (scheduler, &gate));
  for (int i = 0; i < 40; i++)
    enqueue (scheduler, bump, &buffers[i % 2], 1, options);
  shim.held_submit = shim.n_submits + 1;
  open_gate (gate);
  while ((now = statistics (scheduler))->executing < 3)
    g_usleep (1000);
  g_assert_cmpuint (now->busy_streams, <=, 2);
  g_assert_cmpuint (now->busy_streams, >=, 1);
  shim.held_submit = 0;
  drain (scheduler);
}

TEST (a_full_scheduler_tells_a_main_loop_when_there_is_room, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 8);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (64, 0, 0);
  GAsyncResult *room = NULL;
  GschedEvent *gate;
  GschedWorkOptions *options = after (add_gate (scheduler, &gate));

  gsched_scheduler_set_blocks (scheduler, FALSE);
  for (int i = 0; i < 7; i++)
    enqueue (scheduler, bump, &x, 1, options);
  FAILS_WITH (gsched_scheduler_launch (scheduler, bump, &x, 1, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK,
              "full");
  gsched_scheduler_wait_for_room_async (scheduler, NULL, store_result, &room);
  iterate_pending ();
  g_assert_null (room);

  open_gate (gate);
  ITERATE_UNTIL (room != NULL);
  OK (gsched_scheduler_wait_for_room_finish (scheduler, room, ERROR));
  enqueue (scheduler, bump, &x, 1, NULL);
  assert_ramp (x, 8, 0);
}

typedef struct
{
  GschedScheduler *scheduler;
  GschedBuffer *x;
} Producer;

static gboolean
produce (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  Producer *producer = data;

  for (int i = 0; i < 20; i++)
    enqueue (producer->scheduler, new_launch ("bump", 0, 0), &producer->x, 1, NULL);
  return TRUE;
}

TEST (a_callback_that_fills_the_scheduler_does_not_wait_for_itself, ON_CPU)
{
  Producer producer = { new_scheduler (0, 4), ramp (64, 0, 0) };

  for (guint32 round = 1; round <= 2; round++)
    {
      gsched_scheduler_set_blocks (producer.scheduler, round == 1);
      OK (gsched_scheduler_wait (producer.scheduler,
                                 OK (gsched_scheduler_call (producer.scheduler, &producer.x, 1, &producer.x, 1, NULL,
                                                            produce, &producer, NULL, ERROR)),
                                 NULL, ERROR));
      drain (producer.scheduler);
      assert_ramp (producer.x, 20 * round, 0);
    }
}

/* One operation waits all along, which must not keep the others' tickets in memory. */
TEST (a_producer_that_outruns_the_device_stays_in_bounded_memory, ON_CPU)
{
  guint count = g_test_thorough () ? 10000000 : 100000;
  GschedScheduler *scheduler = new_scheduler (0, 256);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedWorkOptions *options = on ("cpu");
  GschedBuffer *x = ramp (64, 0, 0);
  gsize early_bytes = 0;
  GschedEvent *gate;

  add_gate (scheduler, &gate);
  for (guint i = 0; i < count; i++)
    {
      enqueue (scheduler, bump, &x, 1, options);
      if (i == 1000)
        early_bytes = mallinfo2 ().uordblks;
      if (i % (count / 50) == 0)
        g_assert_cmpuint (statistics (scheduler)->pending, <=, 256);
    }
  g_assert_cmpuint (mallinfo2 ().uordblks, <=, early_bytes + (1 << 20));
  open_gate (gate);
  assert_ramp (x, count, 0);
}

TEST (work_goes_on_after_its_scheduler_is_dropped, ON_EACH)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *bump = new_launch ("bump", 0, 0);
  GschedBuffer *x = ramp (64, 0, 0);
  GschedEvent *gate;
  GschedWorkOptions *options = after (add_gate (scheduler, &gate));

  for (int i = 0; i < 10; i++)
    enqueue (scheduler, bump, &x, 1, options);
  OK (gsched_scheduler_download (scheduler, x, NULL, ERROR));
  drop (scheduler);
  drop (bump);
  open_gate (gate);
  assert_ramp (x, 10, 0);
}

TEST (the_workers_follow_the_affinity, ONCE)
{
  cpu_set_t all, one;

  g_assert_no_errno (sched_getaffinity (0, sizeof all, &all));
  CPU_ZERO (&one);
  CPU_SET (sched_getcpu (), &one);
  g_assert_no_errno (sched_setaffinity (0, sizeof one, &one));
  g_assert_nonnull (
      strstr (gsched_device_get_name (OK (gsched_context_get_device (KEEP (gsched_context_new (ERROR)), "cpu", ERROR))),
              " 1 thread"));
  g_assert_no_errno (sched_setaffinity (0, sizeof all, &all));
}
