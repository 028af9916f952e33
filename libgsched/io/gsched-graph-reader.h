/* What the parts of the reader of graph files share. gsched-graph-file.h has its entry point.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-builder.h"
#include "io/gsched-json-reader.h"

/* The keys of one kind of node, and those that every node but a block may have. */
#define GSCHED_NODE_KEYS(...) GSCHED_STRINGS (__VA_ARGS__, "name", "device", "after", "cost_us")

typedef struct
{
  GschedGraphDef *graph;
  GFile *folder;
  GCancellable *cancellable;
  GHashTable *kernels; /* a name in the file → its GschedKernelDef */
  JsonObject *tensors;
  GschedNodeDef *current; /* the node that is being read */
} GschedGraphReader;

/* gsched-param-reader.c. @top is the file's top object. */
gboolean gsched_read_params (GschedGraphDef *graph, JsonObject *top, GError **error);

/* gsched-node-reader.c. @nodes may be NULL. */
gboolean gsched_read_nodes (GschedGraphReader *reader, JsonArray *nodes, GError **error);

/* gsched-block-reader.c. The first two add a block and leave it open, and the third reads its nodes and ends it. */
gboolean gsched_read_loop (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error);
gboolean gsched_read_condition (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error);
gboolean gsched_read_block_nodes (GschedGraphReader *reader, JsonObject *object, GError **error);
/* For the current node, a kernel. */
gboolean gsched_read_size_from (GschedGraphReader *reader, JsonObject *object, GError **error);
