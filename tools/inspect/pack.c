/* The pack command. It saves a graph with its shaders as SPIR-V into a folder, and lists the files for
 * glib-compile-resources. Their names depend on their contents, so a build system is told only of the list.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <errno.h>

#define LIST_SUFFIX ".xml"

static gboolean
check_arguments (const Arguments *arguments, GError **error)
{
  const char *prefix = arguments->resource_prefix;

  if (arguments->resource_list == NULL || !g_str_has_suffix (arguments->resource_list, LIST_SUFFIX))
    return usage_error (error, "pack needs --output, with a file whose name ends in " LIST_SUFFIX);
  if (prefix != NULL && (prefix[0] != '/' || !g_utf8_validate (prefix, -1, NULL)))
    return usage_error (error, "--prefix takes a path in UTF-8 that starts with “/”");
  return check_folder (arguments->resource_list, error);
}

/* For "glow.gresource.xml" it is "glow.gresource.files". Returns its absolute path, which holds in any folder that the
 * list is read from. */
static char *
make_folder (const char *list, GError **error)
{
  g_autofree char *stem = g_strndup (list, strlen (list) - strlen (LIST_SUFFIX));
  g_autofree char *relative = g_strconcat (stem, ".files", NULL);
  g_autofree char *folder = g_canonicalize_filename (relative, NULL);

  if (g_mkdir_with_parents (folder, 0777) != 0)
    {
      int cause = errno;

      g_set_error (error, G_IO_ERROR, g_io_error_from_errno (cause), "%s: %s", relative, g_strerror (cause));
      return NULL;
    }
  return g_steal_pointer (&folder);
}

/* Adds the file that each member of @items names under @key, if it does. */
static void
add_side_files (GPtrArray *names, JsonObject *items, const char *key)
{
  g_autoptr (GList) values = json_object_get_values (items);

  for (const GList *value = values; value != NULL; value = value->next)
    {
      const char *name = json_object_get_string_member_with_default (json_node_get_object (value->data), key, NULL);

      /* Equal contents share a file. */
      if (name != NULL && !g_ptr_array_find_with_equal_func (names, name, g_str_equal, NULL))
        g_ptr_array_add (names, g_strdup (name));
    }
}

/* The names of a saved graph file and of those that it refers to. The folder may also hold files of earlier builds. */
static GPtrArray *
list_files (const char *path, GError **error)
{
  g_autoptr (JsonObject) graph = NULL;
  g_autofree char *text = NULL;
  GPtrArray *names;

  if (!g_file_get_contents (path, &text, NULL, error))
    return NULL;
  graph = parse_object (text, error);
  if (graph == NULL)
    return NULL;

  names = g_ptr_array_new_with_free_func (g_free);
  g_ptr_array_add (names, g_path_get_basename (path));
  add_side_files (names, json_object_get_object_member (graph, "kernels"), "spirv");
  add_side_files (names, json_object_get_object_member (graph, "tensors"), "file");
  return names;
}

static gboolean
save_list (const Arguments *arguments, const char *folder, const GPtrArray *names, GError **error)
{
  g_autofree char *head =
      g_markup_printf_escaped ("<gresources>\n  <gresource prefix=\"%s\">\n",
                               arguments->resource_prefix != NULL ? arguments->resource_prefix : "/");
  g_autoptr (GString) xml = g_string_new (head);

  for (guint i = 0; i < names->len; i++)
    {
      const char *name = names->pdata[i];
      g_autofree char *line = g_markup_printf_escaped ("    <file alias=\"%s\">%s/%s</file>\n", name, folder, name);

      g_string_append (xml, line);
    }
  g_string_append (xml, "  </gresource>\n</gresources>\n");
  return save_text (arguments->resource_list, xml->str, error);
}

/* A model becomes a graph file, which under the model's name would be read as ONNX. */
static char *
name_packed_graph (const char *source)
{
  g_autofree char *name = g_path_get_basename (source);

  if (names_model (name))
    return g_strconcat (name, ".json", NULL);
  return g_steal_pointer (&name);
}

static gboolean
pack (GschedGraph *graph, const Arguments *arguments, const char *folder, GError **error)
{
  g_autofree char *name = name_packed_graph (arguments->operand);
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GFile) source = g_file_new_for_path (arguments->operand);
  g_autoptr (GPtrArray) names = NULL;

  if (!g_utf8_validate (path, -1, NULL))
    return usage_error (error, "glib-compile-resources needs paths in UTF-8");
  if (g_file_equal (file, source))
    return usage_error (error, "The packed graph would take the place of %s", arguments->operand);
  if (!gsched_graph_save_compiled (graph, file, interruption, error))
    return FALSE;
  names = list_files (path, error);
  if (names == NULL)
    return FALSE;
  return save_list (arguments, folder, names, error);
}

gboolean
command_pack (const Arguments *arguments, GError **error)
{
  g_autoptr (GFile) source = g_file_new_for_path (arguments->operand);
  g_autoptr (GschedGraph) graph = NULL;
  g_autofree char *folder = NULL;

  if (!check_arguments (arguments, error))
    return FALSE;
  graph = gsched_graph_new_from_file (source, interruption, error);
  if (graph == NULL)
    return FALSE;
  folder = make_folder (arguments->resource_list, error);
  if (folder == NULL)
    return FALSE;
  return pack (graph, arguments, folder, error);
}
