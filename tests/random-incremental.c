/* Random graphs go through random histories as an incremental plan and as a plain one, which must agree.
 *
 * A calm history has only changes, and then no more nodes may run than those reach. A rough one also has failures,
 * cancellations, runs in flight together, small budgets and evictions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/eager.h"

#define LENGTH 128
#define N_PARAMS 4
#define N_NODES 14
#define N_STEPS 16

/* The inputs come first, and the graph may update the last of them. Then come two outputs. */
static const char *const names[] = { "x", "w", "state", "y", "z", "s", "t", "u" };
enum
{
  STATE = 2,
  FIRST_OUTPUT,
  FIRST_TEMPORARY = FIRST_OUTPUT + 2,
  N_TENSORS = G_N_ELEMENTS (names),
};

/* What one node outside any block, or one outermost block, depends on. Its sets have a bit for each half of a tensor.
 */
typedef struct
{
  guint32 reads;
  guint32 writes;
  guint32 params;
  guint32 nodes; /* a bit for each, by the number in its name */
} Unit;

typedef struct
{
  GschedRandom random;
  gboolean is_calm;
  gboolean updates_state;
  Unit units[N_NODES + N_TENSORS];
  guint n_units;
  guint n_nodes;
  guint32 affine_nodes;

  GschedPlan *plans[2]; /* the incremental one first */
  GschedBuffer *inputs[STATE];
  Unit changes; /* since the last run; @writes has the inputs */
} Trial;

static guint
below (Trial *trial, guint bound)
{
  return gsched_random_below (&trial->random, bound);
}

static guint32
halves_of (guint tensor_index)
{
  return 3U << (2 * tensor_index);
}

static const char *
choose_device (Trial *trial)
{
  static const char *const twins[] = { "gpu0", "gpu1", "gpu1", "cpu" };

  if (the_flags & GSCHED_DEBUG_TWIN)
    return twins[below (trial, G_N_ELEMENTS (twins))];
  return below (trial, 6) == 0 ? "cpu" : the_device;
}

static guint
choose_target (Trial *trial)
{
  if (trial->updates_state && below (trial, 8) == 0)
    return STATE;
  return FIRST_OUTPUT + below (trial, N_TENSORS - FIRST_OUTPUT);
}

/* Names the next node, and counts it in @unit. */
static const char *
name_node (Trial *trial, Unit *unit)
{
  unit->nodes |= 1U << trial->n_nodes;
  return keep_full (g_strdup_printf ("n%u", trial->n_nodes++), g_free);
}

static GschedOperation *
add_affine (Trial *trial, Unit *unit, const char *from, const char *to)
{
  guint param = below (trial, 2 * N_PARAMS);
  g_autofree char *offset = g_strdup_printf (param < N_PARAMS ? "p%u" : "%u", param);

  unit->params |= 1U << param;
  trial->affine_nodes |= 1U << trial->n_nodes;
  return node ("affine %s %s a=3 b=%s @%s #%s", from, to, offset, choose_device (trial), name_node (trial, unit));
}

static void
add_affine_of_halves (Trial *trial, Unit *unit, guint from, guint to)
{
  guint from_half = below (trial, 2);
  guint to_half = below (trial, 2);
  g_autofree char *source = g_strdup_printf ("%s%u", names[from], from_half);
  g_autofree char *target = g_strdup_printf ("%s%u", names[to], to_half);

  add_affine (trial, unit, source, target);
  unit->reads |= 1U << (2 * from + from_half) | 1U << (2 * to + to_half);
  unit->writes |= 1U << (2 * to + to_half);
}

static void
add_random_node (Trial *trial, Unit *unit)
{
  guint from = below (trial, N_TENSORS);
  guint other = below (trial, N_TENSORS);
  guint to = choose_target (trial);
  guint kind = below (trial, 8);

  if (kind < 2)
    {
      add_affine_of_halves (trial, unit, from, to);
      return;
    }

  unit->reads |= halves_of (from);
  unit->writes |= halves_of (to);
  if (kind == 2 && from != to)
    {
      node ("copy %s %s @%s #%s", names[from], names[to], choose_device (trial), name_node (trial, unit));
      return;
    }

  unit->reads |= halves_of (to);
  if (kind < 5)
    {
      unit->reads |= halves_of (other);
      node ("sum %s %s %s @%s #%s", names[from], names[other], names[to], choose_device (trial),
            name_node (trial, unit));
    }
  else if (kind == 5)
    OK (gsched_operation_set_size (add_affine (trial, unit, names[from], names[to]), STRINGS ("64"), ERROR));
  else
    add_affine (trial, unit, names[from], names[to]);
}

