/* How a GPU shares out a product among its workgroups. Splitting and the shader's template both follow it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* A tile goes along the inner index in steps of this length. */
#define GSCHED_TILE_STEP 16

typedef struct
{
  gint64 n_matrices;
  gint64 n_rows;
  gint64 n_columns;
  gint64 depth;    /* the terms of each sum */
  guint sum_bytes; /* of the type that they are summed in */
} GschedProductSize;

typedef enum
{
  GSCHED_PRODUCT_TILED, /* a workgroup computes a square of results, from operands in shared memory */
  GSCHED_PRODUCT_THIN,  /* a square would be mostly empty, so one or more invocations compute a short strip */
} GschedProductPath;

typedef struct
{
  GschedProductPath path;
  guint side;     /* of a square, or the length of a strip, which lies along the product's shorter side */
  gint64 n_tiles; /* the squares or strips of all matrices */
} GschedProductTiling;

/* It is the same if the rows and the columns change places. */
GschedProductTiling gsched_product_choose_tiling (const GschedProductSize *size);
