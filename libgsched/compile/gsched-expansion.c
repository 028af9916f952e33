/* Calls each operator of a graph with real lengths, and gathers their stages into one recipe.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-expansion.h"

#include "compile/gsched-emission.h"
#include "compile/gsched-params.h"
#include "device/cpu/gsched-cpu.h"
#include "graph/gsched-graph-analysis.h"

/* Drivers that push descriptors take at least 32 at once. */
#define MAX_ARGUMENTS 28

typedef struct
{
  GschedExpansion expansion;
  const GschedScope *shape_scope;
  GschedAlgebra *algebra;
  guint8 *is_solid; /* by node: it has a cost or an explicit order, which fusing would lose */
} Expander;

static gboolean
is_operator (const GschedNodeDef *node)
{
  return node->kind == GSCHED_NODE_OPERATOR;
}

gboolean
gsched_graph_has_operators (const GschedGraphDef *graph)
{
  GSCHED_EACH (node, &graph->nodes)
    if (is_operator (*node))
      return TRUE;
  return FALSE;
}

static gboolean
find_target (GschedExpansion *expansion, GschedEngine *engine, const GschedMachineModel *described, GError **error)
{
  GschedTarget target = { .max_arguments = MAX_ARGUMENTS,
                          .n_workers =
                              gsched_cpu_get_n_workers (gsched_engine_get_device (engine, GSCHED_HOST)->backend),
                          .fuses = !(engine->debug & (GSCHED_DEBUG_UNFUSED | GSCHED_DEBUG_SERIAL | GSCHED_DEBUG_NAN)) };
  gboolean wants_gpus = FALSE, asks_for_gpu = FALSE;
  g_autoptr (GschedMachineModel) model = NULL;

  GSCHED_EACH (node, &expansion->graph->nodes)
    {
      wants_gpus |= is_operator (*node) && g_strcmp0 (gsched_node_def_find_pin (*node), "cpu") != 0;
      asks_for_gpu |= is_operator (*node) && gsched_node_def_asks_for_gpu (*node);
    }
  if (described == NULL && wants_gpus && !gsched_device_list_require_gpus (engine->devices, error))
    return FALSE;
  model = described != NULL ? gsched_machine_model_copy (described) : gsched_memory_manager_get_model (engine->memory);
  for (const GschedDeviceModel *device = model->devices; device < model->devices + model->n_devices; device++)
    {
      if (!device->usable || device->kind != GSCHED_DEVICE_KIND_GPU)
        continue;
      *(device->software ? &target.has_software_gpu : &target.has_gpu) = TRUE;
      target.max_arguments = MIN (target.max_arguments, device->limits.max_storage_buffers);
    }
  /* A software GPU is slower at every operator than the cores that it runs on. */
  expansion->prefers_cpu = model->devices[GSCHED_HOST].usable && !target.has_gpu;
  target.has_software_gpu &= asks_for_gpu || !expansion->prefers_cpu;
  expansion->recipe = gsched_recipe_new (&target);
  return TRUE;
}

static void
trace_node (const Expander *self, const GschedNodeDef *node, guint8 *is_used)
{
  self->is_solid[node->index] |= node->after.len > 0 || node->costs.len > 0;
  GSCHED_EACH (earlier, &node->after)
    self->is_solid[*earlier] = TRUE;
  GSCHED_EACH_TENSOR_USE (use, node)
    {
      const GschedTensorDef *root = use.tensor->root;
      GschedTrace *trace = &self->expansion.traces[root->index];

      if (use.access & GSCHED_ACCESS_WRITE)
        {
          trace->is_value = is_operator (node) && !is_used[root->index] && root->role == GSCHED_ROLE_TEMPORARY &&
                            !self->expansion.needs_zeros[root->index];
          if (self->expansion.checks_nans && root->dtype->kind == GSCHED_NUMBER_FLOAT && node->places.len > 0)
            trace->is_value = FALSE;
          gsched_vector_push (&trace->writes, node->index);
        }
      is_used[root->index] = TRUE;
    }
}

static void
trace_graph (const Expander *self)
{
  const GschedGraphDef *graph = self->expansion.graph;
  g_autofree guint8 *is_used = g_malloc0 (graph->tensors.len + 1);

  GSCHED_EACH (tensor, &graph->tensors)
    is_used[(*tensor)->root->index] |= gsched_tensor_skip_ports (*tensor) != (*tensor)->root;
  GSCHED_EACH (node, &graph->nodes)
    trace_node (self, *node, is_used);
}

static void
tie_to_source (const Expander *self, GschedStore *store, GschedTensorDef *tensor)
{
  store->source = tensor;
  store->writes = &self->expansion.traces[tensor->root->index].writes;
}

