/* The microkernels of products, for each type. This is the one file in which the compiler may fuse multiply and add.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-chains.h"

/* Tiles by their rows and vectors. The smaller serve the edges. Types other than f32 have only a few, which keeps the
 * library small. */
/* clang-format off */
#define FEW_TILES(X) X (6, 1) X (6, 2)
#define NARROW_TILES(X) FEW_TILES (X) X (5, 1) X (5, 2) X (3, 1) X (3, 2) X (1, 1) X (1, 2)
#if TILE_VECTORS == 4
#define ALL_TILES(X) NARROW_TILES (X) X (6, 3) X (6, 4) X (5, 3) X (5, 4) X (3, 3) X (3, 4) X (1, 3) X (1, 4)
#else
#define ALL_TILES(X) NARROW_TILES (X)
#endif
/* clang-format on */

/* The tiles at the edges do without the code of a chain, which is long. With AddressSanitizer all do, since it doubles
 * the time to compile this file, and run_chain() is the same code. */
#ifdef __SANITIZE_ADDRESS__
#define INLINES_CHAIN(n_rows, n_vectors) FALSE
#else
#define INLINES_CHAIN(n_rows, n_vectors) ((n_rows) == GSCHED_TILE_ROWS && (n_vectors) > 1)
#endif

/* The other microkernels keep this many vectors of sums, which hides the latency of an addition. */
#define N_SUMS 4

/* The part of a GschedBlockProduct whose sums fit into the registers. */
typedef struct
{
  /* By row, and then by tap. A row that does not exist repeats the last. */
  const gconstpointer *starts[GSCHED_TILE_ROWS];
  gint64 n_taps;
  gint64 run_length;
  gconstpointer b;
  gint64 b_pitch;
  guintptr ahead;
  gint64 ahead_step;
  gpointer sums;
  gint64 pitch;
  gint64 n_rows;
  gboolean accumulates;

  /* If this is not NULL, it takes the sums. Then the tile has all of its rows and lanes. */
  const GschedChain *chain;
  gint64 row;
  gint64 column;
} Tile;

typedef void (*TileFunc) (const Tile *tile);

/* For a part that is no whole tile, whose sums have been stored. */
static void
run_chain_afterwards (const GschedBlockProduct *p, gconstpointer sums, GschedChainPart part)
{
  ISA_SYMBOL (run_chain) (p->chain, (GschedMatrix){ .data = sums, .pitch = p->pitch }, part);
}

/* Goes along the rows of @tile, which are those of the product from @first_row on. @tiles is by the number of vectors,
 * and may end with NULL. */
ALWAYS_INLINE void
multiply_across (
    const GschedBlockProduct *p, Tile *tile, gint64 first_row, gint64 ahead, const TileFunc *tiles, const gint64 size)
{
  const gint64 width = VECTOR_BYTES / size;
  gint64 max_lanes = 2 * width;
  gint64 panel_width = p->panel_pitch > 0 ? p->b.pitch : p->n_columns;
  const guint8 *panel = p->b.data;

  if (tiles[TILE_VECTORS] != NULL)
    max_lanes = TILE_VECTORS * width;
  tile->row = p->first_row + first_row;
  for (gint64 first = 0; first < p->n_columns; first += panel_width, panel += p->panel_pitch * size)
    {
      gint64 past = MIN (first + panel_width, p->n_columns);

      tile->ahead = (guintptr) panel + ahead;
      for (gint64 column = first; column < past; column += max_lanes)
        {
          gint64 n_lanes = MIN (past - column, max_lanes);
          gint64 n_vectors = (n_lanes + width - 1) / width;
          gboolean inlines_chain = INLINES_CHAIN (tile->n_rows, n_vectors) && n_lanes == n_vectors * width;

          tile->b = panel + (column - first) * size;
          tile->sums = (guint8 *) p->sums + (first_row * p->pitch + column) * size;
          tile->column = column;
          tile->chain = inlines_chain ? p->chain : NULL;
          tiles[n_vectors](tile);
          if (tile->chain != p->chain)
            run_chain_afterwards (p, tile->sums, (GschedChainPart){ tile->row, column, tile->n_rows, n_lanes });
        }
    }
}

/* A tile of few rows is slow, since it waits for its own additions. So 49 rows are 4 tiles of 6 and 5 tiles of 5. */
ALWAYS_INLINE gint64
count_tile_rows (gint64 n_left, gboolean has_shorter)
{
  gint64 n_tiles = (n_left + GSCHED_TILE_ROWS - 1) / GSCHED_TILE_ROWS;

  if (has_shorter && n_left == n_tiles * (GSCHED_TILE_ROWS - 1))
    return GSCHED_TILE_ROWS - 1;
  return MIN (n_left, GSCHED_TILE_ROWS);
}

