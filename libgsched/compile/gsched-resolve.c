/* Gives every name in a graph its number and every tensor its size, and then has the graph lowered.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-resolve.h"

#include "compile/gsched-listing.h"
#include "compile/gsched-lower.h"
#include "compile/gsched-params.h"
#include "graph/gsched-control-flow.h"
#include "graph/gsched-nesting.h"

typedef struct
{
  GschedCompilation *compilation;
  GschedGraphDef *graph;
  const GschedCompileRequest *request;

  /* Both have the same numbers, and each notes which of them it was asked for. A number that a shape or a
   * specialization constant has used cannot change later. One that only the nodes' data has used can. */
  GschedScope shape_scope;
  GschedScope data_scope;
} Resolver;

/* A dimension that is a bare name with no value yet takes that of @type. */
static void
learn_dimensions (const Resolver *resolver, const GschedTensorDef *tensor, const GschedArrayType *type)
{
  GHashTable *numbers = resolver->data_scope.numbers;

  if (type->rank != tensor->shape.len)
    return;

  for (guint axis = 0; axis < type->rank; axis++)
    {
      const char *name = tensor->shape.data[axis].expression;

      if (name == NULL || !gsched_expression_is_name (name))
        continue;
      if (!g_hash_table_contains (numbers, name) && gsched_named_values_find (&resolver->graph->params, name) == NULL)
        gsched_numbers_set (numbers, name, gsched_number_from_int (type->shape[axis]));
    }
}

/* The dimensions that the user gave come first, then the shapes of the given inputs, then those of the constants. */
static gboolean
define_dimensions (const Resolver *resolver, GError **error)
{
  gsched_numbers_merge (resolver->data_scope.numbers, resolver->request->dimensions);
  GSCHED_EACH (input, &resolver->request->inputs)
    {
      const GschedTensorDef *tensor = gsched_graph_def_find_tensor (resolver->graph, input->name, error);

      if (tensor == NULL)
        return FALSE;
      if (tensor->role != GSCHED_ROLE_INPUT || tensor->base != NULL)
        return gsched_fail (error, INVALID, "Tensor “%s” is not an input", input->name);
      if (tensor->shape.len != input->type->rank)
        return gsched_fail (error, INVALID, "Tensor “%s”: It has %u dimensions, and a buffer with %u was given",
                            input->name, tensor->shape.len, input->type->rank);
      learn_dimensions (resolver, tensor, input->type);
    }
  GSCHED_EACH (tensor, &resolver->graph->tensors)
    if ((*tensor)->constant != NULL)
      learn_dimensions (resolver, *tensor, &(*tensor)->constant->type);
  return TRUE;
}

gboolean
gsched_resolve_dimensions (GschedGraphDef *graph,
                           const GschedCompileRequest *request,
                           GHashTable *numbers,
                           GError **error)
{
  return define_dimensions (&(Resolver){ .graph = graph, .request = request, .data_scope.numbers = numbers }, error);
}

static gboolean
define_params (const Resolver *resolver, GError **error)
{
  GSCHED_EACH (param, &resolver->graph->params)
    {
      const GschedValue *given = gsched_named_values_find (resolver->request->params, param->name);
      const GschedParamInfo *info = gsched_graph_def_get_param_info (resolver->graph, param->name);

      if (g_hash_table_contains (resolver->data_scope.numbers, param->name))
        return gsched_fail (error, INVALID, "“%s” is a parameter of the graph, not a dimension", param->name);

      /* The default is always defined first: it fixes the length, and whether the numbers are floats. */
      if (!gsched_params_define (resolver->compilation, param->name, &param->value, &resolver->data_scope, error))
        return FALSE;
      if (given != NULL &&
          !gsched_params_define (resolver->compilation, param->name, given, &resolver->data_scope, error))
        return FALSE;

      if (info != NULL)
        gsched_param_infos_set (resolver->compilation->param_infos, param->name, info);
      if (!gsched_params_check_range (resolver->compilation, param->name, resolver->data_scope.numbers, error))
        return FALSE;
    }
  return TRUE;
}

/* A tensor that is no view becomes a root of the program, and also a port unless it is a temporary. */
static void
add_root (const Resolver *resolver, const GschedTensorDef *tensor, const GschedResolvedTensor *resolved)
{
  GschedProgram *program = resolver->compilation->program;
  GschedPort port = {
    .root = program->problem.roots.len,
    .name = g_string_chunk_insert (program->strings, tensor->name),
  };

  gsched_assert (resolved->root == port.root);

  gsched_vector_push (&program->problem.roots, (GschedRoot){ .bytes = resolved->type.bytes, .role = tensor->role });
  gsched_vector_push (&program->root_names, port.name);
  if (tensor->role == GSCHED_ROLE_TEMPORARY)
    return;

  gsched_array_type_copy (&port.type, &resolved->type);
  if (tensor->constant != NULL)
    {
      port.constant = g_bytes_ref (tensor->constant->bytes);
      port.is_file = tensor->constant->is_file;
    }
  gsched_vector_push (&program->ports, port);
  if (tensor->constant == NULL)
    g_hash_table_insert (resolver->compilation->ports_by_name, (char *) port.name,
                         GUINT_TO_POINTER (program->ports.len));
}

