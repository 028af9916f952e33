/* Builds a graph from a graph file.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-file.h"

#include "graph/gsched-graph-builder.h"
#include "graph/gsched-rectangle.h"
#include "io/gsched-graph-args.h"
#include "io/gsched-json-reader.h"
#include "io/gsched-npy.h"
#include "ops/gsched-op-node.h"

/* The keys of one kind of node, and those that every node may have. */
#define NODE_KEYS(...) GSCHED_STRINGS (__VA_ARGS__, "name", "device", "after", "cost_us")

typedef struct
{
  GschedGraphDef *graph;
  GFile *folder;
  GCancellable *cancellable;
  GHashTable *kernels; /* a name in the file → its GschedKernelDef */
  JsonObject *tensors;
  GschedNodeDef *current; /* the node that is being read */
} Reader;

/* Files from Windows may have backslashes. */
static GFile *
resolve (const Reader *reader, const char *path)
{
  g_autoptr (GFile) file = g_file_resolve_relative_path (reader->folder, path);
  g_autofree char *slashed = g_strdelimit (g_strdup (path), "\\", '/');

  if (g_str_equal (slashed, path) || g_file_query_exists (file, NULL))
    return g_steal_pointer (&file);
  return g_file_resolve_relative_path (reader->folder, slashed);
}

static gboolean
read_define (gpointer builder, const char *name, JsonNode *node, GError **error)
{
  GType type = json_node_get_value_type (node);
  g_autofree char *text = NULL;
  g_autofree char *define = NULL;

  if (type == G_TYPE_STRING)
    text = json_node_dup_string (node);
  else if (type == G_TYPE_DOUBLE)
    text = gsched_number_to_string (gsched_number_from_double (json_node_get_double (node)));
  else if (JSON_NODE_HOLDS_VALUE (node))
    text = gsched_number_to_string (gsched_number_from_int (json_node_get_int (node)));
  else if (!JSON_NODE_HOLDS_NULL (node))
    return gsched_fail (error, INVALID, "The define “%s” must be a string, a number, a boolean or null", name);

  define = g_strjoin ("=", name, text, NULL);
  g_strv_builder_add (builder, define);
  return TRUE;
}

static gboolean
read_kernel_options (const Reader *reader, JsonObject *object, GschedKernelOptionsDef *options, GError **error)
{
  g_autoptr (GStrvBuilder) defines = g_strv_builder_new ();
  g_autofree const char **folders = NULL;
  const char *entry_point = NULL;
  guint64 subgroup_size = 0;

  if (!gsched_json_each_member (object, "defines", read_define, defines, error))
    return FALSE;
  if (!gsched_json_get_strings (object, "include", &folders, error))
    return FALSE;
  if (!gsched_json_get_string (object, "entry", &entry_point, error))
    return FALSE;
  if (!gsched_json_get_count (object, "subgroup_size", &subgroup_size, error))
    return FALSE;
  if (subgroup_size > G_MAXUINT32)
    return gsched_fail (error, INVALID, "“subgroup_size”: No subgroup has %" G_GUINT64_FORMAT " invocations",
                        subgroup_size);

  options->subgroup_size = subgroup_size;
  options->defines = g_strv_builder_end (defines);
  options->entry_point = g_strdup (entry_point);
  for (gsize i = 0; folders[i] != NULL; i++)
    {
      g_autoptr (GFile) folder = resolve (reader, folders[i]);

      gsched_kernel_options_def_add_folder (options, folder);
    }
  return TRUE;
}

