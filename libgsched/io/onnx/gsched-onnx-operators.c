/* Finds our operator and its attributes for a node of any opset.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-reader.h"

typedef enum
{
  ALONE,
  AFTER_BIAS,        /* a second input is added to the first */
  BEFORE_ACTIVATION, /* a fourth input is added to the result, and the attribute “activation” names what follows */
} Fusion;

/* An operator that is not ours of the same name, with the same defaults. An attribute that became an input needs no
 * row, since ours take both. Broadcasting before opset 7 is refused for its attribute “broadcast”. */
typedef struct
{
  const char *name;
  gint64 before_opset; /* 0 for every opset */
  const char *op;      /* NULL if it is refused */
  const char *defaults;
  Fusion fusion;
} Meaning;

static const Meaning meanings[] = {
  { "BatchNormalization", 7, NULL },
  { "Concat", 4, "Concat", "axis=1" },
  { "DFT", 20, "DFT", "axis=1" },
  { "Dropout", 7, NULL },
  { "Hardmax", 13, "Hardmax", "axis=1 flatten=1" },
  { "LogSoftmax", 13, "LogSoftmax", "axis=1 flatten=1" },
  { "PRelu", 7, NULL },
  { "Resize", 11, "Upsample" },
  { "RoiAlign", 16, "RoiAlign", "coordinate_transformation_mode=output_half_pixel" },
  { "Selu", 6, "Selu", "alpha=1.6732 gamma=1.0507" },
  { "Softmax", 13, "Softmax", "axis=1 flatten=1" },
  { "Tile", 6, NULL },

  /* What ONNX Runtime's optimiser writes. */
  { "SimplifiedLayerNormalization", 0, "RMSNormalization" },
  { "com.microsoft.BiasGelu", 0, "Gelu", .fusion = AFTER_BIAS },
  { "com.microsoft.DequantizeLinear", 0, "DequantizeLinear" },
  { "com.microsoft.FastGelu", 0, "Gelu", "approximate=tanh", AFTER_BIAS },
  { "com.microsoft.FusedConv", 0, "Conv", .fusion = BEFORE_ACTIVATION },
  { "com.microsoft.FusedGemm", 0, "Gemm", .fusion = BEFORE_ACTIVATION },
  { "com.microsoft.Gelu", 0, "Gelu" },
  { "com.microsoft.QuantizeLinear", 0, "QuantizeLinear" },
  { "com.microsoft.QuickGelu", 0, "Swish", "alpha=1.702" },
};

static const struct
{
  const char *op;
  const char *earlier;
  const char *word;
} renamed_words[] = {
  { "GridSample", "bilinear", "linear" },
  { "GridSample", "bicubic", "cubic" },
};

/* The attributes whose number is an element type. */
static const char *const type_attributes[] = {
  "dtype", "output_datatype", "output_dtype", "precision", "softmax_precision", "stash_type", "to", NULL,
};

static gboolean
is_op (const GschedOnnxNode *node, const char *name)
{
  return g_str_equal (node->type->name, name);
}

/* Attributes. One that we do not support is an error here, which the caller adds to the list. */

static gboolean
read_numbers (const Onnx__Attribute *proto, GschedValue *value)
{
  if (proto->has_integer || (proto->has_kind && proto->kind == ONNX__ATTRIBUTE__KIND__INT))
    gsched_value_add_number (value, gsched_number_from_int (proto->integer));
  if (proto->has_real || (proto->has_kind && proto->kind == ONNX__ATTRIBUTE__KIND__FLOAT))
    gsched_value_add_number (value, gsched_number_from_double (proto->real));
  gsched_value_add_elements (value, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64), proto->integers, proto->n_integers);
  gsched_value_add_elements (value, gsched_dtype_find (GSCHED_NUMBER_FLOAT, 32), proto->reals, proto->n_reals);
  return value->len > 0 || proto->kind == ONNX__ATTRIBUTE__KIND__INTS || proto->kind == ONNX__ATTRIBUTE__KIND__FLOATS;
}

static char *
read_text (ProtobufCBinaryData text)
{
  return g_utf8_make_valid (text.len > 0 ? (const char *) text.data : "", (gssize) text.len);
}

