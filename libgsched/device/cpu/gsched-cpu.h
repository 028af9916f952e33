/* The CPU backend: the host's memory, and worker threads that run routines. It implements device/gsched-backend.h.
 *
 * It has no queues or timelines. Submissions run side by side as soon as workers are free, by priority, so the caller
 * submits work only when all that it depends on has ended. Within a submission, links order the commands.
 *
 * Every engine has one, as its first device. Any thread may call these functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"

/* Runs @task on the main context. */
typedef void (*GschedPostFunc) (GschedTask *task, gpointer data);

/* A cache line, and enough for any vector instruction. */
#define GSCHED_CPU_ALIGNMENT 64

/* With 0 workers it has one for each core that the process may use. Routines for the main context go to @post. */
GschedBackend *gsched_cpu_new (guint n_workers, GschedPostFunc post, gpointer post_data);
guint gsched_cpu_get_n_workers (GschedBackend *backend);

/* Has a worker run a very short task, such as submitting. Returns FALSE if no worker can be started. */
gboolean gsched_cpu_defer (GschedBackend *backend, GschedTask *task);

/* As submitting a list of one command, but a user's thread runs that in the place of a worker. It has ended on return,
 * unless it is split. An earlier submission has started the workers. */
void gsched_cpu_run_inline (GschedBackend *backend, GschedSubmission *submission);

/* To be called when the priority of a submission has been raised. */
void gsched_cpu_reprioritize (GschedBackend *backend);

/* The machine's physical memory, in bytes. */
guint64 gsched_cpu_get_memory_bytes (void);

/* Whether the backend divides that many invocations among its workers: when there are enough for two calls. */
static inline gboolean
gsched_routine_is_split (const GschedRoutine *routine, guint64 n_invocations)
{
  return routine->grain > 0 && n_invocations / 2 >= routine->grain;
}
