/* Chooses a device for each node: the best of keeping the work on one device, list scheduling, and a search from there.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-placement.h"

#include <math.h>

/* A split that rests on guessed costs or on a software GPU must promise this much less time, or the work stays
 * together. */
#define DOUBT_MARGIN 0.9

void
gsched_candidate_init (GschedCandidate *candidate, const GschedPlanner *planner)
{
  guint32 count = planner->order.len;

  *candidate = (GschedCandidate){ .devices = g_malloc0 (planner->problem->nodes.len + 1),
                                  .order = { g_new (guint32, count + 1), count, count + 1 },
                                  .score = INFINITY };
  for (guint32 i = 0; i < count; i++)
    candidate->order.data[i] = planner->order.data[i];
}

void
gsched_candidate_assign (GschedCandidate *to, const GschedCandidate *from, const GschedPlanner *planner)
{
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

void
gsched_placer_estimate (GschedPlacer *placer, GschedCandidate *candidate)
{
  const GschedPlanner *planner = placer->planner;
  const GschedMachineModel *model = planner->model;
  GschedTrack tracks[GSCHED_MAX_DEVICES];
  double makespan = 0, total = 0;

  memset (tracks, 0, model->n_devices * sizeof *tracks);
  GSCHED_EACH (node, &candidate->order)
    {
      guint device = candidate->devices[*node];
      double followed, ready = gsched_placer_ready_us (placer, candidate->devices, *node, device, &followed);
      double end =
          gsched_track_add (&tracks[gsched_find_processor (model, device)], planner, *node, device, ready, followed) +
          gsched_planner_cost (planner, *node, device);

      placer->ends[*node] = end;
      total += end;
      if (planner->departures != NULL)
        end += planner->departures[(gsize) *node * model->n_devices + device];
      makespan = MAX (makespan, end);
    }

  candidate->spills = FALSE;
  for (guint32 rest = placer->tight; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);
      guint64 peak = gsched_problem_live_peak (planner->problem, &candidate->order, candidate->devices, device);

      if (peak <= model->devices[device].memory_bytes)
        continue;
      candidate->spills = TRUE;
      makespan += gsched_spill_us (model, device, peak - model->devices[device].memory_bytes);
    }
  candidate->score = makespan;
  candidate->total_us = total;
}

static gboolean
check_fit (const GschedMachineModel *model, guint device, const GschedByteRanges *windows, GError **error)
{
  guint pool = gsched_own_pool (device);
  guint64 alignment = gsched_machine_model_alignment (model, pool),
          largest = gsched_machine_model_max_allocation (model, pool);
  guint64 needed = 0;

  GSCHED_EACH (window, windows)
    needed = gsched_add_saturating (needed, gsched_window_bytes (window, alignment));
  if (needed > gsched_machine_model_budget (model, pool))
    return gsched_fail (error, NO_MEMORY,
                        "Its arguments need %" G_GUINT64_FORMAT " bytes, and %s has %" G_GUINT64_FORMAT, needed,
                        model->ids[device], gsched_machine_model_budget (model, pool));
  GSCHED_EACH (window, windows)
    if (gsched_window_bytes (window, alignment) > largest)
      return gsched_fail (error, NO_MEMORY,
                          "One argument needs %" G_GUINT64_FORMAT
                          " bytes, and maxMemoryAllocationSize on %s is %" G_GUINT64_FORMAT,
                          window->end - window->start, model->ids[device], largest);
  return TRUE;
}

static gboolean
is_one (guint32 set)
{
  return (set & (set - 1)) == 0;
}