static gboolean
set_word (GschedOnnxNode *node, const char *name, ProtobufCBinaryData text, GError **error)
{
  g_autofree char *given = read_text (text);
  const char *word = given;

  /* Some exporters write an empty text for the default. */
  if (given[0] == '\0')
    return TRUE;
  for (gsize i = 0; i < G_N_ELEMENTS (renamed_words); i++)
    if (is_op (node, renamed_words[i].op) && g_str_equal (given, renamed_words[i].earlier))
      word = renamed_words[i].word;
  return gsched_op_set_word (node->type, &node->attributes, name, word, error);
}

static gboolean
set_words (GschedOnnxNode *node, const char *name, const Onnx__Attribute *proto, GError **error)
{
  g_autoptr (GString) list = g_string_new (NULL);

  for (gsize i = 0; i < proto->n_texts; i++)
    {
      g_autofree char *word = read_text (proto->texts[i]);

      g_string_append_printf (list, "%s%s", i > 0 ? "," : "", word);
    }
  return list->len == 0 || gsched_op_set_word (node->type, &node->attributes, name, list->str, error);
}

static gboolean
set_dtype (GschedOnnxReader *self, GschedOnnxNode *node, const char *name, gint64 code, GError **error)
{
  const GschedDtype *dtype;

  /* 0 stands for none, as in “the type of the zero point”. */
  if (code == 0)
    return TRUE;
  dtype = gsched_onnx_need_dtype (self, code);
  return dtype == NULL || gsched_op_set_word (node->type, &node->attributes, name, dtype->name, error);
}

