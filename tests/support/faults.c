/* Fails the n-th Vulkan call that can fail, and counts the objects that are made and destroyed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-base.h"
#include "support/layer.h"

/* clang-format off */
#define OBJECTS(X) \
  X (Semaphore) X (Buffer) X (ShaderModule) X (DescriptorSetLayout) X (PipelineLayout) X (PipelineCache) \
  X (DescriptorPool) X (CommandPool) X (QueryPool) X (Fence) X (Image) X (ImageView) X (Sampler)
/* The types of the arguments after the first, which is the handle that the call is for. */
#define CALLS(X1, X2, X3, X4, X6) \
  X1 (EndCommandBuffer, VkCommandBuffer) \
  X2 (BeginCommandBuffer, VkCommandBuffer, const VkCommandBufferBeginInfo *) \
  X3 (EnumeratePhysicalDevices, VkInstance, guint32 *, VkPhysicalDevice *) \
  X3 (AllocateCommandBuffers, VkDevice, const VkCommandBufferAllocateInfo *, VkCommandBuffer *) \
  X3 (AllocateDescriptorSets, VkDevice, const VkDescriptorSetAllocateInfo *, VkDescriptorSet *) \
  X3 (FlushMappedMemoryRanges, VkDevice, guint32, const VkMappedMemoryRange *) \
  X3 (InvalidateMappedMemoryRanges, VkDevice, guint32, const VkMappedMemoryRange *) \
  X3 (GetFenceFdKHR, VkDevice, const VkFenceGetFdInfoKHR *, int *) \
  X4 (EnumerateDeviceExtensionProperties, VkPhysicalDevice, const char *, guint32 *, VkExtensionProperties *) \
  X4 (BindBufferMemory, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize) \
  X4 (BindImageMemory, VkDevice, VkImage, VkDeviceMemory, VkDeviceSize) \
  X4 (GetPipelineCacheData, VkDevice, VkPipelineCache, size_t *, void *) \
  X4 (GetMemoryHostPointerPropertiesEXT, VkDevice, VkExternalMemoryHandleTypeFlagBits, const void *, \
      VkMemoryHostPointerPropertiesEXT *) \
  X6 (MapMemory, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkMemoryMapFlags, void **)
#define OTHERS(X) \
  X (CreateInstance) X (CreateDevice) X (DestroyDevice) X (AllocateMemory) X (FreeMemory) X (CreateComputePipelines) \
  X (DestroyPipeline) X (QueueSubmit) X (WaitSemaphores) X (GetSemaphoreCounterValue) X (GetQueryPoolResults)

#define DECLARE_OBJECT(type) LAYER_DECLARE (Create##type) LAYER_DECLARE (Destroy##type)
#define DECLARE_CALL(name, ...) LAYER_DECLARE (name)

static struct
{
  OBJECTS (DECLARE_OBJECT)
  CALLS (DECLARE_CALL, DECLARE_CALL, DECLARE_CALL, DECLARE_CALL, DECLARE_CALL)
  OTHERS (LAYER_DECLARE)
} real;
/* clang-format on */

/* A device, its queues and its command buffers all start with the loader's pointer to one table. */
static _Atomic (gpointer) lost_table;

void
faults_reset (void)
{
  lost_table = NULL;
}

static gboolean
strikes (gpointer handle, const char *name)
{
  if ((shim.fault.only != NULL && !g_str_equal (name, shim.fault.only)) || shim.fault.countdown <= 0 ||
      --shim.fault.countdown != 0)
    return FALSE;
  shim.fault.victim = name;
  g_cancellable_cancel (shim.fault.cancellable);
  if (shim.fault.result == VK_ERROR_DEVICE_LOST && handle != NULL)
    lost_table = *(gpointer *) handle;
  return shim.fault.result != VK_SUCCESS;
}

/* A lost device stays lost. The real call comes first, since the work of a device that is really lost has stopped. */
static VkResult
after_waiting (VkDevice device, const char *name, VkResult result)
{
  /* Of two threads that wait for the same work, neither may miss the loss. */
  static GschedLock lock;
  GSCHED_LOCKED (&lock);

  if (*(gpointer *) device == lost_table)
    return VK_ERROR_DEVICE_LOST;
  return strikes (device, name) ? shim.fault.result : result;
}

/* The handle that a failed call gives is undefined. */
static VkResult
spoil (gpointer handle)
{
  memset (handle, 0xdb, sizeof (guint64));
  return shim.fault.result;
}

static VkResult
count_object (VkResult result)
{
  shim.n_live_objects += result == VK_SUCCESS;
  return result;
}

