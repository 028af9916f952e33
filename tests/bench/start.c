/* The time and the memory from the start of a process to its first result.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <ftw.h>
#include <glib/gstdio.h>

#include "areas.h"

typedef struct
{
  const char *way;
  gboolean is_cold;
  char *cache;
  double resident_bytes;
} Start;

static void
start_with_gsched (void)
{
  static const char source[] =
      "#version 450\nlayout (local_size_x = 256) in;\nlayout (binding = 0) buffer Y { float y[]; };\n"
      "void main () { y[gl_GlobalInvocationID.x] = 1; }\n";
  g_autoptr (GschedContext) context = need (gsched_context_new (&failure));
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_glsl ("one", source, &failure));
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedTensor *y = need (gsched_graph_add_output (graph, "y", "f32", (const char *[]){ "256", NULL }, &failure));
  g_autoptr (GschedPlan) plan = NULL;
  g_autoptr (GschedRun) run = NULL;
  g_autofree float *values = NULL;

  need (gsched_graph_add_kernel (graph, kernel, &y, 1, NULL, &failure));
  plan = need (gsched_context_compile (context, graph, NULL, NULL, &failure));
  run = need (gsched_plan_submit (plan, &failure));
  values = need (
      gsched_buffer_read_floats (need (gsched_run_get_output (run, "y", &failure)), &(gsize){ 0 }, NULL, &failure));
  g_print ("%.0f %.0f\n", values[255] == 1 ? now_us () : 0, read_status_bytes ("VmRSS:"));
}

static void
start_by_hand (void)
{
  ByHand *by_hand = by_hand_open (NULL);
  HandBuffer counters = by_hand_allocate (by_hand, GROUP * sizeof (float), TRUE);
  HandWork work = by_hand_add (by_hand, &counters, 1, 1);

  memset (counters.mapped, 0, counters.size);
  by_hand_run_blocking (&work);
  g_print ("%.0f %.0f\n", ((const float *) counters.mapped)[GROUP - 1] == 1 ? now_us () : 0,
           read_status_bytes ("VmRSS:"));
}

void
get_first_result (const char *way)
{
  (g_str_equal (way, "gsched") ? start_with_gsched : start_by_hand) ();
}

static int
remove_entry (const char *path, const struct stat *status, int type, struct FTW *place)
{
  return g_remove (path);
}

/* The process tells when it had its result, so its exit does not count. The drivers keep their caches in that folder
 * too. */
static double
time_start (Start *start)
{
  g_auto (GStrv) environment = g_environ_setenv (g_get_environ (), "XDG_CACHE_HOME", start->cache, TRUE);
  g_autofree char *program = need (g_file_read_link ("/proc/self/exe", &failure)), *output = NULL;
  double start_us, end_us;
  char *rest;

  if (start->is_cold)
    nftw (start->cache, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  g_mkdir_with_parents (start->cache, 0700);
  start_us = now_us ();
  MUST (g_spawn_sync (NULL, (char **) (const char *[]){ program, "--first-result", start->way, NULL }, environment,
                      G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, &output, NULL, NULL, &failure));
  end_us = g_ascii_strtod (output, &rest);
  start->resident_bytes = g_ascii_strtod (rest, NULL);
  if (end_us == 0)
    g_error ("The process gave no result, or a wrong one");
  return end_us - start_us;
}

void
bench_start (void)
{
  g_autofree char *cache = need (g_dir_make_tmp ("gsched-bench-XXXXXX", &failure));
  Start starts[] = { { "gsched", TRUE, cache },
                     { "gsched", FALSE, cache },
                     { "Vulkan by hand", TRUE, cache },
                     { "Vulkan by hand", FALSE, cache } };
  double times[G_N_ELEMENTS (starts)][5];
  guint n_rounds = is_quick ? 1 : G_N_ELEMENTS (times[0]);

  for (guint round = 0; round < n_rounds; round++)
    for (gsize i = 0; i < G_N_ELEMENTS (starts); i++)
      times[i][round] = time_start (&starts[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (starts); i++)
    remark ("First result, %s, %s caches: %.0f ms, %.0f MiB resident", starts[i].way,
            starts[i].is_cold ? "cold" : "warm", median (times[i], n_rounds) / 1e3,
            starts[i].resident_bytes / (1 << 20));
  nftw (cache, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
