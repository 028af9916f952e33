/* Adds a model's weights, operators and outputs to a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-builder.h"

#include <gio/gio.h>

#include "compile/gsched-known-elements.h"
#include "compile/gsched-op-node.h"
#include "graph/gsched-graph-builder.h"

/* Names */

const char *
gsched_onnx_name_tensor (GschedOnnxBuilder *self, const GschedOnnxValue *value, const char *stem)
{
  GHashTable *tensors = self->graph->tensors_by_name;
  guint number = g_hash_table_size (self->names);
  char *name;

  if (value != NULL && value->is_outermost && !g_hash_table_contains (tensors, value->name))
    return value->name;

  /* Branches and functions may share names, and a function or a loop's body may be added many times. */
  if (value != NULL && value->name != NULL)
    {
      stem = value->name;
      name = g_strdup (stem);
    }
  else
    {
      name = g_strdup_printf ("%s#%u", stem, number++);
    }
  while (g_hash_table_contains (self->names, name) || g_hash_table_contains (tensors, name))
    {
      g_free (name);
      name = g_strdup_printf ("%s#%u", stem, number++);
    }
  g_hash_table_add (self->names, name);
  return name;
}

const char *
gsched_onnx_name_node (const GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  if (node->name[0] == '\0' || g_hash_table_contains (self->graph->nodes_by_name, node->name))
    return NULL;
  return node->name;
}

static GschedTensorDef *
find_tensor (const GschedOnnxBuilder *self, const char *name)
{
  return g_hash_table_lookup (self->graph->tensors_by_name, name);
}

gboolean
gsched_onnx_may_add (GschedOnnxBuilder *self, guint64 size)
{
  if (self->error != NULL || g_cancellable_set_error_if_cancelled (self->file->cancellable, &self->error))
    return FALSE;
  *self->n_nodes_left -= MIN (size, *self->n_nodes_left);
  if (*self->n_nodes_left == 0)
    return gsched_fail (&self->error, UNSUPPORTED, "Unrolling the model's loops would make too many nodes");
  return TRUE;
}

/* Operators that the file does not have */

GschedTensorDef *
gsched_onnx_add_formula (GschedOnnxBuilder *self,
                         const char *result,
                         const char *op,
                         const char *attributes,
                         GschedTensorDef *const *args,
                         gsize n_args)
{
  g_auto (GStrv) texts = g_strsplit (attributes, ";", -1);
  const char *results[] = { result, NULL };
  GschedOpRequest request = { .args = args, .n_args = n_args, .results = results };

  if (!gsched_onnx_may_add (self, 1))
    return NULL;
  if (result == NULL)
    results[0] = gsched_onnx_name_tensor (self, NULL, "tensor");
  if (gsched_graph_def_parse_operator (self->graph, op, (const char *const *) texts, request, &self->error) == NULL)
    return NULL;
  return find_tensor (self, results[0]);
}

GschedTensorDef *
gsched_onnx_add_scalar (GschedOnnxBuilder *self, const char *dtype, const char *value)
{
  g_autofree char *attributes = g_strdup_printf ("dtype=%s;shape=[];value=%s", dtype, value);

  return gsched_onnx_add_formula (self, NULL, "Constant", attributes, NULL, 0);
}

GschedTensorDef *
gsched_onnx_add_variable (GschedOnnxBuilder *self, const GschedOnnxValue *value, GschedTensorDef *source)
{
  const char *name = gsched_onnx_name_tensor (self, value, "variable");
  GschedTensorDef *variable = gsched_onnx_add_formula (self, name, "Identity", "", &source, 1);

  if (variable != NULL)
    variable->is_known = FALSE;
  return variable;
}

static char *
describe (const GschedTensorDef *tensor)
{
  g_auto (GStrv) lengths = gsched_value_to_texts (&tensor->shape);
  g_autofree char *shape = g_strjoinv (", ", lengths);

  return g_strdup_printf ("%s[%s]", tensor->dtype->name, shape);
}

static gboolean
may_be_alike (const GschedTensorDef *a, const GschedTensorDef *b)
{
  if (a->dtype != b->dtype || a->shape.len != b->shape.len)
    return FALSE;
  for (guint axis = 0; axis < a->shape.len; axis++)
    {
      const GschedTerm *left = &a->shape.data[axis];
      const GschedTerm *right = &b->shape.data[axis];

      if (left->expression == NULL && right->expression == NULL && left->number.i != right->number.i)
        return FALSE;
    }
  return TRUE;
}

