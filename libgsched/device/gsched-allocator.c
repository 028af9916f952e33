/* Divides blocks by TLSF (Masmano, Ripoll, Crespo and Real, 2004), in O(1) for each allocation and release.
 *
 * A shared block is a chain of ranges, each allocated or free, and free neighbours are merged at once. A free range is
 * listed under its size class: the power of two below its size, and a sixteenth of the way to the next. Two levels of
 * bitmaps tell which lists have a range.
 *
 * A large request gets a dedicated block, so that small neighbours cannot keep it from the driver later. Once released,
 * that block is idle, and waits for another request of about its size.
 *
 * Blocks for images are a second heap, with free lists of its own.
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
/* Under a small budget shared blocks are small too, so that one which is almost empty holds little of it. */
#define MIN_BLOCKS_IN_BUDGET 16
/* A request is large if fewer than this many of it fit in the largest shared block. */
#define MIN_RANGES_IN_BLOCK 4
/* An idle block serves a request if that wastes no more than the request's size divided by this. */
#define IDLE_WASTE_DIVISOR 8
/* This bounds the search among idle blocks. */
#define MAX_IDLE_BLOCKS 64

typedef struct _Range Range;

/* The shared blocks for buffers, or those for images. */
typedef struct
{
  gboolean holds_images;
  guint64 next_block_bytes;              /* the size of the next one */
  guint64 class_map;                     /* a bit for each of @subclass_maps that is not 0 */
  guint32 subclass_maps[N_CLASSES];      /* a bit for each of @lists that is not empty */
  Range *lists[N_CLASSES][N_SUBCLASSES]; /* their free ranges */
} Heap;

/* A part of a shared block, or the only one of a dedicated block. */
struct _Range
{
  GschedAllocation allocation;
  Heap *heap;
  Range *below; /* its neighbours in the block */
  Range *above;
  Range *previous; /* in its size class, while it is free */
  Range *next;
  gboolean is_free;
  gboolean is_dedicated;
  gboolean is_exempt;
};

struct _GschedAllocator
{
  GschedBackend *backend;
  GschedMemoryKind kind;
  guint64 max_allocation;

  GschedLock lock; /* guards the rest */
  GschedMemoryUsage usage;
  Heap buffers;
  Heap images;
  GQueue idle; /* the ranges of idle dedicated blocks, the latest first */
  guint64 idle_bytes;
};

typedef struct
{
  guint major; /* the position of the size's highest bit */
  guint minor; /* the SUBCLASS_BITS bits below that one */
} SizeClass;

static SizeClass
classify (guint64 size)
{
  guint major = 63 - __builtin_clzll (size);
  guint64 top_bits = major >= SUBCLASS_BITS ? size >> (major - SUBCLASS_BITS) : size << (SUBCLASS_BITS - major);

  return (SizeClass){ .major = major, .minor = top_bits % N_SUBCLASSES };
}

static void
link_free (Range *range)
{
  Heap *heap = range->heap;
  SizeClass size_class = classify (range->allocation.size);
  Range **head = &heap->lists[size_class.major][size_class.minor];

  gsched_assert (!range->is_free && !range->is_dedicated);

  range->is_free = TRUE;
  range->previous = NULL;
  range->next = *head;
  if (*head != NULL)
    (*head)->previous = range;
  *head = range;
  heap->class_map |= (guint64) 1 << size_class.major;
  heap->subclass_maps[size_class.major] |= 1U << size_class.minor;
}

static void
unlink_free (Range *range)
{
  Heap *heap = range->heap;
  SizeClass size_class = classify (range->allocation.size);
  Range **head = &heap->lists[size_class.major][size_class.minor];

  gsched_assert (range->is_free);

  range->is_free = FALSE;
  if (range->previous != NULL)
    range->previous->next = range->next;
  else
    *head = range->next;
  if (range->next != NULL)
    range->next->previous = range->previous;

  /* The bitmaps show only lists that have a range. */
  if (*head == NULL)
    heap->subclass_maps[size_class.major] &= ~(1U << size_class.minor);
  if (heap->subclass_maps[size_class.major] == 0)
    heap->class_map &= ~((guint64) 1 << size_class.major);
}

