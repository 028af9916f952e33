/* HEFT (Topcuoglu, Hariri and Wu, 2002), with a bounded list of idle gaps: O(n log n + edges × devices).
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

typedef struct
{
  Gap gaps[MAX_GAPS]; /* ascending */
  guint n_gaps;
  double free_at;
} Timeline;

typedef struct
{
  GschedPlacer *placer;
  Timeline timelines[GSCHED_MAX_DEVICES];
  guint64 live_bytes[GSCHED_MAX_DEVICES];
  guint32 *holders;   /* by root: the devices that have it */
  guint32 *uses_left; /* by root */
} Lister;

/* The mean link between two devices that may run nodes. */
static void
average_link (const GschedMachineModel *model, double *latency_us, double *us_per_byte)
{
  guint count = 0;

  *latency_us = *us_per_byte = 0;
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

  average_link (planner->model, &latency_us, &us_per_byte);
  for (guint32 i = order->len; i-- > 0;)
    {
      guint32 node = order->data[i];

      for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
        negated[node] -=
            gsched_planner_cost (planner, node, GSCHED_LOWEST_BIT (rest)) / __builtin_popcount (placer->allowed[node]);
      GSCHED_EACH_IN (edge, &planner->predecessors, node)
        {
          double *earlier = &negated[planner->predecessors.list.data[edge]];

          *earlier = MIN (*earlier, negated[node] - latency_us - us_per_byte * (double) planner->edge_bytes.data[edge]);
        }
    }
  gsched_sort_indices (order->data, order->len, negated);
}

static double
earliest_start (const Timeline *timeline, double ready, double cost)
{
  for (guint i = 0; ready < timeline->free_at && i < timeline->n_gaps; i++)
    if (MAX (ready, timeline->gaps[i].start) + cost <= timeline->gaps[i].end)
      return MAX (ready, timeline->gaps[i].start);
  return MAX (ready, timeline->free_at);
}

static void
occupy (Timeline *timeline, double start, double end)
{
  Gap gaps[MAX_GAPS + 1];
  guint count = 0, dropped;

  for (guint i = 0; i < timeline->n_gaps; i++)
    {
      Gap gap = timeline->gaps[i];

      if (start < gap.start || end > gap.end)
        {
          gaps[count++] = gap;
          continue;
        }
      if (gap.start < start)
        gaps[count++] = (Gap){ gap.start, start };
      if (end < gap.end)
        gaps[count++] = (Gap){ end, gap.end };
    }
  if (start > timeline->free_at)
    gaps[count++] = (Gap){ timeline->free_at, start };

  dropped = count > MAX_GAPS;
  timeline->n_gaps = count - dropped;
  memcpy (timeline->gaps, gaps + dropped, timeline->n_gaps * sizeof (Gap));
  timeline->free_at = MAX (timeline->free_at, end);
}

/* The time to spill what the node's arguments would push out of the device. */
static double
crowding_us (const Lister *lister, guint32 node, guint device)
{
  const GschedPlanner *planner = lister->placer->planner;
  guint64 budget = planner->model->devices[device].memory_bytes, live = lister->live_bytes[device], added = 0;

  if (!(lister->placer->tight & GSCHED_BIT (device)))
    return 0;
  GSCHED_EACH_USE (use, planner->problem, node)
    if (!(lister->holders[use->root] & GSCHED_BIT (device)))
      added += planner->problem->roots.data[use->root].bytes;
  return live + added > budget ? gsched_spill_us (planner->model, device, MIN (added, live + added - budget)) : 0;
}

static void
account_memory (Lister *lister, guint32 node, guint device)
{
  const GschedProblem *problem = lister->placer->planner->problem;

  GSCHED_EACH_USE (use, problem, node)
    {
      const GschedRoot *root = &problem->roots.data[use->root];

      if (!(lister->holders[use->root] & GSCHED_BIT (device)))
        lister->live_bytes[device] += root->bytes;
      lister->holders[use->root] |= GSCHED_BIT (device);
      if (--lister->uses_left[use->root] > 0 || root->role != GSCHED_ROLE_TEMPORARY)
        continue;
      for (guint32 rest = lister->holders[use->root]; rest != 0; rest &= rest - 1)
        lister->live_bytes[GSCHED_LOWEST_BIT (rest)] -= root->bytes;
    }
}

/* Returns the node's start. */
static double
place (Lister *lister, guint8 *devices, guint32 node)
{
  GschedPlacer *placer = lister->placer;
  const GschedPlanner *planner = placer->planner;
  double best_score = INFINITY, best_start = 0;

  for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);
      double start = earliest_start (&lister->timelines[gsched_find_processor (planner->model, device)],
                                     gsched_placer_ready_us (placer, devices, node, device, &(double){ 0 }),
                                     gsched_planner_load (planner, node, device));
      double score = start + gsched_planner_cost (planner, node, device) + crowding_us (lister, node, device);

      if (planner->departures != NULL)
        score += planner->departures[(gsize) node * planner->model->n_devices + device];
      if (score < best_score)
        {
          best_score = score;
          best_start = start;
          devices[node] = device;
        }
    }
  placer->ends[node] = best_start + gsched_planner_cost (planner, node, devices[node]);
  occupy (&lister->timelines[gsched_find_processor (planner->model, devices[node])], best_start,
          best_start + gsched_planner_load (planner, node, devices[node]));
  account_memory (lister, node, devices[node]);
  return best_start;
}

void
gsched_placer_list_schedule (GschedPlacer *placer, GschedCandidate *candidate, gboolean by_rank)
{
  const GschedProblem *problem = placer->planner->problem;
  g_autofree double *starts = g_new (double, problem->nodes.len + 1);
  g_autofree guint32 *holders = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint32 *uses_left = gsched_indices_new (problem->roots.len, 0);
  g_autofree Lister *lister = g_new (Lister, 1);

  *lister = (Lister){ .placer = placer, .holders = holders, .uses_left = uses_left };
  if (by_rank)
    sort_by_rank (placer, &candidate->order);
  GSCHED_EACH (node, &candidate->order)
    GSCHED_EACH_USE (use, problem, *node)
      uses_left[use->root]++;
  GSCHED_EACH (node, &candidate->order)
    starts[*node] = place (lister, candidate->devices, *node);

  gsched_sort_indices (candidate->order.data, candidate->order.len, starts);
  gsched_placer_estimate (placer, candidate);
}
