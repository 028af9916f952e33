/* Moves the steps into the order that they run in, and gives the schedule what it keeps of the planner's state.
 * Earlier passes leave the steps where they are, so that indices of steps stay valid.
 *
 * Reads:    sequence, waits, step_waits, reasons
 * Produces: the schedule's steps, by chunk and then by layer; its waits and reasons
 * Cost:     linear in the steps and their waits
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

void
gsched_pass_finish (GschedPlanner *planner)
{
  GschedSchedule *schedule = planner->schedule;
  guint32 count = schedule->steps.len;
  g_autofree guint32 *positions = gsched_indices_new (count, GSCHED_NONE);
  g_autofree GschedStep *unsorted = g_memdup2 (schedule->steps.data, count * sizeof (GschedStep));

  /* Chunks and barriers cover every wait but those within a chunk on the CPU. */
  for (guint32 step = 0; step < count; step++)
    GSCHED_EACH_IN (edge, &planner->waits, step)
      gsched_planner_order_steps (planner, planner->waits.list.data[edge], step);

  for (guint32 position = 0; position < count; position++)
    {
      guint32 step = planner->sequence[position];

      gsched_assert (positions[step] == GSCHED_NONE);
      schedule->steps.data[position] = unsorted[step];
      positions[step] = position;
    }

  /* The waits still name the steps by their old indices. */
  GSCHED_EACH (step, &planner->step_waits)
    *step = positions[*step];
  gsched_lists_from_pairs (&schedule->waits, count, &planner->step_waits);

  schedule->reasons = g_steal_pointer (&planner->reasons);
}
