/* A graph: the owner of tensors, operations and parameters, which finds them by name.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"

/**
 * GschedGraph:
 *
 * What to compute: tensors, and operations on them.
 *
 * A graph means that its operations run one by one, in the order added. Every plan of it gives that
 * result, whatever it runs at the same time, and wherever.
 *
 * ```c
 * const char *shape[] = { "n", NULL };
 * GschedTensor *args[] = {
 *   gsched_graph_add_input (graph, "x", "f32", shape, &error),
 *   gsched_graph_add_output (graph, "y", "f32", shape, &error),
 * };
 *
 * gsched_graph_add_kernel (graph, kernel, args, 2, "scale", &error);
 * ```
 *
 * A call that fails leaves the graph as it was. A graph belongs to no context, and is for one thread
 * at a time.
 */

G_DEFINE_FINAL_TYPE (GschedGraph, gsched_graph, G_TYPE_OBJECT)

void
gsched_graph_truncate (GschedGraph *self, guint32 n_tensors, guint32 n_operations, guint32 n_params)
{
  while (self->operations.len > n_operations)
    {
      g_autoptr (GschedOperation) operation = self->operations.data[--self->operations.len];

      g_hash_table_remove (self->operations_by_name, operation->name);
      operation->graph = NULL;
      GSCHED_EACH (arg, &operation->args)
        arg->tensor->root->is_known &= !(arg->access & GSCHED_ACCESS_WRITE);
    }
  while (self->tensors.len > n_tensors)
    {
      g_autoptr (GschedTensor) tensor = self->tensors.data[--self->tensors.len];

      g_hash_table_remove (self->tensors_by_name, tensor->name);
      tensor->graph = NULL;
    }
  gsched_named_values_truncate (&self->params, n_params);
}

static void
gsched_graph_finalize (GObject *object)
{
  GschedGraph *self = GSCHED_GRAPH (object);

  g_hash_table_remove_all (self->operations_by_name);
  g_hash_table_remove_all (self->tensors_by_name);
  gsched_graph_truncate (self, 0, 0, 0);
  gsched_named_values_clear (&self->params);
  gsched_named_values_clear (&self->fixed);
  g_clear_pointer (&self->algebra, gsched_algebra_free);
  gsched_vector_clear (&self->operations);
  gsched_vector_clear (&self->tensors);
  g_hash_table_unref (self->operations_by_name);
  g_hash_table_unref (self->tensors_by_name);
  G_OBJECT_CLASS (gsched_graph_parent_class)->finalize (object);
}

static void
gsched_graph_class_init (GschedGraphClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_graph_finalize;
}

static void
gsched_graph_init (GschedGraph *self)
{
  self->tensors_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  self->operations_by_name = g_hash_table_new (g_str_hash, g_str_equal);
}

/**
 * gsched_graph_new:
 *
 * Makes an empty graph.
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new (void)
{
  return g_object_new (GSCHED_TYPE_GRAPH, NULL);
}

/* printf() would be half of what it costs to add a node. */
static char *
make_up_name (const char *stem, guint number)
{
  char digits[sizeof "#4294967295"] = "", *first = &digits[sizeof digits - 1];

  for (; number > 0; number /= 10)
    *--first = (char) ('0' + number % 10);
  *--first = '#';
  return g_strconcat (stem, first, NULL);
}

char *
gsched_claim_name (GHashTable *taken, const char *name, const char *stem, const char *what, GError **error)
{
  if (name != NULL && !gsched_check_name (name, what, error))
    return NULL;
  if (name != NULL)
    return !g_hash_table_contains (taken, name)
               ? g_strdup (name)
               : gsched_fail_null (error, INVALID, "The graph already has a %s “%s”", what, name);

  for (guint number = g_hash_table_size (taken) + 1;; number++)
    {
      g_autofree char *made_up = make_up_name (stem, number);

      if (!g_hash_table_contains (taken, made_up))
        return g_steal_pointer (&made_up);
    }
}

gboolean
gsched_graph_check_owns (GschedGraph *self, GschedTensor *tensor, GError **error)
{
  if (!GSCHED_IS_TENSOR (tensor))
    return gsched_fail (error, INVALID, "A tensor is needed");
  return tensor->graph == self ||
         gsched_fail (error, INVALID, "Tensor “%s” belongs to another graph", gsched_tensor_get_name (tensor));
}

