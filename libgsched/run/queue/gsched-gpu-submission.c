/* Gathers jobs into one submission to a GPU, and ends them when that reports back.
 *
 * There are two kinds of job. One with a @describe function is a single command, and shares a submission with its like.
 * One with a @prepare function, such as a batch of a plan, fills in a submission of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-private.h"

#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-failure.h"
#include "run/job/gsched-job-states.h"

/* An idle GPU waits while commands are recorded, so a submission starts small, and grows with those ahead of it. On an
 * H100, a chain of 1,000 kernels takes 1.35 times its replay in submissions of 256, and 1.15 in submissions of 64. */
#define JOBS_FOR_EACH_SUBMISSION 24
#define MAX_SUBMISSION_US 100000

/* One submission, and the jobs in it. */
typedef struct
{
  GschedSubmission submission;
  Gpu *gpu;
  GschedJobs jobs; /* without references: a job keeps itself alive */
  double cost_us;
  double start_us;
  gboolean waits_for_other_queue; /* it was submitted before the work that it follows there had ended */
} GpuSubmission;

/* When the GPU reports back */

static void
submission_free (GpuSubmission *self)
{
  gsched_vector_clear (&self->jobs);
  g_free (self);
}

/* Returns how long the submission held its queue. */
static double
leave_queue_locked (const GpuSubmission *self)
{
  Queue *queue = &self->gpu->queues[self->submission.queue];
  double now_us = gsched_now_us ();
  double elapsed_us = now_us - MAX (self->start_us, queue->last_end_us);

  gsched_assert_locked (&self->gpu->lock);
  gsched_assert (queue->n_submissions > 0);

  queue->last_end_us = now_us;
  queue->reached_point = MAX (queue->reached_point, self->submission.point);
  queue->n_submissions--;
  /* An empty queue starts again from 0, so rounding errors do not add up. */
  queue->backlog_us = queue->n_submissions > 0 ? queue->backlog_us - self->cost_us : 0;

  /* The jobs share the time by their costs, so one that came to cost nothing would never be corrected. */
  return MAX (elapsed_us, 1);
}

static void
report_time (const GpuSubmission *self, GschedJob *job, double elapsed_us)
{
  /* A copy may wait for a kernel hundreds of times as long as it takes. */
  gboolean is_misleading = self->waits_for_other_queue && job->klass->is_copy;

  if (job->klass->measured != NULL && !is_misleading)
    job->klass->measured (job, elapsed_us * job->cost_us / MAX (self->cost_us, 1e-3));
}

static void
submission_done (GschedSubmission *submission, const GError *error)
{
  GpuSubmission *self = (GpuSubmission *) submission;
  Gpu *gpu = self->gpu;
  GschedTaskList failed;
  double elapsed_us;

  gsched_lock (&gpu->lock);
  elapsed_us = leave_queue_locked (self);
  failed = gsched_gpu_collect_failed_locked (gpu);

  /* The GPU gets its next work before anything else is done. But failed jobs must first mark what they did not write,
   * since that work is checked against the marks. */
  if (error == NULL)
    gsched_gpu_unlock_and_submit (gpu);
  else
    gsched_unlock (&gpu->lock);

  GSCHED_EACH (job, &self->jobs)
    {
      if (error == NULL)
        report_time (self, *job, elapsed_us);
      gsched_job_end (*job, error);
    }
  gsched_gpu_end_failed (&failed);
  submission_free (self);

  if (error != NULL)
    {
      gsched_lock (&gpu->lock);
      gsched_gpu_unlock_and_submit (gpu);
    }
}

static void
submission_fenced (GschedSubmission *submission, int sync_file)
{
  GSCHED_EACH (each, &((GpuSubmission *) submission)->jobs)
    {
      GschedJob *job = *each;

      for (guint32 i = 0; i < job->n_uses; i++)
        gsched_use_add_fence (&job->uses[i], sync_file);
      if (job->klass->fenced != NULL)
        job->klass->fenced (job, sync_file);
    }
}

/* The jobs' successors are submitted without waiting for their end, so they must find the failure marked by then. */
static void
submission_found_invalid (GschedSubmission *submission, const GError *error)
{
  GSCHED_EACH (job, &((GpuSubmission *) submission)->jobs)
    {
      gsched_job_set_error (*job, error);
      gsched_job_fail_early (*job);
    }
}

/* Building a submission */

/* Whether a thread that must be quick may try to submit the job. */
static gboolean
is_quick (const Gpu *gpu, const GschedJob *job)
{
  /* Asking for a fence can block a software driver. */
  if (job->needs_fences)
    return FALSE;
  /* A job with a submission of its own decides for itself. */
  if (job->klass->describe == NULL)
    return TRUE;
  /* Waking the helper takes longer than recording a copy, unless that has a kernel to compile. */
  return job->klass->is_copy && (job->queue != GSCHED_QUEUE_COMPUTE || gpu->backend->has_copy_kernels);
}

/* The next ready job, if its command can join @self. */
static GschedJob *
pop_job_to_join (const GpuSubmission *self, gboolean must_be_quick)
{
  Gpu *gpu = self->gpu;
  Queue *queue = &gpu->queues[self->submission.queue];
  GSCHED_LOCKED (&gpu->lock);
  const GschedTaskList *level = gsched_ready_list_peek (&queue->ready);
  const GschedJob *job;

  if (level == NULL)
    return NULL;

  job = job_of (level->head);
  if (job->klass->describe == NULL || (must_be_quick && !is_quick (gpu, job)))
    return NULL;
  if (self->jobs.len >= (queue->n_submissions + 1) * JOBS_FOR_EACH_SUBMISSION)
    return NULL;
  if (self->jobs.len >= gpu->backend->max_commands_per_recording)
    return NULL;
  if (self->jobs.len > 0 && self->cost_us + job->cost_us > MAX_SUBMISSION_US)
    return NULL;
  return job_of (gsched_ready_list_pop (&queue->ready));
}

