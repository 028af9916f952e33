/* Plans ever larger random graphs, to show that time and memory grow linearly.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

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

/* Makes the peak of resident memory start again from what is in use. */
static double
restart_peak (void)
{
  FILE *control = fopen ("/proc/self/clear_refs", "w");

  malloc_trim (0);
  if (control == NULL || fputs ("5", control) < 0 || fclose (control) != 0)
    g_printerr ("The peak of memory cannot be reset, so its figures are too low\n");
  return read_status_bytes ("VmHWM:");
}

/* Returns the microseconds for each node. */
static double
measure (guint n_nodes, guint n_devices)
{
  g_autoptr (GschedContext) context = need (gsched_context_new (&failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedMachine) machine = describe (n_devices);
  g_autoptr (GschedGraph) graph = invent (n_nodes, n_devices);
  double before_bytes = restart_peak (), start_us = now_us (), node_us;

  gsched_plan_options_set_machine (options, machine);
  g_object_unref (need (gsched_context_compile (context, graph, options, NULL, &failure)));
  node_us = (now_us () - start_us) / n_nodes;
  remark ("Planning %u nodes on %u: %.2f s, %.0f bytes a node", n_nodes, n_devices, node_us * n_nodes / 1e6,
          (read_status_bytes ("VmHWM:") - before_bytes) / n_nodes);
  return node_us;
}

/* The smallest graph fits the processor's caches, which the target allows for. */
void
bench_scaling (void)
{
  guint scale = is_quick ? 10 : 10000;

  for (guint n_devices = 1; n_devices <= 3; n_devices += 2)
    {
      Contender small = { "a node of 10,000", .median_us = measure (scale, n_devices) };
      Contender large = { n_devices == 1 ? "Plan a node of 1,000,000, one device"
                                         : "Plan a node of 1,000,000, three devices" };

      measure (10 * scale, n_devices);
      large.median_us = measure (100 * scale, n_devices);
      report (&large, &small, 2);
    }
}
