/* Runs the passes that gsched-planner.h lists, and repeats some of them until the schedule fits every pool.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

/* How much of its budget a spilling pool fills. Packing wastes some, so after an overflow the next share is tried. */
static const double fill_shares[] = { 1.0, 0.9, 0.75, 0.5, 0.25, 0 };

/* Two estimates that differ by less than this share differ only by rounding. */
#define ROUNDING 1e-6

static void
clear_attempt (GschedPlanner *planner)
{
  g_clear_pointer (&planner->schedule, gsched_schedule_unref);
  gsched_lists_clear (&planner->waits);
  g_clear_pointer (&planner->operand_flags, g_free);
  g_clear_pointer (&planner->sequence, g_free);
  g_clear_pointer (&planner->chunk_starts, g_free);
  g_clear_pointer (&planner->chunk_ends, g_free);
  g_clear_pointer (&planner->first_ticks, g_free);
}

static void
planner_clear (GschedPlanner *planner)
{
  clear_attempt (planner);
  gsched_vector_clear (&planner->order);
  gsched_lists_clear (&planner->predecessors);
  gsched_vector_clear (&planner->edge_bytes);
  gsched_vector_clear (&planner->step_waits);
  g_free (planner->devices);
  g_free (planner->reasons);
  g_free (planner->input_delays);
  g_free (planner->output_delays);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedPlanner, planner_clear)

/* Builds a schedule under @planner->strategy. Returns the set of pools that are over their budget. */
static guint64
run_attempt (GschedPlanner *planner)
{
  clear_attempt (planner);
  planner->schedule = gsched_refcounted_new (GschedSchedule);

  gsched_pass_transfers (planner);
  gsched_pass_hazards (planner);
  gsched_pass_timing (planner);
  gsched_pass_chunks (planner);
  gsched_pass_barriers (planner);
  return gsched_pass_arenas (planner);
}

/* Gives up speed for memory, step by step. Returns the pools that still overflow at the last attempt. */
static guint64
attempt_until_it_fits (GschedPlanner *planner)
{
  guint64 overflowing;
  gsize level = 0;

  /* First the fastest schedule, with as much work at once as the dependencies allow. */
  planner->strategy =
      (GschedMemoryStrategy){ .sequential = (planner->problem->debug & (GSCHED_DEBUG_SERIAL | GSCHED_DEBUG_NAN)) != 0 };
  overflowing = run_attempt (planner);
  if (overflowing == 0)
    return 0;

  /* Then the steps in sequence, in the order that keeps the fewest bytes live. */
  planner->strategy.sequential = TRUE;
  gsched_pass_low_memory_order (planner);
  overflowing = run_attempt (planner);

  /* Then each pool that overflows spills, and is filled less if it overflows even so. */
  while ((overflowing & GSCHED_OWN_POOLS) != 0)
    {
      if ((overflowing & planner->strategy.spilling) != 0)
        level++;
      if (level == G_N_ELEMENTS (fill_shares))
        break;
      planner->strategy.spilling |= overflowing & GSCHED_OWN_POOLS;
      planner->strategy.fill_share = fill_shares[level];
      overflowing = run_attempt (planner);
    }
  return overflowing;
}

/* The first node that uses the largest place in @pool. */
static guint32
find_largest_user (const GschedSchedule *schedule, guint pool)
{
  guint32 culprit = GSCHED_NONE;
  guint64 largest = 0;

  GSCHED_EACH (step, &schedule->steps)
    GSCHED_EACH_OPERAND (operand, schedule, step)
      {
        const GschedPlace *place = &schedule->places.data[operand->place];

        if (place->pool == pool && place->size > largest)
          {
            largest = place->size;
            culprit = step->node;
          }
      }
  return culprit;
}

/* Those of @pools that are over the machine's budget, and not only over the share that a body should keep to. */
static guint64
find_exhausted (const GschedPlanner *planner, guint64 pools)
{
  for (guint64 rest = pools; rest != 0; rest &= rest - 1)
    {
      guint pool = GSCHED_LOWEST_BIT (rest);

      if (planner->schedule->peak_bytes[pool] <= gsched_machine_model_budget (planner->model, pool))
        pools &= ~GSCHED_BIT (pool);
    }
  return pools;
}

GschedSchedule *
gsched_planner_run (const GschedProblem *problem,
                    const GschedMachineModel *model,
                    const guint64 *image_alignments,
                    GschedSurroundings surroundings,
                    guint64 *overflowing,
                    guint32 *culprit,
                    GError **error)
{
  g_auto (GschedPlanner) planner = {
    .problem = problem,
    .model = model,
    .image_alignments = image_alignments,
    .surroundings = surroundings,
  };

  *overflowing = 0;
  *culprit = GSCHED_NONE;
  gsched_pass_dependencies (&planner);
  if (!gsched_pass_placement (&planner, culprit, error))
    return NULL;
  gsched_pass_affinity (&planner);

  *overflowing = attempt_until_it_fits (&planner);

  /* Placement does not see that transfers queue up behind each other, so its split may lose to one device after all. */
  if (planner.best_single_device != GSCHED_NONE &&
      planner.schedule->makespan_us > planner.best_single_us * (1 + ROUNDING))
    {
      gsched_pass_single_device (&planner);
      *overflowing = attempt_until_it_fits (&planner);
    }
  *overflowing = find_exhausted (&planner, *overflowing);
  if (*overflowing != 0)
    {
      guint pool = GSCHED_LOWEST_BIT (*overflowing);

      *culprit = find_largest_user (planner.schedule, pool);
      return gsched_fail_null (error, NO_MEMORY, "%" PRIu64 " bytes are needed at once on %s, which has %" PRIu64,
                               planner.schedule->peak_bytes[pool],
                               gsched_pool_is_own (pool) ? model->ids[gsched_pool_device (pool)] : "the host",
                               gsched_machine_model_budget (model, pool));
    }

  gsched_pass_aliasing (&planner);
  gsched_pass_finish (&planner);
  return g_steal_pointer (&planner.schedule);
}
