/* The arithmetic of tiles along one dimension.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tile-axis.h"

/* What a tile has beyond its stride. */
static guint64
count_extra (const GschedTileAxis *axis)
{
  return 2 * axis->overlap + axis->total % axis->step;
}

GschedTileAxis
gsched_tile_axis_new (guint64 total, guint64 overlap, guint64 step)
{
  gsched_assert (step > 0);

  return (GschedTileAxis){
    .total = total,
    .step = step,
    .overlap = gsched_align_up (overlap, step),
    .length = total,
    .count = 1,
  };
}

void
gsched_tile_axis_cut (GschedTileAxis *axis, guint64 kept)
{
  gsched_assert (kept > 0);

  axis->stride = gsched_align_up (kept, axis->step);
  axis->length = MIN (axis->stride + count_extra (axis), axis->total);
  axis->count = 1 + gsched_divide_up (axis->total - axis->length, axis->stride);
}

void
gsched_tile_axis_fit (GschedTileAxis *axis, guint64 longest)
{
  guint64 extra = count_extra (axis);
  guint64 stride = MAX ((longest - MIN (longest, extra)) / axis->step, 1) * axis->step;

  gsched_tile_axis_cut (axis, stride);
  if (axis->count > 1)
    gsched_tile_axis_cut (axis, gsched_divide_up (axis->total - extra, axis->count));
}

GschedTileSpan
gsched_tile_axis_get_span (const GschedTileAxis *axis, guint64 index)
{
  guint64 unshifted = index * axis->stride;
  gboolean is_last = index + 1 == axis->count;

  gsched_assert (index < axis->count);

  return (GschedTileSpan){
    .origin = is_last ? axis->total - axis->length : unshifted,
    .kept_start = index == 0 ? 0 : unshifted + axis->overlap,
    .kept_end = is_last ? axis->total : unshifted + axis->stride + axis->overlap,
  };
}
