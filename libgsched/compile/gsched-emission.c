/* Makes the expanded graph: a node for each stage, and a copy of every other node, in the order of the first
 * graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-emission.h"

#include "graph/gsched-control-flow.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-nesting.h"

/* A node with more parts is named by its first and its last. */
#define MAX_NAMED_PARTS 4

typedef struct
{
  const GschedExpansion *expansion;
  GschedGraphDef *graph;
  GHashTable *shaders;
  guint32 *first_nodes; /* by node of the first graph, and one more */
} Emitter;

gboolean
gsched_node_def_asks_for_gpu (const GschedNodeDef *node)
{
  const char *pin = gsched_node_def_find_pin (node);

  GSCHED_EACH (cost, &node->costs)
    if (cost->device != NULL && !g_str_equal (cost->device, "cpu"))
      return TRUE;
  return pin != NULL && !g_str_equal (pin, "cpu");
}

/* @stem, or that with a number, so that neither graph has it. */
static char *
make_name (GHashTable *ours, GHashTable *theirs, const char *stem)
{
  char *name = g_strdup (stem);

  for (guint number = 2; g_hash_table_contains (ours, name) || (theirs != NULL && g_hash_table_contains (theirs, name));
       number++)
    {
      g_free (name);
      name = g_strdup_printf ("%s (%u)", stem, number < 10 ? number : number + g_hash_table_size (ours));
    }
  return name;
}

static char *
name_tensor (const Emitter *self, const char *stem)
{
  return make_name (self->graph->tensors_by_name, self->expansion->graph->tensors_by_name, stem);
}

static GschedTensorDef *
declare_view (const Emitter *self, const char *name, GschedTensorDef *base, gint64 first, const GschedValue *shape)
{
  return gsched_graph_def_add_view (self->graph, name, base, &GSCHED_VALUE_OF (gsched_number_from_int (first)), shape,
                                    NULL);
}

/* For a tensor that is not a value. */
static GschedTensorDef *
carry_over (const Emitter *self, const GschedTensorDef *tensor)
{
  GschedTrace *trace = &self->expansion->traces[tensor->index];
  g_auto (GschedValue) shape = { 0 };

  if (trace->tensor != NULL)
    return trace->tensor;
  gsched_value_add_shape (&shape, &self->expansion->resolved[tensor->index].type);
  if (tensor->base != NULL)
    trace->tensor =
        declare_view (self, tensor->name, carry_over (self, tensor->root),
                      (gint64) (self->expansion->resolved[tensor->index].offset * 8 / tensor->dtype->bits), &shape);
  else if (tensor->constant != NULL)
    trace->tensor = gsched_graph_def_add_constant (self->graph, tensor->name, tensor->constant, NULL, NULL);
  else
    trace->tensor = gsched_graph_def_add_tensor (self->graph, tensor->name, tensor->dtype, &shape, tensor->role, NULL);
  trace->tensor->starts_as_zeros = self->expansion->needs_zeros[tensor->index];
  return trace->tensor;
}

/* A store that no tensor has named is named after the node that first uses it. */
static GschedTensorDef *
find_memory (const Emitter *self, GschedStore *store, const char *user, GError **error)
{
  g_autofree char *name = NULL;

  if (store->source != NULL)
    return carry_over (self, store->source);
  if (store->tensor != NULL)
    return store->tensor;
  name = store->name != NULL ? g_strdup (store->name) : name_tensor (self, user);
  if (store->constant != NULL)
    {
      GschedArray array = { { store->dtype, 1, &store->count, store->count, g_bytes_get_size (store->constant) },
                            store->constant };

      store->tensor = gsched_graph_def_add_constant (self->graph, name, &array, NULL, error);
    }
  else
    store->tensor = gsched_graph_def_add_tensor (self->graph, name, store->dtype,
                                                 &GSCHED_VALUE_OF (gsched_number_from_int (store->count)),
                                                 GSCHED_ROLE_TEMPORARY, error);
  return store->tensor;
}

/* An argument of a node that is no operator. */
static GschedTensorDef *
translate (const Emitter *self, GschedTensorDef *tensor, GError **error)
{
  GschedTrace *trace = &self->expansion->traces[tensor->index];
  g_auto (GschedValue) shape = { 0 };
  g_autofree char *name = NULL;
  GschedTensorDef *memory;

  if (!trace->is_value || trace->tensor != NULL)
    return carry_over (self, tensor);
  memory = find_memory (self, trace->store, tensor->name, error);
  if (memory == NULL)
    return NULL;
  gsched_value_add_shape (&shape, &self->expansion->resolved[tensor->index].type);
  name = make_name (self->graph->tensors_by_name,
                    g_str_equal (memory->name, tensor->name) ? self->expansion->graph->tensors_by_name : NULL,
                    tensor->name);
  return trace->tensor = declare_view (self, name, memory, 0, &shape);
}

