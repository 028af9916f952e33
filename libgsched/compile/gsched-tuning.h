/* Tuning comes before a compilation at the greatest effort. It times the code generator's candidates for a graph's
 * kernels on a GPU, and adds the fastest to that GPU's choices (kernel/gsched-choices.h). Compiling only reads those.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolve.h"

/* It does nothing for a lesser effort or a described machine, and fails only if it is cancelled. What cannot be timed
 * keeps its default, and the faults of a graph are left for its compilation to report. */
gboolean gsched_tune (GschedEngine *engine, GschedGraphDef *graph, const GschedCompileRequest *request, GError **error);
