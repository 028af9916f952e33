/* How one dimension of a picture is cut. It is plain numbers, with no owner and no lock.
 *
 * All tiles have one length, so that one plan runs them all. The last is shifted inward until it ends where the picture
 * does. Of each tile only a part is kept, and those parts cover the picture once. For 14 elements and an overlap of 1:
 *
 *   picture   ..............
 *   tile 0    ######-               # is kept
 *   tile 1         -#####-          - is computed and dropped
 *   tile 2           ----###
 *
 * Origins are multiples of the step. So is a tile's length if the picture's is; otherwise both have the same remainder.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  guint64 total; /* the picture's length */
  guint64 step;
  guint64 overlap; /* a multiple of @step */
  guint64 stride;  /* from one origin to the next, but for the last; a multiple of @step */
  guint64 length;  /* of a tile, with its overlap */
  guint64 count;
} GschedTileAxis;

/* Where one tile lies along an axis. All three count from the picture's start. */
typedef struct
{
  guint64 origin;
  guint64 kept_start;
  guint64 kept_end;
} GschedTileSpan;

/* An axis with one tile. */
GschedTileAxis gsched_tile_axis_new (guint64 total, guint64 overlap, guint64 step);
/* Cuts it into tiles that each keep @kept elements, rounded up to the step. */
void gsched_tile_axis_cut (GschedTileAxis *axis, guint64 kept);
/* Cuts it into the fewest tiles of at most @longest elements, and then makes those as short as their count allows. If
 * no tile can be that short, it takes the shortest. */
void gsched_tile_axis_fit (GschedTileAxis *axis, guint64 longest);
GschedTileSpan gsched_tile_axis_get_span (const GschedTileAxis *axis, guint64 index);
