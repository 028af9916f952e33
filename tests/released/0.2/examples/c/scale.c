/* Runs scale.comp on three numbers. Build it with: cc scale.c $(pkg-config --cflags --libs gsched-1)
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched.h>

static GschedGraph *
build_graph (GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_path ("scale.comp");
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  g_autoptr (GschedKernel) kernel = NULL;
  const char *shape[] = { "n", NULL };
  GschedOperation *node;
  GschedTensor *args[2];

  if (!(kernel = gsched_kernel_new_from_file ("scale", file, NULL, NULL, error)) ||
      !(args[0] = gsched_graph_add_input (graph, "x", "f32", shape, error)) ||
      !(args[1] = gsched_graph_add_output (graph, "y", "f32", shape, error)) ||
      !(node = gsched_graph_add_kernel (graph, kernel, args, 2, "scale", error)) ||
      !gsched_operation_set_param (node, "gain", GSCHED_DOUBLE (2.5), error))
    return NULL;
  return g_steal_pointer (&graph);
}

static float *
scale (const float *values, gsize count, GError **error)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedContext) context = NULL;
  g_autoptr (GschedGraph) graph = NULL;
  g_autoptr (GschedBuffer) x = NULL;
  g_autoptr (GschedPlan) plan = NULL;
  g_autoptr (GschedRun) run = NULL;

  if (!(context = gsched_context_new (error)) || !(graph = build_graph (error)) ||
      !(x = gsched_buffer_new_from_floats (context, values, count, error)) ||
      !gsched_plan_options_set_input (options, "x", x, error) ||
      !(plan = gsched_context_compile (context, graph, options, NULL, error)) ||
      !(run = gsched_plan_submit (plan, error)))
    return NULL;
  return gsched_buffer_read_floats (gsched_run_get_output (run, "y", NULL), NULL, NULL, error);
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  g_autofree float *result = scale ((float[]){ 1, 2, 4 }, 3, &error);

  if (result == NULL)
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }
  g_print ("%g\n", result[2]);
  return 0;
}
