/* One trial of gsched-packing.c: packs items from offset 0 upwards, in an order of priority that the caller varies.
 *
 * Draw ticks from left to right and offsets upwards. The skyline is then the upper outline of the items packed so
 * far. The packer owns a GschedSkyline, which keeps its arrays from one trial to the next.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-packing-problem.h"

typedef struct _GschedSkyline GschedSkyline;

/* The items must be sorted by their first tick, and stay as they are. */
GschedSkyline *gsched_skyline_new (const GschedPacking *packing);
void gsched_skyline_free (GschedSkyline *skyline);
/* Prefers items with a higher @priorities. Returns the height, or G_MAXUINT64 as soon as that passes @limit. */
guint64 gsched_skyline_pack (GschedSkyline *skyline, const float *priorities, guint64 limit, guint64 *offsets);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedSkyline, gsched_skyline_free)
