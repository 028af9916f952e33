/* The figures of a GschedStatistics, whose properties say what each means. They are a plain value.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-tracker.h"

typedef struct
{
  guint64 scheduled;
  guint64 pending;
  guint64 executing;
  guint64 completed;
  guint64 failed;
  guint64 busy_streams;
  guint64 submissions;
  double mean_scheduling_us;
} GschedCounts;

/* Takes the order lock, for a time that grows with the unfinished operations. */
GschedCounts gsched_count_operations (GschedTracker *tracker);
