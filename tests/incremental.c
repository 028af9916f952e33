/* An incremental plan runs what has changed and no more, and keeps values only as long as there is room.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-errors.h"
#include "support/image-kernels.h"
#include "support/operators.h"
#include "support/pictures.h"
#include "support/sharing.h"

#define LENGTH 1024
#define BYTES (LENGTH * sizeof (guint32))

static GschedPlan *
compile_within (gint64 budget)
{
  g_autoptr (GschedPlanOptions) options =
      g_object_new (GSCHED_TYPE_PLAN_OPTIONS, "incremental", TRUE, "incremental-budget", budget, NULL);

  return KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
}

/* y = x + p + q + r, in the nodes one, two and three. */
static void
add_chain (void)
{
  OK (gsched_graph_add_param (the_graph, "p", GSCHED_TEXT ("1"), ERROR));
  OK (gsched_graph_add_param (the_graph, "q", GSCHED_TEXT ("10"), ERROR));
  OK (gsched_graph_add_param (the_graph, "r", GSCHED_TEXT ("100"), ERROR));
  inputs ("x", LENGTH);
  temporaries ("s t", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x s b=p #one");
  node ("affine s t b=q #two");
  node ("affine t y b=r #three");
}

static GschedPlan *
new_chain (gint64 budget)
{
  GschedPlan *plan;

  add_chain ();
  plan = compile_within (budget);
  feed (plan, "x", 0, 1);
  return plan;
}

static void
set (GschedPlan *plan, const char *name, const char *value)
{
  OK (gsched_plan_set_param (plan, name, GSCHED_TEXT (value), ERROR));
}

static const char *
executed (GschedRun *started)
{
  g_auto (GStrv) names = gsched_run_list_executed (started);

  return keep_full (g_strjoinv (" ", names), g_free);
}

/* Runs the plan, and checks which nodes ran, and that y is a ramp from @first in steps of one. */
#define assert_runs(plan, names, first)                                                                                \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    GschedRun *checked = run (plan);                                                                                   \
    g_assert_cmpstr (executed (checked), ==, names);                                                                   \
    assert_ramp (output (checked, "y"), first, 1);                                                                     \
    drop (checked);                                                                                                    \
  }                                                                                                                    \
  G_STMT_END

/* Runs the plan, and counts the steps of one kind. */
static guint
count_in_trace (GschedPlan *plan, const char *category)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  g_autoptr (GschedRun) started = NULL;
  g_autofree char *trace = NULL;
  g_auto (GStrv) halves = NULL;

  gsched_run_options_set_profiled (options, TRUE);
  started = OK (gsched_plan_submit_full (plan, options, NULL, ERROR));
  finish (started);
  trace = OK (gsched_run_to_trace (started, ERROR));
  halves = g_strsplit (trace, category, -1);
  return g_strv_length (halves) - 1;
}

#define count_copies(plan) count_in_trace (plan, "\"copy\"")

static GschedMemoryPool *
the_pool (void)
{
  return gsched_device_get_pool (device (the_device));
}

TEST (a_run_executes_what_a_change_reaches, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);

  assert_runs (plan, "one two three", 111);
  assert_runs (plan, "", 111);
  set (plan, "r", "200");
  assert_runs (plan, "three", 211);
  set (plan, "q", "20");
  assert_runs (plan, "two three", 221);
  set (plan, "q", "20");
  assert_runs (plan, "", 221);
  set (plan, "q", "10");
  assert_runs (plan, "two three", 211);
  set (plan, "three.b", "0");
  assert_runs (plan, "three", 11);
  feed (plan, "x", 1000, 1);
  assert_runs (plan, "one two three", 1011);
}

TEST (any_run_lists_what_it_executes, ONCE)
{
  GschedPlan *plan;

  add_chain ();
  node ("affine x s #unused");
  plan = compile ();
  feed (plan, "x", 0, 1);
  assert_runs (plan, "one two three", 111);
  assert_runs (plan, "one two three", 111);
}

