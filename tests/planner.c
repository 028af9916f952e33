/* The planner and its verifier, on machines that nobody owns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-plan-cache.h"
#include "support/harness.h"
#include "support/problems.h"

#define COSTS(...) ((const float[]){ -1, __VA_ARGS__ })

static GschedSchedule *
solve_kept (const GschedProblem *problem, const GschedMachineModel *model)
{
  return keep_full (solve (problem, model), (GDestroyNotify) gsched_schedule_unref);
}

static guint
device_of (const GschedSchedule *schedule, guint32 node)
{
  GSCHED_EACH (step, &schedule->steps)
    if (step->kind == GSCHED_STEP_NODE && step->node == node)
      return gsched_queue_device (step->queue);
  g_assert_not_reached ();
}

TEST (random_plans_are_sound_within_budget_and_repeatable, ONCE)
{
  for (guint seed = 0; seed < count_seeds (300, 20000); seed++)
    {
      GschedRandom random = { seed };
      g_autoptr (GschedMachineModel) model = random_model (&random);
      g_auto (GschedProblem) problem = { .debug = gsched_random_below (&random, 4) == 0 ? GSCHED_DEBUG_POISON
                                                                                        : GSCHED_DEBUG_NONE };
      g_autoptr (GschedSchedule) schedule = NULL, again = NULL;

      g_test_message ("Seed %u", seed);
      random_problem (&problem, &random, model, 1 + gsched_random_below (&random, 80));
      schedule = solve (&problem, model);
      GSCHED_EACH (arena, &schedule->arenas)
        g_assert_cmpuint (arena->bytes, <=, gsched_machine_model_max_allocation (model, arena->pool));
      if (seed % 10 != 0)
        continue;

      again = solve (&problem, model);
      g_assert_cmpmem (again->steps.data, again->steps.len * sizeof (GschedStep), schedule->steps.data,
                       schedule->steps.len * sizeof (GschedStep));
      g_assert_cmpmem (again->peak_bytes, sizeof again->peak_bytes, schedule->peak_bytes, sizeof schedule->peak_bytes);
    }
}

/* Beside such times, the short ones are lost in rounding. */
TEST (plans_are_sound_where_some_times_dwarf_the_others, ONCE)
{
  for (guint seed = 0; seed < count_seeds (200, 20000); seed++)
    {
      GschedRandom random = { seed };
      g_autoptr (GschedMachineModel) model = random_model (&random);
      guint from = gsched_random_below (&random, model->n_devices),
            to = gsched_random_below (&random, model->n_devices);
      double *overheads[] = { &model->devices[to].launch_us, &model->devices[to].barrier_us,
                              &model->devices[to].submit_us };
      g_auto (GschedProblem) problem = { 0 };
      g_autoptr (GschedSchedule) schedule = NULL;

      g_test_message ("Seed %u", seed);
      model->links[from][to] =
          (GschedLink){ .latency_us = GSCHED_MAX_COST_US, .bytes_per_us = GSCHED_MIN_BYTES_PER_US };
      *overheads[seed % G_N_ELEMENTS (overheads)] = GSCHED_MAX_COST_US;
      random_problem (&problem, &random, model, 1 + gsched_random_below (&random, 40));
      GSCHED_EACH (cost, &problem.costs)
        *cost *= gsched_random_below (&random, 8) == 0 ? 1e9F : 1e-9F;
      schedule = solve (&problem, model);
      g_assert_cmpfloat (schedule->makespan_us, <, G_MAXFLOAT);
    }
}

