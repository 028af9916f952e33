/* The planner and its verifier on problems with loops, on machines that nobody owns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-schedule.h"
#include "support/harness.h"
#include "support/problems.h"

/* For the host and up to two GPUs. */
#define COSTS(host, first, second) ((const float[]){ host, first, second })
#define ON_FIRST COSTS (-1, 10, -1)
#define ON_SECOND COSTS (-1, -1, 10)
#define ANYWHERE COSTS (1, 2, 2)
#define BYTES G_GUINT64_CONSTANT (1024)
#define UPDATE (GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE)

/* Adds a node with no side effect that reads @from and replaces @to. Either may be GSCHED_NONE. */
static guint32
add_map (GschedProblem *problem, const GschedMachineModel *model, const float *costs, guint32 from, guint32 to)
{
  add_node (problem, model, costs)->side_effect = FALSE;
  if (from != GSCHED_NONE)
    add_use (problem, from, GSCHED_ACCESS_READ);
  if (to != GSCHED_NONE)
    add_use (problem, to, GSCHED_ACCESS_WRITE)->replaces = TRUE;
  return problem->nodes.len - 1;
}

static guint32
add_temporary (GschedProblem *problem)
{
  return add_root (problem, BYTES, GSCHED_ROLE_TEMPORARY);
}

static GschedStep *
step_of (const GschedSchedule *schedule, guint32 node)
{
  GSCHED_EACH (step, &schedule->steps)
    if (step->node == node && (step->kind == GSCHED_STEP_NODE || step->kind == GSCHED_STEP_LOOP))
      return step;
  return NULL;
}

static guint
device_of (const GschedSchedule *schedule, guint32 node)
{
  return gsched_queue_device (step_of (schedule, node)->queue);
}

static GschedOperand *
operand_of (const GschedSchedule *schedule, guint32 node, guint32 use)
{
  return &schedule->operands.data[step_of (schedule, node)->first_operand + use];
}

static GschedPlace *
place_of (const GschedSchedule *schedule, guint32 node, guint32 use)
{
  return &schedule->places.data[operand_of (schedule, node, use)->place];
}

static guint
count_steps (const GschedSchedule *schedule, GschedStepKind kind, guint32 depth)
{
  guint count = 0;

  GSCHED_EACH (step, &schedule->steps)
    count += step->kind == kind && schedule->chunks.data[step->chunk].depth == depth;
  return count;
}

/* The GPU submits slowly, so an idle host is a temptation. */
static GschedMachineModel *
host_and_gpu_model (void)
{
  GschedMachineModel *model = textbook_model (1);

  model->devices[GSCHED_HOST].usable = TRUE;
  model->devices[1].submit_us = 20;
  model->links[0][1].bytes_per_us = model->links[1][0].bytes_per_us = 10000;
  return model;
}

static void
check_random_plan (guint seed, gboolean has_images)
{
  static const GschedDebugFlags debug[] = { GSCHED_DEBUG_NONE, GSCHED_DEBUG_NONE, GSCHED_DEBUG_POISON,
                                            GSCHED_DEBUG_SERIAL };
  GschedRandom random = { seed };
  g_autoptr (GschedMachineModel) model = random_model (&random);
  g_auto (GschedProblem) problem = { .debug = debug[seed % G_N_ELEMENTS (debug)] };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint64 arena_bytes[GSCHED_MAX_POOLS] = { 0 };

  g_test_message ("Seed %u", seed);
  random_problem_with_loops (&problem, &random, model, 2 + gsched_random_below (&random, 50));
  if (has_images)
    {
      /* One node's images lie beside another's linear bytes. */
      for (guint device = 1; device < model->n_devices; device++)
        model->devices[device].memory_bytes = MAX (model->devices[device].memory_bytes, 20 * BYTES);
      add_random_images (&problem, &random, model);
    }
  schedule = solve (&problem, model);

  GSCHED_EACH (arena, &schedule->arenas)
    arena_bytes[arena->pool] += arena->bytes;
  for (guint pool = 0; pool < GSCHED_MAX_POOLS; pool++)
    g_assert_cmpuint (arena_bytes[pool], <=, schedule->peak_bytes[pool]);
  for (guint32 node = 0; node < problem.nodes.len; node++)
    g_assert_cmpint (schedule->reasons[node] == GSCHED_REASON_DROPPED, ==, step_of (schedule, node) == NULL);
}