static GschedStore *
find_store (const Expander *self, GschedTensorDef *tensor)
{
  GschedTrace *trace = &self->expansion.traces[tensor->index];
  const GschedResolvedTensor *resolved = &self->expansion.resolved[tensor->index];

  if (trace->store != NULL)
    return trace->store;
  trace->store = gsched_recipe_add_store (self->expansion.recipe, tensor->dtype, (gint64) resolved->type.n_elements);
  tie_to_source (self, trace->store, tensor);
  if (tensor->root->constant != NULL && trace->store->constant == NULL)
    trace->store->constant =
        g_bytes_new_from_bytes (tensor->root->constant->bytes, resolved->offset, resolved->type.bytes);
  return trace->store;
}

/* Into @to, or into a new store. A solid one stays a copy, which needs no alignment. */
static GschedStore *
add_copy (const Expander *self, GschedStore *from, GschedStore *to, gboolean is_solid)
{
  GschedRecipe *recipe = self->expansion.recipe;
  GschedStage *stage = gsched_recipe_add_stage (
      recipe, to != NULL ? to : gsched_recipe_add_store (recipe, from->dtype, from->count), from->count);

  gsched_vector_push (&stage->operands, (GschedPath){ from, from->dtype, stage->result.walk });
  gsched_stage_add (
      stage, (GschedInstruction){ GSCHED_CODE_LOAD, gsched_dtype_is_float (from->dtype), GSCHED_NONE, GSCHED_NONE });
  stage->is_solid = is_solid || !gsched_dtype_is_computable (from->dtype);
  return stage->result.store;
}

static gboolean
is_misaligned (const Expander *self, const GschedTensorDef *tensor)
{
  return self->expansion.resolved[tensor->index].offset % GSCHED_BINDING_ALIGNMENT != 0;
}

static GschedOpArray
read_arg (const Expander *self, GschedTensorDef *tensor)
{
  const GschedArrayType *type = &self->expansion.resolved[tensor->index].type;
  GschedOpArray array = { type->dtype, type->rank, .store = find_store (self, tensor) };

  for (guint axis = 0; axis < type->rank; axis++)
    {
      array.shape[axis] = type->shape[axis];
      array.dims[axis] = gsched_dim (type->shape[axis]);
    }
  if (is_misaligned (self, tensor))
    array.store = add_copy (self, array.store, NULL, TRUE);
  array.is_constant = array.store->constant != NULL;
  return array;
}

static gboolean
evaluate_attributes (const Expander *self, const GschedNodeDef *node, GschedNamedValues *attributes, GError **error)
{
  GSCHED_EACH (attribute, &node->attributes)
    {
      g_auto (GschedValue) value = { 0 };

      gsched_params_expand (&attribute->value, self->shape_scope, &value);
      GSCHED_EACH (term, &value)
        {
          if (!gsched_term_evaluate (term, self->shape_scope, &term->number, error))
            return gsched_fail_in (error, "“%s”: ", attribute->name);
          g_clear_pointer (&term->expression, g_free);
        }
      gsched_named_values_set (attributes, attribute->name, &value);
    }
  gsched_op_add_defaults (node->type, attributes);
  return TRUE;
}

static gboolean
is_written_since (const Expander *self, guint first_stage, const GschedStore *store)
{
  const GPtrArray *stages = self->expansion.recipe->stages;

  for (guint i = stages->len; i > first_stage; i--)
    if (stages->pdata[i - 1] != NULL && ((GschedStage *) stages->pdata[i - 1])->result.store == store)
      return TRUE;
  return FALSE;
}

/* Whether another of its arguments or results may share memory with this one, also through a reshape. */
static gboolean
is_aliased (const Expander *self, const GschedNodeDef *node, const GschedArgument *result)
{
  GSCHED_EACH (arg, &node->args)
    {
      const GschedStore *store = self->expansion.traces[gsched_tensor_skip_ports (arg->tensor)->index].store;

      if (arg != result &&
          (store != NULL && store->source != NULL ? store->source : arg->tensor)->root == result->tensor->root)
        return TRUE;
    }
  return FALSE;
}

/* A write earlier in a loop does not count. It comes again only in the next round, and then so does @node, before
 * anything reads its result: a result that could be read without that starts as zeros, and is no value. */
static gboolean
is_overwritten_later (const GschedStore *store, const GschedNodeDef *node)
{
  return store->writes != NULL && store->writes->len > 0 && *gsched_vector_last (store->writes) >= node->index;
}

static void
deliver (const Expander *self,
         const GschedNodeDef *node,
         const GschedArgument *result,
         GschedStore *store,
         guint first_stage)
{
  GschedTensorDef *tensor = gsched_tensor_skip_ports (result->tensor);
  GschedTrace *trace = &self->expansion.traces[tensor->index];
  gboolean is_fresh = is_written_since (self, first_stage, store);

  if (trace->is_value)
    {
      gboolean needs_copy = is_overwritten_later (store, node) || (self->is_solid[node->index] && !is_fresh);

      trace->store = needs_copy ? add_copy (self, store, NULL, FALSE) : store;
      trace->store->name = trace->store->name != NULL ? trace->store->name : tensor->name;
    }
  else if (is_fresh && !is_misaligned (self, tensor) && !is_aliased (self, node, result))
    tie_to_source (self, store, tensor);
  else
    add_copy (self, store, find_store (self, tensor), is_misaligned (self, tensor) || store->source != NULL);
}

