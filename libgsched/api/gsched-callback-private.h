/* A user's callback, and the routine that calls it with mappings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"
#include "base/gsched-dtype.h"
#include "device/gsched-backend.h"

typedef struct _GschedCallback GschedCallback;

/* GJS ends a callback's life with that of the object which it was given to, @owner. So whatever may call it holds that.
 */
GschedCallback *
gsched_callback_new (gpointer owner, GschedCallbackFunc func, gpointer user_data, GDestroyNotify destroy);
GschedCallback *gsched_callback_ref (GschedCallback *callback);
void gsched_callback_unref (GschedCallback *callback);

/* A reference, or NULL if it is gone. */
gpointer gsched_callback_get_owner (GschedCallback *callback);

/* Copies the types of the arguments. */
GschedRoutine *
gsched_callback_routine_new (GschedCallback *callback, const GschedArrayType *const *types, guint32 n_types);
void gsched_callback_routine_free (GschedRoutine *routine);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedCallback, gsched_callback_unref)
