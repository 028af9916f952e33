/* Finds the operator and the attributes of each node, and lists all that is not supported before anything is built.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-private.h"

/* This keeps the error about a damaged model short enough to show. */
#define MAX_LISTED_PROBLEMS 100

typedef struct
{
  GschedOnnxWeights *weights;
  gint64 opset;
  GHashTable *used; /* the names that nodes read or the model gives out */
  GHashTable *unknown_operators;
  GHashTable *problems; /* texts */
} Translator;

static gboolean
is_standard (const char *domain)
{
  return domain == NULL || domain[0] == '\0' || g_str_equal (domain, "ai.onnx");
}

static gboolean
is_op (const GschedOnnxNode *node, const char *name)
{
  return g_str_equal (node->proto->op_type, name);
}

/* Resize-10 is Upsample under a new name. The last three meant something else before opset 7. */
static const GschedOpType *
find_type (const Translator *self, const GschedOnnxNode *node)
{
  const char *name = is_op (node, "Resize") && self->opset < 11 ? "Upsample" : node->proto->op_type;
  const GschedOpType *type = gsched_op_find (name, NULL);

  if (!is_standard (node->proto->domain))
    g_hash_table_add (self->unknown_operators, g_strconcat (node->proto->domain, ".", name, NULL));
  else if (type == NULL)
    g_hash_table_add (self->unknown_operators, g_strdup (name));
  else if (self->opset < 7 && (is_op (node, "PRelu") || is_op (node, "BatchNormalization") || is_op (node, "Dropout")))
    g_hash_table_add (self->unknown_operators, g_strconcat (name, " before opset 7", NULL));
  else
    return type;
  return NULL;
}

static gboolean
read_numbers (const Onnx__AttributeProto *attribute, GschedValue *value)
{
  if (attribute->has_i || attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT)
    gsched_value_add_number (value, gsched_number_from_int (attribute->i));
  if (attribute->has_f || attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT)
    gsched_value_add_number (value, gsched_number_from_double (attribute->f));
  gsched_value_add_elements (value, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64), attribute->ints, attribute->n_ints);
  gsched_value_add_elements (value, gsched_dtype_find (GSCHED_NUMBER_FLOAT, 32), attribute->floats,
                             attribute->n_floats);
  return value->len > 0 || attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS ||
         attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS;
}

static gboolean
set_dtype (GschedOnnxNode *node, const char *name, const GschedDtype *dtype, GError **error)
{
  if (dtype == NULL)
    return gsched_fail_in (error, "%s: ", node->type->name);
  return gsched_op_set_word (node->type, &node->attributes, name, dtype->name, error);
}

static gboolean
read_tensor_attribute (const Translator *self, GschedOnnxNode *node, Onnx__TensorProto *tensor, GError **error)
{
  const GschedArray *array = gsched_onnx_read_tensor (self->weights, tensor, error);
  g_auto (GschedValue) value = { 0 };

  if (array == NULL)
    return gsched_fail_in (error, "%s: ", node->type->name);
  if (is_op (node, "Constant"))
    {
      node->constant = array;
      return TRUE;
    }

  /* ConstantOfShape takes one element, so two are enough to refuse a longer tensor. */
  gsched_value_add_elements (&value, array->type.dtype, g_bytes_get_data (array->bytes, NULL),
                             MIN (array->type.n_elements, 2));
  if (!set_dtype (node, "dtype", array->type.dtype, error))
    return FALSE;
  return gsched_op_set_attribute (node->type, &node->attributes, "value", &value, error);
}

/* value_int, value_floats and so on. */
static gboolean
set_listed_constant (GschedOnnxNode *node, const char *name, const GschedValue *value, GError **error)
{
  if (g_str_has_suffix (name, "s"))
    gsched_named_values_set (&node->attributes, "shape", &GSCHED_VALUE_OF (gsched_number_from_int (value->len)));
  gsched_named_values_set (&node->attributes, "value", value);
  return gsched_op_set_word (node->type, &node->attributes, "dtype",
                             g_str_has_prefix (name, "value_int") ? "i64" : "f32", error);
}

static gboolean
read_attribute (const Translator *self, GschedOnnxNode *node, const Onnx__AttributeProto *attribute, GError **error)
{
  const char *name = attribute->name;
  g_auto (GschedValue) value = { 0 };

  if (attribute->t != NULL && g_str_equal (name, "value") && g_str_has_prefix (node->type->name, "Constant"))
    return read_tensor_attribute (self, node, attribute->t, error);
  if (attribute->has_s)
    {
      g_autofree char *word =
          g_utf8_make_valid (attribute->s.len > 0 ? (const char *) attribute->s.data : "", (gssize) attribute->s.len);

      /* Some exporters write an empty text for the default. */
      if (word[0] == '\0')
        return TRUE;
      return gsched_op_set_word (node->type, &node->attributes, name, word, error);
    }
  if (!read_numbers (attribute, &value))
    return gsched_fail (error, UNSUPPORTED, "%s: “%s” holds neither numbers nor a word", node->type->name, name);
  if (g_strv_contains ((const char *[]){ "to", "dtype", "output_dtype", "output_datatype", "stash_type", "precision",
                                         "softmax_precision", NULL },
                       name))
    return attribute->i == 0 || gsched_op_set_attribute (node->type, &node->attributes, name, &value, NULL) ||
           set_dtype (node, name, gsched_onnx_find_dtype (attribute->i, error), error);
  if (is_op (node, "Constant") && (g_str_has_prefix (name, "value_int") || g_str_has_prefix (name, "value_float")))
    return set_listed_constant (node, name, &value, error);
  return gsched_op_set_attribute (node->type, &node->attributes, name, &value, error);
}