TEST (no_single_device_is_estimated_to_be_faster, ONCE)
{
  for (guint seed = 0; seed < count_seeds (100, 1000); seed++)
    {
      GschedRandom random = { seed };
      g_autoptr (GschedMachineModel) model = random_model (&random);
      g_auto (GschedProblem) problem = { 0 };
      double makespan_us;

      for (guint device = 0; device < model->n_devices; device++)
        model->devices[device].memory_bytes = GSCHED_UNLIMITED;
      random_problem (&problem, &random, model, 30);
      GSCHED_EACH (node, &problem.nodes)
        node->devices = (GSCHED_BIT (model->n_devices) - 1) & ~GSCHED_BIT (GSCHED_HOST);
      makespan_us = solve_kept (&problem, model)->makespan_us;

      g_test_message ("Seed %u", seed);
      for (guint device = 1; device < model->n_devices; device++)
        {
          GSCHED_EACH (node, &problem.nodes)
            node->devices = GSCHED_BIT (device);
          g_assert_cmpfloat (makespan_us, <=, solve_kept (&problem, model)->makespan_us * (1 + 1e-6));
        }
    }
}

/* Two nodes on the first device, and one on the second that reads the second's result. */
static GschedSchedule *
plan_handover (GschedProblem *problem, GschedMachineModel **model)
{
  guint32 a = add_root (problem, 10, GSCHED_ROLE_TEMPORARY), b = add_root (problem, 10, GSCHED_ROLE_TEMPORARY);

  *model = keep_full (textbook_model (2), (GDestroyNotify) gsched_machine_model_unref);
  add_node (problem, *model, COSTS (1, -1));
  add_use (problem, a, GSCHED_ACCESS_WRITE);
  add_node (problem, *model, COSTS (1, -1));
  add_use (problem, a, GSCHED_ACCESS_READ);
  add_use (problem, b, GSCHED_ACCESS_WRITE);
  add_node (problem, *model, COSTS (-1, 1));
  add_use (problem, b, GSCHED_ACCESS_READ);
  return solve_kept (problem, *model);
}

TEST (the_verifier_catches_a_removed_edge, ONCE)
{
  g_auto (GschedProblem) problem = { 0 };
  GschedMachineModel *model;
  GschedSchedule *schedule = plan_handover (&problem, &model);

  g_assert_cmpuint (schedule->chunks.len, ==, 3);
  for (guint chunk = 1; chunk < 3; chunk++)
    {
      GschedIndices *after = &schedule->chunks.data[chunk].after;
      guint32 length = after->len;

      after->len = 0;
      FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "races");
      after->len = length;
    }
}

TEST (the_verifier_catches_a_removed_barrier, ONCE)
{
  g_auto (GschedProblem) problem = { 0 };
  GschedMachineModel *model;
  GschedSchedule *schedule = plan_handover (&problem, &model);

  schedule->steps.data[1].layer = schedule->steps.data[0].layer;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "races");
}

TEST (the_verifier_catches_a_removed_copy, ONCE)
{
  g_auto (GschedProblem) problem = { 0 };
  GschedMachineModel *model;
  GschedSchedule *schedule = plan_handover (&problem, &model);
  GschedStep *copy = &schedule->steps.data[2];

  g_assert_cmpint (copy->kind, ==, GSCHED_STEP_TRANSFER);
  copy->kind = GSCHED_STEP_POISON;
  copy->n_operands = 0;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "does not see the last write");
}

TEST (the_verifier_catches_live_tensors_that_share_bytes, ONCE)
{
  g_auto (GschedProblem) problem = { 0 };
  GschedMachineModel *model;
  GschedSchedule *schedule = plan_handover (&problem, &model);

  schedule->places.data[1].arena = schedule->places.data[0].arena;
  schedule->places.data[1].offset = schedule->places.data[0].offset;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "share bytes");
}

