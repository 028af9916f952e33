/* Hands out parts of a backend's large blocks in constant time, within a budget. Thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"

typedef struct _GschedAllocator GschedAllocator;

typedef struct
{
  GschedBlock *block;
  guint64 offset;
  guint64 size;
} GschedAllocation;

typedef struct
{
  guint64 budget;
  guint64 used;     /* never above the budget at the time of an allocation */
  guint64 reserved; /* held in blocks */
  guint64 peak;     /* of @used */
} GschedUsage;

GschedAllocator *
gsched_allocator_new (GschedBackend *backend, GschedMemoryKind kind, guint64 budget, guint64 max_allocation);
void gsched_allocator_free (GschedAllocator *allocator);
/* @size is not 0. */
GschedAllocation *gsched_allocator_allocate (GschedAllocator *allocator, guint64 size, GError **error);
void gsched_allocator_release (GschedAllocator *allocator, GschedAllocation *allocation);
/* Gives the blocks that hold nothing back to the driver. */
void gsched_allocator_trim (GschedAllocator *allocator);
void gsched_allocator_set_budget (GschedAllocator *allocator, guint64 budget);
GschedUsage gsched_allocator_get_usage (GschedAllocator *allocator);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedAllocator, gsched_allocator_free)
