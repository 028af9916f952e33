/* What the paths of a product share. They know its two sides as "down" and "across", and neighbouring invocations have
 * neighbouring results across. Those sides are the rows and the columns, or the reverse if it IS_TRANSPOSED.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if IS_TRANSPOSED
#define N_DOWN N_COLUMN
#define N_ACROSS N_ROW
#define down_place column_place
#define across_place row_place
#define down_operand operand1
#define across_operand operand0
#else
#define N_DOWN N_ROW
#define N_ACROSS N_COLUMN
#define down_place row_place
#define across_place column_place
#define down_operand operand0
#define across_operand operand1
#endif

/* A rectangle or a strip of results. */
struct Tile
{
  Place matrix;
  int down; /* among the matrix's tiles */
  int across;
};

Tile
find_tile (int index)
{
  int line = quotient (index, TILES_ACROSS);
  int matrix = quotient (line, TILES_DOWN);

  return Tile (outer_place (matrix), line - matrix * TILES_DOWN.value, index - line * TILES_ACROSS.value);
}

/* Indices past the end repeat the last, so that loads need no test. Their results are not stored. */
Place
clamped_down_place (int index)
{
  return down_place (min (index, N_DOWN - 1));
}
