/* Runs a chain on a few vectors at a time, which stay in registers from its first link to its last. Its results are
 * those of the interpreter, bit for bit.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops-vectors.h"

/* clang-format off */
#define EACH_ROW(i) UNROLLED for (int (i) = 0; (i) < n_rows; (i)++)

ALWAYS_INLINE void
run_link (const GschedChainLink *link, Floats *x, gint64 row, gint64 column, const int n_rows, gint64 n_lanes)
{
  const float *from = link->operand + row * link->pitch;
  Floats y[GSCHED_TILE_ROWS];

  if (link->is_broadcast)
    EACH_ROW (i) y[i] = repeat_float (from[i * link->pitch]);
  else
    EACH_ROW (i) y[i] = load_floats (from + i * link->pitch + column, n_lanes);

  switch (link->kind)
    {
    case GSCHED_LINK_ADD:
      EACH_ROW (i) x[i] += y[i];
      break;
    case GSCHED_LINK_SUB:
      EACH_ROW (i) x[i] -= y[i];
      break;
    case GSCHED_LINK_DIV:
      EACH_ROW (i) x[i] /= y[i];
      break;
    case GSCHED_LINK_MUL:
      EACH_ROW (i) x[i] *= y[i];
      break;
    case GSCHED_LINK_MIN:
      EACH_ROW (i) x[i] = CHOOSE_IF_AT_MOST (y[i], x[i], y[i], x[i]);
      break;
    case GSCHED_LINK_MAX:
      EACH_ROW (i) x[i] = CHOOSE_IF_AT_MOST (x[i], y[i], y[i], x[i]);
      break;
    case GSCHED_LINK_LEAK:
    default:
      EACH_ROW (i) x[i] = CHOOSE_IF_LESS (x[i], (Floats){ 0 }, x[i] * y[i], x[i]);
    }
}

/* @sums begins at @row. */
ALWAYS_INLINE void
run_vectors (const GschedChain *chain, GschedMatrix sums, gint64 row, gint64 column, const int n_rows, gint64 n_lanes)
{
  gint64 pitch = chain->pitch;
  float *to = chain->results + row * pitch + column;
  Floats x[GSCHED_TILE_ROWS];

  EACH_ROW (i) x[i] = load_floats ((const float *) sums.data + i * sums.pitch + column, n_lanes);
  for (const GschedChainLink *link = chain->links; link < chain->links + chain->n_links; link++)
    run_link (link, x, row, column, n_rows, n_lanes);
  EACH_ROW (i) store_floats (to + i * pitch, x[i], n_lanes);
}
/* clang-format on */

ALWAYS_INLINE void
run_rows (const GschedChain *chain, GschedMatrix sums, gint64 row, const int n_rows, gint64 n_columns)
{
  gint64 column = 0;

  for (; column + N_FLOATS <= n_columns; column += N_FLOATS)
    run_vectors (chain, sums, row, column, n_rows, N_FLOATS);
  if (column < n_columns)
    run_vectors (chain, sums, row, column, n_rows, n_columns % N_FLOATS);
}

void
ISA_SYMBOL (run_chain) (const GschedChain *chain, GschedMatrix sums, gint64 first_row, gint64 n_rows, gint64 n_columns)
{
  gint64 past_row = first_row + n_rows;
  gint64 row = first_row;

  for (; row + GSCHED_TILE_ROWS <= past_row; row += GSCHED_TILE_ROWS)
    {
      run_rows (chain, sums, row, GSCHED_TILE_ROWS, n_columns);
      sums.data = (const float *) sums.data + GSCHED_TILE_ROWS * sums.pitch;
    }
  for (; row < past_row; row++)
    {
      run_rows (chain, sums, row, 1, n_columns);
      sums.data = (const float *) sums.data + sums.pitch;
    }
}
