/* Reads, writes and maps buffers from the host.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-device-private.h"
#include "api/gsched-event-private.h"
#include "api/gsched-mapping-private.h"
#include "io/gsched-npy.h"

static GschedJob *
start_read (GschedBuffer *self, GschedStorage **snapshot, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };

  if (!gsched_buffer_get_extent (self, NULL, &extent, error))
    return NULL;
  return gsched_extent_read (extent, NULL, GSCHED_PRIORITY_NORMAL, snapshot, error);
}

/**
 * gsched_buffer_read:
 * @self: a buffer
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * Waits as [method@Gsched.Event.wait] does for the writes that were submitted before, and copies the contents.
 *
 * Returns: (transfer full): bytes that never change
 */
GBytes *
gsched_buffer_read (GschedBuffer *self, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedBuffer) held = NULL;
  g_autoptr (GschedStorage) snapshot = NULL;
  g_autoptr (GschedJob) job = NULL;

  /* A handler that runs during the wait may drop the caller's reference. */
  if (GSCHED_IS_BUFFER (self))
    held = g_object_ref (self);

  job = start_read (held, &snapshot, error);
  if (job == NULL || !gsched_job_wait (job, -1, FALSE, cancellable, error))
    return NULL;
  return gsched_snapshot_get_bytes (snapshot, error);
}

static void
return_snapshot (GTask *task)
{
  GError *error = NULL;
  GBytes *bytes = gsched_snapshot_get_bytes (g_task_get_task_data (task), &error);

  if (bytes != NULL)
    g_task_return_pointer (task, bytes, (GDestroyNotify) g_bytes_unref);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_buffer_read_async:
 * @self: a buffer
 * @cancellable: (nullable): ends the wait
 * @callback: (scope async): called when the bytes are there
 * @user_data: data for @callback
 *
 * As [method@Gsched.Buffer.read], without blocking. Writes that are submitted after this call are not seen.
 */
void
gsched_buffer_read_async (GschedBuffer *self,
                          GCancellable *cancellable,
                          GAsyncReadyCallback callback,
                          gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  GschedStorage *snapshot = NULL;
  GError *error = NULL;
  g_autoptr (GschedJob) job = start_read (self, &snapshot, &error);

  g_task_set_source_tag (task, gsched_buffer_read_async);
  if (job == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  g_task_set_task_data (task, snapshot, (GDestroyNotify) gsched_storage_unref);
  gsched_task_await (task, job, return_snapshot);
}

/**
 * gsched_buffer_read_finish:
 * @self: a buffer
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Gsched.Buffer.read_async].
 *
 * Returns: (transfer full): bytes that never change
 */
GBytes *
gsched_buffer_read_finish (GschedBuffer *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * gsched_buffer_write:
 * @self: a buffer
 * @bytes: the new contents, of exactly the buffer's size
 * @error: return location for an error
 *
 * Submits a write of the whole buffer, and returns at once. To write a part, write a slice.
 *
 * Returns: (transfer full): the write's end, which later work on the buffer need not be told to wait for
 */
GschedEvent *
gsched_buffer_write (GschedBuffer *self, GBytes *bytes, GError **error)
{
  g_auto (GschedExtent) from = { 0 };
  g_auto (GschedExtent) to = { 0 };

  g_return_val_if_fail (bytes != NULL, NULL);

  if (!gsched_buffer_get_extent (self, NULL, &to, error) ||
      !gsched_check_bytes (&self->type, g_bytes_get_size (bytes), error))
    return NULL;
  from = (GschedExtent){ .storage = gsched_storage_new_from_bytes (to.storage->memory, bytes, FALSE), .size = to.size };
  return gsched_event_new_take (self->context, gsched_extent_copy (from, to, NULL, GSCHED_PRIORITY_NORMAL, error));
}

/**
 * gsched_buffer_fill:
 * @self: a buffer
 * @value: a number that the buffer's dtype can hold
 * @error: return location for an error
 *
 * Submits a write of @value to every element, and returns at once.
 *
 * Returns: (transfer full): the write's end
 */
GschedEvent *
gsched_buffer_fill (GschedBuffer *self, const GValue *value, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };
  g_auto (GschedValue) given = { 0 };
  guint8 pattern[8];

  if (!gsched_buffer_get_extent (self, NULL, &extent, error) || !gsched_value_add_gvalue (&given, value, error) ||
      !gsched_value_to_pattern (&given, self->type.dtype, &GSCHED_EMPTY_SCOPE, pattern, error))
    return NULL;
  return gsched_event_new_take (self->context,
                                gsched_extent_fill (extent, pattern, NULL, GSCHED_PRIORITY_NORMAL, error));
}

/**
 * gsched_buffer_copy_from:
 * @self: a buffer
 * @source: a buffer of the same size in bytes, which may overlap this one
 * @error: return location for an error
 *
 * Submits a copy of @source into this buffer, and returns at once.
 *
 * Returns: (transfer full): the copy's end
 */
GschedEvent *
gsched_buffer_copy_from (GschedBuffer *self, GschedBuffer *source, GError **error)
{
  g_auto (GschedExtent) from = { 0 };
  g_auto (GschedExtent) to = { 0 };

  if (!gsched_buffer_get_extent (self, NULL, &to, error) ||
      !gsched_buffer_get_extent (source, self->context, &from, error) ||
      !gsched_check_bytes (&self->type, from.size, error))
    return NULL;
  return gsched_event_new_take (self->context, gsched_extent_copy (from, to, NULL, GSCHED_PRIORITY_NORMAL, error));
}

/**
 * gsched_buffer_prefetch:
 * @self: a buffer
 * @device: a device of the buffer's context, which this opens
 * @error: return location for an error
 *
 * Submits a copy of the buffer to a device ahead of its use there. It is never needed for a right result.
 *
 * Returns: (transfer full): the copy's end
 */
GschedEvent *
gsched_buffer_prefetch (GschedBuffer *self, GschedDevice *device, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };
  GschedDeviceState *state;

  g_return_val_if_fail (GSCHED_IS_DEVICE (device), NULL);

  if (!gsched_buffer_get_extent (self, NULL, &extent, error))
    return NULL;
  state = gsched_device_open_state (device, self->context, error);
  if (state == NULL)
    return NULL;
  return gsched_event_new_take (self->context, gsched_extent_prefetch (extent, state, error));
}

/**
 * gsched_buffer_when_ready:
 * @self: a buffer
 * @error: return location for an error
 *
 * Gets an event that ends when the writes that were submitted so far have. It fails if a read would.
 *
 * Returns: (transfer full): the event
 */
GschedEvent *
gsched_buffer_when_ready (GschedBuffer *self, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };

  if (!gsched_buffer_get_extent (self, NULL, &extent, error))
    return NULL;
  return gsched_event_new_take (self->context, gsched_extent_watch (extent, error));
}

