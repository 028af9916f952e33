/* Work gives the result of running it one by one, wherever it runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/shim.h"
#include "support/words.h"

#define LARGE (4 << 20)
#define SLOW 20000

TEST (a_slow_upload_ends_before_its_reader, ON_EACH)
{
  GschedBuffer *x = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (LARGE / 2), ERROR));
  GschedPlan *plan;

  inputs ("x", LARGE / 2);
  outputs ("y", LARGE / 2);
  node ("affine x y a=2");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  run (plan);

  KEEP (gsched_buffer_write (x, bytes_of (contents (ramp (LARGE / 2, 5, 1)), (gsize) LARGE * 2), ERROR));
  assert_ramp (output (submit (plan), "y"), 10, 2);
}

TEST (updates_in_place_add_up, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 100000);
  for (int i = 0; i < 3; i++)
    node ("bump x");
  plan = compile ();
  x = feed (plan, "x", 0, 0);
  submit (plan);
  assert_ramp (x, 3, 0);
  submit (plan);
  submit (plan);
  assert_ramp (x, 9, 0);
}

TEST (a_reader_sees_the_value_before_a_later_write, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x z", 256);
  outputs ("y", 256);
  node ("slow x y a=%d", SLOW);
  node ("affine z x a=3");
  plan = compile ();
  x = feed (plan, "x", 1, 1);
  feed (plan, "z", 100, 1);
  assert_ramp (output (submit (plan), "y"), 1, 1);
  assert_ramp (x, 300, 3);
}

TEST (readers_on_other_queues_wait_for_one_writer, ON_TWINS)
{
  GschedPlan *plan;
  GschedRun *done;

  inputs ("x", 256);
  temporaries ("t a b", 256);
  outputs ("p q", 256);
  node ("slow x t a=%d", SLOW);
  node ("split t a b");
  node ("affine a p @gpu1");
  node ("affine b q @cpu");
  plan = compile ();
  feed (plan, "x", 1, 1);
  done = submit (plan);
  assert_ramp (output (done, "p"), 2, 1);
  assert_ramp (output (done, "q"), 2, 2);
}

TEST (a_detour_over_the_cpu_keeps_the_order, ON_GPUS)
{
  GschedPlan *plan;

  inputs ("x", 256);
  temporaries ("a b c", 256);
  outputs ("d", 256);
  node ("affine x a a=2");
  node ("affine a b b=1 @cpu");
  node ("slow b c a=%d", SLOW);
  node ("sum c a d");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "d"), 1, 4);
}

TEST (barriers_cover_copies_fills_and_the_host, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", 100001);
  temporaries ("a b c", 100001);
  outputs ("y", 100001);
  node ("affine x a a=2");
  node ("copy a b");
  node ("fill a value=7");
  node ("sum a b c");
  node ("copy c y");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_ramp (output (submit (plan), "y"), 7, 2);
}

TEST (readers_share_a_layer, ONCE)
{
  GschedPlan *plan;
  GschedRun *done;

  the_flags &= ~GSCHED_DEBUG_POISON;
  inputs ("x", 64);
  outputs ("y0 y1 y2 y3 y4 y5 y6 y7", 64);
  for (int i = 0; i < 8; i++)
    node ("affine x y%d b=%d", i, i);
  plan = compile ();
  feed (plan, "x", 0, 1);
  done = run (plan);
  g_assert_cmpuint (count_layers (plan), ==, 1);
  g_assert_cmpint (shim.n_compute_barriers, <=, 1);
  assert_ramp (output (done, "y7"), 7, 1);
}

TEST (writers_of_two_halves_share_a_layer, ONCE)
{
  GschedPlan *plan;

  the_flags &= ~GSCHED_DEBUG_POISON;
  inputs ("x", 64);
  outputs ("y", 128);
  view ("low", "y", 0, 64);
  view ("high", "y", 64, 64);
  node ("affine x low");
  node ("affine x high b=64");
  plan = compile ();
  feed (plan, "x", 0, 1);
  g_assert_cmpuint (count_layers (plan), ==, 1);
  assert_ramp (output (submit (plan), "y"), 0, 1);
}

TEST (a_dependency_that_ended_long_ago_is_met, ON_EACH)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedPlan *plan;

  outputs ("y", 8);
  node ("fill y value=4");
  plan = compile ();
  gsched_run_options_add_after (options, GSCHED_EVENT (run (plan)));
  for (int i = 0; i < 50; i++)
    drop (run (plan));
  assert_ramp (output (KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR)), "y"), 4, 0);
}

static gboolean
note_call (GschedMapping **args, gsize n_args, gpointer calls, GError **error)
{
  g_usleep (SLOW);
  ++*(int *) calls;
  return TRUE;
}

TEST (a_run_waits_for_side_effects_and_drops_unused_work, ON_EACH)
{
  GschedPlan *plan;
  int calls = 0;

  temporaries ("seen unused", 64);
  outputs ("y", 64);
  node ("fill y value=1");
  node ("slow y seen a=%d", SLOW);
  node ("affine y unused #idle");
  callback ("seen", "", note_call, &calls);
  plan = compile ();
  run (plan);
  g_assert_cmpint (calls, ==, 1);
  FAILS (gsched_plan_get_node_device (plan, "idle", ERROR), NOT_FOUND, "dropped");
}

TEST (two_long_chains_take_a_handful_of_chunks, ON_GPUS)
{
  GschedPlan *plan;
  GschedRun *done;

  outputs ("a b", 64);
  temporaries ("x", 64);
  node ("fill x value=1 @cpu");
  node ("split x a b @cpu");
  for (int i = 0; i < 2000; i++)
    node ("bump %s", i % 2 ? "a" : "b");
  plan = compile ();
  g_assert_cmpuint (count_in_report (plan, "chunks"), <=, 12);
  done = submit (plan);
  assert_ramp (output (done, "a"), 1002, 0);
  assert_ramp (output (done, "b"), 1002, 0);
}

static gboolean
chunk_holds (JsonObject *chunk, const char *name)
{
  g_autofree char *text = json_to_string (json_object_get_member (chunk, "layers"), FALSE);

  return strstr (text, quoted ("'%s'", name)) != NULL;
}

static gboolean
waits_for (JsonArray *chunks, guint index, const char *name)
{
  JsonObject *chunk = json_array_get_object_element (chunks, index);
  JsonArray *after = json_object_get_array_member (chunk, "after");

  for (guint i = 0; i < json_array_get_length (after); i++)
    if (waits_for (chunks, json_array_get_int_element (after, i), name))
      return TRUE;
  return chunk_holds (chunk, name);
}

TEST (a_cpu_node_does_not_wait_for_a_sibling_chain, ON_GPUS)
{
  JsonArray *chunks;
  guint index = 0;

  temporaries ("a", 64);
  outputs ("chain y", 64);
  node ("fill a value=1 #source");
  node ("affine a chain");
  for (int i = 0; i < 200; i++)
    node ("bump chain #link%d", i);
  node ("affine a y @cpu #reader");
  chunks = json_object_get_array_member (report (compile ()), "chunks");

  while (!chunk_holds (json_array_get_object_element (chunks, index), "reader"))
    index++;
  g_assert_true (waits_for (chunks, index, "source"));
  g_assert_false (waits_for (chunks, index, "link199"));
}

TEST (runs_of_one_plan_in_flight_keep_apart, ON_EACH)
{
  GschedRun *runs[6];
  GschedPlan *plan;

  inputs ("x", 256);
  temporaries ("t", 256);
  outputs ("y", 256);
  node ("affine x t a=2 #scale");
  node ("slow t y a=2000");
  plan = compile ();
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    {
      feed (plan, "x", i, 1);
      OK (gsched_plan_set_param (plan, "scale.b", GSCHED_INT (100 * (gint64) i), ERROR));
      runs[i] = submit (plan);
    }

  finish (runs[G_N_ELEMENTS (runs) - 1]);
  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    {
      g_assert_cmpint (gsched_event_get_state (GSCHED_EVENT (runs[i])), ==, GSCHED_EVENT_STATE_SUCCEEDED);
      assert_ramp (output (runs[i], "y"), 102 * i, 2);
    }
}

static void
check_variant (const char *last, gboolean is_cached, guint32 first)
{
  GschedPlan *plan;
  gboolean cached;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  temporaries ("a b", 64);
  outputs ("y z", 64);
  node ("fill a value=1");
  node ("fill b value=2");
  node ("sum a b z");
  node ("%s", last);
  plan = compile ();
  g_object_get (plan, "cached", &cached, NULL);
  g_assert_cmpint (cached, ==, is_cached);
  assert_ramp (output (submit (plan), "y"), first, 0);
}

TEST (the_cache_tells_edges_and_parameters_apart, ON_EACH)
{
  check_variant ("affine a y a=10", FALSE, 10);
  check_variant ("affine b y a=10", FALSE, 20);
  check_variant ("affine a y a=7", TRUE, 7);
  gsched_context_trim (the_context ());
  check_variant ("affine a y a=7", FALSE, 7);
}

TEST (plans_that_share_a_buffer_run_in_the_order_submitted, ON_TWINS)
{
  static const char *const ids[] = { "gpu0", "cpu", "gpu1" };
  GschedBuffer *x = ramp (5000, 0, 1);
  GschedPlan *plans[G_N_ELEMENTS (ids)];

  for (guint i = 0; i < G_N_ELEMENTS (ids); i++)
    {
      g_set_object (&the_graph, keep (gsched_graph_new ()));
      inputs ("x", 5000);
      temporaries ("t", 5000);
      node ("affine x t a=%u b=1 @%s", i + 1, ids[i]);
      node ("copy t x @%s", ids[i]);
      plans[i] = compile ();
      OK (gsched_plan_bind (plans[i], "x", x, ERROR));
    }
  for (guint i = 0; i < 2 * G_N_ELEMENTS (ids); i++)
    submit (plans[i % G_N_ELEMENTS (ids)]);
  assert_ramp (x, 70, 36);
}

TEST (a_copy_may_overlap_itself, ON_EACH)
{
  GschedBuffer *x;
  GschedPlan *plan;

  inputs ("x", 1001);
  view ("low", "x", 0, 1000);
  view ("high", "x", 1, 1000);
  node ("copy low high");
  plan = compile ();
  x = feed (plan, "x", 0, 1);
  submit (plan);
  assert_ramp (KEEP (gsched_buffer_slice (x, 1, SHAPE (1000), ERROR)), 0, 1);
}

static gboolean
append_digit (GschedMapping **args, gsize n_args, gpointer number, GError **error)
{
  *(guint32 *) number =
      10 * *(guint32 *) number + (n_args > 0 ? *(guint32 *) gsched_mapping_get_memory (args[0], NULL) : 9);
  return TRUE;
}

TEST (an_explicit_edge_orders_nodes_that_share_nothing, ON_EACH)
{
  GschedOperation *first;
  guint32 number = 0;

  temporaries ("a b", 64);
  node ("fill a value=1");
  node ("slow a b a=%d", SLOW);
  first = callback ("b", "", append_digit, &number);
  OK (gsched_operation_add_after (callback ("", "", append_digit, &number), first, ERROR));
  run (compile ());
  g_assert_cmpuint (number, ==, 19);
}

/* Whatever else passes, the suite must be able to see this. */
TEST (a_planted_missing_barrier_fails_the_run, ONCE)
{
  GschedEvent *racing;

  the_flags &= ~GSCHED_DEBUG_POISON;
  shim.drops_barriers = TRUE;
  temporaries ("t", 64);
  outputs ("y", 64);
  node ("fill t value=1");
  node ("affine t y #hasty");
  racing = GSCHED_EVENT (submit (compile ()));
  FAILS (gsched_event_wait (racing, NULL, ERROR), VALIDATION, "READ_AFTER_WRITE");
  FAILS (gsched_event_wait (racing, NULL, ERROR), VALIDATION, "Node “hasty”");
}
