/* A selection says what one run does: which units run, and which values it loads and keeps. It is one array of bytes,
 * by which the part that does this is found again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-dataflow.h"

typedef enum
{
  GSCHED_VALUE_PLAIN,       /* it is made as in a full run, or not at all */
  GSCHED_VALUE_STORED,      /* it is made, and kept */
  GSCHED_VALUE_FROM_KEPT,   /* it is read from where it was kept */
  GSCHED_VALUE_FROM_OUTPUT, /* it is a result, and read from the output of an earlier run */
} GschedValueFate;

typedef struct
{
  gsize size;          /* of the array, which starts at @runs */
  guint8 *runs;        /* by unit */
  guint8 *fates;       /* by value */
  guint8 *is_in_place; /* by port: it is an output whose buffer holds its results already */
} GschedSelection;

/* All zeros. */
void gsched_selection_init (GschedSelection *selection, const GschedDataflow *flow);
void gsched_selection_clear (GschedSelection *selection);
/* The caller has set @is_in_place, and for each value the fate that it could have. This chooses the fewest units that
 * make the outputs, and leaves the fates that come about. */
void gsched_selection_finish (GschedSelection *selection, const GschedDataflow *flow);

static inline gboolean
gsched_value_fate_is_load (GschedValueFate fate)
{
  return fate == GSCHED_VALUE_FROM_KEPT || fate == GSCHED_VALUE_FROM_OUTPUT;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedSelection, gsched_selection_clear)
