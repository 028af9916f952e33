/* Keeps what the runs of one executable have in common.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-replayer.h"

GschedReplayer *
gsched_replayer_new (GschedEngine *engine,
                     GschedProgram *program,
                     GschedSchedule *schedule,
                     const guint8 *data,
                     GCancellable *cancellable,
                     GError **error)
{
  GschedExecutable *executable = gsched_executable_new (engine, program, schedule, cancellable, error);
  GschedReplayer *replayer;

  if (executable == NULL)
    return NULL;

  replayer = gsched_refcounted_new (GschedReplayer);
  replayer->executable = executable;
  replayer->batching = gsched_batching_new (executable, data, NULL);
  return replayer;
}

GschedReplayer *
gsched_replayer_ref (GschedReplayer *replayer)
{
  return gsched_refcounted_ref (replayer);
}

static void
replayer_clear (gpointer data)
{
  GschedReplayer *replayer = data;

  /* A child of fork() must not call the parent's drivers. */
  if (!gsched_engine_check_process (replayer->executable->engine, NULL))
    return;

  gsched_assert (replayer->n_running == 0);

  gsched_batching_unref (replayer->batching);
  g_clear_pointer (&replayer->last_end_job, gsched_job_unref);
  gsched_jobs_clear (&replayer->last_jobs);
  gsched_executable_free (replayer->executable);
}

void
gsched_replayer_unref (GschedReplayer *replayer)
{
  gsched_refcounted_unref (replayer, replayer_clear);
}

static void
forget_last_jobs (GschedReplayer *replayer)
{
  GSCHED_EACH (job, &replayer->last_jobs)
    gsched_job_unref (*job);
  replayer->last_jobs.len = 0;
}

void
gsched_replayer_follow (GschedReplayer *replayer, const GschedReplayer *other)
{
  GSCHED_LOCKED (&replayer->executable->engine->system->order_lock);

  gsched_assert (replayer != other);

  forget_last_jobs (replayer);
  GSCHED_EACH (job, &other->last_jobs)
    gsched_vector_push (&replayer->last_jobs, gsched_job_ref (*job));
  g_clear_pointer (&replayer->last_end_job, gsched_job_unref);
  if (other->last_end_job != NULL)
    replayer->last_end_job = gsched_job_ref (other->last_end_job);
}

void
gsched_replayer_add_run_locked (GschedReplayer *replayer, GschedJob *const *jobs, guint32 n_jobs, GschedJob *end_job)
{
  gboolean has_job[GSCHED_MAX_DEVICES * GSCHED_N_QUEUE_KINDS] = { 0 };

  gsched_assert_locked (&end_job->system->order_lock);

  /* A run with no work leaves the next to follow the one before. */
  if (n_jobs > 0)
    forget_last_jobs (replayer);
  for (guint32 index = n_jobs; index-- > 0;)
    {
      guint32 chunk = replayer->batching->batches.data[index].chunk;
      guint queue = replayer->executable->schedule->chunks.data[chunk].queue;

      if (jobs[index] == NULL)
        continue;
      if (!has_job[queue])
        gsched_vector_push (&replayer->last_jobs, gsched_job_ref (jobs[index]));
      has_job[queue] = TRUE;
    }

  g_clear_pointer (&replayer->last_end_job, gsched_job_unref);
  replayer->last_end_job = gsched_job_ref (end_job);
  replayer->n_running++;
}

void
gsched_replayer_discard_idle_arenas (GschedTransaction *transaction, GschedReplayer *replayer)
{
  const GschedExecutable *executable = replayer->executable;

  if (replayer->n_running > 0)
    return;
  for (guint32 index = 0; index < executable->bases.len && executable->bases.data[index].arena != NULL; index++)
    gsched_storage_discard (transaction, executable->bases.data[index].arena);
}
