/* Calls each operator of a graph with real lengths, and keeps track of where each tensor's elements are.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-translation.h"

#include "compile/gsched-params.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-late-lengths.h"
#include "ir/gsched-ir-statements.h"
#include "ir/gsched-ir-values.h"
#include "ops/gsched-op-call.h"

typedef struct
{
  /* Of a root. */
  const GschedNodeDef *first_user;
  const GschedNodeDef *last_writer;
  gboolean needs_memory;
  gboolean is_variable; /* it is more than a name for the result of one operator */
  guint32 changed_at;   /* the position after its latest write */

  /* What it holds, if it needs no memory; or else its latest read. */
  GschedIrValue *value;
} TensorState;

typedef struct
{
  GschedIr *ir;
  const GschedTranslationRequest *request;
  TensorState *tensors;
  GschedLocation *locations;
  guint8 *stays_apart; /* by node: it has a cost or an explicit order, which fusing would lose */
  guint32 block_since; /* the position after the latest start or end of a block */
} Translator;

static const GschedResolvedTensor *
get_resolved (const Translator *self, const GschedTensorDef *tensor)
{
  return &self->request->resolved[tensor->index];
}

/* Whether its elements are smaller than a byte. Its buffer then has bytes, and operators can only reshape it. */
static gboolean
is_packed (const GschedTensorDef *tensor)
{
  return tensor->dtype->bits < 8;
}

/* Finding the tensors that need memory */

/* Whether @node is in the same branch or body as @earlier, at any depth. */
static gboolean
is_in_scope_of (const GschedNodeDef *node, const GschedNodeDef *earlier)
{
  while (node->parent != earlier->parent && node->parent != NULL)
    node = node->parent;
  return node->parent == earlier->parent && node->is_in_else == earlier->is_in_else;
}

static void
note_use (const Translator *self, const GschedNodeDef *node, GschedArgument use)
{
  const GschedTensorDef *root = use.tensor->root;
  TensorState *state = &self->tensors[root->index];
  gboolean writes = (use.access & GSCHED_ACCESS_WRITE) != 0;
  gboolean is_whole_of_operator = node->kind == GSCHED_NODE_OPERATOR && gsched_tensor_skip_ports (use.tensor) == root;

  if (state->first_user == NULL)
    {
      state->first_user = node;
      state->is_variable = !writes || !is_whole_of_operator || root->role != GSCHED_ROLE_TEMPORARY;
      state->is_variable |= self->request->needs_zeros[root->index];
      state->is_variable |= self->stays_apart[node->index] || self->request->checks_results;
    }
  else
    {
      state->is_variable |= writes;
    }

  if (writes)
    state->last_writer = node;
  state->needs_memory |= state->is_variable || !is_whole_of_operator || is_packed (root);
  state->needs_memory |= !is_in_scope_of (node, state->first_user);
}

static void
survey (const Translator *self)
{
  const GschedGraphDef *graph = self->request->graph;

  GSCHED_EACH (node, &graph->nodes)
    {
      self->stays_apart[(*node)->index] |= (*node)->after.len > 0 || (*node)->costs.len > 0;
      GSCHED_EACH (earlier, &(*node)->after)
        self->stays_apart[*earlier] = TRUE;
    }

  GSCHED_EACH (node, &graph->nodes)
    GSCHED_EACH_TENSOR_USE (use, *node)
      note_use (self, *node, use);
}

/* Reading and writing tensors */

static GschedIrBuffer *
add_buffer (const Translator *self, const GschedTensorDef *root)
{
  const GschedDtype *dtype = is_packed (root) ? GSCHED_U8 : root->dtype;
  gint64 count = (gint64) (get_resolved (self, root)->type.bytes / gsched_dtype_size (dtype));
  GschedIrBuffer *buffer = gsched_ir_add_buffer (self->ir, dtype, gsched_dim (count));

  buffer->name = root->name;
  buffer->tensor = root;
  buffer->is_external = root->role != GSCHED_ROLE_TEMPORARY || self->request->needs_zeros[root->index];
  if (root->constant != NULL)
    buffer->constant = g_bytes_ref (root->constant->bytes);
  return buffer;
}

static GschedLocation
locate (const Translator *self, const GschedTensorDef *tensor)
{
  GschedLocation *root = &self->locations[tensor->root->index];

  if (root->buffer == NULL)
    root->buffer = add_buffer (self, tensor->root);
  return (GschedLocation){
    .buffer = root->buffer,
    .first = root->first + (gint64) (get_resolved (self, tensor)->offset / gsched_dtype_size (tensor->dtype)),
  };
}

