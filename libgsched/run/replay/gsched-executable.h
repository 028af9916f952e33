/* An executable is a program and its schedule, loaded into an engine: its pipelines are made, and the memory that a run
 * needs is listed. It never changes, so any thread may read it.
 *
 * A replayer (gsched-replayer.h) owns it, and keeps what runs change.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"
#include "run/memory/gsched-storage.h"
#include "run/replay/gsched-loop.h"

/* Memory whose address is known only when a run starts: an arena of temporaries, or a port in one pool. Every operand
 * of the schedule lies at a fixed offset from one base. */
typedef struct
{
  GschedPool *pool;
  GschedStorage *arena;         /* NULL for a port */
  guint32 port;                 /* GSCHED_NONE for an arena */
  guint64 alignment;            /* that the start of a bound slice must have */
  const GschedImageType *image; /* what a port is acquired as; NULL for linear bytes and for an arena */
} GschedBase;

typedef struct
{
  GschedEngine *engine;
  GschedProgram *program;
  GschedSchedule *schedule;
  GschedPipeline **pipelines;             /* by node; NULL unless it is a kernel on a GPU */
  GSCHED_VECTOR (GschedHolding) holdings; /* of the pipelines */
  GSCHED_VECTOR (GschedBase) bases;       /* the arenas first, and then those for the loops' slots */
  GSCHED_VECTOR (GschedLoop) loops;       /* in the order of their steps */
  guint32 *place_bases;                   /* by place: the index of its base */
  GschedStorage **constants;              /* by port; NULL for the others, and for one that no node uses */
  GschedImageMemory *image_memory; /* as the drivers tell it, by image and then by device; 0 where it is not used */
} GschedExecutable;

/* The schedule's devices are open. May compile for a long time. */
GschedExecutable *gsched_executable_new (
    GschedEngine *engine, GschedProgram *program, GschedSchedule *schedule, GCancellable *cancellable, GError **error);
void gsched_executable_free (GschedExecutable *executable);

/* The device of one of the schedule's queues. */
static inline GschedDeviceState *
gsched_executable_get_device (const GschedExecutable *executable, guint queue)
{
  return gsched_engine_get_device (executable->engine, gsched_queue_device (queue));
}

/* NULL for a place of linear bytes. */
static inline const GschedImageType *
gsched_executable_get_image (const GschedExecutable *executable, const GschedPlace *place)
{
  return place->image != 0 ? &executable->program->problem.images.data[place->image - 1] : NULL;
}

static inline GschedImageMemory *
gsched_executable_get_image_memory (const GschedExecutable *executable, const GschedPlace *place)
{
  gsched_assert (place->image != 0);

  return &executable->image_memory[(place->image - 1) * GSCHED_MAX_DEVICES + gsched_pool_device (place->pool)];
}

/* Drops a reference, on the context's thread if that may call the user's code. */
void gsched_engine_drop_program (GschedEngine *engine, GschedProgram *program);
