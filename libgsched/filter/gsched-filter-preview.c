/* Keeps a filter's result up to date with its source.
 *
 * One render is in flight at a time, on a thread. Changes meanwhile only mark the preview as stale, and the next render
 * takes all of them at once. So a dragged slider gets frames as fast as they can be made, and at most one that is old.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

static void start_render (GschedFilter *self);

static void
notify_if_busy_has_changed (GschedFilter *self)
{
  if (self->preview.was_busy == gsched_filter_get_busy (self))
    return;
  self->preview.was_busy = !self->preview.was_busy;
  g_object_notify (G_OBJECT (self), "busy");
}

static void
set_result (GschedFilter *self, GschedBuffer *result)
{
  if (g_set_object (&self->preview.result, result))
    g_object_notify (G_OBJECT (self), "result");
}

/* One render */

static gpointer
render_in_thread (gpointer filter, gpointer request, GCancellable *cancellable, GError **error)
{
  return gsched_renderer_run (GSCHED_FILTER (filter)->preview.renderer, request, error);
}

static const GschedAsyncClass rendering = {
  .work = render_in_thread,
  .free_data = (GDestroyNotify) gsched_render_request_free,
  .free_result = g_object_unref,
};

static void
finish_render (GObject *filter, GAsyncResult *task, gpointer data)
{
  GschedFilter *self = GSCHED_FILTER (filter);
  g_autoptr (GCancellable) cancellable = g_steal_pointer (&self->preview.rendering);
  g_autoptr (GError) error = NULL;
  g_autoptr (GschedBuffer) result = g_task_propagate_pointer (G_TASK (task), &error);

  /* The next starts before anybody is told, so that it runs while they show this one. */
  start_render (self);

  if (!g_cancellable_is_cancelled (cancellable))
    gsched_filter_take_error (self, &self->preview.error, g_steal_pointer (&error));
  if (result != NULL && !g_cancellable_is_cancelled (cancellable) && self->preview.source != NULL)
    set_result (self, result);
  notify_if_busy_has_changed (self);
}

/* Without a source the plans and their pictures are of no use. */
static void
reset_renderer (GschedPreview *preview)
{
  gsched_renderer_free (preview->renderer);
  preview->renderer = gsched_renderer_new ();
}

static void
start_render (GschedFilter *self)
{
  GschedPreview *preview = &self->preview;
  GschedRenderRequest *request;

  if (preview->rendering != NULL)
    return;
  if (preview->source == NULL)
    reset_renderer (preview);
  if (!atomic_exchange (&preview->is_stale, FALSE) || preview->source == NULL)
    return;

  preview->rendering = g_cancellable_new ();
  request = gsched_filter_make_request (self, GSCHED_RENDER_PREVIEW);
  request->picture = g_object_ref (preview->source);
  request->cancellable = g_object_ref (preview->rendering);
  request->n_changes += preview->n_changes;
  memcpy (request->bound, preview->bound, sizeof request->bound);

  gsched_filter_run_in_thread (self, &rendering, request, NULL, finish_render);
}

/* Waking the main context */

static gboolean
dispatch_wake_up (GSource *source, GSourceFunc callback, gpointer weak_ref)
{
  g_autoptr (GschedFilter) self = g_weak_ref_get (weak_ref);

  g_source_set_ready_time (source, -1);
  if (self != NULL)
    {
      start_render (self);
      notify_if_busy_has_changed (self);
    }
  return G_SOURCE_CONTINUE;
}

static void
free_weak_ref (gpointer weak_ref)
{
  g_weak_ref_clear (weak_ref);
  g_free (weak_ref);
}

void
gsched_filter_init_preview (GschedFilter *self)
{
  static GSourceFuncs funcs = { .dispatch = dispatch_wake_up };
  GWeakRef *weak_ref = g_new0 (GWeakRef, 1);

  /* A stream's thread may drop the last reference while the source is dispatched. */
  g_weak_ref_init (weak_ref, self);
  self->preview.renderer = gsched_renderer_new ();
  self->preview.wake_up = g_source_new (&funcs, sizeof (GSource));
  g_source_set_static_name (self->preview.wake_up, "[gsched] preview");
  g_source_set_callback (self->preview.wake_up, NULL, weak_ref, free_weak_ref);
  g_source_attach (self->preview.wake_up, self->main_context);
}

