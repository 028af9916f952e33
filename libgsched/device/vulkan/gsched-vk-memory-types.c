/* Decides whether a GPU shares its memory with the host, and chooses a type of memory for each use.
 *
 * An integrated GPU shares if the host can cache some of its memory. Drivers describe that in three ways:
 *
 *   Intel with a shared cache, Apple, lavapipe   one type is local, cached and coherent
 *   Intel's Meteor Lake and Atom                 the cached type is not coherent, so the host flushes it
 *   AMD's APUs                                   the cached type is in a heap that is not called local, and that has a
 *                                                third of the memory. The rest is mapped too, but slow to read
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

/* Without VK_EXT_memory_budget, this much of a heap is left to the driver and to other programs. */
#define HEAP_RESERVE_DIVISOR 8

guint32
gsched_vk_find_memory_types (const GschedVkAdapter *adapter, VkMemoryPropertyFlags wanted)
{
  guint32 types = 0;

  for (guint32 type = 0; type < adapter->memory.memoryTypeCount; type++)
    if ((adapter->memory.memoryTypes[type].propertyFlags & wanted) == wanted)
      types |= 1U << type;
  return types;
}

/* How well a memory type suits that use. Higher is better, and below 0 is unusable. */
static int
rate_memory_type (GschedVkMemoryUse use, VkMemoryPropertyFlags flags)
{
  gboolean is_local = (flags & LOCAL) != 0;
  gboolean is_visible = (flags & VISIBLE) != 0;
  gboolean is_coherent = (flags & COHERENT) != 0;
  gboolean is_cached = (flags & CACHED) != 0;

  /* Any other flag marks memory for a special purpose. */
  if (flags & ~(LOCAL | VISIBLE | COHERENT | CACHED))
    return -1;

  /* The part of a discrete GPU's memory that the host can map may be small, so only sharing prefers it. */
  if (use == GSCHED_VK_MEMORY_PRIVATE)
    return 2 * is_local + !is_visible;
  if (!is_visible)
    return -1;

  /* Reading uncached memory is about a hundred times slower. */
  if (use == GSCHED_VK_MEMORY_STAGING)
    return 4 * is_cached + 2 * !is_local + is_coherent;
  return 4 * is_cached + 2 * is_coherent + is_local;
}

guint32
gsched_vk_choose_memory_type (const GschedVkAdapter *adapter, GschedVkMemoryUse use, guint32 allowed)
{
  const VkPhysicalDeviceMemoryProperties *memory = &adapter->memory;
  guint32 best = GSCHED_NONE;
  guint64 best_heap = 0;
  int best_rating = 0;

  for (guint32 type = 0; type < memory->memoryTypeCount; type++)
    {
      int rating = rate_memory_type (use, memory->memoryTypes[type].propertyFlags);
      guint64 heap = memory->memoryHeaps[memory->memoryTypes[type].heapIndex].size;
      gboolean is_better = rating > best_rating || (rating == best_rating && heap > best_heap);

      if (!(allowed & (1U << type)) || !is_better)
        continue;
      best = type;
      best_rating = rating;
      best_heap = heap;
    }
  return best;
}

static guint32
get_heap (const GschedVkAdapter *adapter, guint32 type)
{
  return adapter->memory.memoryTypes[type].heapIndex;
}

/* The type in another heap that takes what the heap of @best has no room for, or GSCHED_NONE. */
static guint32
choose_overflow_type (const GschedVkAdapter *adapter, guint32 best, guint32 allowed)
{
  if (!adapter->adapter.shares_memory)
    return GSCHED_NONE;

  for (guint32 type = 0; type < adapter->memory.memoryTypeCount; type++)
    if (get_heap (adapter, type) == get_heap (adapter, best))
      allowed &= ~(1U << type);
  return gsched_vk_choose_memory_type (adapter, GSCHED_VK_MEMORY_SHARED,
                                       allowed & gsched_vk_find_memory_types (adapter, COHERENT));
}

