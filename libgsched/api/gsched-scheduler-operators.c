/* A scheduler's standard operators. Each is expanded as a graph of its own, whose nodes are then queued one by one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-launch-private.h"
#include "api/gsched-options-private.h"
#include "api/gsched-scheduler-private.h"
#include "compile/gsched-expansion.h"

/* Past this many kinds of call, the scheduler forgets them all. */
#define MAX_SCRIPTS 512

/* An operator, for arguments of certain shapes. One thread uses it at a time. */
typedef struct
{
  GschedGraph *graph; /* its inputs and then its outputs come first, in their order */
  GschedResolvedTensors sites;
  GschedLaunch **launches;  /* by operation */
  GschedBuffer **constants; /* by tensor */
} Script;

static void
script_free (Script *script)
{
  for (guint32 i = 0; i < script->graph->operations.len; i++)
    g_clear_object (&script->launches[i]);
  for (guint32 i = 0; i < script->graph->tensors.len; i++)
    g_clear_object (&script->constants[i]);
  gsched_resolved_tensors_clear (&script->sites);
  g_object_unref (script->graph);
  g_free (script->launches);
  g_free (script->constants);
  g_free (script);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Script, script_free)

typedef struct
{
  GschedScheduler *scheduler;
  const char *op;
  GschedBuffer **args;
  gsize n_args;
  const char *const *attributes;
  GschedWorkOptions *options;
  GschedWorkSettings wishes;
} Request;

static char *
make_key (const Request *request, GError **error)
{
  g_autoptr (GString) key = g_string_new (request->op);

  for (gsize i = 0; i < request->n_args; i++)
    {
      g_auto (GschedExtent) extent = { 0 };
      const GschedBuffer *arg = request->args[i];

      if (arg != NULL && !(gsched_buffer_get_extent (request->args[i], request->scheduler->context, &extent, error) ||
                           gsched_fail_in (error, "%s: Argument %zu: ", request->op, i + 1)))
        return NULL;
      g_string_append (g_string_append_c (key, '\xff'), arg != NULL ? arg->type.dtype->name : "");
      for (guint axis = 0; arg != NULL && axis < arg->type.rank; axis++)
        g_string_append_printf (key, " %" G_GINT64_FORMAT, arg->type.shape[axis]);
    }
  for (gsize i = 0; request->attributes != NULL && request->attributes[i] != NULL; i++)
    g_string_append (g_string_append_c (key, '\xfe'), request->attributes[i]);
  g_string_append (g_string_append_c (key, '\xfd'), request->wishes.device != NULL ? request->wishes.device : "");
  return g_strdup (key->str);
}

static GschedGraph *
build_graph (const Request *request, GError **error)
{
  g_autofree GschedTensor **args = g_new0 (GschedTensor *, request->n_args + 1);
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  GschedOperation *operation;

  for (gsize i = 0; i < request->n_args; i++)
    {
      g_autofree char *name = g_strdup_printf ("argument %zu", i + 1);
      g_auto (GschedValue) shape = { 0 };

      if (request->args[i] == NULL)
        continue;
      gsched_value_add_shape (&shape, &request->args[i]->type);
      args[i] = gsched_graph_declare (graph, name, request->args[i]->type.dtype, &shape, GSCHED_ROLE_INPUT, NULL);
    }
  operation =
      gsched_graph_add_operator (graph, request->op, args, request->n_args, request->attributes, NULL, NULL, error);
  if (operation == NULL || !gsched_operation_set_device (operation, request->wishes.device, error))
    return NULL;
  for (guint32 i = operation->places.len; i < operation->args.len; i++)
    operation->args.data[i].tensor->role = GSCHED_ROLE_OUTPUT;
  return g_steal_pointer (&graph);
}

static Script *
script_new (const Request *request, GError **error)
{
  g_autoptr (GschedGraph) graph = build_graph (request, error);
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  g_auto (GschedResolvedTensors) sites = { 0 };
  g_autoptr (Script) script = NULL;
  GschedScope scope = { numbers };
  GschedGraph *expanded;

  if (graph == NULL || !gsched_resolve_tensors (&sites, graph, &scope, error) ||
      (expanded = gsched_graph_expand (graph, &sites, &scope, request->scheduler->ledger->engine, NULL, error)) == NULL)
    return NULL;
  script = g_new (Script, 1);
  *script = (Script){ expanded, .launches = g_new0 (GschedLaunch *, expanded->operations.len + 1),
                      .constants = g_new0 (GschedBuffer *, expanded->tensors.len + 1) };
  GSCHED_EACH (operation, &expanded->operations)
    if ((*operation)->kind == GSCHED_OPERATION_KERNEL)
      script->launches[(*operation)->index] = gsched_launch_new_from_operation (*operation);
  return gsched_resolve_tensors (&script->sites, expanded, &scope, error) ? g_steal_pointer (&script) : NULL;
}

static GschedBuffer *
make_buffer (
    const Request *request, Script *script, const GschedTensor *tensor, const GPtrArray *earlier, GError **error)
{
  GschedContext *context = request->scheduler->context;
  const GschedResolvedTensor *site = &script->sites.data[tensor->index];
  const GschedArrayType *type = &site->type;

  if (tensor->base != NULL)
    return gsched_buffer_slice (earlier->pdata[tensor->root->index],
                                (gint64) (site->offset / gsched_dtype_size (type->dtype)), type->shape, type->rank,
                                error);
  if (tensor->constant == NULL)
    return gsched_buffer_new_take (
        context, type,
        gsched_storage_new (request->scheduler->ledger->engine, type->bytes, GSCHED_CONTENTS_UNSPECIFIED), 0);
  if (script->constants[tensor->index] == NULL)
    script->constants[tensor->index] = gsched_buffer_new_from_bytes (context, type->dtype->name, type->shape,
                                                                     type->rank, tensor->constant->bytes, error);
  return script->constants[tensor->index] != NULL ? g_object_ref (script->constants[tensor->index]) : NULL;
}

