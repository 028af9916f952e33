/* Begins and ends loops and conditions, and checks the tensors that control them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-control-flow.h"

#include "graph/gsched-graph-builder.h"

static const char *
name_kind (GschedNodeKind kind)
{
  return kind == GSCHED_NODE_LOOP ? "loop" : "condition";
}

gboolean
gsched_value_to_rounds (const GschedValue *count, const GschedScope *scope, guint64 *rounds, GError **error)
{
  if (count->len != 1)
    return gsched_fail (error, INVALID, "Its count is one number, and %u were given", count->len);
  if (!gsched_value_to_counts (count, scope, rounds, error))
    return gsched_fail_in (error, "Its count: ");
  if (*rounds > GSCHED_MAX_ROUNDS)
    return gsched_fail (error, INVALID, "Its count is %" PRIu64 ", and a loop has at most %u rounds", *rounds,
                        GSCHED_MAX_ROUNDS);
  return TRUE;
}

static gboolean
check_count (const GschedValue *count, GError **error)
{
  guint64 rounds;

  if (count->len == 0)
    return gsched_fail (error, INVALID, "A loop needs a count, which bounds its rounds");
  if (count->len == 1 && gsched_value_has_names (count))
    return TRUE;
  return gsched_value_to_rounds (count, &GSCHED_EMPTY_SCOPE, &rounds, error);
}

static gboolean
check_flag (const GschedTensorDef *flag, guint64 n_elements, GError **error)
{
  if (flag->dtype->bits < 8)
    return gsched_fail (error, INVALID, "Its flag “%s” is %s, and must have a type of whole bytes", flag->name,
                        flag->dtype->name);
  if (n_elements != 1 && n_elements != GSCHED_UNKNOWN_COUNT)
    return gsched_fail (error, INVALID, "Its flag “%s” has %" PRIu64 " elements, and must have one", flag->name,
                        n_elements);
  return TRUE;
}

static gboolean
check_round (const GschedTensorDef *round, guint64 n_elements, GError **error)
{
  if (round->dtype != gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 32))
    return gsched_fail (error, INVALID, "Its index “%s” is %s, and must be u32", round->name, round->dtype->name);
  if (n_elements != 1 && n_elements != GSCHED_UNKNOWN_COUNT)
    return gsched_fail (error, INVALID, "Its index “%s” has %" PRIu64 " elements, and must have one", round->name,
                        n_elements);
  return TRUE;
}

static gboolean
check_size_from (const GschedTensorDef *count, guint64 n_elements, GError **error)
{
  if (!gsched_check_size_from (count->dtype, n_elements == GSCHED_UNKNOWN_COUNT ? 1 : n_elements, error))
    return gsched_fail_in (error, "Its size comes from “%s”, which ", count->name);
  return TRUE;
}

gboolean
gsched_node_def_check_controls (const GschedNodeDef *node,
                                GschedCountElementsFunc count_elements,
                                gconstpointer data,
                                GError **error)
{
  if (node->flag != NULL && !check_flag (node->flag, count_elements (node->flag, data), error))
    return FALSE;
  if (node->round != NULL && !check_round (node->round, count_elements (node->round, data), error))
    return FALSE;
  return node->size_from == NULL || check_size_from (node->size_from, count_elements (node->size_from, data), error);
}

/* As far as that is known before the graph is compiled. */
static guint64
count_declared_elements (const GschedTensorDef *tensor, gconstpointer unused)
{
  g_auto (GschedArrayType) type = { 0 };

  if (gsched_value_has_names (&tensor->shape) ||
      !gsched_value_to_type (&tensor->shape, tensor->dtype, &GSCHED_EMPTY_SCOPE, &type, NULL))
    return GSCHED_UNKNOWN_COUNT;
  return type.n_elements;
}

gboolean
gsched_node_def_set_size_from (GschedNodeDef *node, GschedTensorDef *count, GError **error)
{
  if (node->kind != GSCHED_NODE_KERNEL)
    return gsched_fail (error, INVALID, "Only a kernel has a size");
  if (count != NULL && (!gsched_graph_def_check_owns (node->graph, count, error) ||
                        !check_size_from (count, count_declared_elements (count, NULL), error)))
    return FALSE;

  node->size_from = count;
  return TRUE;
}

gboolean
gsched_graph_def_open_block (GschedGraphDef *graph, GschedNodeDef *block, GError **error)
{
  guint depth = 1;

  gsched_assert (block->index + 1 == graph->nodes.len && block->parent == graph->open_block);

  for (const GschedNodeDef *around = block->parent; around != NULL; around = around->parent)
    depth++;
  if (depth > GSCHED_MAX_NESTING)
    return gsched_fail (error, UNSUPPORTED, "Loops and conditions nest at most %d deep", GSCHED_MAX_NESTING);
  GSCHED_EACH_TENSOR_USE (use, block)
    if (!gsched_graph_def_check_argument (graph, &use, error))
      return FALSE;
  if (!gsched_node_def_check_controls (block, count_declared_elements, NULL, error))
    return FALSE;

  if (block->round != NULL)
    block->round->root->is_known = FALSE;
  block->n_earlier_tensors = graph->tensors.len;
  block->n_earlier_nodes = block->index;
  block->n_earlier_params = graph->params.len;
  graph->open_block = block;
  graph->is_in_else = FALSE;
  return TRUE;
}

GschedNodeDef *
gsched_graph_def_begin_loop (GschedGraphDef *graph,
                             const GschedValue *count,
                             GschedTensorDef *flag,
                             GschedTensorDef *round,
                             const char *name,
                             GError **error)
{
  GschedNodeDef *loop = gsched_graph_def_add_node (graph, name, "repeat", GSCHED_NODE_LOOP, NULL, 0, error);

  if (loop == NULL)
    return NULL;
  gsched_value_copy (&loop->value, count);
  loop->flag = flag;
  loop->round = round;
  if (!check_count (count, error) || !gsched_graph_def_open_block (graph, loop, error))
    return gsched_refuse_node (loop, error);
  return loop;
}

