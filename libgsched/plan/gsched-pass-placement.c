/* Chooses a device for each node.
 *
 * It first narrows each node's devices to those with room for its arguments. Then it scores keeping the work
 * together on each device, and tries to beat the best of those by a split: list scheduling, and a local search from
 * there.
 *
 * Reads:    order, predecessors, edge_bytes; the problem's costs
 * Produces: devices, reasons; order, as the nodes are expected to start; input_delays, output_delays;
 *           best_single_device and best_single_us, if the work is split
 * Cost:     O(n log n + edges × devices), plus the bounded search
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-placement.h"

#include <math.h>

/* A split that rests on guessed costs or on a software GPU must promise this much less time, or the work stays
 * together. */
#define DOUBT_MARGIN 0.9

/* Whether each image of the node fits one allocation. Adds the bytes of all to @needed. */
static gboolean
check_images (const GschedPlanner *planner, guint32 node, guint device, guint64 *needed, GError **error)
{
  const GschedProblem *problem = planner->problem;
  guint64 largest = gsched_machine_model_max_allocation (planner->model, gsched_own_pool (device));

  GSCHED_EACH_USE (use, problem, node)
    {
      GschedByteRange range = gsched_use_range (use);
      g_autofree char *type = NULL;
      guint64 bytes;

      if (use->image == 0 || gsched_problem_repeats_image (problem, node, use))
        continue;
      bytes = gsched_planner_image_bytes (planner, use->image, device);
      *needed = gsched_add_saturating (*needed, bytes);

      /* The linear side of its conversion is one allocation too. */
      bytes = MAX (bytes, gsched_range_bytes (&range, gsched_planner_alignment (planner, gsched_own_pool (device))));
      if (bytes <= largest)
        continue;
      type = gsched_image_type_to_string (gsched_problem_get_image (problem, use->image));
      return gsched_fail (error, NO_MEMORY,
                          "An image of %s needs %" PRIu64 " bytes, and maxMemoryAllocationSize on %s is %" PRIu64, type,
                          bytes, planner->model->ids[device], largest);
    }
  return TRUE;
}

/* Whether the device's own pool can hold a node's images and linear @ranges at once, with @spare bytes left. */
static gboolean
check_fit (const GschedPlanner *planner,
           guint32 node,
           guint device,
           const GschedByteRanges *ranges,
           guint64 spare,
           GError **error)
{
  const GschedMachineModel *model = planner->model;
  guint pool = gsched_own_pool (device);
  guint64 alignment = gsched_planner_alignment (planner, pool);
  guint64 largest = gsched_machine_model_max_allocation (model, pool);
  guint64 needed = spare;

  if (planner->problem->images.len > 0 && !check_images (planner, node, device, &needed, error))
    return FALSE;
  GSCHED_EACH (range, ranges)
    needed = gsched_add_saturating (needed, gsched_range_bytes (range, alignment));
  if (needed > gsched_machine_model_budget (model, pool))
    return gsched_fail (error, NO_MEMORY, "Its arguments need %" PRIu64 " bytes, and %s has %" PRIu64, needed,
                        model->ids[device], gsched_machine_model_budget (model, pool));
  GSCHED_EACH (range, ranges)
    if (gsched_range_bytes (range, alignment) > largest)
      return gsched_fail (error, NO_MEMORY,
                          "One argument needs %" PRIu64 " bytes, and maxMemoryAllocationSize on %s is %" PRIu64,
                          range->end - range->start, model->ids[device], largest);
  return TRUE;
}

/* Those of the node's devices that pass check_fit(). */
static guint32
find_fitting (const GschedPlanner *planner, guint32 node, const GschedByteRanges *ranges, guint64 spare)
{
  guint32 fitting = 0;

  for (guint32 rest = planner->problem->nodes.data[node].devices; rest != 0; rest &= rest - 1)
    if (check_fit (planner, node, GSCHED_LOWEST_BIT (rest), ranges, spare, NULL))
      fitting |= GSCHED_BIT (GSCHED_LOWEST_BIT (rest));
  return fitting;
}

/* The linear bytes of the node's largest image. */
static guint64
count_conversion_bytes (const GschedProblem *problem, guint32 node)
{
  guint64 bytes = 0;

  GSCHED_EACH_USE (use, problem, node)
    if (use->image != 0)
      bytes = MAX (bytes, use->size);
  return bytes;
}

static gboolean
is_single (guint32 set)
{
  return (set & (set - 1)) == 0;
}

