/* Shared memory is memory that gsched does not own alone: a dma-buf, a memfd, or memory that the caller wrapped.
 *
 * It is one resource, which owns this struct. A GPU that can import the memory gets a view of that resource instead of
 * a copy, so all devices see one history of it. memory/gsched-import.c makes the views.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/drm/gsched-drm.h"
#include "device/gsched-backend.h"
#include "plan/gsched-machine-model.h"

typedef struct
{
  GschedForeignMemory memory;

  /* By device. Each is set once, under the lock, before any job needs it. */
  GschedLock lock;
  _Atomic GschedImportPath paths[GSCHED_MAX_DEVICES]; /* NONE until it is tried */
  _Atomic (GschedBlock *) views[GSCHED_MAX_DEVICES];
} GschedSharedMemory;

/* Takes over @memory. */
GschedSharedMemory *gsched_shared_memory_new (const GschedForeignMemory *memory);
void gsched_shared_memory_free (GschedSharedMemory *shared);

/* Whether others may change the bytes without telling. @shared may be NULL. */
static inline gboolean
gsched_shared_memory_is_volatile (const GschedSharedMemory *shared)
{
  return shared != NULL && (shared->memory.fd >= 0 || shared->memory.is_volatile);
}
