/* Opens and measures devices.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-context-private.h"
#include "api/gsched-device-private.h"
#include "base/gsched-async.h"
#include "run/gsched-calibration.h"

GschedDeviceState *
gsched_device_open_state (GschedDevice *self, GschedContext *context, GError **error)
{
  if (self->state == NULL || self->engine != gsched_context_get_engine (context))
    return gsched_fail_null (error, INVALID, "The device belongs to another context");
  if (!gsched_device_state_open (self->state, error))
    return NULL;
  return self->state;
}

/* Opens the device, and measures it if @calibrates. It holds the context meanwhile, so that the engine stays open. */
static gboolean
prepare (GschedDevice *self, gboolean calibrates, GCancellable *cancellable, GError **error)
{
  g_autoptr (GObject) context = g_weak_ref_get (&self->context);

  if (context == NULL)
    return gsched_fail (error, RELEASED, "The device has no context");
  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return FALSE;
  if (!gsched_device_state_open (self->state, error))
    return FALSE;
  if (calibrates)
    return gsched_engine_calibrate (self->engine, self->state, TRUE, error);
  return TRUE;
}

/**
 * gsched_device_open:
 * @self: a device
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Opens the device ahead of its first use. A GPU can take half a second.
 *
 * Returns: whether the device can be used
 */
gboolean
gsched_device_open (GschedDevice *self, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), FALSE);

  return prepare (self, FALSE, cancellable, error);
}

static void
drop_context (gpointer context)
{
  g_clear_object (&context);
}

static gpointer
open_in_thread (gpointer self, gpointer context, GCancellable *cancellable, GError **error)
{
  gsched_device_open (self, cancellable, error);
  return NULL;
}

/* Its data is the context, if there still is one, so that the thread's reference to that is not the last. */
static const GschedAsyncClass opening = {
  .work = open_in_thread,
  .free_data = drop_context,
  .returns_on_cancel = TRUE,
};

/**
 * gsched_device_open_async:
 * @self: a device
 * @cancellable: (nullable): a cancellable
 * @callback: (scope async): called when the device is open
 * @user_data: data for @callback
 *
 * As [method@Gsched.Device.open], without blocking.
 */
void
gsched_device_open_async (GschedDevice *self,
                          GCancellable *cancellable,
                          GAsyncReadyCallback callback,
                          gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (GSCHED_IS_DEVICE (self));

  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_device_open_async);
  gsched_async_run_in_thread (task, &opening, g_weak_ref_get (&self->context));
}

/**
 * gsched_device_open_finish:
 * @self: a device
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Gsched.Device.open_async].
 *
 * Returns: whether the device can be used
 */
gboolean
gsched_device_open_finish (GschedDevice *self, GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}

/**
 * gsched_device_calibrate:
 * @self: a device
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Measures the device's speed anew, and keeps it in the user's cache folder. It blocks for some tens
 * of milliseconds. Compiling does this by itself, once, when a kernel could run on several devices.
 *
 * Returns: whether the speed was measured
 */
gboolean
gsched_device_calibrate (GschedDevice *self, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_DEVICE (self), FALSE);

  return prepare (self, TRUE, cancellable, error);
}
