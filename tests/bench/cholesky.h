/* The Cholesky factorisation of a matrix of square tiles, each in rows. Tile i, j is cell i * N_TILES + j.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#define N_TILES 16
#define TILE 64

typedef double Tile[TILE][TILE];

/* Fills the cells with a symmetric, positive definite matrix. */
void cholesky_fill (gpointer cells);
/* Factors a diagonal tile; solves a tile against that; or subtracts a product. A diagonal tile reads one tile twice. */
void cholesky_step (gpointer out, gconstpointer first, gconstpointer second);
/* Whether some rows of L × Lᵀ give the matrix back. */
gboolean cholesky_is_right (gconstpointer cells);
