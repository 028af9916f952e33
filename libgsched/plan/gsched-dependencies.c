/* Finds the edges between nodes from the bytes that they use, and drops work whose result nobody uses.
 *
 * The cost is that of the interval maps: near-linear in the number of uses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"
#include "plan/gsched-passes.h"

typedef struct
{
  GschedPlanner *planner;
  const GschedUse *use; /* the one being added */
  guint32 first_edge;   /* of the node being added */
  guint32 *edge_from;   /* by node: the last edge that left it */
} Linker;

static void
add_edge (Linker *linker, guint32 earlier, guint64 bytes)
{
  GschedPlanner *planner = linker->planner;
  guint32 *edge = &linker->edge_from[earlier];

  if (*edge == GSCHED_NONE || *edge < linker->first_edge)
    {
      *edge = planner->predecessors.list.len;
      gsched_vector_push (&planner->predecessors.list, earlier);
      gsched_vector_push (&planner->edge_bytes, 0);
    }
  planner->edge_bytes.data[*edge] += bytes;
}

static void
follow (gpointer user, gpointer earlier, guint64 written, gpointer data)
{
  Linker *linker = data;

  add_edge (linker, (const GschedNode *) earlier - linker->planner->problem->nodes.data,
            gsched_use_needs_bytes (linker->use) ? written : 0);
}

static const GschedHazardClass node_hazards = { .follow = follow };

static void
link_node (Linker *linker, GschedHazards *hazards, guint32 index)
{
  const GschedProblem *problem = linker->planner->problem;
  GschedNode *node = &problem->nodes.data[index];

  /* Reads come first, lest the node's own write hide the write that it reads. */
  for (guint replaces = 0; replaces < 2; replaces++)
    GSCHED_EACH_USE (use, problem, index)
      {
        linker->use = use;
        if (use->replaces == replaces)
          gsched_hazards_access (&hazards[use->root], &node_hazards, use->offset, use->size, use->access, node, linker);
      }
  for (guint32 i = 0; i < node->n_after; i++)
    add_edge (linker, problem->after.data[node->first_after + i], 0);
}

/* Links the nodes of @planner->order, and marks in @wanted the last writers of what outlives the run. */
static void
link_nodes (GschedPlanner *planner, guint8 *wanted)
{
  const GschedProblem *problem = planner->problem;
  g_autofree GschedHazards *hazards = g_new0 (GschedHazards, problem->roots.len + 1);
  g_autofree guint32 *edge_from = gsched_indices_new (problem->nodes.len, GSCHED_NONE);
  Linker linker = { .planner = planner, .edge_from = edge_from };
  guint32 position = 0;

  gsched_lists_clear (&planner->predecessors);
  planner->edge_bytes.len = 0;
  planner->predecessors.first = gsched_indices_new (problem->nodes.len, 0);
  for (guint32 node = 0; node < problem->nodes.len; node++)
    {
      if (position < planner->order.len && planner->order.data[position] == node)
        {
          link_node (&linker, hazards, node);
          position++;
        }
      linker.first_edge = planner->predecessors.first[node + 1] = planner->predecessors.list.len;
    }

  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      GSCHED_EACH (span, &hazards[root])
        if (span->writer != NULL && problem->roots.data[root].role != GSCHED_ROLE_TEMPORARY)
          wanted[(const GschedNode *) span->writer - problem->nodes.data] = TRUE;
      gsched_hazards_clear (&hazards[root], &node_hazards);
    }
}

/* Whatever feeds a wanted node, or is named in its "after", is wanted too. */
static void
spread_wants (const GschedPlanner *planner, guint8 *wanted)
{
  const GschedProblem *problem = planner->problem;

  for (guint32 index = problem->nodes.len; index-- > 0;)
    {
      const GschedNode *node = &problem->nodes.data[index];

      wanted[index] |= node->side_effect;
      if (!wanted[index])
        continue;
      GSCHED_EACH_IN (edge, &planner->predecessors, index)
        wanted[planner->predecessors.list.data[edge]] |= planner->edge_bytes.data[edge] > 0;
      for (guint32 i = 0; i < node->n_after; i++)
        wanted[problem->after.data[node->first_after + i]] = TRUE;
    }
}

void
gsched_plan_dependencies (GschedPlanner *planner)
{
  guint32 n_nodes = planner->problem->nodes.len;
  g_autofree guint8 *wanted = g_malloc0 (n_nodes + 1);

  for (guint32 node = 0; node < n_nodes; node++)
    gsched_vector_push (&planner->order, node);
  link_nodes (planner, wanted);
  spread_wants (planner, wanted);

  planner->order.len = 0;
  for (guint32 node = 0; node < n_nodes; node++)
    if (wanted[node])
      gsched_vector_push (&planner->order, node);
  /* A dropped writer may have stood between two nodes that still conflict. */
  if (planner->order.len < n_nodes)
    link_nodes (planner, wanted);
}
