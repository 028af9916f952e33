/* Runs jobs on the CPU's backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-cpu-queue.h"

#include "device/cpu/gsched-cpu.h"
#include "run/memory/gsched-shared-memory.h"
#include "run/queue/gsched-stream.h"

typedef struct
{
  GschedSubmission submission;
  GschedJob *job;
  GschedTiming timing;
  GschedCommand command;
  GschedRegion regions[];
} Errand;

static void run_in_turn (GschedJob *job);

GschedJob *
gsched_submission_get_job (GschedSubmission *submission)
{
  return ((Errand *) submission)->job;
}

static gboolean
errand_is_cancelled (GschedSubmission *submission)
{
  return gsched_job_is_cancelled (gsched_submission_get_job (submission));
}

static void
errand_advanced (GschedSubmission *submission, guint32 n_commands)
{
  GschedJob *job = gsched_submission_get_job (submission);

  job->klass->advanced (job, n_commands);
}

/* Returns the job that has its stream next. The stream is freed first, so that a successor finds it so. */
static GschedJob *
end (GschedJob *job, const GError *error)
{
  GschedJob *next = job->stream != NULL ? gsched_stream_leave (job->stream) : NULL;

  gsched_job_end (job, error);
  return next;
}

static void
errand_done (GschedSubmission *submission, const GError *error)
{
  Errand *errand = (Errand *) submission;
  GschedJob *job = errand->job;

  if (error == NULL && submission->timings == &errand->timing)
    job->klass->measured (job, errand->timing.end_us - errand->timing.start_us);
  g_free (errand);
  run_in_turn (end (job, error));
}

static void
describe (Errand *errand, GschedJob *job)
{
  for (guint32 i = 0; i < job->n_uses; i++)
    errand->regions[i] = gsched_use_region_on (&job->touches[i], job->unit);
  errand->command = (GschedCommand){ .n_regions = job->n_uses, .regions = errand->regions };
  errand->submission.list = (GschedCommandList){ &errand->command, 1 };
  errand->submission.timings = job->klass->measured != NULL ? &errand->timing : NULL;
  errand->submission.has_started = &job->has_started;
  job->klass->describe (job, &errand->command);
}

static gboolean
submit (GschedJob *job, GError **error)
{
  GschedBackend *backend = job->unit->backend;
  Errand *errand =
      g_malloc (sizeof (Errand) + (job->klass->describe != NULL ? job->n_uses : 0) * sizeof (GschedRegion));

  errand->job = job;
  errand->submission = (GschedSubmission){ .urgency = &job->priority,
                                           .done = errand_done,
                                           .is_cancelled = errand_is_cancelled,
                                           .advanced = job->klass->advanced != NULL ? errand_advanced : NULL };
  if (job->klass->describe != NULL)
    describe (errand, job);
  if ((job->klass->describe != NULL ||
       job->klass->prepare (job, &errand->submission, FALSE, error) == GSCHED_PREPARE_DONE) &&
      backend->klass->submit (backend, &errand->submission, error))
    return TRUE;

  g_free (errand);
  return FALSE;
}

/* @job may be NULL. If it fails at once, the next of its stream goes. */
static void
run_in_turn (GschedJob *job)
{
  while (job != NULL)
    {
      g_autoptr (GError) error = NULL;

      if (gsched_job_begin (job) && submit (job, &error))
        return;
      job = end (job, error);
    }
}

static void
enter_stream (GschedTask *task)
{
  GschedJob *job = GSCHED_CONTAINER (task, GschedJob, task);

  if (job->stream == NULL || gsched_stream_enter (job->stream, job))
    run_in_turn (job);
}

/* Only eager kernels have a stream. Their callers leave the locks and allocations of starting them to a worker, which
 * also syncs the caches of a dma-buf. */
void
gsched_errand_start (GschedJob *job)
{
  job->task.run = enter_stream;
  if ((job->stream == NULL && !job->meets_fences) || gsched_thread_is_helper () ||
      !gsched_cpu_defer (job->unit->backend, &job->task))
    enter_stream (&job->task);
}
