/* Makes up a number of rounds from a loop's recordings, and gives those to a queue.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-rounds-job.h"

#include "run/replay/gsched-recording-cache.h"

typedef struct
{
  GschedJob job;
  GschedRoundsRequest request;
  double start_us;
  guint32 n_prepared_rounds;
  GSCHED_VECTOR (GschedRecording *) recordings; /* each with a reference */
} RoundsJob;

static GschedPrepareResult
append_recording (RoundsJob *self, GschedSegment *segment, guint32 n_times, gboolean must_be_quick, GError **error)
{
  GschedExecution *execution = self->request.execution;
  GschedRecording *recording;
  GschedPrepareResult result =
      gsched_recording_cache_get (execution->batching, segment, &execution->bindings, must_be_quick, &recording, error);

  if (result != GSCHED_PREPARE_DONE)
    return result;

  gsched_vector_push (&self->recordings, recording);
  for (guint32 i = 1; i < n_times; i++)
    gsched_vector_push (&self->recordings, gsched_recording_ref (recording));
  self->n_prepared_rounds += n_times * segment->n_rounds;
  return GSCHED_PREPARE_DONE;
}

static GschedPrepareResult
rounds_job_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  RoundsJob *self = (RoundsJob *) job;
  const GschedRoundsRequest *request = &self->request;
  const GschedLoop *loop = &request->execution->bindings.executable->loops.data[request->batch->loop];
  GschedLoopCache *cache = &request->execution->batching->loops[request->batch->loop];
  GschedPrepareResult result = GSCHED_PREPARE_DONE;

  /* If it has declined before, it goes on from the recording at which it stopped. */
  while (result == GSCHED_PREPARE_DONE && self->n_prepared_rounds < request->n_rounds)
    {
      guint32 n_left = request->n_rounds - self->n_prepared_rounds;
      GschedSegment *segment = gsched_loop_cache_find_unrolled (cache, n_left);

      result = append_recording (self, segment, n_left / segment->n_rounds, must_be_quick, error);
    }
  if (result == GSCHED_PREPARE_DONE && loop->readback_pool != NULL && job->runner->device != GSCHED_HOST)
    result = append_recording (self, &cache->readbacks[request->slot], 1, must_be_quick, error);
  if (result != GSCHED_PREPARE_DONE)
    return result;

  submission->recordings = self->recordings.data;
  submission->n_recordings = self->recordings.len;
  self->start_us = gsched_now_us ();
  return GSCHED_PREPARE_DONE;
}

static void
rounds_job_measured (GschedJob *job, double elapsed_us)
{
  RoundsJob *self = (RoundsJob *) job;

  if (self->request.n_rounds > 0)
    *self->request.elapsed_us = (float) elapsed_us;
}

static void
rounds_job_ended (GschedJob *job, const GError *error)
{
  RoundsJob *self = (RoundsJob *) job;

  /* The CPU's runner times only single commands. */
  if (error == NULL && job->runner->device == GSCHED_HOST)
    rounds_job_measured (job, gsched_now_us () - self->start_us);

  GSCHED_EACH (recording, &self->recordings)
    gsched_recording_unref (*recording);
  gsched_vector_clear (&self->recordings);
}

GschedJob *
gsched_rounds_job_new (GschedJob *loop_job, const GschedRoundsRequest *request, float cost_us)
{
  static const GschedJobClass rounds_job_class = {
    .prepare = rounds_job_prepare,
    .measured = rounds_job_measured,
    .ended = rounds_job_ended,
  };
  const GschedRunBindings *bindings = &request->execution->bindings;
  const GschedLoop *loop = &bindings->executable->loops.data[request->batch->loop];
  guint queue = request->n_rounds > 0 ? loop->stream_queue : gsched_loop_get_readback_queue (loop);
  guint32 n_uses = request->n_rounds > 0 ? gsched_batch_count_dma_buf_uses (request->batch, bindings) : 0;
  RoundsJob *self = gsched_job_new_part (loop_job, &rounds_job_class, sizeof (RoundsJob), n_uses);

  self->request = *request;
  self->job.runner = gsched_executable_get_device (bindings->executable, queue)->runner;
  self->job.queue = gsched_queue_kind (queue);
  self->job.cost_us = MAX (cost_us, 1);
  if (n_uses > 0)
    gsched_batch_add_dma_buf_uses (request->batch, bindings, &self->job);
  return &self->job;
}
