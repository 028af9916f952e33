/* Threads that run tasks, steal them from each other, and sleep when there are none.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-task.h"

typedef struct _GschedWorkers GschedWorkers;

/* The threads start with the first task. */
GschedWorkers *gsched_workers_new (guint count);
/* Runs the tasks that are left, and joins the threads. */
void gsched_workers_stop (GschedWorkers *workers);
void gsched_workers_free (GschedWorkers *workers);
guint gsched_workers_get_count (const GschedWorkers *workers);

/* Fails only if no thread can be started. Call it before the first task. */
gboolean gsched_workers_start (GschedWorkers *workers, GError **error);
/* New work, which waits its turn by priority. */
void gsched_workers_push (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *urgency);
/* More of the work that the calling task is part of. It stays on this worker unless another is idle. */
void gsched_workers_fork (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *urgency);
/* A very short task that a worker runs before anything else. It takes no lock, so it costs the caller least. */
void gsched_workers_defer (GschedWorkers *workers, GschedTask *task);
/* For a worker whose task is about to return: it keeps one task that it pushes for itself, if no other waits. */
void gsched_workers_begin_finishing (void);
/* To be called when the priority of work that may be waiting has been raised. */
void gsched_workers_reconsider (GschedWorkers *workers);
/* Whether new work of a higher priority is waiting. */
gboolean gsched_workers_should_yield (GschedWorkers *workers, GschedPriority priority);

/* The cores that this process may run on. */
guint gsched_count_cores (void);
