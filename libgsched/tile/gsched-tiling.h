/* A tiling runs a graph on a picture that is too large for one run. It is a loop around an ordinary compilation, which
 * is made for one tile:
 *
 *   gsched-tile-axis.h        where the tiles lie along one dimension
 *   gsched-tile-ports.h       which axes of the inputs and outputs are cut
 *   gsched-tile-search.h      how large a tile can be
 *   gsched-tiling-builder.h   puts those three together
 *   gsched-tile-memory.h      the memory of one run, and the copies between the pictures and the tiles
 *   gsched-tiled-run.h        the loop
 *
 * A plan holds a reference, and so does each of its runs. One thread fills it, and after that only @last_end_job
 * changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "tile/gsched-tile-axis.h"

/* How many tiles of each cut input and output a device holds: one for the kernels, and one that is being copied. */
#define GSCHED_TILE_SLOTS 2

typedef struct
{
  char *name;
  char *origin_param; /* such as "h_origin"; NULL if the graph lacks it */
  guint64 given_length;
  GschedTileAxis axis;
} GschedTiledDim;

/* One axis of an input or an output. */
typedef struct
{
  guint32 dim;      /* the tiled dimension that cuts it, or GSCHED_NONE */
  guint64 per_step; /* its elements for one step of that dimension: 3 for the length 3 * h with a step of 1 */
} GschedPortAxis;

typedef struct
{
  GschedArrayType type; /* of the whole picture; all zeros for a constant */
  gboolean is_cut;
  GschedPortAxis axes[GSCHED_MAX_RANK];
} GschedTiledPort;

typedef struct
{
  GSCHED_VECTOR (GschedTiledDim) dims; /* tiles follow each other along the last one first */
  guint32 n_tiles;
  GschedCompilation *compilation;        /* of one tile */
  GSCHED_VECTOR (GschedTiledPort) ports; /* by port of its program */

  GschedJob *last_end_job; /* of the latest run, or NULL; under the order lock */
} GschedTiling;

GschedTiling *gsched_tiling_ref (GschedTiling *tiling);
void gsched_tiling_unref (GschedTiling *tiling);
void gsched_tiling_clear_ports (GschedTiling *tiling);

/* Whether each axis has one tile. */
gboolean gsched_tiling_is_whole (const GschedTiling *tiling);
/* Where a tile lies along one of the dimensions. */
GschedTileSpan gsched_tiling_get_span (const GschedTiling *tiling, guint32 tile, guint32 dim);
/* A copy of @error that says where the tile starts, since the elements that a message names count from there. */
GError *gsched_tiling_blame_tile (const GschedTiling *tiling, guint32 tile, const GError *error);
/* A reference to @params as they are for one tile, with its origins. */
GschedParams *gsched_tiling_get_params (const GschedTiling *tiling, GschedParams *params, guint32 tile, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedTiling, gsched_tiling_unref)
