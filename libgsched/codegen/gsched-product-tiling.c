/* Chooses the path and the tile of a product from its size.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-product-tiling.h"

#include "base/gsched-arithmetic.h"

#define SMALL_SIDE 64
#define LARGE_SIDE 128
#define STRIP 4

/* With fewer rows or columns, or fewer results in a matrix, over seven eighths of a small tile would be empty. */
#define MIN_TILED_SIDE 8
#define MIN_TILED_RESULTS 512
/* A large tile loads half as much for each result, but there must be two for each of an H100's 132 multiprocessors. */
#define MIN_LARGE_TILES 256

static gint64
count_squares (const GschedProductSize *size, guint side)
{
  return size->n_matrices * (gint64) (gsched_divide_up (size->n_rows, side) * gsched_divide_up (size->n_columns, side));
}

static gboolean
suits_squares (const GschedProductSize *size)
{
  return MIN (size->n_rows, size->n_columns) >= MIN_TILED_SIDE && size->n_rows * size->n_columns >= MIN_TILED_RESULTS;
}

/* Sums of 64 bits would take too many registers, and more than the 16 KiB of shared memory that every GPU has. */
static gboolean
suits_large_squares (const GschedProductSize *size)
{
  if (size->sum_bytes > sizeof (float) || MIN (size->n_rows, size->n_columns) <= SMALL_SIDE)
    return FALSE;
  return count_squares (size, LARGE_SIDE) >= MIN_LARGE_TILES;
}

GschedProductTiling
gsched_product_choose_tiling (const GschedProductSize *size)
{
  gint64 shorter = MIN (size->n_rows, size->n_columns);
  gint64 longer = MAX (size->n_rows, size->n_columns);
  GschedProductTiling tiling;

  if (suits_squares (size))
    {
      tiling.path = GSCHED_PRODUCT_TILED;
      tiling.side = suits_large_squares (size) ? LARGE_SIDE : SMALL_SIDE;
      tiling.n_tiles = count_squares (size, tiling.side);
    }
  else
    {
      tiling.path = GSCHED_PRODUCT_THIN;
      tiling.side = shorter == 1 ? 1 : STRIP;
      tiling.n_tiles = size->n_matrices * (gint64) gsched_divide_up (shorter, tiling.side) * longer;
    }
  return tiling;
}