gboolean
gsched_graph_declare_param (GschedGraph *self, const char *name, const GschedValue *value, GError **error)
{
  if (!gsched_check_name (name, "parameter", error))
    return FALSE;
  if (!gsched_expression_is_name (name))
    return gsched_fail (error, INVALID, "Parameter “%s”: Its name must be a word that an expression can hold", name);
  if (gsched_named_values_find (&self->params, name) != NULL)
    return gsched_fail (error, INVALID, "The graph already has a parameter “%s”", name);
  if (value->len == 0)
    return gsched_fail (error, INVALID, "Parameter “%s”: It needs a default", name);

  gsched_named_values_set (&self->params, name, value);
  return TRUE;
}

/**
 * gsched_graph_add_param:
 * @self: a graph
 * @name: a word of letters, digits, `_` and `.`
 * @value: the default: a number, a list, or an expression of dimensions and earlier parameters
 * @error: return location for an error
 *
 * Adds a named value that expressions can use, so that one [method@Gsched.Plan.set_param] feeds many
 * operations. Where the default is a float, later values are floats too.
 *
 * Returns: whether the name is free and the value well formed
 */
gboolean
gsched_graph_add_param (GschedGraph *self, const char *name, const GValue *value, GError **error)
{
  g_auto (GschedValue) given = { 0 };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), FALSE);

  return gsched_value_add_gvalue (&given, value, error) && gsched_graph_declare_param (self, name, &given, error);
}

/**
 * gsched_graph_get_tensor:
 * @self: a graph
 * @name: a tensor's name
 * @error: return location for an error
 *
 * Finds a tensor.
 *
 * Returns: (transfer none): the tensor
 */
GschedTensor *
gsched_graph_get_tensor (GschedGraph *self, const char *name, GError **error)
{
  GschedTensor *tensor;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, NULL);

  tensor = g_hash_table_lookup (self->tensors_by_name, name);
  if (tensor == NULL)
    (void) gsched_fail_near_key (error, name, self->tensors_by_name, "The graph has no tensor “%s”", name);
  return tensor;
}

/**
 * gsched_graph_get_operation:
 * @self: a graph
 * @name: an operation's name
 * @error: return location for an error
 *
 * Finds an operation.
 *
 * Returns: (transfer none): the operation
 */
GschedOperation *
gsched_graph_get_operation (GschedGraph *self, const char *name, GError **error)
{
  GschedOperation *operation;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && name != NULL, NULL);

  operation = g_hash_table_lookup (self->operations_by_name, name);
  if (operation == NULL)
    (void) gsched_fail_near_key (error, name, self->operations_by_name, "The graph has no node “%s”", name);
  return operation;
}

/**
 * gsched_graph_list_tensors:
 * @self: a graph
 *
 * Lists the tensors and views in the order added.
 *
 * Returns: (transfer container) (element-type GschedTensor): the tensors
 */
GPtrArray *
gsched_graph_list_tensors (GschedGraph *self)
{
  GPtrArray *list;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  list = g_ptr_array_sized_new (self->tensors.len);
  GSCHED_EACH (tensor, &self->tensors)
    g_ptr_array_add (list, *tensor);
  return list;
}

/**
 * gsched_graph_list_operations:
 * @self: a graph
 *
 * Lists the operations in the order added.
 *
 * Returns: (transfer container) (element-type GschedOperation): the operations
 */
GPtrArray *
gsched_graph_list_operations (GschedGraph *self)
{
  GPtrArray *list;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  list = g_ptr_array_sized_new (self->operations.len);
  GSCHED_EACH (operation, &self->operations)
    g_ptr_array_add (list, *operation);
  return list;
}

/**
 * gsched_graph_list_params:
 * @self: a graph
 *
 * Lists the graph's own parameters.
 *
 * Returns: (transfer full): their names
 */
char **
gsched_graph_list_params (GschedGraph *self)
{
  char **names;

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  names = g_new0 (char *, self->params.len + 1);
  for (guint32 i = 0; i < self->params.len; i++)
    names[i] = g_strdup (self->params.data[i].name);
  return names;
}

