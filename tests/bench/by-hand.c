/* Hand-written Vulkan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "by-hand-private.h"

#include "bench.h"

#define GROUP_BYTES (GROUP * sizeof (float))

void
by_hand_check (VkResult result)
{
  if (result < VK_SUCCESS)
    g_error ("A Vulkan call gave %d", result);
}

static void
find_device (ByHand *self, const char *name)
{
  VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2 };
  VkPhysicalDevice devices[16];
  guint32 count = G_N_ELEMENTS (devices);
  VkInstance instance;

  by_hand_check (vkCreateInstance (
      &(VkInstanceCreateInfo){ VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application }, NULL,
      &instance));
  by_hand_check (vkEnumeratePhysicalDevices (instance, &count, devices));
  for (guint32 i = 0; i < count; i++)
    {
      VkPhysicalDeviceProperties properties;

      vkGetPhysicalDeviceProperties (devices[i], &properties);
      self->physical = devices[i];
      self->is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
      if (name == NULL || g_str_equal (properties.deviceName, name))
        return;
    }
  g_error ("Vulkan does not list the device");
}

static void
open_queue (ByHand *self, Queue *queue, guint32 family, guint32 index)
{
  VkSemaphoreTypeCreateInfo timeline = { VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE };

  queue->family = family;
  vkGetDeviceQueue (self->device, family, index, &queue->handle);
  by_hand_check (vkCreateCommandPool (
      self->device,
      &(VkCommandPoolCreateInfo){ VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family }, NULL,
      &queue->pool));
  by_hand_check (vkCreateSemaphore (self->device,
                                    &(VkSemaphoreCreateInfo){ VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline },
                                    NULL, &queue->timeline));
}

/* The last family that computes is the one without graphics. Copies use the first that only transfers, if any does. */
static void
open_device (ByHand *self)
{
  static const char *const extensions[] = { VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME, VK_EXT_ROBUSTNESS_2_EXTENSION_NAME };
  static const float priorities[] = { 1, 1 };
  VkPhysicalDeviceRobustness2FeaturesEXT robustness = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
                                                        .robustBufferAccess2 = VK_TRUE, .robustImageAccess2 = VK_TRUE };
  VkPhysicalDeviceVulkan12Features features = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &robustness,
                                                .timelineSemaphore = VK_TRUE };
  VkDeviceQueueCreateInfo queues[2] = { { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                          .pQueuePriorities = priorities } };
  VkDeviceCreateInfo info = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                              &features,
                              .queueCreateInfoCount = 1,
                              .pQueueCreateInfos = queues,
                              .enabledExtensionCount = G_N_ELEMENTS (extensions),
                              .ppEnabledExtensionNames = extensions,
                              .pEnabledFeatures = &(VkPhysicalDeviceFeatures){ .robustBufferAccess = VK_TRUE } };
  const VkDeviceQueueCreateInfo *transfer = queues;
  VkQueueFamilyProperties families[16];
  guint32 count = G_N_ELEMENTS (families);

  vkGetPhysicalDeviceQueueFamilyProperties (self->physical, &count, families);
  for (guint32 family = 0; family < count; family++)
    if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)
      queues[0].queueFamilyIndex = family;
    else if (transfer == queues && (families[family].queueFlags & VK_QUEUE_TRANSFER_BIT))
      {
        queues[1] = queues[0];
        queues[1].queueFamilyIndex = family;
        queues[1].queueCount = MIN (families[family].queueCount, 2);
        transfer = &queues[info.queueCreateInfoCount++];
      }
  by_hand_check (vkCreateDevice (self->physical, &info, NULL, &self->device));
  open_queue (self, &self->queues[HAND_COMPUTE], queues[0].queueFamilyIndex, 0);
  open_queue (self, &self->queues[HAND_UPLOAD], transfer->queueFamilyIndex, 0);
  open_queue (self, &self->queues[HAND_DOWNLOAD], transfer->queueFamilyIndex, transfer->queueCount - 1);
}

ByHand *
by_hand_open (const char *name)
{
  ByHand *self = g_new0 (ByHand, 1);

  find_device (self, name);
  open_device (self);
  self->push = (PFN_vkCmdPushDescriptorSetKHR) vkGetDeviceProcAddr (self->device, "vkCmdPushDescriptorSetKHR");
  return self;
}

