/* Finds the axes along which a tiling cuts each input and output, and refuses a graph whose tiles could not be joined.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "tile/gsched-tiling.h"

/* Replaces the tiling's ports. @compilation is @graph resolved for the tile that the tiling's axes have now. */
gboolean gsched_tiling_find_ports (GschedTiling *tiling,
                                   const GschedGraphDef *graph,
                                   const GschedCompilation *compilation,
                                   GError **error);
