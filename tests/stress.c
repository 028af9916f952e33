/* Many threads, handlers that do anything, and idle lives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "device/vulkan/gsched-vk.h"
#include "support/eager.h"
#include "support/shim.h"

#define N_THREADS 8

typedef struct
{
  GschedPlan *plan; /* y = 3 x + 1 */
  GschedScheduler *scheduler;
  GschedBuffer *x; /* holds 0, 1, 2… */
  atomic_int n_started;
  atomic_int n_ended;
} Shared;

static GschedPlan *
compile_chain (void)
{
  inputs ("x", 256);
  temporaries ("t", 256);
  outputs ("y", 256);
  node ("affine x t a=3");
  node ("affine t y b=1 @cpu");
  return compile ();
}

static void
run_and_perhaps_cancel (Shared *shared, guint32 first, gboolean cancels)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) started = NULL;
  g_autoptr (GError) error = NULL;

  OK (gsched_run_options_bind (options, "x", ramp (256, first, 1), ERROR));
  gsched_run_options_set_priority (options, (int) (first % 3) - 1);
  started = OK (gsched_plan_submit_full (shared->plan, options, NULL, ERROR));
  if (cancels)
    gsched_run_cancel (started);
  if (gsched_event_wait (GSCHED_EVENT (started), NULL, &error))
    assert_ramp (output (started, "y"), 3 * first + 1, 3);
  else
    g_assert_true (cancels && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED));
}

static void
work_eagerly (Shared *shared, guint32 a)
{
  GschedBuffer *y = ramp (256, 0, 0);

  enqueue (shared->scheduler, new_launch ("affine", a, 0), BUFFERS (shared->x, y), NULL);
  enqueue (shared->scheduler, new_launch ("bump", 0, 0), BUFFERS (y), on (a % 2 ? "cpu" : the_device));
  assert_ramp (y, 1, a);
  drop (y);
}

static void
move_and_map (Shared *shared)
{
  g_autoptr (GschedEvent) moved = OK (gsched_buffer_prefetch (shared->x, device (the_device), ERROR));
  g_autoptr (GschedMapping) mapping = OK (gsched_buffer_map (shared->x, GSCHED_ACCESS_READ, NULL, ERROR));

  g_assert_cmpuint (((const guint32 *) gsched_mapping_get_memory (mapping, NULL))[255], ==, 255);
  g_assert_null (gsched_event_get_error (moved));
  gsched_context_trim (the_context ());
}

static void
compile_anew (guint32 value)
{
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedTensor *y = OK (gsched_graph_add_output (graph, "y", "u32", STRINGS ("64"), ERROR));
  g_autoptr (GschedPlan) plan = NULL;

  OK (gsched_operation_set_device (OK (gsched_graph_add_fill (graph, y, GSCHED_INT (value), NULL, ERROR)), the_device,
                                   ERROR));
  plan = OK (gsched_context_compile (the_context (), graph, NULL, NULL, ERROR));
  assert_ramp (output (submit (plan), "y"), value, 0);
}

static gpointer
do_anything (gpointer data)
{
  Shared *shared = data;
  g_autoptr (GRand) random = g_rand_new_with_seed (shared->n_started++);

  for (int round = 0; round < (g_test_thorough () ? 3000 : 60); round++)
    {
      guint32 choice = g_rand_int_range (random, 0, 6), value = g_rand_int_range (random, 0, 9);

      if (choice < 2)
        run_and_perhaps_cancel (shared, value, choice == 1);
      else if (choice < 4)
        work_eagerly (shared, value);
      else if (choice == 4)
        move_and_map (shared);
      else
        compile_anew (value);
    }
  shared->n_ended++;
  g_main_context_wakeup (NULL);
  return NULL;
}

static void
crowd (gboolean runs_loop)
{
  Shared shared = { compile_chain (), new_scheduler (0, 0), ramp (256, 0, 1) };
  pthread_t threads[N_THREADS];

  test_kernel ("bump");
  for (int i = 0; i < N_THREADS; i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, do_anything, &shared), ==, 0);
  ITERATE_UNTIL (!runs_loop || shared.n_ended == N_THREADS);
  for (int i = 0; i < N_THREADS; i++)
    pthread_join (threads[i], NULL);
  drain (shared.scheduler);
  g_assert_cmpuint (statistics (shared.scheduler)->failed, ==, 0);
}

TEST (many_threads_share_a_context, ON_EACH) { crowd (TRUE); }

TEST (many_threads_need_no_main_loop, ON_STAGED) { crowd (FALSE); }

typedef struct
{
  GschedPlan *plan;
  int n_left;
} Relay;

