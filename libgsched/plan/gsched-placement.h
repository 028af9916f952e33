/* What the parts of the placement pass share: a candidate placement, and the estimate that scores it.
 *
 * gsched-pass-placement.c owns the placer and drives the parts. gsched-placement-heft.c builds a candidate,
 * gsched-placement-search.c improves one, and gsched-placement.c scores one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-queue-times.h"

/* One way to place the nodes. A lower score is better. */
typedef struct
{
  guint8 *devices;     /* by node */
  GschedIndices order; /* each device runs its nodes in this order */
  double score;        /* the makespan, plus the time to spill what does not fit */
  double total_us;     /* the sum of the nodes' ends, which tells equal makespans apart */
  gboolean spills;     /* some device cannot hold its live bytes */
} GschedCandidate;

/* What holds for every candidate of a problem. */
typedef struct
{
  GschedPlanner *planner;
  guint32 *allowed;   /* by node: a set of devices */
  guint32 may_spill;  /* the devices that could not hold every root at once */
  guint32 n_flexible; /* the nodes with a choice */
  double *ends;       /* by node, from the last estimate */
} GschedPlacer;

/* With every node on the host, the planner's order, and an infinite score. */
void gsched_candidate_init (GschedCandidate *candidate, const GschedPlanner *planner);
void gsched_candidate_copy (GschedCandidate *to, const GschedCandidate *from, const GschedPlanner *planner);
void gsched_candidate_clear (GschedCandidate *candidate);
gboolean gsched_candidate_uses_one_device (const GschedCandidate *candidate);
/* Sets the candidate's score, and @placer->ends. Linear in the nodes and edges. */
void gsched_placer_estimate (GschedPlacer *placer, GschedCandidate *candidate);

/* Gives each node, in the order of @candidate or else by rank, the device where it ends first. */
void gsched_placer_heft (GschedPlacer *placer, GschedCandidate *candidate, gboolean by_rank);
/* Replaces @best by any better candidate that it finds. */
void gsched_placer_search (GschedPlacer *placer, GschedCandidate *best);

/* The device whose time @device's nodes take. That is itself, but a software GPU runs on the host's cores. */
static inline guint
gsched_find_processor (const GschedMachineModel *model, guint device)
{
  return model->devices[device].software ? GSCHED_HOST : device;
}

/* The time to move @bytes out of a device and back. */
static inline double
gsched_spill_us (const GschedMachineModel *model, guint device, guint64 bytes)
{
  return gsched_cost_link_us (model, device, GSCHED_HOST, bytes) +
         gsched_cost_link_us (model, GSCHED_HOST, device, bytes) +
         gsched_bytes_us (2 * bytes, model->devices[device].bytes_per_us);
}

/* When the node's inputs and predecessors let it start on @device. @local_end_us is as for gsched_queue_times_add(). */
static inline double
gsched_placer_ready_us (
    const GschedPlacer *placer, const guint8 *devices, guint32 node, guint device, double *local_end_us)
{
  const GschedPlanner *planner = placer->planner;
  const GschedMachineModel *model = planner->model;
  double ready = model->devices[device].submit_us;

  *local_end_us = 0;
  if (planner->input_delays != NULL)
    ready += planner->input_delays[(gsize) node * model->n_devices + device];
  GSCHED_EACH_IN (edge, &planner->predecessors, node)
    {
      guint32 earlier = planner->predecessors.list.data[edge];
      double at = placer->ends[earlier];

      /* A predecessor on the same device costs a barrier. One elsewhere costs a submission and a copy. */
      if (devices[earlier] == device)
        {
          *local_end_us = MAX (*local_end_us, at);
          at += model->devices[device].barrier_us;
        }
      else
        at += model->devices[device].submit_us +
              gsched_cost_link_us (model, devices[earlier], device, planner->edge_bytes.data[edge]);
      ready = MAX (ready, at);
    }
  return ready;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedCandidate, gsched_candidate_clear)
