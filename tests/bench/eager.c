/* The caller's time for an eager launch, and eager work on the first GPU against hand-written Vulkan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"
#include "by-hand.h"

#define COUNT 1000
#define N_ROUNDS 41

typedef struct
{
  GschedScheduler *scheduler;
  GschedLaunch *launch;
  GschedWorkOptions *options;
  GPtrArray *buffers;
  guint n_rounds;
  double calling_us[N_ROUNDS];
} Eager;

typedef struct
{
  ByHand *by_hand;
  guint width;
} Recording;

static gboolean
add_one (GschedInvocation *invocation, gpointer data, GError **error)
{
  float *counters = gsched_invocation_get_arg (invocation, 0, NULL);

  for (guint i = 0; i < GROUP; i++)
    counters[i] += *(const float *) gsched_invocation_get_params (invocation);
  return TRUE;
}

static void
launch_all (gpointer data)
{
  Eager *eager = data;
  double start_us = now_us ();

  for (guint i = 0; i < COUNT; i++)
    MUST (gsched_scheduler_launch (eager->scheduler, eager->launch,
                                   (GschedBuffer **) &eager->buffers->pdata[i % eager->buffers->len], 1, eager->options,
                                   &failure) != 0);
  eager->calling_us[eager->n_rounds++ % N_ROUNDS] = now_us () - start_us;
  MUST (gsched_scheduler_wait_all (eager->scheduler, NULL, &failure));
}

static void
record (gpointer data)
{
  by_hand_record (((Recording *) data)->by_hand, COUNT, ((Recording *) data)->width);
}

static void
count_down (gpointer data, gpointer left)
{
  g_atomic_int_add ((int *) left, -1);
}

static void
use_thread_pool (gpointer pool)
{
  int *left = ((GThreadPool *) pool)->user_data;

  g_atomic_int_set (left, COUNT);
  for (guint i = 0; i < COUNT; i++)
    g_thread_pool_push (pool, left, NULL);
  while (g_atomic_int_get (left) > 0)
    continue;
}

/* On a GPU, the larger of recording and replaying by hand. On the CPU, as many empty tasks on a GThreadPool. */
static double
time_baseline (ByHand *by_hand, guint width)
{
  Contender contenders[] = { { record, &(Recording){ by_hand, width } }, { by_hand_replay, by_hand } };
  int left;

  if (by_hand != NULL)
    {
      race (contenders, G_N_ELEMENTS (contenders), N_ROUNDS);
      return MAX (contenders[0].median_us, contenders[1].median_us);
    }
  contenders[0] =
      (Contender){ use_thread_pool, g_thread_pool_new (count_down, &left, (int) g_get_num_processors (), TRUE, NULL) };
  race (contenders, 1, N_ROUNDS);
  g_thread_pool_free (contenders[0].data, FALSE, TRUE);
  return contenders[0].median_us;
}

static void
compare (GschedContext *context, GschedLaunch *launch, ByHand *by_hand, const char *label, guint width)
{
  g_autoptr (GschedScheduler) scheduler = gsched_scheduler_new (context);
  g_autoptr (GschedWorkOptions) options = gsched_work_options_new ();
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_with_free_func (g_object_unref);
  Eager eager = { scheduler, launch, options, buffers };
  Contender ours = { launch_all, &eager };
  g_autoptr (GBytes) result = NULL;
  guint depth = COUNT / width;
  double baseline_us;

  gsched_work_options_set_device (options, by_hand != NULL ? "gpu0" : "cpu");
  for (guint i = 0; i < width; i++)
    g_ptr_array_add (buffers, need (gsched_buffer_new (context, "f32", (gint64[]){ GROUP }, 1, &failure)));
  race (&ours, 1, N_ROUNDS);
  baseline_us = time_baseline (by_hand, width);

  result = need (gsched_buffer_read (buffers->pdata[width - 1], NULL, &failure));
  if (*(const float *) g_bytes_get_data (result, NULL) != (float) (eager.n_rounds * depth))
    g_error ("%s gave a wrong result", label);
  g_print ("%-24s %8.3f %8.3f %9.3f %6.2f\n", label, median (eager.calling_us, N_ROUNDS) / COUNT,
           ours.median_us / COUNT, baseline_us / COUNT, ours.median_us / baseline_us);
}

int
main (void)
{
  g_autoptr (GschedContext) context = need (gsched_context_new (&failure));
  g_autoptr (GBytes) spirv = add_one_spirv ();
  g_autoptr (GschedKernel) shader = need (gsched_kernel_new_from_spirv ("add-one", spirv, &failure));
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_with_func (shader, 0, add_one, NULL, NULL, &failure));
  g_autoptr (GschedLaunch) launch = need (gsched_launch_new (kernel, &failure));
  const char *name = gsched_device_get_name (need (gsched_context_get_device (context, "gpu0", &failure)));
  ByHand *by_hand = by_hand_open (name, COUNT);
  g_auto (GValue) one = G_VALUE_INIT;

  g_value_set_int (g_value_init (&one, G_TYPE_INT), 1);
  MUST (gsched_launch_set_param (launch, "amount", &one, &failure));
  g_print ("%s: microseconds for each of %d launches, the median of %d\n%-24s %8s %8s %9s %6s\n", name, COUNT, N_ROUNDS,
           "", "caller", "to done", "baseline", "ratio");
  compare (context, launch, by_hand, "GPU, a chain", 1);
  compare (context, launch, by_hand, "GPU, ten chains", 10);
  compare (context, launch, by_hand, "GPU, independent", COUNT);
  compare (context, launch, NULL, "CPU, a chain", 1);
  compare (context, launch, NULL, "CPU, ten chains", 10);
  compare (context, launch, NULL, "CPU, independent", COUNT);
  return EXIT_SUCCESS;
}
