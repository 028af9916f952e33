/* Events from the kernel's fences, and fences from events.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"
#include "api/gsched-event-private.h"
#include "run/job/gsched-fences.h"
#include "run/queue/gsched-fence-export.h"

/**
 * gsched_event_new_from_sync_file:
 * @context: a context
 * @fd: a sync_file, which stays the caller's: gsched keeps a duplicate
 * @cancellable: (nullable): makes the event fail, and gsched stop waiting
 * @error: return location for an error
 *
 * Makes an event that ends when a sync_file signals. It fails if a fence in it ends with an error.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_event_new_from_sync_file (GschedContext *context, int fd, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  return gsched_event_new_take (
      context, gsched_job_new_for_sync_file (gsched_context_get_engine (context)->system, fd, cancellable, error));
}

/**
 * gsched_event_new_from_syncobj:
 * @context: a context
 * @fd: a DRM syncobj, which stays the caller's
 * @point: a point of its timeline, or 0 for a binary syncobj
 * @cancellable: (nullable): makes the event fail, and gsched stop waiting
 * @error: return location for an error
 *
 * Makes an event that ends when a syncobj's point signals. The point need not have a fence yet, so the
 * wait has no bound: give a @cancellable if another process is to signal it. The event fails if the
 * point's fence ends with an error.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_event_new_from_syncobj (GschedContext *context, int fd, guint64 point, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_CONTEXT (context), NULL);

  return gsched_event_new_take (
      context, gsched_job_new_for_syncobj (gsched_context_get_engine (context)->system, fd, point, cancellable, error));
}

/**
 * gsched_event_signal_syncobj:
 * @self: an event
 * @fd: a DRM syncobj, which stays the caller's
 * @point: a point of its timeline, or 0 for a binary syncobj
 * @error: return location for an error
 *
 * Signals a syncobj's point when the event ends, also if it fails, so that nobody waits for ever.
 * Ask for a timeline's points in rising order: each then waits for those before it.
 *
 * Returns: (transfer full): an event that ends as @self does, after the point is signalled
 */
GschedEvent *
gsched_event_signal_syncobj (GschedEvent *self, int fd, guint64 point, GError **error)
{
  GschedJob *job = gsched_event_find_job (self, NULL, error);

  if (job == NULL)
    return NULL;
  return gsched_event_new_take (gsched_event_get_context (self), gsched_job_signal_syncobj (job, fd, point, error));
}

static GschedFenceExport *
begin_export (GschedEvent *self, GError **error)
{
  GschedJob *job = gsched_event_find_job (self, NULL, error);

  if (job == NULL)
    return NULL;
  return gsched_fence_export_new (job, error);
}

/**
 * gsched_event_export_sync_file:
 * @self: an event
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * Makes a sync_file that signals when the event's work has ended.
 *
 * The kernel has no fence for work that may never start. So this waits until all the work has been
 * given to a GPU that has %GSCHED_INTEROP_EXPORT_SYNC_FILE, or else until it has ended. By then the
 * work's fences are on its dma-bufs too. If the work has failed by then, this gives its error.
 *
 * Returns: a new file descriptor, which the caller must close; or -1
 */
int
gsched_event_export_sync_file (GschedEvent *self, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedEvent) held = NULL;
  g_autoptr (GschedFenceExport) fence_export = NULL;

  /* A handler that runs during the wait may drop the caller's reference. */
  if (GSCHED_IS_EVENT (self))
    held = g_object_ref (self);

  fence_export = begin_export (held, error);
  if (fence_export == NULL)
    return -1;
  if (!gsched_job_check_no_deadlock (gsched_event_find_job (held, NULL, NULL), error))
    return -1;
  if (!gsched_job_wait (gsched_fence_export_get_job (fence_export), -1, FALSE, cancellable, error))
    return -1;
  return gsched_fence_export_finish (fence_export, error);
}

/**
 * gsched_event_export_sync_file_async:
 * @self: an event
 * @cancellable: (nullable): ends the wait
 * @callback: (scope async): called when the sync_file can be had
 * @user_data: data for @callback
 *
 * As [method@Gsched.Event.export_sync_file], without blocking.
 */
void
gsched_event_export_sync_file_async (GschedEvent *self,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  GError *error = NULL;
  GschedFenceExport *fence_export = begin_export (self, &error);

  g_task_set_source_tag (task, gsched_event_export_sync_file_async);
  if (fence_export == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  g_task_set_task_data (task, fence_export, (GDestroyNotify) gsched_fence_export_unref);
  gsched_task_await (task, gsched_fence_export_get_job (fence_export), gsched_task_return_true);
}

/**
 * gsched_event_export_sync_file_finish:
 * @self: an event
 * @result: the result that the callback was given
 * @error: return location for an error
 *
 * Ends [method@Gsched.Event.export_sync_file_async].
 *
 * Returns: a new file descriptor, which the caller must close; or -1
 */
int
gsched_event_export_sync_file_finish (GschedEvent *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), -1);

  if (!g_task_propagate_boolean (G_TASK (result), error))
    return -1;
  return gsched_fence_export_finish (g_task_get_task_data (G_TASK (result)), error);
}