VkDeviceMemory
by_hand_allocate_memory (ByHand *self, const VkMemoryRequirements *needs, VkMemoryPropertyFlags flags)
{
  VkPhysicalDeviceMemoryProperties types;
  VkDeviceMemory memory;
  guint32 type = 0;

  vkGetPhysicalDeviceMemoryProperties (self->physical, &types);
  while (!(needs->memoryTypeBits >> type & 1) || (types.memoryTypes[type].propertyFlags & flags) != flags)
    if (++type == types.memoryTypeCount)
      g_error ("The device has no memory with the properties %#x", flags);
  by_hand_check (vkAllocateMemory (
      self->device, &(VkMemoryAllocateInfo){ VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs->size, type }, NULL,
      &memory));
  return memory;
}

HandBuffer
by_hand_allocate (ByHand *self, VkDeviceSize size, gboolean on_host)
{
  guint32 families[] = { self->queues[HAND_COMPUTE].family, self->queues[HAND_UPLOAD].family };
  VkMemoryPropertyFlags flags = on_host ? VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                                        : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkBufferCreateInfo info = { VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                              .size = size,
                              .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                       VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
                              .sharingMode =
                                  families[0] != families[1] ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
                              .queueFamilyIndexCount = 2,
                              .pQueueFamilyIndices = families };
  HandBuffer made = { .size = size };
  VkMemoryRequirements needs;

  by_hand_check (vkCreateBuffer (self->device, &info, NULL, &made.buffer));
  vkGetBufferMemoryRequirements (self->device, made.buffer, &needs);
  made.memory = by_hand_allocate_memory (self, &needs, flags);
  by_hand_check (vkBindBufferMemory (self->device, made.buffer, made.memory, 0));
  if (on_host)
    by_hand_check (vkMapMemory (self->device, made.memory, 0, size, 0, &made.mapped));
  return made;
}

void
by_hand_free (ByHand *self, const HandBuffer *buffer)
{
  vkDestroyBuffer (self->device, buffer->buffer, NULL);
  vkFreeMemory (self->device, buffer->memory, NULL);
}

Pipeline
by_hand_make_pipeline (ByHand *self, GBytes *spirv, VkDescriptorType type, guint32 n_bindings)
{
  VkDescriptorSetLayoutBinding bindings[] = { { 0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT },
                                              { 1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT } };
  VkDescriptorSetLayoutCreateInfo set_info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL,
                                               VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, n_bindings,
                                               bindings };
  VkShaderModuleCreateInfo module = { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = g_bytes_get_size (spirv),
                                      .pCode = g_bytes_get_data (spirv, NULL) };
  VkComputePipelineCreateInfo info = { VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                       .stage = { VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main" } };
  VkPushConstantRange range = { VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof (guint32) };
  VkDescriptorSetLayout set;
  Pipeline made;

  by_hand_check (vkCreateDescriptorSetLayout (self->device, &set_info, NULL, &set));
  by_hand_check (vkCreatePipelineLayout (
      self->device,
      &(VkPipelineLayoutCreateInfo){ VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set, 1, &range }, NULL,
      &made.layout));
  by_hand_check (vkCreateShaderModule (self->device, &module, NULL, &info.stage.module));
  info.layout = made.layout;
  by_hand_check (vkCreateComputePipelines (self->device, VK_NULL_HANDLE, 1, &info, NULL, &made.handle));
  g_bytes_unref (spirv);
  return made;
}

HandWork
by_hand_begin (ByHand *self, HandQueue queue, const Pipeline *pipeline)
{
  VkCommandBufferAllocateInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = self->queues[queue].pool, .commandBufferCount = 1 };
  HandWork work = { self, queue };

  by_hand_check (vkAllocateCommandBuffers (self->device, &info, &work.commands));
  by_hand_check (
      vkBeginCommandBuffer (work.commands, &(VkCommandBufferBeginInfo){ VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO }));
  if (pipeline != NULL)
    vkCmdBindPipeline (work.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  return work;
}

void
by_hand_set_arguments (const HandWork *work,
                       const Pipeline *pipeline,
                       const VkDescriptorBufferInfo *ranges,
                       guint32 n_ranges,
                       gconstpointer word)
{
  VkWriteDescriptorSet write = { VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = n_ranges,
                                 .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = ranges };

  work->device->push (work->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1, &write);
  vkCmdPushConstants (work->commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof (guint32), word);
}

static void
dispatch (const HandWork *work,
          const Pipeline *pipeline,
          const VkDescriptorBufferInfo *ranges,
          guint32 n_ranges,
          gconstpointer word,
          guint32 n_groups)
{
  by_hand_set_arguments (work, pipeline, ranges, n_ranges, word);
  vkCmdDispatch (work->commands, n_groups, 1, 1);
}

HandWork
by_hand_add (ByHand *self, const HandBuffer *counters, guint count, guint width)
{
  static const VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                           VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT };
  HandWork work;

  if (self->add_one.handle == VK_NULL_HANDLE)
    self->add_one = by_hand_make_pipeline (self, add_one_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1);
  work = by_hand_begin (self, HAND_COMPUTE, &self->add_one);
  for (guint i = 0; i < count; i++)
    {
      if (i > 0 && i % width == 0)
        vkCmdPipelineBarrier (work.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              0, 1, &barrier, 0, NULL, 0, NULL);
      dispatch (&work, &self->add_one,
                &(VkDescriptorBufferInfo){ counters->buffer, i % width * GROUP_BYTES, GROUP_BYTES }, 1, &(float){ 1 },
                1);
    }
  by_hand_check (vkEndCommandBuffer (work.commands));
  return work;
}