/* Narrows the node's devices to those with room for it. A software GPU only takes cores from a real one's host. */
static gboolean
narrow_devices (GschedPlacer *placer, guint32 index, GschedByteRanges *windows, GError **error)
{
  const GschedPlanner *planner = placer->planner;
  const GschedMachineModel *model = planner->model;
  const GschedNode *node = &planner->problem->nodes.data[index];
  guint32 fitting = 0, software = 0, hardware = 0, roomiest = GSCHED_LOWEST_BIT (node->devices);

  gsched_problem_list_windows (planner->problem, index, windows);
  for (guint32 rest = node->devices; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);

      if (model->devices[device].memory_bytes > model->devices[roomiest].memory_bytes)
        roomiest = device;
      if (!check_fit (model, device, windows, NULL))
        continue;
      fitting |= GSCHED_BIT (device);
      if (model->devices[device].kind == GSCHED_DEVICE_KIND_GPU)
        *(model->devices[device].software ? &software : &hardware) |= GSCHED_BIT (device);
    }
  if (fitting == 0)
    return check_fit (model, roomiest, windows, error);

  placer->allowed[index] = hardware != 0 ? fitting & ~software : fitting;
  if (is_one (node->devices))
    planner->reasons[index] = GSCHED_REASON_ONLY;
  else
    planner->reasons[index] = is_one (fitting) ? GSCHED_REASON_MEMORY : GSCHED_REASON_SOFTWARE;
  placer->n_flexible += !is_one (placer->allowed[index]);
  return TRUE;
}

/* Inputs come from where they are, and outputs are expected on the host. Constants move only once, so they count for
 * nothing. */
static void
estimate_journeys (GschedPlanner *planner, guint32 node, const GschedUse *use)
{
  const GschedMachineModel *model = planner->model;
  const GschedRoot *root = &planner->problem->roots.data[use->root];
  guint32 resident = root->resident != 0 ? root->resident : GSCHED_BIT (GSCHED_HOST);

  if (root->role != GSCHED_ROLE_INPUT && (root->role != GSCHED_ROLE_OUTPUT || !(use->access & GSCHED_ACCESS_WRITE)))
    return;
  if (planner->arrivals == NULL)
    {
      planner->arrivals = g_new0 (float, planner->problem->costs.len);
      planner->departures = g_new0 (float, planner->problem->costs.len);
    }
  for (guint device = 0; device < model->n_devices; device++)
    {
      gsize at = (gsize) node * model->n_devices + device;

      if (root->role == GSCHED_ROLE_OUTPUT)
        planner->departures[at] += (float) gsched_machine_model_link_us (model, device, GSCHED_HOST, use->size);
      else if (!(resident & GSCHED_BIT (device)))
        planner->arrivals[at] +=
            (float) gsched_machine_model_link_us (model, GSCHED_LOWEST_BIT (resident), device, root->bytes);
    }
}

static gboolean
prepare (GschedPlacer *placer, guint32 *culprit, GError **error)
{
  GschedPlanner *planner = placer->planner;
  GschedByteRanges windows = { 0 };
  guint64 all_bytes = 0;
  guint32 candidates = 0;

  GSCHED_EACH (node, &planner->order)
    {
      if (!narrow_devices (placer, *node, &windows, error))
        {
          *culprit = *node;
          break;
        }
      candidates |= placer->allowed[*node];
      GSCHED_EACH_USE (use, planner->problem, *node)
        estimate_journeys (planner, *node, use);
    }
  gsched_vector_clear (&windows);

  GSCHED_EACH (root, &planner->problem->roots)
    all_bytes = gsched_add_saturating (all_bytes, root->bytes);
  for (guint device = 0; device < planner->model->n_devices; device++)
    if (all_bytes > planner->model->devices[device].memory_bytes)
      placer->tight |= candidates & GSCHED_BIT (device);
  return *culprit == GSCHED_NONE;
}

static guint
cheapest_device (const GschedPlacer *placer, guint32 node)
{
  guint best = GSCHED_LOWEST_BIT (placer->allowed[node]);

  for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
    if (gsched_planner_cost (placer->planner, node, GSCHED_LOWEST_BIT (rest)) <
        gsched_planner_cost (placer->planner, node, best))
      best = GSCHED_LOWEST_BIT (rest);
  return best;
}

/* Tries each device for all the nodes that it can run. */
static void
keep_together (GschedPlacer *placer, GschedCandidate *best)
{
  GschedPlanner *planner = placer->planner;
  g_auto (GschedCandidate) trial;

  gsched_candidate_init (&trial, planner);
  for (guint device = 0; device < planner->model->n_devices; device++)
    {
      guint32 n_here = 0;

      GSCHED_EACH (node, &planner->order)
        {
          gboolean can = (placer->allowed[*node] & GSCHED_BIT (device)) != 0;

          trial.devices[*node] = can ? device : cheapest_device (placer, *node);
          n_here += can;
        }
      if (n_here == 0)
        continue;

      gsched_placer_estimate (placer, &trial);
      if (trial.score < best->score)
        gsched_candidate_assign (best, &trial, planner);
      if (n_here == planner->order.len && !trial.spills && trial.score < planner->best_single_us)
        {
          planner->best_single_device = device;
          planner->best_single_us = trial.score;
        }
    }
}