static GschedIrValue *
read_tensor (const Translator *self, const GschedTensorDef *tensor)
{
  const GschedArrayType *type = &get_resolved (self, tensor)->type;
  const TensorState *root = &self->tensors[tensor->root->index];
  TensorState *state = &self->tensors[tensor->index];
  GschedShape shape = { .rank = type->rank };
  GschedLocation location;

  if (!root->needs_memory)
    return root->value;

  /* Operators share a read for as long as it holds, and so share one argument of a kernel. */
  if (state->value != NULL && state->value->position >= MAX (root->changed_at, self->block_since))
    return state->value;

  for (guint axis = 0; axis < type->rank; axis++)
    shape.dims[axis] = gsched_dim (type->shape[axis]);
  location = locate (self, tensor);

  /* No kernel reads this buffer: write_tensor() finds the bytes that it stands for. */
  if (is_packed (tensor))
    {
      location.buffer = gsched_ir_add_buffer (self->ir, tensor->dtype, gsched_dim ((gint64) type->n_elements));
      location.first = 0;
      location.buffer->tensor = tensor;
    }
  state->value = gsched_ir_read (self->ir, location.buffer, location.first, &shape);
  return state->value;
}

/* The bytes of the packed tensor of which @value is a reshape. */
static GschedIrValue *
read_packed (const Translator *self, GschedIrValue *value)
{
  const GschedIrValue *read = gsched_ir_skip_reshapes (value);
  GschedShape shape = { .rank = 1 };
  GschedLocation location;

  if (read->kind != GSCHED_IR_READ || read->read.buffer->tensor == NULL)
    return gsched_ir_fail (self->ir, "Elements of %s can only be reshaped", value->dtype->name);

  location = locate (self, read->read.buffer->tensor);
  shape.dims[0] = gsched_dim ((gint64) get_resolved (self, read->read.buffer->tensor)->type.bytes);
  return gsched_ir_read (self->ir, location.buffer, location.first, &shape);
}

/* Whether the result of @node can lie in the memory that @read gives, with no copy.
 *
 * A write earlier in a loop does not count. It comes again only in the next round, and then so does @node, before
 * anything reads its result: a result that could be read without that starts as zeros, and is a variable. */
static gboolean
can_lie_in_source (const Translator *self, const GschedNodeDef *node, const GschedIrValue *read)
{
  const GschedTensorDef *source;
  const GschedNodeDef *writer;

  if (read->kind != GSCHED_IR_READ || gsched_ir_is_empty (read))
    return FALSE;
  if (read->read.first * gsched_dtype_size (read->dtype) % GSCHED_MAX_BUFFER_ALIGNMENT != 0)
    return FALSE;

  source = read->read.buffer->tensor;
  if (source == NULL)
    return read->read.buffer->constant != NULL;

  /* The read may be an earlier operator's, and older than the source's elements. */
  if (read->position < self->tensors[source->index].changed_at)
    return FALSE;
  writer = self->tensors[source->index].last_writer;
  return writer == NULL || writer->index < node->index;
}

static gboolean
check_result (const Translator *self, const GschedTensorDef *tensor, const GschedIrValue *value, GError **error)
{
  gint64 shape[GSCHED_MAX_RANK];
  GschedArrayType type = { .dtype = value->dtype, .rank = value->rank, .shape = shape };

  for (guint axis = 0; axis < value->rank; axis++)
    shape[axis] = gsched_ir_get_length (value, axis);
  if (!gsched_array_type_check (&type, &get_resolved (self, tensor)->type, error))
    return gsched_fail_in (error, "Its result “%s”: ", tensor->name);
  return TRUE;
}

static void
write_tensor (const Translator *self, const GschedNodeDef *node, const GschedTensorDef *tensor, GschedIrValue *value)
{
  TensorState *root = &self->tensors[tensor->root->index];
  const GschedIrValue *source;
  GschedLocation location;

  if (is_packed (tensor))
    value = read_packed (self, value);
  if (value->name == NULL)
    value->name = tensor->name;
  if (!root->needs_memory)
    {
      root->value = value;
      return;
    }

  source = gsched_ir_skip_reshapes (value);
  if (!root->is_variable && can_lie_in_source (self, node, source))
    {
      self->locations[tensor->root->index] =
          (GschedLocation){ .buffer = source->read.buffer, .first = source->read.first };
      return;
    }

  location = locate (self, tensor);
  gsched_ir_store (location.buffer, location.first, value);
  root->changed_at = self->ir->position;
}

/* Nodes */

static void
add_statement (const Translator *self, GschedIrStatementKind kind, const GschedNodeDef *node)
{
  GSCHED_VECTOR (GschedIrUse) uses = { 0 };

  GSCHED_EACH_TENSOR_USE (use, node)
    {
      gsched_vector_push (&uses, (GschedIrUse){ .buffer = locate (self, use.tensor).buffer, .access = use.access });
      if (use.access & GSCHED_ACCESS_WRITE)
        self->tensors[use.tensor->root->index].changed_at = self->ir->position + 1;
    }
  gsched_ir_add_statement (self->ir, kind, node, uses.data, uses.len);
  gsched_vector_clear (&uses);
}

static gboolean
evaluate_attributes (const Translator *self, const GschedNodeDef *node, GschedNamedValues *attributes, GError **error)
{
  GSCHED_EACH (attribute, &node->attributes)
    {
      g_auto (GschedValue) value = { 0 };

      gsched_params_expand (&attribute->value, self->request->scope, &value);
      GSCHED_EACH (term, &value)
        {
          if (!gsched_term_evaluate (term, self->request->scope, &term->number, error))
            return gsched_fail_in (error, "“%s”: ", attribute->name);
          g_clear_pointer (&term->expression, g_free);
        }
      gsched_named_values_set (attributes, attribute->name, &value);
    }
  gsched_op_add_defaults (node->type, attributes);
  return TRUE;
}

