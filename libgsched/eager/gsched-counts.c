/* Takes a ledger's statistics by looking at its unfinished operations, so that they cost nothing until they are asked
 * for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-tracker.h"

/* From an entry, over the job that stands for a transfer, to its copies. */
#define TRANSFER_DEPTH 2

guint64
gsched_engine_count_submissions (GschedEngine *engine)
{
  guint64 count = 0;

  for (guint unit = 0; unit < engine->devices->count; unit++)
    if (gsched_engine_get_device (engine, unit)->backend != NULL)
      count += gsched_engine_get_device (engine, unit)->backend->n_submissions;
  return count;
}

static gboolean
is_executing (GschedJob *job, guint depth)
{
  GschedJobs earlier = { 0 };
  gboolean found = FALSE;

  if (job->runner != NULL || depth == 0)
    return !gsched_job_has_ended (job) && (job->has_started || job->state == GSCHED_JOB_ISSUED);

  gsched_job_list_predecessors (job, &earlier);
  GSCHED_EACH (other, &earlier)
    {
      found = found || is_executing (*other, depth - 1);
      gsched_job_unref (*other);
    }
  gsched_vector_clear (&earlier);
  return found;
}

static void
note_stream (GschedJob *job, GHashTable *streams)
{
  GSCHED_LOCKED (&job->lock);

  if (job->stream != NULL)
    g_hash_table_add (streams, job->stream);
}

void
gsched_tracker_count (GschedTracker *ledger, GschedCounts *counts)
{
  g_autoptr (GHashTable) streams = g_hash_table_new (NULL, NULL);
  GSCHED_LOCKED (&ledger->engine->system->order_lock);

  *counts = (GschedCounts){ .scheduled = ledger->next_ticket - ledger->first_ticket };
  GSCHED_EACH (failure, &ledger->failures)
    counts->failed += failure->last - failure->first + 1;
  for (guint32 i = ledger->first_listed; i < ledger->listings.len; i++)
    {
      const GschedListing *listing = &ledger->listings.data[i];
      GschedJob *job = &listing->entry->job;

      if (gsched_job_has_ended (job))
        counts->failed += job->error != NULL;
      else if (!is_executing (job, listing->entry->moves_bytes ? TRANSFER_DEPTH : 0))
        counts->pending++;
      else
        {
          counts->executing++;
          note_stream (job, streams);
        }
    }

  counts->completed = counts->scheduled - counts->pending - counts->executing - counts->failed;
  counts->busy_streams = g_hash_table_size (streams);
  counts->submissions = gsched_engine_count_submissions (ledger->engine) - ledger->earlier_submissions;
  counts->mean_scheduling_us = ledger->scheduling_us / (double) MAX (ledger->n_timed, 1);
}