/* The worked example of Topcuoglu, Hariri and Wu (2002), whose own method takes 80. */
TEST (the_heft_example_reaches_its_optimum, ONCE)
{
  static const float costs[][4] = { { -1, 14, 16, 9 },  { -1, 13, 19, 18 }, { -1, 11, 13, 19 }, { -1, 13, 8, 17 },
                                    { -1, 12, 13, 10 }, { -1, 13, 16, 9 },  { -1, 7, 15, 11 },  { -1, 5, 11, 14 },
                                    { -1, 18, 12, 20 }, { -1, 21, 7, 16 } };
  static const guint edges[][3] = { { 0, 1, 18 }, { 0, 2, 12 }, { 0, 3, 9 },  { 0, 4, 11 }, { 0, 5, 14 },
                                    { 1, 7, 19 }, { 1, 8, 16 }, { 2, 6, 23 }, { 3, 7, 27 }, { 3, 8, 23 },
                                    { 4, 8, 13 }, { 5, 7, 15 }, { 6, 9, 17 }, { 7, 9, 11 }, { 8, 9, 13 } };
  g_autoptr (GschedMachineModel) model = textbook_model (3);
  g_auto (GschedProblem) problem = { 0 };

  for (guint edge = 0; edge < G_N_ELEMENTS (edges); edge++)
    add_root (&problem, edges[edge][2], GSCHED_ROLE_TEMPORARY);
  for (guint node = 0; node < G_N_ELEMENTS (costs); node++)
    {
      add_node (&problem, model, costs[node]);
      for (guint edge = 0; edge < G_N_ELEMENTS (edges); edge++)
        if (edges[edge][0] == node || edges[edge][1] == node)
          add_use (&problem, edge, edges[edge][0] == node ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ);
    }
  g_assert_cmpfloat (solve_kept (&problem, model)->makespan_us, ==, 73);
}

TEST (work_stays_with_resident_data_unless_memory_is_short, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  GschedSchedule *schedule;

  add_node (&problem, model, COSTS (10, 20));
  add_use (&problem, add_root (&problem, 100, GSCHED_ROLE_INPUT), GSCHED_ACCESS_READ);
  problem.roots.data[0].resident = GSCHED_BIT (2);
  g_assert_cmpuint (device_of (solve_kept (&problem, model), 0), ==, 2);

  model->devices[2].memory_bytes = 99;
  schedule = solve_kept (&problem, model);
  g_assert_cmpuint (device_of (schedule, 0), ==, 1);
  g_assert_cmpint (schedule->reasons[0], ==, GSCHED_REASON_MEMORY);
}

TEST (a_slow_or_software_device_makes_nothing_slower, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (3);
  g_auto (GschedProblem) problem = { 0 };

  model->devices[3].software = TRUE;
  for (guint node = 0; node < 20; node++)
    add_node (&problem, model, COSTS (10, 1000, 10))->guessed = TRUE;
  for (guint node = 0; node < 20; node++)
    g_assert_cmpuint (device_of (solve_kept (&problem, model), node), ==, 1);
}

static guint
count_nodes_on (const GschedSchedule *schedule, guint device)
{
  guint count = 0;

  GSCHED_EACH (step, &schedule->steps)
    count += gsched_queue_device (step->queue) == device;
  return count;
}

TEST (a_software_device_adds_no_cores_to_the_host, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };

  model->devices[GSCHED_HOST].usable = TRUE;
  for (guint node = 0; node < 25; node++)
    add_node (&problem, model, (const float[]){ 15, 10 });
  g_assert_cmpuint (count_nodes_on (solve_kept (&problem, model), GSCHED_HOST), ==, 10);

  model->devices[1].software = TRUE;
  g_assert_cmpuint (count_nodes_on (solve_kept (&problem, model), GSCHED_HOST), ==, 0);

  for (gsize node = 0; node < 25; node++)
    {
      problem.costs.data[2 * node] = 30;
      problem.concurrency.data[2 * node] = 2;
    }
  problem.costs.data[0] = 19;
  g_assert_cmpuint (count_nodes_on (solve_kept (&problem, model), GSCHED_HOST), ==, 0);
}

TEST (narrow_nodes_stay_on_a_device_that_runs_them_concurrently, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  const GschedSchedule *schedule;

  for (guint node = 0; node < 10; node++)
    add_node (&problem, model, COSTS (100, 400));
  g_assert_cmpuint (count_nodes_on (solve_kept (&problem, model), 2), ==, 2);

  for (guint node = 0; node < 10; node++)
    problem.concurrency.data[node * model->n_devices + 1] = 100;
  schedule = solve_kept (&problem, model);
  g_assert_cmpuint (count_nodes_on (schedule, 2), ==, 0);
  g_assert_cmpfloat (schedule->makespan_us, ==, 109);

  model->devices[1].launch_us = 5;
  g_assert_cmpfloat (solve_kept (&problem, model)->makespan_us, ==, 145);
}

