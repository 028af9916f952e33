/* Adds standard operators to a graph, and finds the shapes of their results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-op-node.h"

#include "compile/gsched-op-late-length.h"
#include "graph/gsched-graph-builder.h"
#include "ir/gsched-ir-statements.h"
#include "ops/gsched-op-call.h"

/* Of an argument that becomes an attribute. */
#define MAX_ATTRIBUTE_COUNT 65536

/* An operator on its way into a graph. */
typedef struct
{
  GschedGraphDef *graph;
  const GschedOpRequest *request;
  GschedNamedValues attributes; /* those that were given */
  GschedNamedValues all_attributes;
  GSCHED_VECTOR (GschedArgument) args;
  GschedIndices places;
  GschedValue late_length;
  GschedIr *ir;
  GschedIrValue **values; /* by place */
  GschedOpCall call;
} Draft;

static void
draft_clear (Draft *draft)
{
  gsched_named_values_clear (&draft->attributes);
  gsched_named_values_clear (&draft->all_attributes);
  gsched_vector_clear (&draft->args);
  gsched_vector_clear (&draft->places);
  gsched_value_clear (&draft->late_length);
  gsched_vector_clear (&draft->call.results);
  g_clear_pointer (&draft->ir, gsched_ir_free);
  g_free (draft->values);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Draft, draft_clear)

static gboolean
add_as_attribute (Draft *draft, GschedTensorDef *tensor, const char *name, GError **error)
{
  const GschedOpType *type = draft->request->type;
  g_auto (GschedValue) value = { 0 };

  if (gsched_named_values_find (&draft->attributes, name) != NULL)
    return gsched_fail (error, INVALID, "%s: “%s” is given both as an argument and as an attribute", type->name, name);
  if (!gsched_tensor_def_rely_on_elements (tensor, MAX_ATTRIBUTE_COUNT, &value))
    return gsched_fail (
        error, UNSUPPORTED,
        "%s: Its “%s” must be a small constant, an attribute, or computed from shapes, and “%s” is none of these",
        type->name, name, tensor->name);

  return gsched_op_set_attribute (type, &draft->attributes, name, &value, error);
}

/* Whether the operator has a "dtype" with no default, and it is not given. */
static gboolean
lacks_dtype (const Draft *draft)
{
  return strstr (draft->request->type->attributes, "dtype=|") != NULL &&
         gsched_named_values_find (&draft->attributes, "dtype") == NULL;
}

GschedIrValue *
gsched_ir_read_tensor (GschedIr *ir, const GschedTensorDef *tensor)
{
  GschedShape shape = { 0 };
  GschedDim count;

  GSCHED_EACH (term, &tensor->shape)
    {
      GschedDim length = gsched_dim_from_term (ir->algebra, term);

      gsched_algebra_assume_length (ir->algebra, length);
      gsched_ir_shape_append (ir, &shape, length);
    }
  count = gsched_dims_multiply (ir->algebra, shape.dims, shape.rank);
  return gsched_ir_read (ir, gsched_ir_add_buffer (ir, tensor->dtype, count), 0, &shape);
}

static gboolean
add_arg (Draft *draft, guint place, GError **error)
{
  GschedTensorDef *tensor = draft->request->args[place];
  GschedOpSlot slot = gsched_op_get_slot (draft->request->type, place);

  if (!gsched_graph_def_check_owns (draft->graph, tensor, error))
    return FALSE;
  if (slot.attribute[0] != '\0')
    {
      gboolean gives_dtype = place == 0 && lacks_dtype (draft);

      if (gives_dtype &&
          !gsched_op_set_word (draft->request->type, &draft->attributes, "dtype", tensor->dtype->name, error))
        return FALSE;
      return add_as_attribute (draft, tensor, slot.attribute, error);
    }

  draft->values[place] = gsched_ir_read_tensor (draft->ir, tensor);
  gsched_vector_push (&draft->args, (GschedArgument){ .tensor = tensor, .access = GSCHED_ACCESS_READ });
  gsched_vector_push (&draft->places, place);
  draft->call.n_args = place + 1;
  return TRUE;
}

static gboolean
prepare (Draft *draft, GError **error)
{
  const GschedOpRequest *request = draft->request;

  if (draft->graph->algebra == NULL)
    {
      draft->graph->algebra = gsched_algebra_new ();
      gsched_algebra_set_params (draft->graph->algebra, &draft->graph->params);
    }
  draft->ir = gsched_ir_new (draft->graph->algebra);
  draft->values = g_new0 (GschedIrValue *, request->n_args + 1);
  draft->call = (GschedOpCall){
    .type = request->type,
    .attributes = &draft->all_attributes,
    .ir = draft->ir,
    .args = draft->values,
    .n_wanted = request->results != NULL ? g_strv_length ((char **) request->results) : 0,
  };
  gsched_named_values_copy (&draft->attributes, request->attributes);
  for (guint place = 0; place < request->n_args; place++)
    if (request->args[place] != NULL && !add_arg (draft, place, error))
      return FALSE;
  gsched_named_values_copy (&draft->all_attributes, &draft->attributes);
  gsched_op_add_defaults (request->type, &draft->all_attributes);
  return TRUE;
}