TEST (only_an_unchanged_output_of_the_run_is_copied, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  GschedBuffer *y = ramp (LENGTH, 0, 0);

  g_assert_cmpuint (count_copies (plan), ==, 0);
  g_assert_cmpuint (count_copies (plan), ==, 1);
  set (plan, "r", "200");
  g_assert_cmpuint (count_copies (plan), ==, 0);

  OK (gsched_plan_bind (plan, "y", y, ERROR));
  g_assert_cmpuint (count_copies (plan), ==, 1);
  g_assert_cmpuint (count_copies (plan), ==, 0);
  assert_runs (plan, "", 211);

  KEEP (gsched_buffer_fill (y, GSCHED_TEXT ("0"), ERROR));
  assert_runs (plan, "three", 211);
}

TEST (a_partial_run_is_profiled, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
  GschedRun *partial;
  double start_us, end_us;

  run (plan);
  gsched_run_options_set_profiled (options, TRUE);
  OK (gsched_run_options_set_param (options, "r", GSCHED_TEXT ("0"), ERROR));
  partial = KEEP (gsched_plan_submit_full (plan, options, NULL, ERROR));
  finish (partial);
  g_assert_cmpfloat (gsched_run_get_fraction (partial), ==, 1);
  OK (gsched_run_get_node_time (partial, "three", &start_us, &end_us, ERROR));
  FAILS (gsched_run_get_node_time (partial, "two", &start_us, &end_us, ERROR), NOT_FOUND, "two");
}

TEST (the_runs_of_a_slider_reuse_recordings, ON_GPU)
{
  GschedPlan *plan = new_chain (-1);
  guint64 n_recordings = 0;

  OK (gsched_plan_bind (plan, "y", ramp (LENGTH, 0, 0), ERROR));
  for (guint round = 0; round < 12; round++)
    {
      if (round == 8)
        n_recordings = statistic (the_device, "n-recordings");
      set (plan, "r", round % 2 ? "1" : "2");
      run (plan);
    }
  g_assert_cmpuint (statistic (the_device, "n-recordings"), ==, n_recordings);
}

TEST (an_untouched_output_is_not_made_again, ON_EACH)
{
  GschedPlan *plan;
  GschedRun *second;

  add_chain ();
  outputs ("z", LENGTH);
  node ("affine y z a=2 #four");
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);
  run (plan);

  set (plan, "four.a", "3");
  second = run (plan);
  g_assert_cmpstr (executed (second), ==, "four");
  assert_ramp (output (second, "y"), 111, 1);
  assert_ramp (output (second, "z"), 333, 3);
}

TEST (every_kind_of_write_is_a_change, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  GschedBuffer *whole = ramp (2 * LENGTH, 0, 1);
  GschedBuffer *x = KEEP (gsched_buffer_slice (whole, 0, SHAPE (LENGTH), ERROR));
  g_autoptr (GBytes) bytes = OK (gsched_buffer_read (ramp (LENGTH, 5, 1), NULL, ERROR));
  GschedMapping *mapping;
  GschedRun *early;
  guint32 *values;

  OK (gsched_plan_bind (plan, "x", x, ERROR));
  assert_runs (plan, "one two three", 111);
  enqueue (new_scheduler (0, 0), new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  assert_runs (plan, "one two three", 112);
  KEEP (gsched_buffer_write (x, bytes, ERROR));
  assert_runs (plan, "one two three", 116);
  assert_ramp (x, 5, 1);
  assert_runs (plan, "", 116);

  /* The mapping is still open when the run is submitted. */
  mapping = KEEP (gsched_buffer_map (whole, GSCHED_ACCESS_READ_WRITE, NULL, ERROR));
  early = submit (plan);
  values = gsched_mapping_get_memory (mapping, NULL);
  for (guint i = 0; i < LENGTH; i++)
    values[i] += 1000;
  gsched_mapping_unmap (mapping);
  finish (early);
  assert_ramp (output (early, "y"), 1116, 1);
  assert_runs (plan, "", 1116);

  OK (gsched_plan_bind (plan, "x", KEEP (gsched_buffer_slice (whole, LENGTH, SHAPE (LENGTH), ERROR)), ERROR));
  assert_runs (plan, "one two three", LENGTH + 111);
}

TEST (shared_memory_is_always_changed, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  int fd = keep_fd (new_memfd (BYTES));
  GschedBuffer *shared = KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), fd, 0, ERROR));

  OK (gsched_plan_bind (plan, "x", shared, ERROR));
  for (guint32 first = 0; first < 2; first++)
    {
      store_ramp (fd, 0, LENGTH, first, 1);
      assert_runs (plan, "one two three", first + 111);
    }

  /* As an output it is always written, in the end from a kept copy. */
  feed (plan, "x", 0, 1);
  OK (gsched_plan_bind (plan, "y", shared, ERROR));
  assert_runs (plan, "one two three", 111);
  assert_runs (plan, "three", 111);
  store_ramp (fd, 0, LENGTH, 0, 0);
  assert_runs (plan, "", 111);
  assert_stored (fd, 0, LENGTH, 111, 1);
}

