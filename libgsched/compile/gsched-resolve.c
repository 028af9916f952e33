/* Gives every name in a graph its number, and every tensor its size.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-expansion.h"
#include "compile/gsched-params.h"

typedef struct
{
  GschedCompilation *compilation;
  GschedGraphDef *graph;
  const GschedCompileRequest *request;
  GschedScope shaping;
  GschedScope scope;

} Resolver;

/* A dimension that is a bare name with no value yet takes that of @type. */
static void
learn_dimensions (const Resolver *resolver, const GschedTensorDef *tensor, const GschedArrayType *type)
{
  for (guint axis = 0; type->rank == tensor->shape.len && axis < type->rank; axis++)
    {
      const char *name = tensor->shape.data[axis].expression;

      if (name != NULL && gsched_expression_is_name (name) && !g_hash_table_contains (resolver->scope.numbers, name) &&
          gsched_named_values_find (&resolver->graph->params, name) == NULL)
        gsched_numbers_set (resolver->scope.numbers, name, gsched_number_from_int (type->shape[axis]));
    }
}

static gboolean
define_dimensions (const Resolver *resolver, GError **error)
{
  gsched_numbers_merge (resolver->scope.numbers, resolver->request->dimensions);
  GSCHED_EACH (sample, &resolver->request->inputs)
    {
      const GschedTensorDef *tensor = gsched_graph_def_find_tensor (resolver->graph, sample->name, error);

      if (tensor == NULL)
        return FALSE;
      if (tensor->role != GSCHED_ROLE_INPUT || tensor->base != NULL)
        return gsched_fail (error, INVALID, "Tensor “%s” is not an input", sample->name);
      if (tensor->shape.len != sample->type->rank)
        return gsched_fail (error, INVALID, "Tensor “%s”: It has %u dimensions, and a buffer with %u was given",
                            sample->name, tensor->shape.len, sample->type->rank);
      learn_dimensions (resolver, tensor, sample->type);
    }
  GSCHED_EACH (tensor, &resolver->graph->tensors)
    if ((*tensor)->constant != NULL)
      learn_dimensions (resolver, *tensor, &(*tensor)->constant->type);
  return TRUE;
}

static gboolean
define_params (const Resolver *resolver, GError **error)
{
  GSCHED_EACH (param, &resolver->graph->params)
    {
      const GschedValue *given = gsched_named_values_find (resolver->request->params, param->name);

      if (g_hash_table_contains (resolver->scope.numbers, param->name))
        return gsched_fail (error, INVALID, "“%s” is a parameter of the graph, not a dimension", param->name);
      if (!gsched_params_define (resolver->compilation, param->name, &param->value, &resolver->scope, error) ||
          (given != NULL && !gsched_params_define (resolver->compilation, param->name, given, &resolver->scope, error)))
        return FALSE;
    }
  return TRUE;
}

static void
add_root (const Resolver *resolver, const GschedTensorDef *tensor, const GschedResolvedTensor *site)
{
  GschedProgram *program = resolver->compilation->program;
  GschedPort port = { program->problem.roots.len, g_string_chunk_insert (program->strings, tensor->name) };

  gsched_vector_push (&program->problem.roots, (GschedRoot){ site->type.bytes, tensor->role, 0 });
  gsched_vector_push (&program->root_names, port.name);
  if (tensor->role == GSCHED_ROLE_TEMPORARY)
    return;

  gsched_array_type_copy (&port.type, &site->type);
  port.constant = tensor->constant != NULL ? g_bytes_ref (tensor->constant->bytes) : NULL;
  port.is_file = tensor->constant != NULL && tensor->constant->is_file;
  gsched_vector_push (&program->ports, port);
  if (tensor->constant == NULL)
    g_hash_table_insert (resolver->compilation->ports_by_name, (char *) port.name,
                         GUINT_TO_POINTER (program->ports.len));
}

static gboolean
lower (const Resolver *resolver,
       GschedGraphDef *graph,
       const GschedResolvedTensors *sites,
       GByteArray *data,
       GError **error)
{
  GSCHED_EACH (tensor, &graph->tensors)
    if ((*tensor)->base == NULL)
      add_root (resolver, *tensor, &sites->data[(*tensor)->index]);
  GSCHED_EACH (sample, &resolver->request->inputs)
    resolver->compilation->program->problem.roots
        .data[sites->data[gsched_graph_def_find_tensor (graph, sample->name, NULL)->index].root]
        .resident = sample->resident;
  return gsched_compilation_lower (resolver->compilation, graph, sites->data, &resolver->shaping, &resolver->scope,
                                   data, error);
}

