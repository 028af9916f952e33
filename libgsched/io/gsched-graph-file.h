/* The graph file: a graph as JSON, with its shaders and constants beside it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"
#include "io/gsched-json-writer.h"

#define GSCHED_GRAPH_FILE_VERSION 1

/* By GschedRole. */
#define GSCHED_ROLE_NAMES ((const char *const[]){ "temporary", "input", "output", "constant", NULL })

/* How a kernel that was made from GLSL is saved. */
typedef enum
{
  GSCHED_SAVE_GLSL,
  GSCHED_SAVE_SPIRV,
} GschedShaderForm;

/* Paths are relative to @folder, or to the current folder if that is NULL. */
GschedGraphDef *gsched_graph_file_read (GBytes *text, GFile *folder, GCancellable *cancellable, GError **error);
gboolean gsched_graph_file_write (
    GschedGraphDef *graph, GFile *file, GschedShaderForm form, GCancellable *cancellable, GError **error);
/* Writes the keys "min", "max", "label" and "description" that @info has, into the open object. */
void gsched_json_put_param_info (GschedJsonWriter *json, const GschedParamInfo *info);
