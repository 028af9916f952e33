/* Combines terms in halves, with one array of totals for each level.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-pairwise.h"

#include "codegen/cpu/gsched-interpreter.h"

static void
combine_halves (const GschedPairwise *self, GschedAxisSpan terms, gpointer totals)
{
  gint64 half = (gint64) gsched_divide_up (terms.count, 2 * self->max_terms) * self->max_terms;
  GschedScratch scratch;
  gpointer later_totals;

  gsched_pairwise_run (self, gsched_span_cut (terms, 0, half), totals);
  later_totals = gsched_scratch_init (&scratch, self->n_totals * sizeof (guint64));
  gsched_pairwise_run (self, gsched_span_cut (terms, half, terms.count), later_totals);
  self->combine (totals, totals, later_totals, NULL, self->n_totals);
  gsched_scratch_clear (&scratch);
}

void
gsched_pairwise_run (const GschedPairwise *self, GschedAxisSpan terms, gpointer totals)
{
  if (terms.count <= self->max_terms)
    self->combine_span (self->data, terms, totals);
  else
    combine_halves (self, terms, totals);
}
