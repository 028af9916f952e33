/* Compiles a standard operator, and keeps the result for later calls.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-operator-plan.h"

#include "compile/gsched-op-node.h"
#include "compile/gsched-planning.h"
#include "compile/gsched-resolve.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-late-lengths.h"

/* This bounds the memory of a program whose shapes never repeat. A full cache is emptied. */
#define MAX_CACHED 512

static void
plan_free (GschedOperatorPlan *plan)
{
  const GschedProgram *program = plan->compilation->program;

  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (plan->compilation->engine, NULL))
    return;

  for (guint32 node = 0; node < program->actions.len; node++)
    g_clear_pointer (&plan->kernels[node], gsched_prepared_kernel_unref);
  for (guint32 port = 0; port < program->ports.len; port++)
    g_clear_pointer (&plan->constants[port], gsched_storage_unref);
  gsched_compilation_free (plan->compilation);
  g_free (plan->kernels);
  g_free (plan->constants);
  g_free (plan);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedOperatorPlan, plan_free)

/* Adds the arguments to the request's inputs. */
static GschedGraphDef *
build_graph (const GschedOperatorRequest *call, GschedCompileRequest *request, GError **error)
{
  g_autofree GschedTensorDef **args = g_new0 (GschedTensorDef *, call->n_args + 1);
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();
  GschedNodeDef *node;

  for (gsize i = 0; i < call->n_args; i++)
    {
      const GschedArrayType *type = call->args[i].type;
      g_autofree char *name = g_strdup_printf ("argument %zu", i + 1);
      g_auto (GschedValue) shape = { 0 };

      if (type == NULL)
        continue;
      gsched_value_add_shape (&shape, type);
      args[i] = gsched_graph_def_add_tensor (graph, name, type->dtype, &shape, GSCHED_ROLE_INPUT, NULL);
      gsched_vector_push (&request->inputs, (GschedGivenInput){
                                                .name = args[i]->name,
                                                .type = type,
                                                .resident = gsched_storage_get_residence (call->args[i].extent.storage),
                                            });
    }
  node = gsched_graph_def_parse_operator (graph, call->op, call->attributes,
                                          (GschedOpRequest){ .args = args, .n_args = call->n_args }, error);
  if (node == NULL || !gsched_node_def_set_device (node, call->device, error))
    return NULL;
  if (gsched_graph_def_has_late_lengths (graph))
    return gsched_fail_null (error, UNSUPPORTED,
                             "%s: The data decides a length of its result, so it runs only in a plan", call->op);

  /* Its results follow its arguments. */
  for (guint32 i = node->places.len; i < node->args.len; i++)
    node->args.data[i].tensor->role = GSCHED_ROLE_OUTPUT;
  return g_steal_pointer (&graph);
}

static GschedCompilation *
resolve (const GschedOperatorRequest *call, GschedEngine *engine, GError **error)
{
  g_autoptr (GHashTable) dimensions = gsched_numbers_new ();
  GschedCompileRequest request = {
    .dimensions = dimensions,
    .params = &(GschedNamedValues){ 0 },
    .is_eager = TRUE,
  };
  g_autoptr (GschedGraphDef) graph = build_graph (call, &request, error);
  GschedCompilation *compilation = NULL;

  if (graph != NULL)
    compilation = gsched_compilation_resolve (engine, graph, &request, error);
  gsched_vector_clear (&request.inputs);
  return compilation;
}

static gboolean
has_loop (const GschedCompilation *compilation)
{
  GSCHED_EACH (constraints, &compilation->constraints)
    if (constraints->kind == GSCHED_NODE_LOOP)
      return TRUE;
  return FALSE;
}

static gboolean
prepare_nodes (GschedOperatorPlan *plan, GError **error)
{
  const GschedCompilation *compilation = plan->compilation;
  const GschedProgram *program = compilation->program;

  for (guint32 port = 0; port < program->ports.len; port++)
    if (program->ports.data[port].constant != NULL)
      plan->constants[port] =
          gsched_storage_new_from_bytes (compilation->engine->memory, program->ports.data[port].constant, FALSE);

  for (guint32 node = 0; node < program->actions.len; node++)
    {
      const GschedNodeConstraints *constraints = &compilation->constraints.data[node];
      const GschedVariant *variant = constraints->variant;

      if (constraints->kind != GSCHED_NODE_KERNEL)
        continue;
      plan->kernels[node] = gsched_prepared_kernel_new (compilation->engine, (GschedKernelDef *) variant->kernel,
                                                        variant->constants, constraints->arg_settings, error);
      if (plan->kernels[node] == NULL)
        return gsched_fail_in (error, "Launch of “%s”: ", variant->kernel->name);
    }
  return TRUE;
}

