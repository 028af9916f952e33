/* Incremental runs of a photo pipeline on the first GPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

#define N_NODES 20
#define N_CHANNELS 4
#define N_ROUNDS 45
/* The picture's values are the integers below this, so sums are exact. */
#define PERIOD 1021

/* A chain of brighten.comp, in which each node but the last adds one. With no nodes it is a copy. */
typedef struct
{
  guint n_nodes;
  guint amount; /* of the last node */
  GschedPlan *plan;
  GschedRun *run; /* the latest */
} Pipeline;

static GschedGraph *
build (guint n_nodes)
{
  static const char *const shape[] = { "n", G_STRINGIFY (N_CHANNELS), NULL };
  g_autoptr (GBytes) spirv = brighten_spirv ();
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_spirv ("brighten", spirv, &failure));
  GschedGraph *graph = gsched_graph_new ();
  GschedTensor *source = need (gsched_graph_add_input (graph, "source", "f32", shape, &failure));
  GschedTensor *target = need (gsched_graph_add_output (graph, "target", "f32", shape, &failure));

  if (n_nodes == 0)
    need (gsched_graph_add_copy (graph, source, target, NULL, &failure));
  for (guint i = 0; i < n_nodes; i++)
    {
      g_autofree char *param = g_strdup_printf ("amount%u", n_nodes - 1 - i);
      GschedTensor *args[] = { source, target };
      GschedOperation *operation;

      if (i < n_nodes - 1)
        args[1] = need (gsched_graph_add_temporary (graph, NULL, "f32", shape, &failure));
      MUST (gsched_graph_add_param (graph, param, GSCHED_INT (1), &failure));
      operation = need (gsched_graph_add_kernel (graph, kernel, args, G_N_ELEMENTS (args), NULL, &failure));
      MUST (gsched_operation_set_param (operation, "amount", GSCHED_TEXT (param), &failure));
      MUST (gsched_operation_set_size (operation, (const char *[]){ "n", NULL }, &failure));
      source = args[1];
    }
  return graph;
}

static void
drop_run (gpointer pipeline)
{
  g_clear_object (&((Pipeline *) pipeline)->run);
}

static void
replay (gpointer data)
{
  Pipeline *pipeline = data;

  pipeline->run = need (gsched_plan_submit (pipeline->plan, &failure));
  MUST (gsched_event_wait (GSCHED_EVENT (pipeline->run), NULL, &failure));
}

/* As with a slider, no value comes twice. */
static void
change_and_replay (gpointer data)
{
  Pipeline *pipeline = data;

  MUST (gsched_plan_set_param (pipeline->plan, "amount0", GSCHED_INT (++pipeline->amount), &failure));
  replay (pipeline);
}

/* It has run once. Without a @target, each run has an output of its own. */
static Pipeline *
pipeline_new (guint n_nodes, gboolean is_incremental, GschedBuffer *source, GschedBuffer *target)
{
  g_autoptr (GschedGraph) graph = build (n_nodes);
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  Pipeline *pipeline = g_memdup2 (&(Pipeline){ .n_nodes = n_nodes, .amount = 1 }, sizeof (Pipeline));

  g_object_set (options, "incremental", is_incremental, NULL);
  MUST (gsched_plan_options_set_input (options, "source", source, &failure));
  pipeline->plan = need (gsched_context_compile (the_context (), graph, options, NULL, &failure));
  if (target != NULL)
    MUST (gsched_plan_bind (pipeline->plan, "target", target, &failure));
  replay (pipeline);
  return pipeline;
}

static void
pipeline_free (Pipeline *pipeline)
{
  drop_run (pipeline);
  g_object_unref (pipeline->plan);
  g_free (pipeline);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Pipeline, pipeline_free)

static void
check_result (const Pipeline *pipeline)
{
  GschedBuffer *target = need (gsched_run_get_output (pipeline->run, "target", &failure));
  g_autoptr (GBytes) bytes = need (gsched_buffer_read (target, NULL, &failure));
  guint added = pipeline->n_nodes + pipeline->amount - 1;
  gsize size;
  const float *values = g_bytes_get_data (bytes, &size);

  for (gsize i = 0; i < size / sizeof *values; i++)
    if (values[i] != (float) (i % PERIOD + added))
      g_error ("A pipeline of %u nodes gave a wrong value at %zu", pipeline->n_nodes, i);
}

static void
remark_on_executed (const Pipeline *pipeline)
{
  g_auto (GStrv) names = gsched_run_list_executed (pipeline->run);

  remark ("  Its last run executed %u of %u nodes", g_strv_length (names), pipeline->n_nodes);
}

static GschedBuffer *
new_picture (void)
{
  gint64 n_pixels = is_quick || is_software () ? 256 * 192 : 4096 * 3072;
  gsize count = (gsize) n_pixels * N_CHANNELS;
  float *values = g_new (float, count);
  g_autoptr (GBytes) bytes = NULL;

  for (gsize i = 0; i < count; i++)
    values[i] = (float) (i % PERIOD);
  bytes = g_bytes_new_take (values, count * sizeof *values);
  return need (
      gsched_buffer_new_from_bytes (the_context (), "f32", (gint64[]){ n_pixels, N_CHANNELS }, 2, bytes, &failure));
}

static void
compare_changes (const char *name, GschedBuffer *source, GschedBuffer *const targets[2])
{
  g_autoptr (Pipeline) incremental = pipeline_new (N_NODES, TRUE, source, targets[0]);
  g_autoptr (Pipeline) alone = pipeline_new (1, FALSE, source, targets[1]);
  Contender all[] = { { name, change_and_replay, incremental, drop_run },
                      { "that node alone", change_and_replay, alone, drop_run } };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  check_result (incremental);
  check_result (alone);
  report (&all[0], &all[1], 1.2);
  remark_on_executed (incremental);
}

static void
compare_no_change (GschedBuffer *source)
{
  g_autoptr (Pipeline) incremental = pipeline_new (N_NODES, TRUE, source, NULL);
  g_autoptr (Pipeline) copy = pipeline_new (0, FALSE, source, NULL);
  g_autoptr (Pipeline) full = pipeline_new (N_NODES, FALSE, source, NULL);
  Contender all[] = { { "An incremental run with no change", replay, incremental, drop_run },
                      { "one copy", replay, copy, drop_run },
                      { "a full run", replay, full, drop_run } };

  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  check_result (incremental);
  check_result (copy);
  check_result (full);
  report (&all[0], &all[1], 1.2);
  remark_on_executed (incremental);
  remark ("  A full run takes %.1f us", all[2].median_us);
}

void
bench_incremental (void)
{
  g_autoptr (GschedBuffer) source = new_picture ();
  g_autoptr (GschedBuffer) first = new_picture ();
  g_autoptr (GschedBuffer) second = new_picture ();

  compare_changes ("The last of 20 changed, into the run's output", source, (GschedBuffer *[]){ NULL, NULL });
  compare_changes ("The last of 20 changed, into a bound buffer", source, (GschedBuffer *[]){ first, second });
  compare_no_change (source);
}
