/* Finds a graph's named dimensions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-graph-analysis.h"

#include "graph/gsched-late-node.h"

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

  /* Nobody gives a length that the data decides. */
  GSCHED_EACH (node, &graph->nodes)
    if (gsched_node_def_get_late_length (*node) != NULL)
      g_hash_table_add (seen, (char *) gsched_node_def_get_late_length (*node));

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