GschedNodeDef *
gsched_graph_def_begin_condition (GschedGraphDef *graph, GschedTensorDef *flag, const char *name, GError **error)
{
  GschedNodeDef *condition = gsched_graph_def_add_node (graph, name, "if", GSCHED_NODE_CONDITION, NULL, 0, error);

  if (condition == NULL)
    return NULL;
  condition->flag = flag;
  if (!gsched_graph_def_check_owns (graph, flag, error) || !gsched_graph_def_open_block (graph, condition, error))
    return gsched_refuse_node (condition, error);
  return condition;
}

/* What the open block has written so far may not have been written at all, as seen from what comes next. */
static void
forget_known_elements (const GschedGraphDef *graph)
{
  for (guint32 index = graph->open_block->index + 1; index < graph->nodes.len; index++)
    GSCHED_EACH (arg, &graph->nodes.data[index]->args)
      if (arg->access & GSCHED_ACCESS_WRITE)
        arg->tensor->root->is_known = FALSE;
}

static gboolean
check_open (const GschedGraphDef *graph, GschedNodeKind kind, GError **error)
{
  const GschedNodeDef *block = graph->open_block;

  if (block == NULL)
    return gsched_fail (error, INVALID, "No %s is open", name_kind (kind));
  if (block->kind != kind)
    return gsched_fail (error, INVALID, "Node “%s”: It is the innermost open block, and is a %s, not a %s", block->name,
                        name_kind (block->kind), name_kind (kind));
  return TRUE;
}

static void
enter_else (GschedGraphDef *graph)
{
  forget_known_elements (graph);
  graph->is_in_else = TRUE;
}

static void
leave_block (GschedGraphDef *graph)
{
  forget_known_elements (graph);
  graph->is_in_else = graph->open_block->is_in_else;
  graph->open_block = graph->open_block->parent;
}

gboolean
gsched_graph_def_begin_else (GschedGraphDef *graph, GError **error)
{
  if (!check_open (graph, GSCHED_NODE_CONDITION, error))
    return FALSE;
  if (graph->is_in_else)
    return gsched_fail (error, INVALID, "Node “%s”: Its “else” has begun already", graph->open_block->name);

  enter_else (graph);
  return TRUE;
}

gboolean
gsched_graph_def_resume_condition (GschedGraphDef *graph, GschedNodeDef *condition, GError **error)
{
  const GschedNodeDef *last;

  if (condition == NULL || condition->graph != graph || condition->kind != GSCHED_NODE_CONDITION)
    return gsched_fail (error, INVALID, "A condition of the graph is needed");

  /* The graph's last node, or the block around that which is directly in the condition. */
  last = *gsched_vector_last (&graph->nodes);
  while (last != NULL && last != condition && last->parent != condition)
    last = last->parent;
  if (last == NULL || condition->parent != graph->open_block || condition->is_in_else != graph->is_in_else)
    return gsched_fail (error, INVALID, "Node “%s”: Its “else” must directly follow its end", condition->name);
  if (last != condition && last->is_in_else)
    return gsched_fail (error, INVALID, "Node “%s”: It has an “else” already", condition->name);

  condition->n_earlier_tensors = graph->tensors.len;
  condition->n_earlier_nodes = graph->nodes.len;
  condition->n_earlier_params = graph->params.len;
  graph->open_block = condition;
  graph->is_in_else = TRUE;
  return TRUE;
}

gboolean
gsched_graph_def_end_block (GschedGraphDef *graph, GschedNodeKind kind, GError **error)
{
  if (!check_open (graph, kind, error))
    return FALSE;

  leave_block (graph);
  return TRUE;
}

void
gsched_graph_def_return_to (GschedGraphDef *graph, const GschedNodeDef *block, gboolean is_in_else)
{
  while (graph->open_block != block)
    leave_block (graph);
  if (is_in_else && !graph->is_in_else)
    enter_else (graph);

  gsched_assert (!graph->is_in_else == !is_in_else);
}

gboolean
gsched_graph_def_retract_block (GschedGraphDef *graph, GError **error)
{
  const GschedNodeDef *block = graph->open_block;
  guint32 n_tensors;
  guint32 n_nodes;

  if (block == NULL)
    return gsched_fail (error, INVALID, "No loop or condition is open");

  /* Some may have been taken back since it began. New tensors stay if an earlier node has been given one. */
  n_nodes = MIN (block->n_earlier_nodes, graph->nodes.len);
  n_tensors = MIN (block->n_earlier_tensors, graph->tensors.len);
  if (gsched_graph_def_find_user (graph, n_nodes, n_tensors) != NULL)
    n_tensors = graph->tensors.len;

  leave_block (graph);
  gsched_graph_def_truncate (graph, n_tensors, n_nodes, block->n_earlier_params);

  /* A loop that takes its place must not inherit what its nodes assumed. */
  GSCHED_EACH (tensor, &graph->tensors)
    if ((*tensor)->assumed_at >= n_nodes && n_nodes > 0)
      (*tensor)->assumed_at = n_nodes - 1;
  return TRUE;
}

gboolean
gsched_graph_def_check_closed (const GschedGraphDef *graph, GError **error)
{
  if (graph->open_block != NULL)
    return gsched_fail (error, INVALID, "Node “%s”: This %s has begun and not ended", graph->open_block->name,
                        name_kind (graph->open_block->kind));
  return TRUE;
}
