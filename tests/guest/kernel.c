/* Uses vgem's fences and virtio-gpu's syncobjs. The linker sends gsched's ioctl() and mmap() here.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <linux/dma-buf.h>
#include <linux/magic.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <xf86drm.h>

/* libdrm has no header for vgem. */
typedef struct
{
  guint32 handle;
  guint32 is_write;
  guint32 fence;
  guint32 padding;
} VgemAttach;
typedef struct
{
  guint32 fence;
  guint32 flags;
} VgemSignal;

#define VGEM_ATTACH DRM_IOWR (DRM_COMMAND_BASE + 1, VgemAttach)
#define VGEM_SIGNAL DRM_IOW (DRM_COMMAND_BASE + 2, VgemSignal)
#define SYNCOBJ_EVENTFD_NUMBER 0xCF

int real_ioctl (int fd, unsigned long request, ...) __asm__("__real_ioctl");
int wrapped_ioctl (int fd, unsigned long request, gpointer argument) __asm__("__wrap_ioctl");
void *real_mmap (void *address, size_t size, int protection, int flags, int fd, off_t offset) __asm__("__real_mmap64");
void *
wrapped_mmap (void *address, size_t size, int protection, int flags, int fd, off_t offset) __asm__("__wrap_mmap64");

static Kernel state;
static gboolean is_asked_for;

static void
reset (gpointer data)
{
  state = (Kernel){ 0 };
  is_asked_for = FALSE;
}

Kernel *
kernel (void)
{
  if (!is_asked_for)
    {
      state = (Kernel){ 0 };
      keep_full (&state, reset);
    }
  is_asked_for = TRUE;
  return &state;
}

static gboolean
is_unknown (unsigned long request)
{
  return (state.lacks_syncobj_eventfd && _IOC_TYPE (request) == DRM_IOCTL_BASE &&
          _IOC_NR (request) == SYNCOBJ_EVENTFD_NUMBER) ||
         (state.lacks_dma_buf_sync_files &&
          (request == DMA_BUF_IOCTL_EXPORT_SYNC_FILE || request == DMA_BUF_IOCTL_IMPORT_SYNC_FILE)) ||
         (state.lacks_udmabuf && request == UDMABUF_CREATE);
}

int
wrapped_ioctl (int fd, unsigned long request, gpointer argument)
{
  struct sync_file_info *info = argument;
  int result;

  if (is_unknown (request))
    {
      errno = ENOTTY;
      return -1;
    }
  result = real_ioctl (fd, request, argument);
  if (result == 0 && request == DMA_BUF_IOCTL_SYNC)
    ++*((((struct dma_buf_sync *) argument)->flags & DMA_BUF_SYNC_END) ? &state.n_ended : &state.n_begun);
  if (result == 0 && request == SYNC_IOC_FILE_INFO && info->status > 0 && state.fence_error != 0)
    info->status = -state.fence_error;
  return result;
}

void *
wrapped_mmap (void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
  struct statfs system;

  if (!state.cannot_map_dma_bufs || fstatfs (fd, &system) != 0 || system.f_type != DMA_BUF_MAGIC)
    return real_mmap (address, size, protection, flags, fd, offset);
  errno = EPERM;
  return MAP_FAILED;
}

static gboolean is_new;

__attribute__ ((constructor)) static void
choose_driver (void)
{
  g_autofree char *manifest = g_strconcat (g_getenv ("GSCHED_GUEST"), "/new-lavapipe.json", NULL);

  is_new = g_strcmp0 (g_getenv ("GSCHED_GUEST_DRIVER"), "new") == 0;
  g_setenv ("VK_ICD_FILENAMES", is_new ? manifest : "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json", TRUE);
}

gboolean
driver_is_new (void)
{
  return is_new;
}

/* Both stay open for the life of the process. Only the card node makes dumb buffers. */
static int
open_once (int *fd, const char *path)
{
  if (*fd == 0)
    *fd = open (path, O_RDWR | O_CLOEXEC);
  g_assert_cmpint (*fd, >, 0);
  return *fd;
}

static int
vgem (void)
{
  static int fd;

  return open_once (&fd, "/dev/dri/card1");
}

static int
virtio (void)
{
  static int fd;

  return open_once (&fd, VIRTIO_NODE);
}

