/* The job system is what all jobs of one context have in common: the order lock, the way to the context's thread, and
 * the count of unfinished jobs.
 *
 * The engine and its device list hold references to it. Jobs hold none: the engine waits for all jobs before it goes.
 *
 * Locks are taken in this order: a device's @open_lock, the @order_lock, then any one of the others. Jobs start and
 * end with no lock held.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-machine-model.h"
#include "run/job/gsched-fd-watcher.h"
#include "run/job/gsched-main-queue.h"

typedef struct _GschedJob GschedJob;
typedef struct _GschedRunner GschedRunner;

typedef GSCHED_VECTOR (GschedJob *) GschedJobs;

typedef struct
{
  /* These never change. */
  GschedMainQueue *main_queue;
  GschedFdWatcher *fd_watcher;
  guint8 *fork_guard; /* a page that fork() clears in the child, or NULL */
  int process;

  atomic_bool is_closing; /* all work counts as cancelled */
  GSCHED_PADDING;
  atomic_uint n_unfinished; /* jobs */
  GSCHED_PADDING;

  /* For the context's thread: the jobs whose callbacks are running, the innermost last. */
  GschedJobs running_callbacks;

  /* The open GPUs, which blocking waits poll. They are appended under the order lock, and read without it. */
  GschedRunner *gpus[GSCHED_MAX_DEVICES];
  atomic_uint n_gpus;

  GschedLock drm_lock; /* guards the next two, and is taken before any job's lock */
  GQueue signallers;   /* the jobs that are still to signal a syncobj */
  int drm_device;      /* for syncobjs; -1 until it is needed */

  /* Puts all submitted work into one order. It guards the next member, and all that a transaction changes. */
  GschedLock order_lock;
  guint64 n_transactions;
} GschedJobSystem;

/* Belongs to the calling thread's default main context. */
GschedJobSystem *gsched_job_system_new (void);
GschedJobSystem *gsched_job_system_ref (GschedJobSystem *system);
void gsched_job_system_unref (GschedJobSystem *system);

/* Fails in a child of fork(), where the parent's threads and drivers do not exist. */
gboolean gsched_job_system_check_process (GschedJobSystem *system, GError **error);

void gsched_job_system_add_gpu (GschedJobSystem *system, GschedRunner *gpu);

/* Whether the calling thread is inside a C kernel or a callback, where waiting for all work would wait for itself. */
gboolean gsched_job_system_is_within_work (GschedJobSystem *system);

/* Waits until no job is left. @is_closing is set, so the jobs that have not started end at once. */
void gsched_job_system_drain (GschedJobSystem *system);

/* A render node that has timelines, and stays the system's; or -1. */
int gsched_job_system_get_drm_device (GschedJobSystem *system, GError **error);
