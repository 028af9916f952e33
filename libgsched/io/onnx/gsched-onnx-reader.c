/* Walks a file's graphs: resolves their names, and inlines their functions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-reader.h"

#include <gio/gio.h>

/* Of subgraphs and calls together. It bounds the stack, and ends a function that calls itself. */
#define MAX_DEPTH 64
/* A few functions that each call the next twice would make billions of nodes. A large transformer counts 100,000. */
#define MAX_INLINED (1 << 20)

/* Names */

static gboolean
look_up (const GschedOnnxScope *scope, const char *name, GschedOnnxValue **value)
{
  for (; scope != NULL; scope = scope->outer)
    if (g_hash_table_lookup_extended (scope->names, name, NULL, (gpointer *) value))
      return TRUE;
  return FALSE;
}

/* An empty name stands for an output that is left out. */
static gboolean
define (const GschedOnnxScope *scope, const char *name, GschedOnnxValue *value, GError **error)
{
  gboolean is_outermost = scope->outer == NULL && scope->arguments == NULL;

  if (name[0] == '\0')
    return TRUE;
  if (!g_hash_table_insert (scope->names, (char *) name, value))
    return gsched_fail (error, INVALID, "Two values have the name “%s”", name);

  /* A function's result has a name inside it and one outside, and the one in the main graph wins. */
  if (value != NULL && !value->is_outermost && (value->name == NULL || is_outermost))
    {
      value->name = name;
      value->is_outermost = is_outermost;
    }
  return TRUE;
}

static gboolean
find_output (const GschedOnnxScope *scope, const char *name, GschedOnnxValues *outputs, GError **error)
{
  GschedOnnxValue *value;

  if (!look_up (scope, name, &value) || value == NULL)
    return gsched_fail (error, INVALID, "Nothing gives the output “%s”", name);
  gsched_vector_push (outputs, value);
  return TRUE;
}

/* Calls */

const GschedOnnxAttribute *
gsched_onnx_find_attribute (const GschedOnnxCall *call, const char *name)
{
  GSCHED_EACH (attribute, &call->attributes)
    if (g_str_equal (attribute->name, name))
      return attribute;
  return NULL;
}

GschedOnnxNode *
gsched_onnx_add_call (GschedOnnxReader *self, GschedOnnxCall *call, GschedOnnxNodeKind kind)
{
  GschedOnnxNode *node =
      gsched_onnx_model_add_node (self->model, call->scope->graph, kind, &call->inputs, call->proto->n_outputs);

  node->name = call->proto->name;
  GSCHED_EACH (output, &node->outputs)
    gsched_vector_push (&call->outputs, *output);
  return node;
}

