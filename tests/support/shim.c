/* The linker sends gsched's dlsym() here, which hands out wrappers for some Vulkan functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/layer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* clang-format off */
#define WRAPPED(X) \
  X (CreateInstance) X (EnumeratePhysicalDevices) X (EnumerateDeviceExtensionProperties) \
  X (GetPhysicalDeviceProperties) X (GetPhysicalDeviceProperties2) X (GetPhysicalDeviceFeatures2) \
  X (GetPhysicalDeviceMemoryProperties2) X (CreateDevice) X (GetDeviceProcAddr) X (GetBufferMemoryRequirements) \
  X (AllocateMemory) X (FreeMemory) X (MapMemory) X (FlushMappedMemoryRanges) X (InvalidateMappedMemoryRanges) \
  X (QueueSubmit) X (CmdPipelineBarrier) X (GetFenceFdKHR) X (CmdDispatch) X (CreateShaderModule) \
  X (GetPhysicalDeviceFormatProperties) X (GetImageMemoryRequirements) X (CreateImage) X (BindImageMemory) \
  X (CmdCopyBufferToImage) X (CmdCopyImageToBuffer) X (CmdPushDescriptorSetKHR) X (GetMemoryFdPropertiesKHR)
/* clang-format on */

typedef struct
{
  guint32 type;
  VkDeviceSize size;
  guint8 *mapped;
  guint8 *shadow; /* what the host sees of memory that is not coherent */
} Memory;

void *real_dlsym (void *library, const char *name) __asm__("__real_dlsym");
void *shim_dlsym (void *library, const char *name) __asm__("__wrap_dlsym");

Shim shim;

static struct
{
  WRAPPED (LAYER_DECLARE)
} real;

static pthread_mutex_t memories_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *memories; /* VkDeviceMemory → Memory, for those of the shim's types */
static guint32 real_type;    /* a coherent one, which backs all of the shim's */
static _Atomic (gpointer) loader_entry;
static atomic_int n_described;
static atomic_int n_named;

void
shim_reset (void)
{
  shim = (Shim){ 0 };
  n_described = n_named = 0;
  faults_reset ();
  if (memories == NULL)
    memories = g_hash_table_new (NULL, NULL);
}

void
shim_share_as_amd (guint64 third)
{
  const VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  const VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

  shim.is_integrated = TRUE;
  shim.types[0] = (ShimMemoryType){ local, 2 * third };
  shim.types[1] = (ShimMemoryType){ coherent, third };
  shim.types[2] = (ShimMemoryType){ local | coherent, 2 * third };
  shim.types[3] = (ShimMemoryType){ coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, third };
}

static gpointer
find_in_chain (gpointer head, VkStructureType type)
{
  VkBaseOutStructure *item = head;

  while (item != NULL && item->sType != type)
    item = item->pNext;
  return item;
}

static VkResult
CreateInstance (const VkInstanceCreateInfo *info, const VkAllocationCallbacks *callbacks, VkInstance *instance)
{
  shim.n_instances++;
  return real.CreateInstance (info, callbacks, instance);
}

/* Only the best device is listed, so that tests know what gpu1 is. */
static VkResult
EnumeratePhysicalDevices (VkInstance instance, guint32 *count, VkPhysicalDevice *devices)
{
  VkResult result = real.EnumeratePhysicalDevices (instance, count, devices);

  if (result < VK_SUCCESS || *count == 0)
    return result;
  devices[1] = devices[0];
  *count = shim.is_listed_twice || shim.is_laptop ? 2 : 1;
  return result;
}

static gboolean
is_integrated (void)
{
  return shim.is_integrated || (shim.is_laptop && n_named % 2 == 0);
}

static const char *
pci_address (void)
{
  if (shim.is_laptop)
    return is_integrated () ? "0000:00:02.0" : "0000:01:00.0";
  return shim.pci_address;
}

