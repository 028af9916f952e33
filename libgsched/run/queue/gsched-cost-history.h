/* What work took on one device when it was last measured. A key stands for a kernel with its constants and its size,
 * or for a kind of copy. Plans and eager work make the same keys, so each profits from what the other has measured. For
 * work that is not here, plan/gsched-cost-model.h has a guess.
 *
 * The device owns it. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-variant.h"
#include "plan/gsched-cost-model.h"

typedef struct
{
  GSCHED_PADDING;
  GschedLock lock; /* guards the next */
  GHashTable *costs;
} GschedCostHistory;

void gsched_cost_history_init (GschedCostHistory *history);
void gsched_cost_history_clear (GschedCostHistory *history);

/* Leaves @cost_us alone if the work was never measured. */
gboolean gsched_cost_history_lookup (GschedCostHistory *history, guint64 key, float *cost_us);
/* A new measurement counts as much as all earlier ones together. */
void gsched_cost_history_add (GschedCostHistory *history, guint64 key, float cost_us);

/* The same two for copies, of which one stands for all of about its size. The first guesses if there was none. */
float gsched_cost_history_estimate_copy (GschedCostHistory *history,
                                         const GschedSpeed *speed,
                                         GschedQueueKind queue,
                                         guint64 bytes);
void gsched_cost_history_add_copy (GschedCostHistory *history, GschedQueueKind queue, guint64 bytes, double cost_us);

/* A key is made from the kind of work (a GschedNodeKind), then each argument in order, and last the kernel if there is
 * one. */
static inline guint64
gsched_cost_key_new (guint kind)
{
  return 1 + kind;
}

static inline guint64
gsched_cost_key_add_argument (guint64 key, guint64 bytes)
{
  return gsched_hash_mix (key, bytes);
}

static inline guint64
gsched_cost_key_add_kernel (guint64 key, const GschedVariant *variant, const guint64 size[3])
{
  key = gsched_hash_mix (key, variant->key);
  for (guint axis = 0; axis < 3; axis++)
    key = gsched_hash_mix (key, size[axis]);
  return key;
}
