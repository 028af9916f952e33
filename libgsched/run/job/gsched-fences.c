/* Waits for sync_files and syncobjs, and signals syncobjs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-fences.h"

#include <poll.h>

#include "device/drm/gsched-drm.h"

typedef struct
{
  GschedJob job;
  GschedSyncPoint *point;
  GCancellable *cancellable;
} PointJob;

static void
fence_signalled (int fd, const GError *error, gpointer job)
{
  g_autoptr (GError) cause = NULL;

  if (error == NULL)
    gsched_sync_file_check (fd, &cause);
  gsched_job_release (job, error != NULL ? error : cause);
}

GschedJob *
gsched_job_new_for_sync_file (GschedEngine *engine, int fd, GCancellable *cancellable, GError **error)
{
  int own = gsched_engine_check_process (engine, error) ? gsched_sync_file_open (fd, error) : -1;
  GschedJob *job = own >= 0 ? gsched_job_new_latch (engine) : NULL;

  if (job != NULL)
    gsched_fd_watcher_add (engine->watcher, own, POLLIN, cancellable, fence_signalled, job);
  return job;
}

static GschedSyncPoint *
open_point (GschedEngine *engine, int fd, guint64 point, GError **error)
{
  int device = gsched_engine_get_drm_device (engine, error);

  return device >= 0 ? gsched_sync_point_new (device, fd, point, error) : NULL;
}

static void
point_job_ended (GschedJob *job, const GError *error)
{
  PointJob *self = (PointJob *) job;

  gsched_sync_point_free (self->point);
  if (self->cancellable != NULL)
    gsched_main_queue_defer (job->engine->main_queue, g_object_unref, self->cancellable);
}

/* A syncobj soon forgets a signalled fence, and its error. So the fence is taken out as soon as it is there. */
static void
fence_arrived (int fd, const GError *error, gpointer data)
{
  PointJob *self = data;
  g_autoptr (GError) cause = NULL;
  int fence = error == NULL ? gsched_sync_point_get_fence (self->point, &cause) : -1;

  if (fence >= 0)
    gsched_fd_watcher_add (self->job.engine->watcher, fence, POLLIN, self->cancellable, fence_signalled, self);
  else
    gsched_job_release (&self->job, error != NULL ? error : cause);
}

GschedJob *
gsched_job_new_for_syncobj (GschedEngine *engine, int fd, guint64 point, GCancellable *cancellable, GError **error)
{
  static const GschedJobClass waiter_class = { .ended = point_job_ended };
  GschedSyncPoint *opened = open_point (engine, fd, point, error);
  int fence = opened != NULL ? gsched_sync_point_get_fence (opened, NULL) : -1;
  int awaited = opened != NULL && fence < 0 ? gsched_sync_point_await_fence (opened, error) : fence;
  PointJob *self;

  if (awaited < 0)
    {
      g_clear_pointer (&opened, gsched_sync_point_free);
      return NULL;
    }
  self = gsched_job_new (engine, &waiter_class, sizeof (PointJob), 0);
  self->point = opened;
  g_set_object (&self->cancellable, cancellable);
  gsched_fd_watcher_add (engine->watcher, awaited, POLLIN, cancellable, fence >= 0 ? fence_signalled : fence_arrived,
                         self);
  return &self->job;
}

static void
signal_point (GschedJob *job, const GError *error)
{
  g_autoptr (GError) cause = NULL;

  gsched_sync_point_signal (((PointJob *) job)->point, &cause);
  gsched_job_set_error (job, cause);
  gsched_lock (&job->engine->drm_lock);
  g_queue_remove (&job->engine->signallers, job);
  gsched_unlock (&job->engine->drm_lock);
  point_job_ended (job, error);
}

/* A point stands for all before it, and work that is withdrawn or fails may end before earlier work. */
static void
enlist_signaller (PointJob *self)
{
  GschedEngine *engine = self->job.engine;

  GSCHED_LOCKED (&engine->drm_lock);
  for (const GList *link = engine->signallers.head; link != NULL; link = link->next)
    if (gsched_sync_point_precedes (((PointJob *) link->data)->point, self->point))
      gsched_job_depend_on (&self->job, link->data, GSCHED_EDGE_ORDER);
  g_queue_push_tail (&engine->signallers, self);
}

GschedJob *
gsched_job_signal_syncobj (GschedJob *work, int fd, guint64 point, GError **error)
{
  static const GschedJobClass signaller_class = { .ended = signal_point };
  GschedSyncPoint *opened = open_point (work->engine, fd, point, error);
  PointJob *self = opened != NULL ? gsched_job_new (work->engine, &signaller_class, sizeof (PointJob), 0) : NULL;

  if (self == NULL)
    return NULL;
  self->point = opened;
  enlist_signaller (self);
  gsched_job_depend_on (&self->job, work, GSCHED_EDGE_DATA);
  gsched_job_release (&self->job, NULL);
  return &self->job;
}
