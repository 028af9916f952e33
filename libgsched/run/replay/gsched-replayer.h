/* A replayer runs one executable any number of times. It keeps what one run leaves for the next: the batching with its
 * recordings, and the jobs that the next run must follow.
 *
 * A compilation holds a reference, and so does each execution. gsched-execution-start.h starts a run of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batching.h"

typedef struct
{
  GschedExecutable *executable;

  /* Under the order lock. */
  GschedBatching *batching;
  guint n_running;
  GschedJobs last_jobs;    /* of the latest run: the last on each queue */
  GschedJob *last_end_job; /* of the latest run, or NULL */
} GschedReplayer;

/* Loads the executable, as gsched_executable_new() does. @data, that of all nodes, guides the first batching. */
GschedReplayer *gsched_replayer_new (GschedEngine *engine,
                                     GschedProgram *program,
                                     GschedSchedule *schedule,
                                     const guint8 *data,
                                     GCancellable *cancellable,
                                     GError **error);
GschedReplayer *gsched_replayer_ref (GschedReplayer *replayer);
void gsched_replayer_unref (GschedReplayer *replayer);

/* Counts a run as running, and makes it the one that the next follows. @jobs are by batch, and NULL for those within
 * loops. */
void
gsched_replayer_add_run_locked (GschedReplayer *replayer, GschedJob *const *jobs, guint32 n_jobs, GschedJob *end_job);
/* Makes the next run follow the latest of @other, which has followed all of this replayer's. */
void gsched_replayer_follow (GschedReplayer *replayer, const GschedReplayer *other);
/* Gives back the memory of the arenas, unless a run still needs it. */
void gsched_replayer_discard_idle_arenas (GschedTransaction *transaction, GschedReplayer *replayer);
