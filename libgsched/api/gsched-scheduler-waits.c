/* Waits for a scheduler's operations, or for room in it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-scheduler-private.h"

#include "api/gsched-event-private.h"

/* Takes over the reference to @job, which may be NULL after an error. */
static gboolean
wait_for (GschedScheduler *self, GschedJob *job, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedJob) held_job = job;
  G_GNUC_UNUSED g_autoptr (GschedScheduler) held = NULL;

  if (job == NULL)
    return FALSE;

  /* A handler that runs meanwhile may drop the caller's reference. */
  held = g_object_ref (self);
  return gsched_job_wait (held_job, -1, FALSE, cancellable, error);
}

static GschedJob *
join_ticket (GschedScheduler *self, guint64 ticket, GError **error)
{
  GschedTracker *tracker = gsched_scheduler_get_tracker (self, error);

  if (tracker == NULL)
    return NULL;
  return gsched_tracker_join (tracker, &ticket, 1, GSCHED_PRIORITY_LOW, error);
}

static GschedJob *
watch_room (GschedScheduler *self, GError **error)
{
  GschedTracker *tracker = gsched_scheduler_get_tracker (self, error);

  if (tracker == NULL)
    return NULL;
  return gsched_back_pressure_watch_room (&tracker->pressure, tracker->engine->system);
}

/**
 * gsched_scheduler_export_event:
 * @self: a scheduler
 * @ticket: one of its tickets, however old
 * @error: return location for an error
 *
 * Makes an event that ends as the operation does.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_scheduler_export_event (GschedScheduler *self, guint64 ticket, GError **error)
{
  GschedJob *job = join_ticket (self, ticket, error);

  if (job == NULL)
    return NULL;
  return gsched_event_new_take (self->context, job);
}

/**
 * gsched_scheduler_wait:
 * @self: a scheduler
 * @ticket: one of its tickets, however old
 * @cancellable: (nullable): ends the wait, and not the work
 * @error: return location for an error
 *
 * Waits for one operation as [method@Gsched.Event.wait] does.
 *
 * Returns: whether it succeeded
 */
gboolean
gsched_scheduler_wait (GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GError **error)
{
  return wait_for (self, join_ticket (self, ticket, error), cancellable, error);
}

/* A wait for all operations. It holds references. */
typedef struct
{
  GschedScheduler *scheduler;
  GschedMarkerWait base;
  gboolean has_given_up;
} WaitForAll;

static WaitForAll *
begin_wait_all (GschedScheduler *self, GCancellable *cancellable, GError **error)
{
  GschedTracker *tracker = gsched_scheduler_get_tracker (self, error);
  WaitForAll *wait;

  if (tracker == NULL)
    return NULL;

  wait = g_new0 (WaitForAll, 1);
  wait->scheduler = g_object_ref (self);
  if (cancellable != NULL)
    g_object_ref (cancellable);
  gsched_tracker_begin_wait_all (tracker, &wait->base, cancellable);
  return wait;
}

/* Notes whether @error is the marker's. If it is the wait's own, the next marker must report the failures. */
static void
note_error (WaitForAll *wait, const GError *error)
{
  gboolean is_markers = gsched_job_has_ended (wait->base.marker) &&
                        g_error_matches (wait->base.marker->error, error->domain, error->code);

  wait->has_given_up = !is_markers;
}

static void
end_wait_all (gpointer data)
{
  g_autofree WaitForAll *wait = data;
  GschedTracker *tracker = gsched_scheduler_get_tracker (wait->scheduler, NULL);
  gboolean is_cancelled = g_cancellable_is_cancelled (wait->base.cancellable);

  if (tracker != NULL)
    gsched_tracker_end_wait_all (tracker, &wait->base, wait->has_given_up || is_cancelled);
  gsched_job_unref (wait->base.marker);
  g_clear_object (&wait->base.cancellable);
  g_object_unref (wait->scheduler);
}

/**
 * gsched_scheduler_wait_all:
 * @self: a scheduler
 * @cancellable: (nullable): ends the wait, and not the work
 * @error: return location for an error
 *
 * Waits for every operation that has been called so far.
 *
 * Returns: whether all have succeeded since the last such wait or marker
 */
gboolean
gsched_scheduler_wait_all (GschedScheduler *self, GCancellable *cancellable, GError **error)
{
  WaitForAll *wait = begin_wait_all (self, cancellable, error);
  g_autoptr (GError) cause = NULL;

  if (wait == NULL)
    return FALSE;

  if (!gsched_job_wait (wait->base.marker, -1, FALSE, cancellable, &cause))
    note_error (wait, cause);
  end_wait_all (wait);
  return gsched_propagate_copy (error, cause);
}

