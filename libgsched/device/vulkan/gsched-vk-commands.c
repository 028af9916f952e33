/* Hands out a queue's command buffers. Only the thread that records may touch a pool, so the others leave spares.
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
  VkCommandPoolCreateInfo info = { VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                   VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                   device->adapter->queues[queue - device->queues].family };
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
allocate (GschedVkQueue *queue, GschedVkCommands *commands, GError **error)
{
  VkCommandBufferAllocateInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1 };

  if ((queue->pools == NULL || ((GschedVkCommandPool *) queue->pools->data)->n_buffers >= BUFFERS_IN_A_POOL) &&
      !add_pool (queue, error))
    return FALSE;
  commands->pool = queue->pools->data;
  info.commandPool = commands->pool->handle;
  if (!GSCHED_VK_CALL (queue->device, error, AllocateCommandBuffers, queue->device->handle, &info, &commands->handle))
    return FALSE;
  commands->pool->n_buffers++;
  return TRUE;
}

void
gsched_vk_commands_free (GschedVkQueue *queue, GschedVkCommands commands)
{
  queue->device->FreeCommandBuffers (queue->device->handle, commands.pool->handle, 1, &commands.handle);
  if (--commands.pool->n_buffers == 0)
    remove_pool (queue, commands.pool);
}

static gboolean
take_spare (GschedVkQueue *queue, GschedVkCommands *commands)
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
    *commands = queue->spares.data[--queue->spares.len];
  gsched_unlock (&queue->lock);

  GSCHED_EACH (spare, &surplus)
    gsched_vk_commands_free (queue, *spare);
  gsched_vector_clear (&surplus);
  return has_spare;
}

gboolean
gsched_vk_commands_begin (GschedVkQueue *queue, GschedVkCommands *commands, GError **error)
{
  VkCommandBufferBeginInfo usage = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT };

  if (!take_spare (queue, commands) && !allocate (queue, commands, error))
    return FALSE;
  if (GSCHED_VK_CALL (queue->device, error, BeginCommandBuffer, commands->handle, &usage))
    return TRUE;
  gsched_vk_commands_free (queue, *commands);
  return FALSE;
}

void
gsched_vk_commands_give_back (GschedVkQueue *queue, GschedVkCommands commands)
{
  GSCHED_LOCKED (&queue->lock);

  gsched_vector_push (&queue->spares, commands);
}

void
gsched_vk_commands_clear (GschedVkQueue *queue)
{
  while (queue->pools != NULL)
    remove_pool (queue, queue->pools->data);
  gsched_vector_clear (&queue->spares);
}
