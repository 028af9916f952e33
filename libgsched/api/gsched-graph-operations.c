/* Adds operations to a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"

typedef GSCHED_VECTOR (GschedArgument) Arguments;

static void
arguments_clear (Arguments *args)
{
  gsched_vector_clear (args);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Arguments, arguments_clear)

static gboolean
check_argument (GschedGraph *self, const GschedArgument *arg, GError **error)
{
  if (!gsched_graph_check_owns (self, arg->tensor, error))
    return FALSE;
  return arg->tensor->role != GSCHED_ROLE_CONSTANT || !(arg->access & GSCHED_ACCESS_WRITE) ||
         gsched_fail (error, INVALID, "It writes “%s”, which is a constant", arg->tensor->name);
}

GschedOperation *
gsched_graph_append (GschedGraph *self,
                     const char *name,
                     const char *stem,
                     GschedOperationKind kind,
                     const GschedArgument *args,
                     gsize n_args,
                     GError **error)
{
  g_autofree char *claimed = gsched_claim_name (self->operations_by_name, name, stem, "node", error);
  GschedOperation *operation;

  if (claimed == NULL)
    return NULL;
  if (self->operations.len == GSCHED_MAX_GRAPH_ITEMS)
    return gsched_fail_null (error, UNSUPPORTED, "A graph holds at most %u nodes", GSCHED_MAX_GRAPH_ITEMS);
  for (gsize i = 0; i < n_args; i++)
    if (!(check_argument (self, &args[i], error) || gsched_blame_node (error, claimed)))
      return NULL;

  operation = g_object_new (GSCHED_TYPE_OPERATION, NULL);
  operation->graph = self;
  operation->name = g_steal_pointer (&claimed);
  operation->index = self->operations.len;
  operation->kind = kind;
  for (gsize i = 0; i < n_args; i++)
    {
      gsched_vector_push (&operation->args, args[i]);
      args[i].tensor->root->is_known &= !(args[i].access & GSCHED_ACCESS_WRITE);
    }
  gsched_vector_push (&self->operations, operation);
  g_hash_table_insert (self->operations_by_name, operation->name, operation);
  return operation;
}

/* Takes back the operation that was added last, and names it in the error. */
static GschedOperation *
retract (GschedOperation *operation, GError **error)
{
  GschedGraph *self = operation->graph;

  g_prefix_error (error, "Node “%s”: ", operation->name);
  gsched_graph_truncate (self, self->tensors.len, operation->index, self->params.len);
  return NULL;
}

