/* Graphs with many names, and parameters that are set many times in a row.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/words.h"

/* Enough for names to be found through a table, and for overlaps to be found by sorting. */
#define MANY 50

static const char *
numbered (const char *stem, guint number)
{
  return keep_full (g_strdup_printf ("%s%u", stem, number), g_free);
}

/* Each output yi is filled with the parameter pi. */
static void
add_fills (void)
{
  for (guint i = 0; i < MANY; i++)
    {
      OK (gsched_graph_add_param (the_graph, numbered ("p", i), GSCHED_INT (0), ERROR));
      outputs (numbered ("y", i), 2);
      node ("fill y%u value=p%u", i, i);
    }
}

TEST (each_of_many_parameters_reaches_its_node, ON_CPU)
{
  GschedRunOptions *options = keep (gsched_run_options_new ());
  GschedRun *before, *with_options, *after;
  GschedPlan *plan;

  add_fills ();
  FAILS (gsched_graph_add_param (the_graph, "p40", GSCHED_INT (0), ERROR), INVALID, "already");
  plan = compile ();
  before = submit (plan);
  for (guint i = 0; i < MANY; i++)
    {
      OK (gsched_plan_set_param (plan, numbered ("p", i), GSCHED_INT (i), ERROR));
      OK (gsched_run_options_set_param (options, numbered ("p", i), GSCHED_INT (7), ERROR));
    }
  for (guint i = 0; i < MANY; i += 2)
    OK (gsched_run_options_set_param (options, numbered ("p", i), GSCHED_INT (100 + i), ERROR));
  with_options = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  after = submit (plan);

  for (guint i = 0; i < MANY; i++)
    {
      assert_ramp (output (before, numbered ("y", i)), 0, 0);
      assert_ramp (output (with_options, numbered ("y", i)), i % 2 == 0 ? 100 + i : 7, 0);
      assert_ramp (output (after, numbered ("y", i)), i, 0);
    }
}

TEST (the_setting_that_was_made_last_wins, ON_CPU)
{
  GschedPlanOptions *plan_options = keep (gsched_plan_options_new ());
  GschedRunOptions *options = keep (gsched_run_options_new ());
  GschedPlan *plan;

  inputs ("x", 4);
  outputs ("y", 4);
  node ("affine x y #scale");
  for (guint turn = 1; turn <= 3; turn++)
    {
      const char *name = turn % 2 == 0 ? "scale.a" : "a";

      OK (gsched_plan_options_set_param (plan_options, name, GSCHED_INT (turn), ERROR));
      OK (gsched_run_options_set_param (options, name, GSCHED_INT ((gint64) 10 * turn), ERROR));
      plan = KEEP (gsched_context_compile (the_context (), the_graph, plan_options, NULL, ERROR));
      feed (plan, "x", 0, 1);
      assert_ramp (output (submit (plan), "y"), 0, turn);
      assert_ramp (output (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)), "y"), 0, 10 * turn);
    }
}

TEST (a_refused_value_leaves_earlier_settings, ON_CPU)
{
  GschedPlan *plan;

  OK (gsched_graph_add_param (the_graph, "v", GSCHED_INT (5), ERROR));
  OK (gsched_graph_add_param (the_graph, "k", GSCHED_INT (0), ERROR));
  outputs ("y z", 2);
  node ("fill y value=v+k #first");
  node ("fill z value=v-5");
  plan = compile ();

  /* The first node takes the value before the second refuses it. */
  OK (gsched_plan_set_param (plan, "v", GSCHED_INT (8), ERROR));
  FAILS (gsched_plan_set_param (plan, "v", GSCHED_INT (2), ERROR), INVALID, "-3");
  FAILS (gsched_plan_set_param (plan, "first.value", GSCHED_INT (-1), ERROR), INVALID, "-1");
  assert_ramp (output (submit (plan), "y"), 8, 0);

  OK (gsched_plan_set_param (plan, "k", GSCHED_INT (10), ERROR));
  assert_ramp (output (submit (plan), "y"), 18, 0);
  assert_ramp (output (submit (plan), "z"), 3, 0);
}

TEST (a_failed_nesting_takes_back_many_parameters, ON_CPU)
{
  GschedGraph *outer = keep (gsched_graph_new ());
  g_auto (GStrv) params = NULL;

  add_fills ();
  OK (gsched_graph_add_param (outer, "part.p45", GSCHED_INT (0), ERROR));
  FAILS (gsched_graph_add_graph (outer, "part", the_graph, NULL, NULL, 0, ERROR), INVALID, "already");
  OK (gsched_graph_add_param (outer, "part.p30", GSCHED_INT (0), ERROR));
  params = gsched_graph_list_params (outer);
  g_assert_cmpstrv (params, STRINGS ("part.p45", "part.p30"));
}

TEST (an_overlap_is_found_among_many_buffers, ON_CPU)
{
  GschedRunOptions *options = keep (gsched_run_options_new ());
  GschedBuffer *whole = ramp (2 * MANY + 8, 0, 0);
  GschedPlan *plan;

  add_fills ();
  inputs ("a b", 4);
  plan = compile ();
  for (guint i = 0; i < MANY; i++)
    OK (gsched_run_options_bind (options, numbered ("y", i),
                                 KEEP (gsched_buffer_slice (whole, 2 * MANY + 2 - 2 * i, SHAPE (2), ERROR)), ERROR));

  /* The outputs lie between four free elements at each end, and inputs may overlap each other. */
  OK (gsched_plan_bind (plan, "a", KEEP (gsched_buffer_slice (whole, 0, SHAPE (4), ERROR)), ERROR));
  OK (gsched_plan_bind (plan, "b", KEEP (gsched_buffer_slice (whole, 0, SHAPE (4), ERROR)), ERROR));
  finish (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)));

  OK (gsched_plan_bind (plan, "b", KEEP (gsched_buffer_slice (whole, 1, SHAPE (4), ERROR)), ERROR));
  FAILS (gsched_plan_submit_full (plan, options, NULL, ERROR), INVALID,
         "“y49”, so its buffer must not overlap that of “b”");
  OK (gsched_plan_bind (plan, "b", KEEP (gsched_buffer_slice (whole, 2 * MANY + 3, SHAPE (4), ERROR)), ERROR));
  FAILS (gsched_plan_submit_full (plan, options, NULL, ERROR), INVALID,
         "“y0”, so its buffer must not overlap that of “b”");
}