/* Only the part that the walk reaches is bound, so that the pieces of a concatenation do not wait for each other. */
static GschedTensorDef *
bind_path (const Emitter *self, GschedPath *path, const char *user, GError **error)
{
  GschedTensorDef *whole = find_memory (self, path->store, user, error);
  gint64 first, past, alignment = GSCHED_BINDING_ALIGNMENT / gsched_dtype_size (path->dtype);
  g_autofree char *name = NULL;

  if (whole == NULL || path->walk.rank == 0)
    return whole;
  gsched_walk_get_bounds (&path->walk, &first, &past);
  first -= first % alignment;
  if (past - first == path->store->count)
    return whole;
  path->walk.offset -= first;
  name = name_tensor (self, whole->name);
  return declare_view (self, name, whole, first, &GSCHED_VALUE_OF (gsched_number_from_int (past - first)));
}

static char *
name_node (const Emitter *self, const GschedStage *stage)
{
  g_autoptr (GString) stem = g_string_new (stage->parts.data[0]);

  for (guint32 i = stage->parts.len > MAX_NAMED_PARTS ? stage->parts.len - 1 : 1; i < stage->parts.len; i++)
    g_string_append_printf (stem, "%s%s", stage->parts.len > MAX_NAMED_PARTS ? "+…+" : "+", stage->parts.data[i]);
  return make_name (self->graph->nodes_by_name,
                    stage->parts.len > 1 || g_hash_table_contains (self->graph->nodes_by_name, stem->str)
                        ? self->expansion->graph->nodes_by_name
                        : NULL,
                    stem->str);
}

static GschedNodeDef *
add_launch (const Emitter *self, const GschedStageKernel *compiled, GPtrArray *args, const char *name, GError **error)
{
  GschedNodeDef *node = gsched_graph_def_add_kernel (self->graph, compiled->kernel, (GschedTensorDef **) args->pdata,
                                                     args->len, name, error);

  if (node == NULL)
    return NULL;
  gsched_value_add_elements (&node->value, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64), compiled->size,
                             G_N_ELEMENTS (compiled->size));
  GSCHED_EACH (field, &node->kernel->constants->fields)
    {
      gsched_vector_push (&node->constants, (GschedSetting){ field });
      gsched_value_add_number (&gsched_vector_last (&node->constants)->value,
                               gsched_number_from_int (compiled->constants.data[field->id]));
    }
  return node;
}

/* Whether it writes all that bind_path() binds of its result, and reads none of that. */
static gboolean
replaces_result (const GschedStage *stage)
{
  const GschedPath *result = &stage->result;
  gint64 first = 0;
  gint64 past = result->store->count;

  if (result->walk.rank > 0)
    gsched_walk_get_bounds (&result->walk, &first, &past);
  first -= first % (GSCHED_BINDING_ALIGNMENT / gsched_dtype_size (result->dtype));
  return past - first == stage->count && !gsched_stage_is_in_place (stage);
}

/* Takes over the stage, unless it fails early. */
static GschedNodeDef *
add_kernel (const Emitter *self, GschedStage **slot, const GschedNodeDef *original, const char *name, GError **error)
{
  gboolean has_shader = gsched_node_def_asks_for_gpu (original) ||
                        (!self->expansion->prefers_cpu && g_strcmp0 (gsched_node_def_find_pin (original), "cpu") != 0);
  g_autoptr (GPtrArray) args = g_ptr_array_new ();
  g_auto (GschedStageKernel) compiled = { 0 };
  GschedStage *stage = *slot;
  guint32 n_read = stage->n_inputs + stage->operands.len;
  gboolean replaces = replaces_result (stage);
  GschedNodeDef *node;

  for (guint32 i = 0; i <= n_read; i++)
    {
      GschedPath *path = i < stage->n_inputs ? &stage->inputs[i]
                         : i < n_read        ? &stage->operands.data[i - stage->n_inputs]
                                             : &stage->result;

      g_ptr_array_add (args, bind_path (self, path, name, error));
      if (args->pdata[i] == NULL)
        return NULL;
    }
  if (!gsched_stage_compile (g_steal_pointer (slot), has_shader ? self->shaders : NULL, &compiled, error))
    return NULL;
  node = add_launch (self, &compiled, args, name, error);
  if (node != NULL)
    node->replaces = replaces;
  return node;
}

static GschedNodeDef *
add_stage (const Emitter *self, GschedStage **slot, const GschedNodeDef *original, const char *name, GError **error)
{
  const GschedStage *stage = *slot;
  GschedTensorDef *source, *target;

  if (stage->count > 0 && !gsched_stage_is_copy (stage))
    return add_kernel (self, slot, original, name, error);
  target = find_memory (self, stage->result.store, name, error);
  if (target != NULL && stage->count == 0)
    return gsched_graph_def_add_fill (self->graph, name, target, &GSCHED_VALUE_OF (gsched_number_from_int (0)), error);
  source = target != NULL ? find_memory (self, stage->operands.data->store, name, error) : NULL;
  return source != NULL ? gsched_graph_def_add_copy (self->graph, source, target, name, error) : NULL;
}

