/* The life of a graph, and the names in it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-graph-def.h"

#include "base/gsched-value-names.h"
#include "graph/gsched-constant-cache.h"

GschedGraphDef *
gsched_graph_def_new (void)
{
  GschedGraphDef *graph = g_new0 (GschedGraphDef, 1);

  graph->tensors_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  graph->nodes_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  graph->param_infos = gsched_param_infos_new ();
  graph->constants = gsched_constant_cache_new ();
  graph->known_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  graph->names_taken_as_lengths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return graph;
}

static void
remove_node (GschedGraphDef *graph, GschedNodeDef *node)
{
  g_hash_table_remove (graph->nodes_by_name, node->name);
  node->graph = NULL;
  if (graph->open_block == node)
    {
      graph->open_block = node->parent;
      graph->is_in_else = node->is_in_else;
    }
  GSCHED_EACH (arg, &node->args)
    if (arg->access & GSCHED_ACCESS_WRITE)
      arg->tensor->root->is_known = FALSE;
  if (node->wrapper != NULL)
    graph->release_wrapper (g_steal_pointer (&node->wrapper));
  gsched_node_def_unref (node);
}

static void
remove_tensor (GschedGraphDef *graph, GschedTensorDef *tensor)
{
  g_hash_table_remove (graph->tensors_by_name, tensor->name);
  tensor->graph = NULL;
  if (tensor->wrapper != NULL)
    graph->release_wrapper (g_steal_pointer (&tensor->wrapper));
  gsched_tensor_def_unref (tensor);
}

/* @numbers has the new index of each earlier node, or GSCHED_NONE for one that has gone. */
static void
renumber_after (GschedNodeDef *node, const guint32 *numbers)
{
  guint32 n_kept = 0;

  GSCHED_EACH (earlier, &node->after)
    if (numbers[*earlier] != GSCHED_NONE)
      node->after.data[n_kept++] = numbers[*earlier];
  node->after.len = n_kept;
}

void
gsched_graph_def_filter (GschedGraphDef *graph, const guint8 *drops_tensor, const guint8 *drops_node)
{
  g_autofree guint32 *numbers = gsched_indices_new (graph->nodes.len, GSCHED_NONE);
  guint32 n_nodes = 0;
  guint32 n_tensors = 0;

  GSCHED_EACH (node, &graph->nodes)
    {
      if (drops_node[(*node)->index])
        {
          remove_node (graph, *node);
          continue;
        }
      renumber_after (*node, numbers);
      numbers[(*node)->index] = n_nodes;
      (*node)->index = n_nodes;
      graph->nodes.data[n_nodes++] = *node;
    }
  graph->nodes.len = n_nodes;

  GSCHED_EACH (tensor, &graph->tensors)
    {
      if (drops_tensor[(*tensor)->index])
        {
          remove_tensor (graph, *tensor);
          continue;
        }
      (*tensor)->index = n_tensors;
      graph->tensors.data[n_tensors++] = *tensor;
    }
  graph->tensors.len = n_tensors;
}

/* The cache knows a constant by its address, which the next one may get. Copies of the graph keep the old cache. */
static void
renew_constant_cache (GschedGraphDef *graph, guint32 first_removed)
{
  for (guint32 index = first_removed; index < graph->tensors.len; index++)
    if (graph->tensors.data[index]->constant != NULL)
      {
        gsched_constant_cache_unref (graph->constants);
        graph->constants = gsched_constant_cache_new ();
        return;
      }
}

void
gsched_graph_def_truncate (GschedGraphDef *graph, guint32 n_tensors, guint32 n_nodes, guint32 n_params)
{
  gsched_assert (n_tensors <= graph->tensors.len && n_nodes <= graph->nodes.len && n_params <= graph->params.len);

  if (graph->algebra != NULL && n_tensors < graph->tensors.len)
    gsched_algebra_drop_assumptions (graph->algebra);
  renew_constant_cache (graph, n_tensors);

  /* Nodes point at tensors, so they go first. */
  while (graph->nodes.len > n_nodes)
    remove_node (graph, graph->nodes.data[--graph->nodes.len]);
  while (graph->tensors.len > n_tensors)
    remove_tensor (graph, graph->tensors.data[--graph->tensors.len]);
  for (guint32 i = n_params; i < graph->params.len; i++)
    g_hash_table_remove (graph->param_infos, graph->params.data[i].name);
  gsched_named_values_truncate (&graph->params, n_params);
}

