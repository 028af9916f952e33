/* A user's function that a node or an eager call runs on the main context, and the routine that runs it.
 *
 * The function takes public objects, so api/ makes the callback and gives it a class, through which the lower layers
 * use it. It is immutable and counts references. The last one frees the user's data, so it is dropped on the user's
 * thread.
 *
 * The owner is the object that the user gave the function to. GJS ends a function's life with that of its owner, so
 * whatever may call it holds the owner.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"
#include "kernel/gsched-routine.h"

typedef struct _GschedCallbackDef GschedCallbackDef;

typedef struct
{
  /* @routine is that of a GschedCallbackRoutine. */
  gboolean (*run) (const GschedRoutine *routine, GschedInvocation *invocation, GError **error);
  gpointer (*ref_owner) (GschedCallbackDef *callback); /* NULL if the owner is gone */
  GDestroyNotify unref_owner;
  GDestroyNotify clear;
} GschedCallbackClass;

/* The first member of a struct from gsched_refcounted_new(). */
struct _GschedCallbackDef
{
  const GschedCallbackClass *klass;
};

/* A callback with the types of its arguments. */
typedef struct
{
  GschedRoutine routine;
  GschedCallbackDef *callback;
  gpointer owner; /* a reference, or NULL */
  guint32 n_types;
  GschedArrayType types[];
} GschedCallbackRoutine;

GschedCallbackDef *gsched_callback_def_ref (GschedCallbackDef *callback);
void gsched_callback_def_unref (GschedCallbackDef *callback);

/* Copies the types of the arguments. */
GschedRoutine *
gsched_callback_routine_new (GschedCallbackDef *callback, const GschedArrayType *const *types, guint32 n_types);
void gsched_callback_routine_free (GschedRoutine *routine);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedCallbackDef, gsched_callback_def_unref)
