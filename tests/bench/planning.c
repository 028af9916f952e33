/* Plans ever larger random graphs, and shows the time for each node against that of the smallest, and the memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"

#include <malloc.h>
#include <stdio.h>

#define RECENT 30

static GschedMachine *
describe (guint n_devices)
{
  g_autoptr (GString) json = g_string_new ("{\"gsched-machine\": 1, \"devices\": [");

  for (guint device = 0; device < n_devices; device++)
    g_string_append_printf (json, "%s{\"id\": \"p%u\", \"kind\": \"gpu\"}", device > 0 ? ", " : "", device);
  g_string_append (json, "], \"links\": [");
  for (guint pair = 0; pair < n_devices * n_devices; pair++)
    g_string_append_printf (json, "%s{\"from\": \"p%u\", \"to\": \"p%u\", \"bytes_per_us\": 1}", pair > 0 ? ", " : "",
                            pair / n_devices, pair % n_devices);
  return need (gsched_machine_new_from_json (g_string_append (json, "]}")->str, &failure));
}

/* Each node writes a tensor of its own, and reads up to three recent ones. */
static GschedGraph *
invent (guint n_nodes, guint n_devices)
{
  g_autofree GschedTensor **tensors = g_new (GschedTensor *, n_nodes);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  GschedGraph *graph = gsched_graph_new ();

  for (guint node = 0; node < n_nodes; node++)
    {
      g_autofree char *length = g_strdup_printf ("%d", g_rand_int_range (random, 1, 51));
      guint n_reads = node < RECENT ? 0 : g_rand_int_range (random, 0, 4);
      GschedOperation *operation;
      GschedTensor *reads[3];

      for (guint i = 0; i < n_reads; i++)
        reads[i] = tensors[node - 1 - g_rand_int_range (random, 0, RECENT)];
      tensors[node] = need (gsched_graph_add_temporary (graph, NULL, "u8", (const char *[]){ length, NULL }, &failure));
      operation = need (gsched_graph_add_opaque (graph, reads, n_reads, &tensors[node], 1, NULL, &failure));
      for (guint device = 0; device < n_devices; device++)
        MUST (gsched_operation_set_cost (operation, (const char[]){ 'p', (char) ('0' + device), '\0' },
                                         g_rand_int_range (random, 10, 201), &failure));
    }
  return graph;
}

static double
read_peak_bytes (void)
{
  g_autofree char *status = NULL;

  MUST (g_file_get_contents ("/proc/self/status", &status, NULL, &failure));
  return 1024 * g_ascii_strtod (strstr (status, "VmHWM:") + strlen ("VmHWM:"), NULL);
}

/* Makes the peak of resident memory start again from what is in use. */
static double
restart_peak (void)
{
  FILE *control = fopen ("/proc/self/clear_refs", "w");

  malloc_trim (0);
  if (control == NULL || fputs ("5", control) < 0 || fclose (control) != 0)
    g_printerr ("The peak of memory cannot be reset, so its figures are too low\n");
  return read_peak_bytes ();
}

/* Returns the microseconds for each node. */
static double
measure (guint n_nodes, guint n_devices, double baseline_us)
{
  g_autoptr (GschedContext) context = need (gsched_context_new (&failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedMachine) machine = describe (n_devices);
  g_autoptr (GschedGraph) graph = invent (n_nodes, n_devices);
  double before_bytes = restart_peak (), start_us = now_us (), node_us;

  gsched_plan_options_set_machine (options, machine);
  g_object_unref (need (gsched_context_compile (context, graph, options, NULL, &failure)));
  node_us = (now_us () - start_us) / n_nodes;
  g_print ("%7u %9u %9.3f %10.2f %7.2f %13.0f\n", n_devices, n_nodes, node_us * n_nodes / 1e6, node_us,
           baseline_us > 0 ? node_us / baseline_us : 1, (read_peak_bytes () - before_bytes) / n_nodes);
  return node_us;
}

int
main (void)
{
  g_print ("%7s %9s %9s %10s %7s %13s\n", "devices", "nodes", "seconds", "us a node", "ratio", "bytes a node");
  for (guint n_devices = 1; n_devices <= 3; n_devices += 2)
    {
      double baseline_us = measure (10000, n_devices, 0);

      measure (100000, n_devices, baseline_us);
      measure (1000000, n_devices, baseline_us);
    }
  return EXIT_SUCCESS;
}
