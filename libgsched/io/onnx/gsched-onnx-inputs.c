/* Adds a model's inputs to a graph: with named dimensions, with numbers for those, or as constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-builder.h"

#include "graph/gsched-graph-builder.h"

typedef struct
{
  GschedOnnxBuilder *builder;
  GHashTable *samples;    /* the name of one of the options' inputs → that GschedOnnxInput */
  GHashTable *dimensions; /* the model's name for one → ours */
  GHashTable *taken;      /* our names for them */
} Inputs;

/* A model may call a dimension anything, as in "batch size", or nothing. */
static const char *
name_dimension (const Inputs *self, const char *input, guint axis, const char *given)
{
  gboolean is_named = given[0] != '\0' && !g_str_equal (given, "?") && !g_str_equal (given, "None");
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
add_dimension (const Inputs *self, const char *name, const GschedOnnxInput *sample, GschedValue *shape)
{
  const GschedNumber *given = g_hash_table_lookup (self->builder->options->dimensions, name);

  if (!self->builder->fixes_dimensions || (given == NULL && sample == NULL))
    {
      gsched_vector_push (shape, (GschedTerm){ .expression = g_strdup (name) });
      self->builder->has_names = TRUE;
      return;
    }
  gsched_value_add_number (shape, given != NULL ? *given : gsched_number_from_int (sample->type->shape[shape->len]));
  gsched_named_values_set (&self->builder->graph->fixed, name, &GSCHED_VALUE_OF (gsched_vector_last (shape)->number));
}

static gboolean
read_shape (const Inputs *self, const char *input, const Onnx__Shape *proto, GschedValue *shape, GError **error)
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
  if (sample != NULL && sample->type->rank != proto->n_dims)
    sample = NULL;
  for (guint axis = 0; axis < MIN (proto->n_dims, GSCHED_MAX_RANK + 1); axis++)
    {
      const Onnx__Dimension *dim = proto->dims[axis];

      if (dim->has_length && dim->length >= 0)
        gsched_value_add_number (shape, gsched_number_from_int (dim->length));
      else
        add_dimension (self, name_dimension (self, input, axis, dim->name), sample, shape);
    }
  return TRUE;
}

/* Makes the array of a constant that replaces an input whose elements decide a shape. */
static gboolean
fix_input (const Inputs *self, const char *name, const GschedDtype *dtype, GschedArray *array, GError **error)
{
  const GschedOnnxInput *input = g_hash_table_lookup (self->samples, name);
  g_auto (GschedValue) value = { 0 };
  guint8 *elements;

  if (input == NULL)
    return gsched_fail (error, INVALID, "Its values decide a shape, so they must be given as the model is loaded");
  if (!self->builder->options->read_elements (input->data, &value, self->builder->file->cancellable, error) ||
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
  gsched_named_values_set (&self->builder->graph->fixed, name, &value);
  return TRUE;
}

static GschedTensorDef *
add_input (const Inputs *self, const GschedOnnxValue *input, GError **error)
{
  const GschedDtype *dtype = gsched_onnx_find_dtype (input->declared->element_type);
  g_auto (GschedValue) shape = { 0 };
  g_auto (GschedArray) array = { 0 };

  if (input->decides)
    {
      if (!fix_input (self, input->name, dtype, &array, error))
        return gsched_refuse_tensor (input->name, error);
      return gsched_onnx_add_constant (self->builder, input, &array);
    }
  if (!read_shape (self, input->name, input->declared->shape, &shape, error))
    return gsched_refuse_tensor (input->name, error);
  return gsched_graph_def_add_tensor (self->builder->graph, input->name, dtype, &shape, GSCHED_ROLE_INPUT, error);
}

void
gsched_onnx_add_inputs (GschedOnnxBuilder *self)
{
  g_autoptr (GHashTable) samples = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) dimensions = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Inputs inputs = { .builder = self, .samples = samples, .dimensions = dimensions, .taken = taken };

  GSCHED_EACH (sample, &self->options->inputs)
    g_hash_table_insert (samples, (char *) sample->name, sample);
  GSCHED_EACH (input, &self->model->graph.inputs)
    if (self->error == NULL)
      (*input)->tensor = add_input (&inputs, *input, &self->error);
}