static gboolean
has_room (const GschedVkDevice *device, guint32 type, guint64 size)
{
  guint32 heap = get_heap (device->adapter, type);

  return device->heap_usage[heap] + size <= device->adapter->heap_budgets[heap];
}

guint32
gsched_vk_choose_memory_type_with_room (const GschedVkDevice *device,
                                        GschedVkMemoryUse use,
                                        const VkMemoryRequirements *needs)
{
  guint32 best = gsched_vk_choose_memory_type (device->adapter, use, needs->memoryTypeBits);
  guint32 overflow;

  if (best == GSCHED_NONE || has_room (device, best, needs->size))
    return best;

  overflow = choose_overflow_type (device->adapter, best, needs->memoryTypeBits);
  if (overflow != GSCHED_NONE && has_room (device, overflow, needs->size))
    return overflow;
  return best;
}

static void
read_heaps (GschedVkAdapter *self)
{
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT,
  };
  VkPhysicalDeviceMemoryProperties2 memory = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2 };

  if (gsched_vk_adapter_has (self, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
    memory.pNext = &budget;
  self->vulkan->GetPhysicalDeviceMemoryProperties2 (self->handle, &memory);
  self->memory = memory.memoryProperties;

  for (guint32 heap = 0; heap < self->memory.memoryHeapCount; heap++)
    {
      guint64 size = self->memory.memoryHeaps[heap].size;

      self->heap_budgets[heap] = budget.heapBudget[heap];
      if (self->heap_budgets[heap] == 0)
        self->heap_budgets[heap] = size - size / HEAP_RESERVE_DIVISOR;
    }
}

static gboolean
can_share_memory (const GschedVkAdapter *self)
{
  VkMemoryPropertyFlags needed = CACHED;

  if (self->adapter.type == GSCHED_ADAPTER_DISCRETE || (self->vulkan->debug & GSCHED_DEBUG_DISCRETE))
    return FALSE;

  /* A virtual GPU may stand for a discrete one, whose cached memory is across a bus. */
  if (self->adapter.type != GSCHED_ADAPTER_INTEGRATED)
    needed |= LOCAL | COHERENT;
  return gsched_vk_choose_memory_type (self, GSCHED_VK_MEMORY_SHARED, gsched_vk_find_memory_types (self, needed)) !=
         GSCHED_NONE;
}

gboolean
gsched_vk_adapter_read_memory (GschedVkAdapter *self, GError **error)
{
  GschedAdapter *adapter = &self->adapter;
  guint32 own, overflow, staging, mapped_types;

  read_heaps (self);
  adapter->shares_memory = can_share_memory (self);
  own = gsched_vk_choose_memory_type (self, gsched_vk_get_memory_use (self, GSCHED_MEMORY_KIND_DEVICE), G_MAXUINT32);
  staging = gsched_vk_choose_memory_type (self, GSCHED_VK_MEMORY_STAGING, G_MAXUINT32);
  if (own == GSCHED_NONE || staging == GSCHED_NONE)
    return gsched_fail (error, UNSUPPORTED, "It has no memory that the host can reach");

  /* The budget is that of the heaps which hold its buffers. */
  overflow = choose_overflow_type (self, own, G_MAXUINT32);
  adapter->memory_bytes = self->heap_budgets[get_heap (self, own)];
  if (overflow != GSCHED_NONE)
    adapter->memory_bytes += self->heap_budgets[get_heap (self, overflow)];

  /* Memory that is not coherent is flushed in whole atoms. */
  mapped_types = 1U << staging;
  if (adapter->shares_memory)
    mapped_types |= 1U << own;
  adapter->coherence_bytes = 1;
  if ((mapped_types & ~gsched_vk_find_memory_types (self, COHERENT)) != 0)
    adapter->coherence_bytes = self->properties.limits.nonCoherentAtomSize;

  /* Without robustBufferAccess2 each argument gets a VkBuffer, which must start in no neighbour's bytes. */
  if (!self->features.robustness.robustBufferAccess2)
    adapter->coherence_bytes = MAX (adapter->coherence_bytes, GSCHED_MAX_BUFFER_ALIGNMENT);
  return TRUE;
}