static gboolean
read_kernel (gpointer data, const char *name, JsonNode *node, GError **error)
{
  Reader *reader = data;
  JsonObject *object = gsched_json_as_object (node, error);
  const char *glsl = NULL;
  const char *spirv = NULL;
  const char *source = NULL;
  g_auto (GschedKernelOptionsDef) options = { 0 };
  g_autoptr (GFile) file = NULL;
  GschedKernelDef *kernel;

  if (object == NULL ||
      !gsched_json_check_keys (
          object, GSCHED_STRINGS ("glsl", "spirv", "source", "defines", "include", "entry", "subgroup_size"), error) ||
      !gsched_json_get_string (object, "glsl", &glsl, error) ||
      !gsched_json_get_string (object, "spirv", &spirv, error) ||
      !gsched_json_get_string (object, "source", &source, error) ||
      !read_kernel_options (reader, object, &options, error))
    return gsched_fail_in (error, "Kernel “%s”: ", name);
  if ((glsl != NULL) + (spirv != NULL) + (source != NULL) != 1)
    return gsched_fail (error, INVALID, "Kernel “%s”: It needs exactly one of glsl, spirv and source", name);

  if (spirv != NULL && options.include_folders != NULL)
    return gsched_fail (error, INVALID, "Kernel “%s”: SPIR-V is compiled already, and takes no include folders", name);
  if (spirv != NULL && options.defines[0] != NULL)
    return gsched_fail (error, INVALID, "Kernel “%s”: SPIR-V is compiled already, and takes no defines", name);
  if (g_cancellable_set_error_if_cancelled (reader->cancellable, error))
    return FALSE;

  if (source == NULL)
    file = resolve (reader, glsl != NULL ? glsl : spirv);
  if (file != NULL)
    kernel = gsched_kernel_def_load (name, file, spirv != NULL, &options, reader->cancellable, error);
  else
    kernel = gsched_kernel_def_new_from_glsl (name, source, &options, reader->folder, error);
  if (kernel != NULL)
    g_hash_table_insert (reader->kernels, (char *) name, kernel);
  return kernel != NULL;
}

static gboolean
read_param (gpointer data, const char *name, JsonNode *node, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!gsched_json_as_value (node, &value, error))
    return gsched_fail_in (error, "Parameter “%s”: ", name);
  return gsched_graph_def_add_param (((Reader *) data)->graph, name, &value, error);
}

static gboolean
read_constant (
    Reader *reader, const char *name, JsonObject *object, const char *dtype, const GschedValue *shape, GError **error)
{
  g_auto (GschedArray) array = { 0 };
  g_autoptr (GFile) file = NULL;
  const char *path = NULL;

  if (!gsched_json_require (object, "file", error) || !gsched_json_get_string (object, "file", &path, error))
    return gsched_blame_tensor (error, name);

  file = resolve (reader, path);
  if (!gsched_npy_load (file, dtype, &array, reader->cancellable, error))
    return gsched_blame_tensor (error, name);
  return gsched_graph_def_add_constant (reader->graph, name, &array,
                                        json_object_has_member (object, "shape") ? shape : NULL, error) != NULL;
}

static gboolean
read_variable (Reader *reader,
               const char *name,
               JsonObject *object,
               const char *dtype_name,
               const GschedValue *shape,
               GschedRole role,
               GError **error)
{
  const GschedDtype *dtype;

  if (json_object_has_member (object, "file"))
    return gsched_fail (error, INVALID, "Tensor “%s”: Only a constant has a “file”", name);
  if (!gsched_json_require (object, "dtype", error) || !gsched_json_require (object, "shape", error))
    return gsched_blame_tensor (error, name);
  dtype = gsched_dtype_lookup (dtype_name, error);
  if (dtype == NULL)
    return gsched_blame_tensor (error, name);
  return gsched_graph_def_add_tensor (reader->graph, name, dtype, shape, role, error) != NULL;
}

