/* Starts a run in one transaction: chooses its batching, acquires its memory, and adds and links its jobs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-execution-start.h"

#include "run/memory/gsched-bounce.h"
#include "run/replay/gsched-batch-job.h"
#include "run/replay/gsched-execution-end.h"

static void
add_gate (GschedTransaction *transaction,
          GschedExecution *execution,
          const GschedRunRequest *request,
          GschedJob *end_job)
{
  execution->gate = gsched_job_ref (gsched_transaction_add_join (transaction));
  for (guint i = 0; i < request->n_after; i++)
    gsched_job_depend_on (execution->gate, request->after[i], GSCHED_EDGE_DATA);

  gsched_job_depend_on (end_job, execution->gate, GSCHED_EDGE_DATA);
  if (transaction->copy_gate != NULL)
    gsched_job_depend_on (transaction->copy_gate, execution->gate, GSCHED_EDGE_DATA);
}

/* Adds the edges that lead to the job of one batch. @jobs has those of the batches up to @index. */
static void
link_batch (GschedExecution *execution, GschedJob *const *jobs, guint32 index)
{
  const GschedBatching *batching = execution->batching;
  const GschedBatch *batch = &batching->batches.data[index];
  const GschedChunk *chunk = &execution->bindings.executable->schedule->chunks.data[batch->chunk];

  /* The batches of one chunk run in turn. */
  if (index > 0 && batch->first_step > chunk->first_step)
    {
      gsched_job_depend_on (jobs[index], jobs[index - 1], GSCHED_EDGE_DATA);
      return;
    }

  /* The first of them waits for the chunks that the planner named. */
  GSCHED_EACH (earlier, &chunk->after)
    {
      gsched_assert (batching->last_batches[*earlier] < index);
      gsched_job_depend_on (jobs[index], jobs[batching->last_batches[*earlier]], GSCHED_EDGE_DATA);
    }
  if (chunk->after.len > 0)
    return;

  /* If there are none, it waits for the caller's events, and for the run before, which may still use the arenas. */
  if (execution->gate != NULL)
    gsched_job_depend_on (jobs[index], execution->gate, GSCHED_EDGE_DATA);
  GSCHED_EACH (earlier, &execution->replayer->last_jobs)
    gsched_job_depend_on (jobs[index], *earlier, GSCHED_EDGE_ORDER);
}

/* Returns the end job, which is still held. */
static GschedJob *
add_jobs (GschedTransaction *transaction, GschedExecution *execution, const GschedRunRequest *request)
{
  GschedReplayer *replayer = execution->replayer;
  guint32 n_batches = execution->batching->batches.len;
  g_autofree GschedJob **jobs = gsched_new0 (GschedJob *, n_batches + 1);
  GschedJob *end_job = gsched_execution_new_end_job (execution, transaction->priority);

  if (request->n_after > 0)
    add_gate (transaction, execution, request, end_job);
  for (guint32 index = 0; index < n_batches; index++)
    {
      jobs[index] =
          gsched_batch_job_add (transaction, execution, request->ports, &execution->batching->batches.data[index]);
      link_batch (execution, jobs, index);
      gsched_job_depend_on (end_job, jobs[index], GSCHED_EDGE_DATA);
    }

  /* Copies back over shared memory join the run's group, so that a withdrawn run makes none. */
  transaction->group = &execution->group;
  gsched_run_bindings_commit (transaction, &execution->bindings, request->ports, end_job);
  transaction->group = NULL;

  /* The runs of one plan end in order. */
  if (replayer->last_end_job != NULL)
    gsched_job_depend_on (end_job, replayer->last_end_job, GSCHED_EDGE_ORDER);
  gsched_replayer_add_run_locked (replayer, jobs, n_batches, end_job);

  execution->result = gsched_job_ref (gsched_transaction_add_join (transaction));
  gsched_job_depend_on (execution->result, end_job, GSCHED_EDGE_DATA);
  return end_job;
}

static GschedExecution *
try_start (GschedReplayer *replayer, const GschedRunRequest *request, GError **error)
{
  g_autoptr (GschedExecution) execution = gsched_execution_new (replayer, request);
  g_autoptr (GschedJob) end_job = NULL;
  GschedBatching *stale = NULL;
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, replayer->executable->engine->system, request->priority);
  if (gsched_batching_is_stale (replayer->batching))
    {
      stale = replayer->batching;
      replayer->batching = gsched_batching_new (replayer->executable, execution->bindings.data, stale);
    }
  execution->batching = gsched_batching_ref (replayer->batching);

  if (gsched_run_bindings_acquire (&transaction, &execution->bindings, request->ports, error))
    end_job = add_jobs (&transaction, execution, request);
  else
    gsched_replayer_discard_idle_arenas (&transaction, replayer);

  /* This releases the batches' jobs. Freeing recordings calls the driver, so it comes after the order lock. */
  gsched_transaction_end (&transaction);
  g_clear_pointer (&stale, gsched_batching_unref);
  if (end_job == NULL)
    return NULL;

  /* The end job disconnects the handler, so it is held until there is one. */
  if (request->cancellable != NULL)
    gsched_execution_watch_cancellable (execution, request->cancellable);
  gsched_job_release (end_job, NULL);
  return g_steal_pointer (&execution);
}

typedef struct
{
  GschedReplayer *replayer;
  const GschedRunRequest *request;
  GschedExecution *execution;
} Retry;

static gboolean
attempt_retry (gpointer data, GError **error)
{
  Retry *retry = data;

  retry->execution = try_start (retry->replayer, retry->request, error);
  return retry->execution != NULL;
}

static GschedExecution *
start_with_bounce_buffers (GschedReplayer *replayer,
                           const GschedRunRequest *request,
                           const GError *cause,
                           GError **error)
{
  const GschedProgram *program = replayer->executable->program;
  g_autofree GschedBounceCandidate *candidates = g_new (GschedBounceCandidate, program->ports.len + 1);
  Retry retry = { .replayer = replayer, .request = request };

  for (guint32 port = 0; port < program->ports.len; port++)
    candidates[port] = (GschedBounceCandidate){
      .extent = &request->ports[port].extent,
      .is_written = program->ports.data[port].is_written,
    };
  GSCHED_EACH (base, &replayer->executable->bases)
    if (base->image != NULL)
      candidates[base->port].is_image = TRUE;

  /* The driver may refuse the memory for a copy back after the run has started. */
  if (!gsched_retry_with_bounce_buffers (candidates, program->ports.len, request->priority, attempt_retry, &retry, NULL,
                                         cause, error))
    g_clear_pointer (&retry.execution, gsched_execution_unref);
  return retry.execution;
}

GschedExecution *
gsched_execution_start (GschedReplayer *replayer, const GschedRunRequest *request, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GschedExecution *execution = try_start (replayer, request, &cause);

  if (execution != NULL)
    return execution;
  return start_with_bounce_buffers (replayer, request, cause, error);
}