/* Lengths with names are compared when the graph is compiled. */
static gboolean
check_target (Draft *draft, const GschedTensorDef *target, const GschedIrValue *result, GError **error)
{
  gboolean fits = target->dtype == result->dtype && target->shape.len == result->rank;

  for (guint axis = 0; fits && axis < result->rank; axis++)
    fits = !gsched_dims_differ (gsched_dim_from_term (draft->graph->algebra, &target->shape.data[axis]),
                                result->dims[axis]);
  if (!fits)
    return gsched_fail (error, INVALID, "%s: Its result is %s, which does not fit “%s”", draft->request->type->name,
                        gsched_ir_describe (result), target->name);
  return TRUE;
}

/* NULL if the caller leaves it open. */
static const char *
get_result_name (const Draft *draft, guint index)
{
  if (draft->call.n_wanted == 0 || draft->request->results[index][0] == '\0')
    return NULL;
  return draft->request->results[index];
}

/* A result goes to the tensor that has its name, or else to a new one. This appends its lengths to @shape. */
static gboolean
add_result (Draft *draft, guint index, GschedValue *shape, GError **error)
{
  const char *name = get_result_name (draft, index);
  const GschedIrValue *result = draft->call.results.data[index].value;
  GschedTensorDef *tensor = NULL;

  for (guint axis = 0; axis < result->rank; axis++)
    gsched_dim_append_to (draft->graph->algebra, result->dims[axis], shape);

  if (name != NULL)
    tensor = g_hash_table_lookup (draft->graph->tensors_by_name, name);
  if (tensor != NULL && !check_target (draft, tensor, result, error))
    return FALSE;
  if (tensor == NULL)
    tensor = gsched_graph_def_add_tensor (draft->graph, name, result->dtype, shape, GSCHED_ROLE_TEMPORARY, error);
  if (tensor == NULL)
    return FALSE;

  gsched_vector_push (&draft->args, (GschedArgument){ .tensor = tensor, .access = GSCHED_ACCESS_WRITE });
  return TRUE;
}

static gboolean
is_constant (const GschedOpType *type)
{
  return g_str_equal (type->name, "Constant");
}

/* Takes over the draft's places and attributes. */
static GschedNodeDef *
append (Draft *draft, const GschedOpType *type, const char *name, guint32 n_earlier_tensors, GError **error)
{
  GschedNodeDef *node = gsched_graph_def_add_node (draft->graph, name, draft->request->type->name, GSCHED_NODE_OPERATOR,
                                                   draft->args.data, draft->args.len, error);

  if (node == NULL)
    return NULL;
  node->type = type;
  gsched_value_copy (&node->value, &draft->late_length);
  node->places = draft->places;
  node->attributes = draft->attributes;
  node->n_declared = draft->graph->tensors.len - n_earlier_tensors;
  draft->places = (GschedIndices){ 0 };
  draft->attributes = (GschedNamedValues){ 0 };
  if (is_constant (type))
    gsched_node_def_remember_elements (node);
  return node;
}

static GschedNodeDef *
append_operator (Draft *draft, GError **error)
{
  guint32 n_tensors = draft->graph->tensors.len;

  for (guint index = 0; index < draft->call.results.len; index++)
    {
      g_auto (GschedValue) shape = { 0 };

      if (!add_result (draft, index, &shape, error))
        return NULL;
    }
  return append (draft, draft->request->type, draft->request->name, n_tensors, error);
}

/* Adds a Constant in the place of one result. */
static GschedNodeDef *
append_constant (Draft *draft, guint index, const GschedValue *elements, const char *name, GError **error)
{
  const GschedOpType *type = gsched_op_find ("Constant", NULL);
  guint32 n_tensors = draft->graph->tensors.len;
  g_auto (GschedValue) shape = { 0 };

  draft->args.len = 0;
  draft->places.len = 0;
  gsched_named_values_clear (&draft->attributes);
  if (!add_result (draft, index, &shape, error))
    return NULL;
  if (!gsched_op_set_word (type, &draft->attributes, "dtype", draft->call.results.data[index].value->dtype->name,
                           error))
    return NULL;
  gsched_named_values_set (&draft->attributes, "shape", &shape);
  gsched_named_values_set (&draft->attributes, "value", elements);
  return append (draft, type, name, n_tensors, error);
}

