/* Makes and frees a model's values and nodes, and follows what each value is computed from.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-model.h"

/* The inputs, outputs and attribute values that cost as much as a node. */
#define ITEMS_PER_NODE 32

GschedOnnxValue *
gsched_onnx_model_add_value (GschedOnnxModel *model)
{
  GschedOnnxValue *value = g_new0 (GschedOnnxValue, 1);

  gsched_vector_push (&model->values, value);
  return value;
}

GschedOnnxNode *
gsched_onnx_model_add_node (GschedOnnxModel *model,
                            GschedOnnxGraph *graph,
                            GschedOnnxNodeKind kind,
                            const GschedOnnxValues *inputs,
                            gsize n_outputs)
{
  GschedOnnxNode *node = g_new (GschedOnnxNode, 1);

  *node = (GschedOnnxNode){ .kind = kind, .name = "" };
  GSCHED_EACH (input, inputs)
    {
      gsched_vector_push (&node->inputs, *input);
      if (*input != NULL)
        (*input)->is_used = TRUE;
    }
  for (gsize i = 0; i < n_outputs; i++)
    gsched_vector_push (&node->outputs, gsched_onnx_model_add_value (model));
  gsched_vector_push (&model->nodes, node);
  gsched_vector_push (&graph->nodes, node);
  return node;
}

guint64
gsched_onnx_node_get_size (const GschedOnnxNode *node)
{
  guint64 n_items = (guint64) node->inputs.len + node->outputs.len;

  GSCHED_EACH (attribute, &node->attributes)
    n_items += attribute->value.len;
  return 1 + n_items / ITEMS_PER_NODE;
}

void
gsched_onnx_value_add_source (GschedOnnxValue *value, GschedOnnxValue *source)
{
  if (source == NULL)
    return;
  gsched_vector_push (&value->sources, source);
  value->origin = MAX (value->origin, source->origin);
}

/* A chain of values may be too long for recursion. */
void
gsched_onnx_value_decide (GschedOnnxValue *value)
{
  g_auto (GschedOnnxValues) stack = { 0 };

  gsched_vector_push (&stack, value);
  while (stack.len > 0)
    {
      GschedOnnxValue *next = stack.data[--stack.len];

      if (next->decides)
        continue;
      next->decides = TRUE;
      GSCHED_EACH (source, &next->sources)
        gsched_vector_push (&stack, *source);
    }
}

static void
graph_clear (GschedOnnxGraph *graph)
{
  gsched_vector_clear (&graph->inputs);
  gsched_vector_clear (&graph->outputs);
  gsched_vector_clear (&graph->nodes);
}

static void
node_free (GschedOnnxNode *node)
{
  if (node->loop != NULL)
    {
      gsched_vector_clear (&node->loop->carried);
      gsched_vector_clear (&node->loop->inputs);
      gsched_vector_clear (&node->loop->outputs);
      g_free (node->loop);
    }
  graph_clear (&node->bodies[0]);
  graph_clear (&node->bodies[1]);
  gsched_named_values_clear (&node->attributes);
  gsched_vector_clear (&node->inputs);
  gsched_vector_clear (&node->outputs);
  g_free (node);
}

void
gsched_onnx_model_clear (GschedOnnxModel *model)
{
  GSCHED_EACH (node, &model->nodes)
    node_free (*node);
  GSCHED_EACH (value, &model->values)
    {
      gsched_vector_clear (&(*value)->sources);
      g_free (*value);
    }
  gsched_vector_clear (&model->nodes);
  gsched_vector_clear (&model->values);
  graph_clear (&model->graph);
}