static gboolean
read_root (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) shape = { 0 };
  guint role = GSCHED_ROLE_TEMPORARY;
  const char *dtype = NULL;
  gboolean zero = FALSE;
  gboolean is_added;

  if (!gsched_json_check_keys (object, GSCHED_STRINGS ("dtype", "shape", "role", "zero", "file", "view"), error) ||
      !gsched_json_get_string (object, "dtype", &dtype, error) ||
      !gsched_json_get_value (object, "shape", &shape, error) ||
      !gsched_json_get_choice (object, "role", GSCHED_ROLE_NAMES, &role, error) ||
      !gsched_json_get_boolean (object, "zero", &zero, error))
    return gsched_blame_tensor (error, name);

  if (role == GSCHED_ROLE_CONSTANT)
    is_added = read_constant (reader, name, object, dtype, &shape, error);
  else
    is_added = read_variable (reader, name, object, dtype, &shape, role, error);
  if (!is_added || !zero)
    return is_added;
  return gsched_tensor_def_start_as_zeros (*gsched_vector_last (&reader->graph->tensors), error);
}

static gboolean
read_view (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  GschedTensorDef *base =
      gsched_graph_def_find_tensor (reader->graph, json_object_get_string_member (object, "view"), error);
  g_auto (GschedValue) offset = { 0 };
  g_auto (GschedValue) shape = { 0 };

  if (base == NULL || !gsched_json_check_keys (object, GSCHED_STRINGS ("view", "offset", "shape"), error) ||
      !gsched_json_require (object, "shape", error) || !gsched_json_get_value (object, "shape", &shape, error) ||
      !gsched_json_get_value (object, "offset", &offset, error))
    return gsched_blame_tensor (error, name);
  return gsched_graph_def_add_view (reader->graph, name, base, &offset, &shape, error) != NULL;
}

/* A view may stand before its base in the file, so this follows the bases down first. */
static gboolean
read_tensor (gpointer data, const char *name, JsonNode *node, GError **error)
{
  Reader *reader = data;
  g_autoptr (GPtrArray) chain = g_ptr_array_new ();

  /* List the tensor and its bases, as far as the graph lacks them. A chain longer than the file has a circle. */
  while (name != NULL && node != NULL && !g_hash_table_contains (reader->graph->tensors_by_name, name))
    {
      JsonObject *object = gsched_json_as_object (node, error);
      const char *base = NULL;

      if (object == NULL || !gsched_json_get_string (object, "view", &base, error))
        return gsched_blame_tensor (error, name);
      if (chain->len == json_object_get_size (reader->tensors))
        return gsched_fail (error, INVALID, "Tensor “%s”: It is a view of itself", name);
      g_ptr_array_add (chain, (char *) name);
      name = base;
      node = base != NULL ? json_object_get_member (reader->tensors, base) : NULL;
    }

  /* Add them, the root first. */
  for (guint i = chain->len; i-- > 0;)
    {
      JsonObject *object = json_object_get_object_member (reader->tensors, chain->pdata[i]);
      gboolean is_added;

      if (json_object_has_member (object, "view"))
        is_added = read_view (reader, chain->pdata[i], object, error);
      else
        is_added = read_root (reader, chain->pdata[i], object, error);
      if (!is_added)
        return FALSE;
    }
  return TRUE;
}

static GPtrArray *
read_tensor_list (const Reader *reader, JsonObject *object, const char *key, GError **error)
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
read_setting (Reader *reader, gboolean is_constant, const char *name, JsonNode *node, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!gsched_json_as_value (node, &value, error))
    return gsched_fail_in (error, "“%s”: ", name);
  return gsched_node_def_set_setting (reader->current, is_constant, name, &value, error);
}

/* {"tensor": NAME} is that tensor's address, even where a number has the same name. */
static gboolean
read_address (const Reader *reader, const char *name, JsonObject *object, GError **error)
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
  Reader *reader = data;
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
read_launch (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) size = { 0 };
  const char *kernel = NULL;

  if (!gsched_json_check_keys (object, NODE_KEYS ("kernel", "args", "size", "params", "constants", "samplers"),
                               error) ||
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
  if (!gsched_json_each_member (object, "params", read_node_param, reader, error))
    return FALSE;
  return gsched_json_each_member (object, "constants", read_node_constant, reader, error);
}

