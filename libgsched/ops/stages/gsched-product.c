/* Products and convolutions on the CPU, in tiles of the result. A tile of a convolution first lays its windows out as a
 * matrix.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage-cpu.h"

/* With these a tile's windows and sums fit the second-level cache, and BLAS spends little on packing them. */
#define MAX_TILE_COLUMNS 384
#define MAX_TILE_ROWS 512
#define MIN_TILE_ROWS 32
#define PANEL_DEPTH 384

typedef struct
{
  gint64 rows;
  gint64 columns;
  gint64 n_down;
  gint64 n_across;
} Tiling;

static Tiling
choose_tiling (const GschedStage *stage)
{
  const GschedProduct *product = &stage->head.product;
  gint64 n_across = gsched_divide_up (product->n, MAX_TILE_COLUMNS);
  gint64 n_down = gsched_divide_up (MAX (stage->n_workers, 1), product->splits * product->batches * n_across);
  gint64 rows = gsched_divide_up (product->m, MAX (n_down, (gint64) gsched_divide_up (product->m, MAX_TILE_ROWS)));
  gint64 columns = gsched_divide_up (product->n, n_across);

  rows = MIN (MAX (rows, MIN_TILE_ROWS), product->m);
  return (Tiling){ rows, columns, gsched_divide_up (product->m, rows), gsched_divide_up (product->n, columns) };
}

gint64
gsched_product_count_tiles (const GschedStage *stage)
{
  Tiling tiling = choose_tiling (stage);

  return stage->head.product.splits * stage->head.product.batches * tiling.n_down * tiling.n_across;
}

/* The place in the input that a tap reads for a place in the output, or -1. */
static inline gint64
find_input (const GschedHead *head, guint axis, gint64 place, gint64 tap)
{
  const GschedWindow *window = &head->window;
  gint64 shift = tap * window->dilation[axis] - window->pad[axis], input = place * window->stride[axis] + shift;

  if (head->flags & GSCHED_HEAD_TRANSPOSES)
    input = (place - shift) % window->stride[axis] == 0 ? (place - shift) / window->stride[axis] : -1;
  return input >= 0 && input < window->input[axis] ? input : -1;
}

static void
copy_line (const GschedHead *head, const float *restrict line, gint64 tap, gint64 x, gint64 count, float *restrict to)
{
  const GschedWindow *window = &head->window;
  gint64 first = 0, past = count, start = x * window->stride[2] + tap * window->dilation[2] - window->pad[2];

  if (head->flags & GSCHED_HEAD_TRANSPOSES)
    {
      for (gint64 i = 0, input; i < count; i++)
        to[i] = (input = find_input (head, 2, x + i, tap)) >= 0 ? line[input] : 0;
      return;
    }
  while (first < past && find_input (head, 2, x + first, tap) < 0)
    to[first++] = 0;
  while (first < past && find_input (head, 2, x + past - 1, tap) < 0)
    to[--past] = 0;
  if (window->stride[2] == 1)
    for (gint64 i = first; i < past; i++)
      to[i] = line[start + i];
  else
    for (gint64 i = first; i < past; i++)
      to[i] = line[start + i * window->stride[2]];
}

/* Row @k of the windows' matrix, from @column on. */
static void
lay_out_row (const GschedHead *head, const float *channels, gint64 k, gint64 column, gint64 count, float *to)
{
  const GschedWindow *window = &head->window;
  gint64 tap = k % gsched_volume (window->kernel),
         taps[] = { tap / window->kernel[2] / window->kernel[1], tap / window->kernel[2] % window->kernel[1],
                    tap % window->kernel[2] };
  const float *image = channels + k / gsched_volume (window->kernel) * gsched_volume (window->input);
  gint64 x = column % window->output[2], y = column / window->output[2] % window->output[1],
         z = column / window->output[2] / window->output[1];

  for (gint64 done = 0; done < count; x = 0)
    {
      gint64 length = MIN (count - done, window->output[2] - x), plane = find_input (head, 0, z, taps[0]),
             row = find_input (head, 1, y, taps[1]);

      if (plane < 0 || row < 0)
        memset (to + done, 0, length * sizeof *to);
      else
        copy_line (head, image + (plane * window->input[1] + row) * window->input[2], taps[2], x, length, to + done);
      done += length;
      y = y + 1 < window->output[1] ? y + 1 : 0;
      z += y == 0;
    }
}

typedef struct
{
  gint64 matrix; /* among the splits and batches */
  gint64 row;
  gint64 column;
  gint64 rows;
  gint64 columns;
} Tile;

static void
sum_tile (const GschedHead *head, gpointer const *args, Tile tile, float *panel, float *sums)
{
  const GschedProduct *product = &head->product;
  gint64 batch = tile.matrix % product->batches, first = tile.matrix / product->batches * product->depth,
         past = MIN (first + product->depth, product->k);

  memset (sums, 0, tile.rows * tile.columns * sizeof *sums);
  for (gint64 k = first; k < past; k += PANEL_DEPTH)
    {
      const float *a = (const float *) args[0] + gsched_walk_locate (&product->a_batches, batch),
                  *b = (const float *) args[1] + gsched_walk_locate (&product->b_batches, batch);
      GschedMatrix left = { a + tile.row * product->a_strides[0] + k * product->a_strides[1], product->a_strides[0],
                            product->a_strides[1] };
      GschedMatrix right = { panel, tile.columns, 1 };
      gint64 depth = MIN (past - k, PANEL_DEPTH);

      if (head->flags & GSCHED_HEAD_CONVOLVES)
        for (gint64 i = 0; i < depth; i++)
          lay_out_row (head, b, k + i, tile.column, tile.columns, panel + i * tile.columns);
      else
        right = (GschedMatrix){ b + k * product->b_strides[0] + tile.column * product->b_strides[1],
                                product->b_strides[0], product->b_strides[1] };
      gsched_multiply_matrices (tile.rows, tile.columns, depth, left, right, sums);
    }
}

void
gsched_product_run (
    const GschedStage *stage, gpointer const *args, gint64 first_tile, gint64 past_tile, GschedInterpreter *interpreter)
{
  const GschedProduct *product = &stage->head.product;
  Tiling tiling = choose_tiling (stage);
  g_autofree float *sums = g_new (float, (tiling.rows + MIN (product->depth, PANEL_DEPTH)) * tiling.columns);

  for (gint64 index = first_tile; index < past_tile; index++)
    {
      Tile tile = { index / tiling.n_down / tiling.n_across, index % tiling.n_down * tiling.rows,
                    index / tiling.n_down % tiling.n_across * tiling.columns };
      gint64 first = (tile.matrix * product->m + tile.row) * product->n + tile.column;

      tile.rows = MIN (tiling.rows, product->m - tile.row);
      tile.columns = MIN (tiling.columns, product->n - tile.column);
      sum_tile (&stage->head, args, tile, sums + tiling.rows * tiling.columns, sums);
      if (tile.columns == product->n)
        gsched_interpreter_run (interpreter, first, tile.rows * tile.columns, sums);
      else
        for (gint64 row = 0; row < tile.rows; row++)
          gsched_interpreter_run (interpreter, first + row * product->n, tile.columns, sums + row * tile.columns);
    }
}