void
gsched_onnx_assign (GschedOnnxBuilder *self, GschedTensorDef *variable, GschedTensorDef *source, const char *what)
{
  g_autofree char *needed = NULL;
  g_autofree char *given = NULL;

  if (self->error != NULL || variable == source)
    return;
  needed = describe (variable);
  given = describe (source);
  if (!may_be_alike (variable, source))
    gsched_onnx_fail (self, UNSUPPORTED, "%s “%s” as %s and as %s, and a tensor has one type and shape", what,
                      variable->name, needed, given);

  /* Compiling compares lengths that are written differently, but by then it is too late to build another graph. */
  self->wants_numbers |= !g_str_equal (needed, given);
  gsched_onnx_add_formula (self, variable->name, "Identity", "", &source, 1);
}

/* What is known */

/* A graph forgets known elements in a loop, which might write them. A model's values are written once, so within the
 * loop a constant can stand for one. */
GschedTensorDef *
gsched_onnx_read (GschedOnnxBuilder *self, const GschedOnnxValue *value)
{
  g_auto (GschedNamedValues) attributes = { 0 };
  g_auto (GschedValue) elements = { 0 };
  GschedOpRequest request = { .attributes = &attributes };
  GschedTensorDef *tensor;
  const char *name;

  if (value == NULL || self->error != NULL)
    return NULL;
  tensor = value->tensor;
  if (!tensor->is_known || self->graph->open_block == NULL ||
      gsched_tensor_def_recall_elements (tensor, G_MAXUINT32, &elements))
    return tensor;

  name = gsched_onnx_name_tensor (self, value, "tensor");
  request.type = gsched_op_find ("Constant", NULL);
  request.results = (const char *[]){ name, NULL };
  gsched_named_values_set (&attributes, "shape", &tensor->shape);
  gsched_named_values_set (&attributes, "value", &tensor->elements);
  gsched_op_set_word (request.type, &attributes, "dtype", tensor->dtype->name, NULL);
  gsched_graph_def_add_operator (self->graph, &request, &self->error);
  return find_tensor (self, name);
}

static gboolean
recall_only_element (GschedTensorDef *tensor, GschedValue *elements)
{
  return tensor != NULL && gsched_tensor_def_recall_elements (tensor, 1, elements) && elements->len == 1;
}

char *
gsched_onnx_recall_text (GschedTensorDef *tensor)
{
  g_auto (GschedValue) elements = { 0 };
  g_auto (GStrv) texts = NULL;

  if (!recall_only_element (tensor, &elements))
    return NULL;
  texts = gsched_value_to_texts (&elements);
  return g_strdup (texts[0]);
}

gboolean
gsched_onnx_recall_number (GschedTensorDef *tensor, GschedNumber *number)
{
  g_auto (GschedValue) elements = { 0 };

  if (!recall_only_element (tensor, &elements))
    return FALSE;
  *number = elements.data->number;
  return elements.data->expression == NULL;
}

void
gsched_onnx_suggest_setting (GschedOnnxBuilder *self, GschedOnnxValue *value)
{
  if (self->setting == NULL && value != NULL && value->origin == GSCHED_ONNX_FROM_SETTINGS && !value->decides)
    self->setting = value;
}

/* The file's nodes */

static gboolean
is_output (const GschedOnnxBuilder *self, const GschedOnnxValue *value)
{
  return value->is_outermost && g_hash_table_contains (self->outputs, value->name);
}

GschedTensorDef *
gsched_onnx_add_constant (GschedOnnxBuilder *self, const GschedOnnxValue *value, const GschedArray *array)
{
  /* An output is a copy of it, and gets the name. */
  const char *name = gsched_onnx_name_tensor (self, is_output (self, value) ? NULL : value, "tensor");

  return gsched_graph_def_add_constant (self->graph, name, array, NULL, &self->error);
}

static void
add_weight (GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  GschedOnnxValue *value = node->outputs.data[0];
  const GschedArray *array = gsched_onnx_file_read_tensor (self->file, node->weight, &self->error);

  if (node->inputs.len > 0 || node->outputs.len > 1)
    gsched_onnx_fail (self, INVALID, "A Constant has no input and one output");
  if (self->error != NULL)
    {
      gsched_refuse_tensor (value->name, &self->error);
      return;
    }
  value->tensor = gsched_onnx_add_constant (self, value, array);
}