/* The head of the size's own class if that is large enough, else a range of the next larger class that has one. */
static Range *
find_free (const Heap *heap, guint64 size)
{
  SizeClass size_class = classify (size);
  Range *head = heap->lists[size_class.major][size_class.minor];
  guint32 larger_minors = heap->subclass_maps[size_class.major] & (~1U << size_class.minor);
  guint64 larger_majors = heap->class_map & (~(guint64) 1 << size_class.major);
  guint major;

  if (head != NULL && head->allocation.size >= size)
    return head;
  if (larger_minors != 0)
    return heap->lists[size_class.major][__builtin_ctz (larger_minors)];
  if (larger_majors == 0)
    return NULL;

  major = __builtin_ctzll (larger_majors);
  return heap->lists[major][__builtin_ctz (heap->subclass_maps[major])];
}

/* The bytes between the start of @range and the first multiple of @alignment. */
static guint64
count_padding (const Range *range, guint64 alignment)
{
  return gsched_align_up (range->allocation.offset, alignment) - range->allocation.offset;
}

/* A free range that holds @size bytes at a multiple of @alignment. */
static Range *
find_aligned (const Heap *heap, guint64 size, guint64 alignment)
{
  Range *range = find_free (heap, size);

  if (range == NULL || count_padding (range, alignment) + size <= range->allocation.size)
    return range;
  return find_free (heap, size + alignment);
}

static void
free_block (GschedAllocator *allocator, Range *range)
{
  gsched_assert (range->below == NULL && range->above == NULL);

  allocator->usage.reserved -= range->allocation.block->size;
  allocator->backend->klass->free_block (range->allocation.block);
  g_free (range);
}

static void
drop_oldest_idle_locked (GschedAllocator *allocator)
{
  Range *range;

  gsched_assert_locked (&allocator->lock);
  gsched_assert (allocator->idle.length > 0);

  range = g_queue_pop_tail (&allocator->idle);
  allocator->idle_bytes -= range->allocation.block->size;
  free_block (allocator, range);
}

static void
trim_heap_locked (GschedAllocator *allocator, Heap *heap)
{
  gsched_assert_locked (&allocator->lock);

  /* A free range without neighbours is a whole shared block. */
  for (guint major = 0; major < N_CLASSES; major++)
    for (guint minor = 0; minor < N_SUBCLASSES; minor++)
      for (Range *range = heap->lists[major][minor], *next; range != NULL; range = next)
        {
          next = range->next;
          if (range->below != NULL || range->above != NULL)
            continue;
          unlink_free (range);
          free_block (allocator, range);
        }
}

static void
trim_locked (GschedAllocator *allocator)
{
  gsched_assert_locked (&allocator->lock);

  while (allocator->idle.length > 0)
    drop_oldest_idle_locked (allocator);
  trim_heap_locked (allocator, &allocator->buffers);
  trim_heap_locked (allocator, &allocator->images);
}

static GschedBlock *
ask_driver (const GschedAllocator *allocator, const Heap *heap, guint64 size, GError **error)
{
  GschedBackend *backend = allocator->backend;

  if (heap->holds_images)
    return backend->klass->allocate_for_images (backend, size, error);
  return backend->klass->allocate (backend, allocator->kind, size, error);
}

