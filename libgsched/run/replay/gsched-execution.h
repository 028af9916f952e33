/* One run of an executable: a job for each slice.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-batching.h"

typedef struct
{
  GschedExtent extent;
  gboolean is_own; /* made for this run, not bound by the caller */
} GschedBound;

typedef struct _GschedExecution GschedExecution;

/* Called on any thread, if a profiled run succeeds, before anyone can see that. */
typedef struct
{
  void (*save) (const GschedExecution *execution, const char *path);
  char *path;
} GschedTraceRequest;

typedef struct
{
  const GschedBound *ports; /* the constants' are ignored */
  GBytes *data;             /* of all nodes */
  guint64 data_serial;
  GschedJob *const *after;
  guint n_after;
  GschedPriority priority;
  GCancellable *cancellable;
  gboolean profiles;
  GschedTraceRequest trace;
  GschedNotice *notice; /* is told of progress */
} GschedRunRequest;

struct _GschedExecution
{
  GschedRunBindings frame;
  GschedBatching *slicing;
  GBytes *data;
  GschedJobGroup group;
  GschedJob *gate;   /* waits for the caller's events; NULL if there are none */
  GschedJob *result; /* ends after all the rest, or at once if the run is withdrawn */
  GschedNotice *notice;
  atomic_uint n_ended_steps;
  _Atomic double told_us; /* when a worker last told of progress */
  GschedTiming *timings;  /* by step, if it is profiled */
  GschedTraceRequest trace;
  GCancellable *cancellable;
  gulong cancel_handler;
};

/* On failure nothing has changed but where some buffers have copies. */
GschedExecution *gsched_execution_start (GschedExecutable *executable, const GschedRunRequest *start, GError **error);
void gsched_execution_unref (GschedExecution *execution);
/* Returns whether none of it had started. With @only_if_fresh, a run that has started goes on. */
gboolean gsched_execution_cancel (GschedExecution *execution, gboolean only_if_fresh);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedExecution, gsched_execution_unref)
