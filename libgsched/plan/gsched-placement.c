/* Keeps candidate placements, and scores one by simulating its nodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-placement.h"

#include <math.h>

/* A round on several devices also pays for what the estimate lacks: the copies of carried values, and the host's wait
 * before the next round. So it counts this many times. */
#define SPLIT_ROUND_FACTOR 1.5

void
gsched_candidate_init (GschedCandidate *candidate, const GschedPlanner *planner)
{
  guint32 count = planner->order.len;

  *candidate = (GschedCandidate){ .devices = g_malloc0 (planner->problem->nodes.len + 1),
                                  .order = { .data = g_new (guint32, count + 1), .len = count, .capacity = count + 1 },
                                  .score = INFINITY };
  for (guint32 i = 0; i < count; i++)
    candidate->order.data[i] = planner->order.data[i];
}

void
gsched_candidate_copy (GschedCandidate *to, const GschedCandidate *from, const GschedPlanner *planner)
{
  gsched_assert (to->order.len == from->order.len);
  memcpy (to->devices, from->devices, planner->problem->nodes.len);
  memcpy (to->order.data, from->order.data, from->order.len * sizeof (guint32));
  to->score = from->score;
  to->total_us = from->total_us;
  to->spills = from->spills;
}

void
gsched_candidate_clear (GschedCandidate *candidate)
{
  g_free (candidate->devices);
  gsched_vector_clear (&candidate->order);
}

gboolean
gsched_candidate_uses_one_device (const GschedCandidate *candidate)
{
  GSCHED_EACH (node, &candidate->order)
    if (candidate->devices[*node] != candidate->devices[candidate->order.data[0]])
      return FALSE;
  return TRUE;
}

/* The time of one round among many, if running the body once takes @makespan_us. */
static double
estimate_round_us (const GschedPlanner *planner, const GschedCandidate *candidate, double makespan_us)
{
  gsched_assert (candidate->order.len > 0);
  if (!gsched_candidate_uses_one_device (candidate))
    return makespan_us * SPLIT_ROUND_FACTOR;

  /* On one device, many rounds share a submission. */
  return makespan_us - planner->model->devices[candidate->devices[candidate->order.data[0]]].submit_us;
}

void
gsched_placer_estimate (GschedPlacer *placer, GschedCandidate *candidate)
{
  const GschedPlanner *planner = placer->planner;
  const GschedMachineModel *model = planner->model;
  GschedQueueTimes queue_times[GSCHED_MAX_DEVICES];
  double makespan = 0;
  double total = 0;

  /* Run the nodes in order, with one queue for each processor. Copies delay a node, but take no queue's time. */
  memset (queue_times, 0, model->n_devices * sizeof *queue_times);
  GSCHED_EACH (node, &candidate->order)
    {
      guint device = candidate->devices[*node];
      GschedQueueTimes *times = &queue_times[gsched_find_processor (model, device)];
      double local_end;
      double ready = gsched_placer_ready_us (placer, candidate->devices, *node, device, &local_end);
      double start = gsched_queue_times_add (times, planner, *node, device, ready, local_end);
      double end = start + gsched_planner_cost_us (planner, *node, device);

      placer->ends[*node] = end;
      total += end;
      if (planner->output_delays != NULL)
        end += planner->output_delays[(gsize) *node * model->n_devices + device];
      makespan = MAX (makespan, end);
    }

  if (planner->surroundings.is_body)
    makespan = estimate_round_us (planner, candidate, makespan);

  /* What a device cannot hold goes to the host and back. */
  candidate->spills = FALSE;
  for (guint32 rest = placer->may_spill; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);
      guint64 peak = gsched_planner_peak_live_bytes (planner, &candidate->order, candidate->devices, device);

      if (peak <= model->devices[device].memory_bytes)
        continue;
      candidate->spills = TRUE;
      makespan += gsched_spill_us (model, device, peak - model->devices[device].memory_bytes);
    }
  candidate->score = makespan;
  candidate->total_us = total;
}
