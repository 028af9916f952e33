/* The object of a filter: its state, its lifetime, and the snapshots that are rendered.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

#include "api/gsched-context.h"
#include "filter/gsched-parameter-private.h"

/**
 * GschedFilter:
 *
 * A shader, a graph or a model that makes a picture of a picture, at whatever size comes.
 *
 * A picture is a [class@Gsched.Buffer] of `u8`, `u16`, `f16` or `f32` in the shape [h, w, 1 to 4]. A result is always
 * `u8` RGBA. Alpha is not premultiplied.
 *
 * ```c
 * g_autoptr (GschedFilter) filter = gsched_filter_new_from_file (context, file, NULL, &error);
 *
 * g_signal_connect (filter, "notify::result", G_CALLBACK (show_frame), window);
 * gsched_filter_set_preview_size (filter, 1280, 720);
 * gsched_filter_set_source (filter, photo);
 * ```
 *
 * With a [property@Gsched.Filter:source], each change renders a preview off the main thread, and the latest change
 * wins. [method@Gsched.Filter.export_async] renders the source at its full size, and [method@Gsched.Filter.apply]
 * serves a stream of frames.
 *
 * A filter belongs to the main context that was the thread's default when it was made. Any thread may set its
 * parameters and inputs, and use it for a stream.
 *
 * Since: 0.2
 */

typedef enum
{
  PROP_CONTEXT = 1,
  PROP_PARAMETERS,
  PROP_SOURCE,
  PROP_RESULT,
  PROP_BUSY,
  PROP_ERROR,
  PROP_EXPORT_PROGRESS,
  PROP_WATCH,
} Property;

G_STATIC_ASSERT (PROP_WATCH < GSCHED_FILTER_FIRST_SETTING);

static guint changed_signal;

G_DEFINE_FINAL_TYPE (GschedFilter, gsched_filter, G_TYPE_OBJECT)

/* Properties */

static void
gsched_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedFilter *self = GSCHED_FILTER (object);

  switch ((Property) id)
    {
    case PROP_CONTEXT:
      g_value_set_object (value, self->context);
      break;
    case PROP_PARAMETERS:
      g_value_set_object (value, self->parameters);
      break;
    case PROP_SOURCE:
      g_value_set_object (value, self->preview.source);
      break;
    case PROP_RESULT:
      g_value_set_object (value, self->preview.result);
      break;
    case PROP_BUSY:
      g_value_set_boolean (value, gsched_filter_get_busy (self));
      break;
    case PROP_ERROR:
      g_value_set_boxed (value, gsched_filter_get_error (self));
      break;
    case PROP_EXPORT_PROGRESS:
      g_value_set_double (value, self->export_progress);
      break;
    case PROP_WATCH:
      g_value_set_boolean (value, self->is_watching);
      break;
    default:
      if (!gsched_filter_get_setting (self, id, value))
        G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_filter_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GschedFilter *self = GSCHED_FILTER (object);

  if (id == PROP_CONTEXT)
    self->context = g_value_dup_object (value);
  else if (id == PROP_SOURCE)
    gsched_filter_set_source (self, g_value_get_object (value));
  else if (id == PROP_WATCH)
    gsched_filter_set_watch (self, g_value_get_boolean (value));
  else if (gsched_filter_set_setting (self, id, value))
    gsched_filter_emit_changed (self);
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

/* Lifetime */

static void
gsched_filter_init (GschedFilter *self)
{
  self->main_context = g_main_context_ref_thread_default ();
  self->parameters = g_list_store_new (GSCHED_TYPE_PARAMETER);
  self->def = gsched_filter_def_new_identity ();
  self->settings = GSCHED_DEFAULT_FILTER_SETTINGS;
  self->own_parameters = g_ptr_array_new_with_free_func (g_object_unref);
  self->inputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_object_unref);
  self->stream = gsched_renderer_new ();
  gsched_filter_init_preview (self);
}

static void
gsched_filter_constructed (GObject *object)
{
  GschedFilter *self = GSCHED_FILTER (object);

  G_OBJECT_CLASS (gsched_filter_parent_class)->constructed (object);

  /* A context that names no device cannot fail to be made. */
  if (self->context == NULL)
    self->context = gsched_context_new (NULL);
}

static void
gsched_filter_dispose (GObject *object)
{
  GschedFilter *self = GSCHED_FILTER (object);

  gsched_filter_stop_watching (self);
  gsched_filter_stop_preview (self);
  G_OBJECT_CLASS (gsched_filter_parent_class)->dispose (object);
}

