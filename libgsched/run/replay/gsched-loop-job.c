/* Issues the bursts of a loop, and ends it when its count is reached, its flag has fallen or a round has failed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-loop-job.h"

#include "run/job/gsched-job-failure.h"
#include "run/replay/gsched-loop-commands.h"
#include "run/replay/gsched-rounds-job.h"

/* Time alone is no safe limit, since rounds may get slower at once. So a burst also has at most this many commands:
 * 10 ms of small kernels on an H200, and an eighth of that for a body that is known to be uneven. */
#define MAX_BURST_COMMANDS 4096
#define MAX_UNEVEN_BURST_COMMANDS 512

typedef struct
{
  GschedJob job;

  /* These never change once it has started. */
  GschedBatchRequest request;
  const GschedLoop *loop;
  GschedLoopCache *cache;
  double steps_per_round; /* for progress */
  double start_us;

  GschedLock lock; /* guards the rest. It is taken before any job's */
  GschedPace pace;
  GschedJob *bursts[GSCHED_BURSTS_IN_FLIGHT]; /* by slot; NULL where none is in flight */
  GschedJob *last_issued;                     /* in a stream on a GPU, what the next burst follows there */
  gboolean has_stopped;
  guint64 n_rounds; /* that are known to have run */
} LoopJob;

/* A job that waits for all jobs of one burst. */
typedef struct
{
  GschedJob job;
  guint slot;
  guint64 first_round;
  guint32 n_rounds;
  gboolean is_unrolled;
  float elapsed_us; /* if it is */
} Burst;

static void advance_and_unlock (LoopJob *self);

/* When a burst ends */

/* How long the body's batches took when they last ran, or are estimated to. */
static float
sum_batch_times (const LoopJob *self)
{
  const GschedBatching *batching = self->request.execution->batching;
  const GschedBatch *past = gsched_batching_skip (batching, self->request.batch);
  float sum_us = 0;

  for (const GschedBatch *batch = self->request.batch + 1; batch < past; batch++)
    sum_us += gsched_batch_get_expected_us (batch);
  return MAX (sum_us, 1);
}

static void
note_burst_locked (LoopJob *self, const Burst *burst, const GschedLoopState *state)
{
  guint32 n_run = state->n_rounds - MIN (burst->first_round, state->n_rounds);

  gsched_assert_locked (&self->lock);

  /* Two threads may see two bursts end, and come here in either order. */
  self->n_rounds = MAX (self->n_rounds, state->n_rounds);
  if (!state->is_running)
    self->has_stopped = TRUE;

  if (burst->is_unrolled)
    gsched_pace_measure (&self->pace, n_run, burst->elapsed_us, !state->is_running);
  else if (gsched_loop_streams_on_gpu (self->loop))
    gsched_pace_measure (&self->pace, 1, sum_batch_times (self), FALSE);
}

static void
burst_ended (GschedJob *job, const GError *error)
{
  const Burst *burst = (Burst *) job;
  LoopJob *self = (LoopJob *) job->whole;
  GschedExecution *execution = self->request.execution;
  GschedLoopState state = { .is_running = TRUE, .n_rounds = burst->first_round + burst->n_rounds };
  g_autoptr (GError) read_error = NULL;

  if (error == NULL && self->loop->may_stop)
    gsched_loop_read_state (self->loop, &execution->bindings, burst->slot, &state, &read_error);
  gsched_job_set_error (&self->job, error != NULL ? error : read_error);

  /* The jobs of batches have counted their own steps. */
  if (error == NULL && burst->is_unrolled)
    gsched_execution_report_steps (execution, burst->n_rounds * self->steps_per_round);

  gsched_lock (&self->lock);
  self->bursts[burst->slot] = NULL;
  if (self->job.error == NULL)
    note_burst_locked (self, burst, &state);
  advance_and_unlock (self);
}

/* Issuing a burst */

/* Makes a job that waits for no other of its burst follow what came before that on the GPU. */
static void
follow_earlier_bursts (LoopJob *self, GschedJob *job)
{
  if (self->last_issued != NULL)
    gsched_job_depend_on (job, self->last_issued, GSCHED_EDGE_DATA);
  else if (self->job.runner != NULL)
    gsched_job_wait_on_gpu (job, &self->job, &self->job.after);
}

static GschedJob *
new_rounds_job (LoopJob *self, Burst *burst, guint32 n_rounds)
{
  GschedRoundsRequest request = {
    .execution = self->request.execution,
    .batch = self->request.batch,
    .n_rounds = n_rounds,
    .slot = burst->slot,
    .elapsed_us = &burst->elapsed_us,
  };

  return gsched_rounds_job_new (&self->job, &request, (float) n_rounds * self->pace.round_us);
}

