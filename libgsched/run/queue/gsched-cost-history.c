/* A bounded table of measured costs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-cost-history.h"

#include "device/gsched-backend.h"

/* When it is full the history starts again; what is still in use is soon measured anew. */
#define MAX_COSTS 65536

typedef struct
{
  guint64 key; /* first, for g_int64_hash() */
  float cost_us;
} Cost;

void
gsched_cost_history_init (GschedCostHistory *history)
{
  history->costs = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
}

void
gsched_cost_history_clear (GschedCostHistory *history)
{
  g_clear_pointer (&history->costs, g_hash_table_unref);
}

gboolean
gsched_cost_history_lookup (GschedCostHistory *history, guint64 key, float *cost_us)
{
  GSCHED_LOCKED (&history->lock);
  const Cost *cost = g_hash_table_lookup (history->costs, &key);

  if (cost == NULL)
    return FALSE;
  *cost_us = cost->cost_us;
  return TRUE;
}

void
gsched_cost_history_add (GschedCostHistory *history, guint64 key, float cost_us)
{
  GSCHED_LOCKED (&history->lock);
  Cost *cost = g_hash_table_lookup (history->costs, &key);

  if (cost != NULL)
    {
      cost->cost_us = (cost->cost_us + cost_us) / 2;
      return;
    }

  if (g_hash_table_size (history->costs) == MAX_COSTS)
    g_hash_table_remove_all (history->costs);
  cost = g_new (Cost, 1);
  *cost = (Cost){ .key = key, .cost_us = cost_us };
  g_hash_table_add (history->costs, cost);
}

/* Under this key is the time for one byte, for each queue and each power of two of the size. */
static guint64
make_copy_key (GschedQueueKind queue, guint64 bytes)
{
  return gsched_hash_mix (gsched_hash_mix (GSCHED_COMMAND_COPY, queue), g_bit_storage (bytes));
}

float
gsched_cost_history_estimate_copy (GschedCostHistory *history,
                                   const GschedSpeed *speed,
                                   GschedQueueKind queue,
                                   guint64 bytes)
{
  float byte_us;

  if (gsched_cost_history_lookup (history, make_copy_key (queue, bytes), &byte_us))
    return byte_us * (float) bytes;
  return (float) gsched_cost_copy_us (speed, queue, bytes);
}

void
gsched_cost_history_add_copy (GschedCostHistory *history, GschedQueueKind queue, guint64 bytes, double cost_us)
{
  gsched_assert (bytes > 0);

  gsched_cost_history_add (history, make_copy_key (queue, bytes), (float) (cost_us / (double) bytes));
}
