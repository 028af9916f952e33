/* The lowest and the highest value of an index that is a start plus a step for each of some axes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

typedef struct
{
  gint64 lowest;
  gint64 highest;
} GschedIndexRange;

static inline GschedIndexRange
gsched_index_range_at (gint64 start)
{
  return (GschedIndexRange){ .lowest = start, .highest = start };
}

/* Widens it by an axis of @length, which is at least 1. Returns FALSE if that overflows. */
static inline gboolean
gsched_index_range_add_axis (GschedIndexRange *range, gint64 length, gint64 step)
{
  gint64 *end = step < 0 ? &range->lowest : &range->highest;
  gint64 distance;

  if (__builtin_mul_overflow (length - 1, step, &distance))
    return FALSE;
  return !__builtin_add_overflow (*end, distance, end);
}

static inline gboolean
gsched_index_range_is_within (GschedIndexRange range, gint64 length)
{
  return range.lowest >= 0 && range.highest < length;
}