/* Each handler waits for one run, cancels another, and leaves a third to the next handler, with its only reference. */
static void
pass_on (GschedRun *ended, Relay *relay)
{
  assert_ramp (output (ended, "y"), 1, 3);
  g_object_unref (ended);
  assert_ramp (output (run (relay->plan), "y"), 1, 3);
  gsched_run_cancel (submit (relay->plan));
  if (--relay->n_left > 0)
    g_signal_connect (OK (gsched_plan_submit (relay->plan, ERROR)), "completed", G_CALLBACK (pass_on), relay);
  else
    drop_everything ();
}

TEST (handlers_submit_wait_cancel_and_drop_everything, ON_EACH)
{
  Relay relay = { compile_chain (), 50 };
  gpointer context = the_context ();

  g_object_add_weak_pointer (context, &context);
  feed (relay.plan, "x", 0, 1);
  g_signal_connect (OK (gsched_plan_submit (relay.plan, ERROR)), "completed", G_CALLBACK (pass_on), &relay);
  ITERATE_UNTIL (context == NULL);
  g_assert_cmpint (relay.n_left, ==, 0);
}

static void
check_thread (GschedRun *ended, GThread **thread)
{
  g_assert_true (*thread == g_thread_self ());
  *thread = NULL;
}

static gpointer
live_apart (gpointer graph)
{
  g_autoptr (GMainContext) loop = g_main_context_new ();
  GschedContext *context;
  GschedPlan *plan;

  g_main_context_push_thread_default (loop);
  context = OK (gsched_context_new (ERROR));
  plan = OK (gsched_context_compile (context, graph, NULL, NULL, ERROR));
  for (int round = 0; round < 50; round++)
    {
      g_autoptr (GschedRun) started = OK (gsched_plan_submit (plan, ERROR));
      GThread *thread = g_thread_self ();

      g_signal_connect (started, "completed", G_CALLBACK (check_thread), &thread);
      while (thread != NULL)
        g_main_context_iteration (loop, TRUE);
      assert_ramp (output (started, "y"), 9, 0);
    }
  g_object_unref (plan);
  g_object_unref (context);
  g_main_context_pop_thread_default (loop);
  return NULL;
}

TEST (threads_have_contexts_and_loops_of_their_own, ON_CPU | ON_GPU)
{
  pthread_t threads[3];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    {
      g_set_object (&the_graph, keep (gsched_graph_new ()));
      outputs ("y", 64);
      node ("fill y value=9");
      g_assert_cmpint (pthread_create (&threads[i], NULL, live_apart, the_graph), ==, 0);
    }
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    pthread_join (threads[i], NULL);
}

typedef struct
{
  pthread_key_t key;
  atomic_bool is_ending;
  int n_destroyed_meanwhile;
} Leaver;

/* It stands for a driver's destructor. */
static void
end_slowly (gpointer data)
{
  Leaver *leaver = data;

  leaver->is_ending = TRUE;
  g_usleep (G_USEC_PER_SEC / 4);
  leaver->n_destroyed_meanwhile = shim.n_destroyed_devices;
}

static gpointer
open_and_leave (gpointer data)
{
  Leaver *leaver = data;

  OK (gsched_device_open (device ("gpu0"), NULL, ERROR));
  pthread_setspecific (leaver->key, leaver);
  return NULL;
}

TEST (no_device_is_destroyed_while_a_thread_that_used_vulkan_ends, ON_GPU)
{
  Leaver leaver = { 0 };
  pthread_t thread;

  the_context ();
  g_assert_cmpint (pthread_key_create (&leaver.key, end_slowly), ==, 0);
  g_assert_cmpint (pthread_create (&thread, NULL, open_and_leave, &leaver), ==, 0);
  while (!leaver.is_ending)
    g_usleep (1000);
  drop_everything ();
  pthread_join (thread, NULL);
  pthread_key_delete (leaver.key);
  g_assert_cmpint (leaver.n_destroyed_meanwhile, ==, 0);
  g_assert_cmpint (shim.n_destroyed_devices, ==, 1);
}

static void
run_bumps (guint count)
{
  GschedPlan *plan;
  GschedRun *done;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  outputs ("y", 64);
  node ("fill y value=0");
  /* Each is long enough for a submission, and so for a command buffer, of its own. */
  for (guint i = 0; i < count; i++)
    OK (gsched_operation_set_cost (node ("bump y"), NULL, 1e6, ERROR));
  plan = compile ();
  done = submit (plan);
  assert_ramp (output (done, "y"), count, 0);
  finish (done);
  drop (done);
  drop (plan);
}

