/* Counts a tracker's operations by looking at the unfinished ones, so that statistics cost nothing until they are asked
 * for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-counts.h"

/* The edges from a ticket job, over the job that joins a transfer, to its copies. */
#define TRANSFER_DEPTH 2

/* A job that only waits counts as executing if a predecessor within @depth edges is. */
static gboolean
is_executing (GschedJob *job, guint depth)
{
  g_auto (GschedJobs) predecessors = { 0 };

  if (job->runner != NULL || depth == 0)
    return !gsched_job_has_ended (job) && (job->has_started || job->state == GSCHED_JOB_ISSUED);

  gsched_job_list_predecessors (job, &predecessors);
  GSCHED_EACH (earlier, &predecessors)
    if (is_executing (*earlier, depth - 1))
      return TRUE;
  return FALSE;
}

static void
add_stream (GHashTable *streams, GschedJob *job)
{
  GSCHED_LOCKED (&job->lock);

  if (job->stream != NULL)
    g_hash_table_add (streams, job->stream);
}

GschedCounts
gsched_count_operations (GschedTracker *tracker)
{
  const GschedTicketTable *tickets = &tracker->tickets;
  g_autoptr (GHashTable) busy_streams = g_hash_table_new (NULL, NULL);
  GSCHED_LOCKED (&tracker->engine->system->order_lock);
  GschedCounts counts = { .scheduled = tickets->next - tickets->first };

  GSCHED_EACH (failure, &tickets->failures)
    counts.failed += failure->last - failure->first + 1;

  for (guint32 i = tickets->first_row; i < tickets->rows.len; i++)
    {
      GschedTicketJob *ticket_job = tickets->rows.data[i].ticket_job;
      GschedJob *job = &ticket_job->job;

      if (gsched_job_has_ended (job))
        {
          counts.failed += job->error != NULL;
        }
      else if (is_executing (job, ticket_job->is_transfer ? TRANSFER_DEPTH : 0))
        {
          counts.executing++;
          add_stream (busy_streams, job);
        }
      else
        {
          counts.pending++;
        }
    }

  counts.completed = counts.scheduled - counts.pending - counts.executing - counts.failed;
  counts.busy_streams = g_hash_table_size (busy_streams);
  counts.submissions = gsched_tracker_count_submissions (tracker);
  counts.mean_scheduling_us = tracker->scheduling_us / (double) MAX (tracker->n_timed, 1);
  return counts;
}
