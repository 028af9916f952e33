/* Expands a standard operator, keeps the result for later calls, and queues its nodes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-operator-call.h"

#include "compile/gsched-expansion.h"
#include "eager/gsched-checked-work.h"
#include "eager/gsched-dispatch.h"
#include "eager/gsched-eager-transfer.h"
#include "graph/gsched-graph-builder.h"
#include "ops/gsched-op-node.h"

/* This bounds the memory of a program whose shapes never repeat. A full cache is emptied. */
#define MAX_CACHED 512

/* What a node that is a kernel is launched with, beside its arguments. */
typedef struct
{
  GschedPreparedKernel *kernel;
  guint64 size[3];
} Launch;

/* An operator, expanded for arguments of certain types. One thread uses it at a time. */
typedef struct
{
  GschedEngine *engine;
  GschedGraphDef *graph; /* its inputs and then its outputs come first, in their order */
  GschedResolvedTensors tensors;
  Launch *launches;          /* by node */
  GschedStorage **constants; /* by tensor */
} Expanded;

static void
expanded_free (Expanded *expanded)
{
  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (expanded->engine, NULL))
    return;

  for (guint32 i = 0; i < expanded->graph->nodes.len; i++)
    g_clear_pointer (&expanded->launches[i].kernel, gsched_prepared_kernel_unref);
  for (guint32 i = 0; i < expanded->graph->tensors.len; i++)
    g_clear_pointer (&expanded->constants[i], gsched_storage_unref);
  gsched_resolved_tensors_clear (&expanded->tensors);
  gsched_graph_def_free (expanded->graph);
  g_free (expanded->launches);
  g_free (expanded->constants);
  g_free (expanded);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Expanded, expanded_free)

static GschedGraphDef *
build_graph (const GschedOperatorCall *call, GError **error)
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
    }
  node = gsched_graph_def_parse_operator (graph, call->op, call->attributes,
                                          (GschedOpRequest){ .args = args, .n_args = call->n_args }, error);
  if (node == NULL || !gsched_node_def_set_device (node, call->device, error))
    return NULL;

  /* Its results follow its arguments. */
  for (guint32 i = node->places.len; i < node->args.len; i++)
    node->args.data[i].tensor->role = GSCHED_ROLE_OUTPUT;
  return g_steal_pointer (&graph);
}

/* An expanded node has no parameters, and numbers for its size and for all of its constants. */
static gboolean
prepare_launch (GschedEngine *engine, const GschedNodeDef *node, Launch *launch, GError **error)
{
  g_autofree guint8 *constants = g_malloc0 (node->kernel->constants->bytes);

  gsched_assert (node->kernel->params->fields.len == 0);
  gsched_assert (node->constants.len == node->kernel->constants->fields.len);

  *launch = (Launch){ .size = { 1, 1, 1 } };
  gsched_value_to_counts (&node->value, &GSCHED_EMPTY_SCOPE, launch->size, NULL);
  GSCHED_EACH (setting, &node->constants)
    gsched_field_store (setting->field, &setting->value, NULL, constants, NULL);
  launch->kernel = gsched_prepared_kernel_new (engine, node->kernel, constants, NULL, error);
  if (launch->kernel == NULL)
    return gsched_fail_in (error, "Launch of “%s”: ", node->kernel->name);
  return TRUE;
}

static Expanded *
expand (const GschedOperatorCall *call, GschedEngine *engine, GError **error)
{
  g_autoptr (GschedGraphDef) single = build_graph (call, error);
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  g_auto (GschedResolvedTensors) tensors = { 0 };
  g_autoptr (Expanded) expanded = NULL;
  GschedScope scope = { .numbers = numbers };
  GschedGraphDef *graph;

  if (single == NULL || !gsched_resolve_tensors (&tensors, single, &scope, error))
    return NULL;
  graph = gsched_graph_expand (single, &tensors, &scope, engine, NULL, error);
  if (graph == NULL)
    return NULL;

  expanded = g_new (Expanded, 1);
  *expanded = (Expanded){
    .engine = engine,
    .graph = graph,
    .launches = g_new0 (Launch, graph->nodes.len + 1),
    .constants = g_new0 (GschedStorage *, graph->tensors.len + 1),
  };
  if (!gsched_resolve_tensors (&expanded->tensors, graph, &scope, error))
    return NULL;
  GSCHED_EACH (node, &graph->nodes)
    if ((*node)->kind == GSCHED_NODE_KERNEL &&
        !prepare_launch (engine, *node, &expanded->launches[(*node)->index], error))
      return NULL;
  return g_steal_pointer (&expanded);
}

