/* How a GPU shares out a product among its workgroups. Splitting and the shader's template both follow it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"

/* The shortest step in which a tile goes along the inner index. */
#define GSCHED_TILE_STEP 16
#define GSCHED_MAX_PRODUCT_TILINGS 4

typedef struct
{
  gint64 n_matrices;
  gint64 n_rows;
  gint64 n_columns;
  gint64 depth;              /* the terms of each sum */
  guint sum_bytes;           /* of the type that they are summed in */
  gboolean multiplies_f16;   /* both operands are */
  gboolean has_narrow_loads; /* an operand is known to be read element by element, which takes more registers */
} GschedProductSize;

typedef enum
{
  GSCHED_PRODUCT_MATRICES, /* a workgroup computes a tile from shared memory, each subgroup a block by matrices */
  GSCHED_PRODUCT_TILED,    /* the same, but each invocation has a block */
  GSCHED_PRODUCT_THIN,     /* a tile would be mostly empty, so one or more invocations compute a short strip */
} GschedProductPath;

typedef struct
{
  GschedProductPath path;
  gint64 n_tiles; /* or strips, of all matrices */
  guint side;     /* the length of a strip, which lies along the product's shorter side */

  /* These are not for strips. All but @has_gaps are powers of two. */
  guint rows, columns;
  guint block_rows, block_columns;
  guint workgroup;   /* its invocations */
  guint step;        /* the inner indices that are in shared memory at once */
  guint n_slices;    /* of a step, each of which has its own invocations */
  guint n_buffers;   /* with two, a step needs only one barrier */
  gboolean has_gaps; /* 16 bytes follow each line in shared memory, so that a column lies in different banks */
} GschedProductTiling;

/* Lists those that the target can run, the one expected to be fastest first, and returns their number, which is not 0.
 */
guint gsched_product_list_tilings (const GschedProductSize *size,
                                   const GschedTarget *target,
                                   GschedProductTiling tilings[GSCHED_MAX_PRODUCT_TILINGS]);
/* The first of them. */
GschedProductTiling gsched_product_choose_tiling (const GschedProductSize *size, const GschedTarget *target);
/* For a product that has tiles: into how many it is best cut along its inner axes, of which the first has that
 * length. */
gint64 gsched_product_count_parts (const GschedProductSize *size, const GschedTarget *target, gint64 first_length);
