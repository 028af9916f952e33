/* Small kernels on the first GPU: replayed, changed, built anew and launched one by one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

#define COUNT 1000
#define N_ROUNDS 45
/* Where its data lies changes a chain's time by 10%, so replays are averaged over this many buffers. */
#define N_PLACES 6
/* The first few record, until the slices have settled. */
#define N_LONG_WAITS 15
#define IF_CUDA(func) (the_gpu ()->has_cuda ? (func) : NULL)

/* @count kernels in @width chains, each on its own part of the counters. */
typedef struct
{
  guint count;
  guint width;
  GschedKernel *kernel;
  GschedBuffer *counters[2];
  GschedGraph *graph;
  GschedPlan *plan;
  GschedRun *run;
  GschedScheduler *scheduler;
  GschedLaunch *launch;
  guint n_changes;
  double expected; /* the sum of the first counters of both buffers */
} Work;

static void
build (Work *work)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  GschedGraph *graph = work->graph = gsched_graph_new ();
  GschedTensor *whole =
      need (gsched_graph_add_input (graph, "counters", "f32", (const char *[]){ "n", NULL }, &failure));
  g_autofree GschedTensor **parts = g_new (GschedTensor *, work->width);

  for (guint i = 0; i < work->count; i++)
    {
      GschedOperation *operation;
      char offset[16];

      if (i < work->width)
        {
          g_snprintf (offset, sizeof offset, "%u", i * GROUP);
          parts[i] = need (gsched_graph_add_view (graph, NULL, whole, offset,
                                                  (const char *[]){ G_STRINGIFY (GROUP), NULL }, &failure));
        }
      operation = need (gsched_graph_add_kernel (graph, work->kernel, &parts[i % work->width], 1,
                                                 i == work->count / 2 ? "middle" : NULL, &failure));
      MUST (gsched_operation_set_param (operation, "amount", GSCHED_INT (1), &failure));
    }
  MUST (gsched_plan_options_set_input (options, "counters", work->counters[0], &failure));
  work->plan = need (gsched_context_compile (the_context (), graph, options, NULL, &failure));
}

static Work *
work_new (guint count, guint width)
{
  g_autoptr (GBytes) spirv = add_one_spirv ();
  Work *work = g_memdup2 (&(Work){ count, width, need (gsched_kernel_new_from_spirv ("add-one", spirv, &failure)) },
                          sizeof (Work));

  for (guint i = 0; i < G_N_ELEMENTS (work->counters); i++)
    work->counters[i] =
        need (gsched_buffer_new (the_context (), "f32", (gint64[]){ (gint64) width * GROUP }, 1, &failure));
  work->scheduler = gsched_scheduler_new (the_context ());
  work->launch = need (gsched_launch_new (work->kernel, &failure));
  MUST (gsched_launch_set_param (work->launch, "amount", GSCHED_INT (1), &failure));
  build (work);
  return work;
}

/* It checks the result. */
static void
work_free (Work *work)
{
  for (guint i = 0; i < G_N_ELEMENTS (work->counters); i++)
    {
      g_autofree float *values = need (gsched_buffer_read_floats (work->counters[i], &(gsize){ 0 }, NULL, &failure));

      work->expected -= values[0];
      g_object_unref (work->counters[i]);
    }
  if (work->expected != 0)
    g_error ("%u kernels in %u chains gave a wrong result", work->count, work->width);
  g_object_unref (work->kernel);
  g_object_unref (work->graph);
  g_object_unref (work->plan);
  g_clear_object (&work->run);
  g_object_unref (work->scheduler);
  g_object_unref (work->launch);
  g_free (work);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Work, work_free)

static void
check_cuda (CudaWork *work, guint n_calls)
{
  guint expected = n_calls * (work->count / work->width);

  if (the_gpu ()->has_cuda && cuda_take_count () != (float) expected)
    g_error ("CUDA gave a wrong result");
  cuda_forget (work);
}

static GschedRun *
submit (Work *work)
{
  work->expected += (double) work->count / work->width;
  return need (gsched_plan_submit (work->plan, &failure));
}

