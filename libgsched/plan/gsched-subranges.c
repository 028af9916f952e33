/* Finds the subranges of the roots that move between pools. The cost is a sort of their uses, plus a visit to each
 * subrange of each use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-subranges.h"

typedef struct
{
  guint32 root;
  guint64 offset;
} Cut;

static int
compare_cuts (const void *first, const void *second)
{
  const Cut *a = first;
  const Cut *b = second;

  return a->root != b->root ? GSCHED_COMPARE (a->root, b->root) : GSCHED_COMPARE (a->offset, b->offset);
}

static void
cut_roots (GschedSubranges *subranges, const GschedProblem *problem, const guint8 *tracked)
{
  GSCHED_VECTOR (Cut) cuts = { 0 };
  guint32 next = 0;

  /* Each end of a use is a cut, unless it is an end of the root. */
  GSCHED_EACH (use, &problem->uses)
    {
      if (!tracked[use->root] || use->size == 0)
        continue;
      if (use->offset > 0)
        gsched_vector_push (&cuts, (Cut){ .root = use->root, .offset = use->offset });
      if (use->offset + use->size < problem->roots.data[use->root].bytes)
        gsched_vector_push (&cuts, (Cut){ .root = use->root, .offset = use->offset + use->size });
    }
  if (cuts.len > 0)
    qsort (cuts.data, cuts.len, sizeof (Cut), compare_cuts);

  /* Each distinct cut starts a subrange, and a last one marks the root's end. */
  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      if (tracked[root])
        {
          gsched_vector_push (&subranges->subranges, (GschedSubrange){ .start = 0 });
          for (; next < cuts.len && cuts.data[next].root == root; next++)
            if (cuts.data[next].offset != gsched_vector_last (&subranges->subranges)->start)
              gsched_vector_push (&subranges->subranges, (GschedSubrange){ .start = cuts.data[next].offset });
          gsched_vector_push (&subranges->subranges, (GschedSubrange){ .start = problem->roots.data[root].bytes });
        }
      subranges->first[root + 1] = subranges->subranges.len;
    }
  gsched_vector_clear (&cuts);
}

/* Called for the positions from last to first. @seen holds the latest of them to use each subrange. */
static void
record_use (GschedSubranges *subranges, const GschedUse *use, guint32 position, guint32 *seen, guint32 *next_use)
{
  GSCHED_EACH_SUBRANGE (subrange, subranges, use->root, use->offset, use->offset + use->size)
    {
      guint32 *later = &seen[subrange - subranges->subranges.data];

      if (*later != position)
        *next_use = MIN (*next_use, *later);
      *later = position;
      if (gsched_use_needs_bytes (use))
        subrange->last_need = MAX (subrange->last_need, position + 1);
      if (use->access & GSCHED_ACCESS_WRITE)
        subrange->last_write = MAX (subrange->last_write, position + 1);
    }
}

void
gsched_subranges_init (GschedSubranges *subranges,
                       const GschedProblem *problem,
                       const GschedIndices *order,
                       const guint8 *tracked)
{
  g_autofree guint32 *seen = NULL;

  *subranges = (GschedSubranges){ .first = gsched_indices_new (problem->roots.len, 0),
                                  .next_uses = gsched_indices_new (problem->uses.len, GSCHED_NONE) };
  cut_roots (subranges, problem, tracked);

  seen = gsched_indices_new (subranges->subranges.len, GSCHED_NONE);
  for (guint32 position = order->len; position-- > 0;)
    GSCHED_EACH_USE (use, problem, order->data[position])
      if (tracked[use->root] && use->size > 0)
        record_use (subranges, use, position, seen, &subranges->next_uses[use - problem->uses.data]);
}

void
gsched_subranges_clear (GschedSubranges *subranges)
{
  gsched_vector_clear (&subranges->subranges);
  g_free (subranges->first);
  g_free (subranges->next_uses);
}

GschedSubrange *
gsched_subranges_find (const GschedSubranges *subranges, guint32 root, guint64 offset)
{
  guint32 first = subranges->first[root];
  guint32 past = subranges->first[root + 1];
  guint32 found;

  gsched_assert (first < past);

  found = GSCHED_BISECT (i, first, past - 1, subranges->subranges.data[i].start < offset);
  return &subranges->subranges.data[found];
}