static void
call_clear (GschedOnnxCall *call)
{
  gsched_vector_clear (&call->inputs);
  gsched_vector_clear (&call->attributes);
  gsched_vector_clear (&call->outputs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxCall, call_clear)

static gboolean
resolve_inputs (GschedOnnxCall *call, GError **error)
{
  for (gsize i = 0; i < call->proto->n_inputs; i++)
    {
      const char *name = call->proto->inputs[i];
      GschedOnnxValue *value = NULL;

      if (name[0] != '\0' && !look_up (call->scope, name, &value))
        return gsched_fail (error, INVALID, "A %s reads “%s”, which nothing before it gives", call->proto->op, name);
      gsched_vector_push (&call->inputs, value);
    }
  return TRUE;
}

/* One that refers to an attribute which the function's call leaves out is left out too. */
static gboolean
resolve_attributes (GschedOnnxCall *call, GError **error)
{
  for (gsize i = 0; i < call->proto->n_attributes; i++)
    {
      const Onnx__Attribute *proto = call->proto->attributes[i];
      const GschedOnnxAttribute *given = &(GschedOnnxAttribute){ .proto = proto, .scope = call->scope };

      if (proto->reference[0] != '\0' && call->scope->arguments == NULL)
        return gsched_fail (error, INVALID, "A %s refers to the attribute “%s”, and is in no function", call->proto->op,
                            proto->reference);
      if (proto->reference[0] != '\0')
        given = g_hash_table_lookup (call->scope->arguments, proto->reference);
      if (given != NULL)
        gsched_vector_push (&call->attributes,
                            (GschedOnnxAttribute){ .name = proto->name, .proto = given->proto, .scope = given->scope });
    }
  return TRUE;
}

/* Functions */

static gboolean
count_inlined (GschedOnnxReader *self, guint64 count, GError **error)
{
  if (self->n_open_calls > 0)
    self->n_inlined += count;
  if (self->n_inlined > MAX_INLINED)
    return gsched_fail (error, UNSUPPORTED, "Its functions call each other so often that it would be too large");
  return TRUE;
}

/* It is in proportion to the memory and the time that the node takes. */
static guint64
measure_call (const GschedOnnxCall *call)
{
  guint64 size = 1 + call->inputs.len + call->proto->n_outputs + call->proto->n_attributes;

  GSCHED_EACH (attribute, &call->attributes)
    size += attribute->proto->n_integers + attribute->proto->n_reals + attribute->proto->n_texts +
            attribute->proto->text.len;
  return size;
}

static char *
make_key (const char *domain, const char *name, const char *overload)
{
  return g_strjoin ("\n", gsched_onnx_is_default_domain (domain) ? "" : domain, name, overload, NULL);
}

static const Onnx__Function *
find_function (const GschedOnnxReader *self, const Onnx__Node *proto)
{
  g_autofree char *key = make_key (proto->domain, proto->op, proto->overload);

  return g_hash_table_lookup (self->functions, key);
}

static gint64
find_opset (Onnx__Opset *const *opsets, gsize n_opsets, gint64 otherwise)
{
  for (gsize i = n_opsets; i-- > 0;)
    if (gsched_onnx_is_default_domain (opsets[i]->domain))
      return opsets[i]->version;
  return otherwise;
}

/* The scope has every attribute that the function declares, which is NULL where there is no value for it. */
static void
bind_attributes (GschedOnnxReader *self,
                 const GschedOnnxCall *call,
                 const Onnx__Function *function,
                 const GschedOnnxScope *scope)
{
  for (gsize i = 0; i < function->n_attributes; i++)
    g_hash_table_insert (scope->arguments, function->attributes[i], NULL);
  for (gsize i = 0; i < function->n_defaults; i++)
    {
      GschedOnnxAttribute fallback = { .proto = function->defaults[i], .scope = scope };

      g_hash_table_insert (scope->arguments, function->defaults[i]->name, g_memdup2 (&fallback, sizeof fallback));
    }
  GSCHED_EACH (given, &call->attributes)
    if (g_hash_table_insert (scope->arguments, (char *) given->name, g_memdup2 (given, sizeof *given)))
      gsched_onnx_note_problem (self, "The model's function %s has no attribute “%s”", function->name, given->name);
}

static gboolean read_nodes (
    GschedOnnxReader *self, const GschedOnnxScope *scope, Onnx__Node *const *nodes, gsize n_nodes, GError **error);

static gboolean
inline_function (GschedOnnxReader *self, GschedOnnxCall *call, const Onnx__Function *function, GError **error)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) arguments = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  GschedOnnxScope scope = {
    .names = names,
    .graph = call->scope->graph,
    .opset = find_opset (function->opsets, function->n_opsets, call->scope->opset),
    .arguments = arguments,
  };

  if (call->inputs.len > function->n_inputs || call->proto->n_outputs > function->n_outputs)
    return gsched_fail (error, INVALID, "The function %s has %zu inputs and %zu outputs, and a call has %u and %zu",
                        function->name, function->n_inputs, function->n_outputs, call->inputs.len,
                        call->proto->n_outputs);

  self->n_open_calls++;
  if (!count_inlined (self, function->n_inputs + function->n_attributes + function->n_defaults + function->n_opsets,
                      error))
    return FALSE;

  bind_attributes (self, call, function, &scope);
  for (gsize i = 0; i < function->n_inputs; i++)
    if (!define (&scope, function->inputs[i], i < call->inputs.len ? call->inputs.data[i] : NULL, error))
      return FALSE;
  if (!read_nodes (self, &scope, function->nodes, function->n_nodes, error))
    return FALSE;
  for (gsize i = 0; i < call->proto->n_outputs; i++)
    if (!find_output (&scope, function->outputs[i], &call->outputs, error))
      return FALSE;
  self->n_open_calls--;
  return TRUE;
}