static gboolean
expand_and_lower (const Resolver *resolver, GByteArray *data, GError **error)
{
  GschedCompilation *compilation = resolver->compilation;
  g_autoptr (GschedGraphDef) expanded = NULL;
  g_auto (GschedResolvedTensors) sites = { 0 };

  if (!gsched_resolve_tensors (&sites, resolver->graph, &resolver->shaping, error))
    return FALSE;
  GSCHED_EACH (sample, &resolver->request->inputs)
    if (!gsched_array_type_check (
            sample->type, &sites.data[gsched_graph_def_find_tensor (resolver->graph, sample->name, NULL)->index].type,
            error))
      return gsched_blame_tensor (error, sample->name);
  if (!gsched_graph_has_operators (resolver->graph))
    return lower (resolver, resolver->graph, &sites, data, error);

  expanded =
      gsched_graph_expand (resolver->graph, &sites, &resolver->shaping, compilation->engine, compilation->model, error);
  gsched_resolved_tensors_clear (&sites);
  if (expanded == NULL || !gsched_resolve_tensors (&sites, expanded, &resolver->shaping, error) ||
      !lower (resolver, expanded, &sites, data, error))
    return FALSE;
  GSCHED_EACH (operation, &resolver->graph->nodes)
    if (!g_hash_table_contains (compilation->nodes_by_name, (*operation)->name))
      g_hash_table_add (compilation->eliminated_names, g_strdup ((*operation)->name));
  return TRUE;
}

static gboolean
check_dimensions_used (const Resolver *resolver, GError **error)
{
  GHashTableIter iter;
  gpointer name;

  g_hash_table_iter_init (&iter, resolver->request->dimensions);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    if (!g_hash_table_contains (resolver->shaping.used, name) && !g_hash_table_contains (resolver->scope.used, name))
      return gsched_fail_near_key (error, name, resolver->shaping.used, "The graph has no dimension “%s”",
                                   (char *) name);
  return TRUE;
}

static gboolean
set_node_params (GschedCompilation *compilation, const GschedNamedValues *params, GError **error)
{
  GSCHED_EACH (param, params)
    {
      GschedParams *changed;

      if (g_hash_table_contains (compilation->param_lengths, param->name))
        continue;
      changed = gsched_params_change (compilation, compilation->params, param->name, &param->value, error);
      if (changed == NULL)
        return FALSE;
      gsched_params_unref (compilation->params);
      compilation->params = changed;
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
      !expand_and_lower (resolver, data, error) || !check_dimensions_used (resolver, error))
    return FALSE;

  g_hash_table_iter_init (&iter, resolver->shaping.used);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    g_hash_table_add (compilation->fixed_numbers, g_strdup (name));
  compilation->params = gsched_params_new (compilation, g_byte_array_free_to_bytes (g_steal_pointer (&data)),
                                           g_hash_table_ref (resolver->scope.numbers));
  return set_node_params (compilation, resolver->request->params, error);
}

static GschedCompilation *
compilation_new (GschedEngine *engine, const GschedCompileRequest *request)
{
  GschedCompilation *compilation = g_new0 (GschedCompilation, 1);

  compilation->engine = gsched_engine_ref (engine);
  compilation->program = gsched_program_new ();
  compilation->program->problem.effort = request->effort;
  compilation->program->problem.debug = engine->debug;
  compilation->nodes_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  compilation->eliminated_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  compilation->ports_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  compilation->param_lengths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  compilation->fixed_numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  if (request->model == NULL)
    return compilation;

  compilation->is_described = TRUE;
  compilation->model = gsched_machine_model_ref (request->model);
  compilation->run_error =
      g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_INVALID, "The plan is for a described machine, so it cannot run");
  return compilation;
}

GschedCompilation *
gsched_compilation_resolve (GschedEngine *engine,
                            GschedGraphDef *graph,
                            const GschedCompileRequest *request,
                            GError **error)
{
  double start_us = gsched_now_us ();
  g_autoptr (GschedCompilation) compilation = compilation_new (engine, request);
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  g_autoptr (GHashTable) shaping = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) used = g_hash_table_new (g_str_hash, g_str_equal);
  gboolean is_resolved =
      resolve (&(Resolver){ compilation, graph, request, { numbers, shaping }, { numbers, used } }, error);

  compilation->plan_us = gsched_now_us () - start_us;
  return is_resolved ? g_steal_pointer (&compilation) : NULL;
}
