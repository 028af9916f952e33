/* Linux's interfaces for sharing memory and order with other programs and devices. Only this folder includes libdrm.
 *
 *   render node   /dev/dri/renderD*, through which a program reaches a GPU         gsched-drm-nodes.c
 *   dma-buf       memory behind a file descriptor, with the fences of its users    gsched-dma-buf.c
 *   sync_file     a file descriptor for fences, readable once they are signalled   gsched-sync-file.c
 *   syncobj       a holder of one fence, or of a timeline of them                  gsched-syncobj.c
 *
 * A fence is the kernel's promise that some work will end.
 *
 * No function here takes over a file descriptor. Each one that it returns is the caller's, with O_CLOEXEC, and -1 means
 * failure. There is no shared state and no lock: any thread may call, and the owner of a struct guards it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-address.h"

/* A DRM device that has a render node. Immutable, and counted as gsched_refcounted_new() does. */
typedef struct
{
  GschedGpuAddress address;
  char *path;
  char *bus_address;
  char *driver;
  guint vendor_id;
  guint device_id;
  GschedSyncobjSupport syncobjs;
  GschedPowerState power; /* when it was listed */
  char *problem;          /* why it cannot be opened, and the cure; or NULL */
} GschedDrmNode;

/* The machine's GschedDrmNodes, sorted by path. A sleeping GPU is left asleep. Having none is an error. */
GPtrArray *gsched_drm_list_nodes (GError **error);
void gsched_drm_node_unref (gpointer node);
GschedPowerState gsched_drm_node_read_power (const GschedDrmNode *node);
/* Why Vulkan may have no device for it, and the cure. */
char *gsched_drm_node_explain (const GschedDrmNode *node);

/* Memory that the library did not allocate. With a dma-buf or a memfd, the struct owns @fd and the mapping. With an @fd
 * of -1, @mapped is the application's own memory. */
typedef struct
{
  int fd;
  gboolean is_dma_buf;
  gboolean is_writable;
  gboolean is_volatile; /* the application changes its own memory without telling */
  guint8 *mapped;       /* NULL if the host cannot reach it */
  guint64 size;         /* of what is mapped, or would be */
  guint64 offset;       /* of the wanted bytes within that */
} GschedForeignMemory;

/* Checks that @fd is of that kind and holds the bytes, duplicates it, and maps it. A dma-buf need not be mappable. */
gboolean gsched_foreign_memory_open (
    GschedForeignMemory *memory, int fd, gboolean is_dma_buf, guint64 offset, guint64 size, GError **error);
void gsched_foreign_memory_close (GschedForeignMemory *memory);

/* Makes a dma-buf in the host's memory. */
int gsched_dma_buf_allocate (guint64 size, GError **error);
/* These two go around each access of the CPU. The first blocks for fences, so ask gsched_dma_buf_is_idle() before. */
gboolean gsched_dma_buf_begin_access (int fd, GschedAccess access, GError **error);
gboolean gsched_dma_buf_end_access (int fd, GschedAccess access, GError **error);
gboolean gsched_dma_buf_is_idle (int fd, GschedAccess access);
/* What poll() reports of a dma-buf once it is idle for that access. */
short gsched_dma_buf_idle_events (GschedAccess access);
/* A sync_file of the fences that the access must wait for; -1 before Linux 6.0. */
int gsched_dma_buf_export_sync_file (int fd, GschedAccess access);
/* Makes other users of the dma-buf wait for @sync_file. Does nothing before Linux 6.0. */
void gsched_dma_buf_import_sync_file (int fd, GschedAccess access, int sync_file);

/* Checks that @fd is a sync_file, and duplicates it. */
int gsched_sync_file_open (int fd, GError **error);
/* Fails if any of its fences has ended with an error. */
gboolean gsched_sync_file_check (int fd, GError **error);

/* Syncobjs belong to no GPU, but are reached through one. This opens one that has timelines, awake if possible. */
int gsched_syncobj_open_device (GError **error);
int gsched_syncobj_make_signalled_sync_file (int device, GError **error);

/* A point of a syncobj's timeline, where 0 stands for a binary syncobj. */
typedef struct _GschedSyncPoint GschedSyncPoint;

/* @device must outlast it. */
GschedSyncPoint *gsched_sync_point_new (int device, int syncobj, guint64 value, GError **error);
void gsched_sync_point_free (GschedSyncPoint *point);
/* Whether the two were made of one open file, and @a comes first on its timeline. */
gboolean gsched_sync_point_precedes (const GschedSyncPoint *a, const GschedSyncPoint *b);
gboolean gsched_sync_point_signal (GschedSyncPoint *point, GError **error);
/* Once for each point: a descriptor that becomes readable when the point has a fence, signalled or not. */
int gsched_sync_point_await_fence (GschedSyncPoint *point, GError **error);
/* A sync_file of the point's fence. Fails if the point has none yet. */
int gsched_sync_point_get_fence (GschedSyncPoint *point, GError **error);

/* As ioctl(), but tries again after a signal. Returns whether it succeeded. */
gboolean gsched_ioctl (int fd, unsigned long request, gpointer argument);
