/* The public class of an event watcher, around a GschedJobFd.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-event-watcher.h"

#include "api/gsched-event-private.h"
#include "run/job/gsched-job-fd.h"

/**
 * GschedEventWatcher:
 *
 * One file descriptor that tells of the ends of any number of events.
 *
 * It is for an event loop other than GLib's. It needs no help from a main context, takes events of any
 * context, and may be used from any thread.
 *
 * Since: 0.2
 */
struct _GschedEventWatcher
{
  GObject parent_instance;
  GschedJobFd *job_fd; /* NULL if g_object_new() made the watcher */
};

G_DEFINE_FINAL_TYPE (GschedEventWatcher, gsched_event_watcher, G_TYPE_OBJECT)

static void
gsched_event_watcher_finalize (GObject *object)
{
  g_clear_pointer (&GSCHED_EVENT_WATCHER (object)->job_fd, gsched_job_fd_unref);
  G_OBJECT_CLASS (gsched_event_watcher_parent_class)->finalize (object);
}

static void
gsched_event_watcher_class_init (GschedEventWatcherClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_event_watcher_finalize;
}

static void
gsched_event_watcher_init (GschedEventWatcher *self)
{
}

/**
 * gsched_event_watcher_new:
 * @error: return location for an error
 *
 * Makes a watcher with no events.
 *
 * Returns: (transfer full): the watcher
 *
 * Since: 0.2
 */
GschedEventWatcher *
gsched_event_watcher_new (GError **error)
{
  GschedJobFd *job_fd = gsched_job_fd_new (error);
  GschedEventWatcher *self;

  if (job_fd == NULL)
    return NULL;
  self = g_object_new (GSCHED_TYPE_EVENT_WATCHER, NULL);
  self->job_fd = job_fd;
  return self;
}

/**
 * gsched_event_watcher_get_fd:
 * @self: a watcher
 *
 * Gets a file descriptor that is readable while [method@Gsched.EventWatcher.take_ended] has something
 * to give. It belongs to the watcher: poll it, but neither read nor close it.
 *
 * Returns: the file descriptor; -1 for a watcher that gsched did not make
 *
 * Since: 0.2
 */
int
gsched_event_watcher_get_fd (GschedEventWatcher *self)
{
  g_return_val_if_fail (GSCHED_IS_EVENT_WATCHER (self), -1);

  return self->job_fd != NULL ? self->job_fd->fd : -1;
}

/**
 * gsched_event_watcher_add:
 * @self: a watcher
 * @event: an event, which may have ended already
 * @id: any number, by which the caller knows the event
 * @error: return location for an error
 *
 * Has @id reported once, when @event has ended, well or not. The watcher holds no reference to @event.
 *
 * Returns: whether it succeeded
 *
 * Since: 0.2
 */
gboolean
gsched_event_watcher_add (GschedEventWatcher *self, GschedEvent *event, guint64 id, GError **error)
{
  GschedJob *job;

  if (!GSCHED_IS_EVENT_WATCHER (self) || self->job_fd == NULL)
    return gsched_fail (error, INVALID, "A watcher that gsched has made is needed");
  job = gsched_event_find_job (event, NULL, error);
  if (job == NULL)
    return FALSE;

  gsched_job_fd_watch (self->job_fd, job, id);
  return TRUE;
}

/**
 * gsched_event_watcher_take_ended:
 * @self: a watcher
 * @n_ids: (out): return location for their number
 *
 * Takes the ids of the events that have ended since the last call. It does not block.
 *
 * Returns: (transfer full) (array length=n_ids): the ids
 *
 * Since: 0.2
 */
guint64 *
gsched_event_watcher_take_ended (GschedEventWatcher *self, gsize *n_ids)
{
  g_return_val_if_fail (GSCHED_IS_EVENT_WATCHER (self) && n_ids != NULL, NULL);

  *n_ids = 0;
  return self->job_fd != NULL ? gsched_job_fd_take_ended (self->job_fd, n_ids) : NULL;
}
