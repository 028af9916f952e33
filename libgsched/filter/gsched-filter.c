/* The object of a filter: its properties, its parameters and its chain.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

#include "api/gsched-context.h"
#include "filter/gsched-parameter-private.h"
#include "gsched-enum-types.h"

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
  PROP_TILE_OVERLAP,
  PROP_PRECISION,
  PROP_MODEL_LAYOUT,
  PROP_MODEL_BGR,
  PROP_MODEL_MINIMUM,
  PROP_MODEL_MAXIMUM,
} Property;

static guint changed_signal;

G_DEFINE_FINAL_TYPE (GschedFilter, gsched_filter, G_TYPE_OBJECT)

/* Properties */

static gboolean
get_setting (GschedFilter *self, Property id, GValue *value)
{
  GSCHED_LOCKED (&self->lock);

  if (id == PROP_TILE_OVERLAP)
    g_value_set_int (value, self->settings.overlap);
  else if (id == PROP_PRECISION)
    g_value_set_enum (value, self->settings.precision);
  else if (id == PROP_MODEL_LAYOUT)
    g_value_set_enum (value, self->settings.layout);
  else if (id == PROP_MODEL_BGR)
    g_value_set_boolean (value, self->settings.is_bgr);
  else if (id == PROP_MODEL_MINIMUM)
    g_value_set_double (value, self->settings.minimum);
  else if (id == PROP_MODEL_MAXIMUM)
    g_value_set_double (value, self->settings.maximum);
  else
    return FALSE;
  return TRUE;
}

static gboolean
set_setting (GschedFilter *self, Property id, const GValue *value)
{
  GSCHED_LOCKED (&self->lock);

  if (id == PROP_TILE_OVERLAP)
    self->settings.overlap = g_value_get_int (value);
  else if (id == PROP_PRECISION)
    self->settings.precision = g_value_get_enum (value);
  else if (id == PROP_MODEL_LAYOUT)
    self->settings.layout = g_value_get_enum (value);
  else if (id == PROP_MODEL_BGR)
    self->settings.is_bgr = g_value_get_boolean (value);
  else if (id == PROP_MODEL_MINIMUM)
    self->settings.minimum = g_value_get_double (value);
  else if (id == PROP_MODEL_MAXIMUM)
    self->settings.maximum = g_value_get_double (value);
  else
    return FALSE;
  return TRUE;
}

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
      if (!get_setting (self, id, value))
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
  else if (set_setting (self, id, value))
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
install_settings (GObjectClass *object_class)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  /**
   * GschedFilter:tile-overlap:
   *
   * How many pixels it reads around each, which lets it run in tiles.
   *
   * With -1 that is the graph's parameter `tile_overlap`, or 32 for a model. Any other filter then runs in one piece.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_TILE_OVERLAP,
                                   g_param_spec_int ("tile-overlap", NULL, NULL, -1, G_MAXINT, -1, flags));

  /**
   * GschedFilter:precision:
   *
   * As [property@Gsched.PlanOptions:precision].
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_PRECISION,
      g_param_spec_enum ("precision", NULL, NULL, GSCHED_TYPE_PRECISION, GSCHED_PRECISION_EXACT, flags));

  /**
   * GschedFilter:model-layout:
   *
   * Where a model's pictures have their channels.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_LAYOUT,
      g_param_spec_enum ("model-layout", NULL, NULL, GSCHED_TYPE_MODEL_LAYOUT, GSCHED_MODEL_LAYOUT_AUTO, flags));

  /**
   * GschedFilter:model-bgr:
   *
   * Whether a model has blue first, and red third.
   *
   * Since: 0.2
   */
  g_object_class_install_property (object_class, PROP_MODEL_BGR,
                                   g_param_spec_boolean ("model-bgr", NULL, NULL, FALSE, flags));

  /**
   * GschedFilter:model-minimum:
   *
   * The value of black in a model's floats.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_MINIMUM,
      g_param_spec_double ("model-minimum", NULL, NULL, -G_MAXFLOAT, G_MAXFLOAT, 0, flags));

  /**
   * GschedFilter:model-maximum:
   *
   * The value of white in a model's floats, such as 1 or 255.
   *
   * Since: 0.2
   */
  g_object_class_install_property (
      object_class, PROP_MODEL_MAXIMUM,
      g_param_spec_double ("model-maximum", NULL, NULL, -G_MAXFLOAT, G_MAXFLOAT, 1, flags));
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
  install_settings (object_class);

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

static void
notify_error (GschedFilter *self)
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
    notify_error (self);
}

