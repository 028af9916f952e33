/* The graph file: a graph as JSON, with its shaders and constants beside it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

#define GSCHED_GRAPH_FILE_VERSION 1

/* By GschedRole. */
#define GSCHED_ROLE_NAMES ((const char *const[]){ "temporary", "input", "output", "constant", NULL })

/* Paths are relative to @folder, or to the current folder if that is NULL. */
GschedGraphDef *gsched_graph_file_read (GBytes *text, GFile *folder, GCancellable *cancellable, GError **error);
gboolean gsched_graph_file_write (GschedGraphDef *graph, GFile *file, GCancellable *cancellable, GError **error);
