/* Gives a queue the recordings of one batch when its turn comes, and reports its progress and its time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batch-job.h"

#include "run/replay/gsched-command-array.h"
#include "run/replay/gsched-learned-costs.h"
#include "run/replay/gsched-recording-cache.h"

/* Waking the context's thread takes a worker as long as a hundred small kernels. */
#define PROGRESS_INTERVAL_US 2000

typedef struct
{
  GschedJob job;
  GschedExecution *execution;
  GschedBatch *batch;
  GschedCommandArray commands; /* only in a profiled run */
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

  if (execution->timings != NULL)
    return prepare_profiled (self, submission, must_be_quick);

  /* If it has declined before, it goes on from the segment at which it stopped. */
  while (self->n_recordings < self->batch->n_segments)
    {
      GschedSegment *segment = &batching->segments.data[self->batch->first_segment + self->n_recordings];
      gboolean is_quick;
      GschedRecording *recording = gsched_recording_cache_find (batching, segment, &execution->bindings, &is_quick);

      if (recording == NULL)
        {
          if (must_be_quick && !is_quick)
            return GSCHED_PREPARE_TOO_SLOW;
          recording = gsched_recording_cache_record (batching, segment, &execution->bindings, error);
          if (recording == NULL)
            return GSCHED_PREPARE_FAILED;
        }
      self->recordings[self->n_recordings++] = recording;
    }

  submission->recordings = self->recordings;
  submission->n_recordings = self->n_recordings;
  return GSCHED_PREPARE_DONE;
}

/* Returns whether any step is left. The progress of the last one is told with the run's end. */
static gboolean
count_ended_steps (GschedExecution *execution, guint32 count)
{
  guint32 n_ended = atomic_fetch_add (&execution->n_ended_steps, count) + count;

  return n_ended < execution->bindings.executable->schedule->steps.len;
}

static void
batch_job_advanced (GschedJob *job, guint32 n_commands)
{
  GschedExecution *execution = ((BatchJob *) job)->execution;
  double now_us = gsched_now_us ();
  gboolean has_more = count_ended_steps (execution, n_commands);

  if (!has_more || now_us < execution->last_progress_us + PROGRESS_INTERVAL_US)
    return;
  execution->last_progress_us = now_us;
  gsched_notice_post (execution->notice);
}

static void
batch_job_measured (GschedJob *job, double elapsed_us)
{
  BatchJob *self = (BatchJob *) job;

  gsched_learn_batch_time (self->batch, &self->execution->bindings, (float) MAX (elapsed_us, 1));
  if (count_ended_steps (self->execution, self->batch->n_steps))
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

GschedJob *
gsched_batch_job_add (GschedTransaction *transaction,
                      GschedExecution *execution,
                      const GschedPortBinding *ports,
                      GschedBatch *batch)
{
  const GschedExecutable *executable = execution->bindings.executable;
  guint queue = executable->schedule->chunks.data[batch->chunk].queue;
  gsize size = sizeof (BatchJob) + batch->n_segments * sizeof (GschedRecording *);
  BatchJob *self = gsched_transaction_add_job (transaction, &batch_job_class, size, batch->uses.len);
  float expected_us = gsched_batch_get_expected_us (batch);

  self->execution = gsched_execution_ref (execution);
  self->batch = batch;
  self->job.runner = gsched_executable_get_device (executable, queue)->runner;
  self->job.queue = gsched_queue_kind (queue);
  self->job.cost_us = MAX (expected_us, 1);
  self->job.group = &execution->group;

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
      gsched_job_add_use (&self->job, use);
    }
  return &self->job;
}