int
new_dma_buf (void)
{
  struct drm_mode_create_dumb request = { .height = 1, .width = LENGTH, .bpp = 32 };
  int fd;

  g_assert_no_errno (drmIoctl (vgem (), DRM_IOCTL_MODE_CREATE_DUMB, &request));
  g_assert_no_errno (drmPrimeHandleToFD (vgem (), request.handle, DRM_CLOEXEC | DRM_RDWR, &fd));
  g_assert_no_errno (drmCloseBufferHandle (vgem (), request.handle));
  return fd;
}

GschedBuffer *
import (int dma_buf)
{
  return KEEP (gsched_buffer_new_from_dma_buf (the_context (), "u32", SHAPE (LENGTH), dma_buf, 0, ERROR));
}

guint32
add_fence (int dma_buf, GschedAccess access)
{
  VgemAttach request = { .is_write = access == GSCHED_ACCESS_WRITE };

  g_assert_no_errno (drmPrimeFDToHandle (vgem (), dma_buf, &request.handle));
  g_assert_no_errno (drmIoctl (vgem (), VGEM_ATTACH, &request));
  g_assert_no_errno (drmCloseBufferHandle (vgem (), request.handle));
  return request.fence;
}

/* It fails if the fence has timed out, which takes 10 s. */
void
signal_fence (guint32 fence)
{
  g_assert_no_errno (drmIoctl (vgem (), VGEM_SIGNAL, &(VgemSignal){ fence, 0 }));
}

int
get_sync_file (int dma_buf, GschedAccess access)
{
  struct dma_buf_export_sync_file request = { access == GSCHED_ACCESS_WRITE ? DMA_BUF_SYNC_WRITE : DMA_BUF_SYNC_READ,
                                              -1 };

  g_assert_no_errno (real_ioctl (dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &request));
  return request.fd;
}

int
new_pending_sync_file (guint32 *fence)
{
  int dma_buf = new_dma_buf (), fd;

  *fence = add_fence (dma_buf, GSCHED_ACCESS_WRITE);
  fd = get_sync_file (dma_buf, GSCHED_ACCESS_READ);
  close (dma_buf);
  return fd;
}

gboolean
is_signalled (int sync_file, int timeout_ms)
{
  struct sync_file_info info = { 0 };

  g_assert_no_errno (poll (&(struct pollfd){ sync_file, POLLIN, 0 }, 1, timeout_ms));
  g_assert_no_errno (real_ioctl (sync_file, SYNC_IOC_FILE_INFO, &info));
  return info.status > 0;
}

int
new_syncobj (void)
{
  guint32 handle;
  int fd;

  g_assert_no_errno (drmSyncobjCreate (virtio (), 0, &handle));
  g_assert_no_errno (drmSyncobjHandleToFD (virtio (), handle, &fd));
  g_assert_no_errno (drmSyncobjDestroy (virtio (), handle));
  return fd;
}

void
set_point (int syncobj, guint64 point, int sync_file)
{
  guint32 handle, binary;

  g_assert_no_errno (drmSyncobjFDToHandle (virtio (), syncobj, &handle));
  g_assert_no_errno (drmSyncobjCreate (virtio (), DRM_SYNCOBJ_CREATE_SIGNALED, &binary));
  if (sync_file >= 0)
    g_assert_no_errno (drmSyncobjImportSyncFile (virtio (), binary, sync_file));
  g_assert_no_errno (drmSyncobjTransfer (virtio (), handle, point, binary, 0, 0));
  g_assert_no_errno (drmSyncobjDestroy (virtio (), binary));
  g_assert_no_errno (drmSyncobjDestroy (virtio (), handle));
}

guint64
get_point (int syncobj)
{
  uint64_t point;
  guint32 handle;

  g_assert_no_errno (drmSyncobjFDToHandle (virtio (), syncobj, &handle));
  g_assert_no_errno (drmSyncobjQuery (virtio (), &handle, &point, 1));
  g_assert_no_errno (drmSyncobjDestroy (virtio (), handle));
  return point;
}

static gboolean
tick (gpointer counter)
{
  count_call (counter);
  return G_SOURCE_CONTINUE;
}

void
assert_stays_pending (gpointer event)
{
  int n_ticks = 0;
  guint timer = g_timeout_add (20, tick, &n_ticks);

  ITERATE_UNTIL (n_ticks == 10);
  g_source_remove (timer);
  g_assert_cmpint (gsched_event_get_state (event), ==, GSCHED_EVENT_STATE_PENDING);
}