static gboolean
emit_stage (const Emitter *self, GschedStage **slot, const GschedNodeDef *original, GError **error)
{
  g_autoptr (GStrvBuilder) parts = g_strv_builder_new ();
  g_autofree char *name = name_node (self, *slot);
  GschedNodeDef *node;

  if ((*slot)->count == 0 && ((*slot)->result.store->count > 0 || (*slot)->result.store->source == NULL))
    return TRUE;
  GSCHED_EACH (part, &(*slot)->parts)
    g_strv_builder_add (parts, *part);
  node = add_stage (self, slot, original, name, error);
  if (node != NULL)
    node->parts = g_strv_builder_end (parts);
  return node != NULL;
}

/* For a flag, an index or a count, which may be NULL. */
static gboolean
translate_control (const Emitter *self, GschedTensorDef *tensor, GschedTensorDef **translated, GError **error)
{
  if (tensor == NULL)
    return TRUE;
  *translated = translate (self, gsched_tensor_skip_ports (tensor), error);
  return *translated != NULL;
}

static gboolean
emit_copy (const Emitter *self, const GschedNodeDef *original, GError **error)
{
  g_autofree GschedArgument *args = g_new0 (GschedArgument, original->args.len + 1);
  GschedNodeDef *node;

  for (guint32 i = 0; i < original->args.len; i++)
    {
      args[i] = (GschedArgument){ translate (self, gsched_tensor_skip_ports (original->args.data[i].tensor), error),
                                  original->args.data[i].access };
      if (args[i].tensor == NULL)
        return FALSE;
    }
  node = gsched_graph_def_add_node_like (self->graph, original->name, original, args, NULL, error);
  if (node == NULL || !translate_control (self, original->flag, &node->flag, error) ||
      !translate_control (self, original->round, &node->round, error) ||
      !translate_control (self, original->size_from, &node->size_from, error))
    return FALSE;
  return !gsched_node_def_is_block (node) || gsched_graph_def_open_block (self->graph, node, error);
}

/* The nodes of one original node share its cost. */
static void
pass_on_hints (const Emitter *self, const GschedNodeDef *original)
{
  guint32 first = self->first_nodes[original->index], past = self->first_nodes[original->index + 1];

  for (guint32 index = first; index < past; index++)
    {
      GschedNodeDef *node = self->graph->nodes.data[index];

      gsched_node_def_copy_hints (node, original, 1.0 / (past - first));
      GSCHED_EACH (earlier, &original->after)
        for (guint32 other = self->first_nodes[*earlier]; other < self->first_nodes[*earlier + 1]; other++)
          gsched_vector_push (&node->after, other);
    }
}

/* Tells an operator's last node which tensors are complete after it. */
static void
list_results (const Emitter *self, const GschedNodeDef *original)
{
  if (self->graph->nodes.len == self->first_nodes[original->index])
    return;
  for (guint32 i = original->places.len; i < original->args.len; i++)
    {
      const GschedTensorDef *result = gsched_tensor_skip_ports (original->args.data[i].tensor);

      if (!self->expansion->traces[result->index].is_value)
        gsched_vector_push (&(*gsched_vector_last (&self->graph->nodes))->results, carry_over (self, result)->index);
    }
}

static gboolean
emit_node (const Emitter *self, const GschedNodeDef *original, guint *next_stage, GError **error)
{
  const GPtrArray *stages = self->expansion->recipe->stages;
  const GschedNodeDef *block = NULL;

  /* A block has no stages, so it has become exactly one node. */
  if (original->parent != NULL)
    block = self->graph->nodes.data[self->first_nodes[original->parent->index]];
  gsched_graph_def_return_to (self->graph, block, original->is_in_else);

  for (; *next_stage < stages->len; ++*next_stage)
    {
      GschedStage **slot = (GschedStage **) &stages->pdata[*next_stage];

      if (*slot != NULL && (*slot)->position > original->index)
        break;
      if (*slot != NULL && !emit_stage (self, slot, original, error))
        return FALSE;
    }
  if (original->kind != GSCHED_NODE_OPERATOR && !emit_copy (self, original, error))
    return FALSE;
  if (original->kind == GSCHED_NODE_OPERATOR && self->expansion->checks_nans)
    list_results (self, original);
  self->first_nodes[original->index + 1] = self->graph->nodes.len;
  pass_on_hints (self, original);
  return TRUE;
}

GschedGraphDef *
gsched_expansion_emit (const GschedExpansion *expansion, GError **error)
{
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();
  g_autoptr (GHashTable) shaders =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) gsched_kernel_def_unref);
  g_autofree guint32 *first_nodes = gsched_indices_new (expansion->graph->nodes.len + 1, 0);
  Emitter self = { expansion, graph, shaders, first_nodes };
  guint next_stage = 0;

  gsched_named_values_copy (&graph->params, &expansion->graph->params);
  GSCHED_EACH (tensor, &expansion->graph->tensors)
    if ((*tensor)->base == NULL && ((*tensor)->role == GSCHED_ROLE_INPUT || (*tensor)->role == GSCHED_ROLE_OUTPUT))
      carry_over (&self, *tensor);

  GSCHED_EACH (original, &expansion->graph->nodes)
    if (!(emit_node (&self, *original, &next_stage, error) || gsched_blame_node (error, (*original)->name)))
      return NULL;
  gsched_graph_def_return_to (graph, NULL, FALSE);
  return g_steal_pointer (&graph);
}