static void
gsched_filter_finalize (GObject *object)
{
  GschedFilter *self = GSCHED_FILTER (object);

  gsched_renderer_free (self->preview.renderer);
  g_source_unref (self->preview.wake_up);
  g_clear_error (&self->preview.error);
  gsched_renderer_free (self->stream);
  g_hash_table_unref (self->inputs);
  g_ptr_array_unref (self->own_parameters);
  g_clear_pointer (&self->def, gsched_filter_def_unref);
  g_clear_error (&self->load_error);
  g_object_unref (self->parameters);
  g_clear_pointer (&self->parts, g_ptr_array_unref);
  g_main_context_unref (self->main_context);
  g_clear_object (&self->context);
  G_OBJECT_CLASS (gsched_filter_parent_class)->finalize (object);
}

static void
install_state_properties (GObjectClass *object_class)
{
  const GParamFlags readable = G_PARAM_READABLE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS;
  const GParamFlags writable = readable | G_PARAM_WRITABLE;

  /**
   * GschedFilter:context:
   *
   * Where it runs, and what its pictures must belong to. Without one it makes its own.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_CONTEXT,
      g_param_spec_object ("context", NULL, NULL, GSCHED_TYPE_CONTEXT, writable | G_PARAM_CONSTRUCT_ONLY));

  /**
   * GschedFilter:parameters:
   *
   * Its [class@Gsched.Parameter]s. One that keeps its name through a reload keeps its object.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_PARAMETERS,
                                   g_param_spec_object ("parameters", NULL, NULL, G_TYPE_LIST_MODEL, readable));

  /**
   * GschedFilter:source:
   *
   * The picture to preview and to export. Writing to that buffer counts as a change.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_SOURCE,
                                   g_param_spec_object ("source", NULL, NULL, GSCHED_TYPE_BUFFER, writable));

  /**
   * GschedFilter:result:
   *
   * The newest finished preview. Each is a buffer of its own, which the filter never writes again.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_RESULT,
                                   g_param_spec_object ("result", NULL, NULL, GSCHED_TYPE_BUFFER, readable));

  /**
   * GschedFilter:busy:
   *
   * Whether the preview is behind the latest change.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_BUSY, g_param_spec_boolean ("busy", NULL, NULL, FALSE, readable));

  /**
   * GschedFilter:error:
   *
   * Why the last reload or the last preview has failed. The result is then still the last good one.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_ERROR,
                                   g_param_spec_boxed ("error", NULL, NULL, G_TYPE_ERROR, readable));

  /**
   * GschedFilter:export-progress:
   *
   * The share of the last export that is done.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_EXPORT_PROGRESS,
                                   g_param_spec_double ("export-progress", NULL, NULL, 0, 1, 0, readable));

  /**
   * GschedFilter:watch:
   *
   * Whether it is loaded again when its file, or a shader or an include of that, is saved. If that fails it keeps what
   * it has, and sets [property@Gsched.Filter:error]. A chain passes this on to its parts.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_WATCH,
                                   g_param_spec_boolean ("watch", NULL, NULL, FALSE, writable));
}

static void
gsched_filter_class_init (GschedFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gsched_filter_get_property;
  object_class->set_property = gsched_filter_set_property;
  object_class->constructed = gsched_filter_constructed;
  object_class->dispose = gsched_filter_dispose;
  object_class->finalize = gsched_filter_finalize;

  install_state_properties (object_class);
  gsched_filter_install_settings (object_class);

  /**
   * GschedFilter::changed:
   * @self: the filter
   *
   * It would now give another result for the same picture: a parameter, an input or a setting has changed, or it has
   * been reloaded. This is emitted on the thread that made the change.
   *
   * Since: 0.2
   */
  changed_signal =
      g_signal_new ("changed", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

/* What its other files need */

void
gsched_filter_emit_changed (GschedFilter *self)
{
  gsched_filter_invalidate_preview (self);
  g_signal_emit (self, changed_signal, 0);
}

void
gsched_filter_notify_error (GschedFilter *self)
{
  g_object_notify (G_OBJECT (self), "error");
}

static const char *
get_message (const GError *error)
{
  return error != NULL ? error->message : NULL;
}

void
gsched_filter_take_error (GschedFilter *self, GError **slot, GError *error)
{
  g_autoptr (GError) old = g_steal_pointer (slot);

  *slot = error;
  if (g_strcmp0 (get_message (old), get_message (error)) != 0)
    gsched_filter_notify_error (self);
}

void
gsched_filter_run_in_thread (GschedFilter *self,
                             const GschedAsyncClass *klass,
                             gpointer data,
                             GCancellable *cancellable,
                             GAsyncReadyCallback finish)
{
  g_autoptr (GTask) task = NULL;

  g_main_context_push_thread_default (self->main_context);
  task = g_task_new (self, cancellable, finish, NULL);
  gsched_async_run_in_thread (task, klass, data);
  g_main_context_pop_thread_default (self->main_context);
}

static void
add_step (GschedFilter *self, GschedRenderRequest *request)
{
  GschedFilterStep step = { .numbers = gsched_numbers_new () };
  GHashTableIter iter;
  gpointer name, buffer;
  GSCHED_LOCKED (&self->lock);

  step.def = gsched_filter_def_ref (self->def);
  step.settings = self->settings;
  for (guint i = 0; i < self->own_parameters->len; i++)
    gsched_numbers_set (step.numbers, gsched_parameter_get_name (self->own_parameters->pdata[i]),
                        gsched_parameter_get_number (self->own_parameters->pdata[i]));
  if (gsched_graph_has_param (step.def->graph, GSCHED_PARAM_PREVIEW_SCALE))
    gsched_numbers_set (step.numbers, GSCHED_PARAM_PREVIEW_SCALE, gsched_number_from_double (1));

  step.inputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_object_unref);
  for (g_hash_table_iter_init (&iter, self->inputs); g_hash_table_iter_next (&iter, &name, &buffer);)
    g_hash_table_insert (step.inputs, g_strdup (name), g_object_ref (buffer));

  request->n_changes += self->n_input_changes;
  gsched_vector_push (&request->steps, step);
}

GschedRenderRequest *
gsched_filter_make_request (GschedFilter *self, GschedRenderKind kind)
{
  GschedRenderRequest *request = g_new0 (GschedRenderRequest, 1);

  request->kind = kind;
  request->context = g_object_ref (self->context);
  for (guint i = 0; i < gsched_filter_count_parts (self); i++)
    add_step (gsched_filter_get_part (self, i), request);
  return request;
}

void
gsched_filter_set_def (GschedFilter *self, GschedFilterDef *def)
{
  g_autoptr (GPtrArray) parameters = gsched_filter_make_parameters (self, def->graph->def);
  GPtrArray *old_parameters = self->own_parameters;
  GschedFilterDef *old_def = self->def;

  gsched_lock (&self->lock);
  self->def = gsched_filter_def_ref (def);
  self->own_parameters = g_ptr_array_ref (parameters);
  gsched_unlock (&self->lock);

  g_ptr_array_unref (old_parameters);
  g_clear_pointer (&old_def, gsched_filter_def_unref);
  gsched_filter_show_parameters (self, parameters);
  gsched_filter_emit_changed (self);
}

GschedFilter *
gsched_filter_new_take (GschedContext *context, GschedFilterDef *def)
{
  GschedFilter *self;

  if (def == NULL)
    return NULL;
  self = gsched_filter_new (context);
  gsched_filter_set_def (self, def);
  gsched_filter_def_unref (def);
  return self;
}

/**
 * gsched_filter_new:
 * @context: (nullable): where it runs, or `NULL` for a context of its own
 *
 * Makes a filter that changes nothing, such as for the picture before an edit.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new (GschedContext *context)
{
  g_return_val_if_fail (context == NULL || GSCHED_IS_CONTEXT (context), NULL);

  return g_object_new (GSCHED_TYPE_FILTER, "context", context, NULL);
}

/**
 * gsched_filter_new_from_graph:
 * @context: (nullable): where it runs, or `NULL` for a context of its own
 * @graph: a graph with an input and one output in the shape [h, w, channels]
 * @error: return location for an error
 *
 * Makes a filter of a copy of the graph. One whose picture has four dimensions is taken as a model.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_from_graph (GschedContext *context, GschedGraph *graph, GError **error)
{
  g_return_val_if_fail (context == NULL || GSCHED_IS_CONTEXT (context), NULL);
  g_return_val_if_fail (GSCHED_IS_GRAPH (graph), NULL);

  return gsched_filter_new_take (context, gsched_filter_def_new_from_graph (graph, error));
}

/**
 * gsched_filter_get_context:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:context].
 *
 * Returns: (transfer none): its context
 *
 * Since: 0.2
 */
GschedContext *
gsched_filter_get_context (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  return self->context;
}

/**
 * gsched_filter_get_error:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:error].
 *
 * Returns: (transfer none) (nullable): the error
 *
 * Since: 0.2
 */
const GError *
gsched_filter_get_error (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  for (guint i = 0; i < gsched_filter_count_parts (self); i++)
    if (gsched_filter_get_part (self, i)->load_error != NULL)
      return gsched_filter_get_part (self, i)->load_error;
  return self->preview.error;
}
