/* Builds a graph from a model's inputs, weights and nodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-private.h"

#include "base/gsched-files.h"
#include "compile/gsched-op-node.h"
#include "graph/gsched-graph-builder.h"

typedef struct
{
  const Onnx__GraphProto *proto;
  GschedOnnxWeights *weights;
  const GschedOnnxNodes *nodes;
  const GschedOnnxOptions *options;
  GHashTable *samples; /* the name of one of the options' inputs → that GschedOnnxInput */
  GCancellable *cancellable;
  gboolean fixes_dimensions; /* a named dimension becomes the number that the caller has for it */

  GschedGraphDef *graph;
  GHashTable *outputs;    /* names */
  GHashTable *dimensions; /* the model's name for one → ours */
  GHashTable *taken;      /* our names for them */
} Builder;

/* A model may call a dimension anything, as in "batch size", or nothing. */
static const char *
name_dimension (const Builder *self, const char *input, guint axis, const char *given)
{
  gboolean is_named = given != NULL && given[0] != '\0' && !g_str_equal (given, "?") && !g_str_equal (given, "None");
  g_autoptr (GString) name = g_string_new (is_named ? given : input);
  char *known = is_named ? g_hash_table_lookup (self->dimensions, given) : NULL;

  if (known != NULL)
    return known;

  /* Make a name that an expression can hold, and that no other dimension has. */
  if (!is_named)
    g_string_append_printf (name, "_%u", axis);
  for (char *at = name->str; *at != '\0'; at++)
    if (!g_ascii_isalnum (*at) && (guchar) *at < 0x80)
      *at = '_';
  if (!gsched_expression_is_name (name->str))
    g_string_prepend_c (name, '_');
  if (g_hash_table_contains (self->taken, name->str))
    g_string_append_printf (name, ".%u", g_hash_table_size (self->taken));
  known = g_strdup (name->str);
  g_hash_table_add (self->taken, known);
  if (is_named)
    g_hash_table_insert (self->dimensions, (char *) given, known);
  return known;
}

static void
add_dimension (const Builder *self, const char *name, const GschedOnnxInput *sample, GschedValue *shape)
{
  const GschedNumber *given = g_hash_table_lookup (self->options->dimensions, name);

  if (!self->fixes_dimensions || (given == NULL && sample == NULL))
    {
      gsched_vector_push (shape, (GschedTerm){ .expression = g_strdup (name) });
      return;
    }
  gsched_value_add_number (shape, given != NULL ? *given : gsched_number_from_int (sample->type->shape[shape->len]));
  gsched_named_values_set (&self->graph->fixed, name, &GSCHED_VALUE_OF (gsched_vector_last (shape)->number));
}

static gboolean
read_shape (
    const Builder *self, const char *input, const Onnx__TensorShapeProto *proto, GschedValue *shape, GError **error)
{
  const GschedOnnxInput *sample = g_hash_table_lookup (self->samples, input);

  if (proto == NULL && sample == NULL)
    return gsched_fail (error, INVALID,
                        "The model does not give its shape, so it must be given as the model is loaded");
  if (proto == NULL)
    {
      gsched_value_add_shape (shape, sample->type);
      return TRUE;
    }

  /* A sample of another rank tells no dimension. One axis too many is enough for the shape to be refused. */
  if (sample != NULL && sample->type->rank != proto->n_dim)
    sample = NULL;
  for (guint axis = 0; axis < MIN (proto->n_dim, GSCHED_MAX_RANK + 1); axis++)
    {
      const Onnx__TensorShapeProto__Dimension *dim = proto->dim[axis];
      gboolean is_named = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;

      if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value >= 0)
        gsched_value_add_number (shape, gsched_number_from_int (dim->dim_value));
      else
        add_dimension (self, name_dimension (self, input, axis, is_named ? dim->dim_param : NULL), sample, shape);
    }
  return TRUE;
}