TEST (a_large_plan_gets_more_command_pools_and_leaves_none_behind, ON_GPU)
{
  int n_before;

  run_bumps (1);
  n_before = shim.n_live_objects;
  run_bumps (1000);
  g_assert_cmpint (shim.n_live_objects, >=, n_before + 3);
  /* Spares go at the next recording, once the plan's last job has let go of them. */
  for (int round = 0; round < 100 && shim.n_live_objects > n_before; round++)
    run_bumps (1);
  g_assert_cmpint (shim.n_live_objects, <=, n_before);
}

static void
leave_at_once (void)
{
  _exit (EXIT_SUCCESS);
}

static gpointer
fork_and_exit (gpointer status)
{
  pid_t child;

  gsched_vk_note_thread ();
  gsched_vk_begin_destroying ();
  child = fork ();
  if (child == 0)
    {
      alarm (20);
      g_assert_cmpint (atexit (leave_at_once), ==, 0);
      exit (EXIT_FAILURE);
    }
  gsched_vk_end_destroying ();
  g_assert_cmpint (waitpid (child, status, 0), ==, child);
  return NULL;
}

TEST (a_child_that_is_forked_during_a_destruction_can_exit, ONCE)
{
  pthread_t thread;
  int status = -1;

  g_assert_cmpint (pthread_create (&thread, NULL, fork_and_exit, &status), ==, 0);
  pthread_join (thread, NULL);
  g_assert_cmpint (status, ==, 0);
}

static gpointer
keep_a_context (gpointer key)
{
  GschedContext *context = OK (gsched_context_new (ERROR));

  OK (gsched_device_open (OK (gsched_context_get_device (context, "gpu0", ERROR)), NULL, ERROR));
  pthread_setspecific (*(pthread_key_t *) key, context);
  return NULL;
}

