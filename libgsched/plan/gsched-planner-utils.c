/* The queries and edits that several passes need. gsched-planner.h describes each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-planner.h"

static int
compare_ranges (const void *first, const void *second)
{
  const GschedByteRange *a = first, *b = second;

  if (a->root != b->root)
    return GSCHED_COMPARE (a->root, b->root);
  return a->pool != b->pool ? GSCHED_COMPARE (a->pool, b->pool) : GSCHED_COMPARE (a->start, b->start);
}

void
gsched_problem_list_ranges (const GschedProblem *problem, guint32 node, GschedByteRanges *ranges)
{
  guint32 kept = 0;

  ranges->len = 0;
  GSCHED_EACH_USE (use, problem, node)
    if (use->size > 0 && use->image == 0)
      gsched_vector_push (ranges, gsched_use_range (use));
  if (ranges->len < 2)
    return;

  qsort (ranges->data, ranges->len, sizeof (GschedByteRange), compare_ranges);
  GSCHED_EACH (range, ranges)
    {
      GschedByteRange *last = kept > 0 ? &ranges->data[kept - 1] : NULL;

      if (last != NULL && last->root == range->root && last->pool == range->pool && range->start < last->end)
        last->end = MAX (last->end, range->end);
      else
        ranges->data[kept++] = *range;
    }
  ranges->len = kept;
}

gboolean
gsched_problem_repeats_image (const GschedProblem *problem, guint32 node, const GschedUse *use)
{
  gsched_assert (use->image != 0);
  for (const GschedUse *earlier = &problem->uses.data[problem->nodes.data[node].first_use]; earlier < use; earlier++)
    if (earlier->image == use->image && earlier->root == use->root && earlier->offset == use->offset &&
        earlier->pool == use->pool)
      return TRUE;
  return FALSE;
}

/* Estimates what each root takes of @device in a problem with images: its largest image, and its linear bytes unless
 * it is only ever a whole image there. */
static guint64 *
measure_roots (const GschedPlanner *planner, const GschedIndices *order, const guint8 *devices, guint device)
{
  const GschedProblem *problem = planner->problem;
  guint64 *bytes = g_new0 (guint64, problem->roots.len + 1);
  g_autofree guint8 *is_linear = g_malloc0 (problem->roots.len + 1);

  GSCHED_EACH (node, order)
    if (devices[*node] == device)
      GSCHED_EACH_USE (use, problem, *node)
        {
          if (use->image != 0)
            bytes[use->root] = MAX (bytes[use->root], gsched_planner_image_bytes (planner, use->image, device));
          if (use->image == 0 || use->size < problem->roots.data[use->root].bytes)
            is_linear[use->root] = TRUE;
        }
  for (guint32 root = 0; root < problem->roots.len; root++)
    if (is_linear[root])
      bytes[root] += problem->roots.data[root].bytes;
  return bytes;
}

guint64
gsched_planner_peak_live_bytes (const GschedPlanner *planner,
                                const GschedIndices *order,
                                const guint8 *devices,
                                guint device)
{
  const GschedProblem *problem = planner->problem;
  g_autofree guint64 *measured = problem->images.len > 0 ? measure_roots (planner, order, devices, device) : NULL;
  g_autofree guint32 *uses_left = gsched_indices_new (problem->roots.len, 0);
  g_autofree guint8 *is_allocated = g_malloc0 (problem->roots.len + 1);
  guint64 bound_bytes = 0; /* inputs, outputs and constants, which are live throughout */
  guint64 live = 0;        /* temporaries */
  guint64 peak = 0;

  GSCHED_EACH (node, order)
    if (devices[*node] == device)
      GSCHED_EACH_USE (use, problem, *node)
        uses_left[use->root]++;

  GSCHED_EACH (node, order)
    {
      guint64 freed = 0;

      if (devices[*node] != device)
        continue;
      GSCHED_EACH_USE (use, problem, *node)
        {
          const GschedRoot *root = &problem->roots.data[use->root];
          gboolean temporary = root->role == GSCHED_ROLE_TEMPORARY;
          guint64 bytes = measured != NULL ? measured[use->root] : root->bytes;

          if (!is_allocated[use->root] && temporary)
            live += bytes;
          else if (!is_allocated[use->root])
            bound_bytes += bytes;
          is_allocated[use->root] = TRUE;

          uses_left[use->root]--;
          if (uses_left[use->root] == 0 && temporary)
            freed += bytes;
        }
      peak = MAX (peak, live);
      live -= freed;
    }
  return bound_bytes + peak;
}

void
gsched_chunk_wait_for (GschedSchedule *schedule, GschedChunk *chunk, guint32 earlier)
{
  /* A queue ends its chunks in order, so the latest of each queue is enough. */
  GSCHED_EACH (known, &chunk->after)
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): it loses a vector's contents as that grows */
    if (schedule->chunks.data[*known].queue == schedule->chunks.data[earlier].queue)
      {
        *known = MAX (*known, earlier);
        return;
      }
  gsched_vector_push (&chunk->after, earlier);
}

void
gsched_planner_order_steps (GschedPlanner *planner, guint32 earlier, guint32 later)
{
  GschedSchedule *schedule = planner->schedule;
  const GschedStep *first = &schedule->steps.data[earlier];
  const GschedStep *second = &schedule->steps.data[later];

  if (first->queue != second->queue)
    {
      gsched_assert (first->chunk < second->chunk);
      gsched_chunk_wait_for (schedule, &schedule->chunks.data[second->chunk], first->chunk);
      return;
    }

  /* One queue runs its chunks in order, and a GPU has a barrier between layers. Only the CPU needs to be told. */
  gsched_assert (first->chunk < second->chunk || (first->chunk == second->chunk && first->layer < second->layer));
  if (first->chunk == second->chunk && !gsched_machine_model_is_layered (planner->model, first->queue))
    gsched_pairs_add (&planner->step_waits, later, earlier);
}

gboolean
gsched_planner_order_is_topological (const GschedPlanner *planner)
{
  g_autofree guint8 *is_done = g_malloc0 (planner->problem->nodes.len + 1);

  GSCHED_EACH (node, &planner->order)
    {
      GSCHED_EACH_IN (edge, &planner->predecessors, *node)
        if (!is_done[planner->predecessors.list.data[edge]])
          return FALSE;
      is_done[*node] = TRUE;
    }
  return TRUE;
}