static void
translate_node (const Translator *self, GschedOnnxNode *node)
{
  const Onnx__NodeProto *proto = node->proto;

  node->type = find_type (self, node);
  if (node->type == NULL)
    return;
  /* Before opset 13, Softmax works on all the axes from "axis" on. */
  if ((g_str_has_suffix (proto->op_type, "Softmax") || is_op (node, "Hardmax")) && self->opset < 13)
    {
      gsched_named_values_set (&node->attributes, "axis", &GSCHED_VALUE_OF (gsched_number_from_int (1)));
      gsched_named_values_set (&node->attributes, "flatten", &GSCHED_VALUE_OF (gsched_number_from_int (1)));
    }
  for (gsize i = 0; i < proto->n_attribute; i++)
    {
      g_autoptr (GError) cause = NULL;

      if (!read_attribute (self, node, proto->attribute[i], &cause))
        g_hash_table_add (self->problems, g_strdup (cause->message));
    }

  if (is_op (node, "Cast") && proto->n_attribute == 0)
    g_hash_table_add (self->problems, g_strdup ("Cast without “to”"));

  /* Optional outputs are dropped if nothing uses them. */
  node->n_outputs = proto->n_output;
  while (!is_op (node, "Split") && node->n_outputs > 1 &&
         !g_hash_table_contains (self->used, proto->output[node->n_outputs - 1]))
    node->n_outputs--;
  if (node->n_outputs == 0)
    g_hash_table_add (self->problems,
                      g_strdup_printf ("%s with %zu outputs in use", node->type->name, node->n_outputs));
}

/* A value decides a shape if an operator needs its elements while the graph is built, or if such a value is computed
 * from it. Shape needs no elements, so the search, from the last node back, ends there. */
static void
find_deciding (GschedOnnxNodes *nodes)
{
  for (guint32 index = nodes->nodes.len; index-- > 0;)
    {
      const GschedOnnxNode *node = &nodes->nodes.data[index];
      gboolean decides = FALSE;

      for (gsize i = 0; i < node->proto->n_output; i++)
        decides |= !is_op (node, "Shape") && g_hash_table_contains (nodes->deciding, node->proto->output[i]);
      for (gsize i = 0; i < node->proto->n_input; i++)
        {
          gboolean is_attribute = node->type != NULL && gsched_op_get_slot (node->type, i).attribute[0] != '\0';

          if (node->proto->input[i][0] != '\0' && (decides || is_attribute))
            g_hash_table_add (nodes->deciding, node->proto->input[i]);
        }
    }
}

static void
append_all (GString *text, GHashTable *set, const char *before_first, const char *between)
{
  guint count;
  g_autofree char **items = (char **) g_hash_table_get_keys_as_array (set, &count);

  qsort (items, count, sizeof *items, gsched_compare_texts);
  for (guint i = 0; i < MIN (count, MAX_LISTED_PROBLEMS); i++)
    g_string_append_printf (text, "%s%s", i == 0 ? before_first : between, items[i]);
  if (count > MAX_LISTED_PROBLEMS)
    g_string_append_printf (text, "%sand %u more", between, count - MAX_LISTED_PROBLEMS);
}

static gboolean
report (const Translator *self, GError **error)
{
  g_autoptr (GString) text = g_string_new (NULL);

  append_all (text, self->unknown_operators, "\n  The operators ", ", ");
  append_all (text, self->problems, "\n  ", "\n  ");
  if (text->len == 0)
    return TRUE;
  return gsched_fail (error, UNSUPPORTED, "The model needs what gsched does not have:%s", text->str);
}

gboolean
gsched_onnx_translate (const Onnx__ModelProto *model,
                       GschedOnnxWeights *weights,
                       GschedOnnxNodes *nodes,
                       GError **error)
{
  g_autoptr (GHashTable) used = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) unknown = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) problems = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Translator self = { .weights = weights, .used = used, .unknown_operators = unknown, .problems = problems };
  const Onnx__GraphProto *graph = model->graph;

  *nodes = (GschedOnnxNodes){ .deciding = g_hash_table_new (g_str_hash, g_str_equal) };
  for (gsize i = 0; i < model->n_opset_import; i++)
    if (is_standard (model->opset_import[i]->domain))
      self.opset = model->opset_import[i]->version;
  if (self.opset < 1 || self.opset > GSCHED_ONNX_LAST_OPSET)
    g_hash_table_add (problems, g_strdup_printf ("Opset %" G_GINT64_FORMAT "; export it with one from 7 to %d",
                                                 self.opset, GSCHED_ONNX_LAST_OPSET));
  if (graph->n_sparse_initializer > 0)
    g_hash_table_add (problems, g_strdup ("Sparse weights"));

  for (gsize i = 0; i < graph->n_output; i++)
    g_hash_table_add (used, graph->output[i]->name);
  for (gsize i = 0; i < graph->n_node; i++)
    {
      for (gsize j = 0; j < graph->node[i]->n_input; j++)
        g_hash_table_add (used, graph->node[i]->input[j]);
      gsched_vector_push (&nodes->nodes, (GschedOnnxNode){ .proto = graph->node[i] });
    }
  g_hash_table_remove (used, "");
  GSCHED_EACH (node, &nodes->nodes)
    translate_node (&self, node);
  find_deciding (nodes);
  return report (&self, error);
}

void
gsched_onnx_nodes_clear (GschedOnnxNodes *nodes)
{
  GSCHED_EACH (node, &nodes->nodes)
    gsched_named_values_clear (&node->attributes);
  gsched_vector_clear (&nodes->nodes);
  g_clear_pointer (&nodes->deciding, g_hash_table_unref);
}
