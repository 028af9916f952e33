/* The labels, descriptions and ranges of a graph's parameters.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "support/words.h"

/* A graph that fills y with its parameter "level". */
static GschedGraph *
load (const char *level, GError **error)
{
  return gsched_graph_new_from_json (quoted ("{'gsched': 1, 'params': {'level': %s},"
                                             " 'tensors': {'y': {'dtype': 'u32', 'shape': [4], 'role': 'output'}},"
                                             " 'nodes': [{'fill': 'y', 'value': 'level'}]}",
                                             level),
                                     NULL, error);
}

static GschedPlan *
compile_with (GschedGraph *graph, const char *name, const GValue *value, GError **error)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  OK (gsched_plan_options_set_param (options, name, value, ERROR));
  return gsched_context_compile (the_context (), graph, options, NULL, error);
}

TEST (a_value_outside_the_range_is_refused_wherever_it_is_set, ONCE)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedGraph *graph = KEEP (load ("{'default': 3, 'min': 2, 'max': 9}", ERROR));
  GschedPlan *plan = KEEP (compile_with (graph, "level", GSCHED_INT (9), ERROR));

  FAILS (compile_with (graph, "level", GSCHED_INT (10), ERROR), INVALID, "“level”: 10 is above its maximum, 9");
  FAILS (gsched_plan_set_param (plan, "level", GSCHED_INT (1), ERROR), INVALID, "1 is below its minimum, 2");
  FAILS (gsched_plan_set_param (plan, "level", GSCHED_DOUBLE (NAN), ERROR), INVALID, "NaN is outside");
  OK (gsched_run_options_set_param (options, "level", GSCHED_INT (10), ERROR));
  FAILS (gsched_plan_submit_full (plan, options, NULL, ERROR), INVALID, "above its maximum");
  assert_ramp (output (run (plan), "y"), 9, 0);

  OK (gsched_plan_set_param (plan, "level", GSCHED_INT (2), ERROR));
  FAILS (gsched_plan_set_param (plan, "level", GSCHED_INT (10), ERROR), INVALID, "above its maximum");
  assert_ramp (output (run (plan), "y"), 2, 0);
}

TEST (a_default_that_is_an_expression_is_checked_only_where_it_is_used, ONCE)
{
  GschedPlan *plan;

  OK (gsched_graph_add_param (the_graph, "low", GSCHED_INT (6), ERROR));
  OK (gsched_graph_add_param (the_graph, "pair", GSCHED_TEXT ("0.0, low / 10.0"), ERROR));
  OK (gsched_graph_set_param_info (the_graph, "pair", NULL, NULL, -INFINITY, 0.1, ERROR));
  FAILS (try_compile (ERROR), INVALID, "above its maximum, 0.1");
  plan = KEEP (compile_with (the_graph, "pair", GSCHED_TEXT ("-1e300, 0.1"), ERROR));

  /* The float that is nearest to 0.1 counts as 0.1, and the next one does not. */
  OK (gsched_plan_set_param (plan, "pair", GSCHED_TEXT ("0, 0.100000001490116119"), ERROR));
  FAILS (gsched_plan_set_param (plan, "pair", GSCHED_TEXT ("0, 0.100000009"), ERROR), INVALID, "above its maximum");
}

TEST (bad_descriptions_are_refused, ONCE)
{
  FAILS (load ("{'default': 5, 'max': 4}", ERROR), INVALID, "default of parameter “level”: 5 is above");
  FAILS (load ("{'default': 5, 'min': 6, 'max': 4}", ERROR), INVALID, "minimum is above its maximum");
  FAILS (load ("{'default': 5, 'min': 'w'}", ERROR), INVALID, "“min” takes one number");
  FAILS (load ("{'default': 5, 'max': [6, 7]}", ERROR), INVALID, "“max” takes one number");
  FAILS (load ("{'default': 5, 'max': 'nan'}", ERROR), INVALID, "must be finite");
  FAILS (load ("{'default': 5, 'label': 5}", ERROR), INVALID, "label");
  FAILS (load ("{'max': 4}", ERROR), INVALID, "default");
  FAILS (gsched_graph_set_param_info (the_graph, "level", NULL, NULL, 0, 1, ERROR), NOT_FOUND, "“level”");
}

static void
assert_is_described (GschedGraph *graph, const char *name)
{
  const char *label, *description;
  double minimum, maximum;

  g_assert_true (gsched_graph_get_param_info (graph, name, &label, &description, &minimum, &maximum));
  g_assert_cmpstr (label, ==, "Höhe");
  g_assert_cmpstr (description, ==, "How high");
  g_assert_cmpfloat (minimum, ==, -G_MAXDOUBLE);
  g_assert_cmpfloat (maximum, ==, 4.5);
  FAILS (compile_with (graph, name, GSCHED_INT (5), ERROR), INVALID, "above its maximum, 4.5");
}

TEST (a_description_survives_nesting_and_saving, ONCE)
{
  GschedGraph *part = KEEP (load ("{'default': 3, 'max': 4.5, 'label': 'Höhe', 'description': 'How high'}", ERROR));
  GFile *file = scratch_file ("graph.json");

  assert_is_described (part, "level");

  /* A part that cannot be added leaves nothing behind. */
  outputs ("clash.y", 4);
  FAILS (gsched_graph_add_graph (the_graph, "clash", part, NULL, NULL, 0, ERROR), INVALID, "already has");
  OK (gsched_graph_add_param (the_graph, "clash.level", GSCHED_INT (100), ERROR));
  g_assert_false (gsched_graph_get_param_info (the_graph, "clash.level", NULL, NULL, NULL, NULL));
  node ("fill clash.y value=0");

  OK (gsched_graph_add_graph (the_graph, "part", part, NULL, NULL, 0, ERROR));
  assert_is_described (the_graph, "part.level");
  OK (gsched_graph_save (the_graph, file, NULL, ERROR));
  assert_is_described (KEEP (gsched_graph_new_from_file (file, NULL, ERROR)), "part.level");
}