/* Appends the jobs of one round to @jobs. */
static void
add_batch_jobs (LoopJob *self, const Burst *burst, GschedJobs *jobs)
{
  const GschedExecution *execution = self->request.execution;
  GschedBatch *first = self->request.batch + 1;
  const GschedBatch *past = gsched_batching_skip (execution->batching, self->request.batch);
  g_autofree GschedJob **by_batch = g_new (GschedJob *, past - first);
  GschedBatchRequest request = {
    .execution = self->request.execution,
    .whole = &self->job,
    .is_timed = self->request.is_timed && burst->first_round == 0,
  };

  for (request.batch = first; request.batch < past;
       request.batch = gsched_batching_skip (execution->batching, request.batch))
    {
      GschedJob *job = gsched_step_job_new (&request);

      by_batch[request.batch - first] = job;
      if (!gsched_batch_jobs_link (execution, by_batch, first, request.batch))
        follow_earlier_bursts (self, job);
      gsched_vector_push (jobs, job);
    }
}

/* Appends the jobs that do the burst's work to @jobs. In a stream the last of them follows all the others. */
static void
add_work (LoopJob *self, Burst *burst, GschedJobs *jobs)
{
  guint32 first = jobs->len;
  GschedJob *readback;

  if (burst->is_unrolled)
    {
      gsched_vector_push (jobs, new_rounds_job (self, burst, burst->n_rounds));
      follow_earlier_bursts (self, jobs->data[first]);
    }
  else
    add_batch_jobs (self, burst, jobs);

  /* Unrolled rounds on a GPU copy the state in their own submission. */
  if (self->loop->readback_pool == NULL || (burst->is_unrolled && gsched_loop_streams_on_gpu (self->loop)))
    return;

  readback = new_rounds_job (self, burst, 0);
  for (guint32 i = first; i < jobs->len; i++)
    gsched_job_depend_on (readback, jobs->data[i], GSCHED_EDGE_DATA);
  gsched_vector_push (jobs, readback);
}

static gboolean
should_unroll (const LoopJob *self)
{
  const GschedLoop *loop = self->loop;
  float worst_us = MAX (self->pace.round_us, loop->is_uneven ? loop->planned_us : 0);

  if (self->cache->n_unrolled == 0 || (self->request.is_timed && self->pace.n_issued == 0))
    return FALSE;

  /* A GPU cannot be stopped within a submission, so a long round goes in batches. */
  return !gsched_loop_streams_on_gpu (loop) || worst_us <= GSCHED_BURST_US;
}

/* 0 if no burst should be issued now. */
static guint32
choose_rounds (const LoopJob *self, gboolean is_busy)
{
  gboolean is_over = self->has_stopped || self->job.error != NULL;
  guint32 n_rounds;

  if (is_over || (is_busy && !gsched_loop_streams_on_gpu (self->loop)))
    return 0;

  n_rounds = gsched_pace_choose (&self->pace, is_busy);
  if (n_rounds == 0 || !should_unroll (self))
    return MIN (n_rounds, 1);
  if (gsched_loop_streams_on_gpu (self->loop))
    return n_rounds;
  return gsched_loop_cache_find_unrolled (self->cache, n_rounds)->n_rounds;
}

/* Appends the jobs of a new burst to @jobs, each with a reference and its hold. */
static void
add_burst_locked (LoopJob *self, guint slot, guint32 n_rounds, GschedJobs *jobs)
{
  static const GschedJobClass burst_class = { .ended = burst_ended };
  Burst *burst = gsched_job_new_part (&self->job, &burst_class, sizeof (Burst), 0);
  guint32 first = jobs->len;
  GschedJob *last = NULL;

  gsched_assert_locked (&self->lock);

  burst->slot = slot;
  burst->first_round = self->pace.n_issued;
  burst->n_rounds = n_rounds;
  burst->is_unrolled = should_unroll (self);
  add_work (self, burst, jobs);
  for (guint32 i = first; i < jobs->len; i++)
    {
      last = jobs->data[i];
      gsched_job_depend_on (&burst->job, last, GSCHED_EDGE_DATA);
    }

  if (gsched_loop_streams_on_gpu (self->loop))
    {
      g_clear_pointer (&self->last_issued, gsched_job_unref);
      self->last_issued = gsched_job_ref (last);
    }
  self->pace.n_issued += n_rounds;
  self->bursts[slot] = &burst->job;
  gsched_vector_push (jobs, &burst->job);
}

static gboolean
is_busy_locked (const LoopJob *self)
{
  gsched_assert_locked (&self->lock);

  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    if (self->bursts[slot] != NULL)
      return TRUE;
  return FALSE;
}

/* Issues what bursts there is room for, or ends the loop if none is left. The loop's job may be gone afterwards. */
static void
advance_and_unlock (LoopJob *self)
{
  g_auto (GschedJobs) jobs = { 0 };
  gboolean has_finished;

  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    {
      guint32 n_rounds;

      if (self->bursts[slot] != NULL)
        continue;
      n_rounds = choose_rounds (self, is_busy_locked (self));
      if (n_rounds > 0)
        add_burst_locked (self, slot, n_rounds, &jobs);
    }
  has_finished = !is_busy_locked (self);
  gsched_unlock (&self->lock);

  GSCHED_EACH (job, &jobs)
    gsched_job_release (*job, NULL);
  if (has_finished)
    gsched_job_end (&self->job, NULL);
}