/* The separators are bytes that UTF-8 lacks. */
static char *
make_key (const GschedOperatorCall *call)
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

/* An entry is out of the cache while it is used, so another thread with the same key expands its own. */
static Expanded *
cache_remove (GschedOperatorCache *cache, const char *key)
{
  g_autofree char *stored_key = NULL;
  gpointer expanded = NULL;

  GSCHED_LOCKED (&cache->lock);
  if (cache->expanded != NULL)
    g_hash_table_steal_extended (cache->expanded, key, (gpointer *) &stored_key, &expanded);
  return expanded;
}

/* Takes over @key and @expanded. */
static void
cache_insert (GschedOperatorCache *cache, char *key, Expanded *expanded)
{
  GSCHED_LOCKED (&cache->lock);
  if (cache->expanded == NULL)
    cache->expanded = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) expanded_free);
  if (g_hash_table_size (cache->expanded) == MAX_CACHED)
    g_hash_table_remove_all (cache->expanded);
  g_hash_table_insert (cache->expanded, key, expanded);
}

void
gsched_operator_cache_clear (GschedOperatorCache *cache)
{
  g_clear_pointer (&cache->expanded, g_hash_table_unref);
}

/* The bytes of a tensor that is no argument, with a new reference. @earlier has those of the tensors before it. */
static GschedExtent
make_extent (Expanded *expanded, const GschedTensorDef *tensor, const GschedTypedExtent *earlier)
{
  const GschedResolvedTensor *resolved = &expanded->tensors.data[tensor->index];
  GschedStorage **constant = &expanded->constants[tensor->index];
  GschedExtent extent = { .size = resolved->type.bytes };

  if (tensor->base != NULL)
    {
      const GschedExtent *root = &earlier[tensor->root->index].extent;

      extent.storage = gsched_storage_ref (root->storage);
      extent.offset = root->offset + resolved->offset;
    }
  else if (tensor->constant != NULL)
    {
      if (*constant == NULL)
        *constant = gsched_storage_new_from_bytes (expanded->engine->memory, tensor->constant->bytes, FALSE);
      extent.storage = gsched_storage_ref (*constant);
    }
  else
    {
      extent.storage = gsched_storage_new (expanded->engine->memory, extent.size, GSCHED_CONTENTS_UNSPECIFIED);
    }
  return extent;
}

/* The bytes of every tensor, by its index, each with a new reference. */
static GschedTypedExtent *
make_arrays (const GschedOperatorCall *call, Expanded *expanded)
{
  GschedTypedExtent *arrays = g_new0 (GschedTypedExtent, expanded->graph->tensors.len + 1);
  guint32 index = 0;

  for (gsize i = 0; i < call->n_args; i++)
    {
      if (call->args[i].type == NULL)
        continue;
      gsched_assert (expanded->graph->tensors.data[index]->role == GSCHED_ROLE_INPUT);
      gsched_storage_ref (call->args[i].extent.storage);
      arrays[index++] = call->args[i];
    }
  for (; index < expanded->graph->tensors.len; index++)
    {
      const GschedTensorDef *tensor = expanded->graph->tensors.data[index];

      arrays[index] = (GschedTypedExtent){
        .type = &expanded->tensors.data[index].type,
        .extent = make_extent (expanded, tensor, arrays),
      };
      if (tensor->role == GSCHED_ROLE_OUTPUT && tensor->base == NULL)
        call->caller->add_result (call->data, &arrays[index]);
    }
  return arrays;
}

/* A new reference to the bytes of a node's argument. */
static GschedExtent
ref_argument (const GschedNodeDef *node, guint32 index, const GschedTypedExtent *arrays)
{
  GschedExtent extent = arrays[node->args.data[index].tensor->index].extent;

  gsched_storage_ref (extent.storage);
  return extent;
}

