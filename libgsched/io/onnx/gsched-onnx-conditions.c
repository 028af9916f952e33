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

  /* Where shapes choose, the other branch seldom fits them. In a loop, it may be the round that chooses. */
  self->wants_numbers |= flag->origin == GSCHED_ONNX_FROM_SHAPES && !is_in_loop (self->graph);
  add_condition (self, node, tensor);
  if (self->error != NULL)
    gsched_onnx_suggest_setting (self, flag);
}
