/* Into how many parts a product's sums are cut: the usual number, or one near it that tuning has found to be faster.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-product-tiling.h"

#define GSCHED_N_CUT_CANDIDATES 5

/* A product for which the target has no choice yet. */
typedef struct
{
  guint64 key;
  guint32 candidates; /* a bit for each that suits it */
  char *operator_name;
} GschedOpenCut;

/* The tuner owns it, and lends it to one compilation, whose open products all take @candidate where that suits them. */
struct _GschedCutTrial
{
  guint candidate;
  GSCHED_VECTOR (GschedOpenCut) open_cuts; /* the compilation adds them */
};

void gsched_cut_trial_clear (GschedCutTrial *trial);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedCutTrial, gsched_cut_trial_clear)

/* For a product that has tiles. @origin may be NULL. */
gint64 gsched_product_choose_parts (const GschedProductSize *size,
                                    const GschedTarget *target,
                                    const GschedIrOrigin *origin,
                                    gint64 usual_parts);