static gboolean
write_length (const Translator *self, const GschedNodeDef *node, GschedIrValue *length, GError **error)
{
  if (!gsched_node_def_writes_length (node))
    return gsched_fail (error, UNSUPPORTED, "The data decides a length of its result, so it runs only in a plan");

  write_tensor (self, node, gsched_vector_last (&node->args)->tensor, gsched_ir_cast (length, GSCHED_I64));
  return TRUE;
}

static gboolean
write_results (const Translator *self, const GschedNodeDef *node, const GschedOpCall *call, GError **error)
{
  for (guint32 i = 0; i < call->results.len; i++)
    {
      const GschedTensorDef *tensor = node->args.data[node->places.len + i].tensor;

      if (!check_result (self, tensor, call->results.data[i].value, error))
        return FALSE;
      write_tensor (self, node, tensor, call->results.data[i].value);
    }
  GSCHED_EACH (result, &call->results)
    if (result->count != NULL && !write_length (self, node, result->count, error))
      return FALSE;
  if (gsched_ir_has_failed (self->ir))
    return gsched_propagate_copy (error, self->ir->error);
  if (self->request->checks_results)
    add_statement (self, GSCHED_IR_NODE, node);
  return TRUE;
}

static gboolean
translate_operator (const Translator *self, const GschedNodeDef *node, GError **error)
{
  guint n_args = node->places.len > 0 ? *gsched_vector_last (&node->places) + 1 : 0;
  g_autofree GschedIrValue **args = g_new0 (GschedIrValue *, n_args + 1);
  g_auto (GschedNamedValues) attributes = { 0 };
  GschedOpCall call = {
    .type = node->type,
    .attributes = &attributes,
    .ir = self->ir,
    .args = args,
    .n_args = n_args,
    .n_wanted = node->args.len - node->places.len - gsched_node_def_writes_length (node),
  };
  gboolean is_translated;

  for (guint32 i = 0; i < node->places.len; i++)
    args[node->places.data[i]] = read_tensor (self, node->args.data[i].tensor);
  if (!evaluate_attributes (self, node, &attributes, error))
    return FALSE;

  is_translated = gsched_op_call (&call, error);
  if (is_translated)
    is_translated = write_results (self, node, &call, error);
  gsched_vector_clear (&call.results);
  return is_translated;
}

static gboolean translate_block (Translator *self, const GschedNodeDef *node, guint32 *next, GError **error);

/* Translates the nodes from index @next on, as long as they are in that branch of @parent. */
static gboolean
translate_nodes (Translator *self, const GschedNodeDef *parent, gboolean is_in_else, guint32 *next, GError **error)
{
  const GschedGraphDef *graph = self->request->graph;

  while (*next < graph->nodes.len)
    {
      const GschedNodeDef *node = graph->nodes.data[*next];
      GschedIrOrigin origin = {
        .name = node->name,
        .device = gsched_node_def_find_pin (node),
        .stays_apart = self->stays_apart[node->index],
        .node = node,
      };

      if (node->parent != parent || node->is_in_else != is_in_else)
        break;
      ++*next;

      self->ir->origin = gsched_ir_keep (self->ir, &origin, sizeof origin);
      if (gsched_node_def_is_block (node))
        {
          if (!translate_block (self, node, next, error))
            return FALSE;
        }
      else if (node->kind != GSCHED_NODE_OPERATOR)
        {
          add_statement (self, GSCHED_IR_NODE, node);
        }
      else if (!translate_operator (self, node, error))
        {
          return gsched_blame_node (error, node->name);
        }
    }
  return TRUE;
}

static gboolean
translate_block (Translator *self, const GschedNodeDef *node, guint32 *next, GError **error)
{
  const GschedIrOrigin *origin = self->ir->origin;
  gboolean is_loop = node->kind == GSCHED_NODE_LOOP;
  guint n_branches = is_loop ? 1 : 2;

  for (guint branch = 0; branch < n_branches; branch++)
    {
      self->ir->origin = origin;
      add_statement (self, is_loop ? GSCHED_IR_LOOP : GSCHED_IR_BRANCH, node);
      self->block_since = self->ir->position;
      if (!translate_nodes (self, node, branch == 1, next, error))
        return FALSE;
      gsched_ir_end_block (self->ir);
      self->block_since = self->ir->position;
    }
  return TRUE;
}

gboolean
gsched_translate (GschedIr *ir, const GschedTranslationRequest *request, GschedLocation *locations, GError **error)
{
  g_autofree TensorState *tensors = g_new0 (TensorState, request->graph->tensors.len + 1);
  g_autofree guint8 *stays_apart = g_malloc0 (request->graph->nodes.len + 1);
  Translator self = {
    .ir = ir, .request = request, .tensors = tensors, .locations = locations, .stays_apart = stays_apart
  };
  guint32 next = 0;

  survey (&self);
  return translate_nodes (&self, NULL, FALSE, &next, error);
}
