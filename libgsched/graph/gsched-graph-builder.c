/* Adds tensors and nodes to a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-graph-builder.h"

GschedTensorDef *
gsched_refuse_tensor (const char *name, GError **error)
{
  if (name != NULL && g_utf8_validate (name, -1, NULL))
    g_prefix_error (error, _ ("Tensor “%s”: "), name);
  return NULL;
}

/* A shape with names is checked in full only when they get their numbers. */
static gboolean
check_shape (const GschedDtype *dtype, const GschedValue *shape, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  if (shape->len <= GSCHED_MAX_RANK && gsched_value_has_names (shape))
    return gsched_value_check_counts (shape, error);
  return gsched_value_to_type (shape, dtype, &GSCHED_EMPTY_SCOPE, &type, error);
}

GschedTensorDef *
gsched_graph_def_add_tensor (GschedGraphDef *graph,
                             const char *name,
                             const GschedDtype *dtype,
                             const GschedValue *shape,
                             GschedRole role,
                             GError **error)
{
  g_autofree char *claimed = gsched_claim_name (graph->tensors_by_name, name, "tensor", "tensor", error);
  GschedTensorDef *tensor;

  if (claimed == NULL)
    return NULL;
  if (graph->tensors.len == GSCHED_MAX_GRAPH_ITEMS)
    return gsched_fail_null (error, UNSUPPORTED, "A graph holds at most %u tensors", GSCHED_MAX_GRAPH_ITEMS);
  if (!check_shape (dtype, shape, error))
    return gsched_refuse_tensor (claimed, error);

  tensor = gsched_refcounted_new (GschedTensorDef);
  tensor->graph = graph;
  tensor->name = g_steal_pointer (&claimed);
  tensor->index = graph->tensors.len;
  tensor->role = role;
  tensor->dtype = dtype;
  tensor->root = tensor;
  gsched_value_copy (&tensor->shape, shape);
  gsched_vector_push (&graph->tensors, tensor);
  g_hash_table_insert (graph->tensors_by_name, tensor->name, tensor);
  return tensor;
}

GschedTensorDef *
gsched_graph_def_add_constant (
    GschedGraphDef *graph, const char *name, const GschedArray *array, const GschedValue *shape, GError **error)
{
  g_auto (GschedValue) own_shape = { 0 };
  GschedTensorDef *tensor;

  gsched_value_add_shape (&own_shape, &array->type);
  tensor = gsched_graph_def_add_tensor (graph, name, array->type.dtype, shape != NULL ? shape : &own_shape,
                                        GSCHED_ROLE_CONSTANT, error);
  if (tensor == NULL)
    return NULL;

  tensor->constant = g_new (GschedArray, 1);
  *tensor->constant = (GschedArray){ .bytes = g_bytes_ref (array->bytes), .is_file = array->is_file };
  gsched_array_type_copy (&tensor->constant->type, &array->type);
  return tensor;
}

static gboolean
check_view (const GschedGraphDef *graph, const GschedTensorDef *base, const GschedValue *offset, GError **error)
{
  if (offset->len > 1)
    return gsched_fail (error, INVALID, "An offset is one number, and %u were given", offset->len);
  return gsched_graph_def_check_owns (graph, base, error) && gsched_value_check_counts (offset, error);
}

GschedTensorDef *
gsched_graph_def_add_view (GschedGraphDef *graph,
                           const char *name,
                           GschedTensorDef *base,
                           const GschedValue *offset,
                           const GschedValue *shape,
                           GError **error)
{
  GschedTensorDef *view;

  if (!check_view (graph, base, offset, error))
    return gsched_refuse_tensor (name, error);

  view = gsched_graph_def_add_tensor (graph, name, base->dtype, shape, base->role, error);
  if (view == NULL)
    return NULL;

  gsched_assert (base->index < view->index && base->root->base == NULL);
  view->base = base;
  view->root = base->root;
  gsched_value_copy (&view->offset, offset);
  return view;
}

