/* Independent jobs that the CPU and the first GPU can each run, on both and on each alone.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

#define N_JOBS 64
#define LANES 32

typedef guint32 Words __attribute__ ((vector_size (LANES * sizeof (guint32))));

typedef struct
{
  guint n_words; /* of a job */
  guint32 n_rounds;
  GschedContext *context;
  GschedPlan *plan;
} Jobs;

/* It is as vectorised as a software GPU would make it. A job is one call, and a multiple of LANES. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__ ((target_clones ("avx2", "default")))
#endif
static gboolean
churn_on_cpu (GschedInvocation *call, gpointer data, GError **error)
{
  const guint32 *x = gsched_invocation_get_arg (call, 0, NULL), *n_rounds = gsched_invocation_get_params (call);
  guint32 *y = gsched_invocation_get_arg (call, 1, NULL);
  guint64 first, past;

  gsched_invocation_get_range (call, &first, &past);
  for (guint64 i = 4 * first; i < 4 * past; i += LANES)
    {
      Words words;

      memcpy (&words, &x[i], sizeof words);
      for (guint32 round = 0; round < *n_rounds; round++)
        words = CHURN_ONCE (words);
      memcpy (&y[i], &words, sizeof words);
    }
  return TRUE;
}

static GschedGraph *
build (const Jobs *jobs)
{
  g_autoptr (GBytes) spirv = churn_spirv ();
  g_autoptr (GschedKernel) shader = need (gsched_kernel_new_from_spirv ("churn", spirv, &failure));
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_with_func (shader, 0, churn_on_cpu, NULL, NULL, &failure));
  GschedGraph *graph = gsched_graph_new ();
  GschedTensor *x = need (gsched_graph_add_input (graph, "x", "u32", (const char *[]){ "n", NULL }, &failure));

  for (guint i = 0; i < N_JOBS; i++)
    {
      g_autofree char *name = g_strdup_printf ("y%u", i), *node = g_strdup_printf ("job%u", i);
      GschedTensor *y = need (gsched_graph_add_output (graph, name, "u32", (const char *[]){ "n", NULL }, &failure));
      GschedOperation *job =
          need (gsched_graph_add_kernel (graph, kernel, (GschedTensor *[]){ x, y }, 2, node, &failure));

      MUST (gsched_operation_set_size (job, (const char *[]){ "n / 4", NULL }, &failure));
      MUST (gsched_operation_set_param (job, "rounds", GSCHED_INT (jobs->n_rounds + i), &failure));
    }
  return graph;
}

static void
run_and_check (const Jobs *jobs, gboolean profiles)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) run = NULL;

  gsched_run_options_set_profiled (options, profiles);
  run = need (gsched_plan_submit_full (jobs->plan, options, NULL, &failure));
  for (guint i = 0; i < N_JOBS; i++)
    {
      g_autofree char *name = g_strdup_printf ("y%u", i);
      g_autoptr (GBytes) y =
          need (gsched_buffer_read (need (gsched_run_get_output (run, name, &failure)), NULL, &failure));

      if (((const guint32 *) g_bytes_get_data (y, NULL))[jobs->n_words - 1] != churn (0, jobs->n_rounds + i))
        g_error ("Job %u gave a wrong result", i);
    }
  MUST (gsched_event_wait (GSCHED_EVENT (run), NULL, &failure));
}

/* The jobs have no cost hints. As an application would, it profiles a few runs and plans again. */
static void
prepare (Jobs *jobs, const char *const *devices)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedGraph) graph = build (jobs);
  g_autoptr (GschedBuffer) x = NULL;

  jobs->context = need (gsched_context_new_for_devices (devices, &failure));
  x = need (gsched_buffer_new (jobs->context, "u32", (gint64[]){ jobs->n_words }, 1, &failure));
  MUST (gsched_plan_options_set_input (options, "x", x, &failure));
  for (int round = 0; round < 4; round++)
    {
      g_clear_object (&jobs->plan);
      jobs->plan = need (gsched_context_compile (jobs->context, graph, options, NULL, &failure));
      run_and_check (jobs, round < 3);
    }
}

static void
run (gpointer jobs)
{
  await (gsched_plan_submit (((Jobs *) jobs)->plan, &failure));
}

static guint
count_jobs_on_cpu (const Jobs *jobs)
{
  guint count = 0;

  for (guint i = 0; i < N_JOBS; i++)
    {
      g_autofree char *node = g_strdup_printf ("job%u", i);

      count += g_str_equal (need ((gpointer) gsched_plan_get_node_device (jobs->plan, node, &failure)), "cpu");
    }
  return count;
}

static void
compare (const char *name, guint n_words, guint32 n_rounds)
{
  const char *const devices[][3] = { { "cpu", "gpu0" }, { "cpu" }, { "gpu0" } };
  Jobs jobs[3];
  Contender alone[] = { { "the CPU alone", run, &jobs[1] }, { "the GPU alone", run, &jobs[2] } };
  Contender final[] = { { name, run, &jobs[0] }, { NULL } };

  for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
    {
      jobs[i] = (Jobs){ n_words, n_rounds };
      prepare (&jobs[i], devices[i]);
    }
  /* A GPU slows down during the CPU's turn, so the loser stays out of the final. */
  race (alone, G_N_ELEMENTS (alone), 10);
  final[1] = alone[alone[1].median_us < alone[0].median_us];
  race (final, G_N_ELEMENTS (final), 25);
  report (&final[0], &final[1], 1);
  remark ("  %u of them run on the CPU", count_jobs_on_cpu (&jobs[0]));
  for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++)
    {
      g_object_unref (jobs[i].plan);
      g_object_unref (jobs[i].context);
    }
}

void
bench_both (void)
{
  compare ("64 short jobs on CPU and GPU", is_quick ? 2048 : 16384, 50);
  /* Each is one workgroup, which leaves most of a GPU to the others. */
  compare ("64 long jobs on CPU and GPU", 2048, is_quick ? 50 : 2000);
}
