/* Timing the candidates of generated kernels, and remembering the fastest. No test depends on which one that is.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"
#include "api/gsched-plan-private.h"
#include "compile/gsched-listing.h"
#include "support/operators.h"
#include "support/shim.h"

#define MOST_CANDIDATES 5
/* Its candidates differ only in parameters, so they need one shader. */
#define QUICK_GRAPH "ReduceSum 9x70 axes=1"

static GschedPlan *
compile_on (const char *device, GschedPlanOptions *options, GschedEffort effort)
{
  gsched_plan_options_set_effort (options, effort);
  return compile_pinned (device, options);
}

static void
assert_right (GschedPlan *plan, GschedPlanOptions *options)
{
  GschedPlan *reference = compile_on ("cpu", options, GSCHED_EFFORT_DEFAULT);

  assert_close (read_output (run_to_end (plan), "y"), read_output (run_to_end (reference), "y"), 2e-5, "y");
}

static GschedChoices *
get_choices (void)
{
  return &gsched_context_get_engine (the_context ())->choices[1];
}

static void
choose_everywhere (guint candidate)
{
  GSCHED_EACH (choice, &get_choices ()->sorted)
    choice->candidate = candidate;
}

static guint
get_first_candidate (GschedPlan *plan)
{
  return plan->compilation->listing->kernels.data[0].candidate;
}

/* Returns the most kernels that any candidate had. */
static guint
check_every_candidate (const char *text, guint n_candidates)
{
  GschedPlanOptions *options = graph_from_text (text);
  guint most_kernels = 0;

  assert_right (compile_on (the_device, options, GSCHED_EFFORT_MAX), options);

  /* The last is one that nothing has, as from a damaged file. */
  for (guint candidate = 0; candidate <= MOST_CANDIDATES; candidate++)
    {
      GschedPlan *plan;

      choose_everywhere (candidate);
      plan = compile_on (the_device, options, GSCHED_EFFORT_DEFAULT);
      assert_right (plan, options);
      if (candidate < n_candidates || candidate == MOST_CANDIDATES)
        g_assert_cmpuint (get_first_candidate (plan), ==, candidate % MOST_CANDIDATES);
      most_kernels = MAX (most_kernels, count_nodes (plan));
    }
  return most_kernels;
}

TEST (every_tile_and_cut_of_a_product_is_right, ON_GPU)
{
  g_assert_cmpuint (check_every_candidate ("MatMul 33x131 131x35; Relu $", 2), ==, 2);
}

TEST (every_number_of_lanes_and_items_is_right, ON_GPU)
{
  check_every_candidate (QUICK_GRAPH, 4);
  check_every_candidate ("MatMul 1x300 300x37", 3);
  check_every_candidate ("Add 3001 3001", 2);
}

TEST (choices_outlast_the_context_and_serve_any_effort, ON_GPUS)
{
  g_autoptr (GBytes) before = NULL;
  GschedPlanOptions *options;
  guint candidate = get_first_candidate (compile_on (the_device, graph_from_text (QUICK_GRAPH), GSCHED_EFFORT_MAX));

  g_assert_cmpint (shim.n_dispatches, >, 0);
  g_assert_cmpuint (get_choices ()->sorted.len, ==, 1);
  before = g_bytes_new (get_choices ()->sorted.data, sizeof (GschedChoice));
  drop_everything ();

  shim.n_submits = 0;
  options = graph_from_text (QUICK_GRAPH);
  g_assert_cmpuint (get_first_candidate (compile_on (the_device, options, GSCHED_EFFORT_DEFAULT)), ==, candidate);
  g_assert_cmpmem (get_choices ()->sorted.data, sizeof (GschedChoice), g_bytes_get_data (before, NULL),
                   sizeof (GschedChoice));
  g_assert_cmpuint (get_first_candidate (compile_on (the_device, options, GSCHED_EFFORT_MAX)), ==, candidate);
  g_assert_cmpint (shim.n_submits, ==, 0);
}

TEST (the_default_effort_times_nothing, ON_GPU)
{
  compile_on (the_device, graph_from_text (QUICK_GRAPH), GSCHED_EFFORT_DEFAULT);
  g_assert_cmpint (shim.n_submits, ==, 0);
  g_assert_true (gsched_choices_are_empty (get_choices ()));
}

TEST (a_described_machine_neither_times_nor_reads_choices, ON_GPU)
{
  GschedPlanOptions *options = graph_from_text (QUICK_GRAPH);

  compile_on (the_device, options, GSCHED_EFFORT_MAX);
  choose_everywhere (1);
  shim.n_submits = 0;
  gsched_plan_options_set_machine (options, keep (gsched_context_describe_machine (the_context ())));
  g_assert_cmpuint (get_first_candidate (compile_on (the_device, options, GSCHED_EFFORT_MAX)), ==, 0);
  g_assert_cmpint (shim.n_submits, ==, 0);
}

TEST (a_plan_in_tiles_is_tuned_for_its_tile, ON_GPU)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("n"), ERROR));
  GschedPlan *plan;

  OK (gsched_graph_expose (the_graph, "y", apply ("Relu", x, NULL), ERROR));
  gsched_plan_options_set_keep_ir (options, TRUE);
  OK (gsched_plan_options_set_dim (options, "n", 5000, ERROR));
  OK (gsched_plan_options_set_tile (options, "n", 1000, ERROR));
  compile_on (the_device, options, GSCHED_EFFORT_MAX);

  choose_everywhere (1);
  plan = compile_on (the_device, options, GSCHED_EFFORT_DEFAULT);
  g_assert_cmpuint (get_first_candidate (plan), ==, 1);
}

TEST (cancelled_tuning_chooses_nothing, ON_GPU)
{
  GschedPlanOptions *options = graph_from_text (QUICK_GRAPH);
  GCancellable *cancellable = keep (g_cancellable_new ());

  pin_all (the_device);
  gsched_plan_options_set_effort (options, GSCHED_EFFORT_MAX);
  shim.fault = (ShimFault){ .countdown = 2, .only = "vkQueueSubmit", .cancellable = cancellable };
  IS_CANCELLED (gsched_context_compile (the_context (), the_graph, options, cancellable, ERROR));
  g_assert_true (gsched_choices_are_empty (get_choices ()));
}

TEST (a_kernel_that_cannot_be_timed_keeps_its_default, ON_GPU)
{
  GschedPlanOptions *options = graph_from_text (QUICK_GRAPH);
  GschedPlan *plan;

  shim.fault = (ShimFault){ .result = VK_ERROR_OUT_OF_DEVICE_MEMORY, .countdown = 2, .only = "vkQueueSubmit" };
  plan = compile_on (the_device, options, GSCHED_EFFORT_MAX);
  g_assert_nonnull (shim.fault.victim);
  g_assert_true (gsched_choices_are_empty (get_choices ()));
  assert_right (plan, options);
}