/* The count of a loop is a parameter, which may be 0. A flag is the first element of the input w, which may be too. */
static void
add_block (Trial *trial, Unit *unit)
{
  guint kind = below (trial, 3);
  GschedTensor *flag = kind > 0 ? tensor ("flag") : NULL;

  if (kind < 2)
    OK (gsched_graph_begin_repeat (the_graph, "p0", flag, NULL, name_node (trial, unit), ERROR));
  else
    OK (gsched_graph_begin_if (the_graph, flag, name_node (trial, unit), ERROR));
  add_random_node (trial, unit);
  if (kind == 2)
    OK (gsched_graph_begin_else (the_graph, ERROR));
  add_random_node (trial, unit);
  if (kind < 2)
    OK (gsched_graph_end_repeat (the_graph, ERROR));
  else
    OK (gsched_graph_end_if (the_graph, ERROR));

  unit->params |= kind < 2;
  unit->reads |= unit->writes | (flag != NULL ? halves_of (1) : 0);
}

static void
declare_tensors (void)
{
  inputs ("x w state", LENGTH);
  outputs ("y z", LENGTH);
  temporaries ("s t u", LENGTH);
  view ("flag", "w", 0, 1);
  for (guint half = 0; half < 2 * N_TENSORS; half++)
    {
      g_autofree char *name = g_strdup_printf ("%s%u", names[half / 2], half % 2);

      view (name, names[half / 2], half % 2 * LENGTH / 2, LENGTH / 2);
    }
}

static void
build_graph (Trial *trial)
{
  for (guint param = 0; param < N_PARAMS; param++)
    {
      g_autofree char *name = g_strdup_printf ("p%u", param);

      OK (gsched_graph_add_param (the_graph, name, GSCHED_TEXT ("1"), ERROR));
    }
  declare_tensors ();

  for (guint index = FIRST_OUTPUT; index < N_TENSORS; index++)
    {
      Unit *unit = &trial->units[trial->n_units++];
      guint from = below (trial, STATE);

      *unit = (Unit){ .reads = halves_of (from), .writes = halves_of (index) };
      add_affine (trial, unit, names[from], names[index]);
    }
  while (trial->n_nodes < N_NODES)
    {
      Unit *unit = &trial->units[trial->n_units++];

      if (below (trial, 6) == 0)
        add_block (trial, unit);
      else
        add_random_node (trial, unit);
    }
}

static void
set_in_both (Trial *trial, const char *name)
{
  g_autofree char *value = g_strdup_printf ("%u", below (trial, 3));

  for (guint i = 0; i < 2; i++)
    OK (gsched_plan_set_param (trial->plans[i], name, GSCHED_TEXT (value), ERROR));
}

static void
rebind_input (Trial *trial, guint index)
{
  trial->inputs[index] = ramp (LENGTH, below (trial, 2), below (trial, 100));
  for (guint i = 0; i < 2; i++)
    OK (gsched_plan_bind (trial->plans[i], names[index], trial->inputs[index], ERROR));
  trial->changes.writes |= halves_of (index);
}

static void
scribble (Trial *trial, GschedBuffer *buffer)
{
  g_autoptr (GschedMapping) mapping = OK (gsched_buffer_map (buffer, GSCHED_ACCESS_READ_WRITE, NULL, ERROR));
  guint32 *values = gsched_mapping_get_memory (mapping, NULL);

  values[0] = below (trial, 2);
  values[below (trial, LENGTH)] += 7;
  gsched_mapping_unmap (mapping);
}

static void
change_something (Trial *trial)
{
  guint kind = below (trial, 10);
  guint param = below (trial, N_PARAMS);
  guint input = below (trial, STATE);
  guint number = below (trial, trial->n_nodes);
  g_autofree char *name = kind < 4 ? g_strdup_printf ("p%u", param) : g_strdup_printf ("n%u.a", number);

  if (kind < 4)
    {
      set_in_both (trial, name);
      trial->changes.params |= 1U << param;
    }
  else if (kind < 7 && (trial->affine_nodes & 1U << number))
    {
      set_in_both (trial, name);
      trial->changes.nodes |= 1U << number;
    }
  else if (kind == 7)
    {
      scribble (trial, trial->inputs[input]);
      trial->changes.writes |= halves_of (input);
    }
  else if (kind == 8)
    rebind_input (trial, input);
}

static void
check_reach (const Trial *trial, GschedRun *started)
{
  g_auto (GStrv) executed = gsched_run_list_executed (started);
  guint32 changed = trial->changes.writes | halves_of (STATE);
  guint32 reached = 0;

  for (const Unit *unit = trial->units; unit < trial->units + trial->n_units; unit++)
    {
      gboolean has_changed = (unit->params & trial->changes.params) || (unit->nodes & trial->changes.nodes);

      if (!has_changed && !(unit->reads & changed) && !(unit->writes & halves_of (STATE)))
        {
          changed &= ~unit->writes;
          continue;
        }
      changed |= unit->writes;
      reached |= unit->nodes;
    }
  for (char **name = executed; *name != NULL; name++)
    g_assert_cmphex (reached & 1U << g_ascii_strtoull (*name + 1, NULL, 10), !=, 0);
}

