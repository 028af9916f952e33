/* Moves each test, and each fill of a loop's state, to the device that next uses what it writes. Such a node takes no
 * time to speak of, so an idle device would tempt the placement pass, and cut a chunk for nothing.
 *
 * Reads:    order, devices; each node's affinity
 * Produces: devices, reasons
 * Cost:     linear in the nodes, and in the uses if there is such a node
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

static gboolean
has_followers (const GschedPlanner *planner)
{
  GSCHED_EACH (node, &planner->problem->nodes)
    if (node->affinity == GSCHED_AFFINITY_READER)
      return TRUE;
  return FALSE;
}

/* @next_devices has, by root, the device of its next user. */
static void
follow_reader (GschedPlanner *planner, guint32 node, const guint32 *next_devices)
{
  GSCHED_EACH_USE (use, planner->problem, node)
    {
      guint32 device = next_devices[use->root];

      if (use->size == 0 || !(use->access & GSCHED_ACCESS_WRITE) || device == GSCHED_NONE)
        continue;
      if (device != planner->devices[node] && (planner->problem->nodes.data[node].devices & GSCHED_BIT (device)))
        {
          planner->devices[node] = device;
          planner->reasons[node] = GSCHED_REASON_READER;
        }
      return;
    }
}

void
gsched_pass_affinity (GschedPlanner *planner)
{
  const GschedProblem *problem = planner->problem;
  g_autofree guint32 *next_devices = NULL;

  if (!has_followers (planner))
    return;

  /* It goes backwards, so that a node follows a test that has moved already. */
  next_devices = gsched_indices_new (problem->roots.len, GSCHED_NONE);
  for (guint32 position = planner->order.len; position-- > 0;)
    {
      guint32 node = planner->order.data[position];

      if (problem->nodes.data[node].affinity == GSCHED_AFFINITY_READER)
        follow_reader (planner, node, next_devices);
      GSCHED_EACH_USE (use, problem, node)
        {
          guint pool = gsched_fixed_pool_or (use->pool, gsched_own_pool (planner->devices[node]));

          if (use->size > 0)
            next_devices[use->root] = gsched_pool_worker (pool);
        }
    }
}
