/* Runs jobs on the CPU's backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-cpu-queue.h"

#include "device/cpu/gsched-cpu.h"
#include "run/job/gsched-job-failure.h"
#include "run/job/gsched-job-states.h"
#include "run/job/gsched-stream.h"

typedef struct
{
  GschedRunner runner;
  GschedBackend *backend;
} CpuQueue;

/* One job's submission. The last three are for a job that describes one command. */
typedef struct
{
  GschedSubmission submission;
  GschedJob *job;
  GschedTiming timing;
  GschedCommand command;
  GschedRegion regions[];
} CpuSubmission;

static void run_jobs (GschedJob *job);

static GschedBackend *
get_backend (const GschedRunner *runner)
{
  gsched_assert (runner->device == GSCHED_HOST);

  return ((const CpuQueue *) runner)->backend;
}

GschedJob *
gsched_submission_get_job (GschedSubmission *submission)
{
  return ((CpuSubmission *) submission)->job;
}

static gboolean
submission_is_cancelled (GschedSubmission *submission)
{
  return gsched_job_is_cancelled (gsched_submission_get_job (submission));
}

static void
submission_advanced (GschedSubmission *submission, guint32 n_commands)
{
  GschedJob *job = gsched_submission_get_job (submission);

  job->klass->advanced (job, n_commands);
}

/* Returns the job that has its stream next, or NULL. */
static GschedJob *
end_job (GschedJob *job, const GError *error)
{
  GschedJob *next = NULL;

  /* The stream is left first, so that a successor finds it free. */
  if (job->stream != NULL)
    next = gsched_stream_leave (job->stream);
  gsched_job_end (job, error);
  return next;
}

static void
submission_done (GschedSubmission *submission, const GError *error)
{
  CpuSubmission *self = (CpuSubmission *) submission;
  GschedJob *job = self->job;

  if (error == NULL && submission->timings == &self->timing)
    job->klass->measured (job, self->timing.end_us - self->timing.start_us);
  g_free (self);
  run_jobs (end_job (job, error));
}

static void
describe (CpuSubmission *self)
{
  GschedJob *job = self->job;

  for (guint32 i = 0; i < job->n_uses; i++)
    self->regions[i] = gsched_use_get_region (&job->uses[i], GSCHED_HOST);
  self->command = (GschedCommand){ .n_regions = job->n_uses, .regions = self->regions };
  job->klass->describe (job, &self->command);

  self->submission.list = (GschedCommandList){ .commands = &self->command, .count = 1 };
  self->submission.has_started = &job->has_started;
  if (job->klass->measured != NULL)
    self->submission.timings = &self->timing;
}

static gboolean
fill_in (CpuSubmission *self, GError **error)
{
  GschedJob *job = self->job;

  if (job->klass->describe == NULL)
    return job->klass->prepare (job, &self->submission, FALSE, error) == GSCHED_PREPARE_DONE;
  describe (self);
  return TRUE;
}

static CpuSubmission *
submission_new (GschedJob *job)
{
  guint32 n_regions = job->klass->describe != NULL ? job->n_uses : 0;
  CpuSubmission *self = g_malloc (sizeof (CpuSubmission) + n_regions * sizeof (GschedRegion));

  self->job = job;
  self->submission = (GschedSubmission){
    .priority = &job->priority,
    .done = submission_done,
    .is_cancelled = submission_is_cancelled,
    .advanced = job->klass->advanced != NULL ? submission_advanced : NULL,
  };
  return self;
}

static gboolean
submit (GschedJob *job, GError **error)
{
  GschedBackend *backend = get_backend (job->runner);
  CpuSubmission *self = submission_new (job);

  if (fill_in (self, error))
    {
      gsched_job_set_may_have_run (job, TRUE);
      if (backend->klass->submit (backend, &self->submission, error))
        return TRUE;
      gsched_job_set_may_have_run (job, FALSE);
    }
  g_free (self);
  return FALSE;
}

/* Submits @job, which has its stream or is NULL. If it fails at once, the next of its stream goes in its place. */
static void
run_jobs (GschedJob *job)
{
  while (job != NULL)
    {
      g_autoptr (GError) error = NULL;

      if (gsched_job_begin (job) && submit (job, &error))
        return;
      job = end_job (job, error);
    }
}

static void
start_job (GschedTask *task)
{
  GschedJob *job = GSCHED_CONTAINER_OF (task, GschedJob, task);

  if (job->stream != NULL && !gsched_stream_enter (job->stream, job))
    return;
  run_jobs (job);
}

void
gsched_cpu_queue_run_inline (GschedJob *job)
{
  CpuSubmission *self;

  gsched_assert (job->stream != NULL && job->klass->describe != NULL && !job->needs_fences);

  if (!gsched_stream_enter (job->stream, job))
    return;
  if (!gsched_job_begin (job))
    {
      run_jobs (end_job (job, NULL));
      return;
    }

  self = submission_new (job);
  describe (self);
  gsched_job_set_may_have_run (job, TRUE);
  gsched_cpu_run_inline (get_backend (job->runner), &self->submission);
}

static void
cpu_queue_enqueue (GschedRunner *runner, GschedJob *job)
{
  /* Starting an eager kernel takes locks and an allocation, and using a dma-buf syncs caches. The user's thread leaves
   * both to a worker. */
  gboolean is_costly = job->stream != NULL || job->needs_fences;

  job->task.run = start_job;
  if (is_costly && !gsched_thread_is_ours () && gsched_cpu_defer (get_backend (runner), &job->task))
    return;
  start_job (&job->task);
}

static void
cpu_queue_reprioritize (GschedRunner *runner)
{
  gsched_cpu_reprioritize (get_backend (runner));
}

GschedRunner *
gsched_cpu_queue_new (GschedBackend *backend)
{
  static const GschedRunnerClass cpu_class = { .enqueue = cpu_queue_enqueue, .reprioritize = cpu_queue_reprioritize };
  CpuQueue *self = g_new0 (CpuQueue, 1);

  self->runner.klass = &cpu_class;
  self->runner.device = GSCHED_HOST;
  self->backend = backend;
  return &self->runner;
}
