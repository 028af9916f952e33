/* Calls a user's callback on the context's thread, with its arguments mapped.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-callback-private.h"

#include "gsched-mapping-private.h"
#include "run/gsched-errand.h"

struct _GschedCallback
{
  GschedCallbackFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
};

typedef struct
{
  GschedRoutine routine;
  GschedCallback *callback;
  guint32 n_types;
  GschedArrayType types[];
} Call;

GschedCallback *
gsched_callback_new (GschedCallbackFunc func, gpointer user_data, GDestroyNotify destroy)
{
  GschedCallback *callback = gsched_shared_new (GschedCallback);

  *callback = (GschedCallback){ func, user_data, destroy };
  return callback;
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

  if (callback->destroy != NULL)
    callback->destroy (callback->user_data);
}

void
gsched_callback_unref (GschedCallback *callback)
{
  gsched_shared_unref (callback, callback_clear);
}

static gboolean
run_call (GschedInvocation *invocation, GError **error)
{
  const Call *call = (const Call *) invocation->command->routine;
  GschedJob *job = gsched_submission_get_job (invocation->submission);
  g_autofree GschedMapping **args = g_new0 (GschedMapping *, call->n_types + 1);
  gboolean succeeded;

  for (guint32 i = 0; i < call->n_types; i++)
    args[i] = gsched_mapping_new_for_region (&call->types[i], &invocation->command->regions[i]);

  gsched_vector_push (&job->engine->callers, job);
  succeeded = call->callback->func (args, call->n_types, call->callback->user_data, error);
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
}