/* These only add properties, so the driver is never asked to enable them. */
static gboolean
is_faked (const char *extension)
{
  return (pci_address () != NULL && g_str_equal (extension, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) ||
         (shim.render_node != 0 && g_str_equal (extension, VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME));
}

static VkResult
EnumerateDeviceExtensionProperties (VkPhysicalDevice device,
                                    const char *layer,
                                    guint32 *count,
                                    VkExtensionProperties *extensions)
{
  static const char *const fakes[] = { VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME };
  VkResult result = real.EnumerateDeviceExtensionProperties (device, layer, count, extensions);

  for (guint32 i = 0; extensions != NULL && shim.hidden_extension != NULL && i < *count; i++)
    if (g_str_has_prefix (extensions[i].extensionName, shim.hidden_extension))
      extensions[i].extensionName[0] = '\0';
  for (gsize i = 0; i < G_N_ELEMENTS (fakes); i++)
    {
      if (is_faked (fakes[i]) && extensions != NULL)
        g_strlcpy (extensions[*count].extensionName, fakes[i], VK_MAX_EXTENSION_NAME_SIZE);
      *count += is_faked (fakes[i]);
    }
  return result;
}

static void
set_least_limits (VkPhysicalDeviceLimits *limits)
{
  limits->maxComputeSharedMemorySize = 16384;
  limits->maxComputeWorkGroupInvocations = 128;
  limits->maxComputeWorkGroupSize[0] = limits->maxComputeWorkGroupSize[1] = 128;
  limits->maxComputeWorkGroupSize[2] = 64;
  limits->maxPerStageDescriptorStorageBuffers = limits->maxPerStageDescriptorStorageImages = 4;
  limits->maxPerStageDescriptorUniformBuffers = 12;
  limits->maxUniformBufferRange = 16384;
  limits->maxBoundDescriptorSets = 4;
  limits->maxPushConstantsSize = 128;
}

static void
GetPhysicalDeviceProperties (VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
  real.GetPhysicalDeviceProperties (device, properties);
  n_named++;
  if (shim.is_hardware || shim.is_integrated || shim.is_laptop)
    properties->deviceType =
        is_integrated () ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (shim.is_vulkan_1_2)
    properties->apiVersion = VK_API_VERSION_1_2;
  if (shim.is_vulkan_1_0)
    properties->apiVersion = VK_API_VERSION_1_0;
  if (shim.has_least_limits)
    set_least_limits (&properties->limits);
  if (shim.min_uniform_alignment != 0)
    properties->limits.minUniformBufferOffsetAlignment = shim.min_uniform_alignment;
  if (shim.max_allocation_count != 0)
    properties->limits.maxMemoryAllocationCount = shim.max_allocation_count;
  if (shim.min_storage_alignment != 0)
    properties->limits.minStorageBufferOffsetAlignment = shim.min_storage_alignment;
  if (shim.max_storage_range != 0)
    properties->limits.maxStorageBufferRange = shim.max_storage_range;
  for (guint axis = 0; axis < 3; axis++)
    if (shim.max_workgroups[axis] != 0)
      properties->limits.maxComputeWorkGroupCount[axis] = shim.max_workgroups[axis];
  if (shim.max_uniform_buffers != 0)
    properties->limits.maxPerStageDescriptorUniformBuffers = shim.max_uniform_buffers;
  if (shim.max_storage_buffers != 0)
    properties->limits.maxPerStageDescriptorStorageBuffers = shim.max_storage_buffers;
  if (shim.max_image_side != 0)
    {
      properties->limits.maxImageDimension1D = properties->limits.maxImageDimension2D = shim.max_image_side;
      properties->limits.maxImageDimension3D = properties->limits.maxImageDimensionCube = shim.max_image_side;
    }
  if (shim.max_image_layers != 0)
    properties->limits.maxImageArrayLayers = shim.max_image_layers;
  if (shim.types[0].heap_bytes != 0)
    properties->limits.nonCoherentAtomSize = SHIM_ATOM;
}

static void
fake_address (VkPhysicalDeviceProperties2 *properties)
{
  VkPhysicalDevicePCIBusInfoPropertiesEXT *pci =
      find_in_chain (properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
  VkPhysicalDeviceDrmPropertiesEXT *drm =
      find_in_chain (properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT);

  if (pci != NULL && pci_address () != NULL)
    {
      char *rest = (char *) pci_address ();

      pci->pciDomain = g_ascii_strtoull (rest, &rest, 16);
      pci->pciBus = g_ascii_strtoull (rest + 1, &rest, 16);
      pci->pciDevice = g_ascii_strtoull (rest + 1, &rest, 16);
      pci->pciFunction = g_ascii_strtoull (rest + 1, &rest, 16);
    }
  if (drm != NULL && (shim.render_node != 0 || pci_address () != NULL))
    *drm = (VkPhysicalDeviceDrmPropertiesEXT){ drm->sType, drm->pNext, .hasRender = shim.render_node != 0,
                                               .renderMajor = major (shim.render_node),
                                               .renderMinor = minor (shim.render_node) };
}

static void
GetPhysicalDeviceProperties2 (VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
  VkPhysicalDeviceVulkan11Properties *v11 =
      find_in_chain (properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  VkPhysicalDeviceVulkan12Properties *v12 =
      find_in_chain (properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);

  real.GetPhysicalDeviceProperties2 (device, properties);
  fake_address (properties);
  if (v11 != NULL && shim.max_allocation != 0)
    v11->maxMemoryAllocationSize = shim.max_allocation;
  if (v12 != NULL && shim.has_two_drivers)
    v12->driverID += n_described++;
}

static void
GetPhysicalDeviceFeatures2 (VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features)
{
  VkPhysicalDeviceVulkan12Features *v12 =
      find_in_chain (features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);

  real.GetPhysicalDeviceFeatures2 (device, features);
  if (v12 != NULL && shim.lacks_addresses)
    v12->bufferDeviceAddress = VK_FALSE;
  if (v12 != NULL && shim.lacks_storage8)
    v12->storageBuffer8BitAccess = v12->uniformAndStorageBuffer8BitAccess = v12->storagePushConstant8 = VK_FALSE;
  if (v12 != NULL && shim.lacks_buffer_atomics)
    v12->shaderBufferInt64Atomics = VK_FALSE;
  if (v12 != NULL && shim.lacks_shared_atomics)
    v12->shaderSharedInt64Atomics = VK_FALSE;
  features->features.shaderFloat64 &= !shim.lacks_float64;
}

/* Returns the index of the type's heap, which it adds unless that is there. */
static guint32
find_heap (VkPhysicalDeviceMemoryProperties *memory, const ShimMemoryType *type)
{
  VkMemoryHeapFlags flags = (type->flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) ? VK_MEMORY_HEAP_DEVICE_LOCAL_BIT : 0;

  for (guint32 heap = 0; heap < memory->memoryHeapCount; heap++)
    if (memory->memoryHeaps[heap].size == type->heap_bytes && memory->memoryHeaps[heap].flags == flags)
      return heap;
  memory->memoryHeaps[memory->memoryHeapCount] = (VkMemoryHeap){ type->heap_bytes, flags };
  return memory->memoryHeapCount++;
}

static void
GetPhysicalDeviceMemoryProperties2 (VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2 *properties)
{
  VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
      find_in_chain (properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  VkPhysicalDeviceMemoryProperties *memory = &properties->memoryProperties;
  guint32 count = 0;

  real.GetPhysicalDeviceMemoryProperties2 (device, properties);
  if (shim.types[0].heap_bytes == 0)
    return;

  for (real_type = 0; !(memory->memoryTypes[real_type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);)
    real_type++;
  memory->memoryHeapCount = 0;
  for (; count < SHIM_MAX_TYPES && shim.types[count].heap_bytes != 0; count++)
    {
      guint32 heap = find_heap (memory, &shim.types[count]);

      memory->memoryTypes[count] = (VkMemoryType){ shim.types[count].flags, heap };
      if (budget != NULL)
        budget->heapBudget[heap] = shim.types[count].heap_bytes;
    }
  memory->memoryTypeCount = count;
}

static VkResult
CreateDevice (VkPhysicalDevice physical,
              const VkDeviceCreateInfo *info,
              const VkAllocationCallbacks *callbacks,
              VkDevice *device)
{
  g_autoptr (GPtrArray) extensions = g_ptr_array_new ();
  VkDeviceCreateInfo honest = *info;

  for (guint32 i = 0; i < info->enabledExtensionCount; i++)
    if (!is_faked (info->ppEnabledExtensionNames[i]))
      g_ptr_array_add (extensions, (char *) info->ppEnabledExtensionNames[i]);
  honest.enabledExtensionCount = extensions->len;
  honest.ppEnabledExtensionNames = (const char *const *) extensions->pdata;
  shim.n_devices++;
  return shim.cannot_create_devices ? VK_ERROR_INITIALIZATION_FAILED
                                    : real.CreateDevice (physical, &honest, callbacks, device);
}

static void
GetBufferMemoryRequirements (VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
  real.GetBufferMemoryRequirements (device, buffer, needs);
  if (shim.types[0].heap_bytes != 0)
    needs->memoryTypeBits = G_MAXUINT32;
}

static void
GetPhysicalDeviceFormatProperties (VkPhysicalDevice device, VkFormat format, VkFormatProperties *properties)
{
  real.GetPhysicalDeviceFormatProperties (device, format, properties);
  if (format == shim.weak_format)
    properties->optimalTilingFeatures &= ~shim.hidden_format_features;
}

static VkResult
CreateImage (VkDevice device, const VkImageCreateInfo *info, const VkAllocationCallbacks *callbacks, VkImage *image)
{
  guint32 side = MAX (info->extent.width, MAX (info->extent.height, info->extent.depth));

  shim.n_violations += shim.max_image_side != 0 && side > shim.max_image_side;
  shim.n_violations += shim.max_image_layers != 0 && info->arrayLayers > shim.max_image_layers;
  return real.CreateImage (device, info, callbacks, image);
}

static void
GetImageMemoryRequirements (VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
  real.GetImageMemoryRequirements (device, image, needs);
  if (shim.types[0].heap_bytes != 0)
    needs->memoryTypeBits = G_MAXUINT32;
}

static VkResult
BindImageMemory (VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
  shim.n_images++;
  return real.BindImageMemory (device, image, memory, offset);
}

static void
CmdCopyBufferToImage (VkCommandBuffer commands,
                      VkBuffer buffer,
                      VkImage image,
                      VkImageLayout layout,
                      guint32 count,
                      const VkBufferImageCopy *regions)
{
  shim.n_image_copies++;
  real.CmdCopyBufferToImage (commands, buffer, image, layout, count, regions);
}

static void
CmdCopyImageToBuffer (VkCommandBuffer commands,
                      VkImage image,
                      VkImageLayout layout,
                      VkBuffer buffer,
                      guint32 count,
                      const VkBufferImageCopy *regions)
{
  shim.n_image_copies++;
  real.CmdCopyImageToBuffer (commands, image, layout, buffer, count, regions);
}

static Memory *
find_memory (VkDeviceMemory handle, gboolean forget)
{
  Memory *memory;

  pthread_mutex_lock (&memories_lock);
  memory = g_hash_table_lookup (memories, handle);
  if (forget)
    g_hash_table_remove (memories, handle);
  pthread_mutex_unlock (&memories_lock);
  return memory;
}

static VkResult
AllocateMemory (VkDevice device,
                const VkMemoryAllocateInfo *info,
                const VkAllocationCallbacks *callbacks,
                VkDeviceMemory *handle)
{
  VkMemoryAllocateInfo backing = *info;
  VkResult result;

  shim.n_violations += shim.max_allocation != 0 && info->allocationSize > shim.max_allocation;
  shim.n_violations += shim.max_allocation_count != 0 && shim.n_live_allocations >= (int) shim.max_allocation_count;
  if (shim.largest_granted != 0 && info->allocationSize > shim.largest_granted)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  if (shim.max_live_allocations != 0 && shim.n_live_allocations >= shim.max_live_allocations)
    return VK_ERROR_TOO_MANY_OBJECTS;

  if (shim.types[0].heap_bytes != 0)
    backing.memoryTypeIndex = real_type;
  shim.allocated_types |= 1U << info->memoryTypeIndex;
  result = real.AllocateMemory (device, &backing, callbacks, handle);
  shim.n_live_allocations += result == VK_SUCCESS;
  if (result != VK_SUCCESS || shim.types[0].heap_bytes == 0)
    return result;

  pthread_mutex_lock (&memories_lock);
  g_hash_table_insert (memories, *handle,
                       g_memdup2 (&(Memory){ info->memoryTypeIndex, info->allocationSize }, sizeof (Memory)));
  pthread_mutex_unlock (&memories_lock);
  return result;
}

static void
FreeMemory (VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks *callbacks)
{
  g_autofree Memory *memory = find_memory (handle, TRUE);

  if (memory != NULL)
    g_free (memory->shadow);
  shim.n_live_allocations -= handle != VK_NULL_HANDLE;
  real.FreeMemory (device, handle, callbacks);
}

static VkResult
MapMemory (VkDevice device,
           VkDeviceMemory handle,
           VkDeviceSize offset,
           VkDeviceSize size,
           VkMemoryMapFlags flags,
           void **pointer)
{
  VkResult result = real.MapMemory (device, handle, offset, size, flags, pointer);
  Memory *memory = find_memory (handle, FALSE);

  if (memory == NULL || result != VK_SUCCESS)
    return result;
  shim.mapped_types |= 1U << memory->type;
  shim.n_violations += !(shim.types[memory->type].flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
  memory->mapped = *pointer;
  if (!(shim.types[memory->type].flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    *pointer = memory->shadow = g_malloc0 (memory->size);
  return result;
}

static gboolean
move_ranges (guint32 count, const VkMappedMemoryRange *ranges, gboolean to_device)
{
  for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++)
    {
      const Memory *memory = find_memory (range->memory, FALSE);

      if (memory == NULL || memory->shadow == NULL)
        return FALSE;
      if (range->offset % SHIM_ATOM != 0 || range->size % SHIM_ATOM != 0 || range->offset + range->size > memory->size)
        shim.n_violations++;
      else
        memcpy ((to_device ? memory->mapped : memory->shadow) + range->offset,
                (to_device ? memory->shadow : memory->mapped) + range->offset, range->size);
    }
  return TRUE;
}

static VkResult
FlushMappedMemoryRanges (VkDevice device, guint32 count, const VkMappedMemoryRange *ranges)
{
  shim.n_flushes++;
  return move_ranges (count, ranges, TRUE) ? VK_SUCCESS : real.FlushMappedMemoryRanges (device, count, ranges);
}

static VkResult
InvalidateMappedMemoryRanges (VkDevice device, guint32 count, const VkMappedMemoryRange *ranges)
{
  return move_ranges (count, ranges, FALSE) ? VK_SUCCESS : real.InvalidateMappedMemoryRanges (device, count, ranges);
}

static VkResult
QueueSubmit (VkQueue queue, guint32 count, const VkSubmitInfo *submits, VkFence fence)
{
  while (shim.n_submits + 1 == shim.held_submit)
    g_usleep (100);

  shim.n_submits++;
  return real.QueueSubmit (queue, count, submits, fence);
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
  shim.n_compute_barriers += (after & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0;
  shim.n_indirect_barriers += (after & VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT) != 0;
  if (!shim.drops_barriers)
    real.CmdPipelineBarrier (commands, before, after, flags, n_global, global, n_buffers, buffers, n_images, images);
}

static void
CmdDispatch (VkCommandBuffer commands, guint32 x, guint32 y, guint32 z)
{
  const guint32 counts[3] = { x, y, z };

  for (guint axis = 0; axis < 3; axis++)
    shim.n_violations += shim.max_workgroups[axis] != 0 && counts[axis] > shim.max_workgroups[axis];
  shim.n_dispatches++;
  real.CmdDispatch (commands, x, y, z);
}

static void
CmdPushDescriptorSetKHR (VkCommandBuffer commands,
                         VkPipelineBindPoint point,
                         VkPipelineLayout layout,
                         guint32 set,
                         guint32 count,
                         const VkWriteDescriptorSet *writes)
{
  for (guint32 i = 0; i < count; i++)
    if (writes[i].descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
      shim.pushed_offsets |= writes[i].pBufferInfo->offset;
  real.CmdPushDescriptorSetKHR (commands, point, layout, set, count, writes);
}

static VkResult
CreateShaderModule (VkDevice device,
                    const VkShaderModuleCreateInfo *info,
                    const VkAllocationCallbacks *callbacks,
                    VkShaderModule *module)
{
  shim.n_shader_modules++;
  return real.CreateShaderModule (device, info, callbacks, module);
}

static VkResult
GetFenceFdKHR (VkDevice device, const VkFenceGetFdInfoKHR *info, int *fd)
{
  VkResult result = real.GetFenceFdKHR (device, info, fd);

  shim.n_sync_files += result == VK_SUCCESS && *fd >= 0;
  if (result == VK_SUCCESS && shim.sync_file != 0)
    *fd = *fd >= 0 ? dup2 (shim.sync_file, *fd) : dup (shim.sync_file);
  return result;
}

static VkResult
GetMemoryFdPropertiesKHR (VkDevice device,
                          VkExternalMemoryHandleTypeFlagBits handle_type,
                          int fd,
                          VkMemoryFdPropertiesKHR *properties)
{
  VkResult result = real.GetMemoryFdPropertiesKHR (device, handle_type, fd, properties);

  if (shim.dma_buf_types != 0)
    properties->memoryTypeBits = shim.dma_buf_types;
  return result;
}

static PFN_vkVoidFunction GetDeviceProcAddr (VkDevice device, const char *name);

static PFN_vkVoidFunction
disguise (const char *name, PFN_vkVoidFunction function)
{
  WRAPPED (LAYER_WRAP)
  return function;
}

static PFN_vkVoidFunction
wrap (const char *name, PFN_vkVoidFunction function)
{
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

  pthread_mutex_lock (&lock);
  if (shim.wrap != NULL)
    function = shim.wrap (name, function);
  function = faults_wrap (name, copy_engine_wrap (name, disguise (name, recycling_wrap (name, function))));
  pthread_mutex_unlock (&lock);
  return function;
}

static PFN_vkVoidFunction
GetDeviceProcAddr (VkDevice device, const char *name)
{
  return wrap (name, real.GetDeviceProcAddr (device, name));
}

static PFN_vkVoidFunction
GetInstanceProcAddr (VkInstance instance, const char *name)
{
  return wrap (name, ((PFN_vkGetInstanceProcAddr) atomic_load (&loader_entry)) (instance, name));
}

void *
shim_dlsym (void *library, const char *name)
{
  void *symbol = real_dlsym (library, name);

  if (symbol == NULL || !g_str_equal (name, "vkGetInstanceProcAddr"))
    return symbol;
  loader_entry = symbol;
  return shim.has_no_loader ? real_dlsym (library, "a symbol that the loader lacks") : (void *) GetInstanceProcAddr;
}
