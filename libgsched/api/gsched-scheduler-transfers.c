/* A scheduler's operations that move bytes, and those that only order others.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-scheduler-private.h"
#include "run/memory/gsched-host-access.h"

typedef struct
{
  GschedTracker *ledger;
  GschedWorkSettings wishes;
  GschedJob *gate;
  GschedExtent source;
  GschedExtent target;
} Move;

static void
move_clear (Move *move)
{
  g_clear_pointer (&move->gate, gsched_job_unref);
  gsched_extent_clear (&move->source);
  gsched_extent_clear (&move->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Move, move_clear)

static gboolean
begin (GschedScheduler *self, Move *move, GschedWorkOptions *options, GError **error)
{
  move->ledger = gsched_scheduler_begin (self, options, &move->wishes, error);
  move->gate = move->ledger != NULL ? gsched_tracker_join (move->ledger, &move->wishes, TRUE, error) : NULL;
  return move->gate != NULL;
}

/* New bytes go where work last used the old ones, so a wish for a device takes the place of that. */
static gboolean
aim (GschedScheduler *self, Move *move, GschedBuffer *target, GError **error)
{
  GschedEngine *engine = move->ledger->engine;
  g_autoptr (GschedMachineModel) model = NULL;
  GschedDeviceState *unit;
  guint32 units;

  if (!gsched_buffer_get_extent (target, self->context, &move->target, error))
    return FALSE;
  if (move->wishes.device == NULL)
    return TRUE;
  if (!g_str_equal (move->wishes.device, "cpu") && !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;

  model = gsched_memory_manager_get_model (engine->memory);
  units = gsched_machine_model_select (model, move->wishes.device, error);
  unit = units != 0 ? gsched_engine_get_device (engine, GSCHED_LOWEST_BIT (units)) : NULL;
  if (unit == NULL || !gsched_device_state_open (unit, error))
    return FALSE;

  gsched_lock (&engine->system->order_lock);
  move->target.storage->last_pool = gsched_memory_manager_get_own_pool (engine->memory, unit);
  gsched_unlock (&engine->system->order_lock);
  return TRUE;
}

static guint64
finish (const Move *move, GschedJob *work, guint64 held_bytes)
{
  return gsched_tracker_adopt (move->ledger, work, TRUE, held_bytes, move->wishes.start_us);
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
  g_auto (Move) move = { 0 };

  g_return_val_if_fail (bytes != NULL, 0);

  if (!begin (self, &move, options, error) || !aim (self, &move, target, error) ||
      !gsched_check_bytes (&target->type, g_bytes_get_size (bytes), error))
    return 0;

  move.source =
      (GschedExtent){ gsched_storage_new_from_bytes (move.ledger->engine->memory, bytes, FALSE), 0, move.target.size };
  return finish (&move, gsched_extent_copy (move.source, move.target, move.gate, move.wishes.priority, error),
                 move.target.size);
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
  g_auto (Move) move = { 0 };
  guint64 ticket;

  if (!begin (self, &move, options, error) || !gsched_buffer_get_extent (source, self->context, &move.source, error))
    return 0;

  ticket = finish (&move, gsched_extent_read (move.source, move.gate, move.wishes.priority, &snapshot, error),
                   move.source.size);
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
  g_autoptr (GschedScheduler) held = gsched_scheduler_get_ledger (self, error) != NULL ? g_object_ref (self) : NULL;
  g_autoptr (GschedEvent) event = held != NULL ? gsched_scheduler_export_event (self, ticket, error) : NULL;
  gboolean succeeded = event != NULL && gsched_event_wait (event, cancellable, error);
  g_autoptr (GschedStorage) snapshot = NULL;
  g_autofree guint64 *key = NULL;

  if (event == NULL || (!succeeded && gsched_event_get_state (event) != GSCHED_EVENT_STATE_FAILED))
    return NULL;

  gsched_lock (&self->lock);
  g_hash_table_steal_extended (self->downloads, &ticket, (gpointer *) &key, (gpointer *) &snapshot);
  gsched_unlock (&self->lock);

  if (!succeeded)
    return NULL;
  return snapshot != NULL
             ? gsched_snapshot_get_bytes (snapshot, error)
             : gsched_fail_null (error, NOT_FOUND, "The ticket is not that of a download, or its bytes were taken");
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
  g_auto (Move) move = { 0 };

  if (!begin (self, &move, options, error) || !gsched_buffer_get_extent (source, self->context, &move.source, error) ||
      !aim (self, &move, target, error) || !gsched_check_bytes (&target->type, move.source.size, error))
    return 0;
  /* Within one buffer it may go through a spare. */
  return finish (&move, gsched_extent_copy (move.source, move.target, move.gate, move.wishes.priority, error),
                 move.source.storage == move.target.storage ? move.source.size : 0);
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
  g_auto (Move) move = { 0 };
  guint8 pattern[sizeof (guint64)];

  if (!begin (self, &move, options, error) || !aim (self, &move, target, error) ||
      !gsched_value_add_gvalue (&given, value, error) ||
      !gsched_value_to_pattern (&given, target->type.dtype, &GSCHED_EMPTY_SCOPE, pattern, error))
    return 0;
  return finish (&move, gsched_extent_fill (move.target, pattern, move.gate, move.wishes.priority, error), 0);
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
  GschedWorkSettings wishes;
  GschedTracker *ledger = gsched_scheduler_begin (self, NULL, &wishes, error);
  GschedJob *job = ledger != NULL ? gsched_event_find_job (event, self->context, error) : NULL;

  return job != NULL ? gsched_tracker_adopt (ledger, gsched_job_ref (job), FALSE, 0, wishes.start_us) : 0;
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
  GschedWorkSettings wishes;
  GschedTracker *ledger = gsched_scheduler_begin (self, NULL, &wishes, error);

  return ledger != NULL ? gsched_tracker_add_marker (ledger, wishes.start_us) : 0;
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
  GschedWorkSettings wishes;
  GschedTracker *ledger = gsched_scheduler_begin (self, NULL, &wishes, error);

  return ledger != NULL ? gsched_tracker_add_barrier (ledger, wishes.start_us) : 0;
}