static gboolean
read_copy (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autoptr (GPtrArray) ends = NULL;

  if (!gsched_json_check_keys (object, NODE_KEYS ("copy"), error))
    return FALSE;
  ends = read_tensor_list (reader, object, "copy", error);
  if (ends == NULL)
    return FALSE;
  if (ends->len != 2)
    return gsched_fail (error, INVALID, "A copy takes two tensors, from and to, and %u were given", ends->len);
  reader->current = gsched_graph_def_add_copy (reader->graph, ends->pdata[0], ends->pdata[1], name, error);
  return reader->current != NULL;
}

static gboolean
read_rectangle_copy (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedRectangle) rectangle = { 0 };
  g_autoptr (GPtrArray) ends = NULL;

  if (!gsched_json_check_keys (object, NODE_KEYS ("copy_rectangle", "from_origin", "to_origin", "size"), error))
    return FALSE;
  for (guint i = 0; i < GSCHED_RECTANGLE_N_VALUES; i++)
    if (!gsched_json_get_value (object, gsched_rectangle_get_key (i), &rectangle.values[i], error))
      return FALSE;

  ends = read_tensor_list (reader, object, "copy_rectangle", error);
  if (ends == NULL)
    return FALSE;
  if (ends->len != 2)
    return gsched_fail (error, INVALID, "A copy takes two tensors, from and to, and %u were given", ends->len);
  reader->current =
      gsched_graph_def_add_rectangle_copy (reader->graph, ends->pdata[0], ends->pdata[1], &rectangle, name, error);
  return reader->current != NULL;
}