static void
assert_equal (GschedBuffer *got, GschedBuffer *expected)
{
  g_assert_cmpmem (contents (got), LENGTH * sizeof (guint32), contents (expected), LENGTH * sizeof (guint32));
}

static GschedRun *
compare_runs (Trial *trial)
{
  GschedBuffer *states[2];
  GschedRun *runs[2];
  guint32 first = below (trial, 3);

  for (guint i = 0; i < 2; i++)
    {
      states[i] = feed (trial->plans[i], "state", first, 1);
      runs[i] = run (trial->plans[i]);
    }
  assert_equal (states[0], states[1]);
  for (guint index = FIRST_OUTPUT; index < FIRST_TEMPORARY; index++)
    assert_equal (output (runs[0], names[index]), output (runs[1], names[index]));
  drop (runs[1]);
  return runs[0];
}

/* Leaves a run of other parameters in flight, which may be cancelled at some moment, or fail. */
static void
start_stray_run (Trial *trial)
{
  g_autoptr (GError) cause = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_FAILED, "no frame");
  guint kind = below (trial, 4);
  GschedEvent *gate;
  GschedRun *stray;

  change_something (trial);
  feed (trial->plans[0], "state", 9, 1);
  stray = submit_gated (trial->plans[0], &gate);
  if (kind == 0)
    OK (gsched_event_fail (gate, cause, ERROR));
  else if (kind != 1)
    open_gate (gate);
  if (kind == 1 || kind == 2)
    gsched_run_cancel (stray);
  drop (stray);
}

/* The kept values have to make room for a buffer that takes nearly all of the pool. */
static void
press_memory (void)
{
  GschedMemoryPool *pool = gsched_device_get_pool (device (the_device));
  guint64 budget = gsched_memory_pool_get_budget (pool);
  g_autoptr (GschedBuffer) large = OK (gsched_buffer_new (the_context (), "u32", SHAPE (61L * LENGTH), ERROR));

  gsched_memory_pool_set_budget (pool, 64 * sizeof (guint32[LENGTH]));
  finish (KEEP (gsched_buffer_prefetch (large, device (the_device), ERROR)));
  gsched_memory_pool_set_budget (pool, budget);
}

static void
disturb (Trial *trial, GschedRun *last)
{
  const char *name = names[FIRST_OUTPUT + below (trial, 2)];
  guint kind = below (trial, 10);

  if (kind == 0)
    scribble (trial, output (last, name));
  else if (kind == 1)
    OK (gsched_plan_bind (trial->plans[0], name, ramp (LENGTH, 0, 0), ERROR));
  else if (kind == 2)
    OK (gsched_plan_bind (trial->plans[0], name, NULL, ERROR));
  drop (last);

  if (kind == 3)
    gsched_context_trim (the_context ());
  else if (kind == 4)
    press_memory ();
  else if (kind > 5)
    start_stray_run (trial);
}

static void
run_trial (guint64 seed)
{
  Trial trial = { .random = { seed }, .is_calm = seed % 2 == 0 };
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();

  g_test_message ("seed %" G_GUINT64_FORMAT, seed);
  trial.updates_state = below (&trial, 3) == 0;
  build_graph (&trial);
  gsched_plan_options_set_incremental (options, TRUE);
  if (!trial.is_calm && below (&trial, 2) == 0)
    gsched_plan_options_set_incremental_budget (options, (gint64) (below (&trial, 6) * sizeof (guint32[LENGTH])));
  trial.plans[0] = KEEP (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR));
  trial.plans[1] = compile ();
  rebind_input (&trial, 0);
  rebind_input (&trial, 1);
  if (below (&trial, 2) == 0)
    OK (gsched_plan_bind (trial.plans[0], "y", ramp (LENGTH, 0, 0), ERROR));

  for (guint step = 0; step < N_STEPS; step++)
    {
      GschedRun *last = compare_runs (&trial);

      if (trial.is_calm && step > 0)
        check_reach (&trial, last);
      if (!trial.is_calm)
        disturb (&trial, last);
      trial.changes = (Unit){ 0 };
      for (guint n = below (&trial, 3); n > 0; n--)
        change_something (&trial);
    }
}

TEST (incremental_runs_equal_full_ones, ON_GPUS | ON_TWINS)
{
  guint64 first = (guint64) the_flags * 1000;

  for (guint64 seed = first; seed < first + count_seeds (4, 100); seed++)
    {
      run_trial (seed);
      g_object_unref (the_graph);
      the_graph = gsched_graph_new ();
    }
}
