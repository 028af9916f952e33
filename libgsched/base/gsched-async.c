/* A second GTask, which owns nothing, carries the work to GIO's threads and back.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-async.h"

typedef struct
{
  GTask *task;
  const GschedAsyncClass *klass;

  /* The thread's, until the carrier has returned. */
  gpointer result;
  GError *error;

  /* The main context's. */
  GSource *cancellation; /* NULL unless the class returns on cancel */
  gboolean has_returned;
} Call;

static void
work_in_thread (GTask *carrier, gpointer none, gpointer data, GCancellable *unused)
{
  Call *call = data;

  call->result = call->klass->work (g_task_get_source_object (call->task), g_task_get_task_data (call->task),
                                    g_task_get_cancellable (call->task), &call->error);
  g_task_return_boolean (carrier, TRUE);
}

static gboolean
return_early (GCancellable *cancellable, gpointer data)
{
  Call *call = data;
  GError *error = NULL;

  call->has_returned = g_cancellable_set_error_if_cancelled (cancellable, &error);
  if (call->has_returned)
    g_task_return_error (call->task, error);
  return G_SOURCE_REMOVE;
}

static void
drop_outcome (Call *call)
{
  g_clear_error (&call->error);
  if (call->result != NULL)
    call->klass->free_result (call->result);
}

static void
finish_call (GObject *none, GAsyncResult *carrier, gpointer data)
{
  g_autofree Call *call = data;
  g_autoptr (GTask) task = call->task;
  g_autoptr (GSource) cancellation = call->cancellation;

  g_assert (call->result == NULL || (call->error == NULL && call->klass->free_result != NULL));

  if (cancellation != NULL)
    g_source_destroy (cancellation);

  if (call->has_returned)
    drop_outcome (call);
  else if (call->error != NULL)
    g_task_return_error (task, call->error);
  else if (call->klass->free_result != NULL)
    g_task_return_pointer (task, call->result, call->klass->free_result);
  else
    g_task_return_boolean (task, TRUE);
}

void
gsched_async_run_in_thread (GTask *task, const GschedAsyncClass *klass, gpointer data)
{
  GCancellable *cancellable = g_task_get_cancellable (task);
  Call *call = g_new0 (Call, 1);
  g_autoptr (GTask) carrier = g_task_new (NULL, NULL, finish_call, call);

  g_assert (g_task_get_context (carrier) == g_task_get_context (task));

  call->task = g_object_ref (task);
  call->klass = klass;
  g_task_set_task_data (task, data, klass->free_data);
  if (klass->returns_on_cancel && cancellable != NULL)
    {
      call->cancellation = g_cancellable_source_new (cancellable);
      g_source_set_callback (call->cancellation, G_SOURCE_FUNC (return_early), call, NULL);
      g_source_attach (call->cancellation, g_task_get_context (task));
    }

  g_task_set_priority (carrier, g_task_get_priority (task));
  g_task_set_task_data (carrier, call, NULL);
  g_task_run_in_thread (carrier, work_in_thread);
}