static gboolean
prepare (GschedOperatorPlan *plan, GError **error)
{
  if (!has_loop (plan->compilation))
    return prepare_nodes (plan, error);
  if (!gsched_compilation_finish (plan->compilation, NULL, error))
    return FALSE;
  return gsched_propagate_copy (error, plan->compilation->run_error);
}

static GschedOperatorPlan *
plan_new (const GschedOperatorRequest *call, GschedEngine *engine, GError **error)
{
  GschedCompilation *compilation = resolve (call, engine, error);
  g_autoptr (GschedOperatorPlan) plan = NULL;

  if (compilation == NULL)
    return NULL;

  plan = g_new (GschedOperatorPlan, 1);
  *plan = (GschedOperatorPlan){
    .compilation = compilation,
    .kernels = g_new0 (GschedPreparedKernel *, compilation->program->actions.len + 1),
    .constants = g_new0 (GschedStorage *, compilation->program->ports.len + 1),
  };
  if (!prepare (plan, error))
    return NULL;
  return g_steal_pointer (&plan);
}

/* The cache */

/* The separators are bytes that UTF-8 lacks. */
static char *
make_key (const GschedOperatorRequest *call)
{
  GString *key = g_string_new (call->op);

  for (gsize i = 0; i < call->n_args; i++)
    {
      const GschedArrayType *type = call->args[i].type;

      g_string_append_c (key, '\xff');
      if (type == NULL)
        continue;
      g_string_append (key, type->dtype->name);
      for (guint axis = 0; axis < type->rank; axis++)
        g_string_append_printf (key, " %" G_GINT64_FORMAT, type->shape[axis]);
    }
  for (gsize i = 0; call->attributes != NULL && call->attributes[i] != NULL; i++)
    g_string_append (g_string_append_c (key, '\xfe'), call->attributes[i]);
  g_string_append (g_string_append_c (key, '\xfd'), call->device != NULL ? call->device : "");
  return g_string_free (key, FALSE);
}

/* Only a plan that runs as a whole has chosen its devices. */
static gboolean
uses_lost_device (const GschedOperatorPlan *plan)
{
  const GschedReplayer *replayer = plan->compilation->replayer;

  if (replayer == NULL)
    return FALSE;
  GSCHED_EACH (base, &replayer->executable->bases)
    if (base->pool->device->failure != NULL)
      return TRUE;
  return FALSE;
}

GschedOperatorPlan *
gsched_operator_cache_take (
    GschedOperatorCache *cache, const GschedOperatorRequest *call, GschedEngine *engine, char **key, GError **error)
{
  g_autofree char *stored_key = NULL;
  GschedOperatorPlan *plan = NULL;

  *key = make_key (call);
  gsched_lock (&cache->lock);
  if (cache->plans != NULL)
    g_hash_table_steal_extended (cache->plans, *key, (gpointer *) &stored_key, (gpointer *) &plan);
  gsched_unlock (&cache->lock);

  if (plan != NULL && uses_lost_device (plan))
    g_clear_pointer (&plan, plan_free);
  if (plan != NULL)
    return plan;
  return plan_new (call, engine, error);
}

void
gsched_operator_cache_put (GschedOperatorCache *cache, char *key, GschedOperatorPlan *plan)
{
  GSCHED_LOCKED (&cache->lock);
  if (cache->plans == NULL)
    cache->plans = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) plan_free);
  if (g_hash_table_size (cache->plans) == MAX_CACHED)
    g_hash_table_remove_all (cache->plans);
  g_hash_table_insert (cache->plans, key, plan);
}

void
gsched_operator_cache_clear (GschedOperatorCache *cache)
{
  g_clear_pointer (&cache->plans, g_hash_table_unref);
}