/* @elements has those of all results. The last Constant gets the operator's name. */
static GschedNodeDef *
append_constants (Draft *draft, const GschedValue *elements, GError **error)
{
  GschedNodeDef *node = NULL;
  guint32 first = 0;

  for (guint index = 0; index < draft->call.results.len; index++)
    {
      const GschedIrValue *result = draft->call.results.data[index].value;
      GschedValue part = { .len = gsched_ir_get_n_elements (result) };
      gboolean is_last = index + 1 == draft->call.results.len;

      if (part.len > 0)
        part.data = &elements->data[first];
      first += part.len;
      node = append_constant (draft, index, &part, is_last ? draft->request->name : NULL, error);
      if (node == NULL)
        return NULL;
    }
  return node;
}

static GschedNodeDef *
build (Draft *draft, GError **error)
{
  g_auto (GschedValue) elements = { 0 };
  gboolean may_become_constants;

  if (!prepare (draft, error) || !gsched_op_call (&draft->call, error))
    return NULL;
  if (!gsched_op_name_late_length (&draft->call, draft->graph, draft->request->results, &draft->late_length, error))
    return NULL;

  may_become_constants =
      !is_constant (draft->request->type) && (draft->call.results.len == 1 || draft->request->may_split);
  if (may_become_constants && gsched_op_fold (&draft->call, draft->args.data, draft->args.len, &elements))
    return append_constants (draft, &elements, error);
  return append_operator (draft, error);
}

GschedNodeDef *
gsched_graph_def_add_operator (GschedGraphDef *graph, const GschedOpRequest *request, GError **error)
{
  guint32 n_tensors = graph->tensors.len;
  guint32 n_nodes = graph->nodes.len;
  g_auto (Draft) draft = { .graph = graph, .request = request };
  g_autoptr (GError) cause = NULL;
  GschedNodeDef *node = build (&draft, &cause);

  if (node != NULL)
    return node;
  gsched_graph_def_truncate (graph, n_tensors, n_nodes, graph->params.len);
  if (cause != NULL && request->name != NULL && g_utf8_validate (request->name, -1, NULL) &&
      !gsched_error_names_node (cause))
    g_prefix_error (&cause, _ ("Node “%s”: "), request->name);
  gsched_propagate_copy (error, cause);
  return NULL;
}

static gboolean
parse_attribute (const GschedOpType *type, const char *text, GschedNamedValues *attributes, GError **error)
{
  g_auto (GStrv) halves = g_strsplit (text, "=", 2);
  g_auto (GschedValue) value = { 0 };

  if (!gsched_check_name (text, "attribute", error))
    return FALSE;
  if (halves[1] == NULL)
    return gsched_fail (error, INVALID, "%s: An attribute is written as in “strides=2,2”, and “%s” was given",
                        type->name, text);
  if (gsched_op_takes_text (type, g_strstrip (halves[0])))
    return gsched_op_set_word (type, attributes, halves[0], halves[1], error);
  if (halves[1][strspn (halves[1], "[] ")] != '\0' && !gsched_value_add_list (&value, halves[1], error))
    return gsched_fail_in (error, "%s: “%s”: ", type->name, halves[0]);
  return gsched_op_set_attribute (type, attributes, halves[0], &value, error);
}

GschedNodeDef *
gsched_graph_def_parse_operator (
    GschedGraphDef *graph, const char *op, const char *const *attributes, GschedOpRequest request, GError **error)
{
  g_auto (GschedNamedValues) parsed = { 0 };

  request.type = gsched_op_find (op, error);
  if (request.type == NULL)
    return NULL;
  for (gsize i = 0; attributes != NULL && attributes[i] != NULL; i++)
    if (!parse_attribute (request.type, attributes[i], &parsed, error))
      return NULL;
  request.attributes = &parsed;
  return gsched_graph_def_add_operator (graph, &request, error);
}

GschedTensorDef *
gsched_graph_def_expose (GschedGraphDef *graph, const char *name, GschedTensorDef *tensor, GError **error)
{
  GschedOpRequest identity = { .args = &tensor, .n_args = 1, .results = (const char *[]){ name, NULL } };
  GschedTensorDef *output;

  if (!gsched_check_name (name, "tensor", error) || !gsched_graph_def_check_owns (graph, tensor, error))
    return NULL;
  output = gsched_graph_def_add_tensor (graph, name, tensor->dtype, &tensor->shape, GSCHED_ROLE_OUTPUT, error);
  if (output == NULL)
    return NULL;
  if (gsched_graph_def_parse_operator (graph, "Identity", NULL, identity, error) == NULL)
    {
      gsched_graph_def_truncate (graph, output->index, graph->nodes.len, graph->params.len);
      return NULL;
    }
  return output;
}
