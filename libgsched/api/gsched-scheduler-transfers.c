/* A scheduler's operations that move bytes, and those that only order others.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-scheduler-private.h"
#include "eager/gsched-checked-work.h"
#include "eager/gsched-eager-transfer.h"
#include "run/memory/gsched-host-access.h"

static gboolean
begin_transfer (GschedScheduler *self, GschedEagerTransfer *transfer, GschedWorkOptions *options, GError **error)
{
  GschedWorkSettings settings;
  GschedTracker *tracker = gsched_scheduler_begin (self, options, &settings, error);

  if (tracker == NULL)
    return FALSE;
  return gsched_eager_transfer_begin (transfer, tracker, &settings, error);
}

static gboolean
set_target (GschedScheduler *self, GschedEagerTransfer *transfer, GschedBuffer *target, GError **error)
{
  if (!gsched_buffer_get_extent (target, self->context, &transfer->target, error))
    return FALSE;
  return gsched_eager_transfer_choose_device (transfer, error);
}

/**
 * gsched_scheduler_upload:
 * @self: a scheduler
 * @bytes: the new contents, which it holds until it has ended
 * @target: a buffer or a slice of that size
 * @options: (nullable): a priority, a device and tickets to wait for
 * @error: return location for an error
 *
 * Writes bytes into a buffer.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_upload (
    GschedScheduler *self, GBytes *bytes, GschedBuffer *target, GschedWorkOptions *options, GError **error)
{
  g_auto (GschedEagerTransfer) transfer = { 0 };

  g_return_val_if_fail (bytes != NULL, 0);

  if (!begin_transfer (self, &transfer, options, error) || !set_target (self, &transfer, target, error) ||
      !gsched_check_bytes (&target->type, g_bytes_get_size (bytes), error))
    return 0;
  return gsched_eager_transfer_upload (&transfer, bytes, error);
}

/**
 * gsched_scheduler_download:
 * @self: a scheduler
 * @source: a buffer or a slice
 * @options: (nullable): a priority and tickets to wait for
 * @error: return location for an error
 *
 * Copies a buffer's contents to the host. The scheduler keeps them for [method@Gsched.Scheduler.take_bytes].
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_download (GschedScheduler *self, GschedBuffer *source, GschedWorkOptions *options, GError **error)
{
  GschedStorage *snapshot = NULL;
  g_auto (GschedEagerTransfer) transfer = { 0 };
  guint64 ticket;

  if (!begin_transfer (self, &transfer, options, error) ||
      !gsched_buffer_get_extent (source, self->context, &transfer.source, error))
    return 0;

  ticket = gsched_eager_transfer_download (&transfer, &snapshot, error);
  if (ticket != 0)
    {
      GSCHED_LOCKED (&self->lock);

      g_hash_table_insert (self->downloads, g_memdup2 (&ticket, sizeof ticket), snapshot);
    }
  return ticket;
}

/**
 * gsched_scheduler_take_bytes:
 * @self: a scheduler
 * @ticket: that of a download
 * @cancellable: (nullable): ends the wait, and leaves the bytes for another call
 * @error: return location for an error
 *
 * Waits for a download as [method@Gsched.Scheduler.wait] does, and hands over its bytes, once.
 *
 * Returns: (transfer full): bytes that never change
 */
GBytes *
gsched_scheduler_take_bytes (GschedScheduler *self, guint64 ticket, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedScheduler) held = NULL;
  g_autoptr (GschedEvent) event = gsched_scheduler_export_event (self, ticket, error);
  g_autoptr (GschedStorage) snapshot = NULL;
  g_autofree guint64 *key = NULL;
  gboolean succeeded;

  if (event == NULL)
    return NULL;

  /* A handler that runs during the wait may drop the caller's reference. */
  held = g_object_ref (self);
  succeeded = gsched_event_wait (event, cancellable, error);

  /* If only the wait has failed, the bytes stay for another call. */
  if (!succeeded && gsched_event_get_state (event) != GSCHED_EVENT_STATE_FAILED)
    return NULL;

  gsched_lock (&held->lock);
  g_hash_table_steal_extended (held->downloads, &ticket, (gpointer *) &key, (gpointer *) &snapshot);
  gsched_unlock (&held->lock);

  if (!succeeded)
    return NULL;
  if (snapshot == NULL)
    return gsched_fail_null (error, NOT_FOUND, "The ticket is not that of a download, or its bytes were taken");
  return gsched_snapshot_get_bytes (snapshot, error);
}

