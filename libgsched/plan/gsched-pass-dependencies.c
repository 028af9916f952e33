/* Finds the edges between nodes from the bytes that they use, and eliminates dead nodes.
 *
 * A node follows each earlier one that it conflicts with (read after write, write after read, write after write),
 * and each that its "after" names. A node is live if it has a side effect, writes the final value of a root that
 * outlives the run, or feeds a live node.
 *
 * Reads:    the problem
 * Produces: order (the live nodes, as added), predecessors, edge_bytes
 * Cost:     that of the interval maps in base/gsched-hazards.h, near-linear in the number of uses
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"
#include "plan/gsched-planner.h"

typedef struct
{
  GschedPlanner *planner;
  const GschedUse *use; /* the one being added */
  guint32 first_edge;   /* of the node being added */
  guint32 *edge_from;   /* by node: the last edge that left it */
} DependencyPass;

/* Adds an edge from @earlier to the node being added, or more bytes to the one that is there. */
static void
add_edge (DependencyPass *pass, guint32 earlier, guint64 bytes)
{
  GschedPlanner *planner = pass->planner;
  guint32 *edge = &pass->edge_from[earlier];

  if (*edge == GSCHED_NONE || *edge < pass->first_edge)
    {
      *edge = planner->predecessors.list.len;
      gsched_vector_push (&planner->predecessors.list, earlier);
      gsched_vector_push (&planner->edge_bytes, 0);
    }
  planner->edge_bytes.data[*edge] += bytes;
}

static void
on_conflict (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  DependencyPass *pass = data;

  add_edge (pass, (const GschedNode *) earlier - pass->planner->problem->nodes.data,
            gsched_use_needs_bytes (pass->use) ? written : 0);
}

static const GschedHazardClass node_hazards = { .follow = on_conflict };

static void
add_edges_to (DependencyPass *pass, GschedHazards *hazards, guint32 index)
{
  const GschedProblem *problem = pass->planner->problem;
  GschedNode *node = &problem->nodes.data[index];

  /* Reads come first, lest the node's own write hide the write that it reads. */
  for (guint replaces = 0; replaces < 2; replaces++)
    GSCHED_EACH_USE (use, problem, index)
      {
        pass->use = use;
        if (use->replaces == replaces)
          gsched_hazards_access (&hazards[use->root], &node_hazards, use->offset, use->size, use->access, node, pass);
      }
  for (guint32 i = 0; i < node->n_after; i++)
    add_edge (pass, problem->after.data[node->first_after + i], 0);
}

typedef struct
{
  const GschedNode *nodes;
  guint8 *is_live;
} LiveNodes;

static void
mark_live (gpointer node, gpointer data)
{
  const LiveNodes *live = data;

  live->is_live[(const GschedNode *) node - live->nodes] = TRUE;
}

/* Finds the edges among the nodes of @planner->order, and marks the last writers of what outlives the run as live. */
static void
find_edges (GschedPlanner *planner, guint8 *is_live)
{
  const GschedProblem *problem = planner->problem;
  g_autofree GschedHazards *hazards = g_new0 (GschedHazards, problem->roots.len + 1);
  g_autofree guint32 *edge_from = gsched_indices_new (problem->nodes.len, GSCHED_NONE);
  DependencyPass pass = { .planner = planner, .edge_from = edge_from };
  LiveNodes live = { .nodes = problem->nodes.data, .is_live = is_live };
  guint32 position = 0;

  gsched_lists_clear (&planner->predecessors);
  planner->edge_bytes.len = 0;
  planner->predecessors.first = gsched_indices_new (problem->nodes.len, 0);

  /* The lists are by node, so one that was dropped gets an empty list. */
  for (guint32 node = 0; node < problem->nodes.len; node++)
    {
      if (position < planner->order.len && planner->order.data[position] == node)
        {
          add_edges_to (&pass, hazards, node);
          /* A run is to stop at the first NaN, so no node overtakes another. */
          if ((problem->debug & GSCHED_DEBUG_NAN) && position > 0)
            add_edge (&pass, planner->order.data[position - 1], 0);
          position++;
        }
      planner->predecessors.first[node + 1] = planner->predecessors.list.len;
      pass.first_edge = planner->predecessors.list.len;
    }

  /* What is left in the maps is each byte's last writer. */
  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      if (problem->roots.data[root].role != GSCHED_ROLE_TEMPORARY)
        gsched_hazards_foreach_writer (&hazards[root], mark_live, &live);
      gsched_hazards_clear (&hazards[root], &node_hazards);
    }
}

/* Whatever feeds a live node, or is named in its "after", is live too. Edges point forwards, so one sweep backwards
 * does. */
static void
propagate_liveness (const GschedPlanner *planner, guint8 *is_live)
{
  const GschedProblem *problem = planner->problem;

  for (guint32 index = problem->nodes.len; index-- > 0;)
    {
      const GschedNode *node = &problem->nodes.data[index];

      is_live[index] |= node->side_effect;
      if (!is_live[index])
        continue;
      GSCHED_EACH_IN (edge, &planner->predecessors, index)
        is_live[planner->predecessors.list.data[edge]] |= planner->edge_bytes.data[edge] > 0;
      for (guint32 i = 0; i < node->n_after; i++)
        is_live[problem->after.data[node->first_after + i]] = TRUE;
    }
}

void
gsched_pass_dependencies (GschedPlanner *planner)
{
  guint32 n_nodes = planner->problem->nodes.len;
  g_autofree guint8 *is_live = g_malloc0 (n_nodes + 1);

  gsched_assert (planner->order.len == 0);

  for (guint32 node = 0; node < n_nodes; node++)
    gsched_vector_push (&planner->order, node);
  find_edges (planner, is_live);
  propagate_liveness (planner, is_live);

  planner->order.len = 0;
  for (guint32 node = 0; node < n_nodes; node++)
    if (is_live[node])
      gsched_vector_push (&planner->order, node);

  /* A dropped writer may have stood between two nodes that still conflict. */
  if (planner->order.len < n_nodes)
    find_edges (planner, is_live);

  gsched_assert (planner->edge_bytes.len == planner->predecessors.list.len);
  gsched_assert (gsched_planner_order_is_topological (planner));
}
