/* Implicit synchronisation: a dma-buf carries the fences of all who use it, in any process. These functions find the
 * fences that a use must wait for, add its own, and tell the kernel when it goes through a mapping.
 * gsched-job-states.c holds a job back until those fences signal.
 *
 * Each function accepts any use, and does nothing for one that is not of a dma-buf.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-resource.h"

/* What to poll() until others have finished with a dma-buf. */
typedef struct
{
  int fd; /* the caller's */
  short events;
  gboolean is_sync_file; /* and so can tell whether their work failed */
} GschedImplicitFence;

static inline gboolean
gsched_use_is_of_dma_buf (const GschedResourceUse *use)
{
  return use->resource != NULL && G_UNLIKELY (use->resource->shared != NULL) &&
         use->resource->shared->memory.is_dma_buf;
}

/* Whether others have work pending that the use must wait for. */
gboolean gsched_use_is_busy (const GschedResourceUse *use);
/* For a use that is busy. */
gboolean gsched_use_get_fence (const GschedResourceUse *use, GschedImplicitFence *fence, GError **error);
/* Makes others wait for @sync_file. */
void gsched_use_add_fence (const GschedResourceUse *use, int sync_file);

/* These two bracket a use by the device with that index, so that the kernel can sync the CPU's caches. */
gboolean gsched_use_begin_access (const GschedResourceUse *use, guint device, GError **error);
gboolean gsched_use_end_access (const GschedResourceUse *use, guint device, GError **error);
