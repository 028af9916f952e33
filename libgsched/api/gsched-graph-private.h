/* The public graph, tensor and operation, each around its plain struct.
 *
 * A graph's object owns its GschedGraphDef. The object of a tensor or a node is made when a caller first needs it; the
 * graph then holds it for as long as it has that tensor or node, so the caller always gets the same one. Several
 * threads may read one graph, so making the object is safe from any of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-graph.h"
#include "api/gsched-operation.h"
#include "api/gsched-tensor.h"
#include "graph/gsched-graph-def.h"

struct _GschedGraph
{
  GObject parent_instance;
  GschedGraphDef *def;
};

/* Takes over @def. For NULL it gives NULL. */
GschedGraph *gsched_graph_new_take (GschedGraphDef *def);

/* Puts the new @object in the @wrapper field of a tensor or a node, and returns it. If another thread was first, it
 * frees @object and returns that thread's. */
static inline gpointer
gsched_wrapper_publish (gpointer *wrapper, gpointer object)
{
  if (!g_atomic_pointer_compare_and_exchange (wrapper, NULL, object))
    g_object_unref (object);
  return g_atomic_pointer_get (wrapper);
}

/* The object that the graph holds for @def, or NULL for NULL. */
GschedTensor *gsched_tensor_wrap (GschedTensorDef *def);
GschedOperation *gsched_operation_wrap (GschedNodeDef *def);

/* These take NULL and any object, and give NULL for what is not of their class. */
GschedTensorDef *gsched_tensor_get_def (GschedTensor *self);
GschedNodeDef *gsched_operation_get_def (GschedOperation *self);
/* gsched_tensor_get_def() of each, in an array that is to be freed. */
GschedTensorDef **gsched_tensors_get_defs (GschedTensor *const *tensors, gsize count);
