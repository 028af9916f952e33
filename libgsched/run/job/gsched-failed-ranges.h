/* The ranges of a resource that failed work should have written, each with the error that reading it gives.
 *
 * Its resource owns and guards it. Each operation costs O(log ranges), plus the ranges that it meets.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  guint64 start;
  guint64 end;
  GError *error;
  gboolean is_intact; /* the work never started, so the bytes are as they were before it */
} GschedFailedRange;

/* Disjoint ranges. All zeros is none. */
typedef struct
{
  GTree *tree;
} GschedFailedRanges;

static inline gboolean
gsched_failed_ranges_is_empty (const GschedFailedRanges *ranges)
{
  return ranges->tree == NULL || g_tree_nnodes (ranges->tree) == 0;
}

/* The first range that overlaps the bytes from @start to @end, or NULL. It lasts until the next change. The following
 * one is found by asking again from its end. */
const GschedFailedRange *gsched_failed_ranges_find (const GschedFailedRanges *ranges, guint64 start, guint64 end);

/* Adds a copy of @range in the place of what it overlaps. But work that never started mends nothing, so an intact range
 * leaves those that are not intact alone. */
void gsched_failed_ranges_add (GschedFailedRanges *ranges, const GschedFailedRange *range);
void gsched_failed_ranges_erase (GschedFailedRanges *ranges, guint64 start, guint64 end);
void gsched_failed_ranges_clear (GschedFailedRanges *ranges);