/* Sets the devices that the node is allowed on. Where that leaves one, it sets the reason too. */
static gboolean
narrow_devices (GschedPlacer *placer, guint32 index, GschedByteRanges *ranges, GError **error)
{
  const GschedPlanner *planner = placer->planner;
  const GschedMachineModel *model = planner->model;
  const GschedNode *node = &planner->problem->nodes.data[index];
  guint32 fitting;
  guint32 software_gpus = 0;
  guint32 hardware_gpus = 0;
  guint roomiest = GSCHED_LOWEST_BIT (node->devices);

  gsched_assert (node->devices != 0);

  /* A loop's body has been placed, and fits. */
  if (gsched_planner_is_loop (planner, index))
    {
      placer->allowed[index] = node->devices;
      planner->reasons[index] = GSCHED_REASON_BODY;
      return TRUE;
    }
  gsched_problem_list_ranges (planner->problem, index, ranges);

  /* A device without room for a conversion is the last resort: the plan may turn out to need none. */
  fitting = find_fitting (planner, index, ranges, count_conversion_bytes (planner->problem, index));
  if (fitting == 0)
    fitting = find_fitting (planner, index, ranges, 0);

  for (guint32 rest = node->devices; rest != 0; rest &= rest - 1)
    {
      guint device = GSCHED_LOWEST_BIT (rest);

      if (model->devices[device].memory_bytes > model->devices[roomiest].memory_bytes)
        roomiest = device;
      if (!(fitting & GSCHED_BIT (device)) || model->devices[device].kind != GSCHED_DEVICE_KIND_GPU)
        continue;
      if (model->devices[device].software)
        software_gpus |= GSCHED_BIT (device);
      else
        hardware_gpus |= GSCHED_BIT (device);
    }
  /* The error speaks of the device that came nearest. */
  if (fitting == 0)
    return check_fit (planner, index, roomiest, ranges, 0, error);

  /* Beside a hardware GPU, a software one would only take cores from the host. */
  placer->allowed[index] = hardware_gpus != 0 ? fitting & ~software_gpus : fitting;
  if (!is_single (placer->allowed[index]))
    placer->n_flexible++;

  /* For a node that still has a choice, set_reasons() replaces this. */
  if (is_single (node->devices))
    planner->reasons[index] = GSCHED_REASON_ONLY;
  else if (is_single (fitting))
    planner->reasons[index] = GSCHED_REASON_MEMORY;
  else
    planner->reasons[index] = GSCHED_REASON_SOFTWARE;
  return TRUE;
}

/* Inputs come from where they are, and outputs are expected on the host. Constants move only once, so they count for
 * nothing. */
static void
estimate_io_delays (GschedPlanner *planner, guint32 node, const GschedUse *use)
{
  const GschedMachineModel *model = planner->model;
  const GschedRoot *root = &planner->problem->roots.data[use->root];
  guint32 resident = root->resident != 0 ? root->resident : GSCHED_BIT (GSCHED_HOST);
  gboolean writes_output = root->role == GSCHED_ROLE_OUTPUT && (use->access & GSCHED_ACCESS_WRITE);

  /* A body finds its data where it wants it, and leaves it there. */
  if (planner->surroundings.is_body || (root->role != GSCHED_ROLE_INPUT && !writes_output))
    return;
  if (planner->input_delays == NULL)
    {
      planner->input_delays = g_new0 (float, planner->problem->costs.len);
      planner->output_delays = g_new0 (float, planner->problem->costs.len);
    }
  for (guint device = 0; device < model->n_devices; device++)
    {
      gsize at = (gsize) node * model->n_devices + device;

      if (root->role == GSCHED_ROLE_OUTPUT)
        planner->output_delays[at] += (float) gsched_cost_link_us (model, device, GSCHED_HOST, use->size);
      else if (!(resident & GSCHED_BIT (device)))
        planner->input_delays[at] +=
            (float) gsched_cost_link_us (model, GSCHED_LOWEST_BIT (resident), device, root->bytes);
    }
}

/* The bytes that the device would need if no two uses shared an image. */
static guint64
count_image_bytes (const GschedPlanner *planner, guint device)
{
  guint64 bytes = 0;

  if (planner->problem->images.len == 0)
    return 0;
  GSCHED_EACH (use, &planner->problem->uses)
    if (use->image != 0)
      bytes = gsched_add_saturating (bytes, gsched_planner_image_bytes (planner, use->image, device));
  return bytes;
}

/* Fills in what holds for every candidate. */
static gboolean
prepare (GschedPlacer *placer, guint32 *culprit, GError **error)
{
  GschedPlanner *planner = placer->planner;
  GschedByteRanges ranges = { 0 };
  guint64 all_bytes = 0;
  guint32 candidates = 0;

  GSCHED_EACH (node, &planner->order)
    {
      if (!narrow_devices (placer, *node, &ranges, error))
        {
          *culprit = *node;
          break;
        }
      candidates |= placer->allowed[*node];
      GSCHED_EACH_USE (use, planner->problem, *node)
        estimate_io_delays (planner, *node, use);
    }
  gsched_vector_clear (&ranges);

  /* Only a device that cannot hold every root at once needs its live bytes counted for each candidate. */
  GSCHED_EACH (root, &planner->problem->roots)
    all_bytes = gsched_add_saturating (all_bytes, root->bytes);
  for (guint device = 0; device < planner->model->n_devices; device++)
    if (gsched_add_saturating (all_bytes, count_image_bytes (planner, device)) >
        planner->model->devices[device].memory_bytes)
      placer->may_spill |= candidates & GSCHED_BIT (device);
  return *culprit == GSCHED_NONE;
}

