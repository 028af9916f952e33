/* Waits for and signals the points of DRM syncobjs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include "device/drm/gsched-drm.h"

/* The request to be told through an eventfd. Linux has it since 6.6, and libdrm's headers since 2.4.116. */
typedef struct
{
  guint32 handle;
  guint32 flags;
  guint64 point;
  gint32 fd;
  guint32 padding;
} EventfdRequest;

#define SYNCOBJ_EVENTFD DRM_IOWR (0xCF, EventfdRequest)

struct _GschedSyncPoint
{
  int device;
  guint32 handle;
  uint64_t value;

  /* These tell whether two points are of one syncobj. */
  int given_fd; /* the caller's descriptor, of which only the number is used */
  int fd;       /* a duplicate of it */

  /* On an older kernel a thread writes to the eventfd. A second syncobj interrupts its wait. */
  int eventfd;
  guint32 interrupter;
  gboolean has_thread;
  pthread_t thread;
};

/* Opens the first node that is listed with @support and does have timelines. */
static int
open_node_with_timelines (const GPtrArray *nodes, GschedSyncobjSupport support)
{
  for (guint i = 0; i < nodes->len; i++)
    {
      const GschedDrmNode *node = nodes->pdata[i];
      GSCHED_AUTO_FD int fd = -1;
      uint64_t has_timelines = 0;

      if (node->syncobjs != support)
        continue;
      fd = open (node->path, O_RDWR | O_CLOEXEC);
      if (fd >= 0 && drmGetCap (fd, DRM_CAP_SYNCOBJ_TIMELINE, &has_timelines) == 0 && has_timelines)
        return g_steal_fd (&fd);
    }
  return -1;
}

int
gsched_syncobj_open_device (GError **error)
{
  g_autoptr (GPtrArray) nodes = gsched_drm_list_nodes (error);
  int fd;

  if (nodes == NULL)
    return -1;

  /* What a sleeping GPU supports is unknown, and trying it wakes it, so those come last. */
  fd = open_node_with_timelines (nodes, GSCHED_SYNCOBJ_SUPPORT_TIMELINE);
  if (fd < 0)
    fd = open_node_with_timelines (nodes, GSCHED_SYNCOBJ_SUPPORT_UNKNOWN);
  if (fd < 0)
    g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED,
                         _ ("Syncobjs are not supported here: no render node that can be opened has timelines"));
  return fd;
}

/* A sync_file of a point's fence, or with a NULL @point of a signalled one. Only a binary syncobj can be exported, so
 * the fence passes through one. */
static int
export_fence (int device, const GschedSyncPoint *point, GError **error)
{
  guint32 binary;
  int result = 0;
  int fd = -1;

  if (drmSyncobjCreate (device, point == NULL ? DRM_SYNCOBJ_CREATE_SIGNALED : 0, &binary) != 0)
    {
      gsched_fail_errno (error, "Cannot make a syncobj");
      return -1;
    }

  if (point != NULL)
    result = drmSyncobjTransfer (device, binary, 0, point->handle, point->value, 0);
  if (result == 0)
    result = drmSyncobjExportSyncFile (device, binary, &fd);
  if (result != 0)
    gsched_fail_errno (error, "Cannot get the fence of a syncobj");
  drmSyncobjDestroy (device, binary);
  return fd;
}

int
gsched_syncobj_make_signalled_sync_file (int device, GError **error)
{
  return export_fence (device, NULL, error);
}

int
gsched_sync_point_get_fence (GschedSyncPoint *point, GError **error)
{
  return export_fence (point->device, point, error);
}

GschedSyncPoint *
gsched_sync_point_new (int device, int syncobj, guint64 value, GError **error)
{
  GschedSyncPoint point = { .device = device, .value = value, .given_fd = syncobj, .eventfd = -1 };

  if (drmSyncobjFDToHandle (device, syncobj, &point.handle) != 0)
    return gsched_fail_null (error, INVALID, "The file descriptor %d is not %s", syncobj,
                             fcntl (syncobj, F_GETFD) < 0 ? "open" : "a syncobj");
  point.fd = gsched_duplicate_fd (syncobj, NULL);
  return g_memdup2 (&point, sizeof point);
}

gboolean
gsched_sync_point_precedes (const GschedSyncPoint *a, const GschedSyncPoint *b)
{
  long order;

  if (a->value == 0 || a->value >= b->value)
    return FALSE;

  /* kcmp() tells whether two descriptors are of one open file. Where a sandbox forbids it, their numbers must do. */
  order = syscall (SYS_kcmp, getpid (), getpid (), KCMP_FILE, a->fd, b->fd);
  if (order < 0)
    return a->given_fd == b->given_fd;
  return order == 0;
}

void
gsched_sync_point_free (GschedSyncPoint *point)
{
  if (point->has_thread)
    {
      drmSyncobjSignal (point->device, &point->interrupter, 1);
      pthread_join (point->thread, NULL);
    }
  if (point->interrupter != 0)
    drmSyncobjDestroy (point->device, point->interrupter);
  drmSyncobjDestroy (point->device, point->handle);
  gsched_clear_fd (&point->eventfd);
  gsched_clear_fd (&point->fd);
  g_free (point);
}

gboolean
gsched_sync_point_signal (GschedSyncPoint *point, GError **error)
{
  int result;

  if (point->value == 0)
    result = drmSyncobjSignal (point->device, &point->handle, 1);
  else
    result = drmSyncobjTimelineSignal (point->device, &point->handle, &point->value, 1);
  if (result != 0)
    return gsched_fail_errno (error, "Cannot signal the syncobj");
  return TRUE;
}

static gpointer
wait_in_thread (gpointer data)
{
  GschedSyncPoint *point = data;
  guint32 handles[] = { point->handle, point->interrupter };
  uint64_t values[] = { point->value, 0 };

  drmSyncobjTimelineWait (point->device, handles, values, G_N_ELEMENTS (handles), G_MAXINT64,
                          DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE, NULL);
  eventfd_write (point->eventfd, 1);
  return NULL;
}

static gboolean
start_waiting (GschedSyncPoint *point, GError **error)
{
  EventfdRequest request = {
    .handle = point->handle,
    .flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE,
    .point = point->value,
  };

  gsched_assert (point->eventfd < 0);

  point->eventfd = eventfd (0, EFD_CLOEXEC);
  if (point->eventfd < 0)
    return gsched_fail_errno (error, "Cannot make an eventfd");
  request.fd = point->eventfd;
  if (gsched_ioctl (point->device, SYNCOBJ_EVENTFD, &request))
    return TRUE;

  /* The kernel is older than that request. */
  if (drmSyncobjCreate (point->device, 0, &point->interrupter) != 0)
    return gsched_fail_errno (error, "Cannot make a syncobj");
  point->has_thread = gsched_thread_start (&point->thread, "gsched-syncobj", wait_in_thread, point, error);
  return point->has_thread;
}

int
gsched_sync_point_await_fence (GschedSyncPoint *point, GError **error)
{
  if (!start_waiting (point, error))
    return -1;
  return gsched_duplicate_fd (point->eventfd, error);
}
