/* What work took on one device when it was last measured. A key stands for a kernel with its constants and its size,
 * or for a kind of copy. The device owns it. It is thread-safe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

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
