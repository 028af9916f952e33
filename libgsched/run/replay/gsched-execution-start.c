/* Starts a run in one transaction: chooses its batching, acquires its memory, and adds and links its jobs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-execution-start.h"

#include "run/memory/gsched-bounce.h"
#include "run/replay/gsched-execution-end.h"
#include "run/replay/gsched-loop-job.h"

void
gsched_execution_add_gate (GschedTransaction *transaction,
                           GschedExecution *execution,
                           const GschedRunRequest *request,
                           GschedJob *follower)
{
  execution->gate = gsched_job_ref (gsched_transaction_add_join (transaction));
  for (guint i = 0; i < request->n_after; i++)
    gsched_job_depend_on (execution->gate, request->after[i], GSCHED_EDGE_DATA);

  gsched_job_depend_on (follower, execution->gate, GSCHED_EDGE_DATA);
  if (transaction->copy_gate != NULL)
    gsched_job_depend_on (transaction->copy_gate, execution->gate, GSCHED_EDGE_DATA);
}

/* Adds the job of a batch that is in no loop to @jobs, which is by batch. */
static GschedJob *
add_batch_job (GschedTransaction *transaction,
               GschedExecution *execution,
               const GschedRunRequest *request,
               GschedJob **jobs,
               GschedBatch *batch)
{
  const GschedBatch *first = execution->batching->batches.data;
  GschedBatchRequest batch_request = { .execution = execution, .batch = batch, .is_timed = request->is_profiled };
  GschedJob *job = gsched_transaction_add (transaction, gsched_step_job_new (&batch_request));

  job->group = request->group != NULL ? request->group : &execution->group;
  gsched_batch_job_add_uses (job, &batch_request, request->ports);
  jobs[batch - first] = job;
  if (gsched_batch_jobs_link (execution, jobs, first, batch))
    return job;

  /* If it follows no other, it waits for the caller's events, and for the run before, which may still use the arenas.
   */
  if (execution->gate != NULL)
    gsched_job_depend_on (job, execution->gate, GSCHED_EDGE_DATA);
  GSCHED_EACH (earlier, &execution->replayer->last_jobs)
    gsched_job_depend_on (job, *earlier, GSCHED_EDGE_ORDER);
  return job;
}

/* Returns the end job, which is still held. */
static GschedJob *
add_jobs (GschedTransaction *transaction, GschedExecution *execution, const GschedRunRequest *request)
{
  GschedReplayer *replayer = execution->replayer;
  GschedBatch *batches = execution->batching->batches.data;
  guint32 n_batches = execution->batching->batches.len;
  g_autofree GschedJob **jobs = gsched_new0 (GschedJob *, n_batches + 1);
  GschedJob *end_job = gsched_execution_new_end_job (execution, transaction->priority);

  if (request->n_after > 0)
    gsched_execution_add_gate (transaction, execution, request, end_job);
  if (G_UNLIKELY (execution->batching->n_loops > 0))
    execution->n_steps = gsched_batching_count_steps (execution->batching, &execution->bindings, NULL);
  for (guint32 index = 0; index < n_batches; index += 1 + batches[index].n_inner)
    {
      GschedJob *job = add_batch_job (transaction, execution, request, jobs, &batches[index]);

      gsched_job_depend_on (end_job, job, GSCHED_EDGE_DATA);
    }

  /* Copies back over shared memory join the run's group, so that a withdrawn run makes none. */
  transaction->group = &execution->group;
  if (request->addresses == NULL)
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

/* Acquires the run's memory and adds its jobs. Returns the end job, which is still held, or NULL. */
static GschedJob *
add_run (GschedTransaction *transaction, GschedExecution *execution, const GschedRunRequest *request, GError **error)
{
  if (G_UNLIKELY (request->builder.add != NULL))
    return request->builder.add (transaction, execution, request->builder.data, error);

  /* A tile comes with its memory. */
  if (request->addresses != NULL)
    return add_jobs (transaction, execution, request);

  if (!gsched_run_bindings_acquire (transaction, &execution->bindings, request->ports, error))
    {
      gsched_replayer_discard_idle_arenas (transaction, execution->replayer);
      return NULL;
    }
  return add_jobs (transaction, execution, request);
}

/* @bounces and @bounce_gate may be NULL. */
static GschedExecution *
try_start (GschedReplayer *replayer,
           const GschedRunRequest *request,
           const GschedBounces *bounces,
           GschedJob *bounce_gate,
           GError **error)
{
  g_autoptr (GschedExecution) execution = gsched_execution_new (replayer, request);
  g_autoptr (GschedJob) end_job = NULL;
  GschedBatching *stale = NULL;
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, replayer->executable->engine->system, request->priority);
  if (G_UNLIKELY (request->guard.check != NULL) && !request->guard.check (request->guard.data, error))
    {
      gsched_transaction_end (&transaction);
      return NULL;
    }
  if (gsched_batching_is_stale (replayer->batching))
    {
      stale = replayer->batching;
      replayer->batching = gsched_batching_new (replayer->executable, execution->bindings.data, stale);
    }
  execution->batching = gsched_batching_ref (replayer->batching);
  end_job = add_run (&transaction, execution, request, error);

  /* This releases the batches' jobs. Freeing recordings calls the driver, so it comes after the order lock. */
  gsched_transaction_end (&transaction);
  g_clear_pointer (&stale, gsched_batching_unref);
  if (end_job == NULL)
    return NULL;

  /* The run ends only when its results are in the caller's buffers. */
  if (bounces != NULL)
    gsched_bounces_copy_back (bounces, &execution->group, end_job);
  if (bounce_gate != NULL)
    execution->bounce_gate = gsched_job_ref (bounce_gate);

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
  GschedJob *gate;
  GschedExecution *execution;
} Attempt;

