/* Remembers tensors' elements, and decides which operators are computed as they are added.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-known-elements.h"

#include "codegen/gsched-folding.h"
#include "compile/gsched-symbolic-evaluator.h"

#include <math.h>

#include "base/gsched-value-names.h"
#include "ir/gsched-ir-queries.h"

/* The elements of a result that becomes a Constant. Lists of lengths and indices are i64, and can be long. */
#define MAX_FOLDED 64
#define MAX_FOLDED_I64 1024

/* Whether a loop has begun since its elements became known, so that a later node may change them for the next round. */
static gboolean
may_change_between_rounds (const GschedTensorDef *tensor)
{
  for (const GschedNodeDef *block = tensor->graph->open_block; block != NULL; block = block->parent)
    if (block->kind == GSCHED_NODE_LOOP && tensor->is_known && tensor->known_at < block->index)
      return TRUE;
  return FALSE;
}

static gboolean
copy_elements (const GschedTensorDef *tensor, guint64 most, GschedValue *elements)
{
  const GschedArray *array = tensor->constant;

  if (tensor->is_known && tensor->elements.len <= most)
    {
      gsched_value_copy (elements, &tensor->elements);
      return TRUE;
    }
  if (array == NULL || array->type.n_elements > most || tensor->dtype->bits < 8)
    return FALSE;
  gsched_value_add_elements (elements, tensor->dtype, g_bytes_get_data (array->bytes, NULL), array->type.n_elements);
  return TRUE;
}

gboolean
gsched_tensor_def_recall_elements (GschedTensorDef *tensor, guint64 most, GschedValue *elements)
{
  tensor = gsched_tensor_skip_ports (tensor);
  if (may_change_between_rounds (tensor))
    return FALSE;
  return copy_elements (tensor, most, elements);
}

gboolean
gsched_tensor_def_rely_on_elements (GschedTensorDef *tensor, guint64 most, GschedValue *elements)
{
  tensor = gsched_tensor_skip_ports (tensor);
  if (!copy_elements (tensor, most, elements))
    return FALSE;
  tensor->taken_at = tensor->graph->nodes.len;
  if (may_change_between_rounds (tensor))
    tensor->assumed_at = tensor->graph->nodes.len;
  return TRUE;
}

/* A parameter need not be a whole number, as the arithmetic of lengths assumes. */
static gboolean
has_param (const GschedGraphDef *graph, char **names)
{
  for (char **name = names; *name != NULL; name++)
    if (gsched_named_values_find (&graph->params, *name) != NULL)
      return TRUE;
  return FALSE;
}

void
gsched_node_def_remember_elements (GschedNodeDef *constant)
{
  const GschedValue *value = gsched_named_values_find (&constant->attributes, "value");
  GschedTensorDef *result = constant->args.data->tensor;
  g_auto (GStrv) names = gsched_value_list_names (value);

  if (result->base != NULL || has_param (constant->graph, names))
    return;

  for (char **name = names; *name != NULL; name++)
    g_hash_table_add (constant->graph->known_names, g_strdup (*name));

  result->is_known = TRUE;
  result->known_at = constant->index;
  gsched_value_clear (&result->elements);
  gsched_value_copy (&result->elements, value);
  GSCHED_EACH (term, &result->elements)
    {
      guint64 stored;

      if (term->expression == NULL && gsched_number_store (term->number, result->dtype, &stored, NULL))
        term->number = gsched_number_load (result->dtype, &stored);
    }
}

/* Folding */

static gboolean
is_small (const GschedIrValue *value)
{
  gint64 max_elements = value->dtype == GSCHED_I64 ? MAX_FOLDED_I64 : MAX_FOLDED;

  if (gsched_ir_has_named_length (value) || value->dtype->bits < 8)
    return FALSE;
  return gsched_ir_get_n_elements (value) <= max_elements;
}

static gboolean
may_fold (const GschedOpCall *call)
{
  GSCHED_EACH (result, &call->results)
    if (result->count != NULL || !is_small (result->value))
      return FALSE;

  /* An operator takes an expression on trust, or even for 0, until the graph is compiled. */
  GSCHED_EACH (attribute, call->attributes)
    if (gsched_value_has_names (&attribute->value))
      return FALSE;
  return call->ir->statements.len == 0;
}

static GschedKnownBuffer
find_contents (GschedTensorDef *tensor)
{
  tensor = gsched_tensor_skip_ports (tensor);
  if (tensor->is_known && !may_change_between_rounds (tensor))
    return (GschedKnownBuffer){ .terms = &tensor->elements };
  return (GschedKnownBuffer){ .bytes = tensor->constant != NULL ? tensor->constant->bytes : NULL };
}

static gboolean
is_unknown_read (const GschedIrValue *value, const GschedKnownBuffer *buffers)
{
  return value->kind == GSCHED_IR_READ && buffers[value->read.buffer->index].terms == NULL &&
         buffers[value->read.buffer->index].bytes == NULL;
}

