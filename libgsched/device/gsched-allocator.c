/* TLSF (Masmano, Ripoll, Crespo and Real, 2004): free ranges in size classes, found by two bitmaps in O(1).
 *
 * A large request gets a block of its own, so that small neighbours cannot keep it from the driver later.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/gsched-allocator.h"

#define SUBCLASS_BITS 4
#define N_SUBCLASSES (1 << SUBCLASS_BITS)
#define N_CLASSES 64
/* Blocks start small, so that a small job stays small, and double. 4,096 of the largest hold 256 GiB. */
#define FIRST_BLOCK_BYTES (1 * GSCHED_MIB)
#define LAST_BLOCK_BYTES (64 * GSCHED_MIB)
#define MIN_BLOCKS_IN_BUDGET 16
#define MAX_IDLE_BLOCKS 64

typedef struct _Range Range;

struct _Range
{
  GschedAllocation allocation;
  Range *below; /* its neighbours in the block */
  Range *above;
  Range *previous; /* in its size class, while it is free */
  Range *next;
  gboolean is_free;
  gboolean is_alone;
};

struct _GschedAllocator
{
  GschedBackend *backend;
  GschedMemoryKind kind;
  guint64 max_allocation;

  GschedLock lock; /* guards the rest */
  GschedUsage usage;
  guint64 next_block_bytes;
  guint64 class_map;
  guint32 subclass_maps[N_CLASSES];
  Range *lists[N_CLASSES][N_SUBCLASSES];
  GQueue idle; /* free ranges that have a block of their own, the latest first */
  guint64 idle_bytes;
};

typedef struct
{
  guint major;
  guint minor;
} SizeClass;

static SizeClass
classify (guint64 size)
{
  guint major = 63 - __builtin_clzll (size);

  return (SizeClass){
    major, (major >= SUBCLASS_BITS ? size >> (major - SUBCLASS_BITS) : size << (SUBCLASS_BITS - major)) % N_SUBCLASSES
  };
}

static void
link_free (GschedAllocator *allocator, Range *range)
{
  SizeClass size_class = classify (range->allocation.size);
  Range **head = &allocator->lists[size_class.major][size_class.minor];

  range->is_free = TRUE;
  range->previous = NULL;
  range->next = *head;
  if (*head != NULL)
    (*head)->previous = range;
  *head = range;
  allocator->class_map |= (guint64) 1 << size_class.major;
  allocator->subclass_maps[size_class.major] |= 1U << size_class.minor;
}

static void
unlink_free (GschedAllocator *allocator, Range *range)
{
  SizeClass size_class = classify (range->allocation.size);
  Range **head = &allocator->lists[size_class.major][size_class.minor];

  range->is_free = FALSE;
  *(range->previous != NULL ? &range->previous->next : head) = range->next;
  if (range->next != NULL)
    range->next->previous = range->previous;
  if (*head == NULL)
    allocator->subclass_maps[size_class.major] &= ~(1U << size_class.minor);
  if (allocator->subclass_maps[size_class.major] == 0)
    allocator->class_map &= ~((guint64) 1 << size_class.major);
}

/* The head of the size's own class if that is large enough, else any range of a larger class. */
static Range *
find_free (const GschedAllocator *allocator, guint64 size)
{
  SizeClass size_class = classify (size);
  Range *head = allocator->lists[size_class.major][size_class.minor];
  guint32 minors = allocator->subclass_maps[size_class.major] & (~1U << size_class.minor);
  guint64 majors = allocator->class_map & (~(guint64) 1 << size_class.major);

  if (head != NULL && head->allocation.size >= size)
    return head;
  if (minors != 0)
    return allocator->lists[size_class.major][__builtin_ctz (minors)];
  if (majors == 0)
    return NULL;
  return allocator->lists[__builtin_ctzll (majors)][__builtin_ctz (allocator->subclass_maps[__builtin_ctzll (majors)])];
}

static void
free_block (GschedAllocator *allocator, Range *range)
{
  allocator->usage.reserved -= range->allocation.block->size;
  allocator->backend->klass->free_block (range->allocation.block);
  g_free (range);
}

static void
drop_oldest_idle (GschedAllocator *allocator)
{
  Range *range = g_queue_pop_tail (&allocator->idle);

  allocator->idle_bytes -= range->allocation.block->size;
  free_block (allocator, range);
}

static void
trim_locked (GschedAllocator *allocator)
{
  while (allocator->idle.length > 0)
    drop_oldest_idle (allocator);
  for (guint major = 0; major < N_CLASSES; major++)
    for (guint minor = 0; minor < N_SUBCLASSES; minor++)
      for (Range *range = allocator->lists[major][minor], *next; range != NULL; range = next)
        {
          next = range->next;
          if (range->below != NULL || range->above != NULL)
            continue;
          unlink_free (allocator, range);
          free_block (allocator, range);
        }
}

/* A block of @wanted bytes, or as near to that as the budget and the driver allow, down to @needed. */
static Range *
add_block (GschedAllocator *allocator, guint64 wanted, guint64 needed, GError **error)
{
  GschedBackend *backend = allocator->backend;
  GschedUsage *usage = &allocator->usage;
  GschedBlock *block;
  Range *range;

  /* Idle blocks that the busiest moment so far would not have needed are of sizes that are no longer asked for. */
  while (allocator->idle_bytes > usage->peak - usage->used)
    drop_oldest_idle (allocator);
  if (usage->reserved + wanted > usage->budget)
    trim_locked (allocator);
  wanted = MIN (wanted, usage->budget - MIN (usage->budget, usage->reserved));
  wanted = MAX (needed, wanted / backend->alignment * backend->alignment);

  block = backend->klass->allocate (backend, allocator->kind, wanted, NULL);
  if (block == NULL)
    trim_locked (allocator);
  for (; block == NULL && wanted > needed; wanted = gsched_align_up (wanted / 2, backend->alignment))
    block = backend->klass->allocate (backend, allocator->kind, wanted, NULL);
  if (block == NULL)
    block = backend->klass->allocate (backend, allocator->kind, needed, error);
  if (block == NULL)
    return NULL;

  usage->reserved += block->size;
  range = g_new0 (Range, 1);
  range->allocation = (GschedAllocation){ block, 0, block->size };
  return range;
}