static gboolean
count_and_maybe_fail (GschedMapping **args, gsize n_args, gpointer data, GError **error)
{
  int *n_calls = data;

  if (*n_calls < 0)
    return gsched_fail (error, FAILED, "asked to");
  (*n_calls)++;
  return TRUE;
}

TEST (updates_of_inputs_and_callbacks_always_run, ON_EACH)
{
  GschedPlan *plan;
  GschedBuffer *state;
  int n_calls = 0;

  add_chain ();
  inputs ("state", LENGTH);
  node ("sum t state state #add");
  callback ("s", "", count_and_maybe_fail, &n_calls);
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);
  state = feed (plan, "state", 0, 0);

  run (plan);
  g_assert_true (g_str_has_prefix (executed (run (plan)), "add "));
  assert_ramp (state, 22, 2);
  g_assert_cmpint (n_calls, ==, 2);

  /* This run makes a new t, and fails. */
  n_calls = -1;
  set (plan, "q", "20");
  FAILS (gsched_event_wait (GSCHED_EVENT (submit (plan)), NULL, ERROR), FAILED, "asked to");
  n_calls = 0;
  feed (plan, "state", 0, 0);
  set (plan, "q", "10");
  g_assert_true (g_str_has_prefix (executed (run (plan)), "add "));
  set (plan, "q", "20");
  g_assert_true (g_str_has_prefix (executed (run (plan)), "two three add "));
}

TEST (a_value_is_kept_before_it_is_overwritten, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", LENGTH);
  outputs ("y", LENGTH);
  view ("low", "y", 0, LENGTH / 2);
  view ("high", "y", LENGTH / 2, LENGTH / 2);
  node ("affine x y b=1 #first");
  node ("affine low low #left");
  node ("affine high high #right");
  node ("affine y y #last");
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);

  assert_runs (plan, "first left right last", 1);
  set (plan, "last.b", "10");
  assert_runs (plan, "last", 11);
  set (plan, "left.b", "5");
  g_assert_cmpstr (executed (run (plan)), ==, "left last");
  set (plan, "right.b", "5");
  assert_runs (plan, "right last", 16);
}

TEST (a_loop_runs_or_is_skipped_as_a_whole, ON_EACH)
{
  GschedPlan *plan;

  OK (gsched_graph_add_param (the_graph, "n", GSCHED_TEXT ("3"), ERROR));
  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  outputs ("y", LENGTH);
  node ("affine x t b=100 #before");
  OK (gsched_graph_begin_repeat (the_graph, "n", NULL, NULL, "loop", ERROR));
  node ("bump t #body");
  OK (gsched_graph_end_repeat (the_graph, ERROR));
  node ("affine t y #after");
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);

  assert_runs (plan, "before loop body after", 103);
  set (plan, "after.b", "10");
  assert_runs (plan, "after", 113);
  set (plan, "n", "0");
  assert_runs (plan, "loop body after", 110);
}

