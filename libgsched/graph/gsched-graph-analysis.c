/* Finds a graph's named dimensions, and the first use of each tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-graph-analysis.h"

typedef struct
{
  const GschedGraphDef *graph;
  GPtrArray *names; /* in the order of their first use */
  GHashTable *seen; /* the same, as a set */
} Dimensions;

/* Rewriting an expression visits each name in it. This keeps them all as they are. */
static const char *
note_dimension (const char *name, gpointer data)
{
  const Dimensions *dimensions = data;
  char *copy;

  if (g_hash_table_contains (dimensions->seen, name) ||
      gsched_named_values_find (&dimensions->graph->params, name) != NULL)
    return NULL;
  copy = g_strdup (name);
  g_ptr_array_add (dimensions->names, copy);
  g_hash_table_add (dimensions->seen, copy);
  return NULL;
}

static void
note_dimensions (Dimensions *dimensions, const GschedValue *value)
{
  GSCHED_EACH (term, value)
    if (term->expression != NULL)
      g_free (gsched_expression_rewrite (term->expression, note_dimension, dimensions));
}

char **
gsched_graph_def_list_dims (const GschedGraphDef *graph)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  Dimensions dimensions = { .graph = graph, .names = g_ptr_array_new (), .seen = seen };

  GSCHED_EACH (tensor, &graph->tensors)
    {
      note_dimensions (&dimensions, &(*tensor)->shape);
      note_dimensions (&dimensions, &(*tensor)->offset);
    }
  GSCHED_EACH (node, &graph->nodes)
    {
      note_dimensions (&dimensions, &(*node)->value);
      GSCHED_EACH (attribute, &(*node)->attributes)
        note_dimensions (&dimensions, &attribute->value);
      GSCHED_EACH (setting, &(*node)->params)
        note_dimensions (&dimensions, &setting->value);
      GSCHED_EACH (setting, &(*node)->constants)
        note_dimensions (&dimensions, &setting->value);
    }
  GSCHED_EACH (param, &graph->params)
    note_dimensions (&dimensions, &param->value);
  g_ptr_array_add (dimensions.names, NULL);
  return (char **) g_ptr_array_free (dimensions.names, FALSE);
}

GschedAccess *
gsched_graph_def_find_first_accesses (const GschedGraphDef *graph, guint32 *firsts)
{
  GschedAccess *accesses = g_new0 (GschedAccess, graph->tensors.len + 1);
  g_autofree guint32 *own_firsts = NULL;

  if (firsts == NULL)
    {
      own_firsts = gsched_indices_new (graph->tensors.len, 0);
      firsts = own_firsts;
    }
  GSCHED_EACH (node, &graph->nodes)
    GSCHED_EACH_TENSOR_USE (use, *node)
      {
        guint32 root = use.tensor->root->index;

        /* One node may have the same root as several of its arguments. */
        if (accesses[root] == GSCHED_ACCESS_NONE)
          firsts[root] = (*node)->index;
        if (firsts[root] == (*node)->index)
          accesses[root] |= use.access;
      }
  return accesses;
}

gboolean
gsched_graph_def_check_writes (const GschedGraphDef *graph, guint8 *needs_zeros, GError **error)
{
  g_autofree guint32 *firsts = gsched_indices_new (graph->tensors.len, 0);
  g_autofree GschedAccess *accesses = gsched_graph_def_find_first_accesses (graph, firsts);

  for (guint32 index = 0; index < graph->tensors.len; index++)
    {
      const GschedTensorDef *tensor = graph->tensors.data[index];
      /* One that its first node updates, such as a histogram, starts as zeros without being asked to. */
      gboolean starts_as_zeros = tensor->starts_as_zeros || accesses[index] == GSCHED_ACCESS_READ_WRITE;

      if (tensor->base != NULL || tensor->role == GSCHED_ROLE_INPUT || tensor->role == GSCHED_ROLE_CONSTANT)
        continue;
      if (needs_zeros != NULL)
        needs_zeros[index] = starts_as_zeros;
      if (starts_as_zeros || accesses[index] == GSCHED_ACCESS_WRITE)
        continue;
      if (accesses[index] == GSCHED_ACCESS_NONE)
        return gsched_fail (error, INVALID, "Tensor “%s”: No node writes it", tensor->name);
      return gsched_fail (error, INVALID, "Node “%s”: It reads “%s” before any node has written it",
                          graph->nodes.data[firsts[index]]->name, tensor->name);
    }
  return TRUE;
}
