/* Keeps a pool's allocator, which it makes when the first memory is needed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-pool.h"

void
gsched_pool_clear (GschedPool *pool)
{
  gsched_assert (pool->committed == 0 && g_queue_is_empty (&pool->evictable));
  gsched_assert (g_queue_is_empty (&pool->freeing) && g_queue_is_empty (&pool->waiting));

  g_clear_pointer (&pool->allocator, gsched_allocator_free);
}

gboolean
gsched_pool_has_room (GschedPool *pool, guint64 size)
{
  guint64 bytes = gsched_pool_round_up (pool, size);
  GSCHED_LOCKED (&pool->lock);

  if (bytes > gsched_pool_count_free_bytes (pool) || !g_queue_is_empty (&pool->waiting))
    return FALSE;
  return pool->allocator == NULL || gsched_allocator_get_usage (pool->allocator).used + bytes <= pool->budget;
}

GschedAllocation *
gsched_pool_allocate_locked (GschedPool *pool, guint64 size, guint64 image_alignment, guint64 budget, GError **error)
{
  GschedAllocation *allocation;

  gsched_assert_locked (&pool->lock);
  gsched_assert (pool->device->backend != NULL);

  if (G_UNLIKELY (pool->allocator == NULL))
    pool->allocator =
        gsched_allocator_new (pool->device->backend, pool->kind, pool->budget, gsched_pool_get_max_allocation (pool));

  allocation = gsched_allocator_allocate (pool->allocator, size, image_alignment, budget, error);
  if (allocation == NULL)
    g_prefix_error (error, "%s: ", pool->device->id);
  return allocation;
}

/* NULL if nothing was ever allocated. In a child of fork() the lock may be held for ever, so there is none there. */
static GschedAllocator *
get_allocator (GschedPool *pool)
{
  if (!gsched_job_system_check_process (pool->device->system, NULL))
    return NULL;

  GSCHED_LOCKED (&pool->lock);

  return pool->allocator;
}

GschedMemoryUsage
gsched_pool_get_usage (GschedPool *pool)
{
  GschedAllocator *allocator = get_allocator (pool);

  if (allocator == NULL)
    return (GschedMemoryUsage){ .budget = pool->budget };
  return gsched_allocator_get_usage (allocator);
}

void
gsched_pool_set_budget (GschedPool *pool, guint64 budget)
{
  GSCHED_LOCKED (&pool->lock);

  pool->budget = budget;
  if (pool->allocator != NULL)
    gsched_allocator_set_budget (pool->allocator, budget);
}

void
gsched_pool_trim (GschedPool *pool)
{
  GschedAllocator *allocator = get_allocator (pool);

  if (allocator != NULL)
    gsched_allocator_trim (allocator);
}
