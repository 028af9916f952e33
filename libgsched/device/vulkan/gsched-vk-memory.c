/* Allocates blocks: Vulkan memory with one VkBuffer over all of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* Whether shaders can be given the address of such memory. */
static gboolean
is_addressable (const GschedVkAdapter *adapter, VkExternalMemoryHandleTypeFlags handle_type)
{
  return adapter->features.v12.bufferDeviceAddress && (handle_type & ~adapter->addressable_handles) == 0;
}

/* Concurrent sharing spares transfers of ownership between the compute and the transfer family. */
gboolean
gsched_vk_create_buffer (
    GschedVkDevice *device, guint64 size, VkExternalMemoryHandleTypeFlags handle_type, VkBuffer *buffer, GError **error)
{
  VkExternalMemoryBufferCreateInfo external = {
    .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
    .handleTypes = handle_type,
  };
  guint32 families[] = { device->adapter->queues[GSCHED_QUEUE_COMPUTE].family,
                         device->adapter->queues[GSCHED_QUEUE_UPLOAD].family };
  VkBufferCreateInfo info = {
    .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
    .pNext = handle_type != 0 ? &external : NULL,
    .size = size,
    .usage = GSCHED_VK_BUFFER_USAGE,
    .sharingMode = families[0] != families[1] ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
    .queueFamilyIndexCount = G_N_ELEMENTS (families),
    .pQueueFamilyIndices = families,
  };

  if (is_addressable (device->adapter, handle_type))
    info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  return GSCHED_VK_CALL (device, error, CreateBuffer, device->handle, &info, NULL, buffer);
}

gboolean
gsched_vk_allocate_memory (GschedVkBlock *block, const VkMemoryAllocateInfo *info, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  const VkPhysicalDeviceMemoryProperties *properties = &device->adapter->memory;
  guint32 heap = properties->memoryTypes[info->memoryTypeIndex].heapIndex;
  guint32 most = device->adapter->properties.limits.maxMemoryAllocationCount;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  gboolean is_allocated;

  gsched_assert (block->memory == VK_NULL_HANDLE);

  if (info->allocationSize > properties->memoryHeaps[heap].size)
    return gsched_fail (error, NO_MEMORY, "%" PRIu64 " bytes are more than the heap holds",
                        (guint64) info->allocationSize);

  /* Asking for more allocations than the driver states is undefined. Counting first keeps threads from both passing. */
  if (++device->n_allocations > most)
    is_allocated = gsched_fail (error, NO_MEMORY, "The driver allows only %u allocations", most);
  else
    is_allocated = GSCHED_VK_CALL (device, error, AllocateMemory, device->handle, info, NULL, &memory);
  if (!is_allocated)
    {
      device->n_allocations--;
      return FALSE;
    }

  block->memory = memory;
  block->heap = heap;
  block->heap_bytes = info->allocationSize;
  device->heap_usage[heap] += block->heap_bytes;
  return TRUE;
}

gboolean
gsched_vk_block_allocate_memory (GschedVkBlock *block, const VkMemoryAllocateInfo *info, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) block->block.backend;
  gboolean has_address = is_addressable (device->adapter, block->handle_type);
  VkMemoryAllocateFlagsInfo flags = {
    .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
    .pNext = info->pNext,
    .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
  };
  VkBufferDeviceAddressInfo address = { .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = block->buffer };
  VkMemoryAllocateInfo with_flags = *info;

  if (has_address)
    with_flags.pNext = &flags;
  if (!gsched_vk_allocate_memory (block, &with_flags, error))
    return FALSE;

  if (!GSCHED_VK_CALL (device, error, BindBufferMemory, device->handle, block->buffer, block->memory, 0))
    return FALSE;
  if (has_address)
    block->address = device->GetBufferDeviceAddress (device->handle, &address);
  return TRUE;
}