/**
 * gsched_buffer_recover:
 * @self: a buffer
 * @error: return location for an error
 *
 * Makes the buffer readable again after work that would have written it has failed without starting, as work does
 * whose input or event has failed. The buffer then holds what it would if that work had never been submitted.
 *
 * It takes its turn after the work that was submitted so far, and returns at once. Its event fails, and nothing
 * changes, if any of the bytes cannot be trusted: failed work had started on them, they were a failed run's own output,
 * or their device is lost. A run has started once any of it has written to one of your buffers. A failed write, copy or
 * fill of a whole buffer may have dropped the earlier contents, too.
 *
 * Returns: (transfer full): the recovery's end, which later work on the buffer need not be told to wait for
 *
 * Since: 0.2
 */
GschedEvent *
gsched_buffer_recover (GschedBuffer *self, GError **error)
{
  g_auto (GschedExtent) extent = { 0 };

  if (!gsched_buffer_get_extent (self, NULL, &extent, error))
    return NULL;
  return gsched_event_new_take (self->context, gsched_extent_recover (extent, error));
}

/**
 * gsched_buffer_save_npy:
 * @self: a buffer
 * @file: the file, which is replaced whole or not at all
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Reads the buffer, and saves it as a NumPy `.npy` file. The dtypes that NumPy lacks are widened:
 * `bf16` to `f32`, `i4` to `i8` and `u4` to `u8`.
 *
 * Returns: whether the file was written
 */
gboolean
gsched_buffer_save_npy (GschedBuffer *self, GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GBytes) bytes = NULL;

  g_return_val_if_fail (G_IS_FILE (file), FALSE);

  bytes = gsched_buffer_read (self, cancellable, error);
  if (bytes == NULL)
    return FALSE;
  return gsched_npy_save (file, &(GschedArray){ .type = self->type, .bytes = bytes }, cancellable, error);
}

/**
 * gsched_buffer_map:
 * @self: a buffer
 * @access: what the caller will do
 * @cancellable: (nullable): ends the wait
 * @error: return location for an error
 *
 * Waits as [method@Gsched.Event.wait] does for earlier work on the buffer, and lends its bytes to the
 * caller. Later work that conflicts with @access waits until the mapping ends.
 *
 * Bytes that the caller does not write keep their values. With only %GSCHED_ACCESS_WRITE, a buffer that
 * failed work has marked counts as good again, so the caller is then to write all of it.
 *
 * Returns: (transfer full): the mapping
 */
GschedMapping *
gsched_buffer_map (GschedBuffer *self, GschedAccess access, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedMapping) mapping = gsched_mapping_new_for_buffer (self, access, error);

  if (mapping == NULL)
    return NULL;
  if (!gsched_job_wait (gsched_mapping_get_entry (mapping), -1, FALSE, cancellable, error))
    return NULL;
  if (!gsched_mapping_enter (mapping, error))
    return NULL;
  return g_steal_pointer (&mapping);
}

static void
return_mapping (GTask *task)
{
  g_autoptr (GschedMapping) mapping = g_object_ref (g_task_get_task_data (task));
  GError *error = NULL;

  /* The task must not keep the mapping from ending when the caller drops it. */
  g_task_set_task_data (task, NULL, NULL);
  if (gsched_mapping_enter (mapping, &error))
    g_task_return_pointer (task, g_steal_pointer (&mapping), g_object_unref);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_buffer_map_async:
 * @self: a buffer
 * @access: what the caller will do
 * @cancellable: (nullable): ends the wait
 * @callback: (scope async): called when the bytes are there
 * @user_data: data for @callback
 *
 * As [method@Gsched.Buffer.map], without blocking.
 */
void
gsched_buffer_map_async (GschedBuffer *self,
                         GschedAccess access,
                         GCancellable *cancellable,
                         GAsyncReadyCallback callback,
                         gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  GError *error = NULL;
  GschedMapping *mapping = gsched_mapping_new_for_buffer (self, access, &error);

  g_task_set_source_tag (task, gsched_buffer_map_async);
  if (mapping == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  g_task_set_task_data (task, mapping, g_object_unref);
  gsched_task_await (task, gsched_mapping_get_entry (mapping), return_mapping);
}

/**
 * gsched_buffer_map_finish:
 * @self: a buffer
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Gsched.Buffer.map_async].
 *
 * Returns: (transfer full): the mapping
 */
GschedMapping *
gsched_buffer_map_finish (GschedBuffer *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), NULL);

  /* After a failure the task still holds the mapping, and a garbage collector may hold the task. */
  g_task_set_task_data (G_TASK (result), NULL, NULL);
  return g_task_propagate_pointer (G_TASK (result), error);
}
