/* The elements of tensors that are known while a graph is built: those of its constants, and the small results that
 * operators compute from them and from shapes. An element is a number, or an expression of named dimensions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-graph-def.h"
#include "ops/gsched-op-call.h"

/* Fills the empty @elements, if they are known at this point of the graph, in every round of the loops around it, and
 * are at most @most. */
gboolean gsched_tensor_def_recall_elements (GschedTensorDef *tensor, guint64 most, GschedValue *elements);
/* The same for elements that the next node needs. If a loop could still change them, it is forbidden to. */
gboolean gsched_tensor_def_rely_on_elements (GschedTensorDef *tensor, guint64 most, GschedValue *elements);
/* Notes what a new node of the operator Constant writes. */
void gsched_node_def_remember_elements (GschedNodeDef *constant);

/* Appends the elements of all results of a call that has succeeded, if they are few and follow from what is known.
 * The first buffers of its IR stand for the @n_args tensors of @args. Its results last, but its IR may have failed. */
gboolean gsched_op_fold (const GschedOpCall *call, const GschedArgument *args, guint n_args, GschedValue *elements);