static Range *
allocate_alone (GschedAllocator *allocator, guint64 size, GError **error)
{
  Range *range = NULL;

  for (GList *link = allocator->idle.head; link != NULL; link = link->next)
    {
      guint64 held = ((Range *) link->data)->allocation.block->size;

      if (held < size || held - size > size / 8)
        continue;
      range = link->data;
      allocator->idle_bytes -= held;
      g_queue_delete_link (&allocator->idle, link);
      break;
    }
  if (range == NULL)
    range = add_block (allocator, size, size, error);
  if (range == NULL)
    return NULL;

  range->is_alone = TRUE;
  range->allocation.size = size;
  return range;
}

static Range *
allocate_part (GschedAllocator *allocator, guint64 size, guint64 largest_block, GError **error)
{
  Range *range = find_free (allocator, size), *rest;

  if (range != NULL)
    unlink_free (allocator, range);
  else
    {
      allocator->next_block_bytes = MIN (MAX (allocator->next_block_bytes, 2 * size), largest_block);
      range = add_block (allocator, allocator->next_block_bytes, size, error);
      allocator->next_block_bytes *= 2;
    }
  if (range == NULL || range->allocation.size == size)
    return range;

  rest = g_new (Range, 1);
  *rest = (Range){ { range->allocation.block, range->allocation.offset + size, range->allocation.size - size },
                   .below = range,
                   .above = range->above };
  if (range->above != NULL)
    range->above->below = rest;
  range->above = rest;
  range->allocation.size = size;
  link_free (allocator, rest);
  return range;
}

GschedAllocation *
gsched_allocator_allocate (GschedAllocator *allocator, guint64 size, GError **error)
{
  GschedUsage *usage = &allocator->usage;
  guint64 largest_block;
  Range *range;
  GSCHED_LOCKED (&allocator->lock);

  size = gsched_align_up (size, allocator->backend->alignment);
  if (usage->used + size > usage->budget)
    return gsched_fail_null (error, NO_MEMORY,
                             "%" G_GUINT64_FORMAT " bytes are needed, and %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                             " are free",
                             size, usage->budget - MIN (usage->budget, usage->used), usage->budget);
  if (size > allocator->max_allocation)
    return gsched_fail_null (error, NO_MEMORY,
                             "%" G_GUINT64_FORMAT
                             " bytes are needed in one piece, and maxMemoryAllocationSize is %" G_GUINT64_FORMAT,
                             size, allocator->max_allocation);

  largest_block = MIN (MIN (LAST_BLOCK_BYTES, allocator->max_allocation), usage->budget / MIN_BLOCKS_IN_BUDGET);
  range = size > largest_block / 4 ? allocate_alone (allocator, size, error)
                                   : allocate_part (allocator, size, largest_block, error);
  if (range == NULL)
    return NULL;

  usage->used += size;
  usage->peak = MAX (usage->peak, usage->used);
  return &range->allocation;
}

static void
absorb_above (Range *range)
{
  Range *above = range->above;

  range->allocation.size += above->allocation.size;
  range->above = above->above;
  if (range->above != NULL)
    range->above->below = range;
  g_free (above);
}

void
gsched_allocator_release (GschedAllocator *allocator, GschedAllocation *allocation)
{
  Range *range = GSCHED_CONTAINER (allocation, Range, allocation);
  GSCHED_LOCKED (&allocator->lock);

  allocator->usage.used -= allocation->size;
  if (range->is_alone)
    {
      g_queue_push_head (&allocator->idle, range);
      allocator->idle_bytes += allocation->block->size;
      if (allocator->idle.length > MAX_IDLE_BLOCKS)
        drop_oldest_idle (allocator);
      return;
    }
  if (range->above != NULL && range->above->is_free)
    {
      unlink_free (allocator, range->above);
      absorb_above (range);
    }
  if (range->below != NULL && range->below->is_free)
    {
      range = range->below;
      unlink_free (allocator, range);
      absorb_above (range);
    }
  link_free (allocator, range);
}

void
gsched_allocator_trim (GschedAllocator *allocator)
{
  GSCHED_LOCKED (&allocator->lock);

  trim_locked (allocator);
}

void
gsched_allocator_set_budget (GschedAllocator *allocator, guint64 budget)
{
  GSCHED_LOCKED (&allocator->lock);

  allocator->usage.budget = budget;
  if (allocator->usage.reserved > budget)
    trim_locked (allocator);
}

GschedUsage
gsched_allocator_get_usage (GschedAllocator *allocator)
{
  GSCHED_LOCKED (&allocator->lock);

  return allocator->usage;
}

GschedAllocator *
gsched_allocator_new (GschedBackend *backend, GschedMemoryKind kind, guint64 budget, guint64 max_allocation)
{
  GschedAllocator *allocator = g_new0 (GschedAllocator, 1);

  allocator->backend = backend;
  allocator->kind = kind;
  allocator->max_allocation = max_allocation;
  allocator->usage.budget = budget;
  allocator->next_block_bytes = FIRST_BLOCK_BYTES;
  return allocator;
}

void
gsched_allocator_free (GschedAllocator *allocator)
{
  trim_locked (allocator);
  g_assert (allocator->usage.reserved == 0);
  g_free (allocator);
}