typedef struct
{
  const GschedGraph *graph;
  GPtrArray *names;
} Dimensions;

static const char *
note_dimension (const char *name, gpointer data)
{
  const Dimensions *dimensions = data;

  if (gsched_named_values_find (&dimensions->graph->params, name) == NULL &&
      !g_ptr_array_find_with_equal_func (dimensions->names, name, g_str_equal, NULL))
    g_ptr_array_add (dimensions->names, g_strdup (name));
  return NULL;
}

static void
note_dimensions (Dimensions *dimensions, const GschedValue *value)
{
  GSCHED_EACH (term, value)
    if (term->expression != NULL)
      g_free (gsched_expression_rewrite (term->expression, note_dimension, dimensions));
}

/**
 * gsched_graph_list_dims:
 * @self: a graph
 *
 * Lists the named dimensions: the names in the graph's expressions that are not its parameters.
 *
 * Returns: (transfer full): the names
 */
char **
gsched_graph_list_dims (GschedGraph *self)
{
  Dimensions dimensions = { self };

  g_return_val_if_fail (GSCHED_IS_GRAPH (self), NULL);

  dimensions.names = g_ptr_array_new ();
  GSCHED_EACH (tensor, &self->tensors)
    {
      note_dimensions (&dimensions, &(*tensor)->shape);
      note_dimensions (&dimensions, &(*tensor)->offset);
    }
  GSCHED_EACH (operation, &self->operations)
    {
      note_dimensions (&dimensions, &(*operation)->value);
      GSCHED_EACH (attribute, &(*operation)->attributes)
        note_dimensions (&dimensions, &attribute->value);
      GSCHED_EACH (setting, &(*operation)->params)
        note_dimensions (&dimensions, &setting->value);
      GSCHED_EACH (setting, &(*operation)->constants)
        note_dimensions (&dimensions, &setting->value);
    }
  GSCHED_EACH (param, &self->params)
    note_dimensions (&dimensions, &param->value);
  g_ptr_array_add (dimensions.names, NULL);
  return (char **) g_ptr_array_free (dimensions.names, FALSE);
}

GschedAccess *
gsched_graph_find_first_accesses (GschedGraph *self, guint32 *firsts)
{
  GschedAccess *accesses = g_new0 (GschedAccess, self->tensors.len + 1);
  g_autofree guint32 *own_firsts = firsts == NULL ? gsched_indices_new (self->tensors.len, 0) : NULL;

  if (firsts == NULL)
    firsts = own_firsts;
  GSCHED_EACH (operation, &self->operations)
    GSCHED_EACH (arg, &(*operation)->args)
      {
        guint32 root = arg->tensor->root->index;

        if (accesses[root] == GSCHED_ACCESS_NONE)
          firsts[root] = (*operation)->index;
        if (firsts[root] == (*operation)->index)
          accesses[root] |= arg->access;
      }
  return accesses;
}

gboolean
gsched_graph_check_writes (GschedGraph *self, guint8 *needs_zeros, GError **error)
{
  g_autofree guint32 *firsts = gsched_indices_new (self->tensors.len, 0);
  g_autofree GschedAccess *accesses = gsched_graph_find_first_accesses (self, firsts);

  for (guint32 index = 0; index < self->tensors.len; index++)
    {
      const GschedTensor *tensor = self->tensors.data[index];
      gboolean is_read_first = accesses[index] == GSCHED_ACCESS_READ_WRITE;

      if (tensor->base != NULL || tensor->role == GSCHED_ROLE_INPUT || tensor->role == GSCHED_ROLE_CONSTANT)
        continue;
      if (needs_zeros != NULL)
        needs_zeros[index] = tensor->starts_as_zeros || is_read_first;
      if (tensor->starts_as_zeros || is_read_first || accesses[index] == GSCHED_ACCESS_WRITE)
        continue;
      if (accesses[index] == GSCHED_ACCESS_NONE)
        return gsched_fail (error, INVALID, "Tensor “%s”: No node writes it", tensor->name);
      return gsched_fail (error, INVALID, "Node “%s”: It reads “%s” before any node has written it",
                          self->operations.data[firsts[index]]->name, tensor->name);
    }
  return TRUE;
}