/* An operator such as Shape has an argument that it does not read. */
static gboolean
reads_unknown (const GschedOpCall *call, const GschedKnownBuffer *buffers)
{
  GSCHED_EACH (result, &call->results)
    if (is_unknown_read (result->value, buffers))
      return TRUE;
  GSCHED_EACH (value, &call->ir->values)
    for (guint i = 0; i < (*value)->n_operands; i++)
      if (is_unknown_read ((*value)->operands[i], buffers))
        return TRUE;
  return FALSE;
}

static gboolean
fold_symbolically (const GschedOpCall *call, const GschedKnownBuffer *buffers, GschedValue *elements)
{
  GSCHED_EACH (result, &call->results)
    if (!gsched_evaluate_symbolically (result->value, buffers, elements))
      {
        gsched_value_clear (elements);
        return FALSE;
      }
  return TRUE;
}

/* NULL if there is a name among them. */
static GBytes *
pack_terms (const GschedValue *terms, const GschedDtype *dtype)
{
  gsize size = gsched_dtype_size (dtype);
  guint8 *bytes;

  if (gsched_value_has_names (terms))
    return NULL;
  bytes = g_malloc0_n ((gsize) terms->len + 1, size);
  for (guint i = 0; i < terms->len; i++)
    gsched_number_store (terms->data[i].number, dtype, bytes + i * size, NULL);
  return g_bytes_new_take (bytes, terms->len * size);
}

/* Makes constants of the arguments' buffers, if the IR is then small and has only numbers. */
static gboolean
make_constants (const GschedOpCall *call, const GschedKnownBuffer *buffers)
{
  for (guint i = 0; i < call->n_args; i++)
    {
      GschedIrBuffer *buffer;

      if (call->args[i] == NULL)
        continue;
      if (call->args[i]->kind != GSCHED_IR_READ || !is_small (call->args[i]))
        return FALSE;

      buffer = call->args[i]->read.buffer;
      if (buffers[buffer->index].terms != NULL)
        buffer->constant = pack_terms (buffers[buffer->index].terms, buffer->dtype);
      else if (buffers[buffer->index].bytes != NULL)
        buffer->constant = g_bytes_ref (buffers[buffer->index].bytes);
      if (buffer->constant == NULL)
        return FALSE;
    }
  return TRUE;
}

/* The operator is called again, since it may check the elements of constants. */
static gboolean
fold_on_cpu (const GschedOpCall *call, const GschedKnownBuffer *buffers, GschedValue *elements)
{
  GschedOpCall again = *call;
  gboolean is_folded;

  if (!make_constants (call, buffers))
    return FALSE;

  memset (&again.results, 0, sizeof again.results);
  is_folded = gsched_op_call (&again, NULL);
  for (guint i = 0; is_folded && i < again.results.len; i++)
    {
      GschedIrValue *value = again.results.data[i].value;
      g_autoptr (GBytes) bytes = gsched_fold_value (value);

      is_folded = bytes != NULL;
      if (is_folded)
        gsched_value_add_elements (elements, value->dtype, g_bytes_get_data (bytes, NULL),
                                   gsched_ir_get_n_elements (value));
    }
  gsched_vector_clear (&again.results);
  return is_folded;
}

/* A term does not keep the bits of a NaN. */
static gboolean
has_nan (const GschedValue *elements)
{
  GSCHED_EACH (term, elements)
    if (term->expression == NULL && term->number.kind == GSCHED_NUMBER_FLOAT && isnan (term->number.f))
      return TRUE;
  return FALSE;
}

static gboolean
take_names_as_lengths (GschedGraphDef *graph, const GschedValue *terms)
{
  g_auto (GStrv) names = gsched_value_list_names (terms);

  for (char **name = names; *name != NULL; name++)
    if (!gsched_graph_def_take_as_length (graph, *name, NULL))
      return FALSE;
  return TRUE;
}

gboolean
gsched_op_fold (const GschedOpCall *call, const GschedArgument *args, guint n_args, GschedValue *elements)
{
  g_autofree GschedKnownBuffer *buffers = NULL;
  gboolean is_folded;

  if (!may_fold (call))
    return FALSE;

  gsched_assert (call->ir->buffers.len >= n_args);
  buffers = g_new0 (GschedKnownBuffer, call->ir->buffers.len + 1);
  for (guint i = 0; i < n_args; i++)
    buffers[i] = find_contents (args[i].tensor);
  for (guint i = n_args; i < call->ir->buffers.len; i++)
    buffers[i].bytes = call->ir->buffers.data[i]->constant;

  if (reads_unknown (call, buffers))
    return FALSE;
  is_folded = fold_symbolically (call, buffers, elements);
  if (!is_folded)
    is_folded = fold_on_cpu (call, buffers, elements);
  if (!is_folded || has_nan (elements))
    return FALSE;

  for (guint i = 0; i < n_args; i++)
    {
      GschedTensorDef *tensor = gsched_tensor_skip_ports (args[i].tensor);

      if (buffers[i].terms == NULL)
        continue;
      if (!take_names_as_lengths (tensor->graph, buffers[i].terms))
        return FALSE;
      tensor->taken_at = tensor->graph->nodes.len;
    }
  return TRUE;
}
