/* A lone shader as a filter's graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"

/* The images that the shader only reads become inputs, and the one that it writes the output. All have one size. Each
 * number among its parameters becomes a parameter of the graph, which starts at zero. */
GschedGraph *gsched_graph_load_shader (GFile *file, gboolean is_spirv, GCancellable *cancellable, GError **error);
