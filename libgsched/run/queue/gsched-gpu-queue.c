/* Submits ready jobs to a GPU, and ends them when it reports back.
 *
 * One thread at a time submits. That is the thread which made a job ready, as long as the jobs are quick to submit:
 * replays of recordings, and copies. For anything slower it hands over to a helper thread, so that the user's thread
 * never waits for a shader to compile. @is_submitting is the right to submit, which passes from thread to thread, and
 * `must_be_quick` is TRUE on every thread but the helper.
 *
 * There are two kinds of job. One with a @describe function is a single command, and shares a submission with its like.
 * One with a @prepare function, such as a batch of a plan, fills in a submission of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-queue.h"

#include "base/gsched-exit.h"
#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-failure.h"
#include "run/job/gsched-job-states.h"
#include "run/queue/gsched-eager-barriers.h"

/* Unfinished submissions of one queue: one runs while the next waits. While they are short, there may be more, which
 * hides the host's delays. */
#define MIN_SUBMISSIONS 2
#define MAX_SUBMISSIONS 8
#define SHORT_BACKLOG_US 5000

/* An idle GPU waits while commands are recorded, so a submission starts small, and grows with those ahead of it. On an
 * H100, a chain of 1,000 kernels takes 1.35 times its replay in submissions of 256, and 1.15 in submissions of 64. */
#define JOBS_FOR_EACH_SUBMISSION 24
#define MAX_SUBMISSION_US 100000

/* The helper looks this long for more work before it sleeps, since waking it costs a caller about 5 µs. */
#define LINGER_US 50

typedef struct
{
  GschedReadyList ready;
  guint n_submissions; /* unfinished */
  double backlog_us;   /* their expected time */
  guint64 last_point;  /* of the last submission, which may still be gathering jobs */
  guint64 reached_point;
  double last_end_us;
} Queue;

typedef struct
{
  GschedRunner runner;
  GschedJobSystem *system;
  GschedBackend *backend;
  gboolean is_software;

  /* For the thread that is submitting. */
  guint64 last_serial;
  GschedCommandBuilder builder;

  GschedLock lock; /* guards the rest */
  GschedCond wake;
  Queue queues[GSCHED_N_QUEUE_KINDS];
  GschedTaskList failed; /* jobs with an error whose predecessors are still on the GPU */
  gboolean is_submitting;
  _Atomic (GschedJob *) handed_over; /* the job with which the helper takes over */
  gboolean is_stopping;
  gboolean has_helper;
  pthread_t helper;
} Gpu;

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

static void submit_jobs (Gpu *gpu, GschedJob *first, gboolean must_be_quick);

static GschedJob *
job_of (GschedTask *task)
{
  return GSCHED_CONTAINER_OF (task, GschedJob, task);
}

/* Failing jobs */

static gboolean
predecessors_have_run_locked (Gpu *gpu, const GschedJob *job)
{
  gsched_assert_locked (&gpu->lock);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    {
      const Queue *queue = &gpu->queues[kind];
      /* A point past the last belongs to a submission that the driver refused. */
      guint64 awaited_point = MIN (job->after.points[kind], queue->last_point);

      if (awaited_point > queue->reached_point)
        return FALSE;
    }
  return TRUE;
}

/* Takes out the failed jobs that may end now. */
static GschedTaskList
collect_failed_locked (Gpu *gpu)
{
  GschedTaskList collected = { 0 };

  gsched_assert_locked (&gpu->lock);

  for (GschedTask *task = gpu->failed.head, *next; task != NULL; task = next)
    {
      next = task->next;
      if (!predecessors_have_run_locked (gpu, job_of (task)))
        continue;
      gsched_task_list_remove (&gpu->failed, task);
      gsched_task_list_append (&collected, task);
    }
  return collected;
}

static void
end_failed (GschedTaskList *jobs)
{
  GschedTask *task;

  while ((task = gsched_task_list_pop (jobs)) != NULL)
    gsched_job_end (job_of (task), NULL);
}

/* Those who wait for a job count on it to have waited for its own predecessors, even if it never ran. So a failed job
 * ends only once the GPU has run them. */