/* Graphs */

static gboolean
read_call (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  const Onnx__Function *function = find_function (self, call->proto);
  gint64 opset = call->scope->opset;

  if (function != NULL)
    return inline_function (self, call, function, error);
  if (!gsched_onnx_is_default_domain (call->proto->domain))
    return gsched_onnx_read_operator (self, call, error);

  if (opset < 1)
    gsched_onnx_note_problem (self, "Opset %" PRId64 "; export it with one from 7 to %d", opset,
                              GSCHED_ONNX_LAST_OPSET);
  self->model->newest_opset = MAX (self->model->newest_opset, opset);
  if (g_str_equal (call->proto->op, "If"))
    return gsched_onnx_read_if (self, call, error);
  if (g_str_equal (call->proto->op, "Loop"))
    return gsched_onnx_read_loop (self, call, error);
  if (g_str_equal (call->proto->op, "Scan"))
    return gsched_onnx_read_scan (self, call, error);
  return gsched_onnx_read_operator (self, call, error);
}

static gboolean
read_node (GschedOnnxReader *self, const GschedOnnxScope *scope, const Onnx__Node *proto, GError **error)
{
  g_auto (GschedOnnxCall) call = { .proto = proto, .scope = scope };

  if (!resolve_inputs (&call, error) || !resolve_attributes (&call, error))
    return FALSE;
  if (!count_inlined (self, measure_call (&call), error))
    return FALSE;
  if (!read_call (self, &call, error))
    return FALSE;

  gsched_assert (call.outputs.len == proto->n_outputs);
  for (gsize i = 0; i < call.outputs.len; i++)
    if (!define (scope, proto->outputs[i], call.outputs.data[i], error))
      return FALSE;
  return TRUE;
}

static gboolean
read_nodes (
    GschedOnnxReader *self, const GschedOnnxScope *scope, Onnx__Node *const *nodes, gsize n_nodes, GError **error)
{
  if (self->depth == MAX_DEPTH)
    return gsched_fail (error, INVALID, "A function calls itself, or calls and subgraphs nest more than %d deep",
                        MAX_DEPTH);

  self->depth++;
  for (gsize i = 0; i < n_nodes; i++)
    if (g_cancellable_set_error_if_cancelled (self->file->cancellable, error) ||
        !read_node (self, scope, nodes[i], error))
      return FALSE;
  self->depth--;
  return TRUE;
}

