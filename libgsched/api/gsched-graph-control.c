/* A graph's methods that begin and end loops and conditions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "graph/gsched-control-flow.h"

/* A tensor that g_object_new() made has no struct, and must not pass for one that was left out. */
static gboolean
is_tensor_or_null (GschedTensor *tensor)
{
  return tensor == NULL || gsched_tensor_get_def (tensor) != NULL;
}

/**
 * gsched_graph_begin_repeat:
 * @self: a graph
 * @count: the most rounds to run: a whole number below 2³², or an expression, which follows the graph's parameters
 * @flag: (nullable): a tensor of one element; the loop stops before a round if that is zero
 * @index: (nullable): a `u32` tensor of one element, which gets the number of each round, from 0
 * @name: (nullable): a name for messages
 * @error: return location for an error
 *
 * Begins a loop. The operations that are added until [method@Gsched.Graph.end_repeat] are its body.
 *
 * ```c
 * gsched_graph_begin_repeat (graph, "1000", unconverged, NULL, "solve", &error);
 * gsched_graph_add_kernel (graph, relax, (GschedTensor *[]){ u, unconverged }, 2, NULL, &error);
 * gsched_graph_end_repeat (graph, &error);
 * ```
 *
 * The body uses the graph's own tensors, which keep their values from round to round. It is planned once, whatever the
 * count. A tensor that is first written in a loop that may run no round, and is needed after it, starts as zeros.
 *
 * Loops and conditions nest, up to 32 deep.
 *
 * Returns: (transfer none): the loop
 *
 * Since: 0.2
 */
GschedOperation *
gsched_graph_begin_repeat (
    GschedGraph *self, const char *count, GschedTensor *flag, GschedTensor *index, const char *name, GError **error)
{
  g_auto (GschedValue) rounds = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  if (!is_tensor_or_null (flag) || !is_tensor_or_null (index))
    return gsched_fail_null (error, INVALID, "A tensor of the graph is needed");
  if (count != NULL && !gsched_value_add_text (&rounds, count, error))
    {
      g_prefix_error (error, _ ("Node “%s”: Its count: "),
                      name != NULL && g_utf8_validate (name, -1, NULL) ? name : "repeat");
      return NULL;
    }
  return gsched_operation_wrap (gsched_graph_def_begin_loop (self->def, &rounds, gsched_tensor_get_def (flag),
                                                             gsched_tensor_get_def (index), name, error));
}

/**
 * gsched_graph_end_repeat:
 * @self: a graph
 * @error: return location for an error
 *
 * Ends the loop that [method@Gsched.Graph.begin_repeat] began.
 *
 * Returns: whether the innermost open block was a loop
 *
 * Since: 0.2
 */
gboolean
gsched_graph_end_repeat (GschedGraph *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_end_block (self->def, GSCHED_NODE_LOOP, error);
}

/**
 * gsched_graph_begin_if:
 * @self: a graph
 * @flag: a tensor of one element, which is true unless it is zero
 * @name: (nullable): a name for messages
 * @error: return location for an error
 *
 * Begins a condition. The operations that are added next run only if @flag is true when the condition's turn comes.
 *
 * ```c
 * gsched_graph_begin_if (graph, is_noisy, NULL, &error);
 * gsched_graph_add_kernel (graph, denoise, (GschedTensor *[]){ x, y }, 2, NULL, &error);
 * gsched_graph_begin_else (graph, &error);
 * gsched_graph_add_copy (graph, x, y, NULL, &error);
 * gsched_graph_end_if (graph, &error);
 * ```
 *
 * A temporary that is read later, or an output, must be written by both branches, or before them, or start as zeros.
 * That is checked when the graph is compiled.
 *
 * Returns: (transfer none): the condition
 *
 * Since: 0.2
 */
GschedOperation *
gsched_graph_begin_if (GschedGraph *self, GschedTensor *flag, const char *name, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_operation_wrap (
      gsched_graph_def_begin_condition (self->def, gsched_tensor_get_def (flag), name, error));
}

/**
 * gsched_graph_begin_else:
 * @self: a graph
 * @error: return location for an error
 *
 * Ends the first branch of a condition, and begins the one that runs if its flag is zero. See
 * [method@Gsched.Graph.begin_if].
 *
 * Returns: whether the innermost open block was the first branch of a condition
 *
 * Since: 0.2
 */
gboolean
gsched_graph_begin_else (GschedGraph *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_begin_else (self->def, error);
}

/**
 * gsched_graph_end_if:
 * @self: a graph
 * @error: return location for an error
 *
 * Ends the condition that [method@Gsched.Graph.begin_if] began.
 *
 * Returns: whether the innermost open block was a condition
 *
 * Since: 0.2
 */
gboolean
gsched_graph_end_if (GschedGraph *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_end_block (self->def, GSCHED_NODE_CONDITION, error);
}

/**
 * gsched_graph_resume_if:
 * @self: a graph
 * @condition: a condition that has ended without an “else”, and after which no operation has been added
 * @error: return location for an error
 *
 * Opens a condition again, at its “else”. This is for a language in which each branch is a statement of its own.
 *
 * ```c
 * gsched_graph_end_if (graph, &error);
 * gsched_graph_resume_if (graph, condition, &error);
 * gsched_graph_add_copy (graph, x, y, NULL, &error);
 * gsched_graph_end_if (graph, &error);
 * ```
 *
 * [method@Gsched.Graph.retract_block] then takes back only that branch.
 *
 * Returns: whether the condition could be resumed
 *
 * Since: 0.2
 */
gboolean
gsched_graph_resume_if (GschedGraph *self, GschedOperation *condition, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_resume_condition (self->def, gsched_operation_get_def (condition), error);
}

/**
 * gsched_graph_retract_block:
 * @self: a graph
 * @error: return location for an error
 *
 * Takes back the innermost open loop or condition, with the operations, tensors and parameters that were added since it
 * began.
 *
 * ```c
 * if (add_body (graph, &error))
 *   gsched_graph_end_repeat (graph, &error);
 * else
 *   gsched_graph_retract_block (graph, NULL);
 * ```
 *
 * Returns: whether a block was open
 *
 * Since: 0.2
 */
gboolean
gsched_graph_retract_block (GschedGraph *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_retract_block (self->def, error);
}