static gboolean
read_fill (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_auto (GschedValue) value = { 0 };
  const char *target = NULL;
  GschedTensorDef *tensor;

  if (!gsched_json_check_keys (object, NODE_KEYS ("fill", "value"), error) ||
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
read_opaque (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autoptr (GPtrArray) reads = NULL;
  g_autoptr (GPtrArray) writes = NULL;

  if (!gsched_json_check_keys (object, NODE_KEYS ("reads", "writes"), error))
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

static gboolean
read_attribute (gpointer data, const char *name, JsonNode *node, GError **error)
{
  Attributes *attributes = data;
  g_auto (GschedValue) value = { 0 };

  if (!gsched_json_as_value (node, &value, error))
    return gsched_fail_in (error, "“%s”: ", name);
  return gsched_op_set_attribute (attributes->type, &attributes->values, name, &value, error);
}

static gboolean
read_operator (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  g_autofree const char **results = NULL;
  g_autoptr (GPtrArray) args = NULL;
  Attributes attributes = { 0 };
  const char *op = NULL;

  if (!gsched_json_check_keys (object, NODE_KEYS ("op", "args", "results", "attributes"), error) ||
      !gsched_json_get_string (object, "op", &op, error))
    return FALSE;
  attributes.type = gsched_op_find (op, error);
  if (attributes.type == NULL || !gsched_json_require (object, "results", error) ||
      !gsched_json_get_strings (object, "results", &results, error))
    return FALSE;
  args = read_tensor_list (reader, object, "args", error);
  if (args == NULL)
    return FALSE;
  reader->current = NULL;
  if (gsched_json_each_member (object, "attributes", read_attribute, &attributes, error))
    reader->current = gsched_graph_def_add_operator (reader->graph,
                                                     &(GschedOpRequest){
                                                         .type = attributes.type,
                                                         .args = (GschedTensorDef **) args->pdata,
                                                         .n_args = args->len,
                                                         .attributes = &attributes.values,
                                                         .results = results,
                                                         .name = name,
                                                     },
                                                     error);
  gsched_named_values_clear (&attributes.values);
  return reader->current != NULL;
}

static gboolean
read_work (Reader *reader, const char *name, JsonObject *object, GError **error)
{
  static const struct
  {
    const char *key;
    gboolean (*read) (Reader *reader, const char *name, JsonObject *object, GError **error);
  } kinds[] = { { "kernel", read_launch },
                { "copy", read_copy },
                { "fill", read_fill },
                { "op", read_operator },
                { "reads", read_opaque },
                { "writes", read_opaque },
                { "copy_rectangle", read_rectangle_copy } };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (json_object_has_member (object, kinds[i].key))
      return kinds[i].read (reader, name, object, error);

  /* A misspelt key is the likeliest cause, and its error suggests the right one. */
  if (!gsched_json_check_keys (object,
                               NODE_KEYS ("kernel", "copy", "copy_rectangle", "from_origin", "to_origin", "fill", "op",
                                          "reads", "writes", "args", "results", "attributes", "size", "params",
                                          "constants", "samplers", "value"),
                               error))
    return FALSE;
  return gsched_fail (error, INVALID, "It needs one of the keys kernel, copy, fill, op, reads and writes");
}

static gboolean
read_cost (gpointer reader, const char *device, JsonNode *node, GError **error)
{
  double cost_us;

  if (!gsched_json_as_amount (node, &cost_us, error))
    return gsched_fail_in (error, "“cost_us”: ");
  return gsched_node_def_set_cost (((Reader *) reader)->current, device, cost_us, error);
}

static gboolean
read_hints (Reader *reader, JsonObject *object, GError **error)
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

static gboolean
read_node (Reader *reader, JsonNode *node, guint index, GError **error)
{
  g_autoptr (GError) cause = NULL;
  JsonObject *object = gsched_json_as_object (node, &cause);
  const char *name = NULL;

  if (object != NULL && gsched_json_get_string (object, "name", &name, &cause) &&
      read_work (reader, name, object, &cause) && read_hints (reader, object, &cause))
    return TRUE;

  /* Some errors of building name the node already. */
  if (cause != NULL && !g_str_has_prefix (cause->message, "Node “"))
    {
      if (name != NULL)
        g_prefix_error (&cause, "Node “%s”: ", name);
      else
        g_prefix_error (&cause, "Node %u: ", index + 1);
    }
  return gsched_propagate_copy (error, cause);
}

static gboolean
read_graph (Reader *reader, JsonObject *top, GError **error)
{
  JsonArray *nodes = NULL;

  if (!gsched_json_check_keys (top, GSCHED_STRINGS ("gsched", "$schema", "params", "kernels", "tensors", "nodes"),
                               error) ||
      !gsched_json_get_object (top, "tensors", &reader->tensors, error) ||
      !gsched_json_get_array (top, "nodes", &nodes, error) ||
      !gsched_json_each_member (top, "params", read_param, reader, error) ||
      !gsched_json_each_member (top, "tensors", read_tensor, reader, error) ||
      !gsched_json_each_member (top, "kernels", read_kernel, reader, error))
    return FALSE;

  for (guint i = 0; nodes != NULL && i < json_array_get_length (nodes); i++)
    if (g_cancellable_set_error_if_cancelled (reader->cancellable, error) ||
        !read_node (reader, json_array_get_element (nodes, i), i, error))
      return FALSE;
  return TRUE;
}

GschedGraphDef *
gsched_graph_file_read (GBytes *text, GFile *folder, GCancellable *cancellable, GError **error)
{
  g_autoptr (JsonObject) top = gsched_json_parse (text, "gsched", GSCHED_GRAPH_FILE_VERSION, error);
  g_autoptr (GHashTable) kernels =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) gsched_kernel_def_unref);
  g_autoptr (GFile) base = folder != NULL ? g_object_ref (folder) : g_file_new_for_path (".");
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();
  Reader reader = { .graph = graph, .folder = base, .cancellable = cancellable, .kernels = kernels };

  if (top == NULL || !read_graph (&reader, top, error))
    return NULL;
  return g_steal_pointer (&graph);
}
