/* Measures how much memory an order of the nodes needs, and finds a leaner order. All in linear time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-passes.h"

static int
compare_windows (const void *first, const void *second)
{
  const GschedByteRange *a = first, *b = second;

  return a->root != b->root ? GSCHED_COMPARE (a->root, b->root) : GSCHED_COMPARE (a->start, b->start);
}

void
gsched_problem_list_windows (const GschedProblem *problem, guint32 node, GschedByteRanges *windows)
{
  guint32 kept = 0;

  windows->len = 0;
  GSCHED_EACH_USE (use, problem, node)
    if (use->size > 0)
      gsched_vector_push (windows, (GschedByteRange){ use->root, use->offset, use->offset + use->size });
  if (windows->len < 2)
    return;

  qsort (windows->data, windows->len, sizeof (GschedByteRange), compare_windows);
  GSCHED_EACH (window, windows)
    {
      GschedByteRange *last = kept > 0 ? &windows->data[kept - 1] : NULL;

      if (last != NULL && last->root == window->root && window->start < last->end)
        last->end = MAX (last->end, window->end);
      else
        windows->data[kept++] = *window;
    }
  windows->len = kept;
}

guint64
gsched_problem_live_peak (const GschedProblem *problem, const GschedIndices *order, const guint8 *devices, guint device)
{
  g_autofree guint32 *uses_left = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint8 *born = g_malloc0 (problem->roots.len + 1);
  guint64 lasting = 0, live = 0, peak = 0;

  GSCHED_EACH (node, order)
    if (devices[*node] == device)
      GSCHED_EACH_USE (use, problem, *node)
        uses_left[use->root]++;

  GSCHED_EACH (node, order)
    {
      guint64 dying = 0;

      if (devices[*node] != device)
        continue;
      GSCHED_EACH_USE (use, problem, *node)
        {
          const GschedRoot *root = &problem->roots.data[use->root];
          gboolean temporary = root->role == GSCHED_ROLE_TEMPORARY;

          if (!born[use->root])
            *(temporary ? &live : &lasting) += root->bytes;
          born[use->root] = TRUE;
          if (--uses_left[use->root] == 0 && temporary)
            dying += root->bytes;
        }
      peak = MAX (peak, live);
      live -= dying;
    }
  return lasting + peak;
}

/* Puts each node off until a node that nothing follows needs it. */
static void
order_depth_first (const GschedPlanner *planner, GschedIndices *order)
{
  const GschedLists *predecessors = &planner->predecessors;
  guint32 n_nodes = planner->problem->nodes.len;
  g_autofree guint32 *next_edge = gsched_indices_new (n_nodes, GSCHED_NONE);
  g_autofree guint8 *followed = g_malloc0 (n_nodes + 1);
  GschedIndices stack = { 0 };

  GSCHED_EACH (earlier, &predecessors->list)
    followed[*earlier] = TRUE;
  for (guint32 last = 0; last < n_nodes; last++)
    {
      if (followed[last] || planner->reasons[last] == GSCHED_REASON_DROPPED)
        continue;

      gsched_vector_push (&stack, last);
      while (stack.len > 0)
        {
          guint32 node = *gsched_vector_last (&stack);
          guint32 earlier;

          if (next_edge[node] == GSCHED_NONE)
            next_edge[node] = predecessors->first[node];
          if (next_edge[node] == predecessors->first[node + 1])
            {
              gsched_vector_push (order, node);
              stack.len--;
              continue;
            }
          earlier = predecessors->list.data[next_edge[node]++];
          if (next_edge[earlier] == GSCHED_NONE)
            gsched_vector_push (&stack, earlier);
        }
    }
  gsched_vector_clear (&stack);
}

static void
order_as_added (const GschedPlanner *planner, GschedIndices *order)
{
  for (guint32 node = 0; node < planner->problem->nodes.len; node++)
    if (planner->reasons[node] != GSCHED_REASON_DROPPED)
      gsched_vector_push (order, node);
}

static guint64
count_excess (const GschedPlanner *planner, const GschedIndices *order)
{
  guint64 excess = 0;

  for (guint device = 0; device < planner->model->n_devices; device++)
    {
      guint64 peak = gsched_problem_live_peak (planner->problem, order, planner->devices, device);

      excess += peak - MIN (peak, planner->model->devices[device].memory_bytes);
    }
  return excess;
}

void
gsched_plan_lean_order (GschedPlanner *planner)
{
  static void (*const orderings[]) (const GschedPlanner *, GschedIndices *) = { order_as_added, order_depth_first };
  guint64 least = count_excess (planner, &planner->order);

  for (gsize i = 0; least > 0 && i < G_N_ELEMENTS (orderings); i++)
    {
      GschedIndices order = { 0 };
      guint64 excess;

      orderings[i](planner, &order);
      excess = count_excess (planner, &order);
      if (excess < least)
        {
          least = excess;
          gsched_vector_clear (&planner->order);
          planner->order = order;
        }
      else
        gsched_vector_clear (&order);
    }
}
