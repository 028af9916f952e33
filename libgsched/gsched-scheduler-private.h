/* What the parts of the scheduler share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-ledger.h"
#include "gsched-scheduler.h"

struct _GschedScheduler
{
  GObject parent_instance;
  GschedContext *context;
  GschedLedger *ledger; /* NULL without a context */
  guint n_streams;
  guint max_pending;
  atomic_bool blocks;

  GschedLock lock;       /* guards the rest */
  GHashTable *downloads; /* a ticket → the storage of its bytes */
  GHashTable *scripts;   /* operators that it has expanded; NULL before the first */
};

/* @self may be NULL, or any object. */
GschedLedger *gsched_scheduler_get_ledger (GschedScheduler *self, GError **error);
/* Waits for room, and fills @wishes from @options, which may be NULL. */
GschedLedger *
gsched_scheduler_begin (GschedScheduler *self, GschedWorkOptions *options, GschedWishes *wishes, GError **error);