TEST (random_plans_are_sound_and_within_budget, ONCE)
{
  for (guint seed = 0; seed < count_seeds (80, 6000); seed++)
    check_random_plan (seed, FALSE);
}

TEST (random_plans_with_images_are_sound_and_within_budget, ONCE)
{
  for (guint seed = 0; seed < count_seeds (80, 6000); seed++)
    check_random_plan (seed, TRUE);
}

TEST (a_body_that_one_gpu_can_run_is_one_chunk_with_its_test, ONCE)
{
  g_autoptr (GschedMachineModel) model = host_and_gpu_model ();
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_root (&problem, BYTES, GSCHED_ROLE_INPUT);
  guint32 copy = add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT);
  guint32 state = add_root (&problem, 8, GSCHED_ROLE_TEMPORARY);
  guint32 fill = add_map (&problem, model, ANYWHERE, GSCHED_NONE, state);
  guint32 loop = begin_loop (&problem, model, 1000);
  guint32 test = add_map (&problem, model, ANYWHERE, GSCHED_NONE, GSCHED_NONE);

  add_use (&problem, state, UPDATE);
  add_map (&problem, model, ANYWHERE, data, copy);
  add_use (&problem, state, GSCHED_ACCESS_READ);
  add_map (&problem, model, ON_FIRST, state, GSCHED_NONE);
  add_use (&problem, data, UPDATE);
  end_loop (&problem, loop);
  problem.nodes.data[fill].affinity = problem.nodes.data[test].affinity = GSCHED_AFFINITY_READER;

  schedule = solve (&problem, model);
  g_assert_cmpuint (schedule->steps.len, ==, problem.nodes.len);
  g_assert_cmpuint (schedule->chunks.data[step_of (schedule, loop)->chunk].n_inner, ==, 1);
  GSCHED_EACH (place, &schedule->places)
    g_assert_cmpuint (place->pool, ==, gsched_own_pool (1));
  g_assert_cmpfloat (step_of (schedule, loop)->cost_us, ==, 1000 * (2 + 2 + 10));
  g_assert_cmpfloat (schedule->makespan_us, >, step_of (schedule, loop)->cost_us);
}

TEST (the_test_of_a_condition_goes_to_its_branch, ONCE)
{
  g_autoptr (GschedMachineModel) model = host_and_gpu_model ();
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 state = add_root (&problem, 8, GSCHED_ROLE_TEMPORARY);
  guint32 test = add_map (&problem, model, COSTS (0, 50, 0), add_root (&problem, 4, GSCHED_ROLE_INPUT), state);

  add_map (&problem, model, ON_FIRST, state, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT));
  problem.nodes.data[test].affinity = GSCHED_AFFINITY_READER;
  schedule = solve (&problem, model);
  g_assert_cmpuint (schedule->chunks.len, ==, 1);
  g_assert_cmpuint (schedule->reasons[test], ==, GSCHED_REASON_READER);
}

TEST (a_body_of_copies_goes_to_its_data, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_temporary (&problem);
  guint32 loop, copy;

  model->devices[GSCHED_HOST].usable = TRUE;
  add_map (&problem, model, ON_SECOND, GSCHED_NONE, data);
  loop = begin_loop (&problem, model, 10);
  copy = add_map (&problem, model, ANYWHERE, data, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT));
  problem.nodes.data[copy].affinity = GSCHED_AFFINITY_DATA;
  end_loop (&problem, loop);

  schedule = solve (&problem, model);
  g_assert_cmpuint (device_of (schedule, copy), ==, 2);
  g_assert_cmpuint (schedule->steps.len, ==, 3);
}

TEST (what_a_body_only_reads_is_copied_before_the_loop, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 table = add_temporary (&problem);
  guint32 loop;

  add_map (&problem, model, ON_FIRST, GSCHED_NONE, table);
  loop = begin_loop (&problem, model, 10);
  add_map (&problem, model, ON_FIRST, table, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT));
  add_map (&problem, model, ON_SECOND, table, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT));
  end_loop (&problem, loop);

  schedule = solve (&problem, model);
  g_assert_cmpuint (count_steps (schedule, GSCHED_STEP_TRANSFER, 0), ==, 1);
  g_assert_cmpuint (count_steps (schedule, GSCHED_STEP_TRANSFER, 1), ==, 0);
}

