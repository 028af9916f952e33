/* The engine is everything behind a context that is not a GObject. It puts together one of each of the layers below it:
 *
 *   memory/   the memory manager: pools, and buffers' copies in them
 *   queue/    the device list: backends, and the way to their queues
 *   job/      the job system: the order of all work, and its failures
 *
 * The context owns it. Plans and schedulers hold references, which keep its memory alive but not its threads.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-choices.h"
#include "kernel/gsched-shader-cache.h"
#include "plan/gsched-plan-cache.h"
#include "run/memory/gsched-memory-manager.h"

/* These never change. Each has its own locks. */
typedef struct
{
  GschedJobSystem *system;
  GschedDeviceList *devices;
  GschedMemoryManager *memory;
  GschedPlanCache plan_cache;
  GschedShaderCache shader_cache;
  GschedDebugFlags debug;
  GschedChoices choices[GSCHED_MAX_DEVICES]; /* by device */
} GschedEngine;

/* Belongs to the calling thread's default main context. It calls no driver. */
GschedEngine *gsched_engine_new (const GschedDeviceOptions *options, guint64 gpu_budget);
GschedEngine *gsched_engine_ref (GschedEngine *engine);
void gsched_engine_unref (GschedEngine *engine);
/* Cancels all work, waits for it, ends the threads, and drops the reference from gsched_engine_new(). */
void gsched_engine_close (GschedEngine *engine);

/* Fails in a child of fork(). */
static inline gboolean
gsched_engine_check_process (GschedEngine *engine, GError **error)
{
  return gsched_job_system_check_process (engine->system, error);
}

/* By its index in the machine model. */
static inline GschedDeviceState *
gsched_engine_get_device (const GschedEngine *engine, guint index)
{
  gsched_assert (index < engine->devices->count);

  return engine->devices->items[index];
}