static gboolean
read_weights (GschedOnnxReader *self, const GschedOnnxScope *scope, const Onnx__Graph *proto, GError **error)
{
  if (proto->n_sparse_weights > 0)
    gsched_onnx_note_problem (self, "Sparse weights");
  for (gsize i = 0; i < proto->n_sparse_weights; i++)
    if (!define (scope, proto->sparse_weights[i]->values->name, gsched_onnx_model_add_value (self->model), error))
      return FALSE;

  for (gsize i = 0; i < proto->n_weights; i++)
    {
      GschedOnnxNode *node =
          gsched_onnx_model_add_node (self->model, scope->graph, GSCHED_ONNX_WEIGHT, &(GschedOnnxValues){ 0 }, 1);

      node->weight = proto->weights[i];
      gsched_onnx_need_dtype (self, node->weight->element_type);
      if (!gsched_check_name (node->weight->name, "tensor", error) ||
          !define (scope, node->weight->name, node->outputs.data[0], error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
has_one_element (const Onnx__Shape *shape)
{
  for (gsize axis = 0; shape != NULL && axis < shape->n_dims; axis++)
    if (shape->dims[axis]->length != 1)
      return FALSE;
  return shape != NULL;
}

static void
check_model_input (GschedOnnxReader *self, GschedOnnxValue *input)
{
  if (input->declared == NULL)
    {
      gsched_onnx_note_problem (self, "Tensor “%s”: Only tensors are supported", input->name);
      return;
    }
  gsched_onnx_need_dtype (self, input->declared->element_type);
  input->origin = has_one_element (input->declared->shape) ? GSCHED_ONNX_FROM_SETTINGS : GSCHED_ONNX_FROM_DATA;
}

static gboolean
read_inputs (GschedOnnxReader *self, const GschedOnnxScope *scope, const Onnx__Graph *proto, GError **error)
{
  for (gsize i = 0; i < proto->n_inputs; i++)
    {
      const Onnx__Port *port = proto->inputs[i];
      GschedOnnxValue *input;

      /* Old models list their weights among the inputs. */
      if (g_hash_table_contains (scope->names, port->name))
        continue;

      input = gsched_onnx_model_add_value (self->model);
      input->declared = port->type != NULL ? port->type->tensor : NULL;
      gsched_vector_push (&scope->graph->inputs, input);
      if (!gsched_check_name (port->name, "tensor", error) || !define (scope, port->name, input, error))
        return FALSE;
      if (input->is_outermost)
        check_model_input (self, input);
    }
  return TRUE;
}

/* @scope has no names yet. */
static gboolean
read_graph (GschedOnnxReader *self, GschedOnnxScope scope, const Onnx__Graph *proto, GError **error)
{
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  scope.names = names;
  if (!read_weights (self, &scope, proto, error) || !read_inputs (self, &scope, proto, error) ||
      !read_nodes (self, &scope, proto->nodes, proto->n_nodes, error))
    return FALSE;
  for (gsize i = 0; i < proto->n_outputs; i++)
    if (!find_output (&scope, proto->outputs[i]->name, &scope.graph->outputs, error))
      return FALSE;
  GSCHED_EACH (output, &scope.graph->outputs)
    (*output)->is_used = TRUE;
  return TRUE;
}

gboolean
gsched_onnx_read_subgraph (GschedOnnxReader *self,
                           const GschedOnnxAttribute *attribute,
                           GschedOnnxGraph *graph,
                           GError **error)
{
  const Onnx__Graph *proto = attribute->proto->graph;
  GschedOnnxScope scope = {
    .outer = attribute->scope,
    .graph = graph,
    .opset = attribute->scope->opset,
    .arguments = attribute->scope->arguments,
  };

  if (!count_inlined (self, 1 + proto->n_weights + proto->n_inputs + proto->n_outputs, error))
    return FALSE;
  return read_graph (self, scope, proto, error);
}

static GHashTable *
new_text_table (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
}

gboolean
gsched_onnx_model_read (GschedOnnxModel *model, GschedOnnxFile *file, GError **error)
{
  const Onnx__Model *proto = file->proto;
  g_autoptr (GHashTable) functions = new_text_table ();
  g_autoptr (GHashTable) missing_operators = new_text_table ();
  g_autoptr (GHashTable) missing_types = new_text_table ();
  g_autoptr (GHashTable) problems = new_text_table ();
  GschedOnnxScope scope = { .graph = &model->graph, .opset = find_opset (proto->opsets, proto->n_opsets, 0) };
  GschedOnnxReader self = {
    .model = model,
    .file = file,
    .functions = functions,
    .missing_operators = missing_operators,
    .missing_types = missing_types,
    .problems = problems,
  };
  gboolean is_read;

  for (gsize i = 0; i < proto->n_functions; i++)
    {
      Onnx__Function *function = proto->functions[i];

      g_hash_table_insert (functions, make_key (function->domain, function->name, function->overload), function);
    }
  is_read = read_graph (&self, scope, proto->graph, error);

  /* What a loop's values are computed from is known only at its end. */
  GSCHED_EACH (value, &self.deciding)
    gsched_onnx_value_decide (*value);
  gsched_vector_clear (&self.deciding);
  return is_read && gsched_onnx_check_support (&self, error);
}