static const GschedResolvedTensor *
find_input (const GschedGraphDef *graph, const GschedResolvedTensors *resolved, const GschedGivenInput *input)
{
  return &resolved->data[gsched_graph_def_find_tensor (graph, input->name, NULL)->index];
}

static gboolean
build_program (const Resolver *resolver, const GschedResolvedTensors *resolved, GByteArray *data, GError **error)
{
  GschedGraphDef *graph = resolver->graph;
  GschedProblem *problem = &resolver->compilation->program->problem;

  GSCHED_EACH (tensor, &graph->tensors)
    if ((*tensor)->base == NULL)
      add_root (resolver, *tensor, &resolved->data[(*tensor)->index]);
  GSCHED_EACH (input, &resolver->request->inputs)
    problem->roots.data[find_input (graph, resolved, input)->root].resident = input->resident;
  return gsched_compilation_lower (resolver->compilation, graph, resolved->data, &resolver->shape_scope,
                                   &resolver->data_scope, data, resolver->request->cancellable, error);
}

static guint64
count_resolved_elements (const GschedTensorDef *tensor, gconstpointer resolved)
{
  return ((const GschedResolvedTensors *) resolved)->data[tensor->index].type.n_elements;
}

static gboolean
check_controls (const GschedGraphDef *graph, const GschedResolvedTensors *resolved, GError **error)
{
  GSCHED_EACH (node, &graph->nodes)
    if (!gsched_node_def_check_controls (*node, count_resolved_elements, resolved, error))
      return gsched_blame_node (error, (*node)->name);
  return TRUE;
}

static gboolean
resolve_and_lower (const Resolver *resolver, GByteArray *data, GError **error)
{
  g_auto (GschedResolvedTensors) resolved = { 0 };

  if (!gsched_resolve_tensors (&resolved, resolver->graph, &resolver->shape_scope, error))
    return FALSE;
  GSCHED_EACH (input, &resolver->request->inputs)
    if (!gsched_array_type_check (input->type, &find_input (resolver->graph, &resolved, input)->type, error))
      return gsched_blame_tensor (error, input->name);
  if (!check_controls (resolver->graph, &resolved, error))
    return FALSE;
  return build_program (resolver, &resolved, data, error);
}

/* A given dimension that nothing has used is probably misspelt. */
static gboolean
check_dimensions_used (const Resolver *resolver, GError **error)
{
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, resolver->request->dimensions);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (!g_hash_table_contains (resolver->shape_scope.used, name) &&
        !g_hash_table_contains (resolver->data_scope.used, name))
      return gsched_fail_near_key (error, name, resolver->shape_scope.used, "The graph has no dimension “%s”",
                                   (char *) name);
  return TRUE;
}

/* Applies the given parameters that are a node's own. The graph's were defined before lowering. */
static gboolean
set_node_params (GschedCompilation *compilation, const GschedNamedValues *params, GError **error)
{
  GSCHED_EACH_AS_SET (param, params)
    {
      if (g_hash_table_contains (compilation->param_lengths, param->name))
        continue;
      if (!gsched_params_change (compilation, &compilation->params, param->name, &param->value, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
resolve (const Resolver *resolver, GError **error)
{
  GschedCompilation *compilation = resolver->compilation;
  g_autoptr (GByteArray) data = g_byte_array_new ();
  GHashTableIter iter;
  gpointer name;

  if (!define_dimensions (resolver, error) || !define_params (resolver, error) ||
      !resolve_and_lower (resolver, data, error) || !check_dimensions_used (resolver, error))
    return FALSE;

  /* The program is built on these numbers, so no later change of a parameter may alter them. */
  g_hash_table_iter_init (&iter, resolver->shape_scope.used);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    g_hash_table_add (compilation->fixed_numbers, g_strdup (name));

  compilation->param_users = gsched_params_find_users (compilation);
  compilation->params = gsched_params_new (compilation, g_byte_array_free_to_bytes (g_steal_pointer (&data)),
                                           g_hash_table_ref (resolver->data_scope.numbers));
  return set_node_params (compilation, resolver->request->params, error);
}

GschedCompilation *
gsched_compilation_resolve (GschedEngine *engine,
                            GschedGraphDef *graph,
                            const GschedCompileRequest *request,
                            GError **error)
{
  double start_us = gsched_now_us ();
  g_autoptr (GschedCompilation) compilation = gsched_compilation_new (engine, request->model, request->effort);
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  g_autoptr (GHashTable) used_by_shapes = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) used_by_data = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GschedGraphDef) decided = gsched_graph_def_prefer_numbers (graph, request->dimensions);
  Resolver resolver = {
    .compilation = compilation,
    .graph = decided != NULL ? decided : graph,
    .request = request,
    .shape_scope = { .numbers = numbers, .used = used_by_shapes },
    .data_scope = { .numbers = numbers, .used = used_by_data },
  };

  compilation->precision = request->precision;
  compilation->trial = request->trial;
  if (request->keeps_ir)
    compilation->listing = gsched_listing_new ();
  if (request->is_eager)
    compilation->program->problem.debug &= ~GSCHED_DEBUG_NAN;
  if (!gsched_graph_def_check_closed (graph, error) || !resolve (&resolver, error))
    return NULL;
  compilation->plan_us = gsched_now_us () - start_us;
  return g_steal_pointer (&compilation);
}
