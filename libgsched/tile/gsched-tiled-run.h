/* A tiled run is a loop of executions, one for each tile, behind one execution that stands for the whole:
 *
 *   gate  ->  entry  ->  tile, tile, tile ...  ->  exit  ->  end job  ->  result
 *
 * Only a few tiles have jobs at a time. The end of each starts another, on whichever thread that happens.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-execution.h"
#include "tile/gsched-tiling.h"

/* As gsched_execution_start(). The ports of @request are whole pictures, and @params are those whose data it has. The
 * times of a profiled run are those of its first tile. */
GschedExecution *
gsched_tiled_run_start (GschedTiling *tiling, const GschedRunRequest *request, GschedParams *params, GError **error);
