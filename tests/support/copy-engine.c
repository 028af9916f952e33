/* Shows a family of two transfer-only queues beside the driver's first family, whose first queue does their work.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/layer.h"

#include <pthread.h>

#define TRANSFER_FAMILY 1
#define QUEUE_VIDEO_DECODE 0x20
/* clang-format off */
#define WRAPPED(X) \
  X (GetPhysicalDeviceQueueFamilyProperties) X (CreateDevice) X (GetDeviceQueue) X (CreateBuffer) X (CreateCommandPool) \
  X (AllocateCommandBuffers) X (CmdBindPipeline) X (CmdPipelineBarrier) X (QueueSubmit)
/* clang-format on */

static struct
{
  WRAPPED (LAYER_DECLARE)
} real;

static struct
{
  VkQueue backing;
} transfer_queues[2];
static pthread_mutex_t families_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *for_transfers; /* the command pools and buffers of that family */

static void
note_family (gpointer handle, gboolean is_for_transfers)
{
  pthread_mutex_lock (&families_lock);
  if (for_transfers == NULL)
    for_transfers = g_hash_table_new (NULL, NULL);
  if (is_for_transfers)
    g_hash_table_add (for_transfers, handle);
  else
    g_hash_table_remove (for_transfers, handle);
  pthread_mutex_unlock (&families_lock);
}

static gboolean
is_for_transfers (gpointer handle)
{
  gboolean found;

  pthread_mutex_lock (&families_lock);
  found = g_hash_table_contains (for_transfers, handle);
  pthread_mutex_unlock (&families_lock);
  return found;
}

static void
GetPhysicalDeviceQueueFamilyProperties (VkPhysicalDevice device, guint32 *count, VkQueueFamilyProperties *families)
{
  real.GetPhysicalDeviceQueueFamilyProperties (device, count, families);
  families[TRANSFER_FAMILY] = (VkQueueFamilyProperties){ VK_QUEUE_TRANSFER_BIT, G_N_ELEMENTS (transfer_queues) };
  if (shim.copy_engine_decodes_video)
    families[TRANSFER_FAMILY].queueFlags |= QUEUE_VIDEO_DECODE;
  *count = TRANSFER_FAMILY + 1;
}

static VkResult
CreateDevice (VkPhysicalDevice physical,
              const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *callbacks,
              VkDevice *device)
{
  VkDeviceCreateInfo honest = *info;

  shim.n_violations += info->queueCreateInfoCount != (shim.copy_engine_decodes_video ? 1 : 2);
  honest.queueCreateInfoCount = 1;
  honest.pQueueCreateInfos += info->pQueueCreateInfos[0].queueFamilyIndex == TRANSFER_FAMILY;
  return real.CreateDevice (physical, &honest, callbacks, device);
}

static void
GetDeviceQueue (VkDevice device, guint32 family, guint32 index, VkQueue *queue)
{
  real.GetDeviceQueue (device, 0, 0, queue);
  if (family != TRANSFER_FAMILY)
    return;
  transfer_queues[index].backing = *queue;
  *queue = (VkQueue) &transfer_queues[index];
}

/* gsched passes no ownership between its queues, so a buffer must belong to both families. */
static VkResult
CreateBuffer (VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *callbacks, VkBuffer *buffer)
{
  gboolean is_in_both = info->sharingMode == VK_SHARING_MODE_CONCURRENT && info->queueFamilyIndexCount == 2 &&
                        info->pQueueFamilyIndices[0] != info->pQueueFamilyIndices[1];
  VkBufferCreateInfo honest = *info;

  shim.n_violations += !is_in_both && !shim.copy_engine_decodes_video;
  honest.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
  return real.CreateBuffer (device, &honest, callbacks, buffer);
}

static VkResult
CreateCommandPool (VkDevice device,
                   const VkCommandPoolCreateInfo *info,
                   const VkAllocationCallbacks *callbacks,
                   VkCommandPool *pool)
{
  VkCommandPoolCreateInfo honest = *info;
  VkResult result;

  honest.queueFamilyIndex = 0;
  result = real.CreateCommandPool (device, &honest, callbacks, pool);
  note_family (*pool, info->queueFamilyIndex == TRANSFER_FAMILY);
  return result;
}

static VkResult
AllocateCommandBuffers (VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *buffers)
{
  VkResult result = real.AllocateCommandBuffers (device, info, buffers);

  for (guint32 i = 0; i < info->commandBufferCount; i++)
    note_family (buffers[i], is_for_transfers (info->commandPool));
  return result;
}

static void
CmdBindPipeline (VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline)
{
  shim.n_violations += is_for_transfers (commands);
  real.CmdBindPipeline (commands, point, pipeline);
}

static void
CmdPipelineBarrier (VkCommandBuffer commands,
                    VkPipelineStageFlags before,
                    VkPipelineStageFlags after,
                    VkDependencyFlags flags,
                    guint32 n_global,
                    const VkMemoryBarrier *global,
                    guint32 n_buffers,
                    const VkBufferMemoryBarrier *buffers,
                    guint32 n_images,
                    const VkImageMemoryBarrier *images)
{
  shim.n_violations += is_for_transfers (commands) && ((before | after) & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  real.CmdPipelineBarrier (commands, before, after, flags, n_global, global, n_buffers, buffers, n_images, images);
}

static VkResult
QueueSubmit (VkQueue queue, guint32 count, const VkSubmitInfo *submits, VkFence fence)
{
  gboolean transfers = queue == (VkQueue) &transfer_queues[0] || queue == (VkQueue) &transfer_queues[1];

  shim.n_transfer_submits += transfers;
  for (const VkSubmitInfo *submit = submits; submit < submits + count; submit++)
    for (guint32 i = 0; i < submit->commandBufferCount; i++)
      shim.n_violations += is_for_transfers (submit->pCommandBuffers[i]) != transfers;
  return real.QueueSubmit (transfers ? transfer_queues[0].backing : queue, count, submits, fence);
}

PFN_vkVoidFunction
copy_engine_wrap (const char *name, PFN_vkVoidFunction function)
{
  if (!shim.has_copy_engine)
    return function;
  WRAPPED (LAYER_WRAP)
  return function;
}
