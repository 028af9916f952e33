/* Decides which of a GPU's ready jobs is submitted next, and by which thread.
 *
 * One thread at a time submits. That is the thread which made a job ready, as long as the jobs are quick to submit:
 * replays of recordings, and copies. For anything slower it hands over to a helper thread, so that the user's thread
 * never waits for a shader to compile. @is_submitting is the right to submit, which passes from thread to thread, and
 * `must_be_quick` is TRUE on every thread but the helper.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-gpu-queue.h"

#include "base/gsched-exit.h"
#include "run/queue/gsched-gpu-private.h"

/* Unfinished submissions of one queue: one runs while the next waits. While they are short, there may be more, which
 * hides the host's delays. */
#define MIN_SUBMISSIONS 2
#define MAX_SUBMISSIONS 8
#define SHORT_BACKLOG_US 5000

/* The helper looks this long for more work before it sleeps, since waking it costs a caller about 5 µs. */
#define LINGER_US 50

static void submit_jobs (Gpu *gpu, GschedJob *first, gboolean must_be_quick);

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

void
gsched_gpu_unlock_and_submit (Gpu *gpu)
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
      if (!gsched_gpu_try_submit (gpu, job, must_be_quick))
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
      gsched_gpu_fail_in_order (gpu, job, NULL);
      return;
    }

  gsched_lock (&gpu->lock);
  gsched_ready_list_push (&gpu->queues[job->queue].ready, &job->task, &job->priority);
  gsched_gpu_unlock_and_submit (gpu);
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
