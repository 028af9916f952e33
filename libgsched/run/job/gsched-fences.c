/* Waits for sync_files and syncobjs, and signals syncobjs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-fences.h"

#include <poll.h>

#include "device/drm/gsched-drm.h"
#include "run/job/gsched-job-order.h"
#include "run/job/gsched-job-states.h"

/* A job that waits for, or signals, one point of a syncobj. */
typedef struct
{
  GschedJob job;
  GschedSyncPoint *point;
  GCancellable *cancellable;
} PointJob;

GschedJob *
gsched_job_new_for_sync_file (GschedJobSystem *system, int fd, GCancellable *cancellable, GError **error)
{
  GschedJob *job;
  int sync_file;

  if (!gsched_job_system_check_process (system, error))
    return NULL;
  sync_file = gsched_sync_file_open (fd, error);
  if (sync_file < 0)
    return NULL;

  job = gsched_job_new_latch (system);
  gsched_fd_watcher_add (system->fd_watcher, sync_file, POLLIN, cancellable, gsched_job_release_by_sync_file, job);
  return job;
}

static GschedSyncPoint *
open_point (GschedJobSystem *system, int fd, guint64 point, GError **error)
{
  int device = gsched_job_system_get_drm_device (system, error);

  if (device < 0)
    return NULL;
  return gsched_sync_point_new (device, fd, point, error);
}

static void
point_job_ended (GschedJob *job, const GError *error)
{
  PointJob *self = (PointJob *) job;

  gsched_sync_point_free (self->point);
  if (self->cancellable != NULL)
    gsched_main_queue_defer (job->system->main_queue, g_object_unref, self->cancellable);
}

/* A syncobj soon forgets a signalled fence, and its error. So the fence is taken out as soon as it is there. */
static void
fence_arrived (int fd, const GError *error, gpointer data)
{
  PointJob *self = data;
  g_autoptr (GError) cause = NULL;
  int fence;

  if (error != NULL)
    {
      gsched_job_release (&self->job, error);
      return;
    }

  fence = gsched_sync_point_get_fence (self->point, &cause);
  if (fence >= 0)
    gsched_fd_watcher_add (self->job.system->fd_watcher, fence, POLLIN, self->cancellable,
                           gsched_job_release_by_sync_file, self);
  else
    gsched_job_release (&self->job, cause);
}

GschedJob *
gsched_job_new_for_syncobj (GschedJobSystem *system, int fd, guint64 point, GCancellable *cancellable, GError **error)
{
  static const GschedJobClass waiter_class = { .ended = point_job_ended };
  GschedSyncPoint *opened = open_point (system, fd, point, error);
  GschedWatchFunc on_readable = gsched_job_release_by_sync_file;
  PointJob *self;
  int watched;

  if (opened == NULL)
    return NULL;

  /* A point has no fence until its work is submitted. The job then waits twice: for the fence, and for its signal. */
  watched = gsched_sync_point_get_fence (opened, NULL);
  if (watched < 0)
    {
      watched = gsched_sync_point_await_fence (opened, error);
      on_readable = fence_arrived;
    }
  if (watched < 0)
    {
      gsched_sync_point_free (opened);
      return NULL;
    }

  self = gsched_job_new (system, &waiter_class, sizeof (PointJob), 0);
  self->point = opened;
  g_set_object (&self->cancellable, cancellable);
  gsched_fd_watcher_add (system->fd_watcher, watched, POLLIN, cancellable, on_readable, self);
  return &self->job;
}

static void
signal_point (GschedJob *job, const GError *error)
{
  g_autoptr (GError) cause = NULL;

  gsched_sync_point_signal (((PointJob *) job)->point, &cause);
  gsched_job_set_error (job, cause);

  gsched_lock (&job->system->drm_lock);
  g_queue_remove (&job->system->signallers, job);
  gsched_unlock (&job->system->drm_lock);

  point_job_ended (job, error);
}

/* A point stands for all before it, and work that is withdrawn or fails may end before earlier work. So a signaller
 * waits for those of the earlier points. */
static void
add_signaller (PointJob *self)
{
  GschedJobSystem *system = self->job.system;
  GSCHED_LOCKED (&system->drm_lock);

  for (const GList *link = system->signallers.head; link != NULL; link = link->next)
    {
      PointJob *other = link->data;

      if (gsched_sync_point_precedes (other->point, self->point))
        gsched_job_depend_on (&self->job, &other->job, GSCHED_EDGE_ORDER);
    }
  g_queue_push_tail (&system->signallers, self);
}

GschedJob *
gsched_job_signal_syncobj (GschedJob *work, int fd, guint64 point, GError **error)
{
  static const GschedJobClass signaller_class = { .ended = signal_point };
  GschedSyncPoint *opened = open_point (work->system, fd, point, error);
  PointJob *self;

  if (opened == NULL)
    return NULL;

  self = gsched_job_new (work->system, &signaller_class, sizeof (PointJob), 0);
  self->point = opened;
  add_signaller (self);
  gsched_job_depend_on (&self->job, work, GSCHED_EDGE_DATA);
  gsched_job_release (&self->job, NULL);
  return &self->job;
}