static void
explain (GschedPlacer *placer, GschedReason reason)
{
  GSCHED_EACH (node, &placer->planner->order)
    if (!is_one (placer->allowed[*node]))
      placer->planner->reasons[*node] = reason;
}

static gboolean
uses_one_device (const GschedCandidate *candidate)
{
  GSCHED_EACH (node, &candidate->order)
    if (candidate->devices[*node] != candidate->devices[candidate->order.data[0]])
      return FALSE;
  return TRUE;
}

static gboolean
is_doubtful (const GschedPlanner *planner, const GschedCandidate *candidate)
{
  gboolean is_split = !uses_one_device (candidate);

  GSCHED_EACH (node, &planner->order)
    if (planner->problem->nodes.data[*node].guessed ||
        (is_split && planner->model->devices[candidate->devices[*node]].software))
      return TRUE;
  return FALSE;
}

/* Replaces @together by a split across the devices, if one is enough faster. */
static void
split (GschedPlacer *placer, GschedCandidate *together)
{
  GschedPlanner *planner = placer->planner;
  g_auto (GschedCandidate) listed;
  g_auto (GschedCandidate) best;

  gsched_candidate_init (&best, planner);
  gsched_candidate_init (&listed, planner);
  gsched_placer_list_schedule (placer, &best, FALSE);
  gsched_placer_list_schedule (placer, &listed, TRUE);
  gsched_candidate_assign (best.score < listed.score ? &listed : &best, best.score < listed.score ? &best : &listed,
                           planner);
  if (together->score <= best.score)
    gsched_candidate_assign (&best, together, planner);
  gsched_placer_search (placer, &best);
  if (best.score >= together->score * (is_doubtful (planner, &best) ? DOUBT_MARGIN : 1))
    return;

  gsched_candidate_assign (together, &best, planner);
  explain (placer, GSCHED_REASON_EARLIEST);
  GSCHED_EACH (node, &planner->order)
    if (best.devices[*node] != listed.devices[*node])
      planner->reasons[*node] = GSCHED_REASON_SEARCH;
}

gboolean
gsched_plan_placement (GschedPlanner *planner, guint32 *culprit, GError **error)
{
  guint32 n_nodes = planner->problem->nodes.len;
  g_autofree guint32 *allowed = gsched_indices_new (n_nodes, 0);
  g_autofree double *ends = g_new0 (double, n_nodes + 1);
  GschedPlacer placer = { .planner = planner, .allowed = allowed, .ends = ends };
  g_auto (GschedCandidate) best;

  gsched_candidate_init (&best, planner);
  planner->reasons = g_malloc0 (n_nodes + 1);
  planner->best_single_device = GSCHED_NONE;
  planner->best_single_us = INFINITY;
  if (!prepare (&placer, culprit, error))
    return FALSE;

  keep_together (&placer, &best);
  explain (&placer, GSCHED_REASON_TOGETHER);
  if (placer.n_flexible > 0 || !uses_one_device (&best))
    split (&placer, &best);
  if (uses_one_device (&best))
    planner->best_single_device = GSCHED_NONE;

  for (guint32 i = 0; i < best.order.len; i++)
    planner->order.data[i] = best.order.data[i];
  planner->devices = g_steal_pointer (&best.devices);
  return TRUE;
}

void
gsched_plan_single_device (GschedPlanner *planner)
{
  planner->order.len = 0;
  for (guint32 node = 0; node < planner->problem->nodes.len; node++)
    {
      if (planner->reasons[node] == GSCHED_REASON_DROPPED)
        continue;
      gsched_vector_push (&planner->order, node);
      planner->devices[node] = planner->best_single_device;
      if (planner->reasons[node] >= GSCHED_REASON_EARLIEST)
        planner->reasons[node] = GSCHED_REASON_TOGETHER;
    }
}
