/* A pool is one kind of memory of one device, with a budget: a device's own memory, or a GPU's staging memory on the
 * host. A GschedMemoryPool is its public face, and the memory manager owns it.
 *
 * A pool looks ahead. @committed is what will be in use once all submitted work has run, and new work is accepted if it
 * fits beside that. The allocator may hold more at the moment: replicas that are dropped, and that unfinished jobs
 * still use. A new replica then waits for their memory (gsched-replica.c).
 *
 * Once work is accepted, only the driver can refuse it memory. The budget is a promise made at that moment: a lower one
 * binds later work only, and memory that turns out not to come back in time is taken out of the account.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-allocator.h"
#include "run/queue/gsched-device-state.h"

typedef struct _GschedMemoryManager GschedMemoryManager;

typedef struct
{
  /* These never change. */
  GschedMemoryManager *memory;
  GschedDeviceState *device;
  guint index; /* as in the machine model */
  GschedMemoryKind kind;

  _Atomic guint64 budget; /* is changed under @lock */

  /* Under the order lock. */
  guint64 committed; /* the bytes of the replicas that are not dropped */
  GQueue evictable;  /* those of them that may move elsewhere, the least recently used first */

  GschedLock lock;            /* guards the rest */
  GschedAllocator *allocator; /* NULL until the first allocation */
  GQueue freeing;             /* dropped replicas whose memory comes back when their jobs end, the oldest first */
  GQueue waiting;             /* replicas that wait for that memory, the oldest first */
  guint64 n_dropped;          /* ever put into @freeing */
} GschedPool;

/* Once no replica is left. */
void gsched_pool_clear (GschedPool *pool);

/* The bytes that an allocation of @size takes. The pool's device is open. */
static inline guint64
gsched_pool_round_up (const GschedPool *pool, guint64 size)
{
  return gsched_align_up (size, pool->device->backend->alignment);
}

/* The bytes that new work can have without evicting any. Under the order lock. */
static inline guint64
gsched_pool_count_free_bytes (const GschedPool *pool)
{
  guint64 budget = pool->budget;

  return budget - MIN (budget, pool->committed);
}

/* The most that one allocation can have. */
static inline guint64
gsched_pool_get_max_allocation (const GschedPool *pool)
{
  return pool->device->adapter != NULL ? pool->device->adapter->limits.max_allocation : GSCHED_UNLIMITED;
}

/* Whether the host reads and writes its memory directly. */
static inline gboolean
gsched_pool_is_mapped (const GschedPool *pool)
{
  return pool->kind != GSCHED_MEMORY_KIND_DEVICE || pool->device->adapter->shares_memory;
}

/* Whether @size more bytes fit with no eviction, and with no wait for earlier work. Under the order lock. */
gboolean gsched_pool_has_room (GschedPool *pool, guint64 size);

/* As gsched_allocator_allocate(). */
GschedAllocation *
gsched_pool_allocate_locked (GschedPool *pool, guint64 size, guint64 image_alignment, guint64 budget, GError **error);

GschedMemoryUsage gsched_pool_get_usage (GschedPool *pool);
void gsched_pool_set_budget (GschedPool *pool, guint64 budget);
/* Gives the blocks that hold nothing back to the driver. */
void gsched_pool_trim (GschedPool *pool);
