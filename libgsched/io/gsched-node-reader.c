/* Reads the nodes of a graph file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-reader.h"

#include <gio/gio.h>

#include "compile/gsched-op-node.h"
#include "graph/gsched-rectangle.h"
#include "io/gsched-graph-args.h"

static GPtrArray *
read_tensor_list (const GschedGraphReader *reader, JsonObject *object, const char *key, GError **error)
{
  g_autoptr (GPtrArray) tensors = g_ptr_array_new ();
  g_autofree const char **names = NULL;

  if (!gsched_json_get_strings (object, key, &names, error))
    return NULL;
  for (gsize i = 0; names[i] != NULL; i++)
    {
      /* An empty name stands for an optional argument of an operator. */
      gboolean is_left_out = names[i][0] == '\0' && json_object_has_member (object, "op");
      GschedTensorDef *tensor = NULL;

      if (!is_left_out)
        tensor = gsched_graph_def_find_tensor (reader->graph, names[i], error);
      if (tensor == NULL && !is_left_out)
        return NULL;
      g_ptr_array_add (tensors, tensor);
    }
  return g_steal_pointer (&tensors);
}

static gboolean
read_setting (GschedGraphReader *reader, gboolean is_constant, const char *name, JsonNode *node, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!gsched_json_as_value (node, &value, error))
    return gsched_fail_in (error, "“%s”: ", name);
  return gsched_node_def_set_setting (reader->current, is_constant, name, &value, error);
}

/* {"tensor": NAME} is that tensor's address, even where a number has the same name. */
static gboolean
read_address (const GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  const char *tensor_name = NULL;
  GschedTensorDef *tensor;

  if (!gsched_json_check_keys (object, GSCHED_STRINGS ("tensor"), error) ||
      !gsched_json_require (object, "tensor", error) || !gsched_json_get_string (object, "tensor", &tensor_name, error))
    return gsched_fail_in (error, "“%s”: ", name);
  tensor = gsched_graph_def_find_tensor (reader->graph, tensor_name, error);
  if (tensor == NULL)
    return FALSE;
  return gsched_node_def_set_address (reader->current, name, tensor, error);
}

static gboolean
read_node_param (gpointer data, const char *name, JsonNode *node, GError **error)
{
  GschedGraphReader *reader = data;
  gboolean is_set = FALSE;

  if (JSON_NODE_HOLDS_OBJECT (node))
    return read_address (reader, name, json_node_get_object (node), error);
  if (json_node_get_value_type (node) == G_TYPE_STRING &&
      !gsched_node_def_set_address_by_name (reader->current, name, json_node_get_string (node), &is_set, error))
    return FALSE;
  if (is_set)
    return TRUE;
  return read_setting (reader, FALSE, name, node, error);
}

static gboolean
read_node_constant (gpointer reader, const char *name, JsonNode *node, GError **error)
{
  return read_setting (reader, TRUE, name, node, error);
}

static gboolean
read_launch (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) size = { 0 };
  const char *kernel = NULL;

  if (!gsched_json_check_keys (
          object, GSCHED_NODE_KEYS ("kernel", "args", "size", "size_from", "params", "constants", "samplers"), error) ||
      !gsched_json_get_string (object, "kernel", &kernel, error) ||
      !gsched_json_get_value (object, "size", &size, error))
    return FALSE;
  if (!g_hash_table_contains (reader->kernels, kernel))
    return gsched_fail_near_key (error, kernel, reader->kernels, "The file has no kernel “%s”", kernel);

  reader->current =
      gsched_read_kernel_args (reader->graph, g_hash_table_lookup (reader->kernels, kernel), name, object, error);
  if (reader->current == NULL || !gsched_read_samplers (reader->current, object, error))
    return FALSE;
  if (json_object_has_member (object, "size") && !gsched_node_def_set_size (reader->current, &size, error))
    return FALSE;
  if (!gsched_read_size_from (reader, object, error))
    return FALSE;
  if (!gsched_json_each_member (object, "params", read_node_param, reader, error))
    return FALSE;
  return gsched_json_each_member (object, "constants", read_node_constant, reader, error);
}

static GPtrArray *
read_ends (const GschedGraphReader *reader, JsonObject *object, const char *key, GError **error)
{
  g_autoptr (GPtrArray) ends = read_tensor_list (reader, object, key, error);

  if (ends != NULL && ends->len != 2)
    return gsched_fail_null (error, INVALID, "A copy takes two tensors, from and to, and %u were given", ends->len);
  return g_steal_pointer (&ends);
}

