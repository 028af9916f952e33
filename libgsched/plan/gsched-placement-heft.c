/* Builds a placement by list scheduling: each node in turn goes to the device where it would end first.
 *
 * This is HEFT (Topcuoglu, Hariri and Wu, 2002), with a bounded list of idle gaps and a penalty for overfilling a
 * device. The cost is O(n log n + edges × devices).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "plan/gsched-placement.h"

/* Unbounded insertion is quadratic. A graph of this many nodes never meets the bound. */
#define MAX_GAPS 32

typedef struct
{
  double start;
  double end;
} Gap;

/* When a processor is idle: in its gaps, and from @free_at on. */
typedef struct
{
  Gap gaps[MAX_GAPS]; /* ascending */
  guint n_gaps;
  double free_at;
} IdleTimes;

typedef struct
{
  GschedPlacer *placer;
  IdleTimes idle_times[GSCHED_MAX_DEVICES];
  guint64 live_bytes[GSCHED_MAX_DEVICES];
  guint32 *holders;   /* by root: the devices that have it */
  guint32 *uses_left; /* by root */
} Heft;

/* The mean link between two devices that may run nodes. */
static void
average_link (const GschedMachineModel *model, double *latency_us, double *us_per_byte)
{
  guint count = 0;

  *latency_us = 0;
  *us_per_byte = 0;
  for (guint from = 0; from < model->n_devices; from++)
    for (guint to = 0; to < model->n_devices; to++)
      {
        if (from == to || !model->devices[from].usable || !model->devices[to].usable)
          continue;
        *latency_us += model->links[from][to].latency_us + model->devices[to].submit_us;
        *us_per_byte += gsched_bytes_us (1, model->links[from][to].bytes_per_us);
        count++;
      }
  *latency_us /= MAX (count, 1);
  *us_per_byte /= MAX (count, 1);
}

/* Longest mean path to the end first. The sort keeps the order of equals, so a node still follows its predecessors. */
static void
sort_by_rank (const GschedPlacer *placer, GschedIndices *order)
{
  const GschedPlanner *planner = placer->planner;
  g_autofree double *negated = g_new0 (double, planner->problem->nodes.len + 1);
  double latency_us, us_per_byte;

  /* A node's rank is its mean cost plus the longest way on from it. Ranks are negated, since the sort ascends. */
  average_link (planner->model, &latency_us, &us_per_byte);
  for (guint32 i = order->len; i-- > 0;)
    {
      guint32 node = order->data[i];

      for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
        negated[node] -= gsched_planner_cost_us (planner, node, GSCHED_LOWEST_BIT (rest)) /
                         __builtin_popcount (placer->allowed[node]);
      GSCHED_EACH_IN (edge, &planner->predecessors, node)
        {
          double *earlier = &negated[planner->predecessors.list.data[edge]];

          *earlier = MIN (*earlier, negated[node] - latency_us - us_per_byte * (double) planner->edge_bytes.data[edge]);
        }
    }
  gsched_sort_indices (order->data, order->len, negated);
}

/* The first start from @ready on at which the processor is idle for @cost. */
static double
earliest_start (const IdleTimes *idle, double ready, double cost)
{
  for (guint i = 0; ready < idle->free_at && i < idle->n_gaps; i++)
    if (MAX (ready, idle->gaps[i].start) + cost <= idle->gaps[i].end)
      return MAX (ready, idle->gaps[i].start);
  return MAX (ready, idle->free_at);
}

/* Marks the processor busy from @start to @end. */
static void
occupy (IdleTimes *idle, double start, double end)
{
  Gap gaps[MAX_GAPS + 1];
  guint count = 0;
  guint dropped;

  for (guint i = 0; i < idle->n_gaps; i++)
    {
      Gap gap = idle->gaps[i];

      if (start < gap.start || end > gap.end)
        {
          gaps[count++] = gap;
          continue;
        }
      if (gap.start < start)
        gaps[count++] = (Gap){ .start = gap.start, .end = start };
      if (end < gap.end)
        gaps[count++] = (Gap){ .start = end, .end = gap.end };
    }
  if (start > idle->free_at)
    gaps[count++] = (Gap){ .start = idle->free_at, .end = start };

  /* One node adds at most one gap. Past the bound, the oldest is forgotten. */
  gsched_assert (count <= MAX_GAPS + 1);
  dropped = count > MAX_GAPS;
  idle->n_gaps = count - dropped;
  memcpy (idle->gaps, gaps + dropped, idle->n_gaps * sizeof (Gap));
  idle->free_at = MAX (idle->free_at, end);
}

