/* Keeps failed ranges in a balanced tree, ordered by their ends.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-failed-ranges.h"

static int
compare_ends (gconstpointer a, gconstpointer b, gpointer unused)
{
  return GSCHED_COMPARE (*(const guint64 *) a, *(const guint64 *) b);
}

static void
range_free (gpointer data)
{
  GschedFailedRange *range = data;

  g_error_free (range->error);
  g_free (range);
}

/* Inserts a copy of @like that goes from @start to @end, where no range is. */
static void
insert (GschedFailedRanges *ranges, const GschedFailedRange *like, guint64 start, guint64 end)
{
  GschedFailedRange *range;

  if (start >= end)
    return;
  gsched_assert (gsched_failed_ranges_find (ranges, start, end) == NULL);

  if (ranges->tree == NULL)
    ranges->tree = g_tree_new_full (compare_ends, NULL, NULL, range_free);
  range = g_new (GschedFailedRange, 1);
  *range = (GschedFailedRange){
    .start = start,
    .end = end,
    .error = g_error_copy (like->error),
    .is_intact = like->is_intact,
  };
  g_tree_insert (ranges->tree, &range->end, range);
}

const GschedFailedRange *
gsched_failed_ranges_find (const GschedFailedRanges *ranges, guint64 start, guint64 end)
{
  const GschedFailedRange *range;
  GTreeNode *node;

  if (ranges->tree == NULL || start >= end)
    return NULL;
  node = g_tree_upper_bound (ranges->tree, &start);
  if (node == NULL)
    return NULL;

  range = g_tree_node_value (node);
  return range->start < end ? range : NULL;
}

void
gsched_failed_ranges_erase (GschedFailedRanges *ranges, guint64 start, guint64 end)
{
  GschedFailedRange *range;

  while ((range = (GschedFailedRange *) gsched_failed_ranges_find (ranges, start, end)) != NULL)
    {
      /* Take the range out, and put back what sticks out on either side. */
      g_tree_steal (ranges->tree, &range->end);
      insert (ranges, range, range->start, start);
      insert (ranges, range, end, range->end);
      range_free (range);
    }
}

/* Where the first damaged range between @start and @end begins and ends; both at @end if there is none. */
static void
find_damage (const GschedFailedRanges *ranges, guint64 start, guint64 end, guint64 *damage_start, guint64 *damage_end)
{
  const GschedFailedRange *range = gsched_failed_ranges_find (ranges, start, end);

  while (range != NULL && range->is_intact)
    range = gsched_failed_ranges_find (ranges, range->end, end);
  *damage_start = range != NULL ? range->start : end;
  *damage_end = range != NULL ? range->end : end;
}

void
gsched_failed_ranges_add (GschedFailedRanges *ranges, const GschedFailedRange *range)
{
  guint64 start = range->start;

  /* It is added in pieces, each up to the next range that must stay. */
  while (start < range->end)
    {
      guint64 end = range->end;
      guint64 next_start = range->end;

      if (range->is_intact)
        find_damage (ranges, start, range->end, &end, &next_start);
      gsched_failed_ranges_erase (ranges, start, end);
      insert (ranges, range, start, end);
      start = next_start;
    }
}

void
gsched_failed_ranges_clear (GschedFailedRanges *ranges)
{
  g_clear_pointer (&ranges->tree, g_tree_unref);
}