void
gsched_graph_def_free (GschedGraphDef *graph)
{
  /* Emptying the tables at once is faster than name by name. */
  g_hash_table_remove_all (graph->nodes_by_name);
  g_hash_table_remove_all (graph->tensors_by_name);
  gsched_graph_def_truncate (graph, 0, 0, 0);

  gsched_named_values_clear (&graph->params);
  gsched_named_values_clear (&graph->fixed);
  g_clear_pointer (&graph->algebra, gsched_algebra_free);
  gsched_vector_clear (&graph->nodes);
  gsched_vector_clear (&graph->tensors);
  g_hash_table_unref (graph->param_infos);
  g_hash_table_unref (graph->known_names);
  g_hash_table_unref (graph->names_taken_as_lengths);
  g_hash_table_unref (graph->nodes_by_name);
  g_hash_table_unref (graph->tensors_by_name);
  gsched_constant_cache_unref (graph->constants);
  g_free (graph);
}

/* printf() would be half of what it costs to add a node. */
static char *
make_up_name (const char *stem, guint number)
{
  char digits[sizeof "#4294967295"] = "";
  char *first = &digits[sizeof digits - 1];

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
  if (name != NULL && g_hash_table_contains (taken, name))
    return gsched_fail_null (error, INVALID, "The graph already has a %s “%s”", what, name);
  if (name != NULL)
    return g_strdup (name);

  for (guint number = g_hash_table_size (taken) + 1;; number++)
    {
      g_autofree char *made_up = make_up_name (stem, number);

      if (!g_hash_table_contains (taken, made_up))
        return g_steal_pointer (&made_up);
    }
}

static gboolean
is_in_a_shape (const GschedGraphDef *graph, const char *name)
{
  GSCHED_EACH (tensor, &graph->tensors)
    if (gsched_value_mentions (&(*tensor)->shape, name))
      return TRUE;
  return FALSE;
}

static gboolean
fail_taken_as_length (const char *name, GError **error)
{
  return gsched_fail (error, INVALID,
                      "Parameter “%s”: An operator has taken that name for a dimension; add the parameter first", name);
}

gboolean
gsched_graph_def_take_as_length (GschedGraphDef *graph, const char *name, GError **error)
{
  if (gsched_named_values_find (&graph->params, name) != NULL && !is_in_a_shape (graph, name))
    return fail_taken_as_length (name, error);

  g_hash_table_add (graph->known_names, g_strdup (name));
  g_hash_table_add (graph->names_taken_as_lengths, g_strdup (name));
  return TRUE;
}

/* Arithmetic on known elements takes their names for lengths, which a parameter need not be. */
static gboolean
forget_elements_with (GschedGraphDef *graph, const char *name, GError **error)
{
  if (!g_hash_table_contains (graph->known_names, name) || is_in_a_shape (graph, name))
    return TRUE;
  if (g_hash_table_contains (graph->names_taken_as_lengths, name))
    return fail_taken_as_length (name, error);

  GSCHED_EACH (tensor, &graph->tensors)
    if (gsched_value_mentions (&(*tensor)->elements, name))
      (*tensor)->is_known = FALSE;
  return TRUE;
}

gboolean
gsched_graph_def_add_param (GschedGraphDef *graph, const char *name, const GschedValue *value, GError **error)
{
  if (!gsched_check_name (name, "parameter", error))
    return FALSE;
  if (!gsched_expression_is_name (name))
    return gsched_fail (error, INVALID, "Parameter “%s”: Its name must be a word that an expression can hold", name);
  if (gsched_named_values_find (&graph->params, name) != NULL)
    return gsched_fail (error, INVALID, "The graph already has a parameter “%s”", name);
  if (value->len == 0)
    return gsched_fail (error, INVALID, "Parameter “%s”: It needs a default", name);
  if (!forget_elements_with (graph, name, error))
    return FALSE;

  gsched_named_values_set (&graph->params, name, value);
  return TRUE;
}