/* Makes the array of a constant that replaces an input whose elements decide a shape. */
static gboolean
fix_input (const Builder *self, const char *name, const GschedDtype *dtype, GschedArray *array, GError **error)
{
  const GschedOnnxInput *input = g_hash_table_lookup (self->samples, name);
  g_auto (GschedValue) value = { 0 };
  guint8 *elements;

  if (input == NULL)
    return gsched_fail (error, INVALID, "Its values decide a shape, so they must be given as the model is loaded");
  if (!self->options->read_elements (input->data, &value, self->cancellable, error) ||
      !gsched_array_type_init (&array->type, dtype, input->type->shape, input->type->rank, error))
    return FALSE;

  /* Convert them to the model's type, and remember them as that type holds them. */
  elements = g_malloc0 (array->type.bytes + 1);
  array->bytes = g_bytes_new_take (elements, array->type.bytes);
  GSCHED_EACH (term, &value)
    {
      if (!gsched_number_store (term->number, dtype, elements, error))
        return FALSE;
      term->number = gsched_number_load (dtype, elements);
      elements += gsched_dtype_size (dtype);
    }
  gsched_named_values_set (&self->graph->fixed, name, &value);
  return TRUE;
}

static gboolean
add_constant (const Builder *self, const char *name, const GschedArray *array, GError **error)
{
  gboolean is_output = g_hash_table_contains (self->outputs, name);
  GschedTensorDef *tensor = gsched_graph_def_add_constant (self->graph, is_output ? NULL : name, array, NULL, error);

  if (tensor != NULL && is_output)
    tensor = gsched_graph_def_expose (self->graph, name, tensor, error);
  return tensor != NULL;
}

static gboolean
add_input (const Builder *self, const Onnx__ValueInfoProto *input, GError **error)
{
  g_auto (GschedValue) shape = { 0 };
  g_auto (GschedArray) array = { 0 };
  const GschedDtype *dtype;

  if (input->type == NULL || input->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ||
      input->type->tensor_type == NULL)
    return gsched_fail (error, UNSUPPORTED, "Tensor “%s”: Only tensors are supported", input->name);
  dtype = gsched_onnx_find_dtype (input->type->tensor_type->elem_type, error);
  if (dtype == NULL)
    return gsched_blame_tensor (error, input->name);

  if (g_hash_table_contains (self->nodes->deciding, input->name))
    {
      if (!fix_input (self, input->name, dtype, &array, error))
        return gsched_blame_tensor (error, input->name);
      return add_constant (self, input->name, &array, error);
    }
  if (!read_shape (self, input->name, input->type->tensor_type->shape, &shape, error))
    return gsched_blame_tensor (error, input->name);
  return gsched_graph_def_add_tensor (self->graph, input->name, dtype, &shape, GSCHED_ROLE_INPUT, error) != NULL;
}

static gboolean
add_node (const Builder *self, const GschedOnnxNode *node, GError **error)
{
  const Onnx__NodeProto *proto = node->proto;
  gboolean is_named =
      proto->name != NULL && proto->name[0] != '\0' && !g_hash_table_contains (self->graph->nodes_by_name, proto->name);
  g_autofree GschedTensorDef **args = g_new0 (GschedTensorDef *, proto->n_input + 1);
  g_autofree const char **results = g_new0 (const char *, node->n_outputs + 1);
  GschedOpRequest request = {
    .type = node->type,
    .args = args,
    .n_args = proto->n_input,
    .attributes = &node->attributes,
    .results = results,
    .name = is_named ? proto->name : NULL,
    .may_split = TRUE,
  };

  if (node->constant != NULL)
    return add_constant (self, proto->output[0], node->constant, error);
  for (gsize i = 0; i < proto->n_input; i++)
    {
      /* An empty name stands for an optional input that is left out. */
      if (proto->input[i][0] == '\0')
        continue;
      args[i] = g_hash_table_lookup (self->graph->tensors_by_name, proto->input[i]);
      if (args[i] == NULL)
        return gsched_fail (error, INVALID, "A %s reads “%s”, which nothing before it gives", proto->op_type,
                            proto->input[i]);
    }
  for (gsize i = 0; i < node->n_outputs; i++)
    {
      results[i] = proto->output[i];
      if (g_hash_table_contains (self->graph->tensors_by_name, results[i]))
        return gsched_fail (error, INVALID, "Two values have the name “%s”", results[i]);
    }

  if (gsched_graph_def_add_operator (self->graph, &request, error) != NULL)
    return TRUE;
  if (!is_named)
    g_prefix_error (error, "The node that gives “%s”: ", results[0]);
  return FALSE;
}