/**
 * gsched_graph_add_kernel:
 * @self: a graph
 * @kernel: what to run
 * @args: (array length=n_args) (nullable): a tensor for each of the kernel's bindings, ascending by set and binding
 * @n_args: their number
 * @name: (nullable): a name for messages and for setting parameters later
 * @error: return location for an error
 *
 * Adds a launch of a kernel. Set its size and its parameters on the result.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_kernel (
    GschedGraph *self, GschedKernel *kernel, GschedTensor **args, gsize n_args, const char *name, GError **error)
{
  g_auto (Arguments) arguments = { 0 };
  GschedOperation *operation;
  GschedKernelDef *code;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  code = gsched_kernel_get_code (kernel, error);
  if (code == NULL)
    return NULL;
  for (gsize i = 0; i < MIN (n_args, code->bindings->len); i++)
    gsched_vector_push (&arguments, (GschedArgument){ args[i], code->bindings->data[i].access });

  operation =
      gsched_graph_append (self, name, code->name, GSCHED_OPERATION_KERNEL, arguments.data, arguments.len, error);
  if (operation == NULL)
    return NULL;
  operation->code = gsched_kernel_def_ref (code);
  return gsched_kernel_def_check_count (code, n_args, error) ? operation : retract (operation, error);
}

/**
 * gsched_graph_add_copy:
 * @self: a graph
 * @source: what to read
 * @target: what to write, with as many bytes; it may overlap @source
 * @name: (nullable): a name for messages
 * @error: return location for an error
 *
 * Adds a copy of bytes. Copies between devices need no operation: the planner inserts them.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_copy (GschedGraph *self, GschedTensor *source, GschedTensor *target, const char *name, GError **error)
{
  GschedArgument args[] = { { source, GSCHED_ACCESS_READ }, { target, GSCHED_ACCESS_WRITE } };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_graph_append (self, name, "copy", GSCHED_OPERATION_COPY, args, G_N_ELEMENTS (args), error);
}

GschedOperation *
gsched_graph_append_fill (
    GschedGraph *self, const char *name, GschedTensor *target, const GschedValue *value, GError **error)
{
  GschedOperation *operation = gsched_graph_append (self, name, "fill", GSCHED_OPERATION_FILL,
                                                    &(GschedArgument){ target, GSCHED_ACCESS_WRITE }, 1, error);
  guint8 pattern[sizeof (guint64)];

  if (operation == NULL)
    return NULL;
  gsched_value_copy (&operation->value, value);
  return gsched_value_has_names (value) || gsched_value_to_pattern (value, target->dtype, NULL, pattern, error)
             ? operation
             : retract (operation, error);
}

/**
 * gsched_graph_add_fill:
 * @self: a graph
 * @target: what to write
 * @value: a number that fits the tensor's type, or an expression as a string
 * @name: (nullable): a name for messages
 * @error: return location for an error
 *
 * Adds an operation that sets every element to one value. The value is its parameter `value`.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_fill (GschedGraph *self, GschedTensor *target, const GValue *value, const char *name, GError **error)
{
  g_auto (GschedValue) given = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_value_add_gvalue (&given, value, error) ? gsched_graph_append_fill (self, name, target, &given, error)
                                                        : NULL;
}

static GschedOperation *
append_with_lists (GschedGraph *self,
                   const char *name,
                   GschedOperationKind kind,
                   GschedTensor **reads,
                   gsize n_reads,
                   GschedTensor **writes,
                   gsize n_writes,
                   GError **error)
{
  g_auto (Arguments) args = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  for (gsize i = 0; i < n_reads; i++)
    gsched_vector_push (&args, (GschedArgument){ reads[i], GSCHED_ACCESS_READ });
  for (gsize i = 0; i < n_writes; i++)
    gsched_vector_push (&args, (GschedArgument){ writes[i], GSCHED_ACCESS_WRITE });
  return gsched_graph_append (self, name, kind == GSCHED_OPERATION_CALLBACK ? "callback" : "opaque", kind, args.data,
                              args.len, error);
}

/**
 * gsched_graph_add_callback:
 * @self: a graph
 * @reads: (array length=n_reads) (nullable): the tensors that it reads
 * @n_reads: their number
 * @writes: (array length=n_writes) (nullable): the tensors that it writes; one that it updates is in both lists
 * @n_writes: their number
 * @name: (nullable): a name for messages
 * @func: (scope notified) (closure user_data) (destroy destroy): what to call
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data once the graph and its plans are gone
 * @error: return location for an error
 *
 * Adds a call of @func on the context's thread. It is never dropped as unused.
 *
 * The main context must run, or its thread must wait for an event, for the call to happen.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_callback (GschedGraph *self,
                           GschedTensor **reads,
                           gsize n_reads,
                           GschedTensor **writes,
                           gsize n_writes,
                           const char *name,
                           GschedCallbackFunc func,
                           gpointer user_data,
                           GDestroyNotify destroy,
                           GError **error)
{
  g_autoptr (GschedCallback) callback = gsched_callback_new (self, func, user_data, destroy);
  GschedOperation *operation;

  g_return_val_if_fail (func != NULL, NULL);

  operation = append_with_lists (self, name, GSCHED_OPERATION_CALLBACK, reads, n_reads, writes, n_writes, error);
  if (operation != NULL)
    operation->callback = g_steal_pointer (&callback);
  return operation;
}

/**
 * gsched_graph_add_opaque:
 * @self: a graph
 * @reads: (array length=n_reads) (nullable): the tensors that it reads
 * @n_reads: their number
 * @writes: (array length=n_writes) (nullable): the tensors that it writes
 * @n_writes: their number
 * @name: (nullable): a name for messages and reports
 * @error: return location for an error
 *
 * Adds a stand-in for work that is not written yet or lives elsewhere. The graph can then be planned,
 * and not run.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_opaque (GschedGraph *self,
                         GschedTensor **reads,
                         gsize n_reads,
                         GschedTensor **writes,
                         gsize n_writes,
                         const char *name,
                         GError **error)
{
  return append_with_lists (self, name, GSCHED_OPERATION_OPAQUE, reads, n_reads, writes, n_writes, error);
}

/**
 * gsched_graph_retract:
 * @self: a graph
 * @operation: the operation that was added last
 * @error: return location for an error
 *
 * Takes an operation back, for instance because one of its settings was refused.
 *
 * Returns: whether it succeeded
 */
gboolean
gsched_graph_retract (GschedGraph *self, GschedOperation *operation, GError **error)
{
  guint32 n_tensors;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  if (self->operations.len == 0 || *gsched_vector_last (&self->operations) != operation)
    return gsched_fail (error, INVALID, "Only the last operation of a graph can be taken back");
  n_tensors = self->tensors.len;
  /* An operator's new results go with it, unless other tensors have been added since. */
  for (guint32 i = 0; i < operation->args.len; i++)
    if (operation->n_declared > 0 && (operation->args.data[i].access & GSCHED_ACCESS_WRITE) &&
        operation->args.data[i].tensor->index + 1 == self->tensors.len)
      n_tensors = self->tensors.len - operation->n_declared;
  gsched_graph_truncate (self, n_tensors, operation->index, self->params.len);
  return TRUE;
}