void
gsched_filter_invalidate_preview (GschedFilter *self)
{
  if (!self->preview.has_source)
    return;
  self->preview.is_stale = TRUE;
  g_source_set_ready_time (self->preview.wake_up, 0);
}

/* The source */

static void
note_written_source (GschedFilter *self)
{
  self->preview.n_changes++;
  gsched_filter_invalidate_preview (self);
}

static void
replace_source (GschedFilter *self, GschedBuffer *source)
{
  GschedPreview *preview = &self->preview;

  if (preview->source != NULL)
    g_signal_handlers_disconnect_by_func (preview->source, note_written_source, self);
  g_set_object (&preview->source, source);
  preview->has_source = source != NULL;
  if (source != NULL)
    g_signal_connect_object (source, "ready", G_CALLBACK (note_written_source), self, G_CONNECT_SWAPPED);
}

void
gsched_filter_stop_preview (GschedFilter *self)
{
  replace_source (self, NULL);
  g_cancellable_cancel (self->preview.rendering);
  g_clear_object (&self->preview.result);
  g_source_destroy (self->preview.wake_up);
}

/**
 * gsched_filter_get_source:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:source].
 *
 * Returns: (transfer none) (nullable): the picture
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_filter_get_source (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  return self->preview.source;
}

/**
 * gsched_filter_set_source:
 * @self: a filter
 * @source: (nullable): a picture in the filter's context
 *
 * Sets [property@Gsched.Filter:source]. One that is no picture gives an [property@Gsched.Filter:error].
 *
 * The last result stays until the next is there, so sources may follow each other as fast as they like.
 *
 * Since: 0.2
 */
void
gsched_filter_set_source (GschedFilter *self, GschedBuffer *source)
{
  gboolean is_another;

  g_return_if_fail (GSCHED_IS_FILTER (self));
  g_return_if_fail (source == NULL || GSCHED_IS_BUFFER (source));

  is_another = source != self->preview.source;
  replace_source (self, source);
  note_written_source (self);

  if (source == NULL)
    {
      g_cancellable_cancel (self->preview.rendering);
      start_render (self);
      gsched_filter_take_error (self, &self->preview.error, NULL);
      set_result (self, NULL);
    }
  if (is_another)
    g_object_notify (G_OBJECT (self), "source");
  notify_if_busy_has_changed (self);
}

/**
 * gsched_filter_set_preview_size:
 * @self: a filter
 * @width: the most pixels across, or 0 or less for no limit
 * @height: the most pixels down, or 0 or less for no limit
 *
 * Has previews made from a copy of the source that is shrunk to fit, and keeps its proportions. It is never enlarged.
 *
 * A graph with a parameter `preview_scale` gets the factor in that, to scale what it measures in pixels.
 *
 * Since: 0.2
 */
void
gsched_filter_set_preview_size (GschedFilter *self, int width, int height)
{
  g_return_if_fail (GSCHED_IS_FILTER (self));

  if (self->preview.bound[GSCHED_DOWN] == height && self->preview.bound[GSCHED_ACROSS] == width)
    return;
  self->preview.bound[GSCHED_DOWN] = height;
  self->preview.bound[GSCHED_ACROSS] = width;
  gsched_filter_invalidate_preview (self);
}

/**
 * gsched_filter_get_result:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:result].
 *
 * Returns: (transfer none) (nullable): the newest frame
 *
 * Since: 0.2
 */
GschedBuffer *
gsched_filter_get_result (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  return self->preview.result;
}

/**
 * gsched_filter_get_busy:
 * @self: a filter
 *
 * Gets [property@Gsched.Filter:busy].
 *
 * Returns: whether a newer frame is to come
 *
 * Since: 0.2
 */
gboolean
gsched_filter_get_busy (GschedFilter *self)
{
  g_return_val_if_fail (GSCHED_IS_FILTER (self), FALSE);

  return self->preview.rendering != NULL || self->preview.is_stale;
}
