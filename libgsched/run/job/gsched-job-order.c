/* Adds the edges between jobs, and answers questions about them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-order.h"

#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-priority.h"

void
gsched_job_wait_on_gpu (GschedJob *job, const GschedJob *earlier, const GschedGpuPosition *position)
{
  GSCHED_LOCKED (&job->lock);

  gsched_assert (gsched_jobs_share_a_gpu (job, earlier));

  /* All of the earlier job's points, since it may still fail and leave its own unreached. */
  for (guint queue = 0; queue < GSCHED_N_QUEUE_KINDS; queue++)
    job->after.points[queue] = MAX (job->after.points[queue], position->points[queue]);
  if (job->queue == earlier->queue)
    job->after.serial = MAX (job->after.serial, position->serial);
}

static void
add_successor_locked (GschedJob *job, GschedEdge edge)
{
  guint32 count = gsched_job_count_successors (job);

  gsched_assert_locked (&job->lock);
  gsched_assert (!gsched_job_has_ended (job));

  /* A job that conflicts on several ranges comes here several times in a row. */
  if (count > 0)
    {
      GschedEdge *last = gsched_job_get_successor (job, count - 1);

      if (last->job == edge.job)
        {
          last->kind = MAX (last->kind, edge.kind);
          return;
        }
    }

  gsched_job_ref (edge.job);
  if (!edge.waits_on_gpu)
    gsched_job_hold (edge.job);
  if (count < GSCHED_JOB_OWN_EDGES)
    job->first_successors[count] = edge;
  else
    gsched_vector_push (&job->more_successors, edge);
  job->n_successors++;
}

static void
add_predecessor (GschedJob *job, GschedJob *earlier)
{
  guint32 count = gsched_job_count_predecessors (job);

  if (count == 0 || gsched_job_get_predecessor (job, count - 1) != earlier)
    {
      if (count < GSCHED_JOB_OWN_EDGES)
        job->first_predecessors[count] = gsched_job_ref (earlier);
      else
        gsched_vector_push (&job->more_predecessors, gsched_job_ref (earlier));
      job->n_predecessors++;
    }

  if (G_UNLIKELY (earlier->priority < job->priority))
    gsched_job_inherit_priority (earlier, job->priority);
}

void
gsched_job_depend_on (GschedJob *job, GschedJob *earlier, GschedEdgeKind kind)
{
  gboolean waits_on_gpu = FALSE;
  GschedGpuPosition position;

  gsched_assert (job != earlier && job->system == earlier->system);
  gsched_assert (job->n_blockers > 0);

  /* @earlier may end at any moment, so only what is seen under its lock is certain. */
  if (!gsched_job_has_ended (earlier))
    {
      GSCHED_LOCKED (&earlier->lock);
      gboolean needs_edge;

      waits_on_gpu = earlier->state == GSCHED_JOB_ISSUED && gsched_jobs_share_a_gpu (job, earlier);
      position = earlier->after;
      /* Where the GPU keeps the order, an edge is only for passing on a failure. */
      needs_edge = !waits_on_gpu || kind == GSCHED_EDGE_DATA;
      if (needs_edge && !gsched_job_has_ended (earlier))
        add_successor_locked (earlier, (GschedEdge){ .job = job, .kind = kind, .waits_on_gpu = waits_on_gpu });
    }

  if (!gsched_job_has_ended (earlier))
    add_predecessor (job, earlier);
  if (waits_on_gpu)
    gsched_job_wait_on_gpu (job, earlier, &position);
  if (kind == GSCHED_EDGE_DATA)
    gsched_job_set_error (job, earlier->error);
}

/* A conflict only orders. A failure travels with the bytes instead: see gsched-job-failure.h. */
static void
follow_conflict (gpointer job, gpointer earlier, guint64 written, gpointer data)
{
  gsched_job_depend_on (job, earlier, GSCHED_EDGE_ORDER);
}

static void
ref_job (gpointer job)
{
  gsched_job_ref (job);
}

static void
unref_job (gpointer job)
{
  gsched_job_unref (job);
}

static gboolean
job_has_ended (gpointer job)
{
  return gsched_job_has_ended (job);
}

static const GschedHazardClass job_hazards = {
  .follow = follow_conflict,
  .ref = ref_job,
  .unref = unref_job,
  .has_ended = job_has_ended,
};

void
gsched_resource_forget_jobs (GschedResource *resource)
{
  gsched_hazards_clear (&resource->hazards, &job_hazards);
}

void
gsched_job_add_use (GschedJob *job, GschedResourceUse use)
{
  GschedResource *resource = use.resource;

  gsched_assert_locked (&job->system->order_lock);
  gsched_assert (job->n_blockers > 0);
  gsched_assert (resource != NULL || use.size == 0);

  job->uses[job->n_uses++] = use;
  if (resource == NULL)
    return;

  gsched_resource_ref (resource);
  if (gsched_use_is_of_dma_buf (&use))
    job->needs_fences = TRUE;
  if (use.flags & GSCHED_USE_ANNOUNCED)
    gsched_pending_writes_begin (resource->pending_writes);

  /* Caches are flushed in whole units, so a use conflicts with its neighbours in those. */
  if (G_UNLIKELY (resource->coherence_bytes > 1) && use.size > 0)
    {
      guint64 slack = use.offset % resource->coherence_bytes;

      use.offset -= slack;
      use.size = gsched_align_up (slack + use.size, resource->coherence_bytes);
    }

  /* An argument that the kernel never accesses must still wait for its memory. */
  if (use.access == GSCHED_ACCESS_NONE)
    use.access = GSCHED_ACCESS_READ;
  gsched_hazards_access (&resource->hazards, &job_hazards, use.offset, use.size, use.access, job, NULL);
}

void
gsched_job_add_fenced_use (GschedJob *part, GschedResourceUse use)
{
  gsched_assert (part->whole != NULL && gsched_use_is_of_dma_buf (&use));

  use.flags = GSCHED_USE_UNCHECKED;
  part->uses[part->n_uses++] = use;
  part->needs_fences = TRUE;
  gsched_resource_ref (use.resource);
}

gboolean
gsched_job_feeds (GschedJob *earlier, const GschedJob *job)
{
  GSCHED_LOCKED (&earlier->lock);

  if (gsched_job_has_ended (earlier))
    return FALSE;

  for (guint32 i = 0; i < gsched_job_count_successors (earlier); i++)
    {
      const GschedEdge *edge = gsched_job_get_successor (earlier, i);

      if (edge->job == job && edge->kind == GSCHED_EDGE_DATA)
        return TRUE;
    }
  return FALSE;
}

gboolean
gsched_job_leads_to (GschedJob *job, const GschedJob *target)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (NULL, NULL, unref_job, NULL);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();

  g_ptr_array_add (stack, job);
  while (stack->len > 0 && !g_hash_table_contains (seen, target))
    {
      GschedJob *next = g_ptr_array_steal_index (stack, stack->len - 1);
      GSCHED_LOCKED (&next->lock);

      if (gsched_job_has_ended (next))
        continue;

      for (guint32 i = 0; i < gsched_job_count_successors (next); i++)
        {
          GschedJob *successor = gsched_job_get_successor (next, i)->job;

          if (g_hash_table_contains (seen, successor))
            continue;
          g_hash_table_add (seen, gsched_job_ref (successor));
          g_ptr_array_add (stack, successor);
        }
    }
  return job == target || g_hash_table_contains (seen, target);
}
