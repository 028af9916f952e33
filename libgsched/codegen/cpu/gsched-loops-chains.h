/* Runs a chain on a tile of vectors, which stay in registers from its first link to its last. A microkernel inlines
 * this, so that its sums never go to memory. The results are those of the interpreter, bit for bit.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-loops-vectors.h"

/* Where a tile lies in a chain's arrays. The rest must be constants, which unroll the loops. */
typedef struct
{
  gint64 row;
  gint64 column;
  int n_rows;
  int n_vectors;
  gint64 n_lanes; /* of each vector. This may vary if there is only one in a row */
} ChainTile;

typedef Floats TileRow[TILE_VECTORS];

/* clang-format off */
#define EACH_VECTOR(tile) \
  UNROLLED for (int i = 0; i < (tile).n_rows; i++) \
    UNROLLED for (int j = 0; j < (tile).n_vectors; j++)

/* The same as a whole statement. Without its barrier, GCC would load the operands of several kinds of link before it
 * branches on the kind, and it has no registers for them. */
#define EACH_OPERAND(tile, statement) \
  G_STMT_START { __asm__ volatile ("" ::: "memory"); EACH_VECTOR (tile) statement; } G_STMT_END

/* A link whose operand is an array. */
ALWAYS_INLINE void
combine_tile (const GschedChainLink *link, TileRow *x, const ChainTile tile, const gboolean is_broadcast)
{
  const gint64 pitch = link->pitch;
  const float *from = link->operand + tile.row * pitch + (is_broadcast ? 0 : tile.column);

#define Y (is_broadcast ? repeat_float (from[i * pitch]) : load_floats (from + i * pitch + j * N_FLOATS, tile.n_lanes))
  if (link->kind == GSCHED_LINK_ADD)
    EACH_OPERAND (tile, x[i][j] += Y);
  else if (link->kind == GSCHED_LINK_MUL)
    EACH_OPERAND (tile, x[i][j] *= Y);
  else if (link->kind == GSCHED_LINK_LEAK)
    EACH_OPERAND (tile, x[i][j] = CHOOSE_IF_LESS (x[i][j], (Floats){ 0 }, x[i][j] * Y, x[i][j]));
  else if (link->kind == GSCHED_LINK_SUB)
    EACH_OPERAND (tile, x[i][j] -= Y);
  else
    EACH_OPERAND (tile, x[i][j] /= Y);
#undef Y
}

/* No vector register outlasts a call, so a function gets the tile in memory. */
ALWAYS_INLINE void
call_on_tile (GschedLanesFunc function, TileRow *x, const ChainTile tile)
{
  Floats lanes[GSCHED_TILE_ROWS * TILE_VECTORS] __attribute__ ((aligned (VECTOR_BYTES)));

  EACH_VECTOR (tile) lanes[i * tile.n_vectors + j] = x[i][j];
  function (lanes, lanes, NULL, NULL, N_FLOATS * tile.n_rows * tile.n_vectors);
  EACH_VECTOR (tile) x[i][j] = lanes[i * tile.n_vectors + j];
}

ALWAYS_INLINE void
run_chain_on_tile (const GschedChain *chain, TileRow *x, const ChainTile tile)
{
  /* It is in memory, since x takes most of the registers. */
  volatile TileRow kept[GSCHED_TILE_ROWS] __attribute__ ((aligned (VECTOR_BYTES)));

  for (const GschedChainLink *link = chain->links; link < chain->links + chain->n_links; link++)
    {
      /* The most usual come first, beginning with a bias, which is the same for all rows. */
      if (link->kind == GSCHED_LINK_ADD && link->pitch == 0 && !link->is_broadcast)
        EACH_VECTOR (tile) x[i][j] += load_floats (link->operand + tile.column + j * N_FLOATS, tile.n_lanes);
      else if (link->kind == GSCHED_LINK_RECTIFY)
        EACH_VECTOR (tile) x[i][j] = CHOOSE_IF_AT_MOST (x[i][j], (Floats){ 0 }, (Floats){ 0 }, x[i][j]);
      else if (link->kind == GSCHED_LINK_MIN)
        EACH_VECTOR (tile) x[i][j] = lower_floats (x[i][j], repeat_float (*link->operand));
      else if (link->kind == GSCHED_LINK_MAX)
        EACH_VECTOR (tile) x[i][j] = raise_floats (x[i][j], repeat_float (*link->operand));
      else if (link->kind < GSCHED_LINK_RECTIFY && !link->is_broadcast)
        combine_tile (link, x, tile, FALSE);
      else if (link->kind < GSCHED_LINK_RECTIFY)
        combine_tile (link, x, tile, TRUE);
      else if (link->kind == GSCHED_LINK_CALL)
        call_on_tile (link->function, x, tile);
      else if (link->kind == GSCHED_LINK_KEEP)
        EACH_VECTOR (tile) kept[i][j] = x[i][j];
      else
        EACH_VECTOR (tile) x[i][j] *= kept[i][j];
    }

  const gint64 pitch = chain->pitch;
  float *to = chain->results + tile.row * pitch + tile.column;

  EACH_VECTOR (tile) store_floats (to + i * pitch + j * N_FLOATS, x[i][j], tile.n_lanes);
}
/* clang-format on */