GTask *
gsched_filter_make_task (GschedFilter *self, GCancellable *cancellable, GAsyncReadyCallback callback)
{
  GTask *task;

  g_main_context_push_thread_default (self->main_context);
  task = g_task_new (self, cancellable, callback, NULL);
  g_main_context_pop_thread_default (self->main_context);
  return task;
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

static void
add_steps (GschedFilter *self, GschedRenderRequest *request)
{
  if (self->parts == NULL)
    add_step (self, request);
  for (guint i = 0; self->parts != NULL && i < self->parts->len; i++)
    add_step (self->parts->pdata[i], request);
}

GschedRenderRequest *
gsched_filter_make_request (GschedFilter *self, GschedRenderKind kind)
{
  GschedRenderRequest *request = g_new0 (GschedRenderRequest, 1);

  request->kind = kind;
  request->context = g_object_ref (self->context);
  add_steps (self, request);
  return request;
}

/* Parameters */

static GschedParameter *
find_parameter (GListModel *parameters, const char *name)
{
  for (guint i = 0; i < g_list_model_get_n_items (parameters); i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (parameters, i);

      /* The list still holds it. */
      if (g_str_equal (gsched_parameter_get_name (parameter), name))
        return parameter;
    }
  return NULL;
}

/* A list that stays the same says nothing, so a reload leaves the sliders alone. */
static void
show_parameters (GschedFilter *self, GPtrArray *parameters)
{
  GListModel *shown = G_LIST_MODEL (self->parameters);
  gboolean is_same = g_list_model_get_n_items (shown) == parameters->len;

  for (guint i = 0; is_same && i < parameters->len; i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (shown, i);

      is_same = parameter == parameters->pdata[i];
    }
  if (!is_same)
    g_list_store_splice (self->parameters, 0, g_list_model_get_n_items (shown), parameters->pdata, parameters->len);
}

static GPtrArray *
list_parameters (GschedFilter *self, const GschedGraphDef *graph)
{
  GPtrArray *parameters = g_ptr_array_new_with_free_func (g_object_unref);

  GSCHED_EACH (param, &graph->params)
    {
      GschedParameter *parameter = find_parameter (G_LIST_MODEL (self->parameters), param->name);

      if (!gsched_parameter_is_for_people (param))
        continue;
      if (parameter != NULL)
        {
          gsched_parameter_describe (g_object_ref (parameter), graph, param);
        }
      else
        {
          parameter = gsched_parameter_new (graph, param);
          g_signal_connect_object (parameter, "notify::value", G_CALLBACK (gsched_filter_emit_changed), self,
                                   G_CONNECT_SWAPPED);
        }
      g_ptr_array_add (parameters, parameter);
    }
  return parameters;
}

void
gsched_filter_set_def (GschedFilter *self, GschedFilterDef *def)
{
  g_autoptr (GPtrArray) parameters = list_parameters (self, def->graph->def);
  GPtrArray *old_parameters = self->own_parameters;
  GschedFilterDef *old_def = self->def;

  gsched_lock (&self->lock);
  self->def = gsched_filter_def_ref (def);
  self->own_parameters = g_ptr_array_ref (parameters);
  gsched_unlock (&self->lock);

  g_ptr_array_unref (old_parameters);
  g_clear_pointer (&old_def, gsched_filter_def_unref);
  show_parameters (self, parameters);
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

/* Chains */

static void
show_parameters_of_parts (GschedFilter *self)
{
  g_autoptr (GPtrArray) parameters = g_ptr_array_new ();

  for (guint i = 0; i < self->parts->len; i++)
    g_ptr_array_extend (parameters, GSCHED_FILTER (self->parts->pdata[i])->own_parameters, NULL, NULL);
  show_parameters (self, parameters);
}

static void
add_part (GschedFilter *self, GschedFilter *part)
{
  g_ptr_array_add (self->parts, g_object_ref (part));
  g_signal_connect_object (part, "changed", G_CALLBACK (gsched_filter_emit_changed), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (part, "notify::error", G_CALLBACK (notify_error), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (part->parameters, "items-changed", G_CALLBACK (show_parameters_of_parts), self,
                           G_CONNECT_SWAPPED);
}

/**
 * gsched_filter_new_chain:
 * @parts: (array length=n_parts): filters
 * @n_parts: their number
 * @error: return location for an error
 *
 * Makes a filter that takes a picture through each of the parts in turn, in the context of the first.
 *
 * It has their parameters, and follows their changes. Each part keeps its own overlap and other settings. Between two
 * parts a picture keeps its precision, and a preview runs only those from the first that has changed.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_chain (GschedFilter **parts, gsize n_parts, GError **error)
{
  GschedFilter *self;

  if (n_parts == 0)
    return gsched_fail_null (error, INVALID, "A chain needs a filter");
  for (gsize i = 0; i < n_parts; i++)
    if (!GSCHED_IS_FILTER (parts[i]))
      return gsched_fail_null (error, INVALID, "Part %zu of the chain is no filter", i + 1);

  self = gsched_filter_new (parts[0]->context);
  g_clear_pointer (&self->def, gsched_filter_def_unref);
  self->parts = g_ptr_array_new_with_free_func (g_object_unref);

  /* A chain among the parts adds its own, so no part is a chain. */
  for (gsize i = 0; i < n_parts; i++)
    {
      if (parts[i]->parts == NULL)
        add_part (self, parts[i]);
      for (guint inner = 0; parts[i]->parts != NULL && inner < parts[i]->parts->len; inner++)
        add_part (self, parts[i]->parts->pdata[inner]);
    }
  show_parameters_of_parts (self);
  return self;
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
 * gsched_filter_get_parameters:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:parameters].
 *
 * Returns: (transfer none): its parameters
 *
 * Since: 0.2
 */
GListModel *
gsched_filter_get_parameters (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  return G_LIST_MODEL (self->parameters);
}

static void
set_no_such_parameter (GListModel *parameters, const char *name, GError **error)
{
  guint n_names = g_list_model_get_n_items (parameters);
  g_autofree const char **names = g_new0 (const char *, n_names + 1);

  for (guint i = 0; i < n_names; i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (parameters, i);

      names[i] = gsched_parameter_get_name (parameter);
    }
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The filter has no parameter “%s”"), name);
  gsched_list_and_suggest (error, name, names);
}

/**
 * gsched_filter_get_parameter:
 * @self: a filter
 * @name: the name of one of its parameters
 * @error: return location for an error
 *
 * Finds a parameter. Of several in a chain that have the name, it is the first.
 *
 * Returns: (transfer none): the parameter
 *
 * Since: 0.2
 */
GschedParameter *
gsched_filter_get_parameter (GschedFilter *self, const char *name, GError **error)
{
  GschedParameter *parameter;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, NULL);

  parameter = find_parameter (G_LIST_MODEL (self->parameters), name);
  if (parameter == NULL)
    set_no_such_parameter (G_LIST_MODEL (self->parameters), name, error);
  return parameter;
}

/**
 * gsched_filter_set_param:
 * @self: a filter
 * @name: as for [method@Gsched.Filter.get_parameter]
 * @value: its new value
 * @error: return location for an error
 *
 * Sets a parameter by its name. It refuses a value that [property@Gsched.Parameter:value] would round, or bring into
 * the range.
 *
 * Returns: whether the filter has the parameter, and that can have the value
 *
 * Since: 0.2
 */
gboolean
gsched_filter_set_param (GschedFilter *self, const char *name, double value, GError **error)
{
  GschedParameter *parameter;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, FALSE);

  parameter = gsched_filter_get_parameter (self, name, error);
  if (parameter == NULL || !gsched_parameter_check_value (parameter, value, error))
    return FALSE;
  gsched_parameter_set_value (parameter, value);
  return TRUE;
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

  for (guint i = 0; self->parts != NULL && i < self->parts->len; i++)
    if (GSCHED_FILTER (self->parts->pdata[i])->load_error != NULL)
      return GSCHED_FILTER (self->parts->pdata[i])->load_error;
  return self->load_error != NULL ? self->load_error : self->preview.error;
}

/* Further inputs */

/**
 * gsched_filter_list_inputs:
 * @self: a filter
 *
 * Lists its inputs beyond the first picture, such as a mask or a table. Each must be set before it can render.
 *
 * Returns: (transfer full): their names
 *
 * Since: 0.2
 */
char **
gsched_filter_list_inputs (GschedFilter *self)
{
  g_autoptr (GschedRenderRequest) request = NULL;
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  request = gsched_filter_make_request (self, GSCHED_RENDER_STREAM);
  GSCHED_EACH (step, &request->steps)
    GSCHED_EACH (tensor, &step->def->graph->def->tensors)
      if (gsched_filter_def_is_further_input (step->def, *tensor))
        g_strv_builder_add (names, (*tensor)->name);
  return g_strv_builder_end (names);
}

static gboolean
set_own_input (GschedFilter *self, const char *name, GschedBuffer *buffer)
{
  g_auto (GStrv) names = gsched_filter_list_inputs (self);

  if (!g_strv_contains ((const char *const *) names, name))
    return FALSE;

  gsched_lock (&self->lock);
  if (buffer != NULL)
    g_hash_table_insert (self->inputs, g_strdup (name), g_object_ref (buffer));
  else
    g_hash_table_remove (self->inputs, name);
  self->n_input_changes++;
  gsched_unlock (&self->lock);

  gsched_filter_emit_changed (self);
  return TRUE;
}

/**
 * gsched_filter_set_input:
 * @self: a filter
 * @name: one that [method@Gsched.Filter.list_inputs] gives
 * @buffer: (nullable): its values
 * @error: return location for an error
 *
 * Sets a further input, in each part of a chain that has it. Set it again after writing to the buffer.
 *
 * An input with the same `h` and `w` as the picture takes any picture, which is converted and resized to fit.
 *
 * Returns: whether it has that input
 *
 * Since: 0.2
 */
gboolean
gsched_filter_set_input (GschedFilter *self, const char *name, GschedBuffer *buffer, GError **error)
{
  gboolean is_found;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, FALSE);
  g_return_val_if_fail (buffer == NULL || GSCHED_IS_BUFFER (buffer), FALSE);

  is_found = self->parts == NULL && set_own_input (self, name, buffer);
  for (guint i = 0; self->parts != NULL && i < self->parts->len; i++)
    is_found |= set_own_input (self->parts->pdata[i], name, buffer);
  if (!is_found)
    return gsched_fail (error, NOT_FOUND, "The filter has no further input “%s”", name);
  return TRUE;
}
