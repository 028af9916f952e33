/* A graph's methods that add tensors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "graph/gsched-graph-builder.h"
#include "io/gsched-npy.h"

static GschedTensor *
add_tensor (GschedGraph *self,
            const char *name,
            const char *dtype_name,
            const char *const *shape,
            GschedRole role,
            GError **error)
{
  g_auto (GschedValue) value = { 0 };
  const GschedDtype *dtype;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  if (role != GSCHED_ROLE_TEMPORARY && !gsched_check_name (name, "tensor", error))
    return NULL;
  dtype = gsched_dtype_lookup (dtype_name, error);
  if (dtype == NULL || !gsched_value_add_texts (&value, shape, error))
    return gsched_tensor_wrap (gsched_refuse_tensor (name, error));
  return gsched_tensor_wrap (gsched_graph_def_add_tensor (self->def, name, dtype, &value, role, error));
}

/**
 * gsched_graph_add_input:
 * @self: a graph
 * @name: the name to bind it by
 * @dtype: the type of the elements, such as `f32` or `float32`
 * @shape: (array zero-terminated=1) (nullable): for each dimension a number, a name, or an expression such as `(w + 1)
 * / 2`
 * @error: return location for an error
 *
 * Adds a tensor for a buffer that the caller binds. An operation that writes it updates that buffer,
 * so it can carry state from run to run.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_add_input (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error)
{
  return add_tensor (self, name, dtype, shape, GSCHED_ROLE_INPUT, error);
}

/**
 * gsched_graph_add_output:
 * @self: a graph
 * @name: the name to get it by
 * @dtype: the type of the elements
 * @shape: (array zero-terminated=1) (nullable): as for [method@Gsched.Graph.add_input]
 * @error: return location for an error
 *
 * Adds a tensor that is kept after the run.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_add_output (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error)
{
  return add_tensor (self, name, dtype, shape, GSCHED_ROLE_OUTPUT, error);
}

/**
 * gsched_graph_add_temporary:
 * @self: a graph
 * @name: (nullable): a name for messages and reports
 * @dtype: the type of the elements
 * @shape: (array zero-terminated=1) (nullable): as for [method@Gsched.Graph.add_input]
 * @error: return location for an error
 *
 * Adds a tensor that exists only between its first and its last use, and shares memory with others.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_add_temporary (
    GschedGraph *self, const char *name, const char *dtype, const char *const *shape, GError **error)
{
  return add_tensor (self, name, dtype, shape, GSCHED_ROLE_TEMPORARY, error);
}

/**
 * gsched_graph_add_constant:
 * @self: a graph
 * @name: (nullable): a name for messages and reports
 * @dtype: the type of the elements
 * @shape: (array length=rank) (nullable): the dimensions
 * @rank: their number
 * @bytes: the elements, in C order
 * @error: return location for an error
 *
 * Adds read-only data. It is copied to a pool when it is first needed there, once for all plans.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_add_constant (GschedGraph *self,
                           const char *name,
                           const char *dtype,
                           const gint64 *shape,
                           gsize rank,
                           GBytes *bytes,
                           GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && bytes != NULL, NULL);

  if (!gsched_array_type_parse (&type, dtype, shape, rank, error) ||
      !gsched_check_bytes (&type, g_bytes_get_size (bytes), error))
    return gsched_tensor_wrap (gsched_refuse_tensor (name, error));
  return gsched_tensor_wrap (
      gsched_graph_def_add_constant (self->def, name, &(GschedArray){ .type = type, .bytes = bytes }, NULL, error));
}

/**
 * gsched_graph_add_constant_from_npy:
 * @self: a graph
 * @name: (nullable): a name for messages and reports
 * @file: a `.npy` file
 * @dtype: (nullable): the type to convert the elements to, or %NULL to keep the file's
 * @cancellable: (nullable): a cancellable
 * @error: return location for an error
 *
 * Adds read-only data from a file, which is read as [ctor@Gsched.Buffer.new_from_npy] reads it.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_add_constant_from_npy (
    GschedGraph *self, const char *name, GFile *file, const char *dtype, GCancellable *cancellable, GError **error)
{
  g_auto (GschedArray) array = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && G_IS_FILE (file), NULL);

  if (!gsched_npy_load (file, dtype, &array, cancellable, error))
    return gsched_tensor_wrap (gsched_refuse_tensor (name, error));
  return gsched_tensor_wrap (gsched_graph_def_add_constant (self->def, name, &array, NULL, error));
}

/**
 * gsched_graph_add_view:
 * @self: a graph
 * @name: (nullable): a name for messages
 * @base: a tensor or a view of this graph
 * @offset: (nullable): the first element, as a number or an expression; %NULL is 0
 * @shape: (array zero-terminated=1) (nullable): as for [method@Gsched.Graph.add_input]
 * @error: return location for an error
 *
 * Adds a contiguous part of a tensor. Operations on parts that do not overlap may run at once.
 *
 * It may start at any element. A GPU binds it as it lies if its offset in bytes is a multiple of the device's
 * `alignment`, which is at most 256. Otherwise a kernel that can run nowhere else gets a copy of it.
 *
 * Returns: (transfer none): the view
 */
GschedTensor *
gsched_graph_add_view (GschedGraph *self,
                       const char *name,
                       GschedTensor *base,
                       const char *offset,
                       const char *const *shape,
                       GError **error)
{
  g_auto (GschedValue) first = { 0 };
  g_auto (GschedValue) value = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  if ((offset != NULL && !gsched_value_add_text (&first, offset, error)) ||
      !gsched_value_add_texts (&value, shape, error))
    return gsched_tensor_wrap (gsched_refuse_tensor (name, error));
  return gsched_tensor_wrap (
      gsched_graph_def_add_view (self->def, name, gsched_tensor_get_def (base), &first, &value, error));
}