TEST (fused_operators_are_listed_by_name, ON_EACH)
{
  GschedTensor *x = OK (gsched_graph_add_input (the_graph, "x", "f32", STRINGS ("4"), ERROR));
  GschedTensor *negated = apply ("Neg", x, NULL);
  g_autoptr (GPtrArray) operations = NULL;
  g_autofree char *names = NULL;
  GschedPlan *plan;

  OK (gsched_graph_add_copy (the_graph, apply ("Abs", negated, NULL),
                             OK (gsched_graph_add_output (the_graph, "y", "f32", STRINGS ("4"), ERROR)), "out", ERROR));
  operations = gsched_graph_list_operations (the_graph);
  names = g_strdup_printf ("%s %s out", gsched_operation_get_name (operations->pdata[0]),
                           gsched_operation_get_name (operations->pdata[1]));
  pin_all (the_device);
  plan = compile_within (-1);
  feed_floats (plan, "x", -2, 1);

  g_assert_cmpstr (executed (run (plan)), ==, names);
  g_assert_cmpstr (executed (run (plan)), ==, "");
  assert_floats (output (run (plan), "y"), 0, 2, 1, 0, 1);
}

TEST (rows_with_gaps_are_inputs_and_outputs, ON_EACH)
{
  GschedPlan *plan;

  inputs ("x", LENGTH);
  OK (gsched_graph_add_input (the_graph, "w", "u32", STRINGS ("32", "32"), ERROR));
  OK (gsched_graph_add_output (the_graph, "y", "u32", STRINGS ("32", "32"), ERROR));
  node ("sum x w y #add");
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);
  for (const char *const *name = STRINGS ("w", "y"); *name != NULL; name++)
    {
      GschedBuffer *padded =
          KEEP (gsched_buffer_view_rows (ramp (2 * LENGTH, 5, 0), "u32", SHAPE (32, 32), 0, 256, ERROR));

      OK (gsched_plan_bind (plan, *name, padded, ERROR));
    }

  assert_runs (plan, "add", 5);
  assert_runs (plan, "", 5);
  OK (gsched_plan_bind (plan, "y", NULL, ERROR));
  assert_runs (plan, "", 5);
}

TEST (checks_for_nan_go_with_their_nodes, ON_GPUS)
{
  GschedKernel *scale =
      glsl (GLSL_HEAD "layout (binding = 0) readonly buffer X { float x[]; };"
                      "layout (binding = 1) writeonly buffer Y { float y[]; };"
                      "layout (push_constant) uniform P { float gain; };"
                      "void main () { uint i = gl_GlobalInvocationID.x; if (i < 4) y[i] = gain * x[i]; }");
  GschedPlan *plan;

  the_flags |= GSCHED_DEBUG_NAN;
  input_of ("x", "f32 4");
  temporary_of ("t", "f32 4");
  output_of ("y", "f32 4");
  OK (gsched_operation_set_size (launch (scale, "x t gain=1 #one"), STRINGS ("4"), ERROR));
  OK (gsched_operation_set_size (launch (scale, "t y gain=1 #two"), STRINGS ("4"), ERROR));
  plan = compile_within (-1);
  feed_floats (plan, "x", 1, 1);
  run (plan);

  set (plan, "two.gain", "2");
  g_assert_cmpstr (executed (run (plan)), ==, "two");
  assert_floats (output (run (plan), "y"), 0, 2, 4, 6, 8);
}

TEST (a_kept_image_stays_one, ON_GPUS)
{
  GschedPlan *plan;

  inputs ("x", LENGTH);
  temporaries ("t", LENGTH);
  outputs ("y", LENGTH);
  view_rows ("x", LENGTH);
  view_rows ("t", LENGTH);
  view_rows ("y", LENGTH);
  node ("image-affine X T b=1 #one");
  node ("image-affine T Y #two");
  plan = compile_within (-1);
  feed (plan, "x", 0, 1);

  assert_runs (plan, "one two", 1);
  set (plan, "two.b", "5");
  g_assert_cmpuint (count_in_trace (plan, "\"convert\""), ==, 0);
  set (plan, "two.b", "6");
  assert_runs (plan, "two", 7);
  assert_runs (plan, "", 7);
}

