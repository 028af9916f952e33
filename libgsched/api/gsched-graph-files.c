/* Loads and saves graphs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-buffer-private.h"
#include "api/gsched-graph-private.h"
#include "api/gsched-options-private.h"
#include "base/gsched-async.h"
#include "base/gsched-files.h"
#include "io/gsched-graph-file.h"
#include "io/onnx/gsched-onnx.h"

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
  return gsched_graph_new_take (gsched_graph_file_read (text, folder, NULL, error));
}

/**
 * gsched_graph_new_from_file:
 * @file: a graph file, or a model whose name ends in `.onnx`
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
  g_autofree char *uri = NULL;
  GschedGraph *self;

  g_return_val_if_fail (G_IS_FILE (file), NULL);

  uri = g_file_get_uri (file);
  if (strrchr (uri, '.') != NULL && g_ascii_strcasecmp (strrchr (uri, '.'), ".onnx") == 0)
    return gsched_graph_new_from_onnx (file, NULL, cancellable, error);
  text = gsched_file_load (file, GSCHED_MAX_JSON_BYTES, cancellable, error);
  if (text == NULL)
    return NULL;

  folder = g_file_get_parent (file);
  self = gsched_graph_new_take (gsched_graph_file_read (text, folder, cancellable, error));
  if (self == NULL)
    gsched_fail_in_file (file, error);
  return self;
}

typedef struct
{
  GFile *file;
  GschedPlanOptions *options; /* NULL unless the file is known to be a model */
} Source;

static void
source_free (gpointer data)
{
  g_autofree Source *source = data;

  g_object_unref (source->file);
  g_clear_object (&source->options);
}

static gpointer
load_in_thread (gpointer none, gpointer data, GCancellable *cancellable, GError **error)
{
  const Source *source = data;

  if (source->options != NULL)
    return gsched_graph_new_from_onnx (source->file, source->options, cancellable, error);
  return gsched_graph_new_from_file (source->file, cancellable, error);
}

static const GschedAsyncClass loading = {
  .work = load_in_thread,
  .free_data = source_free,
  .free_result = g_object_unref,
};

static void
start_loading (Source source, gpointer tag, GCancellable *cancellable, GAsyncReadyCallback callback, gpointer user_data)
{
  g_autoptr (GTask) task = g_task_new (NULL, cancellable, callback, user_data);

  g_task_set_source_tag (task, tag);
  gsched_async_run_in_thread (task, &loading, g_memdup2 (&source, sizeof source));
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
  g_return_if_fail (G_IS_FILE (file));

  start_loading ((Source){ .file = g_file_dup (file) }, gsched_graph_new_from_file_async, cancellable, callback,
                 user_data);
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

static gboolean
read_elements (gpointer buffer, GschedValue *value, GCancellable *cancellable, GError **error)
{
  return gsched_buffer_read_value (buffer, value, cancellable, error);
}

/**
 * gsched_graph_new_from_onnx:
 * @file: an ONNX model
 * @options: (nullable): the inputs and dimensions that it will be compiled for
 * @cancellable: (nullable): ends the reading
 * @error: return location for an error
 *
 * Reads a model as a graph of standard operators. [func@list_operators] lists them.
 *
 * Few models need @options. An input whose values decide a shape becomes a constant, with the values
 * that @options gives it. Named dimensions keep their names, unless the model computes with them in a way
 * that needs numbers. The same options can then be given to [method@Context.compile].
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new_from_onnx (GFile *file, GschedPlanOptions *options, GCancellable *cancellable, GError **error)
{
  g_autoptr (GschedPlanOptions) own = NULL;
  GschedOnnxOptions given = { .read_elements = read_elements };
  GschedGraphDef *def;

  g_return_val_if_fail (G_IS_FILE (file) && (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)), NULL);

  /* Waiting for an input may run callbacks, which may change @options. */
  own = gsched_plan_options_copy (options);
  given.dimensions = own->dimensions;
  GSCHED_EACH (input, &own->inputs)
    gsched_vector_push (&given.inputs,
                        (GschedOnnxInput){ .name = input->name, .type = &input->buffer->type, .data = input->buffer });
  def = gsched_onnx_load (file, &given, cancellable, error);
  gsched_vector_clear (&given.inputs);
  return gsched_graph_new_take (def);
}

/**
 * gsched_graph_new_from_onnx_async:
 * @file: an ONNX model
 * @options: (nullable): the inputs and dimensions that it will be compiled for
 * @cancellable: (nullable): ends the reading
 * @callback: (scope async): called when the graph is ready
 * @user_data: data for @callback
 *
 * Does [ctor@Graph.new_from_onnx] on a helper thread.
 */
void
gsched_graph_new_from_onnx_async (GFile *file,
                                  GschedPlanOptions *options,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data)
{
  g_return_if_fail (G_IS_FILE (file) && (options == NULL || GSCHED_IS_PLAN_OPTIONS (options)));

  start_loading ((Source){ .file = g_file_dup (file), .options = gsched_plan_options_copy (options) },
                 gsched_graph_new_from_onnx_async, cancellable, callback, user_data);
}

/**
 * gsched_graph_new_from_onnx_finish:
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [func@Graph.new_from_onnx_async].
 *
 * Returns: (transfer full): the graph
 */
GschedGraph *
gsched_graph_new_from_onnx_finish (GAsyncResult *result, GError **error)
{
  return gsched_graph_new_from_file_finish (result, error);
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

  return gsched_graph_file_write (self->def, file, GSCHED_SAVE_GLSL, cancellable, error);
}

/**
 * gsched_graph_save_compiled:
 * @self: a graph
 * @file: the graph file to write
 * @cancellable: (nullable): ends the writing
 * @error: return location for an error
 *
 * Saves the graph as [method@Gsched.Graph.save] does, but with every shader as SPIR-V. Loading that compiles no GLSL,
 * so a build of gsched without a compiler can do it.
 *
 * Returns: whether it was saved
 *
 * Since: 0.2
 */
gboolean
gsched_graph_save_compiled (GschedGraph *self, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_GRAPH (self) && G_IS_FILE (file), FALSE);

  return gsched_graph_file_write (self->def, file, GSCHED_SAVE_SPIRV, cancellable, error);
}
