/* Moves every node to the best single device. It runs only when a split, with its copies simulated, is estimated to
 * be slower than that device alone.
 *
 * Reads:    best_single_device, reasons
 * Produces: devices, reasons; order, as the nodes were added
 * Cost:     linear in the nodes
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

void
gsched_pass_single_device (GschedPlanner *planner)
{
  gsched_assert (planner->best_single_device != GSCHED_NONE);

  planner->order.len = 0;
  for (guint32 node = 0; node < planner->problem->nodes.len; node++)
    {
      if (planner->reasons[node] == GSCHED_REASON_DROPPED)
        continue;
      gsched_vector_push (&planner->order, node);
      planner->devices[node] = planner->best_single_device;
      if (planner->reasons[node] == GSCHED_REASON_EARLIEST || planner->reasons[node] == GSCHED_REASON_SEARCH)
        planner->reasons[node] = GSCHED_REASON_TOGETHER;
    }
}
