/* Replays plans of small kernels on the first GPU, against the same commands recorded by hand.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"
#include "by-hand.h"

#define MAX_COUNT 1000
#define N_ROUNDS 41

typedef struct
{
  GschedPlan *plan;
  guint n_runs;
} Replay;

static GschedPlan *
build (GschedContext *context, GschedBuffer *counters, guint count, guint width)
{
  g_autoptr (GBytes) spirv = add_one_spirv ();
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_spirv ("add-one", spirv, &failure));
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedTensor *whole =
      need (gsched_graph_add_input (graph, "counters", "f32", (const char *[]){ "n", NULL }, &failure));
  g_auto (GValue) one = G_VALUE_INIT;

  g_value_set_int (g_value_init (&one, G_TYPE_INT), 1);
  for (guint i = 0; i < count; i++)
    {
      g_autofree char *offset = g_strdup_printf ("%u", i % width * GROUP);
      GschedTensor *part = need (
          gsched_graph_add_view (graph, NULL, whole, offset, (const char *[]){ G_STRINGIFY (GROUP), NULL }, &failure));

      MUST (gsched_operation_set_param (need (gsched_graph_add_kernel (graph, kernel, &part, 1, NULL, &failure)),
                                        "amount", &one, &failure));
    }
  MUST (gsched_plan_options_set_input (options, "counters", counters, &failure));
  return need (gsched_context_compile (context, graph, options, NULL, &failure));
}

static void
replay (gpointer data)
{
  g_autoptr (GschedRun) run = need (gsched_plan_submit (((Replay *) data)->plan, &failure));

  MUST (gsched_event_wait (GSCHED_EVENT (run), NULL, &failure));
  ((Replay *) data)->n_runs++;
}

static void
compare (GschedContext *context, ByHand *by_hand, const char *label, guint count, guint width)
{
  g_autoptr (GschedBuffer) counters =
      need (gsched_buffer_new (context, "f32", (gint64[]){ (gint64) width * GROUP }, 1, &failure));
  g_autoptr (GschedPlan) plan = build (context, counters, count, width);
  g_autoptr (GBytes) result = NULL;
  Replay ours = { plan };
  Contender contenders[] = { { replay, &ours }, { by_hand_replay, by_hand } };
  guint depth = count / width;

  /* Two devices that take turns on one GPU pay for each switch, so each has a stretch of its own. */
  by_hand_record (by_hand, count, width);
  race (&contenders[0], 1, N_ROUNDS);
  race (&contenders[1], 1, N_ROUNDS);

  result = need (gsched_buffer_read (counters, NULL, &failure));
  if (((const float *) g_bytes_get_data (result, NULL))[width * GROUP - 1] != (float) (ours.n_runs * depth))
    g_error ("%s gave a wrong result", label);
  g_print ("%-20s %10.1f %10.1f %7.2f\n", label, contenders[0].median_us, contenders[1].median_us,
           contenders[0].median_us / contenders[1].median_us);
}

int
main (void)
{
  g_autoptr (GschedContext) context =
      need (gsched_context_new_for_devices ((const char *[]){ "gpu0", NULL }, &failure));
  const char *name = gsched_device_get_name (need (gsched_context_get_device (context, "gpu0", &failure)));
  ByHand *by_hand = by_hand_open (name, MAX_COUNT);

  g_print ("%s: microseconds from submit to done, the median of %d\n%-20s %10s %10s %7s\n", name, N_ROUNDS, "",
           "gsched", "by hand", "ratio");
  compare (context, by_hand, "One kernel", 1, 1);
  compare (context, by_hand, "A chain of 1,000", MAX_COUNT, 1);
  compare (context, by_hand, "100 layers of 10", MAX_COUNT, 10);
  compare (context, by_hand, "1,000 independent", MAX_COUNT, MAX_COUNT);
  return EXIT_SUCCESS;
}
