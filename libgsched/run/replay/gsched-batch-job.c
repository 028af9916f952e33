/* Gives a queue the recordings of one batch when its turn comes, and reports its progress and its time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batch-job.h"

#include "run/replay/gsched-command-array.h"
#include "run/replay/gsched-learned-costs.h"
#include "run/replay/gsched-recording-cache.h"

typedef struct
{
  GschedJob job;
  GschedExecution *execution;
  GschedBatch *batch;
  gboolean is_timed;
  GschedCommandArray commands; /* only if it is timed */
  guint32 n_recordings;
  GschedRecording *recordings[]; /* by segment */
} BatchJob;

/* A profiled run passes the cache by: the backend records its commands afresh, with a timestamp around each. */
static GschedPrepareResult
prepare_profiled (BatchJob *self, GschedSubmission *submission, gboolean must_be_quick)
{
  if (must_be_quick)
    return GSCHED_PREPARE_TOO_SLOW;

  gsched_command_array_init (&self->commands, &self->execution->bindings, self->batch->first_step,
                             self->batch->n_steps);
  submission->list = self->commands.list;
  submission->timings = &self->execution->timings[self->batch->first_step];
  return GSCHED_PREPARE_DONE;
}

static GschedPrepareResult
batch_job_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  BatchJob *self = (BatchJob *) job;
  GschedExecution *execution = self->execution;
  GschedBatching *batching = execution->batching;

  if (self->is_timed)
    return prepare_profiled (self, submission, must_be_quick);

  /* If it has declined before, it goes on from the segment at which it stopped. */
  while (self->n_recordings < self->batch->n_segments)
    {
      GschedSegment *segment = &batching->segments.data[self->batch->first_segment + self->n_recordings];
      GschedPrepareResult result = gsched_recording_cache_get (batching, segment, &execution->bindings, must_be_quick,
                                                               &self->recordings[self->n_recordings], error);

      if (result != GSCHED_PREPARE_DONE)
        return result;
      self->n_recordings++;
    }

  submission->recordings = self->recordings;
  submission->n_recordings = self->n_recordings;
  return GSCHED_PREPARE_DONE;
}

static void
batch_job_advanced (GschedJob *job, guint32 n_commands)
{
  gsched_execution_report_steps (((BatchJob *) job)->execution, n_commands);
}

static void
batch_job_measured (GschedJob *job, double elapsed_us)
{
  BatchJob *self = (BatchJob *) job;

  gsched_learn_batch_time (self->batch, &self->execution->bindings, (float) MAX (elapsed_us, 1));

  /* A run has few batches, so each is worth telling of. A loop has any number. */
  if (job->whole != NULL)
    gsched_execution_report_steps (self->execution, self->batch->n_steps);
  else if (gsched_execution_count_steps (self->execution, self->batch->n_steps))
    gsched_notice_post (self->execution->notice);
}

static void
batch_job_ended (GschedJob *job, const GError *error)
{
  BatchJob *self = (BatchJob *) job;

  for (guint32 i = 0; i < self->n_recordings; i++)
    gsched_recording_unref (self->recordings[i]);
  gsched_command_array_clear (&self->commands);
  gsched_execution_unref (self->execution);
}

static const GschedJobClass batch_job_class = {
  .prepare = batch_job_prepare,
  .advanced = batch_job_advanced,
  .measured = batch_job_measured,
  .ended = batch_job_ended,
};

gpointer
gsched_batch_request_new_job (const GschedBatchRequest *request, const GschedJobClass *klass, gsize size)
{
  const GschedRunBindings *bindings = &request->execution->bindings;
  guint32 n_uses = 0;
  GschedJob *job;

  if (G_LIKELY (request->whole == NULL))
    return gsched_job_new (bindings->executable->engine->system, klass, size, request->batch->uses.len);

  if (request->batch->loop == GSCHED_NONE)
    n_uses = gsched_batch_count_dma_buf_uses (request->batch, bindings);
  job = gsched_job_new_part (request->whole, klass, size, n_uses);
  if (n_uses > 0)
    gsched_batch_add_dma_buf_uses (request->batch, bindings, job);
  return job;
}

GschedJob *
gsched_batch_job_new (const GschedBatchRequest *request)
{
  const GschedExecutable *executable = request->execution->bindings.executable;
  GschedBatch *batch = request->batch;
  guint queue = executable->schedule->chunks.data[batch->chunk].queue;
  gsize size = sizeof (BatchJob) + batch->n_segments * sizeof (GschedRecording *);
  BatchJob *self = gsched_batch_request_new_job (request, &batch_job_class, size);
  float expected_us = gsched_batch_get_expected_us (batch);

  self->execution = gsched_execution_ref (request->execution);
  self->batch = batch;
  self->is_timed = request->is_timed;
  self->job.runner = gsched_executable_get_device (executable, queue)->runner;
  self->job.queue = gsched_queue_kind (queue);
  self->job.cost_us = MAX (expected_us, 1);
  return &self->job;
}

void
gsched_batch_job_add_uses (GschedJob *job, const GschedBatchRequest *request, const GschedPortBinding *ports)
{
  const GschedExecution *execution = request->execution;
  const GschedExecutable *executable = execution->bindings.executable;
  const GschedBatch *batch = request->batch;

  GSCHED_EACH (relative, &batch->uses)
    {
      const GschedBaseAddress *address = &execution->bindings.addresses[relative->base];
      GschedResourceUse use = gsched_base_address_get_use (address, relative->offset, relative->size, relative->access);

      use.flags = relative->flags;
      if (use.access & GSCHED_ACCESS_WRITE)
        {
          guint32 port = executable->bases.data[relative->base].port;

          gsched_assert (port != GSCHED_NONE);
          use.flags |= GSCHED_USE_ANNOUNCED;
          if (ports[port].is_own)
            use.flags |= GSCHED_USE_OWN;
        }
      gsched_job_add_use (job, use);
    }

  /* A loop leaves the fences of dma-bufs to its parts, which are the submissions. */
  if (batch->loop != GSCHED_NONE)
    job->needs_fences = FALSE;
}

gboolean
gsched_batch_jobs_link (const GschedExecution *execution,
                        GschedJob *const *jobs,
                        const GschedBatch *first,
                        const GschedBatch *batch)
{
  const GschedBatching *batching = execution->batching;
  const GschedChunk *chunk = &execution->bindings.executable->schedule->chunks.data[batch->chunk];
  GschedJob *job = jobs[batch - first];

  /* The batches of one chunk run in turn. */
  if (batch > first && batch->first_step > chunk->first_step)
    {
      gsched_job_depend_on (job, jobs[batch - first - 1], GSCHED_EDGE_DATA);
      return TRUE;
    }

  /* The first of them waits for the chunks that the planner named. */
  GSCHED_EACH (index, &chunk->after)
    {
      const GschedBatch *earlier = &batching->batches.data[batching->last_batches[*index]];

      gsched_assert (first <= earlier && earlier < batch && earlier->depth == batch->depth);
      gsched_job_depend_on (job, jobs[earlier - first], GSCHED_EDGE_DATA);
    }
  return chunk->after.len > 0;
}