static gboolean
add_all (const Builder *self, GError **error)
{
  const Onnx__GraphProto *proto = self->proto;

  for (gsize i = 0; i < proto->n_output; i++)
    g_hash_table_add (self->outputs, proto->output[i]->name);
  for (gsize i = 0; i < proto->n_initializer; i++)
    {
      const GschedArray *array = gsched_onnx_read_tensor (self->weights, proto->initializer[i], error);

      if (array == NULL)
        return gsched_blame_tensor (error, proto->initializer[i]->name);
      if (!add_constant (self, proto->initializer[i]->name, array, error))
        return FALSE;
    }
  /* Old models list their weights among the inputs. */
  for (gsize i = 0; i < proto->n_input; i++)
    if (!g_hash_table_contains (self->graph->tensors_by_name, proto->input[i]->name) &&
        !add_input (self, proto->input[i], error))
      return FALSE;
  GSCHED_EACH (node, &self->nodes->nodes)
    if (g_cancellable_set_error_if_cancelled (self->cancellable, error) || !add_node (self, node, error))
      return FALSE;
  for (gsize i = 0; i < proto->n_output; i++)
    {
      GschedTensorDef *output = g_hash_table_lookup (self->graph->tensors_by_name, proto->output[i]->name);

      if (output == NULL)
        return gsched_fail (error, INVALID, "Nothing gives the output “%s”", proto->output[i]->name);
      if (output->role == GSCHED_ROLE_TEMPORARY)
        output->role = GSCHED_ROLE_OUTPUT;
    }
  return TRUE;
}

static GschedGraphDef *
build (Builder builder, GError **error)
{
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();
  g_autoptr (GHashTable) outputs = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) dimensions = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  builder.graph = graph;
  builder.outputs = outputs;
  builder.dimensions = dimensions;
  builder.taken = taken;
  if (!add_all (&builder, error))
    return NULL;
  return g_steal_pointer (&graph);
}

static GschedGraphDef *
read_model (
    Onnx__ModelProto *model, GFile *file, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error)
{
  g_auto (GschedOnnxWeights) weights = { 0 };
  g_auto (GschedOnnxNodes) nodes = { 0 };
  g_autoptr (GHashTable) samples = g_hash_table_new (g_str_hash, g_str_equal);
  Builder builder = {
    .proto = model->graph,
    .weights = &weights,
    .nodes = &nodes,
    .options = options,
    .samples = samples,
    .cancellable = cancellable,
  };
  g_autoptr (GschedGraphDef) graph = NULL;

  GSCHED_EACH (input, &options->inputs)
    g_hash_table_insert (samples, (char *) input->name, input);
  gsched_onnx_weights_init (&weights, file, cancellable);
  if (!gsched_onnx_translate (model, &weights, &nodes, error))
    return NULL;

  /* A graph with named dimensions serves every size, so try that first. */
  graph = build (builder, NULL);
  if (graph != NULL && (graph->algebra == NULL || !gsched_algebra_has_guessed (graph->algebra)))
    return g_steal_pointer (&graph);

  /* The model may compute with its dimensions in a way that needs their numbers. */
  builder.fixes_dimensions = TRUE;
  return build (builder, error);
}

GschedGraphDef *
gsched_onnx_load (GFile *file, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error)
{
  g_autoptr (GBytes) bytes = gsched_file_load (file, G_MAXINT32, cancellable, error);
  g_autoptr (Onnx__ModelProto) model = NULL;
  GschedGraphDef *graph = NULL;

  if (bytes == NULL)
    return NULL;
  model = gsched_onnx_parse (bytes, error);
  g_clear_pointer (&bytes, g_bytes_unref);
  if (model != NULL)
    graph = read_model (model, file, options, cancellable, error);
  if (graph == NULL)
    gsched_fail_in_file (file, error);
  return graph;
}
