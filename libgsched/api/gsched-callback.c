/* Calls a user's callback on the context's thread, with its arguments mapped.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-callback-private.h"

#include "api/gsched-mapping-private.h"
#include "run/queue/gsched-cpu-queue.h"

typedef struct
{
  GschedCallbackDef def;
  GschedCallbackFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
  GWeakRef owner;
} Callback;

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

static GQuark
callback_owner_quark (void)
{
  return g_quark_from_static_string ("gsched-callback-owner");
}

/**
 * gsched_graph_set_callback_owner:
 * @self: a graph
 * @owner: any object, of which the graph takes a reference
 *
 * Is for language bindings. Whatever may call one of a graph's callbacks, such as a plan, keeps the
 * graph alive. For callbacks that are added after this call it keeps @owner alive instead. So a
 * collector can free the graph, and the references to @owner tell whether a call may still come.
 *
 * Since: 0.2
 */
void
gsched_graph_set_callback_owner (GschedGraph *self, GObject *owner)
{
  g_return_if_fail (GSCHED_IS_GRAPH (self) && G_IS_OBJECT (owner) && owner != G_OBJECT (self));

  g_object_set_qdata_full (G_OBJECT (self), callback_owner_quark (), g_object_ref (owner), g_object_unref);
}

static gpointer
ref_owner (GschedCallbackDef *def)
{
  return g_weak_ref_get (&((Callback *) def)->owner);
}

static void
callback_clear (gpointer data)
{
  Callback *callback = data;

  g_weak_ref_clear (&callback->owner);
  if (callback->destroy != NULL)
    callback->destroy (callback->user_data);
}

static gboolean
run_call (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedCallbackRoutine *call = (const GschedCallbackRoutine *) routine;
  const Callback *callback = (const Callback *) call->callback;
  GschedJob *job = gsched_submission_get_job (invocation->submission);
  g_autofree GschedMapping **args = g_new0 (GschedMapping *, call->n_types + 1);
  char **outer_message = running_message;
  g_autofree char *message = NULL;
  gboolean succeeded;

  for (guint32 i = 0; i < call->n_types; i++)
    args[i] = gsched_mapping_new_for_region (&call->types[i], &invocation->command->regions[i], job);

  gsched_vector_push (&job->system->running_callbacks, job);
  running_message = &message;
  succeeded = callback->func (args, call->n_types, callback->user_data, error);
  running_message = outer_message;
  if (!succeeded && message != NULL && *error == NULL)
    g_set_error_literal (error, GSCHED_ERROR, GSCHED_ERROR_FAILED, message);
  job->system->running_callbacks.len--;

  for (guint32 i = 0; i < call->n_types; i++)
    {
      gsched_mapping_unmap (args[i]);
      g_object_unref (args[i]);
    }
  return succeeded;
}

GschedCallbackDef *
gsched_callback_new (gpointer owner, GschedCallbackFunc func, gpointer user_data, GDestroyNotify destroy)
{
  static const GschedCallbackClass klass = {
    .run = run_call,
    .ref_owner = ref_owner,
    .unref_owner = g_object_unref,
    .clear = callback_clear,
  };
  Callback *callback = gsched_refcounted_new (Callback);
  gpointer other_owner = GSCHED_IS_GRAPH (owner) ? g_object_get_qdata (owner, callback_owner_quark ()) : NULL;

  *callback = (Callback){ .def.klass = &klass, .func = func, .user_data = user_data, .destroy = destroy };
  g_weak_ref_init (&callback->owner, other_owner != NULL ? other_owner : owner);
  return &callback->def;
}