/* @tiles is by the numbers of rows and of vectors, and has NULL for a shape that is not built. */
ALWAYS_INLINE void
multiply_in_tiles (const GschedBlockProduct *p, const TileFunc (*tiles)[TILE_VECTORS + 1], const gint64 size)
{
  gconstpointer rows[GSCHED_TILE_ROWS];
  gint64 ahead = p->ahead;
  Tile tile = {
    .n_taps = MAX (p->n_taps, 1),
    .run_length = p->n_taps > 1 ? (guint32) p->depth / (guint32) p->n_taps : p->depth,
    .b_pitch = p->b.pitch,
    .ahead_step = p->ahead_step,
    .pitch = p->pitch,
    .accumulates = p->accumulates,
  };

  for (gint64 first = 0; first < p->n_rows; first += tile.n_rows, ahead += p->ahead_step * p->depth)
    {
      gint64 n_computed = tile.n_rows = count_tile_rows (p->n_rows - first, tiles[GSCHED_TILE_ROWS - 1][1] != NULL);

      UNROLLED
      for (gint64 i = 0; i < GSCHED_TILE_ROWS; i++)
        {
          gint64 row = first + MIN (i, tile.n_rows - 1);

          if (p->starts != NULL)
            {
              tile.starts[i] = p->starts + row * p->n_taps;
              continue;
            }
          rows[i] = (const guint8 *) p->a.data + row * p->a.pitch * size;
          tile.starts[i] = &rows[i];
        }
      while (tiles[n_computed][1] == NULL)
        n_computed++;
      multiply_across (p, &tile, first, ahead, tiles[n_computed], size);
    }
}

#define RUNS_CHAINS
#define FOR_EACH_TILE ALL_TILES
#define T float
#include "codegen/cpu/gsched-microkernels.h"
#undef FOR_EACH_TILE
#undef RUNS_CHAINS
#define FOR_EACH_TILE FEW_TILES
#define T double
#include "codegen/cpu/gsched-microkernels.h"
#define T guint32
#include "codegen/cpu/gsched-microkernels.h"
#define T guint64
#include "codegen/cpu/gsched-microkernels.h"

/* The rows that do not exist repeat the last. */
/* clang-format off */
ALWAYS_INLINE void
weigh_tile (const GschedBlockProduct *p, ChainTile tile)
{
  const float *weights = (const float *) p->b.data + tile.column;
  gint64 n_rows = MIN (p->n_rows - tile.row, tile.n_rows);
  float *to = (float *) p->sums + tile.row * p->pitch + tile.column;
  const gconstpointer *starts[GSCHED_TILE_ROWS];
  TileRow sums[GSCHED_TILE_ROWS];

  UNROLLED for (int i = 0; i < tile.n_rows; i++)
    starts[i] = p->starts + (tile.row + MIN (i, n_rows - 1)) * p->n_taps;
  EACH_VECTOR (tile) sums[i][j] = (Floats){ 0 };

  for (gint64 tap = 0; tap < p->n_taps; tap++, weights += p->b.pitch)
    EACH_VECTOR (tile)
      sums[i][j] += load_floats (weights + j * N_FLOATS, tile.n_lanes) *
                    load_floats ((const float *) starts[i][tap] + tile.column + j * N_FLOATS, tile.n_lanes);

  tile.row += p->first_row;
  if (INLINES_CHAIN (n_rows, tile.n_vectors) && p->chain != NULL)
    {
      run_chain_on_tile (p->chain, sums, tile);
      return;
    }

  EACH_VECTOR (tile)
    if (i < n_rows)
      ((Floats *) (to + i * p->pitch))[j] = sums[i][j];
  if (p->chain != NULL)
    run_chain_afterwards (p, to, (GschedChainPart){ tile.row, tile.column, n_rows, tile.n_vectors * tile.n_lanes });
}
/* clang-format on */

void
ISA_SYMBOL (weigh_channels) (const GschedBlockProduct *product)
{
  const GschedBlockProduct p = *product;

  for (gint64 row = 0; row < p.n_rows; row += GSCHED_TILE_ROWS)
    {
      gint64 column = 0;

      for (; column + 2 * N_FLOATS <= p.n_columns; column += 2 * N_FLOATS)
        weigh_tile (&p, (ChainTile){ row, column, GSCHED_TILE_ROWS, 2, N_FLOATS });
      for (; column < p.n_columns; column += N_FLOATS)
        weigh_tile (&p, (ChainTile){ row, column, GSCHED_TILE_ROWS, 1, MIN (p.n_columns - column, N_FLOATS) });
    }
}

const GschedProductLoops *
ISA_SYMBOL (find_product) (GschedScalar type)
{
  /* Integers wrap round, so their signs do not matter. */
  static const GschedProductLoops *const loops[] = {
    [GSCHED_SCALAR_I32] = &loops_guint32, [GSCHED_SCALAR_U32] = &loops_guint32, [GSCHED_SCALAR_I64] = &loops_guint64,
    [GSCHED_SCALAR_U64] = &loops_guint64, [GSCHED_SCALAR_F32] = &loops_float,   [GSCHED_SCALAR_F64] = &loops_double,
  };

  gsched_assert (loops[type] != NULL);
  return loops[type];
}
