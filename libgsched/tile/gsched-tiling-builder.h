/* Makes a tiling from a graph and the user's options.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolve.h"
#include "tile/gsched-tiling.h"

/* A dimension that the user wants cut. */
typedef struct
{
  char *name;
  guint64 length; /* without the overlap; 0 for as long as fits */
} GschedTileLength;

/* The user's options. */
typedef struct
{
  GSCHED_VECTOR (GschedTileLength) dims;
  guint64 overlap;
  guint64 step; /* 0 counts as 1 */
} GschedTileRequest;

/* Chooses the tile, and resolves the graph for it. The caller finishes the compilation. */
GschedTiling *gsched_tiling_new (GschedEngine *engine,
                                 GschedGraphDef *graph,
                                 const GschedCompileRequest *request,
                                 const GschedTileRequest *tiles,
                                 GCancellable *cancellable,
                                 GError **error);
