/* gsched-bench-models: what a graph or a model costs before it runs. operators.py calls it, and reads its JSON.
 *
 * The graph's one input is "x", of f32 [1, 3, height, width].
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <stdlib.h>

#include "bench.h"

#define USUAL_SIDE 224
/* The sizes are a grid with this many widths. */
#define N_WIDTHS 32
#define FIRST_SIDE 160
#define SIDE_STEP 4

static GschedGraph *
load (const char *path)
{
  g_autoptr (GFile) file = g_file_new_for_path (path);

  return need (gsched_graph_new_from_file (file, NULL, &failure));
}

/* Compiles the graph for one size, and runs it. Returns the time that compiling took. */
static double
run_at (GschedContext *context, GschedGraph *graph, gint64 height, gint64 width)
{
  g_autoptr (GschedBuffer) x =
      need (gsched_buffer_new (context, "f32", (gint64[]){ 1, 3, height, width }, 4, &failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedPlan) plan = NULL;
  double start_us, compile_us;

  MUST (gsched_plan_options_set_input (options, "x", x, &failure));
  start_us = now_us ();
  plan = need (gsched_context_compile (context, graph, options, NULL, &failure));
  compile_us = now_us () - start_us;
  await (gsched_plan_submit (plan, &failure));
  return compile_us;
}

/* Each shader that is compiled leaves a file in the cache. */
static guint
count_cached_shaders (void)
{
  g_autofree char *path = g_build_filename (g_get_user_cache_dir (), "gsched-1", "spirv", NULL);
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);
  guint count = 0;

  while (folder != NULL && g_dir_read_name (folder) != NULL)
    count++;
  return count;
}

/* The clock is the system's monotonic one, so the caller can count from the start of the process. */
static void
time_first_result (GschedContext *context, const char *path)
{
  g_autoptr (GschedGraph) graph = load (path);
  double compile_us = run_at (context, graph, USUAL_SIDE, USUAL_SIDE);

  g_print ("{\"end_us\": %.0f, \"compile_us\": %.0f, \"shaders\": %u}\n", now_us (), compile_us,
           count_cached_shaders ());
}

/* A run of @warm_up_path opens the device first, so that the driver's own memory does not count. */
static void
measure_loading (GschedContext *context, const char *path, const char *warm_up_path)
{
  g_autoptr (GschedGraph) warm_up = load (warm_up_path);
  g_autoptr (GschedGraph) graph = NULL;
  double before, loaded;

  run_at (context, warm_up, USUAL_SIDE, USUAL_SIDE);
  before = read_status_bytes ("VmRSS:");
  graph = load (path);
  loaded = read_status_bytes ("VmHWM:");
  run_at (context, graph, USUAL_SIDE, USUAL_SIDE);
  g_print ("{\"loaded_bytes\": %.0f, \"run_bytes\": %.0f}\n", loaded - before, read_status_bytes ("VmHWM:") - before);
}

/* The largest size comes first, so that the memory of a run does not grow. */
static void
time_sizes (GschedContext *context, const char *path, guint count)
{
  g_autoptr (GschedGraph) graph = load (path);
  g_autofree double *times = g_new0 (double, count);
  guint n_first = 0;
  guint n_compiling = 0;
  double early_bytes = 0;

  for (guint i = 0; i < count; i++)
    {
      guint n_before = count_cached_shaders ();
      guint size = count - 1 - i;

      times[i] =
          run_at (context, graph, FIRST_SIDE + size / N_WIDTHS * SIDE_STEP, FIRST_SIDE + size % N_WIDTHS * SIDE_STEP);
      if (i == 0)
        n_first = count_cached_shaders ();
      else
        n_compiling += count_cached_shaders () > n_before;
      if (i == count / 10)
        early_bytes = read_status_bytes ("VmRSS:");
    }

  g_print ("{\"median_us\": %.0f, \"first_shaders\": %u, \"later_shaders\": %u, \"compiling_sizes\": %u, "
           "\"early_bytes\": %.0f, \"last_bytes\": %.0f}\n",
           median (times, count), n_first, count_cached_shaders () - n_first, n_compiling, early_bytes,
           read_status_bytes ("VmRSS:"));
}

int
main (int argc, char **argv)
{
  g_autoptr (GschedContext) context = NULL;
  const char *command = argc > 3 ? argv[1] : "";
  guint64 count = 0;

  if (argc > 3)
    context = need (gsched_context_new_for_devices ((const char *[]){ argv[2], NULL }, &failure));

  if (argc == 4 && g_str_equal (command, "first"))
    time_first_result (context, argv[3]);
  else if (argc == 5 && g_str_equal (command, "loading"))
    measure_loading (context, argv[3], argv[4]);
  else if (argc == 5 && g_str_equal (command, "sizes") &&
           g_ascii_string_to_unsigned (argv[4], 10, 1, G_MAXUINT16, &count, NULL))
    time_sizes (context, argv[3], count);
  else
    {
      g_printerr ("Usage: %s first DEVICE FILE | loading DEVICE FILE WARM-UP-FILE | sizes DEVICE FILE COUNT\n",
                  argv[0]);
      return EXIT_FAILURE;
    }
  return EXIT_SUCCESS;
}