/* The loop's own job */

static guint32
find_max_rounds (const GschedLoop *loop)
{
  float by_plan;

  if (!loop->is_uneven)
    return MAX (MAX_BURST_COMMANDS / loop->n_steps, 1);

  /* The measured rounds may have skipped the work that the next ones do. */
  by_plan = MIN (GSCHED_BURST_US / MAX (loop->planned_us, 1), MAX_UNEVEN_BURST_COMMANDS / (float) loop->n_steps);
  return (guint32) MAX (by_plan, 1);
}

static gboolean
has_work (const LoopJob *self)
{
  return self->pace.count > 0 && self->steps_per_round > 0;
}

static void
loop_job_start (GschedJob *job)
{
  LoopJob *self = (LoopJob *) job;
  float round_us = self->cache->round_us;

  self->start_us = gsched_now_us ();

  /* Rounds that hold only empty loops would keep this thread, which may be the user's, for all of the count. */
  if (!has_work (self))
    {
      self->pace.n_issued = self->n_rounds = self->pace.count;
      self->steps_per_round = 0;
      gsched_job_end (job, NULL);
      return;
    }

  gsched_job_set_may_have_run (job, TRUE);
  gsched_lock (&self->lock);
  self->pace.may_stop = self->loop->may_stop;
  self->pace.n_expected = self->cache->n_expected;
  self->pace.max_rounds = find_max_rounds (self->loop);
  self->pace.round_us = round_us > 0 ? round_us : sum_batch_times (self);
  advance_and_unlock (self);
}

/* On a GPU it takes its turn in the queue, so that it starts as soon as the work before it is submitted. */
static GschedPrepareResult
loop_job_prepare (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error)
{
  loop_job_start (job);
  return GSCHED_PREPARE_STARTED;
}

static void
loop_job_list_parts (GschedJob *job, GschedJobs *parts)
{
  LoopJob *self = (LoopJob *) job;
  GSCHED_LOCKED (&self->lock);

  for (guint slot = 0; slot < GSCHED_BURSTS_IN_FLIGHT; slot++)
    if (self->bursts[slot] != NULL)
      gsched_vector_push (parts, gsched_job_ref (self->bursts[slot]));
}

static void
note_success (LoopJob *self)
{
  GschedExecution *execution = self->request.execution;
  guint32 step = self->loop->step;

  if (has_work (self))
    {
      self->cache->round_us = self->pace.round_us;
      self->cache->n_expected = self->n_rounds + 1;
    }
  if (execution->n_rounds != NULL)
    execution->n_rounds[step] += self->n_rounds;
  if (self->request.is_timed)
    execution->timings[step] = (GschedTiming){ .start_us = self->start_us, .end_us = gsched_now_us () };

  /* The rounds that turned out not to be needed count as ended. */
  if (self->pace.n_issued < self->pace.count)
    gsched_execution_report_steps (execution,
                                   (double) (self->pace.count - self->pace.n_issued) * self->steps_per_round);
}

static void
loop_job_ended (GschedJob *job, const GError *error)
{
  LoopJob *self = (LoopJob *) job;

  if (error == NULL)
    note_success (self);
  g_clear_pointer (&self->last_issued, gsched_job_unref);
  gsched_execution_unref (self->request.execution);
}

static GschedJob *
loop_job_new (const GschedBatchRequest *request)
{
  static const GschedJobClass loop_job_class = {
    .start = loop_job_start,
    .prepare = loop_job_prepare,
    .list_parts = loop_job_list_parts,
    .ended = loop_job_ended,
  };
  GschedExecution *execution = gsched_execution_ref (request->execution);
  const GschedExecutable *executable = execution->bindings.executable;
  const GschedLoop *loop = &executable->loops.data[request->batch->loop];
  LoopJob *self = gsched_batch_request_new_job (request, &loop_job_class, sizeof (LoopJob));

  self->request = *request;
  self->loop = loop;
  self->cache = &execution->batching->loops[request->batch->loop];
  self->pace.count = gsched_loop_get_count (loop, execution->bindings.data);
  self->steps_per_round = gsched_batching_count_steps (execution->batching, &execution->bindings, request->batch);

  /* A timed loop starts only when the work before it has ended, since its time is taken on the host. */
  if (gsched_loop_streams_on_gpu (loop) && has_work (self) && !request->is_timed)
    {
      self->job.runner = gsched_executable_get_device (executable, loop->stream_queue)->runner;
      self->job.queue = GSCHED_QUEUE_COMPUTE;
    }
  return &self->job;
}

GschedJob *
gsched_step_job_new (const GschedBatchRequest *request)
{
  if (G_UNLIKELY (request->batch->loop != GSCHED_NONE))
    return loop_job_new (request);
  return gsched_batch_job_new (request);
}
