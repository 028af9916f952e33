/* A GschedAllocator hands out parts of a backend's large blocks, in constant time and within a budget. Drivers allocate
 * slowly, and may allow only 4,096 allocations. Images and buffers never share a block, but they share the budget.
 *
 * Each pool of run/memory/ owns one. An allocator only refuses what does not fit: waiting for room and evicting buffers
 * are the pool's work. Any thread may call it, since it has a lock of its own, which it also holds while it calls the
 * backend to allocate or free a block.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"

typedef struct _GschedAllocator GschedAllocator;

/* A part of a block. It belongs to the allocator, and is valid until it is released. */
typedef struct
{
  GschedBlock *block;
  guint64 offset;
  guint64 size; /* what was asked for, rounded up to the backend's alignment */
} GschedAllocation;

/* In bytes. */
typedef struct
{
  guint64 budget;
  guint64 used;     /* by allocations that are not exempt; above the budget only if that was lowered */
  guint64 reserved; /* held in blocks, used or not */
  guint64 peak;     /* of @used */
} GschedMemoryUsage;

/* @backend must outlast it. @max_allocation is the largest block that the driver allows. */
GschedAllocator *
gsched_allocator_new (GschedBackend *backend, GschedMemoryKind kind, guint64 budget, guint64 max_allocation);
/* Every allocation must have been released. */
void gsched_allocator_free (GschedAllocator *allocator);

/* @size is not 0, and @budget is the one under which these bytes were promised. With an @image_alignment that is not 0,
 * they are for images, and start at a multiple of that. Fails with GSCHED_ERROR_NO_MEMORY if the budget or the driver
 * has no room. */
GschedAllocation *gsched_allocator_allocate (
    GschedAllocator *allocator, guint64 size, guint64 image_alignment, guint64 budget, GError **error);
/* Takes an allocation out of the budget and of the bytes in use. It stays valid, and must still be released. */
void gsched_allocator_exempt (GschedAllocator *allocator, GschedAllocation *allocation);
/* The bytes may be handed out again at once, so no submitted work may still use them. */
void gsched_allocator_release (GschedAllocator *allocator, GschedAllocation *allocation);

/* Gives the blocks that hold nothing back to the driver. */
void gsched_allocator_trim (GschedAllocator *allocator);
void gsched_allocator_set_budget (GschedAllocator *allocator, guint64 budget);
GschedMemoryUsage gsched_allocator_get_usage (GschedAllocator *allocator);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedAllocator, gsched_allocator_free)
