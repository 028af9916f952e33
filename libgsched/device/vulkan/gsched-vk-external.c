/* Shares memory and fences with the rest of the system: imports dma-bufs and host pointers, exports dma-bufs and
 * sync_files, and finds which of those an adapter can do and which DRM device it is.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <sys/sysmacros.h>
#include <unistd.h>

#include "device/vulkan/gsched-vk.h"

#define DMA_BUF VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT
#define HOST_POINTER VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define SYNC_FILE VK_EXTERNAL_FENCE_HANDLE_TYPE_SYNC_FD_BIT

static void
read_dma_buf_support (GschedVkAdapter *self)
{
  VkPhysicalDeviceExternalBufferInfo info = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
    .usage = GSCHED_VK_BUFFER_USAGE,
    .handleType = DMA_BUF,
  };
  VkExternalBufferProperties properties = { .sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES };
  VkExternalMemoryFeatureFlags features;

  self->vulkan->GetPhysicalDeviceExternalBufferProperties (self->handle, &info, &properties);
  features = properties.externalMemoryProperties.externalMemoryFeatures;
  self->dedicates_dma_bufs = (features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT) != 0;
  /* Without robustBufferAccess2 each argument binds a VkBuffer of its own, which dedicated memory does not allow. */
  if (self->dedicates_dma_bufs && !self->features.robustness.robustBufferAccess2)
    return;
  if (features & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT)
    self->adapter.interop |= GSCHED_INTEROP_IMPORT_DMA_BUF;
  if (features & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT)
    self->adapter.interop |= GSCHED_INTEROP_EXPORT_DMA_BUF;
}

/* Notes whether memory of that kind is shared just as well by a buffer that has an address. */
static void
read_address_support (GschedVkAdapter *self, VkExternalMemoryHandleTypeFlagBits handle_type)
{
  VkPhysicalDeviceExternalBufferInfo info = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
    .usage = GSCHED_VK_BUFFER_USAGE,
    .handleType = handle_type,
  };
  VkExternalBufferProperties without = { .sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES };
  VkExternalBufferProperties with = without;

  self->vulkan->GetPhysicalDeviceExternalBufferProperties (self->handle, &info, &without);
  info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  self->vulkan->GetPhysicalDeviceExternalBufferProperties (self->handle, &info, &with);
  if (with.externalMemoryProperties.externalMemoryFeatures == without.externalMemoryProperties.externalMemoryFeatures)
    self->addressable_handles |= handle_type;
}

static void
read_sync_file_support (GschedVkAdapter *self)
{
  VkPhysicalDeviceExternalFenceInfo info = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_FENCE_INFO,
    .handleType = SYNC_FILE,
  };
  VkExternalFenceProperties properties = { .sType = VK_STRUCTURE_TYPE_EXTERNAL_FENCE_PROPERTIES };

  self->vulkan->GetPhysicalDeviceExternalFenceProperties (self->handle, &info, &properties);
  if (properties.externalFenceFeatures & VK_EXTERNAL_FENCE_FEATURE_EXPORTABLE_BIT)
    self->adapter.interop |= GSCHED_INTEROP_EXPORT_SYNC_FILE;
}

/* Fills @structure, if the adapter has its extension. */
static gboolean
query_properties (const GschedVkAdapter *self, const char *extension, gpointer structure)
{
  VkPhysicalDeviceProperties2 all = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
    .pNext = structure,
  };

  if (!gsched_vk_adapter_has (self, extension))
    return FALSE;
  self->vulkan->GetPhysicalDeviceProperties2 (self->handle, &all);
  return TRUE;
}

void
gsched_vk_adapter_read_address (GschedVkAdapter *self)
{
  VkPhysicalDeviceDrmPropertiesEXT drm = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT };
  VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT,
  };
  GschedGpuAddress *address = &self->adapter.address;

  query_properties (self, VK_EXT_PHYSICAL_DEVICE_DRM_EXTENSION_NAME, &drm);
  address->render = drm.hasRender ? makedev (drm.renderMajor, drm.renderMinor) : 0;
  address->primary = drm.hasPrimary ? makedev (drm.primaryMajor, drm.primaryMinor) : 0;
  if (query_properties (self, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, &pci))
    gsched_address_set_pci (address, pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction);
}

