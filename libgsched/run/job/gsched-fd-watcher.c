/* One poll() over all that is watched. It is built anew at each wake-up, since few fences are pending at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-fd-watcher.h"

#include <errno.h>
#include <gio/gio.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct
{
  int fd;
  short events;
  GCancellable *cancellable;
  int cancel_fd;
  GschedWatchFunc func;
  gpointer data;
} Watch;

typedef GSCHED_VECTOR (Watch) Watches;

struct _GschedFdWatcher
{
  GschedMainQueue *main_queue;
  GschedLock lock; /* guards the rest */
  Watches added;
  int wake_fd;
  gboolean is_stopping;
  gboolean has_thread;
  pthread_t thread;
};

static void
end_watch (GschedFdWatcher *watcher, const Watch *watch, const GError *error)
{
  if (watch->cancellable != NULL)
    {
      g_cancellable_release_fd (watch->cancellable);
      gsched_main_queue_defer (watcher->main_queue, g_object_unref, watch->cancellable);
    }
  watch->func (watch->fd, error, watch->data);
  close (watch->fd);
}

/* Returns whether the watcher is to go on. */
static gboolean
take_added (GschedFdWatcher *watcher, Watches *watches)
{
  GSCHED_LOCKED (&watcher->lock);
  GSCHED_EACH (watch, &watcher->added)
    gsched_vector_push (watches, *watch);
  watcher->added.len = 0;
  return !watcher->is_stopping;
}

static void
poll_once (GschedFdWatcher *watcher, Watches *watches, const GError *cancelled)
{
  GSCHED_VECTOR (struct pollfd) fds = { 0 };
  g_autoptr (GError) failure = NULL;
  const struct pollfd *result;
  guint32 n_kept = 0;

  gsched_vector_push (&fds, (struct pollfd){ .fd = watcher->wake_fd, .events = POLLIN });
  GSCHED_EACH (watch, watches)
    {
      gsched_vector_push (&fds, (struct pollfd){ .fd = watch->fd, .events = watch->events });
      if (watch->cancellable != NULL)
        gsched_vector_push (&fds, (struct pollfd){ .fd = watch->cancel_fd, .events = POLLIN });
    }
  if (poll (fds.data, fds.len, -1) < 0 && errno != EINTR)
    gsched_fail_errno (&failure, "Cannot wait for a fence");
  if (fds.data[0].revents != 0)
    eventfd_read (watcher->wake_fd, &(eventfd_t){ 0 });

  /* End the watches that have something to tell, and close the list up. */
  result = &fds.data[1];
  GSCHED_EACH (watch, watches)
    {
      gboolean is_ready = result->revents != 0;
      gboolean is_cancelled = watch->cancellable != NULL && result[1].revents != 0;

      result += watch->cancellable != NULL ? 2 : 1;
      if (is_cancelled || is_ready || failure != NULL)
        end_watch (watcher, watch, is_cancelled ? cancelled : failure);
      else
        watches->data[n_kept++] = *watch;
    }
  watches->len = n_kept;
  gsched_vector_clear (&fds);
}

static gpointer
watch_all (gpointer watcher)
{
  g_autoptr (GError) cancelled = gsched_cancelled_error_new ();
  Watches watches = { 0 };

  while (take_added (watcher, &watches))
    poll_once (watcher, &watches, cancelled);
  GSCHED_EACH (watch, &watches)
    end_watch (watcher, watch, cancelled);
  gsched_vector_clear (&watches);
  return NULL;
}

static gboolean
start_watch (GschedFdWatcher *watcher, const Watch *watch, GError **error)
{
  GSCHED_LOCKED (&watcher->lock);
  if (watcher->is_stopping)
    {
      g_propagate_error (error, gsched_cancelled_error_new ());
      return FALSE;
    }
  if (watcher->wake_fd < 0)
    watcher->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (watcher->wake_fd < 0)
    return gsched_fail_errno (error, "Cannot make an eventfd");
  if (!watcher->has_thread)
    watcher->has_thread = gsched_thread_start (&watcher->thread, "gsched-watcher", watch_all, watcher, error);
  if (!watcher->has_thread)
    return FALSE;
  gsched_vector_push (&watcher->added, *watch);
  eventfd_write (watcher->wake_fd, 1);
  return TRUE;
}

void
gsched_fd_watcher_add (
    GschedFdWatcher *watcher, int fd, short events, GCancellable *cancellable, GschedWatchFunc func, gpointer data)
{
  Watch watch = {
    .fd = fd,
    .events = events,
    .cancel_fd = g_cancellable_get_fd (cancellable),
    .func = func,
    .data = data,
  };
  g_autoptr (GError) error = NULL;

  g_set_object (&watch.cancellable, cancellable);
  if (!start_watch (watcher, &watch, &error))
    end_watch (watcher, &watch, error);
}

GschedFdWatcher *
gsched_fd_watcher_new (GschedMainQueue *main_queue)
{
  GschedFdWatcher *watcher = g_new0 (GschedFdWatcher, 1);

  watcher->main_queue = main_queue;
  watcher->wake_fd = -1;
  return watcher;
}

void
gsched_fd_watcher_stop (GschedFdWatcher *watcher)
{
  gsched_lock (&watcher->lock);
  watcher->is_stopping = TRUE;
  gsched_unlock (&watcher->lock);
  if (!watcher->has_thread)
    return;
  eventfd_write (watcher->wake_fd, 1);
  pthread_join (watcher->thread, NULL);
}

void
gsched_fd_watcher_free (GschedFdWatcher *watcher)
{
  gsched_clear_fd (&watcher->wake_fd);
  gsched_vector_clear (&watcher->added);
  g_free (watcher);
}
