/* Calls a user's callback on the context's thread, with its arguments mapped.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-callback-private.h"

#include "api/gsched-mapping-private.h"
#include "run/queue/gsched-cpu-queue.h"

struct _GschedCallback
{
  GschedCallbackFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
  GWeakRef owner;
};

typedef struct
{
  GschedRoutine routine;
  GschedCallback *callback;
  GObject *owner;
  guint32 n_types;
  GschedArrayType types[];
} Call;

/* Where the innermost callback that runs on this thread may leave a message. */
static _Thread_local char **running_message;

/**
 * gsched_fail_callback:
 * @message: the cause
 *
 * Gives the callback operation that is running on this thread the message of its failure. It is for
 * languages in which a callback cannot set a `GError`. Outside a callback it does nothing.
 *
 * Returns: %FALSE, for the callback to return
 */
gboolean
gsched_fail_callback (const char *message)
{
  g_return_val_if_fail (message != NULL, FALSE);

  if (running_message != NULL)
    {
      g_free (*running_message);
      *running_message = g_utf8_make_valid (message, -1);
    }
  return FALSE;
}

GschedCallback *
gsched_callback_new (gpointer owner, GschedCallbackFunc func, gpointer user_data, GDestroyNotify destroy)
{
  GschedCallback *callback = gsched_shared_new (GschedCallback);

  *callback = (GschedCallback){ func, user_data, destroy };
  g_weak_ref_init (&callback->owner, owner);
  return callback;
}

gpointer
gsched_callback_get_owner (GschedCallback *callback)
{
  return g_weak_ref_get (&callback->owner);
}

GschedCallback *
gsched_callback_ref (GschedCallback *callback)
{
  return gsched_shared_ref (callback);
}

static void
callback_clear (gpointer data)
{
  GschedCallback *callback = data;

  g_weak_ref_clear (&callback->owner);
  if (callback->destroy != NULL)
    callback->destroy (callback->user_data);
}

void
gsched_callback_unref (GschedCallback *callback)
{
  gsched_shared_unref (callback, callback_clear);
}

static gboolean
run_call (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const Call *call = (const Call *) routine;
  GschedJob *job = gsched_submission_get_job (invocation->submission);
  g_autofree GschedMapping **args = g_new0 (GschedMapping *, call->n_types + 1);
  char **outer_message = running_message;
  g_autofree char *message = NULL;
  gboolean succeeded;

  for (guint32 i = 0; i < call->n_types; i++)
    args[i] = gsched_mapping_new_for_region (&call->types[i], &invocation->command->regions[i], job);

  gsched_vector_push (&job->engine->callers, job);
  running_message = &message;
  succeeded = call->callback->func (args, call->n_types, call->callback->user_data, error);
  running_message = outer_message;
  if (!succeeded && message != NULL && *error == NULL)
    g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, message);
  job->engine->callers.len--;

  for (guint32 i = 0; i < call->n_types; i++)
    {
      gsched_mapping_unmap (args[i]);
      g_object_unref (args[i]);
    }
  return succeeded;
}

GschedRoutine *
gsched_callback_routine_new (GschedCallback *callback, const GschedArrayType *const *types, guint32 n_types)
{
  Call *call = g_malloc0 (sizeof (Call) + n_types * sizeof (GschedArrayType));

  call->routine = (GschedRoutine){ run_call, TRUE, 0 };
  call->callback = gsched_callback_ref (callback);
  call->owner = gsched_callback_get_owner (callback);
  call->n_types = n_types;
  for (guint32 i = 0; i < n_types; i++)
    gsched_array_type_copy (&call->types[i], types[i]);
  return &call->routine;
}

void
gsched_callback_routine_free (GschedRoutine *routine)
{
  g_autofree Call *call = (Call *) routine;

  for (guint32 i = 0; i < call->n_types; i++)
    gsched_array_type_clear (&call->types[i]);
  gsched_callback_unref (call->callback);
  g_clear_object (&call->owner);
}