static void
replay (gpointer work)
{
  await (submit (work));
}

static void
drop_run (gpointer work)
{
  g_clear_object (&((Work *) work)->run);
}

static void
replay_to_return (gpointer work)
{
  MUST (gsched_event_wait (GSCHED_EVENT (((Work *) work)->run = submit (work)), NULL, &failure));
}

static void
replay_to_signal (gpointer work)
{
  GschedRun *run = ((Work *) work)->run = submit (work);
  gpointer pending = run;

  g_signal_connect_swapped (run, "completed", G_CALLBACK (g_nullify_pointer), &pending);
  while (pending != NULL)
    g_main_context_iteration (NULL, TRUE);
}

/* No value comes twice, so no kept recording can serve. */
static void
change_and_replay (gpointer data)
{
  Work *work = data;

  MUST (gsched_plan_set_param (work->plan, "middle.amount", GSCHED_INT (++work->n_changes), &failure));
  work->expected += work->n_changes - 1;
  replay (work);
}

static void
swap_and_replay (gpointer data)
{
  Work *work = data;

  MUST (gsched_plan_bind (work->plan, "counters", work->counters[++work->n_changes % 2], &failure));
  replay (work);
}

/* Trimming empties the plan cache. It also frees the pipelines that no plan holds. */
static void
forget (gpointer work)
{
  g_clear_object (&((Work *) work)->graph);
  g_clear_object (&((Work *) work)->plan);
  gsched_context_trim (the_context ());
}

static void
build_and_replay (gpointer work)
{
  build (work);
  replay (work);
}

static void
launch_each (gpointer data)
{
  Work *work = data;

  for (guint i = 0; i < work->count; i++)
    MUST (gsched_scheduler_launch (work->scheduler, work->launch, work->counters, 1, NULL, &failure) != 0);
  MUST (gsched_scheduler_wait_all (work->scheduler, NULL, &failure));
  work->expected += work->count;
}

static void
compare_replays (const char *name, guint width, double target)
{
  g_autoptr (GPtrArray) works = g_ptr_array_new_with_free_func ((GDestroyNotify) work_free);
  HandBuffer counters[N_PLACES];
  CudaWork cuda = { COUNT, width };
  Contender all[] = { { name }, { "Vulkan by hand" }, { "CUDA Graphs" } };
  guint n_places = is_quick ? 1 : N_PLACES;

  if (the_gpu ()->has_cuda)
    cuda_build (&cuda);
  for (guint place = 0; place < n_places; place++)
    {
      HandWork by_hand;
      Contender here[] = { { NULL, replay, work_new (COUNT, width) },
                           { NULL, by_hand_run_spinning, &by_hand },
                           { NULL, IF_CUDA (cuda_replay), &cuda } };

      g_ptr_array_add (works, here[0].data);
      counters[place] = by_hand_allocate (the_gpu ()->by_hand, sizeof (float[COUNT][GROUP]), FALSE);
      by_hand = by_hand_add (the_gpu ()->by_hand, &counters[place], COUNT, width);
      race (here, G_N_ELEMENTS (here), N_ROUNDS / 3);
      for (gsize i = 0; i < G_N_ELEMENTS (all); i++)
        all[i].median_us += here[i].median_us / n_places;
      all[2].n_calls += here[2].n_calls;
    }
  for (guint place = 0; place < n_places; place++)
    by_hand_free (the_gpu ()->by_hand, &counters[place]);
  check_cuda (&cuda, all[2].n_calls);
  report (&all[0], &all[1], target);
  if (width == COUNT)
    report (&all[0], &all[2], 1 / 2.5);
  else if (the_gpu ()->has_cuda)
    remark ("  CUDA Graphs take %.1f", all[2].median_us);
}

