/* Builds adjacency lists with a counting sort, in linear time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-lists.h"

void
gsched_lists_from_pairs (GschedLists *lists, guint32 n_items, const GschedIndices *pairs)
{
  guint32 count = pairs->len / 2;

  lists->first = gsched_indices_new (n_items + 1, 0);
  lists->list = (GschedIndices){ .data = g_new (guint32, count + 1), .len = count, .capacity = count + 1 };

  /* Count and sum up, shifted by one entry: first[item + 1] becomes the start of the item's list. */
  for (guint32 i = 0; i < pairs->len; i += 2)
    lists->first[pairs->data[i] + 2]++;
  for (guint32 item = 0; item < n_items; item++)
    lists->first[item + 2] += lists->first[item + 1];

  /* Filling a list moves that entry on to the list's end, which is the start of the next. */
  for (guint32 i = 0; i < pairs->len; i += 2)
    lists->list.data[lists->first[pairs->data[i] + 1]++] = pairs->data[i + 1];
}

void
gsched_lists_clear (GschedLists *lists)
{
  g_clear_pointer (&lists->first, g_free);
  gsched_vector_clear (&lists->list);
}