/**
 * gsched_scheduler_copy:
 * @self: a scheduler
 * @source: what to read
 * @target: what to write, with as many bytes; it may overlap @source
 * @options: (nullable): a priority, a device and tickets to wait for
 * @error: return location for an error
 *
 * Copies one buffer into another.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_copy (
    GschedScheduler *self, GschedBuffer *source, GschedBuffer *target, GschedWorkOptions *options, GError **error)
{
  g_auto (GschedEagerTransfer) transfer = { 0 };

  if (!begin_transfer (self, &transfer, options, error) ||
      !gsched_buffer_get_extent (source, self->context, &transfer.source, error) ||
      !set_target (self, &transfer, target, error) || !gsched_check_bytes (&target->type, transfer.source.size, error))
    return 0;
  return gsched_eager_transfer_copy (&transfer, error);
}

/**
 * gsched_scheduler_fill:
 * @self: a scheduler
 * @target: a buffer or a slice
 * @value: a number that fits its type
 * @options: (nullable): a priority, a device and tickets to wait for
 * @error: return location for an error
 *
 * Sets every element to one value.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_fill (
    GschedScheduler *self, GschedBuffer *target, const GValue *value, GschedWorkOptions *options, GError **error)
{
  g_auto (GschedValue) given = { 0 };
  g_auto (GschedEagerTransfer) transfer = { 0 };
  guint8 pattern[sizeof (guint64)];
  guint64 ticket;

  if (!begin_transfer (self, &transfer, options, error) || !set_target (self, &transfer, target, error) ||
      !gsched_value_add_gvalue (&given, value, error) ||
      !gsched_value_to_pattern (&given, target->type.dtype, &GSCHED_EMPTY_SCOPE, pattern, error))
    return 0;

  ticket = gsched_eager_transfer_fill (&transfer, pattern, error);
  if (gsched_tracker_checks_nans (self->tracker))
    return gsched_check_result (self->tracker, ticket, "fill", "its target", &target->type, transfer.target, error);
  return ticket;
}

/**
 * gsched_scheduler_import_event:
 * @self: a scheduler
 * @event: an event of its context, such as a run or a manual event
 * @error: return location for an error
 *
 * Adds an operation that ends as the event does.
 *
 * Operations wait for it if they name its ticket. To make all later ones wait, add a barrier after it.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_import_event (GschedScheduler *self, GschedEvent *event, GError **error)
{
  GschedWorkSettings settings;
  GschedTracker *tracker = gsched_scheduler_begin (self, NULL, &settings, error);
  GschedJob *job;

  if (tracker == NULL)
    return 0;
  job = gsched_event_find_job (event, self->context, error);
  if (job == NULL)
    return 0;
  return gsched_tracker_add_job (tracker, job, FALSE, 0, settings.start_us);
}

/**
 * gsched_scheduler_mark:
 * @self: a scheduler
 * @error: return location for an error
 *
 * Adds an operation that ends after all earlier ones, and holds no later one back.
 *
 * It fails if one has failed since the last marker or [method@Gsched.Scheduler.wait_all].
 * [method@Gsched.Scheduler.export_event] gives its event.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_mark (GschedScheduler *self, GError **error)
{
  GschedWorkSettings settings;
  GschedTracker *tracker = gsched_scheduler_begin (self, NULL, &settings, error);

  if (tracker == NULL)
    return 0;
  return gsched_tracker_add_marker (tracker, settings.start_us);
}

/**
 * gsched_scheduler_barrier:
 * @self: a scheduler
 * @error: return location for an error
 *
 * Makes all later operations wait until all earlier ones have ended, well or not.
 *
 * Returns: the ticket, or 0
 */
guint64
gsched_scheduler_barrier (GschedScheduler *self, GError **error)
{
  GschedWorkSettings settings;
  GschedTracker *tracker = gsched_scheduler_begin (self, NULL, &settings, error);

  if (tracker == NULL)
    return 0;
  return gsched_tracker_add_barrier (tracker, settings.start_us);
}
