/* Takes graphs with ever more inputs, dimensions and parameters from building to running, to show that the time for
 * each stays the same.
 *
 * Item i of a graph is an input xi of the length ni, a parameter pi, and a node that fills the output yi with pi.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

typedef struct
{
  guint count;
  GschedContext *context;
  GschedBuffer *whole;
  GPtrArray *slices; /* of @whole, one element each: those for the inputs, and then those for the outputs */
  GFile *file;
  GschedGraph *graph;
  GschedPlanOptions *plan_options;
  GschedRunOptions *run_options;
  GschedPlan *plan;
} Subject;

typedef struct
{
  char text[sizeof "x4294967295"];
} Name;

static Name
make_name (char letter, guint number)
{
  Name name;

  g_snprintf (name.text, sizeof name.text, "%c%u", letter, number);
  return name;
}

static void
build (Subject *subject)
{
  for (guint i = 0; i < subject->count; i++)
    {
      Name length = make_name ('n', i);
      Name param = make_name ('p', i);
      const char *shape[] = { length.text, NULL };
      GschedTensor *y =
          need (gsched_graph_add_output (subject->graph, make_name ('y', i).text, "u32", shape, &failure));

      need (gsched_graph_add_input (subject->graph, make_name ('x', i).text, "u32", shape, &failure));
      MUST (gsched_graph_add_param (subject->graph, param.text, GSCHED_INT (0), &failure));
      need (gsched_graph_add_fill (subject->graph, y, GSCHED_TEXT (param.text), NULL, &failure));
    }
}

static void
save (Subject *subject)
{
  MUST (gsched_graph_save (subject->graph, subject->file, NULL, &failure));
}

static void
load (Subject *subject)
{
  g_object_unref (need (gsched_graph_new_from_file (subject->file, NULL, &failure)));
}

static void
list (Subject *subject)
{
  g_auto (GStrv) dims = gsched_graph_list_dims (subject->graph);
  g_auto (GStrv) params = gsched_graph_list_params (subject->graph);

  if (g_strv_length (dims) != subject->count || g_strv_length (params) != subject->count)
    g_error ("A graph does not list all of its names");
}

static void
nest (Subject *subject)
{
  g_autoptr (GschedGraph) outer = gsched_graph_new ();

  MUST (gsched_graph_add_graph (outer, "part", subject->graph, NULL, NULL, 0, &failure));
}

static void
set_plan_options (Subject *subject)
{
  GschedPlanOptions *options = subject->plan_options;

  for (guint i = 0; i < subject->count; i++)
    {
      MUST (gsched_plan_options_set_dim (options, make_name ('n', i).text, 1, &failure));
      MUST (gsched_plan_options_set_input (options, make_name ('x', i).text, subject->slices->pdata[i], &failure));
      MUST (gsched_plan_options_set_param (options, make_name ('p', i).text, GSCHED_INT (1), &failure));
    }
}

static void
compile (Subject *subject)
{
  subject->plan =
      need (gsched_context_compile (subject->context, subject->graph, subject->plan_options, NULL, &failure));
}

static void
write_reports (Subject *subject)
{
  g_free (gsched_plan_to_json (subject->plan));
  g_free (gsched_plan_to_dot (subject->plan));
}

static void
bind_outputs (Subject *subject)
{
  for (guint i = 0; i < subject->count; i++)
    MUST (gsched_plan_bind (subject->plan, make_name ('y', i).text, subject->slices->pdata[subject->count + i],
                            &failure));
}

static void
submit (Subject *subject)
{
  await (need (gsched_plan_submit (subject->plan, &failure)));
}

static void
set_plan_params (Subject *subject)
{
  for (guint i = 0; i < subject->count; i++)
    MUST (gsched_plan_set_param (subject->plan, make_name ('p', i).text, GSCHED_INT (2), &failure));
}