/* A loop of @length nodes, from @from through temporaries to @to. Returns the loop. */
static guint32
add_chain_loop (GschedProblem *problem, const GschedMachineModel *model, guint32 from, guint32 to, guint length)
{
  guint32 loop = begin_loop (problem, model, 10);

  for (guint i = 1; i <= length; i++)
    {
      guint32 next = i < length ? add_temporary (problem) : to;

      add_map (problem, model, ON_FIRST, from, next);
      from = next;
    }
  end_loop (problem, loop);
  return loop;
}

TEST (rounds_and_loops_share_the_bytes_of_their_temporaries, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_root (&problem, BYTES, GSCHED_ROLE_INPUT);

  for (guint i = 0; i < 3; i++)
    add_chain_loop (&problem, model, data, data, 10);
  schedule = solve (&problem, model);
  g_assert_cmpuint (schedule->peak_bytes[gsched_own_pool (1)], ==, 3 * BYTES);
}

TEST (images_stay_images_across_rounds_and_start_before_the_loop, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 frame = add_temporary (&problem);
  guint32 loop = add_chain_loop (&problem, model, frame, frame, 4);

  add_map (&problem, model, ON_FIRST, frame, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT));
  GSCHED_EACH (use, &problem.uses)
    make_image (&problem, model, use, GSCHED_FORMAT_R8);

  schedule = solve (&problem, model);
  GSCHED_EACH (place, &schedule->places)
    g_assert_cmpuint (place->image, ==, 1);
  g_assert_cmpuint (schedule->steps.len, ==, problem.nodes.len + 1);
  g_assert_true (schedule->operands.data[schedule->steps.data[0].first_operand].is_fresh);
  g_assert_true (step_of (schedule, loop) == &schedule->steps.data[1]);

  /* Started in each round instead, it would lose what the round before left. */
  operand_of (schedule, loop + 1, 0)->is_fresh = TRUE;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION,
         "In the loop of node 0: Node 1 does not see");
}

TEST (a_loop_needs_only_the_parts_of_a_root_that_it_uses, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 large = add_root (&problem, 100 * BYTES, GSCHED_ROLE_INPUT);
  guint32 loop = begin_loop (&problem, model, 10);

  add_map (&problem, model, ON_FIRST, large, large);
  end_loop (&problem, loop);
  problem.uses.data[0].size = problem.uses.data[1].size = BYTES;
  problem.uses.data[1].offset = 90 * BYTES;
  model->devices[1].memory_bytes = 2 * BYTES;

  schedule = solve (&problem, model);
  g_assert_cmpuint (count_steps (schedule, GSCHED_STEP_TRANSFER, 1), ==, 0);
}

TEST (a_body_spills_and_one_that_cannot_fit_names_its_node, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 outer = begin_loop (&problem, model, 2);
  guint32 inner = begin_loop (&problem, model, 2);
  guint32 culprit;

  for (guint64 i = 1; i <= 4; i++)
    add_map (&problem, model, ON_FIRST, GSCHED_NONE, add_root (&problem, i * BYTES, GSCHED_ROLE_OUTPUT));
  end_loop (&problem, inner);
  end_loop (&problem, outer);

  model->devices[1].memory_bytes = 4 * BYTES;
  schedule = solve (&problem, model);
  g_assert_cmpuint (count_steps (schedule, GSCHED_STEP_TRANSFER, 2), ==, 4);

  model->devices[1].memory_bytes = 3 * BYTES;
  FAILS (gsched_schedule_new (&problem, model, &culprit, ERROR), NO_MEMORY, "need 4096 bytes");
  g_assert_cmpuint (culprit, ==, inner + 4);
}

TEST (dead_nodes_and_loops_are_dropped_even_if_they_feed_themselves, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 unused = add_temporary (&problem), carried = add_temporary (&problem);
  guint32 dead_loop = add_chain_loop (&problem, model, unused, unused, 2);
  guint32 loop = begin_loop (&problem, model, 10);
  guint32 dead = add_map (&problem, model, ON_FIRST, unused, unused);
  guint32 reader = add_map (&problem, model, ON_FIRST, carried, GSCHED_NONE);
  guint32 writer = add_map (&problem, model, ON_FIRST, GSCHED_NONE, carried);

  end_loop (&problem, loop);
  problem.nodes.data[reader].side_effect = TRUE;
  schedule = solve (&problem, model);
  g_assert_null (step_of (schedule, dead_loop));
  g_assert_null (step_of (schedule, dead));
  g_assert_nonnull (step_of (schedule, writer));
  g_assert_cmpuint (schedule->steps.len, ==, 3);
}

