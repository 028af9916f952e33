/* What the guest's kernel offers the tests, and ways to make it seem older or to fail. Descriptors are not kept.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <stdatomic.h>

#include "support/sharing.h"

#define LENGTH 2048
#define BYTES (LENGTH * sizeof (guint32))

#define VIRTIO_NODE "/dev/dri/renderD128"
#define VGEM_NODE "/dev/dri/renderD129"

typedef struct
{
  gboolean lacks_syncobj_eventfd;    /* as before Linux 6.6 */
  gboolean lacks_dma_buf_sync_files; /* as before 6.0 */
  gboolean lacks_udmabuf;
  gboolean cannot_map_dma_bufs;
  atomic_int fence_error; /* an errno that signalled fences report, since no driver in the guest fails one */
  atomic_int n_begun;     /* accesses to dma-bufs */
  atomic_int n_ended;
} Kernel;

/* It is reset when the test that first asked for it ends. */
Kernel *kernel (void);

/* Whether the driver has Vulkan's own dma-bufs and sync_files. */
gboolean driver_is_new (void);

/* Of a vgem buffer, which gsched has no part in. */
int new_dma_buf (void);
GschedBuffer *import (int dma_buf);

/* Attaches a pending fence to a dma-buf. */
guint32 add_fence (int dma_buf, GschedAccess access);
void signal_fence (guint32 fence);
/* The fences that an access would have to wait for. */
int get_sync_file (int dma_buf, GschedAccess access);
int new_pending_sync_file (guint32 *fence);
gboolean is_signalled (int sync_file, int timeout_ms);

int new_syncobj (void);
/* With a @sync_file of -1 it signals the point. */
void set_point (int syncobj, guint64 point, int sync_file);
guint64 get_point (int syncobj);

/* Runs the main loop for some ticks of a timer, in which @event must not end. */
void assert_stays_pending (gpointer event);
