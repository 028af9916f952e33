/* Adds a standard operator to a graph as a node. One whose small results are known already becomes a Constant. A call
 * that fails leaves the graph as it was.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-known-elements.h"

typedef struct
{
  const GschedOpType *type;
  GschedTensorDef *const *args;
  gsize n_args;
  const GschedNamedValues *attributes; /* from gsched_op_set_attribute() */
  const char *const *results;
  const char *name;
  gboolean may_split; /* it may become a Constant for each result */
} GschedOpRequest;

GschedNodeDef *gsched_graph_def_add_operator (GschedGraphDef *graph, const GschedOpRequest *request, GError **error);

/* The same for an operator by its name, with attributes such as "strides=2,2", which may be NULL. @request has no type
 * and no attributes. */
GschedNodeDef *gsched_graph_def_parse_operator (
    GschedGraphDef *graph, const char *op, const char *const *attributes, GschedOpRequest request, GError **error);
/* Adds an output that receives what @tensor holds at this point. */
GschedTensorDef *
gsched_graph_def_expose (GschedGraphDef *graph, const char *name, GschedTensorDef *tensor, GError **error);

/* Adds a buffer that stands for @tensor, and reads all of it. Named lengths stay named. */
GschedIrValue *gsched_ir_read_tensor (GschedIr *ir, const GschedTensorDef *tensor);