/* A block of @wanted bytes, or as near to that as the budget and the driver allow, down to @needed. */
static Range *
add_block_locked (GschedAllocator *allocator, Heap *heap, guint64 wanted, guint64 needed, GError **error)
{
  GschedBackend *backend = allocator->backend;
  GschedMemoryUsage *usage = &allocator->usage;
  GschedBlock *block;
  Range *range;

  gsched_assert_locked (&allocator->lock);

  /* Idle blocks beyond what the busiest moment so far needed have sizes that nobody asks for any more. */
  while (allocator->idle_bytes > usage->peak - usage->used)
    drop_oldest_idle_locked (allocator);

  /* Stay within the budget, first by freeing empty blocks and then by asking for less. */
  if (usage->reserved + wanted > usage->budget)
    trim_locked (allocator);
  wanted = MIN (wanted, usage->budget - MIN (usage->budget, usage->reserved));
  wanted = MAX (needed, wanted / backend->alignment * backend->alignment);

  /* If the driver refuses, free empty blocks and halve the request. Only the last attempt reports its error. */
  block = ask_driver (allocator, heap, wanted, NULL);
  if (block == NULL)
    trim_locked (allocator);
  for (; block == NULL && wanted > needed; wanted = gsched_align_up (wanted / 2, backend->alignment))
    block = ask_driver (allocator, heap, wanted, NULL);
  if (block == NULL)
    block = ask_driver (allocator, heap, needed, error);
  if (block == NULL)
    return NULL;

  usage->reserved += block->size;
  range = g_new0 (Range, 1);
  range->heap = heap;
  range->allocation = (GschedAllocation){ .block = block, .size = block->size };
  return range;
}

static Range *
allocate_dedicated_locked (GschedAllocator *allocator, Heap *heap, guint64 size, GError **error)
{
  Range *range = NULL;

  gsched_assert_locked (&allocator->lock);

  /* An idle block of about this size saves a call to the driver. */
  for (GList *link = allocator->idle.head; link != NULL; link = link->next)
    {
      const Range *idle = link->data;
      guint64 held = idle->allocation.block->size;

      if (idle->heap != heap || held < size || held - size > size / IDLE_WASTE_DIVISOR)
        continue;
      range = link->data;
      allocator->idle_bytes -= held;
      g_queue_delete_link (&allocator->idle, link);
      break;
    }
  if (range == NULL)
    range = add_block_locked (allocator, heap, size, size, error);
  if (range == NULL)
    return NULL;

  range->is_dedicated = TRUE;
  range->allocation.size = size;
  return range;
}

/* Cuts @range down to @size bytes, and returns the rest. */
static Range *
split (Range *range, guint64 size)
{
  Range *rest = g_new (Range, 1);

  gsched_assert (size < range->allocation.size);

  *rest = (Range){
    .allocation.block = range->allocation.block,
    .allocation.offset = range->allocation.offset + size,
    .allocation.size = range->allocation.size - size,
    .heap = range->heap,
    .below = range,
    .above = range->above,
  };
  if (range->above != NULL)
    range->above->below = rest;
  range->above = rest;
  range->allocation.size = size;
  return rest;
}

static Range *
allocate_shared_locked (
    GschedAllocator *allocator, Heap *heap, guint64 size, guint64 alignment, guint64 largest_block, GError **error)
{
  Range *range;

  gsched_assert_locked (&allocator->lock);

  range = find_aligned (heap, size, alignment);
  if (range != NULL)
    unlink_free (range);
  else
    {
      heap->next_block_bytes = MIN (MAX (heap->next_block_bytes, 2 * size), largest_block);
      range = add_block_locked (allocator, heap, heap->next_block_bytes, size, error);
      heap->next_block_bytes *= 2;
    }
  if (range == NULL)
    return NULL;

  /* What lies before and after the aligned bytes stays free. */
  if (count_padding (range, alignment) > 0)
    {
      Range *padding = range;

      range = split (padding, count_padding (padding, alignment));
      link_free (padding);
    }
  if (range->allocation.size != size)
    link_free (split (range, size));
  return range;
}