/* The “value” of a Constant or a ConstantOfShape. */
static gboolean
set_tensor (GschedOnnxReader *self, GschedOnnxNode *node, const Onnx__Tensor *tensor, GError **error)
{
  g_auto (GschedValue) value = { 0 };
  const GschedArray *array;

  if (gsched_onnx_need_dtype (self, tensor->element_type) == NULL)
    return TRUE;
  if (is_op (node, "Constant"))
    {
      node->kind = GSCHED_ONNX_WEIGHT;
      node->weight = tensor;
      return TRUE;
    }

  array = gsched_onnx_file_read_tensor (self->file, tensor, error);
  if (array == NULL)
    return gsched_fail_in (error, "%s: ", node->type->name);

  /* It takes one element, so two are enough to refuse a longer tensor. */
  gsched_value_add_elements (&value, array->type.dtype, g_bytes_get_data (array->bytes, NULL),
                             MIN (array->type.n_elements, 2));
  return set_dtype (self, node, "dtype", tensor->element_type, error) &&
         gsched_op_set_attribute (node->type, &node->attributes, "value", &value, error);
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
set_attribute (
    GschedOnnxReader *self, GschedOnnxNode *node, const char *name, const Onnx__Attribute *proto, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (proto->tensor != NULL && g_str_equal (name, "value") && g_str_has_prefix (node->type->name, "Constant"))
    return set_tensor (self, node, proto->tensor, error);
  if (proto->has_text)
    return set_word (node, name, proto->text, error);
  if (proto->n_texts > 0 || proto->kind == ONNX__ATTRIBUTE__KIND__TEXTS)
    return set_words (node, name, proto, error);
  if (!read_numbers (proto, &value))
    return gsched_fail (error, UNSUPPORTED, "%s: “%s” holds neither numbers nor a word", node->type->name, name);

  if (is_op (node, "Constant") && (g_str_has_prefix (name, "value_int") || g_str_has_prefix (name, "value_float")))
    return set_listed_constant (node, name, &value, error);
  if (g_strv_contains (type_attributes, name) &&
      !gsched_op_set_attribute (node->type, &node->attributes, name, &value, NULL))
    return set_dtype (self, node, name, proto->integer, error);
  return gsched_op_set_attribute (node->type, &node->attributes, name, &value, error);
}

void
gsched_onnx_read_attribute (GschedOnnxReader *self,
                            GschedOnnxNode *node,
                            const char *name,
                            const Onnx__Attribute *proto)
{
  g_autoptr (GError) cause = NULL;

  if (!set_attribute (self, node, name, proto, &cause))
    gsched_onnx_note_problem (self, "%s", cause->message);
}

static void
set_defaults (GschedOnnxReader *self, GschedOnnxNode *node, const char *defaults)
{
  g_auto (GStrv) words = g_strsplit_set (defaults, " =", -1);

  for (char **pair = words; pair[0] != NULL; pair += 2)
    {
      g_auto (GschedValue) value = { 0 };
      g_autoptr (GError) cause = NULL;

      if (!gsched_value_add_text (&value, pair[1], &cause) ||
          !gsched_op_set_attribute (node->type, &node->attributes, pair[0], &value, &cause))
        gsched_onnx_note_problem (self, "%s", cause->message);
    }
}

/* Inputs and outputs */

static gboolean
reads_elements (const GschedOnnxNode *node, guint position)
{
  if (is_op (node, "CastLike"))
    return position == 0;
  return !is_op (node, "Shape") && !is_op (node, "Size") && !is_op (node, "EyeLike");
}

static void
connect_input (GschedOnnxReader *self, GschedOnnxNode *node, guint position)
{
  GschedOnnxValue *input = node->inputs.data[position];
  GschedOpSlot slot = gsched_op_get_slot (node->type, position);

  if (!slot.exists)
    gsched_onnx_note_problem (self, "%s with an input at position %u", node->type->name, position + 1);
  if (reads_elements (node, position))
    gsched_onnx_value_add_source (node->outputs.data[0], input);
  if (slot.attribute[0] != '\0')
    gsched_vector_push (&self->deciding, input);
}

static void
connect_node (GschedOnnxReader *self, GschedOnnxNode *node, const GschedOpType *type)
{
  node->type = type;
  for (guint position = 0; position < node->inputs.len; position++)
    if (node->inputs.data[position] != NULL)
      connect_input (self, node, position);
  for (guint i = 1; i < node->outputs.len; i++)
    gsched_onnx_value_add_source (node->outputs.data[i], node->outputs.data[0]);
}

/* Fused operators */

GschedOnnxNode *
gsched_onnx_add_part (GschedOnnxReader *self,
                      const GschedOnnxCall *call,
                      const char *op,
                      const char *defaults,
                      const GschedOnnxValues *inputs,
                      gsize n_outputs)
{
  GschedOnnxNode *node =
      gsched_onnx_model_add_node (self->model, call->scope->graph, GSCHED_ONNX_OPERATOR, inputs, n_outputs);

  connect_node (self, node, gsched_op_find (op, NULL));
  set_defaults (self, node, defaults);
  return node;
}

/* Adds an operator that takes @value, and @other unless that is NULL. Its result takes the place of @value. */
static GschedOnnxNode *
add_step (
    GschedOnnxReader *self, const GschedOnnxCall *call, const char *op, GschedOnnxValue **value, GschedOnnxValue *other)
{
  GschedOnnxValues inputs = { .data = (GschedOnnxValue *[]){ *value, other }, .len = other != NULL ? 2 : 1 };
  GschedOnnxNode *node = gsched_onnx_add_part (self, call, op, "", &inputs, 1);

  *value = node->outputs.data[0];
  return node;
}

/* Removes the call's last input if it is at that position, and gives it. */
static GschedOnnxValue *
take_input (GschedOnnxCall *call, guint position)
{
  if (call->inputs.len != position + 1)
    return NULL;
  return call->inputs.data[--call->inputs.len];
}

/* FusedConv lists the activation's attributes in order. */
static void
set_activation_params (GschedOnnxReader *self, GschedOnnxNode *node, const Onnx__Attribute *params)
{
  const char *const *names =
      is_op (node, "Clip") ? (const char *[]){ "min", "max" } : (const char *[]){ "alpha", "beta" };

  if (params->n_reals > 2)
    gsched_onnx_note_problem (self, "A fused %s with %zu parameters", node->type->name, params->n_reals);
  for (gsize i = 0; i < MIN (params->n_reals, 2); i++)
    gsched_onnx_read_attribute (self, node, names[i], &(Onnx__Attribute){ .has_real = TRUE, .real = params->reals[i] });
}

static void
add_activation (GschedOnnxReader *self, GschedOnnxCall *call)
{
  const GschedOnnxAttribute *activation = gsched_onnx_find_attribute (call, "activation");
  g_autofree char *op = activation != NULL ? read_text (activation->proto->text) : NULL;
  GschedOnnxNode *node;

  if (op == NULL || op[0] == '\0')
    return;
  if (gsched_op_find (op, NULL) == NULL)
    {
      g_hash_table_add (self->missing_operators, g_steal_pointer (&op));
      return;
    }

  node = add_step (self, call, op, &call->outputs.data[0], NULL);
  GSCHED_EACH (attribute, &call->attributes)
    {
      if (g_str_equal (attribute->name, "activation_params"))
        set_activation_params (self, node, attribute->proto);
      else if (g_str_has_prefix (attribute->name, "activation_"))
        gsched_onnx_read_attribute (self, node, attribute->name + strlen ("activation_"), attribute->proto);
    }
}

/* Nodes */

static void
add_operator (GschedOnnxReader *self, GschedOnnxCall *call, const Meaning *meaning, const GschedOpType *type)
{
  GschedOnnxValue *bias = meaning->fusion == AFTER_BIAS ? take_input (call, 1) : NULL;
  GschedOnnxValue *residual = meaning->fusion == BEFORE_ACTIVATION ? take_input (call, 3) : NULL;
  GschedOnnxNode *node;

  if (bias != NULL)
    add_step (self, call, "Add", &call->inputs.data[0], bias);

  node = gsched_onnx_add_call (self, call, GSCHED_ONNX_OPERATOR);
  connect_node (self, node, type);
  if (meaning->defaults != NULL)
    set_defaults (self, node, meaning->defaults);
  GSCHED_EACH (attribute, &call->attributes)
    if (meaning->fusion != BEFORE_ACTIVATION || !g_str_has_prefix (attribute->name, "activation"))
      gsched_onnx_read_attribute (self, node, attribute->name, attribute->proto);

  if (residual != NULL)
    add_step (self, call, "Add", &call->outputs.data[0], residual);
  if (meaning->fusion == BEFORE_ACTIVATION)
    add_activation (self, call);
}

/* What is inside an operator that we lack is still listed. */
static gboolean
pass_over (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  GschedOnnxNode *node = gsched_onnx_add_call (self, call, GSCHED_ONNX_OPERATOR);

  GSCHED_EACH (attribute, &call->attributes)
    if (attribute->proto->graph != NULL && !gsched_onnx_read_subgraph (self, attribute, &node->bodies[0], error))
      return FALSE;
  return TRUE;
}

static Meaning
find_meaning (const char *name, gint64 opset)
{
  for (gsize i = 0; i < G_N_ELEMENTS (meanings); i++)
    if (g_str_equal (meanings[i].name, name) && (meanings[i].before_opset == 0 || opset < meanings[i].before_opset))
      return meanings[i];
  return (Meaning){ .name = name, .op = name };
}

static char *
get_full_name (const Onnx__Node *proto)
{
  if (gsched_onnx_is_default_domain (proto->domain))
    return g_strdup (proto->op);
  return g_strconcat (proto->domain, ".", proto->op, NULL);
}

gboolean
gsched_onnx_read_operator (GschedOnnxReader *self, GschedOnnxCall *call, GError **error)
{
  g_autofree char *name = get_full_name (call->proto);
  Meaning meaning = find_meaning (name, call->scope->opset);
  const GschedOpType *type = gsched_op_find (meaning.op, NULL);
  const GschedOnnxAttribute *to = gsched_onnx_find_attribute (call, "to");

  if (gsched_onnx_expand_operator (self, call, name))
    return TRUE;

  if (meaning.op == NULL)
    g_hash_table_add (self->missing_operators,
                      g_strdup_printf ("%s before opset %" G_GINT64_FORMAT, name, meaning.before_opset));
  else if (type == NULL)
    g_hash_table_add (self->missing_operators, g_strdup (name));
  else if (call->proto->n_outputs == 0)
    gsched_onnx_note_problem (self, "%s without an output", name);
  else if (g_str_has_suffix (name, "Cast") && (to == NULL || (to->proto->integer == 0 && to->proto->text.len == 0)))
    gsched_onnx_note_problem (self, "%s without “to”", name);
  else
    {
      add_operator (self, call, &meaning, type);
      return TRUE;
    }
  return pass_over (self, call, error);
}
