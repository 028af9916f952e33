/* Loads a model, and fixes as little as it can of what the caller may want to change afterwards.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-builder.h"

#include <gio/gio.h>

#include "base/gsched-files.h"

/* All attempts together may add this many nodes for each of the model's own, and this many more. */
#define NODES_PER_NODE 32
#define SPARE_NODES 65536

/* Makes @attempt anew. The result is NULL if that has an error. */
static GschedGraphDef *
build (GschedOnnxBuilder *attempt)
{
  g_autoptr (GschedGraphDef) graph = gsched_graph_def_new ();

  g_clear_error (&attempt->error);
  attempt->graph = graph;
  attempt->has_names = FALSE;
  attempt->wants_numbers = FALSE;
  attempt->setting = NULL;
  gsched_onnx_build (attempt);
  attempt->graph = NULL;
  if (attempt->error != NULL)
    return NULL;

  attempt->wants_numbers |= graph->algebra != NULL && gsched_algebra_has_guessed (graph->algebra);
  return g_steal_pointer (&graph);
}

static void
report (GschedOnnxBuilder *attempt, GError **error)
{
  g_autoptr (GError) cause = g_steal_pointer (&attempt->error);

  if (attempt->has_names && g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED))
    g_set_error (error, cause->domain, cause->code,
                 _ ("%s. Perhaps the model needs values for its named dimensions as it is loaded"), cause->message);
  else
    gsched_propagate_copy (error, cause);
}

static guint64
measure (const GschedOnnxModel *model)
{
  guint64 size = 0;

  GSCHED_EACH (node, &model->nodes)
    size += gsched_onnx_node_get_size (*node);
  return size;
}

static GschedGraphDef *
build_best (const GschedOnnxModel *model, GschedOnnxFile *file, const GschedOnnxOptions *options, GError **error)
{
  guint64 n_nodes_left = SPARE_NODES + NODES_PER_NODE * measure (model);
  GschedOnnxBuilder attempt = { .model = model, .file = file, .options = options, .n_nodes_left = &n_nodes_left };

  /* A graph with named dimensions serves every size, so try that first. */
  GschedGraphDef *graph = build (&attempt);

  /* The model may compute with its dimensions in a way that needs their numbers. */
  attempt.fixes_dimensions = TRUE;
  if (attempt.has_names && (graph == NULL || attempt.wants_numbers) && n_nodes_left > 0)
    {
      g_clear_pointer (&graph, gsched_graph_def_free);
      graph = build (&attempt);
    }

  /* An input such as a sample rate may choose between branches that do not both fit the other inputs. */
  while (graph == NULL && attempt.setting != NULL && n_nodes_left > 0)
    {
      gsched_onnx_value_decide (attempt.setting);
      graph = build (&attempt);
    }
  if (graph == NULL)
    report (&attempt, error);
  return graph;
}

/* Takes over @bytes. */
static GschedGraphDef *
read_model (GFile *source, GBytes *bytes, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error)
{
  g_auto (GschedOnnxFile) file = { 0 };
  g_auto (GschedOnnxModel) model = { 0 };
  gsize size;
  g_autofree guint8 *data = g_bytes_unref_to_data (bytes, &size);
  g_autofree char *name = g_file_get_parse_name (source);
  GschedGraphDef *graph;

  gsched_onnx_file_init (&file, source, cancellable);
  if (!gsched_onnx_file_parse (&file, data, size, error))
    return NULL;
  g_clear_pointer (&data, g_free);
  if (!gsched_onnx_model_read (&model, &file, error))
    return NULL;

  graph = build_best (&model, &file, options, error);
  if (graph != NULL && model.newest_opset > GSCHED_ONNX_LAST_OPSET)
    g_warning ("%s: Its opset is %" G_GINT64_FORMAT ", and its operators are read as those of opset %d", name,
               model.newest_opset, GSCHED_ONNX_LAST_OPSET);
  return graph;
}

GschedGraphDef *
gsched_onnx_load (GFile *file, const GschedOnnxOptions *options, GCancellable *cancellable, GError **error)
{
  GBytes *bytes = gsched_file_load (file, G_MAXINT32, cancellable, error);
  GschedGraphDef *graph;

  if (bytes == NULL)
    return NULL;
  graph = read_model (file, bytes, options, cancellable, error);
  if (graph == NULL)
    gsched_fail_in_file (file, error);
  return graph;
}
