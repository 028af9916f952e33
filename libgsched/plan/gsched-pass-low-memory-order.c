/* Reorders the nodes so that fewer bytes are live at once. It runs only after an attempt has overflowed a pool.
 *
 * Three orders compete: the one from placement, the one that the nodes were added in, and a depth-first one. The
 * first that exceeds the devices' memory least wins.
 *
 * Reads:    order, predecessors, devices, reasons
 * Produces: order, which is still topological
 * Cost:     linear in the uses and edges, for each device
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

/* A post-order from each node that has no successor, so that a value is made just before its first use. */
static void
order_depth_first (const GschedPlanner *planner, GschedIndices *order)
{
  const GschedLists *predecessors = &planner->predecessors;
  guint32 n_nodes = planner->problem->nodes.len;
  g_autofree guint32 *next_edge = gsched_indices_new (n_nodes, GSCHED_NONE); /* GSCHED_NONE until it is visited */
  g_autofree guint8 *has_successor = g_malloc0 (n_nodes + 1);
  GschedIndices stack = { 0 };

  GSCHED_EACH (earlier, &predecessors->list)
    has_successor[*earlier] = TRUE;
  for (guint32 sink = 0; sink < n_nodes; sink++)
    {
      if (has_successor[sink] || planner->reasons[sink] == GSCHED_REASON_DROPPED)
        continue;

      gsched_vector_push (&stack, sink);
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

/* The bytes by which @order exceeds the devices' memory, summed over the devices. */
static guint64
count_excess (const GschedPlanner *planner, const GschedIndices *order)
{
  guint64 excess = 0;

  for (guint device = 0; device < planner->model->n_devices; device++)
    {
      guint64 peak = gsched_planner_peak_live_bytes (planner, order, planner->devices, device);

      excess += peak - MIN (peak, planner->model->devices[device].memory_bytes);
    }
  return excess;
}

void
gsched_pass_low_memory_order (GschedPlanner *planner)
{
  static void (*const orderings[]) (const GschedPlanner *, GschedIndices *) = { order_as_added, order_depth_first };
  guint64 least = count_excess (planner, &planner->order);

  for (gsize i = 0; least > 0 && i < G_N_ELEMENTS (orderings); i++)
    {
      GschedIndices order = { 0 };
      guint64 excess;

      orderings[i](planner, &order);
      excess = count_excess (planner, &order);
      gsched_assert (order.len == planner->order.len);
      if (excess < least)
        {
          least = excess;
          gsched_vector_clear (&planner->order);
          planner->order = order;
        }
      else
        gsched_vector_clear (&order);
    }
  gsched_assert (gsched_planner_order_is_topological (planner));
}