/* clang-format off */
#define DEFINE_PAIR(make, destroy, Info, Type) \
  static VkResult make (VkDevice device, const Info *info, const VkAllocationCallbacks *callbacks, \
                        __typeof__ (Type) *handle) \
  { \
    return strikes (device, "vk" #make) ? spoil (handle) : count_object (real.make (device, info, callbacks, handle)); \
  } \
  DEFINE_DESTROY (destroy, Type)
#define DEFINE_DESTROY(destroy, Type) \
  static void destroy (VkDevice device, Type handle, const VkAllocationCallbacks *callbacks) \
  { \
    shim.n_live_objects -= handle != VK_NULL_HANDLE; \
    real.destroy (device, handle, callbacks); \
  }
#define DEFINE_OBJECT(type) DEFINE_PAIR (Create##type, Destroy##type, Vk##type##CreateInfo, Vk##type)
#define BODY(name, ...) { return strikes (a, "vk" #name) ? shim.fault.result : real.name (__VA_ARGS__); }
#define DEFINE_1(name, A) static VkResult name (A a) BODY (name, a)
#define DEFINE_2(name, A, B) static VkResult name (A a, B b) BODY (name, a, b)
#define DEFINE_3(name, A, B, C) static VkResult name (A a, B b, C c) BODY (name, a, b, c)
#define DEFINE_4(name, A, B, C, D) static VkResult name (A a, B b, C c, D d) BODY (name, a, b, c, d)
#define DEFINE_6(name, A, B, C, D, E, F) \
  static VkResult name (A a, B b, C c, D d, E e, F f) BODY (name, a, b, c, d, e, f)

OBJECTS (DEFINE_OBJECT)
CALLS (DEFINE_1, DEFINE_2, DEFINE_3, DEFINE_4, DEFINE_6)
DEFINE_PAIR (AllocateMemory, FreeMemory, VkMemoryAllocateInfo, VkDeviceMemory)
DEFINE_DESTROY (DestroyPipeline, VkPipeline)

static VkResult
CreateInstance (const VkInstanceCreateInfo *info, const VkAllocationCallbacks *callbacks, VkInstance *instance)
{
  return strikes (NULL, "vkCreateInstance") ? spoil (instance) : real.CreateInstance (info, callbacks, instance);
}
/* clang-format on */

static VkResult
CreateDevice (VkPhysicalDevice physical,
              const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *callbacks,
              VkDevice *device)
{
  return strikes (NULL, "vkCreateDevice") ? spoil (device)
                                          : count_object (real.CreateDevice (physical, info, callbacks, device));
}

static void
DestroyDevice (VkDevice device, const VkAllocationCallbacks *callbacks)
{
  if (*(gpointer *) device == lost_table)
    lost_table = NULL;
  shim.n_live_objects--;
  shim.n_destroyed_devices++;
  real.DestroyDevice (device, callbacks);
}

static VkResult
CreateComputePipelines (VkDevice device,
                        VkPipelineCache cache,
                        guint32 count,
                        const VkComputePipelineCreateInfo *infos,
                        const VkAllocationCallbacks *callbacks,
                        VkPipeline *pipelines)
{
  *pipelines = VK_NULL_HANDLE;
  if (strikes (device, "vkCreateComputePipelines"))
    return shim.fault.result;
  return count_object (real.CreateComputePipelines (device, cache, count, infos, callbacks, pipelines));
}

static VkResult
QueueSubmit (VkQueue queue, guint32 count, const VkSubmitInfo *submits, VkFence fence)
{
  if (*(gpointer *) queue == lost_table)
    return VK_ERROR_DEVICE_LOST;
  return strikes (queue, "vkQueueSubmit") ? shim.fault.result : real.QueueSubmit (queue, count, submits, fence);
}

static VkResult
WaitSemaphores (VkDevice device, const VkSemaphoreWaitInfo *info, guint64 timeout)
{
  while (shim.n_submits < shim.awaited_submit)
    g_usleep (100);
  return after_waiting (device, "vkWaitSemaphores", real.WaitSemaphores (device, info, timeout));
}

/* It is polled, so its calls have no steady count. It fails only on a lost device. */
static VkResult
GetSemaphoreCounterValue (VkDevice device, VkSemaphore semaphore, guint64 *value)
{
  shim.n_polls++;
  return *(gpointer *) device == lost_table ? VK_ERROR_DEVICE_LOST
                                            : real.GetSemaphoreCounterValue (device, semaphore, value);
}

static VkResult
GetQueryPoolResults (VkDevice device,
                     VkQueryPool pool,
                     guint32 first,
                     guint32 count,
                     size_t size,
                     void *data,
                     VkDeviceSize stride,
                     VkQueryResultFlags flags)
{
  return after_waiting (device, "vkGetQueryPoolResults",
                        real.GetQueryPoolResults (device, pool, first, count, size, data, stride, flags));
}

PFN_vkVoidFunction
faults_wrap (const char *name, PFN_vkVoidFunction function)
{
#define WRAP_OBJECT(type) LAYER_WRAP (Create##type) LAYER_WRAP (Destroy##type)
#define WRAP_CALL(name, ...) LAYER_WRAP (name)
  OBJECTS (WRAP_OBJECT)
  CALLS (WRAP_CALL, WRAP_CALL, WRAP_CALL, WRAP_CALL, WRAP_CALL)
  OTHERS (LAYER_WRAP)
  return function;
}