static void
fail_in_order (Gpu *gpu, GschedJob *job, const GError *error)
{
  gboolean can_end;

  gsched_job_set_error (job, error);
  gsched_assert (job->error != NULL);
  if (job->state == GSCHED_JOB_ISSUED)
    gsched_job_fail_early (job);

  gsched_lock (&gpu->lock);
  can_end = predecessors_have_run_locked (gpu, job);
  if (!can_end)
    gsched_task_list_append (&gpu->failed, &job->task);
  gsched_unlock (&gpu->lock);

  if (can_end)
    gsched_job_end (job, NULL);
}

/* Choosing the next job */

static gboolean
has_room (const Queue *queue)
{
  if (queue->n_submissions < MIN_SUBMISSIONS)
    return TRUE;
  return queue->n_submissions < MAX_SUBMISSIONS && queue->backlog_us < SHORT_BACKLOG_US;
}

static GschedJob *
pop_job_locked (Gpu *gpu)
{
  gsched_assert_locked (&gpu->lock);

  if (gpu->is_stopping)
    return NULL;

  /* The transfer queues go first, since kernels are likely to wait for their copies. */
  for (guint kind = GSCHED_N_QUEUE_KINDS; kind-- > 0;)
    {
      Queue *queue = &gpu->queues[kind];
      GschedTask *task;

      if (!has_room (queue))
        continue;
      task = gsched_ready_list_pop (&queue->ready);
      if (task != NULL)
        return job_of (task);
    }
  return NULL;
}

/* Unlocks, and submits if there is work and no other thread is submitting. */
static void
unlock_and_submit (Gpu *gpu)
{
  GschedJob *job = NULL;

  if (!gpu->is_submitting)
    {
      job = pop_job_locked (gpu);
      gpu->is_submitting = job != NULL;
    }
  gsched_unlock (&gpu->lock);

  if (job != NULL)
    submit_jobs (gpu, job, TRUE);
}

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
  failed = collect_failed_locked (gpu);

  /* The GPU gets its next work before anything else is done. But failed jobs must first mark what they did not write,
   * since that work is checked against the marks. */
  if (error == NULL)
    unlock_and_submit (gpu);
  else
    gsched_unlock (&gpu->lock);

  GSCHED_EACH (job, &self->jobs)
    {
      if (error == NULL)
        report_time (self, *job, elapsed_us);
      gsched_job_end (*job, error);
    }
  end_failed (&failed);
  submission_free (self);

  if (error != NULL)
    {
      gsched_lock (&gpu->lock);
      unlock_and_submit (gpu);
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
          fail_in_order (gpu, job, error);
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
    fail_in_order (self->gpu, job, error);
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
    fail_in_order (gpu, *job, error);

  gsched_lock (&gpu->lock);
  queue->n_submissions--;
  queue->backlog_us -= self->cost_us;
  queue->last_point--;
  failed = collect_failed_locked (gpu);
  gsched_unlock (&gpu->lock);

  end_failed (&failed);
  submission_free (self);
}

/* Makes one submission that starts with @job. Returns FALSE, having changed nothing, if that would be too slow. */
static gboolean
try_submit (Gpu *gpu, GschedJob *job, gboolean must_be_quick)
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

/* The helper thread */

static void
linger (Gpu *gpu)
{
  double deadline_us = gsched_now_us () + LINGER_US;

  /* A software GPU needs the core that the spinning would take. */
  if (gpu->is_software)
    return;
  while (gpu->handed_over == NULL && gsched_now_us () < deadline_us)
    gsched_cpu_pause ();
}

/* Returns NULL once the GPU has stopped. */
static GschedJob *
wait_for_hand_over (Gpu *gpu)
{
  GSCHED_LOCKED (&gpu->lock);

  /* A thread that is submitting may still hand over, even while the GPU is stopping. */
  while (gpu->handed_over == NULL && (!gpu->is_stopping || gpu->is_submitting))
    pthread_cond_wait (&gpu->wake, &gpu->lock);
  return atomic_exchange (&gpu->handed_over, NULL);
}

static gpointer
run_helper (gpointer gpu)
{
  GschedJob *job;

  while ((job = wait_for_hand_over (gpu)) != NULL)
    {
      submit_jobs (gpu, job, FALSE);
      linger (gpu);
    }
  return NULL;
}

