/* The memory manager has the pools of one context's devices, and the machine model that says how bytes get from one
 * pool to another.
 *
 * The engine and each storage and replica hold a reference to it. So bytes that a user has read may outlive the
 * context.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-transaction.h"
#include "run/memory/gsched-pool.h"
#include "run/queue/gsched-device-list.h"

struct _GschedMemoryManager
{
  /* These never change. */
  GschedJobSystem *system;
  GschedDeviceList *devices;
  guint64 gpu_budget; /* the most that each GPU's own pool starts with */

  GschedPool pools[GSCHED_MAX_POOLS]; /* by index; a device's are set before it is listed */

  /* Of files that are read or mapped for buffers and constants. */
  _Atomic guint64 file_bytes;
  _Atomic guint64 peak_file_bytes;

  /* Under the order lock. */
  GschedMachineModel *model; /* NULL where it is out of date */
  GHashTable *constants;     /* the GBytes of a graph's constant → its storage, while a plan uses it */
  guint64 last_storage_id;

  /* Under the order lock too, and set by gsched-storage-cache.c. @reclaim, unless it is NULL, discards those of the
   * @cached storages that only caches hold, until the pool has committed no more than @goal. */
  GQueue cached;
  void (*reclaim) (GschedTransaction *transaction, GschedPool *pool, guint64 goal);
};

GschedMemoryManager *gsched_memory_manager_new (GschedDeviceList *devices, guint64 gpu_budget);
GschedMemoryManager *gsched_memory_manager_ref (GschedMemoryManager *memory);
void gsched_memory_manager_unref (GschedMemoryManager *memory);

static inline GschedPool *
gsched_memory_manager_get_own_pool (GschedMemoryManager *memory, const GschedDeviceState *device)
{
  return &memory->pools[gsched_own_pool (device->index)];
}

static inline GschedPool *
gsched_memory_manager_get_staging_pool (GschedMemoryManager *memory, const GschedDeviceState *gpu)
{
  gsched_assert (gpu->index != GSCHED_HOST);

  return &memory->pools[gsched_staging_pool (gpu->index)];
}

/* Gives every pool's empty blocks back to the driver. */
void gsched_memory_manager_trim (GschedMemoryManager *memory);

/* A reference to the machine as it is now. */
GschedMachineModel *gsched_memory_manager_get_model (GschedMemoryManager *memory);
/* The same under the order lock, with no reference. A device that has failed may still count as usable in it. */
const GschedMachineModel *gsched_memory_manager_get_model_locked (GschedMemoryManager *memory);
/* To be called when a speed or a budget has changed. */
void gsched_memory_manager_forget_model (GschedMemoryManager *memory);
