/* What the scheduler's source files share. They check arguments and turn objects into plain structs; the work is in
 * eager/, starting at gsched-tracker.h.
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
  GschedTracker *tracker; /* NULL without a context */
  guint n_streams;
  guint max_pending;
  atomic_bool blocks;
  guint max_inline_us;
  GschedOperatorCache operators;

  GschedLock lock;       /* guards the rest */
  GHashTable *downloads; /* a ticket → the storage of its bytes */
};

/* @self may be NULL, or any object. */
GschedTracker *gsched_scheduler_get_tracker (GschedScheduler *self, GError **error);
/* Starts each operation: waits for room, and fills @settings from @options, which may be NULL. */
GschedTracker *gsched_scheduler_begin (GschedScheduler *self,
                                       GschedWorkOptions *options,
                                       GschedWorkSettings *settings,
                                       GError **error);
