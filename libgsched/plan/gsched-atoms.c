/* Finds the atoms of the roots that move between pools: a sort of their uses, plus a visit to each atom of each use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-atoms.h"

typedef struct
{
  guint32 root;
  guint64 offset;
} Cut;

static int
compare_cuts (const void *first, const void *second)
{
  const Cut *a = first, *b = second;

  return a->root != b->root ? GSCHED_COMPARE (a->root, b->root) : GSCHED_COMPARE (a->offset, b->offset);
}

static void
cut_roots (GschedAtoms *atoms, const GschedProblem *problem, const guint8 *tracked)
{
  GSCHED_VECTOR (Cut) cuts = { 0 };
  guint32 next = 0;

  GSCHED_EACH (use, &problem->uses)
    {
      if (!tracked[use->root] || use->size == 0)
        continue;
      if (use->offset > 0)
        gsched_vector_push (&cuts, (Cut){ use->root, use->offset });
      if (use->offset + use->size < problem->roots.data[use->root].bytes)
        gsched_vector_push (&cuts, (Cut){ use->root, use->offset + use->size });
    }
  if (cuts.len > 0)
    qsort (cuts.data, cuts.len, sizeof (Cut), compare_cuts);

  for (guint32 root = 0; root < problem->roots.len; root++)
    {
      if (tracked[root])
        {
          gsched_vector_push (&atoms->atoms, (GschedAtom){ .start = 0 });
          for (; next < cuts.len && cuts.data[next].root == root; next++)
            if (cuts.data[next].offset != gsched_vector_last (&atoms->atoms)->start)
              gsched_vector_push (&atoms->atoms, (GschedAtom){ .start = cuts.data[next].offset });
          gsched_vector_push (&atoms->atoms, (GschedAtom){ .start = problem->roots.data[root].bytes });
        }
      atoms->first[root + 1] = atoms->atoms.len;
    }
  gsched_vector_clear (&cuts);
}

/* Called for the positions from last to first. @seen holds the latest of them to use each atom. */
static void
note_use (GschedAtoms *atoms, const GschedUse *use, guint32 position, guint32 *seen, guint32 *next_use)
{
  GSCHED_EACH_ATOM (atom, atoms, use->root, use->offset, use->offset + use->size)
    {
      guint32 *later = &seen[atom - atoms->atoms.data];

      if (*later != position)
        *next_use = MIN (*next_use, *later);
      *later = position;
      if (gsched_use_needs_bytes (use))
        atom->last_need = MAX (atom->last_need, position + 1);
      if (use->access & GSCHED_ACCESS_WRITE)
        atom->last_write = MAX (atom->last_write, position + 1);
    }
}

void
gsched_atoms_init (GschedAtoms *atoms, const GschedPlanner *planner, const guint8 *tracked)
{
  const GschedProblem *problem = planner->problem;
  g_autofree guint32 *seen = NULL;

  *atoms = (GschedAtoms){ .first = gsched_indices_new (problem->roots.len, 0),
                          .next_uses = gsched_indices_new (problem->uses.len, GSCHED_NONE) };
  cut_roots (atoms, problem, tracked);

  seen = gsched_indices_new (atoms->atoms.len, GSCHED_NONE);
  for (guint32 position = planner->order.len; position-- > 0;)
    GSCHED_EACH_USE (use, problem, planner->order.data[position])
      if (tracked[use->root] && use->size > 0)
        note_use (atoms, use, position, seen, &atoms->next_uses[use - problem->uses.data]);
}

void
gsched_atoms_clear (GschedAtoms *atoms)
{
  gsched_vector_clear (&atoms->atoms);
  g_free (atoms->first);
  g_free (atoms->next_uses);
}

GschedAtom *
gsched_atoms_find (const GschedAtoms *atoms, guint32 root, guint64 offset)
{
  guint32 low = atoms->first[root], high = atoms->first[root + 1] - 1;

  while (low < high)
    {
      guint32 middle = low + (high - low) / 2;

      if (atoms->atoms.data[middle].start < offset)
        low = middle + 1;
      else
        high = middle;
    }
  return &atoms->atoms.data[low];
}
