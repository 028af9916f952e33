/* Analyses a problem with loops as a whole. The cost is linear in the uses times the depth, plus a visit to each
 * subrange of each use of a temporary that only one loop has.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-nesting.h"

#include "plan/gsched-subranges.h"

static gboolean
encloses (const GschedProblem *problem, guint32 level, guint32 node)
{
  return level == GSCHED_NONE || (level < node && node < gsched_problem_skip_node (problem, level));
}

static void
find_parents (GschedNesting *nesting, const GschedProblem *problem)
{
  guint32 level = GSCHED_NONE;

  for (guint32 node = 0; node < problem->nodes.len; node++)
    {
      while (!encloses (problem, level, node))
        level = nesting->parents[level];
      nesting->parents[node] = level;
      if (problem->nodes.data[node].n_inner > 0)
        level = node;
    }
}

typedef struct
{
  GschedNesting *nesting;
  const GschedProblem *problem;
  GschedLists writers;  /* by root, in order */
  guint32 *n_marked;    /* by root: how many of its first writers are known to be live */
  guint8 *is_wanted;    /* by node */
  GschedIndices queued; /* live nodes whose needs are not yet marked */
} Marker;

static void
mark (Marker *marker, guint32 node)
{
  for (; node != GSCHED_NONE && !marker->nesting->is_live[node]; node = marker->nesting->parents[node])
    {
      marker->nesting->is_live[node] = TRUE;
      gsched_vector_push (&marker->queued, node);
    }
}

/* Marks a node that is wanted for its own sake. For a loop, that is all of its body. */
static void
mark_wanted (Marker *marker, guint32 node)
{
  if (marker->is_wanted[node])
    return;
  marker->is_wanted[node] = TRUE;
  for (guint32 inner = node + 1; inner < gsched_problem_skip_node (marker->problem, node); inner++)
    {
      marker->nesting->is_kept[inner] = TRUE;
      mark (marker, inner);
    }
  mark (marker, node);
}

static void
mark_writers_before (Marker *marker, guint32 root, guint32 end)
{
  const GschedLists *writers = &marker->writers;

  for (guint32 at = writers->first[root] + marker->n_marked[root];
       at < writers->first[root + 1] && writers->list.data[at] < end; at++)
    {
      mark (marker, writers->list.data[at]);
      marker->n_marked[root]++;
    }
}

static void
mark_needs (Marker *marker, guint32 node)
{
  const GschedProblem *problem = marker->problem;
  const GschedNode *entry = &problem->nodes.data[node];
  guint32 end = node;

  /* A later round sees what comes after the node in any loop around it. */
  for (guint32 loop = marker->nesting->parents[node]; loop != GSCHED_NONE; loop = marker->nesting->parents[loop])
    end = gsched_problem_skip_node (problem, loop);
  GSCHED_EACH_USE (use, problem, node)
    if (use->size > 0 && gsched_use_needs_bytes (use))
      mark_writers_before (marker, use->root, end);

  for (guint32 i = 0; i < entry->n_after; i++)
    {
      guint32 earlier = problem->after.data[entry->first_after + i];

      if (!encloses (problem, earlier, node))
        mark_wanted (marker, earlier);
    }
}

/* Marks what results and side effects need, even through many rounds. It looks at whole roots and takes no write to
 * hide another, since the dependencies pass drops the rest within each level. */
static void
find_live_nodes (GschedNesting *nesting, const GschedProblem *problem)
{
  g_autofree guint32 *n_marked = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint8 *is_wanted = g_malloc0 (problem->nodes.len + 1);
  Marker marker = { .nesting = nesting, .problem = problem, .n_marked = n_marked, .is_wanted = is_wanted };
  GschedIndices pairs = { 0 };

  for (guint32 node = 0; node < problem->nodes.len; node++)
    GSCHED_EACH_USE (use, problem, node)
      if (use->size > 0 && (use->access & GSCHED_ACCESS_WRITE))
        gsched_pairs_add (&pairs, use->root, node);
  gsched_lists_from_pairs (&marker.writers, problem->roots.len, &pairs);

  for (guint32 root = 0; root < problem->roots.len; root++)
    if (problem->roots.data[root].role != GSCHED_ROLE_TEMPORARY)
      mark_writers_before (&marker, root, problem->nodes.len);
  for (guint32 node = 0; node < problem->nodes.len; node++)
    if (problem->nodes.data[node].side_effect)
      {
        mark_wanted (&marker, node);
        for (guint32 kept = node; kept != GSCHED_NONE; kept = nesting->parents[kept])
          nesting->is_kept[kept] = TRUE;
      }
  while (marker.queued.len > 0)
    mark_needs (&marker, marker.queued.data[--marker.queued.len]);

  gsched_lists_clear (&marker.writers);
  gsched_vector_clear (&marker.queued);
  gsched_vector_clear (&pairs);
}

/* Moves both ends of an edge out of their loops, until they are in one level. */
static void
lift_edge (GschedNesting *nesting, const GschedProblem *problem, guint32 earlier, guint32 later, GschedIndices *pairs)
{
  if (encloses (problem, earlier, later))
    return;
  for (; !encloses (problem, nesting->parents[earlier], later); earlier = nesting->parents[earlier])
    nesting->is_kept[earlier] = TRUE;
  while (nesting->parents[later] != nesting->parents[earlier])
    later = nesting->parents[later];
  gsched_pairs_add (pairs, later, earlier);
}