static gboolean
allocate_and_map (GschedVkDevice *device, GschedVkBlock *block, GschedMemoryKind kind, GError **error)
{
  const VkPhysicalDeviceMemoryProperties *properties = &device->adapter->memory;
  GschedVkMemoryUse use = gsched_vk_get_memory_use (device->adapter, kind);
  VkMemoryAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO };
  VkMemoryRequirements needs;

  device->GetBufferMemoryRequirements (device->handle, block->buffer, &needs);
  block->buffer_alignment = needs.alignment;
  /* Whole atoms, so that a flush of the last bytes stays within the memory. */
  info.allocationSize = gsched_align_up (needs.size, device->adapter->adapter.coherence_bytes);
  info.memoryTypeIndex = gsched_vk_choose_memory_type_with_room (device, use, &needs);
  if (info.memoryTypeIndex == GSCHED_NONE)
    return gsched_fail (error, UNSUPPORTED, "No type of memory suits a buffer");
  if (!gsched_vk_block_allocate_memory (block, &info, error))
    return FALSE;

  /* All memory that the host will access stays mapped for its whole life. */
  if (use == GSCHED_VK_MEMORY_PRIVATE)
    return TRUE;

  block->block.needs_sync =
      !(properties->memoryTypes[info.memoryTypeIndex].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  return GSCHED_VK_CALL (device, error, MapMemory, device->handle, block->memory, 0, VK_WHOLE_SIZE, 0,
                         (void **) &block->block.mapped);
}

GschedVkBlock *
gsched_vk_block_new (GschedVkDevice *device, guint64 size, VkExternalMemoryHandleTypeFlags handle_type, GError **error)
{
  GschedVkBlock block = { .block = { .backend = &device->backend, .size = size }, .handle_type = handle_type };

  if (!gsched_vk_check_not_lost (device, error))
    return NULL;
  /* Even asking for a larger buffer is invalid. */
  if (size > device->adapter->adapter.limits.max_allocation)
    return gsched_fail_null (error, NO_MEMORY, "%" PRIu64 " bytes are more than one allocation may have", size);
  if (!gsched_vk_create_buffer (device, size, handle_type, &block.buffer, error))
    return NULL;
  block.block.id = ++device->backend.n_blocks;
  return g_memdup2 (&block, sizeof block);
}

GschedBlock *
gsched_vk_allocate (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  /* A built-in kernel may reach the last byte by its whole word. */
  guint64 rounded = MAX (size, gsched_align_up (size, GSCHED_VK_WORD_BYTES));
  GschedVkBlock *block = gsched_vk_block_new (device, rounded, 0, error);

  if (block == NULL)
    return NULL;
  if (allocate_and_map (device, block, kind, error))
    return &block->block;

  gsched_vk_free_block (&block->block);
  return NULL;
}

void
gsched_vk_free_block (GschedBlock *block)
{
  GschedVkDevice *device = (GschedVkDevice *) block->backend;
  GschedVkBlock *self = (GschedVkBlock *) block;

  gsched_vk_note_thread ();
  if (gsched_vk_block_holds_images (self))
    gsched_vk_forget_images (block);
  device->DestroyBuffer (device->handle, self->buffer, NULL);
  device->FreeMemory (device->handle, self->memory, NULL);
  if (self->memory != VK_NULL_HANDLE)
    device->n_allocations--;
  device->heap_usage[self->heap] -= self->heap_bytes;
  g_free (self);
}

gboolean
gsched_vk_sync (const GschedRegion *region, GschedAccess direction, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) region->block->backend;
  guint64 atom = device->adapter->properties.limits.nonCoherentAtomSize;
  guint64 start = region->offset / atom * atom;
  VkMappedMemoryRange range = {
    .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
    .memory = ((const GschedVkBlock *) region->block)->memory,
    .offset = start,
    .size = gsched_align_up (region->offset + region->size, atom) - start,
  };

  gsched_assert (region->block->needs_sync && region->block->mapped != NULL);

  if (direction == GSCHED_ACCESS_WRITE)
    return GSCHED_VK_CALL (device, error, FlushMappedMemoryRanges, device->handle, 1, &range);
  return GSCHED_VK_CALL (device, error, InvalidateMappedMemoryRanges, device->handle, 1, &range);
}
