/* Loads and saves graphs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-files.h"
#include "io/gsched-graph-file.h"

#include <string.h>

/**
 * gsched_graph_new_from_json:
 * @json: the text of a graph file
 * @folder: (nullable): what its paths are relative to; %NULL is the current folder
 * @error: return location for an error
 *
 * Reads a graph from text, and compiles its shaders.
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new_from_json (const char *json, GFile *folder, GError **error)
{
  g_autoptr (GBytes) text = NULL;

  g_return_val_if_fail (json != NULL && (folder == NULL || G_IS_FILE (folder)), NULL);

  text = g_bytes_new_static (json, strlen (json));
  return gsched_graph_file_read (text, folder, NULL, error);
}

/**
 * gsched_graph_new_from_file:
 * @file: a graph file
 * @cancellable: (nullable): ends the reading
 * @error: return location for an error
 *
 * Reads a graph from a file, and compiles its shaders.
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new_from_file (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFile) folder = NULL;
  g_autoptr (GBytes) text = NULL;
  GschedGraph *self;

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  text = gsched_file_load (file, cancellable, error);
  if (text == NULL)
    return NULL;

  folder = g_file_get_parent (file);
  self = gsched_graph_file_read (text, folder, cancellable, error);
  if (self == NULL)
    gsched_file_blame (file, error);
  return self;
}

static void
load_in_thread (GTask *task, gpointer object, gpointer file, GCancellable *cancellable)
{
  GError *error = NULL;
  GschedGraph *self = gsched_graph_new_from_file (file, cancellable, &error);

  if (self != NULL)
    g_task_return_pointer (task, self, g_object_unref);
  else
    g_task_return_error (task, error);
}

/**
 * gsched_graph_new_from_file_async:
 * @file: a graph file
 * @cancellable: (nullable): ends the reading
 * @callback: (scope async): called when the graph is ready
 * @user_data: data for @callback
 *
 * Does [ctor@Gsched.Graph.new_from_file] on a helper thread.
 */
void
gsched_graph_new_from_file_async (GFile *file,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data)
{
  g_autoptr (GTask) task = NULL;

  g_return_if_fail (G_IS_FILE (file));

  task = g_task_new (NULL, cancellable, callback, user_data);
  g_task_set_source_tag (task, gsched_graph_new_from_file_async);
  g_task_set_task_data (task, g_file_dup (file), g_object_unref);
  g_task_run_in_thread (task, load_in_thread);
}

/**
 * gsched_graph_new_from_file_finish:
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [func@Gsched.Graph.new_from_file_async].
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new_from_file_finish (GAsyncResult *result, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, NULL), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * gsched_graph_save:
 * @self: a graph
 * @file: the graph file to write
 * @cancellable: (nullable): ends the writing
 * @error: return location for an error
 *
 * Saves the graph. An earlier file is replaced whole or not at all.
 *
 * GLSL goes into the file. SPIR-V and constants go into files beside it, whose names start with its
 * name. C functions and callbacks cannot be saved: an operation that has no shader becomes an opaque
 * one on the CPU.
 *
 * Returns: whether it was saved
 */
gboolean
gsched_graph_save (GschedGraph *self, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && G_IS_FILE (file), FALSE);

  return gsched_graph_file_write (self, file, cancellable, error);
}