/* The time to spill what the node's arguments would push out of the device. */
static double
spill_penalty_us (const Heft *heft, guint32 node, guint device)
{
  const GschedPlanner *planner = heft->placer->planner;
  guint64 budget = planner->model->devices[device].memory_bytes;
  guint64 live = heft->live_bytes[device];
  guint64 added = 0;

  if (!(heft->placer->may_spill & GSCHED_BIT (device)))
    return 0;
  GSCHED_EACH_USE (use, planner->problem, node)
    if (!(heft->holders[use->root] & GSCHED_BIT (device)))
      added += planner->problem->roots.data[use->root].bytes;
  if (live + added <= budget)
    return 0;
  return gsched_spill_us (planner->model, device, MIN (added, live + added - budget));
}

/* Counts the node's roots as live on @device, and frees each temporary everywhere at its last use. */
static void
account_memory (Heft *heft, guint32 node, guint device)
{
  const GschedProblem *problem = heft->placer->planner->problem;

  GSCHED_EACH_USE (use, problem, node)
    {
      const GschedRoot *root = &problem->roots.data[use->root];

      if (!(heft->holders[use->root] & GSCHED_BIT (device)))
        heft->live_bytes[device] += root->bytes;
      heft->holders[use->root] |= GSCHED_BIT (device);
      heft->uses_left[use->root]--;
      if (heft->uses_left[use->root] > 0 || root->role != GSCHED_ROLE_TEMPORARY)
        continue;
      for (guint32 rest = heft->holders[use->root]; rest != 0; rest &= rest - 1)
        heft->live_bytes[GSCHED_LOWEST_BIT (rest)] -= root->bytes;
    }
}

/* Puts the node on the device where it ends first, counting spills and its outputs' way to the host. Returns its
 * start. */
static double
place_node (Heft *heft, guint8 *devices, guint32 node)
{
  GschedPlacer *placer = heft->placer;
  const GschedPlanner *planner = placer->planner;
  double best_score = INFINITY;
  double best_start = 0;

  for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);
      const IdleTimes *idle = &heft->idle_times[gsched_find_processor (planner->model, device)];
      double local_end;
      double ready = gsched_placer_ready_us (placer, devices, node, device, &local_end);
      double start = earliest_start (idle, ready, gsched_planner_issue_us (planner, node, device));
      double score = start + gsched_planner_cost_us (planner, node, device) + spill_penalty_us (heft, node, device);

      if (planner->output_delays != NULL)
        score += planner->output_delays[(gsize) node * planner->model->n_devices + device];
      if (score < best_score)
        {
          best_score = score;
          best_start = start;
          devices[node] = device;
        }
    }

  placer->ends[node] = best_start + gsched_planner_cost_us (planner, node, devices[node]);
  occupy (&heft->idle_times[gsched_find_processor (planner->model, devices[node])], best_start,
          best_start + gsched_planner_issue_us (planner, node, devices[node]));
  account_memory (heft, node, devices[node]);
  return best_start;
}

void
gsched_placer_heft (GschedPlacer *placer, GschedCandidate *candidate, gboolean by_rank)
{
  const GschedProblem *problem = placer->planner->problem;
  g_autofree double *starts = g_new (double, problem->nodes.len + 1);
  g_autofree guint32 *holders = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint32 *uses_left = gsched_indices_new (problem->roots.len, 0);
  g_autofree Heft *heft = g_new (Heft, 1);

  *heft = (Heft){ .placer = placer, .holders = holders, .uses_left = uses_left };
  if (by_rank)
    sort_by_rank (placer, &candidate->order);
  GSCHED_EACH (node, &candidate->order)
    GSCHED_EACH_USE (use, problem, *node)
      uses_left[use->root]++;
  GSCHED_EACH (node, &candidate->order)
    starts[*node] = place_node (heft, candidate->devices, *node);

  /* A node may have gone into a gap before earlier ones. The score comes from the estimate that all candidates share.
   */
  gsched_sort_indices (candidate->order.data, candidate->order.len, starts);
  gsched_placer_estimate (placer, candidate);
}