gboolean
gsched_graph_def_set_param_info (GschedGraphDef *graph, const char *name, const GschedParamInfo *info, GError **error)
{
  const GschedValue *value = gsched_named_values_find (&graph->params, name);

  if (value == NULL)
    return gsched_fail (error, NOT_FOUND, "The graph has no parameter “%s”", name);
  if (!gsched_param_info_validate (info, error))
    return gsched_fail_in (error, "Parameter “%s”: ", name);

  /* An expression has no value until the graph is compiled, and is checked then. */
  GSCHED_EACH (term, value)
    if (term->expression == NULL && !gsched_param_info_check (info, term->number, error))
      return gsched_fail_in (error, "The default of parameter “%s”: ", name);

  gsched_param_infos_set (graph->param_infos, name, info);
  return TRUE;
}

const GschedParamInfo *
gsched_graph_def_get_param_info (const GschedGraphDef *graph, const char *name)
{
  return g_hash_table_lookup (graph->param_infos, name);
}

GschedTensorDef *
gsched_graph_def_find_tensor (const GschedGraphDef *graph, const char *name, GError **error)
{
  GschedTensorDef *tensor;

  tensor = g_hash_table_lookup (graph->tensors_by_name, name);
  if (tensor == NULL)
    (void) gsched_fail_near_key (error, name, graph->tensors_by_name, "The graph has no tensor “%s”", name);
  return tensor;
}

GschedNodeDef *
gsched_graph_def_find_node (const GschedGraphDef *graph, const char *name, GError **error)
{
  GschedNodeDef *node;

  node = g_hash_table_lookup (graph->nodes_by_name, name);
  if (node == NULL)
    (void) gsched_fail_near_key (error, name, graph->nodes_by_name, "The graph has no node “%s”", name);
  return node;
}

gboolean
gsched_graph_def_check_owns (const GschedGraphDef *graph, const GschedTensorDef *tensor, GError **error)
{
  if (tensor == NULL)
    return gsched_fail (error, INVALID, "A tensor is needed");
  if (tensor->graph != graph)
    return gsched_fail (error, INVALID, "Tensor “%s” belongs to another graph", tensor->name);
  return TRUE;
}

/* Whether a shape in a loop, which is @block or around it, rests on elements that the tensor got before that loop. */
static gboolean
is_assumed_by_loop (const GschedNodeDef *block, const GschedTensorDef *root)
{
  for (; block != NULL; block = block->parent)
    if (block->kind == GSCHED_NODE_LOOP && root->known_at < block->index && block->index < root->assumed_at)
      return TRUE;
  return FALSE;
}

/* For a node in @block, which may be NULL. */
static gboolean
check_argument_in (const GschedGraphDef *graph, const GschedNodeDef *block, const GschedArgument *arg, GError **error)
{
  if (!gsched_graph_def_check_owns (graph, arg->tensor, error))
    return FALSE;
  if (!(arg->access & GSCHED_ACCESS_WRITE))
    return TRUE;
  if (arg->tensor->role == GSCHED_ROLE_CONSTANT)
    return gsched_fail (error, INVALID, "It writes “%s”, which is a constant", arg->tensor->name);
  if (is_assumed_by_loop (block, arg->tensor->root))
    return gsched_fail (error, UNSUPPORTED,
                        "It writes “%s”, whose elements an operator in the same loop needs to be fixed",
                        arg->tensor->name);
  return TRUE;
}

gboolean
gsched_graph_def_check_argument (const GschedGraphDef *graph, const GschedArgument *arg, GError **error)
{
  return check_argument_in (graph, graph->open_block, arg, error);
}

gboolean
gsched_node_def_check_further_argument (const GschedNodeDef *node, const GschedArgument *arg, GError **error)
{
  /* An operator that took elements may have been taken back since. */
  gboolean has_later_nodes = node->index + 1 < node->graph->nodes.len;

  if (!check_argument_in (node->graph, node->parent, arg, error))
    return FALSE;
  if ((arg->access & GSCHED_ACCESS_WRITE) && has_later_nodes && arg->tensor->root->taken_at > node->index)
    return gsched_fail (error, UNSUPPORTED,
                        "It writes “%s”, and a later operator has taken its elements as fixed; set the parameter "
                        "before adding that",
                        arg->tensor->name);
  return TRUE;
}