/* By tensor. */
static GPtrArray *
make_buffers (const Request *request, Script *script, GError **error)
{
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_full (script->graph->tensors.len, g_object_unref);

  for (gsize i = 0; i < request->n_args; i++)
    if (request->args[i] != NULL)
      g_ptr_array_add (buffers, g_object_ref (request->args[i]));
  while (buffers->len < script->graph->tensors.len)
    {
      GschedBuffer *buffer = make_buffer (request, script, script->graph->tensors.data[buffers->len], buffers, error);

      if (buffer == NULL)
        return NULL;
      g_ptr_array_add (buffers, buffer);
    }
  return g_steal_pointer (&buffers);
}

/* A node that is neither a kernel nor a copy fills an empty result. */
static guint64
queue_node (
    const Request *request, const Script *script, const GschedOperation *node, const GPtrArray *buffers, GError **error)
{
  g_autofree GschedBuffer **args = g_new0 (GschedBuffer *, node->args.len + 1);

  for (guint32 i = 0; i < node->args.len; i++)
    args[i] = buffers->pdata[node->args.data[i].tensor->index];
  if (node->kind == GSCHED_OPERATION_KERNEL)
    return gsched_scheduler_launch (request->scheduler, script->launches[node->index], args, node->args.len,
                                    request->options, error);
  return gsched_scheduler_copy (request->scheduler, args[0], args[node->args.len - 1], request->options, error);
}

static guint64
queue_nodes (const Request *request, const Script *script, const GPtrArray *buffers, GError **error)
{
  guint32 count = script->graph->operations.len;
  g_autofree guint64 *tickets = g_new0 (guint64, count + 1);
  GschedTracker *ledger = request->scheduler->ledger;

  for (guint32 i = 0; i < count; i++)
    if ((tickets[i] = queue_node (request, script, script->graph->operations.data[i], buffers, error)) == 0)
      return 0;
  if (count == 1)
    return tickets[0];
  return gsched_tracker_adopt (
      ledger,
      gsched_tracker_join (ledger, &(GschedWorkSettings){ request->wishes.priority, NULL, tickets, count }, FALSE,
                           error),
      FALSE, 0, gsched_now_us ());
}

static Script *
borrow_script (GschedScheduler *self, const char *key)
{
  g_autofree char *stored_key = NULL;
  gpointer script = NULL;

  GSCHED_LOCKED (&self->lock);
  if (self->scripts != NULL)
    g_hash_table_steal_extended (self->scripts, key, (gpointer *) &stored_key, &script);
  return script;
}

static void
return_script (GschedScheduler *self, char *key, Script *script)
{
  GSCHED_LOCKED (&self->lock);
  if (self->scripts == NULL)
    self->scripts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) script_free);
  if (g_hash_table_size (self->scripts) == MAX_SCRIPTS)
    g_hash_table_remove_all (self->scripts);
  g_hash_table_insert (self->scripts, key, script);
}

/**
 * gsched_scheduler_apply:
 * @self: a scheduler
 * @op: a standard operator, by its ONNX name
 * @args: (array length=n_args) (nullable): its arguments; an optional one may be %NULL
 * @n_args: their number
 * @attributes: (array zero-terminated=1) (nullable): texts such as `strides=2,2`
 * @options: (nullable): a priority, a device, or tickets to wait for
 * @ticket: (out) (optional): a ticket that stands for all its work
 * @error: return location for an error
 *
 * Queues a standard operator. What decides a shape, such as Reshape's `shape`, is given as an attribute.
 *
 * The first call with given shapes and attributes generates the kernels, on the caller's thread.
 *
 * Returns: (transfer container) (element-type GschedBuffer): a new buffer for each result, which later work may use at
 * once
 */
GPtrArray *
gsched_scheduler_apply (GschedScheduler *self,
                        const char *op,
                        GschedBuffer **args,
                        gsize n_args,
                        const char *const *attributes,
                        GschedWorkOptions *options,
                        guint64 *ticket,
                        GError **error)
{
  g_autoptr (GschedScheduler) held = gsched_scheduler_get_ledger (self, error) != NULL ? g_object_ref (self) : NULL;
  Request request = { self, op, args, n_args, attributes, options };
  g_autoptr (GPtrArray) buffers = NULL;
  GPtrArray *results = NULL;
  g_autofree char *key = NULL;
  Script *script;
  guint64 last;

  if (held == NULL || !gsched_check_name (op, "operator", error) ||
      gsched_scheduler_begin (self, options, &request.wishes, error) == NULL ||
      (key = make_key (&request, error)) == NULL)
    return NULL;
  script = borrow_script (self, key);
  if (script == NULL && (script = script_new (&request, error)) == NULL)
    return NULL;

  buffers = make_buffers (&request, script, error);
  last = buffers != NULL ? queue_nodes (&request, script, buffers, error) : 0;
  if (last != 0)
    {
      results = g_ptr_array_new_with_free_func (g_object_unref);
      GSCHED_EACH (tensor, &script->graph->tensors)
        if ((*tensor)->role == GSCHED_ROLE_OUTPUT && (*tensor)->base == NULL)
          g_ptr_array_add (results, g_object_ref (buffers->pdata[(*tensor)->index]));
    }
  if (ticket != NULL)
    *ticket = last;
  return_script (self, g_steal_pointer (&key), script);
  return results;
}