static guint
cheapest_device (const GschedPlacer *placer, guint32 node)
{
  guint best = GSCHED_LOWEST_BIT (placer->allowed[node]);

  for (guint32 rest = placer->allowed[node]; rest != 0; rest &= rest - 1)
    if (gsched_planner_cost_us (placer->planner, node, GSCHED_LOWEST_BIT (rest)) <
        gsched_planner_cost_us (placer->planner, node, best))
      best = GSCHED_LOWEST_BIT (rest);
  return best;
}

/* Tries each device for all the nodes that it can run, with each other node where it is cheapest. */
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
          gboolean is_allowed = (placer->allowed[*node] & GSCHED_BIT (device)) != 0;

          trial.devices[*node] = is_allowed ? device : cheapest_device (placer, *node);
          if (is_allowed)
            n_here++;
        }
      if (n_here == 0)
        continue;

      gsched_placer_estimate (placer, &trial);
      if (trial.score < best->score)
        gsched_candidate_copy (best, &trial, planner);
      if (n_here == planner->order.len && !trial.spills && trial.score < planner->best_single_us)
        {
          planner->best_single_device = device;
          planner->best_single_us = trial.score;
        }
    }
}

/* Gives @reason to each node that had a choice. */
static void
set_reasons (GschedPlacer *placer, GschedReason reason)
{
  GSCHED_EACH (node, &placer->planner->order)
    if (!is_single (placer->allowed[*node]))
      placer->planner->reasons[*node] = reason;
}

/* Whether the candidate's score rests on a guessed cost, or on a split that uses a software GPU. */
static gboolean
is_doubtful (const GschedPlanner *planner, const GschedCandidate *candidate)
{
  gboolean is_split = !gsched_candidate_uses_one_device (candidate);

  GSCHED_EACH (node, &planner->order)
    if (planner->problem->nodes.data[*node].guessed ||
        (is_split && planner->model->devices[candidate->devices[*node]].software))
      return TRUE;
  return FALSE;
}

/* Replaces @together by a split across the devices, if one is enough faster. */
static void
try_split (GschedPlacer *placer, GschedCandidate *together)
{
  GschedPlanner *planner = placer->planner;
  g_auto (GschedCandidate) listed;
  g_auto (GschedCandidate) best;

  gsched_candidate_init (&best, planner);
  gsched_candidate_init (&listed, planner);

  /* List scheduling in the order added, and in the order of rank. The better of the two goes into both. */
  gsched_placer_heft (placer, &best, FALSE);
  gsched_placer_heft (placer, &listed, TRUE);
  if (best.score < listed.score)
    gsched_candidate_copy (&listed, &best, planner);
  else
    gsched_candidate_copy (&best, &listed, planner);

  /* Search from the best so far. */
  if (together->score <= best.score)
    gsched_candidate_copy (&best, together, planner);
  gsched_placer_search (placer, &best);
  if (best.score >= together->score * (is_doubtful (planner, &best) ? DOUBT_MARGIN : 1))
    return;

  /* The split wins. A node that is not where list scheduling put it owes its device to the search. */
  gsched_candidate_copy (together, &best, planner);
  set_reasons (placer, GSCHED_REASON_EARLIEST);
  GSCHED_EACH (node, &planner->order)
    if (best.devices[*node] != listed.devices[*node])
      planner->reasons[*node] = GSCHED_REASON_SEARCH;
}

gboolean
gsched_pass_placement (GschedPlanner *planner, guint32 *culprit, GError **error)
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
  set_reasons (&placer, GSCHED_REASON_TOGETHER);
  if (placer.n_flexible > 0 || !gsched_candidate_uses_one_device (&best))
    try_split (&placer, &best);
  if (gsched_candidate_uses_one_device (&best))
    planner->best_single_device = GSCHED_NONE;

  for (guint32 i = 0; i < best.order.len; i++)
    planner->order.data[i] = best.order.data[i];
  planner->devices = g_steal_pointer (&best.devices);

  gsched_assert (gsched_planner_order_is_topological (planner));
  GSCHED_EACH (node, &planner->order)
    gsched_assert (allowed[*node] & GSCHED_BIT (planner->devices[*node]));
  return TRUE;
}
