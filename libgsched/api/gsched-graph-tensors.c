/* Adds tensors to a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-graph-private.h"

static gboolean
check_shape (const GschedDtype *dtype, const GschedValue *shape, GError **error)
{
  g_auto (GschedArrayType) type = { 0 };

  if (shape->len <= GSCHED_MAX_RANK && gsched_value_has_names (shape))
    return gsched_value_check_counts (shape, error);
  return gsched_value_to_type (shape, dtype, &GSCHED_EMPTY_SCOPE, &type, error);
}

GschedTensor *
gsched_graph_declare (GschedGraph *self,
                      const char *name,
                      const GschedDtype *dtype,
                      const GschedValue *shape,
                      GschedRole role,
                      GError **error)
{
  g_autofree char *claimed = gsched_claim_name (self->tensors_by_name, name, "tensor", "tensor", error);
  GschedTensor *tensor;

  if (claimed != NULL && self->tensors.len == GSCHED_MAX_GRAPH_ITEMS)
    return gsched_fail_null (error, UNSUPPORTED, "A graph holds at most %u tensors", GSCHED_MAX_GRAPH_ITEMS);
  if (claimed == NULL || !(check_shape (dtype, shape, error) || gsched_blame_tensor (error, claimed)))
    return NULL;

  tensor = g_object_new (GSCHED_TYPE_TENSOR, NULL);
  tensor->graph = self;
  tensor->name = g_steal_pointer (&claimed);
  tensor->index = self->tensors.len;
  tensor->role = role;
  tensor->dtype = dtype;
  tensor->root = tensor;
  gsched_value_copy (&tensor->shape, shape);
  gsched_vector_push (&self->tensors, tensor);
  g_hash_table_insert (self->tensors_by_name, tensor->name, tensor);
  return tensor;
}

static GschedTensor *
refuse (const char *name, GError **error)
{
  if (name != NULL && g_utf8_validate (name, -1, NULL))
    g_prefix_error (error, "Tensor “%s”: ", name);
  return NULL;
}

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
    return refuse (name, error);
  return gsched_graph_declare (self, name, dtype, &value, role, error);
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

GschedTensor *
gsched_graph_declare_constant (
    GschedGraph *self, const char *name, const GschedArray *array, const GschedValue *shape, GError **error)
{
  g_auto (GschedValue) own_shape = { 0 };
  GschedTensor *tensor;

  gsched_value_add_shape (&own_shape, &array->type);
  tensor = gsched_graph_declare (self, name, array->type.dtype, shape != NULL ? shape : &own_shape,
                                 GSCHED_ROLE_CONSTANT, error);
  if (tensor == NULL)
    return NULL;

  tensor->constant = g_new (GschedArray, 1);
  *tensor->constant = (GschedArray){ .bytes = g_bytes_ref (array->bytes), .is_file = array->is_file };
  gsched_array_type_copy (&tensor->constant->type, &array->type);
  return tensor;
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
    return refuse (name, error);
  return gsched_graph_declare_constant (self, name, &(GschedArray){ type, bytes, FALSE }, NULL, error);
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

  return gsched_npy_load (file, dtype, &array, cancellable, error)
             ? gsched_graph_declare_constant (self, name, &array, NULL, error)
             : refuse (name, error);
}

GschedTensor *
gsched_graph_declare_view (GschedGraph *self,
                           const char *name,
                           GschedTensor *base,
                           const GschedValue *offset,
                           const GschedValue *shape,
                           GError **error)
{
  GschedTensor *view;

  if (offset->len > 1)
    g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID, "An offset is one number, and %u were given", offset->len);
  if (offset->len > 1 || !gsched_graph_check_owns (self, base, error) || !gsched_value_check_counts (offset, error))
    return refuse (name, error);

  view = gsched_graph_declare (self, name, base->dtype, shape, base->role, error);
  if (view == NULL)
    return NULL;
  view->base = base;
  view->root = base->root;
  gsched_value_copy (&view->offset, offset);
  return view;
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
 * A GPU can only bind a view whose offset in bytes is a multiple of its `alignment`, which is at most 256.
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
    return refuse (name, error);
  return gsched_graph_declare_view (self, name, base, &first, &value, error);
}
