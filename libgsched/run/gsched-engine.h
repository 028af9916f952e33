/* Everything behind a context that is not a GObject: its devices, its pools, and the order of all that is submitted.
 *
 * Locks are taken in this order: a unit's @open_lock, the engine's @order_lock, then any one of the others. Jobs start
 * and end with no lock held.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/drm/gsched-drm.h"
#include "device/gsched-allocator.h"
#include "device/vulkan/gsched-vulkan.h"
#include "plan/gsched-plan-cache.h"
#include "run/job/gsched-fd-watcher.h"

typedef struct _GschedEngine GschedEngine;
typedef struct _GschedFeeder GschedFeeder;
typedef struct _GschedJob GschedJob;
typedef struct _GschedDeviceState GschedDeviceState;

typedef struct
{
  GschedDeviceState *unit;
  guint index; /* as in the model */
  GschedMemoryKind kind;
  _Atomic guint64 budget;
  GschedAllocator *allocator; /* once the unit is open */

  /* Under the order lock. */
  guint64 committed; /* the bytes of the replicas that a storage holds */
  GQueue residents;  /* those replicas, the least recently used first */

  GschedLock lock; /* guards the rest */
  GQueue retiring; /* replicas that only unfinished work holds, in the order that they were dropped */
  GQueue waiting;  /* replicas that wait for the memory of those */
  guint64 n_retired;
} GschedPool;

/* The figures of a GschedDeviceModel and its links that can be measured. */
typedef struct
{
  double launch_us;
  double barrier_us;
  double submit_us;
  double bytes_per_us;
  double upload_bytes_per_us;
  double download_bytes_per_us;
} GschedSpeed;

/* A device. */
struct _GschedDeviceState
{
  GschedEngine *engine;
  guint index; /* as in the model */
  char id[8];
  const GschedAdapter *adapter; /* NULL for the CPU */
  GschedDrmNode *node;          /* may be NULL */
  gboolean allowed;
  GschedPool own;
  GschedPool staging;

  GschedLock open_lock;
  _Atomic (GschedBackend *) backend; /* NULL until it is opened */
  GschedFeeder *feeder;              /* NULL for the CPU */
  _Atomic (GError *) failure;        /* why it could not be opened, or was lost */

  _Atomic double due_us; /* when all that its GPU has been given is expected to end */

  /* Under the order lock. */
  GschedSpeed speed;
  gboolean is_calibrated;

  _Atomic (GschedNotice *) lost_notice;
};

typedef struct
{
  const char *const *devices; /* the allowed ones, of which "gpu" means every GPU; NULL allows all */
  gboolean low_power;
  GschedDebugFlags debug;
  guint64 memory_limit; /* of each GPU's own pool */
  guint n_workers;
} GschedEngineOptions;

struct _GschedEngine
{
  GschedEngineOptions options;
  GschedMainQueue *main_queue;
  GschedFdWatcher *watcher;
  GschedPlanCache plan_cache;
  guint8 *fork_guard; /* a page that fork() clears in the child, or NULL */
  int process;
  atomic_bool closing;
  GSCHED_PADDING;
  atomic_uint n_unfinished; /* jobs */
  GSCHED_PADDING;
  _Atomic guint64 file_bytes;
  _Atomic guint64 peak_file_bytes;
  GSCHED_VECTOR (GschedJob *) callers; /* the jobs whose callbacks are running; for the context's thread */

  GschedLock drm_lock; /* guards the next two, and is taken before any job's */
  GQueue signallers;   /* the jobs that are still to signal a syncobj */
  int drm_device;      /* for syncobjs; -1 until it is needed */

  GschedLock listing_lock; /* guards the next three until @is_listed */
  GschedVulkan *vulkan;
  GError *vulkan_error;
  GPtrArray *refusals; /* text on each GPU that is passed over */
  atomic_bool is_listed;
  atomic_uint n_units;
  GschedDeviceState *units[GSCHED_MAX_DEVICES];

