/* Runs the passes, with more thrift each time until the schedule fits every pool.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-passes.h"

/* Packing wastes some of a pool, so a spill that overflows is tried again with less of it. */
static const double spill_shares[] = { 1.0, 0.9, 0.75, 0.5, 0.25, 0 };

void
gsched_problem_clear (GschedProblem *problem)
{
  gsched_vector_clear (&problem->roots);
  gsched_vector_clear (&problem->nodes);
  gsched_vector_clear (&problem->uses);
  gsched_vector_clear (&problem->after);
  gsched_vector_clear (&problem->costs);
  gsched_vector_clear (&problem->abreast);
}

void
gsched_lists_from_pairs (GschedLists *lists, guint32 n_items, const GschedIndices *pairs)
{
  guint32 count = pairs->len / 2;

  lists->first = gsched_indices_new (n_items + 1, 0);
  lists->list = (GschedIndices){ g_new (guint32, count + 1), count, count + 1 };
  for (guint32 i = 0; i < pairs->len; i += 2)
    lists->first[pairs->data[i] + 2]++;
  for (guint32 item = 0; item < n_items; item++)
    lists->first[item + 2] += lists->first[item + 1];
  for (guint32 i = 0; i < pairs->len; i += 2)
    lists->list.data[lists->first[pairs->data[i] + 1]++] = pairs->data[i + 1];
}

void
gsched_lists_clear (GschedLists *lists)
{
  g_clear_pointer (&lists->first, g_free);
  gsched_vector_clear (&lists->list);
}

const char *
gsched_reason_describe (GschedReason reason)
{
  static const char *const texts[] = {
    [GSCHED_REASON_DROPPED] = "nothing uses its result",
    [GSCHED_REASON_ONLY] = "no other device can run it",
    [GSCHED_REASON_MEMORY] = "its arguments fit no other device",
    [GSCHED_REASON_SOFTWARE] = "the other devices that can run it are software ones",
    [GSCHED_REASON_TOGETHER] = "keeping the work together here is estimated to be fastest",
    [GSCHED_REASON_EARLIEST] = "it is estimated to end soonest here, counting transfers",
    [GSCHED_REASON_SEARCH] = "moving it here shortened the estimate of the whole run",
  };

  return texts[reason];
}

GschedSchedule *
gsched_schedule_ref (GschedSchedule *schedule)
{
  return gsched_shared_ref (schedule);
}

static void
schedule_clear (gpointer data)
{
  GschedSchedule *schedule = data;

  GSCHED_EACH (chunk, &schedule->chunks)
    gsched_vector_clear (&chunk->after);
  gsched_vector_clear (&schedule->places);
  gsched_vector_clear (&schedule->operands);
  gsched_vector_clear (&schedule->steps);
  gsched_vector_clear (&schedule->chunks);
  gsched_vector_clear (&schedule->arenas);
  gsched_lists_clear (&schedule->links);
  g_free (schedule->reasons);
}

void
gsched_schedule_unref (GschedSchedule *schedule)
{
  gsched_shared_unref (schedule, schedule_clear);
}

static void
forget_attempt (GschedPlanner *planner)
{
  g_clear_pointer (&planner->schedule, gsched_schedule_unref);
  gsched_lists_clear (&planner->waits);
  g_clear_pointer (&planner->operand_flags, g_free);
  g_clear_pointer (&planner->sequence, g_free);
  g_clear_pointer (&planner->chunk_starts, g_free);
  g_clear_pointer (&planner->chunk_ends, g_free);
  g_clear_pointer (&planner->births, g_free);
}

static void
planner_clear (GschedPlanner *planner)
{
  forget_attempt (planner);
  gsched_vector_clear (&planner->order);
  gsched_lists_clear (&planner->predecessors);
  gsched_vector_clear (&planner->edge_bytes);
  g_free (planner->devices);
  g_free (planner->reasons);
  g_free (planner->arrivals);
  g_free (planner->departures);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedPlanner, planner_clear)

/* Returns the pools that overflow. */
static guint64
attempt (GschedPlanner *planner)
{
  forget_attempt (planner);
  planner->schedule = gsched_shared_new (GschedSchedule);
  gsched_plan_transfers (planner);
  gsched_plan_timing (planner);
  gsched_plan_chunks (planner);
  gsched_plan_layers (planner);
  return gsched_plan_memory (planner);
}

static guint64
own_pools (guint64 pools)
{
  return pools & G_GUINT64_CONSTANT (0xaaaaaaaaaaaaaaaa);
}

static guint64
attempt_until_it_fits (GschedPlanner *planner)
{
  guint64 overflowing;
  gsize level = 0;

  planner->thrift = (GschedThrift){ .lean = (planner->problem->debug & GSCHED_DEBUG_SERIAL) != 0 };
  overflowing = attempt (planner);
  if (overflowing == 0)
    return 0;

  planner->thrift.lean = TRUE;
  gsched_plan_lean_order (planner);
  overflowing = attempt (planner);
  while (own_pools (overflowing) != 0)
    {
      if ((overflowing & planner->thrift.spilling) != 0 && ++level == G_N_ELEMENTS (spill_shares))
        break;
      planner->thrift.spilling |= own_pools (overflowing);
      planner->thrift.share = spill_shares[level];
      overflowing = attempt (planner);
    }
  return overflowing;
}

/* The first node that uses the largest place in @pool. */
static guint32
blame (const GschedSchedule *schedule, guint pool)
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

GschedSchedule *
gsched_schedule_new (const GschedProblem *problem, const GschedMachineModel *model, guint32 *culprit, GError **error)
{
  g_auto (GschedPlanner) planner = { .problem = problem, .model = model };
  guint64 overflowing;

  *culprit = GSCHED_NONE;
  gsched_plan_dependencies (&planner);
  if (!gsched_plan_placement (&planner, culprit, error))
    return NULL;

  overflowing = attempt_until_it_fits (&planner);
  /* Placement does not see that real transfers queue up behind each other. */
  if (planner.best_single_device != GSCHED_NONE && planner.schedule->makespan_us > planner.best_single_us * (1 + 1e-6))
    {
      gsched_plan_single_device (&planner);
      overflowing = attempt_until_it_fits (&planner);
    }
  if (overflowing != 0)
    {
      guint pool = GSCHED_LOWEST_BIT (overflowing);

      *culprit = blame (planner.schedule, pool);
      return gsched_fail_null (error, NO_MEMORY,
                               "%" G_GUINT64_FORMAT " bytes are needed at once on %s, which has %" G_GUINT64_FORMAT,
                               planner.schedule->peak_bytes[pool],
                               gsched_pool_is_own (pool) ? model->ids[gsched_pool_device (pool)] : "the host",
                               gsched_machine_model_budget (model, pool));
    }

  gsched_plan_reuse (&planner);
  planner.schedule->reasons = g_steal_pointer (&planner.reasons);
  return g_steal_pointer (&planner.schedule);
}
