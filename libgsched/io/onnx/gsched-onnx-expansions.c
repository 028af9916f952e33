/* The operators of ONNX Runtime's optimiser and quantiser that become several standard ones.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-reader.h"

#define PREFIX "com.microsoft."

typedef GschedOnnxValue *Value;

typedef struct
{
  GschedOnnxReader *reader;
  GschedOnnxCall *call;
  const char *name; /* without the domain */
} Expansion;

#define VALUES(...)                                                                                                    \
  (&(GschedOnnxValues){ .data = (Value[]){ __VA_ARGS__ }, .len = G_N_ELEMENTS (((Value[]){ __VA_ARGS__ })) })
#define apply(self, op, defaults, ...) (add_part (self, op, defaults, VALUES (__VA_ARGS__), 1)->outputs.data[0])

static GschedOnnxNode *
add_part (const Expansion *self, const char *op, const char *defaults, const GschedOnnxValues *inputs, gsize n_outputs)
{
  return gsched_onnx_add_part (self->reader, self->call, op, defaults, inputs, n_outputs);
}

/* NULL if it is left out. */
static Value
input (const Expansion *self, guint position)
{
  return position < self->call->inputs.len ? self->call->inputs.data[position] : NULL;
}

static Value
add_bias (const Expansion *self, Value x, Value bias)
{
  return bias != NULL ? apply (self, "Add", "", x, bias) : x;
}

static void
give (const Expansion *self, Value output)
{
  gsched_vector_push (&self->call->outputs, output);
}

/* Attributes */

/* Removes it from the call. NULL if that does not have it. */
static const Onnx__Attribute *
take_attribute (const Expansion *self, const char *name)
{
  GSCHED_EACH (attribute, &self->call->attributes)
    if (g_str_equal (attribute->name, name))
      {
        const Onnx__Attribute *proto = attribute->proto;

        *attribute = self->call->attributes.data[--self->call->attributes.len];
        return proto;
      }
  return NULL;
}

static gboolean
take_flag (const Expansion *self, const char *name)
{
  const Onnx__Attribute *flag = take_attribute (self, name);

  return flag != NULL && flag->integer != 0;
}

static void
refuse_flag (const Expansion *self, const char *name)
{
  if (take_flag (self, name))
    gsched_onnx_note_problem (self->reader, "%s with “%s”", self->name, name);
}

/* Makes @node the one that has the call's name and its remaining attributes, and gives its first output. */
static Value
stand_for_call (const Expansion *self, GschedOnnxNode *node)
{
  node->name = self->call->proto->name;
  GSCHED_EACH (attribute, &self->call->attributes)
    gsched_onnx_read_attribute (self->reader, node, attribute->name, attribute->proto);
  return node->outputs.data[0];
}

/* The optimiser's */

/* The ranks are not known yet, so a Transpose could not name the last two axes. */
static GschedOnnxNode *
add_product (const Expansion *self, gboolean transposes_a, gboolean transposes_b)
{
  const char *axes_of_a = transposes_a ? "ki" : "ik";
  const char *axes_of_b = transposes_b ? "jk" : "kj";
  g_autofree char *text = g_strdup_printf ("...%s,...%s->...ij", axes_of_a, axes_of_b);
  Onnx__Attribute equation = { .has_text = TRUE, .text = { .len = strlen (text), .data = (guint8 *) text } };
  GschedOnnxNode *node;

  if (!transposes_a && !transposes_b)
    return add_part (self, "MatMul", "", &self->call->inputs, 1);

  node = add_part (self, "Einsum", "", &self->call->inputs, 1);
  gsched_onnx_read_attribute (self->reader, node, "equation", &equation);
  return node;
}

static void
expand_fused_matmul (const Expansion *self)
{
  gboolean transposes_a = take_flag (self, "transA");
  gboolean transposes_b = take_flag (self, "transB");
  const Onnx__Attribute *alpha = take_attribute (self, "alpha");
  Value product;

  refuse_flag (self, "transBatchA");
  refuse_flag (self, "transBatchB");
  product = stand_for_call (self, add_product (self, transposes_a, transposes_b));
  if (alpha != NULL)
    {
      GschedOnnxNode *factor = add_part (self, "Constant", "", &(GschedOnnxValues){ 0 }, 1);

      gsched_onnx_read_attribute (self->reader, factor, "value_float", alpha);
      product = apply (self, "Mul", "", product, apply (self, "CastLike", "", factor->outputs.data[0], product));
    }
  give (self, product);
}

static void
expand_skip_layer_normalization (const Expansion *self)
{
  Value sum = add_bias (self, apply (self, "Add", "", input (self, 0), input (self, 1)), input (self, 4));
  GschedOnnxNode *node =
      add_part (self, "LayerNormalization", "epsilon=1e-12", VALUES (sum, input (self, 2), input (self, 3)), 3);

  stand_for_call (self, node);
  GSCHED_EACH (output, &node->outputs)
    give (self, *output);
  give (self, sum);
}