TEST (deep_and_many_loops_have_a_step_for_each_node, ONCE)
{
  g_autoptr (GschedMachineModel) model = host_and_gpu_model ();
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_root (&problem, BYTES, GSCHED_ROLE_INPUT);
  guint32 depth = 31;

  for (guint32 i = 0; i < depth; i++)
    begin_loop (&problem, model, G_MAXUINT32);
  for (guint i = 0; i < 10000; i++)
    add_chain_loop (&problem, model, data, data, 2);
  for (guint32 i = 0; i < depth; i++)
    end_loop (&problem, i);

  schedule = solve (&problem, model);
  g_assert_cmpuint (schedule->steps.len, ==, problem.nodes.len);
  g_assert_cmpuint (gsched_vector_last (&schedule->chunks)->depth, ==, depth + 1);
  g_assert_cmpuint (schedule->peak_bytes[gsched_own_pool (1)], ==, 2 * BYTES);
  g_assert_cmpfloat (schedule->makespan_us, <, G_MAXFLOAT);
}

/* One round would be right: the temporary is read before its bytes are taken. */
TEST (the_verifier_catches_a_body_that_reuses_a_carried_temporary, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (1);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 table = add_temporary (&problem);
  guint32 loop;

  add_map (&problem, model, ON_FIRST, GSCHED_NONE, table);
  loop = add_chain_loop (&problem, model, table, add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT), 3);
  schedule = solve (&problem, model);

  place_of (schedule, loop + 2, 1)->arena = place_of (schedule, 0, 0)->arena;
  place_of (schedule, loop + 2, 1)->offset = place_of (schedule, 0, 0)->offset;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION,
         "In the loop of node 1: Node 2 does not see");
}

/* The first GPU reads what the second wrote in the round before. */
TEST (the_verifier_catches_a_value_that_is_not_back_in_its_slot, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_root (&problem, 2 * BYTES, GSCHED_ROLE_INPUT);
  guint32 loop = begin_loop (&problem, model, 10);
  guint n_planted = 0;

  add_node (&problem, model, ON_SECOND);
  add_use (&problem, data, UPDATE);
  add_node (&problem, model, ON_FIRST);
  add_use (&problem, data, GSCHED_ACCESS_WRITE)->replaces = TRUE;
  gsched_vector_last (&problem.uses)->size = BYTES;
  end_loop (&problem, loop);
  schedule = solve (&problem, model);

  /* The copy back now writes nothing. */
  GSCHED_EACH (step, &schedule->steps)
    if (step->kind == GSCHED_STEP_TRANSFER && step > step_of (schedule, loop + 1))
      {
        schedule->operands.data[step->first_operand + 1].access = GSCHED_ACCESS_NONE;
        n_planted++;
      }
  g_assert_cmpuint (n_planted, ==, 1);
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION,
         "In the loop of node 0: Node 1 does not see");
}

TEST (the_verifier_catches_what_is_wrong_only_without_a_round, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 result = add_root (&problem, BYTES, GSCHED_ROLE_OUTPUT);

  add_map (&problem, model, ON_SECOND, GSCHED_NONE, result);
  add_chain_loop (&problem, model, GSCHED_NONE, result, 1);
  schedule = solve (&problem, model);

  g_assert_cmpint (schedule->steps.data[1].kind, ==, GSCHED_STEP_TRANSFER);
  schedule->operands.data[schedule->steps.data[1].first_operand + 1].access = GSCHED_ACCESS_NONE;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "does not end with its last write");
}

TEST (the_verifier_catches_a_loop_that_hides_a_write_or_is_not_waited_for, ONCE)
{
  g_autoptr (GschedMachineModel) model = textbook_model (2);
  g_auto (GschedProblem) problem = { 0 };
  g_autoptr (GschedSchedule) schedule = NULL;
  guint32 data = add_root (&problem, BYTES, GSCHED_ROLE_INPUT);
  guint32 loop = add_chain_loop (&problem, model, data, data, 2);
  guint32 follower = problem.nodes.len;

  add_node (&problem, model, ON_SECOND);
  add_after (&problem, loop + 1);
  schedule = solve (&problem, model);

  operand_of (schedule, loop, 0)->access = GSCHED_ACCESS_READ;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "operands do not cover");
  operand_of (schedule, loop, 0)->access = UPDATE;
  schedule->chunks.data[step_of (schedule, follower)->chunk].after.len = 0;
  FAILS (gsched_schedule_verify (schedule, &problem, model, ERROR), VALIDATION, "races");
}
