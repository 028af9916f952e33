/* Finds a graph's named dimensions.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-graph-analysis.h"

#include "base/gsched-value-names.h"
#include "graph/gsched-late-node.h"

typedef struct
{
  const GschedGraphDef *graph;
  GPtrArray *names; /* in the order of their first use */
  GHashTable *seen; /* the same, as a set */
} Dimensions;

static void
note_dimensions (const Dimensions *dimensions, const GschedValue *value)
{
  g_auto (GStrv) names = gsched_value_list_names (value);

  for (char **name = names; *name != NULL; name++)
    {
      gboolean is_param = gsched_named_values_find (&dimensions->graph->params, *name) != NULL;
      char *copy;

      if (is_param || g_hash_table_contains (dimensions->seen, *name))
        continue;
      copy = g_strdup (*name);
      g_ptr_array_add (dimensions->names, copy);
      g_hash_table_add (dimensions->seen, copy);
    }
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
