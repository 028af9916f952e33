/* Plain tile kernels, the same for every scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "cholesky.h"

#include <math.h>

#define ORDER (N_TILES * TILE)
#define LANES 4

static double
element (guint row, guint column)
{
  return row == column ? ORDER : 1.0 / (1 + (row + column) % 17);
}

static double *
locate (gconstpointer cells, guint row, guint column)
{
  return &((Tile *) cells)[row / TILE * N_TILES + column / TILE][row % TILE][column % TILE];
}

void
cholesky_fill (gpointer cells)
{
  for (guint row = 0; row < ORDER; row++)
    for (guint column = 0; column < (row / TILE + 1) * TILE; column++)
      *locate (cells, row, column) = element (row, column);
}

static double
dot (const double *a, const double *b, guint count)
{
  double sums[LANES] = { 0 };
  guint i = 0;

  for (; i + LANES <= count; i += LANES)
    for (guint lane = 0; lane < LANES; lane++)
      sums[lane] += a[i + lane] * b[i + lane];
  for (; i < count; i++)
    sums[0] += a[i] * b[i];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

void
cholesky_step (gpointer out, gconstpointer first, gconstpointer second)
{
  double (*c)[TILE] = out;
  const double (*a)[TILE] = first != NULL ? first : out, (*b)[TILE] = second;

  for (guint i = 0; i < TILE; i++)
    for (guint j = 0; j < (first != NULL ? TILE : i + 1); j++)
      if (second != NULL)
        c[i][j] -= dot (a[i], b[j], TILE);
      else if (first != NULL || j < i)
        c[i][j] = (c[i][j] - dot (c[i], a[j], j)) / a[j][j];
      else
        c[i][j] = sqrt (c[i][j] - dot (c[i], c[i], j));
}

gboolean
cholesky_is_right (gconstpointer cells)
{
  for (guint row = ORDER - 1; row > TILE; row -= TILE)
    for (guint column = 0; column <= row; column++)
      {
        double sum = 0;

        for (guint k = 0; k <= column; k++)
          sum += *locate (cells, row, k) * *locate (cells, column, k);
        if (!(fabs (sum - element (row, column)) < 1e-9))
          return FALSE;
      }
  return TRUE;
}