void
gsched_vk_adapter_read_interop (GschedVkAdapter *self)
{
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT,
  };
  gboolean has_host_import = query_properties (self, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, &host);

  /* Memory is imported up to the end of its last page, and no further. */
  if (has_host_import && host.minImportedHostPointerAlignment <= (guint64) sysconf (_SC_PAGESIZE))
    self->adapter.interop |= GSCHED_INTEROP_IMPORT_HOST_POINTER;
  self->host_pointer_alignment = MAX (host.minImportedHostPointerAlignment, 1);
  if (gsched_vk_adapter_has (self, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) &&
      gsched_vk_adapter_has (self, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME))
    read_dma_buf_support (self);
  if (gsched_vk_adapter_has (self, VK_KHR_EXTERNAL_FENCE_FD_EXTENSION_NAME))
    read_sync_file_support (self);

  if (!self->features.v12.bufferDeviceAddress)
    return;
  if (self->adapter.interop & GSCHED_INTEROP_IMPORT_HOST_POINTER)
    read_address_support (self, HOST_POINTER);
  if (self->adapter.interop & (GSCHED_INTEROP_IMPORT_DMA_BUF | GSCHED_INTEROP_EXPORT_DMA_BUF))
    read_address_support (self, DMA_BUF);
}

/* No one flushes memory that is shared with other programs, so where the host works on it a coherent type comes first.
 */
static guint32
choose_external_type (const GschedVkDevice *device, guint64 size, guint32 allowed)
{
  GschedVkMemoryUse use = gsched_vk_get_memory_use (device->adapter, GSCHED_MEMORY_KIND_DEVICE);
  VkMemoryRequirements preferred = { .size = size, .memoryTypeBits = allowed };
  guint32 type;

  if (use == GSCHED_VK_MEMORY_SHARED)
    preferred.memoryTypeBits &= gsched_vk_find_memory_types (device->adapter, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  type = gsched_vk_choose_memory_type_with_room (device, use, &preferred);
  return type != GSCHED_NONE ? type : (guint32) __builtin_ctz (allowed);
}

/* Gives a block its memory. @origin is the Vulkan struct that says how to import or export it, and @types has a bit for
 * each memory type that it can have. */
static gboolean
allocate_external (GschedVkBlock *block, gconstpointer origin, guint32 types, gboolean is_imported, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  VkMemoryDedicatedAllocateInfo dedicated = {
    .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
    .pNext = origin,
    .buffer = block->buffer,
  };
  gboolean is_dedicated = block->handle_type == DMA_BUF && device->adapter->dedicates_dma_bufs;
  VkMemoryAllocateInfo info = {
    .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
    .pNext = is_dedicated ? &dedicated : origin,
  };
  VkMemoryRequirements needs;

  device->GetBufferMemoryRequirements (device->handle, block->buffer, &needs);
  block->buffer_alignment = needs.alignment;
  types &= needs.memoryTypeBits;
  if (types == 0 || (is_imported && needs.size > block->block.size))
    return gsched_fail (error, UNSUPPORTED, "The memory does not suit a buffer");

  info.allocationSize = MAX (needs.size, block->block.size);
  info.memoryTypeIndex = choose_external_type (device, info.allocationSize, types);
  return gsched_vk_block_allocate_memory (block, &info, error);
}

/* The kernel may refuse the driver what it has refused gsched. */
static void
try_to_map (GschedVkBlock *block)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  void *mapped;

  if (GSCHED_VK_CALL (device, NULL, MapMemory, device->handle, block->memory, 0, VK_WHOLE_SIZE, 0, &mapped))
    block->block.mapped = mapped;
}

static gboolean
import_dma_buf (GschedVkBlock *block, const GschedImport *import, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  VkMemoryFdPropertiesKHR properties = { .sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR };
  GSCHED_AUTO_FD int fd = gsched_duplicate_fd (import->fd, error);
  VkImportMemoryFdInfoKHR origin = {
    .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
    .handleType = DMA_BUF,
    .fd = fd,
  };
  guint32 mappable = 0;
  gboolean is_imported;

  if (fd < 0)
    return FALSE;
  if (!GSCHED_VK_CALL (device, error, GetMemoryFdPropertiesKHR, device->handle, DMA_BUF, fd, &properties))
    return FALSE;

  if (import->tries_to_map)
    mappable =
        properties.memoryTypeBits & gsched_vk_find_memory_types (device->adapter, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);

  /* The driver owns the descriptor once the memory exists, even if binding the buffer then fails. */
  is_imported = allocate_external (block, &origin, mappable != 0 ? mappable : properties.memoryTypeBits, TRUE, error);
  if (block->memory != VK_NULL_HANDLE)
    g_steal_fd (&fd);
  if (!is_imported)
    return FALSE;

  if (mappable != 0)
    try_to_map (block);
  return TRUE;
}

static gboolean
import_host_pointer (GschedVkBlock *block, guint8 *pointer, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  VkMemoryHostPointerPropertiesEXT properties = { .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT };
  VkImportMemoryHostPointerInfoEXT origin = {
    .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
    .handleType = HOST_POINTER,
    .pHostPointer = pointer,
  };
  guint32 usable = gsched_vk_find_memory_types (device->adapter, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);

  if ((guintptr) pointer % device->adapter->host_pointer_alignment != 0)
    return gsched_fail (error, UNSUPPORTED, "The memory does not start at a multiple of %" PRIu64 " bytes",
                        device->adapter->host_pointer_alignment);
  block->block.mapped = pointer;
  if (!GSCHED_VK_CALL (device, error, GetMemoryHostPointerPropertiesEXT, device->handle, HOST_POINTER, pointer,
                       &properties))
    return FALSE;
  return allocate_external (block, &origin, properties.memoryTypeBits & usable, TRUE, error);
}

