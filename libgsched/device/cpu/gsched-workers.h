/* GschedWorkers is the CPU backend's pool of threads. They run tasks, steal them from each other, and sleep when there
 * are none. A task reaches them in one of four ways:
 *
 *   push    new work, into a shared list that is ordered by priority
 *   fork    more of the running work, into the calling worker's own list, from which idle workers steal
 *   hand    the same, straight to one worker that is idle; this is how a large kernel starts on all of them at once
 *   defer   a very short task, into an inbox that has no lock; this is how a caller hands over an eager kernel
 *
 * The backend owns the pool, and a task belongs to whoever made it. Any thread may add tasks: the shared list has a
 * lock, and so has each worker's. No two of those are held at once, and none while a task runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-task.h"

typedef struct _GschedWorkers GschedWorkers;

/* It starts no thread yet, so a program that never uses the CPU has none. */
GschedWorkers *gsched_workers_new (guint count);
/* Runs the tasks that are left, and joins the threads. */
void gsched_workers_stop (GschedWorkers *workers);
void gsched_workers_free (GschedWorkers *workers);
guint gsched_workers_get_count (const GschedWorkers *workers);

/* Starts the threads unless they run already. Call it before the first task. Fails only if none can be started. */
gboolean gsched_workers_start (GschedWorkers *workers, GError **error);
/* New work, which waits its turn by priority. */
void gsched_workers_push (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *priority);
/* More of the work that the calling task is part of. It stays on this worker unless another is idle. */
void gsched_workers_fork (GschedWorkers *workers, GschedTask *task, const GschedAtomicPriority *priority);
/* The same, for worker @index if that is looking for a task, and else as gsched_workers_fork(). */
void gsched_workers_hand (GschedWorkers *workers, guint index, GschedTask *task, const GschedAtomicPriority *priority);
/* A very short task that a worker runs before anything else. It takes no lock, so it costs the caller least. */
void gsched_workers_defer (GschedWorkers *workers, GschedTask *task);
/* Tells the calling worker that its task is about to return. If the task still pushes or forks one, and no other waits,
 * this worker runs that next, which saves waking another. */
void gsched_workers_begin_finishing (void);
/* Tells the calling worker that it is likely to be handed a task soon, so that it looks for longer before it sleeps. */
void gsched_workers_expect_more (void);
/* Of the calling worker. Any other thread gets 0. */
guint gsched_workers_get_own_index (void);
/* To be called when the priority of work that may be waiting has been raised. */
void gsched_workers_reprioritize (GschedWorkers *workers);
/* Whether new work of a higher priority is waiting. */
gboolean gsched_workers_should_yield (GschedWorkers *workers, GschedPriority priority);

/* The cores that this process may run on. */
guint gsched_count_cores (void);
