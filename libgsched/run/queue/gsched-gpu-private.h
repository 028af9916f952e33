/* What the files of the runner for a GPU share. gsched-gpu-queue.h tells what that is for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vulkan.h"
#include "run/job/gsched-job.h"
#include "run/queue/gsched-eager-barriers.h"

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

static inline GschedJob *
job_of (GschedTask *task)
{
  return GSCHED_CONTAINER_OF (task, GschedJob, task);
}

/* gsched-gpu-queue.c */

/* Unlocks, and submits if there is work and no other thread is submitting. */
void gsched_gpu_unlock_and_submit (Gpu *gpu);

/* gsched-gpu-submission.c */

/* Makes one submission that starts with @job. Returns FALSE, having changed nothing, if that would be too slow. */
gboolean gsched_gpu_try_submit (Gpu *gpu, GschedJob *job, gboolean must_be_quick);

/* gsched-gpu-failure.c */

/* @error may be NULL if the job has one. */
void gsched_gpu_fail_in_order (Gpu *gpu, GschedJob *job, const GError *error);
/* Takes out the failed jobs that may end now. */
GschedTaskList gsched_gpu_collect_failed_locked (Gpu *gpu);
void gsched_gpu_end_failed (GschedTaskList *jobs);
