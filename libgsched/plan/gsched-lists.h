/* Adjacency lists in compressed sparse row form: a list of indices for each item, such as each node's predecessors.
 * They belong to the struct that holds them, and have no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* Item i has @list.data[@first[i]] up to @list.data[@first[i + 1]]. */
typedef struct
{
  guint32 *first;
  GschedIndices list;
} GschedLists;

/* Loops over the positions in @lists->list that belong to @item. */
#define GSCHED_EACH_IN(at, lists, item)                                                                                \
  for (guint32 (at) = (lists)->first[item]; (at) < (lists)->first[(item) + 1]; (at)++)

/* Collects members in any order of their items, for gsched_lists_from_pairs(). */
static inline void
gsched_pairs_add (GschedIndices *pairs, guint32 item, guint32 member)
{
  gsched_vector_push (pairs, item);
  gsched_vector_push (pairs, member);
}

/* The members of each item keep the order that they were added in. */
void gsched_lists_from_pairs (GschedLists *lists, guint32 n_items, const GschedIndices *pairs);
void gsched_lists_clear (GschedLists *lists);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedLists, gsched_lists_clear)