GschedNodeDef *
gsched_graph_def_add_node (GschedGraphDef *graph,
                           const char *name,
                           const char *stem,
                           GschedNodeKind kind,
                           const GschedArgument *args,
                           gsize n_args,
                           GError **error)
{
  g_autofree char *claimed = gsched_claim_name (graph->nodes_by_name, name, stem, "node", error);
  GschedNodeDef *node;

  if (claimed == NULL)
    return NULL;
  if (graph->nodes.len == GSCHED_MAX_GRAPH_ITEMS)
    return gsched_fail_null (error, UNSUPPORTED, "A graph holds at most %u nodes", GSCHED_MAX_GRAPH_ITEMS);
  for (gsize i = 0; i < n_args; i++)
    if (!gsched_graph_def_check_argument (graph, &args[i], error))
      {
        g_prefix_error (error, _ ("Node “%s”: "), claimed);
        return NULL;
      }

  node = gsched_refcounted_new (GschedNodeDef);
  node->graph = graph;
  node->name = g_steal_pointer (&claimed);
  node->index = graph->nodes.len;
  node->kind = kind;
  node->parent = graph->open_block;
  node->is_in_else = graph->is_in_else;
  node->args.data = g_memdup2 (args, n_args * sizeof *args);
  node->args.len = node->args.capacity = n_args;
  for (gsize i = 0; i < n_args; i++)
    if (args[i].access & GSCHED_ACCESS_WRITE)
      args[i].tensor->root->is_known = FALSE;
  gsched_vector_push (&graph->nodes, node);
  g_hash_table_insert (graph->nodes_by_name, node->name, node);
  return node;
}

GschedNodeDef *
gsched_refuse_node (GschedNodeDef *node, GError **error)
{
  GschedGraphDef *graph = node->graph;

  gsched_assert (node->index + 1 == graph->nodes.len);

  g_prefix_error (error, _ ("Node “%s”: "), node->name);
  gsched_graph_def_truncate (graph, graph->tensors.len, node->index, graph->params.len);
  return NULL;
}

static GschedNodeDef *
begin_kernel (GschedGraphDef *graph,
              GschedKernelDef *kernel,
              const GschedArgument *args,
              gsize n_args,
              const char *name,
              GError **error)
{
  GschedNodeDef *node = gsched_graph_def_add_node (graph, name, kernel->name, GSCHED_NODE_KERNEL, args, n_args, error);

  if (node != NULL)
    node->kernel = gsched_kernel_def_ref (kernel);
  return node;
}

GschedNodeDef *
gsched_graph_def_add_kernel_by_ids (GschedGraphDef *graph,
                                    GschedKernelDef *kernel,
                                    GschedGivenArg *given,
                                    gsize n_given,
                                    const char *name,
                                    GError **error)
{
  GschedNodeDef *node = begin_kernel (graph, kernel, NULL, 0, name, error);

  if (node != NULL && !gsched_node_def_set_args (node, given, n_given, error))
    return gsched_refuse_node (node, error);
  return node;
}

GschedNodeDef *
gsched_graph_def_add_kernel_named (GschedGraphDef *graph,
                                   GschedKernelDef *kernel,
                                   const char *const *names,
                                   GschedTensorDef *const *args,
                                   gsize n_args,
                                   const char *name,
                                   GError **error)
{
  g_autofree GschedGivenArg *given = g_new (GschedGivenArg, n_args);
  GschedNodeDef *node = begin_kernel (graph, kernel, NULL, 0, name, error);

  if (node == NULL)
    return NULL;
  for (gsize i = 0; i < n_args; i++)
    {
      given[i].tensor = args[i];
      if (!gsched_check_name (names[i], "argument", error) ||
          !gsched_kernel_def_find_arg (kernel, names[i], &given[i].id, error))
        return gsched_refuse_node (node, error);
    }
  if (!gsched_node_def_set_args (node, given, n_args, error))
    return gsched_refuse_node (node, error);
  return node;
}

/* For one item for each argument, of which some are NULL. */
static GschedNodeDef *
add_kernel_with_gaps (
    GschedGraphDef *graph, GschedKernelDef *kernel, GschedTensorDef *const *args, const char *name, GError **error)
{
  g_autofree GschedGivenArg *given = g_new (GschedGivenArg, kernel->bindings->len);

  for (guint32 i = 0; i < kernel->bindings->len; i++)
    given[i] = (GschedGivenArg){ .id.index = i, .tensor = args[i] };
  return gsched_graph_def_add_kernel_by_ids (graph, kernel, given, kernel->bindings->len, name, error);
}

GschedNodeDef *
gsched_graph_def_add_kernel (GschedGraphDef *graph,
                             GschedKernelDef *kernel,
                             GschedTensorDef *const *args,
                             gsize n_args,
                             const char *name,
                             GError **error)
{
  g_autofree GschedArgument *bound = NULL;

  /* A wrong count gets a node too, so that the error has its made-up name. */
  if (n_args != kernel->bindings->len)
    {
      GschedNodeDef *node = begin_kernel (graph, kernel, NULL, 0, name, error);

      if (node == NULL)
        return NULL;
      gsched_kernel_def_check_count (kernel, n_args, error);
      return gsched_refuse_node (node, error);
    }

  bound = g_new (GschedArgument, n_args);
  for (gsize i = 0; i < n_args; i++)
    {
      if (args[i] == NULL)
        return add_kernel_with_gaps (graph, kernel, args, name, error);
      bound[i] = (GschedArgument){ .tensor = args[i], .access = kernel->bindings->data[i].access };
    }
  return begin_kernel (graph, kernel, bound, n_args, name, error);
}

