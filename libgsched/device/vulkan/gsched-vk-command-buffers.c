/* Hands out a queue's command buffers.
 *
 * Vulkan lets only one thread at a time use a pool, and here that is the submitting thread. Any other thread that is
 * done with a command buffer puts it in the queue's list of spares, from which the next recording takes it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* Beyond this all spares go, so that their pools can go too. */
#define MAX_SPARES 64
/* NVIDIA's driver records more slowly the more a pool has held: at half the speed after a plan of 100,000 kernels. */
#define BUFFERS_IN_A_POOL 32

struct _GschedVkCommandPool
{
  VkCommandPool handle;
  guint n_buffers;
};

static gboolean
add_pool (GschedVkQueue *queue, GError **error)
{
  GschedVkDevice *device = queue->device;
  VkCommandPoolCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
    .queueFamilyIndex = device->adapter->queues[queue - device->queues].family,
  };
  GschedVkCommandPool pool = { 0 };

  if (!GSCHED_VK_CALL (device, error, CreateCommandPool, device->handle, &info, NULL, &pool.handle))
    return FALSE;
  queue->pools = g_slist_prepend (queue->pools, g_memdup2 (&pool, sizeof pool));
  return TRUE;
}

static void
remove_pool (GschedVkQueue *queue, GschedVkCommandPool *pool)
{
  queue->device->DestroyCommandPool (queue->device->handle, pool->handle, NULL);
  queue->pools = g_slist_remove (queue->pools, pool);
  g_free (pool);
}

static gboolean
allocate (GschedVkQueue *queue, GschedVkCommandBuffer *buffer, GError **error)
{
  VkCommandBufferAllocateInfo info = {
    .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
    .commandBufferCount = 1,
  };
  const GschedVkCommandPool *latest = queue->pools != NULL ? queue->pools->data : NULL;

  if (latest == NULL || latest->n_buffers >= BUFFERS_IN_A_POOL)
    {
      if (!add_pool (queue, error))
        return FALSE;
    }
  buffer->pool = queue->pools->data;
  info.commandPool = buffer->pool->handle;
  if (!GSCHED_VK_CALL (queue->device, error, AllocateCommandBuffers, queue->device->handle, &info, &buffer->handle))
    return FALSE;
  buffer->pool->n_buffers++;
  return TRUE;
}

void
gsched_vk_command_buffer_free (GschedVkQueue *queue, GschedVkCommandBuffer buffer)
{
  gsched_assert (buffer.pool->n_buffers > 0);

  queue->device->FreeCommandBuffers (queue->device->handle, buffer.pool->handle, 1, &buffer.handle);
  if (--buffer.pool->n_buffers == 0)
    remove_pool (queue, buffer.pool);
}

static gboolean
pop_spare (GschedVkQueue *queue, GschedVkCommandBuffer *buffer)
{
  __typeof__ (queue->spares) surplus = { 0 };
  gboolean has_spare;

  gsched_lock (&queue->lock);
  if (queue->spares.len > MAX_SPARES)
    {
      surplus = queue->spares;
      memset (&queue->spares, 0, sizeof queue->spares);
    }
  has_spare = queue->spares.len > 0;
  if (has_spare)
    *buffer = queue->spares.data[--queue->spares.len];
  gsched_unlock (&queue->lock);

  /* Freeing calls the driver, so it is done without the lock. */
  GSCHED_EACH (spare, &surplus)
    gsched_vk_command_buffer_free (queue, *spare);
  gsched_vector_clear (&surplus);
  return has_spare;
}

gboolean
gsched_vk_command_buffer_begin (GschedVkQueue *queue, GschedVkCommandBuffer *buffer, GError **error)
{
  /* A recording may be submitted again while it still runs. */
  VkCommandBufferBeginInfo usage = {
    .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
    .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
  };

  if (!pop_spare (queue, buffer))
    {
      if (!allocate (queue, buffer, error))
        return FALSE;
    }
  if (GSCHED_VK_CALL (queue->device, error, BeginCommandBuffer, buffer->handle, &usage))
    return TRUE;
  gsched_vk_command_buffer_free (queue, *buffer);
  return FALSE;
}

void
gsched_vk_command_buffer_recycle (GschedVkQueue *queue, GschedVkCommandBuffer buffer)
{
  GSCHED_LOCKED (&queue->lock);

  gsched_vector_push (&queue->spares, buffer);
}

void
gsched_vk_command_pools_clear (GschedVkQueue *queue)
{
  while (queue->pools != NULL)
    remove_pool (queue, queue->pools->data);
  gsched_vector_clear (&queue->spares);
}