static void
set_run_options (Subject *subject)
{
  GschedRunOptions *options = subject->run_options;

  for (guint i = 0; i < subject->count; i++)
    {
      MUST (gsched_run_options_bind (options, make_name ('x', i).text, subject->slices->pdata[i], &failure));
      MUST (gsched_run_options_set_param (options, make_name ('p', i).text, GSCHED_INT (i), &failure));
    }
}

static void
submit_with_options (Subject *subject)
{
  await (need (gsched_plan_submit_full (subject->plan, subject->run_options, NULL, &failure)));
}

/* Each needs those before it. */
static const struct
{
  const char *name;
  void (*func) (Subject *subject);
} steps[] = {
  { "Build", build },
  { "Save", save },
  { "Load", load },
  { "List", list },
  { "Nest", nest },
  { "Set plan options", set_plan_options },
  { "Compile", compile },
  { "Write reports", write_reports },
  { "Bind", bind_outputs },
  { "Run", submit },
  { "Set a plan's parameters", set_plan_params },
  { "Set run options", set_run_options },
  { "Set run options again", set_run_options },
  { "Run with options", submit_with_options },
};

static void
subject_init (Subject *subject, guint count)
{
  g_autoptr (GFileIOStream) stream = NULL;

  *subject = (Subject){
    .count = count,
    .context = need (gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, &failure)),
    .slices = g_ptr_array_new_with_free_func (g_object_unref),
    .file = need (g_file_new_tmp ("gsched-bench-XXXXXX.json", &stream, &failure)),
    .graph = gsched_graph_new (),
    .plan_options = gsched_plan_options_new (),
    .run_options = gsched_run_options_new (),
  };
  subject->whole = need (gsched_buffer_new (subject->context, "u32", (gint64[]){ 2 * (gint64) count }, 1, &failure));
  for (guint i = 0; i < 2 * count; i++)
    g_ptr_array_add (subject->slices, need (gsched_buffer_slice (subject->whole, i, (gint64[]){ 1 }, 1, &failure)));
}

static void
subject_clear (Subject *subject)
{
  MUST (g_file_delete (subject->file, NULL, &failure));
  g_object_unref (subject->plan);
  g_object_unref (subject->run_options);
  g_object_unref (subject->plan_options);
  g_object_unref (subject->graph);
  g_object_unref (subject->file);
  g_ptr_array_unref (subject->slices);
  g_object_unref (subject->whole);
  g_object_unref (subject->context);
}

static void
check_outputs (const Subject *subject)
{
  g_autoptr (GBytes) bytes = need (gsched_buffer_read (subject->whole, NULL, &failure));
  const guint32 *words = g_bytes_get_data (bytes, NULL);

  for (guint i = 0; i < subject->count; i++)
    if (words[subject->count + i] != i)
      g_error ("An output does not hold its parameter");
}

/* Gives the microseconds that each step takes for one item. */
static void
measure (guint count, double *item_us)
{
  Subject subject;

  subject_init (&subject, count);
  for (gsize step = 0; step < G_N_ELEMENTS (steps); step++)
    {
      double start_us = now_us ();

      steps[step].func (&subject);
      item_us[step] = (now_us () - start_us) / count;
      remark ("%s, %u of each name: %.1f ms", steps[step].name, count, item_us[step] * count / 1000);
    }
  check_outputs (&subject);
  subject_clear (&subject);
}

/* The smallest graph fits the processor's caches, which the target allows for. A square law would give 100. */
void
bench_names (void)
{
  guint scale = is_quick ? 2 : 1000;
  double small_us[G_N_ELEMENTS (steps)];
  double large_us[G_N_ELEMENTS (steps)];

  measure (scale, small_us);
  measure (10 * scale, large_us);
  measure (100 * scale, large_us);
  for (gsize step = 0; step < G_N_ELEMENTS (steps); step++)
    {
      g_autofree char *name = g_strdup_printf ("%s, a name of 100,000", steps[step].name);

      report (&(Contender){ .name = name, .median_us = large_us[step] },
              &(Contender){ .name = "one of 1,000", .median_us = small_us[step] }, 5);
    }
}