/* The job's successors on this GPU become ready at once, so that they can join the same submission. */
static void
add_job (GpuSubmission *self, GschedJob *job)
{
  GschedSubmission *submission = &self->submission;
  Gpu *gpu = self->gpu;

  gsched_assert (job->runner == &gpu->runner && job->queue == submission->queue);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    submission->waits[kind] = MAX (submission->waits[kind], job->after.points[kind]);
  if (self->jobs.len == 0)
    {
      GSCHED_LOCKED (&gpu->lock);

      submission->point = ++gpu->queues[submission->queue].last_point;
    }
  if (job->needs_fences && gpu->runner.makes_fences)
    submission->fenced = submission_fenced;

  gsched_vector_push (&self->jobs, job);
  self->cost_us += job->cost_us;
  gpu->last_serial++;
  gsched_job_issue (job, submission->point, gpu->last_serial);
}

/* Adds @first, and the ready jobs after it that are one command each. */
static void
add_command_jobs (GpuSubmission *self, GschedJob *first, gboolean must_be_quick)
{
  Gpu *gpu = self->gpu;

  gsched_command_builder_reset (&gpu->builder, gpu->last_serial);
  for (GschedJob *job = first; job != NULL; job = pop_job_to_join (self, must_be_quick))
    {
      g_autoptr (GError) error = NULL;

      if (job->klass->compile != NULL)
        job->klass->compile (job, &error);
      if (error != NULL || !gsched_job_begin (job))
        {
          gsched_gpu_fail_in_order (gpu, job, error);
          continue;
        }

      gsched_command_builder_add (&gpu->builder, job, gpu->last_serial + 1);
      add_job (self, job);
    }
  self->submission.list = gsched_command_builder_finish (&gpu->builder);
}

/* Adds a job that fills in a submission of its own, such as a batch of a plan. */
static GschedPrepareResult
add_prepared_job (GpuSubmission *self, GschedJob *job, gboolean must_be_quick)
{
  GschedPrepareResult result = GSCHED_PREPARE_FAILED;
  g_autoptr (GError) error = NULL;

  if (gsched_job_begin (job))
    result = job->klass->prepare (job, &self->submission, must_be_quick, &error);

  if (result == GSCHED_PREPARE_DONE)
    add_job (self, job);
  else if (result == GSCHED_PREPARE_FAILED)
    gsched_gpu_fail_in_order (self->gpu, job, error);
  return result;
}

static void
enter_queue (GpuSubmission *self)
{
  Gpu *gpu = self->gpu;
  Queue *queue = &gpu->queues[self->submission.queue];
  GSCHED_LOCKED (&gpu->lock);

  gsched_assert (self->submission.point == queue->last_point);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    if (kind != self->submission.queue && self->submission.waits[kind] > gpu->queues[kind].reached_point)
      self->waits_for_other_queue = TRUE;

  queue->n_submissions++;
  queue->backlog_us += self->cost_us;
  self->start_us = gsched_now_us ();
  self->submission.due_us = self->start_us + queue->backlog_us;
  gpu->runner.due_us = self->submission.due_us;
}

/* Takes over @self. */
static void
send_to_backend (GpuSubmission *self)
{
  Gpu *gpu = self->gpu;
  Queue *queue = &gpu->queues[self->submission.queue];
  g_autoptr (GError) error = NULL;
  GschedTaskList failed;

  enter_queue (self);
  GSCHED_EACH (job, &self->jobs)
    gsched_job_set_may_have_run (*job, TRUE);
  if (gpu->backend->klass->submit (gpu->backend, &self->submission, &error))
    return;

  /* The driver refused it. Its point will never be reached, so the next submission gets that point again. */
  GSCHED_EACH (job, &self->jobs)
    gsched_job_set_may_have_run (*job, FALSE);
  GSCHED_EACH (job, &self->jobs)
    gsched_gpu_fail_in_order (gpu, *job, error);

  gsched_lock (&gpu->lock);
  queue->n_submissions--;
  queue->backlog_us -= self->cost_us;
  queue->last_point--;
  failed = gsched_gpu_collect_failed_locked (gpu);
  gsched_unlock (&gpu->lock);

  gsched_gpu_end_failed (&failed);
  submission_free (self);
}

gboolean
gsched_gpu_try_submit (Gpu *gpu, GschedJob *job, gboolean must_be_quick)
{
  GschedPrepareResult result = GSCHED_PREPARE_DONE;
  GpuSubmission *self;

  if (must_be_quick && !is_quick (gpu, job))
    return FALSE;

  self = g_new (GpuSubmission, 1);
  *self = (GpuSubmission){
    .submission = { .queue = job->queue, .done = submission_done, .found_invalid = submission_found_invalid },
    .gpu = gpu,
  };
  if (job->klass->describe != NULL)
    add_command_jobs (self, job, must_be_quick);
  else
    result = add_prepared_job (self, job, must_be_quick);

  if (self->jobs.len > 0)
    send_to_backend (self);
  else
    submission_free (self);
  return result != GSCHED_PREPARE_TOO_SLOW;
}