static gboolean
read_copy (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autoptr (GPtrArray) ends = NULL;

  if (!gsched_json_check_keys (object, GSCHED_NODE_KEYS ("copy"), error))
    return FALSE;
  ends = read_ends (reader, object, "copy", error);
  if (ends == NULL)
    return FALSE;
  reader->current = gsched_graph_def_add_copy (reader->graph, ends->pdata[0], ends->pdata[1], name, error);
  return reader->current != NULL;
}

static gboolean
read_rectangle_copy (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedRectangle) rectangle = { 0 };
  g_autoptr (GPtrArray) ends = NULL;

  if (!gsched_json_check_keys (object, GSCHED_NODE_KEYS ("copy_rectangle", "from_origin", "to_origin", "size"), error))
    return FALSE;
  for (guint i = 0; i < GSCHED_RECTANGLE_N_VALUES; i++)
    if (!gsched_json_get_value (object, gsched_rectangle_get_key (i), &rectangle.values[i], error))
      return FALSE;

  ends = read_ends (reader, object, "copy_rectangle", error);
  if (ends == NULL)
    return FALSE;
  reader->current =
      gsched_graph_def_add_rectangle_copy (reader->graph, ends->pdata[0], ends->pdata[1], &rectangle, name, error);
  return reader->current != NULL;
}

static gboolean
read_fill (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) value = { 0 };
  const char *target = NULL;
  GschedTensorDef *tensor;

  if (!gsched_json_check_keys (object, GSCHED_NODE_KEYS ("fill", "value"), error) ||
      !gsched_json_get_string (object, "fill", &target, error) || !gsched_json_require (object, "value", error) ||
      !gsched_json_get_value (object, "value", &value, error))
    return FALSE;
  tensor = gsched_graph_def_find_tensor (reader->graph, target, error);
  if (tensor == NULL)
    return FALSE;
  reader->current = gsched_graph_def_add_fill (reader->graph, name, tensor, &value, error);
  return reader->current != NULL;
}

static gboolean
read_opaque (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autoptr (GPtrArray) reads = NULL;
  g_autoptr (GPtrArray) writes = NULL;

  if (!gsched_json_check_keys (object, GSCHED_NODE_KEYS ("reads", "writes"), error))
    return FALSE;
  reads = read_tensor_list (reader, object, "reads", error);
  if (reads == NULL)
    return FALSE;
  writes = read_tensor_list (reader, object, "writes", error);
  if (writes == NULL)
    return FALSE;
  reader->current = gsched_graph_def_add_callback (reader->graph, name, NULL, (GschedTensorDef **) reads->pdata,
                                                   reads->len, (GschedTensorDef **) writes->pdata, writes->len, error);
  return reader->current != NULL;
}

typedef struct
{
  const GschedOpType *type;
  GschedNamedValues values;
} Attributes;

static void
attributes_clear (Attributes *attributes)
{
  gsched_named_values_clear (&attributes->values);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Attributes, attributes_clear)

static gboolean
read_attribute (gpointer data, const char *name, JsonNode *node, GError **error)
{
  Attributes *attributes = data;
  g_auto (GschedValue) value = { 0 };

  if (json_node_get_value_type (node) == G_TYPE_STRING && gsched_op_takes_text (attributes->type, name))
    return gsched_op_set_word (attributes->type, &attributes->values, name, json_node_get_string (node), error);
  if (!gsched_json_as_value (node, &value, error))
    return gsched_fail_in (error, "“%s”: ", name);
  return gsched_op_set_attribute (attributes->type, &attributes->values, name, &value, error);
}

static gboolean
read_operator (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autofree const char **results = NULL;
  g_autoptr (GPtrArray) args = NULL;
  g_auto (Attributes) attributes = { 0 };
  const char *op = NULL;
  GschedOpRequest request;

  if (!gsched_json_check_keys (object, GSCHED_NODE_KEYS ("op", "args", "results", "attributes"), error) ||
      !gsched_json_get_string (object, "op", &op, error))
    return FALSE;
  attributes.type = gsched_op_find (op, error);
  if (attributes.type == NULL || !gsched_json_require (object, "results", error) ||
      !gsched_json_get_strings (object, "results", &results, error))
    return FALSE;
  args = read_tensor_list (reader, object, "args", error);
  if (args == NULL || !gsched_json_each_member (object, "attributes", read_attribute, &attributes, error))
    return FALSE;

  request = (GschedOpRequest){
    .type = attributes.type,
    .args = (GschedTensorDef **) args->pdata,
    .n_args = args->len,
    .attributes = &attributes.values,
    .results = results,
    .name = name,
  };
  reader->current = gsched_graph_def_add_operator (reader->graph, &request, error);
  return reader->current != NULL;
}

