/* A program and its schedule, loaded into an engine: pipelines made, and ready to run any number of times.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"
#include "run/memory/gsched-storage.h"
#include "run/replay/gsched-program.h"

typedef struct _GschedBatching GschedBatching;

/* Memory that a run finds an address for: an arena, or a port in one pool. */
typedef struct
{
  GschedPool *pool;
  GschedStorage *arena;
  guint32 port;      /* GSCHED_NONE for an arena */
  guint64 alignment; /* that a bound slice must have */
} GschedBase;

typedef struct
{
  GschedEngine *engine;
  GschedProgram *program;
  GschedSchedule *schedule;
  GschedPipeline **pipelines;             /* by node */
  GSCHED_VECTOR (GschedHolding) holdings; /* of the pipelines */
  GSCHED_VECTOR (GschedBase) bases;       /* the arenas first */
  guint32 *place_bases;
  GschedStorage **constants; /* by port; NULL for the others, and for one that no node uses */

  /* Under the order lock. */
  GschedBatching *slicing;
  guint n_running;
  GSCHED_VECTOR (GschedJob *) last_jobs; /* of the latest run: the last on each queue */
  GschedJob *last_tail;
} GschedExecutable;

/* The schedule's units are open. May compile for a long time. */
GschedExecutable *gsched_executable_new (GschedEngine *engine,
                                         GschedProgram *program,
                                         GschedSchedule *schedule,
                                         const guint8 *data,
                                         GCancellable *cancellable,
                                         GError **error);
GschedExecutable *gsched_executable_ref (GschedExecutable *executable);
void gsched_executable_unref (GschedExecutable *executable);

/* Drops a reference, on the context's thread if that may call the user's code. */
void gsched_engine_drop_program (GschedEngine *engine, GschedProgram *program);