static gboolean
attempt_start (gpointer data, const GschedBounces *bounces, GError **error)
{
  Attempt *attempt = data;

  attempt->execution = try_start (attempt->replayer, attempt->request, bounces, attempt->gate, error);
  return attempt->execution != NULL;
}

static GschedJob *
new_bounce_gate (GschedJobSystem *system, const GschedRunRequest *request)
{
  GschedTransaction transaction;
  GschedJob *gate;

  gsched_transaction_begin (&transaction, system, request->priority);
  gate = gsched_job_ref (gsched_transaction_add_join (&transaction));
  for (guint i = 0; i < request->n_after; i++)
    gsched_job_depend_on (gate, request->after[i], GSCHED_EDGE_DATA);
  gsched_transaction_end (&transaction);
  return gate;
}

/* @cause is as for gsched_run_on_bounce_buffers(). */
static GschedExecution *
start_with_bounce_buffers (GschedReplayer *replayer,
                           const GschedRunRequest *request,
                           const GError *cause,
                           GError **error)
{
  const GschedProgram *program = replayer->executable->program;
  g_autofree GschedBounceCandidate *candidates = g_new (GschedBounceCandidate, program->ports.len + 1);
  g_autoptr (GschedJob) gate = new_bounce_gate (replayer->executable->engine->system, request);
  g_autoptr (GError) refusal = NULL;
  Attempt attempt = { .replayer = replayer, .request = request, .gate = gate };
  GschedBounceRequest bounce_request = {
    .candidates = candidates,
    .count = program->ports.len,
    .priority = request->priority,
    .gate = gate,
    .attempt = attempt_start,
    .data = &attempt,
  };

  for (guint32 port = 0; port < program->ports.len; port++)
    candidates[port] = (GschedBounceCandidate){
      .extent = &request->ports[port].extent,
      .is_written = program->ports.data[port].is_written,
    };
  if (gsched_run_on_bounce_buffers (&bounce_request, cause, &refusal))
    return attempt.execution;

  /* Copies that were made for it must not hold the caller's buffers until its events end. */
  gsched_job_abandon (gate, refusal);
  gsched_propagate_copy (error, refusal);
  return NULL;
}

GschedExecution *
gsched_execution_start (GschedReplayer *replayer, const GschedRunRequest *request, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GschedExecution *execution;

  for (guint32 port = 0; port < replayer->executable->program->ports.len; port++)
    if (G_UNLIKELY (gsched_extent_is_strided (request->ports[port].extent)))
      return start_with_bounce_buffers (replayer, request, NULL, error);

  execution = try_start (replayer, request, NULL, NULL, &cause);
  if (execution != NULL)
    return execution;
  return start_with_bounce_buffers (replayer, request, cause, error);
}