GschedBlock *
gsched_vk_import (GschedBackend *backend, const GschedImport *import, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  gboolean is_dma_buf = import->pointer == NULL;
  /* A dma-buf is whole pages, so a built-in kernel may reach the last byte by its word. */
  guint64 size =
      gsched_align_up (import->size, is_dma_buf ? GSCHED_VK_WORD_BYTES : device->adapter->host_pointer_alignment);
  GschedInterop needed = is_dma_buf ? GSCHED_INTEROP_IMPORT_DMA_BUF : GSCHED_INTEROP_IMPORT_HOST_POINTER;
  GschedVkBlock *block;
  gboolean is_imported;

  if (!(device->adapter->adapter.interop & needed))
    return gsched_fail_null (error, UNSUPPORTED, "Its driver does not import %s",
                             is_dma_buf ? "dma-bufs" : "host pointers");
  block = gsched_vk_block_new (device, size, is_dma_buf ? DMA_BUF : HOST_POINTER, error);
  if (block == NULL)
    return NULL;

  if (is_dma_buf)
    is_imported = import_dma_buf (block, import, error);
  else
    is_imported = import_host_pointer (block, import->pointer, error);
  if (is_imported)
    return &block->block;

  gsched_vk_free_block (&block->block);
  return NULL;
}

static int
export_dma_buf (GschedVkBlock *block, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  VkExportMemoryAllocateInfo origin = {
    .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
    .handleTypes = DMA_BUF,
  };
  VkMemoryGetFdInfoKHR info = { .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, .handleType = DMA_BUF };
  int fd = -1;

  if (!allocate_external (block, &origin, G_MAXUINT32, FALSE, error))
    return -1;
  info.memory = block->memory;
  if (!GSCHED_VK_CALL (device, error, GetMemoryFdKHR, device->handle, &info, &fd))
    return -1;
  return fd;
}

int
gsched_vk_export (GschedBackend *backend, guint64 size, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  GschedVkBlock *block = gsched_vk_block_new (device, gsched_align_up (size, sysconf (_SC_PAGESIZE)), DMA_BUF, error);
  int fd;

  if (block == NULL)
    return -1;

  /* The dma-buf keeps the memory alive without the block. */
  fd = export_dma_buf (block, error);
  gsched_vk_free_block (&block->block);
  return fd;
}

void
gsched_vk_record_ownership_transfer (const GschedVkRecording *recording, const GschedVkBlock *block, gboolean acquires)
{
  const GschedVkDevice *device = (const GschedVkDevice *) recording->recording.backend;
  const GschedVkQueueChoice *queues = device->adapter->queues;
  guint32 theirs = gsched_vk_adapter_has (device->adapter, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME)
                       ? VK_QUEUE_FAMILY_FOREIGN_EXT
                       : VK_QUEUE_FAMILY_EXTERNAL;
  /* A buffer that two families share has no owner among them. */
  guint32 ours = queues[GSCHED_QUEUE_COMPUTE].family == queues[GSCHED_QUEUE_UPLOAD].family
                     ? queues[recording->queue].family
                     : VK_QUEUE_FAMILY_IGNORED;
  VkBufferMemoryBarrier barrier = {
    .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
    .srcQueueFamilyIndex = acquires ? theirs : ours,
    .dstQueueFamilyIndex = acquires ? ours : theirs,
    .buffer = block->buffer,
    .size = VK_WHOLE_SIZE,
  };

  device->CmdPipelineBarrier (recording->command_buffer.handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                              VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &barrier, 0, NULL);
}

gboolean
gsched_vk_create_fence (GschedVkDevice *device, VkFence *fence, GError **error)
{
  VkExportFenceCreateInfo export = {
    .sType = VK_STRUCTURE_TYPE_EXPORT_FENCE_CREATE_INFO,
    .handleTypes = SYNC_FILE,
  };
  VkFenceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, .pNext = &export };

  return GSCHED_VK_CALL (device, error, CreateFence, device->handle, &info, NULL, fence);
}

int
gsched_vk_export_fence (GschedVkDevice *device, VkFence fence)
{
  VkFenceGetFdInfoKHR info = {
    .sType = VK_STRUCTURE_TYPE_FENCE_GET_FD_INFO_KHR,
    .fence = fence,
    .handleType = SYNC_FILE,
  };
  int fd;

  if (!GSCHED_VK_CALL (device, NULL, GetFenceFdKHR, device->handle, &info, &fd))
    return -1;
  return fd;
}
