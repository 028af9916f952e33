/* Maps and allocates dma-bufs and memfds, and reaches the fences on a dma-buf.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/magic.h>
#include <linux/udmabuf.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "device/drm/gsched-drm.h"

gboolean
gsched_ioctl (int fd, unsigned long request, gpointer argument)
{
  int result;

  do
    result = ioctl (fd, request, argument);
  while (result < 0 && (errno == EINTR || errno == EAGAIN));
  return result >= 0;
}

static guint64
page_size (void)
{
  return sysconf (_SC_PAGESIZE);
}

static gboolean
measure (int fd, gboolean is_dma_buf, guint64 *size, GError **error)
{
  struct statfs system;
  struct stat status;

  if (fstat (fd, &status) != 0 || fstatfs (fd, &system) != 0)
    return gsched_fail (error, INVALID, "The file descriptor %d is not open", fd);
  if (is_dma_buf ? system.f_type != DMA_BUF_MAGIC : fcntl (fd, F_GET_SEALS) < 0)
    return gsched_fail (error, INVALID, "The file descriptor %d is not a %s", fd, is_dma_buf ? "dma-buf" : "memfd");
  *size = status.st_size;
  return TRUE;
}

static gboolean
is_writable (int fd)
{
  int seals = fcntl (fd, F_GET_SEALS);

  return (fcntl (fd, F_GETFL) & O_ACCMODE) == O_RDWR && (seals < 0 || !(seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)));
}

gboolean
gsched_foreign_memory_open (
    GschedForeignMemory *memory, int fd, gboolean is_dma_buf, guint64 offset, guint64 size, GError **error)
{
  /* Vulkan imports a dma-buf whole. */
  guint64 start = is_dma_buf ? 0 : offset / page_size () * page_size (), whole;
  gpointer mapped;

  if (!measure (fd, is_dma_buf, &whole, error))
    return FALSE;
  if (size == 0)
    return gsched_fail (error, INVALID, "A shared buffer cannot be empty");
  if (gsched_add_saturating (offset, size) > whole)
    return gsched_fail (error, INVALID,
                        "%" G_GUINT64_FORMAT " bytes from byte %" G_GUINT64_FORMAT
                        " are needed, and the file descriptor has %" G_GUINT64_FORMAT,
                        size, offset, whole);

  *memory = (GschedForeignMemory){ gsched_duplicate_fd (fd, error), is_dma_buf, is_writable (fd),
                                   .size = is_dma_buf ? whole : offset + size - start, .offset = offset - start };
  if (memory->fd < 0)
    return FALSE;
  mapped = mmap (NULL, memory->size, PROT_READ | (memory->is_writable ? PROT_WRITE : 0), MAP_SHARED, fd, (off_t) start);
  /* Before Linux 6.7, a memfd that nobody can write any more can only be mapped privately. */
  if (mapped == MAP_FAILED && !is_dma_buf && (fcntl (fd, F_GET_SEALS) & F_SEAL_WRITE))
    mapped = mmap (NULL, memory->size, PROT_READ, MAP_PRIVATE, fd, (off_t) start);
  if (mapped != MAP_FAILED)
    memory->mapped = mapped;
  else if (!is_dma_buf)
    {
      gsched_fail_errno (error, "Cannot map the memfd");
      close (memory->fd);
      return FALSE;
    }
  return TRUE;
}

void
gsched_foreign_memory_close (GschedForeignMemory *memory)
{
  if (memory->fd < 0)
    return;
  if (memory->mapped != NULL)
    munmap (memory->mapped, memory->size);
  close (memory->fd);
}

/* These two leave their cause in errno. */
static int
allocate_udmabuf (guint64 size)
{
  GSCHED_AUTO_FD int device = open ("/dev/udmabuf", O_RDWR | O_CLOEXEC);
  GSCHED_AUTO_FD int memfd = device >= 0 ? memfd_create ("gsched", MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;

  if (memfd < 0 || ftruncate (memfd, (off_t) size) != 0 || fcntl (memfd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return -1;
  return ioctl (device, UDMABUF_CREATE,
                &(struct udmabuf_create){ .memfd = memfd, .flags = UDMABUF_FLAGS_CLOEXEC, .size = size });
}

static int
allocate_from_heap (guint64 size)
{
  GSCHED_AUTO_FD int heap = open ("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC);
  struct dma_heap_allocation_data request = { .len = size, .fd_flags = O_RDWR | O_CLOEXEC };

  return heap >= 0 && gsched_ioctl (heap, DMA_HEAP_IOCTL_ALLOC, &request) ? (int) request.fd : -1;
}

int
gsched_dma_buf_allocate (guint64 size, GError **error)
{
  guint64 bytes = gsched_align_up (size, page_size ());
  int fd = allocate_udmabuf (bytes), first_cause = errno, cause;

  if (fd < 0)
    fd = allocate_from_heap (bytes);
  cause = errno;
  if (fd < 0)
    g_set_error (error, GSCHED_ERROR, cause == ENOMEM ? GSCHED_ERROR_NO_MEMORY : GSCHED_ERROR_UNSUPPORTED,
                 "A dma-buf of %" G_GUINT64_FORMAT
                 " bytes is not supported here. /dev/udmabuf: %s. /dev/dma_heap/system: %s",
                 size, g_strerror (first_cause), g_strerror (cause));
  return fd;
}

/* An argument that is bound and never touched counts as read. */
static guint32
sync_flags (GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ;
}

gboolean
gsched_dma_buf_begin_access (int fd, GschedAccess access, GError **error)
{
  return gsched_ioctl (fd, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ DMA_BUF_SYNC_START | sync_flags (access) }) ||
         gsched_fail_errno (error, "Cannot begin an access to the dma-buf");
}

gboolean
gsched_dma_buf_end_access (int fd, GschedAccess access, GError **error)
{
  return gsched_ioctl (fd, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ DMA_BUF_SYNC_END | sync_flags (access) }) ||
         gsched_fail_errno (error, "Cannot end an access to the dma-buf");
}

short
gsched_dma_buf_idle_events (GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) ? POLLOUT : POLLIN;
}

gboolean
gsched_dma_buf_is_idle (int fd, GschedAccess access)
{
  return poll (&(struct pollfd){ fd, gsched_dma_buf_idle_events (access), 0 }, 1, 0) > 0;
}

int
gsched_dma_buf_get_fences (int fd, GschedAccess access)
{
  struct dma_buf_export_sync_file request = { sync_flags (access), -1 };

  return gsched_ioctl (fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &request) ? request.fd : -1;
}

void
gsched_dma_buf_add_fence (int fd, GschedAccess access, int sync_file)
{
  gsched_ioctl (fd, DMA_BUF_IOCTL_IMPORT_SYNC_FILE,
                &(struct dma_buf_import_sync_file){ sync_flags (access), sync_file });
}
