/* The life of a callback and of its routines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-callback-def.h"

GschedCallbackDef *
gsched_callback_def_ref (GschedCallbackDef *callback)
{
  return gsched_refcounted_ref (callback);
}

void
gsched_callback_def_unref (GschedCallbackDef *callback)
{
  gsched_refcounted_unref (callback, callback->klass->clear);
}

GschedRoutine *
gsched_callback_routine_new (GschedCallbackDef *callback, const GschedArrayType *const *types, guint32 n_types)
{
  GschedCallbackRoutine *call = g_malloc0 (sizeof (GschedCallbackRoutine) + n_types * sizeof (GschedArrayType));

  call->routine = (GschedRoutine){ .run = callback->klass->run, .on_main = TRUE };
  call->callback = gsched_callback_def_ref (callback);
  call->owner = callback->klass->ref_owner (callback);
  call->n_types = n_types;
  for (guint32 i = 0; i < n_types; i++)
    gsched_array_type_copy (&call->types[i], types[i]);
  return &call->routine;
}

void
gsched_callback_routine_free (GschedRoutine *routine)
{
  g_autofree GschedCallbackRoutine *call = (GschedCallbackRoutine *) routine;
  const GschedCallbackClass *klass = call->callback->klass;

  for (guint32 i = 0; i < call->n_types; i++)
    gsched_array_type_clear (&call->types[i]);
  gsched_callback_def_unref (call->callback);
  if (call->owner != NULL)
    klass->unref_owner (call->owner);
}