static gboolean
read_work (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  static const struct
  {
    const char *key;
    gboolean (*read) (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error);
  } kinds[] = {
    { "kernel", read_launch },
    { "copy", read_copy },
    { "fill", read_fill },
    { "op", read_operator },
    { "reads", read_opaque },
    { "writes", read_opaque },
    { "copy_rectangle", read_rectangle_copy },
    { "repeat", gsched_read_loop },
    { "if", gsched_read_condition },
    { "while", gsched_read_loop },
    { "index", gsched_read_loop },
    { "else", gsched_read_condition },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (json_object_has_member (object, kinds[i].key))
      return kinds[i].read (reader, name, object, error);

  /* A misspelt key is the likeliest cause, and its error suggests the right one. */
  if (!gsched_json_check_keys (object,
                               GSCHED_NODE_KEYS ("kernel", "copy", "copy_rectangle", "from_origin", "to_origin", "fill",
                                                 "op", "reads", "writes", "args", "results", "attributes", "size",
                                                 "params", "constants", "samplers", "value", "size_from", "repeat",
                                                 "while", "index", "if", "else", "nodes"),
                               error))
    return FALSE;
  if (json_object_has_member (object, "nodes"))
    return gsched_fail (error, INVALID, "It has “nodes”, so it needs “repeat” or “if”");
  return gsched_fail (error, INVALID,
                      "It needs one of the keys kernel, copy, copy_rectangle, fill, op, repeat, if, reads and writes");
}

static gboolean
read_cost (gpointer reader, const char *device, JsonNode *node, GError **error)
{
  double cost_us;

  if (!gsched_json_as_amount (node, &cost_us, error))
    return gsched_fail_in (error, "“cost_us”: ");
  return gsched_node_def_set_cost (((GschedGraphReader *) reader)->current, device, cost_us, error);
}

static gboolean
read_hints (GschedGraphReader *reader, JsonObject *object, GError **error)
{
  JsonNode *cost = json_object_get_member (object, "cost_us");
  g_autofree const char **after = NULL;
  const char *device = NULL;

  if (!gsched_json_get_string (object, "device", &device, error) ||
      !gsched_node_def_set_device (reader->current, device, error) ||
      !gsched_json_get_strings (object, "after", &after, error))
    return FALSE;
  for (gsize i = 0; after[i] != NULL; i++)
    {
      GschedNodeDef *earlier = gsched_graph_def_find_node (reader->graph, after[i], NULL);

      if (earlier == NULL)
        return gsched_fail_near_key (error, after[i], reader->graph->nodes_by_name,
                                     "It comes after “%s”, and no earlier node has that name", after[i]);
      if (!gsched_node_def_add_after (reader->current, earlier, error))
        return FALSE;
    }

  /* A cost is one number for every device, or an object with a number for each. */
  if (cost == NULL)
    return TRUE;
  if (!JSON_NODE_HOLDS_OBJECT (cost))
    return read_cost (reader, NULL, cost, error);
  if (json_object_get_size (json_node_get_object (cost)) == 0)
    return gsched_fail (error, INVALID, "“cost_us” names no device");
  return gsched_json_each_member (object, "cost_us", read_cost, reader, error);
}

/* A node without a name is known by its place in its list. */
static void
name_node_in_error (const GschedNodeDef *block, gboolean is_in_else, const char *name, guint index, GError **cause)
{
  /* Some errors of building name the node already. */
  if (gsched_error_names_node (*cause))
    return;

  if (name != NULL)
    g_prefix_error (cause, _ ("Node “%s”: "), name);
  else if (block == NULL)
    g_prefix_error (cause, _ ("Node %u: "), index + 1);
  else
    g_prefix_error (cause, _ ("Node “%s”: Node %u of its “%s”: "), block->name, index + 1,
                    is_in_else ? "else" : "nodes");
}

static gboolean
read_node (GschedGraphReader *reader, JsonNode *node, guint index, GError **error)
{
  const GschedNodeDef *block = reader->graph->open_block;
  gboolean is_in_else = reader->graph->is_in_else;
  g_autoptr (GError) cause = NULL;
  JsonObject *object = gsched_json_as_object (node, &cause);
  const char *name = NULL;

  if (object == NULL || !gsched_json_get_string (object, "name", &name, &cause) ||
      !read_work (reader, name, object, &cause) || !read_hints (reader, object, &cause))
    {
      name_node_in_error (block, is_in_else, name, index, &cause);
      return gsched_propagate_copy (error, cause);
    }
  return !gsched_node_def_is_block (reader->current) || gsched_read_block_nodes (reader, object, error);
}

gboolean
gsched_read_nodes (GschedGraphReader *reader, JsonArray *nodes, GError **error)
{
  for (guint i = 0; nodes != NULL && i < json_array_get_length (nodes); i++)
    if (g_cancellable_set_error_if_cancelled (reader->cancellable, error) ||
        !read_node (reader, json_array_get_element (nodes, i), i, error))
      return FALSE;
  return TRUE;
}