/* Takes over @job, or else @error. */
static void
await (GschedScheduler *self,
       GschedJob *job,
       GError *error,
       GCancellable *cancellable,
       GAsyncReadyCallback callback,
       gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  g_autoptr (GschedJob) held = job;

  if (held != NULL)
    gsched_task_await (task, held, gsched_task_return_true);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_scheduler_wait_async:
 * @self: a scheduler
 * @ticket: one of its tickets, however old
 * @cancellable: (nullable): ends the wait, and not the work
 * @callback: (scope async): called when the operation has ended
 * @user_data: data for @callback
 *
 * As [method@Gsched.Scheduler.wait], without blocking.
 */
void
gsched_scheduler_wait_async (
    GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  GError *error = NULL;
  GschedJob *job = join_ticket (self, ticket, &error);

  await (self, job, error, cancellable, callback, user_data);
}

/**
 * gsched_scheduler_wait_finish:
 * @self: a scheduler
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Gsched.Scheduler.wait_async].
 *
 * Returns: whether the operation succeeded
 */
gboolean
gsched_scheduler_wait_finish (GschedScheduler *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}

/**
 * gsched_scheduler_wait_all_async:
 * @self: a scheduler
 * @cancellable: (nullable): ends the wait, and not the work
 * @callback: (scope async): called when the operations have ended
 * @user_data: data for @callback
 *
 * As [method@Gsched.Scheduler.wait_all], without blocking.
 */
void
gsched_scheduler_wait_all_async (GschedScheduler *self,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  GError *error = NULL;
  WaitForAll *wait = begin_wait_all (self, cancellable, &error);

  if (wait == NULL)
    {
      g_task_return_error (task, error);
      return;
    }

  g_task_set_task_data (task, wait, end_wait_all);
  gsched_task_await (task, wait->base.marker, gsched_task_return_true);
}

/**
 * gsched_scheduler_wait_all_finish:
 * @self: a scheduler
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Gsched.Scheduler.wait_all_async].
 *
 * Returns: whether all succeeded
 */
gboolean
gsched_scheduler_wait_all_finish (GschedScheduler *self, GAsyncResult *result, GError **error)
{
  g_autoptr (GError) cause = NULL;
  WaitForAll *wait;

  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  wait = g_task_get_task_data (G_TASK (result));
  if (!g_task_propagate_boolean (G_TASK (result), &cause) && wait != NULL)
    note_error (wait, cause);

  /* This ends the wait now, since a garbage collector may hold the task. */
  g_task_set_task_data (G_TASK (result), NULL, NULL);
  return gsched_propagate_copy (error, cause);
}

/**
 * gsched_scheduler_wait_for_room:
 * @self: a scheduler
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * Waits until the scheduler is half empty. Within a callback it does not wait, since the operations
 * that fill the scheduler may be waiting for that callback.
 *
 * Returns: whether there is room
 */
gboolean
gsched_scheduler_wait_for_room (GschedScheduler *self, GCancellable *cancellable, GError **error)
{
  GschedTracker *tracker = gsched_scheduler_get_tracker (self, error);
  G_GNUC_UNUSED g_autoptr (GschedScheduler) held = NULL;

  if (tracker == NULL)
    return FALSE;

  /* A handler that runs meanwhile may drop the caller's reference. */
  held = g_object_ref (self);
  return gsched_back_pressure_wait (&tracker->pressure, tracker->engine->system, cancellable, error);
}

/**
 * gsched_scheduler_wait_for_room_async:
 * @self: a scheduler
 * @cancellable: (nullable): ends the wait
 * @callback: (scope async): called when the scheduler is at most half full
 * @user_data: data for @callback
 *
 * Lets a producer on a main loop go on after `G_IO_ERROR_WOULD_BLOCK`.
 */
void
gsched_scheduler_wait_for_room_async (GschedScheduler *self,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data)
{
  GError *error = NULL;
  GschedJob *job = watch_room (self, &error);

  await (self, job, error, cancellable, callback, user_data);
}

/**
 * gsched_scheduler_wait_for_room_finish:
 * @self: a scheduler
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Gsched.Scheduler.wait_for_room_async].
 *
 * Returns: whether there was room
 */
gboolean
gsched_scheduler_wait_for_room_finish (GschedScheduler *self, GAsyncResult *result, GError **error)
{
  return gsched_scheduler_wait_finish (self, result, error);
}
