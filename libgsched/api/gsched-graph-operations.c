/* A graph's methods that add operations, other than standard operators.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-callback-private.h"
#include "api/gsched-graph-private.h"
#include "api/gsched-kernel-private.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-rectangle.h"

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
 * An item of @args may be %NULL for a binding that the shader never uses, and for a uniform block, whose members are
 * then parameters. For an array of images it is the first element; [method@Gsched.Graph.add_kernel_named] takes more.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_add_kernel (
    GschedGraph *self, GschedKernel *kernel, GschedTensor **args, gsize n_args, const char *name, GError **error)
{
  g_autofree GschedTensorDef **defs = NULL;
  GschedKernelDef *kernel_def;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  kernel_def = gsched_kernel_get_def (kernel, error);
  if (kernel_def == NULL)
    return NULL;
  defs = gsched_tensors_get_defs (args, n_args);
  return gsched_operation_wrap (gsched_graph_def_add_kernel (self->def, kernel_def, defs, n_args, name, error));
}

/**
 * gsched_graph_add_kernel_named:
 * @self: a graph
 * @kernel: what to run
 * @arg_names: (array zero-terminated=1) (nullable): what each of @args is given for
 * @args: (array length=n_args) (nullable): the tensors, in any order
 * @n_args: their number
 * @name: (nullable): a name for messages and for setting parameters later
 * @error: return location for an error
 *
 * Does [method@Gsched.Graph.add_kernel] with arguments that are named:
 *
 * - `x` or `0` is an argument, by its name or its index.
 * - `x[2]` is an element of an array of images or of blocks. An image that is left out reads as zero.
 * - The name of a parameter that is a buffer reference or a `uint64_t` gives it the tensor's address.
 *
 * A uniform block may be left out, and then its members are parameters. So may a binding that the shader never uses.
 *
 * Returns: (transfer none): the operation
 *
 * Since: 0.2
 */
GschedOperation *
gsched_graph_add_kernel_named (GschedGraph *self,
                               GschedKernel *kernel,
                               const char *const *arg_names,
                               GschedTensor **args,
                               gsize n_args,
                               const char *name,
                               GError **error)
{
  guint n_names = arg_names != NULL ? g_strv_length ((char **) arg_names) : 0;
  g_autofree GschedTensorDef **defs = NULL;
  GschedKernelDef *kernel_def;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  kernel_def = gsched_kernel_get_def (kernel, error);
  if (kernel_def == NULL)
    return NULL;
  if (n_names != n_args)
    return gsched_fail_null (error, INVALID, "%u names and %zu tensors were given", n_names, n_args);
  defs = gsched_tensors_get_defs (args, n_args);
  return gsched_operation_wrap (
      gsched_graph_def_add_kernel_named (self->def, kernel_def, arg_names, defs, n_args, name, error));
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
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_operation_wrap (gsched_graph_def_add_copy (self->def, gsched_tensor_get_def (source),
                                                           gsched_tensor_get_def (target), name, error));
}

/**
 * gsched_graph_add_rectangle_copy:
 * @self: a graph
 * @source: what to read
 * @source_origin: (nullable) (array zero-terminated=1): the rectangle's first element in @source; %NULL for zeros
 * @target: what to write, of the same dtype and rank; it may overlap @source
 * @target_origin: (nullable) (array zero-terminated=1): its first element in @target; %NULL for zeros
 * @size: (nullable) (array zero-terminated=1): its shape; %NULL for that of @target
 * @name: (nullable): a name for messages
 * @error: return location for an error
 *
 * Adds a copy of a rectangle of any rank, as if all of it were read first. The origins and the size have an
 * expression for each dimension, in the order of a shape.
 *
 * The rest of @target keeps its values, which are zeros in an output or a temporary that no earlier operation writes.
 *
 * Returns: (transfer none): the operation
 *
 * Since: 0.2
 */
GschedOperation *
gsched_graph_add_rectangle_copy (GschedGraph *self,
                                 GschedTensor *source,
                                 const char *const *source_origin,
                                 GschedTensor *target,
                                 const char *const *target_origin,
                                 const char *const *size,
                                 const char *name,
                                 GError **error)
{
  g_auto (GschedRectangle) rectangle = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  if (!gsched_value_add_texts (&rectangle.values[GSCHED_RECTANGLE_FROM_ORIGIN], source_origin, error) ||
      !gsched_value_add_texts (&rectangle.values[GSCHED_RECTANGLE_TO_ORIGIN], target_origin, error) ||
      !gsched_value_add_texts (&rectangle.values[GSCHED_RECTANGLE_SIZE], size, error))
    return NULL;
  return gsched_operation_wrap (gsched_graph_def_add_rectangle_copy (
      self->def, gsched_tensor_get_def (source), gsched_tensor_get_def (target), &rectangle, name, error));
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

  if (!gsched_value_add_gvalue (&given, value, error))
    return NULL;
  return gsched_operation_wrap (
      gsched_graph_def_add_fill (self->def, name, gsched_tensor_get_def (target), &given, error));
}

static GschedOperation *
add_with_lists (GschedGraph *self,
                const char *name,
                GschedCallbackDef *callback,
                GschedTensor **reads,
                gsize n_reads,
                GschedTensor **writes,
                gsize n_writes,
                GError **error)
{
  g_autofree GschedTensorDef **read_defs = gsched_tensors_get_defs (reads, n_reads);
  g_autofree GschedTensorDef **write_defs = gsched_tensors_get_defs (writes, n_writes);

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  return gsched_operation_wrap (
      gsched_graph_def_add_callback (self->def, name, callback, read_defs, n_reads, write_defs, n_writes, error));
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
  g_autoptr (GschedCallbackDef) callback = gsched_callback_new (self, func, user_data, destroy);

  g_return_val_if_fail (func != NULL, NULL);

  return add_with_lists (self, name, callback, reads, n_reads, writes, n_writes, error);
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
  return add_with_lists (self, name, NULL, reads, n_reads, writes, n_writes, error);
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
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_retract (self->def, gsched_operation_get_def (operation), error);
}

/**
 * gsched_graph_retract_tensor:
 * @self: a graph
 * @tensor: the tensor that was added last, which no operation uses
 * @error: return location for an error
 *
 * Takes a tensor back, for instance because the operation that it was made for was refused.
 *
 * Returns: whether it succeeded
 *
 * Since: 0.2
 */
gboolean
gsched_graph_retract_tensor (GschedGraph *self, GschedTensor *tensor, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_graph_def_retract_tensor (self->def, gsched_tensor_get_def (tensor), error);
}
