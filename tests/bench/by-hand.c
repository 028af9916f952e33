/* Hand-written Vulkan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "by-hand.h"

#include <vulkan/vulkan.h>

#include "bench.h"

#define GROUP_BYTES (GROUP * sizeof (float))

struct _ByHand
{
  VkPhysicalDevice physical;
  VkDevice device;
  guint32 family;
  VkQueue queue;
  VkBuffer buffer;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  VkCommandBuffer commands;
  VkSemaphore timeline;
  guint64 point;
};

static void
check (VkResult result)
{
  if (result < VK_SUCCESS)
    g_error ("A Vulkan call gave %d", result);
}

static VkPhysicalDevice
find_device (const char *name)
{
  VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2 };
  VkPhysicalDevice devices[16];
  guint32 count = G_N_ELEMENTS (devices);
  VkInstance instance;

  check (vkCreateInstance (
      &(VkInstanceCreateInfo){ VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application }, NULL,
      &instance));
  check (vkEnumeratePhysicalDevices (instance, &count, devices));
  for (guint32 i = 0; i < count; i++)
    {
      VkPhysicalDeviceProperties properties;

      vkGetPhysicalDeviceProperties (devices[i], &properties);
      if (g_str_equal (properties.deviceName, name))
        return devices[i];
    }
  g_error ("Vulkan lists no %s", name);
}

static void
open_device (ByHand *self)
{
  static const char *const extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
  VkPhysicalDeviceVulkan12Features features = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                .timelineSemaphore = VK_TRUE };
  VkDeviceQueueCreateInfo queue = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                    .pQueuePriorities = &(float){ 1 } };
  VkDeviceCreateInfo info = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                              &features,
                              .queueCreateInfoCount = 1,
                              .pQueueCreateInfos = &queue,
                              .enabledExtensionCount = 1,
                              .ppEnabledExtensionNames = &extension };
  VkQueueFamilyProperties families[16];
  guint32 count = G_N_ELEMENTS (families);

  /* The last family that computes is the one without graphics, if there is such a one. */
  vkGetPhysicalDeviceQueueFamilyProperties (self->physical, &count, families);
  for (guint32 family = 0; family < count; family++)
    if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)
      self->family = queue.queueFamilyIndex = family;
  check (vkCreateDevice (self->physical, &info, NULL, &self->device));
  vkGetDeviceQueue (self->device, self->family, 0, &self->queue);
}

static void
make_buffer (ByHand *self, VkDeviceSize size)
{
  VkPhysicalDeviceMemoryProperties types;
  VkMemoryRequirements needs;
  VkDeviceMemory memory;
  guint32 type = 0;

  check (vkCreateBuffer (self->device,
                         &(VkBufferCreateInfo){ VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT },
                         NULL, &self->buffer));
  vkGetBufferMemoryRequirements (self->device, self->buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties (self->physical, &types);
  while (!(needs.memoryTypeBits >> type & 1) ||
         !(types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
    type++;
  check (vkAllocateMemory (self->device,
                           &(VkMemoryAllocateInfo){ VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type },
                           NULL, &memory));
  check (vkBindBufferMemory (self->device, self->buffer, memory, 0));
}

static void
make_pipeline (ByHand *self)
{
  g_autoptr (GBytes) spirv = add_one_spirv ();
  VkDescriptorSetLayoutBinding binding = { 0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT };
  VkDescriptorSetLayoutCreateInfo set_info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL,
                                               VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 1, &binding };
  VkShaderModuleCreateInfo module = { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = g_bytes_get_size (spirv),
                                      .pCode = g_bytes_get_data (spirv, NULL) };
  VkComputePipelineCreateInfo info = { VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                       .stage = { VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main" } };
  VkPushConstantRange range = { VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof (float) };
  VkDescriptorSetLayout set;

  check (vkCreateDescriptorSetLayout (self->device, &set_info, NULL, &set));
  check (vkCreatePipelineLayout (
      self->device,
      &(VkPipelineLayoutCreateInfo){ VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set, 1, &range }, NULL,
      &self->layout));
  check (vkCreateShaderModule (self->device, &module, NULL, &info.stage.module));
  info.layout = self->layout;
  check (vkCreateComputePipelines (self->device, VK_NULL_HANDLE, 1, &info, NULL, &self->pipeline));
}

ByHand *
by_hand_open (const char *name, guint max_width)
{
  VkSemaphoreTypeCreateInfo timeline = { VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE };
  VkCommandBufferAllocateInfo commands = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1 };
  ByHand *self = g_new0 (ByHand, 1);

  self->physical = find_device (name);
  open_device (self);
  make_buffer (self, max_width * GROUP_BYTES);
  make_pipeline (self);
  check (
      vkCreateCommandPool (self->device,
                           &(VkCommandPoolCreateInfo){ VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, self->family },
                           NULL, &commands.commandPool));
  check (vkAllocateCommandBuffers (self->device, &commands, &self->commands));
  check (vkCreateSemaphore (self->device,
                            &(VkSemaphoreCreateInfo){ VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline }, NULL,
                            &self->timeline));
  return self;
}

void
by_hand_record (ByHand *self, guint count, guint width)
{
  static const VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                           VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT };
  PFN_vkCmdPushDescriptorSetKHR push =
      (PFN_vkCmdPushDescriptorSetKHR) vkGetDeviceProcAddr (self->device, "vkCmdPushDescriptorSetKHR");

  check (vkBeginCommandBuffer (self->commands,
                               &(VkCommandBufferBeginInfo){ VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO }));
  vkCmdBindPipeline (self->commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->pipeline);
  for (guint i = 0; i < count; i++)
    {
      VkDescriptorBufferInfo range = { self->buffer, i % width * GROUP_BYTES, GROUP_BYTES };
      VkWriteDescriptorSet write = { VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &range };

      if (i > 0 && i % width == 0)
        vkCmdPipelineBarrier (self->commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
      push (self->commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->layout, 0, 1, &write);
      vkCmdPushConstants (self->commands, self->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof (float), &(float){ 1 });
      vkCmdDispatch (self->commands, 1, 1, 1);
    }
  check (vkEndCommandBuffer (self->commands));
}

void
by_hand_replay (gpointer data)
{
  ByHand *self = data;
  VkTimelineSemaphoreSubmitInfo point = { VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &self->point };
  VkSubmitInfo submit = { VK_STRUCTURE_TYPE_SUBMIT_INFO, &point,
                          .commandBufferCount = 1,       .pCommandBuffers = &self->commands,
                          .signalSemaphoreCount = 1,     .pSignalSemaphores = &self->timeline };

  self->point++;
  check (vkQueueSubmit (self->queue, 1, &submit, VK_NULL_HANDLE));
  check (vkWaitSemaphores (
      self->device,
      &(VkSemaphoreWaitInfo){ VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &self->timeline, &self->point },
      G_MAXUINT64));
}
