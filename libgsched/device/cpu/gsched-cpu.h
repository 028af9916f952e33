/* The backend for the host: its memory, and worker threads that run routines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"

/* Runs @task on the main context. */
typedef void (*GschedPostFunc) (GschedTask *task, gpointer data);

/* A cache line, and enough for any vector instruction. */
#define GSCHED_CPU_ALIGNMENT 64

/* With 0 workers it has one for each core that the process may use. */
GschedBackend *gsched_cpu_new (guint n_workers, GschedPostFunc post, gpointer post_data);
guint gsched_cpu_get_n_workers (GschedBackend *backend);
/* Has a worker run a very short task, such as a submission. Fails if there is no worker. */
gboolean gsched_cpu_defer (GschedBackend *backend, GschedTask *task);
/* To be called when the priority of a submission has been raised. */
void gsched_cpu_reconsider (GschedBackend *backend);
guint64 gsched_cpu_count_memory (void);

static inline gboolean
gsched_routine_is_split (const GschedRoutine *routine, guint64 n_invocations)
{
  return routine->grain > 0 && n_invocations / 2 >= routine->grain;
}