  GschedLock order_lock;     /* guards the rest, and what batches change */
  GschedMachineModel *model; /* NULL where it is out of date */
  guint64 n_batches;

  GHashTable *constants; /* GBytes → its storage, while a plan uses it */

  GSCHED_PADDING;
  GschedLock history_lock;
  GHashTable *history; /* measured costs */
};

/* Belongs to the calling thread's default main context. It touches no driver. */
GschedEngine *gsched_engine_new (const GschedEngineOptions *options);
GschedEngine *gsched_engine_ref (GschedEngine *engine);
void gsched_engine_unref (GschedEngine *engine);
/* Cancels all work, waits for it, ends the threads, and drops the reference from gsched_engine_new(). */
void gsched_engine_close (GschedEngine *engine);

/* The threads and drivers of the parent do not exist in a child of fork(). */
gboolean gsched_engine_check_process (GschedEngine *engine, GError **error);

/* Loads Vulkan, unless only the CPU is allowed, and adds a unit for each allowed GPU. */
void gsched_engine_list_gpus (GschedEngine *engine);
/* The same for work that may use a GPU. It fails if validation was asked for and is missing. */
gboolean gsched_engine_want_gpus (GschedEngine *engine, GError **error);
/* By its id, its render node or its PCI address. */
GschedDeviceState *gsched_engine_find_device (GschedEngine *engine, const char *name, GError **error);
/* A render node with timelines, which stays the engine's; or -1. */
int gsched_engine_get_drm_device (GschedEngine *engine, GError **error);
/* Checks that the allowed devices exist. */
gboolean gsched_engine_check_devices (GschedEngine *engine, GError **error);
/* Why there may be no GPU to use, as sentences; empty if there is nothing to say. */
char *gsched_engine_explain_gpus (GschedEngine *engine);
gboolean gsched_device_state_open (GschedDeviceState *unit, GError **error);
GschedDeviceState *
gsched_device_state_new (GschedEngine *engine, const char *id, const GschedAdapter *adapter, GschedDrmNode *node);
void gsched_device_state_free (GschedDeviceState *unit);

/* The machine as it is now. The first is for a holder of the order lock, and gives no reference. */
const GschedMachineModel *gsched_engine_peek_model (GschedEngine *engine);
GschedMachineModel *gsched_engine_get_model (GschedEngine *engine);
void gsched_engine_forget_model (GschedEngine *engine);

/* Measures an open unit's speed, unless that is known or on disk and @again is FALSE. */
gboolean gsched_device_state_calibrate (GschedDeviceState *unit, gboolean again, GError **error);
void gsched_device_state_recall_speed (GschedDeviceState *unit);

/* What work took on a unit when it was last measured. @key stands for the kernel, its constants and its size. */
gboolean gsched_engine_recall_cost (GschedEngine *engine, guint64 key, guint unit, float *cost_us);
void gsched_engine_note_cost (GschedEngine *engine, guint64 key, guint unit, float cost_us);

static inline GschedPool *
gsched_engine_get_pool (GschedEngine *engine, guint pool)
{
  GschedDeviceState *unit = engine->units[gsched_pool_device (pool)];

  return pool == GSCHED_HOST || gsched_pool_is_own (pool) ? &unit->own : &unit->staging;
}

static inline gboolean
gsched_pool_is_mapped (const GschedPool *pool)
{
  return pool->kind != GSCHED_MEMORY_KIND_DEVICE || pool->unit->adapter->shares_memory;
}

/* NULL for the CPU. */
static inline const GschedAddress *
gsched_device_state_get_address (const GschedDeviceState *unit)
{
  if (unit->node != NULL)
    return &unit->node->address;
  return unit->adapter != NULL ? &unit->adapter->address : NULL;
}

static inline gboolean
gsched_device_state_makes_fences (const GschedDeviceState *unit)
{
  return unit->adapter != NULL && (unit->adapter->interop & GSCHED_INTEROP_EXPORT_SYNC_FILE);
}
