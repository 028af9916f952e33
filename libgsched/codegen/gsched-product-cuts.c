/* Lists the candidates for a product's cut, and takes the one that the target's choices or its trial name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-product-cuts.h"

/* A shorter part is mostly the start and the end of its tile. */
#define MIN_TRIED_DEPTH 64
/* With this many tiles the largest GPUs are busy, so more parts only add sums to join. */
#define MAX_TRIED_TILES 1024

/* By candidate, in quarters of the usual number of parts. */
static const gint64 quarters[GSCHED_N_CUT_CANDIDATES] = { 4, 2, 8, 1, 16 };

void
gsched_cut_trial_clear (GschedCutTrial *trial)
{
  GSCHED_EACH (cut, &trial->open_cuts)
    g_free (cut->operator_name);
  gsched_vector_clear (&trial->open_cuts);
}

static gint64
count_parts (gint64 usual_parts, guint candidate)
{
  return usual_parts * quarters[candidate] / 4;
}

/* Returns a bit for each. */
static guint32
find_candidates (const GschedProductSize *size, const GschedTarget *target, gint64 usual_parts)
{
  gint64 n_tiles = gsched_product_choose_tiling (size, target).n_tiles;
  gint64 most_parts = MAX (usual_parts, MIN (size->depth / MIN_TRIED_DEPTH, MAX_TRIED_TILES / n_tiles));
  guint32 candidates = 0;

  for (guint candidate = 0; candidate < GSCHED_N_CUT_CANDIDATES; candidate++)
    {
      gint64 n_parts = count_parts (usual_parts, candidate);

      if (n_parts >= 1 && n_parts <= most_parts)
        candidates |= 1U << candidate;
    }
  return candidates;
}

static guint64
hash_product (const GschedProductSize *size, gint64 usual_parts)
{
  const gint64 numbers[] = { size->n_matrices, size->n_rows,         size->n_columns, size->depth,
                             size->sum_bytes,  size->multiplies_f16, usual_parts };
  guint64 hash = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    hash = gsched_hash_mix (hash, numbers[i]);
  return hash;
}

gint64
gsched_product_choose_parts (const GschedProductSize *size,
                             const GschedTarget *target,
                             const GschedIrOrigin *origin,
                             gint64 usual_parts)
{
  GschedOpenCut cut = {
    .key = hash_product (size, usual_parts),
    .candidates = find_candidates (size, target, usual_parts),
  };
  GschedChoice choice = { .candidate = 0 };
  gboolean is_chosen = gsched_choices_find (target->choices, cut.key, &choice);
  gboolean has_alternatives = cut.candidates != 1U << 0;

  gsched_assert (usual_parts >= 1);

  if (!is_chosen && has_alternatives && target->trial != NULL && origin != NULL)
    {
      cut.operator_name = g_strdup (origin->name);
      gsched_vector_push (&target->trial->open_cuts, cut);
      choice.candidate = target->trial->candidate;
    }

  if (choice.candidate >= GSCHED_N_CUT_CANDIDATES || !(cut.candidates & 1U << choice.candidate))
    return usual_parts;
  return count_parts (usual_parts, choice.candidate);
}
