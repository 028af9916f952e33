/* Memory that gsched shares with its owner: a dma-buf, a memfd or wrapped memory.
 *
 * It is one replica. A GPU that can import the memory gets a view of that replica instead of a copy, so
 * all devices see one history of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/drm/gsched-drm.h"
#include "run/memory/gsched-replica.h"

struct _GschedSharedMemory
{
  GschedForeignMemory memory;

  /* By unit. Each is set once, under the lock, before any job needs it. */
  GschedLock lock;
  _Atomic GschedImportPath paths[GSCHED_MAX_DEVICES]; /* NONE until it is tried */
  _Atomic (GschedBlock *) views[GSCHED_MAX_DEVICES];
};

/* Takes over @memory, also on failure. One that the host cannot map is imported into @owner, or without one into the
 * first GPU that takes it. */
GschedReplica *gsched_replica_new_shared (GschedEngine *engine,
                                          const GschedForeignMemory *memory,
                                          guint64 size,
                                          const GschedBorrowedMemory *loan,
                                          GschedDeviceState *owner,
                                          GError **error);
void gsched_shared_memory_free (GschedSharedMemory *share);

/* Whether others may change the bytes without telling. */
static inline gboolean
gsched_shared_memory_is_volatile (const GschedSharedMemory *share)
{
  return share != NULL && share->memory.fd >= 0;
}

/* For an open unit. The first call for a GPU tries to import the memory. */
GschedImportPath gsched_shared_memory_reach (GschedReplica *replica, GschedDeviceState *unit);
/* The same, as whether the pool's GPU uses the replica in place. Any replica and pool may be given. */
gboolean gsched_replica_is_viewed (GschedReplica *replica, const GschedPool *pool);

/* The block through which a unit uses a replica. */
static inline GschedBlock *
gsched_replica_get_block (const GschedReplica *replica, const GschedDeviceState *unit)
{
  return G_UNLIKELY (replica->share != NULL) && replica->share->views[unit->index] != NULL
             ? replica->share->views[unit->index]
             : replica->block;
}

/* Whether a unit is known to use a replica with no copy. */
static inline gboolean
gsched_replica_is_at_hand (const GschedReplica *replica, const GschedDeviceState *unit)
{
  if (unit->adapter == NULL)
    return gsched_pool_is_mapped (replica->pool);
  return replica->pool == &unit->own || (replica->share != NULL && replica->share->views[unit->index] != NULL);
}

static inline GschedRegion
gsched_use_region_on (const GschedResourceUse *touch, const GschedDeviceState *unit)
{
  GschedRegion region = gsched_use_region (touch);

  if (region.block != NULL)
    region.block = gsched_replica_get_block (touch->replica, unit);
  return region;
}

/* These two bracket a use of a dma-buf through its mapping, and do nothing for other touches. No unit stands for the
 * host. */
gboolean gsched_use_begin_access (const GschedResourceUse *touch, const GschedDeviceState *unit, GError **error);
gboolean gsched_use_end_access (const GschedResourceUse *touch, const GschedDeviceState *unit, GError **error);

/* For a job that is otherwise ready. If its dma-bufs have fences that it must wait for, it is held until they signal.
 */
gboolean gsched_job_defer_to_fences (GschedJob *job);
/* Makes others who use the job's dma-bufs wait for @sync_file. */
void gsched_job_attach_fence (const GschedJob *job, int sync_file);