TEST (a_small_budget_goes_to_what_changes, ON_EACH)
{
  GschedPlan *plan = new_chain (BYTES);

  assert_runs (plan, "one two three", 111);
  set (plan, "r", "200");
  assert_runs (plan, "three", 211);
  set (plan, "q", "20");
  assert_runs (plan, "one two three", 221);
  set (plan, "q", "30");
  assert_runs (plan, "two three", 231);
}

TEST (no_budget_keeps_nothing, ON_EACH)
{
  GschedPlan *plan = new_chain (0);

  assert_runs (plan, "one two three", 111);
  assert_runs (plan, "one two three", 111);
  OK (gsched_plan_bind (plan, "y", ramp (LENGTH, 0, 0), ERROR));
  assert_runs (plan, "one two three", 111);
  assert_runs (plan, "", 111);
}

TEST (trimming_drops_kept_values, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);

  assert_runs (plan, "one two three", 111);
  gsched_context_trim (the_context ());
  assert_runs (plan, "one two three", 111);
}

TEST (other_work_takes_the_memory_of_kept_values, ON_EACH)
{
  GschedPlan *plan = new_chain (G_MAXINT64);
  GschedBuffer *large = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (16L * LENGTH), ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);

  assert_runs (plan, "one two three", 111);
  gsched_memory_pool_set_budget (the_pool (), 16 * BYTES);
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (large), NULL);
  drain (scheduler);
  gsched_memory_pool_set_budget (the_pool (), 64 * BYTES);
  assert_ramp (large, 1, 0);
  assert_runs (plan, "one two three", 111);
}

TEST (a_run_that_fits_without_kept_values_is_accepted, ON_GPUS)
{
  GschedPlan *plan = new_chain (G_MAXINT64);
  guint64 peak;

  assert_runs (plan, "one two three", 111);
  OK (gsched_plan_get_peak_bytes (plan, the_device, &peak, ERROR));
  gsched_memory_pool_set_budget (the_pool (), peak);
  set (plan, "q", "20");
  assert_ramp (output (run (plan), "y"), 121, 1);
  set (plan, "r", "200");
  assert_ramp (output (run (plan), "y"), 221, 1);
}

TEST (a_cancelled_run_takes_nothing_away, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  GschedEvent *gate;
  GschedRun *stale, *behind;

  assert_runs (plan, "one two three", 111);
  set (plan, "p", "2");
  stale = submit_gated (plan, &gate);

  /* This one does not rely on the values of a run that has not ended, but it follows that run. */
  set (plan, "r", "200");
  behind = submit (plan);
  g_assert_cmpstr (executed (behind), ==, "one two three");
  g_assert_cmpint (gsched_event_get_state (GSCHED_EVENT (behind)), ==, GSCHED_EVENT_STATE_PENDING);
  gsched_run_cancel (stale);
  finish (behind);
  assert_ramp (output (behind, "y"), 212, 1);

  set (plan, "p", "1");
  assert_runs (plan, "three", 211);
}

static gpointer
drag_slider (gpointer plan)
{
  for (guint round = 0; round < 20; round++)
    {
      g_autoptr (GschedRunOptions) options = gsched_run_options_new ();
      g_autoptr (GschedRun) started = NULL;
      gboolean is_late = round % 3 != 0;

      OK (gsched_run_options_set_param (options, is_late ? "r" : "q", GSCHED_TEXT ("0"), ERROR));
      started = OK (gsched_plan_submit_full (plan, options, NULL, ERROR));
      assert_ramp (output (started, "y"), is_late ? 11 : 101, 1);
      if (round % 7 == 6)
        gsched_context_trim (gsched_plan_get_context (plan));
    }
  return NULL;
}

TEST (threads_share_an_incremental_plan, ON_EACH)
{
  GschedPlan *plan = new_chain (-1);
  GThread *threads[3];

  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("slider", drag_slider, plan);
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
}

TEST (tiles_are_refused, ONCE)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  add_chain ();
  gsched_plan_options_set_incremental (options, TRUE);
  OK (gsched_plan_options_set_tile (options, "n", 8, ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), INVALID, "incremental");
}
