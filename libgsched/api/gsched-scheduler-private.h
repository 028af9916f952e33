/* What the parts of the scheduler share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-scheduler.h"
#include "eager/gsched-operator-call.h"
#include "eager/gsched-tracker.h"

struct _GschedScheduler
{
  GObject parent_instance;
  GschedContext *context;
  GschedTracker *ledger; /* NULL without a context */
  guint n_streams;
  guint max_pending;
  atomic_bool blocks;
  GschedOperatorCache operators;

  GschedLock lock;       /* guards the rest */
  GHashTable *downloads; /* a ticket → the storage of its bytes */
};

/* @self may be NULL, or any object. */
GschedTracker *gsched_scheduler_get_ledger (GschedScheduler *self, GError **error);
/* Waits for room, and fills @wishes from @options, which may be NULL. */
GschedTracker *
gsched_scheduler_begin (GschedScheduler *self, GschedWorkOptions *options, GschedWorkSettings *wishes, GError **error);
/* gsched_scheduler_launch() for a call that is filled in and checked. */
guint64 gsched_scheduler_queue_launch (GschedScheduler *self,
                                       const GschedCall *call,
                                       GschedWorkOptions *options,
                                       GError **error);
