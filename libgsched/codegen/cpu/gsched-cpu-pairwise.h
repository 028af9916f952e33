/* Combines many terms in halves, so that the error of a sum grows as the logarithm of their number.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-block.h"

typedef struct
{
  /* Sets @totals to the combination of a span of at most @max_terms. */
  void (*combine_span) (gpointer data, GschedAxisSpan terms, gpointer totals);
  gpointer data;
  gint64 max_terms;
  GschedLanesFunc combine;
  gint64 n_totals;
} GschedPairwise;

void gsched_pairwise_run (const GschedPairwise *self, GschedAxisSpan terms, gpointer totals);
