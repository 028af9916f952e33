/* The boxed type of a scheduler's statistics.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-statistics.h"

G_DEFINE_BOXED_TYPE (GschedStatistics, gsched_statistics, gsched_statistics_copy, gsched_statistics_free)

/**
 * gsched_statistics_copy:
 * @self: statistics
 *
 * Copies the statistics.
 *
 * Returns: (transfer full): the copy
 */
GschedStatistics *
gsched_statistics_copy (const GschedStatistics *self)
{
  return g_memdup2 (self, sizeof *self);
}

/**
 * gsched_statistics_free: (skip)
 * @self: statistics
 *
 * Frees the statistics.
 */
void
gsched_statistics_free (GschedStatistics *self)
{
  g_free (self);
}
