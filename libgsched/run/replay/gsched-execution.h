/* An execution is one run of a replayer; a GschedRun is its public face. It is made of these jobs:
 *
 *   gate  ->  a job for each batch  ->  end job  ->  result
 *
 * The gate waits for the caller's events. The end job cleans up after the last batch. The result is what the caller
 * waits for: it is apart from the end job so that a run which is withdrawn can end at once.
 *
 * The GschedRun, the batches' jobs and the end job hold references. Only its atomic members and the timings change once
 * it has started, so it has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-replayer.h"
#include "run/replay/gsched-run-bindings.h"

typedef struct _GschedExecution GschedExecution;

/* @save is called on any thread, if a profiled run succeeds, before anyone can see that. All zeros asks for none. */
typedef struct
{
  void (*save) (const GschedExecution *execution, const char *path);
  char *path;
} GschedTraceRequest;

/* Takes the place of acquiring a run's memory and adding its jobs. @add sets the execution's result, and returns a
 * reference to an end job that is still held, which unwatches the cancellable. Or it fails, and changes nothing. */
typedef struct
{
  GschedJob *(*add) (GschedTransaction *transaction, GschedExecution *execution, gpointer data, GError **error);
  gpointer data;
} GschedJobBuilder;

/* Is asked under the order lock, just before the run takes its place in the order, and may refuse it. */
typedef struct
{
  gboolean (*check) (gpointer data, GError **error);
  gpointer data;
} GschedRunGuard;

/* What a run is given. The caller owns all of it, and need keep it only until the run has started. */
typedef struct
{
  GschedPortBinding *ports; /* by port */
  GBytes *data;             /* the sizes and parameters of all nodes */
  guint64 data_serial;      /* equal serials mean equal data */
  GschedJob *const *after;  /* the run waits for these, and fails if one does */
  guint n_after;
  GschedPriority priority;
  GCancellable *cancellable;
  gboolean is_profiled;
  GschedTraceRequest trace;
  GschedNotice *notice; /* is told of progress */

  GschedJobBuilder builder; /* only for the whole of a tiled run */
  GschedRunGuard guard;     /* only for a part of an incremental plan */

  /* Only for one tile of a larger run, which has acquired the memory and cancels its tiles together. */
  const GschedBaseAddress *addresses; /* by base */
  GschedJobGroup *group;
} GschedRunRequest;

struct _GschedExecution
{
  GschedReplayer *replayer;
  GschedRunBindings bindings;
  GschedBatching *batching;
  GBytes *data; /* which @bindings points into */
  GschedJobGroup group;
  GschedJob *gate;        /* NULL if the caller gave no events */
  GschedJob *bounce_gate; /* the same for the copies into its bounce buffers; NULL without those */
  GschedJob *result;

  GschedNotice *notice;
  double n_steps; /* with all rounds that its loops may run; the whole of a tiled run counts its tiles */
  _Atomic double n_ended_steps;
  _Atomic double last_progress_us; /* when a worker last posted the notice */

  /* By step, if it is profiled. A loop's step has the time of all its rounds, and its body's those of the first. */
  GschedTiming *timings;
  guint64 *n_rounds; /* that each loop's step ran, summed over the rounds of the loops around it */
  GschedTraceRequest trace;

  GCancellable *cancellable; /* the end job drops these two */
  gulong cancel_handler;
};

/* It has no batching, memory or jobs yet: gsched_execution_start() goes on from here. */
GschedExecution *gsched_execution_new (GschedReplayer *replayer, const GschedRunRequest *request);
GschedExecution *gsched_execution_ref (GschedExecution *execution);
void gsched_execution_unref (GschedExecution *execution);

/* Returns whether none of it had started. With @only_if_fresh, a run that has started goes on. */
gboolean gsched_execution_cancel (GschedExecution *execution, gboolean only_if_fresh);
/* Lets @cancellable cancel it, until gsched_execution_unwatch_cancellable(). */
void gsched_execution_watch_cancellable (GschedExecution *execution, GCancellable *cancellable);
void gsched_execution_unwatch_cancellable (GschedExecution *execution);

/* Counts more steps as ended, and returns whether any is left. The progress of the last is told with the run's end. */
gboolean gsched_execution_count_steps (GschedExecution *execution, double n_steps);
/* Counts them, and posts the notice unless that was done a moment ago. */
void gsched_execution_report_steps (GschedExecution *execution, double n_steps);
/* The share of its steps that have ended. The last step is left out, since only success makes it 1. */
double gsched_execution_get_fraction (const GschedExecution *execution);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedExecution, gsched_execution_unref)
