/* Reads an ONNX model as a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"

/* An array that the caller has for one of the model's inputs. */
typedef struct
{
  const char *name;
  const GschedArrayType *type;
  gpointer data; /* for @read_elements */
} GschedOnnxInput;

/* What the model will be compiled for. The loader borrows all of it. */
typedef struct
{
  GHashTable *dimensions; /* name → GschedNumber */
  GSCHED_VECTOR (GschedOnnxInput) inputs;
  /* Adds the elements of an input to @value. It may wait for them, so it is called only for one that decides a shape.
   */
  gboolean (*read_elements) (gpointer data, GschedValue *value, GCancellable *cancellable, GError **error);
} GschedOnnxOptions;

GschedGraphDef *
gsched_onnx_load (GFile *file, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error);
