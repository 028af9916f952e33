/* The microkernels of products, for each type. This is the one file in which multiply and add may be fused.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-vectors.h"

/* Tiles by their rows and vectors. The smaller serve the edges. Types other than f32 have only a few, which keeps the
 * library small. */
/* clang-format off */
#define FEW_TILES(X) X (6, 1) X (6, 2)
#define NARROW_TILES(X) FEW_TILES (X) X (3, 1) X (3, 2) X (1, 1) X (1, 2)
#if TILE_VECTORS == 4
#define ALL_TILES(X) NARROW_TILES (X) X (6, 3) X (6, 4) X (3, 3) X (3, 4) X (1, 3) X (1, 4)
#else
#define ALL_TILES(X) NARROW_TILES (X)
#endif
/* clang-format on */

/* The other microkernels keep this many vectors of sums, which hides the latency of an addition. */
#define N_SUMS 4

/* The part of a GschedBlockProduct whose sums fit into the registers. */
typedef struct
{
  const gconstpointer
      *starts[GSCHED_TILE_ROWS]; /* by row, and then by tap. A row that does not exist repeats the last */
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
} Tile;

typedef void (*TileFunc) (const Tile *tile);

/* Goes along the rows of @tile, which begin at @sums. @tiles is by the number of vectors, and may end with NULL. */
ALWAYS_INLINE void
multiply_across (const GschedBlockProduct *p, Tile *tile, guint8 *sums, const TileFunc *tiles, const gint64 size)
{
  const gint64 width = VECTOR_BYTES / size;
  gint64 max_vectors = tiles[TILE_VECTORS] != NULL ? TILE_VECTORS : 2;
  gint64 panel_width = p->panel_pitch > 0 ? p->b.pitch : p->n_columns;
  const guint8 *panel = p->b.data;

  for (gint64 first = 0; first < p->n_columns; first += panel_width, panel += p->panel_pitch * size)
    {
      gint64 n_columns = MIN (panel_width, p->n_columns - first);

      tile->ahead = (guintptr) panel + p->ahead;
      for (gint64 column = 0; column < n_columns; column += max_vectors * width)
        {
          tile->b = panel + column * size;
          tile->sums = sums + (first + column) * size;
          tiles[MIN ((n_columns - column + width - 1) / width, max_vectors)](tile);
        }
    }
}

/* @tiles is by the numbers of rows and of vectors, and has NULL for a shape that is not built. */
ALWAYS_INLINE void
multiply_in_tiles (const GschedBlockProduct *p, const TileFunc (*tiles)[TILE_VECTORS + 1], const gint64 size)
{
  gconstpointer rows[GSCHED_TILE_ROWS];
  Tile tile = {
    .n_taps = MAX (p->n_taps, 1),
    .run_length = p->n_taps > 1 ? (guint32) p->depth / (guint32) p->n_taps : p->depth,
    .b_pitch = p->b.pitch,
    .ahead_step = p->ahead_step,
    .pitch = p->pitch,
    .accumulates = p->accumulates,
  };

  for (gint64 first = 0; first < p->n_rows; first += GSCHED_TILE_ROWS)
    {
      gint64 n_computed = tile.n_rows = MIN (p->n_rows - first, GSCHED_TILE_ROWS);

      for (gint64 i = 0; i < GSCHED_TILE_ROWS; i++)
        {
          gint64 row = first + MIN (i, tile.n_rows - 1);

          if (p->starts == NULL)
            rows[i] = (const guint8 *) p->a.data + row * p->a.pitch * size;
          tile.starts[i] = p->starts != NULL ? p->starts + row * p->n_taps : &rows[i];
        }
      while (tiles[n_computed][1] == NULL)
        n_computed++;
      multiply_across (p, &tile, (guint8 *) p->sums + first * p->pitch * size, tiles[n_computed], size);
    }
}

#define FOR_EACH_TILE ALL_TILES
#define T float
#include "codegen/cpu/gsched-microkernels.h"
#undef FOR_EACH_TILE
#define FOR_EACH_TILE FEW_TILES
#define T double
#include "codegen/cpu/gsched-microkernels.h"
#define T guint32
#include "codegen/cpu/gsched-microkernels.h"
#define T guint64
#include "codegen/cpu/gsched-microkernels.h"

/* N_SUMS rows from @row on, of which those that do not exist repeat the last. The last vector has @n_last lanes. */
/* clang-format off */
ALWAYS_INLINE void
weigh_vectors (const GschedBlockProduct *p, gint64 row, gint64 column, const int n_vectors, gint64 n_last)
{
  const float *weights = (const float *) p->b.data + column;
  Floats sums[N_SUMS][2] = { 0 };
  const gconstpointer *starts[N_SUMS];
  float *to[N_SUMS];

  UNROLLED for (int i = 0; i < N_SUMS; i++)
    {
      starts[i] = p->starts + MIN (row + i, p->n_rows - 1) * p->n_taps;
      to[i] = (float *) p->sums + MIN (row + i, p->n_rows - 1) * p->pitch + column;
    }

  for (gint64 tap = 0; tap < p->n_taps; tap++, weights += p->b.pitch)
    UNROLLED for (int j = 0; j < n_vectors; j++)
      {
        Floats weight = load_floats (weights + j * N_FLOATS, n_last);

        UNROLLED for (int i = 0; i < N_SUMS; i++)
          sums[i][j] += weight * load_floats ((const float *) starts[i][tap] + column + j * N_FLOATS, n_last);
      }

  UNROLLED for (int i = 0; i < N_SUMS; i++)
    UNROLLED for (int j = 0; j < n_vectors; j++)
      ((Floats *) to[i])[j] = sums[i][j];
}
/* clang-format on */

void
ISA_SYMBOL (weigh_channels) (const GschedBlockProduct *product)
{
  const GschedBlockProduct p = *product;

  for (gint64 row = 0; row < p.n_rows; row += N_SUMS)
    {
      gint64 column = 0;

      for (; column + 2 * N_FLOATS <= p.n_columns; column += 2 * N_FLOATS)
        weigh_vectors (&p, row, column, 2, N_FLOATS);
      for (; column < p.n_columns; column += N_FLOATS)
        weigh_vectors (&p, row, column, 1, MIN (p.n_columns - column, N_FLOATS));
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
