/* Adds an If: as the branch that it takes where its flag is known, and otherwise as a condition.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-builder.h"

#include "graph/gsched-control-flow.h"

static void
add_branch (GschedOnnxBuilder *self, const GschedOnnxNode *node, const GschedOnnxGraph *branch)
{
  gsched_onnx_add_nodes (self, branch);
  for (guint i = 0; i < node->outputs.len; i++)
    node->outputs.data[i]->tensor = branch->outputs.data[i]->tensor;
}

/* Each result is a tensor that both branches write. */
static void
add_condition (GschedOnnxBuilder *self, const GschedOnnxNode *node, GschedTensorDef *flag)
{
  GschedOnnxValue *const *results = node->outputs.data;

  gsched_graph_def_begin_condition (self->graph, flag, gsched_onnx_name_node (self, node), &self->error);
  gsched_onnx_add_nodes (self, &node->bodies[0]);
  for (guint i = 0; i < node->outputs.len; i++)
    if (results[i]->is_used)
      results[i]->tensor = gsched_onnx_add_variable (self, results[i], node->bodies[0].outputs.data[i]->tensor);
  if (self->error != NULL || !gsched_graph_def_begin_else (self->graph, &self->error))
    return;

  gsched_onnx_add_nodes (self, &node->bodies[1]);
  for (guint i = 0; i < node->outputs.len; i++)
    if (results[i]->is_used)
      gsched_onnx_assign (self, results[i]->tensor, node->bodies[1].outputs.data[i]->tensor, "Its branches give");
  if (self->error == NULL)
    gsched_graph_def_end_block (self->graph, GSCHED_NODE_CONDITION, &self->error);
}

static gboolean
has_loop (const GschedOnnxNode *node)
{
  for (guint branch = 0; branch < 2; branch++)
    GSCHED_EACH (inner, &node->bodies[branch].nodes)
      if (has_loop (*inner))
        return TRUE;
  return node->kind == GSCHED_ONNX_LOOP;
}

/* Whether the data decides a length in one of its branches. A loop might not end in the branch that is not taken. */
static gboolean
needs_both_branches (const GschedOnnxNode *node)
{
  static const char *const finders[] = { "Compress", "NonMaxSuppression", "NonZero", "Unique", NULL };
  gboolean finds_length = FALSE;

  for (guint branch = 0; branch < 2; branch++)
    GSCHED_EACH (inner, &node->bodies[branch].nodes)
      {
        if ((*inner)->kind == GSCHED_ONNX_OPERATOR)
          finds_length |= g_strv_contains (finders, (*inner)->type->name);
        if ((*inner)->kind == GSCHED_ONNX_IF)
          finds_length |= needs_both_branches (*inner);
      }
  return finds_length && !has_loop (node);
}

/* A copy of the scalar @flag for each row of @rows. */
static GschedTensorDef *
repeat_for_rows (GschedOnnxBuilder *self, GschedTensorDef *flag, GschedTensorDef *rows)
{
  return gsched_onnx_apply (self, "Expand", "", flag, gsched_onnx_apply (self, "Shape", "end=1", rows));
}

/* The two may differ in the length of their first axis. */
static GschedTensorDef *
select_result (
    GschedOnnxBuilder *self, const char *name, GschedTensorDef *flag, GschedTensorDef *then, GschedTensorDef *otherwise)
{
  GschedTensorDef *rows, *keeps_then, *keeps_otherwise, *keeps;

  if (then->shape.len == 0 && otherwise->shape.len == 0)
    return gsched_onnx_add_formula (self, name, "Where", "", GSCHED_ONNX_ARGS (flag, then, otherwise));

  rows = gsched_onnx_apply (self, "Concat", "axis=0", then, otherwise);
  keeps_then = repeat_for_rows (self, flag, then);
  keeps_otherwise = repeat_for_rows (self, gsched_onnx_apply (self, "Not", "", flag), otherwise);
  keeps = gsched_onnx_apply (self, "Concat", "axis=0", keeps_then, keeps_otherwise);
  return gsched_onnx_add_formula (self, name, "Compress", "axis=0", GSCHED_ONNX_ARGS (rows, keeps));
}

/* A plan cannot be cut inside a condition. Detectors need that: they skip their NonMaxSuppression if no box is left.
 * Operators have no effect but their results, so both branches can run. */
static void
add_both_branches (GschedOnnxBuilder *self, const GschedOnnxNode *node, GschedTensorDef *flag)
{
  flag = gsched_onnx_apply (self, "Reshape", "shape=[]", flag);
  gsched_onnx_add_nodes (self, &node->bodies[0]);
  gsched_onnx_add_nodes (self, &node->bodies[1]);
  for (guint i = 0; i < node->outputs.len && self->error == NULL; i++)
    {
      GschedOnnxValue *result = node->outputs.data[i];

      if (result->is_used)
        result->tensor =
            select_result (self, gsched_onnx_name_tensor (self, result, "tensor"), flag,
                           node->bodies[0].outputs.data[i]->tensor, node->bodies[1].outputs.data[i]->tensor);
    }
}

static gboolean
is_in_loop (const GschedGraphDef *graph)
{
  for (const GschedNodeDef *block = graph->open_block; block != NULL; block = block->parent)
    if (block->kind == GSCHED_NODE_LOOP)
      return TRUE;
  return FALSE;
}

void
gsched_onnx_add_if (GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  GschedOnnxValue *flag = node->inputs.data[0];
  GschedTensorDef *tensor = gsched_onnx_read (self, flag);
  GschedNumber known;

  if (tensor == NULL)
    return;
  if (gsched_onnx_recall_number (tensor, &known))
    {
      add_branch (self, node, &node->bodies[gsched_number_to_double (known) != 0 ? 0 : 1]);
      return;
    }

  if (needs_both_branches (node))
    {
      add_both_branches (self, node, tensor);
    }
  else
    {
      /* Where shapes choose, the other branch seldom fits them. In a loop, it may be the round that chooses. */
      self->wants_numbers |= flag->origin == GSCHED_ONNX_FROM_SHAPES && !is_in_loop (self->graph);
      add_condition (self, node, tensor);
    }
  if (self->error != NULL)
    gsched_onnx_suggest_setting (self, flag);
}
