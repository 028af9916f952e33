/* What gsched-packing.h solves: items with sizes and lifetimes, and the limits on where they may lie. The arenas pass
 * owns it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  guint32 first; /* it is live from this tick up to @past */
  guint32 past;
  guint64 size;
  guint64 offset; /* the result */
} GschedPackingItem;

typedef struct
{
  GschedPackingItem *items;
  guint32 count;
  guint64 max_allocation; /* no item lies across a multiple of this, and none is larger */
  guint64 room;           /* a smaller result is worth a search, however little it saves */
  GschedEffort effort;
  gboolean expects_equal_sizes; /* as the frames of a chain of image kernels have */
} GschedPacking;

/* The first offset from @offset on where @size bytes lie within one allocation. */
static inline guint64
gsched_packing_next_fit (const GschedPacking *packing, guint64 offset, guint64 size)
{
  if (offset + size <= packing->max_allocation || offset % packing->max_allocation + size <= packing->max_allocation)
    return offset;
  return gsched_align_up (offset, packing->max_allocation);
}