GschedNodeDef *
gsched_graph_def_add_copy (
    GschedGraphDef *graph, GschedTensorDef *source, GschedTensorDef *target, const char *name, GError **error)
{
  GschedArgument args[] = {
    { .tensor = source, .access = GSCHED_ACCESS_READ },
    { .tensor = target, .access = GSCHED_ACCESS_WRITE },
  };

  return gsched_graph_def_add_node (graph, name, "copy", GSCHED_NODE_COPY, args, G_N_ELEMENTS (args), error);
}

GschedNodeDef *
gsched_graph_def_add_fill (
    GschedGraphDef *graph, const char *name, GschedTensorDef *target, const GschedValue *value, GError **error)
{
  GschedArgument arg = { .tensor = target, .access = GSCHED_ACCESS_WRITE };
  GschedNodeDef *node = gsched_graph_def_add_node (graph, name, "fill", GSCHED_NODE_FILL, &arg, 1, error);
  guint8 pattern[sizeof (guint64)];

  if (node == NULL)
    return NULL;
  gsched_value_copy (&node->value, value);

  /* A number must fit the tensor's type. An expression is checked when the graph is compiled. */
  if (!gsched_value_has_names (value) && !gsched_value_to_pattern (value, target->dtype, NULL, pattern, error))
    return gsched_refuse_node (node, error);
  return node;
}

GschedNodeDef *
gsched_graph_def_add_callback (GschedGraphDef *graph,
                               const char *name,
                               GschedCallbackDef *callback,
                               GschedTensorDef *const *reads,
                               gsize n_reads,
                               GschedTensorDef *const *writes,
                               gsize n_writes,
                               GError **error)
{
  g_autofree GschedArgument *args = g_new (GschedArgument, n_reads + n_writes);
  GschedNodeDef *node;

  for (gsize i = 0; i < n_reads; i++)
    args[i] = (GschedArgument){ .tensor = reads[i], .access = GSCHED_ACCESS_READ };
  for (gsize i = 0; i < n_writes; i++)
    args[n_reads + i] = (GschedArgument){ .tensor = writes[i], .access = GSCHED_ACCESS_WRITE };
  if (callback == NULL)
    return gsched_graph_def_add_node (graph, name, "opaque", GSCHED_NODE_OPAQUE, args, n_reads + n_writes, error);

  node = gsched_graph_def_add_node (graph, name, "callback", GSCHED_NODE_CALLBACK, args, n_reads + n_writes, error);
  if (node != NULL)
    node->callback = gsched_callback_def_ref (callback);
  return node;
}

const GschedNodeDef *
gsched_graph_def_find_user (const GschedGraphDef *graph, guint32 n_nodes, guint32 first)
{
  for (guint32 index = 0; first < graph->tensors.len && index < n_nodes; index++)
    GSCHED_EACH_TENSOR_USE (use, graph->nodes.data[index])
      if (use.tensor->index >= first)
        return graph->nodes.data[index];
  return NULL;
}

gboolean
gsched_graph_def_retract (GschedGraphDef *graph, const GschedNodeDef *node, GError **error)
{
  guint32 n_tensors = graph->tensors.len;

  if (graph->nodes.len == 0 || *gsched_vector_last (&graph->nodes) != node)
    return gsched_fail (error, INVALID, "Only the last operation of a graph can be taken back");

  /* An operator's new results go with it, unless other tensors have been added since. */
  GSCHED_EACH (arg, &node->args)
    if ((arg->access & GSCHED_ACCESS_WRITE) && arg->tensor->index + 1 == graph->tensors.len)
      n_tensors = graph->tensors.len - node->n_declared;

  /* They stay too if an earlier node has been given the address of one. */
  if (gsched_graph_def_find_user (graph, node->index, n_tensors) != NULL)
    n_tensors = graph->tensors.len;
  gsched_graph_def_truncate (graph, n_tensors, node->index, graph->params.len);
  return TRUE;
}

gboolean
gsched_graph_def_retract_tensor (GschedGraphDef *graph, const GschedTensorDef *tensor, GError **error)
{
  const GschedNodeDef *user;

  if (graph->tensors.len == 0 || *gsched_vector_last (&graph->tensors) != tensor)
    return gsched_fail (error, INVALID, "Only the last tensor of a graph can be taken back");

  user = gsched_graph_def_find_user (graph, graph->nodes.len, tensor->index);
  if (user != NULL)
    return gsched_fail (error, INVALID, "“%s” is used by “%s”", tensor->name, user->name);

  gsched_graph_def_truncate (graph, tensor->index, graph->nodes.len, graph->params.len);
  return TRUE;
}