static void
label_stages (const Expander *self, const GschedNodeDef *node, guint first_stage)
{
  const GPtrArray *stages = self->expansion.recipe->stages;

  for (guint i = first_stage; i < stages->len; i++)
    {
      GschedStage *stage = stages->pdata[i];

      if (stage == NULL || stage->parts.len > 0)
        continue;
      stage->position = node->index;
      stage->block = node->parent != NULL ? 2 * node->parent->index + node->is_in_else : GSCHED_NONE;
      stage->device = gsched_node_def_find_pin (node);
      stage->is_solid |= self->is_solid[node->index];
      gsched_vector_push (&stage->parts, node->name);
    }
}

static gboolean
deliver_all (
    const Expander *self, const GschedNodeDef *node, const GschedOpCall *call, guint first_stage, GError **error)
{
  label_stages (self, node, first_stage);
  gsched_recipe_fold (self->expansion.recipe, first_stage);
  for (guint i = 0; i < call->results.len; i++)
    {
      const GschedArgument *target = &node->args.data[node->places.len + i];
      GschedOpArray *result = &call->results.data[i];

      if (!gsched_array_type_check (&(GschedArrayType){ result->dtype, result->rank, result->shape },
                                    &self->expansion.resolved[target->tensor->index].type, error))
        return gsched_fail_in (error, "Its result “%s”: ", target->tensor->name);
      deliver (self, node, target, result->store, first_stage);
    }
  label_stages (self, node, first_stage);
  return TRUE;
}

static gboolean
expand_operator (const Expander *self, const GschedNodeDef *node, GError **error)
{
  guint n_args = node->places.len > 0 ? *gsched_vector_last (&node->places) + 1 : 0,
        first_stage = self->expansion.recipe->stages->len;
  g_autofree GschedOpArray *args = g_new0 (GschedOpArray, n_args + 1);
  g_auto (GschedNamedValues) attributes = { 0 };
  GschedOpCall call = { node->type,    &attributes,           args, n_args, node->args.len - node->places.len,
                        self->algebra, self->expansion.recipe };
  gboolean is_expanded;

  for (guint32 i = 0; i < node->places.len; i++)
    args[node->places.data[i]] = read_arg (self, gsched_tensor_skip_ports (node->args.data[i].tensor));
  is_expanded = evaluate_attributes (self, node, &attributes, error) && gsched_op_call (&call, error) &&
                deliver_all (self, node, &call, first_stage, error);
  gsched_vector_clear (&call.results);
  return is_expanded;
}

static void
keep_values (const Expander *self, const GschedNodeDef *node)
{
  GSCHED_EACH_TENSOR_USE (use, node)
    {
      const GschedTrace *trace = &self->expansion.traces[gsched_tensor_skip_ports (use.tensor)->index];

      if (trace->is_value)
        trace->store->is_kept = TRUE;
    }
}

static gboolean
expand_nodes (const Expander *self, GError **error)
{
  GSCHED_EACH (node, &self->expansion.graph->nodes)
    {
      if (!is_operator (*node))
        keep_values (self, *node);
      else if (!expand_operator (self, *node, error))
        return gsched_blame_node (error, (*node)->name);
    }
  return TRUE;
}

GschedGraphDef *
gsched_graph_expand (GschedGraphDef *graph,
                     const GschedResolvedTensors *resolved,
                     const GschedScope *shape_scope,
                     GschedEngine *engine,
                     const GschedMachineModel *described,
                     GError **error)
{
  g_autofree GschedTrace *traces = g_new0 (GschedTrace, graph->tensors.len + 1);
  g_autofree guint8 *is_solid = g_malloc0 (graph->nodes.len + 1);
  g_autoptr (GschedAlgebra) algebra = gsched_algebra_new ();
  g_autoptr (GschedRecipe) recipe = NULL;
  g_autofree guint8 *needs_zeros = g_malloc0 (graph->tensors.len + 1);
  Expander self = { { graph, resolved->data, traces, needs_zeros }, shape_scope, algebra, is_solid };
  GschedGraphDef *expanded = NULL;

  if (!gsched_graph_def_check_writes (graph, needs_zeros, error) ||
      !find_target (&self.expansion, engine, described, error))
    return NULL;
  recipe = self.expansion.recipe;
  self.expansion.checks_nans = (engine->debug & GSCHED_DEBUG_NAN) != 0;
  trace_graph (&self);
  if (expand_nodes (&self, error))
    {
      gsched_recipe_fuse (recipe);
      expanded = gsched_expansion_emit (&self.expansion, error);
    }

  for (guint32 index = 0; index < graph->tensors.len; index++)
    gsched_vector_clear (&traces[index].writes);
  return expanded;
}