/* The quantiser's */

typedef struct
{
  Value integers;
  Value scale;
  Value zero_point;
} Quantised;

static Value
multiply_to_floats (const Expansion *self, Quantised a, Quantised b)
{
  GschedOnnxNode *product =
      add_part (self, "MatMulInteger", "", VALUES (a.integers, b.integers, a.zero_point, b.zero_point), 1);
  Value sums = apply (self, "Cast", "to=f32", stand_for_call (self, product));

  return apply (self, "Mul", "", sums, apply (self, "Mul", "", a.scale, b.scale));
}

static void
expand_matmul_integer_to_float (const Expansion *self)
{
  Quantised a = { input (self, 0), input (self, 2), input (self, 4) };
  Quantised b = { input (self, 1), input (self, 3), input (self, 5) };

  give (self, add_bias (self, multiply_to_floats (self, a, b), input (self, 6)));
}

static void
expand_dynamic_quantize_matmul (const Expansion *self)
{
  const Value *parts = add_part (self, "DynamicQuantizeLinear", "", VALUES (input (self, 0)), 3)->outputs.data;
  Quantised a = { parts[0], parts[1], parts[2] };
  Quantised b = { input (self, 1), input (self, 2), input (self, 3) };

  give (self, add_bias (self, multiply_to_floats (self, a, b), input (self, 4)));
}

/* A QLinear operator is the standard one on floats. Its inputs from @first up to @past are triples of integers, scale
 * and zero point. Those of its result are at @result. */
static void
compute_as_floats (const Expansion *self, guint first, guint past, guint result)
{
  g_auto (GschedOnnxValues) floats = { 0 };
  Value y;

  for (guint i = first; i < past; i += 3)
    {
      Value x = apply (self, "DequantizeLinear", "", input (self, i), input (self, i + 1), input (self, i + 2));

      gsched_vector_push (&floats, x);
    }

  refuse_flag (self, "channels_last");
  y = stand_for_call (self, add_part (self, self->name + strlen ("QLinear"), "", &floats, 1));

  /* Only the zero point tells QuantizeLinear the type. */
  if (input (self, result + 1) == NULL)
    gsched_onnx_note_problem (self->reader, "%s without the zero point of its result", self->name);
  give (self, apply (self, "QuantizeLinear", "", y, input (self, result), input (self, result + 1)));
}

static void
expand_unary (const Expansion *self)
{
  compute_as_floats (self, 0, 3, 3);
}

static void
expand_binary (const Expansion *self)
{
  compute_as_floats (self, 0, 6, 6);
}

static void
expand_concat (const Expansion *self)
{
  compute_as_floats (self, 2, self->call->inputs.len, 0);
}

static const struct
{
  const char *name;
  guint max_inputs;
  guint max_outputs;
  void (*expand) (const Expansion *self);
} expansions[] = {
  { "DynamicQuantizeMatMul", 5, 1, expand_dynamic_quantize_matmul },
  { "FusedMatMul", 2, 1, expand_fused_matmul },
  { "MatMulIntegerToFloat", 7, 1, expand_matmul_integer_to_float },
  { "QLinearAdd", 8, 1, expand_binary },
  { "QLinearAveragePool", 5, 1, expand_unary },
  { "QLinearConcat", G_MAXUINT, 1, expand_concat },
  { "QLinearGlobalAveragePool", 5, 1, expand_unary },
  { "QLinearLeakyRelu", 5, 1, expand_unary },
  { "QLinearMul", 8, 1, expand_binary },
  { "QLinearSigmoid", 5, 1, expand_unary },
  { "SkipLayerNormalization", 5, 4, expand_skip_layer_normalization },
};

gboolean
gsched_onnx_expand_operator (GschedOnnxReader *self, GschedOnnxCall *call, const char *name)
{
  gsize n_outputs = call->proto->n_outputs;

  if (!g_str_has_prefix (name, PREFIX))
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (expansions); i++)
    {
      if (!g_str_equal (expansions[i].name, name + strlen (PREFIX)))
        continue;

      if (call->inputs.len > expansions[i].max_inputs || n_outputs > expansions[i].max_outputs)
        {
          gsched_onnx_note_problem (self, "%s with %u inputs and %zu outputs", name, call->inputs.len, n_outputs);
          gsched_onnx_add_call (self, call, GSCHED_ONNX_OPERATOR);
          return TRUE;
        }
      expansions[i].expand (&(Expansion){ .reader = self, .call = call, .name = expansions[i].name });
      call->outputs.len = n_outputs;
      return TRUE;
    }
  return FALSE;
}
