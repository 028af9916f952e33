/* What the parts of the scheduler share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-scheduler.h"
#include "eager/gsched-tracker.h"

struct _GschedScheduler
{
  GObject parent_instance;
  GschedContext *context;
  GschedTracker *ledger; /* NULL without a context */
  guint n_streams;
  guint max_pending;
  atomic_bool blocks;

  GschedLock lock;       /* guards the rest */
  GHashTable *downloads; /* a ticket → the storage of its bytes */
  GHashTable *scripts;   /* operators that it has expanded; NULL before the first */
};

/* @self may be NULL, or any object. */
GschedTracker *gsched_scheduler_get_ledger (GschedScheduler *self, GError **error);
/* Waits for room, and fills @wishes from @options, which may be NULL. */
GschedTracker *
gsched_scheduler_begin (GschedScheduler *self, GschedWorkOptions *options, GschedWorkSettings *wishes, GError **error);