GschedAllocation *
gsched_allocator_allocate (
    GschedAllocator *allocator, guint64 size, guint64 image_alignment, guint64 budget, GError **error)
{
  Heap *heap = image_alignment != 0 ? &allocator->images : &allocator->buffers;
  guint64 alignment = MAX (image_alignment, allocator->backend->alignment);
  GschedMemoryUsage *usage = &allocator->usage;
  guint64 largest_block;
  Range *range;
  GSCHED_LOCKED (&allocator->lock);

  gsched_assert (size > 0);

  size = gsched_align_up (size, allocator->backend->alignment);
  if (usage->used + size > budget)
    return gsched_fail_null (error, NO_MEMORY, "%" PRIu64 " bytes are needed, and %" PRIu64 " of %" PRIu64 " are free",
                             size, budget - MIN (budget, usage->used), budget);
  if (size > allocator->max_allocation)
    return gsched_fail_null (error, NO_MEMORY,
                             "%" PRIu64 " bytes are needed in one piece, and maxMemoryAllocationSize is %" PRIu64, size,
                             allocator->max_allocation);

  largest_block = MIN (MIN (LAST_BLOCK_BYTES, allocator->max_allocation), usage->budget / MIN_BLOCKS_IN_BUDGET);
  if (size > largest_block / MIN_RANGES_IN_BLOCK)
    range = allocate_dedicated_locked (allocator, heap, size, error);
  else
    range = allocate_shared_locked (allocator, heap, size, alignment, largest_block, error);
  if (range == NULL)
    return NULL;

  gsched_assert (range->allocation.offset % alignment == 0);
  gsched_assert (range->allocation.offset + size <= range->allocation.block->size);
  usage->used += size;
  usage->peak = MAX (usage->peak, usage->used);
  return &range->allocation;
}

static void
stop_counting_locked (GschedAllocator *allocator, Range *range)
{
  gsched_assert_locked (&allocator->lock);
  gsched_assert (!range->is_free);

  if (range->is_exempt)
    return;
  gsched_assert (range->allocation.size <= allocator->usage.used);
  allocator->usage.used -= range->allocation.size;
}

void
gsched_allocator_exempt (GschedAllocator *allocator, GschedAllocation *allocation)
{
  Range *range = GSCHED_CONTAINER_OF (allocation, Range, allocation);
  GSCHED_LOCKED (&allocator->lock);

  stop_counting_locked (allocator, range);
  range->is_exempt = TRUE;
}

static void
merge_with_above (Range *range)
{
  Range *above = range->above;

  gsched_assert (range->allocation.offset + range->allocation.size == above->allocation.offset);

  range->allocation.size += above->allocation.size;
  range->above = above->above;
  if (range->above != NULL)
    range->above->below = range;
  g_free (above);
}

void
gsched_allocator_release (GschedAllocator *allocator, GschedAllocation *allocation)
{
  Range *range = GSCHED_CONTAINER_OF (allocation, Range, allocation);

  if (range->heap->holds_images)
    allocator->backend->klass->release_images (allocation->block, allocation->offset, allocation->size);

  GSCHED_LOCKED (&allocator->lock);

  stop_counting_locked (allocator, range);
  range->is_exempt = FALSE;
  if (range->is_dedicated)
    {
      g_queue_push_head (&allocator->idle, range);
      allocator->idle_bytes += allocation->block->size;
      if (allocator->idle.length > MAX_IDLE_BLOCKS)
        drop_oldest_idle_locked (allocator);
      return;
    }

  /* No two free ranges are ever neighbours. */
  if (range->above != NULL && range->above->is_free)
    {
      unlink_free (range->above);
      merge_with_above (range);
    }
  if (range->below != NULL && range->below->is_free)
    {
      range = range->below;
      unlink_free (range);
      merge_with_above (range);
    }
  link_free (range);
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

GschedMemoryUsage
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
  allocator->buffers.next_block_bytes = FIRST_BLOCK_BYTES;
  allocator->images.next_block_bytes = FIRST_BLOCK_BYTES;
  allocator->images.holds_images = TRUE;
  return allocator;
}

void
gsched_allocator_free (GschedAllocator *allocator)
{
  gsched_allocator_trim (allocator);
  g_assert (allocator->usage.reserved == 0);
  g_free (allocator);
}