/* Optional outputs that nothing uses are not asked for. Split alone depends on how many it has. */
static guint
count_wanted_outputs (const GschedOnnxNode *node)
{
  guint count = node->outputs.len;

  while (count > 1 && !node->outputs.data[count - 1]->is_used && !g_str_equal (node->type->name, "Split"))
    count--;
  return count;
}

static void
add_operator (GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  guint n_results = count_wanted_outputs (node);
  g_autofree GschedTensorDef **args = g_new0 (GschedTensorDef *, node->inputs.len + 1);
  g_autofree const char **results = g_new0 (const char *, n_results + 1);
  GschedOpRequest request = {
    .type = node->type,
    .args = args,
    .n_args = node->inputs.len,
    .attributes = &node->attributes,
    .results = results,
    .name = gsched_onnx_name_node (self, node),
    .may_split = TRUE,
  };

  for (guint i = 0; i < node->inputs.len; i++)
    args[i] = gsched_onnx_read (self, node->inputs.data[i]);
  if (self->error != NULL)
    return;
  for (guint i = 0; i < n_results; i++)
    results[i] = gsched_onnx_name_tensor (self, node->outputs.data[i], "tensor");

  if (gsched_graph_def_add_operator (self->graph, &request, &self->error) == NULL && request.name == NULL)
    g_prefix_error (&self->error, _ ("The node that gives “%s”: "), results[0]);
  for (guint i = 0; i < n_results; i++)
    node->outputs.data[i]->tensor = find_tensor (self, results[i]);
}

static void
add_block (GschedOnnxBuilder *self, const GschedOnnxNode *node)
{
  const char *first = node->outputs.len > 0 ? node->outputs.data[0]->name : NULL;

  if (node->kind == GSCHED_ONNX_IF)
    gsched_onnx_add_if (self, node);
  else
    gsched_onnx_add_loop (self, node);

  if (node->name[0] != '\0')
    g_prefix_error (&self->error, _ ("Node “%s”: "), node->name);
  else if (first != NULL)
    g_prefix_error (&self->error, _ ("The node that gives “%s”: "), first);
}

void
gsched_onnx_add_nodes (GschedOnnxBuilder *self, const GschedOnnxGraph *graph)
{
  GSCHED_EACH (node, &graph->nodes)
    {
      if (!gsched_onnx_may_add (self, gsched_onnx_node_get_size (*node)))
        return;
      if ((*node)->kind == GSCHED_ONNX_WEIGHT)
        add_weight (self, *node);
      else if ((*node)->kind == GSCHED_ONNX_OPERATOR)
        add_operator (self, *node);
      else
        add_block (self, *node);
    }
}

static void
add_output (GschedOnnxBuilder *self, const char *name, GschedTensorDef *tensor)
{
  GschedTensorDef *named = find_tensor (self, name);
  gboolean has_its_name = named != NULL && (named == tensor || named->role == GSCHED_ROLE_OUTPUT);

  /* An input stays one, and an output that is listed twice has been added already. */
  if (!has_its_name)
    gsched_graph_def_expose (self->graph, name, tensor, &self->error);
  else if (named->role == GSCHED_ROLE_TEMPORARY)
    named->role = GSCHED_ROLE_OUTPUT;
}

void
gsched_onnx_build (GschedOnnxBuilder *self)
{
  g_autoptr (GHashTable) names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) outputs = g_hash_table_new (g_str_hash, g_str_equal);
  const Onnx__Graph *proto = self->file->proto->graph;

  self->names = names;
  self->outputs = outputs;
  GSCHED_EACH (value, &self->model->values)
    if ((*value)->is_outermost)
      g_hash_table_add (names, g_strdup ((*value)->name));
  for (gsize i = 0; i < proto->n_outputs; i++)
    {
      g_hash_table_add (names, g_strdup (proto->outputs[i]->name));
      g_hash_table_add (outputs, proto->outputs[i]->name);
    }

  gsched_onnx_add_inputs (self);
  gsched_onnx_add_nodes (self, &self->model->graph);
  for (gsize i = 0; i < proto->n_outputs && self->error == NULL; i++)
    add_output (self, proto->outputs[i]->name, self->model->graph.outputs.data[i]->tensor);
  self->names = self->outputs = NULL;
}
