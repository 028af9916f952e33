/* Chooses the lengths of a tile: those that the user gave, and otherwise the largest that the devices have room for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "tile/gsched-tiling.h"

/* Resolves the graph for the tile that the tiling's axes have now. */
typedef GschedCompilation *(*GschedResolveTileFunc) (gpointer data, GError **error);

/* Cuts each of the tiling's axes. */
gboolean gsched_tile_search (GschedTiling *tiling,
                             const GschedGraphDef *graph,
                             GschedResolveTileFunc resolve,
                             gpointer data,
                             GCancellable *cancellable,
                             GError **error);

/* The bytes of a pool that a run needs for the tiles that are being copied, beyond those of one tile's schedule. */
guint64 gsched_tiling_count_spare_bytes (const GschedTiling *tiling, const GschedCompilation *compilation, guint pool);
/* Whether a tensor is too large for a binding or an image of a GPU that could otherwise be used. */
gboolean gsched_compilation_exceeds_limits (const GschedCompilation *compilation, gboolean counts_software);
