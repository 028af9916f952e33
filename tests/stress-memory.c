/* Each kind of work goes on for long, and takes no more memory than at first. Only a filter needs the main loop.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/filters.h"
#include "support/flat.h"
#include "support/image-kernels.h"

#define LENGTH 256
#define SIDE 8

/* Plans */

/* Its graph computes y = 3 x + p. */
static GschedPlan *
compile_with (GschedPlanOptions *options)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  return KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

static void
declare_tensors (void)
{
  OK (gsched_graph_add_param (the_graph, "p", GSCHED_INT (0), ERROR));
  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  outputs ("y", LENGTH);
}

/* Each run has a parameter, a listener, an output and a file descriptor of its own. */
static void
run_once (gpointer plan, guint number)
{
  g_autoptr (GschedRun) started = NULL;
  int n_completed = 0;

  OK (gsched_plan_set_param (plan, "p", GSCHED_INT (number), ERROR));
  started = OK (gsched_plan_submit (plan, ERROR));
  g_signal_connect_swapped (started, "completed", G_CALLBACK (count_call), &n_completed);
  OK (gsched_event_get_fd (GSCHED_EVENT (started), ERROR));
  finish (started);
  g_assert_cmpint (n_completed, ==, 1);
  assert_ramp (output (started, "y"), number, 3);
}

/* Every fourth run has a new input. */
static void
run_with_new_inputs (gpointer plan, guint number)
{
  if (number % 4 == 0)
    drop (feed (plan, "x", 0, 1));
  run_once (plan, number);
}

TEST (a_plan, ON_CPU | ON_STAGED)
{
  GschedPlan *plan;

  declare_tensors ();
  node ("affine x t a=3");
  node ("affine t y b=p @cpu");
  plan = compile_with (NULL);
  feed (plan, "x", 0, 1);
  assert_flat (run_once, plan, 10000, 1000000);
}

TEST (images, ON_STAGED)
{
  declare_tensors ();
  for (const char *const *name = STRINGS ("x", "t", "y"); *name != NULL; name++)
    view_rows (*name, LENGTH);
  launch (test_kernel ("image-affine"), "X T a=3 b=0");
  launch (test_kernel ("image-affine"), "T Y a=1 b=p");
  assert_flat (run_with_new_inputs, compile_with (NULL), 1500, 30000);
}

TEST (tiles, ON_STAGED)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  OK (gsched_graph_add_param (the_graph, "p", GSCHED_INT (0), ERROR));
  OK (gsched_graph_add_input (the_graph, "x", "u32", STRINGS ("n"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("n"), ERROR));
  node ("affine x y a=3 b=p");
  OK (gsched_plan_options_set_dim (options, "n", LENGTH, ERROR));
  OK (gsched_plan_options_set_tile (options, "n", 100, ERROR));
  assert_flat (run_with_new_inputs, compile_with (options), 1500, 30000);
}

/* The flag ends the loop after two rounds, each of which adds x. With a count of 4 or more, a quick spell might have
 * unrolled rounds recorded at any time, and lavapipe has taken 200 KiB for those. */
static void
add_loop (const char *other)
{
  declare_tensors ();
  temporaries ("left", 1);
  node ("affine x t a=1 b=p");
  node ("copy t y");
  node ("fill left value=2");
  OK (gsched_graph_begin_repeat (the_graph, "3", tensor ("left"), NULL, NULL, ERROR));
  node ("affine left left b=%u", G_MAXUINT32);
  node ("sum x y y @%s", other);
  OK (gsched_graph_end_repeat (the_graph, ERROR));
}

TEST (a_streamed_loop, ON_STAGED)
{
  add_loop (the_device);
  assert_flat (run_with_new_inputs, compile_with (NULL), 1500, 30000);
}

TEST (a_loop_on_two_devices, ON_STAGED)
{
  add_loop ("cpu");
  assert_flat (run_with_new_inputs, compile_with (NULL), 700, 10000);
}

TEST (incremental_runs, ON_STAGED)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  declare_tensors ();
  node ("affine x t a=3");
  node ("affine t y b=p");
  gsched_plan_options_set_incremental (options, TRUE);
  assert_flat (run_with_new_inputs, compile_with (options), 1500, 30000);
}

/* Filters */

static GschedFilter *
load_unvalidated_gain (void)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  return load_gain (1);
}

/* A slider moves in each step, and every fourth has a new photo. */
static void
preview_once (gpointer filter, guint number)
{
  if (number % 4 == 0)
    {
      gsched_filter_set_source (filter, make_grey (SIDE, 1));
      drop (gsched_filter_get_source (filter));
    }
  set_parameter (filter, "gain", number % 256);
  await_preview (filter);
  g_assert_cmpint (read_level (gsched_filter_get_result (filter)), ==, number % 256);
}

TEST (previews, ON_STAGED) { assert_flat (preview_once, load_unvalidated_gain (), 1500, 30000); }

/* An export compiles a plan of its own, and this one is tiled. */
static void
export_once (gpointer filter, guint number)
{
  g_autoptr (GschedBuffer) picture = NULL;

  set_parameter (filter, "gain", number % 256);
  picture = OK (export_picture (filter, NULL, ERROR));
  await_preview (filter);
  g_assert_cmpint (read_level (picture), ==, number % 256);
}

TEST (exports, ON_STAGED)
{
  GschedFilter *filter = load_unvalidated_gain ();

  g_object_set (filter, "tile-overlap", 0, NULL);
  gsched_filter_set_source (filter, make_grey (SIDE, 1));
  assert_flat (export_once, filter, 300, 5000);
}
