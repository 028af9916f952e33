/* Runs a chain on sums that are in memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-chains.h"

ALWAYS_INLINE void
run_tile (const GschedChain *chain, const float *sums, gint64 pitch, const ChainTile tile)
{
  TileRow x[GSCHED_TILE_ROWS];

  EACH_VECTOR (tile) x[i][j] = load_floats (sums + i * pitch + j * N_FLOATS, tile.n_lanes);
  run_chain_on_tile (chain, x, tile);
}

/* @sums begins at @row and @column. */
ALWAYS_INLINE void
run_rows (const GschedChain *chain, GschedMatrix sums, gint64 row, gint64 column, const int n_rows, gint64 n_columns)
{
  const float *from = sums.data;
  gint64 done = 0;

  for (; done + TILE_VECTORS * N_FLOATS <= n_columns; done += TILE_VECTORS * N_FLOATS)
    run_tile (chain, from + done, sums.pitch, (ChainTile){ row, column + done, n_rows, TILE_VECTORS, N_FLOATS });
  for (; done < n_columns; done += N_FLOATS)
    run_tile (chain, from + done, sums.pitch,
              (ChainTile){ row, column + done, n_rows, 1, MIN (n_columns - done, N_FLOATS) });
}

void
ISA_SYMBOL (run_chain) (const GschedChain *chain, GschedMatrix sums, GschedChainPart part)
{
  gint64 past_row = part.row + part.n_rows;
  gint64 row = part.row;

  for (; row + GSCHED_TILE_ROWS <= past_row; row += GSCHED_TILE_ROWS)
    {
      run_rows (chain, sums, row, part.column, GSCHED_TILE_ROWS, part.n_columns);
      sums.data = (const float *) sums.data + GSCHED_TILE_ROWS * sums.pitch;
    }
  for (; row < past_row; row++)
    {
      run_rows (chain, sums, row, part.column, 1, part.n_columns);
      sums.data = (const float *) sums.data + sums.pitch;
    }
}
