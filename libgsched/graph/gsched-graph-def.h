/* A graph: tensors, parameters, and nodes that mean what they would do if run one by one in the order added. It is the
 * plain struct behind GschedGraph. gsched-graph-builder.h adds tensors and nodes to it.
 *
 * It has one owner and no lock: one thread changes it at a time, and several may read one that nobody changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"
#include "graph/gsched-node-def.h"
#include "graph/gsched-param-info.h"

/* Of tensors, and of nodes. It keeps every count that is made of them within 32 bits. */
#define GSCHED_MAX_GRAPH_ITEMS (1U << 24)

struct _GschedGraphDef
{
  gpointer wrapper;               /* the public object that owns it, if one does */
  GDestroyNotify release_wrapper; /* for the public object of a tensor or a node that leaves the graph */

  GSCHED_VECTOR (GschedTensorDef *) tensors; /* a view comes after its base */
  GSCHED_VECTOR (GschedNodeDef *) nodes;
  GschedNodeDef *open_block; /* the loop or the condition that new nodes go into, or NULL */
  gboolean is_in_else;       /* of that condition */
  GschedNamedValues params;
  GHashTable *param_infos; /* of those that are described */
  GHashTable *tensors_by_name;
  GHashTable *nodes_by_name;
  GschedAlgebra *algebra;  /* from the first operator on */
  GschedNamedValues fixed; /* the inputs and dimensions of a model that got their values as it was loaded */
  struct _GschedConstantCache *constants;

  /* The names in tensors' known elements, and those among them from which an operator's result has been computed. */
  GHashTable *known_names;
  GHashTable *names_taken_as_lengths;
};

GschedGraphDef *gsched_graph_def_new (void);
void gsched_graph_def_free (GschedGraphDef *graph);
/* Removes what was added last, down to these counts. */
void gsched_graph_def_truncate (GschedGraphDef *graph, guint32 n_tensors, guint32 n_nodes, guint32 n_params);

/* Removes those that are marked, by their indices. What stays must need none of them, but for its "after". */
void gsched_graph_def_filter (GschedGraphDef *graph, const guint8 *drops_tensor, const guint8 *drops_node);

/* Notes that a result was computed on the assumption that @name is a length: whole, and not negative. From then on it
 * cannot become a parameter, and this fails if it is one. A name that some tensor's shape has is always allowed. */
gboolean gsched_graph_def_take_as_length (GschedGraphDef *graph, const char *name, GError **error);

/* Copies @value, which is the default. */
gboolean gsched_graph_def_add_param (GschedGraphDef *graph, const char *name, const GschedValue *value, GError **error);
/* Copies @info, which takes the place of an earlier one. The numbers of the default must be in its range. */
gboolean
gsched_graph_def_set_param_info (GschedGraphDef *graph, const char *name, const GschedParamInfo *info, GError **error);
/* NULL if the parameter has none. */
const GschedParamInfo *gsched_graph_def_get_param_info (const GschedGraphDef *graph, const char *name);

/* The error suggests a similar name. */
GschedTensorDef *gsched_graph_def_find_tensor (const GschedGraphDef *graph, const char *name, GError **error);
GschedNodeDef *gsched_graph_def_find_node (const GschedGraphDef *graph, const char *name, GError **error);
/* @tensor may be NULL. */
gboolean gsched_graph_def_check_owns (const GschedGraphDef *graph, const GschedTensorDef *tensor, GError **error);
/* Fails unless the tensor is the graph's, and may be accessed so. */
gboolean gsched_graph_def_check_argument (const GschedGraphDef *graph, const GschedArgument *arg, GError **error);

/* The same for a node that is in the graph already, and need not be the last. */
gboolean gsched_node_def_check_further_argument (const GschedNodeDef *node, const GschedArgument *arg, GError **error);

/* A copy of @name if @taken lacks it; for NULL, a name such as "stem#3" that it lacks. @what is the kind of thing. */
char *gsched_claim_name (GHashTable *taken, const char *name, const char *stem, const char *what, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedGraphDef, gsched_graph_def_free)