TEST (nodes_run_concurrently_only_within_a_chunk_and_a_layer, ONCE)
{
  g_autoptr (GschedMachineModel) two = textbook_model (2), one = textbook_model (1);
  g_auto (GschedProblem) long_jobs = { 0 };
  g_auto (GschedProblem) comb = { 0 };

  for (guint node = 0; node < 16; node++)
    add_node (&long_jobs, two, COSTS (60000, 70000));
  memset (long_jobs.concurrency.data, 100, long_jobs.concurrency.len);
  g_assert_cmpfloat (solve_kept (&long_jobs, two)->makespan_us, ==, 540000);

  /* Each short node of a chain also feeds a long one, which the next barrier waits for. */
  for (guint32 link = 0; link < 8; link++)
    {
      add_node (&comb, one, COSTS (10));
      add_use (&comb, add_root (&comb, 4, GSCHED_ROLE_TEMPORARY), GSCHED_ACCESS_WRITE);
      if (link > 0)
        add_use (&comb, link - 1, GSCHED_ACCESS_READ);
      add_node (&comb, one, COSTS (1000));
      add_use (&comb, link, GSCHED_ACCESS_READ);
    }
  memset (comb.concurrency.data, 100, comb.concurrency.len);
  g_assert_cmpfloat (solve_kept (&comb, one)->makespan_us, ==, 8010);
}

TEST (long_nodes_on_the_cpu_share_a_chunk, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (0);
  g_auto (GschedProblem) problem = { 0 };

  model->devices[GSCHED_HOST].usable = TRUE;
  for (guint node = 0; node < 4; node++)
    add_node (&problem, model, (const float[]){ 60000 });
  g_assert_cmpuint (solve_kept (&problem, model)->chunks.len, ==, 1);
}

TEST (chunks_stay_far_below_a_watchdog, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };

  const GschedSchedule *schedule;

  for (guint node = 0; node < 1000; node++)
    add_node (&problem, model, COSTS (10000));
  schedule = solve_kept (&problem, model);
  GSCHED_EACH (chunk, &schedule->chunks)
    g_assert_cmpuint (chunk->n_steps, <=, 10);
}

static guint
count_layers (const GschedSchedule *schedule)
{
  guint count = 0;

  GSCHED_EACH (step, &schedule->steps)
    count += step == schedule->steps.data || step[-1].chunk != step->chunk || step[-1].layer != step->layer;
  return count;
}

TEST (layers_are_wide_while_memory_allows_and_narrow_when_not, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  GschedSchedule *narrow;

  for (guint node = 0; node < 16; node++)
    {
      add_node (&problem, model, COSTS (1));
      if (node < 8)
        add_use (&problem, add_root (&problem, 1000, GSCHED_ROLE_TEMPORARY), GSCHED_ACCESS_WRITE);
      else
        add_use (&problem, node - 8, GSCHED_ACCESS_READ);
    }
  GSCHED_EACH (node, &problem.nodes)
    node->side_effect = node - problem.nodes.data >= 8;
  g_assert_cmpuint (count_layers (solve_kept (&problem, model)), ==, 2);

  model->devices[1].memory_bytes = 2000;
  narrow = solve_kept (&problem, model);
  g_assert_cmpuint (narrow->peak_bytes[gsched_own_pool (1)], <=, 2000);
  g_assert_cmpuint (narrow->steps.len, ==, 16);
}

TEST (the_cache_is_bounded_and_forgets_the_oldest, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  GschedPlanCache cache = { 0 };
  guint32 culprit;
  gboolean hit;

  add_node (&problem, model, COSTS (1));
  for (guint i = 0; i <= 2000; i++)
    {
      problem.costs.data[1] = (float) (i % 2 ? 5000 : i % 2000);
      gsched_schedule_unref (OK (gsched_plan_cache_solve (&cache, &problem, model, &hit, &culprit, ERROR)));
      g_assert_cmpint (hit, ==, i % 2 == 1 && i > 1);
    }
  gsched_plan_cache_clear (&cache);
}
