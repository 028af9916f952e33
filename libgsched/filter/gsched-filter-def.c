/* Loads a filter's graph, and finds its pictures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-def.h"

#include <gio/gio.h>

#include "base/gsched-files.h"
#include "filter/gsched-picture-ops.h"
#include "filter/gsched-shader-graph.h"
#include "graph/gsched-nesting.h"

#define MAX_CHANNELS 4

static gboolean
is_picture (const GschedTensorDef *tensor, gboolean is_model)
{
  const GschedValue *shape = &tensor->shape;

  if (!gsched_is_picture_dtype (tensor->dtype->name))
    return FALSE;
  if (shape->len == 3 && !is_model)
    return shape->data[2].expression != NULL ||
           (shape->data[2].number.i > 0 && shape->data[2].number.i <= MAX_CHANNELS);
  return shape->len >= 2 && shape->len <= 4;
}

static gboolean
is_port (const GschedTensorDef *tensor, GschedRole role)
{
  return tensor->role == role && tensor->base == NULL;
}

static gboolean
find_pictures (GschedFilterDef *self, GError **error)
{
  guint n_results = 0;

  GSCHED_EACH (each, &self->graph->def->tensors)
    {
      const GschedTensorDef *tensor = *each;

      if (is_port (tensor, GSCHED_ROLE_INPUT) && is_picture (tensor, self->is_model) && self->picture == NULL)
        self->picture = tensor;
      if (is_port (tensor, GSCHED_ROLE_OUTPUT) && is_picture (tensor, self->is_model))
        {
          self->result = tensor;
          n_results++;
        }
    }

  if (self->picture == NULL)
    return gsched_fail (error, INVALID,
                        "A filter needs an input that is a picture: u8, u16, f16 or f32 in the shape [h, w, channels]");
  if (n_results != 1)
    return gsched_fail (error, INVALID, "A filter needs one output that is a picture, and this has %u", n_results);
  self->is_model |= self->picture->shape.len == 4;
  return TRUE;
}

/* Takes over @graph, which may be NULL after an error. */
static GschedFilterDef *
def_new_take (GschedGraph *graph, gboolean is_model, GError **error)
{
  g_autoptr (GschedFilterDef) self = NULL;

  if (graph == NULL)
    return NULL;

  self = gsched_refcounted_new (GschedFilterDef);
  self->graph = graph;
  self->is_model = is_model;
  self->files = g_ptr_array_new_with_free_func (g_object_unref);
  return find_pictures (self, error) ? g_steal_pointer (&self) : NULL;
}

static void
def_clear (gpointer data)
{
  GschedFilterDef *self = data;

  g_object_unref (self->graph);
  g_ptr_array_unref (self->files);
}

GschedFilterDef *
gsched_filter_def_ref (GschedFilterDef *def)
{
  return gsched_refcounted_ref (def);
}

void
gsched_filter_def_unref (GschedFilterDef *def)
{
  gsched_refcounted_unref (def, def_clear);
}

static void
list_files (GschedFilterDef *self, GFile *file)
{
  g_ptr_array_add (self->files, g_object_ref (file));
  GSCHED_EACH (node, &self->graph->def->nodes)
    if ((*node)->kernel != NULL && (*node)->kernel->files != NULL)
      g_ptr_array_extend (self->files, (*node)->kernel->files, (GCopyFunc) (GCallback) g_object_ref, NULL);
}

GschedFilterDef *
gsched_filter_def_load (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autofree char *name = g_file_get_basename (file);
  g_autofree char *folded = g_ascii_strdown (name != NULL ? name : "", -1);
  gboolean is_model = g_str_has_suffix (folded, ".onnx");
  GschedFilterDef *self;
  GschedGraph *graph;

  if (is_model || g_str_has_suffix (folded, ".json"))
    graph = gsched_graph_new_from_file (file, cancellable, error);
  else
    graph = gsched_graph_load_shader (file, g_str_has_suffix (folded, ".spv"), cancellable, error);
  if (graph == NULL)
    return NULL;

  self = def_new_take (graph, is_model, error);
  if (self == NULL)
    gsched_fail_in_file (file, error);
  else
    list_files (self, file);
  return self;
}

GschedFilterDef *
gsched_filter_def_new_from_graph (GschedGraph *graph, GError **error)
{
  if (graph->def->open_block != NULL)
    return gsched_fail_null (error, INVALID, "“%s” has not been ended", graph->def->open_block->name);
  return def_new_take (gsched_graph_new_take (gsched_graph_def_copy (graph->def)), FALSE, error);
}

/* These cannot fail, since all their parts are known. */
static GschedFilterDef *
def_new_of_operator (const char *dtype, gint64 channels, const char *op, const char *const *attributes)
{
  g_autofree char *n_channels = g_strdup_printf ("%" G_GINT64_FORMAT, channels);
  GschedGraph *graph = gsched_graph_new ();
  GschedTensor *picture =
      gsched_graph_add_input (graph, "picture", dtype, (const char *[]){ "h", "w", n_channels, NULL }, NULL);
  GschedFilterDef *self;

  gsched_graph_expose (graph, "result", gsched_graph_apply (graph, op, &picture, 1, attributes, NULL), NULL);
  self = def_new_take (graph, FALSE, NULL);
  gsched_assert (self != NULL);
  return self;
}

GschedFilterDef *
gsched_filter_def_new_identity (void)
{
  return def_new_of_operator ("u8", MAX_CHANNELS, "Identity", NULL);
}

GschedFilterDef *
gsched_filter_def_new_resize (const char *dtype, gint64 channels, gint64 width, gint64 height)
{
  g_autofree char *sizes =
      g_strdup_printf ("sizes=%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT, height, width, channels);

  return def_new_of_operator (dtype, channels, "Resize",
                              (const char *[]){ sizes, "mode=linear", "antialias=1", "exclude_outside=1", NULL });
}

gboolean
gsched_graph_def_has_float_param (const GschedGraphDef *graph, const char *name)
{
  const GschedValue *value = gsched_named_values_find (&graph->params, name);

  if (value == NULL || value->len != 1 || value->data->expression != NULL)
    return FALSE;
  return value->data->number.kind == GSCHED_NUMBER_FLOAT;
}

gboolean
gsched_filter_def_is_further_input (const GschedFilterDef *def, const GschedTensorDef *tensor)
{
  return is_port (tensor, GSCHED_ROLE_INPUT) && tensor != def->picture;
}

gboolean
gsched_filter_def_is_further_picture (const GschedFilterDef *def, const GschedTensorDef *tensor)
{
  if (def->is_model || !gsched_filter_def_is_further_input (def, tensor) || !is_picture (tensor, FALSE))
    return FALSE;

  for (guint axis = 0; axis < 2; axis++)
    {
      const char *length = tensor->shape.data[axis].expression;

      if (length == NULL || g_strcmp0 (length, def->picture->shape.data[axis].expression) != 0)
        return FALSE;
    }
  return tensor->shape.len <= 3;
}
