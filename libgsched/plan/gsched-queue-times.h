/* Simulates a queue, to estimate when its nodes start. Placement and the timing pass share it, so that their
 * estimates can be compared. It is inline because the placement search runs it millions of times.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-planner.h"

/* The time from the node's start to its end on @device. */
static inline double
gsched_planner_cost_us (const GschedPlanner *planner, guint32 node, guint device)
{
  return planner->problem->costs.data[(gsize) node * planner->model->n_devices + device];
}

/* How long after its start a node lets the device start another. That is all of its cost if it fills the device. */
static inline double
gsched_planner_issue_us (const GschedPlanner *planner, guint32 node, guint device)
{
  const GschedDeviceModel *model = &planner->model->devices[device];
  guint n_concurrent = planner->problem->concurrency.data[(gsize) node * planner->model->n_devices + device];
  double cost_us = gsched_planner_cost_us (planner, node, device);

  /* On a GPU, nodes overlap only within a chunk, whose costs have a bounded sum. */
  if (model->kind == GSCHED_DEVICE_KIND_GPU && n_concurrent * cost_us > GSCHED_MAX_CHUNK_US)
    n_concurrent = (guint) (GSCHED_MAX_CHUNK_US / cost_us);
  if (n_concurrent <= 1)
    return cost_us;
  return CLAMP (model->launch_us, cost_us / n_concurrent, cost_us);
}

/* The state of one simulated queue. All zeros is an idle one. */
typedef struct
{
  double free_us;    /* when it can start the next node */
  double drained_us; /* when all of its nodes so far have ended */
  double barrier_us; /* when its last barrier let work pass */
} GschedQueueTimes;

/* Appends a node, and returns its start. @ready_us is when its predecessors allow that, and @local_end_us is the last
 * end among those on the same queue. */
static inline double
gsched_queue_times_add (GschedQueueTimes *times,
                        const GschedPlanner *planner,
                        guint32 node,
                        guint device,
                        double ready_us,
                        double local_end_us)
{
  double start_us;

  /* A GPU waits for a predecessor at a barrier, which holds the node until all before it have ended. */
  if (local_end_us > times->barrier_us && planner->model->devices[device].kind == GSCHED_DEVICE_KIND_GPU)
    {
      times->barrier_us = MAX (times->free_us, times->drained_us);
      times->free_us = times->barrier_us;
    }

  start_us = MAX (ready_us, times->free_us);
  times->free_us = start_us + gsched_planner_issue_us (planner, node, device);
  times->drained_us = MAX (times->drained_us, start_us + gsched_planner_cost_us (planner, node, device));
  return start_us;
}
