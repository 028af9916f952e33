/* Reads the loops, the conditions and the sizes from tensors of a graph file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-control-flow.h"
#include "io/gsched-graph-reader.h"

#define BLOCK_KEYS(...) GSCHED_STRINGS (__VA_ARGS__, "nodes", "name", "device", "after")

/* Leaves @tensor as it is where the key is missing. */
static gboolean
get_tensor (
    const GschedGraphReader *reader, JsonObject *object, const char *key, GschedTensorDef **tensor, GError **error)
{
  const char *name = NULL;

  if (!gsched_json_get_string (object, key, &name, error))
    return FALSE;
  if (name == NULL)
    return TRUE;

  *tensor = gsched_graph_def_find_tensor (reader->graph, name, error);
  if (*tensor == NULL)
    return gsched_fail_in (error, "“%s”: ", key);
  return TRUE;
}

gboolean
gsched_read_size_from (GschedGraphReader *reader, JsonObject *object, GError **error)
{
  GschedTensorDef *count = NULL;

  return get_tensor (reader, object, "size_from", &count, error) &&
         gsched_node_def_set_size_from (reader->current, count, error);
}

/* Other values may be booleans or lists, but "repeat": true reads like a loop without an end. */
static gboolean
read_count (JsonObject *object, GschedValue *count, GError **error)
{
  JsonNode *node = json_object_get_member (object, "repeat");

  if (node == NULL)
    return gsched_fail (error, INVALID, "A loop needs “repeat”, a count that bounds its rounds");
  if (!JSON_NODE_HOLDS_VALUE (node) || json_node_get_value_type (node) == G_TYPE_BOOLEAN)
    return gsched_fail (error, INVALID, "“repeat”: Its count must be a whole number or an expression");
  return gsched_json_get_value (object, "repeat", count, error);
}

gboolean
gsched_read_loop (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) count = { 0 };
  GschedTensorDef *flag = NULL;
  GschedTensorDef *round = NULL;

  if (!gsched_json_check_keys (object, BLOCK_KEYS ("repeat", "while", "index"), error) ||
      !read_count (object, &count, error) || !get_tensor (reader, object, "while", &flag, error) ||
      !get_tensor (reader, object, "index", &round, error) || !gsched_json_require (object, "nodes", error))
    return FALSE;
  reader->current = gsched_graph_def_begin_loop (reader->graph, &count, flag, round, name, error);
  return reader->current != NULL;
}

gboolean
gsched_read_condition (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  GschedTensorDef *flag = NULL;

  if (!gsched_json_check_keys (object, BLOCK_KEYS ("if", "else"), error))
    return FALSE;
  if (!json_object_has_member (object, "if"))
    return gsched_fail (error, INVALID, "It has “else”, so it needs “if”, a flag");
  if (!get_tensor (reader, object, "if", &flag, error) || !gsched_json_require (object, "nodes", error))
    return FALSE;
  reader->current = gsched_graph_def_begin_condition (reader->graph, flag, name, error);
  return reader->current != NULL;
}

gboolean
gsched_read_block_nodes (GschedGraphReader *reader, JsonObject *object, GError **error)
{
  const GschedNodeDef *block = reader->graph->open_block;
  JsonArray *nodes = NULL;
  JsonArray *else_nodes = NULL;

  if (!gsched_json_get_array (object, "nodes", &nodes, error) ||
      !gsched_json_get_array (object, "else", &else_nodes, error))
    return gsched_blame_node (error, block->name);
  if (!gsched_read_nodes (reader, nodes, error))
    return FALSE;
  if (else_nodes != NULL &&
      (!gsched_graph_def_begin_else (reader->graph, error) || !gsched_read_nodes (reader, else_nodes, error)))
    return FALSE;
  return gsched_graph_def_end_block (reader->graph, block->kind, error);
}
