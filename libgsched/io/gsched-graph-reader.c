/* Builds a graph from a graph file, and reads its tensors and kernels.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-file.h"

#include <gio/gio.h>

#include "base/gsched-files.h"
#include "io/gsched-graph-reader.h"
#include "io/gsched-npy.h"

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
read_kernel_options (const GschedGraphReader *reader,
                     JsonObject *object,
                     GschedKernelOptionsDef *options,
                     GError **error)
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
    return gsched_fail (error, INVALID, "“subgroup_size”: No subgroup has %" PRIu64 " invocations", subgroup_size);

  options->subgroup_size = subgroup_size;
  options->defines = g_strv_builder_end (defines);
  options->entry_point = g_strdup (entry_point);
  for (gsize i = 0; folders[i] != NULL; i++)
    {
      g_autoptr (GFile) folder = gsched_file_resolve (reader->folder, folders[i]);

      gsched_kernel_options_def_add_folder (options, folder);
    }
  return TRUE;
}

static gboolean
read_kernel (gpointer data, const char *name, JsonNode *node, GError **error)
{
  GschedGraphReader *reader = data;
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
    file = gsched_file_resolve (reader->folder, glsl != NULL ? glsl : spirv);
  if (file != NULL)
    kernel = gsched_kernel_def_load (name, file, spirv != NULL, &options, reader->cancellable, error);
  else
    kernel = gsched_kernel_def_new_from_glsl (name, source, &options, reader->folder, error);
  if (kernel != NULL)
    g_hash_table_insert (reader->kernels, (char *) name, kernel);
  return kernel != NULL;
}

static gboolean
read_constant (GschedGraphReader *reader,
               const char *name,
               JsonObject *object,
               const char *dtype,
               const GschedValue *shape,
               GError **error)
{
  g_auto (GschedArray) array = { 0 };
  g_autoptr (GFile) file = NULL;
  const char *path = NULL;

  if (!gsched_json_require (object, "file", error) || !gsched_json_get_string (object, "file", &path, error))
    return gsched_blame_tensor (error, name);

  file = gsched_file_resolve (reader->folder, path);
  if (!gsched_npy_load (file, dtype, &array, reader->cancellable, error))
    return gsched_blame_tensor (error, name);
  return gsched_graph_def_add_constant (reader->graph, name, &array,
                                        json_object_has_member (object, "shape") ? shape : NULL, error) != NULL;
}

static gboolean
read_variable (GschedGraphReader *reader,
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
read_root (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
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
read_view (GschedGraphReader *reader, const char *name, JsonObject *object, GError **error)
{
  GschedTensorDef *base =
      gsched_graph_def_find_tensor (reader->graph, json_object_get_string_member (object, "view"), error);
  g_auto (GschedValue) offset = { 0 };
  g_auto (GschedValue) shape = { 0 };
  gboolean is_whole = FALSE;
  GschedTensorDef *view;

  if (base == NULL || !gsched_json_check_keys (object, GSCHED_STRINGS ("view", "offset", "shape", "whole"), error) ||
      !gsched_json_require (object, "shape", error) || !gsched_json_get_value (object, "shape", &shape, error) ||
      !gsched_json_get_value (object, "offset", &offset, error) ||
      !gsched_json_get_boolean (object, "whole", &is_whole, error))
    return gsched_blame_tensor (error, name);
  if (is_whole && (offset.len > 0 || shape.len != base->shape.len))
    return gsched_fail (error, INVALID, "Tensor “%s”: A whole view has no offset, and as many dimensions as “%s”", name,
                        base->name);

  view = gsched_graph_def_add_view (reader->graph, name, base, &offset, &shape, error);
  if (view == NULL)
    return FALSE;
  view->is_port = is_whole;
  return TRUE;
}

/* A view may stand before its base in the file, so this follows the bases down first. */
static gboolean
read_tensor (gpointer data, const char *name, JsonNode *node, GError **error)
{
  GschedGraphReader *reader = data;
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

static gboolean
read_graph (GschedGraphReader *reader, JsonObject *top, GError **error)
{
  JsonArray *nodes = NULL;

  if (!gsched_json_check_keys (top, GSCHED_STRINGS ("gsched", "$schema", "params", "kernels", "tensors", "nodes"),
                               error) ||
      !gsched_json_get_object (top, "tensors", &reader->tensors, error) ||
      !gsched_json_get_array (top, "nodes", &nodes, error) || !gsched_read_params (reader->graph, top, error) ||
      !gsched_json_each_member (top, "tensors", read_tensor, reader, error) ||
      !gsched_json_each_member (top, "kernels", read_kernel, reader, error))
    return FALSE;

  return gsched_read_nodes (reader, nodes, error);
}

GschedGraphDef *
gsched_graph_file_read (GBytes *text, GFile *folder, GCancellable *cancellable, GError **error)
{
  g_autoptr (JsonObject) top = gsched_json_parse (text, "gsched", GSCHED_GRAPH_FILE_VERSION, error);
  g_autoptr (GHashTable) kernels =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) gsched_kernel_def_unref);
  g_autoptr (GFile) base = folder != NULL ? g_object_ref (folder) : g_file_new_for_path (".");
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();
  GschedGraphReader reader = { .graph = graph, .folder = base, .cancellable = cancellable, .kernels = kernels };

  if (top == NULL || !read_graph (&reader, top, error))
    return NULL;
  return g_steal_pointer (&graph);
}