TEST (ending_threads_drop_their_own_contexts, ON_GPU)
{
  pthread_t threads[3];
  pthread_key_t key;

  g_assert_cmpint (pthread_key_create (&key, g_object_unref), ==, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    g_assert_cmpint (pthread_create (&threads[i], NULL, keep_a_context, &key), ==, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    pthread_join (threads[i], NULL);
  pthread_key_delete (key);
  g_assert_cmpint (shim.n_destroyed_devices, ==, G_N_ELEMENTS (threads));
}

#define SPLIT_LENGTH 1000

/* Each part reads what another has written for the kernel before. */
static gboolean
reverse_and_add_one (GschedInvocation *invocation, gpointer n_invocations, GError **error)
{
  guint32 *y = gsched_invocation_get_arg (invocation, 0, NULL);
  const guint32 *x = gsched_invocation_get_arg (invocation, 1, NULL);
  guint64 first, past;

  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    y[i] = x[SPLIT_LENGTH - 1 - i] + 1;
  atomic_fetch_add_explicit ((atomic_uint *) n_invocations, past - first, memory_order_relaxed);
  return TRUE;
}

static GschedBuffer *
new_falling_ramp (GschedContext *context, guint32 first)
{
  g_autoptr (GBytes) bytes = NULL;
  guint32 values[SPLIT_LENGTH];

  for (guint i = 0; i < SPLIT_LENGTH; i++)
    values[i] = first - i;
  bytes = g_bytes_new (values, sizeof values);
  return OK (gsched_buffer_new_from_bytes (context, "u32", SHAPE (SPLIT_LENGTH), bytes, ERROR));
}

/* Workers are idle, busy or asleep when a split starts, and many of its tasks outlast their run. */
TEST (splits_of_all_priorities_share_many_workers, ON_CPU)
{
  static const char *const steps[] = { "a x", "b a", "y b", "c x", "d c", "z d" };
  GschedContext *context = KEEP (g_initable_new (GSCHED_TYPE_CONTEXT, NULL, ERROR, "n-workers", 16, NULL));
  const guint n_rounds = count_seeds (200, 6000);
  atomic_uint n_invocations = 0;
  GschedPlan *plan;

  inputs ("x", SPLIT_LENGTH);
  temporaries ("a b c d", SPLIT_LENGTH);
  outputs ("y z", SPLIT_LENGTH);
  for (guint i = 0; i < G_N_ELEMENTS (steps); i++)
    launch (KEEP (gsched_kernel_new_from_func ("reverse", "write y, read x", 1 + 30 * i, reverse_and_add_one,
                                               &n_invocations, NULL, ERROR)),
            steps[i]);
  plan = KEEP (gsched_context_compile (context, the_graph, NULL, NULL, ERROR));

  for (guint round = 0; round < n_rounds; round++)
    {
      g_autoptr (GPtrArray) runs = g_ptr_array_new_with_free_func (g_object_unref);
      g_autoptr (GschedBuffer) x = new_falling_ramp (context, SPLIT_LENGTH - 1 + round);

      for (int priority = GSCHED_PRIORITY_LOW; priority <= GSCHED_PRIORITY_HIGH; priority++)
        {
          g_autoptr (GschedRunOptions) options = gsched_run_options_new ();

          gsched_run_options_set_priority (options, priority);
          OK (gsched_run_options_bind (options, "x", x, ERROR));
          g_ptr_array_add (runs, OK (gsched_plan_submit_full (plan, options, NULL, ERROR)));
        }
      for (guint i = 0; i < runs->len; i++)
        {
          finish (runs->pdata[i]);
          assert_ramp (output (runs->pdata[i], "y"), round + 3, 1);
          assert_ramp (output (runs->pdata[i], "z"), round + 3, 1);
        }
      g_assert_cmpuint (atomic_exchange (&n_invocations, 0), ==, runs->len * G_N_ELEMENTS (steps) * SPLIT_LENGTH);
    }
}

/* How often each of gsched's threads has gone to sleep or been preempted. */
static char *
describe_threads (void)
{
  g_autoptr (GDir) listing = OK (g_dir_open ("/proc/self/task", 0, ERROR));
  GString *text = g_string_new (NULL);

  for (const char *id; (id = g_dir_read_name (listing)) != NULL;)
    {
      g_autofree char *path = g_strdup_printf ("/proc/self/task/%s/status", id), *status = NULL;

      if (g_file_get_contents (path, &status, NULL, NULL) && g_str_has_prefix (status, "Name:\tgsched-") &&
          !g_str_has_prefix (status, "Name:\tgsched-tests"))
        g_string_append (text,
                         strstr (status, "State:\tR") != NULL ? "running" : strstr (status, "voluntary_ctxt_switches"));
    }
  return g_string_free (text, FALSE);
}

static gboolean
sleeps_for_a_while (void)
{
  g_autofree char *before = describe_threads (), *later = NULL;

  g_usleep (300000);
  later = describe_threads ();
  g_assert_cmpstr (before, !=, "");
  return g_str_equal (before, later) && strstr (later, "running") == NULL;
}

TEST (nothing_wakes_when_idle, ON_STAGED)
{
  GschedPlan *plan = compile_chain ();
  int n_completed = 0, n_tries = 0, priority, timeout;
  GPollFD fds[8];

  feed (plan, "x", 0, 1);
  for (int i = 0; i < 10; i++)
    {
      GschedRun *started = submit (plan);

      g_signal_connect_swapped (started, "completed", G_CALLBACK (count_call), &n_completed);
      OK (gsched_event_get_fd (GSCHED_EVENT (started), ERROR));
      finish (started);
    }
  g_assert_cmpint (n_completed, ==, 10);
  work_eagerly (&(Shared){ plan, new_scheduler (0, 0), ramp (256, 0, 1) }, 2);
  while (!sleeps_for_a_while ())
    g_assert_cmpint (++n_tries, <, 10);

  iterate_pending ();
  g_assert_true (g_main_context_acquire (NULL));
  g_assert_false (g_main_context_prepare (g_main_context_default (), &priority));
  g_main_context_query (g_main_context_default (), priority, &timeout, fds, G_N_ELEMENTS (fds));
  g_main_context_release (NULL);
  g_assert_cmpint (timeout, ==, -1);
}

/* If NVIDIA's driver is unloaded with each context, it soon fails to load, and is reported to misnumber subgroups. */
TEST (contexts_come_and_go, ON_GPU)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  for (int round = 0; round < 50; round++)
    {
      GschedKernel *kernel =
          glsl (quoted ("#version 450\n#extension GL_KHR_shader_subgroup_basic : require\n"
                        "layout (local_size_x = 4) in;\nlayout (binding = 0) buffer Y { uint y[]; };\n"
                        "void main () { y[gl_LocalInvocationID.x] = gl_SubgroupInvocationID + %du; }",
                        round));
      const guint32 *lanes;

      outputs ("y", 4);
      OK (gsched_operation_set_size (launch (kernel, "y"), STRINGS ("4"), ERROR));
      lanes = contents (output (submit (compile ()), "y"));
      for (int i = 0; i < 4; i++)
        g_assert_cmpuint (lanes[i], ==, round + i);
      drop_everything ();
      ITERATE_UNTIL (shim.n_live_objects == 0);
    }
}