static void
compare_waits (const HandBuffer *counters)
{
  g_autoptr (Work) work = work_new (1, 1);
  HandWork by_hand = by_hand_add (the_gpu ()->by_hand, counters, 1, 1);
  Contender all[] = { { "One kernel, to a blocking wait", replay_to_return, work, drop_run },
                      { "Vulkan, spinning", by_hand_run_spinning, &by_hand },
                      { "One kernel, to the signal", replay_to_signal, work, drop_run },
                      { "Vulkan, blocking", by_hand_run_blocking, &by_hand } };

  race (all, G_N_ELEMENTS (all), 20 * N_ROUNDS);
  report (&all[0], &all[1], 1.25);
  report (&all[2], &all[3], 1.5);
}

static double
read_processor_us (void)
{
  return (double) clock () * 1e6 / CLOCKS_PER_SEC;
}

/* All threads count, so a software GPU has no such figure. */
static void
measure_long_wait (void)
{
  g_autoptr (Work) work = work_new (100 * COUNT, 1);
  double used_us[N_LONG_WAITS], elapsed_us[N_LONG_WAITS];

  for (guint round = 0; round < N_LONG_WAITS; round++)
    {
      double start_us = now_us (), processor_us = read_processor_us ();

      replay (work);
      used_us[round] = read_processor_us () - processor_us;
      elapsed_us[round] = now_us () - start_us;
    }
  report (&(Contender){ "Processor time of a long wait", .median_us = median (used_us, N_LONG_WAITS) },
          &(Contender){ "its length", .median_us = median (elapsed_us, N_LONG_WAITS) }, 0.05);
}

static void
compare_changes (void)
{
  g_autoptr (Work) changed = work_new (COUNT, 1), swapped = work_new (COUNT, 1), plain = work_new (COUNT, 1);
  CudaWork cuda = { COUNT, 1 };
  Contender all[] = { { "a plain replay", replay, plain },
                      { "Change a parameter and run", change_and_replay, changed },
                      { "Swap buffers and run", swap_and_replay, swapped },
                      { "An eager chain of 1,000", launch_each, plain },
                      { "a CUDA stream", IF_CUDA (cuda_launch_each), &cuda } };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  check_cuda (&cuda, all[4].n_calls);
  report (&all[1], &all[0], 1.1);
  report (&all[2], &all[0], 1.1);
  report (&all[3], &all[4], 1.2);
}

/* gsched records, and CUDA uploads, during the first run. So both are timed to its end, less a later run. */
static void
compare_building (const char *name, guint width)
{
  g_autoptr (Work) work = work_new (COUNT, width);
  /* The kernel stays loaded, as CUDA's does. */
  G_GNUC_UNUSED g_autoptr (Work) pipeline_holder = work_new (1, 1);
  CudaWork cuda = { COUNT, width };
  Contender all[] = { { name, build_and_replay, work, forget },
                      { "CUDA Graphs", IF_CUDA (cuda_build_and_replay), &cuda, cuda_forget },
                      { "", replay, work },
                      { "", IF_CUDA (cuda_replay), &cuda } };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  check_cuda (&cuda, all[1].n_calls + all[3].n_calls);
  all[0].median_us -= all[2].median_us;
  all[1].median_us -= all[3].median_us;
  report (&all[0], &all[1], 1);
  if (!the_gpu ()->has_cuda)
    remark ("%s: %.1f", name, all[0].median_us);
}

void
bench_launches (void)
{
  HandBuffer counters;

  /* It comes before the baselines open their devices, whose drivers' threads would count too. */
  if (!is_software ())
    measure_long_wait ();
  counters = by_hand_allocate (the_gpu ()->by_hand, sizeof (float[GROUP]), FALSE);
  compare_replays ("Replay a chain of 1,000", 1, 1.05);
  compare_replays ("Replay 100 layers of 10", 10, 1.1);
  compare_replays ("Replay 1,000 independent", COUNT, 1.15);
  compare_waits (&counters);
  compare_changes ();
  compare_building ("Build, plan and record a chain", 1);
  compare_building ("Build, plan and record layers", 10);
  compare_building ("Build, plan and record independent", COUNT);
  by_hand_free (the_gpu ()->by_hand, &counters);
}
