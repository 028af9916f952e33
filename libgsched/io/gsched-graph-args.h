/* A kernel node's "args" and "samplers" in a graph file, in both directions.
 *
 *   "args": ["x", null, ["a", null, "c"]], "samplers": {"x": {"filter": "nearest"}}
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-builder.h"
#include "io/gsched-json-reader.h"
#include "io/gsched-json-writer.h"

/* Adds a node with the arguments that @object, the node in the file, has. */
GschedNodeDef *gsched_read_kernel_args (
    GschedGraphDef *graph, GschedKernelDef *kernel, const char *name, JsonObject *object, GError **error);
gboolean gsched_read_samplers (GschedNodeDef *node, JsonObject *object, GError **error);

/* Addresses are left out, since they are parameters. */
void gsched_write_kernel_args (GschedJsonWriter *json, const GschedNodeDef *node);
void gsched_write_samplers (GschedJsonWriter *json, const GschedNodeDef *node);
