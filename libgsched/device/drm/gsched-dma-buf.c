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
check_kind_and_get_size (int fd, gboolean is_dma_buf, guint64 *size, GError **error)
{
  struct statfs system;
  struct stat status;
  gboolean is_of_kind;

  if (fstat (fd, &status) != 0 || fstatfs (fd, &system) != 0)
    return gsched_fail (error, INVALID, "The file descriptor %d is not open", fd);

  /* A dma-buf has a file system of its own, and only files in memory have seals. */
  if (is_dma_buf)
    is_of_kind = system.f_type == DMA_BUF_MAGIC;
  else
    is_of_kind = fcntl (fd, F_GET_SEALS) >= 0;
  if (!is_of_kind)
    return gsched_fail (error, INVALID, "The file descriptor %d is not a %s", fd, is_dma_buf ? "dma-buf" : "memfd");
  *size = status.st_size;
  return TRUE;
}

static gboolean
is_writable (int fd)
{
  int seals = fcntl (fd, F_GET_SEALS);
  gboolean is_sealed = seals >= 0 && (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0;

  return (fcntl (fd, F_GETFL) & O_ACCMODE) == O_RDWR && !is_sealed;
}

gboolean
gsched_foreign_memory_open (
    GschedForeignMemory *memory, int fd, gboolean is_dma_buf, guint64 offset, guint64 size, GError **error)
{
  /* Vulkan imports a dma-buf whole. Of a memfd, only the pages with the wanted bytes are mapped. */
  guint64 start = is_dma_buf ? 0 : offset / page_size () * page_size ();
  guint64 file_size;
  gpointer mapped;

  if (!check_kind_and_get_size (fd, is_dma_buf, &file_size, error))
    return FALSE;
  if (size == 0)
    return gsched_fail (error, INVALID, "A shared buffer cannot be empty");
  if (gsched_add_saturating (offset, size) > file_size)
    return gsched_fail (error, INVALID,
                        "%" PRIu64 " bytes from byte %" PRIu64 " are needed, and the file descriptor has %" PRIu64,
                        size, offset, file_size);

  *memory = (GschedForeignMemory){
    .is_dma_buf = is_dma_buf,
    .is_writable = is_writable (fd),
    .size = is_dma_buf ? file_size : offset + size - start,
    .offset = offset - start,
  };
  memory->fd = gsched_duplicate_fd (fd, error);
  if (memory->fd < 0)
    return FALSE;

  /* A GPU can use a dma-buf that the host cannot map, but a memfd only through its mapping. */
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

/* Turns a new memfd into a dma-buf. On failure it returns -1, and leaves the cause in errno. */
static int
allocate_udmabuf (guint64 size)
{
  GSCHED_AUTO_FD int device = open ("/dev/udmabuf", O_RDWR | O_CLOEXEC);
  GSCHED_AUTO_FD int memfd = -1;
  struct udmabuf_create request = { .flags = UDMABUF_FLAGS_CLOEXEC, .size = size };

  if (device < 0)
    return -1;
  memfd = memfd_create ("gsched", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memfd < 0)
    return -1;
  if (ftruncate (memfd, (off_t) size) != 0)
    return -1;
  /* The kernel takes only a memfd that cannot shrink. */
  if (fcntl (memfd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return -1;

  request.memfd = memfd;
  return ioctl (device, UDMABUF_CREATE, &request);
}

/* On failure it returns -1, and leaves the cause in errno. */
static int
allocate_from_heap (guint64 size)
{
  GSCHED_AUTO_FD int heap = open ("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC);
  struct dma_heap_allocation_data request = { .len = size, .fd_flags = O_RDWR | O_CLOEXEC };

  if (heap < 0)
    return -1;
  if (!gsched_ioctl (heap, DMA_HEAP_IOCTL_ALLOC, &request))
    return -1;
  return (int) request.fd;
}

int
gsched_dma_buf_allocate (guint64 size, GError **error)
{
  guint64 bytes = gsched_align_up (size, page_size ());
  int fd = allocate_udmabuf (bytes);
  int first_cause = errno;
  int cause;

  if (fd < 0)
    fd = allocate_from_heap (bytes);
  cause = errno;
  if (fd < 0)
    g_set_error (error, GSCHED_ERROR, cause == ENOMEM ? GSCHED_ERROR_NO_MEMORY : GSCHED_ERROR_UNSUPPORTED,
                 _ ("A dma-buf of %" PRIu64 " bytes is not supported here. /dev/udmabuf: %s. /dev/dma_heap/system: %s"),
                 size, g_strerror (first_cause), g_strerror (cause));
  return fd;
}

/* An argument that is bound and never accessed counts as read. */
static guint32
sync_flags (GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ;
}

gboolean
gsched_dma_buf_begin_access (int fd, GschedAccess access, GError **error)
{
  struct dma_buf_sync request = { .flags = DMA_BUF_SYNC_START | sync_flags (access) };

  if (!gsched_ioctl (fd, DMA_BUF_IOCTL_SYNC, &request))
    return gsched_fail_errno (error, "Cannot begin an access to the dma-buf");
  return TRUE;
}

gboolean
gsched_dma_buf_end_access (int fd, GschedAccess access, GError **error)
{
  struct dma_buf_sync request = { .flags = DMA_BUF_SYNC_END | sync_flags (access) };

  if (!gsched_ioctl (fd, DMA_BUF_IOCTL_SYNC, &request))
    return gsched_fail_errno (error, "Cannot end an access to the dma-buf");
  return TRUE;
}

short
gsched_dma_buf_idle_events (GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) ? POLLOUT : POLLIN;
}

gboolean
gsched_dma_buf_is_idle (int fd, GschedAccess access)
{
  struct pollfd request = { .fd = fd, .events = gsched_dma_buf_idle_events (access) };

  return poll (&request, 1, 0) > 0;
}

int
gsched_dma_buf_export_sync_file (int fd, GschedAccess access)
{
  struct dma_buf_export_sync_file request = { .flags = sync_flags (access), .fd = -1 };

  if (!gsched_ioctl (fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &request))
    return -1;
  return request.fd;
}

void
gsched_dma_buf_import_sync_file (int fd, GschedAccess access, int sync_file)
{
  struct dma_buf_import_sync_file request = { .flags = sync_flags (access), .fd = sync_file };

  gsched_ioctl (fd, DMA_BUF_IOCTL_IMPORT_SYNC_FILE, &request);
}