/* Makes the helper the thread that is submitting, unless it cannot be started. */
static gboolean
hand_over (Gpu *gpu, GschedJob *job)
{
  gboolean has_helper;

  gsched_lock (&gpu->lock);
  gsched_assert (gpu->is_submitting && gpu->handed_over == NULL);
  if (!gpu->has_helper)
    gpu->has_helper = gsched_thread_start (&gpu->helper, "gsched-submit", run_helper, gpu, NULL);
  has_helper = gpu->has_helper;
  if (has_helper)
    gpu->handed_over = job;
  gsched_unlock (&gpu->lock);

  pthread_cond_broadcast (&gpu->wake);
  return has_helper;
}

/* Submits @first, and goes on until no job is ready or the queues are full. The caller has set @is_submitting. */
static void
submit_jobs (Gpu *gpu, GschedJob *first, gboolean must_be_quick)
{
  GschedJob *job = first;

  while (job != NULL)
    {
      if (!try_submit (gpu, job, must_be_quick))
        {
          if (hand_over (gpu, job))
            return;
          must_be_quick = FALSE;
          continue;
        }

      GSCHED_LOCKED (&gpu->lock);

      gsched_assert (gpu->is_submitting);

      job = pop_job_locked (gpu);
      gpu->is_submitting = job != NULL;
      if (gpu->is_stopping)
        pthread_cond_broadcast (&gpu->wake);
    }
}

/* The runner */

static void
gpu_enqueue (GschedRunner *runner, GschedJob *job)
{
  Gpu *gpu = (Gpu *) runner;

  if (job->error != NULL)
    {
      fail_in_order (gpu, job, NULL);
      return;
    }

  gsched_lock (&gpu->lock);
  gsched_ready_list_push (&gpu->queues[job->queue].ready, &job->task, &job->priority);
  unlock_and_submit (gpu);
}

static void
gpu_reprioritize (GschedRunner *runner)
{
  Gpu *gpu = (Gpu *) runner;
  GSCHED_LOCKED (&gpu->lock);

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    gsched_ready_list_reprioritize (&gpu->queues[kind].ready);
}

static void
gpu_poll (GschedRunner *runner)
{
  GschedBackend *backend = ((Gpu *) runner)->backend;

  backend->klass->poll (backend);
}

static void
gpu_stop (gpointer data)
{
  Gpu *gpu = data;

  /* After fork() the threads do not exist, and a kernel that calls exit() would wait for itself. */
  if (!gsched_job_system_check_process (gpu->system, NULL) || gsched_thread_is_ours ())
    return;

  gsched_lock (&gpu->lock);
  gpu->is_stopping = TRUE;
  pthread_cond_broadcast (&gpu->wake);
  while (gpu->is_submitting)
    pthread_cond_wait (&gpu->wake, &gpu->lock);
  gsched_unlock (&gpu->lock);

  if (gpu->has_helper)
    pthread_join (gpu->helper, NULL);
  gpu->backend->klass->stop (gpu->backend);
}

GschedRunner *
gsched_gpu_queues_new (GschedJobSystem *system, guint device, const GschedAdapter *adapter, GschedBackend *backend)
{
  static const GschedRunnerClass hardware_class = {
    .enqueue = gpu_enqueue,
    .reprioritize = gpu_reprioritize,
    .poll = gpu_poll,
  };
  static const GschedRunnerClass software_class = { .enqueue = gpu_enqueue, .reprioritize = gpu_reprioritize };
  Gpu *gpu = g_new0 (Gpu, 1);

  gsched_assert (device != GSCHED_HOST);

  gpu->system = system;
  gpu->backend = backend;
  gpu->is_software = adapter->type == GSCHED_ADAPTER_SOFTWARE;
  gpu->runner.klass = gpu->is_software ? &software_class : &hardware_class;
  gpu->runner.device = device;
  gpu->runner.makes_fences = (adapter->interop & GSCHED_INTEROP_EXPORT_SYNC_FILE) != 0;

  gsched_exit_add (system, gpu_stop, gpu);
  gsched_job_system_add_gpu (system, &gpu->runner);
  return &gpu->runner;
}

void
gsched_gpu_queues_free (GschedRunner *runner)
{
  Gpu *gpu = (Gpu *) runner;

  gsched_assert (gpu->failed.head == NULL && !gpu->is_submitting);

  gsched_command_builder_clear (&gpu->builder);
  g_free (gpu);
}