HandWork
by_hand_churn (ByHand *self, const HandBuffer *x, const HandBuffer *y, guint32 n_rounds)
{
  HandWork work;

  if (self->churn.handle == VK_NULL_HANDLE)
    self->churn = by_hand_make_pipeline (self, churn_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2);
  work = by_hand_begin (self, HAND_COMPUTE, &self->churn);
  dispatch (&work, &self->churn, (VkDescriptorBufferInfo[]){ { x->buffer, 0, x->size }, { y->buffer, 0, y->size } }, 2,
            &n_rounds, x->size / CHURN_BYTES);
  by_hand_check (vkEndCommandBuffer (work.commands));
  return work;
}

HandWork
by_hand_copy (ByHand *self, HandQueue queue, const HandBuffer *from, const HandBuffer *to)
{
  HandWork work = by_hand_begin (self, queue, NULL);

  vkCmdCopyBuffer (work.commands, from->buffer, to->buffer, 1, &(VkBufferCopy){ 0, 0, from->size });
  by_hand_check (vkEndCommandBuffer (work.commands));
  return work;
}

void
by_hand_submit (const HandWork *work)
{
  Queue *queue = &work->device->queues[work->queue];
  VkTimelineSemaphoreSubmitInfo point = { VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &queue->point };
  VkSubmitInfo submit = { VK_STRUCTURE_TYPE_SUBMIT_INFO, &point,
                          .commandBufferCount = 1,       .pCommandBuffers = &work->commands,
                          .signalSemaphoreCount = 1,     .pSignalSemaphores = &queue->timeline };

  queue->point++;
  by_hand_check (vkQueueSubmit (queue->handle, 1, &submit, VK_NULL_HANDLE));
}

/* A software GPU needs the core that the spinning would take. */
void
by_hand_wait (const HandWork *work, gboolean spins)
{
  const Queue *queue = &work->device->queues[work->queue];
  guint64 reached = 0;

  if (!spins || work->device->is_software)
    by_hand_check (vkWaitSemaphores (
        work->device->device,
        &(VkSemaphoreWaitInfo){ VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &queue->timeline, &queue->point },
        G_MAXUINT64));
  while (reached < queue->point)
    by_hand_check (vkGetSemaphoreCounterValue (work->device->device, queue->timeline, &reached));
}

void
by_hand_run_spinning (gpointer work)
{
  by_hand_submit (work);
  by_hand_wait (work, TRUE);
}

void
by_hand_run_both (gpointer works)
{
  HandWork *pair = works;

  by_hand_submit (&pair[0]);
  by_hand_run_spinning (&pair[1]);
  by_hand_wait (&pair[0], TRUE);
}

void
by_hand_run_blocking (gpointer work)
{
  by_hand_submit (work);
  by_hand_wait (work, FALSE);
}