static guint64
queue_kernel (GschedTracker *tracker,
              const GschedWorkSettings *settings,
              const GschedNodeDef *node,
              const Launch *launch,
              const GschedTypedExtent *arrays,
              GError **error)
{
  GschedCall call;
  guint64 ticket;

  gsched_call_init (&call, node->args.len);
  call.kernel = launch->kernel;
  memcpy (call.size, launch->size, sizeof call.size);
  for (guint32 i = 0; i < node->args.len; i++)
    gsched_call_add_arg (&call, ref_argument (node, i, arrays), node->args.data[i].access);

  ticket = gsched_dispatch (tracker, &call, settings, error);
  gsched_call_clear (&call);
  if (ticket == 0)
    g_prefix_error (error, "Launch of “%s”: ", node->kernel->name);
  return ticket;
}

/* A node that is no kernel is a copy, or fills an empty result, which a copy onto itself does as well. */
static guint64
queue_copy (GschedTracker *tracker,
            const GschedWorkSettings *settings,
            const GschedNodeDef *node,
            const GschedTypedExtent *arrays,
            GError **error)
{
  g_auto (GschedEagerTransfer) transfer = { 0 };

  if (!gsched_eager_transfer_begin (&transfer, tracker, settings, error))
    return 0;
  transfer.source = ref_argument (node, 0, arrays);
  transfer.target = ref_argument (node, node->args.len - 1, arrays);
  gsched_assert (transfer.source.size == transfer.target.size);

  if (!gsched_eager_transfer_choose_device (&transfer, error))
    return 0;
  return gsched_eager_transfer_copy (&transfer, error);
}

static guint64
queue_nodes (const GschedOperatorCall *call,
             GschedTracker *tracker,
             const Expanded *expanded,
             const GschedTypedExtent *arrays,
             GError **error)
{
  guint32 count = expanded->graph->nodes.len;
  g_autofree guint64 *tickets = g_new0 (guint64, count + 1);
  g_autoptr (GschedJob) join = NULL;

  for (guint32 i = 0; i < count; i++)
    {
      const GschedNodeDef *node = expanded->graph->nodes.data[i];
      GschedWorkSettings settings;

      if (!call->caller->begin_node (call->data, &settings, error))
        return 0;
      if (node->kind == GSCHED_NODE_KERNEL)
        tickets[i] = queue_kernel (tracker, &settings, node, &expanded->launches[i], arrays, error);
      else
        tickets[i] = queue_copy (tracker, &settings, node, arrays, error);
      if (tickets[i] == 0)
        return 0;
    }
  if (count == 1)
    return tickets[0];

  join = gsched_tracker_join (tracker, tickets, count, call->priority, error);
  if (join == NULL)
    return 0;
  return gsched_tracker_add_job (tracker, join, FALSE, 0, gsched_now_us ());
}

/* Returns a ticket that stands for @ticket and for the NaN checks of the results. */
static guint64
check_results (const GschedOperatorCall *call,
               GschedTracker *tracker,
               const Expanded *expanded,
               const GschedTypedExtent *arrays,
               guint64 ticket,
               GError **error)
{
  guint n_results = 0;

  GSCHED_EACH (tensor, &expanded->graph->tensors)
    {
      const GschedTypedExtent *result = &arrays[(*tensor)->index];
      g_autofree char *description = NULL;

      if ((*tensor)->role != GSCHED_ROLE_OUTPUT || (*tensor)->base != NULL)
        continue;
      description = g_strdup_printf ("result %u", ++n_results);
      ticket = gsched_check_result (tracker, ticket, call->op, description, result->type, result->extent, error);
    }
  return ticket;
}

guint64
gsched_operator_call_queue (const GschedOperatorCall *call,
                            GschedTracker *tracker,
                            GschedOperatorCache *cache,
                            GError **error)
{
  g_autofree char *key = make_key (call);
  Expanded *expanded = cache_remove (cache, key);
  g_autofree GschedTypedExtent *arrays = NULL;
  guint64 ticket;

  if (expanded == NULL)
    expanded = expand (call, tracker->engine, error);
  if (expanded == NULL)
    return 0;

  arrays = make_arrays (call, expanded);
  ticket = queue_nodes (call, tracker, expanded, arrays, error);
  if (gsched_tracker_checks_nans (tracker))
    ticket = check_results (call, tracker, expanded, arrays, ticket, error);

  /* Queued work holds what it uses, and the caller holds the results. */
  for (guint32 i = 0; i < expanded->graph->tensors.len; i++)
    gsched_storage_unref (arrays[i].extent.storage);
  cache_insert (cache, g_steal_pointer (&key), expanded);
  return ticket;
}