static void
lift_edges (GschedNesting *nesting, const GschedProblem *problem, const GschedIndices *live)
{
  GschedIndices pairs = { 0 };

  GSCHED_EACH (index, live)
    {
      const GschedNode *node = &problem->nodes.data[*index];

      for (guint32 i = 0; i < node->n_after; i++)
        lift_edge (nesting, problem, problem->after.data[node->first_after + i], *index, &pairs);
    }
  gsched_lists_from_pairs (&nesting->after, problem->nodes.len, &pairs);
  gsched_vector_clear (&pairs);
}

/* Sets each temporary's home to the innermost level around all of its uses. */
static void
find_common_levels (GschedNesting *nesting, const GschedProblem *problem, const GschedIndices *live)
{
  g_autofree guint8 *is_seen = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (node, live)
    GSCHED_EACH_USE (use, problem, *node)
      {
        guint32 *home = &nesting->homes[use->root];

        if (use->size == 0 || problem->roots.data[use->root].role != GSCHED_ROLE_TEMPORARY)
          continue;
        if (!is_seen[use->root])
          *home = nesting->parents[*node];
        is_seen[use->root] = TRUE;
        while (!encloses (problem, *home, *node))
          *home = nesting->parents[*home];
      }
}

/* A temporary of which a round may need a byte that it has not replaced is carried, through the outer loops' rounds
 * too. So its home is the outermost level. */
static void
find_carried_roots (GschedNesting *nesting, const GschedProblem *problem, const GschedIndices *live)
{
  g_autofree guint8 *is_local = g_malloc0 (problem->roots.len + 1);
  g_autofree guint32 *sure_until = NULL; /* by subrange: the nodes before this one are sure to find it replaced */
  GschedSubranges subranges;

  for (guint32 root = 0; root < problem->roots.len; root++)
    is_local[root] = nesting->homes[root] != GSCHED_NONE;
  gsched_subranges_init (&subranges, problem, live, is_local);
  sure_until = gsched_indices_new (subranges.subranges.len, 0);

  /* A node's needs come before its own writes. A write counts to the end of its loop, which may have no round. */
  GSCHED_EACH (node, live)
    for (guint replaces = 0; replaces < 2; replaces++)
      GSCHED_EACH_USE (use, problem, *node)
        {
          if (!is_local[use->root] || use->size == 0 || use->replaces != replaces)
            continue;
          GSCHED_EACH_SUBRANGE (subrange, &subranges, use->root, use->offset, use->offset + use->size)
            {
              guint32 *until = &sure_until[subrange - subranges.subranges.data];

              if (replaces)
                *until = MAX (*until, gsched_problem_skip_node (problem, nesting->parents[*node]));
              else if (gsched_use_needs_bytes (use) && *until <= *node)
                nesting->homes[use->root] = GSCHED_NONE;
            }
        }
  gsched_subranges_clear (&subranges);
}

static guint
find_cheapest_device (const GschedProblem *problem, const GschedMachineModel *model, guint32 node)
{
  const float *costs = &problem->costs.data[(gsize) node * model->n_devices];
  guint32 devices = problem->nodes.data[node].devices;
  guint best = GSCHED_LOWEST_BIT (devices);

  for (; devices != 0; devices &= devices - 1)
    if (costs[GSCHED_LOWEST_BIT (devices)] < costs[best])
      best = GSCHED_LOWEST_BIT (devices);
  return best;
}

/* A root is expected where its first kernel is fastest, or else where it lies before the run. */
static void
find_likely_devices (GschedNesting *nesting,
                     const GschedProblem *problem,
                     const GschedMachineModel *model,
                     const GschedIndices *live)
{
  for (guint32 root = 0; root < problem->roots.len; root++)
    if (problem->roots.data[root].resident != 0)
      nesting->likely_device[root] = GSCHED_LOWEST_BIT (problem->roots.data[root].resident);

  for (guint32 position = live->len; position-- > 0;)
    {
      guint32 node = live->data[position];

      if (problem->nodes.data[node].affinity != GSCHED_AFFINITY_NONE)
        continue;
      GSCHED_EACH_USE (use, problem, node)
        if (use->size > 0)
          nesting->likely_device[use->root] = find_cheapest_device (problem, model, node);
    }
}

void
gsched_nesting_init (GschedNesting *nesting, const GschedProblem *problem, const GschedMachineModel *model)
{
  GschedIndices live = { 0 };

  *nesting = (GschedNesting){
    .parents = gsched_indices_new (problem->nodes.len, GSCHED_NONE),
    .is_live = g_malloc0 (problem->nodes.len + 1),
    .is_kept = g_malloc0 (problem->nodes.len + 1),
    .homes = gsched_indices_new (problem->roots.len, GSCHED_NONE),
    .likely_device = gsched_indices_new (problem->roots.len, GSCHED_NONE),
  };
  find_parents (nesting, problem);
  find_live_nodes (nesting, problem);
  for (guint32 node = 0; node < problem->nodes.len; node++)
    if (nesting->is_live[node])
      {
        gsched_vector_push (&live, node);
        nesting->n_loops += problem->nodes.data[node].n_inner > 0;
      }

  lift_edges (nesting, problem, &live);
  find_common_levels (nesting, problem, &live);
  find_carried_roots (nesting, problem, &live);
  find_likely_devices (nesting, problem, model, &live);
  gsched_vector_clear (&live);
}

void
gsched_nesting_clear (GschedNesting *nesting)
{
  g_free (nesting->parents);
  g_free (nesting->is_live);
  g_free (nesting->is_kept);
  gsched_lists_clear (&nesting->after);
  g_free (nesting->homes);
  g_free (nesting->likely_device);
}
