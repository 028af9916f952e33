/* The life of shared memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-shared-memory.h"

GschedSharedMemory *
gsched_shared_memory_new (const GschedForeignMemory *memory)
{
  GschedSharedMemory *shared = g_new0 (GschedSharedMemory, 1);

  shared->memory = *memory;
  return shared;
}

void
gsched_shared_memory_free (GschedSharedMemory *shared)
{
  for (guint device = 0; device < GSCHED_MAX_DEVICES; device++)
    {
      GschedBlock *view = shared->views[device];

      if (view != NULL)
        view->backend->klass->free_block (view);
    }
  gsched_foreign_memory_close (&shared->memory);
  g_free (shared);
}
